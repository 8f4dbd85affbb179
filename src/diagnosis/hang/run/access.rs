//! Loads, stores and atomics. One that leaves memory as it was is part of a wait.

use super::cluster::{Cluster, Effect, Mode, Stored};
use super::lane::POLLED;
use super::location::Location;
use super::memory::{Cell, Space, mask};
use super::roles::{Atomic, Role};
use super::watch::{Place, Poll, PollKind};
use crate::diagnosis::retrace::code::op::{Op, Slot};
use crate::diagnosis::retrace::machine::{Operands, Value, extend, stored_word};
use crate::model::{Access, AccessSpace};

/// One lane's part in an instruction.
#[derive(Clone, Copy)]
pub struct Turn<'o> {
    pub op: &'o Op,
    pub warp: usize,
    /// Its place among the warp's lanes.
    pub at: usize,
    pub runs: Value,
}

impl Cluster<'_> {
    /// False if the lane has stopped before it.
    pub fn access(&mut self, turn: Turn, role: &Role, access: Access, space: AccessSpace) -> bool {
        let thread = &self.warps[turn.warp].lanes[turn.at].thread;
        let cell = self.resolve(turn.warp, thread, &turn.op.addresses[0], space);
        let cell = cell.filter(|_| access != Access::Read || turn.op.arguments.is_empty());
        match (access, role, cell) {
            (Access::Read, _, _) => self.load(turn, cell, *role == Role::StrongLoad),
            (_, _, None) if self.mode == Mode::Ahead => {
                self.lose(turn.warp, 1 << turn.at);
                false
            }
            (_, _, None) => self.may_act(turn.warp, 1 << turn.at) && self.load(turn, None, false),
            (_, &Role::Atomic(kind), Some(cell)) => self.atomic(turn, kind, cell),
            (_, _, Some(cell)) => self.store(turn, cell),
        }
    }

    fn set(&mut self, turn: Turn, slot: Option<Slot>, value: Value) {
        if let Some(slot) = slot {
            (self.warps[turn.warp].lanes[turn.at].thread).write_if(turn.runs, slot, value);
        }
    }

    pub fn note_poll(&mut self, turn: Turn, kind: PollKind, at: Cell, bytes: u32) {
        let (lane, memory) = (&mut self.warps[turn.warp].lanes[turn.at], &self.memory);
        let thread = &lane.thread;
        lane.watch.poll(thread.pc, at, || Poll {
            location: Location::of(thread),
            kind,
            at,
            bytes,
            value: Poll::read(kind, at, bytes, memory),
        });
    }

    fn load(&mut self, turn: Turn, cell: Option<Cell>, is_strong: bool) -> bool {
        let op = turn.op;
        let polled = cell.filter(|it| !matches!(it.space, Space::Local(..)));
        for (word, &slot) in op.results.iter().enumerate() {
            let mut value = cell.map_or(Value::UNKNOWN, |cell| match word {
                0 => self.memory.piece(cell, op.bytes()),
                _ => self.memory.word(cell.word(word)),
            });
            value.bits = extend(value.bits, op);
            value.marks |= polled.map_or(0, |_| POLLED);
            self.set(turn, slot, value);
        }
        for slot in op.predicates {
            self.set(turn, slot, Value::UNKNOWN);
        }
        match (cell, polled, is_strong) {
            (_, Some(cell), true) => self.note_poll(turn, PollKind::Strong, cell, op.bytes()),
            (_, Some(cell), false) => self.note_poll(turn, PollKind::Plain, cell, op.bytes()),
            (Some(_), ..) => {}
            (None, ..) => {
                let lane = &mut self.warps[turn.warp].lanes[turn.at];
                lane.watch.note(|it| it.is_unmodelled = true);
            }
        }
        true
    }

    fn store(&mut self, turn: Turn, cell: Cell) -> bool {
        let bytes = turn.op.bytes();
        for word in 0..bytes.div_ceil(4) as usize {
            let at = if word == 0 { cell } else { cell.word(word) };
            let (lane, memory) = (&mut self.warps[turn.warp].lanes[turn.at], &self.memory);
            let value = stored_word(turn.op, &mut lane.thread, word);
            let value = turn.runs.known().map_or(Value::UNKNOWN, |_| value);
            let new = value.known().map(|it| it & mask(bytes));
            match at.space {
                Space::Local(..) => {
                    let word = at.word(0);
                    (lane.watch).before_write(Place::Local(word), || memory.word(word));
                }
                _ if self.mode != Mode::Due
                    && (self.mode != Mode::Past || at.space != Space::Global)
                    && new.is_some()
                    && new == memory.piece(at, bytes).known() =>
                {
                    continue;
                }
                _ if !self.change(turn, at, bytes.min(4), Stored::Value(new)) => return false,
                _ => {}
            }
            self.memory.set_piece(at, bytes, value);
        }
        true
    }

    fn change(&mut self, turn: Turn, at: Cell, bytes: u32, stored: Stored) -> bool {
        // The past's stores are many, and only those to a few words are ever asked for.
        if self.mode == Mode::Due || self.traced.contains(&at.word(0)) {
            self.record(turn.warp, 1 << turn.at, Effect::Store(at, bytes, stored));
        }
        self.may_act(turn.warp, 1 << turn.at)
    }

    fn atomic(&mut self, turn: Turn, kind: Atomic, cell: Cell) -> bool {
        let (op, bytes, context) = (turn.op, turn.op.bytes().min(8), self.context(turn.warp));
        let thread = &mut self.warps[turn.warp].lanes[turn.at].thread;
        let mut argument = |index| {
            let mut operands = Operands::new(op, thread, context);
            let number = match bytes {
                8 => operands.raw_wide(index),
                _ => operands.raw(index, 0).into(),
            };
            operands.take(0).known().map(|_| number)
        };
        let (first, second) = (argument(0), argument(1));
        let old = self.memory.number(cell, bytes);
        let new = old.and_then(|old| apply(kind, op, old, first, second));
        let new = new.filter(|_| turn.runs.known().is_some());
        // Without the value, only the instruction can tell that it asks and changes nothing.
        let asks = match kind {
            _ if old.is_some() && new.is_some() => new == old,
            Atomic::Swap | Atomic::TrySwap | Atomic::Exchange => old.is_none(),
            Atomic::Add | Atomic::Or | Atomic::Xor => first == Some(0),
            _ => false,
        };
        let mut answer = old;
        if asks && op.results.iter().any(Option::is_some) {
            let takes = matches!(kind, Atomic::Swap | Atomic::TrySwap | Atomic::Exchange);
            let kind = match takes && first != second {
                true => PollKind::Lock,
                false => PollKind::Strong,
            };
            self.note_poll(turn, kind, cell, bytes);
        } else if !asks || self.mode == Mode::Due {
            let stored = match kind {
                _ if asks => Stored::Value(old.map(|it| it as u32)),
                Atomic::Exchange => Stored::Value(first.map(|it| it as u32)),
                _ => Stored::Counted,
            };
            if !self.change(turn, cell, bytes, stored) {
                return false;
            }
            // What other blocks had done by then is not known.
            let is_foreign = self.mode == Mode::Past && cell.space == Space::Global;
            answer = old.filter(|_| !is_foreign);
            (self.memory).set_number(cell, bytes, new.filter(|_| !is_foreign));
        }
        let mut is_done = Some(1);
        if kind == Atomic::TrySwap {
            answer = answer.zip(first).map(|(old, hoped)| (old == hoped).into());
            is_done = answer;
        }
        let marked = |number: Option<u64>, word: usize| {
            let value = Value::of(number.map(|it| it.unbounded_shr(32 * word as u32) as u32));
            Value {
                marks: value.marks | POLLED,
                ..value
            }
        };
        for (word, &slot) in op.results.iter().enumerate() {
            self.set(turn, slot, marked(answer, word));
        }
        self.set(turn, op.predicates[0], marked(is_done, 0));
        true
    }
}

fn apply(kind: Atomic, op: &Op, old: u64, first: Option<u64>, second: Option<u64>) -> Option<u64> {
    let unused = 64 - 8 * op.bytes().min(8);
    let order = |it: &u64| match op.integer.signed {
        true => i128::from((it << unused).cast_signed()),
        false => i128::from(*it),
    };
    let new = match kind {
        Atomic::CountLanes => old.wrapping_add(1),
        Atomic::Add => old.wrapping_add(first?),
        Atomic::And => old & first?,
        Atomic::Or => old | first?,
        Atomic::Xor => old ^ first?,
        Atomic::Min => std::cmp::min_by_key(old, first?, order),
        Atomic::Max => std::cmp::max_by_key(old, first?, order),
        Atomic::Increment if old >= first? => 0,
        Atomic::Increment => old + 1,
        Atomic::Exchange => first?,
        Atomic::Swap | Atomic::TrySwap if old == first? => second?,
        Atomic::Swap | Atomic::TrySwap => old,
        Atomic::Other => return None,
    };
    Some(new << unused >> unused)
}
