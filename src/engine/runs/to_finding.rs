//! A session that runs to the thread and the line of a sanitizer's finding.

use crate::engine::{Session, SessionAction, SessionId, Sessions};
use crate::model::{Motion, Pin, SourceLine, StopReason};

pub struct RunToFinding {
    pub session: SessionId,
    pub message: String,
    pub line: SourceLine,
    pub pin: Pin,
    pub has_arrived: bool,
    pub(super) has_left_entry: bool,
}

impl RunToFinding {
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
