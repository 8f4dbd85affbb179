//! Breakpoints as the user wrote them, and what a debugger made of them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::SourceLine;

/// Names a breakpoint across sessions. The debugger's own numbers stay in the backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BreakpointId(pub u64);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Line(SourceLine),
    /// A host function, a device function or a kernel.
    Function(String),
    /// A host expression whose value changes.
    Watch(String),
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => line.fmt(f),
            Self::Function(name) => f.write_str(name),
            Self::Watch(expression) => write!(f, "{expression} changes"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breakpoint {
    pub trigger: Trigger,
    pub enabled: bool,
    pub condition: Option<String>,
    /// The first hit that stops, from 1.
    pub from_hit: Option<u32>,
    /// Printed in place of stopping, with each `{expression}` replaced by its value.
    pub log_message: Option<String>,
}

impl Breakpoint {
    pub fn new(trigger: Trigger) -> Self {
        Self {
            trigger,
            enabled: true,
            condition: None,
            from_hit: None,
            log_message: None,
        }
    }

    pub fn line(&self) -> Option<&SourceLine> {
        match &self.trigger {
            Trigger::Line(line) => Some(line),
            _ => None,
        }
    }
}

/// How a breakpoint stands in one session.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BreakpointStatus {
    pub binding: Binding,
    pub hits: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    /// Its code is not loaded: a kernel's loads at the first launch.
    #[default]
    Pending,
    /// `line` can be past the one asked for, when that one has no code.
    Bound {
        line: Option<u32>,
    },
    Refused(String),
}
