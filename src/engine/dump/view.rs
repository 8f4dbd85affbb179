//! The focused thread of a dump, with its stack.

use super::open::OpenDump;
use crate::engine::faults::{calls_at, last_instruction};
use crate::model::{
    Fault, Focus, FocusTarget, Frame, GpuState, GpuThread, Slot, StopReason, View, Warp,
};
use crate::source::{GpuSource, SourceResult};

/// No kernel has this id. Code that is asked for with it is looked for in the whole dump.
pub const ANY_KERNEL: u64 = u64::MAX;

#[derive(Clone)]
pub struct DumpView {
    pub view: View,
    /// Whether its code was built with `-G`.
    pub has_variables: bool,
}

impl DumpView {
    pub fn first(dump: &OpenDump, frame_limit: u32) -> Result<Self, String> {
        match dump.thread {
            Some(thread) => Self::of(dump, FocusTarget::Thread(Focus::Gpu(thread)), frame_limit),
            None => Self::without_a_thread(dump).map_err(|error| error.to_string()),
        }
    }

    pub fn of(dump: &OpenDump, target: FocusTarget, frame_limit: u32) -> Result<Self, String> {
        let state = dump.gpu.state().map_err(|error| error.to_string())?;
        let (warp, lane) = find(&state, target).ok_or_else(|| target.absence())?;
        Self::of_lane(dump, warp, lane, frame_limit as usize).map_err(|error| error.to_string())
    }

    fn of_lane(dump: &OpenDump, warp: &Warp, lane: u32, frame_limit: usize) -> SourceResult<Self> {
        let (gpu, thread) = (&*dump.gpu, warp.id.thread(lane));
        let mut frames = gpu.stacks(&[thread])?.pop().unwrap_or_default();
        let is_debug_build = |frame: &Frame| gpu.has_variables(thread.kernel, frame.address);
        // The kernel's own frame is the last. The first may be in the driver's code.
        let has_variables = frames
            .last()
            .into_iter()
            .chain(frames.first())
            .any(is_debug_build);
        let fault = fault_address(dump, thread, warp, lane)?.map(|address| {
            let calls = calls_at(gpu, thread.kernel, address);
            // Variables belong to the frames at the PC. Without any, the fault's own say more.
            if !has_variables {
                begin_at(&mut frames, &calls);
            }
            let source = calls.into_iter().next().and_then(|it| it.source);
            Fault { address, source }
        });
        let has_more_frames = frames.len() > frame_limit;
        frames.truncate(frame_limit);
        let slot = Slot {
            lane,
            ..warp.id.slot
        };
        let view = View {
            focus: Focus::Gpu(thread),
            slot: Some(slot),
            frames,
            has_more_frames,
            selected: 0,
            fault,
        };
        Ok(Self::selecting(view, &dump.reason, has_variables))
    }

    /// Of a warp that has exited, the GPU has kept only the instruction that faulted.
    fn without_a_thread(dump: &OpenDump) -> SourceResult<Self> {
        let exception = dump.gpu.exceptions()?.into_iter().next();
        let place = exception.and_then(|it| Some((it.kernel.unwrap_or(ANY_KERNEL), it.error_pc?)));
        let frames = place.map(|(kernel, address)| calls_at(&*dump.gpu, kernel, address));
        let frames = frames.unwrap_or_default();
        let view = View {
            focus: Focus::NoThread,
            slot: None,
            fault: place.map(|(_, address)| Fault {
                address,
                source: frames.first().and_then(|it| it.source.clone()),
            }),
            frames,
            has_more_frames: false,
            selected: 0,
        };
        Ok(Self::selecting(view, &dump.reason, false))
    }

    fn selecting(mut view: View, reason: &StopReason, has_variables: bool) -> Self {
        view.selected = view.frame_to_show(reason);
        Self {
            view,
            has_variables,
        }
    }
}

/// A thread that has not exited.
fn find(state: &GpuState, target: FocusTarget) -> Option<(&Warp, u32)> {
    let mut warps = state.warps.iter();
    let (warp, lane) = match target {
        FocusTarget::Thread(focus) => {
            let (index, lane) = state.locate(focus.gpu()?)?;
            (&state.warps[index], lane)
        }
        FocusTarget::Slot(slot) => {
            let first = Slot { lane: 0, ..slot };
            (warps.find(|warp| warp.id.slot == first)?, slot.lane)
        }
        FocusTarget::Kernel(id) => {
            let warp = warps.find(|warp| warp.id.kernel == id)?;
            (warp, warp.live().trailing_zeros())
        }
    };
    (warp.live().checked_shr(lane)? & 1 == 1).then_some((warp, lane))
}

/// The instruction that stopped a thread. The thread itself has run past it.
fn fault_address(
    dump: &OpenDump,
    thread: GpuThread,
    warp: &Warp,
    lane: u32,
) -> SourceResult<Option<u64>> {
    let pc = pc_of(&*dump.gpu, thread)?;
    let last = pc.and_then(last_instruction);
    if let (StopReason::Signal { .. }, Some(trapped)) = (&dump.reason, dump.thread) {
        let has_trapped = pc == pc_of(&*dump.gpu, trapped)?;
        return Ok(last.filter(|_| has_trapped));
    }
    let Some(name) = warp.fault_of(lane) else {
        return Ok(None);
    };
    let mut exceptions = dump.gpu.exceptions()?.into_iter();
    let own = exceptions.find(|it| it.warp.is_some_and(|(id, _)| id == warp.id));
    Ok(match name {
        "Warp Assert" => last,
        _ => own.and_then(|it| it.error_pc),
    })
}

fn pc_of(gpu: &dyn GpuSource, thread: GpuThread) -> SourceResult<Option<u64>> {
    let state = gpu.state()?;
    let found = state.locate(thread);
    let site = found.and_then(|(index, lane)| state.site_of(&state.warps[index], lane));
    Ok(site.map(|site| site.pc))
}

/// Puts `calls` in place of those inlined into the innermost function, if they are in that one.
fn begin_at(stack: &mut Vec<Frame>, calls: &[Frame]) {
    let innermost = stack.chunk_by(|a, b| a.address == b.address).next();
    let Some(innermost @ [.., function]) = innermost else {
        return;
    };
    if calls
        .last()
        .is_some_and(|it| it.function == function.function)
    {
        let (count, address) = (innermost.len(), function.address);
        stack.splice(
            ..count,
            calls.iter().cloned().map(|call| Frame { address, ..call }),
        );
    }
}
