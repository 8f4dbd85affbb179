//! Running and stopping the program: the one task that changes the debugger's state.

mod breakpoints;
mod calls;
mod console;
mod contexts;
mod deadlock;
mod interrupts;
mod kernel_log;
mod log_message;
mod pinned;
mod starting;
mod stepping;
mod stops;
mod vanishing;
mod view;

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::OptionFuture;
use tokio::sync::mpsc;
use tokio::time::Instant;

pub use self::console::{run_early_commands, run_setup_commands, run_user_line, user_command};
pub use self::view::{FIRST_FRAMES, FOCUS_QUERY, gpu_focus, read_view};

use self::breakpoints::{Breakpoints, Owner};
use self::contexts::Contexts;
use self::deadlock::Deadlock;
use self::interrupts::Held;
use self::starting::guard_start;
use self::stepping::Origin;
use super::connection::{Notice, Notices};
use super::error::{Error, Result};
use super::focus::Gdb;
use super::messages::{BreakpointSet, ConsoleKind, Event, Request};
use super::process::repair::Circumstances;
use super::process::{Processes, guard, signals};
use crate::host::{Host, Terminal};
use crate::model::{
    Breakpoint, Ending, FocusTarget, Motion, OnApiError, Place, StopReason, Trigger, View,
};
use crate::source::gdb::mi::Fields;

pub const CANNOT_ATTACH: &str = "Cannot attach";

pub type Requests = mpsc::UnboundedReceiver<(u64, Request)>;

pub struct Control {
    gdb: Rc<Gdb>,
    notices: Notices,
    requests: Requests,
    /// What a function call has taken from those two, and left for later.
    unread: VecDeque<Notice>,
    postponed: VecDeque<(u64, Request)>,
    processes: Rc<Processes>,
    deadlock: Rc<Deadlock>,
    /// While the debugger may be deaf, in a call or after a typed resume: whom to signal.
    foreground: Cell<Option<u32>>,
    is_in_call: bool,
    is_shown_calling: bool,
    /// How the program ended, while children of its are still debugged.
    programs_ending: Option<Ending>,
    /// Asked for in the console.
    ending: Option<Ending>,
    /// The last typed line has killed the program, or let go of it.
    has_let_go: bool,
    breakpoints: Breakpoints,
    contexts: Contexts,
    /// Edits that wait until the program stands still.
    waiting_stops: Option<BreakpointSet>,
    epoch: u64,
    /// The last stop that the user saw.
    shown: Option<(StopReason, View)>,
    /// `Some` from a resume until the stop that the user gets to see.
    run: Option<Run>,
    /// An interrupt lost the race with another stop: its signal comes at the next resume.
    interrupt_is_late: bool,
}

struct Run {
    motion: Motion,
    origin: Option<Origin>,
    is_attaching: bool,
    user_paused: bool,
    /// When we interrupted it, for the user or to edit breakpoints.
    interrupted_at: Option<Instant>,
    held: Option<Held>,
}

impl Run {
    fn new(motion: Motion) -> Self {
        Self {
            motion,
            origin: None,
            is_attaching: false,
            user_paused: false,
            interrupted_at: None,
            held: None,
        }
    }

    fn is_step(&self) -> bool {
        !matches!(self.motion, Motion::Continue | Motion::RunTo(..))
    }
}

impl Control {
    pub fn new(gdb: Rc<Gdb>, notices: Notices, requests: Requests, processes: Processes) -> Self {
        Self {
            requests,
            unread: VecDeque::new(),
            postponed: VecDeque::new(),
            processes: Rc::new(processes),
            deadlock: Rc::default(),
            foreground: Cell::new(None),
            is_in_call: false,
            is_shown_calling: false,
            programs_ending: None,
            ending: None,
            has_let_go: false,
            breakpoints: Breakpoints::new(gdb.clone()),
            contexts: Contexts::default(),
            gdb,
            notices,
            waiting_stops: None,
            epoch: 0,
            shown: None,
            run: None,
            interrupt_is_late: false,
        }
    }

    pub fn gdb(&self) -> Rc<Gdb> {
        self.gdb.clone()
    }

    pub fn is_deadlocked(&self) -> bool {
        self.deadlock.is_certain.get()
    }

    /// `None` if the debugger holds no process.
    pub fn circumstances(&mut self) -> Option<Circumstances> {
        self.catch_up();
        self.processes.oldest().map(|_| Circumstances {
            has_context: self.contexts.has_context(),
            was_in_call: self.is_in_call,
        })
    }

    /// A program that we have started, and that still lives.
    pub fn launched_program(&mut self) -> Option<(Host, u32, Arc<Terminal>)> {
        self.catch_up();
        let host = self.processes.host()?.clone();
        Some((host, self.processes.program()?, self.gdb.terminal.clone()?))
    }

    /// What to do with API errors while they do not stop the program.
    pub fn set_quiet_api_errors(&mut self, policy: Option<OnApiError>) {
        self.breakpoints.set_quiet_api_errors(policy);
    }

