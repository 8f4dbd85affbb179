//! Programs: what to run, and running it here.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::job::lock;
use crate::model::EnvChange;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spawn {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    pub cwd: Option<PathBuf>,
    /// Applied in order.
    pub environment: Vec<EnvChange>,
    /// Appended to `PATH`.
    pub path_folders: Vec<PathBuf>,
}

impl Spawn {
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            ..Self::default()
        }
    }

    pub fn arg(mut self, argument: impl Into<OsString>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    pub(super) fn local_command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        if let Some(cwd) = &self.cwd {
            command.current_dir(cwd);
        }
        let mut path = std::env::var_os("PATH");
        for EnvChange { name, value } in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
            if name == "PATH" {
                path = value.clone().map(Into::into);
            }
        }
        if !self.path_folders.is_empty() {
            let mut path = path.unwrap_or_default();
            for folder in &self.path_folders {
                // An empty entry would mean the working directory.
                if !path.is_empty() {
                    path.push(":");
                }
                path.push(folder);
            }
            command.env("PATH", path);
        }
        command
    }
}

/// The process groups that [`output`] waits for.
static RUNNING: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

struct Running(Pid);

impl Drop for Running {
    fn drop(&mut self) {
        lock(&RUNNING).retain(|group| *group != self.0);
    }
}

/// Before an early exit: nothing would be left to end them at their limit.
pub fn kill_running_programs() {
    for group in lock(&RUNNING).iter() {
        kill_process_group(*group, Signal::KILL).ok();
    }
}

/// Runs `command` with no input. Past `limit`, it and its children are killed.
pub(super) fn output(mut command: Command, limit: Duration) -> io::Result<Output> {
    let start = Instant::now();
    command.stdin(Stdio::null()).process_group(0);
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let running = Running(Pid::from_child(&child));
    lock(&RUNNING).push(running.0);
    let streams = [collect(child.stdout.take()), collect(child.stderr.take())];
    let [stdout, stderr] =
        streams.map(|stream| stream.recv_timeout(limit.saturating_sub(start.elapsed())));
    if let (Ok(stdout), Ok(stderr)) = (stdout, stderr) {
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(Output {
                    status,
                    stdout,
                    stderr,
                });
            }
            if start.elapsed() > limit {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
    kill_group(child);
    Err(timed_out(limit))
}

pub(super) fn timed_out(limit: Duration) -> io::Error {
    let message = format!("it did not finish within {limit:?}");
    io::Error::new(io::ErrorKind::TimedOut, message)
}

/// Kills a child that leads its own process group, with the group.
pub(super) fn kill_group(mut child: Child) {
    // Until the child has been waited for, the group's id is still its own.
    if matches!(child.try_wait(), Ok(None)) {
        kill_process_group(Pid::from_child(&child), Signal::KILL).ok();
        // A process that is stuck in a driver cannot die, so nobody waits on this.
        std::thread::spawn(move || child.wait());
    }
}

fn collect(stream: Option<impl Read + Send + 'static>) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut stream) = stream {
            stream.read_to_end(&mut bytes).ok();
        }
        sender.send(bytes).ok();
    });
    receiver
}

static OWN_EXECUTABLE: OnceLock<PathBuf> = OnceLock::new();

/// The `warpscope` binary, for starting helpers.
pub fn own_executable() -> io::Result<PathBuf> {
    if let Some(path) = OWN_EXECUTABLE.get() {
        return Ok(path.clone());
    }
    let path = std::env::current_exe()?;
    // An upgrade or a rebuild may have replaced the file since this process started.
    match path.exists() {
        true => Ok(path),
        false => Ok(format!("/proc/{}/exe", std::process::id()).into()),
    }
}

/// Names the `warpscope` binary, for a program that embeds the app. The first call counts.
pub fn set_own_executable(path: PathBuf) {
    OWN_EXECUTABLE.get_or_init(|| path);
}
