//! GDB/MI parsing and quoting. No I/O.
