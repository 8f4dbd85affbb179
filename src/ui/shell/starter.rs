//! What the command line, F5 and Restart start.

use std::path::{Path, PathBuf};

use crate::engine::{Change, Edit, Opening, Options, SessionAction, SessionId};
use crate::model::{Breakpoint, Machine, Motion, Plan, Target};
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::feature::World;
use crate::ui::panel::Panel;

#[derive(Default)]
pub struct Starter {
    /// What F5 starts in place of the chosen configuration.
    direct: Option<Box<Plan>>,
    /// These wait until the folder's saved breakpoints are back.
    waiting: Vec<Action>,
    /// To start again once it has ended, with its plan unless that is a configuration's.
    restarting: Option<(SessionId, Option<Box<Plan>>)>,
    configured: Vec<SessionId>,
}

impl Starter {
    pub fn new(options: Options, world: &World) -> Self {
        let set = |breakpoint: Breakpoint| Edit::SetBreakpoint(breakpoint).into();
        let mut waiting: Vec<Action> = options.breakpoints.into_iter().map(set).collect();
        match options.opening {
            Opening::StartPage => {}
            Opening::Demo => waiting.push(Command::Demo.into()),
            Opening::Attach(query) => waiting.push(Action::PickProcess(attach_plan(), query)),
            Opening::Folder {
                folder,
                configuration,
            } => {
                world.actions.push(Action::OpenFolder(folder));
                waiting.extend(configuration.map(|name| Action::StartConfiguration(Some(name))));
            }
            Opening::File(plan) => {
                let program = plan
                    .program
                    .as_deref()
                    .filter(|_| options.machine == Machine::Local);
                if let Some(folder) = program.and_then(folder_for) {
                    world.actions.push(Action::OpenFolder(folder));
                }
                waiting.push(Action::Debug(plan));
            }
        }
        Self {
            waiting,
            ..Self::default()
        }
    }

    pub fn update(&mut self, world: &World, is_loading: bool) {
        if !is_loading {
            self.waiting
                .drain(..)
                .for_each(|action| world.actions.push(action));
        }
    }

    pub fn act(&mut self, action: &Action, world: &mut World) {
        let live = world.sessions.active().filter(|session| session.is_live());
        match action {
            Action::Command(Command::Start) if live.is_some() => {
                world.actions.push(SessionAction::Resume(Motion::Continue));
            }
            Action::Command(Command::Start) => world.actions.push(start(self.direct.clone())),
            Action::Command(Command::StartAnother) => {
                world.actions.push(start(self.direct.clone()));
            }
            Action::Command(Command::Attach) => {
                world.actions.push(Action::PickProcess(attach_plan(), None));
            }
            Action::Command(Command::Stop) => self.restarting = None,
            Action::Command(Command::Restart) => {
                // A configuration goes through its build again.
                self.restarting = live.map(|session| {
                    let is_attached = matches!(session.plan.target, Target::Attach(_));
                    let is_direct = is_attached || !self.configured.contains(&session.id);
                    (
                        session.id,
                        is_direct.then(|| Box::new(session.plan.clone())),
                    )
                });
                world.actions.push(SessionAction::End);
            }
            Action::Changed(Change::Ended(ended)) => {
                self.configured.retain(|id| id != ended);
                if let Some((_, plan)) = self.restarting.take_if(|(id, _)| id == ended) {
                    world.actions.push(start(plan));
                }
            }
            Action::OpenFolder(_) | Action::ConfigurationChosen => self.direct = None,
            Action::Debug(plan) | Action::DebugConfiguration(plan) => {
                if plan.target == Target::Attach(None) {
                    return world.actions.push(Action::PickProcess(plan.clone(), None));
                }
                let id = world.sessions.start(Plan::clone(plan));
                world.dock.reveal(Panel::Stack);
                self.direct = matches!(action, Action::Debug(_)).then(|| plan.clone());
                if self.direct.is_none() {
                    self.configured.push(id);
                }
            }
            _ => {}
        }
    }
}

fn start(plan: Option<Box<Plan>>) -> Action {
    plan.map_or(Action::StartConfiguration(None), Action::Debug)
}

fn attach_plan() -> Box<Plan> {
    Box::new(Plan {
        target: Target::Attach(None),
        ..Plan::default()
    })
}

/// The folder whose files and breakpoints go with a program: the current one if the program is
/// inside it or comes from `PATH`, as an interpreter does, else the program's own.
pub fn folder_for(program: &Path) -> Option<PathBuf> {
    let current = std::env::current_dir().ok()?;
    let own = std::path::absolute(program)
        .ok()?
        .parent()?
        .canonicalize()
        .ok()?;
    Some(if own.starts_with(&current) && current.parent().is_some() {
        current
    } else {
        own
    })
}
