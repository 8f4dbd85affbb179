//! The selected frame's variables.

pub mod arguments;
pub mod last_seen;
pub mod value_row;
pub mod value_tree;

use egui::Ui;

use self::arguments::ArgumentRow;
use self::value_row::ValueRow;
use self::value_tree::{Line, ValueTree};
use crate::engine::Edit;
use crate::engine::Session;
use crate::engine::triage::Declarations;
use crate::model::Focus;
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::feature::{Cx, Feature, World};
use crate::ui::panel::Panel;
use crate::ui::panels::empty;
use crate::ui::widgets::Icon;

const ARGUMENTS: &str = "Kernel arguments";
const BUILT_INS: [&str; 5] = ["threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize"];

#[derive(Default)]
pub struct VariablesPanel {
    tree: ValueTree,
    declarations: Declarations,
    hides_built_ins: bool,
    /// The user's choice.
    shows_arguments: Option<bool>,
}

impl VariablesPanel {
    fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        let contents = "the selected frame's variables";
        let Some((session, view)) = empty::stopped(ui, cx, Icon::Variable, contents) else {
            return;
        };
        if cx.past.is_some() {
            empty::past_note(ui, cx, "As at the stop, not at the step in History");
        }
        let locals = session.locals();
        self.declarations.follow(session, cx.sessions);
        let before = locals.previous.as_deref().map_or(&[][..], Vec::as_slice);
        let mut lines = Vec::new();
        let listed = locals.value.as_deref().map_or(&[][..], Vec::as_slice);
        for variable in self.declarations.in_order(listed) {
            let mut row = ValueRow::new(variable.clone(), before, locals.is_stale);
            row.declared_later = self.declarations.ahead(variable);
            self.tree.add(&mut lines, row, session);
        }
        let (on_gpu, has_variables) = (!matches!(view.focus, Focus::Host(_)), !lines.is_empty());
        // While stepping through a build with variables, they would be read again for little gain.
        let is_worth_reading =
            !has_variables && !locals.is_stale || !session.can_resume() || view.fault.is_some();
        let shows_arguments = self.shows_arguments.unwrap_or(is_worth_reading);
        if on_gpu && !has_variables {
            self.arguments(&mut lines, shows_arguments, session, cx);
        }
        if !has_variables && session.is_starting_debugger() {
            lines.push(Line::Remark(
                0,
                "Starting cuda-gdb for the variables…".to_owned(),
            ));
        } else if !has_variables && !locals.is_stale {
            let remark = match (locals.fresh_error(), view.line()) {
                (Some(error), _) => error,
                (None, Some(_)) if on_gpu => "No variables. Was it built with -G?",
                (None, Some(_)) => "No variables in this frame.",
                (None, None) => "This frame has no debug information.",
            };
            lines.push(Line::Remark(0, remark.to_owned()));
        } else if lines.is_empty() && session.is_starting_debugger() {
            lines.push(Line::Remark(0, "Starting cuda-gdb…".to_owned()));
        }
        if view.focus.gpu().is_some() {
            lines.push(Line::Heading("Built-ins", Some(!self.hides_built_ins)));
            for name in BUILT_INS.into_iter().filter(|_| !self.hides_built_ins) {
                self.tree.add_expression(&mut lines, name, session);
            }
        }
        if on_gpu && has_variables {
            self.arguments(&mut lines, shows_arguments, session, cx);
        }
        match self.tree.show(ui, &lines, cx) {
            Some(ARGUMENTS) => self.shows_arguments = Some(!shows_arguments),
            Some(_) => self.hides_built_ins ^= true,
            None => {}
        }
    }

    fn arguments(&self, lines: &mut Vec<Line>, is_open: bool, session: &Session, cx: &Cx) {
        lines.push(Line::Heading(ARGUMENTS, Some(is_open)));
        if !is_open {
            return;
        }
        let fetched = cx.sessions.arguments(session);
        let mut rows = ArgumentRow::all(fetched.fresh().map_or(&[], Vec::as_slice));
        rows.retain(|row| {
            row.parent
                .as_ref()
                .is_none_or(|it| !self.tree.folded.contains(it))
        });
        if rows.is_empty() {
            let remark = if fetched.is_stale { "…" } else { "none" };
            lines.push(Line::Remark(
                0,
                fetched.fresh_error().unwrap_or(remark).to_owned(),
            ));
        }
        lines.extend(rows.into_iter().map(Line::Argument));
    }
}

impl Feature for VariablesPanel {
    fn act(&mut self, action: &Action, world: &mut World) {
        if let Action::Command(Command::ToggleHex) = action {
            world.actions.push(Edit::ToggleHex);
        }
    }

    fn panel(&mut self, panel: Panel, ui: &mut Ui, cx: &Cx) {
        if panel == Panel::Variables {
            self.show(ui, cx);
        }
    }
}
