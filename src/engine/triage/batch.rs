//! Diagnosing many dumps or processes side by side, each in a session of its own.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::dumps_in;
use super::origin::origins;
use crate::diagnosis::job::RankReport;
use crate::diagnosis::{Hang, Report};
use crate::engine::events::Events;
use crate::engine::machine::Connector;
use crate::engine::{Event, Phase, Session, SessionAction, Sessions};
use crate::host::{Cancel, Host, Job, background};
use crate::model::{Ending, Machine, Plan, Target};
use crate::recorder::{read_header, records_in};
use crate::source::coredump::without_packed_copies;

/// cuda-gdb holds a dump's whole state in memory: 700 MB for a full H100.
const MOST_DEBUGGERS: usize = 4;
/// Each may hold a dump that it has unpacked.
const MOST_READERS: usize = 32;
/// The work waits for a client that has so many results left to read.
const MOST_UNREAD: usize = 32;
/// Nobody watches a batch job, to end a debugger that hangs.
const LONGEST_SILENCE: Duration = Duration::from_secs(5 * 60);
/// How soon a wait notices that it was cancelled.
const PATIENCE: Duration = Duration::from_millis(100);

type Listed = Result<Vec<Target>, String>;
/// With where each comes from.
type Found = Result<(Vec<RankReport>, Vec<Target>), String>;

pub enum Inputs {
    /// A dump among them may be a folder of dumps.
    Named(Vec<Target>),
    Folder(PathBuf),
    Guess(PathBuf),
}

impl Inputs {
    fn paths(&self) -> Vec<PathBuf> {
        match self {
            Self::Named(targets) => targets.iter().filter_map(path_of).cloned().collect(),
            Self::Folder(folder) | Self::Guess(folder) => vec![folder.clone()],
        }
    }
}

fn path_of(target: &Target) -> Option<&PathBuf> {
    match target {
        Target::Dump(path) => Some(path),
        _ => None,
    }
}

#[derive(Default)]
pub struct Batch {
    listing: Option<Job<Option<Found>>>,
    workers: Option<Workers>,
}

impl Batch {
    /// Gives up the one before.
    pub fn start(&mut self, inputs: Inputs, sessions: &Sessions) {
        let (connector, earlier) = (
            Connector::of(&Machine::Local, sessions),
            self.workers.take(),
        );
        self.listing = Some(background(sessions.wake.clone(), move || {
            drop(earlier);
            let connected = std::cell::LazyCell::new(|| connector.connect(&Cancel::default()));
            let host = || Result::clone(&connected);
            let mut folders = inputs.paths();
            let listed = match inputs {
                Inputs::Named(targets) => Some(host().and_then(|host| expand(&host, targets))),
                Inputs::Folder(folder) => Some(host().and_then(|host| list_ranks(&host, &folder))),
                Inputs::Guess(folder) => {
                    let is_here = connector.machine == Machine::Local;
                    let may_be = is_here && !folder.join(".vscode").exists();
                    may_be
                        .then(|| list_ranks(&Host::local(), &folder).ok())?
                        .map(Ok)
                }
            }?;
            Some(listed.and_then(|targets| {
                let host = host()?;
                let files = HashSet::<_>::from_iter(targets.iter().filter_map(path_of));
                folders.retain(|it| !files.contains(it));
                Ok((origins(&host, &targets, &folders), targets))
            }))
        }));
    }

    pub fn poll(&mut self, sessions: &Sessions, events: &mut Events) {
        if let Some(found) = self.listing.as_ref().and_then(Job::take).flatten() {
            let (origins, listed) = match found {
                Ok((origins, targets)) => (origins, Ok(targets)),
                Err(error) => (Vec::new(), Err(error)),
            };
            let targets = listed.as_deref().ok();
            self.workers = targets.map(|targets| Workers::start(targets.into(), sessions));
            events.push(Event::TriageListed(listed));
            events.push(Event::TriageOrigins(origins.into()));
        }
        let results = self.workers.iter().flat_map(|it| &it.results);
        (results.flat_map(mpsc::Receiver::try_iter)).for_each(|event| events.push(event));
    }
}

fn expand(host: &Host, named: Vec<Target>) -> Listed {
    let mut targets = Vec::new();
    for target in named {
        match target {
            Target::Dump(path) if host.info(&path).is_ok_and(|info| info.is_folder) => {
                targets.extend(list(host, &path)?.into_iter().map(Target::Dump));
            }
            other => targets.push(other),
        }
    }
    Ok(targets)
}

/// For the table that counts them, where a packed copy would be one more.
fn list_ranks(host: &Host, folder: &Path) -> Listed {
    let dumps = without_packed_copies(host, list(host, folder)?);
    Ok(dumps.into_iter().map(Target::Dump).collect())
}

