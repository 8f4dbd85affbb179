//! The flight recorder from outside: putting the library of `src/preload` into a program, and
//! reading the record that it writes. `docs/recorder.md` is the manual.

mod entries;
mod find;
#[path = "../preload/format.rs"]
#[expect(dead_code, reason = "the library uses the rest")]
mod format;
mod header;
mod library;
mod names;
mod read;
mod symbols;

pub use find::{beside_dump, dump_of, is_record, of_process, records_in};
pub use header::read_header;
pub use library::{GUARD_ALIGNMENT, Settings, environment};
pub use read::{read, store_symbols};
