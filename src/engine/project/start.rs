//! From Start to a plan: questions, trust, CMake's targets, and the build.
//!
//! Each step ends by resolving again, since an answer or a task changes what the files mean.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::goal::{Goal, resolve_goal};
use super::missing::MissingProgram;
use super::stage::{Compound, Prompt, Stage, Start};
use super::tasks::RunId;
use super::{Folder, ProjectAction, Tasks};
use crate::engine::events::Events;
use crate::engine::{Event, Sessions};
use crate::host::{Host, Wake, background};
use crate::model::{Machine, Plan, SourceLine, Target};
use crate::toolkit;
use crate::workspace::{Context, Draft, Launch, Outcome, Step};

pub struct Launcher {
    pub folder: Folder,
    pub tasks: Tasks,
    /// Of the configuration that was started last.
    pub missing: Option<MissingProgram>,
    wake: Wake,
    start: Option<Start>,
    /// The configuration that the command line named. It needs no trust in this engine.
    consented: Option<String>,
    /// Each `postDebugTask`, as it was resolved when its session started.
    post_steps: HashMap<String, Vec<Step>>,
    cursor: Option<SourceLine>,
}

impl Launcher {
    pub(in crate::engine) fn new(state_folder: Option<PathBuf>, wake: Wake) -> Self {
        Self {
            folder: Folder::new(state_folder, wake.clone()),
            tasks: Tasks::default(),
            missing: None,
            wake,
            start: None,
            consented: None,
            post_steps: HashMap::new(),
            cursor: None,
        }
    }

    pub(in crate::engine) fn open(&mut self, folder: &Path) {
        self.tasks.cancel();
        (self.start, self.consented, self.missing) = (None, None, None);
        self.folder.open(folder);
    }

    pub(in crate::engine) fn start_chosen(&mut self) {
        self.begin(Goal::Debug(None));
    }

    /// The compound that it is a member of stays the chosen one.
    pub(in crate::engine) fn start_again(&mut self, plan: Plan) {
        let compound = (self.folder.chosen()).filter(|it| it.members.contains(&plan.name));
        let compound = compound.map(|it| Compound {
            name: it.name.clone(),
            stops_all: plan.stops_with.is_some(),
            members: Vec::new(),
        });
        self.begin(Goal::Debug(Some(plan.name)));
        if let Some(start) = &mut self.start {
            start.compound = compound;
        }
    }

    pub(in crate::engine) fn start_with_consent(&mut self, name: String) {
        self.consented = Some(name.clone());
        self.begin(Goal::Debug(Some(name)));
    }

    pub(in crate::engine) fn run_post_task(&mut self, label: &str) {
        if let Some(steps) = self.post_steps.get(label).filter(|steps| !steps.is_empty()) {
            self.tasks.add(steps.clone());
            (self.wake)();
        }
    }

    pub(in crate::engine) fn act(&mut self, action: ProjectAction) {
        let folder = &mut self.folder;
        match action {
            ProjectAction::Choose(name) => folder.state.update(|s| s.configuration = Some(name)),
            ProjectAction::Build => self.begin(Goal::Build),
            ProjectAction::PickTask => self.begin(Goal::PickTask),
            ProjectAction::RunTask(label) => self.begin(Goal::Task(label)),
            ProjectAction::Cancel => {
                self.start = None;
                self.tasks.cancel();
            }
            ProjectAction::Dismiss => self.start = None,
            ProjectAction::Answer(answer) => self.answer(answer),
            ProjectAction::Trust => self.trust(),
            ProjectAction::StartAnyway => self.start_anyway(),
            ProjectAction::Accept(offer) => {
                let name = offer.name.clone();
                folder.edit(None, move |project| offer.accept(project));
                self.begin(Goal::Accepted(name));
            }
            ProjectAction::UseProgram(program) => drop(self.use_program(&program)),
            ProjectAction::ForgetAnswers => folder.state.update(|state| state.answers.clear()),
            ProjectAction::Distrust => {
                self.consented = None;
                folder.state.update(|state| state.trusted = false);
            }
            ProjectAction::Save(draft) => {
                let name = draft.name().to_owned();
                folder.edit(Some(name), move |_| draft.save());
            }
            ProjectAction::Delete(draft) => folder.edit(None, move |_| draft.delete()),
            ProjectAction::ForgetRecent(path) => {
                (folder.global).update(|state| state.recents.retain(|other| *other != path));
            }
            ProjectAction::MoveCursor(line) => self.cursor = Some(line),
        }
    }

    /// What a start waits for the user to decide.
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

    fn begin(&mut self, goal: Goal) {
        self.start = Some(Start::new(goal));
        (self.wake)();
    }

    fn use_program(&mut self, program: &Path) -> Option<()> {
        let (name, project) = (self.missing.take()?.configuration, self.folder.project()?);
        let named = project.configurations().iter().filter(|it| it.name == name);
        let mut draft = named.filter_map(Draft::of).next()?;
        draft.set_program(project, program);
        self.folder.edit(None, move |_| draft.save());
        self.begin(Goal::Accepted(name));
        Some(())
    }

    fn answer(&mut self, answer: String) {
        if let Some(start) = &mut self.start
            && let Stage::Prompting(Prompt::Question(question)) = &start.stage
        {
            let key = question.key.clone();
            if question.secret {
                start
                    .secrets
                    .extend((!answer.is_empty()).then(|| answer.clone()));
            } else {
                (self.folder.state)
                    .update(|state| drop(state.answers.insert(key.clone(), answer.clone())));
            }
            start.answers.insert(key, answer);
            start.stage = Stage::Waiting;
        }
    }

