//! What a session and its backend say to each other.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use crate::host::{Host, Prompts, Terminal, Wake};
use crate::model::{
    Breakpoint, BreakpointId, BreakpointStatus, Catches, DebuggerPath, Ending, FocusTarget, Motion,
    Place, Plan, StopReason, Trigger, ValuePath, View,
};

/// All that should stop the program. The backend works out what changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BreakpointSet {
    pub breakpoints: Vec<(BreakpointId, Breakpoint)>,
    pub catches: Catches,
    pub paths: SourcePaths,
}

/// What helps to find the user's files among a program's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SourcePaths {
    /// The path that a file had in a build, where that is known.
    pub built_as: HashMap<PathBuf, PathBuf>,
    pub project: Option<PathBuf>,
}

/// A breakpoint that a line in the console has set, changed or deleted.
#[derive(Clone, Debug)]
pub struct TypedBreakpoint {
    /// The debugger's own.
    pub number: u32,
    pub listed: Option<BreakpointId>,
    pub breakpoint: Breakpoint,
    pub is_deleted: bool,
}

pub type OnOutput = Arc<dyn Fn(&[u8]) + Send + Sync>;

#[derive(Clone)]
pub struct Setup {
    pub plan: Plan,
    pub stops: BreakpointSet,
    pub prompts: Prompts,
    /// Finds the debugger, and fits the plan to the machine.
    pub find_debugger: fn(&Host, &mut Plan) -> Result<DebuggerPath, String>,
    /// Turns the debugger's words for a failed attach into a cause and a remedy.
    pub explain_refusal: fn(&Host, &Plan, &str) -> Option<String>,
    /// Gets what the program writes, on any thread.
    pub on_output: OnOutput,
    pub wake: Wake,
}

#[derive(Debug)]
pub enum Request {
    Resume(Place, Motion),
    Pause,
    /// Also lists the thread's frames, up to this many.
    Focus(FocusTarget, u32),
    SelectFrame(u32),
    SetBreakpoints(BreakpointSet),
    /// The answer to [`Event::Typed`]: how the breakpoint of this number is listed.
    Listed(u32, BreakpointId, Trigger),
    Assign(Place, ValuePath, String),
    /// A watch that calls or assigns.
    RunOnce(Place, String),
    /// While the program runs there is no place.
    Console(Option<Place>, String),
    /// Answered by [`Event::Echo`], once the requests before it are carried out.
    Echo,
}

#[derive(Debug)]
pub enum Event {
    Progress(String),
    /// The program is a dump on this machine. This backend ends, and leaves the choice of the
    /// reader to its session.
    FoundDump(PathBuf),
    Ready(Box<Info>),
    Process(u32),
    /// The program has loaded this shared library.
    Library(String),
    Running,
    /// Each stop has a new epoch. Requests and queries of an older one are dropped.
    Stopped {
        epoch: u64,
        reason: StopReason,
        view: View,
    },
    Viewed(View),
    /// The program's memory may have been written.
    Changed,
    Breakpoint(BreakpointId, BreakpointStatus),
    Typed(TypedBreakpoint),
    Console(ConsoleLine),
    Echo,
    /// Something that the user asked for did not go as asked.
    Note(String),
    /// The command that the debugger has long left unanswered, or `None` when it speaks again.
    Silent(Option<String>),
    /// Whether the debugger and the driver wait for each other.
    Deadlocked(bool),
    Ended(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Launched,
    Attached,
    Dump,
    Server,
}

#[derive(Clone, Debug)]
pub struct Info {
    pub host: Host,
    pub kind: Kind,
    /// Such as "cuda-gdb 13.2".
    pub debugger: String,
    /// False for plain gdb, which sees host code only.
    pub sees_gpu: bool,
    /// The executable or the dump.
    pub file: Option<PathBuf>,
    pub terminal: Option<Arc<Terminal>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConsoleLine {
    pub kind: ConsoleKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConsoleKind {
    User,
    Debugger,
    Warning,
    Error,
    /// A breakpoint's log message.
    Log,
    /// The MI conversation, with `verboseLogging`.
    Protocol,
}

#[derive(Clone)]
pub struct Reporter {
    pub(super) events: mpsc::Sender<Event>,
    pub(super) wake: Wake,
}

impl Reporter {
    pub fn send(&self, event: Event) {
        // A session that is gone no longer cares.
        if self.events.send(event).is_ok() {
            (self.wake)();
        }
    }

    pub fn say(&self, kind: ConsoleKind, text: impl Into<String>) {
        let text = text.into();
        self.send(Event::Console(ConsoleLine { kind, text }));
    }

    pub fn note(&self, text: impl ToString) {
        self.send(Event::Note(text.to_string()));
    }

    pub fn progress(&self, text: impl Into<String>) {
        self.send(Event::Progress(text.into()));
    }
}
