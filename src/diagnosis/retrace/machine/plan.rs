//! What a run of one block is for.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;

use rustc_hash::FxHashMap;

use super::memory::Spoiled;
use super::thread::{Check, Difference, Thread};
use super::value::{Value, mark};
use crate::diagnosis::retrace::code::op::{Op, Slot};
use crate::diagnosis::sass::Register;
use crate::model::{Dim3, LaneRegisters};

/// The instructions whose addresses are judged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Watched {
    #[default]
    Nothing,
    These(Vec<u64>),
    All,
}

impl Watched {
    pub fn has(&self, pc: u64) -> bool {
        match self {
            Self::Nothing => false,
            Self::These(all) => all.contains(&pc),
            Self::All => true,
        }
    }

    pub fn has_any(&self, is_among: impl Fn(u64) -> bool) -> bool {
        match self {
            Self::These(all) => all.iter().copied().any(is_among),
            watched => *watched == Self::All,
        }
    }
}

/// Where a real thread stands.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    pub pc: u64,
    /// The addresses that its calls return to.
    pub callers: Vec<u64>,
    pub registers: LaneRegisters,
    /// Whether a thread can come there more than once.
    pub may_repeat: bool,
    /// The arrival to stop at although the registers differ.
    pub arrival: Option<u32>,
}

impl Stop {
    pub fn register(&self, slot: Slot) -> Option<u32> {
        let LaneRegisters {
            general,
            predicates,
        } = &self.registers;
        match slot.register() {
            Register::General(number) => general.get(usize::from(number)).copied(),
            Register::Predicate(number) => predicates.get(usize::from(number)).map(|&it| it.into()),
            // They belong to the warp, whose other lanes may have run on.
            Register::Uniform(_) | Register::UniformPredicate(_) => None,
        }
    }

    pub fn compare(&self, thread: &Thread, slots: impl Iterator<Item = Slot>) -> Check {
        let mut check = Check {
            arrival: thread.arrivals,
            equal: 0,
            different: (0, 0),
            example: None,
        };
        for slot in slots {
            let value = thread.peek(slot);
            let Some((retraced, real)) = value
                .shown()
                .and_then(|it| Some((it, self.register(slot)?)))
            else {
                continue;
            };
            if retraced == real {
                check.equal += 1;
            } else if !value.has(mark::LATE | mark::PENDING) {
                match value.has(mark::RESTS_ON) {
                    true => check.different.1 += 1,
                    false => check.different.0 += 1,
                }
                check.example.get_or_insert(Difference {
                    slot,
                    retraced,
                    real,
                });
            }
        }
        check
    }
}

/// Another number in the place of one in global memory, or in a `__constant__` table.
#[derive(Clone, Copy, Debug)]
pub struct Replacement {
    pub is_constant: bool,
    pub address: u64,
    pub bytes: u32,
    pub value: u64,
}

impl Replacement {
    /// What a read of so many bytes at `address` gets in place of `bits`.
    pub fn apply(&self, address: u64, bytes: u32, mut bits: u32) -> u32 {
        for byte in 0..u64::from(bytes) {
            let within = (address + byte).wrapping_sub(self.address);
            if within < self.bytes.into() {
                bits &= !(0xff << (8 * byte));
                bits |= u32::from((self.value >> (8 * within)) as u8) << (8 * byte);
            }
        }
        bits
    }
}

/// A start in the middle of a function, on what the real registers still show.
#[derive(Clone, Debug, Default)]
pub struct Midway {
    pub pc: u64,
    /// By rank, for the threads that are known to have been there.
    pub registers: BTreeMap<u32, Vec<(Slot, u32)>>,
    /// By rank and instruction, what that left in a register. It fills in for an unknown result.
    pub results: FxHashMap<(u32, u64), Vec<(Slot, u32)>>,
    /// The mark of all that is loaded from global memory: nothing shows who has written there.
    pub loaded_as: u8,
    /// An instruction, and a result in the place of its own.
    pub trial: Option<(u64, u64)>,
}

impl Midway {
    /// After the thread has run `op`.
    pub fn amend(&self, thread: &mut Thread, pc: u64, op: &Op) {
        for &(slot, bits) in self.results.get(&(thread.rank, pc)).into_iter().flatten() {
            if thread.peek(slot).known().is_none() {
                thread.write(slot, Value::exact(bits));
            }
        }
        if let Some((_, value)) = self.trial.filter(|(at, _)| *at == pc) {
            let words = [value as u32, (value >> 32) as u32];
            for (slot, bits) in op.results.iter().zip(words) {
                slot.inspect(|&slot| thread.write(slot, Value::exact(bits)));
            }
        }
    }
}

#[derive(Clone)]
pub struct Plan<'a> {
    pub block: Dim3,
    /// The run ends with this warp. Others run only if it can depend on them.
    pub warp: Option<u32>,
    /// The rank of the thread whose steps are recorded.
    pub traced: Option<u32>,
    pub watched: &'a Watched,
    /// Whether an address is bad only if it is misaligned.
    pub only_alignment: bool,
    /// Whether a thread may end at a bad access that rests on no memory.
    pub ends_at_fault: bool,
    /// Whether a thread passes an unknown branch to where it stands, in turns that its registers
    /// show to be earlier ones.
    pub passes_earlier_turns: bool,
    /// By rank.
    pub stops: BTreeMap<u32, Stop>,
    pub spoiled: Spoiled,
    /// The mark that loads of `spoiled` get.
    pub spoiled_as: u8,
    pub replacement: Option<Replacement>,
    /// Without it, threads start at the kernel's entry.
    pub midway: Option<Midway>,
    /// For the whole block, counted for each thread.
    pub most_steps: u64,
    pub cancelled: &'a AtomicBool,
}

impl<'a> Plan<'a> {
    pub const MOST_STEPS: u64 = 100_000_000;

    pub fn new(block: Dim3, watched: &'a Watched, cancelled: &'a AtomicBool) -> Self {
        Self {
            block,
            warp: None,
            traced: None,
            watched,
            only_alignment: false,
            ends_at_fault: false,
            passes_earlier_turns: false,
            stops: BTreeMap::new(),
            spoiled: Spoiled::default(),
            spoiled_as: mark::UNKNOWN,
            replacement: None,
            midway: None,
            most_steps: Self::MOST_STEPS,
            cancelled,
        }
    }
}
