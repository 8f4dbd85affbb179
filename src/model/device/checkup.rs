//! What `warpscope doctor` found.

use std::path::PathBuf;

use super::Version;
use crate::text::named;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checkup {
    /// Every cuda-gdb found, best first.
    pub debuggers: Vec<InstalledDebugger>,
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InstalledDebugger {
    pub path: PathBuf,
    /// Its version if it starts, else what it said.
    pub start: Result<Version, String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    pub subject: &'static str,
    pub health: Health,
    pub finding: String,
    /// Present unless all is well.
    pub fix: Option<String>,
}

named! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    pub enum Health {
        Good = "ok",
        /// Some feature will not work.
        Limited = "warning",
        /// Kernels cannot be debugged.
        Broken = "problem",
    }
}

impl Checkup {
    pub fn worst(&self) -> Health {
        let health = self.checks.iter().map(|check| check.health);
        health.max().unwrap_or(Health::Good)
    }
}

/// The text that the command prints and the window copies.
impl std::fmt::Display for Checkup {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for check in &self.checks {
            let health = check.health.name();
            writeln!(f, "{health:8} {:13} {}", check.subject, check.finding)?;
            if let Some(fix) = &check.fix {
                writeln!(f, "{:22} Fix: {fix}", "")?;
            }
        }
        Ok(())
    }
}
