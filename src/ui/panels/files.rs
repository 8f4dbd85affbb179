//! The Files panel.

use std::path::{Path, PathBuf};

use egui::{Align, Label, Layout, Ui};

use crate::engine::sources::FileIndex;
use crate::text::file_name;
use crate::ui::command::Command;
use crate::ui::feature::Cx;
use crate::ui::theme;
use crate::ui::widgets::{self, FileTree, Icon, IconButton, Severity};

/// Returns the file to open.
pub fn show(ui: &mut Ui, tree: &mut FileTree, open: Option<&Path>, cx: &Cx) -> Option<PathBuf> {
    let sources = &cx.sessions.sources;
    let Some(folder) = sources.folder() else {
        let text = format!(
            "Open a folder with {} to see its files here.",
            Command::Open.keys(ui)
        );
        widgets::empty_state(ui, Icon::FolderOpen, &text);
        return None;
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
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                let name = ui.add(Label::new(theme::strong(file_name(folder))).truncate());
                name.on_hover_text(folder.display().to_string());
            });
        });
    });
    let Some(index) = sources.index() else {
        widgets::empty_state(ui, Icon::FolderSearch, "Reading the folder…");
        return None;
    };
    if index.entries.is_empty() {
        widgets::empty_state(ui, Icon::Folder, "This folder has no files.");
        return None;
    }
    if index.is_truncated {
        let title = format!("Only {} entries are listed", FileIndex::MAX_ENTRIES);
        let detail = "Open a smaller folder, or name the rest in .gitignore.";
        widgets::padded(ui, |ui| {
            widgets::banner(ui, Severity::Warning, &title, detail)
        });
    }
    tree.show(ui, index, open)
}
