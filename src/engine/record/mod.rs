//! The flight recorder in sessions.

mod find;
mod launch;

pub use find::Found;
pub(super) use launch::{environment, tidy, under_debugger};
