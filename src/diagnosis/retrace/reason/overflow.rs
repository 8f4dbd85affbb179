//! 32-bit arithmetic that wrapped around before it became part of an address.

use rustc_hash::FxHashMap;

use crate::diagnosis::retrace::code::op::{IntegerOp, Kind, Source, flag};
use crate::diagnosis::retrace::machine::trace::{Input, Role, Writer};
use crate::diagnosis::retrace::origins::{Done, Origins, Use};

#[derive(Clone, Debug)]
pub struct Overflow {
    pub at: Writer,
    /// "32768 × 65536"
    pub expression: String,
    pub value: i128,
}

/// What a step would have given with integers of any size, and where it first did not.
#[derive(Clone)]
struct Unbounded {
    value: i128,
    overflow: Option<Overflow>,
}

/// One that made a positive number negative. Any other leads less far than was meant.
pub fn overflow_among(origins: &mut Origins, uses: &[Use]) -> Option<Overflow> {
    let mut steps: Vec<_> = uses.iter().filter_map(|it| it.input.writer).collect();
    steps.sort_by_key(|it| it.step);
    steps.dedup();
    let mut results = FxHashMap::default();
    for at in steps {
        if let Some(result) = origins.done(at).and_then(|done| unbounded(&done, &results)) {
            results.insert(at, result);
        }
    }
    uses.iter().find_map(|it| {
        let result = results.get(&it.input.writer?)?;
        let has_wrapped = result.value > 0 && it.input.value.known()?.cast_signed() < 0;
        let is_widened = has_wrapped && is_sign_extended(&origins.done(it.by)?, it.input.role);
        result.overflow.clone().filter(|_| is_widened)
    })
}

fn is_sign_extended(done: &Done, role: Role) -> bool {
    let op = done.op();
    match (op.kind, role) {
        (Kind::Integer(IntegerOp::MultiplyAdd), Role::Argument(0 | 1, _)) => {
            op.has(flag::WIDE) && op.integer.signed
        }
        (Kind::Integer(IntegerOp::ShiftAdd), Role::Argument(0, _)) => op.has(flag::SIGN_EXTEND),
        (Kind::Integer(IntegerOp::Shift), Role::Argument(2, _)) => {
            op.integer.signed && op.arguments[1].source == Source::Integer(31)
        }
        _ => false,
    }
}

fn unbounded(done: &Done, results: &FxHashMap<Writer, Unbounded>) -> Option<Unbounded> {
    let op = done.op();
    let mut earlier = None;
    let mut value_of = |input: Input| match input.writer.and_then(|it| results.get(&it)) {
        Some(result) => {
            earlier = earlier.take().or(result.overflow.clone());
            Some(result.value)
        }
        None => Some(input.value.known()?.cast_signed().into()),
    };
    let is_low_half = op.predicates[0].is_some() || op.has(flag::CARRY | flag::HIGH | flag::WIDE);
    if is_low_half || op.integer.bits != 32 {
        return None;
    }
    if let Some(copied) = done.input(Role::Data(0)) {
        let value = value_of(copied)?;
        let overflow = earlier;
        return Some(Unbounded { value, overflow });
    }
    let mut argument = |index: usize| {
        let argument = op.arguments.get(index).filter(|it| !it.inverted)?;
        let value = match argument.source {
            Source::Integer(value) => (value as i32).into(),
            _ => value_of(done.input(Role::Argument(index as u8, 0))?)?,
        };
        Some(if argument.negated { -value } else { value })
    };
    let power = |by: i128| (0..32).contains(&by).then(|| 1i128 << by);
    let (factors, terms) = match op.kind {
        Kind::Integer(IntegerOp::Add) => (None, (0..op.arguments.len()).map(argument).collect()),
        Kind::Integer(IntegerOp::MultiplyAdd) => {
            (Some((argument(0)?, argument(1)?)), Some(vec![argument(2)?]))
        }
        Kind::Integer(IntegerOp::ShiftAdd) => (
            Some((argument(0)?, power(argument(2)?)?)),
            Some(vec![argument(1)?]),
        ),
        Kind::Integer(IntegerOp::Shift) if op.has(flag::LEFT) => {
            (Some((argument(0)?, power(argument(1)?)?)), Some(Vec::new()))
        }
        _ => return None,
    };
    let mut terms: Vec<i128> = terms?;
    let product = factors.map_or(Some(0), |(a, b)| a.checked_mul(b))?;
    let value = terms
        .iter()
        .try_fold(product, |sum, &term| sum.checked_add(term))?;
    let fits = |value| i32::try_from(value).is_ok();
    let overflow = earlier.or_else(|| {
        terms.retain(|&term| term != 0 && fits(product));
        let factors = factors.map(|(a, b)| {
            if b == 1 {
                a.to_string()
            } else {
                format!("{a} × {b}")
            }
        });
        let parts: Vec<_> = factors
            .into_iter()
            .chain(terms.iter().map(i128::to_string))
            .collect();
        (!fits(value)).then(|| Overflow {
            at: done.at,
            expression: parts.join(" + "),
            value: if fits(product) { value } else { product },
        })
    });
    Some(Unbounded { value, overflow })
}
