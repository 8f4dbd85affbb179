//! The floating-point instructions.

use super::integer::Results;
use super::operands::Operands;
use crate::diagnosis::retrace::code::op::{FloatOp, Format, Rounding, Source, flag};

pub fn evaluate(op: FloatOp, format: Format, it: &mut Operands) -> Results {
    let rounding = it.op.rounding;
    let bits = match op {
        FloatOp::Add | FloatOp::Multiply | FloatOp::MultiplyAdd => {
            let mut operands = [0.0; 3];
            for (index, operand) in operands.iter_mut().enumerate().take(it.op.arguments.len()) {
                *operand = read(it, index, format);
            }
            operands[0] *= 2f64.powi(it.op.scale);
            let bits = arithmetic(op, format, operands, rounding);
            finish(it, format, bits)
        }
        FloatOp::Compare => return (0, compare(it, format)),
        FloatOp::Set => match (compare(it, format)[0], it.op.has(flag::AS_FLOAT)) {
            (false, _) => 0,
            (true, true) => 1f32.to_bits().into(),
            (true, false) => u32::MAX.into(),
        },
        FloatOp::MinMax => return extreme(it, format),
        FloatOp::CheckDivision => {
            // Where exactly the slow path begins is not known, but it is not this close to 1.
            let range = 2f64.powi(-48)..2f64.powi(48);
            if ![0, 1]
                .iter()
                .all(|&index| range.contains(&read(it, index, format).abs()))
            {
                it.give_up::<()>();
            }
            0
        }
        FloatOp::Reciprocal => approximate(it, format, f64::recip, 1),
        FloatOp::ReciprocalRoot => approximate(it, format, |x| x.sqrt().recip(), 2),
        FloatOp::Root => approximate(it, format, f64::sqrt, 2),
        FloatOp::FromInteger => format.encode_integer(it.number(0), rounding),
        FloatOp::ToInteger => to_integer(it, format),
        FloatOp::Convert(from) => match read(it, 0, from) {
            value if value.is_nan() => it.give_up(),
            value => finish(it, format, format.encode(value, rounding)),
        },
        FloatOp::Pack => {
            let mut half = |index| format.encode(read(it, index, Format::Single), rounding);
            half(0) << 16 | half(1)
        }
        FloatOp::Round => {
            let whole = to_whole(read(it, 0, format), rounding);
            finish(it, format, format.encode(whole, rounding))
        }
    };
    (bits, [false; 2])
}

/// An instruction on both halves of its registers.
pub fn evaluate_pair(op: FloatOp, format: Format, it: &mut Operands) -> Results {
    let mut index = 0;
    if op == FloatOp::Compare {
        let (a, b) = (pair(it, &mut index, format), pair(it, &mut index, format));
        let mut holds = |half: usize| {
            let holds = it.op.comparison.holds(a[half].partial_cmp(&b[half]));
            it.combine(index, |_| holds)[0]
        };
        return (0, [holds(0), holds(1)]);
    }
    let mut pairs = [[0.0; 2]; 3];
    for operand in &mut pairs[..2 + usize::from(op == FloatOp::MultiplyAdd)] {
        *operand = pair(it, &mut index, format);
    }
    let half = |half: usize, to| arithmetic(op, to, pairs.map(|it| it[half]), Rounding::Nearest);
    let bits = match it.op.has(flag::TO_SINGLE) {
        _ if index != it.op.arguments.len() => it.give_up(),
        true => half(0, Format::Single),
        false => half(0, format) | half(1, format) << 16,
    };
    (bits, [false; 2])
}

/// The low half and the high. A literal pair is two arguments, the high one first.
fn pair(it: &mut Operands, index: &mut usize, format: Format) -> [f64; 2] {
    let first = *index;
    *index += 1;
    if let Some(Source::Float(high)) = it.argument(first).map(|it| it.source) {
        *index += 1;
        return [read(it, first + 1, format), high];
    }
    let bits = u64::from(it.raw(first, 0));
    [bits, bits >> 16].map(|bits| with_sign(it, first, format.decode(bits)))
}

fn read(it: &mut Operands, index: usize, format: Format) -> f64 {
    let bits = match (it.argument(index).map(|it| it.source), format) {
        (Some(Source::Float(value)), Format::Single) => return f64::from(value as f32),
        (Some(Source::Float(value)), _) => return value,
        (Some(Source::Integer(1..)), Format::Double) => it.give_up(),
        (_, Format::Double) => it.raw_wide(index),
        _ => it.raw(index, 0).into(),
    };
    let flushes = it.op.has(flag::FLUSH) && format == Format::Single;
    with_sign(
        it,
        index,
        format.decode(if flushes { format.flush(bits) } else { bits }),
    )
}

