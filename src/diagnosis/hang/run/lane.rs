//! One thread of a run, and what keeps it from running.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::location::Location;
use super::watch::{Cycle, Watch};
use crate::diagnosis::retrace::machine::{Thread, mark};
use crate::model::WARP_SIZE;

/// Marks what rests on a load since the run began.
pub const POLLED: u8 = mark::LOADED;

/// A `BAR.SYNC`, as one thread ran it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Barrier {
    pub pc: u64,
    /// `None` where its register has been overwritten since.
    pub id: Option<u32>,
    /// 0 for all the block's threads.
    pub count: Option<u32>,
    /// False if the thread can have come to stand behind it without running it.
    pub was_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    Running,
    /// Where branches join, for the lanes on the others.
    Joining,
    /// At a `WARPSYNC`, for these lanes.
    Gathering(u32),
    AtBarrier(Barrier),
    AtCluster,
    /// It is about to compute, or to change what others can see.
    Busy,
    /// Nothing tells where it goes.
    Lost,
    Exited,
}

#[derive(Clone)]
pub struct Lane {
    pub thread: Thread,
    /// Itself, and the lanes at the same instruction that are taken to do as it does.
    pub stands_for: u32,
    /// Where the real thread stands.
    pub origin: Location,
    /// A hash of the real thread's registers, once they are read.
    pub fingerprint: Option<u64>,
    pub rest: Rest,
    pub watch: Watch,
    pub cycle: Option<Rc<Cycle>>,
    /// The cluster's activity at its last turn of the cycle, and whether that was so the turn before.
    pub last_turn: (u64, bool),
    /// It has arrived at the cluster's barrier, and that has opened since.
    pub has_arrived: bool,
    pub may_pass: bool,
    /// It waited in the first look, so a step of it ends a run that looks ahead.
    pub was_waiting: bool,
    /// The step at which it last read a clock.
    pub clock_read: Option<u32>,
    /// The instructions that it has run, where that is asked for.
    pub visited: Option<FxHashSet<u64>>,
}

impl Lane {
    pub fn new(thread: Thread, stands_for: u32) -> Self {
        Self {
            origin: Location::of(&thread),
            thread,
            stands_for,
            fingerprint: None,
            rest: Rest::Running,
            watch: Watch::default(),
            cycle: None,
            last_turn: (0, false),
            has_arrived: false,
            may_pass: false,
            was_waiting: false,
            clock_read: None,
            visited: None,
        }
    }

    pub fn number(&self) -> u32 {
        self.thread.rank % WARP_SIZE
    }

    /// A circle that others take part in must go on for as long as any of them can leave it.
    pub fn is_parked(&self, activity: u64) -> bool {
        (self.cycle.as_ref()).is_some_and(|it| !it.meets || self.last_turn == (activity, true))
    }

    pub fn waits(&self) -> bool {
        match self.rest {
            Rest::Gathering(_) | Rest::AtBarrier(_) | Rest::AtCluster => true,
            Rest::Running | Rest::Joining => self.cycle.is_some(),
            Rest::Busy | Rest::Lost | Rest::Exited => false,
        }
    }

    pub fn is_free(&self) -> bool {
        !self.waits() && !matches!(self.rest, Rest::Joining | Rest::Exited)
    }

    pub fn leave_cycle(&mut self) {
        self.cycle = None;
        self.watch.reset();
    }
}
