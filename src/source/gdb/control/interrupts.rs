//! Stopping a running program: for the user, unseen for an edit of the breakpoints, or to leave it.

use std::rc::Rc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::contexts::LONGEST_HOLD;
use super::{Control, Run};
use crate::source::gdb::error::Result;
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::messages::BreakpointSet;
use crate::source::gdb::process::{Location, signals};

const PATIENCE: Duration = Duration::from_secs(5);
const RESEND_AFTER: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(250);

/// An interrupt that waits for a context: see [`super::contexts`].
#[derive(Clone, Copy)]
pub struct Held {
    pub until: Instant,
    limit: Instant,
}

impl Control {
    pub(super) async fn pause(&mut self) -> Result<()> {
        if let Some(run) = &mut self.run {
            run.user_paused = true;
        }
        self.interrupt().await
    }

    /// Servers take no commands while the program runs, and cuda-gdb that is given a breakpoint
    /// then lets a kernel run past all the others. So the program is interrupted for the edit.
    pub(super) async fn set_stops(&mut self, stops: BreakpointSet) -> Result<()> {
        if self.run.is_none() {
            let place = self.shown.as_ref().map(|(_, view)| view.place());
            return self.breakpoints.apply(stops, place).await;
        }
        self.waiting_stops = Some(stops);
        self.interrupt().await
    }

    pub(super) async fn retry_held_interrupt(&mut self) -> Result<()> {
        match self.held_interrupt() {
            Some(_) => self.interrupt().await,
            None => Ok(()),
        }
    }

    pub(super) fn held_interrupt(&self) -> Option<Held> {
        self.run.as_ref()?.held
    }

    async fn interrupt(&mut self) -> Result<()> {
        let run = self.run.as_mut();
        // A SIGCONT from elsewhere discards our signal, so asking again sends another.
        let is_due = |at: Instant| at.elapsed() > RESEND_AFTER;
        let Some(run) =
            run.filter(|run| !run.is_attaching && run.interrupted_at.is_none_or(is_due))
        else {
            return Ok(());
        };
        let limit = (run.held.take()).map_or_else(|| Instant::now() + LONGEST_HOLD, |it| it.limit);
        if Instant::now() >= limit {
            self.contexts.forget_threads();
        } else if let Some(until) = self
            .contexts
            .hold_until(&self.gdb, self.foreground.get().is_none())
            .await
        {
            let until = until.min(limit);
            run.held = Some(Held { until, limit });
            return Ok(());
        }
        run.interrupted_at = Some(Instant::now());
        tokio::task::spawn_local(report_if_slow(self.gdb.clone(), run.user_paused));
        self.send_stop().await
    }

    async fn send_stop(&self) -> Result<()> {
        let gdb = &self.gdb;
        if self.run.as_ref().and_then(Run::gpu_step).is_some() && self.processes.host().is_some() {
            tokio::task::spawn_local(end_gpu_step(gdb.clone()));
        }
        let is_sent = match (&self.processes.location, self.foreground.get()) {
            (Location::BesideDebugger(host) | Location::Target(host), Some(thread)) => {
                signals::stop_from_outside(host, thread).await
            }
            (Location::BesideDebugger(_), None) => match self.processes.current(gdb).await {
                Some(pid) => return gdb.send(signals::stop_command(pid)).await.map(drop),
                None => false,
            },
            (Location::Target(host), None) => match self.processes.oldest() {
                Some(pid) => signals::stop_from_outside(host, pid).await,
                None => false,
            },
            (Location::OutOfReach, _) => false,
        };
        if !is_sent {
            self.send_sigint();
        }
        Ok(())
    }

    /// The last resort, as for a target that a setup command has connected to. An attached process
    /// would rather not pause.
    pub(super) fn send_sigint(&self) {
        if self.gdb.is_running() && !self.processes.is_attached {
            drop(self.gdb.send("-exec-interrupt"));
        }
    }

    /// See [`crate::model::BROKEN_WAITS`].
    pub(super) fn restart_waits(&self) {
        if matches!(self.processes.location, Location::BesideDebugger(_)) {
            drop(self.gdb.send(signals::restart_waits_command()));
            self.gdb.forget_place();
        }
    }

    /// Stops the program for the session's end, whatever that has cut short.
    pub async fn halt(&mut self) {
        self.gdb.stop.set(None);
        // Waits out an attach or a resume that is still on its way, and ends a call.
        let mut answer = self.gdb.send("-list-features");
        if timeout(POLL, &mut answer).await.is_err() {
            if self.foreground.get().is_some() {
                let _ = self.send_stop().await;
            }
            while timeout(POLL, &mut answer).await.is_err() {
                if self.is_deadlocked() {
                    return;
                }
            }
        }
        self.foreground.set(None);
        let limit = Instant::now() + LONGEST_HOLD;
        loop {
            self.catch_up();
            if !self.gdb.is_running() {
                return;
            }
            let hold = self.contexts.hold_until(&self.gdb, true).await;
            if hold.is_none() || Instant::now() > limit {
                break;
            }
            sleep(POLL).await;
        }
        let _ = self.send_stop().await;
        while timeout(POLL, self.gdb.until_stopped()).await.is_err() && !self.is_deadlocked() {
            self.catch_up();
        }
    }
}

/// While cuda-gdb steps a warp the host stands still, and takes no signal. A step that spins on
/// its line is ended by a breakpoint where the warp is.
async fn end_gpu_step(gdb: Rc<Gdb>) {
    let mut numbers = Vec::new();
    while timeout(POLL, gdb.until_stopped()).await.is_err() && numbers.len() < 20 {
        let lanes = gdb
            .send("-cuda-info-lanes")
            .await
            .unwrap_or_default()
            .fields;
        let lane = lanes.rows().find(|it| it.text("current") == Some("*"));
        let Some(address) = lane.and_then(|it| it.address("pc").or(it.address("physical_pc")))
        else {
            break;
        };
        let inserted = gdb.send(format!("-break-insert *{address:#x}")).await;
        let inserted = inserted.unwrap_or_default().fields;
        numbers.push(inserted.child("bkpt").and_then(|it| it.string("number")));
    }
    gdb.until_stopped().await;
    for number in numbers.into_iter().flatten() {
        drop(gdb.send(format!("-break-delete {number}")));
    }
}

async fn report_if_slow(gdb: Rc<Gdb>, is_for_the_user: bool) {
    if timeout(PATIENCE, gdb.until_stopped()).await.is_err() {
        let what = match is_for_the_user {
            true => "The program has not paused.",
            false => "The breakpoints are not changed yet: the program must pause for that.",
        };
        gdb.reporter.note(format!(
            "{what} It waits inside the driver or the kernel, or its server cannot signal it. \
             A breakpoint can still stop it."
        ));
    }
}
