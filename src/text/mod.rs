//! Small things about text that every layer needs.

pub mod declarations;
mod enums;
mod names;
pub mod outline;
pub mod paths;
pub mod syntax;
mod words;

pub(crate) use enums::named;
pub use names::*;
pub use words::*;
