//! The values at the ends of the current function's lines.

use std::rc::Rc;
use std::sync::{Arc, Weak};

use crate::engine::sources::{Document, Scope, Sources};
use crate::engine::{Fetched, Session, SessionId};
use crate::model::{Place, Variable};
use crate::ui::feature::Cx;
use crate::ui::widgets::InlineValue;

#[derive(Default)]
pub struct Values {
    scope: Scope,
    /// What `scope` is of.
    scoped: (Weak<Document>, Option<u32>),
    locals: Fetched<Vec<Variable>>,
    /// The call whose locals were last fresh.
    call: Option<Call>,
}

#[derive(PartialEq)]
struct Call {
    session: SessionId,
    place: Place,
    function: Option<String>,
    depth: usize,
}

impl Call {
    fn of(session: &Session) -> Option<Self> {
        let view = session.last_view()?;
        Some(Self {
            session: session.id,
            place: view.place(),
            function: view.frame()?.function.clone(),
            depth: view.frames.len(),
        })
    }
}

/// After an edit, the frame's line may lie in another function of the text.
fn was_edited(document: &Document, session: &Session, sources: &Sources) -> bool {
    let program = session
        .info()
        .and_then(|info| Some((&info.host, info.file.as_ref()?)));
    program.is_some_and(|(host, program)| sources.changed_since_start(document, host, program))
}

impl Values {
    /// `frame_line` is `None` unless the selected frame is in `document`.
    pub fn update(&mut self, document: &Arc<Document>, frame_line: Option<u32>, cx: &Cx) {
        let session = cx
            .session()
            .filter(|it| !was_edited(document, it, &cx.sessions.sources));
        let frame_line = session.and(frame_line);
        if (self.scoped.0.as_ptr(), self.scoped.1) != (Arc::as_ptr(document), frame_line) {
            self.scoped = (Arc::downgrade(document), frame_line);
            let scope = frame_line.map(|line| Scope::at(document, line.saturating_sub(1) as usize));
            self.scope = scope.unwrap_or_default();
        }
        let Some(session) = session.filter(|_| frame_line.is_some()) else {
            return;
        };
        let (locals, call) = (session.locals(), Call::of(session));
        if !locals.is_stale {
            (self.locals, self.call) = (locals, call);
        } else if call == self.call {
            // Dimmed through a step, so that nothing flickers. Another call's are never shown.
            self.locals.is_stale = true;
        } else {
            self.locals = Fetched::default();
        }
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub fn on(&self, line: u32, hex: bool) -> Vec<InlineValue> {
        let names = self.scope.names_on(line as usize - 1).into_iter();
        names.filter_map(|name| self.value_of(name, hex)).collect()
    }

    fn value_of(&self, name: &str, hex: bool) -> Option<InlineValue> {
        let variable = named(&self.locals.value, name)?;
        let text = variable.text(hex)?;
        // "{...}" and "[16]" say nothing.
        if text == "{...}" || (text.starts_with('[') && text.ends_with(']')) {
            return None;
        }
        let doubt = if variable.may_be_stale {
            " (possibly stale)"
        } else {
            ""
        };
        let before = named(&self.locals.previous, name);
        Some(InlineValue {
            name: name.to_owned(),
            value: format!("{text}{doubt}"),
            is_changed: before.is_some_and(|before| before.value != variable.value),
            is_stale: self.locals.is_stale,
        })
    }
}

fn named<'a>(locals: &'a Option<Rc<Vec<Variable>>>, name: &str) -> Option<&'a Variable> {
    locals
        .as_ref()?
        .iter()
        .find(|it| it.name == name && !it.is_shadowed)
}
