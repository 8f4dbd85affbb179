//! The window's sessions with no window: polled at each wake, as a frame would.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use warpscope::testing::*;

use crate::samples::{SIDE, recording};
use crate::support::PATIENCE;

pub struct Driver {
    sessions: Sessions,
    woken: mpsc::Receiver<()>,
}

impl Driver {
    /// Returns at the first stop.
    pub fn start(debugger: &Path, mut plan: Plan, breakpoint: Option<Breakpoint>) -> Self {
        let (waker, woken) = mpsc::channel();
        let options = Options {
            debugger: Some(debugger.into()),
            ..Options::default()
        };
        let mut sessions = Sessions::new(&options, Arc::new(move || _ = waker.send(())));
        sessions.edit(Edit::SetAllBreakpoints(breakpoint.into_iter().collect()));
        plan.log_file = plan.log_file.or_else(recording);
        sessions.start(plan);
        let mut driver = Self { sessions, woken };
        driver.until(|session| session.view().is_some());
        driver
    }

    pub fn open(debugger: &Path, dump: &Path) -> Self {
        Self::start(
            debugger,
            Plan::for_file(dump.into(), Arguments::default()),
            None,
        )
    }

    /// Runs `tiled` to a line of its kernel.
    pub fn launch(
        debugger: &Path,
        tiled: &Path,
        line: u32,
        condition: Option<&str>,
        log_file: Option<PathBuf>,
    ) -> Self {
        let plan = Plan::for_file(tiled.into(), Arguments::Literal(vec![SIDE.to_string()]));
        let file = tiled.with_extension("cu");
        let mut breakpoint = Breakpoint::new(Trigger::Line(SourceLine { file, line }));
        breakpoint.condition = condition.map(Into::into);
        Self::start(debugger, Plan { log_file, ..plan }, Some(breakpoint))
    }

    pub fn session(&self) -> &Session {
        self.sessions.active().unwrap()
    }

    pub fn focus(&self) -> GpuThread {
        self.session().view().unwrap().focus.gpu().unwrap()
    }

    pub fn array_reader(&self) -> ArrayReader {
        ArrayReader::new(&self.sessions.wake)
    }

    pub fn act(&mut self, action: SessionAction) {
        self.sessions.act(self.session().id, action);
    }

    /// Calls `frame` at each wake until it is true, and gives how long that took.
    pub fn until(&mut self, mut frame: impl FnMut(&Session) -> bool) -> Duration {
        let start = Instant::now();
        loop {
            self.sessions.poll();
            let session = self.session();
            assert!(session.is_live(), "{:?}", session.phase());
            if frame(session) {
                return start.elapsed();
            }
            self.woken.recv_timeout(PATIENCE).unwrap();
            self.woken.try_iter().for_each(drop);
        }
    }

    /// The picture of the GPU, complete. Gives how long its first version took.
    pub fn survey(&mut self) -> (Survey, Duration) {
        let (mut survey, start, mut first) = (Survey::default(), Instant::now(), None);
        self.until(|session| {
            survey.advance(session);
            assert_eq!(survey.error(), None);
            first = first.or(survey.is_fresh().then(|| start.elapsed()));
            survey.refine(session);
            survey.is_fresh() && survey.refining().is_none()
        });
        (survey, first.unwrap())
    }
}

/// All of `tiled`'s first matrix.
pub fn matrix() -> ArrayRequest {
    ArrayRequest {
        expression: "a".into(),
        shape: format!("{SIDE}x{SIDE}"),
        ..ArrayRequest::default()
    }
}
