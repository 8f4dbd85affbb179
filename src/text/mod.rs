//! Small things about text that every layer needs.

mod names;
mod words;

pub use names::*;
pub use words::*;
