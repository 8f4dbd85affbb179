//! tasks.json: which commands a task stands for, running them, and the problems that they print.

mod command;
mod matcher;
mod output;
mod runner;
mod schedule;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub(super) use command::line_of;
pub use output::{LineKind, Output};
pub use runner::{Outcome, TaskRun};
pub(super) use schedule::Schedule;

use super::jsonc::FileError;
use crate::host::Spawn;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum TaskError {
    #[error(transparent)]
    File(#[from] FileError),
    /// Its label, and a hint at the nearest one.
    #[error("tasks.json has no task \"{0}\"{1}")]
    Missing(String, String),
}

/// One command of a run.
#[derive(Clone, Debug, Default)]
pub struct Step {
    pub label: String,
    /// As a person would type it.
    pub command_line: String,
    /// `None` for a task that only gathers others.
    pub(super) spawn: Option<Spawn>,
    /// `options.shell` is set, so that `command_line` is not all that runs.
    pub(super) has_own_shell: bool,
    /// The earlier steps that must succeed first.
    after: Vec<usize>,
    /// It goes on running, and counts as done once it is ready.
    pub is_background: bool,
    matching: matcher::Matching,
    /// A build folder whose targets CMake is to describe.
    query_cmake: Option<PathBuf>,
}

/// The lines do not depend on where the pipe cuts the stream, and a place is a real line.
#[cfg(any(test, fuzzing))]
pub fn fuzz_output(data: &[u8]) {
    let lines_of = |chunk_size| {
        let (mut cutter, mut lines) = (output::Lines::default(), Vec::new());
        for chunk in data.chunks(chunk_size) {
            cutter.feed(chunk, |line| lines.push(line));
        }
        lines.extend(cutter.finish());
        lines
    };
    let lines = lines_of(usize::MAX);
    assert_eq!(lines, lines_of(3));
    let matching = matcher::Matching::default();
    let mut matcher = matcher::Matcher::new(&matching, "task");
    let found: Vec<_> = lines.iter().filter_map(|line| matcher.feed(line)).collect();
    for problem in found.into_iter().chain(matcher.finish()) {
        assert!(problem.place.is_none_or(|place| place.line > 0));
        assert!(!problem.message.contains('\n'));
    }
}
