//! The user's breakpoints, which all sessions share and outlive.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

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

    /// Returns whether that has changed any.
    pub(super) fn follow(&mut self, file: &Path, moves: &[u32]) -> bool {
        let before = self.list.clone();
        follow_lines(&mut self.list, |it| &mut it.1, file, moves);
        self.list != before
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
    let moved = |line| moved(moves, line);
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

fn moved(moves: &[u32], line: u32) -> u32 {
    *moves.get((line as usize).wrapping_sub(1)).unwrap_or(&line)
}

/// The edits since a session began. Its program has the old lines, and the list has the new.
#[derive(Default)]
pub(super) struct MovedLines {
    /// For each line that a file was built with, its number now.
    moves: HashMap<PathBuf, Vec<u32>>,
    files: HashMap<BreakpointId, PathBuf>,
}

impl MovedLines {
    pub fn note(&mut self, file: &Path, moves: &[u32]) {
        match self.moves.get_mut(file) {
            Some(earlier) => earlier.iter_mut().for_each(|it| *it = moved(moves, *it)),
            None => drop(self.moves.insert(file.to_owned(), moves.to_vec())),
        }
    }

    /// A line that is new goes to the next that the program has.
    pub fn as_built(&mut self, breakpoints: &mut [(BreakpointId, Breakpoint)]) {
        for (id, breakpoint) in breakpoints {
            if let Trigger::Line(at) = &mut breakpoint.trigger
                && let Some(moves) = self.moves.get(&at.file)
            {
                self.files.insert(*id, at.file.clone());
                let later = (1..).zip(moves).filter(|it| *it.1 >= at.line);
                let nearest = later.min_by_key(|&(built, now)| (now, Reverse(built)));
                at.line = nearest.map_or(at.line, |it| it.0);
            }
        }
    }

    pub fn line_now(&self, file: &Path, built: u32) -> u32 {
        (self.moves.get(file)).map_or(built, |moves| moved(moves, built))
    }

    pub fn status_now(&self, id: BreakpointId, status: &BreakpointStatus) -> BreakpointStatus {
        let mut status = status.clone();
        if let (Binding::Bound { line: Some(line) }, Some(file)) =
            (&mut status.binding, self.files.get(&id))
        {
            *line = self.line_now(file, *line);
        }
        status
    }
}
