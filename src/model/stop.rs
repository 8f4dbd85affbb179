//! A stopped program: why it stopped, and the thread that the user looks at.

use std::fmt;

use super::{BreakpointId, Dim3, Focus, Place, Slot, SourceLine, is_library};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StopReason {
    Entry,
    /// Without an id, one that was set in the console.
    Breakpoint(Option<BreakpointId>),
    KernelLaunch,
    Watchpoint {
        expression: String,
        old: Option<String>,
        new: Option<String>,
    },
    WatchOutOfScope,
    Step,
    Returned(Option<String>),
    Paused,
    Attached,
    /// A dump that was taken on request.
    Snapshot,
    /// A GPU exception, such as "Warp Illegal Address".
    Exception(String),
    ApiError(String),
    Signal {
        name: String,
        meaning: String,
    },
    Other(String),
}

impl StopReason {
    pub fn is_failure(&self) -> bool {
        matches!(
            self,
            Self::Exception(_) | Self::ApiError(_) | Self::Signal { .. }
        )
    }
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Entry => f.write_str("entry"),
            Self::Breakpoint(_) => f.write_str("breakpoint"),
            Self::KernelLaunch => f.write_str("kernel launch"),
            Self::Watchpoint {
                expression,
                old: Some(old),
                new: Some(new),
            } => write!(f, "{expression} changed from {old} to {new}"),
            Self::Watchpoint { expression, .. } => write!(f, "watchpoint on {expression}"),
            Self::WatchOutOfScope => f.write_str("a watched variable went out of scope"),
            Self::Step | Self::Returned(None) => f.write_str("step"),
            Self::Returned(Some(value)) => write!(f, "returned {value}"),
            Self::Paused => f.write_str("paused"),
            Self::Attached => f.write_str("attached"),
            Self::Snapshot => f.write_str("no exception in this dump"),
            Self::Signal { name, meaning } => write!(f, "{meaning} ({name})"),
            Self::Exception(text) | Self::ApiError(text) | Self::Other(text) => f.write_str(text),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Frame {
    pub address: u64,
    pub function: Option<String>,
    /// The path is the one that the debugger knows.
    pub source: Option<SourceLine>,
    pub library: Option<String>,
}

/// The instruction that raised a warp's exception. The warp itself has run past it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub address: u64,
    pub source: Option<SourceLine>,
}

/// The focused thread, with its stack and the selected frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    pub focus: Focus,
    pub slot: Option<Slot>,
    /// Innermost first.
    pub frames: Vec<Frame>,
    pub has_more_frames: bool,
    pub selected: u32,
    pub fault: Option<Fault>,
}

impl View {
    pub fn place(&self) -> Place {
        self.focus.at_frame(self.selected)
    }

    pub fn frame(&self) -> Option<&Frame> {
        self.frames.get(self.selected as usize)
    }

    /// The line to show for a frame: after an exception, the innermost one shows the fault's.
    pub fn line_of(&self, level: u32) -> Option<&SourceLine> {
        let fault = self.fault.as_ref().filter(|_| level == 0);
        fault
            .and_then(|fault| fault.source.as_ref())
            .or_else(|| self.frames.get(level as usize)?.source.as_ref())
    }

    pub fn line(&self) -> Option<&SourceLine> {
        self.line_of(self.selected)
    }

    /// The innermost frame where the user asked to stop; else the innermost of the user's own code.
    pub fn frame_to_show(&self, reason: &StopReason) -> u32 {
        let mut levels = 0..self.frames.len() as u32;
        let with_source = levels.clone().find(|&level| self.line_of(level).is_some());
        let came_unasked = reason.is_failure()
            || matches!(
                reason,
                StopReason::Paused | StopReason::Attached | StopReason::Snapshot
            );
        let own = levels.find(|&level| came_unasked && self.is_users_own(level));
        own.or(with_source).unwrap_or(0)
    }

    pub fn has_users_frame(&self) -> bool {
        (0..self.frames.len() as u32).any(|level| self.is_users_own(level))
    }

