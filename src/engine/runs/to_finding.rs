//! What compute-sanitizer found, and a session that runs to a finding's thread and line.

use std::collections::BTreeMap;

use crate::engine::events::Events;
use crate::engine::{Event, Session, SessionAction, SessionId, Sessions};
use crate::model::{Motion, Pin, Plan, Problem, SourceLine, StopReason};

#[derive(Default)]
pub struct Findings {
    /// Of each tool's latest run.
    pub by_tool: BTreeMap<&'static str, Vec<Problem>>,
    /// What the latest of them ran.
    pub plan: Option<Plan>,
}

pub struct RunToFinding {
    pub session: SessionId,
    pub message: String,
    pub line: SourceLine,
    pub pin: Pin,
    pub has_arrived: bool,
    has_left_entry: bool,
}

impl RunToFinding {
    /// Takes the place of the one in `slot`, whose session ends.
    pub(in crate::engine) fn start(
        slot: &mut Option<Self>,
        problem: &Problem,
        plan: Option<&Plan>,
        sessions: &mut Sessions,
        events: &mut Events,
    ) {
        let (Some(plan), Some(thread), Some(line)) = (plan, &problem.gpu_thread, &problem.place)
        else {
            let text = "This finding has no line to run to. Build with -g -G, and run the sanitizer again.";
            return events.push(Event::Warning(text.to_owned()));
        };
        if let Some(earlier) = slot {
            sessions.act(earlier.session, SessionAction::End);
        }
        let session = sessions.start(Plan {
            stop_at_entry: true,
            ..plan.clone()
        });
        events.push(Event::Started(session));
        *slot = Some(Self {
            session,
            message: problem.message.clone(),
            line: line.clone(),
            pin: Pin {
                block: thread.block,
                thread: thread.thread,
            },
            has_arrived: false,
            has_left_entry: false,
        });
    }

    pub(in crate::engine) fn resume(&self, sessions: &mut Sessions) {
        let motion = Motion::RunTo(self.line.clone(), Some(self.pin));
        sessions.act(self.session, SessionAction::Resume(motion));
    }

    /// Returns whether it still matters: it does not once the user has stepped on from there.
    pub(in crate::engine) fn on_stop(&mut self, id: SessionId, sessions: &mut Sessions) -> bool {
        if id != self.session {
            return true;
        }
        if self.has_arrived {
            return false;
        }
        match std::mem::replace(&mut self.has_left_entry, true) {
            false => self.resume(sessions),
            true => self.has_arrived = sessions.get(id).is_some_and(|it| self.is_reached(it)),
        }
        true
    }

    fn is_reached(&self, session: &Session) -> bool {
        let has_failed = session.reason().is_some_and(StopReason::is_failure);
        let Some(view) = session.view().filter(|_| !has_failed) else {
            return false;
        };
        let thread = view.focus.gpu().map(|it| (it.block, it.thread));
        thread == Some((self.pin.block, self.pin.thread))
            && view.line().map(ToString::to_string) == Some(self.line.to_string())
    }
}
