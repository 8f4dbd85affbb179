//! The instructions that only turn a thread's registers into others.

use super::operands::{Context, Operands};
use super::thread::{ERRORS, Thread, Variants};
use super::trace::Role;
use super::value::{Value, mark};
use super::{float, integer};
use crate::diagnosis::retrace::code::op::{FloatOp, Format, IntegerOp, Kind, Op, Slot, Source};

/// A value for each of [`Op::writes`].
type Written = [Value; 8];

#[inline]
pub fn compute(op: &Op, thread: &mut Thread, context: Context) {
    let runs = thread.guard(op);
    if runs.known() == Some(0) {
        return;
    }
    if op.kind == Kind::Opaque {
        for &slot in &op.writes {
            thread.write(slot, Value::UNKNOWN);
        }
        return;
    }
    let mut operands = Operands::new(op, thread, context);
    let mut written = [Value::UNKNOWN; 8];
    evaluate(&mut operands, &mut written);
    if operands.approximation.is_some() || runs.has(mark::APPROXIMATE) {
        return compute_variants(operands, written);
    }
    for (&slot, mut value) in op.writes.iter().zip(written) {
        value.marks |= runs.marks & mark::RESTS_ON;
        thread.write_if(runs, slot, value);
    }
}

/// Runs the instruction once for each error that the approximation behind it can have had.
#[cold]
fn compute_variants(mut it: Operands, first: Written) {
    let op = it.op;
    let mut all = [first; ERRORS.len()];
    for (variant, written) in all.iter_mut().enumerate() {
        it.variant = variant;
        if variant > 0 {
            evaluate(&mut it, written);
        }
        let Some((guard, runs_if)) = op.guard else {
            continue;
        };
        for (&slot, value) in op.writes.iter().zip(written) {
            if (it.bits_of(guard, it.thread.peek(guard)) != 0) != runs_if {
                let old = it.bits_of(slot, it.thread.peek(slot));
                *value = it.take(old);
            }
            value.marks |= it.take(0).marks;
        }
    }
    for (index, &slot) in op.writes.iter().enumerate() {
        let bits = all.map(|written| written[index].bits);
        let marks = all.iter().fold(0, |marks, it| marks | it[index].marks);
        let marks = match it.approximation {
            Some(step) if marks & mark::UNKNOWN == 0 && bits != [bits[0]; ERRORS.len()] => {
                it.thread.set_variants(slot, Variants { step, bits });
                marks | mark::APPROXIMATE
            }
            _ => marks & !mark::APPROXIMATE,
        };
        let bits = bits[0];
        it.thread.write(slot, Value { bits, marks });
    }
}

#[inline]
fn evaluate(it: &mut Operands, written: &mut Written) {
    let op = it.op;
    let (bits, predicates) = match op.kind {
        Kind::Integer(kind) => integer::evaluate(kind, it),
        Kind::Float(kind, format) => float::evaluate(kind, format, it),
        Kind::Pair(kind, format) => float::evaluate_pair(kind, format, it),
        Kind::BarrierResult => {
            let result = it.thread.barrier;
            it.marks |= result.marks;
            (result.bits.into(), [result.bits != 0; 2])
        }
        Kind::UnpackPredicates => return unpack(it, written),
        _ => return copy(it, written),
    };
    let marks = it.take(0).marks;
    let mut values = written.iter_mut();
    let mut put = |slot: Option<Slot>, bits, marks| {
        if let Some(value) = slot.and_then(|_| values.next()) {
            *value = Value { bits, marks };
        }
    };
    for (word, &slot) in op.results.iter().enumerate() {
        put(slot, bits.unbounded_shr(32 * word as u32) as u32, marks);
    }
    // Only the sum of two carries is certain, and either of two equal doubles will do.
    let unspecified = match op.kind {
        Kind::Integer(IntegerOp::Add) if op.predicates[1].is_some() => mark::UNSPECIFIED,
        Kind::Float(FloatOp::MinMax, Format::Double) => mark::UNSPECIFIED,
        _ => 0,
    };
    for (slot, is_set) in op.predicates.into_iter().zip(predicates) {
        put(slot, is_set.into(), marks | unspecified);
    }
}

/// Word by word, since one half of a pair can be known without the other.
fn copy(it: &mut Operands, written: &mut Written) {
    let op = it.op;
    for (word, value) in written.iter_mut().enumerate().take(op.writes.len()) {
        let index = match op.kind {
            Kind::Select => usize::from(!it.predicate(2)),
            _ => 0,
        };
        it.copied_word = Some(word as u8);
        let mut bits = it.raw(index, word);
        it.copied_word = None;
        // Only `FSEL` has signs.
        if let Some(argument) = it.argument(index) {
            bits &= !(u32::from(argument.absolute) << 31);
            bits ^= u32::from(argument.negated) << 31;
        }
        *value = it.take(extend(bits, op));
    }
}

/// A loaded byte or half, as a word.
pub fn extend(bits: u32, op: &Op) -> u32 {
    let unused = 32u32.saturating_sub(op.integer.bits);
    match op.integer.signed {
        true => ((bits << unused).cast_signed() >> unused).cast_unsigned(),
        false => bits << unused >> unused,
    }
}

fn unpack(it: &mut Operands, written: &mut Written) {
    let Some(Source::Register(first)) = it.argument(0).map(|it| it.source) else {
        return;
    };
    let bits = it.raw(1, 0);
    let marks = it.take(0).marks;
    for (slot, value) in it.op.writes.iter().zip(written) {
        let bits = bits >> (slot.index() - first.index()) & 1;
        *value = Value { bits, marks };
    }
}

/// A word of a store's data.
pub fn stored_word(op: &Op, thread: &mut Thread, word: usize) -> Value {
    // A store of 256 bits names two groups of registers.
    let (index, within) = (word / 4, word % 4);
    let value = match op.arguments.get(index).map(|it| it.source) {
        Some(Source::Register(slot)) => thread.read(slot.plus(within), Role::Data(word as u8)),
        Some(Source::Integer(0)) => Value::exact(0),
        _ => Value::UNKNOWN,
    };
    value.known().map_or(Value::UNKNOWN, |bits| Value {
        bits,
        marks: value.marks & (mark::RESTS_ON | mark::UNSPECIFIED),
    })
}
