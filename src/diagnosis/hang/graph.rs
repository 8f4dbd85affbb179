//! A block or a cluster at a stop: who waits for what.

use std::rc::Rc;

use super::mbarrier::Mbarrier;
use super::run::{BarrierId, Cell, Space};
use crate::model::{Dim3, Frame, GpuThread, Kernel, SourceLine, thread_at};

/// The values of a flag that would end a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    Exactly(u64),
    AtLeast(u64),
    /// Any but the present one, such as this.
    AnyOther(u64),
}

impl Ending {
    pub fn value(self) -> u64 {
        let (Self::Exactly(value) | Self::AtLeast(value) | Self::AnyOther(value)) = self;
        value
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    Mbarrier {
        at: Cell,
        parity: bool,
        state: Option<Mbarrier>,
    },
    /// Of a block or a cluster. It is for all their threads, unless it has a `count`.
    Barrier {
        barrier_id: BarrierId,
        count: Option<u32>,
    },
    /// The lanes of `mask`, for a shuffle or the like.
    Warp {
        block: Dim3,
        warp: u32,
        mask: u32,
        missing: u32,
        purpose: &'static str,
    },
    Flag {
        at: Cell,
        bytes: u32,
        value: Option<u64>,
        ending: Option<Ending>,
        is_lock: bool,
    },
    /// A loop that nothing can end.
    Nothing,
}

impl Object {
    pub fn cell(self) -> Option<Cell> {
        match self {
            Self::Mbarrier { at, .. } | Self::Flag { at, .. } => Some(at),
            _ => None,
        }
    }

    pub fn global_address(self) -> Option<u64> {
        let cell = self.cell().filter(|it| it.space == Space::Global);
        cell.map(|it| it.address)
    }
}

/// Some threads of one block: each warp's index, with its lanes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Threads {
    pub block: Dim3,
    pub warps: Vec<(u32, u32)>,
}

impl Threads {
    pub fn of(block: Dim3) -> Self {
        let warps = Vec::new();
        Self { block, warps }
    }

    pub fn add(&mut self, warp: u32, lanes: u32) {
        match self.warps.binary_search_by_key(&warp, |it| it.0) {
            Ok(at) => self.warps[at].1 |= lanes,
            Err(_) if lanes == 0 => {}
            Err(at) => self.warps.insert(at, (warp, lanes)),
        }
    }

    pub fn lanes(&self, warp: u32) -> u32 {
        let found = self.warps.iter().find(|it| it.0 == warp);
        found.map_or(0, |it| it.1)
    }

    pub fn first(&self, kernel: &Kernel) -> GpuThread {
        let (warp, lanes) = self.warps.first().copied().unwrap_or((0, 1));
        GpuThread {
            kernel: kernel.id,
            block: self.block,
            thread: thread_at(warp, lanes.trailing_zeros(), kernel.block),
        }
    }

    pub fn count(&self) -> u32 {
        self.warps.iter().map(|it| it.1.count_ones()).sum()
    }
}

/// The threads of a block that do the same on the same line.
#[derive(Clone, Debug)]
pub struct WaitGroup {
    pub threads: Threads,
    /// The user's calls that lead there, innermost first.
    pub calls: Rc<[Frame]>,
    /// Among [`WaitGraph::objects`]. `None` for those that run.
    pub object: Option<usize>,
    pub is_in_loop: bool,
    /// Its loop has a way out by the clock.
    pub may_give_up: bool,
}

impl WaitGroup {
    pub fn line(&self) -> Option<&SourceLine> {
        self.calls.first()?.source.as_ref()
    }
}

#[derive(Clone, Debug)]
pub struct Awaited {
    pub object: Object,
    /// In arrivals, or threads.
    pub expected: Option<u32>,
    pub pending: Option<u32>,
    /// The groups that would come there, if they could go on.
    pub due: Vec<usize>,
}

/// From the surest to the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Status {
    /// All wait, for what only they could do.
    Stuck,
    /// All wait, and some for global memory.
    StuckUnlessWritten,
    /// All seem to wait, but a barrier may just have opened.
    Doubtful,
    /// All wait, but some in a loop that counts its turns, and may end by that.
    Bounded,
    /// All wait, for something whose state is not known.
    Unreadable,
    Runs,
}

#[derive(Clone, Debug)]
pub struct WaitGraph {
    pub blocks: Vec<Dim3>,
    pub groups: Vec<WaitGroup>,
    pub objects: Vec<Awaited>,
    pub status: Status,
    /// The words of global memory that it polls.
    pub polled: Vec<u64>,
}

impl WaitGraph {
    /// With their places in [`Self::groups`].
    pub fn waiting_for(&self, object: usize) -> impl Iterator<Item = (usize, &WaitGroup)> {
        let groups = self.groups.iter().enumerate();
        groups.filter(move |(_, group)| group.object == Some(object))
    }

    /// Whether those who are due at an object wait, by any number of steps, for this very object.
    pub fn is_in_cycle(&self, object: usize) -> bool {
        let (mut seen, mut open) = (vec![false; self.objects.len()], vec![object]);
        while let Some(from) = open.pop() {
            let due = self.objects[from].due.iter();
            let next = due.filter_map(|&group| self.groups[group].object);
            open.extend(next.filter(|&it| !std::mem::replace(&mut seen[it], true)));
        }
        seen[object]
    }
}
