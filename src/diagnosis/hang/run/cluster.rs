//! The state of a run: the warps of a cluster. A block that is in none is a cluster of one.

use rustc_hash::FxHashMap;

use super::kernel::StoppedKernel;
use super::lane::{Lane, Rest};
use super::location::Location;
use super::memory::{Cell, Memory, Space};
use crate::diagnosis::retrace::code::op::Address;
use crate::diagnosis::retrace::machine::{Context, Thread, WINDOW};
use crate::model::{AccessSpace, Dim3, WarpId, lanes_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Threads stop before they compute or change anything. Those that wait are found.
    Look,
    /// They go on, until one that waited is let go.
    Ahead,
    /// Every wait passes, to find what they would do next.
    Due,
    /// From the kernel's entry, to find how it came to this.
    Past,
}

#[derive(Clone)]
pub struct Warp {
    pub block: Dim3,
    pub index: u32,
    pub lanes: Vec<Lane>,
    /// The real warp, for as long as its registers have not been read.
    pub unread: Option<WarpId>,
    pub waits_passed: u32,
    pub seen_version: u64,
}

impl Warp {
    pub fn new(block: Dim3, index: u32, lanes: impl IntoIterator<Item = Lane>) -> Self {
        Self {
            block,
            index,
            lanes: lanes.into_iter().collect(),
            unread: None,
            waits_passed: 0,
            seen_version: 0,
        }
    }

    pub fn only(&self, at: usize) -> Self {
        Self {
            unread: self.unread,
            ..Self::new(self.block, self.index, [self.lanes[at].clone()])
        }
    }

    /// With the lanes that they stand for.
    pub fn lanes_where(&self, is_wanted: impl Fn(&Lane) -> bool) -> u32 {
        let wanted = self.lanes.iter().filter(|lane| is_wanted(lane));
        wanted.fold(0, |mask, lane| mask | lane.stands_for)
    }

    pub fn live(&self) -> u32 {
        self.lanes_where(|lane| lane.rest != Rest::Exited)
    }

    /// A group has a bit for each place in [`Self::lanes`].
    pub fn lanes_in(&self, group: u32) -> u32 {
        lanes_of(group).fold(0, |mask, at| mask | self.lanes[at as usize].stands_for)
    }
}

/// One of the hardware's barriers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BarrierId {
    Barrier(Dim3, Option<u32>),
    Cluster,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// With the arrivals that it is to expect.
    Initialize(Cell, Option<u32>),
    /// With the bytes that it announces.
    Arrive(Cell, u32, i32),
    /// With the bytes that it brings.
    Copy(Cell, u32),
    /// With its size.
    Store(Cell, u32, Stored),
    Meet(BarrierId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored {
    Value(Option<u32>),
    /// By an atomic that builds on what was there.
    Counted,
}

/// What some lanes of a warp did together.
#[derive(Clone, Debug)]
pub struct Event {
    pub effect: Effect,
    pub block: Dim3,
    pub warp: u32,
    pub lanes: u32,
    pub location: Location,
    /// How often the barrier had opened.
    pub phase: u32,
    pub waits_passed: u32,
}

#[derive(Clone)]
pub struct Cluster<'a> {
    pub stopped: &'a StoppedKernel<'a>,
    /// By their rank in the cluster.
    pub blocks: Vec<Dim3>,
    pub warps: Vec<Warp>,
    pub memory: Memory<'a>,
    pub mode: Mode,
    /// How many turns a loop that counts must make to be taken for a wait.
    pub patience: u32,
    /// Of all lanes together.
    pub steps_left: u64,
    /// Counts the steps of lanes that are in no circle.
    pub activity: u64,
    /// One that waited in the first look has been let go.
    pub has_released: bool,
    /// A shuffle or a vote needs a lane that another stands for.
    pub needs_every_lane: bool,
    /// Threads that have arrived and gone on.
    pub passers: FxHashMap<BarrierId, u32>,
    /// Whether those from before the stop are among them.
    pub knows_passers: bool,
    pub barrier_phases: FxHashMap<BarrierId, u32>,
    pub mbarrier_phases: FxHashMap<Cell, u32>,
    /// Kept in [`Mode::Due`] and [`Mode::Past`].
    pub events: Vec<Event>,
    /// The words whose stores are among them in [`Mode::Past`].
    pub traced: Vec<Cell>,
}

impl<'a> Cluster<'a> {
    pub fn new(
        stopped: &'a StoppedKernel<'a>,
        blocks: Vec<Dim3>,
        warps: Vec<Warp>,
        mode: Mode,
    ) -> Self {
        Self {
            stopped,
            blocks,
            warps,
            memory: Memory::new(stopped, mode == Mode::Past),
            mode,
            patience: 2,
            steps_left: 0,
            activity: 0,
            has_released: false,
            needs_every_lane: false,
            passers: FxHashMap::default(),
            knows_passers: mode == Mode::Past || !stopped.has_passers(),
            barrier_phases: FxHashMap::default(),
            mbarrier_phases: FxHashMap::default(),
            events: Vec::new(),
            traced: Vec::new(),
        }
    }

