//! What starting a configuration or a task takes.

mod arguments;
mod draft;
mod keys;
mod plan;
mod server;
#[cfg(test)]
mod tests;

pub use draft::Draft;
pub use keys::{KEYS, Key, Shape};
pub use plan::Launch;

use super::fields::Fields;
use super::jsonc::{FileError, FileResult};
use super::layers::Layers;
use super::tasks::{Schedule, TaskError};
use super::variables::{Context, Resolver};
use super::{Configuration, Project};
use crate::model::{Problem, Severity, SourceLine};

impl Project {
    /// What is wrong in the project's files, as far as reading them shows.
    pub fn problems(&self) -> Vec<Problem> {
        const MAX_CHECKED: usize = 100;
        let mut errors: Vec<_> = self.errors().cloned().collect();
        let mut warnings = Vec::new();
        // The last good configurations' lines are no longer the file's.
        let checked = if errors.is_empty() { MAX_CHECKED } else { 0 };
        let is_listed = self.configurations().is_empty();
        errors.extend(self.workspace_errors.iter().filter(|_| !is_listed).cloned());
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
                Ok(Some(missing)) => warnings.push(configuration.node.error(missing.to_string())),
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
    pub fn resolve(&self, configuration: &Configuration, context: &Context) -> FileResult<Launch> {
        let Configuration { name, debugger, .. } = configuration;
        if !configuration.can_start() && debugger == "compound" {
            let cause = format!("\"{name}\" names no configuration that Warpscope can run");
            return Err(configuration.node.error(cause));
        } else if !configuration.can_start() {
            return Err(configuration.node.error(format!(
                "\"{name}\" is of type {debugger}. Warpscope runs cuda-gdb, cuda-gdbserver and \
                 cuda-qnx-gdbserver configurations, and cppdbg ones that use cuda-gdb"
            )));
        }
        let resolver = Resolver::new(self.part_of(configuration), context);
        let fields = Fields::of([&configuration.node], &resolver);
        let mut launch = match configuration.kind {
            Some(kind) => plan::read(&fields, kind, debugger.eq_ignore_ascii_case("cppdbg"))?,
            None => self.read_compound(configuration, &fields)?,
        };
        launch.plan.name = name.clone();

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
        let unknown =
            (configuration.kind.into_iter()).flat_map(|it| keys::warnings(&fields.layers, it));
        launch.warnings = unknown.map(|warning| warning.cause).collect();
        launch.warnings.extend(notes.warnings);
        Ok(launch)
    }

    fn read_compound(&self, compound: &Configuration, fields: &Fields) -> FileResult<Launch> {
        let mut launch = Launch::default();
        for name in &compound.members {
            let mut named = self.configurations().iter().filter(|it| it.name == *name);
            if let Some(member) = named.find(|it| it.kind.is_some()) {
                launch
                    .members
                    .push(self.resolve(member, fields.resolver.context)?);
            }
        }
        for name in &compound.left_out {
            let warning =
                format!("\"{name}\" is left out: no configuration for cuda-gdb has that name");
            fields.resolver.warn(warning);
        }
        launch.plan.pre_launch_task = fields.text("preLaunchTask")?;
        launch.plan.stops_with = fields.is_on("stopAll")?.then(|| compound.name.clone());
        Ok(launch)
    }

    /// A task on its own: a launch with steps `before` and no plan.
    pub fn resolve_task(&self, label: &str, context: &Context) -> Result<Launch, TaskError> {
        let mut parts = self
            .parts
            .iter()
            .filter(|_| self.task(label).is_none() && !self.is_cmake);
        let part = parts.rfind(|part| part.task_labels().iter().any(|it| it == label));
        let resolver = Resolver::new(part.unwrap_or(self), context);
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
