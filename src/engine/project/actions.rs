//! What a client can do to the open folder, and its answers to a start's questions.

use std::path::PathBuf;

use crate::model::SourceLine;
use crate::workspace::{Draft, Offer};

#[derive(Clone, Debug)]
pub enum ProjectAction {
    Choose(String),
    /// The default build task.
    Build,
    PickTask,
    RunTask(String),
    /// Ends the start that is under way, and the tasks that run.
    Cancel,
    /// Closes the prompt, and gives up its start.
    Dismiss,
    Answer(String),
    Trust,
    StartAnyway,
    Accept(Offer),
    /// Writes it into the configuration whose program is missing, and starts that.
    UseProgram(PathBuf),
    ForgetAnswers,
    Distrust,
    Save(Draft),
    Delete(Draft),
    ForgetRecent(PathBuf),
    /// What `${file}` and `${lineNumber}` stand for.
    MoveCursor(SourceLine),
}
