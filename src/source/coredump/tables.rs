//! What a dump's tables hold. The bulk, such as registers and memory, stays in its sections.

use std::collections::HashMap;
use std::ops::Range;

use super::sections::SectionId;
use crate::model::{Dim3, DumpOrigin, Gpu, GpuThread, WarpId, warp_and_lane};

#[derive(Default)]
pub struct Tables {
    pub devices: Vec<Device>,
    pub modules: Vec<Module>,
    pub grids: Vec<Grid>,
    /// For each kernel's id, its place in `grids`.
    pub kernels: Vec<usize>,
    /// By device, SM and slot.
    pub warps: Vec<Warp>,
    /// For a kernel and a block, the places of its warps in `warps`. There is at least one.
    pub blocks: HashMap<(u64, Dim3), Vec<usize>>,
    pub sm_exceptions: Vec<SmException>,
    /// The `CUDBG_COREDUMP_SKIP_*` that it was saved with. Known since driver 565.
    pub flags: Option<u32>,
    /// In seconds since 1970. Known since driver 565.
    pub written: Option<u32>,
    pub origin: DumpOrigin,
    /// From the flight recorder: what was mapped, and may not have been saved. In order.
    pub recorded_memory: Vec<Range<u64>>,
}

pub struct Device {
    pub gpu: Gpu,
    pub uniform_registers: Option<u32>,
}

pub struct Module {
    pub device: u32,
    pub context: u64,
    pub handle: u64,
    pub image: SectionId,
}

pub struct Grid {
    pub device: u32,
    /// As in cuda-gdb, kernels count from 0 in the order of their first warps.
    pub kernel: Option<u64>,
    pub module: Option<usize>,
    pub entry: u64,
    pub status: u32,
    pub size: Dim3,
    pub block_size: Dim3,
    pub cluster: Option<Dim3>,
    pub shared_window: Option<u64>,
    pub local_window: Option<u64>,
    pub shared_bytes: Option<u32>,
    pub parameters_offset: Option<u32>,
    pub parameters: Option<SectionId>,
    /// Of a grid that the dump lacks, and the flight recorder knows.
    pub recorded_parameters: Option<Vec<u8>>,
    /// Each bank's number, and where it is in global memory.
    pub banks: Vec<(u32, Range<u64>)>,
}

pub struct Warp {
    pub id: WarpId,
    pub active: u32,
    /// Whether it has run a trap or a breakpoint.
    pub is_broken: bool,
    pub error_pc: Option<u64>,
    /// Its block's memory.
    pub shared: Option<SectionId>,
    pub uniform_registers: Option<SectionId>,
    pub uniform_predicates: Option<SectionId>,
    /// Those that have not exited, in order. There is at least one.
    pub lanes: Vec<Lane>,
}

pub struct Lane {
    pub number: u32,
    pub pc: u64,
    pub exception: u32,
    /// Its calls, but for those inside the driver's own code.
    pub call_depth: u32,
    pub registers: Option<SectionId>,
    pub predicates: Option<SectionId>,
    pub local: Option<SectionId>,
    pub return_addresses: Option<SectionId>,
}

/// An SM remembers an exception even after the warp has exited. Known since driver 555.
pub struct SmException {
    pub device: u32,
    pub sm: u32,
    pub code: u32,
    pub error_pc: Option<u64>,
    /// The driver's own words.
    pub detail: Option<String>,
}

impl Warp {
    pub fn lanes_where(&self, is_wanted: impl Fn(&Lane) -> bool) -> u32 {
        let wanted = self.lanes.iter().filter(|lane| is_wanted(lane));
        wanted.fold(0, |mask, lane| mask | 1 << lane.number)
    }
}

impl Tables {
    pub fn grid(&self, kernel: u64) -> Option<&Grid> {
        Some(&self.grids[*self.kernels.get(usize::try_from(kernel).ok()?)?])
    }

    pub fn device(&self, id: u32) -> Option<&Device> {
        self.devices.iter().find(|device| device.gpu.id == id)
    }

    pub fn warps_of(&self, kernel: u64, block: Dim3) -> impl Iterator<Item = &Warp> {
        let places = self.blocks.get(&(kernel, block)).into_iter().flatten();
        places.map(|&place| &self.warps[place])
    }

    pub fn warp(&self, kernel: u64, block: Dim3, index: u32) -> Option<&Warp> {
        self.warps_of(kernel, block)
            .find(|warp| warp.id.index == index)
    }

    pub fn lane(&self, thread: GpuThread) -> Option<&Lane> {
        let size = self.grid(thread.kernel)?.block_size;
        let position = Some(thread.thread).filter(|position| position.is_inside(size))?;
        let (index, number) = warp_and_lane(position, size);
        let lanes = &self.warp(thread.kernel, thread.block, index)?.lanes;
        lanes.iter().find(|lane| lane.number == number)
    }
}
