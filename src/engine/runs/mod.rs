//! Runs outside the debugger, for a dump or under compute-sanitizer, and the run to a finding.

mod outside;
mod to_finding;

pub use outside::{OutsideRun, RECIPE, RunEnd, RunKind, RunResult};
pub use to_finding::{Findings, RunToFinding};
