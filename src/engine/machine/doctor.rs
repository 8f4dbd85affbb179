//! The doctor's page: one examination, done again when its machine or its debugger changes.

use std::path::PathBuf;

use super::Connector;
use crate::engine::Sessions;
use crate::host::{Cancel, Job, background};
use crate::model::{Checkup, Machine};
use crate::toolkit;

#[derive(Default)]
pub struct Doctor {
    /// The last result stays while the next is on its way.
    pub checkup: Option<Result<Checkup, String>>,
    subject: Option<(Machine, Option<PathBuf>)>,
    job: Option<Job<Result<Checkup, String>>>,
}

impl Doctor {
    pub fn is_examining(&self) -> bool {
        self.job.is_some()
    }

    pub fn examine_again(&mut self) {
        self.subject = None;
    }

    /// Call while the page is visible.
    pub fn poll(&mut self, sessions: &Sessions) {
        let connector = Connector::current(sessions);
        let chosen = sessions.debugger_for(&connector.machine, None);
        let subject = Some((connector.machine.clone(), chosen.clone()));
        if self.subject != subject {
            if self
                .subject
                .as_ref()
                .is_some_and(|(machine, _)| *machine != connector.machine)
            {
                self.checkup = None;
            }
            self.subject = subject;
            self.job = Some(background(sessions.wake.clone(), move || {
                let host = connector.connect(&Cancel::default())?;
                Ok(toolkit::examine(&host, chosen.as_deref()))
            }));
        }
        self.checkup = Job::finish(&mut self.job).or(self.checkup.take());
    }
}
