//! The user's watch expressions.

use egui::Ui;

use super::variables::value_row::ValueRow;
use super::variables::value_tree::{Line, ValueTree};
use crate::engine::{Command, Edit};
use crate::model::Variable;
use crate::ui::action::Action;
use crate::ui::feature::{Cx, Feature, World};
use crate::ui::panel::Panel;
use crate::ui::widgets::{self, Icon};

#[derive(Default)]
pub struct WatchPanel {
    tree: ValueTree,
    typed: String,
}

impl WatchPanel {
    fn show(&mut self, ui: &mut Ui, cx: &Cx) {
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
        if cx.past.is_some() {
            super::empty::past_note(ui, cx, "As at the stop, not at the step in History");
        }
        let mut lines = Vec::new();
        for expression in cx.sessions.watches() {
            let first = lines.len();
            match cx.session().filter(|session| session.last_view().is_some()) {
                Some(session) => self.tree.add_expression(&mut lines, expression, session),
                None => lines.push(Line::Value(ValueRow::new(
                    Variable::unreadable(expression, String::new()),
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

impl Feature for WatchPanel {
    fn act(&mut self, action: &Action, world: &mut World) {
        if let Action::Engine(Command::Edit(Edit::AddWatch(_))) = action {
            world.dock.reveal(Panel::Watch);
        }
    }

    fn panel(&mut self, panel: Panel, ui: &mut Ui, cx: &Cx) {
        if panel == Panel::Watch {
            self.show(ui, cx);
        }
    }
}
