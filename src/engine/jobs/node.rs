//! Warpscope on a node: it finds the ranks there, reads them side by side, and reports.

use std::collections::HashSet;
use std::io::BufRead;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

use super::stack::read_stack;
use super::wire::{Message, lines};
use crate::diagnosis::job::{GpuReport, RankReport, Reading};
use crate::engine::Sessions;
use crate::engine::triage::diagnose;
use crate::host::{Cancel, Prompts, lock};
use crate::model::{Machine, RankProcess, Target};
use crate::source::gdb::remove_stray_breakpoints;
use crate::toolkit::stacks::Files;
use crate::toolkit::{ranks, spare_memory};

const HEARTBEAT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(50);
/// Without news of any rank. /proc can block for ever on a process that is stuck in a driver.
const STACK_PATIENCE: Duration = Duration::from_secs(20);
/// Readers that use this much CPU in that time are not blocked, but starved by the ranks.
const SIGN_OF_WORK: Duration = Duration::from_millis(100);
const DETACH_PATIENCE: Duration = Duration::from_secs(15);
const MOST_DEBUGGERS: usize = 8;
/// What cuda-gdb is taken to need for a large program.
const DEBUGGER_MEMORY: u64 = 2 << 30;

#[derive(Clone, Copy)]
pub enum Ranks {
    /// With one of its steps.
    OfJob(u32, Option<u32>),
    Under(u32),
}

/// Prints to `print` alone, and holds no rank while it does. At the end of its input, and once
/// `is_interrupted`, it detaches and returns. If there are `rescued` pids, it reads only those.
pub fn serve(
    node: &str,
    ranks: Ranks,
    rescued: Vec<u32>,
    debugger: Option<PathBuf>,
    is_interrupted: impl Fn() -> bool,
    print: impl Fn(&str),
) {
    let (cancel, (sender, messages), (go, goes)) =
        (Cancel::default(), mpsc::channel(), mpsc::channel());
    let (at_end, in_work) = (cancel.clone(), cancel.clone());
    std::thread::spawn(move || {
        for _ in std::io::stdin().lock().lines().map_while(Result::ok) {
            let _ = go.send(());
        }
        at_end.cancel();
    });
    let has_debuggers = Arc::new(Mutex::new(()));
    let debugging = has_debuggers.clone();
    std::thread::spawn(move || {
        let _ = sender.send(Message::Named(ranks::host_name()));
        let outcome = read_stacks(ranks, &rescued, &sender).map(|on_gpus| {
            if !on_gpus.is_empty()
                && sender.send(Message::StacksRead).is_ok()
                && goes.recv().is_ok()
            {
                let _held = lock(&debugging);
                read_gpus(on_gpus, debugger, &in_work, &sender);
            }
        });
        sender.send(Message::Done(outcome))
    });
    let mut last_said = Instant::now();
    loop {
        if is_interrupted() {
            cancel.cancel();
        }
        let message = match messages.recv_timeout(POLL) {
            Ok(message) => message,
            Err(RecvTimeoutError::Disconnected) => return,
            // The kernel frees a rank whose stack is being read.
            Err(_)
                if cancel.is_cancelled()
                    && let Ok(held) = has_debuggers.try_lock() =>
            {
                return std::mem::forget(held);
            }
            Err(_) if last_said.elapsed() < HEARTBEAT => continue,
            Err(_) => Message::Alive,
        };
        print(&lines(node, &message));
        last_said = Instant::now();
    }
}

