//! All the sessions, their diagnoses, and the breakpoints, watches and sources that they share.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, SystemTime};

use super::breakpoints::Breakpoints;
use super::debugging::News;
use super::sources::Sources;
use super::triage::{Diagnosis, Sampling};
use super::{Event, Session, SessionAction, SessionId};
use crate::diagnosis::{Hang, Report};
use crate::host::{Prompts, Wake};
use crate::model::{
    Breakpoint, Catches, FocusTarget, Machine, Plan, SourceLine, StopReason, Target, Trigger,
};
use crate::source::gdb::{BreakpointSet, Request, SourcePaths};

/// A dump is compared with so many that were open before it.
const DUMPS_KEPT: usize = 8;

/// A change to what the sessions share.
#[derive(Clone, Debug)]
pub enum Edit {
    /// Adds it, or replaces the one with its trigger.
    SetBreakpoint(Breakpoint),
    RemoveBreakpoint(Trigger),
    ToggleBreakpoint(SourceLine),
    SetAllBreakpoints(Vec<Breakpoint>),
    SetCatches(Catches),
    AddWatch(String),
    SetAllWatches(Vec<String>),
    ToggleHex,
}

pub struct Sessions {
    list: Vec<Session>,
    active: Option<SessionId>,
    started: u64,
    diagnoses: HashMap<SessionId, Diagnosis>,
    pub(super) skips_diagnoses: bool,
    samplings: HashMap<SessionId, Sampling>,
    dumped_hangs: Vec<Hang>,
    /// Nobody watches: each attach is sampled, and it is for the client to compare dumps.
    pub(super) is_batch: bool,
    breakpoints: Breakpoints,
    catches: Catches,
    watches: Vec<String>,
    /// Whether integers are shown in hexadecimal.
    pub hex: bool,
    pub sources: Sources,
    /// From the command line. It wins over a configuration's.
    pub forced_debugger: Option<PathBuf>,
    /// The user's choice on this machine, for plans that name none.
    pub preferred_debugger: Option<PathBuf>,
    /// For plans that name no other.
    pub machine: Machine,
    pub prompts: Prompts,
    pub wake: Wake,
    woken: mpsc::Receiver<()>,
}

impl Sessions {
    pub(super) fn new(
        machine: Machine,
        forced_debugger: Option<PathBuf>,
        prompts: Prompts,
        wake_client: Wake,
    ) -> Self {
        let (waker, woken) = mpsc::sync_channel(1);
        let wake: Wake = Arc::new(move || {
            let _ = waker.try_send(());
            wake_client();
        });
        Self {
            list: Vec::new(),
            active: None,
            started: 0,
            diagnoses: HashMap::new(),
            skips_diagnoses: false,
            samplings: HashMap::new(),
            dumped_hangs: Vec::new(),
            is_batch: false,
            breakpoints: Breakpoints::default(),
            catches: Catches::default(),
            watches: Vec::new(),
            hex: false,
            sources: Sources::new(wake.clone()),
            forced_debugger,
            preferred_debugger: None,
            machine,
            prompts,
            wake,
            woken,
        }
    }

    /// An ended session stays, with its output, until the next one starts.
    pub fn all(&self) -> &[Session] {
        &self.list
    }

    pub fn get(&self, id: SessionId) -> Option<&Session> {
        self.list.iter().find(|session| session.id == id)
    }

    /// The one that the panels show.
    pub fn active(&self) -> Option<&Session> {
        self.get(self.active?)
    }

    pub(super) fn activate(&mut self, id: SessionId) {
        self.active = self.get(id).map(|session| session.id).or(self.active);
    }

    pub fn breakpoints(&self) -> &Breakpoints {
        &self.breakpoints
    }

    /// A live session's can be more than the user's own: its configuration adds to them.
    pub fn catches(&self) -> Catches {
        let live = self.active().filter(|session| session.is_live());
        live.map_or(self.catches, |session| session.catches)
    }

    pub fn watches(&self) -> &[String] {
        &self.watches
    }

