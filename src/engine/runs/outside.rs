//! A run outside the debugger: at full speed to catch a dump, or under compute-sanitizer.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::diagnosis::{Sanitizer, read_findings};
use crate::engine::Sessions;
use crate::engine::machine::Connector;
use crate::engine::record;
use crate::engine::triage::dumps_in;
use crate::host::{Cancel, Host, Spawn, Wake, lock};
use crate::model::{Arguments, EnvChange, Plan, Problem, Target};
use crate::source::gdb::locate_program;
use crate::toolkit::find_tool;

const KEPT_OUTPUT: usize = 32 << 10;
const LARGEST_REPORT: u64 = 64 << 20;
/// Findings are grouped, and one bad line can give millions.
const MOST_FINDINGS: &str = "2000";
const POLL: Duration = Duration::from_millis(25);
const SCRIPT_LIMIT: Duration = Duration::from_secs(30);

/// For a batch job's script.
pub const RECIPE: &str = "\
mkdir -p gpu-dumps
export CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1
export CUDA_COREDUMP_FILE=$PWD/gpu-dumps/%h-%p.nvcudmp
# Small and quick, but only for faults: a hang's mbarriers are in shared memory.
# export CUDA_COREDUMP_GENERATION_FLAGS=skip_global_memory,skip_shared_memory,skip_local_memory

# For a hang. Ask a process for its dump, which ends it, with: warpscope dump PID
export CUDA_ENABLE_USER_TRIGGERED_COREDUMP=1
export CUDA_COREDUMP_PIPE=/tmp/gpu-dump-%p

# Afterwards: warpscope triage gpu-dumps
";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunKind {
    CatchDump,
    Sanitize(Sanitizer),
}

pub enum RunResult {
    /// In their folder, which is gone if there are none.
    Dumps(PathBuf, Vec<PathBuf>),
    Findings(Sanitizer, Vec<Problem>),
}

pub struct RunEnd {
    /// `None` where the user stopped it.
    pub status: Option<ExitStatus>,
    pub result: RunResult,
}

/// Dropping it ends the program, and waits for that.
pub struct OutsideRun {
    pub kind: RunKind,
    pub plan: Plan,
    shared: Arc<Shared>,
    pub(super) ends: mpsc::Receiver<Result<RunEnd, String>>,
    /// `None` while it runs.
    pub end: Option<Result<RunEnd, String>>,
    worker: Option<JoinHandle<()>>,
}

struct Shared {
    cancel: Cancel,
    wants_dump: AtomicBool,
    output: Mutex<Vec<u8>>,
    wake: Wake,
}

impl OutsideRun {
    pub(in crate::engine) fn start(kind: RunKind, mut plan: Plan, sessions: &Sessions) -> Self {
        let connector = Connector::of(&plan.machine, sessions);
        plan.machine = connector.machine.clone();
        plan.debugger = sessions.forced_debugger.clone().or(plan.debugger);
        let shared = Arc::new(Shared {
            cancel: Cancel::default(),
            wants_dump: AtomicBool::new(false),
            output: Mutex::default(),
            wake: sessions.wake.clone(),
        });
        let (sender, ends) = mpsc::channel();
        let worker = std::thread::spawn({
            let (plan, shared) = (plan.clone(), shared.clone());
            move || {
                let host = connector.connect(&shared.cancel);
                let _ = sender.send(host.and_then(|host| carry_out(kind, &plan, &host, &shared)));
                (shared.wake)();
            }
        });
        Self {
            kind,
            plan,
            shared,
            ends,
            end: None,
            worker: Some(worker),
        }
    }

    pub(in crate::engine) fn stop(&self) {
        self.shared.cancel.cancel();
    }

    pub(in crate::engine) fn request_dump(&self) {
        self.shared.wants_dump.store(true, Ordering::Relaxed);
    }

    /// The end of what the program has printed.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&lock(&self.shared.output)).into_owned()
    }
}

impl Drop for OutsideRun {
    fn drop(&mut self) {
        self.stop();
        let _ = self.worker.take().map(JoinHandle::join);
    }
}

