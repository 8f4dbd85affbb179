//! The debugger with no window: [`Command`]s go in and [`Event`]s come out.

pub mod advice;
pub mod arrays;
mod backend;
mod breakpoints;
mod cache;
mod commands;
mod console;
mod debugging;
pub mod demo;
mod dump;
mod events;
mod faults;
pub mod grid;
pub mod history;
pub mod jobs;
pub mod kernel;
pub mod machine;
mod manager;
pub mod project;
pub mod record;
pub mod runs;
pub mod sass_value;
pub mod sources;
mod starting;
mod state;
mod terminal;
pub mod triage;

pub use cache::Fetched;
pub use commands::Command;
pub use debugging::{Phase, Session, SessionAction, SessionId};
pub use events::Event;
pub use manager::{Edit, Sessions};

pub use crate::source::gdb::{ConsoleKind, ConsoleLine, Kind};
// The window hands these on, and does not reach into `host` itself.
pub use crate::host::{Host, Job, Wake, expand_home};

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::host::Prompts;
use crate::model::{Machine, Problem};

const PREFERRED_DEBUGGER: &str = "debugger";

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What the command line asks for.
    pub commands: Vec<Command>,
    /// Wins over a configuration's debugger.
    pub debugger: Option<PathBuf>,
    /// Where debuggers run, unless a configuration says otherwise.
    pub machine: Machine,
    /// Without one, nothing is remembered.
    pub state_folder: Option<PathBuf>,
    /// For measuring a read alone: a diagnosis keeps the debugger busy.
    pub skips_diagnoses: bool,
}

/// Nothing here blocks but the two waits. Dropping it ends its sessions, and waits for that.
/// A client reads its parts, and changes them through [`Self::send`] alone.
pub struct Engine {
    sessions: Sessions,
    events: events::Events,
    starts: starting::Starts,
    batch: triage::Batch,
    pub launcher: project::Launcher,
    pub job: jobs::JobReader,
    pub demo: demo::Demo,
    pub runs: runs::Runs,
    pub missed_breakpoints: advice::MissedBreakpoints,
    pub python: advice::Python,
}

impl Engine {
    /// For a client that blocks in [`Self::wait`] or [`Self::wait_for_event`]. What ssh asks goes
    /// to the terminal.
    pub fn new(options: Options) -> Self {
        Self::with(options, Prompts::default(), Arc::new(|| ()))
    }

    /// `wake` is called, from any thread, when there is something to [`Self::poll`].
    pub fn with_wake(options: Options, wake: Wake) -> Self {
        Self::with(options, Prompts::new(wake.clone()), wake)
    }

    fn with(options: Options, prompts: Prompts, wake: Wake) -> Self {
        let sessions = Sessions::new(options.machine, options.debugger, prompts, wake);
        let mut engine = Self {
            launcher: project::Launcher::new(options.state_folder, sessions.wake.clone()),
            sessions,
            events: Default::default(),
            starts: Default::default(),
            batch: Default::default(),
            job: Default::default(),
            demo: Default::default(),
            runs: Default::default(),
            missed_breakpoints: Default::default(),
            python: Default::default(),
        };
        let preferred = engine.settings().get(PREFERRED_DEBUGGER);
        engine.sessions.preferred_debugger = preferred.and_then(Value::as_str).map(PathBuf::from);
        engine.sessions.skips_diagnoses = options.skips_diagnoses;
        options.commands.into_iter().for_each(|it| engine.send(it));
        engine
    }

    /// Takes in what the debuggers and the background jobs have sent, and acts on it.
    pub fn poll(&mut self) {
        self.events.forget_oldest();
        for event in self.sessions.poll() {
            self.events.push(event.clone());
            match event {
                Event::Stopped(id) => {
                    // A session that the user is reading stays the active one.
                    if self
                        .sessions
                        .active()
                        .is_none_or(|it| it.last_view().is_none())
                    {
                        self.sessions.activate(id);
                    }
                    (self.runs.to_finding).take_if(|it| !it.on_stop(id, &mut self.sessions));
                }
                Event::Diagnosed(id) => self.sessions.focus_culprit(id),
                Event::Ended(id) => self.run_post_task(id),
                _ => {}
            }
        }
        self.poll_starts();
        self.poll_run();
        self.missed_breakpoints.poll(&self.sessions);
        self.python.poll(&mut self.sessions);
        self.job.poll();
        self.batch.poll(&self.sessions, &mut self.events);
        self.launcher.folder.save(&self.sessions);
    }

    /// Read them after each poll: only the latest ones are kept past the next.
    pub fn next_event(&mut self) -> Option<Event> {
        self.events.take()
    }

    /// The latest events, read or not, oldest first.
    pub fn history(&self) -> impl Iterator<Item = &Event> {
        self.events.history()
    }

    /// Blocks until `check` gives something, or `limit` has passed. It is called at each change,
    /// and may ask a session for values as a panel does.
    pub fn wait<T>(
        &mut self,
        limit: Duration,
        mut check: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let start = Instant::now();
        loop {
            self.poll();
            if let Some(found) = check(self) {
                return Some(found);
            }
            self.sessions.sleep(limit.checked_sub(start.elapsed())?);
        }
    }

    pub fn wait_for_event(&mut self, limit: Duration) -> Option<Event> {
        self.next_event()
            .or_else(|| self.wait(limit, Self::next_event))
    }

    pub fn sessions(&self) -> &Sessions {
        &self.sessions
    }

    /// Finding and reading sources changes nothing in a program.
    pub fn sources_mut(&mut self) -> &mut sources::Sources {
        &mut self.sessions.sources
    }

    pub fn folder(&self) -> &project::Folder {
        &self.launcher.folder
    }

    pub fn settings(&self) -> &BTreeMap<String, Value> {
        &self.folder().global.get().settings
    }

    /// Of the latest tasks, the project's files and the sanitizer's runs.
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        let of_tasks = self.launcher.tasks.problems().iter();
        (of_tasks.chain(self.folder().problems())).chain(self.runs.findings.values().flatten())
    }
}
