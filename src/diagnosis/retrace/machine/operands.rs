//! Reads an instruction's operands for one thread, and gathers their marks.

use super::plan::Replacement;
use super::thread::{ERRORS, Thread};
use super::trace::{Place, Role};
use super::value::{Value, mark};
use crate::diagnosis::retrace::code::op::{
    Address, Argument, Comparison, Logic, Op, Piece, Slot, Source, Special,
};
use crate::diagnosis::retrace::program::{Program, USER_BANK};
use crate::model::{Dim3, WARP_SIZE};

/// The block that is being run.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub program: &'a Program,
    pub block: Dim3,
    pub replacement: Option<&'a Replacement>,
}

impl Context<'_> {
    pub fn rank_in_cluster(&self) -> u32 {
        self.program.cluster.map_or(0, |size| {
            let Dim3 { x, y, z } = self.block;
            Dim3::new(x % size.x, y % size.y, z % size.z).rank_in(size) as u32
        })
    }
}

/// An unknown operand gives any bits: the marks say that the result means nothing.
pub struct Operands<'a> {
    pub op: &'a Op,
    pub thread: &'a mut Thread,
    pub context: Context<'a>,
    pub marks: u8,
    /// An index into [`ERRORS`].
    pub variant: usize,
    /// The approximating step that the operands depend on.
    pub approximation: Option<u32>,
    /// Set while a word is copied unchanged.
    pub copied_word: Option<u8>,
}

impl<'a> Operands<'a> {
    pub fn new(op: &'a Op, thread: &'a mut Thread, context: Context<'a>) -> Self {
        Self {
            op,
            thread,
            context,
            marks: 0,
            variant: 0,
            approximation: None,
            copied_word: None,
        }
    }

    /// `bits`, with the marks of all that was read since the last call.
    #[inline]
    pub fn take(&mut self, bits: u32) -> Value {
        let marks = std::mem::take(&mut self.marks);
        Value { bits, marks }
    }

    pub fn give_up<T: Default>(&mut self) -> T {
        self.marks |= mark::UNKNOWN;
        T::default()
    }

    /// The error of the approximation that this step makes.
    pub fn approximate(&mut self) -> i32 {
        self.depend_on(self.thread.steps);
        ERRORS[self.variant]
    }

    fn depend_on(&mut self, step: u32) {
        self.marks |= mark::APPROXIMATE;
        if *self.approximation.get_or_insert(step) != step {
            self.marks |= mark::UNKNOWN;
        }
    }

    #[inline]
    pub fn register(&mut self, slot: Slot, role: Role) -> u32 {
        let value = match self.variant {
            0 => self.thread.read(slot, role),
            _ => self.thread.peek(slot),
        };
        self.bits_of(slot, value)
    }

    #[inline]
    pub fn bits_of(&mut self, slot: Slot, value: Value) -> u32 {
        self.marks |= value.marks & mark::INHERITED;
        if !value.has(mark::APPROXIMATE) {
            return value.bits;
        }
        match self.thread.variants(slot) {
            Some(variants) => {
                self.depend_on(variants.step);
                variants.bits[self.variant]
            }
            None => self.give_up(),
        }
    }

    fn outside(&mut self, role: Role, place: Place, bits: Option<u32>) -> u32 {
        let value = Value::of(bits);
        self.marks |= value.marks;
        if self.variant == 0 {
            self.thread.note(role, place, value, None);
        }
        value.bits
    }

    fn special(&self, special: Special) -> Option<u32> {
        let axis = |at: Dim3, axis: usize| [at.x, at.y, at.z][axis];
        let lane = self.thread.rank % WARP_SIZE;
        Some(match special {
            Special::Thread(it) => axis(self.thread.index, it),
            Special::Block(it) => axis(self.context.block, it),
            Special::Lane => lane,
            Special::RankInCluster => self.context.rank_in_cluster(),
            Special::SharedWindowHigh => (self.context.program.layout.shared_window? >> 32) as u32,
            Special::Lanes(orders) => (0..WARP_SIZE)
                .filter(|other| Comparison(orders).holds(Some(other.cmp(&lane))))
                .fold(0, |mask, other| mask | 1 << other),
        })
    }