    /// Of the stop that the session is at.
    pub fn diagnosis(&self, id: SessionId) -> Option<&Diagnosis> {
        let epoch = self.get(id)?.epoch()?;
        (self.diagnoses.get(&id)).filter(|diagnosis| diagnosis.epoch == epoch)
    }

    /// Whether the session is about to run on for a moment, or does.
    pub fn is_sampling(&self, id: SessionId) -> bool {
        let is_live = self.get(id).is_some_and(Session::is_live);
        is_live && self.samplings.get(&id).is_some_and(Sampling::is_under_way)
    }

    /// The report that its samples started from.
    pub(super) fn first_sample(&self, id: SessionId) -> Option<&Report> {
        Some(&self.samplings.get(&id)?.first)
    }

    /// Lets a stopped program run on for moments, to see what moves.
    pub(super) fn take_samples(&mut self, id: SessionId) {
        let stop = self.get(id).zip(self.diagnosis(id));
        let sampling = stop.and_then(|(session, diagnosis)| Sampling::start(session, diagnosis));
        self.samplings.extend(sampling.map(|it| (id, it)));
    }

    /// A plan's "local" stands for the engine's own machine, which `--ssh` may have moved.
    pub fn machine_for<'a>(&'a self, planned: &'a Machine) -> &'a Machine {
        match planned {
            Machine::Local => &self.machine,
            other => other,
        }
    }

    pub(super) fn debugger_for(
        &self,
        machine: &Machine,
        planned: Option<PathBuf>,
    ) -> Option<PathBuf> {
        let preferred = self.preferred_debugger.clone();
        let preferred = preferred.filter(|_| *machine == Machine::Local);
        self.forced_debugger.clone().or(planned).or(preferred)
    }

    /// The processes of a machine that a live session debugs.
    pub fn debugged_on(&self, machine: &Machine) -> impl Iterator<Item = (u32, SessionId)> {
        let there =
            (self.list.iter()).filter(move |it| it.is_live() && it.plan.machine == *machine);
        there.filter_map(|session| match session.plan.target {
            Target::Attach(pid) => Some((pid?, session.id)),
            Target::Launch => Some((session.pid()?, session.id)),
            Target::Dump(_) | Target::Server(_) => None,
        })
    }

    /// Starts a session beside the live ones, and makes it the active one.
    pub(super) fn start(&mut self, mut plan: Plan) -> SessionId {
        plan.machine = self.machine_for(&plan.machine).clone();
        plan.debugger = self.debugger_for(&plan.machine, plan.debugger);
        self.list.retain(Session::is_live);
        (self.samplings).retain(|id, _| self.list.iter().any(|it| it.id == *id));
        self.started += 1;
        let id = SessionId(self.started);
        let (prompts, wake) = (self.prompts.clone(), self.wake.clone());
        let session = Session::start(id, plan, self.breakpoint_set(self.catches), prompts, wake);
        self.list.push(session);
        self.active = Some(id);
        id
    }

    /// Removes a session that has ended.
    pub(super) fn dismiss(&mut self, id: SessionId) {
        self.list
            .retain(|session| session.id != id || session.is_live());
        if self.active().is_none() {
            self.active = self.list.last().map(|session| session.id);
        }
    }

    pub(super) fn act(&mut self, id: SessionId, action: SessionAction) {
        if let Some(diagnosis) = self.diagnoses.get_mut(&id) {
            diagnosis.may_sample = false;
        }
        (self.samplings).retain(|&own, sampling| own != id || sampling.give_way(&action));
        self.pass_on(id, action);
    }

    fn pass_on(&mut self, id: SessionId, action: SessionAction) {
        if let Some(session) = self.list.iter_mut().find(|session| session.id == id) {
            session.act(action);
        }
    }

    pub(super) fn act_on_active(&mut self, action: SessionAction) {
        if let Some(id) = self.active {
            self.act(id, action);
        }
    }

    pub(super) fn act_where(&mut self, is_meant: fn(&Session) -> bool, action: &SessionAction) {
        let meant = self.list.iter().filter(|session| is_meant(session));
        for id in Vec::from_iter(meant.map(|session| session.id)) {
            self.act(id, action.clone());
        }
    }

