//! The start page's list of recent folders.

use egui::{Align, Layout, Ui};

use crate::engine::Command;
use crate::engine::project::ProjectAction;
use crate::ui::feature::Cx;
use crate::ui::theme::palette;
use crate::ui::widgets::{Icon, IconButton, Row, section_header};

pub(super) fn show(ui: &mut Ui, cx: &Cx) {
    let recents = cx.engine.folder().global.get().recents.clone();
    if recents.is_empty() {
        return;
    }
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        section_header(ui, "Recent");
        for folder in recents {
            let label = folder.display().to_string();
            let name = folder.file_name().unwrap_or(folder.as_os_str());
            let row = Row::new(&label).icon(Icon::Folder, palette(ui).dim);
            let row = row.text(name.display().to_string());
            let row = row.detail(folder.parent().unwrap_or(&folder).display().to_string());
            let row = row.show_with(ui, |ui| {
                let label = format!("Remove {label} from the list");
                let button = |ui: &mut Ui| ui.add(IconButton::new(Icon::X, &label).small());
                ui.with_layout(Layout::right_to_left(Align::Center), button)
                    .inner
                    .clicked()
            });
            if row.inner {
                cx.push(ProjectAction::ForgetRecent(folder));
            } else if row.response.clicked() {
                cx.push(Command::OpenFolder(folder));
            }
        }
    });
}
