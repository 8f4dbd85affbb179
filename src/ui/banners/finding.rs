//! "Debug this": the way to the thread and the line of a sanitizer's finding.

use egui::Ui;

use super::parts::{dismissed, inset};
use crate::engine::Command;
use crate::ui::feature::Cx;
use crate::ui::widgets::{self, Severity};

pub fn show(ui: &mut Ui, cx: &Cx) {
    let Some((goal, session)) = cx.engine.runs.to_finding.as_ref().zip(cx.session()) else {
        return;
    };
    if goal.session != session.id || (goal.has_arrived && session.view().is_none()) {
        return;
    }
    let who = format!("block {} thread {}", goal.pin.block, goal.pin.thread);
    let (line, message) = (&goal.line, &goal.message);
    let (severity, title, detail) = match (goal.has_arrived, session.is_live()) {
        (true, _) => (
            Severity::Info,
            format!("This is {who}, about to run {line}"),
            format!(
                "{message}. This is its first time here: in a loop, or with several launches, the finding may be of a later one."
            ),
        ),
        (false, true) => (
            Severity::Info,
            format!("On the way to {who} at {line}"),
            message.clone(),
        ),
        (false, false) => (
            Severity::Warning,
            format!("The program ended before {who} stopped at {line}"),
            "Stopping on a line of GPU code takes a build with -G.".to_owned(),
        ),
    };
    let buttons = |ui: &mut Ui| {
        if dismissed(ui, "finding") {
            cx.push(Command::DismissFinding);
        }
        if !goal.has_arrived && session.can_resume() && ui.button("Go on to it").clicked() {
            cx.push(Command::ResumeToFinding);
        }
    };
    inset(ui, |ui| {
        widgets::banner_with(ui, severity, &title, &detail, buttons)
    });
}