fn list(host: &Host, folder: &Path) -> Result<Vec<PathBuf>, String> {
    match dumps_in(host, folder) {
        Ok(dumps) if dumps.is_empty() && !has_record(host, folder) => {
            Err(format!("{} holds no GPU core dump", folder.display()))
        }
        Ok(dumps) => Ok(dumps),
        Err(error) => Err(format!("{}: {error}", folder.display())),
    }
}

fn has_record(host: &Host, folder: &Path) -> bool {
    records_in(host, folder)
        .iter()
        .any(|it| read_header(host, it).is_ok())
}

/// Dropping it ends their sessions, and waits for that.
struct Workers {
    results: Option<mpsc::Receiver<Event>>,
    cancel: Cancel,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    fn start(targets: Arc<[Target]>, client: &Sessions) -> Self {
        let (next, cancel) = (Arc::new(AtomicUsize::new(0)), Cancel::default());
        let (sender, results) = mpsc::sync_channel(MOST_UNREAD);
        let worker = |_| {
            let (targets, next, sender) = (targets.clone(), next.clone(), sender.clone());
            let (machine, cancel) = (client.machine.clone(), cancel.clone());
            let debugger = client.debugger_for(&machine, None);
            let (prompts, wake) = (client.prompts.clone(), client.wake.clone());
            std::thread::spawn(move || {
                let mut sessions = Sessions::new(machine, debugger, prompts, Arc::new(|| ()));
                let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                for index in indices.take_while(|&it| it < targets.len() && !cancel.is_cancelled())
                {
                    let outcome = diagnose(&mut sessions, targets[index].clone(), &cancel);
                    let _ = sender.send(Event::Triaged(index, Arc::new(outcome)));
                    wake();
                }
            })
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let needs_debugger = client.machine != Machine::Local
            || targets.iter().any(|it| !matches!(it, Target::Dump(_)));
        let most = if needs_debugger {
            MOST_DEBUGGERS
        } else {
            MOST_READERS
        };
        let count = targets.len().min(cores).min(most);
        Self {
            threads: (0..count).map(worker).collect(),
            results: Some(results),
            cancel,
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.cancel.cancel();
        // A worker may be waiting for room.
        self.results = None;
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}

/// Blocks until the session has ended, and so has let go of a process.
pub fn diagnose(
    sessions: &mut Sessions,
    target: Target,
    cancel: &Cancel,
) -> Result<Report, String> {
    sessions.sources.forget_programs();
    sessions.is_batch = true;
    let id = sessions.start(Plan::of(target));
    let (mut outcome, mut last_heard) = (None, Instant::now());
    loop {
        sessions.poll();
        let session = sessions.get(id).ok_or("The session was lost.")?;
        match (session.phase(), outcome) {
            (Phase::Ended(_), Some(outcome)) => return outcome,
            (Phase::Ended(Ending::Failed(cause)), None) => return Err(cause.clone()),
            (Phase::Ended(ending), None) => {
                let sampled = with_verdict(sessions.first_sample(id), Some(&Hang::ended()));
                return sampled.ok_or_else(|| format!("{ending} before it could be read."));
            }
            (_, None) if cancel.is_cancelled() => outcome = Some(Err("Interrupted.".to_owned())),
            (_, known) => outcome = known.or_else(|| whole_report(session, sessions)),
        }
        match session.unanswered() {
            None => last_heard = Instant::now(),
            Some(command) if last_heard.elapsed() > LONGEST_SILENCE => {
                let cause = format!("The debugger has not answered {command} for minutes.");
                outcome.get_or_insert(Err(cause));
            }
            Some(_) => {}
        }
        if outcome.is_some() && *session.phase() != Phase::Ending {
            sessions.act(id, SessionAction::End);
        }
        sessions.sleep(PATIENCE);
    }
}

fn whole_report(session: &Session, sessions: &Sessions) -> Option<Result<Report, String>> {
    let diagnosis = sessions.diagnosis(session.id).filter(|it| it.is_whole)?;
    let on_host = format!("It stopped on the host: {}.", session.reason()?);
    let report = diagnosis.report.clone().unwrap_or(Err(on_host));
    let has_faulted = report.as_ref().is_ok_and(|it| it.finding.is_some());
    let first = sessions.first_sample(session.id).filter(|_| !has_faulted);
    Some(with_verdict(first, diagnosis.hang()).map_or(report, Ok))
}

/// The report of the attach itself, with what the last sample has found.
fn with_verdict(first: Option<&Report>, last: Option<&Hang>) -> Option<Report> {
    let mut report = first?.clone();
    if let Some((hang, last)) = report.hang.as_mut().zip(last) {
        hang.conclude(last);
    }
    Some(report)
}
