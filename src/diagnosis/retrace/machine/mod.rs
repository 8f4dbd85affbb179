//! An interpreter of SASS. A value is known or unknown, and what is not modelled is unknown.

mod access;
pub mod across;
mod block;
mod compute;
mod control;
mod float;
mod integer;
mod memory;
mod operands;
mod plan;
mod rounding;
mod thread;
pub mod trace;
mod value;
mod warp;

pub use access::WINDOW;
pub use block::{Block, MOST_STEPS};
pub use compute::{compute, extend, stored_word};
pub use memory::{Spoil, Word};
pub use operands::{Context, Operands};
pub use plan::{Midway, Plan, Replacement, Stop, Watched};
pub use thread::{End, Flaw, Thread, Touch};
pub use value::{Value, mark};
