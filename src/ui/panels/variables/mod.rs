//! The selected frame's variables.

pub mod last_seen;
pub mod value_row;
pub mod value_tree;

use egui::Ui;

use self::value_row::ValueRow;
use self::value_tree::{Line, ValueTree};
use crate::engine::Edit;
use crate::engine::triage::Declarations;
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::feature::{Cx, Feature, World};
use crate::ui::panel::Panel;
use crate::ui::panels::empty;
use crate::ui::widgets::Icon;

const BUILT_INS: [&str; 5] = ["threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize"];

#[derive(Default)]
pub struct VariablesPanel {
    tree: ValueTree,
    declarations: Declarations,
    hides_built_ins: bool,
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
        for variable in locals.value.iter().flat_map(|all| all.iter()) {
            let mut row = ValueRow::new(variable.clone(), before, locals.is_stale);
            row.declared_later = self.declarations.ahead(variable);
            self.tree.add(&mut lines, row, session);
        }
        if lines.is_empty() && !locals.is_stale {
            let remark = match (locals.fresh_error(), view.line()) {
                (Some(error), _) => error,
                (None, Some(_)) if view.focus.gpu().is_some() => {
                    "No variables. Was it built with -G?"
                }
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
        self.hides_built_ins ^= self.tree.show(ui, &lines, cx).is_some();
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
