//! What Start, Restart and an attach start, and the task that follows a session.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::events::Events;
use super::project::{Launcher, ProjectAction};
use super::runs::RunKind;
use super::{Event, SessionAction, SessionId, Sessions};
use crate::host::Wake;
use crate::model::{EnvChange, Machine, Plan, ProcessInfo, Target};
use crate::text::file_name;

pub struct Starter {
    pub launcher: Launcher,
    /// What Start starts in place of the chosen configuration.
    direct: Option<Plan>,
    /// The live sessions that came from a configuration.
    configured: HashSet<SessionId>,
    /// To start again once it has ended.
    restarting: Option<(SessionId, Plan)>,
    /// The configuration that is being built is for this, and not for a session.
    run: Option<RunKind>,
}

impl Starter {
    pub fn new(state_folder: Option<PathBuf>, wake: Wake) -> Self {
        Self {
            launcher: Launcher::new(state_folder, wake),
            direct: None,
            configured: HashSet::new(),
            restarting: None,
            run: None,
        }
    }

    pub fn direct(&self) -> Option<&Plan> {
        self.direct.as_ref()
    }

    pub fn open_folder(&mut self, folder: &Path, sessions: &mut Sessions) {
        self.direct = None;
        self.launcher.folder.leave(sessions);
        self.launcher.open(folder);
        sessions.sources.set_folder(Some(folder));
    }

    pub fn act(&mut self, action: ProjectAction) {
        if matches!(action, ProjectAction::Choose(_) | ProjectAction::Save(_)) {
            self.direct = None;
        }
        self.launcher.act(action);
    }

    pub fn start(&mut self, sessions: &mut Sessions, events: &mut Events) {
        match self.direct.clone() {
            Some(plan) => self.debug(plan, sessions, events),
            None => self.build(None),
        }
    }

    /// The plan at once, unless it is a configuration's: then [`Self::poll`] gives it.
    pub fn prepare_run(&mut self, kind: RunKind) -> Option<Plan> {
        if self.direct.is_none() {
            self.build(Some(kind));
        }
        self.direct.clone()
    }

    fn build(&mut self, run: Option<RunKind>) {
        self.run = run;
        self.launcher.start_chosen();
    }

    pub fn debug(&mut self, plan: Plan, sessions: &mut Sessions, events: &mut Events) {
        self.begin(plan, false, sessions, events);
    }

    fn begin(
        &mut self,
        plan: Plan,
        is_configured: bool,
        sessions: &mut Sessions,
        events: &mut Events,
    ) {
        if plan.target == Target::Attach(None) {
            return events.push(Event::PickProcess(Box::new(plan), None));
        }
        self.direct = (!is_configured).then(|| plan.clone());
        let id = sessions.start(plan);
        self.configured.extend(is_configured.then_some(id));
        events.push(Event::Started(id));
    }

    pub fn attach(
        &mut self,
        plan: &Plan,
        processes: &[ProcessInfo],
        sessions: &mut Sessions,
        events: &mut Events,
    ) {
        // A configuration picks again at the next Start, since these will be gone by then.
        let chosen = self.launcher.folder.chosen();
        let is_configured = chosen.is_some_and(|it| it.name == plan.name);
        let machine = sessions.machine_for(&plan.machine).clone();
        for process in processes {
            let debugged = sessions
                .debugged_on(&machine)
                .find(|it| it.0 == process.pid);
            if let Some((_, id)) = debugged {
                sessions.activate(id);
                continue;
            }
            let plan = Plan {
                name: session_name(process, &machine),
                target: Target::Attach(Some(process.pid)),
                ..plan.clone()
            };
            self.begin(plan, is_configured, sessions, events);
        }
    }

    pub fn stop(&mut self, sessions: &mut Sessions) {
        self.restarting = None;
        sessions.act_on_active(SessionAction::End);
        if self.launcher.is_starting() {
            self.launcher.act(ProjectAction::Cancel);
        }
    }

    pub fn restart(&mut self, sessions: &mut Sessions) {
        let live = sessions.active().filter(|session| session.is_live());
        self.restarting = live.map(|session| (session.id, session.plan.clone()));
        sessions.act_on_active(SessionAction::End);
    }

    /// Restarts the active session's own plan, with more in its environment.
    pub fn restart_with(
        &mut self,
        environment: Vec<EnvChange>,
        sessions: &mut Sessions,
        events: &mut Events,
    ) {
        let Some(session) = sessions.active() else {
            return;
        };
        let mut plan = session.plan.clone();
        plan.environment.extend(environment);
        if !session.is_live() {
            return self.debug(plan, sessions, events);
        }
        self.configured.remove(&session.id);
        self.restarting = Some((session.id, plan));
        sessions.act_on_active(SessionAction::End);
    }

    pub fn on_end(&mut self, ended: SessionId, sessions: &mut Sessions, events: &mut Events) {
        let task = sessions.get(ended).map(|it| &it.plan.post_debug_task);
        // The ranks of one attach share their configuration's task.
        let mut live = sessions.all().iter().filter(|it| it.is_live());
        if let Some(task @ Some(label)) = task
            && !live.any(|it| it.plan.post_debug_task == *task)
        {
            self.launcher.run_post_task(label);
        }
        let is_configured = self.configured.remove(&ended);
        let Some((_, plan)) = self.restarting.take_if(|(id, _)| *id == ended) else {
            return;
        };
        if is_configured && !matches!(plan.target, Target::Attach(_)) {
            // The user may have chosen another one since this session started.
            self.launcher.act(ProjectAction::Choose(plan.name));
            self.build(None);
        } else {
            self.begin(plan, is_configured, sessions, events);
        }
    }

    /// Gives a configuration that is built for a run outside the debugger.
    pub fn poll(
        &mut self,
        sessions: &mut Sessions,
        events: &mut Events,
    ) -> Option<(RunKind, Plan)> {
        let plan = self.launcher.poll(sessions, events)?;
        if let Some(kind) = self.run.take() {
            return Some((kind, plan));
        }
        self.direct = None;
        self.begin(plan, true, sessions, events);
        None
    }
}

pub fn attach_plan() -> Box<Plan> {
    Box::new(Plan {
        target: Target::Attach(None),
        ..Plan::default()
    })
}

pub fn dump_plan(dump: PathBuf) -> Plan {
    Plan {
        name: file_name(&dump),
        target: Target::Dump(dump),
        ..Plan::default()
    }
}

/// `Rank 3: python (4711 on node7)`
fn session_name(process: &ProcessInfo, machine: &Machine) -> String {
    let ProcessInfo { pid, rank, .. } = process;
    let rank = rank.map_or(String::new(), |rank| format!("Rank {rank}: "));
    let name = process.name.replace(char::is_control, " ");
    match machine {
        Machine::Local => format!("{rank}{name} ({pid})"),
        _ => format!("{rank}{name} ({pid} on {})", machine.label()),
    }
}
