//! What differs between two readings of the same memory.

use std::ops::Range;
use std::sync::Arc;

use super::ArrayData;
use super::values::next_in;

#[derive(Debug)]
pub struct ArrayChanges {
    pub before: Arc<ArrayData>,
    now: Arc<ArrayData>,
    pub count: usize,
    /// Every changed element lies in one of these.
    runs: Vec<Range<usize>>,
}

impl ArrayChanges {
    /// `None` unless both are of the same elements.
    pub fn between(before: Arc<ArrayData>, now: Arc<ArrayData>) -> Option<Self> {
        let mut changes = (before.span == now.span).then(|| Self {
            before,
            now: now.clone(),
            count: 0,
            runs: Vec::new(),
        })?;
        for run in now.readable(0..now.layout().count()) {
            if now.bytes(run.clone()) != changes.before.bytes(run.clone()) {
                changes.count += run.clone().filter(|&index| changes.has(index)).count();
                changes.runs.push(run);
            }
        }
        Some(changes)
    }

    /// By its bits, so that a NaN that stays is no change. Nor is one that was not read.
    pub fn has(&self, index: usize) -> bool {
        let [before, now] = [&self.before, &self.now].map(|data| data.bytes(index..index + 1));
        before.zip(now).is_some_and(|(before, now)| before != now)
    }

    pub fn next(&self, after: Option<usize>) -> Option<usize> {
        next_in(&self.runs, after, |index| self.has(index))
    }

    pub(super) fn among(&self, elements: Range<usize>) -> impl Iterator<Item = usize> {
        let Range { start, end } = elements;
        let later = &self.runs[self.runs.partition_point(|run| run.end <= start)..];
        (later.iter().take_while(move |run| run.start < end))
            .flat_map(move |run| run.start.max(start)..run.end.min(end))
            .filter(|&index| self.has(index))
    }
}
