//! Statistics of the elements that could be read.

use std::ops::Range;

use super::ArrayData;
use super::{in_parallel, next_in};
use crate::model::Element;

#[derive(Debug, Default)]
pub struct ArraySummary {
    pub finite: usize,
    pub nans: usize,
    pub infinities: usize,
    pub unreadable: usize,
    /// The first of the least, and of the greatest, finite elements.
    pub extremes: Option<[usize; 2]>,
    /// Their values.
    pub range: Option<[f64; 2]>,
    pub mean: Option<f64>,
    runs_not_finite: Vec<Range<usize>>,
}

/// The finite values of one run.
struct Run {
    elements: Range<usize>,
    low: f64,
    high: f64,
    /// Of each value times [`SCALE`].
    sum: f64,
    nans: usize,
    infinities: usize,
}

/// A power of two, so that a sum of huge doubles neither overflows nor is rounded more.
const SCALE: f64 = 1.0 / (1u64 << 32) as f64;

impl Run {
    fn of(start: usize, values: &[f64]) -> Self {
        let (low, high, sum) = bounds_and_sum(values);
        let mut run = Self {
            elements: start..start + values.len(),
            low,
            high,
            sum,
            nans: 0,
            infinities: 0,
        };
        if !sum.is_finite() {
            let finite: Vec<_> = values.iter().copied().filter(|it| it.is_finite()).collect();
            (run.low, run.high, run.sum) = bounds_and_sum(&finite);
            run.nans = values.iter().filter(|it| it.is_nan()).count();
            run.infinities = values.len() - finite.len() - run.nans;
        }
        run
    }
}

/// In lanes, which the compiler turns into vector code.
fn bounds_and_sum(values: &[f64]) -> (f64, f64, f64) {
    const LANES: usize = 8;
    let (mut low, mut high) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
    let mut sum = [0.0; LANES];
    let mut add = |values: &[f64]| {
        for (lane, &value) in values.iter().enumerate() {
            low[lane] = if value < low[lane] { value } else { low[lane] };
            high[lane] = if value > high[lane] {
                value
            } else {
                high[lane]
            };
            sum[lane] += value * SCALE;
        }
    };
    let (groups, rest) = values.as_chunks::<LANES>();
    groups.iter().for_each(|group| add(group));
    add(rest);
    (
        low.into_iter().fold(f64::INFINITY, f64::min),
        high.into_iter().fold(f64::NEG_INFINITY, f64::max),
        sum.into_iter().sum(),
    )
}

impl ArraySummary {
    pub(super) fn of(data: &ArrayData) -> Self {
        let count = data.layout().count();
        let parts = in_parallel(count, count, |elements| {
            let mut runs = Vec::new();
            data.scan(elements, |start, values| runs.push(Run::of(start, values)));
            runs
        });
        let runs: Vec<_> = parts.into_iter().flatten().collect();
        let total = |of: fn(&Run) -> usize| runs.iter().map(of).sum::<usize>();
        let (nans, infinities) = (total(|run| run.nans), total(|run| run.infinities));
        let readable = total(|run| run.elements.len());
        let finite = readable - nans - infinities;
        let extremes = extremes(data, &runs);
        let sum: f64 = runs.iter().map(|run| run.sum).sum();
        let not_finite = runs.iter().filter(|run| run.nans + run.infinities > 0);
        Self {
            finite,
            nans,
            infinities,
            unreadable: count - readable,
            extremes,
            range: extremes.and_then(|[low, high]| Some([data.value(low)?, data.value(high)?])),
            mean: (finite > 0).then(|| sum / finite as f64 / SCALE),
            runs_not_finite: not_finite.map(|run| run.elements.clone()).collect(),
        }
    }
}

fn extremes(data: &ArrayData, runs: &[Run]) -> Option<[usize; 2]> {
    let element = data.layout().element;
    let find = |bound: fn(&Run) -> f64, sign: i128| {
        let best = runs.iter().map(bound).reduce(f64::min)?;
        let candidates = runs.iter().filter(|run| bound(run) == best);
        let mut indices = candidates.flat_map(|run| run.elements.clone());
        match element {
            // Several of these round to one double.
            Element::I64 | Element::U64 => {
                indices.min_by_key(|&at| data.bytes(at..at + 1).map(|it| element.whole(it) * sign))
            }
            _ if best.is_finite() => indices.find(|&at| data.value(at) == Some(best * sign as f64)),
            _ => None,
        }
    };
    Some([find(|run| run.low, 1)?, find(|run| -run.high, -1)?])
}

impl ArrayData {
    /// The first NaN or infinity after `after`, going round at the end.
    pub fn next_not_finite(&self, after: Option<usize>) -> Option<usize> {
        next_in(&self.summary.runs_not_finite, after, |index| {
            self.value(index).is_some_and(|value| !value.is_finite())
        })
    }

    /// Where `value` lies between the least element (0) and the greatest (1).
    pub fn fraction(&self, value: f64) -> f64 {
        match self.summary.range {
            // Halves, because the whole range can be more than a double holds.
            Some([low, high]) if high / 2.0 > low / 2.0 => {
                (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0)
            }
            _ => 0.5,
        }
    }
}

/// The finite elements, in bins of equal width from the least to the greatest.
#[derive(Debug)]
pub struct ArrayHistogram {
    pub counts: Vec<usize>,
    /// Each bin's first element.
    pub examples: Vec<Option<usize>>,
    start: f64,
    /// The whole numbers in a bin. Bins of floats have none.
    step: Option<f64>,
    end: f64,
}

impl ArrayHistogram {
    const BINS: f64 = 64.0;

    pub fn of(data: &ArrayData) -> Option<Self> {
        let [start, end] = data.summary.range?;
        let is_whole = !data.layout().element.is_float();
        let step = is_whole.then(|| ((end - start + 1.0) / Self::BINS).ceil());
        let bins = match step {
            Some(step) => ((end - start + 1.0) / step).ceil() as usize,
            None if start == end => 1,
            None => Self::BINS as usize,
        };
        let (mut counts, mut examples) = (vec![0; bins], vec![None; bins]);
        data.scan(0..data.layout().count(), |first, values| {
            for (index, &value) in (first..).zip(values).filter(|it| it.1.is_finite()) {
                let position = match step {
                    Some(step) => (value - start) / step,
                    None => data.fraction(value) * bins as f64,
                };
                let bin = (position as usize).min(bins - 1);
                counts[bin] += 1;
                examples[bin].get_or_insert(index);
            }
        });
        Some(Self {
            counts,
            examples,
            start,
            step,
            end,
        })
    }

    /// The least and the greatest value that a bin takes.
    pub fn bounds(&self, bin: usize) -> [f64; 2] {
        let edge = |bin: usize| {
            let part = bin as f64 / self.counts.len() as f64;
            self.start * (1.0 - part) + self.end * part
        };
        match self.step.map(|step| (self.start + step * bin as f64, step)) {
            Some((low, step)) => [low, low + step - 1.0],
            None => [edge(bin), edge(bin + 1)],
        }
    }
}
