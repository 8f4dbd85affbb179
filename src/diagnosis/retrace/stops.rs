//! Where the real threads stand, and how a retraced one compares.

use std::collections::BTreeMap;

use super::code::op::{Control, Kind};
use super::machine::{End, Stop, Thread, mark};
use super::program::Program;
use crate::model::{Dim3, GpuState, INSTRUCTION_BYTES, WARP_SIZE, Warp, lanes_of};
use crate::source::SourceResult;
use crate::text::counted;

pub fn resident(state: &GpuState, kernel: u64, block: Dim3, warp: u32) -> Option<&Warp> {
    let mut warps = state.warps.iter();
    warps.find(|it| (it.id.kernel, it.id.block, it.id.index) == (kernel, block, warp))
}

/// For each thread of a warp that is still resident, by its rank in the block.
pub fn stops(program: &Program, block: Dim3, warp: u32) -> SourceResult<BTreeMap<u32, Stop>> {
    let source = &program.source;
    let state = source.state()?;
    let Some(real) = resident(&state, program.kernel.id, block, warp) else {
        return Ok(BTreeMap::new());
    };
    let mut registers = source.registers(real.id)?.lanes;
    let mut stops = BTreeMap::new();
    for part in &real.parts {
        let pc = state.sites.get(part.site).map_or(0, |site| site.pc);
        let mut callers = Vec::new();
        if program.entry.index_of(pc).is_none() {
            let stacks = source.stacks(&[real.first_thread(part.lanes)])?;
            callers.extend(stacks.iter().flatten().map(|frame| frame.address));
        }
        let may_repeat = (program.entry.index_of(pc)).is_none_or(|it| program.entry.may_repeat(it));
        for lane in lanes_of(part.lanes) {
            let stop = Stop {
                pc,
                callers: callers.clone(),
                registers: registers.remove(&lane).unwrap_or_default(),
                may_repeat,
                arrival: None,
            };
            stops.insert(warp * WARP_SIZE + lane, stop);
        }
    }
    Ok(stops)
}

/// The trap, or the call into the driver, that a thread with a failed check stands behind.
pub fn failed_check(program: &Program, stop: &Stop) -> Option<u64> {
    let kind = |pc: u64| {
        let function = program.function_at(pc)?;
        Some(function.ops[function.index_of(pc)?].kind)
    };
    let mut places = [stop.pc].into_iter().chain(stop.callers.iter().copied());
    let innermost = places.find(|&pc| kind(pc).is_some())?;
    let before = innermost.checked_sub(INSTRUCTION_BYTES)?;
    match (kind(before), kind(innermost)) {
        (Some(Kind::Control(Control::Call | Control::Trap)), _) => Some(before),
        (_, Some(Kind::Control(Control::Trap))) => Some(innermost),
        _ => None,
    }
}

/// What the real thread says of its retrace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Agreement {
    /// So many registers are known, and all are equal.
    Equal(u32),
    /// Only in what rests on global memory, which may have changed.
    LoadedDiffers(String),
    Contradicted(String),
    /// The retrace ended in an earlier turn than the real thread's, or it is wrong.
    NotReached,
    /// The real thread has exited, or the retrace did not get to it.
    Unchecked,
}

impl Agreement {
    pub fn of(thread: &Thread, stop: Option<&Stop>) -> Self {
        let has_ended = matches!(thread.end(), Some(End::Exited));
        let is_astray = matches!(thread.end(), Some(End::Lost | End::TooLong));
        let is_stopped = thread.end() == Some(End::Stopped);
        match (thread.check, thread.check.and_then(|it| it.example)) {
            _ if stop.is_none() => Self::Unchecked,
            (Some(check), None) => Self::Equal(check.equal),
            _ if thread.path & mark::LATE != 0 && !is_stopped => Self::Unchecked,
            (Some(_), _) if is_astray && stop.is_some_and(|it| it.may_repeat) => Self::NotReached,
            (Some(check), Some(it)) => {
                let (name, retraced, real) = (it.slot.register(), it.retraced, it.real);
                let text =
                    format!("{name} is {real:#x} on the GPU, and {retraced:#x} when retraced");
                match check.different.0 {
                    0 => Self::LoadedDiffers(text),
                    _ => Self::Contradicted(text),
                }
            }
            (None, _) if has_ended => Self::Contradicted(
                "the retraced thread exits without passing the place where the real one stands"
                    .into(),
            ),
            (None, _) => Self::Unchecked,
        }
    }

    /// Why something with these marks cannot be believed.
    pub fn objection(&self, marks: u8) -> Option<&str> {
        match self {
            Self::LoadedDiffers(why) if marks & mark::RESTS_ON != 0 => Some(why),
            Self::Contradicted(why) => Some(why),
            Self::NotReached if marks & mark::RESTS_ON != 0 => {
                Some("the retrace does not get as far as the thread, to compare their registers")
            }
            _ => None,
        }
    }

    pub fn sentence(&self) -> Option<String> {
        match self {
            Self::Equal(count) => Some(format!(
                "Where it stopped, the GPU has the same values in the {} that the retrace knows.",
                counted((*count).into(), "register")
            )),
            Self::LoadedDiffers(why) => {
                Some(format!("Memory has changed since it was read: {why}."))
            }
            Self::Contradicted(why) => Some(format!("The GPU contradicts the retrace: {why}.")),
            Self::NotReached | Self::Unchecked => None,
        }
    }
}
