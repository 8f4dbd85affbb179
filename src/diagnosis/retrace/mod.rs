//! Runs a stopped kernel's threads again from its entry, on the memory that the GPU holds, to find
//! which one faulted and why. `docs/retrace.md` has what that can prove.

mod base;
pub(super) mod code;
mod explain;
mod history;
pub(super) mod machine;
mod midway;
mod names;
mod origins;
pub(super) mod program;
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
