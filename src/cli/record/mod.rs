//! `warpscope record`: runs a program with the flight recorder in it, and explains its faults.

mod faults;
mod show;
mod signals;

use std::ffi::OsString;
use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{SystemTime, UNIX_EPOCH};

use self::faults::Faults;
pub use self::show::show;
use self::signals::Supervised;
use super::output::fail;
use crate::engine::Options;
use crate::model::Machine;
use crate::recorder::{self, GUARD_ALIGNMENT, Settings};

const DUMP_FLAGS: &str = "CUDA_COREDUMP_GENERATION_FLAGS";

#[derive(clap::Args)]
pub struct Args {
    /// Put an unmapped page behind each allocation, and keep freed addresses out of use
    #[arg(long)]
    guard: bool,

    /// The alignment of guarded allocations. An overrun within it is not caught
    #[arg(long, value_name = "BYTES", requires = "guard", default_value_t = GUARD_ALIGNMENT, value_parser = alignment)]
    align: u64,

    /// The folder for records and dumps
    #[arg(long, short, value_name = "DIR", default_value = "gpu-dumps")]
    output: PathBuf,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

fn alignment(text: &str) -> Result<u64, &'static str> {
    let is_usable = |it: &u64| it.is_power_of_two() && *it <= 1 << 20;
    (text.parse().ok().filter(is_usable)).ok_or("it must be a power of two, up to 1048576")
}

pub fn run(args: Args, options: Options) -> ExitCode {
    if options.machine != Machine::Local {
        return fail("record runs a program on this machine: run it there, without --ssh");
    }
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]);
    let started = SystemTime::now();
    let nanoseconds = started
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_nanos();
    let run = format!("{}-{nanoseconds}", std::process::id());
    let is_new = !args.output.exists();
    let folder = prepare(&args, &run, &mut command).inspect_err(|error| {
        fail(format_args!(
            "the program runs unrecorded: {}: {error}",
            args.output.display()
        ));
    });
    let program = match folder {
        Ok(_) => Supervised::start(&mut command),
        Err(_) => Err(command.exec()),
    };
    let status = match (program, &folder) {
        (Ok(mut program), Ok(folder)) => {
            let mut faults = Faults::new(folder, run, started, options);
            let status = program.wait(|| faults.look_while_running());
            faults.look_at_the_end(program.id(), status.as_ref().ok(), args.guard);
            status.map_err(fail)
        }
        (program, _) => {
            let error = program.err().unwrap_or(io::ErrorKind::Other.into());
            fail(format_args!(
                "cannot run {}: {error}",
                args.command[0].display()
            ));
            // As a shell has them.
            Err(ExitCode::from(if error.kind() == io::ErrorKind::NotFound {
                127
            } else {
                126
            }))
        }
    };
    if is_new {
        // Only if it is empty. A process that still runs makes it again.
        let _ = std::fs::remove_dir(&args.output);
    }
    status.map_or_else(|code| code, signals::end_as)
}

/// Returns the folder's full path.
fn prepare(args: &Args, run: &str, command: &mut Command) -> io::Result<PathBuf> {
    // Dumps hold the GPU's memory, and the driver lets all read them.
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&args.output)?;
    let folder = args.output.canonicalize()?;
    let guard = args.guard.then_some(args.align);
    let settings = Settings {
        folder: &folder,
        run,
        guard,
    };
    command.envs(recorder::environment(&settings, |name| {
        std::env::var_os(name)
    })?);
    command.env("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1");
    command.env("CUDA_COREDUMP_FILE", dump_pattern(&folder));
    // Or the driver would abort a program that handles the error, and change its status. It then
    // drops some errors, which the recorder restores, unless a dump can also come without a fault.
    if std::env::var_os("CUDA_ENABLE_USER_TRIGGERED_COREDUMP").is_none() {
        let mut flags = std::env::var_os(DUMP_FLAGS).unwrap_or_default();
        flags.push(if flags.is_empty() { "" } else { "," });
        flags.push("skip_abort");
        command.env(DUMP_FLAGS, flags);
    }
    Ok(folder)
}

fn dump_pattern(folder: &Path) -> OsString {
    use std::os::unix::ffi::{OsStrExt, OsStringExt};
    let parts = Vec::from_iter(folder.as_os_str().as_bytes().split(|it| *it == b'%'));
    OsString::from_vec([&parts.join(&b"%%"[..]), &b"/%h-%p.nvcudmp"[..]].concat())
}