    #[inline]
    pub fn argument(&self, index: usize) -> Option<&'a Argument> {
        self.op.arguments.get(index)
    }

    /// A word of an argument, without its sign.
    #[inline]
    pub fn raw(&mut self, index: usize, word: usize) -> u32 {
        let Some(argument) = self.argument(index) else {
            return self.give_up();
        };
        let role = (self.copied_word).map_or(Role::Argument(index as u8, word as u8), Role::Data);
        let bits = match argument.source {
            Source::Register(slot) => self.register(slot.plus(word), role),
            Source::Integer(value) => (value >> (32 * word.min(1))) as u32,
            Source::Float(value) => (value as f32).to_bits(),
            Source::Constant {
                bank,
                index,
                offset,
            } => {
                let index = index.map_or(0, |slot| self.register(slot, Role::Address(0)));
                let offset = index
                    .wrapping_add(offset as u32)
                    .wrapping_add(4 * word as u32);
                let is_known = self.marks & mark::UNKNOWN == 0;
                let bits = is_known.then(|| self.context.program.constant(bank, offset));
                let mut bits = bits.flatten().map(|bits| bits >> (offset % 4 * 8));
                if let Some(other) = self.context.replacement
                    && other.is_constant
                    && bank == USER_BANK
                {
                    bits = bits.map(|it| other.apply(offset.into(), 4, it));
                }
                self.outside(role, Place::Constant { bank, offset }, bits)
            }
            Source::Special(special) => {
                let bits = self.special(special).filter(|_| word == 0);
                self.outside(role, Place::Special(special), bits)
            }
            Source::Unknown => self.give_up(),
        };
        match argument.piece {
            Piece::Whole => bits,
            Piece::Shifted(by) => bits >> by,
            Piece::Doubled(by) => (bits >> by & 0xffff) * 0x1_0001,
        }
    }

    pub fn raw_wide(&mut self, index: usize) -> u64 {
        u64::from(self.raw(index, 0)) | u64::from(self.raw(index, 1)) << 32
    }

    /// `bits` as an adder of `width` bits takes them: a negation adds its 1 without wrapping.
    #[inline]
    pub fn as_addend(&self, index: usize, bits: u64, width: u32) -> u128 {
        let inverse = u128::from(!bits & u64::MAX >> (64 - width));
        match self.argument(index) {
            Some(argument) if argument.negated => inverse + 1,
            Some(argument) if argument.inverted => inverse,
            _ => bits.into(),
        }
    }

    #[inline]
    pub fn addend(&mut self, index: usize, width: u32) -> u128 {
        let bits = match width {
            64 => self.raw_wide(index),
            _ => self.raw(index, 0).into(),
        };
        self.as_addend(index, bits, width)
    }

    #[inline]
    pub fn word(&mut self, index: usize) -> u32 {
        self.addend(index, 32) as u32
    }

    /// An argument as a number of the instruction's integer type.
    #[inline]
    pub fn number(&mut self, index: usize) -> i128 {
        let integer = self.op.integer;
        let bits = self.addend(index, integer.bits.max(32)) << (128 - integer.bits);
        match integer.signed {
            true => bits.cast_signed() >> (128 - integer.bits),
            false => (bits >> (128 - integer.bits)).cast_signed(),
        }
    }

    #[inline]
    pub fn predicate(&mut self, index: usize) -> bool {
        let copied = self.copied_word.take();
        let is_set = self.raw(index, 0) != 0;
        self.copied_word = copied;
        is_set != self.argument(index).is_some_and(|it| it.inverted)
    }

    /// A predicate's value, if that is known, without depending on it.
    #[inline]
    pub fn peek_predicate(&self, index: usize) -> Option<bool> {
        let argument = self.argument(index)?;
        let is_set = match (argument.source, argument.piece) {
            (Source::Register(slot), Piece::Whole) => self.thread.peek(slot).known()? != 0,
            (Source::Register(slot), _) => self.thread.peek(slot).known()? >> 31 != 0,
            (Source::Integer(value), _) => value != 0,
            _ => return None,
        };
        Some(is_set != argument.inverted)
    }

    /// What a comparison sets: its result and the opposite, each combined with a predicate.
    /// Where one side decides alone, the other may be unknown.
    #[inline]
    pub fn combine(&mut self, index: usize, test: impl FnOnce(&mut Self) -> bool) -> [bool; 2] {
        let decides = match self.op.logic {
            Logic::And => Some(false),
            Logic::Or => Some(true),
            Logic::Xor => None,
        };
        if decides.is_some() && self.peek_predicate(index) == decides {
            return [self.predicate(index); 2];
        }
        let holds = test(self);
        if Some(holds) == decides && self.op.predicates[1].is_none() {
            return [holds; 2];
        }
        let other = self.predicate(index);
        [holds, !holds].map(|holds| match self.op.logic {
            Logic::And => holds && other,
            Logic::Or => holds || other,
            Logic::Xor => holds != other,
        })
    }

    pub fn address(&mut self, address: &Address) -> u64 {
        let mut sum = address.offset.cast_unsigned();
        for &(slot, factor) in &address.terms {
            let bits = self.register(slot, Role::Address((factor >> 32) as u8));
            sum = sum.wrapping_add(u64::from(bits).wrapping_mul(factor));
        }
        sum
    }
}
