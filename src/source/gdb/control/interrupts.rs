//! Stopping a running program, for the user or unseen for an edit of the breakpoints.

use std::rc::Rc;
use std::time::Duration;

use tokio::time::Instant;

use super::Control;
use super::contexts::LONGEST_HOLD;
use crate::source::gdb::error::Result;
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::messages::BreakpointSet;

const PATIENCE: Duration = Duration::from_secs(5);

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
        let run = run.filter(|run| !run.is_attaching && (!run.is_interrupted || run.user_paused));
        let Some(run) = run else { return Ok(()) };
        let limit = (run.held.take()).map_or_else(|| Instant::now() + LONGEST_HOLD, |it| it.limit);
        if Instant::now() >= limit {
            self.contexts.forget_threads();
        } else if let Some(until) = self.contexts.hold_until(&self.gdb).await {
            let until = until.min(limit);
            run.held = Some(Held { until, limit });
            return Ok(());
        }
        run.is_interrupted = true;
        tokio::task::spawn_local(report_if_slow(self.gdb.clone(), run.user_paused));
        self.gdb.send("-exec-interrupt").await.map(drop)
    }
}

async fn report_if_slow(gdb: Rc<Gdb>, is_for_the_user: bool) {
    let stopped = tokio::time::timeout(PATIENCE, gdb.until_stopped());
    if stopped.await.is_err() {
        let what = match is_for_the_user {
            true => "The program has not paused.",
            false => "The breakpoints are not changed yet: the program must pause for that.",
        };
        gdb.reporter.note(format!(
            "{what} It blocks SIGINT, or waits inside the driver. A breakpoint can still stop it."
        ));
    }
}
