//! GDB/MI parsing and quoting. No I/O.

mod parse;
mod quote;
mod record;
#[cfg(test)]
mod tests;

pub use parse::{ParseError, parse};
pub use quote::{console, quote, quote_word};
pub use record::{Fields, Outcome, Record, Stream, Value, parse_address};
