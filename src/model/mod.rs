//! Plain data that the other modules share. No I/O.

mod array;
mod breakpoint;
mod coords;
mod device;
mod evidence;
mod grid;
mod plan;
mod problem;
mod process;
mod server;
mod stop;
mod variable;

pub use array::*;
pub use breakpoint::*;
pub use coords::*;
pub use device::*;
pub use evidence::*;
pub use grid::*;
pub use plan::*;
pub use problem::*;
pub use process::*;
pub use server::*;
pub use stop::*;
pub use variable::*;
