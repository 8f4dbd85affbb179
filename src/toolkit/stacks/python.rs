//! Python's own frames, and their places among the native ones.

use std::path::Path;

use py_spy::config::LockingStrategy;
use py_spy::{Config, Frame, PythonSpy};

use crate::model::{FrameCode, HostFrame, SourceLine};
use crate::text::is_python;

/// The other threads run on, and one that returns while it is read spoils the whole reading.
const TRIES: usize = 5;

/// Of the name of a program or a library.
pub fn is_interpreter(name: &str) -> bool {
    is_python(Path::new(name)) || name.starts_with("libpython")
}

pub struct Interpreter(Box<PythonSpy>);

impl Interpreter {
    pub fn find(pid: u32) -> Result<Self, String> {
        let config = Config {
            blocking: LockingStrategy::NonBlocking,
            collect_thread_names: false,
            full_filenames: true,
            ..Config::default()
        };
        let spy = PythonSpy::retry_new(pid as i32, &config, 2);
        Ok(Self(Box::new(spy.map_err(|error| error.to_string())?)))
    }

    /// The main thread's, innermost first.
    pub fn frames(&mut self) -> Result<Vec<Frame>, String> {
        let retry = |last: Result<_, _>, _| {
            last.or_else(|_| self.0.get_stack_traces().map_err(|it| it.to_string()))
        };
        let threads = (0..TRIES).fold(Err(String::new()), retry)?;
        // Before 3.11 a thread does not know its id. The oldest is the last.
        let own = Some(self.0.pid as u64);
        let main =
            (threads.into_iter()).rfind(|it| it.os_thread_id.is_none() || it.os_thread_id == own);
        Ok(main.map(|it| it.frames).unwrap_or_default())
    }
}

/// Python's frames take the place of the interpreter's. Both lists are innermost first.
pub fn interleave(native: Vec<HostFrame>, python: Vec<Frame>) -> Vec<HostFrame> {
    if python.is_empty() {
        return native;
    }
    let is_own = |call: &HostFrame| call.library().is_some_and(is_interpreter);
    let evaluates = |call: &HostFrame| call.function.as_deref() == Some("_PyEval_EvalFrameDefault");
    // One native call evaluates each run of frames.
    let runs = Vec::from_iter(python.split_inclusive(|it| it.is_entry || it.is_shim_entry));
    let mut places = Vec::from_iter((0..native.len()).filter(|&at| evaluates(&native[at])));
    if places.len() != runs.len() {
        let first = places.first().copied().or(native.iter().position(is_own));
        places = vec![first.unwrap_or(native.len()); runs.len()];
    }
    let mut runs = places.into_iter().zip(runs).peekable();
    let mut calls = Vec::new();
    for (at, call) in native.into_iter().map(Some).chain([None]).enumerate() {
        while let Some((_, run)) = runs.next_if(|(place, _)| *place == at) {
            calls.extend(run.iter().map(call_of));
        }
        calls.extend(call.filter(|it| !is_own(it)));
    }
    calls
}

fn call_of(frame: &Frame) -> HostFrame {
    let line = u32::try_from(frame.line).ok().filter(|it| *it > 0);
    HostFrame {
        function: Some(frame.name.clone()),
        source: line.map(|line| SourceLine {
            file: frame.filename.clone().into(),
            line,
        }),
        code: FrameCode::Python,
    }
}
