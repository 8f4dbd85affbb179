//! The open folder in the window: its configurations, the questions of a start, tasks and problems.

mod chooser;
mod editor;
mod form;
mod memory;
mod problems;
mod prompts;
mod recents;
mod tasks;

use std::collections::BTreeMap;

use egui::Ui;

use self::editor::Editor;
use self::memory::Memory;
use super::action::Action;
use super::command::Command;
use super::feature::{Cx, Feature, LineNote, Slot, World};
use super::panel::Panel;
use super::theme::palette;
use super::widgets::{self, Icon, Severity};
use crate::engine::project::{ProjectAction, ProjectEvent, Workbench};
use crate::engine::{Change, Options, Sessions};
use crate::model::{self, Plan, Problem, Target};

pub struct ProjectFeature {
    workbench: Workbench,
    /// From this frame's drawing.
    asked: Vec<ProjectAction>,
    memory: Memory,
    /// What F5 starts in place of the chosen configuration.
    direct: Option<Plan>,
    /// The open process picker is a configuration's.
    is_picking: bool,
    /// The command that gets the next plan, in place of a new session.
    preparing_for: Option<Command>,
    /// The latest start brought the Tasks panel over the terminal.
    has_shown_tasks: bool,
    has_declined_offers: bool,
    findings: BTreeMap<String, Vec<Problem>>,
    editor: Option<Editor>,
    prompt: Option<prompts::PromptView>,
    problems: problems::ProblemsView,
}

impl ProjectFeature {
    pub fn new(options: &Options, sessions: &Sessions) -> Self {
        Self {
            workbench: Workbench::new(options.state_folder.clone(), sessions.wake.clone()),
            asked: Vec::new(),
            memory: Memory::default(),
            direct: None,
            is_picking: false,
            preparing_for: None,
            has_shown_tasks: false,
            has_declined_offers: false,
            findings: BTreeMap::new(),
            editor: None,
            prompt: None,
            problems: problems::ProblemsView::default(),
        }
    }

    fn all_problems(&self) -> impl Iterator<Item = &Problem> {
        self.workbench
            .problems()
            .chain(self.findings.values().flatten())
    }

    fn handle(&mut self, event: ProjectEvent, world: &mut World) {
        match event {
            ProjectEvent::Opened => self.memory.restore_folder(&self.workbench, world),
            ProjectEvent::Start { plan, source_map } => {
                self.memory.set_source_map(source_map, &mut world.sessions);
                if std::mem::take(&mut self.has_shown_tasks) {
                    world.dock.reveal(Panel::Terminal);
                }
                world.actions.push(match self.preparing_for.take() {
                    Some(command) => Action::Prepared(command, plan),
                    None => Action::DebugConfiguration(plan),
                });
            }

            ProjectEvent::TasksStarted => {
                self.has_shown_tasks = true;
                world.dock.reveal(Panel::Tasks);
            }
            ProjectEvent::TasksEnded => world.sessions.sources.refresh(),
            ProjectEvent::TasksFailed { has_problems } => world.dock.reveal(match has_problems {
                true => Panel::Problems,
                false => Panel::Tasks,
            }),
            ProjectEvent::Warning(text) => {
                world.actions.push(Action::Notify(Severity::Warning, text))
            }
            ProjectEvent::Error(text) => world.actions.push(Action::Notify(Severity::Error, text)),
        }
    }

    fn start(&mut self, purpose: Option<Command>) {
        (self.preparing_for, self.has_shown_tasks) = (purpose, false);
        self.workbench.act(ProjectAction::Start);
    }

    fn run(&mut self, command: Command, sessions: &Sessions) {
        let action = match command {
            Command::Build => ProjectAction::Build,
            Command::RunTask => ProjectAction::PickTask,
            Command::CancelTask => ProjectAction::Cancel,
            Command::Stop if self.workbench.is_starting() => ProjectAction::Cancel,
            Command::EditConfigurations => return self.editor = Editor::open(&self.workbench),
            // The user may have chosen another one since this session started.
            Command::Restart => {
                let all = self
                    .workbench
                    .project()
                    .map_or(&[][..], |it| it.configurations());
                let name = sessions.active().map(|session| &session.plan.name);
                match all
                    .iter()
                    .find(|configuration| Some(&configuration.name) == name)
                {
                    Some(configuration) => ProjectAction::Choose(configuration.name.clone()),
                    None => return,
                }
            }
            _ => return,
        };
        self.workbench.act(action);
    }
}

impl Feature for ProjectFeature {
    fn update(&mut self, world: &mut World) {
        for action in self.asked.drain(..) {
            if matches!(action, ProjectAction::Choose(_) | ProjectAction::Save(_)) {
                world.actions.push(Action::ConfigurationChosen);
            }
            self.workbench.act(action);
        }
        for event in self.workbench.poll() {
            self.handle(event, world);
        }
        self.memory.keep_settings(&mut self.workbench, world);
        self.memory
            .keep_folder(&mut self.workbench, &world.sessions);
    }

