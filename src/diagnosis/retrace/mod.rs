//! Runs a stopped kernel's threads again from its entry, on the memory that the GPU holds, to find
//! which one faulted and why. `docs/retrace.md` has what that can prove.

mod base;
mod code;
mod explain;
mod history;
mod machine;
mod midway;
mod names;
mod origins;
mod program;
mod proof;
mod question;
mod reason;
mod retracer;
mod search;
mod stops;
mod turns;
mod verdict;

pub use history::{History, Origin};
pub use proof::is_modelled;
pub use question::{Question, Retraced};
pub use reason::{Reason, ReasonKind};
pub use retracer::Retracer;
