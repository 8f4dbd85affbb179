//! The resident warps, and where each of their lanes stands.

use crate::model::{Dim3, Gpu, GpuThread, Kernel, Slot, SourceLine};
use crate::text::named;

pub const WARP_SIZE: u32 = 32;
/// Since Volta.
pub const INSTRUCTION_BYTES: u64 = 16;

/// The lanes whose bits are set, lowest first.
pub fn lanes_of(mut mask: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros();
        mask &= mask.checked_sub(1)?;
        Some(lane)
    })
}

pub fn warps_in(block_size: Dim3) -> u32 {
    block_size.volume().div_ceil(WARP_SIZE.into()) as u32
}

/// The lanes that a warp was launched with: a block's last warp can be partial.
pub fn launched_lanes(block_size: Dim3, warp: u32) -> u32 {
    let left = (block_size.volume()).saturating_sub(u64::from(warp * WARP_SIZE));
    ((1u64 << left.min(WARP_SIZE.into())) - 1) as u32
}

/// A thread's warp within its block, and its lane there.
pub fn warp_and_lane(thread: Dim3, block_size: Dim3) -> (u32, u32) {
    let rank = thread.rank_in(block_size) as u32;
    (rank / WARP_SIZE, rank % WARP_SIZE)
}

/// The inverse of [`warp_and_lane`].
pub fn thread_at(warp: u32, lane: u32, block_size: Dim3) -> Dim3 {
    Dim3::from_rank((warp * WARP_SIZE + lane).into(), block_size)
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GpuState {
    pub gpus: Vec<Gpu>,
    pub launches: Vec<Launch>,
    /// Sorted by [`Warp::order`].
    pub warps: Vec<Warp>,
    pub sites: Vec<Site>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    pub kernel: Kernel,
    /// In blocks, where the debugger reports clusters.
    pub cluster: Option<Dim3>,
}

/// Which warp: in the grid, and on the hardware.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct WarpId {
    pub kernel: u64,
    pub block: Dim3,
    pub block_size: Dim3,
    /// Within its block.
    pub index: u32,
    /// Of its lane 0.
    pub slot: Slot,
}

impl WarpId {
    pub fn thread(&self, lane: u32) -> GpuThread {
        GpuThread {
            kernel: self.kernel,
            block: self.block,
            thread: thread_at(self.index, lane, self.block_size),
        }
    }
}

/// A warp that has a thread left.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Warp {
    pub id: WarpId,
    /// The lanes on the branch that the warp was running.
    pub active: u32,
    pub divergent: u32,
    /// Each live lane is in exactly one.
    pub parts: Vec<Part>,
    /// Exceptions, with the lanes that carry them.
    pub faults: Vec<(u32, String)>,
    /// The number of the picture that read it. It is the same for as long as the warp stands still.
    pub read_in: u64,
}

/// The lanes of one warp that stand at one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub lanes: u32,
    /// An index into [`GpuState::sites`].
    pub site: usize,
}

/// An instruction, and how threads came to stand there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site {
    /// 0 where the debugger did not say.
    pub pc: u64,
    pub line: Option<SourceLine>,
    /// The function at `pc`, where that is not the user's. `line` is then the user's call.
    pub inside: Option<String>,
    /// `line` is then the barrier's, though `pc` may be just past it.
    pub at_barrier: bool,
}

named! {
    /// In the order of the legend.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub enum LaneState {
        Active = "active",
        Divergent = "divergent",
        AtBarrier = "at a barrier",
        Faulted = "faulted",
        Exited = "exited",
    }
}

type BlockOrder = (u64, [u32; 3]);

fn block_order(kernel: u64, block: Dim3) -> BlockOrder {
    (kernel, [block.z, block.y, block.x])
}

impl Warp {
    pub fn order(&self) -> (BlockOrder, u32) {
        (block_order(self.id.kernel, self.id.block), self.id.index)
    }

    pub fn live(&self) -> u32 {
        self.active | self.divergent
    }

