//! Looking at a session's files, to say why breakpoints were not hit and what Python needs.

use std::path::{Path, PathBuf};

use crate::diagnosis::python::{self, Framework};
use crate::diagnosis::{Build, Explanation, RunFacts, Unhit, file_name, why_not_hit};
use crate::engine::{Phase, Session, Sessions};
use crate::host::{Host, Job, background};
use crate::model::{Arguments, Binding, Breakpoint, Ending, Plan};
use crate::source::gdb::Kind;
use crate::toolkit::has_gpu;
use crate::workspace::decode_text;

const LARGEST_PROGRAM: u64 = 512 << 20;
const LARGEST_SOURCE: u64 = 8 << 20;

/// The breakpoints that a session has not hit, and what it knows that bears on them.
#[derive(Clone, PartialEq)]
pub struct Inquiry {
    /// Each with whether it has been bound.
    unhit: Vec<(Breakpoint, bool)>,
    has_ended: bool,
    pub any_was_hit: bool,
}

#[derive(Clone, Debug)]
pub struct Advice {
    pub breakpoint: Breakpoint,
    pub was_bound: bool,
    pub explanation: Explanation,
}

impl Inquiry {
    /// `None` until the program runs, and for a dump.
    pub fn of(session: &Session, sessions: &Sessions) -> Option<Self> {
        if session.kind()? == Kind::Dump || matches!(session.phase(), Phase::Starting(_)) {
            return None;
        }
        let mut inquiry = Self {
            unhit: Vec::new(),
            has_ended: matches!(
                session.phase(),
                Phase::Ended(Ending::Exited(_) | Ending::Killed(_))
            ),
            any_was_hit: false,
        };
        for (id, breakpoint) in sessions.breakpoints().all() {
            match session.breakpoint_status(*id) {
                Some(status) if status.hits > 0 => inquiry.any_was_hit = true,
                Some(status) if !matches!(status.binding, Binding::Refused(_)) => {
                    inquiry
                        .unhit
                        .push((breakpoint.clone(), session.ever_bound.contains(id)));
                }
                _ => {}
            }
        }
        Some(inquiry)
    }

    /// `None` where there is nothing to explain.
    pub fn start(&self, session: &Session, sessions: &Sessions) -> Option<Job<Vec<Advice>>> {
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
            is_python: program.as_deref().is_some_and(python::is_python),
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

fn read_text(host: &Host, path: &Path) -> Option<String> {
    host.read(path, LARGEST_SOURCE)
        .ok()
        .map(|bytes| decode_text(&bytes))
}

/// What a Python program needs for debugging.
pub struct Preparation {
    pub lacking: Vec<&'static Framework>,
    /// Where generated kernels and their sources are kept.
    pub kernel_cache: Option<PathBuf>,
}

/// `None` unless the session has launched Python.
pub fn prepare_python(session: &Session, sessions: &Sessions) -> Option<Job<Preparation>> {
    let info = session.info().filter(|info| info.kind == Kind::Launched)?;
    info.file
        .as_deref()
        .filter(|program| python::is_python(program))?;
    let (host, plan) = (info.host.clone(), session.plan.clone());
    Some(background(sessions.wake.clone(), move || {
        let variable = |name: &str| {
            let planned = plan.environment.iter().rfind(|change| change.name == name);
            planned.map_or_else(|| host.env(name), |change| change.value.clone())
        };
        Preparation {
            lacking: python::unprepared(&scripts(&host, &plan), variable),
            kernel_cache: python::cupy_cache(variable),
        }
    }))
}

/// The script that is run, and the modules beside it that it imports.
fn scripts(host: &Host, plan: &Plan) -> Vec<String> {
    let words = match &plan.arguments {
        Arguments::Literal(words) => words.clone(),
        Arguments::Shell(text) => shlex::split(text).unwrap_or_default(),
    };
    let Some(name) = words.iter().find(|word| word.ends_with(".py")) else {
        return Vec::new();
    };
    let path = plan.cwd.clone().unwrap_or_default().join(name);
    let main = read_text(host, &path).unwrap_or_default();
    let imported = main.lines().filter_map(|line| {
        let rest = line
            .strip_prefix("import ")
            .or(line.strip_prefix("from "))?;
        let module = rest.split([' ', ',']).next()?.replace('.', "/");
        read_text(host, &path.parent()?.join(module).with_extension("py"))
    });
    imported.chain([main.clone()]).collect()
}
