//! The questions that the state panels ask.

mod disassembly;
mod registers;
mod threads;
mod variables;

pub use disassembly::Disassemble;
pub use registers::{RegisterNames, RegisterValues};
pub use threads::{Completions, Gpus, HostThreads, Kernels, read_kernels};
pub use variables::{
    Evaluate, Hover, LIST_LOCALS, Locals, Members, assign, mentions_any, read_stale_names,
    stale_names,
};
