//! A few shells at the far end that serve requests, each in one round trip.

use std::io;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::Remote;
use super::channel::{Broken, Reply, Shell};
use crate::host::job::lock;
use crate::host::process::timed_out;

/// sshd allows ten sessions on a connection, and a debugger with its terminal takes two.
const MAX_WORKERS: usize = 3;
/// A new worker starts with a login shell or a scheduler's step.
const START_ALLOWANCE: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Workers {
    pool: Mutex<Pool>,
    freed: Condvar,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Worker>,
    busy: usize,
}

struct Worker {
    id: u64,
    shell: Shell,
    is_new: bool,
}

#[derive(Clone, Copy)]
pub enum Limit {
    Total(Duration),
    /// For transfers, which may be long as long as they move.
    Quiet(Duration),
}

impl Remote {
    /// Starts a worker ahead of the first request.
    pub(super) fn warm_up(&self) {
        lock(&self.workers.pool).idle.extend(self.hire().ok());
    }

    fn hire(&self) -> io::Result<Worker> {
        let id = self.new_id();
        let script = format!("{}exec /bin/sh -s", self.record(id, Duration::ZERO));
        Ok(Worker {
            id,
            shell: Shell::open(&self.carry(&script))?,
            is_new: true,
        })
    }

    pub(super) fn ask(&self, script: &str, limit: Limit) -> io::Result<Reply> {
        if script.contains('\0') {
            let message = "a path or an argument holds a NUL byte";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let Workers { pool, freed } = &self.workers;
        let idle = {
            let waited = freed.wait_while(lock(pool), |pool| pool.busy == MAX_WORKERS);
            let mut pool = waited.unwrap_or_else(PoisonError::into_inner);
            pool.busy += 1;
            pool.idle.pop()
        };
        let served = match (self.lost(), idle) {
            (Some(error), _) => Err(error.into()),
            (None, Some(worker)) => self.serve(worker, script, limit),
            (None, None) => self.hire().and_then(|new| self.serve(new, script, limit)),
        };
        let mut pool = lock(pool);
        pool.busy -= 1;
        freed.notify_one();
        served.map(|(worker, reply)| {
            pool.idle.push(worker);
            reply
        })
    }

    fn serve(&self, mut worker: Worker, script: &str, limit: Limit) -> io::Result<(Worker, Reply)> {
        let allowance = match std::mem::take(&mut worker.is_new) {
            true => START_ALLOWANCE,
            false => Duration::ZERO,
        };
        let start = Instant::now();
        let (Limit::Total(most) | Limit::Quiet(most)) = limit;
        let mut patience = |quiet| {
            let spent = match limit {
                Limit::Total(_) => start.elapsed(),
                Limit::Quiet(_) => quiet,
            };
            self.go_on(spent, most.saturating_add(allowance))
        };
        let broken = match worker.shell.ask(script, &mut patience) {
            Ok(reply) => return Ok((worker, reply)),
            Err(broken) => broken,
        };
        self.stop_later(worker.id);
        Err(match broken {
            Broken::TimedOut => timed_out(most),
            Broken::Interrupted(error) => error.into(),
            Broken::Ended => {
                let words = worker.shell.channel.errors().last_words();
                let words = format!("the shell on {} ended. {words}", self.label);
                self.ended(words).into()
            }
        })
    }

    /// Whether a wait that has lasted `spent` is worth going on with.
    pub(super) fn go_on(&self, spent: Duration, limit: Duration) -> Result<(), Broken> {
        match self.lost() {
            Some(error) => Err(Broken::Interrupted(error)),
            None if spent > limit && !self.askpass.is_asking() => Err(Broken::TimedOut),
            None => Ok(()),
        }
    }
}
