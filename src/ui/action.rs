//! What one part of the window asks of the others.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::PathBuf;

use super::command::Command;
use super::panel::Panel;
use super::widgets::Severity;
use crate::engine::{Change, Edit, SessionAction, SessionId};
use crate::model::{Plan, Problem, SourceLine, Trigger};

/// The app acts on each of these, and then every feature gets to.
#[derive(Clone, Debug)]
pub enum Action {
    Command(Command),
    /// For the active session.
    Session(SessionAction),
    SessionOf(SessionId, SessionAction),
    Activate(SessionId),
    Dismiss(SessionId),
    Edit(Edit),
    /// A session stopped or ended.
    Changed(Change),
    Show(Panel),
    Close(Panel),
    Notify(Severity, String),

    OpenFolder(PathBuf),
    /// Starts a session. F5 starts it again.
    Debug(Box<Plan>),
    /// F5 with nothing else to start; with a name, `--config`.
    StartConfiguration(Option<String>),
    /// The answer to that, once the build has passed.
    DebugConfiguration(Box<Plan>),
    /// F5 now means the chosen configuration.
    ConfigurationChosen,
    /// Completes an attach plan. With a pid or a name to look for.
    PickProcess(Box<Plan>, Option<String>),
    /// Asks for what F5 would start, built, on behalf of a command that runs it another way.
    Prepare(Command),
    Prepared(Command, Box<Plan>),
    /// Replaces what a tool has listed in Problems.
    Findings(String, Vec<Problem>),
    /// Goes to the GPU thread that a finding names.
    DebugProblem(Box<Problem>),

    /// The path is the user's, or the active debugger's.
    OpenSource(SourceLine),
    /// The user's place in the sources, for `${file}`.
    CursorMoved(SourceLine),
    /// Opens the dialog for this breakpoint, which need not exist yet.
    EditBreakpoint(Trigger),
    /// These three take an expression.
    ViewArray(String),
    CompareLanes(String),
    InspectDevice(String),
}

impl From<Command> for Action {
    fn from(command: Command) -> Self {
        Self::Command(command)
    }
}

impl From<SessionAction> for Action {
    fn from(action: SessionAction) -> Self {
        Self::Session(action)
    }
}

impl From<Edit> for Action {
    fn from(edit: Edit) -> Self {
        Self::Edit(edit)
    }
}

#[derive(Default)]
pub struct Actions(RefCell<VecDeque<Action>>);

impl Actions {
    pub fn push(&self, action: impl Into<Action>) {
        self.0.borrow_mut().push_back(action.into());
    }

    pub fn pop(&self) -> Option<Action> {
        self.0.borrow_mut().pop_front()
    }
}
