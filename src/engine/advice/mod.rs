//! Looking at a session's files, to say why breakpoints were not hit and what Python needs.

mod binaries;
mod missed_breakpoints;
mod python;
mod text_file;

pub use missed_breakpoints::MissedBreakpoints;
pub use python::Python;
