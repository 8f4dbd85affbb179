//! What the user's source calls an mbarrier or a flag. An optimized build has no symbols for shared
//! memory, so its names come from the line that waits.

use std::cell::OnceCell;

use object::{Object as _, ObjectSymbol, SymbolKind};

use super::run::{Cell, Effect, Event, Space, StoppedKernel};
use super::statements::{shared_variable, statement, waited_for};
use crate::diagnosis::arguments::arguments;
use crate::model::{Argument, Frame};
use crate::text::{demangle, is_word};

pub struct Names<'a> {
    stopped: &'a StoppedKernel<'a>,
    arguments: OnceCell<Vec<Argument>>,
}

impl<'a> Names<'a> {
    pub fn new(stopped: &'a StoppedKernel<'a>) -> Self {
        let arguments = OnceCell::new();
        Self { stopped, arguments }
    }

    /// `calls` lead to a wait for it, and `events` are its block's past.
    pub fn of(&self, at: Cell, bytes: u32, calls: &[Frame], events: &[Event]) -> Option<String> {
        let lines = || calls.iter().filter_map(|it| it.source.as_ref());
        if at.space == Space::Global {
            let statements = lines().filter_map(|it| statement(&self.stopped.file(it)?, it.line));
            let statements = String::from_iter(statements);
            return (self.symbol(at.address, bytes))
                .or_else(|| self.element(at, bytes, &statements));
        }
        let declared = lines().find_map(|it| shared_variable(&self.stopped.file(it)?, it.line));
        // An inner call names its own parameter.
        let passed = || {
            lines()
                .rev()
                .find_map(|it| waited_for(&statement(&self.stopped.file(it)?, it.line)?))
        };
        let path = declared.or_else(passed)?;
        let Some((array, _)) = path.strip_suffix(']').and_then(|it| it.rsplit_once('[')) else {
            return Some(path);
        };
        let index = self.index(at, array, events);
        Some(index.map_or_else(|| path.clone(), |index| format!("{array}[{index}]")))
    }

    /// A barrier's place among those that one statement has set up alike, if that names its array.
    fn index(&self, at: Cell, array: &str, events: &[Event]) -> Option<usize> {
        let set_up = |event: &Event| match event.effect {
            Effect::Initialize(cell, count) if cell.space == at.space => {
                let lines = self
                    .stopped
                    .frames(&event.location)
                    .into_iter()
                    .filter_map(|it| it.source);
                Some((cell.address, (Vec::from_iter(lines), count)))
            }
            _ => None,
        };
        let all: Vec<_> = events.iter().filter_map(set_up).collect();
        let (_, own) = all.iter().find(|it| it.0 == at.address)?;
        let member = array.rsplit(|it| !is_word(it)).next()?;
        let mut statements = own
            .0
            .iter()
            .filter_map(|it| statement(&self.stopped.file(it)?, it.line));
        let text = statements.find(|it| it.contains(&format!("{member}[")))?;
        let mut counts: Vec<_> = all
            .iter()
            .filter(|it| it.1.0 == own.0)
            .map(|it| it.1.1)
            .collect();
        counts.sort_unstable();
        counts.dedup();
        let mut places: Vec<_> = all
            .iter()
            .filter(|it| it.1 == *own)
            .map(|it| it.0)
            .collect();
        places.sort_unstable();
        places.dedup();
        let is_one_array = text.matches('[').count() <= counts.len()
            && places.len() > 1
            && places.windows(2).all(|it| it[1] - it[0] == 8);
        places
            .iter()
            .position(|&it| it == at.address && is_one_array)
    }

    /// A `__device__` variable.
    fn symbol(&self, address: u64, bytes: u32) -> Option<String> {
        let program = &self.stopped.program;
        let image = program
            .source
            .image(program.kernel.id, program.entry.start)
            .ok()?;
        let file = object::File::parse(&*image).ok()?;
        let symbol = file.symbols().find(|it| {
            let offset = address
                .checked_sub(it.address())
                .filter(|_| it.address() != 0);
            it.kind() == SymbolKind::Data && offset.is_some_and(|offset| offset < it.size())
        })?;
        let name = demangle(symbol.name().ok()?);
        Some(match address - symbol.address() {
            0 if symbol.size() <= 2 * u64::from(bytes) => name.into_owned(),
            offset => format!("{name} + {offset} bytes").replace(" + 0 bytes", ""),
        })
    }

    /// Of an array that is an argument. Past its start, only if the waiting line names it.
    fn element(&self, at: Cell, bytes: u32, statements: &str) -> Option<String> {
        let program = &self.stopped.program;
        let read = || {
            arguments(
                &*program.source,
                program.kernel.id,
                self.stopped.source_text,
            )
        };
        let all = self.arguments.get_or_init(|| read().unwrap_or_default());
        let offsets = all
            .iter()
            .filter_map(|it| Some((it, at.address.checked_sub(it.pointer?.address)?)));
        let (argument, offset) = offsets.min_by_key(|it| it.1)?;
        let name = argument.name.as_ref()?;
        let is_named = statements.split(|it| !is_word(it)).any(|it| it == name);
        let element = argument.type_name.as_deref().and_then(element_bytes);
        match element.filter(|&size| size == bytes && offset % u64::from(size) == 0) {
            _ if offset != 0 && (!is_named || offset >> 32 != 0) => None,
            Some(size) => Some(format!("{name}[{}]", offset / u64::from(size))),
            None if offset == 0 => Some(format!("*{name}")),
            None => Some(format!("{name} + {offset} bytes")),
        }
    }
}

fn element_bytes(pointer_type: &str) -> Option<u32> {
    let has = |word| pointer_type.split([' ', '*']).any(|it| it == word);
    match () {
        () if pointer_type.contains('<') || pointer_type.matches('*').count() != 1 => None,
        () if has("long") || has("double") => Some(8),
        () if has("short") => Some(2),
        () if has("char") || has("bool") => Some(1),
        () => (has("int") || has("float")).then_some(4),
    }
}
