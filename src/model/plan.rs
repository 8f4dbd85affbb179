//! What to debug and how: a launch configuration or a command line, fully resolved.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{EnvChange, Machine, Server};
use crate::text::{file_name, named};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The session's title.
    pub name: String,
    pub target: Target,
    /// Where the debugger itself runs. Every path of the plan but `log_file` is on that machine.
    pub machine: Machine,
    /// A dump or an attached process needs none.
    pub program: Option<PathBuf>,
    pub arguments: Arguments,
    pub cwd: Option<PathBuf>,
    /// For the program and for the debugger, applied in order.
    pub environment: Vec<EnvChange>,
    pub debugger: Option<PathBuf>,
    pub debugger_arguments: Vec<String>,
    /// Sent before the program is loaded.
    pub early_commands: Vec<SetupCommand>,
    /// Sent after that.
    pub setup_commands: Vec<SetupCommand>,
    /// The dump is an ordinary core file of `program`, which only the debugger reads.
    pub is_host_core: bool,
    pub stop_at_entry: bool,
    pub break_on_launch: bool,
    pub recording: Recording,
    pub on_api_error: Option<OnApiError>,
    pub sysroot: Option<PathBuf>,
    pub library_search_path: Vec<PathBuf>,
    pub log_file: Option<PathBuf>,
    pub verbose_logging: bool,
    pub pre_launch_task: Option<String>,
    pub post_debug_task: Option<String>,
    /// The compound whose sessions are all stopped with this one.
    pub stops_with: Option<String>,
}

impl Plan {
    /// With no configuration. A dump is named after its file.
    pub fn of(target: Target) -> Self {
        let name = match &target {
            Target::Dump(dump) => file_name(dump),
            _ => String::new(),
        };
        Self {
            name,
            target,
            ..Self::default()
        }
    }

    /// The Python file among the arguments.
    pub fn script(&self) -> Option<PathBuf> {
        let words = match &self.arguments {
            Arguments::Literal(words) => words.clone(),
            Arguments::Shell(text) => shlex::split(text)?,
        };
        let name = words.iter().find(|word| word.ends_with(".py"))?;
        Some(self.cwd.clone().unwrap_or_default().join(name))
    }

    /// For a program or a dump with no configuration. The backend tells them apart by content.
    pub fn for_file(path: PathBuf, arguments: Arguments) -> Self {
        Self {
            name: file_name(&path),
            program: Some(path),
            arguments,
            ..Self::default()
        }
    }
}

/// How many bytes [`is_host_core`] needs.
pub const ELF_HEAD_BYTES: usize = 20;

/// Whether a file begins as an ELF core of any processor but a GPU.
pub fn is_host_core(head: &[u8]) -> bool {
    const CUDA: u8 = 190;
    matches!(head, [0x7f, b'E', b'L', b'F', .., 4, 0, machine, 0] if *machine != CUDA)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Target {
    #[default]
    Launch,
    /// Without a pid, the user has yet to pick the process.
    Attach(Option<u32>),
    Dump(PathBuf),
    Server(Box<Server>),
}

/// Whether a launched program gets the flight recorder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Recording {
    Off,
    #[default]
    On,
    /// With guard pages.
    Guarded,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Arguments {
    /// Each element reaches `argv` as it is.
    Literal(Vec<String>),
    /// Text for a shell: quotes and `< file` work.
    Shell(String),
}

impl Default for Arguments {
    fn default() -> Self {
        Self::Literal(Vec::new())
    }
}

/// A CLI or MI line that the user wants sent to the debugger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetupCommand {
    pub text: String,
    pub ignore_failures: bool,
}

named! {
    /// What the debugger does when a CUDA API call fails.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub enum OnApiError {
        Hide = "hide",
        Ignore = "ignore",
        Stop = "stop",
    }
}

/// A debugger that was found on a machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DebuggerPath {
    pub program: PathBuf,
    /// Folders to add to its `PATH`: it runs cuobjdump and nvdisasm to show SASS.
    pub tool_folders: Vec<PathBuf>,
}
