//! All the sessions of a window, and the breakpoints, watches and sources that they share.

use std::path::PathBuf;

use super::breakpoints::Breakpoints;
use super::debugging::News;
use super::sources::Sources;
use super::{Options, Session, SessionAction, SessionId};
use crate::host::{Prompts, Wake};
use crate::model::{Breakpoint, Catches, Machine, Plan, SourceLine, Trigger};
use crate::source::gdb::{BreakpointSet, Request};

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
}

/// What [`Sessions::poll`] saw happen.
#[derive(Clone, Debug)]
pub enum Change {
    Stopped(SessionId),
    Ended(SessionId),
    Note(String),
}

pub struct Sessions {
    list: Vec<Session>,
    active: Option<SessionId>,
    next_id: u64,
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
}

impl Sessions {
    pub fn new(options: &Options, wake: Wake) -> Self {
        Self {
            list: Vec::new(),
            active: None,
            next_id: 0,
            breakpoints: Breakpoints::default(),
            catches: Catches::default(),
            watches: Vec::new(),
            hex: false,
            sources: Sources::new(wake.clone()),
            forced_debugger: options.debugger.clone(),
            preferred_debugger: None,
            machine: options.machine.clone(),
            prompts: Prompts::new(wake.clone()),
            wake,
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

    pub fn activate(&mut self, id: SessionId) {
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

    /// Starts a session beside the live ones, and makes it the active one.
    pub fn start(&mut self, mut plan: Plan) -> SessionId {
        if plan.machine == Machine::Local {
            plan.machine = self.machine.clone();
        }
        let preferred = self.preferred_debugger.clone();
        let preferred = preferred.filter(|_| plan.machine == Machine::Local);
        plan.debugger = self.forced_debugger.clone().or(plan.debugger).or(preferred);
        self.list.retain(Session::is_live);
        self.next_id += 1;
        let id = SessionId(self.next_id);
        let (prompts, wake) = (self.prompts.clone(), self.wake.clone());
        let session = Session::start(id, plan, self.stops(self.catches), prompts, wake);
        self.list.push(session);
        self.active = Some(id);
        id
    }

    /// Removes a session that has ended.
    pub fn dismiss(&mut self, id: SessionId) {
        self.list
            .retain(|session| session.id != id || session.is_live());
        if self.active().is_none() {
            self.active = self.list.last().map(|session| session.id);
        }
    }

    pub fn act(&mut self, id: SessionId, action: SessionAction) {
        if let Some(session) = self.list.iter_mut().find(|session| session.id == id) {
            session.act(action);
        }
    }

    pub fn edit(&mut self, edit: Edit) {
        match edit {
            Edit::AddWatch(expression) => {
                if !self.watches.contains(&expression) {
                    self.watches.push(expression);
                }
                return;
            }
            Edit::SetAllWatches(watches) => return self.watches = watches,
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
        for session in &self.list {
            session.request(Request::SetBreakpoints(self.stops(session.catches)));
        }
    }

    fn stops(&self, catches: Catches) -> BreakpointSet {
        let breakpoints = self.breakpoints.all().to_vec();
        let files = breakpoints
            .iter()
            .filter_map(|(_, it)| Some(&it.line()?.file));
        let mapped = files.map(|file| (file.clone(), self.sources.to_debugger(file)));
        BreakpointSet {
            mappings: mapped.filter(|(own, built)| own != built).collect(),
            breakpoints,
            catches,
        }
    }

    /// Applies what the backends have sent. Call it after each wake, before reading.
    pub fn poll(&mut self) -> Vec<Change> {
        let mut changes = Vec::new();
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
                    News::Stopped => changes.push(Change::Stopped(session.id)),
                    News::Note(note) => changes.push(Change::Note(note)),
                    News::Ended => changes.push(Change::Ended(session.id)),
                }
            }
        }
        changes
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
