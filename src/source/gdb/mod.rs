//! The MI thread: it owns cuda-gdb and every one of its quirks.
//!
//! Each session has one. [`Request`]s move the program and come back as [`Event`]s;
//! a [`Query`] reads from it while it stands still.

pub mod arrays;
pub mod attach;
mod connection;
mod control;
mod device_pages;
mod driver_calls;
mod dump;
mod error;
mod focus;
mod frames;
mod gpu_source;
pub mod grid;
mod messages;
mod mi;
mod prepare;
mod process;
mod program;
pub mod queries;
mod query;
mod same_frame;
mod server;
mod shutdown;
mod side_effects;
mod start;
mod thread;
mod transcript;

pub use control::FIRST_FRAMES;
pub use error::{Error, FAILED_INSIDE};
pub use messages::{BreakpointSet, ConsoleKind, ConsoleLine, Event, Info, Kind, Request, Setup};
pub use messages::{SourcePaths, TypedBreakpoint};
/// A run outside the debugger finds its program as a session does.
pub use prepare::locate as locate_program;
pub use process::repair::remove_stray_breakpoints;
pub use query::{Answer, Query, Scope};
pub use same_frame::{FindFrame, FoundFrame, same_level};
pub use side_effects::reworded;
pub use thread::Backend;
