//! What an opening, Start, Restart and an attach start, and the task that follows a session.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::project::{ProjectAction, folder_for};
use super::runs::RunKind;
use super::{Edit, Engine, Event, Kind, Session, SessionAction, SessionId};
use crate::model::{EnvChange, Machine, Plan, ProcessInfo, Target};

#[derive(Default)]
pub struct Starts {
    /// What Start starts in place of the chosen configuration.
    direct: Option<Plan>,
    /// It waits until its folder's saved breakpoints are back.
    waiting: Option<Plan>,
    /// The sessions that came from a configuration.
    configured: HashSet<SessionId>,
    /// To start again once it has ended, with whether it came from a configuration.
    restarting: Option<(SessionId, Plan, bool)>,
    /// The configuration that is being built is for this, and not for a session.
    run: Option<RunKind>,
}

impl Engine {
    /// What Start starts in place of the chosen configuration.
    pub fn direct_plan(&self) -> Option<&Plan> {
        self.starts.direct.as_ref()
    }

    pub(super) fn open_folder(&mut self, folder: &Path) {
        self.starts.direct = None;
        self.runs.findings.clear();
        self.launcher.folder.leave(&mut self.sessions);
        self.launcher.open(folder);
        self.sessions.sources.set_folder(Some(folder));
        self.events.push(Event::FolderChosen);
    }

    pub(super) fn open_file(&mut self, plan: Plan) {
        if self.sessions.sources.folder().is_none()
            && self.sessions.machine == Machine::Local
            && let Some(folder) = folder_for(&plan)
        {
            self.open_folder(&folder);
        }
        self.starts.waiting = Some(plan);
    }

    pub(super) fn open_dump(&mut self, dump: PathBuf) {
        // Each open dump holds its memory.
        (self.sessions).act_where(|it| it.kind() == Some(Kind::Dump), &SessionAction::End);
        self.debug(Plan::of(Target::Dump(dump)));
    }

    pub(super) fn act_on_project(&mut self, action: ProjectAction) {
        if matches!(action, ProjectAction::Choose(_) | ProjectAction::Save(_)) {
            self.starts.direct = None;
        }
        self.launcher.act(action);
    }

    /// With `run`, outside the debugger.
    pub(super) fn start(&mut self, run: Option<RunKind>) {
        match (self.starts.direct.clone(), run) {
            (Some(plan), None) => self.debug(plan),
            (Some(plan), Some(kind)) => self.run_outside(kind, plan),
            (None, _) => {
                self.starts.run = run;
                self.launcher.start_chosen();
            }
        }
    }

    pub(super) fn debug(&mut self, plan: Plan) {
        self.begin(plan, false);
    }

    fn begin(&mut self, plan: Plan, is_configured: bool) {
        self.starts.direct = (!is_configured).then(|| plan.clone());
        if plan.target == Target::Attach(None) {
            return self.events.push(Event::PickProcess(Box::new(plan), None));
        }
        let id = self.start_session(plan);
        (self.starts.configured).retain(|id| self.sessions.get(*id).is_some());
        self.starts.configured.extend(is_configured.then_some(id));
    }

    /// Every session starts here.
    pub(super) fn start_session(&mut self, plan: Plan) -> SessionId {
        self.runs.forget_ended();
        let id = self.sessions.start(plan);
        self.events.push(Event::Started(id));
        id
    }

    pub(super) fn attach(&mut self, plan: &Plan, processes: &[ProcessInfo]) {
        // A configuration picks again at the next Start, since these will be gone by then.
        let is_configured = (self.folder().chosen())
            .is_some_and(|it| it.name == plan.name || it.members.contains(&plan.name));
        let machine = self.sessions.machine_for(&plan.machine).clone();
        for process in processes {
            let plan = Plan {
                name: session_name(process, &machine),
                target: Target::Attach(Some(process.pid)),
                ..plan.clone()
            };
            let debugged = (self.sessions.debugged_on(&machine)).find(|it| it.0 == process.pid);
            match debugged {
                Some((_, id)) => self.sessions.activate(id),
                None => self.begin(plan, is_configured),
            }
        }
    }

    pub(super) fn stop(&mut self) {
        (self.starts.restarting, self.starts.waiting) = (None, None);
        let compound = self
            .sessions
            .active()
            .and_then(|it| it.plan.stops_with.as_ref());
        let all = self.sessions.all().iter();
        let others = all.filter(|it| compound.is_some() && it.plan.stops_with.as_ref() == compound);
        for id in Vec::from_iter(others.map(|it| it.id)) {
            self.sessions.act(id, SessionAction::End);
        }
        self.sessions.act_on_active(SessionAction::End);
        if self.launcher.is_starting() {
            self.launcher.act(ProjectAction::Cancel);
        }
    }

    /// With `settings` added to its environment, it is no longer a configuration's.
    pub(super) fn restart(&mut self, settings: Vec<EnvChange>) {
        if let Some(session) = self.sessions.active() {
            let is_configured = settings.is_empty() && self.starts.configured.contains(&session.id);
            let mut plan = session.plan.clone();
            plan.environment.extend(settings);
            self.starts.restarting = Some((session.id, plan, is_configured));
            self.sessions.act_on_active(SessionAction::End);
        }
    }

    pub(super) fn run_post_task(&mut self, ended: SessionId) {
        let task = self.sessions.get(ended).map(|it| &it.plan.post_debug_task);
        // The ranks of one attach share their configuration's task.
        let mut live = self.sessions.all().iter().filter(|it| it.is_live());
        if let Some(task @ Some(label)) = task
            && !live.any(|it| it.plan.post_debug_task == *task)
        {
            self.launcher.run_post_task(label);
        }
    }

    pub(super) fn poll_starts(&mut self) {
        let is_over = |id| !self.sessions.get(id).is_some_and(Session::is_live);
        match self.starts.restarting.take_if(|(id, ..)| is_over(*id)) {
            Some((_, plan, true)) if !matches!(plan.target, Target::Attach(_)) => {
                // The user may have chosen another one since this session started.
                (self.starts.direct, self.starts.run) = (None, None);
                self.launcher.start_again(plan);
            }
            Some((_, plan, is_configured)) => self.begin(plan, is_configured),
            None => {}
        }
        if let Some(plan) = self.launcher.poll(&mut self.sessions, &mut self.events) {
            match self.starts.run.take() {
                Some(kind) => {
                    // Only one program runs outside at a time, so of a compound the first.
                    self.launcher.act(ProjectAction::Dismiss);
                    self.run_outside(kind, plan);
                }
                None => self.begin(plan, true),
            }
        }
        if let Some(plan) = (self.starts.waiting).take_if(|_| !self.launcher.folder.is_opening()) {
            self.debug(plan);
        }
        if let Some((plan, breakpoint)) = self.demo.poll(&mut self.events) {
            (breakpoint.into_iter()).for_each(|it| self.sessions.edit(Edit::SetBreakpoint(it)));
            self.debug(plan);
        }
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
