//! The Source panel. It follows the active session from stop to stop.

mod banners;
mod go_to;
mod hover;
mod locate;
mod marks;
mod menus;
mod saved;
mod tab_bar;
mod tabs;
mod values;

use std::sync::Arc;

use egui::{Id, Ui};

use self::banners::Banners;
use self::go_to::GoTo;
use self::hover::Hover;
use self::marks::{Marks, debuggers_host};
use self::saved::SavedTabs;
use self::tabs::Tabs;
use self::values::Values;
use super::sass::SassPanel;
use crate::engine::project::ProjectAction;
use crate::engine::sources::{Document, SourceFile};
use crate::engine::{Event, SessionId, Sessions};
use crate::model::{Place, SourceLine};
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::feature::{Cx, Feature, World};
use crate::ui::panel::Panel;
use crate::ui::panels::files;
use crate::ui::widgets::{self, FileTree, Find, Icon};

#[derive(Default)]
pub struct SourcePanel {
    tabs: Tabs,
    saved: SavedTabs,
    /// In place of a source that there is not.
    sass: SassPanel,
    tree: FileTree,
    go_to: GoTo,
    was_in_background: bool,
    followed: Option<Followed>,
    /// As the other features were last told.
    cursor: Option<SourceLine>,
    find: Find,
    banners: Banners,
    values: Values,
    hover: Hover,
}

/// The source goes to the program's line whenever any of this changes.
#[derive(PartialEq)]
struct Followed {
    session: SessionId,
    epoch: u64,
    place: Place,
    line: SourceLine,
    file: Option<SourceFile>,
}

impl Followed {
    fn of(world: &World) -> Option<Self> {
        let sessions = world.sessions();
        let session = sessions.active()?;
        let view = session.view()?;
        let line = match &world.past {
            Some(past) => past.instruction().source.clone()?,
            None => view.line()?.clone(),
        };
        let resolution = sessions
            .sources
            .resolve(&session.info()?.host, &line.file)?;
        Some(Self {
            session: session.id,
            epoch: session.epoch()?,
            place: view.place(),
            file: resolution.file().cloned(),
            line,
        })
    }
}

impl Feature for SourcePanel {
    fn update(&mut self, world: &mut World) {
        // Files are added and removed while the user is in another window.
        let is_in_background = !world.ctx.input(|input| input.focused);
        if std::mem::replace(&mut self.was_in_background, is_in_background) && !is_in_background {
            world.engine.sources_mut().refresh();
        }
        let followed = Followed::of(world);
        if followed != self.followed
            && let Some(Followed { line, .. }) = &followed
        {
            self.go_to(line, world);
            // The user can step while a picture fills the window.
            if !world.dock.is_enlarged() {
                world.actions.push(Action::Show(Panel::Source));
            }
        }
        self.followed = followed;

        let sources = world.engine.sources_mut();
        if let Some(tab) = self.tabs.active_mut()
            && let Some(form) = &mut tab.locating
            && let Some(chosen) = form.take_choice()
        {
            let (wanted, line) = (form.wanted.clone(), tab.view.cursor_line());
            sources.locate(&wanted.path, &chosen);
            self.tabs.close(self.tabs.active, sources);
            self.tabs.open(wanted, Some(line), false);
        }
        self.tabs.settle(sources);
        self.saved.keep(&mut self.tabs, world);
        if let Some(cursor) = self.tabs.cursor()
            && self.cursor.replace(cursor.clone()).as_ref() != Some(&cursor)
        {
            world.actions.push(ProjectAction::MoveCursor(cursor));
        }
    }

    fn act(&mut self, action: &Action, world: &mut World) {
        if let Action::Event(Event::FolderChosen) = action {
            self.saved = SavedTabs::default();
        }
        match action {
            Action::OpenSource(line) => {
                self.go_to(line, world);
                world.actions.push(Action::Show(Panel::Source));
            }
            Action::Event(Event::FolderChosen)
                if world.sessions().active().is_none_or(|it| !it.is_live()) =>
            {
                while !self.tabs.list.is_empty() {
                    self.tabs.close(0, &world.sessions().sources);
                }
            }
            Action::Command(command) => self.run(*command, world),
            _ => {}
        }
    }

    fn panel(&mut self, panel: Panel, ui: &mut Ui, cx: &Cx) {
        let open = self.tabs.active().map(|tab| tab.file.path.as_path());
        if panel == Panel::Source {
            self.show(ui, cx);
        } else if panel == Panel::Files
            && let Some(path) = files::show(ui, &mut self.tree, open, cx)
        {
            self.tabs.open(SourceFile::local(&path), None, false);
            cx.push(Action::Show(Panel::Source));
        }
    }

