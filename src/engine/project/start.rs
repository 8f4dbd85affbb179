//! From F5 to a plan: questions, trust, CMake's targets, and the build.
//!
//! Each step ends by resolving again, since an answer or a task changes what the files mean.

use std::collections::BTreeMap;

use super::runs::RunId;
use super::{ProjectEvent, Workbench};
use crate::host::{Host, Job, background, shell_quote};
use crate::model::Target;
use crate::toolkit;
use crate::workspace::{Context, Launch, Outcome, Project, Question, Step};

#[derive(Clone)]
pub(super) enum Goal {
    Debug(Option<String>),
    /// A configuration that is still being written to launch.json.
    Accepted(String),
    Build,
    PickTask,
    Task(String),
}

/// What a start waits for the user to decide.
#[derive(Clone, Debug, PartialEq)]
pub enum Prompt {
    /// The folder has no configuration.
    Offers,
    Tasks(Vec<String>),
    Question(Question),
    /// The commands that would run, under their captions.
    Trust(Vec<(String, String)>),
    TaskFailed(String),
}

pub(super) struct Start {
    goal: Goal,
    stage: Stage,
    answers: BTreeMap<String, String>,
    /// The answers that must not be shown.
    secrets: Vec<String>,
    has_configured: bool,
    has_built: bool,
}

impl Start {
    fn hide_secrets<'a>(&self, lines: impl Iterator<Item = &'a mut String>) {
        for line in lines {
            for secret in &self.secrets {
                *line = line
                    .replace(&shell_quote(secret), "•••")
                    .replace(secret, "•••");
            }
        }
    }
}

enum Stage {
    /// For the folder to be read, or for other tasks to end.
    Waiting,
    Resolving(Job<Result<Launch, String>>),
    Prompting(Prompt),
    /// What runs after a yes is exactly what was shown.
    AskingTrust(Prompt, Box<Launch>),
    Running(RunId),
}

impl Workbench {
    pub fn prompt(&self) -> Option<&Prompt> {
        match &self.start.as_ref()?.stage {
            Stage::Prompting(prompt) | Stage::AskingTrust(prompt, _) => Some(prompt),
            _ => None,
        }
    }

    /// Whether a start or a task is on its way.
    pub fn is_starting(&self) -> bool {
        self.start.is_some()
    }

    pub(super) fn begin(&mut self, goal: Goal) {
        self.start = Some(Start {
            goal,
            stage: Stage::Waiting,
            answers: BTreeMap::new(),
            secrets: Vec::new(),
            has_configured: false,
            has_built: false,
        });
        (self.wake)();
    }

    pub(super) fn answer(&mut self, answer: String) {
        if let Some(start) = &mut self.start
            && let Stage::Prompting(Prompt::Question(question)) = &start.stage
        {
            let key = question.key.clone();
            if question.secret {
                start
                    .secrets
                    .extend((!answer.is_empty()).then(|| answer.clone()));
            } else {
                (self.state)
                    .update(|state| drop(state.answers.insert(key.clone(), answer.clone())));
            }
            start.answers.insert(key, answer);
            start.stage = Stage::Waiting;
        }
    }

    pub(super) fn trust(&mut self) {
        let is_asking = |start: &mut Start| matches!(start.stage, Stage::AskingTrust(..));
        if let Some(mut start) = self.start.take_if(is_asking)
            && let Stage::AskingTrust(_, launch) =
                std::mem::replace(&mut start.stage, Stage::Waiting)
        {
            self.state.update(|state| state.trusted = true);
            let stage = self.proceed(&mut start, *launch);
            self.enter(start, stage);
        }
    }

    pub(super) fn start_anyway(&mut self) {
        if let Some(start) = &mut self.start
            && let Stage::Prompting(Prompt::TaskFailed(_)) = start.stage
        {
            (start.has_built, start.stage) = (true, Stage::Waiting);
        }
    }

    pub(super) fn poll_start(&mut self) {
        let Some(mut start) = self.start.take() else {
            return;
        };
        let is_reading = self.opening.is_some() || self.editing.is_some();
        let stage = match &start.stage {
            Stage::Waiting if !is_reading && !self.runs.is_busy() => self.resolve(&mut start),
            &Stage::Running(id) if !self.runs.is_busy() => self.after_run(&mut start, id),
            Stage::Resolving(job) if let Some(launch) = job.take() => {
                launch.and_then(|launch| self.proceed(&mut start, launch))
            }
            _ => return self.start = Some(start),
        };
        self.enter(start, stage);
    }

    /// Without a next stage, the start is over.
    fn enter(&mut self, start: Start, stage: Result<Option<Stage>, String>) {
        match stage {
            Ok(stage) => self.start = stage.map(|stage| Start { stage, ..start }),
            Err(message) => self.events.push(ProjectEvent::Error(message)),
        }
        (self.wake)();
    }

