//! A session's troubles.

use egui::Ui;

use crate::engine::Kind;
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
    let (severity, title, detail, button) = if session.is_deadlocked() {
        let way_out = match session.kind() {
            Some(Kind::Attached) => {
                "Ending the debugger frees the process, though the driver may then crash it."
            }
            _ => "End the session and start again.",
        };
        let detail = format!(
            "A host thread stopped while CUDA was creating a context, and cuda-gdb now waits for \
             the threads that it holds. {way_out} Set host breakpoints once CUDA has started."
        );
        let title = "The debugger is deadlocked";
        (Severity::Error, title, detail, "End the debugger")
    } else if let Some(command) = session.unanswered() {
        let detail = format!(
            "It has not answered {command} for 10 seconds. It may be reading a large file, or be \
             stuck. Your breakpoints stay if you end it."
        );
        let title = "The debugger is silent";
        (Severity::Warning, title, detail, "End the session")
    } else {
        return;
    };
    if widgets::banner_with(ui, severity, title, &detail, |ui| ui.button(button)).clicked() {
        cx.push(Command::Stop);
    }
}
