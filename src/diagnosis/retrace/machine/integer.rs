//! The integer and predicate instructions.

use super::operands::Operands;
use crate::diagnosis::retrace::code::op::{IntegerOp, Source, flag};

/// A result of up to 64 bits, and two predicates.
pub type Results = (u64, [bool; 2]);

pub fn evaluate(op: IntegerOp, it: &mut Operands) -> Results {
    let plain = |bits: u32| (u64::from(bits), [false; 2]);
    match op {
        IntegerOp::Add => add(it),
        IntegerOp::MultiplyAdd => multiply_add(it),
        IntegerOp::ShiftAdd => shift_add(it),
        IntegerOp::Shift => plain(shift(it)),
        IntegerOp::Logic => {
            let inputs = [it.word(0), it.word(1), it.word(2)];
            let bits = look_up(it.raw(3, 0), inputs);
            let is_set = bits != 0 || (it.argument(4).is_some() && it.predicate(4));
            (bits.into(), [is_set, false])
        }
        IntegerOp::PredicateLogic => (0, predicate_logic(it)),
        IntegerOp::Compare => (0, it.combine(2, compare)),
        IntegerOp::MinMax => {
            let numbers = [it.number(0), it.number(1)];
            extreme(it, &numbers, 2)
        }
        IntegerOp::MinMax3 => {
            let numbers = [it.number(0), it.number(1), it.number(2)];
            extreme(it, &numbers, 3)
        }
        IntegerOp::AddMinMax => {
            let sum = it.word(0).wrapping_add(it.word(1));
            let sum = match it.op.integer.signed {
                true => sum.cast_signed().into(),
                false => sum.into(),
            };
            let numbers = [sum, it.number(2)];
            extreme(it, &numbers, 3)
        }
        IntegerOp::Absolute => plain(it.word(0).cast_signed().unsigned_abs()),
        IntegerOp::AbsoluteDifference => {
            plain((it.number(0).abs_diff(it.number(1)) as u32).wrapping_add(it.word(2)))
        }
        IntegerOp::Permute => plain(permute(it)),
        IntegerOp::CountBits => plain(it.word(0).count_ones()),
        IntegerOp::FindBit => {
            let number = it.number(0);
            let highest = (number.max(!number) as u32).checked_ilog2();
            let flip = if it.op.has(flag::AS_SHIFT) { 31 } else { 0 };
            plain(highest.map_or(u32::MAX, |bit| bit ^ flip))
        }
        IntegerOp::Reverse => plain(it.word(0).reverse_bits()),
        IntegerOp::BitMask => {
            let (first, count) = (amount(it, 0, 32), amount(it, 1, 32));
            plain((((1u64 << count) - 1) << first) as u32)
        }
        IntegerOp::Extend => {
            let (bits, unused) = (u128::from(it.word(0)), 128 - amount(it, 1, 32));
            let top = bits.unbounded_shl(unused);
            plain(match it.op.integer.signed {
                true => top.cast_signed().unbounded_shr(unused) as u32,
                false => top.unbounded_shr(unused) as u32,
            })
        }
        IntegerOp::DotProduct => {
            let widen = |bits: u32, signed| {
                (bits.to_le_bytes()).map(|byte| {
                    if signed {
                        byte as i8 as i32
                    } else {
                        byte.into()
                    }
                })
            };
            let left = widen(it.word(0), it.op.integer.signed);
            let right = widen(it.word(1), it.op.has(flag::SECOND_SIGNED));
            let sum: i32 = left.iter().zip(right).map(|(a, b)| a * b).sum();
            plain(it.word(2).wrapping_add_signed(sum))
        }
        IntegerOp::PackPredicates => {
            let (rest, mask) = (it.word(1), it.word(2) & 0x7f);
            let chosen = (0..7).filter(|bit| mask >> bit & 1 == 1);
            plain(chosen.fold(rest & !mask, |bits, bit| bits | it.raw(0, bit) << bit))
        }
    }
}

/// The predicates from `first` on, which are carries.
fn carries(it: &mut Operands, first: usize) -> u128 {
    (first..it.op.arguments.len())
        .map(|index| u128::from(it.predicate(index)))
        .sum()
}

fn add(it: &mut Operands) -> Results {
    let (width, count) = (it.op.integer.bits, it.op.arguments.len());
    let terms = match (it.op.has(flag::CARRY), count) {
        (false, _) => count,
        (true, 3) => 2,
        (true, _) => 3,
    };
    let sum = (0..terms)
        .map(|index| it.addend(index, width))
        .sum::<u128>()
        + carries(it, terms);
    (sum as u64, [sum >> width >= 1, sum >> width >= 2])
}

