//! What the tables of warps leave out: exceptions, callers and code.

use std::collections::HashMap;

use crate::diagnosis::{trapped, users_call};
use crate::engine::faults::{calls_at, last_instruction};
use crate::model::{Frame, GpuException, GpuThread, Instruction, SourceLine, WarpId, is_library};
use crate::source::{GpuSource, SourceError, SourceResult};

const TRAP: &str = "Trap";

/// The lanes that hit the trap which stopped `reported`. To the GPU, that is no exception.
pub fn read_traps(gpu: &dyn GpuSource, reported: GpuThread) -> SourceResult<Vec<GpuException>> {
    let state = gpu.state()?;
    let as_exception = |(warp, lanes): (WarpId, u32)| {
        let found = state.locate(warp.thread(lanes.trailing_zeros()));
        let site = found.and_then(|(index, lane)| state.site_of(&state.warps[index], lane));
        GpuException {
            name: TRAP.to_owned(),
            detail: None,
            device: warp.slot.device,
            sm: warp.slot.sm,
            error_pc: site.and_then(|site| last_instruction(site.pc)),
            warp: Some((warp, lanes)),
            kernel: Some(warp.kernel),
        }
    };
    Ok(trapped(gpu, reported)?
        .into_iter()
        .map(as_exception)
        .collect())
}

/// Lanes that stand together, and not simply at a line of the user's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Unplaced {
    pub warp: WarpId,
    pub lanes: u32,
    /// The instruction that they faulted at. They have run past it, often to another line.
    pub fault: Option<u64>,
}

/// The line to show lanes at, and the function that they are inside.
pub type Placing = (Option<SourceLine>, Option<String>);

/// `None` where the stack cannot be read.
pub fn place(gpu: &dyn GpuSource, parts: &[Unplaced]) -> SourceResult<Vec<Option<Placing>>> {
    let first = |part: &Unplaced| part.warp.thread(part.lanes.trailing_zeros());
    let stacks = gpu.stacks(&parts.iter().map(first).collect::<Vec<_>>())?;
    let mut calls = HashMap::new();
    let place = |(part, mut stack): (&Unplaced, Vec<Frame>)| {
        if let Some(address) = part.fault {
            let (kernel, calls) = (part.warp.kernel, calls.entry((part.warp.kernel, address)));
            let calls = calls.or_insert_with(|| calls_at(gpu, kernel, address));
            stack.splice(..0, calls.iter().cloned());
        }
        let (innermost, call) = (stack.first()?, users_call(&stack));
        let is_inside = call.is_none_or(|call| !std::ptr::eq(call, innermost));
        let inside = innermost.function.clone().filter(|_| is_inside);
        Some((call.and_then(|call| call.source.clone()), inside))
    };
    Ok(parts.iter().zip(stacks).map(place).collect())
}

/// The functions around these PCs, each with its kernel. Those that cannot be disassembled are
/// left out.
pub fn read_code(gpu: &dyn GpuSource, pcs: &[(u64, u64)]) -> SourceResult<Vec<Vec<Instruction>>> {
    let (mut functions, mut hopeless) = (Vec::new(), Vec::new());
    for &(pc, kernel) in pcs {
        if !holds(&functions, pc) && !hopeless.contains(&kernel) {
            match gpu.code(kernel, pc) {
                Ok(code) => functions.push(
                    code.iter()
                        .map(|it| at_users_line(gpu, kernel, it))
                        .collect(),
                ),
                Err(SourceError::Gone) => return Err(SourceError::Gone),
                Err(_) => hopeless.push(kernel),
            }
        }
    }
    Ok(functions)
}

/// A barrier that was inlined from a library counts at the user's call. The lanes that wait there
/// cannot tell it: they stand at the next instruction.
fn at_users_line(gpu: &dyn GpuSource, kernel: u64, instruction: &Instruction) -> Instruction {
    let mut instruction = instruction.clone();
    if instruction.text.contains("BAR") && instruction.source.as_ref().is_some_and(is_library) {
        let calls = calls_at(gpu, kernel, instruction.address);
        instruction.source = users_call(&calls).map_or(instruction.source, |it| it.source.clone());
    }
    instruction
}

pub fn holds(functions: &[Vec<Instruction>], pc: u64) -> bool {
    let has_pc = |code: &Vec<Instruction>| code.binary_search_by_key(&pc, |it| it.address).is_ok();
    functions.iter().any(has_pc)
}
