//! Runs steps, each in a process group of its own.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::Step;
use super::matcher::Matcher;
use super::output::{LineKind, Lines, Output};
use crate::host::{Cancel, Host, Spawn, Wake, lock};
use crate::workspace::cmake;

/// After SIGTERM, make removes half-written targets and ninja ends its own groups.
const GRACE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(25);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    Failed(String),
    Cancelled,
}

/// Dropping it ends whatever still runs.
pub struct TaskRun(Arc<Shared>);

struct Shared {
    output: Mutex<Output>,
    outcome: Mutex<Option<Outcome>>,
    /// The groups whose leaders have not been reaped, so that their ids are still ours.
    groups: Mutex<Vec<Pid>>,
    cancel: Cancel,
    wake: Wake,
}

impl TaskRun {
    pub fn start(steps: Vec<Step>, wake: Wake) -> Self {
        let shared = Arc::new(Shared {
            output: Mutex::default(),
            outcome: Mutex::default(),
            groups: Mutex::default(),
            cancel: Cancel::default(),
            wake,
        });
        let worker = shared.clone();
        std::thread::spawn(move || worker.run_all(&steps));
        Self(shared)
    }

    /// Hold it briefly: the tasks wait meanwhile.
    pub fn output(&self) -> MutexGuard<'_, Output> {
        lock(&self.0.output)
    }

    /// Known once every step has ended or, in the background, is ready.
    pub fn outcome(&self) -> Option<Outcome> {
        lock(&self.0.outcome).clone()
    }

    pub fn is_running(&self) -> bool {
        self.outcome().is_none() || !lock(&self.0.groups).is_empty()
    }

    pub fn cancel(&self) {
        self.0.cancel.cancel();
        self.0.signal(Signal::TERM);
    }
}

impl Drop for TaskRun {
    /// It waits, because the app may be about to exit.
    fn drop(&mut self) {
        self.cancel();
        let start = Instant::now();
        while !lock(&self.0.groups).is_empty() && start.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(2));
        }
        self.0.signal(Signal::KILL);
    }
}

impl Shared {
    fn signal(&self, signal: Signal) {
        for &group in lock(&self.groups).iter() {
            // A group with only a zombie left refuses signals.
            kill_process_group(group, signal).ok();
        }
    }

    fn run_all(&self, steps: &[Step]) {
        let (sender, results) = mpsc::channel();
        std::thread::scope(|scope| {
            let mut waiting: Vec<usize> = (0..steps.len()).collect();
            let mut done = vec![false; steps.len()];
            let (mut running, mut failure) = (0, None);
            loop {
                let may_start = failure.is_none() && !self.cancel.is_cancelled();
                let is_free = |i: &mut usize| may_start && steps[*i].after.iter().all(|&a| done[a]);
                for index in waiting.extract_if(.., is_free) {
                    running += 1;
                    let sender = sender.clone();
                    let report = move |result| sender.send((index, result)).unwrap_or(());
                    scope.spawn(move || self.run_step(&steps[index], report));
                }
                let Some((index, result)) = (running > 0).then(|| results.recv().ok()).flatten()
                else {
                    break;
                };
                running -= 1;
                done[index] = result.is_ok();
                failure = failure.or(result.err());
            }
            *lock(&self.outcome) = Some(match failure {
                _ if self.cancel.is_cancelled() => Outcome::Cancelled,
                Some(cause) => Outcome::Failed(cause),
                None => Outcome::Succeeded,
            });
            (self.wake)();
        });
    }

    /// Calls `report` once: at the step's end, or when a background one is ready.
    fn run_step(&self, step: &Step, report: impl FnOnce(Result<(), String>)) {
        let Some(spawn) = &step.spawn else {
            return report(Ok(()));
        };
        lock(&self.output).push(LineKind::Command, step.command_line.clone());
        (self.wake)();
        let mut report = Some(report);
        let status = self.spawn(step, spawn).and_then(|(child, pipe)| {
            self.follow(step, child, pipe, || {
                if let Some(report) = report.take() {
                    report(Ok(()));
                }
            })
        });
        let result = match status {
            _ if self.cancel.is_cancelled() => Err("was cancelled".to_owned()),
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(match status.code() {
                Some(code) => format!("failed with exit status {code}"),
                None => format!("was ended by {status}"),
            }),
            Err(error) => Err(format!("could not start: {error}")),
        };
        let result = result.map_err(|cause| format!("The task \"{}\" {cause}.", step.label));
        if let Err(message) = &result {
            lock(&self.output).push(LineKind::Failure, message.clone());
        }
        match report {
            Some(report) => report(result),
            None => (self.wake)(),
        }
    }

