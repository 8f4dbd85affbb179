//! Why breakpoints were not hit, and launches that failed without a stop.

use egui::{Label, Ui};

use super::parts::{dismissed, inset};
use crate::diagnosis::{Explanation, Shortcut};
use crate::engine::{Command, Edit, SessionId};
use crate::model::{Breakpoint, Catches, Trigger};
use crate::ui::feature::{Cx, LineNote};
use crate::ui::widgets::{self, Severity};

pub fn notes(cx: &Cx) -> impl Iterator<Item = LineNote> {
    let all = cx.engine.missed_breakpoints.advice.iter();
    all.filter_map(|advice| {
        Some(LineNote {
            line: advice.breakpoint.line()?.clone(),
            text: advice.explanation.cause.clone(),
            severity: Some(Severity::Warning),
            has_fault: false,
            on_click: None,
        })
    })
}

#[derive(Default)]
pub struct Banner {
    session: Option<SessionId>,
    /// The causes that the user has read, in that session.
    read: Vec<String>,
}

impl Banner {
    /// One at a time.
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        let missed = &cx.engine.missed_breakpoints;
        if std::mem::replace(&mut self.session, missed.session()) != self.session {
            self.read.clear();
        }
        let mut worth_telling =
            (missed.worth_telling()).filter(|it| !self.read.contains(&it.explanation.cause));
        let has_ended = cx.session().is_some_and(|session| !session.is_live());
        let (title, explanation) = match (worth_telling.next(), missed.failed_launch()) {
            (Some(first), _) => {
                let alike = worth_telling
                    .filter(|it| it.explanation == first.explanation)
                    .count();
                let verb = match (has_ended, alike) {
                    (true, 0) => "was not hit",
                    (true, _) => "were not hit",
                    (false, _) => "cannot be hit",
                };
                let others = if alike > 0 {
                    format!(" and {alike} more")
                } else {
                    String::new()
                };
                (
                    format!(
                        "The breakpoint at {}{others} {verb}",
                        first.breakpoint.trigger
                    ),
                    first.explanation.clone(),
                )
            }
            (None, Some(reason)) if self.read.iter().all(|read| !read.contains(reason)) => (
                "A kernel launch failed".to_owned(),
                Explanation::of_launch(reason),
            ),
            _ => return,
        };
        let body = |ui: &mut Ui| {
            ui.add(Label::new(&explanation.cause).wrap());
            ui.add(Label::new(&explanation.fix).wrap());
        };
        let buttons = |ui: &mut Ui| {
            let is_read = dismissed(ui, "explanation");
            explanation
                .shortcut
                .iter()
                .for_each(|shortcut| offer(ui, shortcut, has_ended, cx));
            is_read
        };
        if inset(ui, |ui| {
            widgets::banner_around(ui, Severity::Warning, &title, body, buttons)
        }) {
            self.read.push(explanation.cause);
        }
    }
}

fn offer(ui: &mut Ui, shortcut: &Shortcut, has_ended: bool, cx: &Cx) {
    let catches = cx.sessions.catches();
    let (label, edit) = match shortcut {
        Shortcut::StopOnApiErrors => (
            "Run to the failure".to_owned(),
            Edit::SetCatches(Catches {
                api_errors: true,
                ..catches
            }),
        ),
        Shortcut::BreakOnLaunches => (
            "Run to the first launch".to_owned(),
            Edit::SetCatches(Catches {
                kernel_launches: true,
                ..catches
            }),
        ),
        Shortcut::BreakAtKernel(kernel) => {
            let trigger = Trigger::Function(kernel.clone());
            if cx.sessions.breakpoints().find(&trigger).is_some() {
                return;
            }
            (
                format!("Break at {kernel}"),
                Edit::SetBreakpoint(Breakpoint::new(trigger)),
            )
        }
    };
    if ui.button(label).clicked() {
        cx.push(edit);
        if has_ended {
            cx.push(Command::Start);
        }
    }
}
