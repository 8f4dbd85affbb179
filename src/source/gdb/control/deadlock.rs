//! Noticing the deadlock that [`super::contexts`] cannot prevent: a host thread hits a breakpoint
//! in the last step of creating a context.
//!
//! A process survives its debugger's end in the first two seconds of that. After nine, the driver
//! crashes it. So an attached one is freed unasked, where the signs leave no doubt.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use procfs::process::{Process, Stat, Status};
use tokio::time::{Instant, sleep, timeout};

use super::contexts::{CONTEXT_THREAD, Contexts};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::messages::Event;
use crate::source::gdb::process::Processes;

/// A context follows the driver's new thread within seconds.
const SUSPECTED_FOR: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_millis(400);
const IDLE_TICKS: u32 = 2;

#[derive(Default)]
pub struct Deadlock {
    suspected_until: Cell<Option<Instant>>,
    is_first_context: Cell<bool>,
    /// In a GPU step or a typed command the debugger has other reasons for silence.
    pub is_excused: Cell<bool>,
    pub is_certain: Cell<bool>,
}

impl Deadlock {
    pub fn suspect(&self, contexts: &Contexts) {
        let is_suspected = contexts.has_new_threads();
        self.is_first_context.set(!contexts.has_context());
        (self.suspected_until).set(is_suspected.then(|| Instant::now() + SUSPECTED_FOR));
    }

    /// A program that runs gives no reason to ask the debugger anything, so this asks. It returns
    /// when the debugger must be ended at once.
    pub async fn watch(self: Rc<Self>, gdb: Rc<Gdb>, processes: Rc<Processes>) {
        loop {
            sleep(TICK).await;
            let is_suspected = self
                .suspected_until
                .get()
                .is_some_and(|it| Instant::now() < it);
            if !is_suspected || !gdb.is_running() || self.is_excused.get() {
                continue;
            }
            let (mut answer, mut before, mut idle) = (gdb.send("-list-features"), None, 0);
            while timeout(TICK, &mut answer).await.is_err() {
                // Reading a large library's symbols is silent too, but takes the processor.
                let now = time_of_waiting_debugger(&processes).await;
                // Its polling takes a hundredth of a second now and then.
                let is_idle = now
                    .zip(before)
                    .is_some_and(|(now, before): (u64, u64)| now <= before + 1);
                idle = if is_idle { idle + 1 } else { 0 };
                before = now;
                if idle >= IDLE_TICKS && self.is_first_context.get() && can_be_freed(&processes) {
                    return self.is_certain.set(true);
                }
                if idle == 5 * IDLE_TICKS && !self.is_certain.replace(true) {
                    gdb.reporter.send(Event::Deadlocked(true));
                }
            }
            if self.is_certain.replace(false) {
                gdb.reporter.send(Event::Deadlocked(false));
            }
        }
    }
}

/// The debugger's processor time, if it sleeps while it holds the program.
async fn time_of_waiting_debugger(processes: &Processes) -> Option<u64> {
    let program: Status = processes.read(processes.oldest()?, "status").await?;
    let debugger: Stat = processes.read(program.tracerpid as u32, "stat").await?;
    let is_waiting = program.state.starts_with('t') && debugger.state == 'S';
    is_waiting.then_some(debugger.utime + debugger.stime)
}

/// Whether it is attached, within reach of a repair, and in that last step. A thread that is older
/// than the debugger is that of a context which was there before.
fn can_be_freed(processes: &Processes) -> bool {
    let is_local = processes.is_attached && processes.host().is_some_and(|it| it.is_local());
    let has_new_thread = |pid: u32| {
        let process = Process::new(pid as i32).ok()?;
        let debugger = Process::new(process.status().ok()?.tracerpid).ok()?;
        let since = debugger.stat().ok()?.starttime;
        let mut threads = process.tasks().ok()?.flatten().flat_map(|it| it.stat());
        threads.find(|it| it.comm == CONTEXT_THREAD && it.starttime >= since)
    };
    is_local && processes.oldest().and_then(has_new_thread).is_some()
}
