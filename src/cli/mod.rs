//! The command line: subcommands, and what the window is asked to open.

mod configs;
mod devices;
mod doctor;
mod dump;
mod job;
mod manuals;
mod output;
mod processes;
mod record;
mod triage;
mod window;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

pub use self::output::{Log, fail};
use crate::engine::Options;
use crate::host::{Cancel, Host, Prompts};
use crate::model::{Machine, SshLogin};
use crate::text::printable;
use crate::toolkit;

/// A native desktop debugger for CUDA programs.
#[derive(Parser)]
#[command(name = "warpscope", version, disable_help_subcommand = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    plain: Plain,
}

// A command line without a subcommand.
#[derive(Parser)]
#[command(name = "warpscope")]
struct Plain {
    #[command(flatten)]
    window: window::Args,

    /// The debugger to run, in place of the first cuda-gdb found
    #[arg(long, global = true, value_name = "PATH")]
    debugger: Option<PathBuf>,

    /// Run the debugger on this machine; the window stays here
    #[arg(long, global = true, value_name = "[USER@]HOST[:PORT]")]
    ssh: Option<SshLogin>,

    /// An OpenSSH configuration to use in place of ~/.ssh/config
    #[arg(long, global = true, value_name = "FILE", requires = "ssh")]
    ssh_config: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Print what a folder's launch configurations would run
    Configs(configs::Args),
    /// List processes, those that use CUDA first
    Processes(processes::Args),
    /// Print the GPUs' properties
    Devices(devices::Args),
    /// Check the toolkit, the driver and the rights to debug
    Doctor,
    /// Say what went wrong in GPU core dumps, a running process or a whole job
    Triage(triage::Args),
    /// Run a program with dumps and the flight recorder on, and explain its faults
    Record(record::Args),
    /// Ask hung programs for their GPU core dumps, which ends them
    Dump(dump::Args),
    /// Print completions for a shell
    Completions(manuals::Args),
    #[command(hide = true)]
    Manual,
    #[command(hide = true)]
    ProbeDevices,
    #[command(hide = true)]
    ProbeGpuUse,
    #[command(hide = true)]
    ProbeRanks(job::NodeArgs),
}

pub enum Outcome {
    Done(ExitCode),
    Window(Box<Options>),
}

pub fn run() -> Outcome {
    let line = Vec::from_iter(std::env::args_os());
    let Cli { command, plain } = parse(&line).unwrap_or_else(|error| {
        // The error quotes an argument, which a shell's `*` can take from a file's name.
        let tame = line.iter().map(|it| printable(&it.to_string_lossy()));
        Cli::try_parse_from(tame).err().unwrap_or(error).exit()
    });
    let outcome = match command {
        Some(command) => run_subcommand(command, &plain).map(Outcome::Done),
        None => plain.options().map(Box::new).map(Outcome::Window),
    };
    outcome.unwrap_or_else(|error| Outcome::Done(fail(error)))
}

pub fn window_options(arguments: &[OsString]) -> Result<Options, String> {
    let line = std::iter::once("warpscope".into()).chain(arguments.to_vec());
    let cli = parse(&Vec::from_iter(line)).map_err(|error| error.to_string())?;
    cli.plain.options()
}

/// `./app record` passes a word to its program, and a bare `dump` opens a file of that name.
fn parse(line: &[OsString]) -> Result<Cli, clap::Error> {
    let whole = Cli::try_parse_from(line);
    let is_last = |target: &Path| line.last().is_some_and(|it| it == target);
    let is_to_open = |target: &Path| {
        Cli::command().find_subcommand(target).is_none()
            || (whole.is_err() && target.exists() && is_last(target))
    };
    match Plain::try_parse_from(line) {
        Ok(plain) if plain.window.target.as_deref().is_some_and(is_to_open) => Ok(Cli {
            command: None,
            plain,
        }),
        _ => whole,
    }
}

fn run_subcommand(command: Command, cli: &Plain) -> Result<ExitCode, String> {
    let host = || {
        output::exit_when_closed();
        let connected = Host::connect(&cli.machine(), &Prompts::default(), &Cancel::default());
        connected.map_err(|error| error.to_string())
    };
    Ok(match command {
        Command::Configs(args) => configs::run(args),
        Command::Processes(args) => processes::run(args, &host()?),
        Command::Devices(args) => devices::run(args, &host()?),
        Command::Doctor => doctor::run(&host()?, cli.debugger.as_deref()),
        Command::Record(args) => record::run(args, cli.session_options()),
        Command::Triage(args) if args.is_for_records() => {
            record::show(&args.dumps, &host()?, args.json)
        }
        Command::Triage(args) => triage::run(args, cli.session_options()),
        Command::Dump(args) => dump::run(args, &host()?),
        Command::Completions(args) => manuals::completions(args, Cli::command()),
        Command::Manual => manuals::manual(Cli::command()),
        Command::ProbeRanks(args) => job::on_node(args, cli.debugger.clone())?,
        // The toolkit runs these two as its children.
        Command::ProbeDevices => toolkit::print_devices(),
        Command::ProbeGpuUse => ExitCode::from(u8::from(toolkit::print_gpu_use().is_none())),
    })
}

impl Plain {
    fn machine(&self) -> Machine {
        self.ssh.clone().map_or(Machine::Local, |login| {
            Machine::Ssh(SshLogin {
                config_file: self.ssh_config.clone(),
                ..login
            })
        })
    }

    fn session_options(&self) -> Options {
        // The debugger starts in the program's folder, not in this one.
        let is_local_path = |path: &PathBuf| self.ssh.is_none() && path.components().count() > 1;
        let full = |path: PathBuf| match is_local_path(&path) {
            true => std::path::absolute(&path).unwrap_or(path),
            false => path,
        };
        Options {
            debugger: self.debugger.clone().map(full),
            machine: self.machine(),
            ..Options::default()
        }
    }

    fn options(self) -> Result<Options, String> {
        let options = self.session_options();
        self.window.complete(options)
    }
}
