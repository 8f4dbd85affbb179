//! What a client can ask of the engine.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::project::ProjectAction;
use super::runs::RunKind;
use super::triage::Inputs;
use super::{Edit, Engine, Event, PREFERRED_DEBUGGER, SessionAction, SessionId};
use crate::diagnosis::job::RankReport;
use crate::model::{JobRequest, Plan, Problem, ProcessInfo, Target};
use crate::workspace::OpenFile;

/// One that does not fit the moment is ignored.
#[derive(Clone, Debug)]
pub enum Command {
    OpenFolder(PathBuf),
    /// Debugs a program or a dump, and opens the folder that goes with it unless one is open.
    OpenFile(Box<Plan>),
    /// Opens a dump in place of those that are open.
    OpenDump(PathBuf),
    /// Starts a session beside the live ones.
    Debug(Box<Plan>),
    /// Starts the chosen configuration, or what was last debugged without one.
    Start,
    /// For `--config NAME`, which needs no trust.
    StartNamed(String),
    /// The active session, live or not. A configuration goes through its build again.
    Restart,
    /// Ends the active session, and a start that is under way.
    Stop,
    /// Asks for [`Event::PickProcess`], with a pid or a name to look for.
    Attach(Option<String>),
    /// The answer to that event.
    AttachTo(Box<Plan>, Vec<ProcessInfo>),
    Demo,
    LiveDemo,

    /// For the active session.
    Session(SessionAction),
    SessionOf(SessionId, SessionAction),
    AllSessions(SessionAction),
    /// Lets a paused program run on for moments, to tell slow from stuck.
    TakeSamples(SessionId),
    Activate(SessionId),
    /// Removes a session that has ended.
    Dismiss(SessionId),
    Edit(Edit),
    Project(ProjectAction),
    /// `None` is the first one found.
    PreferDebugger(Option<PathBuf>),
    /// Keeps a client's own value for its next start.
    SaveSetting(String, serde_json::Value),
    /// Keeps them with the open folder.
    SaveOpenFiles(Vec<OpenFile>),

    /// Builds what `Start` would start, and runs it outside the debugger.
    Run(RunKind),
    /// Ends the active session, and runs its program outside the debugger.
    Rerun(RunKind),
    /// What the run has found so far is kept.
    StopRun,
    /// For a run that hangs. The driver ends it after the dump.
    RequestDump,
    /// Forgets a run that has ended.
    DismissRun,
    /// Debugs the sanitized program up to the thread and the line of this finding.
    RunToFinding(Box<Problem>),
    /// After a stop on the way there.
    ResumeToFinding,
    DismissFinding,
    /// The active session, with the settings that its Python frameworks lack.
    RestartWithPythonSettings,
    DismissPythonSettings,

    /// Diagnoses each process, dump, or folder's dumps, away from the client's sessions.
    Triage(Vec<Target>),
    TriageFolder(PathBuf),
    /// For a folder that may be a project like any other. Nothing is said if it holds no dump.
    TriageIfDumps(PathBuf),

    /// Looks at all the ranks of a job, in place of the last one.
    ReadJob(JobRequest),
    /// What has been read so far is kept.
    StopReadingJob,
    /// Shows reports that were made elsewhere as a job.
    MergeReports(Vec<Arc<RankReport>>),
    /// Starts a session on a rank of that job, by its node and its pid.
    AttachToRank(String, u32),
}

impl Engine {
    pub fn send(&mut self, command: impl Into<Command>) {
        let (sessions, runs) = (&mut self.sessions, &mut self.runs);
        match command.into() {
            Command::OpenFolder(folder) => self.open_folder(&folder),
            Command::OpenFile(plan) => self.open_file(*plan),
            Command::OpenDump(dump) => self.open_dump(dump),
            Command::Debug(plan) => self.debug(*plan),
            Command::Start => self.start(None),
            Command::StartNamed(name) => self.launcher.start_with_consent(name),
            Command::Restart => self.restart(Vec::new()),
            Command::Stop => self.stop(),
            Command::Attach(query) => {
                let plan = Plan::of(Target::Attach(None));
                self.events.push(Event::PickProcess(Box::new(plan), query));
            }
            Command::AttachTo(plan, processes) => self.attach(&plan, &processes),
            Command::Demo => self.demo.open_dump(sessions.wake.clone()),
            Command::LiveDemo => self.demo.build_live(sessions.wake.clone()),
            Command::Session(action) => sessions.act_on_active(action),
            Command::SessionOf(id, action) => sessions.act(id, action),
            Command::AllSessions(action) => sessions.act_where(|_| true, &action),
            Command::TakeSamples(id) => sessions.take_samples(id),
            Command::Activate(id) => sessions.activate(id),
            Command::Dismiss(id) => sessions.dismiss(id),
            Command::Edit(edit) => sessions.edit(edit),
            Command::Project(action) => self.act_on_project(action),
            Command::PreferDebugger(path) => {
                let saved = path.as_deref().and_then(Path::to_str).into();
                sessions.preferred_debugger = path;
                self.send(Command::SaveSetting(PREFERRED_DEBUGGER.into(), saved));
            }
            Command::SaveSetting(key, value) => {
                (self.launcher.folder.global).update(|it| drop(it.settings.insert(key, value)));
            }
            Command::SaveOpenFiles(files) => {
                (self.launcher.folder.state).update(|it| it.open_files = files)
            }
            Command::Run(kind) => self.start(Some(kind)),
            Command::Rerun(kind) => self.rerun(kind),
            Command::StopRun => runs.outside.iter().for_each(|run| run.stop()),
            Command::RequestDump => runs.outside.iter().for_each(|run| run.request_dump()),
            Command::DismissRun => runs.forget_ended(),
            Command::RunToFinding(problem) => self.run_to_finding(&problem),
            Command::ResumeToFinding => runs.to_finding.iter().for_each(|it| it.resume(sessions)),
            Command::DismissFinding => runs.to_finding = None,
            Command::RestartWithPythonSettings if self.python.lacking.is_empty() => {}
            Command::RestartWithPythonSettings => {
                let lacking = std::mem::take(&mut self.python.lacking);
                self.restart(lacking.iter().flat_map(|it| it.settings()).collect());
            }
            Command::DismissPythonSettings => self.python.lacking.clear(),
            Command::Triage(targets) => self.batch.start(Inputs::Named(targets), sessions),
            Command::TriageFolder(folder) => self.batch.start(Inputs::Folder(folder), sessions),
            Command::TriageIfDumps(folder) => self.batch.start(Inputs::Guess(folder), sessions),
            Command::ReadJob(request) => {
                self.job.start(request, sessions);
                self.events.push(Event::JobChosen);
            }
            Command::StopReadingJob => self.job.stop(),
            Command::MergeReports(reports) => {
                self.job.merge(reports, sessions);
                self.events.push(Event::JobChosen);
            }
            Command::AttachToRank(node, pid) => {
                if let Some((plan, process)) = self.job.attach_plan(&node, pid) {
                    self.attach(&plan, &[process]);
                }
            }
        }
        self.launcher.folder.save(&self.sessions);
        (self.sessions.wake)();
    }
}

impl From<SessionAction> for Command {
    fn from(action: SessionAction) -> Self {
        Self::Session(action)
    }
}

impl From<Edit> for Command {
    fn from(edit: Edit) -> Self {
        Self::Edit(edit)
    }
}

impl From<ProjectAction> for Command {
    fn from(action: ProjectAction) -> Self {
        Self::Project(action)
    }
}
