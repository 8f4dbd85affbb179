//! Memory as an array of numbers.

mod changes;
mod comparison;
mod element;
mod export;
mod layout;
mod npy;
mod picture;
#[cfg(test)]
mod tests;
mod values;

pub use changes::{ArrayChanges, Tolerance};
pub use comparison::ArrayComparison;
pub use element::Element;
pub use export::ExportFormat;
pub use layout::{ArrayLayout, Extent, LayoutOptions, split_list};
pub use npy::read_npy;
pub use picture::{ArrayCell, ArrayPicture, ArrayWindow};
pub use values::{ArrayData, ArrayHistogram, RawMemory};

use super::Focus;
use crate::text::named;

named! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum MemorySpace {
        Host = "host",
        Global = "global",
        Shared = "shared",
        Local = "local",
        Constant = "constant",
        Parameter = "parameter",
    }
}

impl MemorySpace {
    /// Whether the same address is other memory for another GPU thread.
    pub fn is_per_thread(self) -> bool {
        !matches!(self, Self::Host | Self::Global | Self::Constant)
    }
}

/// What the user typed. The debugger evaluates every text, and an empty one has a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ArrayRequest {
    pub expression: String,
    pub space: Option<MemorySpace>,
    pub element: Option<Element>,
    pub shape: String,
    pub strides: String,
    pub first: String,
}

/// Some elements of the program's memory. Equal ones are the same memory at any stop.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArraySpan {
    pub space: MemorySpace,
    /// The thread that sees it, where that matters.
    pub owner: Option<Focus>,
    /// Of the first element.
    pub address: u64,
    pub layout: ArrayLayout,
}

/// What a request stands for, in one frame at one stop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocatedArray {
    pub span: ArraySpan,
    pub extent: Extent,
    /// It may be the empty twin that the host has of a `__device__` or `__constant__` variable.
    pub may_be_placeholder: bool,
    /// The pointer lives in a register of a calling GPU frame, which the callee may have reused.
    pub may_be_stale: bool,
}

impl LocatedArray {
    /// Whether the layout leaves the array or container that the expression names.
    pub fn reaches_past_the_end(&self) -> bool {
        let layout = &self.span.layout;
        let start = layout.first.saturating_mul(layout.element.size() as u64);
        let end = start.saturating_add(layout.byte_length() as u64);
        self.extent.size().is_some_and(|size| end > size)
    }
}
