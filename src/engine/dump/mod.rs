//! A session on a dump of this machine. The file answers all that needs no expression, and
//! cuda-gdb starts only for the rest.

mod backend;
pub mod built_ins;
mod debugger;
mod open;
pub mod registers;
mod view;

pub use backend::DumpBackend;
pub use view::ANY_KERNEL;
