//! One debugging session: its phase, its stop, and what it has been told.

mod fetching;

use std::collections::{HashMap, HashSet};
use std::num::NonZeroU16;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use super::backend::Backend;
use super::breakpoints::MovedLines;
use super::cache::Cache;
use super::console::Console;
use super::terminal::ControlStrings;
use super::{machine, record};
use crate::host::{Prompts, Scratch, Wake};
use crate::model::{
    Binding, BreakpointId, BreakpointStatus, Catches, Ending, Focus, FocusTarget, Motion,
    OnApiError, Plan, StopReason, ValuePath, View,
};
use crate::source::GpuSource;
use crate::source::gdb::{
    BreakpointSet, ConsoleKind, ConsoleLine, Event, FIRST_FRAMES, Info, Kind, Request, Setup,
    TypedBreakpoint,
};

/// Until the terminal panel is first drawn.
const ROWS: NonZeroU16 = NonZeroU16::new(24).unwrap();
const COLUMNS: NonZeroU16 = NonZeroU16::new(100).unwrap();
const SCROLLBACK_LINES: usize = 10_000;
/// What "Show all frames" lists at most.
const ALL_FRAMES: u32 = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SessionId(pub(super) u64);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Phase {
    /// With what is going on.
    Starting(String),
    Running,
    Stopped,
    Ending,
    Ended(Ending),
}

#[derive(Clone, Debug)]
pub enum SessionAction {
    Resume(Motion),
    Pause,
    /// Ends a launched program, and detaches from an attached one.
    End,
    Focus(FocusTarget),
    SelectFrame(u32),
    ListAllFrames,
    Assign(ValuePath, String),
    /// Evaluates a watch that calls or assigns.
    RunOnce(String),
    Console(String),
}

struct Stop {
    epoch: u64,
    reason: StopReason,
    view: View,
    /// The thread that it named, wherever the focus has gone since.
    reported: Focus,
    source: Option<Arc<dyn GpuSource>>,
}

pub struct Session {
    pub id: SessionId,
    pub plan: Plan,
    backend: Backend,
    /// Of a launched program.
    record_folder: Option<Scratch>,
    wake: Wake,
    phase: Phase,
    info: Option<Info>,
    pid: Option<u32>,
    /// The last one, also while the program runs on.
    stop: Option<Stop>,
    is_stepping: bool,
    runs: u64,
    revision: u64,
    pub(super) catches: Catches,
    statuses: HashMap<BreakpointId, BreakpointStatus>,
    /// A kernel's breakpoint turns pending again when its module unloads.
    pub(super) ever_bound: HashSet<BreakpointId>,
    pub(super) began: SystemTime,
    pub(super) moved_lines: MovedLines,
    /// From the console, and not yet in the list.
    pub(super) typed: Vec<TypedBreakpoint>,
    /// In the order in which the program has loaded them.
    pub(super) libraries: Vec<String>,
    unanswered: Option<String>,
    is_deadlocked: bool,
    console: Console,
    screen: Arc<Mutex<vt100::Parser>>,
    pub(super) cache: Cache,
    /// The address that the disassembly was asked for. It serves while steps stay inside it.
    pub(super) listed_address: std::cell::Cell<u64>,
}

/// What happened in a session, for whoever must act on it.
pub enum News {
    Ready,
    Stopped,
    Note(String),
    Ended,
}

