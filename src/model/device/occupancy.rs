//! How many blocks of a kernel fit on one SM, and what stops more from fitting.

use super::Version;
use crate::model::Dim3;
use crate::text::named;

const WARP: u64 = 32;
const REGISTERS_PER_SM: u64 = 65536;
/// A warp gets its registers in runs of this many.
const REGISTER_RUN: u64 = 256;

/// The largest block of every architecture from Maxwell on: in all, and along each axis.
pub const MAX_BLOCK_THREADS: u64 = 1024;
pub const MAX_BLOCK: Dim3 = Dim3::new(1024, 1024, 64);

/// What one SM holds. The compute capability fixes it, so a dump from another machine has it too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SmLimits {
    capability: Version,
    pub warps: u64,
    pub blocks: u64,
    pub shared_bytes: u64,
}

impl SmLimits {
    pub fn of(capability: Version) -> Option<Self> {
        let (warps, blocks, shared_kib) = match (capability.0, capability.1) {
            (5, 0 | 3) | (6, 0 | 2) => (64, 32, 64),
            (5, 2) | (6, 1) | (7, 0 | 2) => (64, 32, 96),
            (7, 5) => (32, 16, 64),
            (8, 0) => (64, 32, 164),
            (8, 6) => (48, 16, 100),
            (8, 7) => (48, 16, 164),
            (8, 9) | (12, 0 | 1) => (48, 24, 100),
            (9, 0) | (10, 0 | 3) => (64, 32, 228),
            (10, 1) | (11, 0) => (48, 24, 228),
            _ => return None,
        };
        Some(Self {
            capability,
            warps,
            blocks,
            shared_bytes: shared_kib * 1024,
        })
    }

    fn blocks_by_registers(self, warps: u64, per_thread: u64) -> u64 {
        let per_warp = (per_thread.max(1) * WARP).next_multiple_of(REGISTER_RUN);
        let per_block = match self.capability {
            Version(5, 3) | Version(6, 2) => REGISTERS_PER_SM / 2,
            _ => REGISTERS_PER_SM,
        };
        if per_warp * warps.next_multiple_of(4) > per_block {
            return 0;
        }
        // Each scheduler has its own part of the register file, and a warp cannot straddle two.
        let schedulers = match self.capability {
            Version(6, 0) => 2,
            _ => 4,
        };
        REGISTERS_PER_SM / schedulers / per_warp * schedulers / warps
    }

    fn blocks_by_shared_memory(self, bytes: u64) -> Option<u64> {
        let run = if self.capability.0 < 8 { 256 } else { 128 };
        let per_block = bytes.next_multiple_of(run);
        self.shared_bytes.checked_div(per_block)
    }
}

/// What one block of a kernel takes. `None` is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockNeeds {
    pub size: Dim3,
    pub registers_per_thread: Option<u32>,
    /// Static, dynamic, and what the driver reserves.
    pub shared_bytes: Option<u32>,
}

impl BlockNeeds {
    pub fn warps(&self) -> u64 {
        self.size.volume().div_ceil(WARP)
    }
}

named! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum SmResource {
        Warps = "warp slots",
        Registers = "registers",
        SharedMemory = "shared memory",
        BlockSlots = "block slots",
    }
}

/// Theoretical occupancy. With a need unknown, it is an upper bound.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occupancy {
    pub blocks: u64,
    pub warps: u64,
    /// How many blocks each resource alone would allow.
    pub allowed: Vec<(SmResource, u64)>,
}

impl Occupancy {
    pub fn of(needs: BlockNeeds, sm: SmLimits) -> Self {
        let threads = needs.size.volume();
        let warps = needs.warps().clamp(1, sm.warps + 1);
        let fits = threads <= MAX_BLOCK_THREADS && needs.size.z <= MAX_BLOCK.z;
        let registers = needs.registers_per_thread;
        let registers = registers.map(|count| sm.blocks_by_registers(warps, count.into()));
        let shared =
            (needs.shared_bytes).and_then(|bytes| sm.blocks_by_shared_memory(bytes.into()));
        let allowed: Vec<(SmResource, u64)> = [
            (
                SmResource::Warps,
                Some(if fits { sm.warps / warps } else { 0 }),
            ),
            (SmResource::Registers, registers),
            (SmResource::SharedMemory, shared),
            (SmResource::BlockSlots, Some(sm.blocks)),
        ]
        .into_iter()
        .filter_map(|(resource, blocks)| Some((resource, blocks?)))
        .collect();
        let blocks = allowed.iter().map(|(_, blocks)| *blocks).min().unwrap_or(0);
        Self {
            blocks,
            warps: blocks * warps,
            allowed,
        }
    }

    pub fn limited_by(&self) -> impl Iterator<Item = SmResource> {
        let binding = (self.allowed.iter()).filter(|(_, blocks)| *blocks == self.blocks);
        binding.map(|(resource, _)| *resource)
    }
}

#[cfg(test)]
mod tests {
    use super::SmResource::*;
    use super::*;

    fn occupancy(capability: Version, threads: u32, registers: u32, shared: u32) -> Occupancy {
        let reserved = if capability.0 < 8 { 0 } else { 1024 };
        let needs = BlockNeeds {
            size: Dim3::new(threads, 1, 1),
            registers_per_thread: Some(registers),
            shared_bytes: Some(shared + reserved),
        };
        Occupancy::of(needs, SmLimits::of(capability).unwrap())
    }

    #[test]
    fn the_scarcest_resource_is_named() {
        for (threads, registers, shared, blocks, limit) in [
            (1024, 40, 8192, 1, Registers),
            (96, 16, 0, 21, Warps),
            (32, 16, 0, 32, BlockSlots),
            (128, 16, 49152, 4, SharedMemory),
            (1024, 65, 0, 0, Registers),
            (1056, 16, 0, 0, Warps),
        ] {
            let found = occupancy(Version(9, 0), threads, registers, shared);
            let found = (found.blocks, Vec::from_iter(found.limited_by()));
            assert_eq!(found, (blocks, vec![limit]), "{threads} {registers}");
        }
    }

    /// `tests/fixtures/programs/occupancy.cpp` printed these from the toolkit's own calculator.
    #[test]
    fn it_agrees_with_nvidias_calculator() {
        let cases = std::fs::read_to_string("tests/fixtures/occupancy.txt").unwrap();
        assert!(cases.lines().count() > 500);
        for case in cases.lines() {
            let numbers: Vec<u32> = case.split(' ').map(|n| n.parse().unwrap()).collect();
            let [major, minor, threads, registers, shared, blocks] = numbers[..] else {
                panic!("{case}");
            };
            let found = occupancy(Version(major, minor), threads, registers, shared);
            assert_eq!(found.blocks, u64::from(blocks), "{case}");
        }
    }
}