    fn spawn(&self, step: &Step, spawn: &Spawn) -> io::Result<(Child, PipeReader)> {
        let about = |path: &std::path::Path, error: io::Error| {
            io::Error::other(format!("{}: {error}", path.display()))
        };
        if let Some(build) = &step.query_cmake {
            cmake::ask_for_targets(build).map_err(|error| about(build, error))?;
        }
        if let Some(cwd) = &spawn.cwd {
            cwd.read_dir().map_err(|error| about(cwd, error))?;
        }
        let (reader, writer) = io::pipe()?;
        let mut command = Host::local().command(spawn);
        command.process_group(0).stdin(Stdio::null());
        command.stdout(writer.try_clone()?).stderr(writer);
        // Under the lock, a cancel comes either before the start or after the group is listed.
        let mut groups = lock(&self.groups);
        if self.cancel.is_cancelled() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let child = command
            .spawn()
            .map_err(|error| about(&spawn.program, error))?;
        groups.push(Pid::from_child(&child));
        Ok((child, reader))
    }

    fn follow(
        &self,
        step: &Step,
        mut child: Child,
        mut pipe: PipeReader,
        mut on_ready: impl FnMut(),
    ) -> io::Result<ExitStatus> {
        let group = Pid::from_child(&child);
        let ready = step.matching.ready.as_ref().filter(|_| step.is_background);
        if step.is_background && ready.is_none() {
            on_ready();
        }
        let mut matcher = Matcher::new(&step.matching, &step.label);
        let mut on_line = |line: String| {
            let problem = matcher.feed(&line);
            let is_ready = ready.is_some_and(|ready| ready.is_match(&line));
            let mut output = lock(&self.output);
            output.push(LineKind::Printed, line);
            if let Some(problem) = problem {
                output.report(problem);
            }
            if is_ready {
                on_ready();
            }
        };
        let (mut lines, mut buffer) = (Lines::default(), vec![0; 1 << 16]);
        let (mut is_open, mut cancelled_at, mut reads_after_exit) = (true, None, 0);
        loop {
            let exited = has_exited(group);
            let has_news = is_open && is_readable(&pipe);
            if has_news {
                let count = pipe.read(&mut buffer).unwrap_or(0);
                is_open = count > 0;
                lines.feed(&buffer[..count], &mut on_line);
                (self.wake)();
            } else if !is_open && !exited {
                std::thread::sleep(TICK);
            }
            if self.cancel.is_cancelled() {
                let since = *cancelled_at.get_or_insert_with(Instant::now);
                if (exited && !is_open) || since.elapsed() > GRACE {
                    kill_process_group(group, Signal::KILL).ok();
                    break;
                }
            } else if exited {
                // A daemon that the task left, such as a compiler cache, can hold the pipe open.
                reads_after_exit += 1;
                if !has_news || reads_after_exit > 64 {
                    break;
                }
            }
        }
        lines.finish().into_iter().for_each(on_line);
        if let Some(problem) = matcher.finish() {
            lock(&self.output).report(problem);
        }
        if is_open {
            // Closing the pipe would end that daemon at its next word.
            std::thread::spawn(move || io::copy(&mut pipe, &mut io::sink()));
        }
        lock(&self.groups).retain(|&other| other != group);
        child.wait()
    }
}

/// Does not reap it.
fn has_exited(pid: Pid) -> bool {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    !matches!(waitid(WaitId::Pid(pid), options), Ok(None))
}

fn is_readable(pipe: &PipeReader) -> bool {
    let limit = Timespec::try_from(TICK).ok();
    poll(&mut [PollFd::new(pipe, PollFlags::IN)], limit.as_ref()).is_ok_and(|count| count > 0)
}
