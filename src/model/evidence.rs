//! What `diagnosis` gathers from a stopped GPU, and then reasons about.

use std::collections::BTreeMap;

use super::{Dim3, Frame, GpuThread, Instruction, SourceLine};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Evidence {
    pub incident: Option<Incident>,
    /// Every resident thread of every kernel is in exactly one.
    pub groups: Vec<ThreadGroup>,
    /// The functions that the incident and the groups are in, where they could be disassembled.
    pub functions: Vec<Vec<Instruction>>,
}

impl Evidence {
    /// The kernel at fault, else the only one that runs.
    pub fn kernel(&self) -> Option<u64> {
        let mut running = self.groups.iter().map(|group| group.first.kernel);
        let only = running
            .next()
            .filter(|&first| running.all(|it| it == first));
        self.incident.as_ref().map_or(only, |it| it.kernel_id)
    }

    /// The function that holds `address`, and the instruction's index in it.
    pub fn locate(&self, address: u64) -> Option<(&[Instruction], usize)> {
        self.functions.iter().find_map(|code| {
            let index = code.binary_search_by_key(&address, |line| line.address);
            Some((code.as_slice(), index.ok()?))
        })
    }
}

/// The threads of one kernel that stand at one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ThreadGroup {
    pub kernel: String,
    pub first: GpuThread,
    pub threads: u64,
    pub pc: u64,
    pub line: Option<SourceLine>,
    /// The stacks of some of its warps, innermost call first. Read only where `line` is not the user's.
    pub stacks: Vec<Vec<Frame>>,
    /// Whether some of its warps are not among `stacks`.
    pub is_sampled: bool,
}

/// An exception, a failed assertion or a trap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Incident {
    /// As the debugger names it. A trap has none.
    pub exception: Option<String>,
    /// The driver's own words on it.
    pub detail: Option<String>,
    pub kernel_id: Option<u64>,
    /// Empty where that is not known.
    pub kernel: String,
    /// The instruction that raised it. The warp stops some way past it.
    pub error_pc: Option<u64>,
    /// The function at `error_pc`, then those that it was inlined into.
    pub error_chain: Vec<Frame>,
    /// The stack of the thread that the debugger reported.
    pub stack: Vec<Frame>,
    /// The reported warp, then others that raised the same exception at the same instruction.
    pub warps: Vec<WarpEvidence>,
    /// Warps that raised an exception too and are not among `warps`.
    pub other_warps: usize,
    /// False for a dump that was saved without global memory, or may have been.
    pub holds_memory: bool,
    /// The memory in which the driver keeps its reports of failed assertions.
    pub assert_buffer: Vec<u8>,
    /// Read only where there is no line table.
    pub assert_site: Option<AssertSite>,
}

impl Incident {
    /// Where the thread stands, if that is in the function that a `-G` build calls for a trap.
    pub fn trap_function_pc(&self) -> Option<u64> {
        let top = self.stack.first()?;
        (top.function.as_deref() == Some("__trap")).then_some(top.address)
    }
}

/// What the code passed to a failed `assert`, as far as that is certain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AssertSite {
    pub condition: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WarpEvidence {
    pub block_size: Dim3,
    /// The lanes that have not exited.
    pub lanes: Vec<LaneEvidence>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaneEvidence {
    pub thread: GpuThread,
    pub pc: u64,
    /// Whether it is on the branch that the warp was running.
    pub is_active: bool,
    /// By name: those that the instruction's address and guard are made of.
    pub registers: BTreeMap<String, u32>,
    /// Whether the debugger can read the address that `registers` give.
    pub address_is_readable: Option<bool>,
    /// Whether that address is shared or local memory which the instruction may not use.
    pub is_in_wrong_space: bool,
    /// Whether it can read where the stack pointer points. Tried only for a local access.
    pub stack_is_readable: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Atomic,
}

/// Where an instruction's address points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessSpace {
    Global,
    Shared,
    Local,
    /// Any of the others: the address decides.
    Generic,
}
