//! The columns that Lanes has before the user adds any: what the current line names.

use std::rc::Rc;
use std::task::Poll;

use crate::engine::sass_value::SassValue;
use crate::engine::sources::Scope;
use crate::engine::triage::Declarations;
use crate::engine::{Session, SessionId};
use crate::model::{Children, Variable};
use crate::ui::feature::Cx;

const MOST_COLUMNS: usize = 6;

#[derive(Default)]
pub struct CurrentLine {
    session: Option<SessionId>,
    /// They stay through a step, until the next line's are known.
    pub columns: Vec<String>,
    /// The locals that they were chosen from.
    from: Option<Rc<Vec<Variable>>>,
    declarations: Declarations,
}

impl CurrentLine {
    pub fn follow(&mut self, session: &Session, cx: &Cx) {
        // Another session's variables would start this dump's cuda-gdb for nothing.
        if self.session.replace(session.id) != Some(session.id) {
            (self.from, self.columns) = (None, Vec::new());
        }
        let locals = session.locals();
        let is_known = |now| self.from.as_ref().is_some_and(|from| Rc::ptr_eq(from, now));
        if locals.is_stale || locals.value.as_ref().is_some_and(is_known) {
            return;
        }
        let columns = match locals.value.as_deref().filter(|all| !all.is_empty()) {
            Some(locals) => self.variables(locals, session, cx),
            None => registers(session),
        };
        if let Some(all) = columns {
            (self.from, self.columns) = (locals.value, Vec::new());
            for column in all {
                if self.columns.len() < MOST_COLUMNS && !self.columns.contains(&column) {
                    self.columns.push(column);
                }
            }
        }
    }

    /// Where the line names none that has a value yet, the frame's. Pointers, which seldom differ
    /// between lanes, come last.
    fn variables(
        &mut self,
        locals: &[Variable],
        session: &Session,
        cx: &Cx,
    ) -> Option<Vec<String>> {
        let mut named = Vec::new();
        if let Some(line) = session.view()?.line() {
            let Poll::Ready(document) = cx
                .sessions
                .sources
                .document_at(&session.info()?.host, &line.file)
            else {
                return None;
            };
            let index = line.line.saturating_sub(1) as usize;
            let scope = document.map(|it| Scope::at(&it, index)).unwrap_or_default();
            named.extend(scope.names_on(index).into_iter().map(str::to_owned));
        }
        self.declarations.follow(session, cx.sessions);
        let usable = locals.iter().filter(|it| {
            !it.is_shadowed
                && !matches!(it.children, Children::Elements(_))
                && self.declarations.ahead(it).is_none()
        });
        let find = |name: &String| usable.clone().find(|it| it.name == *name);
        let mut chosen = Vec::from_iter(named.iter().filter_map(find));
        if chosen.is_empty() {
            chosen.extend(usable.filter(|it| it.value.text().is_some()));
            chosen.sort_by_key(|it| it.is_argument);
        }
        chosen.sort_by_key(|it| it.is_pointer());
        Some(chosen.iter().map(|it| it.name.clone()).collect())
    }
}

/// Optimized code has no variables, so these are the registers of the line so far.
fn registers(session: &Session) -> Option<Vec<String>> {
    let (view, listing) = (session.view()?, session.instructions());
    let back = listing.fresh().into_iter().flatten().rev();
    let mut back = back
        .skip_while(|it| Some(it.address) != view.address())
        .peekable();
    let line = back.peek().map(|it| &it.source);
    let own = back.take_while(|it| Some(&it.source) == line);
    let texts = own.take(MOST_COLUMNS).map(|it| it.text.as_str());
    let registers = SassValue::leading_up_to(texts, view.fault.is_some());
    (!listing.is_stale).then(|| registers.iter().map(|it| it.to_string()).collect())
}
