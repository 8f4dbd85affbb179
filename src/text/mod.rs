//! Small things about text that every layer needs.

pub mod declarations;
mod names;
pub mod outline;
pub mod syntax;
mod words;

pub use names::*;
pub use words::*;
