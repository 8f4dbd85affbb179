//! What one part of the window asks of the others.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

use super::command::Command;
use super::panel::Panel;
use super::widgets::Severity;
use crate::engine::{self, Event};
use crate::model::{ArrayData, ArrayRequest, GpuThread, SourceLine, Trigger};

/// The app acts on each of these, and then every feature gets to.
#[derive(Clone, Debug)]
pub enum Action {
    Command(Command),
    Engine(engine::Command),
    Event(Event),
    Show(Panel),
    Close(Panel),
    Notify(Severity, String),

    /// The path is the user's, or the active debugger's.
    OpenSource(SourceLine),
    /// Opens the dialog for this breakpoint, which need not exist yet.
    EditBreakpoint(Trigger),
    /// An expression.
    ViewArray(String),
    ViewMemory(ArrayRequest),
    /// At this step, or else at its fault or its end.
    ShowHistory(GpuThread, Option<usize>),
    /// A register, as the step that History shows has written it.
    ComparePast(String),
    /// Adds an expression to the Lanes panel.
    CompareLanes(String),
    /// Each with what to name the file after.
    ExportArray(String, Arc<ArrayData>),
    ExportTable(String, Arc<str>),
}

impl From<Command> for Action {
    fn from(command: Command) -> Self {
        Self::Command(command)
    }
}

impl<T: Into<engine::Command>> From<T> for Action {
    fn from(command: T) -> Self {
        Self::Engine(command.into())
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
