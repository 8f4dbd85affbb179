//! Shuffles, votes and reductions across a warp.

use super::operands::{Context, Operands};
use super::thread::Thread;
use super::trace::{Place, Role, Writer};
use super::value::{Value, mark};
use crate::diagnosis::retrace::code::op::{Logic, Op, Source, WarpOp};
use crate::model::lanes_of;

/// `is_whole` says that the real warp ran it with exactly the lanes of `group`.
pub fn run(kind: WarpOp, op: &Op, lanes: &mut [Thread], group: u32, is_whole: bool, cx: Context) {
    let mut runs = [Value::exact(0); 32];
    let mut offered = [Value::UNKNOWN; 32];
    let (mut taking, mut is_whole) = (0, is_whole);
    let is_shuffle = matches!(
        kind,
        WarpOp::ShuffleIndex | WarpOp::ShuffleUp | WarpOp::ShuffleDown | WarpOp::ShuffleButterfly
    );
    for lane in lanes_of(group).map(|lane| lane as usize) {
        let thread = &mut lanes[lane];
        runs[lane] = thread.guard(op);
        is_whole &= runs[lane].known().is_some() && thread.path & mark::UNKNOWN == 0;
        if runs[lane].known() == Some(0) {
            continue;
        }
        taking |= 1 << lane;
        let trace = thread.trace.take_if(|_| is_shuffle);
        let mut it = Operands::new(op, thread, cx);
        let bits = match kind {
            WarpOp::VoteAll | WarpOp::VoteAny | WarpOp::VoteEqual => it.predicate(0).into(),
            WarpOp::Elect => 0,
            _ => it.raw(0, 0),
        };
        let value = it.take(bits);
        offered[lane] = value
            .known()
            .and(runs[lane].known())
            .map_or(Value::UNKNOWN, |_| value);
        thread.trace = thread.trace.take().or(trace);
    }
    let all = || lanes_of(taking).map(|lane| (lane, offered[lane as usize].bits));
    let marks = lanes_of(taking).fold(0, |marks, lane| marks | offered[lane as usize].marks);
    let marks = if is_whole { marks } else { mark::UNKNOWN };
    let equal_to = |bits| {
        all()
            .filter(|it| it.1 == bits)
            .fold(0, |mask, it| mask | 1 << it.0)
    };
    let ordered = || {
        all().map(|(_, bits)| match op.integer.signed {
            true => i64::from(bits.cast_signed()),
            false => bits.into(),
        })
    };
    for lane in lanes_of(taking) {
        let at = lane as usize;
        let (bits, is_set) = match kind {
            _ if is_shuffle => {
                shuffle(kind, op, lanes, lane, runs[at], &offered, cx);
                continue;
            }
            WarpOp::VoteAll => (equal_to(1), equal_to(0) == 0),
            WarpOp::VoteAny => (equal_to(1), equal_to(1) != 0),
            WarpOp::VoteEqual => (equal_to(1), equal_to(1) == 0 || equal_to(0) == 0),
            WarpOp::MatchAny => (equal_to(offered[at].bits), false),
            WarpOp::Sum => (ordered().sum::<i64>() as u32, false),
            WarpOp::Minimum => (ordered().min().unwrap_or(0) as u32, false),
            WarpOp::Maximum => (ordered().max().unwrap_or(0) as u32, false),
            WarpOp::Bitwise => {
                let bits = all().map(|it| it.1).reduce(|a, b| match op.logic {
                    Logic::And => a & b,
                    Logic::Or => a | b,
                    Logic::Xor => a ^ b,
                });
                (bits.unwrap_or(0), false)
            }
            _ => (taking.trailing_zeros(), lane == taking.trailing_zeros()),
        };
        let values = [bits, is_set.into()].map(|bits| Value { bits, marks });
        write(op, &mut lanes[at], runs[at], values);
    }
}

fn shuffle(
    kind: WarpOp,
    op: &Op,
    lanes: &mut [Thread],
    lane: u32,
    runs: Value,
    offered: &[Value; 32],
    cx: Context,
) {
    let mut it = Operands::new(op, &mut lanes[lane as usize], cx);
    let (by, shape) = (it.word(1) & 31, it.word(2));
    let (clamp, segment) = (shape & 31, shape >> 8 & 31);
    let limit = (lane & segment | clamp & !segment).cast_signed();
    let wanted = match kind {
        WarpOp::ShuffleUp => lane.cast_signed() - by.cast_signed(),
        WarpOp::ShuffleDown => (lane + by).cast_signed(),
        WarpOp::ShuffleButterfly => (lane ^ by).cast_signed(),
        _ => (lane & segment | by & !segment).cast_signed(),
    };
    let is_inside = match kind {
        WarpOp::ShuffleUp => wanted >= limit,
        _ => wanted <= limit,
    };
    let inside = it.take(is_inside.into());
    let inside = inside.known().map_or(Value::UNKNOWN, |_| inside);
    let from = if is_inside {
        wanted as usize
    } else {
        lane as usize
    };
    let mut value = offered[from];
    value.marks |= inside.marks;
    if let Source::Register(slot) = op.arguments[0].source {
        let other = lanes.get(from).and_then(|other| {
            let step = *other.writers.get(slot.index())?;
            (value.known().is_some()).then_some(Writer {
                rank: other.rank,
                step,
            })
        });
        let place = Place::Register(slot);
        if other.is_some() {
            lanes[lane as usize].note(Role::Data(0), place, value, other);
        }
    }
    write(op, &mut lanes[lane as usize], runs, [value, inside]);
}

fn write(op: &Op, thread: &mut Thread, runs: Value, values: [Value; 2]) {
    let slots = [op.results.first().copied().flatten(), op.predicates[0]];
    for (slot, value) in slots.into_iter().zip(values) {
        if let Some(slot) = slot {
            thread.write_if(runs, slot, value);
        }
    }
}
