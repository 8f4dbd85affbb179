//! What a compiler, a linker or compute-sanitizer complained about.

use std::fmt;

use super::{Dim3, SourceLine};

/// The worst sorts first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    #[default]
    Error,
    Warning,
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problem {
    pub severity: Severity,
    /// One line.
    pub message: String,
    pub place: Option<SourceLine>,
    /// From 1.
    pub column: Option<u32>,
    /// The heading that it is listed under: a task's label, or a tool such as `memcheck`.
    pub group: String,
    /// Further lines: the quoted source, notes, addresses.
    pub details: Vec<String>,
    /// How many more reports like this one it stands for.
    pub repeats: u64,
    pub gpu_thread: Option<ProblemThread>,
    /// The host calls that led to it, innermost first.
    pub host_stack: Vec<ProblemFrame>,
}

/// The GPU thread to go to, to see a problem happen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProblemThread {
    pub kernel: Option<String>,
    pub block: Dim3,
    pub thread: Dim3,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProblemFrame {
    pub function: String,
    pub place: Option<SourceLine>,
}
