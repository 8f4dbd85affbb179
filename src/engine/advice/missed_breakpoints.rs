//! Why breakpoints were not hit, and launches that failed without a stop.

use super::text_file::read_text;
use crate::diagnosis::{Build, Explanation, RunFacts, Unhit, failed_launch, why_not_hit};
use crate::engine::{Kind, Phase, Session, SessionId, Sessions};
use crate::host::{Host, Job, background};
use crate::model::{Binding, Breakpoint, Ending};
use crate::text::file_name;
use crate::toolkit::has_gpu;

const LARGEST_PROGRAM: u64 = 512 << 20;

/// Of the active session.
#[derive(Default)]
pub struct MissedBreakpoints {
    pub advice: Vec<Advice>,
    failed_launch: Option<String>,
    hits: Option<Hits>,
    job: Option<Job<Vec<Advice>>>,
}

impl MissedBreakpoints {
    pub(in crate::engine) fn poll(&mut self, sessions: &Sessions) {
        let session = sessions.active();
        let now = session.and_then(|session| Hits::of(session, sessions));
        if now != self.hits {
            let is_same = now.as_ref().map(|it| it.session) == self.session();
            let subject = now.as_ref().zip(session);
            self.job = subject.and_then(|(hits, session)| hits.explain(session, sessions));
            if self.job.is_none() || !is_same {
                self.advice.clear();
            }
            let ended = session.filter(|session| !session.is_live());
            self.failed_launch =
                ended.and_then(|session| failed_launch(&session.api_errors()).map(str::to_owned));
            self.hits = now;
        }
        if let Some(advice) = Job::finish(&mut self.job) {
            self.advice = advice;
        }
    }

    pub fn session(&self) -> Option<SessionId> {
        Some(self.hits.as_ref()?.session)
    }

    /// Not a line that merely did not run, unless the whole run passed by.
    pub fn worth_telling(&self) -> impl Iterator<Item = &Advice> {
        let any_was_hit = self.hits.as_ref().is_some_and(|hits| hits.any_was_hit);
        (self.advice.iter()).filter(move |advice| !(advice.was_bound && any_was_hit))
    }

    /// The driver's reason. It waits for the advice, which may say the same.
    pub fn failed_launch(&self) -> Option<&str> {
        self.failed_launch.as_deref().filter(|_| self.job.is_none())
    }
}

/// The breakpoints that a session has not hit, and what it knows that bears on them.
#[derive(Clone, PartialEq)]
struct Hits {
    session: SessionId,
    /// Each with whether it has been bound.
    unhit: Vec<(Breakpoint, bool)>,
    has_ended: bool,
    any_was_hit: bool,
}

#[derive(Clone, Debug)]
pub struct Advice {
    pub breakpoint: Breakpoint,
    was_bound: bool,
    pub explanation: Explanation,
}

impl Hits {
    /// `None` until the program runs, and for a dump.
    fn of(session: &Session, sessions: &Sessions) -> Option<Self> {
        if session.kind()? == Kind::Dump || matches!(session.phase(), Phase::Starting(_)) {
            return None;
        }
        let mut hits = Self {
            session: session.id,
            unhit: Vec::new(),
            has_ended: matches!(
                session.phase(),
                Phase::Ended(Ending::Exited(_) | Ending::Killed(_))
            ),
            any_was_hit: false,
        };
        for (id, breakpoint) in sessions.breakpoints().all() {
            match session.breakpoint_status(*id) {
                Some(status) if status.hits > 0 => hits.any_was_hit = true,
                Some(status) if !matches!(status.binding, Binding::Refused(_)) => {
                    hits.unhit
                        .push((breakpoint.clone(), session.ever_bound.contains(id)));
                }
                _ => {}
            }
        }
        Some(hits)
    }

    /// `None` where there is nothing to explain.
    fn explain(&self, session: &Session, sessions: &Sessions) -> Option<Job<Vec<Advice>>> {
        // A breakpoint that is bound may yet be hit.
        let is_open = |(_, was_bound): &(Breakpoint, bool)| self.has_ended || !was_bound;
        let unhit: Vec<_> = self
            .unhit
            .iter()
            .filter(|it| is_open(it))
            .cloned()
            .collect();
        let info = session.info().filter(|_| !unhit.is_empty())?;
        let (host, program) = (info.host.clone(), info.file.clone());
        let runs_here = info.kind != Kind::Server;
        let mut run = RunFacts {
            program: program
                .as_deref()
                .map_or_else(|| "The program".to_owned(), file_name),
            is_python: program.as_deref().is_some_and(crate::text::is_python),
            is_plain_gdb: !info.sees_gpu,
            api_errors: session.api_errors(),
            has_ended: self.has_ended,
            ..RunFacts::default()
        };
        Some(background(sessions.wake.clone(), move || {
            let built = program.as_ref().filter(|_| !run.is_python);
            let bytes = built.and_then(|program| host.read(program, LARGEST_PROGRAM).ok());
            run.build = bytes.and_then(|bytes| Build::read(&bytes));
            run.has_gpu = runs_here.then(|| has_gpu(&host));
            let built_at = built.and_then(|program| Some(host.info(program).ok()?.modified));
            let advise = |(breakpoint, was_bound): (Breakpoint, bool)| {
                let file = breakpoint.line().map(|line| line.file.as_path());
                let source = file.and_then(|file| {
                    read_text(&Host::local(), file).or_else(|| read_text(&host, file))
                });
                // Two machines' clocks need not agree.
                let edited_at = file.and_then(|file| Some(host.info(file).ok()?.modified));
                let explanation = why_not_hit(&Unhit {
                    breakpoint: &breakpoint,
                    source: source.as_deref(),
                    source_is_newer: edited_at
                        .zip(built_at)
                        .is_some_and(|(edited, built)| edited > built),
                    was_bound,
                    run: &run,
                })?;
                Some(Advice {
                    breakpoint,
                    was_bound,
                    explanation,
                })
            };
            unhit.into_iter().filter_map(advise).collect()
        }))
    }
}
