//! Where a thread is in the code.

use crate::diagnosis::retrace::machine::Thread;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    pub pc: u64,
    /// The addresses to return to, outermost first.
    pub calls: Vec<u64>,
}

impl Location {
    pub fn of(thread: &Thread) -> Self {
        Self {
            pc: thread.pc,
            calls: thread.calls.clone(),
        }
    }

    pub fn is_at(&self, thread: &Thread) -> bool {
        self.pc == thread.pc && self.calls == thread.calls
    }

    /// Another instruction of the same call.
    pub fn with(&self, pc: u64) -> Self {
        let calls = self.calls.clone();
        Self { pc, calls }
    }
}