fn carry_out(
    kind: RunKind,
    plan: &Plan,
    host: &Host,
    shared: &Arc<Shared>,
) -> Result<RunEnd, String> {
    let program = program_of(plan, host)?;
    let scratch = host
        .scratch()
        .map_err(|error| format!("No temporary folder: {error}"))?;
    // The shell reads `args` where that is text, with its quotes and redirections.
    let (words, text) = match &plan.arguments {
        Arguments::Literal(words) => (words.as_slice(), ""),
        Arguments::Shell(text) => (&[][..], text.as_str()),
    };
    let mut spawn = Spawn::new("sh").args(["-c", &format!("exec 2>&1; exec \"$@\" {text}"), "sh"]);
    (spawn.cwd, spawn.environment) = (plan.cwd.clone(), plan.environment.clone());
    let run = |spawn: Spawn| {
        let status = supervise(
            host,
            &spawn.arg(&program).args(words),
            scratch.path(),
            shared,
        );
        status.map_err(|error| format!("Cannot run {}: {error}", program.display()))
    };
    match kind {
        RunKind::Sanitize(tool) => {
            let sanitizer = find_sanitizer(plan, host).ok_or_else(|| {
                format!(
                    "compute-sanitizer is not installed on {}. It comes with the CUDA toolkit.",
                    host.label()
                )
            })?;
            let report = scratch.path().join("report.xml");
            let options = [
                "--tool",
                tool.name(),
                "--print-limit",
                MOST_FINDINGS,
                "--xml",
                "--save",
            ];
            let status = run(spawn.arg(sanitizer).args(options).arg(&report))?;
            let xml = host
                .read(&report, LARGEST_REPORT)
                .map_err(|error| format!("compute-sanitizer left no report: {error}"))?;
            let findings = match read_findings(&String::from_utf8_lossy(&xml), tool) {
                Err(_) if status.is_none() => Vec::new(),
                findings => findings.map_err(|error| error.to_string())?,
            };
            Ok(RunEnd {
                status,
                result: RunResult::Findings(tool, findings),
            })
        }
        RunKind::CatchDump => {
            let home = plan
                .cwd
                .as_deref()
                .or(program.parent().filter(|_| !host.is_local()));
            let seconds = SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap_or_default()
                .as_secs();
            let folder = home
                .unwrap_or(Path::new("."))
                .join(format!("gpu-dumps/{seconds}"));
            let made = run_script(host, r#"mkdir -p -- "$1" && cd -- "$1" && pwd"#, &folder);
            let folder = PathBuf::from(
                made.map_err(|error| format!("Cannot make {}: {error}", folder.display()))?,
            );
            let pattern = |folder: &Path, name| {
                format!("{}/{name}", folder.to_string_lossy().replace('%', "%%"))
            };
            spawn.environment.extend([
                EnvChange::set("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1"),
                EnvChange::set("CUDA_COREDUMP_FILE", pattern(&folder, "%h-%p.nvcudmp")),
                EnvChange::set("CUDA_ENABLE_USER_TRIGGERED_COREDUMP", "1"),
                EnvChange::set("CUDA_COREDUMP_PIPE", pattern(scratch.path(), "pipe-%p")),
            ]);
            spawn.environment.extend(record::environment(plan, &folder));
            let status = run(spawn);
            let dumps = dumps_in(host, &folder).unwrap_or_default();
            if host.is_local() {
                record::tidy(&folder, !dumps.is_empty());
            }
            // This removes only what is empty.
            let _ = run_script(host, r#"rmdir -- "$1" "${1%/*}""#, &folder);
            Ok(RunEnd {
                status: status?,
                result: RunResult::Dumps(folder, dumps),
            })
        }
    }
}

/// That of the chosen debugger's toolkit, else any.
fn find_sanitizer(plan: &Plan, host: &Host) -> Option<PathBuf> {
    const NAME: &str = "compute-sanitizer";
    let beside = plan
        .debugger
        .as_ref()
        .filter(|it| it.is_absolute())
        .map(|debugger| debugger.with_file_name(NAME));
    beside
        .filter(|path| host.info(path).is_ok())
        .or_else(|| find_tool(host, NAME))
}

fn program_of(plan: &Plan, host: &Host) -> Result<PathBuf, String> {
    let named = plan
        .program
        .as_deref()
        .filter(|_| plan.target == Target::Launch);
    let named = named.ok_or_else(|| {
        format!(
            "{} does not launch a program on the debugger's machine.",
            plan.name
        )
    })?;
    let program = locate_program(host, named, plan.cwd.as_deref());
    match host.info(&program) {
        Ok(info) if info.is_executable && !info.is_folder => Ok(program),
        Ok(_) => Err(format!("{} is not an executable.", program.display())),
        Err(error) => Err(format!("Cannot run {}: {error}", program.display())),
    }
}

fn run_script(host: &Host, script: &str, path: &Path) -> Result<String, String> {
    let spawn = Spawn::new("sh").args(["-c", script, "sh"]).arg(path);
    let output = host
        .output(&spawn, SCRIPT_LIMIT)
        .map_err(|error| error.to_string())?;
    let text = |bytes: &[u8]| {
        String::from_utf8_lossy(bytes)
            .trim_end_matches('\n')
            .to_owned()
    };
    output
        .status
        .success()
        .then(|| text(&output.stdout))
        .ok_or_else(|| text(&output.stderr))
}

/// Runs the program to its end, or until it is stopped.
fn supervise(
    host: &Host,
    spawn: &Spawn,
    pipes: &Path,
    shared: &Arc<Shared>,
) -> std::io::Result<Option<ExitStatus>> {
    let (mut command, _running) = host.start(spawn);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.process_group(0).spawn()?;
    let (reading, has_read) = mpsc::channel::<()>();
    if let Some(output) = child.stdout.take() {
        let shared = shared.clone();
        std::thread::spawn(move || {
            keep_output(output, &shared);
            drop(reading);
        });
    }
    loop {
        if let Some(status) = child.try_wait()? {
            // A child that the program left behind may keep the output open.
            let _ = has_read.recv_timeout(Duration::from_secs(1));
            return Ok(Some(status));
        }
        if shared.cancel.is_cancelled() {
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            // A process that is stuck in the driver cannot die, so nobody waits on this.
            std::thread::spawn(move || child.wait());
            return Ok(None);
        }
        if shared.wants_dump.swap(false, Ordering::Relaxed) {
            // The driver reads its pipe through a buffer, which a short write does not fill.
            let script = r#"for pipe in "$1"/pipe-*; do
                [ -p "$pipe" ] && timeout 2 dd if=/dev/zero of="$pipe" bs=1M count=1 &
            done; wait"#;
            let _ = run_script(host, script, pipes);
        }
        std::thread::sleep(POLL);
    }
}

fn keep_output(mut stream: impl Read, shared: &Shared) {
    let mut chunk = [0; 16 << 10];
    while let Ok(count @ 1..) = stream.read(&mut chunk) {
        let mut output = lock(&shared.output);
        output.extend_from_slice(&chunk[..count]);
        let excess = output.len().saturating_sub(KEPT_OUTPUT);
        output.drain(..excess);
        (shared.wake)();
    }
}