    /// Unless the user has moved the focus since the stop.
    pub(super) fn focus_culprit(&mut self, id: SessionId) {
        if let Some(focus) = self.get(id).and_then(|session| Some(session.view()?.focus))
            && let Some(diagnosis) = self.diagnoses.get_mut(&id)
            && let Some(culprit) = diagnosis.take_culprit(focus)
        {
            self.pass_on(id, SessionAction::Focus(FocusTarget::Thread(culprit)));
        }
    }

    pub(super) fn edit(&mut self, edit: Edit) {
        match edit {
            Edit::AddWatch(expression) => {
                if !self.watches.contains(&expression) {
                    self.watches.push(expression);
                }
                return;
            }
            Edit::SetAllWatches(watches) => return self.watches = watches,
            Edit::ToggleHex => return self.hex ^= true,
            Edit::SetBreakpoint(breakpoint) => self.breakpoints.set(breakpoint),
            Edit::RemoveBreakpoint(trigger) => self.breakpoints.remove(&trigger),
            Edit::SetAllBreakpoints(all) => self.breakpoints.replace_all(all),
            Edit::ToggleBreakpoint(line) => {
                let trigger = Trigger::Line(line);
                match self.breakpoints.find(&trigger) {
                    Some(_) => self.breakpoints.remove(&trigger),
                    None => self.breakpoints.set(Breakpoint::new(trigger)),
                }
            }
            Edit::SetCatches(catches) => {
                self.catches = catches;
                for session in &mut self.list {
                    session.catches = catches;
                }
            }
        }
        self.send_breakpoints(|_| true);
    }

    /// A program that runs is interrupted for it.
    fn send_breakpoints(&mut self, is_meant: impl Fn(&Session) -> bool) {
        for index in 0..self.list.len() {
            let mut set = self.breakpoint_set(self.list[index].catches);
            let session = &mut self.list[index];
            session.moved_lines.as_built(&mut set.breakpoints);
            if is_meant(session) {
                session.request(Request::SetBreakpoints(set));
            }
        }
    }

    /// `moves` has the new number of each line of `file`, which was written at `edited`.
    pub(super) fn follow_edit(&mut self, file: &Path, moves: &[u32], edited: SystemTime) {
        let count = self.breakpoints.all().len();
        let has_changed = self.breakpoints.follow(file, moves);
        let has_lost_one = self.breakpoints.all().len() < count;
        // An edit from before a session is taken to be built in.
        let has_old_lines = |session: &Session| session.began < edited && !moves.is_empty();
        for session in self.list.iter_mut().filter(|it| has_old_lines(it)) {
            session.moved_lines.note(file, moves);
        }
        self.send_breakpoints(|it| has_lost_one || has_changed && !has_old_lines(it));
    }

    /// Lists what the console of a session has done, once the user's file for it is found.
    fn list_typed(&mut self, index: usize) -> Option<()> {
        let session = &mut self.list[index];
        let mut breakpoint = session.typed.first()?.breakpoint.clone();
        let listed = (session.typed[0].listed).and_then(|id| {
            (self.breakpoints.all().iter()).find_map(|it| (it.0 == id).then_some(&it.1.trigger))
        });
        match (listed, &mut breakpoint.trigger) {
            (Some(listed), trigger) => trigger.clone_from(listed),
            (None, Trigger::Line(at)) => {
                let found = self.sources.resolve(&session.info()?.host, &at.file)?;
                at.file = found.file().map_or(at.file.clone(), |it| it.path.clone());
            }
            (None, _) => {}
        }
        let (typed, as_built) = (session.typed.remove(0), breakpoint.trigger.clone());
        if let (None, Trigger::Line(at)) = (listed, &mut breakpoint.trigger) {
            at.line = session.moved_lines.line_now(&at.file, at.line);
        }
        let trigger = breakpoint.trigger.clone();
        if typed.is_deleted {
            self.breakpoints.remove(&trigger);
        } else {
            self.breakpoints.set(breakpoint);
            let (id, _) = self.breakpoints.find(&trigger)?;
            if typed.listed != Some(*id) {
                session.request(Request::Listed(typed.number, *id, as_built));
            }
        }
        let id = session.id;
        self.send_breakpoints(|it| it.id != id);
        Some(())
    }

