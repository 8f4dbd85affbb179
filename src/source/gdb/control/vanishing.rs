//! A program that goes without a stop: by a typed `kill`, with a lost server, or in an attach.

use std::time::Duration;

use rustix::process::Signal;
use tokio::time::timeout;

use super::Control;
use super::starting::abbreviates;
use crate::source::gdb::error::Error;
use crate::source::gdb::process::Location;

/// A debugger that has lost its server may never answer again.
const ANSWER_LIMIT: Duration = Duration::from_secs(3);

/// A script can do whatever a typed line does.
pub(super) fn may_let_go(word: &str) -> bool {
    const COMMANDS: [(&str, usize); 5] = [
        ("kill", 1),
        ("disconnect", 4),
        ("target", 3),
        ("source", 2),
        ("python", 2),
    ];
    word.starts_with("-target-")
        || word == "-exec-abort"
        || (COMMANDS.iter()).any(|&(name, shortest)| abbreviates(word, name, shortest))
}

impl Control {
    /// Whether the debugger has dropped its last process, with no exit status and unasked.
    pub fn has_lost_process(&mut self) -> bool {
        self.catch_up();
        self.processes.has_vanished() && !self.has_let_go
    }

    /// Whether the notices that have arrived leave no process.
    pub(super) fn is_last_exit_unread(&mut self) -> bool {
        self.collect_notices();
        let (exits, starts) = (
            self.count_unread("thread-group-exited"),
            self.count_unread("thread-group-started"),
        );
        exits > 0 && exits >= self.processes.count() + starts
    }

    /// A signal leaves no exit status either, but a stop follows and names it.
    pub(super) async fn no_stop_follows(&mut self) -> bool {
        let is_served = !matches!(self.processes.location, Location::BesideDebugger(_));
        if !self.processes.has_vanished() || !(is_served || self.has_let_go) {
            return false;
        }
        // The answer shows that every notice of the exit has arrived.
        let _ = timeout(ANSWER_LIMIT, self.gdb.send("-list-features")).await;
        self.collect_notices();
        self.count_unread("stopped") + self.count_unread("thread-group-started") == 0
    }

    /// The debugger may wait for ever for a process that was killed meanwhile.
    pub(super) async fn abandon_attach(&mut self) -> Error {
        self.gdb.signal(Signal::KILL);
        self.gdb.death().await;
        // Nothing is left to detach from, or to repair.
        self.collect_notices();
        self.unread.clear();
        Error::refused("the process was killed.")
    }

    fn count_unread(&self, class: &str) -> usize {
        self.unread.iter().filter(|it| it.class == class).count()
    }
}
