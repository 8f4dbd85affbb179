//! What carries out a session's requests: a debugger, or the dump reader.

use std::sync::Arc;

use super::dump::DumpBackend;
use crate::model::{Focus, Machine, StopReason, Target};
use crate::source::GpuSource;
use crate::source::gdb::{self, Event, Request, Setup};

pub enum Backend {
    /// With its setup, in case the program turns out to be a dump.
    Debugger(gdb::Backend, Box<Setup>),
    Dump(Box<DumpBackend>),
}

impl Backend {
    pub fn start(setup: Setup) -> Self {
        let plan = &setup.plan;
        // A dump elsewhere is not fetched. Setup commands can change all that cuda-gdb shows.
        let is_for_reader = plan.machine == Machine::Local
            && !plan.is_host_core
            && plan.setup_commands.is_empty()
            && plan.early_commands.is_empty();
        match plan.target.clone() {
            Target::Dump(path) if is_for_reader => {
                Self::Dump(Box::new(DumpBackend::start(setup, path)))
            }
            _ => Self::Debugger(gdb::Backend::start(setup.clone()), Box::new(setup)),
        }
    }

    pub fn request(&mut self, epoch: u64, request: Request) {
        match self {
            Self::Debugger(debugger, _) => debugger.request(epoch, request),
            Self::Dump(dump) => dump.request(request),
        }
    }

    /// The GPU at the stop of this epoch, which named the thread `reported`.
    pub fn source(
        &self,
        epoch: u64,
        reason: &StopReason,
        reported: Focus,
    ) -> Option<Arc<dyn GpuSource>> {
        match self {
            Self::Debugger(debugger, _) => Some(Arc::new(debugger.source(epoch, reason, reported))),
            Self::Dump(dump) => dump.source(),
        }
    }

    pub fn end(&mut self) {
        match self {
            Self::Debugger(debugger, _) => debugger.end(),
            Self::Dump(dump) => dump.end(),
        }
    }

    /// Nothing new is started for a session that `is_ending`.
    pub fn next_event(&mut self, is_ending: bool) -> Option<Event> {
        match self {
            Self::Dump(dump) => dump.next_event(),
            Self::Debugger(debugger, setup) => match debugger.next_event()? {
                Event::FoundDump(path) if !is_ending => {
                    setup.plan.target = Target::Dump(path);
                    *self = Self::start(Setup::clone(setup));
                    self.next_event(is_ending)
                }
                event => Some(event),
            },
        }
    }
}
