//! The engine with no window, opened by the window's own command line.

use std::ffi::OsStr;
use std::path::Path;

use tempfile::TempDir;
use warpscope::testing::{self, Command, Ending, Engine, Event, Phase, Session, SessionAction};

use super::{PATIENCE, cuda_gdb, warpscope_binary};

/// Dropping it ends its sessions.
pub struct Headless {
    pub engine: Engine,
    _state: Option<TempDir>,
}

/// `headless![program, "-b", "main"]` uses the cuda-gdb under test, or skips the test.
#[macro_export]
macro_rules! headless {
    ($($argument:expr),* $(,)?) => {
        match $crate::support::Headless::with_cuda_gdb(&[$(::std::ffi::OsStr::new(&$argument)),*], None) {
            Some(engine) => engine,
            None => return,
        }
    };
}

impl Headless {
    pub fn with_cuda_gdb(arguments: &[&OsStr], state: Option<&Path>) -> Option<Self> {
        let debugger = cuda_gdb()?;
        let choice = [OsStr::new("--debugger"), debugger.as_os_str()];
        Some(Self::open(&[&choice, arguments].concat(), state))
    }

    /// As `warpscope ARGUMENTS`. Without `state`, nothing is remembered from before.
    pub fn open(arguments: &[impl AsRef<OsStr>], state: Option<&Path>) -> Self {
        testing::set_own_executable(warpscope_binary());
        let arguments: Vec<_> = arguments.iter().map(|it| it.as_ref().to_owned()).collect();
        let own = state.is_none().then(|| TempDir::new().unwrap());
        let state = state.or(own.as_ref().map(TempDir::path)).unwrap();
        Self {
            engine: Engine::new(testing::options(&arguments, state).unwrap()),
            _state: own,
        }
    }

    pub fn send(&mut self, command: impl Into<Command>) {
        self.engine.send(command);
    }

    /// The active one.
    #[track_caller]
    pub fn session(&self) -> &Session {
        self.engine.sessions().active().expect("a session")
    }

    #[track_caller]
    fn give_up(&self, what: &str) -> ! {
        let phase = self.engine.sessions().active().map(Session::phase);
        let history: Vec<_> = self.engine.history().collect();
        panic!("gave up waiting for {what}, at {phase:?}, after {history:?}");
    }

    /// Waits until `check` gives something.
    #[track_caller]
    pub fn wait<T>(&mut self, what: &str, mut check: impl FnMut(&Engine) -> Option<T>) -> T {
        match self.engine.wait(PATIENCE, |engine| check(engine)) {
            Some(found) => found,
            None => self.give_up(what),
        }
    }

    /// The same, of the active session: `read("locals", |it| it.locals().fresh().cloned())`.
    #[track_caller]
    pub fn read<T>(&mut self, what: &str, mut check: impl FnMut(&Session) -> Option<T>) -> T {
        self.wait(what, |engine| check(engine.sessions().active()?))
    }

    /// Takes the events up to the first that fits.
    #[track_caller]
    pub fn event(&mut self, what: &str, fits: impl Fn(&Event) -> bool) -> Event {
        loop {
            match self.engine.wait_for_event(PATIENCE) {
                Some(event) if fits(&event) => return event,
                Some(_) => {}
                None => self.give_up(what),
            }
        }
    }

    /// Waits until the active session stands still, and gives its line, such as `tiled.cu:33`.
    #[track_caller]
    pub fn stop(&mut self) -> String {
        self.read("a stop", |session| {
            Some(session.view()?.line().map(ToString::to_string))
        })
        .unwrap_or_default()
    }

    /// Resumes, and gives the line of the next stop.
    #[track_caller]
    pub fn go(&mut self, motion: testing::Motion) -> String {
        self.send(SessionAction::Resume(motion));
        self.stop()
    }

    #[track_caller]
    pub fn ending(&mut self) -> Ending {
        self.read("the end", |session| match session.phase() {
            Phase::Ended(ending) => Some(ending.clone()),
            _ => None,
        })
    }

    /// An expression's value where the focus is, or why it has none.
    #[track_caller]
    pub fn value(&mut self, expression: &str) -> Result<String, String> {
        self.read(expression, |session| {
            let fetched = session.evaluate(expression);
            let Some(variable) = fetched.fresh() else {
                return fetched.fresh_error().map(|error| Err(error.to_owned()));
            };
            let text = variable.value.text().map(str::to_owned);
            Some(text.ok_or_else(|| format!("{:?}", variable.value)))
        })
    }

    /// The whole diagnosis of the active session's stop, as `triage --json` prints it.
    #[track_caller]
    pub fn diagnosis(&mut self) -> Result<serde_json::Value, String> {
        self.wait("the diagnosis", |engine| {
            let session = engine.sessions().active()?;
            let diagnosis = engine.sessions().diagnosis(session.id)?;
            let report = diagnosis.report.clone().filter(|_| diagnosis.is_whole)?;
            Some(report.map(|report| report.to_json(&session.plan.name)))
        })
    }
}
