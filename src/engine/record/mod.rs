//! The flight recorder in sessions.

mod complete;
mod find;
mod launch;
mod session;

pub(super) use complete::with_record;
pub use find::Found;
pub(super) use launch::{environment, tidy, under_debugger};
