//! The warps that raised an exception, and the instruction that did it.

use super::lanes;
use crate::diagnosis::assert_site::assert_site;
use crate::diagnosis::cause::Cause;
use crate::diagnosis::sass::Sass;
use crate::model::{
    AddressSpace, Evidence, Frame, GpuException, GpuState, GpuThread, INSTRUCTION_BYTES, Incident,
    Warp, WarpId,
};
use crate::source::{GpuSource, Optional, SourceResult};

/// Each can cost a few commands for every lane.
const MOST_WARPS: usize = 4;
/// A runaway recursion has thousands.
const MOST_FRAMES: usize = 64;

/// Without an exception, it is a trap.
pub fn gather(
    gpu: &dyn GpuSource,
    exception: Option<&str>,
    reported: Option<GpuThread>,
    evidence: &mut Evidence,
) -> SourceResult<()> {
    let (state, cause) = (gpu.state()?, Cause::of(exception));
    let mut incident = Incident {
        exception: exception.map(str::to_owned),
        ..Incident::default()
    };
    let raised = match cause {
        Cause::Trap | Cause::HostAccess => Vec::new(),
        _ => gpu.exceptions()?,
    };
    // Where the guilty warp has exited, a debugger reports an innocent one.
    let warp_of = |thread| Some(state.warps[state.locate(thread)?.0].id);
    let own = reported
        .and_then(warp_of)
        .and_then(|warp| (raised.iter()).find(|it| it.warp.is_some_and(|(id, _)| id == warp)));
    let (record, thread) = match own {
        None if !cause.stops_at_once() || reported.is_none() => {
            let warp = raised.first().and_then(|first| first.warp);
            let thread = warp.map(|(id, lanes)| id.thread(lanes.trailing_zeros()));
            (raised.first(), thread)
        }
        _ => (own, reported),
    };
    let kernel = thread
        .map(|it| it.kernel)
        .or(record.and_then(|it| it.kernel));
    incident.kernel_id = kernel;
    let named = kernel.and_then(|id| state.kernel(id));
    incident.kernel = named.map(|it| it.name.clone()).unwrap_or_default();
    incident.error_pc = record.and_then(|it| it.error_pc);
    incident.detail = record.and_then(|it| it.detail.clone());
    if let Some(thread) = thread {
        incident.stack = stack_of(gpu, thread)?;
    }
    locate(gpu, kernel.unwrap_or_default(), &mut incident, evidence)?;
    if let Some((index, lane)) = thread.and_then(|thread| state.locate(thread)) {
        let mut warps = vec![&state.warps[index]];
        if cause == Cause::Assert {
            incident.assert_buffer = assert_buffer(gpu, warps[0].id, lane)?;
        }
        if let Some(record) = record {
            add_others(gpu, &state, &raised, record, &mut incident, &mut warps)?;
        }
        let located = incident.error_pc.and_then(|pc| evidence.locate(pc));
        let sass = located.map(|(code, index)| Sass::parse(&code[index].text));
        for warp in warps {
            lanes::examine(gpu, &state, warp, sass.as_ref(), &mut incident)?;
        }
    }
    evidence.incident = Some(incident);
    Ok(())
}

fn stack_of(gpu: &dyn GpuSource, thread: GpuThread) -> SourceResult<Vec<Frame>> {
    let frames = gpu.stacks(&[thread])?.into_iter().flatten();
    Ok(frames.take(MOST_FRAMES).collect())
}

/// Finds the instruction, its lines and its function.
fn locate(
    gpu: &dyn GpuSource,
    kernel: u64,
    incident: &mut Incident,
    evidence: &mut Evidence,
) -> SourceResult<()> {
    let cause = Cause::of(incident.exception.as_deref());
    let top = incident.stack.first().cloned();
    if let Some(top) = top.as_ref().filter(|_| cause.stops_at_once()) {
        let before = top.address.saturating_sub(INSTRUCTION_BYTES);
        if matches!(top.function.as_deref(), Some("__assert_fail" | "__trap")) {
            (incident.error_pc, incident.error_chain) = (Some(before), vec![top.clone()]);
            return Ok(());
        }
        incident.error_pc.get_or_insert(before);
    }
    if let Some(address) = incident.error_pc.or(top.as_ref().map(|it| it.address)) {
        let code = gpu.code(kernel, address).optional()?;
        evidence.functions.extend(code.map(|code| code.to_vec()));
    }
    let Some(pc) = incident.error_pc else {
        return Ok(());
    };
    let located = evidence.locate(pc);
    incident.error_chain = gpu.lines(kernel, pc).optional()?.unwrap_or_default();
    if incident.error_chain.is_empty() {
        incident.error_chain.push(Frame {
            address: pc,
            source: located.and_then(|(code, index)| code[index].source.clone()),
            ..Frame::default()
        });
    }
    let lacks_lines = cause == Cause::Assert && top.is_some_and(|it| it.source.is_none());
    if let Some((code, index)) = located.filter(|_| lacks_lines) {
        let image = gpu.image(kernel, pc).optional()?;
        incident.assert_site = image.and_then(|image| assert_site(code, index, &image));
    }
    Ok(())
}

/// Adds some warps that raised the same exception at the same place, and counts all the rest.
fn add_others<'a>(
    gpu: &dyn GpuSource,
    state: &'a GpuState,
    raised: &[GpuException],
    record: &GpuException,
    incident: &mut Incident,
    warps: &mut Vec<&'a Warp>,
) -> SourceResult<()> {
    let first = warps[0].id;
    let resident = |exception: &GpuException| {
        let (id, lanes) = exception.warp.filter(|(id, _)| *id != first)?;
        let thread = id.thread(lanes.trailing_zeros());
        Some((&state.warps[state.locate(thread)?.0], thread))
    };
    let mut others: Vec<_> = (raised.iter())
        .filter_map(|exception| Some((resident(exception)?, exception)))
        .collect();
    let pc = incident.stack.first().map(|top| top.address);
    others.sort_by_key(|((warp, _), _)| {
        let is_there = warp
            .parts
            .iter()
            .any(|it| Some(state.sites[it.site].pc) == pc);
        (!is_there, warp.order())
    });
    others.dedup_by_key(|((warp, _), _)| warp.id);
    let in_kernel = others.iter().filter(|(_, it)| it.kernel == record.kernel);
    for &((warp, thread), exception) in in_kernel.take(MOST_WARPS - 1) {
        let is_same_place = match Cause::of(incident.exception.as_deref()).stops_at_once() {
            true => stack_of(gpu, thread)? == incident.stack,
            false => exception.error_pc == incident.error_pc,
        };
        warps.extend((is_same_place && exception.name == record.name).then_some(warp));
    }
    incident.other_warps = others.len() + 1 - warps.len();
    Ok(())
}

/// The driver's handler leaves R10:R11 pointing into the buffer where it wrote its report. That is
/// nowhere promised, so only what reads like such a report is believed.
fn assert_buffer(gpu: &dyn GpuSource, warp: WarpId, lane: u32) -> SourceResult<Vec<u8>> {
    const PAGE: u64 = 4096;
    let registers = gpu.registers(warp).optional()?.unwrap_or_default();
    let Some(&[low, high]) = (registers.lanes.get(&lane)).and_then(|it| it.general.get(10..12))
    else {
        return Ok(Vec::new());
    };
    let start = (u64::from(high) << 32 | u64::from(low)) / PAGE * PAGE;
    let buffer = gpu.read(AddressSpace::Global, start, PAGE as usize);
    Ok(buffer.optional()?.unwrap_or_default())
}
