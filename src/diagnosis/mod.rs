//! Reasoning about what went wrong. It asks a `GpuSource`, and does no I/O of its own.
//!
//! The rule throughout: state the evidence, and where it does not decide, say so.

mod arguments;
mod assert_site;
mod build;
mod cause;
mod conclusion;
mod culprit;
mod finding;
mod flow;
mod gather;
mod hang;
pub mod job;
pub mod python;
pub mod recorded;
mod report;
pub mod retrace;
mod sanitizer;
pub mod sass;
mod unbound;
mod variables;

pub use arguments::arguments;
pub use build::Build;
pub use cause::{Cause, Flaw};
pub use culprit::Culprit;
pub use finding::{Finding, printed_assertion};
pub use gather::{diagnose, trapped};
pub use hang::{
    Activity, Drawing, DrawnGroup, DrawnObject, Hang, Motion, Verdict, barrier_at, draw_block,
    explain_hang, users_call,
};
pub use report::Report;
pub use sanitizer::{Sanitizer, read_findings};
pub use unbound::binaries::{Holds, debug_link, would_name};
pub use unbound::{
    Explanation, RunFacts, Shortcut, Unhit, api_error, drivers_reason, failed_launch, why_not_hit,
};
pub use variables::Doubt;
