//! The selected frame's variables, and the user's watch expressions.

mod value_row;
mod value_tree;

use egui::Ui;

use self::value_row::ValueRow;
use self::value_tree::{Line, ValueTree, placeholder};
use crate::engine::Edit;
use crate::engine::triage::Declarations;
use crate::ui::feature::Cx;
use crate::ui::widgets::{self, Icon};

const BUILT_INS: [&str; 5] = ["threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize"];

#[derive(Default)]
pub struct VariablesPanel {
    tree: ValueTree,
    declarations: Declarations,
    hides_built_ins: bool,
}

impl VariablesPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        let contents = "the selected frame's variables";
        let Some((session, view)) =
            crate::ui::panels::state::stopped(ui, cx, Icon::Variable, contents)
        else {
            return;
        };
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

#[derive(Default)]
pub struct WatchPanel {
    tree: ValueTree,
    typed: String,
}

impl WatchPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        widgets::toolbar(ui, |ui| {
            let hint = "Add an expression, such as a[i]@8";
            let field = widgets::code_field(ui, "Add a watch", &mut self.typed, hint);
            if widgets::submitted(&field) && !self.typed.trim().is_empty() {
                cx.push(Edit::AddWatch(
                    std::mem::take(&mut self.typed).trim().to_owned(),
                ));
                field.request_focus();
            }
        });
        if cx.sessions.watches().is_empty() {
            let text =
                "Expressions added here are evaluated at every stop, for the focused thread.";
            return widgets::empty_state(ui, Icon::Eye, text);
        }
        let mut lines = Vec::new();
        for expression in cx.sessions.watches() {
            let first = lines.len();
            match cx.session().filter(|session| session.last_view().is_some()) {
                Some(session) => self.tree.add_expression(&mut lines, expression, session),
                None => lines.push(Line::Value(ValueRow::new(
                    placeholder(expression, None),
                    &[],
                    true,
                ))),
            }
            if let Some(Line::Value(row)) = lines.get_mut(first) {
                row.is_watch = true;
            }
        }
        self.tree.show(ui, &lines, cx);
    }
}
