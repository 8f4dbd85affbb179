//! What the command line asks of the engine.

use std::path::PathBuf;

use crate::model::{Breakpoint, Machine, Plan};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub opening: Opening,
    /// Wins over a configuration's debugger.
    pub debugger: Option<PathBuf>,
    /// Where debuggers run, unless a configuration says otherwise.
    pub machine: Machine,
    pub breakpoints: Vec<Breakpoint>,
    /// Without one, nothing is remembered.
    pub state_folder: Option<PathBuf>,
    /// For measuring a read alone: a diagnosis keeps the debugger busy.
    pub skips_diagnoses: bool,
}

#[derive(Clone, Debug, Default)]
pub enum Opening {
    #[default]
    StartPage,
    Folder {
        folder: PathBuf,
        configuration: Option<String>,
    },
    /// A program or a dump.
    File(Box<Plan>),
    /// With a pid or a name, or neither.
    Attach(Option<String>),
    Demo,
}