    pub fn first_thread(&self, lanes: u32) -> GpuThread {
        self.id.thread(lanes.trailing_zeros())
    }

    /// The first live thread among `lanes`, else the first live one.
    pub fn nearest_thread(&self, lanes: u32) -> GpuThread {
        self.first_thread(match self.live() & lanes {
            0 => self.live(),
            lanes => lanes,
        })
    }

    pub fn faulted(&self) -> u32 {
        self.faults.iter().fold(0, |all, (lanes, _)| all | lanes)
    }

    pub fn fault_of(&self, lane: u32) -> Option<&str> {
        let fault = self.faults.iter().find(|(lanes, _)| lanes >> lane & 1 == 1);
        fault.map(|(_, name)| name.as_str())
    }

    pub fn shares_block_with(&self, other: &Self) -> bool {
        self.order().0 == other.order().0
    }

    /// Puts `lanes` at `site`, wherever they stood.
    pub fn place(&mut self, lanes: u32, site: usize) {
        self.parts.iter_mut().for_each(|part| part.lanes &= !lanes);
        match self.parts.iter_mut().find(|part| part.site == site) {
            Some(part) => part.lanes |= lanes,
            None => self.parts.push(Part { lanes, site }),
        }
        self.parts.retain(|part| part.lanes != 0);
    }
}

impl GpuState {
    pub fn kernel(&self, id: u64) -> Option<&Kernel> {
        let mut kernels = self.launches.iter().map(|launch| &launch.kernel);
        kernels.find(|kernel| kernel.id == id)
    }

    /// The warps of each resident block.
    pub fn blocks(&self) -> impl Iterator<Item = &[Warp]> {
        self.warps.chunk_by(Warp::shares_block_with)
    }

    /// Where a block's warps are in [`Self::warps`]. Empty if it is not resident.
    pub fn block_range(&self, kernel: u64, block: Dim3) -> std::ops::Range<usize> {
        let key = block_order(kernel, block);
        let start = self.warps.partition_point(|warp| warp.order().0 < key);
        start..self.warps.partition_point(|warp| warp.order().0 <= key)
    }

    pub fn block(&self, kernel: u64, block: Dim3) -> &[Warp] {
        &self.warps[self.block_range(kernel, block)]
    }

    /// A thread's warp, as an index into [`Self::warps`], and its lane, which may have exited.
    pub fn locate(&self, thread: GpuThread) -> Option<(usize, u32)> {
        let size = self.kernel(thread.kernel)?.block;
        let (index, lane) = warp_and_lane(thread.thread, size);
        let key = (block_order(thread.kernel, thread.block), index);
        let found = self.warps.binary_search_by_key(&key, Warp::order).ok()?;
        thread.thread.is_inside(size).then_some((found, lane))
    }

    pub fn site_of(&self, warp: &Warp, lane: u32) -> Option<&Site> {
        let part = warp.parts.iter().find(|part| part.lanes >> lane & 1 == 1)?;
        self.sites.get(part.site)
    }

    /// The lanes in each of [`LaneState::ALL`]. Each launched lane is in exactly one.
    pub fn states(&self, warp: &Warp) -> [u32; 5] {
        let faulted = warp.faulted() & warp.live();
        let waiting = (warp.parts.iter()).filter(|part| self.sites[part.site].at_barrier);
        let waiting = waiting.fold(0, |all, part| all | part.lanes) & !faulted;
        let rest = !(faulted | waiting);
        [
            warp.active & rest,
            warp.divergent & rest,
            waiting,
            faulted,
            launched_lanes(warp.id.block_size, warp.id.index) & !warp.live(),
        ]
    }

    pub fn state_of(&self, warp: &Warp, lane: u32) -> LaneState {
        let mut states = LaneState::ALL.into_iter().zip(self.states(warp));
        let found = states.find(|(_, lanes)| lanes >> lane & 1 == 1);
        found.map_or(LaneState::Exited, |(state, _)| state)
    }

