//! GPU core dumps, read from the file itself. `docs/dumps.md` has the format's facts.

mod code;
mod contents;
mod damage;
mod dump;
mod error;
mod header;
mod memory;
mod nvdisasm;
mod packing;
mod rows;
mod sass_cache;
mod sections;
mod state;
mod storage;
mod tables;
mod walk;

pub use dump::CoreDump;
pub use error::DumpError;
pub use nvdisasm::Disassembler;
