//! Gathering what `diagnosis` reasons about.
//!
//! Disassembling a function costs as much as all the rest together, so it is done sparingly.

mod crowds;
mod cubin;
mod incident;
mod lanes;

use super::control::read_frame;
use super::error::{Error, Result};
use super::focus::Gdb;
use super::grid::read_residents;
use super::queries::Disassemble;
use super::query::{Query, Scope};
use crate::diagnosis::{Report, users_call};
use crate::model::{Evidence, Focus, Frame, GpuThread, Place, StopReason};

/// A run outside the debugger finds its program as a session does.
pub use super::prepare::locate as locate_program;

/// Of a paused GPU, only so many functions are searched for barriers and loops.
const MOST_FUNCTIONS: usize = 6;
const MOST_FRAMES: u32 = 64;

/// The diagnosis of a stop.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnose {
    /// The thread that the stop named, wherever the user has moved the focus since.
    thread: Option<GpuThread>,
    exception: Option<String>,
    is_trap: bool,
}

impl Diagnose {
    pub fn new(reason: &StopReason, reported: Focus) -> Self {
        let thread = reported.gpu();
        Self {
            thread,
            exception: match reason {
                StopReason::Exception(name) => Some(name.clone()),
                _ => None,
            },
            is_trap: thread.is_some()
                && matches!(reason, StopReason::Signal { name, .. } if name == "SIGTRAP"),
        }
    }
}

impl Query for Diagnose {
    type Output = Report;
    const SCOPE: Scope = Scope::Stop;

    async fn run(self, gdb: &Gdb, _: Place) -> Result<Report> {
        if !gdb.sees_gpu {
            return Err(Error::refused(
                "Plain gdb cannot see the GPU: this takes cuda-gdb.",
            ));
        }
        let state = read_residents(gdb).await?;
        let mut evidence = Evidence {
            crowds: crowds::gather(gdb, &state).await?,
            ..Evidence::default()
        };
        if self.exception.is_some() || self.is_trap {
            incident::gather(gdb, self, &state, &mut evidence).await?;
            return Ok(Report::new(&evidence));
        }
        let wanted: Vec<_> = (evidence.crowds.iter())
            .flat_map(|crowd| {
                let caller = crowd.stacks.first().and_then(|stack| users_call(stack));
                let addresses = [Some(crowd.pc), caller.map(|frame| frame.address)];
                addresses
                    .into_iter()
                    .flatten()
                    .map(|address| (crowd.first, address))
            })
            .collect();
        for (thread, address) in wanted {
            let is_wanted = address != 0
                && evidence.locate(address).is_none()
                && evidence.functions.len() < MOST_FUNCTIONS;
            if is_wanted && !disassemble(gdb, thread, address, &mut evidence).await? {
                break;
            }
        }
        Ok(Report::new(&evidence))
    }
}

fn top_of(thread: GpuThread) -> Place {
    Focus::Gpu(thread).at_frame(0)
}

/// What the debugger refuses to tell is evidence that is missing. Its end is still an error.
fn optional<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Ok(value) => Ok(Some(value)),
        Err(Error::Gone) => Err(Error::Gone),
        Err(_) => Ok(None),
    }
}

/// Adds the function around `address`, and says whether it could.
async fn disassemble(
    gdb: &Gdb,
    thread: GpuThread,
    address: u64,
    evidence: &mut Evidence,
) -> Result<bool> {
    let code = optional(Disassemble(address).run(gdb, top_of(thread)).await)?;
    // Without its start, nothing shows which ways lead to an instruction.
    let code = code.filter(|code| code.first().is_some_and(|first| first.offset == Some(0)));
    let is_read = code.is_some();
    evidence.functions.extend(code);
    Ok(is_read)
}

async fn read_stack(gdb: &Gdb, thread: GpuThread) -> Result<Vec<Frame>> {
    let command = format!("-stack-list-frames 0 {}", MOST_FRAMES - 1);
    let reply = optional(gdb.at(top_of(thread), command).await)?;
    Ok(reply
        .iter()
        .flat_map(|reply| reply.fields.items("stack"))
        .map(read_frame)
        .collect())
}
