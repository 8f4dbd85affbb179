//! A decoded function, and the shape of its control flow.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::decode::decode;
use super::op::{Control, Kind, MemoryOp, Op, Slot, Source, flag};
use super::relocations::Patch;
use crate::model::{Access, AccessSpace, INSTRUCTION_BYTES, Instruction};

#[derive(Debug)]
pub struct Function {
    pub start: u64,
    pub instructions: Arc<[Instruction]>,
    pub ops: Vec<Op>,
    /// From each loop's head to its last branch back, inner loops first.
    pub loops: Vec<Range<usize>>,
    regions: Vec<OnceLock<Option<Box<Region>>>>,
}

/// All that a thread can do between a branch and the place where its ways join again.
#[derive(Debug, Default)]
pub struct Region {
    pub join: u64,
    pub addresses: BTreeSet<u64>,
    pub writes: BTreeSet<Slot>,
    pub may_exit: bool,
    pub has_barrier: bool,
    /// It calls another function.
    pub calls: bool,
    pub writes_shared: bool,
    pub writes_local: bool,
    pub writes_global: bool,
}

impl Function {
    /// `None` unless the instructions follow each other without a gap.
    pub fn new(instructions: Arc<[Instruction]>, patches: &[(u64, Patch)]) -> Option<Self> {
        let start = instructions.first()?.address;
        let size = instructions.len() as u64 * INSTRUCTION_BYTES;
        let places = (start..start.checked_add(size)?).step_by(INSTRUCTION_BYTES as usize);
        if !places.eq(instructions.iter().map(|it| it.address)) {
            return None;
        }
        let mut ops: Vec<_> = instructions.iter().map(|it| decode(&it.text)).collect();
        // Some tools print targets as offsets.
        let absolute = |target: u64| {
            if target < size {
                start + target
            } else {
                target
            }
        };
        for (op, instruction) in ops.iter_mut().zip(instructions.iter()) {
            let next = instruction.address + INSTRUCTION_BYTES;
            if instruction.text.contains("LEPC") {
                place_program_counter(op, instruction.address, absolute);
            }
            op.target = op.target.map(|target| match op.kind {
                Kind::Control(Control::BranchTo) if target < start || target >= start + size => {
                    next.wrapping_add(target)
                }
                Kind::Control(Control::Call | Control::Return) if !op.has(flag::RELATIVE) => target,
                _ => absolute(target),
            });
        }
        for &(address, patch) in patches {
            let index = address.wrapping_sub(start) / INSTRUCTION_BYTES;
            if let Some(op) = ops.get_mut(index as usize) {
                apply(op, patch);
            }
        }
        let mut function = Self {
            start,
            instructions,
            regions: ops.iter().map(|_| OnceLock::new()).collect(),
            ops,
            loops: Vec::new(),
        };
        function.loops = function.find_loops();
        Some(function)
    }

    pub fn index_of(&self, address: u64) -> Option<usize> {
        let offset = address.wrapping_sub(self.start);
        let index = (offset / INSTRUCTION_BYTES) as usize;
        (offset.is_multiple_of(INSTRUCTION_BYTES) && index < self.ops.len()).then_some(index)
    }

    pub fn address_of(&self, index: usize) -> u64 {
        self.start + index as u64 * INSTRUCTION_BYTES
    }

    pub fn can_fault_at(&self, address: u64) -> bool {
        let kind = self.index_of(address).map(|index| self.ops[index].kind);
        matches!(kind, Some(Kind::Memory(_) | Kind::Control(Control::Trap)))
    }

    /// Whether an instruction is in a loop, or behind the start of a function that is called.
    pub fn may_repeat(&self, index: usize) -> bool {
        (0..self.ops.len()).any(|from| {
            let is_before = self
                .target_of(from)
                .is_some_and(|to| to <= index && to != from);
            match self.ops[from].kind {
                Kind::Control(Control::Call) => is_before,
                Kind::Control(Control::Branch) => is_before && from >= index,
                _ => false,
            }
        })
    }

    fn target_of(&self, index: usize) -> Option<usize> {
        self.index_of(self.ops[index].target?)
    }

    /// The compiler also uses `CALL.REL` as a plain jump. A real call follows its return address.
    pub fn is_jump(&self, index: usize) -> bool {
        let op = &self.ops[index];
        let offset = (index as u64 + 1) * INSTRUCTION_BYTES;
        let sets_return = |op: &Op| {
            op.arguments.iter().any(|argument| {
                matches!(argument.source, Source::Integer(value)
                    if [offset, self.start + offset].contains(&value.cast_unsigned()))
            })
        };
        op.kind == Kind::Control(Control::Call)
            && op.has(flag::RELATIVE)
            && op.arguments.is_empty()
            && op.guard.is_some()
            && !self.ops[index.saturating_sub(16)..index]
                .iter()
                .any(sets_return)
    }

    /// Where a thread can be next, with a call as one step. The number of instructions stands for
    /// the end, and `None` for anywhere.
    fn successors(&self, index: usize) -> Option<Vec<usize>> {
        let op = &self.ops[index];
        let (next, end) = (index + 1, self.ops.len());
        let mut after = match op.kind {
            Kind::Control(Control::Branch) => vec![self.target_of(index)?],
            Kind::Control(Control::BranchIfDiverged(_) | Control::BranchIfAny) => {
                vec![self.target_of(index)?, next]
            }
            Kind::Control(Control::Call) if self.is_jump(index) => vec![self.target_of(index)?],
            Kind::Control(Control::BranchTo | Control::Unknown) => return None,
            Kind::Control(Control::Exit) if op.is_conditional() => vec![],
            Kind::Control(Control::Exit | Control::Return) => vec![end],
            Kind::Control(Control::Trap) => vec![],
            _ => return Some(vec![next]),
        };
        after.extend(op.is_conditional().then_some(next));
        Some(after)
    }