    /// With the same memory.
    pub fn without_warps(&self) -> Self {
        Self {
            memory: self.memory.clone(),
            ..Self::new(self.stopped, self.blocks.clone(), Vec::new(), self.mode)
        }
    }

    pub fn lanes(&self) -> impl Iterator<Item = &Lane> {
        self.warps.iter().flat_map(|warp| &warp.lanes)
    }

    pub fn lanes_mut(&mut self) -> impl Iterator<Item = &mut Lane> {
        self.warps.iter_mut().flat_map(|warp| &mut warp.lanes)
    }

    pub fn context(&self, warp: usize) -> Context<'a> {
        Context {
            program: &self.stopped.program,
            block: self.warps[warp].block,
            replacement: None,
        }
    }

    pub fn warp(&self, block: Dim3, index: u32) -> Option<&Warp> {
        (self.warps.iter()).find(|it| (it.block, it.index) == (block, index))
    }

    pub fn each(&mut self, warp: usize, group: u32, mut change: impl FnMut(&mut Lane)) {
        lanes_of(group).for_each(|at| change(&mut self.warps[warp].lanes[at as usize]));
    }

    pub fn leader(&self, warp: usize, group: u32) -> &Lane {
        &self.warps[warp].lanes[group.trailing_zeros() as usize]
    }

    /// Whether the lanes may do something that is no waiting. If not, they stop before it.
    pub fn may_act(&mut self, warp: usize, group: u32) -> bool {
        let may = self.mode != Mode::Look;
        self.each(warp, group, |lane| {
            lane.leave_cycle();
            lane.rest = if may { lane.rest } else { Rest::Busy };
        });
        may
    }

    pub fn lose(&mut self, warp: usize, group: u32) {
        self.each(warp, group, |lane| {
            lane.leave_cycle();
            lane.rest = Rest::Lost;
        });
    }

    pub fn record(&mut self, warp: usize, group: u32, effect: Effect) {
        let phase = match effect {
            _ if !matches!(self.mode, Mode::Due | Mode::Past) => return,
            Effect::Arrive(cell, ..) | Effect::Copy(cell, _) => self.mbarrier_phases.get(&cell),
            Effect::Meet(barrier_id) => self.barrier_phases.get(&barrier_id),
            Effect::Initialize(..) | Effect::Store(..) => None,
        };
        let own = &self.warps[warp];
        let event = Event {
            effect,
            block: own.block,
            warp: own.index,
            lanes: own.lanes_in(group),
            location: Location::of(&self.leader(warp, group).thread),
            phase: phase.copied().unwrap_or(0),
            waits_passed: own.waits_passed,
        };
        match self.events.last_mut() {
            Some(last)
                if (last.effect, last.block, last.warp) == (effect, event.block, event.warp)
                    && (last.phase, &last.location) == (event.phase, &event.location)
                    && last.lanes & event.lanes == 0 =>
            {
                last.lanes |= event.lanes;
            }
            _ => self.events.push(event),
        }
    }

    /// An address of the cluster's shared memory.
    pub fn in_cluster(&self, address: u64) -> Option<Cell> {
        let block = self.blocks.get((address as u32 / WINDOW as u32) as usize)?;
        Some(Cell {
            space: Space::Shared(*block),
            address: address % WINDOW,
        })
    }

    pub fn resolve(
        &self,
        warp: usize,
        thread: &Thread,
        address: &Address,
        space: AccessSpace,
    ) -> Option<Cell> {
        let mut sum = address.offset.cast_unsigned();
        for &(slot, factor) in &address.terms {
            sum = sum.wrapping_add(u64::from(thread.peek(slot).known()?).wrapping_mul(factor));
        }
        let (block, layout) = (self.warps[warp].block, &self.stopped.program.layout);
        let inside = |window: Option<u64>, size| sum.checked_sub(window?).filter(|&it| it < size);
        let own = |space| {
            let address = sum % WINDOW;
            Some(Cell { space, address })
        };
        let global = Some(Cell {
            space: Space::Global,
            address: sum,
        });
        match space {
            AccessSpace::Global => global,
            AccessSpace::Shared => own(Space::Shared(block)),
            AccessSpace::Local => own(Space::Local(block, thread.rank)),
            AccessSpace::Generic => {
                match inside(layout.shared_window, WINDOW * self.blocks.len() as u64) {
                    Some(offset) => self.in_cluster(offset),
                    None if inside(layout.local_window, WINDOW).is_some() => {
                        own(Space::Local(block, thread.rank))
                    }
                    None => global,
                }
            }
        }
    }
}
