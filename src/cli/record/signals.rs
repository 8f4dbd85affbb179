//! Standing between a program and whoever started it, so that neither notices.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, getpgid, getpgrp, kill_process, setrlimit};
use signal_hook::iterator::Signals;

use crate::toolkit::die_with_parent;

const PASSED_ON: [Signal; 11] = [
    Signal::HUP,
    Signal::INT,
    Signal::QUIT,
    Signal::TERM,
    Signal::USR1,
    Signal::USR2,
    Signal::ALARM,
    Signal::ABORT,
    Signal::XCPU,
    Signal::POWER,
    Signal::URG,
];
const LOOK_EVERY: Duration = Duration::from_secs(2);
/// How long after this process the rest of a job may get the same signal.
const SAME_SIGNAL: Duration = Duration::from_millis(50);

pub struct Supervised {
    pid: u32,
    ended: mpsc::Receiver<io::Result<ExitStatus>>,
}

impl Supervised {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        // What this process was to ignore gets its handler later, so that the program ignores it too.
        let status = procfs::process::Process::myself().and_then(|it| it.status());
        let ignored = status.map_or(u64::MAX, |it| it.sigign);
        let all = PASSED_ON.map(Signal::as_raw).into_iter();
        let (later, now): (Vec<_>, Vec<_>) = all.partition(|it| ignored >> (it - 1) & 1 == 1);
        let (witness, signals) = (witness(), Signals::new(now)?);
        let mut program = die_with_parent(command).spawn()?;
        later.into_iter().for_each(|it| _ = signals.add_signal(it));
        let (pid, has_ended) = (Pid::from_child(&program), Arc::new(AtomicBool::new(false)));
        let shared = has_ended.clone();
        std::thread::spawn(move || pass_on(signals, witness, pid, &shared));
        let (sender, ended) = mpsc::channel();
        let pid = program.id();
        std::thread::spawn(move || {
            let status = program.wait();
            has_ended.store(true, Ordering::Relaxed);
            sender.send(status)
        });
        Ok(Self { pid, ended })
    }

    pub fn id(&self) -> u32 {
        self.pid
    }

    pub fn wait(&mut self, mut meanwhile: impl FnMut()) -> io::Result<ExitStatus> {
        loop {
            match self.ended.recv_timeout(LOOK_EVERY) {
                Ok(status) => return status,
                Err(mpsc::RecvTimeoutError::Timeout) => meanwhile(),
                Err(error) => return Err(io::Error::other(error)),
            }
        }
    }
}

/// A terminal, `kill -- -GROUP` and Slurm signal the program as well, and a second Ctrl+C often
/// means "don't save". Nothing tells those from a signal for this process alone, but another dying.
fn witness() -> Option<Child> {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", "ulimit -c 0; exec cat"])
        .env_remove("LD_PRELOAD");
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command.spawn().ok()
}

fn pass_on(mut signals: Signals, mut other: Option<Child>, program: Pid, has_ended: &AtomicBool) {
    for signal in signals.forever().filter_map(Signal::from_named_raw) {
        // It is the diagnosis that is being interrupted.
        if has_ended.load(Ordering::Relaxed) && [Signal::INT, Signal::QUIT].contains(&signal) {
            let _ = signal_hook::low_level::emulate_default_handler(signal.as_raw());
        }
        std::thread::sleep(SAME_SIGNAL);
        // Waiting closes its input, so it ends either way.
        let last = std::mem::replace(&mut other, witness());
        let death = last.and_then(|mut it| it.wait().ok()?.signal());
        let was_for_all = death == Some(signal.as_raw());
        let has_it = was_for_all && getpgid(Some(program)) == Ok(getpgrp());
        if !has_it && !has_ended.load(Ordering::Relaxed) {
            let _ = kill_process(program, signal);
        }
    }
}

/// Dies of the same signal, or gives the same status.
pub fn end_as(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    };
    // A container's first process cannot die of its own signal.
    let code = ExitCode::from(128 + signal as u8);
    if std::process::id() == 1 {
        return code;
    }
    // A core of this process would replace the program's.
    let none = Rlimit {
        current: Some(0),
        maximum: Some(0),
    };
    let _ = setrlimit(Resource::Core, none);
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    let _ = signal_hook::low_level::raise(signal);
    code
}
