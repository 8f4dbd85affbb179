//! Showing a thread where it faulted. It stands a few instructions further on.

use crate::model::{Frame, INSTRUCTION_BYTES};
use crate::source::GpuSource;
use crate::text::without_signature;

/// A trap and an assert record no address. They are the last instruction that ran.
pub fn last_instruction(pc: u64) -> Option<u64> {
    pc.checked_sub(INSTRUCTION_BYTES)
}

/// The function at an address and the calls that it was inlined through, named as in a stack.
pub fn calls_at(gpu: &dyn GpuSource, kernel: u64, address: u64) -> Vec<Frame> {
    let mut calls = gpu.lines(kernel, address).unwrap_or_default();
    for name in calls.iter_mut().filter_map(|call| call.function.as_mut()) {
        *name = without_signature(name).to_owned();
    }
    calls
}
