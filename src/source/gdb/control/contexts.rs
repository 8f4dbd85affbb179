//! When the program may be interrupted.
//!
//! The last step of creating a CUDA context needs the program's threads, and so does suspending
//! the device. If cuda-gdb stops them in between, it waits for ever and answers nothing more.
//! The driver starts a thread about a second before that step and names it just ahead of it, so
//! an interrupt is held from either sign until cuda-gdb reports the context.

use std::time::Duration;

use tokio::time::Instant;

use crate::source::gdb::focus::Gdb;
use crate::source::gdb::mi::Fields;

const DEBUG_LIBRARY: &str = "libcudadebugger.so";
pub const CONTEXT_THREAD: &str = "cuda-EvtHandlr";
/// How long a thread without that name is suspected. It may be the program's own.
const UNNAMED_FOR: Duration = Duration::from_secs(3);
/// An interrupt is never held longer, whatever threads come.
pub const LONGEST_HOLD: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Contexts {
    pub has_cuda: bool,
    alive: u32,
    /// Those that have started since the last context was created.
    new_threads: Vec<(u32, Instant)>,
}

impl Contexts {
    pub fn hear(&mut self, class: &str, fields: &Fields) {
        let thread = fields.parsed("id");
        match class {
            "library-loaded" => {
                let name = fields.text("target-name");
                self.has_cuda |= name.is_some_and(|it| it.contains(DEBUG_LIBRARY));
            }
            "thread-created" if self.has_cuda => {
                self.new_threads.extend(thread.zip(Some(Instant::now())));
            }
            "thread-exited" => self.new_threads.retain(|it| Some(it.0) != thread),
            "context-created" => {
                self.alive += 1;
                self.forget_threads();
            }
            "context-destroyed" => self.alive = self.alive.saturating_sub(1),
            _ => {}
        }
    }

    /// The threads so far are no sign of a context to come.
    pub fn forget_threads(&mut self) {
        self.new_threads.clear();
    }

    pub fn has_context(&self) -> bool {
        self.alive > 0
    }

    /// Whether some thread may be the sign of a context to come.
    pub fn has_new_threads(&self) -> bool {
        !self.new_threads.is_empty()
    }

    /// Until when an interrupt should wait, unless a context is reported first.
    pub async fn hold_until(&self, gdb: &Gdb, may_ask: bool) -> Option<Instant> {
        let (_, youngest) = self.new_threads.last()?;
        let suspected_until = *youngest + UNNAMED_FOR;
        if (self.alive == 0 || !may_ask) && Instant::now() < suspected_until {
            return Some(suspected_until);
        }
        may_ask.then_some(())?;
        // A server refuses this while the program runs.
        let threads = gdb.send("-thread-info").await.ok()?.fields;
        let is_the_drivers = |thread: &Fields| {
            let is_new = |it: &(u32, _)| Some(it.0) == thread.parsed("id");
            thread.text("name") == Some(CONTEXT_THREAD) && self.new_threads.iter().any(is_new)
        };
        let is_creating = threads.items("threads").any(is_the_drivers);
        is_creating.then(|| Instant::now() + LONGEST_HOLD)
    }
}
