//! The debugger with no window: sessions, starts, tasks and breakpoints, behind [`Engine`].

pub mod advice;
pub mod arrays;
pub mod attach;
mod breakpoints;
mod cache;
mod commands;
mod console;
mod debugging;
pub mod demo;
mod events;
mod facade;
pub mod grid;
mod machine;
mod manager;
mod options;
pub mod project;
pub mod runs;
pub mod sources;
mod starter;
mod state;
mod terminal;
pub mod triage;

pub use cache::Fetched;
pub use commands::Command;
pub use debugging::{Phase, Session, SessionAction, SessionId};
pub use events::Event;
pub use facade::Engine;
pub use manager::{Edit, Sessions};
pub use options::{Opening, Options};

pub use crate::source::gdb::{ConsoleKind, ConsoleLine, Kind};
// The window hands these on, and does not reach into `host` itself.
pub use crate::host::{Host, Job, Wake, expand_home};
