//! The Files panel.

use egui::{Align, Label, Layout, Ui};

use super::source::tabs::Tabs;
use crate::engine::sources::{FileIndex, SourceFile};
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::feature::Cx;
use crate::ui::panel::Panel;
use crate::ui::theme;
use crate::ui::widgets::{self, FileTree, Icon, IconButton, Severity};

pub fn show(ui: &mut Ui, tree: &mut FileTree, tabs: &mut Tabs, cx: &Cx) {
    let sources = &cx.sessions.sources;
    let Some(folder) = sources.folder() else {
        let text = format!(
            "Open a folder with {} to see its files here.",
            Command::Open.keys(ui)
        );
        return widgets::empty_state(ui, Icon::FolderOpen, &text);
    };
    widgets::toolbar(ui, |ui| {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if widgets::icon_button(ui, Icon::ChevronsDownUp, "Collapse folders").clicked() {
                tree.collapse();
            }
            let search = IconButton::new(Icon::Search, "Go to file");
            if ui
                .add(search.shortcut(Command::QuickOpen.keys(ui)))
                .clicked()
            {
                cx.push(Command::QuickOpen);
            }
            let name = folder
                .file_name()
                .unwrap_or(folder.as_os_str())
                .to_string_lossy();
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                let name = ui.add(Label::new(theme::strong(name)).truncate());
                name.on_hover_text(folder.display().to_string());
            });
        });
    });
    let Some(index) = sources.index() else {
        return widgets::empty_state(ui, Icon::FolderSearch, "Reading the folder…");
    };
    if index.entries.is_empty() {
        return widgets::empty_state(ui, Icon::Folder, "This folder has no files.");
    }
    if index.is_truncated {
        let title = format!("Only {} entries are listed", FileIndex::MAX_ENTRIES);
        let detail = "Open a smaller folder, or name the rest in .gitignore.";
        widgets::padded(ui, |ui| {
            widgets::banner(ui, Severity::Warning, &title, detail)
        });
    }
    let active = tabs.active().map(|tab| tab.file.path.as_path());
    if let Some(path) = tree.show(ui, index, active) {
        tabs.open(SourceFile::local(&path), None, false);
        cx.push(Action::Show(Panel::Source));
    }
}
