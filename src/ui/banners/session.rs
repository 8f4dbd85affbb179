//! A session's troubles.

use egui::Ui;

use crate::engine::{Command, Phase};
use crate::model::Ending;
use crate::ui::feature::Cx;
use crate::ui::widgets::{self, Icon, Severity};

pub fn show(ui: &mut Ui, cx: &Cx) {
    let Some(session) = cx.session() else { return };
    if let Phase::Ended(Ending::Failed(cause)) = session.phase() {
        let title = format!("{} failed", session.plan.name);
        widgets::banner_with(ui, Severity::Error, &title, cause, |ui| {
            if widgets::icon_button(ui, Icon::X, "Dismiss session").clicked() {
                cx.push(Command::Dismiss(session.id));
            }
            if ui.button("Start again").clicked() {
                cx.push(Command::Start);
            }
        });
    }
    if let Some(command) = session.unanswered() {
        let detail = format!(
            "It has not answered {command} for 10 seconds. It may be reading a large file, or be \
             stuck. Your breakpoints stay if you end it."
        );
        widgets::banner_with(
            ui,
            Severity::Warning,
            "The debugger is silent",
            &detail,
            |ui| {
                if ui.button("End the session").clicked() {
                    cx.push(Command::Stop);
                }
            },
        );
    }
}
