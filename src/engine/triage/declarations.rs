//! The order of a frame's declarations, and those that the focused thread has yet to run. The
//! debugger shows whatever their register or their place on the stack happens to hold.

use std::sync::Arc;
use std::task::Poll;

use crate::engine::sources::Document;
use crate::engine::{Session, Sessions};
use crate::model::Variable;
use crate::text::outline::{Function, function_at};

/// Keeps the function that was last looked at.
#[derive(Default)]
pub struct Declarations {
    known: Option<(Arc<Document>, u32, Option<Function>)>,
    /// Such a source still gives an order, but its lines tell nothing.
    is_newer_than_program: bool,
}

impl Declarations {
    /// Looks at the selected frame.
    pub fn follow(&mut self, session: &Session, sessions: &Sessions) {
        let line = session
            .last_view()
            .and_then(|view| view.frame()?.source.as_ref());
        let now = line.and_then(|line| {
            let info = session.info()?;
            let Poll::Ready(Some(document)) = sessions.sources.document_at(&info.host, &line.file)
            else {
                return None;
            };
            let is_newer = |program| sessions.sources.is_newer(&document, &info.host, program);
            self.is_newer_than_program = info.file.as_deref().is_some_and(is_newer);
            let is_python = line.file.extension().is_some_and(|it| it == "py");
            (!is_python).then_some((document, line.line))
        });
        self.known = now.map(|(document, line)| match self.known.take() {
            Some(known) if Arc::ptr_eq(&known.0, &document) && known.1 == line => known,
            _ => {
                let function = function_at(document.text(), line);
                (document, line, function)
            }
        });
    }

    /// The debugger lists inner blocks first, and nvcc has an order of its own. What the source
    /// does not show keeps its order, at the end.
    pub fn in_order<'a>(&self, variables: &'a [Variable]) -> Vec<&'a Variable> {
        let function = self.known.as_ref().and_then(|it| it.2.as_ref());
        let mut ordered: Vec<_> = variables.iter().enumerate().collect();
        ordered.sort_by_cached_key(|&(index, variable)| {
            let is_hider = |it: &&Variable| !it.is_argument && it.name == variable.name;
            let hiders = variables[..index].iter().filter(is_hider).count();
            let rank = || function?.rank_of(&variable.name, hiders);
            (!variable.is_argument).then(|| rank().unwrap_or(usize::MAX))
        });
        ordered.into_iter().map(|(_, it)| it).collect()
    }

    /// The line that declares it.
    pub fn ahead(&self, variable: &Variable) -> Option<u32> {
        let (_, line, function) = (self.known.as_ref())
            .filter(|_| !variable.is_argument && !self.is_newer_than_program)?;
        function.as_ref()?.declared_after(&variable.name, *line)
    }
}
