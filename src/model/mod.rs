//! Plain data that the other modules share. No I/O.

mod argument;
mod array;
mod breakpoint;
mod coords;
mod device;
mod environment;
mod evidence;
mod exception;
mod grid;
mod job;
mod line;
mod plan;
mod problem;
mod process;
mod record;
mod server;
mod snapshot;
mod stop;
mod system_calls;
#[cfg(test)]
pub mod testing;
mod variable;

pub use argument::*;
pub use array::*;
pub use breakpoint::*;
pub use coords::*;
pub use device::*;
pub use environment::*;
pub use evidence::*;
pub use exception::*;
pub use grid::*;
pub use job::*;
pub use line::*;
pub use plan::*;
pub use problem::*;
pub use process::*;
pub use record::*;
pub use server::*;
pub use snapshot::*;
pub use stop::*;
pub use system_calls::*;
pub use variable::*;
