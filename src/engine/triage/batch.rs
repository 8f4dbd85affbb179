//! Diagnosing dumps and processes with no window, each in a session of its own.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::diagnosis::Report;
use crate::engine::{Options, Phase, Session, SessionAction, Sessions};
use crate::host::{Cancel, Host, Prompts, Wake};
use crate::model::{Ending, Machine, Plan, Target};
use crate::workspace::decode_text;

/// cuda-gdb holds a dump's whole state in memory: 700 MB for a full H100.
const MOST_AT_ONCE: usize = 4;
const LARGEST_SOURCE: u64 = 8 << 20;
/// Nobody watches a batch job, to end a debugger that hangs.
const LONGEST_SILENCE: Duration = Duration::from_secs(5 * 60);
/// How soon a wait notices that it was cancelled.
const PATIENCE: Duration = Duration::from_millis(100);

pub type Outcome = Result<Report, String>;

/// Which debugger to use, and where.
#[derive(Clone)]
pub struct Examiner {
    pub debugger: Option<PathBuf>,
    pub machine: Machine,
    pub prompts: Prompts,
}

impl Examiner {
    pub fn like(sessions: &Sessions) -> Self {
        let preferred = sessions.preferred_debugger.clone();
        let preferred = preferred.filter(|_| sessions.machine == Machine::Local);
        Self {
            debugger: sessions.forced_debugger.clone().or(preferred),
            machine: sessions.machine.clone(),
            prompts: sessions.prompts.clone(),
        }
    }

    pub fn connect(&self, cancel: &Cancel) -> Result<Host, String> {
        Host::connect(&self.machine, &self.prompts, cancel).map_err(|error| error.to_string())
    }

    /// Blocks until the debugger has ended, and so has let go of a process.
    fn examine(&self, target: Target, cancel: &Cancel) -> Outcome {
        let (waker, woken) = mpsc::channel();
        let options = Options {
            debugger: self.debugger.clone(),
            machine: self.machine.clone(),
            ..Options::default()
        };
        let mut sessions = Sessions::new(&options, Arc::new(move || _ = waker.send(())));
        sessions.prompts = self.prompts.clone();
        let id = sessions.start(Plan {
            target,
            ..Plan::default()
        });
        let (mut outcome, mut last_heard) = (None, Instant::now());
        loop {
            sessions.poll();
            let session = sessions.get(id).ok_or("The session was lost.")?;
            match (session.phase(), outcome) {
                (Phase::Ended(_), Some(outcome)) => return outcome,
                (Phase::Ended(Ending::Failed(cause)), None) => return Err(cause.clone()),
                (Phase::Ended(ending), None) => {
                    return Err(format!("{ending} before it could be read."));
                }
                (_, known) => outcome = known.or_else(|| conclusion(session, cancel)),
            }
            match session.unanswered() {
                None => last_heard = Instant::now(),
                Some(command) if last_heard.elapsed() > LONGEST_SILENCE => {
                    outcome.get_or_insert_with(|| {
                        Err(format!(
                            "The debugger has not answered {command} for minutes."
                        ))
                    });
                }
                Some(_) => {}
            }
            if outcome.is_some() && *session.phase() != Phase::Ending {
                sessions.act(id, SessionAction::End);
            }
            let _ = woken.recv_timeout(PATIENCE);
        }
    }
}

fn conclusion(session: &Session, cancel: &Cancel) -> Option<Outcome> {
    if cancel.is_cancelled() {
        return Some(Err("Interrupted.".to_owned()));
    }
    let Some(fetched) = session.diagnosis(session.view()?.focus) else {
        return Some(Err(format!(
            "It stopped on the host: {}.",
            session.reason()?
        )));
    };
    if let Some(error) = fetched.fresh_error() {
        return Some(Err(error.to_owned()));
    }
    let mut report = fetched.fresh()?.clone();
    let unquoted = report
        .finding
        .as_ref()
        .filter(|finding| finding.lacks_assertion());
    let source = unquoted.and_then(|finding| {
        let bytes = session
            .info()?
            .host
            .read(&finding.line.as_ref()?.file, LARGEST_SOURCE);
        bytes.ok().map(|bytes| decode_text(&bytes))
    });
    session.quote_assertion(&mut report, source.as_deref());
    Some(Ok(report))
}

/// Several targets, examined side by side. Dropping it ends their debuggers, and waits for that.
pub struct Batch {
    items: Arc<[(Target, OnceLock<Outcome>)]>,
    cancel: Cancel,
    workers: Vec<JoinHandle<()>>,
}

impl Batch {
    pub fn start(examiner: &Examiner, targets: Vec<Target>, wake: &Wake) -> Self {
        let items: Arc<[_]> = targets
            .into_iter()
            .map(|target| (target, OnceLock::new()))
            .collect();
        let (next, cancel) = (Arc::new(AtomicUsize::new(0)), Cancel::default());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let worker = |_| {
            let (examiner, items, next) = (examiner.clone(), Arc::clone(&items), next.clone());
            let (cancel, wake) = (cancel.clone(), wake.clone());
            std::thread::spawn(move || {
                while let Some((target, outcome)) = items.get(next.fetch_add(1, Ordering::Relaxed))
                    && !cancel.is_cancelled()
                {
                    outcome.get_or_init(|| examiner.examine(target.clone(), &cancel));
                    wake();
                }
            })
        };
        let workers = (0..items.len().min(cores).min(MOST_AT_ONCE))
            .map(worker)
            .collect();
        Self {
            items,
            cancel,
            workers,
        }
    }

    /// `None` for those that are not finished.
    pub fn outcomes(&self) -> impl Iterator<Item = Option<&Outcome>> {
        self.items.iter().map(|(_, outcome)| outcome.get())
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.cancel.cancel();
        for worker in self.workers.drain(..) {
            let _ = worker.join();
        }
    }
}
