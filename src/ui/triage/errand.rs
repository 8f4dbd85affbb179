//! "Debug this": a session that runs to the thread and the line of a sanitizer's finding.

use egui::Ui;

use super::{dismissed, inset};
use crate::engine::{Change, Session, SessionAction, SessionId};
use crate::model::{Motion, Pin, Plan, Problem, SourceLine, StopReason};
use crate::ui::action::Action;
use crate::ui::feature::{Cx, World};
use crate::ui::panel::Panel;
use crate::ui::widgets::{self, Severity};

#[derive(Default)]
pub struct Errand(Option<Goal>);

struct Goal {
    session: SessionId,
    message: String,
    line: SourceLine,
    pin: Pin,
    has_set_out: bool,
    has_arrived: bool,
}

impl Errand {
    /// `plan` is the one that the sanitizer ran.
    pub fn act(&mut self, action: &Action, plan: Option<&Plan>, world: &mut World) {
        match (action, &mut self.0) {
            (Action::DebugProblem(problem), _) => self.begin(problem, plan, world),
            (Action::Changed(Change::Stopped(id)), Some(goal)) if *id == goal.session => {
                if goal.has_arrived {
                    self.0 = None;
                } else if !std::mem::replace(&mut goal.has_set_out, true) {
                    world.actions.push(goal.go_on());
                } else {
                    goal.has_arrived = world
                        .sessions
                        .get(*id)
                        .is_some_and(|it| goal.is_reached(it));
                }
            }
            _ => {}
        }
    }

    fn begin(&mut self, problem: &Problem, plan: Option<&Plan>, world: &mut World) {
        let (Some(plan), Some(thread), Some(line)) = (plan, &problem.gpu_thread, &problem.place)
        else {
            let text = "This finding has no line to run to. Build with -g -G, and run the sanitizer again.";
            return world
                .actions
                .push(Action::Notify(Severity::Warning, text.to_owned()));
        };
        if let Some(earlier) = self.0.take() {
            world.sessions.act(earlier.session, SessionAction::End);
        }
        let session = world.sessions.start(Plan {
            stop_at_entry: true,
            ..plan.clone()
        });
        world.actions.push(Action::Show(Panel::Stack));
        self.0 = Some(Goal {
            session,
            message: problem.message.clone(),
            line: line.clone(),
            pin: Pin {
                block: thread.block,
                thread: thread.thread,
            },
            has_set_out: false,
            has_arrived: false,
        });
    }

    pub fn banner(&mut self, ui: &mut Ui, cx: &Cx) {
        let Some((goal, session)) = self.0.as_ref().zip(cx.session()) else {
            return;
        };
        if goal.session != session.id || (goal.has_arrived && session.view().is_none()) {
            return;
        }
        let (who, line) = (
            format!("block {} thread {}", goal.pin.block, goal.pin.thread),
            &goal.line,
        );
        let (severity, title, detail) = match (goal.has_arrived, session.is_live()) {
            (true, _) => (
                Severity::Info,
                format!("This is {who}, about to run {line}"),
                format!(
                    "{}. This is its first time here: in a loop, or with several launches, the finding may be of a later one.",
                    goal.message
                ),
            ),
            (false, true) => (
                Severity::Info,
                format!("On the way to {who} at {line}"),
                goal.message.clone(),
            ),
            (false, false) => (
                Severity::Warning,
                format!("The program ended before {who} stopped at {line}"),
                "Stopping on a line of GPU code takes a build with -G.".to_owned(),
            ),
        };
        let buttons = |ui: &mut Ui| {
            let is_read = dismissed(ui, "finding");
            if !goal.has_arrived && session.can_resume() && ui.button("Go on to it").clicked() {
                cx.push(goal.go_on());
            }
            is_read
        };
        if inset(ui, |ui| {
            widgets::banner_with(ui, severity, &title, &detail, buttons)
        }) {
            self.0 = None;
        }
    }
}

impl Goal {
    fn go_on(&self) -> Action {
        let motion = Motion::RunTo(self.line.clone(), Some(self.pin));
        Action::SessionOf(self.session, SessionAction::Resume(motion))
    }

    fn is_reached(&self, session: &Session) -> bool {
        let Some(view) = session
            .view()
            .filter(|_| !session.reason().is_some_and(StopReason::is_failure))
        else {
            return false;
        };
        let pin = view.focus.gpu().map(|it| Pin {
            block: it.block,
            thread: it.thread,
        });
        pin == Some(self.pin)
            && view
                .line()
                .is_some_and(|line| line.to_string() == self.line.to_string())
    }
}
