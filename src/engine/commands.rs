//! What a client can ask of the engine.

use std::path::PathBuf;

use super::project::ProjectAction;
use super::runs::RunKind;
use super::{Edit, SessionAction, SessionId};
use crate::model::{Plan, Problem, ProcessInfo, Target};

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
    /// The active session. A configuration goes through its build again.
    Restart,
    /// Ends the active session, and a start that is under way.
    Stop,
    /// Asks for [`super::Event::PickProcess`], with a pid or a name to look for.
    Attach(Option<String>),
    /// The answer to that event.
    AttachTo(Box<Plan>, Vec<ProcessInfo>),
    Demo,
    LiveDemo,

    /// For the active session.
    Session(SessionAction),
    SessionOf(SessionId, SessionAction),
    AllSessions(SessionAction),
    Activate(SessionId),
    /// Removes a session that has ended.
    Dismiss(SessionId),
    Edit(Edit),
    Project(ProjectAction),
    /// `None` is the first one found.
    PreferDebugger(Option<PathBuf>),
    /// Keeps a client's own value for its next start.
    SaveSetting(String, serde_json::Value),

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
