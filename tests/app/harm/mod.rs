//! A process leaves a debugging session as it came, whatever is done and whoever dies.

mod calls;
mod children;
mod deaths;
mod gpu;
mod signals;
mod walk;

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Pid, Signal, getpid, kill_process};
use tempfile::TempDir;
use warpscope::testing::{
    self, Breakpoint, Edit, Ending, Motion, Phase, Plan, SessionAction, SourceLine, Target, Trigger,
};

use crate::attach::Running;
use crate::remote::sshd::{HOST, Sshd};
use crate::support::{Headless, build_with, marked, succeed, wait_until};

const UNTOUCHED: &str = "0 steps\n0 broken waits\n";

/// `job.c`, with its macros.
fn build_job() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let program = build_with("job.c", folder.path(), &["-g3", "-O0", "-pthread"]);
    (folder, program)
}

/// Returns once all three threads wait.
fn start_job(program: &Path, mode: &str) -> Running {
    let job = Running::start(Command::new(program).arg(mode));
    wait_until_idle(&job);
    job
}

fn threads(job: &Running) -> Vec<procfs::process::Status> {
    let process = procfs::process::Process::new(job.pid() as i32).unwrap();
    let tasks = process.tasks().unwrap();
    tasks.map(|it| it.unwrap().status().unwrap()).collect()
}

#[track_caller]
fn wait_until_idle(job: &Running) {
    wait_until("the job is free and waits", || {
        let threads = threads(job);
        assert!(
            !threads[0].state.starts_with(['Z', 'T']),
            "{}",
            threads[0].state
        );
        (threads.iter()).all(|it| it.tracerpid == 0 && it.state.starts_with('S'))
    });
}

fn begin_attach(pid: u32, arguments: &[&str]) -> Option<Headless> {
    let arguments = Vec::from_iter(arguments.iter().map(|it| it.as_ref()));
    let mut engine = Headless::with_cuda_gdb(&arguments, None)?;
    engine.send(testing::Command::Debug(Box::new(Plan {
        target: Target::Attach(Some(pid)),
        ..Plan::default()
    })));
    Some(engine)
}

fn attach(pid: u32, arguments: &[&str]) -> Option<Headless> {
    let mut engine = begin_attach(pid, arguments)?;
    engine.stop();
    Some(engine)
}

/// The server must outlive the engine.
fn attach_over_ssh(pid: u32) -> Option<(Sshd, Headless)> {
    let sshd = Sshd::start()?;
    let config = sshd.path("ssh_config");
    let engine = attach(
        pid,
        &["--ssh", HOST, "--ssh-config", config.to_str().unwrap()],
    )?;
    Some((sshd, engine))
}

fn line(program: &str, marker: &str) -> SourceLine {
    let place = marked(program, marker);
    SourceLine {
        file: program.into(),
        line: place.rsplit(':').next().unwrap().parse().unwrap(),
    }
}

fn break_at(engine: &mut Headless, program: &str, marker: &str) {
    let trigger = Trigger::Line(line(program, marker));
    engine.send(Edit::SetBreakpoint(Breakpoint::new(trigger)));
}

/// Returns once the debugger has let the process go on.
fn resume(engine: &mut Headless, job: &Running) {
    engine.send(SessionAction::Resume(Motion::Continue));
    wait_until("it runs", || {
        threads(job).iter().all(|it| !it.state.starts_with('t'))
    });
}

fn pause(engine: &mut Headless) {
    engine.send(SessionAction::Pause);
    engine.stop();
}

#[track_caller]
fn detach(engine: &mut Headless) {
    engine.send(SessionAction::End);
    assert_eq!(engine.ending(), Ending::Detached);
}

/// Types a line, and waits until the console has `expected` after it.
#[track_caller]
fn console(engine: &mut Headless, line: &str, expected: &str) {
    let before = engine.session().console().lines().len();
    engine.send(SessionAction::Console(line.into()));
    engine.read(expected, |session| {
        let mut lines = session.console().lines().iter().skip(before + 1);
        lines.any(|it| it.text.contains(expected)).then_some(())
    });
}

fn until_running(engine: &mut Headless) {
    engine.read("running", |it| {
        (*it.phase() == Phase::Running).then_some(())
    });
}

fn kill(pid: u32) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
}

fn signal(job: &Running, number: i32) {
    succeed(Command::new("kill").args([format!("-{number}"), job.pid().to_string()]));
}

/// What a test is to do where it is its own child: see [`in_own_process`].
fn orders() -> Option<String> {
    std::env::var("WARPSCOPE_TEST_ORDERS").ok()
}

/// Runs this test again with `orders`, as a Warpscope that can be killed. Says whether it was.
fn in_own_process(orders: &str, temporary: &Path) -> bool {
    let test = std::thread::current().name().unwrap().to_owned();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([&test, "--exact", "--include-ignored", "--nocapture"]);
    command
        .env("WARPSCOPE_TEST_ORDERS", orders)
        .env("TMPDIR", temporary);
    let output = command.output().unwrap();
    let was_killed = output.status.signal() == Some(9);
    assert!(
        was_killed || output.status.success(),
        "{orders}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    was_killed
}

fn die() {
    kill_process(getpid(), Signal::KILL).unwrap();
}

/// The bytes of all its code, as the process would run it.
fn code(job: &Running) -> Vec<u8> {
    use std::os::unix::fs::FileExt;
    let process = procfs::process::Process::new(job.pid() as i32).unwrap();
    let (memory, mut code) = (process.mem().unwrap(), Vec::new());
    let mut maps = process.maps().unwrap().0;
    maps.retain(|it| it.inode != 0 && it.perms.as_str().contains('x'));
    maps.sort_by_key(|it| (it.inode, it.offset));
    for (start, end) in maps.iter().map(|it| it.address) {
        let mut bytes = vec![0; (end - start) as usize];
        memory.read_exact_at(&mut bytes, start).unwrap();
        code.extend(bytes);
    }
    code
}
