//! The arguments that say what the window opens.

use std::path::{Path, PathBuf};

use crate::engine::{Command, Edit, Options};
use crate::model::{Arguments, Breakpoint, Machine, Plan, SourceLine, Trigger};
use crate::workspace::{default_state_folder, is_workspace_file};

#[derive(clap::Args)]
#[group(id = "window")]
pub struct Args {
    /// A project folder or .code-workspace file, a program to run, or a GPU core dump
    #[arg(value_name = "FOLDER|PROGRAM|DUMP")]
    pub target: Option<PathBuf>,

    /// The program's arguments; put -- before them if the first begins with a dash
    #[arg(value_name = "ARGS", trailing_var_arg = true)]
    arguments: Vec<String>,

    /// Start this configuration of the folder's .vscode/launch.json
    #[arg(long, value_name = "NAME", conflicts_with = "arguments")]
    config: Option<String>,

    /// Attach to a process, or open the picker
    #[arg(long, value_name = "PID|NAME", conflicts_with_all = ["config", "arguments"])]
    attach: Option<Option<String>>,

    #[command(flatten)]
    ranks: super::job::Args,

    /// Open a recorded kernel crash; needs no GPU
    #[arg(long, conflicts_with_all = ["target", "config", "attach", "ssh"])]
    demo: bool,

    /// Set a breakpoint; may be repeated
    #[arg(long = "break", short = 'b', value_name = "FILE:LINE|FUNCTION")]
    breakpoints: Vec<String>,

    /// Write the conversation with the debugger to this file, for a program or a dump
    #[arg(
        long,
        value_name = "FILE",
        requires = "target",
        conflicts_with = "config"
    )]
    log_file: Option<PathBuf>,
}

impl Args {
    pub fn complete(self, options: Options) -> Result<Options, String> {
        let breakpoints = self.breakpoints.iter().map(|text| read_breakpoint(text));
        let mut commands = Vec::from_iter(breakpoints.map(|it| Edit::SetBreakpoint(it).into()));
        commands.extend(self.opening(&options.machine)?);
        Ok(Options {
            commands,
            state_folder: default_state_folder(),
            ..options
        })
    }

    fn opening(self, machine: &Machine) -> Result<Vec<Command>, String> {
        if let Some(request) = self.ranks.request() {
            if self.demo
                || self.attach.is_some()
                || self.config.is_some()
                || self.target.as_ref().is_some_and(|it| !it.is_dir())
            {
                return Err(
                    "--job and --launcher go with nothing else to open but a project folder".into(),
                );
            }
            let folder = self
                .target
                .and_then(|it| it.canonicalize().ok())
                .map(Command::OpenFolder);
            return Ok(folder
                .into_iter()
                .chain([Command::ReadJob(request)])
                .collect());
        }
        if self.demo {
            return Ok(vec![Command::Demo]);
        }
        if let Some(query) = self.attach {
            return match self.target {
                Some(_) => Err("--attach takes its program from the process".into()),
                None => Ok(vec![Command::Attach(query)]),
            };
        }
        let target = match (self.target, &self.config) {
            (Some(target), _) => target,
            (None, Some(_)) => PathBuf::from("."),
            (None, None) => return Ok(Vec::new()),
        };
        let target = match is_workspace_file(&target) && target.is_file() {
            true => folder_of_workspace(&target),
            false => target,
        };
        let name = target.display();
        if target.is_dir() && (*machine == Machine::Local || self.arguments.is_empty()) {
            if !self.arguments.is_empty() {
                return Err(format!(
                    "{name} is a folder, and only a program takes arguments"
                ));
            }
            let folder = target.canonicalize();
            let folder = folder.map_err(|error| format!("{name}: {error}"))?;
            let then =
                (self.config).map_or(Command::TriageIfDumps(folder.clone()), Command::StartNamed);
            return Ok(vec![Command::OpenFolder(folder), then]);
        }
        if crate::recorder::is_record(&target) && target.is_file() && self.arguments.is_empty() {
            return Err(format!(
                "{name} is a record. Open the dump beside it, or without one run: warpscope triage {name}"
            ));
        }
        if self.config.is_some() {
            return Err(format!(
                "--config needs a project folder, and {name} is none"
            ));
        }
        Ok(vec![Command::OpenFile(Box::new(Plan {
            log_file: self.log_file,
            ..Plan::for_file(target, Arguments::Literal(self.arguments))
        }))])
    }
}

fn folder_of_workspace(file: &Path) -> PathBuf {
    let file = Path::new(".").join(file);
    let mut folders = file.ancestors().skip(1);
    PathBuf::from(folders.find(|it| !it.ends_with(".vscode")).unwrap_or(&file))
}

/// A file that is not here is left as it was typed: the debugger matches it by its name.
fn read_breakpoint(text: &str) -> Breakpoint {
    let line = text.rsplit_once(':').and_then(|(file, line)| {
        Some(SourceLine {
            line: line.parse().ok()?,
            file: Path::new(file)
                .canonicalize()
                .unwrap_or_else(|_| file.into()),
        })
    });
    Breakpoint::new(line.map_or_else(|| Trigger::Function(text.to_owned()), Trigger::Line))
}