    /// Sets the breakpoints and sends `command`, which starts the program.
    pub async fn launch(
        &mut self,
        stops: BreakpointSet,
        stop_at_entry: bool,
        command: &str,
    ) -> Result<()> {
        // Connecting to a server reports a stop before the first instruction.
        while let Ok(notice) = self.notices.try_recv() {
            if !matches!(notice.class.as_str(), "stopped" | "running") {
                self.on_notice(notice).await?;
            }
        }
        self.breakpoints.apply(stops, None).await?;
        if stop_at_entry {
            let main = Breakpoint::new(Trigger::Function("main".into()));
            self.breakpoints.add_once(Owner::Entry, main, None).await?;
        }
        self.gdb.allow_calls(true);
        let send = async || self.gdb.send_aloud(command).await;
        let started = guard_start(&self.gdb, command, send).await;
        started.map_err(|error| error.during("The program did not start"))?;
        self.begin_run(Run::new(Motion::Continue));
        Ok(())
    }

    pub async fn attach(&mut self, pid: u32, stops: BreakpointSet, command: String) -> Result<()> {
        drop(self.gdb.send(signals::hide_wake_ups_command(true)));
        self.gdb.allow_calls(true);
        let attached = self.gdb.send_aloud(command);
        // cuda-gdb 13.2 does not answer an attach that works. The next answer shows it is over.
        drop(
            self.gdb
                .send(guard::attached_command(self.gdb.scratch.path())?),
        );
        let attached = tokio::select! {
            attached = attached => attached,
            () = self.processes.until_gone(pid) => Err(self.abandon_attach().await),
        };
        match attached {
            Ok(_) | Err(Error::Missing(_)) => {}
            Err(error) => return Err(without_script_line(error)),
        }
        self.waiting_stops = Some(stops);
        self.run = Some(Run {
            is_attaching: true,
            ..Run::new(Motion::Continue)
        });
        Ok(())
    }

    /// Serves the session until the program ends.
    pub async fn serve(&mut self) -> Result<Ending> {
        let watch = (self.deadlock.clone()).watch(self.gdb.clone(), self.processes.clone());
        tokio::select! {
            ending = self.handle_all() => ending,
            _ = tokio::task::spawn_local(watch) => Ok(Ending::Detached),
        }
    }

    async fn handle_all(&mut self) -> Result<Ending> {
        let (gdb, processes) = (self.gdb.clone(), self.processes.clone());
        let mut killed = std::pin::pin!(processes.until_killed(&gdb));
        loop {
            if let Some(ending) = self.ending.take() {
                return Ok(ending);
            }
            let held = self.held_interrupt().map(|it| it.until);
            tokio::select! {
                // A request must see the state that the debugger has already reported.
                biased;
                notice = next(&mut self.unread, &mut self.notices) => {
                    if let Some(ending) = self.on_notice(notice.ok_or(Error::Gone)?).await? {
                        return Ok(ending);
                    }
                }
                () = &mut killed => return Ok(Ending::Killed("SIGKILL".into())),
                request = next(&mut self.postponed, &mut self.requests) => {
                    let Some((epoch, request)) = request else {
                        return Ok(Ending::Stopped);
                    };
                    let handled = self.on_request(epoch, request).await;
                    self.tell_failure(handled)?;
                }
                Some(()) = OptionFuture::from(held.map(tokio::time::sleep_until)) => {
                    let retried = self.retry_held_interrupt().await;
                    self.tell_failure(retried)?;
                }
            }
        }
    }

    /// Only a debugger that is gone ends the session.
    fn tell_failure(&self, result: Result<()>) -> Result<()> {
        match result {
            Err(Error::Gone) => return Err(Error::Gone),
            Err(error) => self.gdb.reporter.note(error),
            Ok(()) => {}
        }
        Ok(())
    }

    async fn on_notice(&mut self, notice: Notice) -> Result<Option<Ending>> {
        let Notice {
            class,
            fields,
            announcement,
        } = notice;
        self.keep_track(&class, &fields);
        match class.as_str() {
            "stopped" => {
                let ending = self.on_stop(&fields).await?;
                if !announcement.is_empty() && (ending.is_some() || self.run.is_none()) {
                    self.gdb.reporter.say(ConsoleKind::Debugger, announcement);
                }
                return Ok(ending);
            }
            "aborted" if self.run.is_some() => return self.on_abort(&fields).await.map(|()| None),
            // From the console, or by cuda-gdb 13.2's own will after an attach.
            "running" if self.run.is_none() && fields.text("thread-id") == Some("all") => {
                self.begin_run(Run::new(Motion::Continue));
            }
            "breakpoint-modified" => self.breakpoints.on_modified(&fields),
            "breakpoint-deleted" => self.breakpoints.on_deleted(&fields, false),
            "library-loaded" => {
                let name = fields.string("target-name").unwrap_or_default();
                self.gdb.reporter.send(Event::Library(name));
            }
            "context-created" => {
                let retried = self.retry_held_interrupt().await;
                self.tell_failure(retried)?;
            }
            "thread-group-started" => self.on_process(&fields),
            // `kill` or `detach` in the console, or a lost server.
            "thread-group-exited"
                if self.run.is_none()
                    && self.shown.is_some()
                    && self.processes.oldest().is_none() =>
            {
                return Ok(Some(Ending::Stopped));
            }
            "thread-group-exited" if self.run.is_some() && self.no_stop_follows().await => {
                return Ok(Some(Ending::Stopped));
            }
            _ => {}
        }
        Ok(None)
    }

