//! Sessions: each one's state machine and cache, and what they share.

pub mod arrays;
pub mod attach;
mod breakpoints;
mod cache;
mod console;
mod debugging;
pub mod demo;
pub mod grid;
mod machine;
mod manager;
mod options;
pub mod project;
pub mod sources;
mod state;
mod terminal;
pub mod triage;

pub use cache::Fetched;
pub use debugging::{Phase, Session, SessionAction, SessionId};
pub use manager::{Change, Edit, Sessions};
pub use options::{Opening, Options};

pub use crate::source::gdb::{ConsoleKind, ConsoleLine, Kind};
// The window hands these on, and does not reach into `host` itself.
pub use crate::host::{Host, Job, Wake, expand_home};
