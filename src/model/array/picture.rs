//! Many elements to a pixel, without losing the one that is wrong.

use std::ops::Range;

use super::values::in_parallel;
use super::{ArrayChanges, ArrayData};

/// A rectangle of an array that is laid out in rows of `width` elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArrayWindow {
    pub width: usize,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    /// The columns and rows that make one cell.
    pub step: [usize; 2],
}

impl ArrayWindow {
    /// In cells, columns first.
    pub fn size(&self) -> [usize; 2] {
        [
            self.columns.len().div_ceil(self.step[0]),
            self.rows.len().div_ceil(self.step[1]),
        ]
    }
}

/// All the elements under one pixel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ArrayCell {
    low: f64,
    high: f64,
    pub has_nan: bool,
    pub has_infinity: bool,
    pub has_changed: bool,
    pub has_unreadable: bool,
}

impl ArrayCell {
    const EMPTY: Self = Self {
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
        has_nan: false,
        has_infinity: false,
        has_changed: false,
        has_unreadable: false,
    };

    /// The least and the greatest finite element.
    pub fn bounds(&self) -> Option<[f64; 2]> {
        (self.low <= self.high).then_some([self.low, self.high])
    }

    /// The finite element that is farthest from `usual`.
    pub fn outlier(&self, usual: f64) -> Option<f64> {
        let [low, high] = self.bounds()?;
        Some(if usual - low > high - usual {
            low
        } else {
            high
        })
    }

    fn add(&mut self, values: &[f64]) {
        let (mut low, mut high) = (self.low, self.high);
        for &value in values {
            if value.is_finite() {
                low = if value < low { value } else { low };
                high = if value > high { value } else { high };
            } else if value.is_nan() {
                self.has_nan = true;
            } else {
                self.has_infinity = true;
            }
        }
        (self.low, self.high) = (low, high);
    }
}

#[derive(Debug)]
pub struct ArrayPicture {
    pub window: ArrayWindow,
    /// Bands of whole rows, as the threads made them.
    bands: Vec<Vec<ArrayCell>>,
}

impl ArrayPicture {
    pub fn of(data: &ArrayData, changes: Option<&ArrayChanges>, window: ArrayWindow) -> Self {
        let [width, height] = window.size();
        let elements = window.rows.len() * window.columns.len();
        let bands = in_parallel(height, elements, |lines| {
            let mut band = vec![ArrayCell::EMPTY; lines.len() * width];
            for (line, cells) in lines.zip(band.chunks_mut(width.max(1))) {
                let top = window.rows.start + line * window.step[1];
                for row in top..window.rows.end.min(top + window.step[1]) {
                    let start = row * window.width + window.columns.start;
                    let end = data.layout().count().min(start + window.columns.len());
                    add_row(cells, window.step[0], data, changes, start.min(end)..end);
                }
            }
            band
        });
        Self { window, bands }
    }

    /// Row by row.
    pub fn cells(&self) -> impl Iterator<Item = &ArrayCell> {
        self.bands.iter().flatten()
    }
}

fn add_row(
    cells: &mut [ArrayCell],
    step: usize,
    data: &ArrayData,
    changes: Option<&ArrayChanges>,
    row: Range<usize>,
) {
    let mut gaps = Vec::new();
    let mut seen = 0;
    data.scan(row.clone(), |start, values| {
        let at = start - row.start;
        gaps.extend((at > seen).then_some(seen..at));
        seen = at + values.len();
        let (head, rest) = values.split_at(values.len().min(step - at % step));
        cells[at / step].add(head);
        for (cell, values) in cells[at / step + 1..].iter_mut().zip(rest.chunks(step)) {
            cell.add(values);
        }
    });
    gaps.extend((row.len() > seen).then_some(seen..row.len()));
    for gap in gaps {
        for cell in &mut cells[gap.start / step..gap.end.div_ceil(step)] {
            cell.has_unreadable = true;
        }
    }
    for index in changes.into_iter().flat_map(|it| it.among(row.clone())) {
        cells[(index - row.start) / step].has_changed = true;
    }
}