    fn collect_notices(&mut self) {
        (self.unread).extend(std::iter::from_fn(|| self.notices.try_recv().ok()));
    }

    fn keep_track(&mut self, class: &str, fields: &Fields) {
        let had_cuda = self.contexts.has_cuda;
        let is_attaching = self.run.as_ref().is_some_and(|it| it.is_attaching);
        self.contexts.hear(class, fields);
        self.processes.hear(class, fields);
        if self.contexts.has_cuda && !had_cuda && self.processes.is_attached {
            drop(self.gdb.send(signals::hide_wake_ups_command(true)));
        }
        match class {
            // An attach starts threads of the driver's too, and then waits in silence for the GPU.
            "thread-created" | "context-created" if is_attaching => {}
            "thread-created" | "context-created" => self.deadlock.suspect(&self.contexts),
            signals::STOP_NOT_SENT => self.send_sigint(),
            _ => {}
        }
    }

    /// Learns from the notices so far without acting on them, at the session's end.
    fn catch_up(&mut self) {
        self.collect_notices();
        while let Some(notice) = self.unread.pop_front() {
            self.keep_track(&notice.class, &notice.fields);
        }
    }

    fn on_process(&self, fields: &Fields) {
        // A dump is shown before its notices are read. Its pid is invented.
        let is_the_program = |pid: &u32| Some(*pid) == self.processes.program();
        if let (Some(pid), None) = (fields.parsed("pid").filter(is_the_program), &self.shown) {
            self.gdb.reporter.send(Event::Process(pid));
        }
    }

    async fn on_request(&mut self, epoch: u64, request: Request) -> Result<()> {
        let is_current = self.gdb.stop.get() == Some(epoch);
        match request {
            Request::Pause => self.pause().await,
            Request::SetBreakpoints(stops) => self.set_stops(stops).await,
            Request::Listed(number, id, trigger) => {
                self.breakpoints.list_as(number, id, trigger);
                Ok(())
            }
            Request::Console(place, line) => {
                self.console(place.filter(|_| is_current), &line).await
            }
            Request::Echo => {
                self.gdb.reporter.send(Event::Echo);
                Ok(())
            }
            _ if !is_current => Ok(()),
            Request::Resume(place, motion) => self.resume(place, motion).await,
            Request::Focus(target, frames) => self.move_focus(target, frames).await,
            Request::SelectFrame(level) => {
                if let Some((_, view)) = &mut self.shown {
                    view.selected = level;
                }
                Ok(())
            }
            Request::Assign(place, path, value) => self.assign(place, &path, &value).await,
            Request::RunOnce(place, expression) => self.run_once(place, expression).await,
        }
    }

    fn begin_run(&mut self, run: Run) {
        self.gdb.stop.set(None);
        self.gdb.ran_once.forget();
        self.is_shown_calling = false;
        self.run = Some(run);
        self.gdb.reporter.send(Event::Running);
    }

    async fn move_focus(&mut self, target: FocusTarget, frames: u32) -> Result<()> {
        let focus = view::switch_to(&self.gdb, target).await?;
        self.view_again(focus, frames, None).await
    }

    /// Shows another thread, or the same one afresh, within the same stop.
    async fn view_again(
        &mut self,
        (focus, slot): view::Located,
        frames: u32,
        selected: Option<u32>,
    ) -> Result<()> {
        let Some((reason, shown)) = &mut self.shown else {
            return Ok(());
        };
        let mut view = read_view(&self.gdb, focus, slot, reason, frames).await?;
        view.selected = selected.unwrap_or(view.selected);
        *shown = view.clone();
        self.gdb.reporter.send(Event::Viewed(view));
        Ok(())
    }

    /// The user's place, unless the focus moved while the request was on its way.
    fn settle(&self, asked: Place) -> Place {
        match &self.shown {
            Some((_, view)) if view.focus != asked.focus => view.place(),
            _ => asked,
        }
    }

    fn show(&mut self, reason: StopReason, view: View) {
        self.epoch += 1;
        self.run = None;
        self.gdb.stop.set(Some(self.epoch));
        self.shown = Some((reason.clone(), view.clone()));
        self.gdb.reporter.send(Event::Stopped {
            epoch: self.epoch,
            reason,
            view,
        });
    }
}

async fn next<T>(first: &mut VecDeque<T>, then: &mut mpsc::UnboundedReceiver<T>) -> Option<T> {
    match first.pop_front() {
        None => then.recv().await,
        some => some,
    }
}

/// gdb puts the attach script's name and line before the cause.
fn without_script_line(error: Error) -> Error {
    let cause = match &error {
        Error::Refused(text) => text.rsplit_once("sourced command file:\n"),
        _ => None,
    };
    let cause = cause.map(|(_, cause)| Error::refused(cause));
    cause.unwrap_or(error).during(CANNOT_ATTACH)
}