/// Returns the pids of those that use a GPU.
fn read_stacks(
    ranks: Ranks,
    rescued: &[u32],
    sender: &Sender<Message>,
) -> Result<Vec<u32>, String> {
    let files = Arc::new(Files::default());
    let mut found = match ranks {
        Ranks::OfJob(job, step) => ranks::ranks_of_job(job, step, &files),
        Ranks::Under(pid) => ranks::ranks_under(pid, &files)?,
    };
    if !rescued.is_empty() {
        found.retain(|it| rescued.contains(&it.pid));
        clean_up(&found);
    }
    let send = |report| drop(sender.send(Message::Rank(Box::new(report))));
    found
        .iter()
        .cloned()
        .map(RankReport::of_process)
        .for_each(send);
    let reports = start_readers(&found, &files);
    let (mut read, mut on_gpus) = (HashSet::new(), Vec::new());
    while let Some(mut report) = next_report(&reports) {
        let pid = report.process.pid;
        read.insert(pid);
        match report.process.uses_gpu && report.error().is_none() {
            true if ranks::is_stopped(pid) => {
                let why = "Its GPU was not read. A signal has stopped it, and cuda-gdb would make it run.";
                report.gpu = Some(Err(why.to_owned()));
            }
            true => on_gpus.push(pid),
            false => {}
        }
        send(report);
    }
    for process in found.into_iter().filter(|it| !read.contains(&it.pid)) {
        send(RankReport {
            reading: Reading::Failed(
                "Its memory cannot be read: it may be stuck in a driver.".to_owned(),
            ),
            ..RankReport::of_process(process)
        });
    }
    Ok(on_gpus)
}

/// `None` once all have reported, or the rest are blocked.
fn next_report(reports: &Receiver<RankReport>) -> Option<RankReport> {
    let cpu_time =
        || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
    loop {
        let before = cpu_time();
        match reports.recv_timeout(STACK_PATIENCE) {
            Err(RecvTimeoutError::Timeout) if cpu_time() > before + SIGN_OF_WORK => {}
            report => return report.ok(),
        }
    }
}

/// After a killed step. Its debuggers are dead, or else are detaching by themselves.
fn clean_up(found: &[RankProcess]) {
    let start = Instant::now();
    for pid in found.iter().map(|it| it.pid) {
        while ranks::is_traced(pid) && start.elapsed() < DETACH_PATIENCE {
            std::thread::sleep(POLL);
        }
        if !ranks::is_traced(pid) {
            let _ = remove_stray_breakpoints(pid);
            // An attach begins with a SIGSTOP, which its debugger may not have lived to take.
            ranks::continue_if_stopped(pid);
        }
    }
}

/// A thread for each, since they mostly wait, and so that all are seen at about one moment.
fn start_readers(ranks: &[RankProcess], files: &Arc<Files>) -> Receiver<RankReport> {
    let (sender, reports) = mpsc::channel();
    for process in ranks.iter().cloned() {
        let (sender, files) = (sender.clone(), files.clone());
        let _ = std::thread::Builder::new()
            .spawn(move || drop(sender.send(read_stack(process, &files))));
    }
    reports
}

fn read_gpus(pids: Vec<u32>, debugger: Option<PathBuf>, cancel: &Cancel, sender: &Sender<Message>) {
    let room = usize::try_from(spare_memory() / DEBUGGER_MEMORY).unwrap_or(MOST_DEBUGGERS);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let count = pids.len().min(room).min(cores).min(MOST_DEBUGGERS);
    let send = |pid, outcome: Result<_, String>, time| {
        let outcome = outcome.map_err(|why| format!("Its GPU was not read. {why}"));
        drop(sender.send(Message::Gpu(pid, outcome, time)));
    };
    if count == 0 {
        let why = "The job has less than 2 GiB of memory to spare here, and cuda-gdb could get a rank killed.";
        return pids
            .into_iter()
            .for_each(|pid| send(pid, Err(why.to_owned()), Duration::ZERO));
    }
    let waiting = Mutex::new(pids.into_iter());
    let next = || lock(&waiting).next().filter(|_| !cancel.is_cancelled());
    let work = || {
        let mut sessions = Sessions::new(
            Machine::Local,
            debugger.clone(),
            Prompts::default(),
            Arc::new(|| ()),
        );
        while let Some(pid) = next() {
            let start = Instant::now();
            let outcome = diagnose(&mut sessions, Target::Attach(Some(pid)), cancel);
            send(
                pid,
                outcome.map(|it| Box::new(GpuReport::of(&it))),
                start.elapsed(),
            );
        }
    };
    std::thread::scope(|scope| (0..count).for_each(|_| drop(scope.spawn(work))));
}