impl Session {
    pub(super) fn start(
        id: SessionId,
        plan: Plan,
        mut stops: BreakpointSet,
        prompts: Prompts,
        wake: Wake,
    ) -> Self {
        stops.catches.kernel_launches |= plan.break_on_launch;
        stops.catches.api_errors |= plan.on_api_error == Some(OnApiError::Stop);
        let screen = Arc::new(Mutex::new(vt100::Parser::new(
            ROWS,
            COLUMNS,
            SCROLLBACK_LINES,
        )));
        let on_output = Arc::new({
            let (screen, wake) = (screen.clone(), wake.clone());
            let strings = Mutex::new(ControlStrings::default());
            move |bytes: &[u8]| {
                let bytes = lock(&strings).strip(bytes);
                lock(&screen).process(&bytes);
                wake();
            }
        });
        let (recorded_plan, record_folder) = record::under_debugger(&plan);
        Self {
            id,
            record_folder,
            catches: stops.catches,
            backend: Backend::start(Setup {
                plan: recorded_plan,
                stops,
                prompts,
                find_debugger: machine::find_debugger,
                explain_refusal: machine::explain_refusal,
                on_output,
                wake: wake.clone(),
            }),
            wake,
            plan,
            phase: Phase::Starting("Starting".into()),
            info: None,
            pid: None,
            stop: None,
            is_stepping: false,
            runs: 0,
            revision: 0,
            statuses: HashMap::new(),
            ever_bound: HashSet::new(),
            began: SystemTime::now(),
            moved_lines: MovedLines::default(),
            typed: Vec::new(),
            libraries: Vec::new(),
            unanswered: None,
            is_deadlocked: false,
            console: Console::default(),
            screen,
            cache: Cache::default(),
            listed_address: Default::default(),
        }
    }

    pub fn phase(&self) -> &Phase {
        &self.phase
    }

    pub fn is_live(&self) -> bool {
        !matches!(self.phase, Phase::Ended(_))
    }

    /// Known once the debugger has started.
    pub fn info(&self) -> Option<&Info> {
        self.info.as_ref()
    }

    pub fn kind(&self) -> Option<Kind> {
        self.info.as_ref().map(|info| info.kind)
    }

    /// On the debugger's or the server's machine. A dump has none.
    pub fn pid(&self) -> Option<u32> {
        self.pid
    }

    fn current_stop(&self) -> Option<&Stop> {
        self.stop.as_ref().filter(|_| self.phase == Phase::Stopped)
    }

    /// Differs for every stop. `None` unless the program is stopped.
    pub fn epoch(&self) -> Option<u64> {
        self.current_stop().map(|stop| stop.epoch)
    }

    /// Counts the resumes that can load other code.
    pub(super) fn run(&self) -> u64 {
        self.runs
    }

    /// Counts what may have written to the program within a stop.
    pub(super) fn revision(&self) -> u64 {
        self.revision
    }

    pub fn reason(&self) -> Option<&StopReason> {
        self.current_stop().map(|stop| &stop.reason)
    }

    pub(super) fn reported(&self) -> Option<Focus> {
        self.current_stop().map(|stop| stop.reported)
    }

    /// `None` unless the program is stopped.
    pub fn view(&self) -> Option<&View> {
        self.current_stop().map(|stop| &stop.view)
    }

    /// Also during a step, so that panels can stay as they are, dimmed, and not flicker.
    pub fn last_view(&self) -> Option<&View> {
        let is_kept =
            self.phase == Phase::Stopped || (self.phase == Phase::Running && self.is_stepping);
        self.stop
            .as_ref()
            .filter(|_| is_kept)
            .map(|stop| &stop.view)
    }

    pub fn can_resume(&self) -> bool {
        self.phase == Phase::Stopped && self.kind() != Some(Kind::Dump)
    }

    /// It stays after the session has ended.
    pub fn breakpoint_status(&self, id: BreakpointId) -> Option<BreakpointStatus> {
        Some(self.moved_lines.status_now(id, self.statuses.get(&id)?))
    }

    /// The command that the debugger has long left unanswered.
    pub fn unanswered(&self) -> Option<&str> {
        self.unanswered.as_deref().filter(|_| self.is_live())
    }

    /// Whether the debugger and the driver wait for each other, for good.
    pub fn is_deadlocked(&self) -> bool {
        self.is_deadlocked && self.is_live()
    }

    pub fn console(&self) -> &Console {
        &self.console
    }