    fn act(&mut self, action: &Action, world: &mut World) {
        match action {
            Action::OpenFolder(folder) => {
                self.memory.leave_folder(&mut self.workbench, world);
                (self.direct, self.editor, self.has_declined_offers) = (None, None, false);
                self.findings.clear();
                self.workbench.open(folder);
            }
            Action::StartConfiguration(None) => self.start(None),
            Action::StartConfiguration(Some(name)) => self.workbench.start_with_consent(name),
            Action::Prepare(command) => match self.direct.clone() {
                Some(plan) => world
                    .actions
                    .push(Action::Prepared(*command, Box::new(plan))),
                None => self.start(Some(*command)),
            },
            Action::PickProcess(plan, _) => {
                self.is_picking = self
                    .workbench
                    .chosen()
                    .is_some_and(|it| it.name == plan.name);
            }
            // The next F5 picks again, since this process will be gone by then.
            Action::Debug(plan) if self.is_picking && matches!(plan.target, Target::Attach(_)) => {
                world.actions.push(Action::ConfigurationChosen);
            }
            Action::Debug(plan) => self.direct = Some(Plan::clone(plan)),
            Action::DebugConfiguration(_) | Action::ConfigurationChosen => self.direct = None,
            Action::Changed(Change::Ended(id)) => {
                let sessions = &world.sessions;
                let task = sessions
                    .get(*id)
                    .and_then(|it| it.plan.post_debug_task.as_ref());
                // The ranks of one attach share their configuration's task.
                let mut live = sessions.all().iter().filter(|it| it.is_live());
                if let Some(task) = task
                    && !live.any(|it| it.plan.post_debug_task.as_ref() == Some(task))
                {
                    self.workbench.run_post_task(task);
                }
            }
            Action::Findings(tool, problems) => {
                drop(self.findings.insert(tool.clone(), problems.clone()))
            }
            Action::CursorMoved(line) => self.workbench.cursor = Some(line.clone()),
            Action::Command(command) => self.run(*command, &world.sessions),
            _ => {}
        }
    }

    fn panel(&mut self, panel: Panel, ui: &mut Ui, cx: &Cx) {
        match panel {
            Panel::Tasks => tasks::show(ui, &self.workbench, &mut self.asked),
            Panel::Problems => {
                let mut view = std::mem::take(&mut self.problems);
                view.show(ui, &self.all_problems().collect::<Vec<_>>(), cx);
                self.problems = view;
            }
            _ => {}
        }
    }

    fn slot(&mut self, slot: &Slot, ui: &mut Ui, cx: &Cx) {
        match slot {
            Slot::Toolbar => self.chooser(ui),
            Slot::Recent => recents::show(ui, &mut self.workbench, cx),
            Slot::WindowBanner => {
                problems::broken_file_banner(ui, &self.workbench, cx);
                self.offer_banner(ui, cx);
            }
            Slot::StatusBar => {
                if let Some((label, None)) = self.workbench.runs.latest() {
                    let text = format!("Running {label}…");
                    widgets::icon_label(ui, Icon::Hammer, palette(ui).accent, text);
                }
            }
            _ => {}
        }
    }

    fn dialogs(&mut self, ctx: &egui::Context, _: &Cx) {
        self.prompt_dialog(ctx);
        let (workbench, asked) = (&self.workbench, &mut self.asked);
        self.editor
            .take_if(|editor| !editor.show(ctx, workbench, asked));
        if !self.asked.is_empty() {
            ctx.request_repaint();
        }
    }

    fn annotate(&mut self, notes: &mut Vec<LineNote>, _: &Cx) {
        notes.extend(self.all_problems().filter_map(|problem| {
            Some(LineNote {
                line: problem.place.clone()?,
                text: problem.message.clone(),
                severity: Some(problems::look_of(problem)),
                on_click: Some(Action::Show(Panel::Problems)),
            })
        }));
    }

    fn tab_count(&self, panel: Panel) -> Option<usize> {
        let counted = self
            .all_problems()
            .filter(|it| it.severity != model::Severity::Note);
        (panel == Panel::Problems)
            .then(|| counted.count())
            .filter(|&count| count > 0)
    }

    fn can_run(&self, command: Command, _: &Sessions) -> Option<bool> {
        match command {
            Command::Build | Command::RunTask => Some(self.workbench.has_folder()),
            Command::EditConfigurations => Some(self.workbench.project().is_some()),
            Command::CancelTask => Some(self.workbench.runs.is_running()),
            Command::Stop => self.workbench.is_starting().then_some(true),
            _ => None,
        }
    }

    fn is_loading(&self) -> bool {
        self.workbench.is_opening()
    }
}