fn with_sign(it: &Operands, index: usize, value: f64) -> f64 {
    it.argument(index).map_or(value, |argument| {
        let value = if argument.absolute {
            value.abs()
        } else {
            value
        };
        if argument.negated { -value } else { value }
    })
}

fn arithmetic(op: FloatOp, format: Format, [a, b, c]: [f64; 3], rounding: Rounding) -> u64 {
    let operands = match op {
        FloatOp::Add => [a, 1.0, b],
        FloatOp::Multiply => [a, b, 0f64.copysign(a * b)],
        _ => [a, b, c],
    };
    format.multiply_add(operands, rounding)
}

fn finish(it: &mut Operands, format: Format, bits: u64) -> u64 {
    let bits = match it.op.has(flag::FLUSH) && format == Format::Single {
        true => format.flush(bits),
        false => bits,
    };
    match format.decode(bits) {
        value if it.op.has(flag::SATURATE) => {
            let clamped = if value > 0.0 { value.min(1.0) } else { 0.0 };
            format.encode(clamped, Rounding::Nearest)
        }
        // A double's NaN carries bits of its operands.
        value if value.is_nan() && format == Format::Double => it.give_up(),
        _ => bits,
    }
}

fn compare(it: &mut Operands, format: Format) -> [bool; 2] {
    it.combine(2, |it| {
        let order = read(it, 0, format).partial_cmp(&read(it, 1, format));
        it.op.comparison.holds(order)
    })
}

fn extreme(it: &mut Operands, format: Format) -> Results {
    let (a, b) = (read(it, 0, format), read(it, 1, format));
    let is_first = |wants_least| a.total_cmp(&b).is_lt() == wants_least;
    if format == Format::Double {
        // It only says which one to take, and whether there is a NaN.
        return match a.is_nan() || b.is_nan() || !it.predicate(2) {
            true => it.give_up(),
            false => (0, [is_first(it.op.has(flag::LEFT)), false]),
        };
    }
    let chosen = match (a.is_nan(), b.is_nan()) {
        (true, _) | (_, true) if it.op.has(flag::KEEP_NAN) => f64::NAN,
        (true, _) => b,
        (_, true) => a,
        _ if is_first(it.predicate(2)) => a,
        _ => b,
    };
    (format.encode(chosen, Rounding::Nearest), [false; 2])
}

/// `MUFU`. For doubles it takes and gives the upper word alone.
fn approximate(it: &mut Operands, format: Format, exact: fn(f64) -> f64, most_error: i32) -> u64 {
    let operand = match (it.argument(0).map(|it| it.source), format) {
        (Some(Source::Float(value)), _) => value,
        (_, Format::Double) => format.decode(format.flush(u64::from(it.raw(0, 0)) << 32)),
        _ => format.decode(format.flush(it.raw(0, 0).into())),
    };
    let result = exact(with_sign(it, 0, operand));
    let bits = format.encode(result, Rounding::Nearest);
    let word = match format {
        Format::Double => ((bits >> 31) + 1) >> 1,
        _ => bits,
    };
    let is_normal = |margin: u64| {
        let magnitude = bits & (format.sign() - 1);
        format.flush(magnitude.saturating_sub(margin)) != 0
            && format.decode(magnitude + margin).is_finite()
    };
    match result {
        _ if result == 0.0 || result.is_infinite() => word,
        _ if result.is_nan() && format == Format::Single => word,
        _ if result.is_nan() || !is_normal(format.sign() >> 29) => it.give_up(),
        _ => {
            let most_error = if format == Format::Double {
                2
            } else {
                most_error
            };
            word.wrapping_add_signed(it.approximate().clamp(-most_error, most_error).into())
        }
    }
}

fn to_whole(value: f64, rounding: Rounding) -> f64 {
    match rounding {
        Rounding::Nearest => value.round_ties_even(),
        Rounding::Down => value.floor(),
        Rounding::Up => value.ceil(),
        Rounding::TowardZero => value.trunc(),
    }
}

fn to_integer(it: &mut Operands, format: Format) -> u64 {
    let (value, integer) = (read(it, 0, format), it.op.integer);
    if value.is_nan() && (format != Format::Single || integer.bits != 32) {
        return it.give_up();
    }
    let end = 1i128 << (integer.bits - u32::from(integer.signed));
    let least = if integer.signed { -end } else { 0 };
    (to_whole(value, it.op.rounding) as i128).clamp(least, end - 1) as u64
}
