//! GPU core dumps, read from the file itself. `docs/dumps.md` has the format's facts.

mod code;
mod contents;
mod copies;
mod damage;
mod dump;
mod error;
mod header;
mod memory;
mod nvdisasm;
mod packing;
mod recognize;
mod recorded;
mod rows;
mod sass_cache;
mod sections;
mod staging;
mod state;
mod storage;
mod tables;
mod walk;

pub use copies::without_packed_copies;
pub use dump::CoreDump;
pub use error::DumpError;
pub use header::{HEADER_BYTES, check_length};
pub use nvdisasm::Disassembler;
pub use packing::{Packing, check_size_limit};
pub use recognize::{dumps_among, is_dump};
pub use staging::unpack;
