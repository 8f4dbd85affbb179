//! The debugger with no window: commands go in and events come out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::advice::{MissedBreakpoints, Python};
use super::demo::Demo;
use super::events::Events;
use super::project::{Folder, Prompt, Tasks, folder_for};
use super::runs::{Findings, OutsideRun, RunKind, RunResult, RunToFinding};
use super::sources::Sources;
use super::starter::{Starter, attach_plan, dump_plan};
use super::triage::{Batch, Inputs};
use super::{Command, Edit, Event, Kind, Opening, Options, SessionAction, Sessions};
use crate::host::Wake;
use crate::model::{Machine, Plan, Problem};

const PREFERRED_DEBUGGER: &str = "debugger";

/// Nothing here blocks but the two waits. Dropping it ends its sessions, and waits for that.
pub struct Engine {
    sessions: Sessions,
    events: Events,
    starter: Starter,
    /// From the command line. They wait until the folder's saved breakpoints are back.
    waiting: Vec<Command>,
    demo: Demo,
    /// The latest one, also after its end.
    run: Option<OutsideRun>,
    findings: Findings,
    to_finding: Option<RunToFinding>,
    missed: MissedBreakpoints,
    python: Python,
    batch: Batch,
}

impl Engine {
    /// For a client that blocks in [`Self::wait`] or [`Self::wait_for_event`].
    pub fn new(options: Options) -> Self {
        Self::with_wake(options, Arc::new(|| ()))
    }

    /// `wake` is called, from any thread, when there is something to [`Self::poll`].
    pub fn with_wake(options: Options, wake: Wake) -> Self {
        let sessions = Sessions::new(&options, wake);
        let breakpoints = options.breakpoints.into_iter().map(Edit::SetBreakpoint);
        let mut engine = Self {
            starter: Starter::new(options.state_folder, sessions.wake.clone()),
            sessions,
            events: Events::default(),
            waiting: breakpoints.map(Command::Edit).collect(),
            demo: Demo::default(),
            run: None,
            findings: Findings::default(),
            to_finding: None,
            missed: MissedBreakpoints::default(),
            python: Python::default(),
            batch: Batch::default(),
        };
        let preferred = engine.settings().get(PREFERRED_DEBUGGER);
        engine.sessions.preferred_debugger = preferred.and_then(Value::as_str).map(PathBuf::from);
        engine.open(options.opening);
        engine
    }

    fn open(&mut self, opening: Opening) {
        let command = match opening {
            Opening::StartPage => return,
            Opening::Demo => Command::Demo,
            Opening::Attach(query) => Command::Attach(query),
            Opening::Folder {
                folder,
                configuration,
            } => {
                self.open_folder(&folder);
                match configuration {
                    Some(name) => Command::StartNamed(name),
                    None => return self.batch.start(Inputs::Guess(folder), &self.sessions),
                }
            }
            Opening::File(plan) => {
                self.open_folder_of(&plan);
                Command::Debug(plan)
            }
        };
        self.waiting.push(command);
    }

    fn open_folder(&mut self, folder: &Path) {
        self.starter.open_folder(folder, &mut self.sessions);
        self.findings.by_tool.clear();
        self.events.push(Event::FolderChosen);
    }

    fn open_folder_of(&mut self, plan: &Plan) {
        if self.sessions.sources.folder().is_none()
            && self.sessions.machine == Machine::Local
            && let Some(folder) = plan.program.as_deref().and_then(folder_for)
        {
            self.open_folder(&folder);
        }
    }