    fn breakpoint_set(&self, catches: Catches) -> BreakpointSet {
        let breakpoints = self.breakpoints.all().to_vec();
        let files = breakpoints
            .iter()
            .filter_map(|(_, it)| Some(&it.line()?.file));
        let mapped = files.map(|file| (file.clone(), self.sources.to_debugger(file)));
        BreakpointSet {
            paths: SourcePaths {
                built_as: mapped.filter(|(own, built)| own != built).collect(),
                project: self.sources.folder().map(Path::to_owned),
            },
            breakpoints,
            catches,
        }
    }

    /// Applies what the backends have sent. Call it after each wake, before reading.
    pub(super) fn poll(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        for session in &mut self.list {
            for news in session.poll() {
                match news {
                    News::Ready => {
                        if let Some(info) = session.info()
                            && let Some(file) = &info.file
                        {
                            self.sources.note_program(&info.host, file);
                        }
                    }
                    News::Stopped => events.push(Event::Stopped(session.id)),
                    News::Note(note) => events.push(Event::Warning(note)),
                    News::Ended => events.push(Event::Ended(session.id)),
                }
            }
        }
        for index in 0..self.list.len() {
            while self.list_typed(index).is_some() {}
        }
        self.diagnose(&mut events);
        self.sample();
        events
    }

    fn diagnose(&mut self, events: &mut Vec<Event>) {
        let mut earlier = std::mem::take(&mut self.diagnoses);
        for session in self.list.iter().filter(|_| !self.skips_diagnoses) {
            let known =
                (earlier.remove(&session.id)).filter(|it| Some(it.epoch) == session.epoch());
            let start = || {
                let mut diagnosis = Diagnosis::start(session)?;
                let sampling = self.samplings.get_mut(&session.id);
                diagnosis.earlier = match session.can_resume() {
                    true => Vec::from_iter(sampling.and_then(|it| it.on_stop(session))),
                    false => self.dumped_hangs.clone(),
                };
                diagnosis.may_sample = session.reason() == Some(&StopReason::Attached);
                Some(diagnosis)
            };
            if let Some(mut diagnosis) = known.or_else(start) {
                let is_new = diagnosis.poll(session, &self.sources);
                if is_new && !session.can_resume() && !self.is_batch {
                    self.dumped_hangs.extend(diagnosis.hang().cloned());
                    (self.dumped_hangs).drain(..self.dumped_hangs.len().saturating_sub(DUMPS_KEPT));
                }
                events.extend(is_new.then_some(Event::Diagnosed(session.id)));
                self.diagnoses.insert(session.id, diagnosis);
            }
        }
    }

    /// A process that was running a moment ago is sampled unasked. A pause stays where it is.
    fn sample(&mut self) {
        let mut wanted = Vec::new();
        for (&id, diagnosis) in self.diagnoses.iter_mut().filter(|it| it.1.is_whole) {
            let is_wanted =
                |it: &Hang| it.wants_sample() && (self.is_batch || !it.waits.is_empty());
            let may =
                std::mem::take(&mut diagnosis.may_sample) && self.breakpoints.all().is_empty();
            wanted.extend((may && diagnosis.hang().is_some_and(is_wanted)).then_some(id));
        }
        wanted.into_iter().for_each(|id| self.take_samples(id));
        for session in &mut self.list {
            if let Some(sampling) = self.samplings.get_mut(&session.id) {
                sampling.poll(session, self.diagnoses.get(&session.id), &self.wake);
            }
        }
    }

    /// Blocks until there is something to poll, or `limit` has passed.
    pub(super) fn sleep(&self, limit: Duration) {
        let _ = self.woken.recv_timeout(limit);
    }
}

/// The debuggers end side by side. Each session then waits for its own.
impl Drop for Sessions {
    fn drop(&mut self) {
        for session in &mut self.list {
            session.act(SessionAction::End);
        }
    }
}
