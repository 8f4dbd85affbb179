//! The engine on one program or dump, read as the panels read it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use warpscope::testing::*;

use crate::samples::{SIDE, recording};
use crate::support::PATIENCE;

pub struct Driver {
    engine: Engine,
}

impl Driver {
    /// Returns at the first stop.
    pub fn start(debugger: &Path, mut plan: Plan, breakpoint: Option<Breakpoint>) -> Self {
        let mut engine = Engine::new(Options {
            debugger: Some(debugger.into()),
            skips_diagnoses: true,
            ..Options::default()
        });
        engine.send(Edit::SetAllBreakpoints(breakpoint.into_iter().collect()));
        plan.log_file = plan.log_file.or_else(recording);
        engine.send(Command::Debug(Box::new(plan)));
        let mut driver = Self { engine };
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
        self.engine.sessions().active().unwrap()
    }

    pub fn focus(&self) -> GpuThread {
        self.session().view().unwrap().focus.gpu().unwrap()
    }

    pub fn array_reader(&self) -> ArrayReader {
        ArrayReader::new(&self.engine.sessions().wake)
    }

    pub fn act(&mut self, action: SessionAction) {
        self.engine.send(action);
    }

    /// Calls `frame` at each wake until it is true, and gives how long that took.
    pub fn until(&mut self, mut frame: impl FnMut(&Session) -> bool) -> Duration {
        let start = Instant::now();
        let done = self.engine.wait(PATIENCE, |engine| {
            let session = engine.sessions().active().unwrap();
            assert!(session.is_live(), "{:?}", session.phase());
            frame(session).then(|| start.elapsed())
        });
        done.unwrap()
    }

    /// The picture of the GPU, complete. Gives how long its first version took.
    pub fn read_grid(&mut self) -> (GridReader, Duration) {
        let (mut grid, start, mut first) = (GridReader::default(), Instant::now(), None);
        self.until(|session| {
            grid.advance(session);
            assert_eq!(grid.error(), None);
            first = first.or(grid.is_fresh().then(|| start.elapsed()));
            grid.refine(session);
            grid.is_fresh() && grid.refining().is_none()
        });
        (grid, first.unwrap())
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
