//! The grid of a kernel that had left the GPU, from the flight recorder's launch.

use super::code::Code;
use super::contents::Contents;
use super::state;
use super::tables::Grid;
use crate::model::{GpuException, RecordedLaunch};
use crate::source::cubin::{Cubin, Function};

/// `CUDBG_GRID_STATUS_TERMINATED`.
const TERMINATED: u32 = 4;
/// No dump lists it, so every module is searched.
const NO_KERNEL: u64 = u64::MAX;

/// The first exception and its kernel, if that is none of those on the GPU.
pub fn lost_kernel<'a>(
    dump: &Contents,
    code: &'a Code,
) -> Option<(GpuException, &'a Cubin, &'a Function)> {
    let first = state::exceptions(dump, code).into_iter().next()?;
    let pc = first.error_pc.filter(|_| first.kernel.is_none())?;
    let cubin = code.cubin_at(dump, NO_KERNEL, pc).ok()?;
    let function = cubin.function_at(pc).filter(|it| it.is_in_a_kernel)?;
    let (entry, _) = cubin.code_around(function)?;
    Some((first, cubin, cubin.function_at(entry)?))
}

pub fn grid(dump: &Contents, code: &Code, launch: &RecordedLaunch) -> Option<Grid> {
    let (exception, cubin, function) = lost_kernel(dump, code)?;
    Some(Grid {
        device: exception.device,
        kernel: Some(dump.tables.kernels.len() as u64),
        module: None,
        entry: function.range.start,
        status: TERMINATED,
        size: launch.grid,
        block_size: launch.block,
        cluster: None,
        shared_window: None,
        local_window: None,
        shared_bytes: None,
        parameters_offset: cubin.parameters_offset(&function.symbol),
        parameters: None,
        recorded_parameters: Some(launch.arguments.clone()),
        banks: Vec::new(),
    })
}
