//! Why breakpoints were not hit, and launches that failed without a stop.

use std::path::{Path, PathBuf};

use super::binaries::{self, Binary, is_in_project, may_be_own};
use super::text_file::read_text;
use crate::diagnosis::{
    Build, Explanation, Holds, RunFacts, Unhit, failed_launch, why_not_hit, would_name,
};
use crate::engine::{Kind, Phase, Session, SessionId, Sessions};
use crate::host::{Host, Job, background};
use crate::model::{Binding, Breakpoint, Ending, Trigger};
use crate::text::file_name;
use crate::text::outline::function_at;
use crate::toolkit::has_gpu;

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
    /// Those that may be the user's.
    libraries: Vec<PathBuf>,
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
            libraries: Vec::new(),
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
        let loaded = (session.libraries.iter()).filter(|_| !hits.unhit.is_empty());
        let is_near = |it| (sessions.sources.folder()).is_some_and(|own| is_in_project(it, own));
        let own =
            (loaded.map(Path::new)).filter(|it| (hits.has_ended || is_near(it)) && may_be_own(it));
        hits.libraries = own.map(PathBuf::from).collect();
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
        let libraries = self.libraries.clone();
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
            let built = program.as_deref().filter(|_| !run.is_python);
            let binaries = binaries::read_all(&host, built, &libraries);
            run.has_gpu = runs_here.then(|| has_gpu(&host));
            let advise = |(breakpoint, was_bound): (Breakpoint, bool)| {
                let file = breakpoint.line().map(|line| line.file.as_path());
                let source = file.and_then(|file| {
                    read_text(&Host::local(), file).or_else(|| read_text(&host, file))
                });
                let mut run = run.clone();
                let holder = holder(&binaries, &breakpoint, source.as_deref());
                let program = binaries.first().filter(|it| Some(&*it.path) == built);
                let binary = holder.map(|it| it.1).or(program);
                if let Some(binary) = binary {
                    (run.program, run.is_python) = (file_name(&binary.path), false);
                    run.build = Build::read(&binary.bytes);
                    run.names_file = matches!(holder, Some((Holds::File, _)));
                    run.lacks_file =
                        holder.is_none() && file.is_some_and(|it| would_name(&binary.bytes, it));
                    run.missing_debug_file = binary.missing_debug_file(&host);
                }
                let built_at = binary.and_then(|it| Some(host.info(&it.path).ok()?.modified));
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

/// The first binary that most surely has the breakpoint's code.
fn holder<'a>(
    binaries: &'a [Binary],
    breakpoint: &Breakpoint,
    source: Option<&str>,
) -> Option<(Holds, &'a Binary)> {
    let (file, function) = match &breakpoint.trigger {
        Trigger::Line(at) if at.file.extension().is_none_or(|it| it != "py") => {
            let function = source.and_then(|source| function_at(source, at.line));
            (Some(file_name(&at.file)), function.map(|it| it.name))
        }
        Trigger::Function(name) => (None, Some(name.clone())),
        _ => return None,
    };
    let holds = |it: &'a Binary| {
        (
            Holds::of(&it.bytes, file.as_deref(), function.as_deref()),
            it,
        )
    };
    let best = binaries.iter().rev().map(holds).max_by_key(|it| it.0);
    best.filter(|it| it.0 != Holds::Nothing)
}
