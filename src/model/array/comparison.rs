//! An array held against a reference, element by element.

use std::sync::Arc;

use super::layout::MAX_BYTES;
use super::{ArrayChanges, ArrayData, ArrayLayout, ArraySpan, Element, RawMemory, Tolerance};
use crate::text::thousands;

#[derive(Debug)]
pub struct ArrayComparison {
    pub actual: Arc<ArrayData>,
    /// The elements beyond the tolerance. Its `before` is the reference.
    pub differences: Arc<ArrayChanges>,
    pub first: Option<usize>,
    /// Each element's distance from the reference's. Unreadable where either is.
    pub errors: Arc<ArrayData>,
}

impl ArrayComparison {
    /// Takes passes over the elements: not for the window's thread.
    pub fn of(
        actual: Arc<ArrayData>,
        reference: Arc<ArrayData>,
        tolerance: Tolerance,
    ) -> Result<Self, String> {
        let (own, other) = (actual.layout(), reference.layout());
        let lengths =
            |it: &ArrayLayout| Vec::from_iter(it.shape().iter().copied().filter(|&it| it != 1));
        let (a, b) = (lengths(own), lengths(other));
        // A list matches any shape, but 3×4 against 4×3 is a mistake.
        if own.count() != other.count() || (a.len() > 1 && a.len() == b.len() && a != b) {
            let (own, other) = (own.shape_text(), other.shape_text());
            return Err(format!(
                "This array is {own}, and the reference is {other}."
            ));
        }
        let most = |element: Element| MAX_BYTES as usize / element.size();
        let mut types = [Element::F64, Element::F32].into_iter();
        let element = types.find(|&it| own.count() <= most(it)).ok_or_else(|| {
            let most = thousands(most(Element::F32) as u64);
            format!("At most {most} elements are compared. Give a smaller shape.")
        })?;
        let layout = own.packed_as(element);
        let mut memory = RawMemory::with_capacity(layout.byte_length());
        for index in 0..own.count() {
            match (actual.error_from(&reference, index), element) {
                (Some(error), Element::F64) => memory.push(&error.to_le_bytes()),
                (Some(error), _) => memory.push(&(error as f32).to_le_bytes()),
                (None, _) => memory.push_gap(element.size(), "One of the two cannot be read."),
            }
        }
        let span = ArraySpan {
            layout,
            ..actual.span.clone()
        };
        let differences = ArrayChanges::beyond(tolerance, reference, actual.clone());
        Ok(Self {
            actual,
            first: differences.next(None),
            differences: Arc::new(differences),
            errors: Arc::new(ArrayData::new(span, memory)),
        })
    }

    /// Of the finite errors, unless they are all 0.
    pub fn largest(&self) -> Option<(usize, f64)> {
        let [_, index] = self.errors.summary.extremes?;
        Some((index, self.errors.value(index)?)).filter(|it| it.1 > 0.0)
    }
}