    fn is_users_own(&self, level: u32) -> bool {
        let Some(source) = self.line_of(level) else {
            return false;
        };
        // nvcc gives a kernel's name and line to the host function that launches it.
        let callee = level
            .checked_sub(1)
            .and_then(|it| self.frames.get(it as usize));
        let callee = callee.and_then(|frame| frame.function.as_deref());
        let is_launch_stub = callee.is_some_and(|name| name.contains("__device_stub_"));
        let path = source.file.to_string_lossy();
        // libc's separate debug info has paths such as `./nptl/x.c`.
        let is_from_a_distribution = path.starts_with("./") || path.starts_with("../");
        !is_launch_stub && !is_from_a_distribution && !is_library(source)
    }

    /// Whether a frame waits for a call to return. One that the innermost was inlined into does not.
    pub fn is_caller(&self, level: u32) -> bool {
        let address = |level: u32| self.frames.get(level as usize).map(|it| it.address);
        address(level) != address(0)
    }

    /// The fault, if it is this frame's, or that of a call inlined into it.
    pub fn fault_in(&self, level: u32) -> Option<&Fault> {
        let fault = self.fault.as_ref()?;
        let stands_there = self
            .frames
            .first()
            .is_some_and(|it| it.source == fault.source);
        (level == 0 || stands_there && !self.is_caller(level)).then_some(fault)
    }

    /// The instruction to show for the selected frame.
    pub fn address(&self) -> Option<u64> {
        match self.fault_in(self.selected) {
            Some(fault) => Some(fault.address),
            None => self.frame().map(|frame| frame.address),
        }
    }
}

/// Where to move the focus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FocusTarget {
    Thread(Focus),
    Slot(Slot),
    /// Any resident thread of this kernel.
    Kernel(u64),
}

impl FocusTarget {
    /// What to say where there is no such thread.
    pub fn absence(self) -> String {
        let cause = match self {
            Self::Thread(focus) => {
                format!(
                    "{focus} is not on the GPU: it has finished, not started, or does not exist"
                )
            }
            Self::Slot(slot) => format!("{slot} runs no thread"),
            Self::Kernel(id) => format!("kernel {id} has no thread on the GPU"),
        };
        format!("The focus stays: {cause}.")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Motion {
    Continue,
    Over,
    Into,
    Out,
    Instruction,
    /// With a thread, only that GPU thread stops there.
    RunTo(SourceLine, Option<Pin>),
}

/// One thread of whichever kernel reaches a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pin {
    pub block: Dim3,
    pub thread: Dim3,
}

/// Stops that belong to no line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Catches {
    pub kernel_launches: bool,
    pub api_errors: bool,
}

/// How a session ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    /// By this signal.
    Killed(String),
    Stopped,
    Detached,
    Failed(String),
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "Exited with status {status}"),
            Self::Killed(signal) => write!(f, "Ended by {signal}"),
            Self::Stopped => f.write_str("Ended"),
            Self::Detached => f.write_str("Detached"),
            Self::Failed(cause) => f.write_str(cause),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostThread {
    pub id: u32,
    pub name: Option<String>,
    pub frame: Frame,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    pub id: u64,
    pub device: u32,
    pub name: String,
    pub grid: Dim3,
    pub block: Dim3,
    /// cuda-gdb's word: "Active", "Pending", "Sleeping" and so on.
    pub status: String,
}

/// A GPU as the debugger describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    pub id: u32,
    pub name: String,
    /// Such as "sm_90".
    pub architecture: String,
    pub sms: u32,
    pub warps_per_sm: u32,
    pub lanes_per_warp: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub address: u64,
    /// From the start of its function.
    pub offset: Option<u64>,
    pub text: String,
    pub source: Option<SourceLine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RegisterGroup {
    General,
    Predicates,
    Uniform,
    Vector,
    Special,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    pub name: String,
    /// `None` where it cannot be read.
    pub value: Option<String>,
}