    fn dialogs(&mut self, ctx: &egui::Context, cx: &Cx) {
        self.go_to.show(ctx, &mut self.tabs, cx);
    }

    fn can_run(&self, command: Command, sessions: &Sessions) -> Option<bool> {
        self.tabs.can_run(command, sessions)
    }
}

impl SourcePanel {
    fn go_to(&mut self, line: &SourceLine, world: &World) {
        let file = SourceFile::new(&debuggers_host(world.sessions()), &line.file);
        self.tabs
            .open(file, Some(line.line).filter(|&line| line > 0), false);
    }

    fn run(&mut self, command: Command, world: &mut World) {
        self.go_to.run(command, world);
        let sessions = world.sessions();
        match (command, self.tabs.active_mut()) {
            (Command::CloseFile, _) => self.tabs.close(self.tabs.active, &sessions.sources),
            (Command::NextFile, _) => self.tabs.cycle(true),
            (Command::PreviousFile, _) => self.tabs.cycle(false),
            (Command::Find, Some(tab)) => {
                if let Some(document) = tab.document(&sessions.sources) {
                    self.find.open(&tab.view, &document);
                    world.dock.reveal(Panel::Source);
                }
            }
            (_, Some(tab)) => {
                let action = menus::action_on_line(command, tab, tab.view.cursor_line(), sessions);
                action
                    .into_iter()
                    .for_each(|action| world.actions.push(action));
            }
            _ => {}
        }
    }

    fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        let sources = &cx.sessions.sources;
        let spacing = std::mem::take(&mut ui.spacing_mut().item_spacing.y);
        self.tabs.settle(sources);
        if !self.tabs.list.is_empty() {
            tab_bar::show(ui, &mut self.tabs, cx);
        }
        self.banners.show(ui, self.tabs.active(), cx);
        let is_opening = self.tabs.is_opening();
        match self.tabs.active_mut() {
            None if is_opening => {}
            None if is_in_kernel_without_lines(cx) => self.sass.show(ui, cx),
            None => nothing_open(ui, cx),
            Some(tab) => match &mut tab.locating {
                Some(form) => form.show(ui, sources),
                None => match sources.document(&tab.file) {
                    Some(Ok(document)) => self.code(ui, &document, cx),
                    Some(Err(error)) => widgets::empty_state(ui, Icon::FileX, &error.to_string()),
                    None => {}
                },
            },
        }
        ui.spacing_mut().item_spacing.y = spacing;
    }

    fn code(&mut self, ui: &mut Ui, document: &Arc<Document>, cx: &Cx) {
        let Some(tab) = self.tabs.active_mut() else {
            return;
        };
        self.find.show(ui, &mut tab.view, document);
        let marks = Marks::gather(tab, cx);
        self.values.update(document, marks.frame_line, cx);
        let id = Id::unique(("code", &tab.file));
        let shown = tab
            .view
            .show(ui, id, document, self.find.matches(), |line| {
                marks.on(line, self.values.on(line, cx.sessions.hex))
            });

        for (line, response) in &shown.gutter {
            if response.clicked() {
                tab.view.focus();
                let toggle =
                    menus::action_on_line(Command::ToggleBreakpoint, tab, *line, cx.sessions);
                toggle.into_iter().for_each(|action| cx.push(action));
            }
            marks.explain(*line, response);
            response.context_menu(|ui| menus::line_items(ui, tab, *line, cx));
        }
        if let Some(action) = shown.clicked_note.and_then(|line| marks.note_action(line)) {
            cx.push(action.clone());
        }
        shown.text.context_menu(|ui| {
            menus::text_items(ui, tab, document, cx);
            menus::line_items(ui, tab, tab.view.cursor_line(), cx);
        });
        self.hover
            .show(ui, &shown, document, self.values.scope(), cx);
    }
}

fn is_in_kernel_without_lines(cx: &Cx) -> bool {
    let view = cx.session().and_then(|it| it.view());
    view.is_some_and(|it| it.focus.gpu().is_some() && it.line().is_none())
}

fn nothing_open(ui: &mut Ui, cx: &Cx) {
    let text = match cx.sessions.sources.folder() {
        Some(_) => format!(
            "Open a file from the Files panel or with {}, then click a line's number to set a breakpoint.",
            Command::QuickOpen.keys(ui)
        ),
        None => "The source is shown here when the program stops in it.".to_owned(),
    };
    widgets::empty_state(ui, Icon::FileCode, &text);
}
