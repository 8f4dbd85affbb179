//! Counts the turns of a thread's loops.

use rustc_hash::FxHashMap;

use super::code::Function;
use crate::model::SourceLine;

/// Where a thread is in one of its calls.
#[derive(Default)]
pub struct Call {
    pub line: Option<SourceLine>,
    pub turn: Option<u32>,
    last: Option<usize>,
    /// By the loop's first instruction.
    turns: FxHashMap<usize, u32>,
}

impl Call {
    /// The turn of the innermost loop around the instruction.
    pub fn advance(&mut self, function: &Function, index: usize) -> Option<u32> {
        let last = self.last.replace(index);
        let mut innermost = None;
        for range in function.loops.iter().filter(|range| range.contains(&index)) {
            let turn = self.turns.entry(range.start).or_default();
            match last {
                Some(last) if range.contains(&last) => *turn += u32::from(index == range.start),
                // Code that was moved out of line comes back from behind.
                Some(last) if last >= range.end && index > range.start => {}
                _ => *turn = 0,
            }
            innermost = innermost.or(Some(*turn));
        }
        innermost
    }
}