    /// The live thread one `stride` on from `from`, or back. It wraps around, through all kernels.
    pub fn neighbour(&self, from: GpuThread, stride: Stride, forward: bool) -> Option<GpuThread> {
        let (here, lane) = self.locate(from)?;
        let warp = &self.warps[here];
        let beside = |range: std::ops::Range<usize>| match forward {
            true => &self.warps[range.end % self.warps.len()],
            false => &self.warps[(range.start + self.warps.len() - 1) % self.warps.len()],
        };
        let (target, lanes) = match stride {
            Stride::Lane => {
                let below = (1u32 << lane) - 1;
                let ahead = warp.live() & if forward { !below << 1 } else { below };
                let target = if ahead == 0 {
                    beside(here..here + 1)
                } else {
                    warp
                };
                let lanes = if ahead == 0 { target.live() } else { ahead };
                (target, if forward { lanes } else { 1 << lanes.ilog2() })
            }
            Stride::Warp => (beside(here..here + 1), 1 << lane),
            Stride::Block => {
                let next = beside(self.block_range(from.kernel, from.block));
                let block = self.block(next.id.kernel, next.id.block);
                let same = block.iter().find(|other| other.id.index == warp.id.index);
                (same.unwrap_or(&block[0]), 1 << lane)
            }
        };
        Some(target.nearest_thread(lanes))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    Lane,
    Warp,
    Block,
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    const SIZE: Dim3 = Dim3::new(100, 1, 1);

    /// Blocks of 100 threads, from `(block, warp, live lanes)`.
    pub fn state(warps: &[(u32, u32, u32)]) -> GpuState {
        let kernel = Kernel {
            id: 0,
            device: 0,
            name: "k".into(),
            grid: Dim3::new(9, 1, 1),
            block: SIZE,
            status: "Active".into(),
        };
        let warp = |&(block, index, lanes)| Warp {
            id: WarpId {
                block: Dim3::new(block, 0, 0),
                block_size: SIZE,
                index,
                ..WarpId::default()
            },
            active: lanes,
            parts: vec![Part { lanes, site: 0 }],
            ..Warp::default()
        };
        GpuState {
            gpus: Vec::new(),
            launches: vec![Launch {
                kernel,
                cluster: None,
            }],
            warps: warps.iter().map(warp).collect(),
            sites: vec![Site::default()],
        }
    }

    #[test]
    fn a_partial_warp_has_no_exited_lanes_beyond_its_block() {
        assert_eq!(warps_in(SIZE), 4);
        let lanes = [2, 3, 4].map(|warp| launched_lanes(SIZE, warp));
        assert_eq!(lanes, [u32::MAX, 0xf, 0]);
        let state = state(&[(0, 3, 0b0101)]);
        assert_eq!(state.states(&state.warps[0]), [0b0101, 0, 0, 0, 0b1010]);
    }

    #[test]
    fn neighbours_skip_what_has_exited_and_wrap_around() {
        let state = state(&[(1, 0, 0x8000_0005), (1, 3, 0b0110), (7, 1, u32::MAX)]);
        let check = |from: (u32, u32), stride, forward, expected: (u32, u32)| {
            let thread = |(block, thread)| GpuThread {
                kernel: 0,
                block: Dim3::new(block, 0, 0),
                thread: Dim3::new(thread, 0, 0),
            };
            let found = state.neighbour(thread(from), stride, forward);
            assert_eq!(found, Some(thread(expected)), "{from:?} {stride:?}");
        };
        check((1, 0), Stride::Lane, true, (1, 2));
        check((1, 31), Stride::Lane, true, (1, 97));
        check((1, 97), Stride::Lane, false, (1, 31));
        check((1, 0), Stride::Lane, false, (7, 63));
        check((1, 2), Stride::Warp, true, (1, 98));
        check((1, 0), Stride::Warp, true, (1, 97));
        check((1, 98), Stride::Block, true, (7, 34));
        check((7, 34), Stride::Block, true, (1, 2));
        check((7, 34), Stride::Block, false, (1, 2));
    }
}
