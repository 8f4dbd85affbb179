//! A machine that background work connects to.

use crate::engine::Sessions;
use crate::host::{Cancel, Host, Prompts};
use crate::model::Machine;

#[derive(Clone)]
pub struct Connector {
    pub machine: Machine,
    prompts: Prompts,
}

impl Connector {
    pub fn of(machine: &Machine, sessions: &Sessions) -> Self {
        Self {
            machine: sessions.machine_for(machine).clone(),
            prompts: sessions.prompts.clone(),
        }
    }

    /// The active session's machine, else the engine's.
    pub fn current(sessions: &Sessions) -> Self {
        let machine = sessions.active().map(|session| &session.plan.machine);
        Self::of(machine.unwrap_or(&Machine::Local), sessions)
    }

    /// Blocks, and may ask the user for a password.
    pub(in crate::engine) fn connect(&self, cancel: &Cancel) -> Result<Host, String> {
        Host::connect(&self.machine, &self.prompts, cancel).map_err(|error| error.to_string())
    }
}
