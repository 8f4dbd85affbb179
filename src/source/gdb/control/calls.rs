//! What the user has asked to be evaluated. Only here may an expression call into the program or
//! assign, and a call is bounded in time and unwound when it fails.

use std::time::Duration;

use procfs::process::Stat;
use tokio::time::{Instant, sleep};

use super::{Control, view};
use crate::model::{Focus, Place, ValuePath};
use crate::source::gdb::connection::{Pending, Reply};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::{Gdb, evaluate_command};
use crate::source::gdb::messages::{Event, Request};
use crate::source::gdb::process::signals;
use crate::source::gdb::{mi, queries};

const LIMIT: Duration = Duration::from_secs(10);
/// A call that takes longer shows as running, so that it can be paused.
const GLIMPSE: Duration = Duration::from_millis(300);
const CALLED_FROM_GDB: &str = "<function called from gdb>";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AtBreakpoints {
    Pass,
    /// The call is left unfinished there. An attached process is never left so.
    Stop,
}

impl Control {
    /// The value is kept, and shown for the watch until the program moves.
    pub(super) async fn run_once(&mut self, place: Place, expression: String) -> Result<()> {
        let name = self.gdb.ran_once.new_name();
        let command = evaluate_command(&format!("{name} = ({expression})"));
        let result = self.change(place, |gdb| gdb.send_asked(command)).await?;
        (self.gdb.ran_once).keep(place, expression, result.map(|_| name));
        self.show_changes().await
    }

    pub(super) async fn assign(
        &mut self,
        place: Place,
        path: &ValuePath,
        value: &str,
    ) -> Result<()> {
        let assigned = self
            .change(place, |gdb| queries::assign(gdb, place, path, value))
            .await?;
        self.show_changes().await?;
        assigned
            .map(drop)
            .map_err(|error| error.during("The value was not changed"))
    }

    /// The inner result is the expression's. Call [`Self::show_changes`] afterwards.
    async fn change(
        &mut self,
        place: Place,
        send: impl FnOnce(&Gdb) -> Pending,
    ) -> Result<Result<Reply>> {
        self.gdb.select(place).await?;
        Ok(self.call(place, AtBreakpoints::Pass, send).await)
    }

    /// Sends a command that may call a function. No query runs until [`Self::show_changes`].
    pub(super) async fn call(
        &mut self,
        place: Place,
        at_breakpoints: AtBreakpoints,
        send: impl FnOnce(&Gdb) -> Pending,
    ) -> Result<Reply> {
        let gdb = self.gdb.clone();
        gdb.stop.set(None);
        gdb.last_picture.forget();
        let thread = self.system_thread(place.focus).await;
        let disabled = match (at_breakpoints, thread) {
            (AtBreakpoints::Pass, Some(_)) => self.disable_breakpoints().await,
            _ => None,
        };
        drop(gdb.select(place));
        self.foreground.set(thread.or(self.processes.oldest()));
        let (answer, cut_short) = self.await_call(send(&gdb), thread).await;
        self.is_in_call &= answer.as_ref().is_err_and(|it| *it == Error::Gone);
        if let Some(numbers) = disabled {
            drop(gdb.send(format!("-break-enable {numbers}")));
        }
        (self.foreground).set(self.processes.oldest().filter(|_| gdb.is_running()));
        let failure = match &answer {
            Err(Error::Refused(it)) if it.contains("from GDB") && !it.contains("exited") => it,
            _ => {
                self.interrupt_is_late |= cut_short.is_some();
                return answer;
            }
        };
        let is_unwound = failure.contains("restored the context");
        let may_stay = at_breakpoints == AtBreakpoints::Stop && !self.processes.is_attached;
        if may_stay && !is_unwound && cut_short.is_none() {
            return answer;
        }
        let cause = cut_short.or(failure.split('.').next()).unwrap_or_default();
        let cause = cause.replace('\n', " ");
        // The answer shows that every notice of the call has arrived.
        let _ = gdb.send("-list-features").await;
        if !is_unwound && self.unwind(place.focus).await.is_none() {
            return answer;
        }
        self.forget_stops_of_call();
        Err(Error::Refused(format!("{cause}. The call was abandoned.")))
    }

