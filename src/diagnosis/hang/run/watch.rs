//! Notices that a thread goes round in a circle, by Brent's method.
//!
//! The thread's state is noted at a jump backwards, and compared whenever it jumps there again.
//! The note is renewed after 1, 2, 4 and so on jumps, so it comes to lie in a circle of any length.

use rustc_hash::{FxHashMap, FxHashSet};

use super::location::Location;
use super::memory::{Cell, Memory};
use crate::diagnosis::retrace::code::op::Slot;
use crate::diagnosis::retrace::machine::{Thread, Value};

/// A loop that reads more is looking through data.
const MOST_POLLS: usize = 40;
const MOST_JUMPS: u32 = 256;
/// Of a count of turns. An unrolled loop counts several at once.
const LARGEST_STEP: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PollKind {
    /// A load that may be of mere data.
    Plain,
    Strong,
    /// An atomic that would take it, if it were free.
    Lock,
    /// For the end of the phase with this parity.
    Mbarrier(bool),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Poll {
    pub location: Location,
    pub kind: PollKind,
    pub at: Cell,
    pub bytes: u32,
    /// Its first 8 bytes, or an mbarrier's phase.
    pub value: Option<u64>,
}

impl Poll {
    pub fn read(kind: PollKind, at: Cell, bytes: u32, memory: &Memory) -> Option<u64> {
        match kind {
            PollKind::Mbarrier(_) => memory.mbarrier(at).map(|it| it.phase.into()),
            _ => memory.number(at, bytes),
        }
    }

    pub fn is_mbarrier(&self) -> bool {
        matches!(self.kind, PollKind::Mbarrier(_))
    }
}

/// What a thread does in a circle.
#[derive(Clone, Debug, Default)]
pub struct Cycle {
    pub start: Location,
    pub addresses: FxHashSet<u64>,
    pub polls: Vec<Poll>,
    /// The numbers that it computes with, beside what it polls.
    pub operands: Vec<u32>,
    /// A branch depends on what it polls.
    pub decides: bool,
    /// It took a branch that is not known, such as on the time.
    pub guesses: bool,
    /// The other way from such a branch leaves the loop.
    pub may_give_up: bool,
    pub reads_clock: bool,
    pub is_unmodelled: bool,
    /// It lets the warp's other lanes go past where branches join.
    pub yields: bool,
    /// Other threads take part in it, at barriers or shuffles.
    pub meets: bool,
    /// Each turn is the same but for these, which count the turns.
    pub counters: Vec<Place>,
    /// A branch depends on that count, so it may end by itself.
    pub is_bounded: bool,
}

impl Cycle {
    /// Whether it is the same for ever, unless memory changes.
    pub fn is_exact(&self) -> bool {
        self.counters.is_empty() && !self.guesses
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Register(Slot),
    Local(Cell),
}

pub enum Seen {
    Nothing,
    Circle(Box<Cycle>),
    /// It has looped for long, and not in a circle.
    Progress,
}

#[derive(Clone, Default)]
pub struct Watch {
    /// What it has done since the note. `None` without one.
    pub since: Option<Cycle>,
    noted: FxHashMap<Place, Value>,
    jumps: u32,
    most_jumps: u32,
    visits: u32,
}

impl Watch {
    pub fn reset(&mut self) {
        (self.since, self.most_jumps) = (None, 0);
    }

    pub fn before_write(&mut self, place: Place, value: impl FnOnce() -> Value) {
        if self.since.is_some() {
            self.noted.entry(place).or_insert_with(value);
        }
    }

    pub fn note(&mut self, note: impl FnOnce(&mut Cycle)) {
        self.since.as_mut().map(note);
    }

    pub fn poll(&mut self, pc: u64, at: Cell, poll: impl FnOnce() -> Poll) {
        self.note(|since| {
            let is_known = since
                .polls
                .iter()
                .any(|it| (it.location.pc, it.at) == (pc, at));
            if !is_known && since.polls.len() <= MOST_POLLS {
                since.polls.push(poll());
            }
        });
    }

    /// At a jump backwards. A loop that counts must be seen `patience` times.
    pub fn jump(&mut self, thread: &Thread, memory: &Memory, patience: u32) -> Seen {
        if self.since.as_ref().is_some_and(|it| it.start.is_at(thread)) {
            self.visits += 1;
            if let Some(cycle) = self.circle(thread, memory, patience) {
                self.reset();
                return Seen::Circle(Box::new(cycle));
            }
        }
        self.jumps += 1;
        if self.jumps >= self.most_jumps {
            let is_idle = (self.since.as_ref()).is_some_and(|it| self.visits > 4 && !it.decides);
            if is_idle || self.most_jumps >= MOST_JUMPS {
                self.reset();
                return Seen::Progress;
            }
            self.since = Some(Cycle {
                start: Location::of(thread),
                ..Cycle::default()
            });
            self.noted.clear();
            (self.jumps, self.visits) = (0, 0);
            self.most_jumps = (self.most_jumps * 2).max(2);
        }
        Seen::Nothing
    }

    fn circle(&mut self, thread: &Thread, memory: &Memory, patience: u32) -> Option<Cycle> {
        let mut counters = Vec::new();
        for (&place, old) in &self.noted {
            let new = match place {
                Place::Register(slot) => thread.peek(slot),
                Place::Local(cell) => memory.word(cell),
            };
            match (old.known(), new.known()) {
                (old, new) if old == new => {}
                (Some(old), Some(new)) => {
                    let step = new.wrapping_sub(old).cast_signed().unsigned_abs();
                    (step <= LARGEST_STEP * self.visits).then_some(())?;
                    counters.push(place);
                }
                _ => return None,
            }
        }
        let since = self.since.as_ref()?;
        let is_explained = since.reads_clock || since.polls.iter().any(|it| it.value.is_none());
        let waits = since.decides && since.polls.len() <= MOST_POLLS;
        // Another thread may poll for it.
        let waits = waits && (since.meets || !since.polls.is_empty());
        // With few turns seen, the addresses of a walk through an array would pass for flags.
        let mut locations = since
            .polls
            .iter()
            .map(|it| it.location.pc)
            .collect::<Vec<_>>();
        locations.sort_unstable();
        locations.dedup();
        let repeats_polls = since.polls.len() * 2 <= locations.len() * self.visits as usize;
        let is_circle = match (!counters.is_empty(), waits) {
            _ if since.guesses && (since.is_unmodelled || !is_explained) => false,
            (true, true) => self.visits >= patience && repeats_polls,
            (true, false) => false,
            (false, true) => true,
            // What it polls may reach a branch only in the next turn.
            (false, false) => self.visits >= 2 && !since.guesses && !since.is_unmodelled,
        };
        let mut cycle = self.since.take_if(|_| is_circle)?;
        cycle.counters = counters;
        cycle.polls.retain(|_| waits);
        Some(cycle)
    }
}
