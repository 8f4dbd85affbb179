//! A kernel's code, decoded once.

mod decode;
mod function;
pub mod op;
mod opcodes;
mod relocations;

pub use decode::decode;
pub use function::{Function, Region};
pub use relocations::linkage;
