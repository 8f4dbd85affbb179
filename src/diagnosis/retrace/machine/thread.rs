//! One thread's state.

use rustc_hash::FxHashMap;

use super::trace::{Place, Role, Step, Trace, Writer};
use super::value::{Value, mark};
use crate::diagnosis::retrace::code::op::{Op, Slot};
use crate::model::{AccessSpace, Dim3};

/// The hardware's approximations are off by at most two in their last place. What comes out the
/// same for each of these errors is exact, as the compiler's divisions and roots are.
pub const ERRORS: [i32; 5] = [0, -1, 1, -2, 2];

#[derive(Clone, Copy, Debug)]
pub struct Variants {
    /// The step that approximated. The errors of two such steps are not related.
    pub step: u32,
    pub bits: [u32; ERRORS.len()],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    /// It waits for the rest of its warp.
    Converging,
    AtBarrier,
    Ended(End),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Exited,
    /// It is where the real thread stands.
    Stopped,
    Trapped,
    /// Nothing tells where it went.
    Lost,
    TooLong,
    /// The threads that were asked for have ended.
    NotNeeded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    NotMapped,
    OutOfRange,
    Misaligned,
    /// No access: the call of a failed assertion, or a trap.
    FailedCheck,
}

/// An access by a watched instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    pub pc: u64,
    pub step: u32,
    pub space: AccessSpace,
    pub address: u64,
    pub bytes: u32,
    pub flaw: Flaw,
    /// Of the address and of every branch before it.
    pub marks: u8,
}

/// What a thread did at the watched instructions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Touches {
    /// The first that is bad.
    pub bad: Option<Touch>,
    /// The bad one that is farthest from the first.
    pub farthest: Option<Touch>,
    /// The last whose address is known, but not whether that is bad.
    pub doubtful: Option<Touch>,
    pub doubtful_count: u32,
    pub has_good: bool,
    pub lowest: Option<u64>,
    /// It may have run one with an unknown address.
    pub has_unknown: bool,
}

impl Touches {
    pub fn add_bad(&mut self, touch: Touch) {
        let first = *self.bad.get_or_insert(touch);
        let distance = |it: Touch| it.address.abs_diff(first.address);
        if self
            .farthest
            .is_none_or(|it| distance(it) < distance(touch))
        {
            self.farthest = Some(touch);
        }
    }

    /// Whether the GPU may be dropping its accesses by now.
    pub fn may_have_faulted(&self) -> bool {
        self.bad.is_some() || self.doubtful.is_some_and(|it| it.flaw == Flaw::NotMapped)
    }
}

/// A register that is not what the real thread's is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Difference {
    pub slot: Slot,
    pub retraced: u32,
    pub real: u32,
}

/// How the registers compare at one arrival where the real thread stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Check {
    /// Counted from 0.
    pub arrival: u32,
    pub equal: u32,
    /// How many differ although they rest on no memory, and how many that do.
    pub different: (u32, u32),
    pub example: Option<Difference>,
}

#[derive(Clone)]
pub struct Thread {
    pub rank: u32,
    pub index: Dim3,
    pub pc: u64,
    /// The addresses to return to.
    pub calls: Vec<u64>,
    pub state: State,
    pub steps: u32,
    /// The marks of all conditions so far. With `UNKNOWN`, it may have exited.
    pub path: u8,
    pub touches: Touches,
    pub arrivals: u32,
    /// The best so far.
    pub check: Option<Check>,
    /// Its vote at a barrier, then the barrier's result.
    pub barrier: Value,
    /// What it stored in local memory before this time is no longer known.
    pub local_since: u32,
    pub trace: Option<Box<Trace>>,
    /// For each register, the last step that wrote it. Kept in the traced thread's warp.
    pub writers: Vec<u32>,
    bits: Box<[u32; Slot::COUNT]>,
    marks: Box<[u8; Slot::COUNT]>,
    variants: FxHashMap<Slot, Variants>,
}

