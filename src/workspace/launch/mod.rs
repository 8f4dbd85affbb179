//! launch.json: its configurations, and what starting one of them takes.

mod draft;
mod keys;
mod plan;
mod server;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

pub use draft::Draft;
pub use keys::{KEYS, Key, Shape};

use super::Project;
use super::fields::{Fields, Layers, Read};
use super::jsonc::{FileError, Node};
use super::tasks::{Schedule, Step, TaskError};
use super::variables::{Context, Question, Resolver};
use crate::model::{Plan, Problem, Severity, SourceLine};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Launch,
    Attach,
    Server,
    Qnx,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Launch, Self::Attach, Self::Server, Self::Qnx];

    pub fn title(self) -> &'static str {
        match self {
            Self::Launch => "Launch",
            Self::Attach => "Attach",
            Self::Server => "Remote Linux",
            Self::Qnx => "Remote QNX",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Configuration {
    pub name: String,
    /// `type`
    pub debugger: String,
    pub request: String,
    /// `None` for another debugger's configuration.
    pub kind: Option<Kind>,
    node: Node,
}

/// A configuration with its variables resolved, as far as they can be yet.
#[derive(Debug, Default)]
pub struct Launch {
    pub plan: Plan,
    /// From `sourceFileMap`: a folder as the debugger names it, and the same one here.
    pub source_map: Vec<(PathBuf, PathBuf)>,
    pub warnings: Vec<String>,
    /// To answer before anything runs. Resolve again with the answers.
    pub questions: Vec<Question>,
    /// To run before CMake's variables have values. Resolve again afterwards.
    pub configure: Vec<Step>,
    pub before: Vec<Step>,
    pub after: Vec<Step>,
    /// Why `before` or `after` lacks its task. The user can still start without it.
    pub task_error: Option<TaskError>,
    /// Stops the start, unless `before` writes the file.
    pub env_file_error: Option<FileError>,
}

impl Configuration {
    pub(super) fn all(root: &Node) -> Vec<Self> {
        let own = root.items_at("configurations").iter().map(|n| (n, "none"));
        let compounds = root.items_at("compounds").iter().map(|n| (n, "compound"));
        let read = |(index, (node, default_type)): (usize, (&Node, &str))| {
            let layers = Layers::of([node]);
            let debugger = layers.raw("type").unwrap_or(default_type).trim();
            let request = layers.raw("request").unwrap_or("launch").trim();
            Self {
                name: (layers.raw("name").map(str::to_owned))
                    .unwrap_or_else(|| format!("Configuration {}", index + 1)),
                debugger: debugger.to_owned(),
                request: request.to_owned(),
                kind: kind_of(&layers, debugger, request),
                node: node.clone(),
            }
        };
        own.chain(compounds).enumerate().map(read).collect()
    }

    /// An error that points at this configuration.
    fn error(&self, cause: impl Into<String>) -> FileError {
        self.node.error(cause)
    }
}

fn kind_of(layers: &Layers, debugger: &str, request: &str) -> Option<Kind> {
    let local = match request.eq_ignore_ascii_case("attach") {
        true => Kind::Attach,
        false => Kind::Launch,
    };
    let runs_cuda_gdb = || {
        let name = layers.raw(plan::DEBUGGER).map(Path::new)?.file_name()?;
        Some(name.to_str()?.starts_with("cuda-gdb"))
    };
    match debugger.to_ascii_lowercase().as_str() {
        "cuda-gdb" => Some(local),
        "cuda-gdbserver" => Some(Kind::Server),
        "cuda-qnx-gdbserver" => Some(Kind::Qnx),
        "cppdbg" if runs_cuda_gdb()? => match layers.node("miDebuggerServerAddress") {
            Some(_) => Some(Kind::Server),
            None => Some(local),
        },
        _ => None,
    }
}

impl Project {
    /// What is wrong in the project's files, as far as reading them shows.
    pub fn problems(&self) -> Vec<Problem> {
        const MAX_CHECKED: usize = 100;
        let mut errors: Vec<_> = self.errors().cloned().collect();
        let mut warnings = Vec::new();
        // The last good configurations' lines are no longer the file's.
        let checked = if errors.is_empty() { MAX_CHECKED } else { 0 };
        for configuration in self.configurations().iter().take(checked) {
            let Some(kind) = configuration.kind else {
                continue;
            };
            warnings.extend(keys::warnings(&Layers::of([&configuration.node]), kind));
            match self
                .resolve(configuration, &Context::default())
                .map(|l| l.task_error)
            {
                Err(error) | Ok(Some(TaskError::File(error))) => errors.push(error),
                Ok(Some(missing)) => warnings.push(configuration.error(missing.to_string())),
                Ok(None) => {}
            }
        }
        errors.dedup();
        let errors = errors.into_iter().map(|error| (Severity::Error, error));
        let warnings = warnings.into_iter().map(|error| (Severity::Warning, error));
        let problem = |(severity, error): (Severity, FileError)| Problem {
            severity,
            message: error.cause,
            place: Some(SourceLine {
                file: error.file,
                line: error.line,
            }),
            column: Some(error.column),
            group: "Project files".to_owned(),
            ..Problem::default()
        };
        errors.chain(warnings).map(problem).collect()
    }

    /// Reads files, and runs nothing.
    pub fn resolve(&self, configuration: &Configuration, context: &Context) -> Read<Launch> {
        let Some(kind) = configuration.kind else {
            let Configuration { name, debugger, .. } = configuration;
            return Err(configuration.error(format!(
                "\"{name}\" is of type {debugger}. Warpscope runs cuda-gdb, cuda-gdbserver and \
                 cuda-qnx-gdbserver configurations, and cppdbg ones that use cuda-gdb"
            )));
        };
        let resolver = Resolver::new(self, context);
        let fields = Fields {
            layers: Layers::of([&configuration.node]),
            resolver: &resolver,
        };
        let mut launch = plan::read(&fields, kind)?;
        launch.plan.name = configuration.name.clone();

        let (mut before, mut after) = (Schedule::new(&resolver), Schedule::new(&resolver));
        for (schedule, label) in [
            (&mut after, &launch.plan.post_debug_task),
            (&mut before, &launch.plan.pre_launch_task),
        ] {
            if let Some(label) = label.as_ref().filter(|label| !resolver.is_open(label))
                && let Err(error) = schedule.add_task(label)
            {
                launch.task_error = Some(error);
            }
        }
        before.add_cmake_target()?;
        launch.configure = Schedule::configure(&resolver)?;
        (launch.before, launch.after) = (before.steps, after.steps);

        let notes = resolver.notes.take();
        launch.questions = notes.questions;
        let unknown = keys::warnings(&fields.layers, kind).into_iter();
        launch.warnings = unknown.map(|warning| warning.cause).collect();
        launch.warnings.extend(notes.warnings);
        Ok(launch)
    }
}