    fn trust(&mut self) {
        if let Some(start) = &mut self.start {
            start.stage = match std::mem::replace(&mut start.stage, Stage::Waiting) {
                Stage::AskingTrust(_, launch) => {
                    self.folder.state.update(|state| state.trusted = true);
                    Stage::Trusted(launch)
                }
                other => other,
            };
        }
    }

    fn start_anyway(&mut self) {
        if let Some(start) = &mut self.start
            && let Stage::Prompting(Prompt::TaskFailed(_)) = start.stage
        {
            (start.has_built, start.stage) = (true, Stage::Waiting);
        }
    }

    /// Gives a configuration's plan, once its questions are answered and its tasks have passed.
    pub(in crate::engine) fn poll(
        &mut self,
        sessions: &mut Sessions,
        events: &mut Events,
    ) -> Option<Plan> {
        if self.folder.poll(events) {
            self.folder.restore(sessions);
        }
        self.folder.follow_edits(sessions);
        if self.tasks.poll(&self.wake, events) {
            sessions.sources.refresh();
            self.missing.iter_mut().for_each(|it| it.search(&self.wake));
        }
        self.missing.iter_mut().for_each(MissingProgram::poll);
        let mut start = self.start.take()?;
        let is_free = !self.tasks.is_busy();
        let stage = match std::mem::replace(&mut start.stage, Stage::Waiting) {
            Stage::Waiting if is_free && !self.folder.is_busy() => self.resolve(&mut start),
            Stage::Running(id) if is_free => self.after_run(&mut start, id),
            Stage::Resolving(job) if let Some(launch) = job.take() => {
                launch.and_then(|launch| self.proceed(&mut start, launch, events))
            }
            Stage::Trusted(launch) => self.proceed(&mut start, *launch, events),
            stage => {
                self.start = Some(Start { stage, ..start });
                return None;
            }
        };
        (self.wake)();
        match stage {
            Ok(Some(Stage::Ready(launch))) if !launch.members.is_empty() => {
                start.compound = Some(Compound {
                    name: launch.plan.name,
                    stops_all: launch.plan.stops_with.is_some(),
                    members: (launch.members.into_iter().rev().map(|it| it.plan.name)).collect(),
                });
                self.start = start.next_member();
            }
            Ok(Some(Stage::Ready(launch))) => {
                self.folder.set_source_map(launch.source_map, sessions);
                let mut plan = launch.plan;
                let compound = start.compound.as_ref().filter(|it| it.stops_all);
                plan.stops_with = compound.map(|it| it.name.clone());
                let folder = self
                    .folder
                    .project()
                    .filter(|_| sessions.machine == Machine::Local);
                self.missing =
                    folder.and_then(|it| MissingProgram::check(&plan, it.folder(), &self.wake));
                self.start = start.next_member();
                return Some(plan);
            }
            // Without a next stage, the start is over.
            Ok(stage) => self.start = stage.map(|stage| Start { stage, ..start }),
            Err(message) => events.push(Event::Error(message)),
        }
        None
    }

    fn resolve(&mut self, start: &mut Start) -> Result<Option<Stage>, String> {
        let project = self
            .folder
            .project()
            .cloned()
            .ok_or("There is nothing to start yet. Open a folder or a program first.")?;
        let chosen = self
            .folder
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
            (Goal::Accepted(name), ..) => match self.folder.edit_result() {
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
            remembered: self.folder.state.get().answers.clone(),
            tool_folders: Vec::new(),
            has_configured: start.has_configured,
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

    fn proceed(
        &mut self,
        start: &mut Start,
        mut launch: Launch,
        events: &mut Events,
    ) -> Result<Option<Stage>, String> {
        let name = match &start.goal {
            Goal::Debug(name) => name.clone(),
            _ => None,
        };
        let chosen = (start.compound.as_ref()).map_or(name.clone(), |it| Some(it.name.clone()));
        if name.is_some() {
            (self.folder.state).update(|state| state.configuration.clone_from(&chosen));
            let needs_program = matches!(launch.plan.target, Target::Launch | Target::Server(_));
            if needs_program && launch.plan.program.is_none() && launch.members.is_empty() {
                let name = &launch.plan.name;
                return Err(format!(
                    "\"{name}\" names no program. Edit the configuration to set one."
                ));
            }
        }
        if let Some(question) = launch.questions.first() {
            return Ok(Some(Stage::Prompting(Prompt::Question(question.clone()))));
        }
        if !self.folder.state.get().trusted && (name.is_none() || chosen != self.consented) {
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
            let stage = self.run(start, launch.configure, events);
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
                let stage = self.run(start, launch.before, events);
                start.has_built = true;
                return Ok(name.map(|_| stage));
            }
        }
        if let Some(error) = launch.env_file_error {
            return Err(error.to_string());
        }
        if let Some(label) = launch.plan.post_debug_task.clone() {
            self.post_steps
                .insert(label, std::mem::take(&mut launch.after));
        }
        if !launch.warnings.is_empty() {
            let warning = format!("{}: {}", launch.plan.name, launch.warnings.join("; "));
            events.push(Event::Warning(warning));
        }
        if start.has_configured || start.has_built {
            events.push(Event::Built);
        }
        Ok(Some(Stage::Ready(Box::new(launch))))
    }

    fn run(&mut self, start: &Start, steps: Vec<Step>, events: &mut Events) -> Stage {
        if !start.has_configured {
            self.tasks.clear();
        }
        events.push(Event::TasksStarted);
        Stage::Running(self.tasks.add(steps))
    }

    fn after_run(&mut self, start: &mut Start, id: RunId) -> Result<Option<Stage>, String> {
        match self.tasks.outcome(id) {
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
