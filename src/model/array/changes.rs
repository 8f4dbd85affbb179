//! What differs between two readings of the same memory, or between an array and a reference.

use std::ops::Range;
use std::sync::Arc;

use super::values::{in_parallel, next_in};
use super::{ArrayData, Element};

/// As in `numpy.isclose`: an element may be off by `absolute + relative * |reference|`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
}

impl Tolerance {
    /// What rounding explains in the coarser of two types. The figures are PyTorch's `assert_close`'s.
    pub fn usual(elements: [Element; 2]) -> Self {
        let [a, b] = elements.map(|element| match element {
            Element::F64 => [1e-7, 1e-7],
            Element::F32 => [1e-5, 1.3e-6],
            Element::F16 => [1e-5, 1e-3],
            Element::Bf16 => [1e-5, 1.6e-2],
            _ => [0.0f64; 2],
        });
        Self {
            absolute: a[0].max(b[0]),
            relative: a[1].max(b[1]),
        }
    }

    pub(super) fn allows(self, error: f64, reference: f64) -> bool {
        error == 0.0
            || (error.is_finite() && error <= self.absolute + self.relative * reference.abs())
    }
}

impl ArrayData {
    /// How far an element is from the reference's. Two NaNs are equal, and one alone gives NaN.
    pub fn error_from(&self, reference: &Self, index: usize) -> Option<f64> {
        let (own, other) = (self.layout().element, reference.layout().element);
        let (a, b) = (
            self.bytes(index..index + 1)?,
            reference.bytes(index..index + 1)?,
        );
        // Neighbours among 64-bit integers are equal as floats.
        if !own.is_float() && !other.is_float() {
            return Some((own.whole(a) - other.whole(b)).abs() as f64);
        }
        let (a, b) = (own.value(a), other.value(b));
        Some(if a == b || (a.is_nan() && b.is_nan()) {
            0.0
        } else {
            (a - b).abs()
        })
    }
}

#[derive(Debug)]
pub struct ArrayChanges {
    pub before: Arc<ArrayData>,
    now: Arc<ArrayData>,
    /// Without one, the bits are compared.
    tolerance: Option<Tolerance>,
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
            tolerance: None,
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

    /// Both have the same number of elements.
    pub(super) fn beyond(
        tolerance: Tolerance,
        reference: Arc<ArrayData>,
        now: Arc<ArrayData>,
    ) -> Self {
        let (before, all) = (reference, now.layout().count());
        let mut changes = Self {
            before,
            now,
            tolerance: Some(tolerance),
            count: 0,
            runs: Vec::new(),
        };
        let found = in_parallel(all, all, |elements| {
            let runs = changes.now.readable(elements);
            Vec::from_iter(runs.map(|run| (run.clone().filter(|&it| changes.has(it)).count(), run)))
        });
        for (count, run) in found.into_iter().flatten().filter(|it| it.0 > 0) {
            changes.count += count;
            changes.runs.push(run);
        }
        changes
    }

    /// A NaN that stays is no change. Nor is an element that was not read.
    pub fn has(&self, index: usize) -> bool {
        if let Some(tolerance) = self.tolerance {
            let both = self
                .now
                .error_from(&self.before, index)
                .zip(self.before.value(index));
            return both.is_some_and(|(error, reference)| !tolerance.allows(error, reference));
        }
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