    /// The system's id of a host thread.
    async fn system_thread(&self, focus: Focus) -> Option<u32> {
        let (Focus::Host(id), Some(_)) = (focus, self.processes.host()) else {
            return None;
        };
        let info = self.gdb.send(format!("-thread-info {id}")).await.ok()?;
        // "Thread 0x7f… (LWP 7)", "process 7", or a server's "Thread 5.7".
        let name = info.fields.items("threads").next()?.text("target-id")?;
        let name = name.split('"').next()?.trim_end_matches([')', ' ']);
        name.rsplit([' ', '.']).next()?.parse().ok()
    }

    async fn disable_breakpoints(&self) -> Option<String> {
        let list = self.gdb.send("-break-list").await.ok()?.fields;
        let enabled = list.rows().filter(|it| it.text("enabled") == Some("y"));
        let numbers = Vec::from_iter(enabled.filter_map(|it| it.text("number"))).join(" ");
        (!numbers.is_empty()).then(|| drop(self.gdb.send(format!("-break-disable {numbers}"))))?;
        Some(numbers)
    }

    /// The debugger reads no commands during a call, so a late one is ended by a signal. Then the
    /// second result says why.
    async fn await_call(
        &mut self,
        mut answer: Pending,
        thread: Option<u32>,
    ) -> (Result<Reply>, Option<&'static str>) {
        let Some((thread, host)) = thread.zip(self.processes.host().cloned()) else {
            return (answer.await, None);
        };
        let (start, mut ended, mut is_paused) = (Instant::now(), None, false);
        let answer = loop {
            is_paused |= tokio::select! {
                answer = &mut answer => break answer,
                Some(request) = self.requests.recv() => match request {
                    (_, Request::Pause) => true,
                    other => {
                        self.postponed.push_back(other);
                        continue;
                    }
                },
                () = sleep(GLIMPSE) => false,
            };
            // A command can be slow without calling anything.
            let stat = self.processes.read::<Stat>(thread, "stat").await;
            if ended.is_some() || stat.is_none_or(|it| it.state == 't') {
                continue;
            }
            self.is_in_call = true;
            if !std::mem::replace(&mut self.is_shown_calling, true) {
                self.gdb.reporter.send(Event::Running);
            }
            if (is_paused || start.elapsed() > LIMIT)
                && signals::stop_from_outside(&host, thread).await
            {
                ended = Some(match is_paused {
                    true => "It was paused",
                    false => "It did not return within 10 seconds",
                });
            }
        };
        (answer, ended)
    }

    /// gdb unwinds a call itself only after a signal in the calling thread. A process that is
    /// left in one crashes when it returns, once the debugger is gone.
    async fn unwind(&self, focus: Focus) -> Option<()> {
        let stack = self
            .gdb
            .at(focus.at_frame(0), "-stack-list-frames")
            .await
            .ok()?;
        let mut frames = stack.fields.items("stack");
        let level = frames.position(|it| it.text("func") == Some(CALLED_FROM_GDB))?;
        let callee = focus.at_frame(u32::try_from(level).ok()?.checked_sub(1)?);
        self.gdb.select(callee).await.ok()?;
        self.gdb.send(mi::console("return")).await.ok().map(drop)
    }

    /// The user is back where the call began, so its stop is no news.
    fn forget_stops_of_call(&mut self) {
        while let Ok(notice) = self.notices.try_recv() {
            let is_an_exit = notice
                .fields
                .text("reason")
                .is_some_and(|it| it.starts_with("exited"));
            if is_an_exit || !matches!(notice.class.as_str(), "stopped" | "running") {
                self.unread.push_back(notice);
            }
        }
    }

    /// The command may have moved the focus or the frame, written to anything, or let every
    /// other thread run.
    pub(super) async fn show_changes(&mut self) -> Result<()> {
        // There is nothing to look at, and that notice ends the session.
        if self.is_last_exit_unread() {
            return Ok(());
        }
        let frame = self.gdb.send("-stack-info-frame");
        let looked = async {
            let located = view::current_focus(&self.gdb).await?;
            let frame = frame.await?.fields;
            let level = frame.child("frame").and_then(|it| it.parsed("level"));
            if self.processes.is_attached {
                self.restart_waits();
            }
            let frames = view::FIRST_FRAMES.max(level.unwrap_or(0) + 1);
            self.view_again(located, frames, level).await
        };
        if looked.await == Err(Error::Gone) {
            return Err(Error::Gone);
        }
        match self
            .shown
            .clone()
            .filter(|_| std::mem::take(&mut self.is_shown_calling))
        {
            Some((reason, view)) => self.show(reason, view),
            None => self.gdb.stop.set(Some(self.epoch)),
        }
        self.gdb.reporter.send(Event::Changed);
        Ok(())
    }
}
