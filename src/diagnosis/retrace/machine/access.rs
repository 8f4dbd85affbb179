//! Loads, stores, atomics and copies.

use super::compute::{extend, stored_word};
use super::memory::{Location, Memory, Spoil, Word};
use super::operands::{Context, Operands};
use super::plan::Plan;
use super::thread::{Flaw, Thread, Touch};
use super::trace::{Place, Role, Transfer};
use super::value::{Value, mark};
use crate::diagnosis::retrace::code::op::{Address, MemoryOp, Op, flag};
use crate::diagnosis::retrace::program::Page;
use crate::model::{Access, AccessSpace};

/// The size of the windows onto shared and local memory. A stack grows down from its end.
/// Above it, a shared address has its block's rank in the cluster.
pub const WINDOW: u64 = 1 << 24;
/// Of a thread's local memory, with the driver's share.
const MOST_LOCAL: u64 = 1 << 20;

pub struct Accessor<'a> {
    pub op: &'a Op,
    pub thread: &'a mut Thread,
    pub memory: &'a mut Memory,
    pub context: Context<'a>,
    pub plan: &'a Plan<'a>,
    pub is_watched: bool,
}

#[derive(Clone, Copy)]
struct Pointer {
    /// Generic where it is not known which.
    space: AccessSpace,
    address: Option<u64>,
    marks: u8,
}

