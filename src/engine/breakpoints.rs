//! The user's breakpoints, which all sessions share and outlive.

use std::collections::HashMap;
use std::path::Path;

use crate::model::{Binding, Breakpoint, BreakpointId, BreakpointStatus, Trigger};

#[derive(Default)]
pub struct Breakpoints {
    list: Vec<(BreakpointId, Breakpoint)>,
    next_id: u64,
}

impl Breakpoints {
    pub fn all(&self) -> &[(BreakpointId, Breakpoint)] {
        &self.list
    }

    pub fn find(&self, trigger: &Trigger) -> Option<&(BreakpointId, Breakpoint)> {
        self.list.iter().find(|(_, it)| it.trigger == *trigger)
    }

    /// Replaces the one with the same trigger.
    pub(super) fn set(&mut self, breakpoint: Breakpoint) {
        match self
            .list
            .iter_mut()
            .find(|(_, it)| it.trigger == breakpoint.trigger)
        {
            Some((_, existing)) => *existing = breakpoint,
            None => {
                self.next_id += 1;
                self.list.push((BreakpointId(self.next_id), breakpoint));
            }
        }
    }

    pub(super) fn remove(&mut self, trigger: &Trigger) {
        self.list.retain(|(_, it)| it.trigger != *trigger);
    }

    /// Returns those that have moved, each with its old line and its new one.
    pub(super) fn follow(&mut self, file: &Path, moves: &[u32]) -> Vec<(BreakpointId, u32, u32)> {
        let line = |(id, it): &(BreakpointId, Breakpoint)| Some((*id, it.line()?.line));
        let before: HashMap<_, _> = self.list.iter().filter_map(line).collect();
        follow_lines(&mut self.list, |it| &mut it.1, file, moves);
        let after = self.list.iter().filter_map(line);
        let moved = after.filter_map(|(id, now)| Some((id, *before.get(&id)?, now)));
        moved.filter(|(_, before, now)| before != now).collect()
    }

    pub(super) fn replace_all(&mut self, breakpoints: Vec<Breakpoint>) {
        let is_kept = |old: &Breakpoint| breakpoints.iter().any(|new| new.trigger == old.trigger);
        self.list.retain(|(_, old)| is_kept(old));
        for breakpoint in breakpoints {
            self.set(breakpoint);
        }
    }
}

/// `moves` has each old line's new number. Of two that meet, the one that was lower down stays:
/// the other's line was deleted.
pub(super) fn follow_lines<T>(
    list: &mut Vec<T>,
    breakpoint: impl Fn(&mut T) -> &mut Breakpoint,
    file: &Path,
    moves: &[u32],
) {
    let moved = |line: u32| *moves.get((line as usize).wrapping_sub(1)).unwrap_or(&line);
    let mut lowest = HashMap::new();
    for item in list.iter_mut() {
        if let Some(at) = breakpoint(item).line().filter(|at| at.file == file) {
            let known = lowest.entry(moved(at.line)).or_insert(at.line);
            *known = at.line.max(*known);
        }
    }
    list.retain_mut(|item| match &mut breakpoint(item).trigger {
        Trigger::Line(at) if at.file == file => {
            let new = moved(at.line);
            lowest.get(&new) == Some(&std::mem::replace(&mut at.line, new))
        }
        _ => true,
    });
}

/// The breakpoints that an edit has moved since a session began. Its program has the old lines.
#[derive(Default)]
pub(super) struct MovedLines(HashMap<BreakpointId, (u32, u32)>);

impl MovedLines {
    pub fn note(&mut self, id: BreakpointId, from: u32, to: u32) {
        self.0.entry(id).or_insert((from, to)).1 = to;
    }

    pub fn as_built(&self, breakpoints: &mut [(BreakpointId, Breakpoint)]) {
        for (id, breakpoint) in breakpoints {
            if let (Trigger::Line(at), Some((built, _))) = (&mut breakpoint.trigger, self.0.get(id))
            {
                at.line = *built;
            }
        }
    }

    /// The debugger's line would be another one in the text.
    pub fn as_edited(&self, id: BreakpointId, status: &mut BreakpointStatus) {
        if let (Binding::Bound { line }, Some((_, now))) = (&mut status.binding, self.0.get(&id)) {
            *line = Some(*now);
        }
    }
}