    /// The program's terminal. Its output waits while this is held.
    pub fn screen(&self) -> MutexGuard<'_, vt100::Parser> {
        lock(&self.screen)
    }

    pub(super) fn request(&mut self, request: Request) {
        self.backend
            .request(self.stop.as_ref().map_or(0, |stop| stop.epoch), request);
    }

    /// An action that does not fit the phase is ignored.
    pub(super) fn act(&mut self, action: SessionAction) {
        let place = self.view().map(View::place);
        match (action, place) {
            (SessionAction::End, _) if self.is_live() => {
                self.backend.end();
                self.phase = Phase::Ending;
            }
            (SessionAction::Pause, _) => self.request(Request::Pause),
            (SessionAction::Console(line), _) => {
                let (kind, text) = (ConsoleKind::User, format!("{line}\n"));
                self.console.append(ConsoleLine { kind, text });
                self.request(Request::Console(place, line));
            }
            (SessionAction::Resume(motion), Some(place)) if self.can_resume() => {
                self.is_stepping = !matches!(motion, Motion::Continue | Motion::RunTo(..));
                self.phase = Phase::Running;
                self.request(Request::Resume(place, motion));
            }
            (SessionAction::Focus(target), Some(_)) => {
                self.request(Request::Focus(target, FIRST_FRAMES));
            }
            (SessionAction::ListAllFrames, Some(place)) => {
                self.request(Request::Focus(FocusTarget::Thread(place.focus), ALL_FRAMES));
            }
            (SessionAction::SelectFrame(level), Some(_)) => {
                if let Some(stop) = &mut self.stop
                    && (level as usize) < stop.view.frames.len()
                {
                    stop.view.selected = level;
                    self.request(Request::SelectFrame(level));
                }
            }
            (SessionAction::RunOnce(expression), Some(place)) => {
                self.request(Request::RunOnce(place, expression));
            }
            (SessionAction::Assign(path, value), Some(place)) => {
                self.request(Request::Assign(place, path, value));
            }
            _ => {}
        }
    }

    pub(super) fn poll(&mut self) -> Vec<News> {
        let mut news = Vec::new();
        while let Some(event) = self.backend.next_event(self.phase == Phase::Ending) {
            news.extend(self.apply(event));
        }
        self.cache.sweep();
        news
    }

    fn apply(&mut self, event: Event) -> Option<News> {
        let is_ending = self.phase == Phase::Ending;
        match event {
            Event::Progress(_) | Event::Running | Event::Stopped { .. } if is_ending => {}
            Event::Progress(text) => self.phase = Phase::Starting(text),
            Event::Ready(info) => {
                // A dump says it again, once its cuda-gdb has started.
                return self.info.replace(*info).is_none().then_some(News::Ready);
            }
            Event::FoundDump(_) | Event::Echo => {}
            Event::Process(pid) => self.pid = Some(pid),
            Event::Running => self.phase = Phase::Running,
            Event::Stopped {
                epoch,
                reason,
                view,
            } => {
                let line = view.line().map(ToString::to_string).unwrap_or_default();
                tracing::info!("stopped at {line}, {}: {reason}", view.focus);
                self.runs += u64::from(!std::mem::take(&mut self.is_stepping));
                self.phase = Phase::Stopped;
                self.stop = Some(Stop {
                    source: self.backend.source(epoch, &reason, view.focus),
                    epoch,
                    reason,
                    reported: view.focus,
                    view,
                });
                self.cache.on_stop();
                return Some(News::Stopped);
            }
            Event::Viewed(view) => self.stop.as_mut()?.view = view,
            Event::Changed => self.revision += 1,
            Event::Library(name) => self.libraries.push(name),
            Event::Typed(typed) => self.typed.push(typed),
            Event::Breakpoint(id, status) => {
                if matches!(status.binding, Binding::Bound { .. }) {
                    self.ever_bound.insert(id);
                }
                self.statuses.insert(id, status);
            }
            Event::Console(line) => self.console.append(line),
            Event::Note(note) => {
                let (kind, text) = (ConsoleKind::Warning, format!("{note}\n"));
                self.console.append(ConsoleLine { kind, text });
                return Some(News::Note(note));
            }
            Event::Deadlocked(is_so) => self.is_deadlocked = is_so,
            Event::Silent(command) => self.unanswered = command,
            Event::Ended(ending) => {
                self.phase = Phase::Ended(ending);
                // An ended session stays on the screen, and must not hold a dump open.
                (self.stop, self.record_folder) = (None, None);
                // Closing the terminal hangs up on children that the program left behind.
                if let Some(info) = &mut self.info {
                    info.terminal = None;
                }
                return Some(News::Ended);
            }
        }
        None
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