impl Accessor<'_> {
    pub fn run(&mut self, kind: MemoryOp) {
        let runs = self.thread.guard(self.op);
        if runs.known() == Some(0) {
            return;
        }
        if let MemoryOp::IsIn(space) = kind {
            return self.query(space, runs);
        }
        for &slot in self.op.predicates.iter().flatten() {
            self.thread.write(slot, Value::UNKNOWN);
        }
        match kind {
            MemoryOp::Plain(access, space) => self.plain(access, space, runs),
            MemoryOp::AsyncCopy => self.copy(runs),
            MemoryOp::BulkCopy(access) => {
                let pointer = self.uniform_pointer(usize::from(access == Access::Read));
                self.judge(access, pointer, 16, runs);
            }
            MemoryOp::TensorCopy(access) => self.tensor_copy(access, runs),
            MemoryOp::SharedWrite | MemoryOp::IsIn(_) => {
                self.thread.touches.has_unknown |= self.is_watched;
                (self.op.writes.iter()).for_each(|&slot| self.thread.write(slot, Value::UNKNOWN));
            }
        }
        if !matches!(kind, MemoryOp::Plain(..) | MemoryOp::AsyncCopy) && self.op.may_write_shared()
        {
            self.memory.give_up_shared();
        }
    }

    fn query(&mut self, space: AccessSpace, runs: Value) {
        let op = self.op;
        let pointer = self.pointer(&op.addresses[0], AccessSpace::Generic);
        // Whether another block's shared memory counts is not known.
        let is_certain = pointer.space != AccessSpace::Shared || self.locate(pointer, 0).is_some();
        let answer = pointer
            .address
            .filter(|_| is_certain)
            .map_or(Value::UNKNOWN, |_| Value {
                bits: (pointer.space == space).into(),
                marks: pointer.marks,
            });
        for &slot in &op.writes {
            let is_answer = op.predicates[0] == Some(slot);
            self.thread
                .write_if(runs, slot, if is_answer { answer } else { Value::UNKNOWN });
        }
    }

    fn plain(&mut self, access: Access, space: AccessSpace, runs: Value) {
        let op = self.op;
        let mut pointer = self.pointer(&op.addresses[0], space);
        if access == Access::Read && !op.arguments.is_empty() {
            // What a load does under its second predicate is not known.
            pointer.address = None;
        }
        let pointer = self.judge(access, pointer, op.bytes(), runs);
        for word in 0..op.bytes().div_ceil(4) as usize {
            let mut loaded = Value::UNKNOWN;
            match access {
                Access::Read => loaded = self.load(pointer, word),
                Access::Write => {
                    let value = stored_word(op, self.thread, word);
                    self.store(pointer, word, value, runs);
                }
                // The order in which threads come is not known.
                Access::Atomic => self.store(pointer, word, Value::UNKNOWN, runs),
            }
            if let Some(&Some(slot)) = op.results.get(word) {
                loaded.bits = extend(loaded.bits, op);
                self.thread.write_if(runs, slot, loaded);
            }
        }
    }

    /// Its data is there after the wait that any reader must have passed.
    fn copy(&mut self, runs: Value) {
        let op = self.op;
        let mut operands = Operands::new(op, self.thread, self.context);
        let reads = op.arguments.is_empty() || operands.predicate(0);
        let mut reads = operands.take(reads.into());
        reads.marks |= runs.marks;
        let mut from = self.pointer(&op.addresses[1], AccessSpace::Global);
        // With `.ZFILL` the address's low bits count the bytes to leave out.
        let left_out = (from.address.filter(|_| op.has(flag::ZERO_FILL)))
            .map_or(0, |address| address % u64::from(op.bytes()));
        from.address = from.address.map(|address| address - left_out);
        let trace = self.thread.trace.take();
        let to = self.pointer(&op.addresses[0], AccessSpace::Shared);
        self.thread.trace = trace;
        if reads.known() != Some(0) {
            from = self.judge(Access::Read, from, op.bytes(), reads);
        }
        for word in 0..op.bytes().div_ceil(4) as usize {
            let value = match reads.known() {
                Some(0) => Value::exact(0),
                Some(_) if left_out == 0 => self.load(from, word),
                _ => Value::UNKNOWN,
            };
            self.store(to, word, value, runs);
        }
    }

    /// The tensor's address is the first 8 bytes of its map.
    fn tensor_copy(&mut self, access: Access, runs: Value) {
        let trace = self.thread.trace.take();
        let map = self.uniform_pointer(1);
        self.thread.trace = trace;
        let [low, high] = [0, 1].map(|word| self.load_as(map, word, Role::Address(word as u8)));
        let address = low.known().zip(high.known());
        let tensor = Pointer {
            space: AccessSpace::Global,
            address: address.map(|(low, high)| u64::from(low) | u64::from(high) << 32),
            marks: (low.marks | high.marks) & mark::RESTS_ON,
        };
        self.judge(access, tensor, 16, runs);
    }

    fn uniform_pointer(&mut self, index: usize) -> Pointer {
        let mut address = self.op.addresses[index].clone();
        if let [(low, 1)] = address.terms[..] {
            address.terms.push((low.plus(1), 1 << 32));
        }
        self.pointer(&address, AccessSpace::Global)
    }

    fn pointer(&mut self, address: &Address, space: AccessSpace) -> Pointer {
        let mut operands = Operands::new(self.op, self.thread, self.context);
        let sum = operands.address(address);
        let value = operands.take(0);
        let (space, address) = match (space, value.known()) {
            (_, None) => (space, None),
            (AccessSpace::Global, _) => (space, Some(sum)),
            (AccessSpace::Generic, _) => self.resolve(sum),
            _ => (space, Some(sum & u64::from(u32::MAX))),
        };
        Pointer {
            space,
            address,
            marks: value.marks & mark::RESTS_ON,
        }
    }

    fn resolve(&mut self, address: u64) -> (AccessSpace, Option<u64>) {
        let program = self.context.program;
        let blocks = program.cluster.map_or(1, |size| size.volume());
        let inside =
            |window: Option<u64>, size| address.checked_sub(window?).filter(|&it| it < size);
        let (shared, local) = (program.layout.shared_window, program.layout.local_window);
        if let Some(offset) = inside(shared, WINDOW.saturating_mul(blocks)) {
            (AccessSpace::Shared, Some(offset))
        } else if let Some(offset) = inside(local, WINDOW) {
            (AccessSpace::Local, Some(offset))
        } else if (shared.is_some() && local.is_some())
            || matches!(
                self.memory.page(program, address),
                Page::Bytes(_) | Page::Mapped
            )
        {
            (AccessSpace::Global, Some(address))
        } else {
            (AccessSpace::Generic, None)
        }
    }

    /// Records the access, and gives what it reaches: nothing that is known, if it is misaligned.
    fn judge(&mut self, access: Access, mut pointer: Pointer, bytes: u32, runs: Value) -> Pointer {
        let Pointer { space, address, .. } = pointer;
        if let Some(step) = self.thread.traced_step() {
            step.transfer = Some(Transfer {
                access,
                space,
                address,
                bytes,
            });
        }
        let is_misaligned = address.is_some_and(|it| !it.is_multiple_of(bytes.into()));
        pointer.address = address.filter(|_| !is_misaligned);
        if !self.is_watched {
            return pointer;
        }
        let Some(address) = address else {
            self.thread.touches.has_unknown = true;
            return pointer;
        };
        let (is_good, flaw) = match space {
            _ if is_misaligned || self.plan.only_alignment => {
                (Some(!is_misaligned), Flaw::Misaligned)
            }
            AccessSpace::Shared => (self.is_in_shared(address, bytes), Flaw::OutOfRange),
            AccessSpace::Local => {
                let is_possible = (WINDOW - MOST_LOCAL..WINDOW).contains(&(address % WINDOW));
                ((!is_possible).then_some(false), Flaw::OutOfRange)
            }
            _ => match self.memory.page(self.context.program, address) {
                Page::Bytes(_) | Page::Mapped => (Some(true), Flaw::NotMapped),
                Page::NotMapped => (Some(false), Flaw::NotMapped),
                Page::Unknown => (None, Flaw::NotMapped),
            },
        };
        let touch = Touch {
            pc: self.thread.pc,
            step: self.thread.steps,
            space,
            address,
            bytes,
            flaw,
            marks: pointer.marks | self.thread.path,
        };
        let touches = &mut self.thread.touches;
        touches.lowest = Some(touches.lowest.map_or(address, |it| it.min(address)));
        match (is_good, runs.known()) {
            (Some(true), _) => touches.has_good = true,
            (_, None) => touches.has_unknown = true,
            (Some(false), _) => touches.add_bad(touch),
            (None, _) => {
                touches.doubtful = Some(touch);
                touches.doubtful_count += 1;
            }
        }
        pointer
    }

    fn is_in_shared(&self, address: u64, bytes: u32) -> Option<bool> {
        let (least, most) = self.context.program.shared_bytes()?;
        // Whether the hardware looks at the upper bits depends on the instruction.
        let is_own = address / WINDOW == u64::from(self.context.rank_in_cluster());
        match address % WINDOW + u64::from(bytes) {
            end if end > most => Some(false),
            end => (end <= least && is_own).then_some(true),
        }
    }

    /// A word that the block's own memory has, and the time before which stores there are lost.
    fn locate(&self, pointer: Pointer, word: usize) -> Option<(Location, u32)> {
        let address = pointer.address?.wrapping_add(4 * word as u64);
        let (address, since) = match pointer.space {
            AccessSpace::Shared => {
                let own = u64::from(self.context.rank_in_cluster()) * WINDOW;
                let offset = address.checked_sub(own).filter(|&it| it < WINDOW)?;
                (offset, self.memory.shared_since)
            }
            AccessSpace::Local => (address, self.thread.local_since),
            _ => (address, self.memory.global_since),
        };
        let location = Location {
            space: pointer.space,
            address,
            bytes: self.op.bytes().min(4),
        };
        Some((location, since))
    }

    fn load(&mut self, pointer: Pointer, word: usize) -> Value {
        self.load_as(pointer, word, Role::Data(word as u8))
    }

    fn load_as(&mut self, pointer: Pointer, word: usize, role: Role) -> Value {
        let Some((at, since)) = self.locate(pointer, word) else {
            return Value::UNKNOWN;
        };
        let rank = self.thread.rank;
        let (mut value, writer) = self.memory.load(self.context.program, at, rank, since);
        if !self.plan.spoiled.is_empty() {
            match self.plan.spoiled.get(&Word::at(at.space, at.address, rank)) {
                Some(Spoil::Overwritten) if writer.is_some() => {}
                Some(_) => value.marks |= self.plan.spoiled_as,
                None => {}
            }
        }
        if let Some(midway) = self.plan.midway.as_ref().filter(|_| writer.is_none()) {
            value.marks |= midway.loaded_as;
        }
        if let Some(other) = self
            .plan
            .replacement
            .filter(|it| !it.is_constant && at.space == AccessSpace::Global)
        {
            value.bits = other.apply(at.address, at.bytes, value.bits);
        }
        value.marks |= pointer.marks;
        (self.thread).note(role, Place::Memory(at.space, at.address), value, writer);
        if at.space == AccessSpace::Global {
            value.marks |= mark::PENDING;
        }
        value
    }

    fn store(&mut self, pointer: Pointer, word: usize, mut value: Value, runs: Value) {
        if runs.known().is_none() {
            value = Value::UNKNOWN;
        }
        value.marks = (value.marks | pointer.marks) & !mark::PENDING;
        if let Some((at, since)) = self.locate(pointer, word) {
            return self.memory.store(at, value, self.thread.writer(), since);
        }
        let may_be = |space| [space, AccessSpace::Generic].contains(&pointer.space);
        if may_be(AccessSpace::Shared) {
            self.memory.forget_shared();
        }
        if may_be(AccessSpace::Local) {
            self.thread.local_since = self.memory.now + 1;
        }
        if may_be(AccessSpace::Global) {
            self.memory.global_since = self.memory.now + 1;
        }
    }
}
