//! What a machine has of CUDA: toolkits, GPUs, and the processes that use them.
//!
//! Everything here blocks, and works on a remote host where Warpscope is not installed.

mod script;
mod toolkits;

pub use toolkits::{NoDebugger, find_debugger, find_tool, has_gpu};
