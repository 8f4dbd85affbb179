//! What a panel says while it has nothing to show, or not what one would expect.

use egui::Ui;

use crate::engine::{Phase, Session};
use crate::model::View;
use crate::ui::command::Command;
use crate::ui::feature::Cx;
use crate::ui::theme::palette;
use crate::ui::widgets::{self, Icon};

/// The session and its view; or `None`, with the panel saying when `contents` will be there.
pub fn stopped<'a>(
    ui: &mut Ui,
    cx: &Cx<'a>,
    icon: Icon,
    contents: &str,
) -> Option<(&'a Session, &'a View)> {
    let found = cx
        .session()
        .and_then(|session| Some((session, session.last_view()?)));
    if found.is_none() {
        let text = match cx.session().map(Session::phase) {
            Some(Phase::Running) => {
                format!("The program is running. Pause it (F6) to see {contents}.")
            }
            _ => format!("When the program stops, this shows {contents}."),
        };
        widgets::empty_state(ui, icon, &text);
    }
    found
}

/// Says which moment a panel shows while the user steps through History, and leads out of that.
pub fn past_note(ui: &mut Ui, cx: &Cx, text: &str) {
    widgets::toolbar(ui, |ui| {
        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
            if widgets::icon_button(ui, Icon::ArrowDownToLine, "Leave the history").clicked() {
                cx.push(Command::HistoryLeave);
            }
            let text = egui::RichText::new(text)
                .small()
                .color(palette(ui).recomputed);
            let layout = egui::Layout::left_to_right(egui::Align::Center);
            ui.with_layout(layout, |ui| ui.add(egui::Label::new(text).truncate()));
        });
    });
}