impl Thread {
    pub fn new(rank: u32, block_size: Dim3) -> Self {
        Self {
            rank,
            index: Dim3::from_rank(rank.into(), block_size),
            pc: 0,
            calls: Vec::new(),
            state: State::Ended(End::NotNeeded),
            steps: 0,
            path: 0,
            touches: Touches::default(),
            arrivals: 0,
            check: None,
            barrier: Value::UNKNOWN,
            local_since: 0,
            trace: None,
            writers: Vec::new(),
            bits: Box::new([0; Slot::COUNT]),
            marks: Box::new([mark::UNKNOWN; Slot::COUNT]),
            variants: FxHashMap::default(),
        }
    }

    pub fn start(&mut self, pc: u64, state: State) {
        (self.pc, self.state) = (pc, state);
        (self.steps, self.path, self.arrivals, self.local_since) = (0, 0, 0, 0);
        (self.touches, self.check, self.trace) = (Touches::default(), None, None);
        self.calls.clear();
        self.writers.clear();
        self.marks.fill(mark::UNKNOWN);
    }

    /// Without registers, it does not run.
    pub fn start_with(&mut self, pc: u64, registers: Option<&Vec<(Slot, u32)>>) {
        self.start(
            pc,
            registers.map_or(State::Ended(End::NotNeeded), |_| State::Running),
        );
        for &(slot, bits) in registers.into_iter().flatten() {
            self.write(slot, Value::exact(bits));
        }
    }

    pub fn end(&self) -> Option<End> {
        match self.state {
            State::Ended(end) => Some(end),
            _ => None,
        }
    }

    /// The step that it is taking.
    pub fn writer(&self) -> Writer {
        Writer {
            rank: self.rank,
            step: self.steps,
        }
    }

    pub fn traced_step(&mut self) -> Option<&mut Step> {
        self.trace.as_mut()?.steps.last_mut()
    }

    #[inline]
    pub fn peek(&self, slot: Slot) -> Value {
        Value {
            bits: self.bits[slot.index()],
            marks: self.marks[slot.index()],
        }
    }

    #[inline]
    pub fn read(&mut self, slot: Slot, role: Role) -> Value {
        self.marks[slot.index()] &= !mark::PENDING;
        let value = self.peek(slot);
        self.note(role, Place::Register(slot), value, None);
        value
    }

    #[inline]
    pub fn note(&mut self, role: Role, place: Place, value: Value, writer: Option<Writer>) {
        if let Some(trace) = &mut self.trace {
            trace.read(role, place, value, writer);
        }
    }

    #[inline]
    pub fn write(&mut self, slot: Slot, value: Value) {
        (self.bits[slot.index()], self.marks[slot.index()]) = (value.bits, value.marks);
        if let Some(writer) = self.writers.get_mut(slot.index()) {
            *writer = self.steps;
        }
        if let Some(trace) = &mut self.trace {
            trace.write(slot, value);
        }
    }

    /// For an instruction that ran, or may have.
    #[inline]
    pub fn write_if(&mut self, runs: Value, slot: Slot, value: Value) {
        match runs.known() {
            Some(_) => self.write(slot, value),
            None => self.write(slot, self.peek(slot).or(value)),
        }
    }

    pub fn add_marks(&mut self, slot: Slot, marks: u8) {
        self.marks[slot.index()] |= marks;
    }

    pub fn variants(&self, slot: Slot) -> Option<Variants> {
        self.variants.get(&slot).copied()
    }

    pub fn set_variants(&mut self, slot: Slot, variants: Variants) {
        self.variants.insert(slot, variants);
    }

    /// 1 if the instruction runs.
    #[inline]
    pub fn guard(&mut self, op: &Op) -> Value {
        let Some((slot, runs_if)) = op.guard else {
            return Value::exact(1);
        };
        let value = self.read(slot, Role::Guard);
        let runs = Value {
            bits: ((value.bits != 0) == runs_if).into(),
            marks: value.marks & mark::INHERITED,
        };
        self.path |= runs.marks & mark::RESTS_ON;
        if let Some(step) = self.traced_step() {
            step.ran = runs.known().map(|runs| runs != 0);
        }
        runs
    }
}
