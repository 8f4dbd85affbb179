//! The last value that each thread's variables were seen to have, for when they have none.

use std::collections::HashMap;

use egui::Ui;

use crate::engine::SessionId;
use crate::engine::triage::Declarations;
use crate::model::{Focus, SourceLine, Variable, View};
use crate::ui::feature::{Cx, Feature, Slot, World};
use crate::ui::theme::palette;

const MOST_KEPT: usize = 20_000;
const LONGEST_VALUE: usize = 200;

/// A session, a thread, a function at a depth of its stack, and a name.
type Key = (SessionId, Focus, Option<String>, usize, String);

#[derive(Default)]
pub struct LastSeen {
    values: HashMap<Key, (String, SourceLine)>,
    declarations: Declarations,
    /// The answer that was last taken in.
    noted: Option<std::rc::Rc<Vec<Variable>>>,
}

fn key(session: SessionId, view: &View, name: &str) -> Key {
    let function = view.frame().and_then(|frame| frame.function.clone());
    let depth = view.frames.len().saturating_sub(view.selected as usize);
    (session, view.focus, function, depth, name.to_owned())
}

impl Feature for LastSeen {
    fn update(&mut self, world: &mut World) {
        let sessions = world.sessions();
        let Some(session) = sessions.active() else {
            return;
        };
        let Some((view, line)) = session.view().and_then(|view| Some((view, view.line()?))) else {
            return;
        };
        let locals = session.locals_if_shown();
        let is_noted = |locals: &_| {
            self.noted
                .as_ref()
                .is_some_and(|noted| std::rc::Rc::ptr_eq(noted, locals))
        };
        let Some(locals) = locals
            .value
            .filter(|value| !locals.is_stale && !is_noted(value))
        else {
            return;
        };
        if self.values.len() > MOST_KEPT {
            self.values.clear();
        }
        self.declarations.follow(session, sessions);
        let is_sound = |it: &&Variable| {
            !it.is_shadowed && !it.may_be_stale && self.declarations.ahead(it).is_none()
        };
        for variable in locals.iter().filter(is_sound) {
            if let Some(text) = variable
                .value
                .text()
                .filter(|text| text.len() <= LONGEST_VALUE)
            {
                self.values.insert(
                    key(session.id, view, &variable.name),
                    (text.to_owned(), line.clone()),
                );
            }
        }
        self.noted = Some(locals);
    }

    fn slot(&mut self, slot: &Slot, ui: &mut Ui, cx: &Cx) {
        let Slot::VariableDetail(variable) = slot else {
            return;
        };
        let is_lacking = variable.value.text().is_none() || variable.may_be_stale;
        if let Some(session) = cx.session()
            && let Some(view) = session.view()
            && let Some(name) = variable.expression().filter(|_| is_lacking)
            && let Some((value, line)) = self.values.get(&key(session.id, view, name))
        {
            let text =
                format!("Last seen in this thread, at {line}: {value}. It may have changed since.");
            ui.colored_label(palette(ui).dim, text);
        }
    }
}
