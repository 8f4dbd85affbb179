//! Asking a GPU for the evidence of a stop.
//!
//! Disassembling a function costs as much as all the rest together, so it is done sparingly.

mod incident;
mod lanes;
mod positions;

use super::finding::Finding;
use super::report::Report;
use crate::model::{Evidence, Focus, GpuThread, StopReason, WarpId};
use crate::source::{GpuSource, SourceResult};

/// `reported` is the thread that the stop named, wherever the user has moved the focus since.
pub fn diagnose(gpu: &dyn GpuSource, reason: &StopReason, reported: Focus) -> SourceResult<Report> {
    let state = gpu.state()?;
    let mut evidence = Evidence {
        groups: positions::groups(gpu, &state)?,
        ..Evidence::default()
    };
    match (reason, reported.gpu()) {
        (StopReason::Exception(name), thread) => {
            incident::gather(gpu, Some(name), thread, &mut evidence)?;
        }
        (StopReason::Signal { name, .. }, thread @ Some(_)) if name == "SIGTRAP" => {
            incident::gather(gpu, None, thread, &mut evidence)?;
        }
        _ => positions::add_their_code(gpu, &mut evidence)?,
    }
    positions::move_to_barriers(gpu, &mut evidence)?;
    Ok(Report {
        written: gpu.origin().map(|it| it.seconds.into()),
        damage: gpu.damage().to_vec(),
        ..Report::new(&evidence)
    })
}

/// The lanes that have hit the trap which stopped `reported`. A trap is no exception to the GPU.
pub fn trapped(gpu: &dyn GpuSource, reported: GpuThread) -> SourceResult<Vec<(WarpId, u32)>> {
    let (state, mut evidence) = (gpu.state()?, Evidence::default());
    incident::gather(gpu, None, Some(reported), &mut evidence)?;
    let (Some(incident), Some((own, _))) = (&evidence.incident, state.locate(reported)) else {
        return Ok(Vec::new());
    };
    // In an optimized build, threads that jumped over a trap stand at the same place.
    let Some(pc) = incident.trap_function_pc() else {
        let culprits = Finding::new(incident, &evidence).culprits;
        let lanes = culprits.iter().filter_map(|it| state.locate(it.thread));
        let lanes = lanes.fold(0, |all, (_, lane)| all | 1 << lane);
        return Ok(vec![(state.warps[own].id, lanes)]);
    };
    let device = state.warps[own].id.slot.device;
    let warps = (state.warps.iter()).filter(|warp| warp.id.slot.device == device);
    let parts = warps.flat_map(|warp| warp.parts.iter().map(|part| (warp.id, part)));
    let parts = parts.filter(|(_, part)| state.sites[part.site].pc == pc);
    Ok(parts.map(|(warp, part)| (warp, part.lanes)).collect())
}
