//! Memory as a run sees it: its own stores, over what the GPU holds.

use rustc_hash::FxHashMap;

use super::kernel::StoppedKernel;
use crate::diagnosis::hang::mbarrier::{CHECKED_ON, Mbarrier};
use crate::diagnosis::retrace::machine::Value;
use crate::model::{AccessSpace, AddressSpace, Dim3, GpuThread};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Global,
    Shared(Dim3),
    /// Of a block's thread, by its rank.
    Local(Dim3, u32),
}

impl Space {
    pub fn kind(self) -> AccessSpace {
        match self {
            Self::Global => AccessSpace::Global,
            Self::Shared(_) => AccessSpace::Shared,
            Self::Local(..) => AccessSpace::Local,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub space: Space,
    pub address: u64,
}

impl Cell {
    /// The aligned word that holds it, or one after that.
    pub fn word(self, after: usize) -> Self {
        Self {
            address: (self.address & !3).wrapping_add(4 * after as u64),
            ..self
        }
    }
}

#[derive(Clone)]
pub struct Memory<'a> {
    stopped: &'a StoppedKernel<'a>,
    stored: FxHashMap<Cell, Value>,
    /// At the kernel's entry, shared and local memory hold nothing yet.
    is_from_entry: bool,
    /// Counts the changes that another thread can see.
    pub version: u64,
}

impl<'a> Memory<'a> {
    pub fn new(stopped: &'a StoppedKernel<'a>, is_from_entry: bool) -> Self {
        Self {
            stopped,
            stored: FxHashMap::default(),
            is_from_entry,
            version: 0,
        }
    }

    pub fn word(&self, at: Cell) -> Value {
        if let Some(&value) = self.stored.get(&at) {
            return value;
        }
        let program = &self.stopped.program;
        let kernel = program.kernel.id;
        Value::of(match at.space {
            Space::Global if self.is_from_entry => {
                program.number_at(at.address, 4).map(|it| it as u32)
            }
            _ if self.is_from_entry => None,
            Space::Global => self.stopped.word(AddressSpace::Global, at.address),
            Space::Shared(block) => {
                (self.stopped).word(AddressSpace::Shared { kernel, block }, at.address)
            }
            Space::Local(block, rank) => {
                let thread = GpuThread {
                    kernel,
                    block,
                    thread: Dim3::from_rank(rank.into(), program.kernel.block),
                };
                self.stopped.word(AddressSpace::Local(thread), at.address)
            }
        })
    }

    pub fn set_word(&mut self, at: Cell, value: Value) {
        self.version += u64::from(!matches!(at.space, Space::Local(..)));
        self.stored.insert(at, value);
    }

    /// Of at most 4 bytes, in the low bits.
    pub fn piece(&self, at: Cell, bytes: u32) -> Value {
        let word = self.word(at.word(0));
        Value {
            bits: word.bits >> (at.address % 4 * 8) & mask(bytes),
            ..word
        }
    }

    pub fn set_piece(&mut self, at: Cell, bytes: u32, mut value: Value) {
        if bytes < 4 {
            let shift = at.address % 4 * 8;
            // A stack's bytes are written one by one, into a word that holds nothing yet.
            let old = match self.is_from_entry && !self.stored.contains_key(&at.word(0)) {
                true => Value::exact(0),
                false => self.word(at.word(0)),
            };
            value.bits = old.bits & !(mask(bytes) << shift) | (value.bits & mask(bytes)) << shift;
            value.marks |= old.marks;
        }
        self.set_word(at.word(0), value);
    }

    /// Of at most 8 bytes.
    pub fn number(&self, at: Cell, bytes: u32) -> Option<u64> {
        let low = self.piece(at, bytes).known()?;
        let high = match bytes {
            8.. => self.word(at.word(1)).known()?,
            _ => 0,
        };
        Some(u64::from(low) | u64::from(high) << 32)
    }

    pub fn set_number(&mut self, at: Cell, bytes: u32, number: Option<u64>) {
        self.set_piece(at, bytes, Value::of(number.map(|it| it as u32)));
        if bytes >= 8 {
            self.set_word(at.word(1), Value::of(number.map(|it| (it >> 32) as u32)));
        }
    }

    /// With a number of at most 8 bytes, as often as it takes.
    pub fn fill(&mut self, at: Cell, bytes: u32, number: u64) {
        self.set_number(at, bytes.min(8), Some(number));
        for part in 1..bytes as usize / 8 {
            self.set_number(at.word(2 * part), 8, Some(number));
        }
    }

    pub fn mbarrier(&self, at: Cell) -> Option<Mbarrier> {
        let is_checked = self.stopped.program.architecture == CHECKED_ON;
        is_checked.then(|| self.number(at, 8).map(Mbarrier::decode))?
    }

    pub fn has_stored(&self, at: Cell, bytes: u32) -> bool {
        (0..bytes.div_ceil(4)).any(|word| self.stored.contains_key(&at.word(word as usize)))
    }

    /// After code that was passed over.
    pub fn forget_local(&mut self, space: Space) {
        self.stored.retain(|cell, _| cell.space != space);
    }

    pub fn stored_globals(&self) -> impl Iterator<Item = u64> {
        let global = self.stored.keys().filter(|it| it.space == Space::Global);
        global.map(|it| it.address)
    }
}

pub fn mask(bytes: u32) -> u32 {
    u32::MAX >> (32 - 8 * bytes.clamp(1, 4))
}