    fn resolve(&mut self, start: &mut Start) -> Result<Option<Stage>, String> {
        let project = self
            .project()
            .cloned()
            .ok_or("There is nothing to start yet. Open a folder or a program first.")?;
        let chosen = self
            .chosen()
            .map(|configuration| configuration.name.clone());
        let default_task = project.default_build_task();
        start.goal = match (start.goal.clone(), chosen, default_task) {
            (Goal::Debug(None), None, _) => {
                return match project.errors().next() {
                    Some(error) => Err(error.to_string()),
                    None => Ok(Some(Stage::Prompting(Prompt::Offers))),
                };
            }
            (Goal::Debug(None), name, _) => Goal::Debug(name),
            (Goal::Accepted(name), ..) => match &self.edit_result {
                Some(Err(error)) => return Err(error.to_string()),
                _ => Goal::Debug(Some(name)),
            },
            (Goal::Build, _, Some(label)) => Goal::Task(label),
            (Goal::Build | Goal::PickTask, ..) => match project.task_labels() {
                labels if labels.is_empty() => {
                    return Err(match project.errors().last() {
                        Some(error) => error.to_string(),
                        None => format!("{} has no tasks.", project.tasks_file().display()),
                    });
                }
                labels => return Ok(Some(Stage::Prompting(Prompt::Tasks(labels)))),
            },
            (goal, ..) => goal,
        };
        let mut context = Context {
            active_file: self.cursor.as_ref().map(|cursor| cursor.file.clone()),
            line: self.cursor.as_ref().map(|cursor| cursor.line),
            answers: start.answers.clone(),
            remembered: self.state.get().answers.clone(),
            tool_folders: Vec::new(),
        };
        let goal = start.goal.clone();
        Ok(Some(Stage::Resolving(background(
            self.wake.clone(),
            move || {
                let nvcc = toolkit::find_tool(&Host::local(), "nvcc");
                context
                    .tool_folders
                    .extend(nvcc.and_then(|nvcc| Some(nvcc.parent()?.to_owned())));
                // The files may have been saved a moment ago.
                resolve_goal(&project.reload(), &goal, &context)
            },
        ))))
    }

    fn proceed(&mut self, start: &mut Start, mut launch: Launch) -> Result<Option<Stage>, String> {
        let name = match &start.goal {
            Goal::Debug(name) => name.clone(),
            _ => None,
        };
        if name.is_some() {
            self.state
                .update(|state| state.configuration.clone_from(&name));
            let needs_program = matches!(launch.plan.target, Target::Launch | Target::Server(_));
            if needs_program && launch.plan.program.is_none() {
                let name = &launch.plan.name;
                return Err(format!(
                    "\"{name}\" names no program. Edit the configuration to set one."
                ));
            }
        }
        if let Some(question) = launch.questions.first() {
            return Ok(Some(Stage::Prompting(Prompt::Question(question.clone()))));
        }
        if !self.state.get().trusted && (name.is_none() || name != self.consented) {
            let mut commands = launch.commands();
            start.hide_secrets(commands.iter_mut().map(|(_, command)| command));
            let prompt = Prompt::Trust(commands);
            return Ok(Some(Stage::AskingTrust(prompt, Box::new(launch))));
        }
        let steps = [&mut launch.configure, &mut launch.before, &mut launch.after];
        start.hide_secrets(
            steps
                .into_iter()
                .flatten()
                .map(|step| &mut step.command_line),
        );
        if !launch.configure.is_empty() {
            if start.has_configured {
                return Err(
                    "CMake did not describe its targets. That takes CMake 3.14 or later.".into(),
                );
            }
            let stage = self.run(start, launch.configure);
            start.has_configured = true;
            return Ok(Some(stage));
        }
        if !start.has_built {
            if let Some(error) = launch.task_error {
                return Ok(Some(Stage::Prompting(Prompt::TaskFailed(
                    error.to_string(),
                ))));
            }
            if !launch.before.is_empty() {
                let stage = self.run(start, launch.before);
                start.has_built = true;
                return Ok(name.map(|_| stage));
            }
        }
        if let Some(error) = launch.env_file_error {
            return Err(error.to_string());
        }
        if let Some(label) = launch.plan.post_debug_task.clone() {
            self.post_steps.insert(label, launch.after);
        }
        if !launch.warnings.is_empty() {
            let warning = format!("{}: {}", launch.plan.name, launch.warnings.join("; "));
            self.events.push(ProjectEvent::Warning(warning));
        }
        self.events.push(ProjectEvent::Start {
            plan: Box::new(launch.plan),
            source_map: launch.source_map,
        });
        Ok(None)
    }

    fn run(&mut self, start: &Start, steps: Vec<Step>) -> Stage {
        if !start.has_configured {
            self.runs.clear();
        }
        self.events.push(ProjectEvent::TasksStarted);
        Stage::Running(self.runs.add(steps))
    }

    fn after_run(&mut self, start: &mut Start, id: RunId) -> Result<Option<Stage>, String> {
        match self.runs.outcome(id) {
            Some(Outcome::Succeeded) => self.resolve(start),
            // Without CMake's answer there is no program to start anyway.
            Some(Outcome::Failed(cause)) if !start.has_built => Err(cause.clone()),
            Some(Outcome::Failed(cause)) => {
                Ok(Some(Stage::Prompting(Prompt::TaskFailed(cause.clone()))))
            }
            Some(Outcome::Cancelled) | None => Ok(None),
        }
    }
}

fn resolve_goal(project: &Project, goal: &Goal, context: &Context) -> Result<Launch, String> {
    let name = match goal {
        Goal::Task(label) => {
            return project
                .resolve_task(label, context)
                .map_err(|e| e.to_string());
        }
        Goal::Debug(Some(name)) => name.as_str(),
        _ => "",
    };
    let all = project.configurations();
    // Another debugger's configuration can have the same name.
    let named = all
        .iter()
        .filter(|configuration| configuration.name == name);
    match (
        named.min_by_key(|c| c.kind.is_none()),
        project.errors().next(),
    ) {
        (Some(found), _) => project
            .resolve(found, context)
            .map_err(|error| error.to_string()),
        (None, Some(error)) => Err(error.to_string()),
        (None, None) => {
            let names: Vec<_> = all.iter().map(|c| format!("\"{}\"", c.name)).collect();
            let names = if names.is_empty() {
                "none".into()
            } else {
                names.join(", ")
            };
            let file = project.launch_file();
            Err(format!(
                "{} has no configuration \"{name}\". It has {names}.",
                file.display()
            ))
        }
    }
}