    pub fn send(&mut self, command: impl Into<Command>) {
        let (sessions, starter, events) = (&mut self.sessions, &mut self.starter, &mut self.events);
        match command.into() {
            Command::OpenFolder(folder) => self.open_folder(&folder),
            Command::OpenFile(plan) => {
                self.open_folder_of(&plan);
                self.send(Command::Debug(plan));
            }
            Command::OpenDump(dump) => {
                // Each open dump holds its memory.
                sessions.act_where(|it| it.kind() == Some(Kind::Dump), &SessionAction::End);
                starter.debug(dump_plan(dump), sessions, events);
            }
            Command::Debug(plan) => starter.debug(*plan, sessions, events),
            Command::Start => starter.start(sessions, events),
            Command::StartNamed(name) => starter.launcher.start_with_consent(name),
            Command::Restart => starter.restart(sessions),
            Command::Stop => starter.stop(sessions),
            Command::Attach(query) => events.push(Event::PickProcess(attach_plan(), query)),
            Command::AttachTo(plan, chosen) => starter.attach(&plan, &chosen, sessions, events),
            Command::Demo => self.demo.open_dump(sessions.wake.clone()),
            Command::LiveDemo => self.demo.build_live(sessions.wake.clone()),
            Command::Session(action) => sessions.act_on_active(action),
            Command::SessionOf(id, action) => sessions.act(id, action),
            Command::AllSessions(action) => sessions.act_where(|_| true, &action),
            Command::Activate(id) => sessions.activate(id),
            Command::Dismiss(id) => sessions.dismiss(id),
            Command::Edit(edit) => sessions.edit(edit),
            Command::Project(action) => starter.act(action),
            Command::PreferDebugger(path) => {
                let saved = path.as_deref().and_then(Path::to_str).into();
                sessions.preferred_debugger = path;
                self.send(Command::SaveSetting(PREFERRED_DEBUGGER.into(), saved));
            }
            Command::SaveSetting(key, value) => {
                (starter.launcher.folder.global).update(|it| drop(it.settings.insert(key, value)));
            }
            Command::Run(kind) => {
                if let Some(plan) = starter.prepare_run(kind) {
                    self.start_run(kind, plan);
                }
            }
            Command::Rerun(kind) => {
                if let Some(plan) = sessions.active().map(|session| session.plan.clone()) {
                    // After a fault it only holds the GPU.
                    sessions.act_on_active(SessionAction::End);
                    self.start_run(kind, plan);
                }
            }
            Command::StopRun => self.run.iter().for_each(OutsideRun::stop),
            Command::RequestDump => self.run.iter().for_each(OutsideRun::request_dump),
            Command::DismissRun => drop(self.run.take_if(|run| run.end().is_some())),
            Command::RunToFinding(problem) => {
                let sanitized = self.findings.plan.as_ref();
                RunToFinding::start(&mut self.to_finding, &problem, sanitized, sessions, events);
            }
            Command::ResumeToFinding => self.to_finding.iter().for_each(|it| it.resume(sessions)),
            Command::DismissFinding => self.to_finding = None,
            Command::RestartWithPythonSettings => {
                starter.restart_with(self.python.take_settings(), sessions, events);
            }
            Command::DismissPythonSettings => drop(self.python.take_settings()),
            Command::Triage(targets) => self.batch.start(Inputs::Named(targets), sessions),
            Command::TriageFolder(folder) => self.batch.start(Inputs::Folder(folder), sessions),
        }
        self.starter.launcher.folder.save(&self.sessions);
        (self.sessions.wake)();
    }

    fn start_run(&mut self, kind: RunKind, plan: Plan) {
        self.run = Some(OutsideRun::start(kind, plan, &self.sessions));
    }

    /// Takes in what the debuggers and the background jobs have sent, and acts on it.
    pub fn poll(&mut self) {
        self.events.forget_oldest();
        for event in self.sessions.poll() {
            self.events.push(event.clone());
            self.react(&event);
        }
        if let Some((kind, plan)) = self.starter.poll(&mut self.sessions, &mut self.events) {
            self.start_run(kind, plan);
        }
        if !self.folder().is_opening() {
            for command in std::mem::take(&mut self.waiting) {
                self.send(command);
            }
        }
        if let Some((plan, breakpoint)) = self.demo.poll(&mut self.events) {
            if let Some(breakpoint) = breakpoint {
                self.send(Edit::SetBreakpoint(breakpoint));
            }
            self.send(Command::Debug(Box::new(plan)));
        }
        self.poll_run();
        self.missed.poll(&self.sessions);
        self.python.poll(&mut self.sessions);
        self.batch.poll(&self.sessions, &mut self.events);
        self.starter.launcher.folder.save(&self.sessions);
    }

    fn react(&mut self, event: &Event) {
        let sessions = &mut self.sessions;
        match *event {
            Event::Stopped(id) => {
                // A session that the user is reading stays the active one.
                if sessions.active().is_none_or(|it| it.last_view().is_none()) {
                    sessions.activate(id);
                }
                self.to_finding.take_if(|it| !it.on_stop(id, sessions));
            }
            Event::Diagnosed(id) => sessions.focus_culprit(id),
            Event::Ended(id) => self.starter.on_end(id, sessions, &mut self.events),
            _ => {}
        }
    }

