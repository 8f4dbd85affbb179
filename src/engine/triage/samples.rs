//! Slow or stuck? A live program runs on for a moment, and is looked at again.

use std::time::Duration;

use super::Diagnosis;
use crate::diagnosis::{Hang, Report};
use crate::engine::{Phase, Session, SessionAction};
use crate::host::{Job, Wake, background};
use crate::model::{Motion, StopReason};

/// After the first look.
const MORE_SAMPLES: u32 = 2;
/// Many turns on a GPU that processes share.
const INTERVAL: Duration = Duration::from_millis(300);

/// One series of samples.
pub struct Sampling {
    /// Of the stop that it started from.
    pub first: Report,
    last: Option<Hang>,
    left: u32,
    step: Step,
}

enum Step {
    /// At this stop.
    Looks(u64),
    Runs(Job<()>),
    Pauses,
}

impl Sampling {
    /// `None` unless the stop's waits are known, and its program can go on.
    pub fn start(session: &Session, diagnosis: &Diagnosis) -> Option<Self> {
        let report = diagnosis.report.as_ref()?.as_ref().ok()?;
        (report.hang.is_some() && session.can_resume()).then(|| Self {
            first: report.clone(),
            last: None,
            left: MORE_SAMPLES,
            step: Step::Looks(diagnosis.epoch),
        })
    }

    pub fn is_under_way(&self) -> bool {
        self.left > 0 || !matches!(self.step, Step::Looks(_))
    }

    /// The user has taken over. False if that leaves nothing to compare.
    pub fn give_way(&mut self, action: &SessionAction) -> bool {
        self.left = 0;
        !matches!(action, SessionAction::Resume(_))
    }

    /// What a new stop is to be compared with. A breakpoint or a fault ends the series.
    pub fn on_stop(&mut self, session: &Session) -> Option<Hang> {
        let is_own =
            !matches!(self.step, Step::Looks(_)) && session.reason() == Some(&StopReason::Paused);
        self.step = Step::Looks(session.epoch()?);
        self.left *= u32::from(is_own);
        self.last.take().filter(|_| is_own)
    }

    pub fn poll(&mut self, session: &mut Session, diagnosis: Option<&Diagnosis>, wake: &Wake) {
        match &self.step {
            Step::Looks(epoch) if self.left > 0 => {
                let Some(diagnosis) = diagnosis.filter(|it| it.is_whole && it.epoch == *epoch)
                else {
                    return;
                };
                let is_first = self.left == MORE_SAMPLES;
                self.last = diagnosis
                    .hang()
                    .filter(|it| is_first || it.wants_sample())
                    .cloned();
                if self.last.is_none() {
                    self.left = 0;
                    return;
                }
                self.left -= 1;
                session.act(SessionAction::Resume(Motion::Continue));
                self.step = Step::Runs(background(wake.clone(), || std::thread::sleep(INTERVAL)));
            }
            Step::Runs(timer) if *session.phase() == Phase::Running && timer.take().is_some() => {
                session.act(SessionAction::Pause);
                self.step = Step::Pauses;
            }
            _ => {}
        }
    }
}
