//! How a part of the product plugs into the window.

use std::cell::RefCell;

use egui::Ui;

use super::action::{Action, Actions};
use super::command::Command;
use super::dock::Dock;
use super::panel::Panel;
use super::past::Past;
use super::widgets::Severity;
use crate::engine::{Engine, Session, Sessions};
use crate::model::{SourceLine, Variable};

/// Every feature is offered every action, panel and slot, and ignores those of others.
pub trait Feature {
    /// Once a frame, before drawing, and also while the window is hidden.
    fn update(&mut self, _world: &mut World) {}

    fn act(&mut self, _action: &Action, _world: &mut World) {}

    /// Called only while the panel is visible.
    fn panel(&mut self, _panel: Panel, _ui: &mut Ui, _cx: &Cx) {}

    fn slot(&mut self, _slot: &Slot, _ui: &mut Ui, _cx: &Cx) {}

    fn dialogs(&mut self, _ctx: &egui::Context, _cx: &Cx) {}

    /// What to show beside source lines. Called only while the source is visible.
    fn annotate(&mut self, _notes: &mut Vec<LineNote>, _cx: &Cx) {}

    /// `Some` for a command of its own that is not always possible.
    fn can_run(&self, _command: Command, _sessions: &Sessions) -> Option<bool> {
        None
    }
}

/// A place in one feature's drawing that others may add to.
pub enum Slot<'a> {
    /// Across the window, under the toolbar.
    WindowBanner,
    /// Above the code.
    SourceBanner,
    /// The path is the user's.
    LineMenu(&'a SourceLine),
    VariableMenu(&'a Variable),
    /// Under a variable's tooltip.
    VariableDetail(&'a Variable),
}

pub struct LineNote {
    /// The path is the user's, or the active debugger's.
    pub line: SourceLine,
    pub text: String,
    /// A problem has one. Without, the note is a count at the line's right end.
    pub severity: Option<Severity>,
    /// Of a count: some of its threads have faulted.
    pub has_fault: bool,
    pub on_click: Option<Action>,
}

/// What a feature may change, between frames.
pub struct World {
    pub ctx: egui::Context,
    pub engine: Engine,
    pub dock: Dock,
    pub actions: Actions,
    pub past: Option<Past>,
}

impl World {
    pub fn sessions(&self) -> &Sessions {
        self.engine.sessions()
    }
}

pub type Features = Vec<RefCell<Box<dyn Feature>>>;

/// What a feature sees while it draws.
pub struct Cx<'a> {
    pub engine: &'a Engine,
    pub sessions: &'a Sessions,
    /// While the user steps through the History panel.
    pub past: Option<&'a Past>,
    pub(super) actions: &'a Actions,
    pub(super) features: &'a Features,
}

impl<'a> Cx<'a> {
    pub fn session(&self) -> Option<&'a Session> {
        self.sessions.active()
    }

    pub fn push(&self, action: impl Into<Action>) {
        self.actions.push(action);
    }

    /// Lets the other features fill a slot.
    pub fn slot(&self, ui: &mut Ui, slot: Slot) {
        self.each_feature(|feature| feature.slot(&slot, ui, self));
    }

    /// The other features' notes.
    pub fn line_notes(&self) -> Vec<LineNote> {
        let mut notes = Vec::new();
        self.each_feature(|feature| feature.annotate(&mut notes, self));
        notes
    }

    pub fn can_run(&self, command: Command) -> bool {
        let mut others = self.features.iter().filter_map(|it| it.try_borrow().ok());
        let answer = others.find_map(|feature| feature.can_run(command, self.sessions));
        answer.unwrap_or_else(|| command.fits(self.engine))
    }

    /// All but the one that is drawing.
    pub(super) fn each_feature(&self, mut visit: impl FnMut(&mut dyn Feature)) {
        for mut feature in self
            .features
            .iter()
            .filter_map(|it| it.try_borrow_mut().ok())
        {
            visit(feature.as_mut());
        }
    }
}
