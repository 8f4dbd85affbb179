//! The lanes of a warp: their registers, and whether their addresses lead anywhere.

use crate::diagnosis::cause::{Cause, Flaw};
use crate::diagnosis::culprit::register_of;
use crate::diagnosis::sass::{MemoryOperand, Register, Sass};
use crate::model::{
    Access, AccessSpace, AddressSpace, GpuState, GpuThread, Incident, LaneEvidence, MemoryRead,
    Warp, WarpEvidence, WarpRegisters, lanes_of,
};
use crate::source::{GpuSource, Optional, SourceError, SourceResult};

/// Shared and local memory are windows of this size. The bits above say which window, and which
/// block of a cluster. Shared memory is at its window's start, and the stack at the other's end.
const WINDOW: u64 = 1 << 24;
const STACK_POINTER: Register = Register::General(1);

/// Adds a warp to the incident, with what decides whether and where each lane ran `sass`.
pub fn examine(
    gpu: &dyn GpuSource,
    state: &GpuState,
    warp: &Warp,
    sass: Option<&Sass>,
    incident: &mut Incident,
) -> SourceResult<()> {
    let operand = sass.and_then(Sass::memory_operand);
    let is_local = (operand.as_ref()).is_some_and(|it| it.space == AccessSpace::Local);
    let wanted: Vec<_> = (operand.iter().flat_map(MemoryOperand::registers))
        .chain(sass.and_then(|sass| Some(sass.guard?.register)))
        .chain(is_local.then_some(STACK_POINTER))
        .collect();
    let registers = match wanted.is_empty() {
        true => WarpRegisters::default(),
        false => gpu.registers(warp.id).optional()?.unwrap_or_default(),
    };
    let lane = |lane| LaneEvidence {
        thread: warp.id.thread(lane),
        pc: state.site_of(warp, lane).map_or(0, |site| site.pc),
        is_active: warp.active >> lane & 1 == 1,
        registers: (wanted.iter())
            .filter_map(|&it| Some((it.to_string(), it.value_in(&registers, lane)?)))
            .collect(),
        address_is_readable: None,
        is_in_wrong_space: false,
        stack_is_readable: None,
    };
    let mut lanes: Vec<_> = lanes_of(warp.live()).map(lane).collect();
    if let Cause::BadAccess(flaw) = Cause::of(incident.exception.as_deref())
        && let Some(operand) = operand.filter(|_| flaw != Flaw::Misaligned)
    {
        incident.holds_memory |= probe_addresses(gpu, &operand, &mut lanes)?;
        if flaw == Flaw::WrongSpace {
            find_wrong_spaces(gpu, &operand, &mut lanes)?;
        }
        let stack = |lane: &LaneEvidence| {
            let pointer = register_of(lane, STACK_POINTER).filter(|_| is_local)?;
            Some((AddressSpace::Local(lane.thread), pointer.into()))
        };
        for (lane, read) in probe(gpu, &mut lanes, stack)? {
            lane.stack_is_readable = is_readable(&read);
        }
    }
    incident.warps.push(WarpEvidence {
        block_size: warp.id.block_size,
        lanes,
    });
    Ok(())
}

type Probed<'a> = (&'a mut LaneEvidence, SourceResult<Vec<u8>>);

/// Reads a byte for each lane that has a target.
fn probe<'a>(
    gpu: &dyn GpuSource,
    lanes: &'a mut [LaneEvidence],
    target: impl Fn(&LaneEvidence) -> Option<(AddressSpace, u64)>,
) -> SourceResult<Vec<Probed<'a>>> {
    let aim = |lane: &'a mut LaneEvidence| {
        let ((space, address), length) = (target(lane)?, 1);
        Some((
            lane,
            MemoryRead {
                space,
                address,
                length,
            },
        ))
    };
    let (lanes, reads): (Vec<_>, Vec<_>) = lanes.iter_mut().filter_map(aim).unzip();
    let answers = gpu.read_many(&reads);
    match answers.contains(&Err(SourceError::Gone)) {
        true => Err(SourceError::Gone),
        false => Ok(lanes.into_iter().zip(answers).collect()),
    }
}

fn is_readable(read: &SourceResult<Vec<u8>>) -> Option<bool> {
    match read {
        Ok(_) | Err(SourceError::MappedButNotSaved) => Some(true),
        Err(SourceError::NotMapped | SourceError::NotSaved) => Some(false),
        Err(_) => None,
    }
}

/// Returns whether there is memory to check the addresses against.
fn probe_addresses(
    gpu: &dyn GpuSource,
    operand: &MemoryOperand,
    lanes: &mut [LaneEvidence],
) -> SourceResult<bool> {
    let target = |lane: &LaneEvidence| {
        let address = operand.address(|register| register_of(lane, register))?;
        let GpuThread { kernel, block, .. } = lane.thread;
        Some(match operand.space {
            AccessSpace::Global => (AddressSpace::Global, address),
            AccessSpace::Shared => (AddressSpace::Shared { kernel, block }, address % WINDOW),
            AccessSpace::Local => (AddressSpace::Local(lane.thread), address),
            AccessSpace::Generic => (AddressSpace::Generic(lane.thread), address),
        })
    };
    let mut holds_memory = false;
    for (lane, read) in probe(gpu, lanes, target)? {
        lane.address_is_readable = is_readable(&read);
        holds_memory |= matches!(
            read,
            Ok(_) | Err(SourceError::NotMapped | SourceError::MappedButNotSaved)
        );
    }
    Ok(holds_memory)
}

/// A global instruction may use neither window, and an atomic may not use the stack's.
fn find_wrong_spaces(
    gpu: &dyn GpuSource,
    operand: &MemoryOperand,
    lanes: &mut [LaneEvidence],
) -> SourceResult<()> {
    let address = |lane: &LaneEvidence| {
        let address = operand.address(|register| register_of(lane, register))?;
        let is_barred = match (operand.space, operand.access) {
            (AccessSpace::Generic, Access::Atomic) => address % WINDOW >= WINDOW / 2,
            (space, _) => space == AccessSpace::Global,
        };
        is_barred.then_some(address)
    };
    let generic = |lane: &LaneEvidence| Some((AddressSpace::Generic(lane.thread), address(lane)?));
    for (lane, read) in probe(gpu, lanes, generic)? {
        lane.is_in_wrong_space = read.is_ok();
    }
    let global = |lane: &LaneEvidence| {
        Some((
            AddressSpace::Global,
            address(lane).filter(|_| lane.is_in_wrong_space)?,
        ))
    };
    for (lane, read) in probe(gpu, lanes, global)? {
        lane.is_in_wrong_space = is_readable(&read) == Some(false);
    }
    Ok(())
}
