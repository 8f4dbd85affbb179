//! A machine that background work connects to.

use crate::engine::Sessions;
use crate::host::{Cancel, Host, Prompts};
use crate::model::Machine;

#[derive(Clone)]
pub struct Reach {
    pub machine: Machine,
    prompts: Prompts,
}

impl Reach {
    /// As for a plan, "local" stands for the window's own machine, which `--ssh` may have moved.
    pub fn of(machine: &Machine, sessions: &Sessions) -> Self {
        let machine = match machine {
            Machine::Local => &sessions.machine,
            other => other,
        };
        Self {
            machine: machine.clone(),
            prompts: sessions.prompts.clone(),
        }
    }

    /// The active session's machine, else the window's.
    pub fn current(sessions: &Sessions) -> Self {
        let machine = sessions.active().map(|session| &session.plan.machine);
        Self::of(machine.unwrap_or(&Machine::Local), sessions)
    }

    /// Blocks, and may ask the user for a password.
    pub(super) fn connect(&self, cancel: &Cancel) -> Result<Host, String> {
        Host::connect(&self.machine, &self.prompts, cancel).map_err(|error| error.to_string())
    }
}