    fn find_loops(&self) -> Vec<Range<usize>> {
        let mut loops: Vec<Range<usize>> = Vec::new();
        for index in 0..self.ops.len() {
            let is_branch = self.ops[index].kind == Kind::Control(Control::Branch);
            let head = self.target_of(index).filter(|&to| is_branch && to < index);
            // Code that was moved out of line also ends in a branch back.
            let Some(head) = head.filter(|&head| self.reaches(head, index)) else {
                continue;
            };
            loops.retain(|other| other.start != head);
            loops.push(head..index + 1);
        }
        loops.sort_by_key(Range::len);
        loops
    }

    /// Whether `to` can follow `from` with no step outside of them.
    fn reaches(&self, from: usize, to: usize) -> bool {
        let mut reached = vec![false; to - from + 1];
        reached[0] = true;
        for index in from..to {
            if reached[index - from] {
                let after = self.successors(index).unwrap_or_else(|| vec![index + 1]);
                for next in after.into_iter().filter(|it| (from..=to).contains(it)) {
                    reached[next - from] = true;
                }
            }
        }
        reached[to - from]
    }

    /// `None` where the ways from this branch never join.
    pub fn region(&self, branch: usize) -> Option<&Region> {
        let find = || self.collect(branch, self.join(branch)?).map(Box::new);
        self.regions[branch].get_or_init(find).as_deref()
    }

    /// The first instruction on one way to the end that no other way gets around.
    fn join(&self, branch: usize) -> Option<usize> {
        let end = self.ops.len();
        let way = self.way_to_end(branch)?;
        let mut place = vec![None; end + 1];
        for (along, &index) in way.iter().enumerate() {
            place[index] = Some(along);
        }
        let (mut seen, mut farthest) = (vec![false; end + 1], 0);
        for (along, &index) in way.iter().enumerate() {
            if along > 0 && farthest <= along {
                return (index < end).then_some(index);
            }
            let mut open = vec![index];
            while let Some(index) = open.pop().filter(|&index| index < end) {
                for next in self.successors(index)? {
                    match place[next] {
                        Some(along) => farthest = farthest.max(along),
                        None if !std::mem::replace(&mut seen[next], true) => open.push(next),
                        None => {}
                    }
                }
            }
        }
        None
    }

    fn way_to_end(&self, from: usize) -> Option<Vec<usize>> {
        let end = self.ops.len();
        let mut before = vec![None; end + 1];
        let mut open = std::collections::VecDeque::from([from]);
        while before[end].is_none() {
            let index = open.pop_front()?;
            for next in self.successors(index).unwrap_or_else(|| vec![end]) {
                if next != from && before[next].is_none() {
                    before[next] = Some(index);
                    open.push_back(next);
                }
            }
        }
        let mut way: Vec<_> = std::iter::successors(Some(end), |&index| before[index]).collect();
        way.reverse();
        Some(way)
    }

    fn collect(&self, branch: usize, join: usize) -> Option<Region> {
        let mut region = Region {
            join: self.address_of(join),
            ..Region::default()
        };
        let mut open = self.successors(branch)?;
        while let Some(index) = open.pop() {
            if index == join
                || index >= self.ops.len()
                || !region.addresses.insert(self.address_of(index))
            {
                continue;
            }
            open.extend(self.successors(index)?);
            let op = &self.ops[index];
            region.writes.extend(&op.writes);
            region.writes_shared |= op.may_write_shared();
            match op.kind {
                Kind::Control(Control::Exit) => region.may_exit = true,
                Kind::Control(Control::Barrier) => region.has_barrier = true,
                Kind::Control(Control::Call) => match self.target_of(index) {
                    Some(callee) if op.arguments.is_empty() => open.push(callee),
                    _ => region.calls = true,
                },
                Kind::Memory(MemoryOp::Plain(Access::Write | Access::Atomic, space)) => {
                    let is = |it| space == it || space == AccessSpace::Generic;
                    region.writes_local |= is(AccessSpace::Local);
                    region.writes_global |= is(AccessSpace::Global);
                }
                _ => {}
            }
        }
        Some(region)
    }
}

/// `LEPC` loads the address that it names, or else its own.
fn place_program_counter(op: &mut Op, own: u64, absolute: impl Fn(u64) -> u64) {
    let address = match op.arguments.first().map(|it| it.source) {
        Some(Source::Integer(target)) => absolute(target.cast_unsigned()),
        None => own,
        Some(_) => return,
    };
    op.arguments = decode(&format!("MOV R0, {address:#x}")).arguments;
}

fn apply(op: &mut Op, patch: Patch) {
    let number = match patch {
        Patch::Number(number) => Some(number),
        Patch::Unknown => None,
    };
    match (op.kind, op.arguments.as_mut_slice()) {
        (Kind::Control(Control::Call), []) => op.target = number,
        (Kind::Move, [argument]) if matches!(argument.source, Source::Integer(_)) => {
            argument.source = number.map_or(Source::Unknown, |it| Source::Integer(it as i64));
        }
        (Kind::Control(Control::Converge | Control::Return) | Kind::Nothing, _) => {}
        (Kind::Control(_), _) => op.kind = Kind::Control(Control::Unknown),
        (Kind::Memory(_), _) => op.kind = Kind::Memory(MemoryOp::SharedWrite),
        _ => op.kind = Kind::Opaque,
    }
}
