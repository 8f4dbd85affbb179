//! Noticing the deadlock that [`super::contexts`] cannot prevent: a host thread hits a breakpoint
//! in the last step of creating a context.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use procfs::process::{Stat, Status};
use tokio::time::{Instant, sleep, timeout};

use crate::source::gdb::focus::Gdb;
use crate::source::gdb::messages::Event;
use crate::source::gdb::process::Processes;

/// A context follows the driver's new thread within seconds.
const SUSPECTED_FOR: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Deadlock {
    suspected_until: Cell<Option<Instant>>,
    /// In a GPU step or a typed command the debugger has other reasons for silence.
    pub is_excused: Cell<bool>,
    pub is_certain: Cell<bool>,
}

impl Deadlock {
    pub fn suspect(&self, is_suspected: bool) {
        (self.suspected_until).set(is_suspected.then(|| Instant::now() + SUSPECTED_FOR));
    }

    /// A program that runs gives no reason to ask the debugger anything, so this asks.
    pub async fn watch(self: Rc<Self>, gdb: Rc<Gdb>, processes: Rc<Processes>) {
        loop {
            sleep(PATIENCE).await;
            let is_suspected = self
                .suspected_until
                .get()
                .is_some_and(|it| Instant::now() < it);
            if !is_suspected || !gdb.is_running() || self.is_excused.get() {
                continue;
            }
            let (mut answer, mut before) = (gdb.send("-list-features"), None);
            while timeout(PATIENCE, &mut answer).await.is_err() {
                // Reading a large library's symbols is silent too, but takes the processor.
                let now = time_of_waiting_debugger(&processes).await;
                if now.is_some() && now == before && !self.is_certain.replace(true) {
                    gdb.reporter.send(Event::Deadlocked(true));
                }
                before = now;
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
