//! Why breakpoints were not hit, and launches that failed without a stop.

use egui::{Label, Ui};

use super::{dismissed, inset};
use crate::diagnosis::{Explanation, Shortcut, failed_launch};
use crate::engine::triage::{Advice, Inquiry};
use crate::engine::{Edit, Job, SessionId, Sessions};
use crate::model::{Breakpoint, Catches, Trigger};
use crate::ui::command::Command;
use crate::ui::feature::{Cx, LineNote};
use crate::ui::widgets::{self, Severity};

/// Of the active session.
#[derive(Default)]
pub struct Advisor {
    asked: Option<(SessionId, Inquiry)>,
    job: Option<Job<Vec<Advice>>>,
    advice: Vec<Advice>,
    failed_launch: Option<String>,
    /// Causes that the user has read.
    read: Vec<String>,
}

impl Advisor {
    pub fn update(&mut self, sessions: &Sessions) {
        let session = sessions.active();
        let now = session.and_then(|session| Some((session.id, Inquiry::of(session, sessions)?)));
        if now != self.asked {
            if now.as_ref().map(|it| it.0) != self.asked.as_ref().map(|it| it.0) {
                *self = Self::default();
            }
            self.job = session
                .zip(now.as_ref())
                .and_then(|(session, (_, inquiry))| inquiry.start(session, sessions));
            if self.job.is_none() {
                self.advice.clear();
            }
            let ended = session.filter(|session| !session.is_live());
            self.failed_launch =
                ended.and_then(|session| failed_launch(&session.api_errors()).map(str::to_owned));
            self.asked = now;
        }
        if let Some(advice) = self.job.as_ref().and_then(Job::take) {
            (self.advice, self.job) = (advice, None);
        }
    }

    pub fn notes(&self) -> impl Iterator<Item = LineNote> {
        self.advice.iter().filter_map(|advice| {
            Some(LineNote {
                line: advice.breakpoint.line()?.clone(),
                text: advice.explanation.cause.clone(),
                severity: Some(Severity::Warning),
                on_click: None,
            })
        })
    }

    /// One at a time. A line that merely did not run gets none, unless the whole run passed by.
    pub fn banner(&mut self, ui: &mut Ui, cx: &Cx) {
        let any_was_hit = self
            .asked
            .as_ref()
            .is_some_and(|(_, inquiry)| inquiry.any_was_hit);
        let is_news = |cause: &String| !self.read.contains(cause);
        let mut worth_telling = (self.advice.iter()).filter(|advice| {
            !(advice.was_bound && any_was_hit) && is_news(&advice.explanation.cause)
        });
        let has_ended = cx.session().is_some_and(|session| !session.is_live());
        let (title, explanation) = match (worth_telling.next(), &self.failed_launch) {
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
            (None, Some(reason))
                if self.job.is_none() && self.read.iter().all(|read| !read.contains(reason)) =>
            {
                (
                    "A kernel launch failed".to_owned(),
                    Explanation::of_launch(reason),
                )
            }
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
