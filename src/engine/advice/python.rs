//! Python programs: the settings that their frameworks need, and their slow start.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::text_file::read_text;
use crate::diagnosis::python::{self, Framework};
use crate::engine::{Kind, Phase, Session, SessionId, Sessions};
use crate::host::{Host, Job, background};
use crate::model::Plan;

/// A program that has loaded no library for this long is taken to have started.
const QUIET: Duration = Duration::from_secs(20);

/// Of the active session.
#[derive(Default)]
pub struct Python {
    /// The frameworks that the program uses, and has not the settings for.
    pub lacking: Vec<&'static Framework>,
    session: Option<SessionId>,
    job: Option<Job<Preparation>>,
    start: Option<Start>,
}

struct Start {
    began: Instant,
    libraries: u32,
    last_library: Instant,
}

struct Preparation {
    lacking: Vec<&'static Framework>,
    /// Where generated kernels and their sources are kept.
    kernel_cache: Option<PathBuf>,
}

impl Python {
    pub(in crate::engine) fn poll(&mut self, sessions: &mut Sessions) {
        let Some((session, info)) = sessions.active().and_then(|it| Some((it, it.info()?))) else {
            return *self = Self::default();
        };
        let now = Instant::now();
        if self.session.replace(session.id) != Some(session.id) {
            self.job = prepare(session, sessions);
            self.lacking.clear();
            self.start = self.job.as_ref().map(|_| Start {
                began: now,
                libraries: 0,
                last_library: now,
            });
        }
        let is_starting = matches!(session.phase(), Phase::Starting(_) | Phase::Running);
        self.start.take_if(|start| {
            if std::mem::replace(&mut start.libraries, session.libraries().0) != start.libraries {
                start.last_library = now;
            }
            !is_starting || now - start.last_library > QUIET
        });
        if let Some(preparation) = Job::finish(&mut self.job) {
            self.lacking = preparation.lacking;
            // The cached kernels are the program, and their sources lie beside them.
            if let Some(cache) = preparation.kernel_cache {
                let host = info.host.clone();
                sessions.sources.note_program(&host, &cache.join("kernels"));
            }
        }
    }

    /// How long it has been starting. Under cuda-gdb, importing PyTorch takes ten seconds or more.
    pub fn starting_for(&self) -> Option<Duration> {
        Some(self.start.as_ref()?.began.elapsed())
    }
}

/// `None` unless the session has launched Python.
fn prepare(session: &Session, sessions: &Sessions) -> Option<Job<Preparation>> {
    let info = session.info().filter(|info| info.kind == Kind::Launched)?;
    info.file
        .as_deref()
        .filter(|program| crate::text::is_python(program))?;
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
    let Some(path) = plan.script() else {
        return Vec::new();
    };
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
