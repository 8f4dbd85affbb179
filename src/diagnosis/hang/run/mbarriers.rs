//! The instructions that work on mbarriers. A copy is taken to land at once.

use super::access::Turn;
use super::cluster::{Cluster, Effect, Mode};
use super::lane::POLLED;
use super::memory::{Cell, Space};
use super::roles::{Amount, CopySize, Role};
use super::watch::PollKind;
use crate::diagnosis::retrace::code::op::{Address, Slot};
use crate::diagnosis::retrace::machine::{Thread, Value, WINDOW};
use crate::model::AccessSpace;

/// Where a tensor map holds the bytes of one box, as seen on sm_90.
const BOX_BYTES_AT: u64 = 0x40;
/// A bulk copy counts its size in these.
const BULK_UNIT: u32 = 16;

impl Cluster<'_> {
    fn thread(&self, turn: Turn) -> &Thread {
        &self.warps[turn.warp].lanes[turn.at].thread
    }

    fn register(&self, turn: Turn, slot: Option<Slot>) -> Option<u32> {
        slot.map_or(Some(0), |slot| self.thread(turn).peek(slot).known())
    }

    fn pair(&self, turn: Turn, low: Slot) -> Option<u64> {
        let [low, high] = [low, low.plus(1)].map(|slot| self.register(turn, Some(slot)));
        Some(u64::from(low?) | u64::from(high?) << 32)
    }

    fn own_barrier(&self, turn: Turn, address: &Address) -> Option<Cell> {
        self.resolve(turn.warp, self.thread(turn), address, AccessSpace::Shared)
    }

    fn put(&mut self, turn: Turn, slot: Slot, value: Value) {
        (self.warps[turn.warp].lanes[turn.at].thread).write(slot, value);
    }

    /// Whether the phase is over. `None` if the operands are not known.
    pub fn try_wait(&mut self, turn: Turn, role: &Role) -> Option<bool> {
        let Role::TryWait {
            barrier,
            result,
            parity,
        } = role
        else {
            return None;
        };
        let cell = self.own_barrier(turn, barrier)?;
        let parity = self.register(turn, *parity)? >> 31 == 1;
        let state = self.memory.mbarrier(cell);
        let is_over = self.mode == Mode::Due || state.is_some_and(|it| it.phase != parity);
        if !is_over {
            self.note_poll(turn, PollKind::Mbarrier(parity), cell, 8);
        }
        let value = Value {
            bits: is_over.into(),
            marks: POLLED,
        };
        self.put(turn, *result, value);
        Some(is_over)
    }

    /// An arrival, a copy or an initialization. `None` if its operands are not known.
    pub fn signal(&mut self, turn: Turn, role: &Role) -> Option<()> {
        let group = 1 << turn.at;
        let lanes = (self.warps[turn.warp].lanes_in(group)).count_ones();
        match *role {
            Role::Initialize { ref barrier, word } => {
                let cell = self.own_barrier(turn, barrier)?;
                self.mbarrier_phases.remove(&cell);
                self.memory.set_number(cell, 8, self.pair(turn, word));
                let count = self.memory.mbarrier(cell).map(|it| it.expected);
                self.record(turn.warp, group, Effect::Initialize(cell, count));
            }
            Role::Arrive {
                ref barrier,
                token,
                count,
                bytes,
                is_remote,
                drops,
            } => {
                let mut cell = self.own_barrier(turn, barrier)?;
                if is_remote && self.blocks.len() > 1 {
                    let sum =
                        self.resolve(turn.warp, self.thread(turn), barrier, AccessSpace::Global);
                    cell = self.in_cluster(sum?.address)?;
                }
                let amount = |amount| match amount {
                    Amount::Fixed(number) => Some(number),
                    Amount::In(slot, sign) => {
                        Some((self.register(turn, slot)?.cast_signed()).wrapping_mul(sign))
                    }
                };
                let (count, bytes) = (amount(count)?.cast_unsigned(), amount(bytes)?);
                self.record(turn.warp, group, Effect::Arrive(cell, count, bytes));
                let before = self.memory.number(cell, 8);
                let all = (
                    count.wrapping_mul(lanes),
                    bytes.wrapping_mul(lanes.cast_signed()),
                );
                self.advance(cell, all.0, all.1, drops);
                for word in 0..token.map_or(0, |_| 2) {
                    let bits = before.map(|it| (it >> (32 * word)) as u32);
                    self.put(turn, token?.plus(word), Value::of(bits));
                }
            }
            Role::Copy {
                target,
                size,
                is_multicast,
                last,
            } => {
                let barrier = self.register(turn, Some(target.plus(1)))?;
                let last = self.register(turn, last)?;
                let (bytes, receivers) = match size {
                    CopySize::InLast => ((last & 0xffff) * BULK_UNIT, last >> 16),
                    CopySize::InMap(map) => (self.box_bytes(self.pair(turn, map)?)?, last),
                    CopySize::EachLane(bytes) => (bytes, 0),
                };
                let own = u64::from(barrier) / WINDOW;
                for rank in 0..self.blocks.len() as u64 {
                    if (is_multicast && receivers >> rank & 1 == 1)
                        || (!is_multicast && rank == own)
                    {
                        let cell = self.in_cluster(rank * WINDOW + u64::from(barrier) % WINDOW)?;
                        self.record(turn.warp, group, Effect::Copy(cell, bytes));
                        self.advance(cell, 0, bytes.cast_signed().wrapping_neg(), false);
                    }
                }
            }
            _ => {}
        }
        Some(())
    }

    fn box_bytes(&self, map: u64) -> Option<u32> {
        let at = Cell {
            space: Space::Global,
            address: map.checked_add(BOX_BYTES_AT)?,
        };
        // Who is due does not depend on it.
        let stand_in = (self.mode == Mode::Due).then_some(0);
        self.memory.word(at).known().or(stand_in)
    }

    fn advance(&mut self, cell: Cell, arrivals: u32, bytes: i32, drops: bool) {
        let Some(mut old) = self.memory.mbarrier(cell) else {
            return;
        };
        old.expected = old.expected.wrapping_sub(if drops { arrivals } else { 0 });
        let new = old.after(arrivals, bytes);
        *self.mbarrier_phases.entry(cell).or_default() += u32::from(new.phase != old.phase);
        self.memory.set_number(cell, 8, Some(new.encode()));
    }
}