fn multiply_add(it: &mut Operands) -> Results {
    let is_wide = it.op.has(flag::WIDE | flag::HIGH);
    let width = if is_wide { 64 } else { 32 };
    let product = (it.number(0) * it.number(1)) as u64 & u64::MAX >> (64 - width);
    let addend = it.argument(2).map_or(0, |_| it.addend(2, width));
    let sum = u128::from(product) + addend + carries(it, 3);
    let shift = if it.op.has(flag::HIGH) { 32 } else { 0 };
    (sum as u64 >> shift, [sum >> width != 0, false])
}

fn shift_add(it: &mut Operands) -> Results {
    let low = it.raw(0, 0);
    let (whole, amount) = match (it.op.has(flag::HIGH), it.op.has(flag::SIGN_EXTEND)) {
        (false, _) => (u64::from(low) << 32, 2),
        (true, true) => (i64::from(low.cast_signed()).cast_unsigned(), 2),
        (true, false) => (u64::from(low) | u64::from(it.raw(2, 0)) << 32, 3),
    };
    let shifted = whole << (it.word(amount) & 31) >> 32;
    let sum = it.as_addend(0, shifted, 32) + it.addend(1, 32) + carries(it, amount + 1);
    (sum as u64, [sum >> 32 != 0, false])
}

/// A number of bits, wrapped or clamped at `width`.
fn amount(it: &mut Operands, index: usize, width: u32) -> u32 {
    match it.op.has(flag::WRAP) {
        true => it.word(index) % width,
        false => it.word(index).min(width),
    }
}

fn shift(it: &mut Operands) -> u32 {
    let by = amount(it, 1, it.op.integer.bits);
    let (is_left, is_high) = (it.op.has(flag::LEFT), it.op.has(flag::HIGH));
    // The compiler leaves any register in the half that cannot matter.
    let low = if !is_left && is_high { 0 } else { it.word(0) };
    let high = if is_left && !is_high { 0 } else { it.word(2) };
    let whole = u64::from(low) | u64::from(high) << 32;
    let shifted = match (is_left, it.op.integer.signed) {
        (true, _) => whole.unbounded_shl(by),
        (false, true) => whole.cast_signed().unbounded_shr(by).cast_unsigned(),
        (false, false) => whole.unbounded_shr(by),
    };
    (shifted >> if is_high { 32 } else { 0 }) as u32
}

fn look_up(table: u32, [a, b, c]: [u32; 3]) -> u32 {
    let choose = |by: u32, set: u32, clear: u32| by & set | !by & clear;
    let row = |number: u32| 0u32.wrapping_sub(table >> number & 1);
    let by_c = |first| choose(c, row(first + 1), row(first));
    choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)))
}

fn predicate_logic(it: &mut Operands) -> [bool; 2] {
    let tables = [it.raw(3, 0), it.raw(4, 0)];
    let known = [0, 1, 2].map(|index| it.peek_predicate(index));
    // Each bit is one assignment of the unknown inputs.
    let all = [0xf0, 0xcc, 0xaa];
    let inputs = [0, 1, 2].map(|index| known[index].map_or(all[index], |it| 0xff * u32::from(it)));
    let results = tables.map(|table| look_up(table, inputs) & 0xff);
    let is_decided = (results.iter().zip(it.op.predicates))
        .all(|(result, slot)| slot.is_none() || matches!(result, 0 | 0xff));
    let inputs = [0, 1, 2].map(|index| match is_decided && known[index].is_none() {
        true => 0,
        false => it.predicate(index).into(),
    });
    tables.map(|table| look_up(table, inputs) & 1 == 1)
}

/// With `.EX` the words are the upper ones, and the last predicate tells of the lower.
fn compare(it: &mut Operands) -> bool {
    let order = it.number(0).cmp(&it.number(1));
    match it.op.has(flag::CARRY) && order.is_eq() {
        true => it.predicate(3),
        false => it.op.comparison.holds(Some(order)),
    }
}

fn extreme(it: &mut Operands, numbers: &[i128], wants_least: usize) -> Results {
    let numbers = numbers.iter().copied();
    let chosen = match it.predicate(wants_least) {
        true => numbers.min(),
        false => numbers.max(),
    };
    let floor = it.op.has(flag::RECTIFY).then_some(0);
    (chosen.max(floor).unwrap_or_default() as u64, [false; 2])
}

fn permute(it: &mut Operands) -> u32 {
    let selector = it.word(1);
    let nibbles = [0, 1, 2, 3].map(|byte| selector >> (4 * byte) & 15);
    let is_fixed = it
        .argument(1)
        .is_some_and(|it| matches!(it.source, Source::Integer(_)));
    let mut half = |index, upper: u32| match is_fixed && nibbles.iter().all(|it| it & 4 != upper) {
        true => 0,
        false => u64::from(it.word(index)),
    };
    let bytes = (half(0, 0) | half(2, 4) << 32).to_le_bytes();
    u32::from_le_bytes(nibbles.map(|nibble| {
        let byte = bytes[nibble as usize & 7];
        match nibble & 8 {
            0 => byte,
            _ => (byte.cast_signed() >> 7).cast_unsigned(),
        }
    }))
}