    fn poll_run(&mut self) {
        // A later session is what the user has turned to.
        self.run.take_if(|run| run.is_outdated(&self.sessions));
        let Some(run) = self.run.as_mut() else { return };
        if !run.poll(&self.sessions) {
            return;
        }
        let mut has_findings = false;
        match run.end().and_then(|end| Some(&end.as_ref().ok()?.result)) {
            Some(RunResult::Findings(tool, problems)) => {
                has_findings = !problems.is_empty();
                self.findings.by_tool.insert(tool.name(), problems.clone());
                self.findings.plan = Some(run.plan.clone());
            }
            Some(RunResult::Dumps(_, dumps)) if let [dump] = dumps.as_slice() => {
                let id = self.sessions.start(Plan {
                    machine: run.plan.machine.clone(),
                    debugger: run.plan.debugger.clone(),
                    ..dump_plan(dump.clone())
                });
                self.events.push(Event::Started(id));
                let kept = format!("The dump is kept in {}", dump.display());
                self.events.push(Event::Info(kept));
                self.run = None;
            }
            Some(RunResult::Dumps(folder, dumps)) if !dumps.is_empty() => {
                (self.batch).start(Inputs::Folder(folder.clone()), &self.sessions);
                self.run = None;
            }
            _ => {}
        }
        self.events.push(Event::RunEnded { has_findings });
    }

    /// Read them after each poll: only the latest ones are kept past the next.
    pub fn next_event(&mut self) -> Option<Event> {
        self.events.take()
    }

    /// The latest events, read or not, oldest first.
    pub fn history(&self) -> impl Iterator<Item = &Event> {
        self.events.history()
    }

    /// Blocks until `check` gives something, or `limit` has passed. It is called at each change,
    /// and may ask a session for values as a panel does.
    pub fn wait<T>(
        &mut self,
        limit: Duration,
        mut check: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let start = Instant::now();
        loop {
            self.poll();
            if let Some(found) = check(self) {
                return Some(found);
            }
            self.sessions.sleep(limit.checked_sub(start.elapsed())?);
        }
    }

    pub fn wait_for_event(&mut self, limit: Duration) -> Option<Event> {
        self.next_event()
            .or_else(|| self.wait(limit, Self::next_event))
    }

    pub fn sessions(&self) -> &Sessions {
        &self.sessions
    }

    /// Finding and reading sources changes nothing in a program.
    pub fn sources_mut(&mut self) -> &mut Sources {
        &mut self.sessions.sources
    }

    pub fn folder(&self) -> &Folder {
        &self.starter.launcher.folder
    }

    pub fn tasks(&self) -> &Tasks {
        &self.starter.launcher.tasks
    }

    pub fn settings(&self) -> &BTreeMap<String, Value> {
        &self.folder().global.get().settings
    }

    /// What a start waits for the user to decide.
    pub fn prompt(&self) -> Option<&Prompt> {
        self.starter.launcher.prompt()
    }

    /// Whether a configuration or a task is on its way to starting.
    pub fn is_starting(&self) -> bool {
        self.starter.launcher.is_starting()
    }

    /// What [`Command::Start`] starts in place of the chosen configuration.
    pub fn direct_plan(&self) -> Option<&Plan> {
        self.starter.direct()
    }

    /// Of the latest tasks, the project's files and the sanitizer's runs.
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        let found = self.findings.by_tool.values().flatten();
        (self.tasks().problems().iter())
            .chain(self.folder().problems())
            .chain(found)
    }

    pub fn demo(&self) -> &Demo {
        &self.demo
    }

    pub fn outside_run(&self) -> Option<&OutsideRun> {
        self.run.as_ref()
    }

    pub fn run_to_finding(&self) -> Option<&RunToFinding> {
        self.to_finding.as_ref()
    }

    /// Of the active session.
    pub fn missed_breakpoints(&self) -> &MissedBreakpoints {
        &self.missed
    }

    /// Of the active session.
    pub fn python(&self) -> &Python {
        &self.python
    }
}
