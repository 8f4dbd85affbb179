//! The main thread's stack of a process on this machine, with no debugger and no signal.

mod environment;
mod files;
mod python;
mod space;
mod thread;

use std::io;
use std::time::Duration;

pub use environment::variables;
pub use files::Files;

use self::python::Interpreter;
use self::space::{Space, StackCopy};
use self::thread::{Registers, Sleep};
use crate::model::HostFrame;

pub struct Stack {
    /// Innermost first.
    pub frames: Vec<HostFrame>,
    pub stopped: Duration,
    pub is_asleep: bool,
    /// Its native frames go back to the program's start.
    pub is_whole: bool,
    /// Why its Python frames are not among them.
    pub python_error: Option<String>,
}

/// All that is slow is done before a stop or after it.
pub struct StackReader<'a> {
    pid: u32,
    space: Space<'a>,
    python: Option<Result<Interpreter, String>>,
    /// As the last reading began.
    sleep: Option<Sleep>,
}

/// What is copied while the thread does not move.
struct Copied {
    registers: Registers,
    memory: io::Result<StackCopy>,
    python: Option<Result<Vec<py_spy::Frame>, String>>,
}

impl<'a> StackReader<'a> {
    pub fn open(pid: u32, files: &'a Files) -> io::Result<Self> {
        let space = Space::open(pid, files)?;
        Ok(Self {
            python: space.has_python().then(|| Interpreter::find(pid)),
            sleep: None,
            pid,
            space,
        })
    }

    /// A sleeping thread is stopped only if its stack cannot be walked without its frame pointer.
    pub fn read(&mut self) -> io::Result<Stack> {
        let sleep = Sleep::of(self.pid);
        self.sleep = sleep;
        if let Some(sleep) = &sleep
            && let Some(registers) = sleep.registers
        {
            let copied = Self::copy(&self.space, &mut self.python, registers);
            if sleep.lasts()
                && let Ok(stack) = self.walk(copied, Duration::ZERO, true)
                && (stack.is_whole || sleep.forbids_stop)
            {
                return Ok(stack);
            }
        }
        let is_asleep = sleep.is_some_and(|it| it.registers.is_some() && it.lasts());
        // The walk took time, in which it may have begun what a stop would cut short.
        if let Some(now) = Sleep::of(self.pid).filter(|it| it.forbids_stop)
            && let Some(registers) = now.registers
        {
            let copied = Self::copy(&self.space, &mut self.python, registers);
            return match now.lasts() {
                true => self.walk(copied, Duration::ZERO, true),
                false => Err(io::ErrorKind::Interrupted.into()),
            };
        }
        let (space, python) = (&self.space, &mut self.python);
        let (copied, stopped) =
            thread::while_stopped(self.pid, |it| Self::copy(space, python, it))?;
        self.walk(copied, stopped, is_asleep)
    }

    /// Waits, and says whether the thread has not woken since the last reading began.
    pub fn sleeps_through(&self, time: Duration) -> bool {
        std::thread::sleep(time);
        self.sleep
            .is_some_and(|it| it.registers.is_some() && it.lasts())
    }

    fn copy(
        space: &Space,
        python: &mut Option<Result<Interpreter, String>>,
        registers: Registers,
    ) -> Copied {
        Copied {
            memory: space.copy_stack(registers.sp),
            python: python
                .as_mut()
                .map(|it| it.as_mut().map_err(|it| it.clone())?.frames()),
            registers,
        }
    }

    fn walk(&mut self, copied: Copied, stopped: Duration, is_asleep: bool) -> io::Result<Stack> {
        let native = self.space.unwind(copied.registers, &copied.memory?);
        let is_whole = native.iter().any(HostFrame::is_start);
        let (frames, python_error) = match copied.python {
            Some(Ok(frames)) => (python::interleave(native, frames), None),
            other => (native, other.and_then(Result::err)),
        };
        Ok(Stack {
            frames,
            stopped,
            is_asleep,
            is_whole,
            python_error,
        })
    }
}
