//! The dialogs that go to a file or a line.

use std::path::Path;
use std::sync::Arc;

use egui::Context;

use super::tabs::Tabs;
use crate::engine::sources::{FileIndex, SourceFile, Sources};
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::feature::{Cx, World};
use crate::ui::panel::Panel;
use crate::ui::theme::palette;
use crate::ui::widgets::{self, Picked, Picker, PickerItem};

/// The one that is open.
#[derive(Default)]
pub enum GoTo {
    #[default]
    None,
    File(Option<QuickOpen>),
    Line(String),
}

impl GoTo {
    pub fn run(&mut self, command: Command, world: &mut World) {
        match command {
            Command::GoToLine => *self = Self::Line(String::new()),
            Command::QuickOpen => {
                world.engine.sources_mut().refresh();
                *self = Self::File(None);
            }
            _ => {}
        }
    }

    pub fn show(&mut self, ctx: &Context, tabs: &mut Tabs, cx: &Cx) {
        let is_done = match self {
            Self::None => false,
            Self::File(quick) => {
                let new = || QuickOpen::new(ctx, tabs, &cx.sessions.sources);
                quick.get_or_insert_with(new).show(ctx, tabs, cx)
            }
            Self::Line(typed) => go_to_line(ctx, typed, tabs, cx),
        };
        if is_done {
            *self = Self::None;
            ctx.request_repaint();
        }
    }
}

pub struct QuickOpen {
    picker: Picker,
    /// One for each item: the open files, then the folder's.
    files: Vec<SourceFile>,
    index: Option<Arc<FileIndex>>,
}

impl QuickOpen {
    fn new(ctx: &Context, tabs: &Tabs, sources: &Sources) -> Self {
        let mut quick = Self {
            picker: Picker::new("Go to a file, or file:line", Vec::new()),
            files: Vec::new(),
            index: None,
        };
        quick.list(ctx, tabs, sources);
        quick
    }

    fn list(&mut self, ctx: &Context, tabs: &Tabs, sources: &Sources) {
        self.index = sources.index().cloned();
        self.files = tabs.list.iter().map(|tab| tab.file.clone()).collect();
        let open = self.files.clone();
        let root = self
            .index
            .as_ref()
            .map_or(Path::new(""), |index| &index.root);
        let listed = self.index.iter().flat_map(|index| index.files());
        let listed = listed.map(|path| SourceFile::local(&root.join(path)));
        self.files
            .extend(listed.filter(|file| !open.contains(file)));
        let p = palette(ctx);
        let item = |file: &SourceFile| {
            let path = file.path.strip_prefix(root).unwrap_or(&file.path);
            PickerItem {
                label: path.file_name().unwrap_or_default().display().to_string(),
                detail: path.parent().unwrap_or(path).display().to_string(),
                icon: Some(widgets::file_icon(path, p)),
                ..PickerItem::default()
            }
        };
        self.picker.set_items(self.files.iter().map(item).collect());
    }

    /// Returns whether it is done.
    fn show(&mut self, ctx: &Context, tabs: &mut Tabs, cx: &Cx) -> bool {
        let sources = &cx.sessions.sources;
        if self.index.as_ref().map(Arc::as_ptr) != sources.index().map(Arc::as_ptr) {
            self.list(ctx, tabs, sources);
        }
        let picked = self.picker.show(ctx);
        if let Some(Picked::Item(index)) = picked {
            tabs.open(self.files[index].clone(), self.picker.line(), true);
            cx.push(Action::Show(Panel::Source));
        }
        picked.is_some()
    }
}

/// Returns whether it is done.
fn go_to_line(ctx: &Context, typed: &mut String, tabs: &mut Tabs, cx: &Cx) -> bool {
    let Some(tab) = tabs.active_mut() else {
        return true;
    };
    let Some(document) = tab.document(&cx.sessions.sources) else {
        return true;
    };
    let hint = format!("A line from 1 to {}", document.line_count());
    let (line, dismissed) = widgets::dialog(ctx, "Go to line", 300.0, |ui| {
        let field = widgets::text_field(ui, "Line number", typed, &hint);
        let is_submitted = widgets::submitted(&field);
        if !field.has_focus() {
            field.request_focus();
        }
        let line = typed.trim().parse::<u32>().ok();
        if line.is_none() && !typed.trim().is_empty() {
            ui.colored_label(palette(ui).error, format!("{hint}, in digits."));
        }
        line.filter(|_| is_submitted)
    });
    if let Some(line) = line {
        tab.view.go_to(line);
        tab.view.focus();
        cx.push(Action::Show(Panel::Source));
    }
    dismissed || line.is_some()
}
