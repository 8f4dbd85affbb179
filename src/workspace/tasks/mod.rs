//! tasks.json: which commands a task stands for, running them, and the problems that they print.

mod command;
mod matcher;
mod output;
mod runner;
mod schedule;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::PathBuf;

pub(super) use command::line_of;
pub use output::{LineKind, Output};
pub use runner::{Outcome, TaskRun};
pub(super) use schedule::Schedule;

use super::fields::{Layers, flag};
use super::jsonc::{FileError, Node};
use super::variables::{Context, Resolver};
use super::{Launch, Project};
use crate::host::Spawn;

/// Every CMake project has this task, as in VS Code.
const CMAKE_BUILD: &str = "CMake: build";

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum TaskError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("tasks.json has no task \"{label}\"{}", suggest(nearest))]
    Missing {
        label: String,
        nearest: Option<String>,
    },
}

fn suggest(nearest: &Option<String>) -> String {
    (nearest
        .iter()
        .map(|label| format!(": did you mean \"{label}\"?")))
    .collect()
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

impl Project {
    fn task_nodes(&self) -> &[Node] {
        self.tasks
            .as_ref()
            .map_or(&[], |root| root.items_at("tasks"))
    }

    fn task(&self, label: &str) -> Option<&Node> {
        self.task_nodes().get(*self.task_index.get(label)?)
    }

    pub fn task_labels(&self) -> Vec<String> {
        let mut labels: Vec<_> = self.task_nodes().iter().filter_map(label_of).collect();
        if self.is_cmake && labels.iter().all(|label| label != CMAKE_BUILD) {
            labels.push(CMAKE_BUILD.to_owned());
        }
        labels
    }

    /// The build task that is marked as the default, else the only one, else CMake's build.
    pub fn default_build_task(&self) -> Option<String> {
        let is_build = |task: &&Node| Layers::of([*task]).raw("group.kind|group") == Some("build");
        let builds: Vec<_> = self.task_nodes().iter().filter(is_build).collect();
        let is_default = |task: &&&Node| {
            Layers::of([**task]).raw("group.isDefault").and_then(flag) == Some(true)
        };
        if builds.is_empty() && self.is_cmake {
            return Some(CMAKE_BUILD.to_owned());
        }
        let only = builds.first().filter(|_| builds.len() == 1);
        label_of(builds.iter().find(is_default).or(only)?)
    }

    /// A task on its own: a launch with steps `before` and no plan.
    pub fn resolve_task(&self, label: &str, context: &Context) -> Result<Launch, TaskError> {
        let resolver = Resolver::new(self, context);
        let mut schedule = Schedule::new(&resolver);
        schedule.add_task(label)?;
        let configure = Schedule::configure(&resolver)?;
        let notes = resolver.notes.take();
        Ok(Launch {
            before: schedule.steps,
            configure,
            questions: notes.questions,
            warnings: notes.warnings,
            ..Launch::default()
        })
    }
}

pub(super) fn index(root: &Node) -> HashMap<String, usize> {
    let tasks = root.items_at("tasks").iter().enumerate().rev();
    tasks
        .filter_map(|(index, task)| Some((label_of(task)?, index)))
        .collect()
}

fn label_of(task: &Node) -> Option<String> {
    let layers = Layers::of([task]);
    match (layers.raw("label|taskName"), layers.raw("type")) {
        (None, Some("cmake")) => Some(format!("CMake: {}", layers.raw("command")?)),
        (label, _) => label.or(layers.raw("command")).map(str::to_owned),
    }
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
