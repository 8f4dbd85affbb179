//! The blocking work before the debugger starts: reach the machine, check the files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::dump;
use super::error::{Error, Result};
use super::messages::{Event, Kind, Reporter, Setup};
use super::process::guard::guarded;
use super::process::repair::Repair;
use super::program::check_program;
pub use super::program::locate;
use super::server::Link;
use crate::host::{Cancel, Host, Scratch, Spawn, Terminal};
use crate::model::{ELF_HEAD_BYTES, EnvChange, Machine, Plan, Target, is_host_core};
use crate::text::is_python;

/// The staged dump's name in the scratch folder, where the debugger then runs.
/// `target cudacore` treats quotes and spaces differently in each version.
pub const STAGED_DUMP: &str = "dump";
pub const ATTACH_SCRIPT: &str = "attach.gdb";

pub struct Prepared {
    pub setup: Setup,
    pub kind: Kind,
    pub host: Host,
    pub debugger: Spawn,
    pub scratch: Option<Scratch>,
    pub terminal: Option<Arc<Terminal>>,
    pub link: Option<Link>,
    /// For an attached process.
    pub repair: Option<Repair>,
    /// The user's own `SHELL`, where the debugger was given another.
    pub replaced_shell: Option<String>,
}

pub fn prepare(mut setup: Setup, cancel: Cancel, reporter: &Reporter) -> Result<Prepared> {
    let plan = &mut setup.plan;
    if plan.machine != Machine::Local {
        reporter.progress("Connecting");
    }
    let host = Host::connect(&plan.machine, &setup.prompts, &cancel)?;
    let was_program = plan.target == Target::Launch;
    let kind = check_target(&host, plan)?;
    if let (Target::Dump(dump), true) = (&plan.target, was_program && host.is_local()) {
        reporter.send(Event::FoundDump(dump.clone()));
        return Err(Error::Cancelled);
    }
    let found = (setup.find_debugger)(&host, plan).map_err(Error::Refused)?;
    let scratch = host.scratch();
    let scratch = scratch.map_err(|error| Error::from(error).during("No temporary folder"))?;

    let mut debugger = Spawn::new(found.program)
        .args(["--interpreter=mi3", "--quiet"])
        .args(&plan.debugger_arguments);
    debugger.path_folders = found.tool_folders;
    // Users rely on the debugger getting these too: TMPDIR, for one.
    debugger.environment = plan.environment.clone();
    let (mut terminal, mut link, mut repair) = (None, None, None);
    let plan = &setup.plan;
    match &plan.target {
        Target::Launch => {
            debugger.cwd = plan.cwd.clone();
            let on_output = setup.on_output.clone();
            let opened = host.open_terminal(move |bytes| on_output(bytes));
            let opened = opened.map_err(|error| Error::from(error).during("No terminal"))?;
            terminal = Some(Arc::new(opened));
        }
        Target::Attach(pid) => {
            let pid = pid.ok_or_else(|| Error::refused("No process was picked."))?;
            let script = format!("attach {pid}\n");
            host.write(scratch.path().join(ATTACH_SCRIPT), script.as_bytes())?;
            debugger = guarded(&debugger, pid, scratch.path())?;
            repair = Some(Repair::prepare(pid, host.is_local()));
        }
        Target::Dump(path) => {
            let staged = scratch.path().join(STAGED_DUMP);
            dump::stage(&host, path, &staged, plan.is_host_core, &cancel, reporter)
                .map_err(|error| error.during(format_args!("Cannot open {}", path.display())))?;
            debugger.cwd = Some(scratch.path().to_owned());
        }
        Target::Server(server) => {
            let prepared = Link::prepare(&host, &setup, server, &mut debugger, &cancel, reporter)?;
            terminal = prepared.terminal();
            link = Some(prepared);
        }
    }
    let replaced_shell = use_posix_shell(&host, &mut debugger);
    reporter.progress("Starting the debugger");
    Ok(Prepared {
        setup,
        kind,
        host,
        debugger,
        scratch: Some(scratch),
        terminal,
        link,
        repair,
        replaced_shell,
    })
}

/// gdb starts the program through `SHELL`, and arguments are quoted for a POSIX one.
fn use_posix_shell(host: &Host, debugger: &mut Spawn) -> Option<String> {
    let planned = debugger
        .environment
        .iter()
        .rfind(|change| change.name == "SHELL");
    let shell = planned.map_or_else(|| host.env("SHELL"), |change| change.value.clone())?;
    if shell.ends_with("/bash") || shell.ends_with("/sh") {
        return None;
    }
    debugger
        .environment
        .push(EnvChange::set("SHELL", "/bin/sh"));
    Some(shell)
}

/// Makes the plan's program a full path, or its dump if that is what the file turns out to be.
fn check_target(host: &Host, plan: &mut Plan) -> Result<Kind> {
    match plan.target {
        Target::Attach(_) => return Ok(Kind::Attached),
        Target::Dump(ref dump) => {
            let head = host.read_head(dump, ELF_HEAD_BYTES).unwrap_or_default();
            // Without its program, as in `triage`, there is little to say of such a file.
            plan.is_host_core = plan.program.is_some() && is_host_core(&head);
            if plan.is_host_core {
                let cwd = plan.cwd.as_deref();
                plan.program = plan.program.as_ref().map(|it| locate(host, it, cwd));
            }
            return Ok(Kind::Dump);
        }
        Target::Server(_) => return Ok(Kind::Server),
        Target::Launch => {}
    }
    if let Some(cwd) = &plan.cwd
        && !host.info(cwd).is_ok_and(|info| info.is_folder)
    {
        let cwd = cwd.display();
        return Err(Error::Refused(format!(
            "The working directory {cwd} does not exist."
        )));
    }
    let named = plan.program.take();
    let named = named.ok_or_else(|| Error::refused("The configuration names no program."))?;
    let program = locate(host, &named, plan.cwd.as_deref());
    let program = interpreter_behind(host, &program, plan).unwrap_or(program);
    if dump::is_dump(host, &program) {
        plan.target = Target::Dump(program);
        return Ok(Kind::Dump);
    }
    check_program(host, &program)
        .map_err(|error| error.during(format_args!("Cannot run {}", program.display())))?;
    plan.program = Some(program);
    Ok(Kind::Launched)
}

/// The `python` of pyenv, asdf and their like is a script that picks an interpreter.
fn interpreter_behind(host: &Host, program: &Path, plan: &Plan) -> Option<PathBuf> {
    if !is_python(program) || host.read_head(program, 2).ok()? != b"#!" {
        return None;
    }
    let mut ask = Spawn::new(program).args(["-c", "import sys; print(sys.executable)"]);
    (ask.cwd, ask.environment) = (plan.cwd.clone(), plan.environment.clone());
    let output = host.output(&ask, std::time::Duration::from_secs(30)).ok()?;
    let path = String::from_utf8(output.stdout).ok()?;
    Some(PathBuf::from(path.lines().last()?)).filter(|_| output.status.success())
}
