//! Branches, calls and barriers.

use super::memory::Memory;
use super::operands::{Context, Operands};
use super::plan::{Plan, Stop, Watched};
use super::thread::{End, Flaw, State, Thread, Touch};
use super::value::{Value, mark};
use crate::diagnosis::retrace::code::op::{Control, Kind, Op, Slot, flag};
use crate::diagnosis::retrace::code::{Function, Region};
use crate::diagnosis::sass::Register;
use crate::model::{AccessSpace, INSTRUCTION_BYTES};

const MOST_CALLS: usize = 1024;

pub struct Steering<'a> {
    pub function: &'a Function,
    pub index: usize,
    pub thread: &'a mut Thread,
    pub memory: &'a mut Memory,
    pub context: Context<'a>,
    pub plan: &'a Plan<'a>,
    /// The lanes that take the step together, and those of the warp that have not exited.
    pub group: u32,
    pub live: u32,
}

impl<'a> Steering<'a> {
    fn op(&self) -> &'a Op {
        &self.function.ops[self.index]
    }

    fn stop(&self) -> Option<&'a Stop> {
        self.plan.stops.get(&self.thread.rank)
    }

    fn operand<T>(&mut self, read: impl FnOnce(&mut Operands) -> T) -> Option<T> {
        let mut operands = Operands::new(self.op(), self.thread, self.context);
        let result = read(&mut operands);
        let value = operands.take(0);
        self.thread.path |= value.marks & mark::RESTS_ON;
        value.known().map(|_| result)
    }

    pub fn run(&mut self, control: Control) {
        let op = self.op();
        let next = self.thread.pc + INSTRUCTION_BYTES;
        let mut runs = self.thread.guard(op).known().map(|runs| runs != 0);
        runs.take_if(|_| control == Control::BranchIfAny);
        if runs != Some(false) {
            let condition = match control {
                Control::Branch | Control::Exit if !op.arguments.is_empty() => {
                    self.operand(|it| it.predicate(0))
                }
                Control::BranchIfDiverged(wanted) => {
                    let asked = self.operand(|it| it.word(0)).unwrap_or(u32::MAX);
                    Some((asked & self.live & !self.group != 0) == wanted)
                }
                _ => Some(true),
            };
            runs = if condition == Some(true) {
                runs
            } else {
                condition
            };
        }
        if let Some(step) = self.thread.traced_step() {
            step.ran = runs;
        }
        let is_check =
            matches!(self.plan.watched, Watched::These(all) if all.contains(&self.thread.pc));
        if is_check && runs == Some(true) {
            return self.fail_check();
        }
        self.thread.touches.has_unknown |= is_check && runs.is_none();
        self.thread.pc = next;
        match (runs, control) {
            (Some(false), _) | (None, Control::Converge | Control::Trap) => {}
            (None, Control::Exit) => self.thread.path |= mark::UNKNOWN,
            (None, _) => self.skip(),
            (_, Control::Branch | Control::BranchIfDiverged(_)) => self.jump(op.target),
            (_, Control::BranchTo) => {
                let offset = self.operand(|it| it.raw(0, 0).cast_signed());
                let target =
                    offset.map(|it| op.target.unwrap_or(next).wrapping_add_signed(it.into()));
                self.jump(target.filter(|&it| self.function.index_of(it).is_some()));
            }
            (_, Control::Call) if self.function.is_jump(self.index) => self.jump(op.target),
            (_, Control::Call) => self.call(),
            (_, Control::Return) => {
                let caller = self.thread.calls.pop();
                let named = self
                    .target()
                    .filter(|&it| self.function.index_of(it).is_some());
                self.jump(named.or(caller));
            }
            (_, Control::Exit) => self.thread.state = State::Ended(End::Exited),
            (_, Control::Trap) => self.thread.state = State::Ended(End::Trapped),
            (_, Control::Converge) => self.thread.state = State::Converging,
            (_, Control::Barrier) if op.has(flag::ARRIVE) => {}
            (_, Control::Barrier) => {
                if op.has(flag::REDUCE) {
                    let last = op.arguments.len().saturating_sub(1);
                    let mut operands = Operands::new(op, self.thread, self.context);
                    let vote = operands.predicate(last);
                    self.thread.barrier = operands.take(vote.into());
                }
                self.thread.state = State::AtBarrier;
            }
            (_, Control::BranchIfAny | Control::Unknown) => self.jump(None),
        }
    }

    fn fail_check(&mut self) {
        let thread = &mut *self.thread;
        thread.state = State::Ended(End::Trapped);
        thread.touches.add_bad(Touch {
            pc: thread.pc,
            step: thread.steps,
            space: AccessSpace::Generic,
            address: 0,
            bytes: 0,
            flaw: Flaw::FailedCheck,
            marks: thread.path,
        });
    }

    fn jump(&mut self, target: Option<u64>) {
        match target {
            Some(target) => self.thread.pc = target,
            None => self.thread.state = State::Ended(End::Lost),
        }
    }

    /// Of a call or a return. One that is relative adds a register to its target.
    fn target(&mut self) -> Option<u64> {
        let op = self.op();
        let register = match (op.arguments.is_empty(), op.has(flag::RELATIVE)) {
            (true, _) => return op.target,
            (false, true) => self.operand(|it| it.raw(0, 0).into()),
            (false, false) => self.operand(|it| it.raw_wide(0)),
        };
        Some(register?.wrapping_add(op.target.unwrap_or(0)))
    }

    fn call(&mut self) {
        let next = self.thread.pc;
        let target = self.target().filter(|&target| {
            self.function.index_of(target).is_some()
                || self.context.program.function_at(target).is_some()
        });
        let is_inside = |stop: &Stop| stop.pc == next || stop.callers.contains(&next);
        match target {
            Some(_) if self.thread.calls.len() >= MOST_CALLS => {
                self.thread.state = State::Ended(End::TooLong);
            }
            Some(target) => {
                self.thread.calls.push(next);
                self.thread.pc = target;
            }
            None if self.stop().is_some_and(is_inside) => {
                self.thread.state = State::Ended(End::Stopped);
            }
            None => {
                let program = self.context.program;
                let is_elsewhere = |pc| {
                    self.function
                        .index_of(pc)
                        .or(program.entry.index_of(pc))
                        .is_none()
                };
                self.thread.touches.has_unknown |= self.plan.watched.has_any(is_elsewhere);
                self.pass_over_call();
            }
        }
    }

    /// A callee returns its results in the low registers. Of the others, the caller uses again
    /// only those that the callee has kept.
    fn pass_over_call(&mut self) {
        for slot in Slot::all() {
            match slot.register() {
                _ if self.thread.peek(slot).has(mark::UNKNOWN) => {}
                Register::General(1) => {}
                Register::General(2 | 16..) | Register::Uniform(_) => {
                    self.thread.add_marks(slot, mark::UNSPECIFIED);
                }
                _ => self.thread.write(slot, Value::UNKNOWN),
            }
        }
    }

    /// Whether the real thread has passed `region` and come back, as from one wait of a pipeline to
    /// the next. The registers that the region leaves alone tell.
    fn is_earlier_turn(&mut self, region: &Region) -> bool {
        let can_tell = self.plan.passes_earlier_turns && !region.calls;
        let Some(stop) = self.stop().filter(|it| can_tell && it.may_repeat) else {
            return false;
        };
        let kept = Slot::all().filter(|it| !region.writes.contains(it));
        let check = stop.compare(self.thread, kept);
        if check.example.is_none() {
            self.thread.check = Some(check);
        }
        check.different.0 > 0
    }

    /// Goes on where both ways from an unknown branch join, without all that either can change.
    fn skip(&mut self) {
        let op = self.op();
        let stands_in = |region: &Region| {
            self.stop().is_some_and(|stop| {
                let mut places = stop
                    .callers
                    .iter()
                    .map(|it| it.wrapping_sub(INSTRUCTION_BYTES));
                region.addresses.contains(&stop.pc)
                    || places.any(|it| region.addresses.contains(&it))
            })
        };
        let is_branch = matches!(
            op.kind,
            Kind::Control(Control::Branch | Control::BranchIfDiverged(_) | Control::BranchIfAny)
        ) || self.function.is_jump(self.index);
        let Some(region) = self.function.region(self.index).filter(|_| is_branch) else {
            return self.jump(None);
        };
        if stands_in(region) && !self.is_earlier_turn(region) {
            return self.jump(None);
        }
        let thread = &mut *self.thread;
        thread.pc = region.join;
        region
            .writes
            .iter()
            .for_each(|&slot| thread.write(slot, Value::UNKNOWN));
        if let Some(step) = thread.traced_step() {
            step.skips = true;
        }
        let is_skipped = |pc| {
            region.addresses.contains(&pc) || (region.calls && self.function.index_of(pc).is_none())
        };
        // A lane that is alone has had its turn.
        let is_done =
            op.kind == Kind::Control(Control::BranchIfAny) && self.group.count_ones() == 1;
        thread.touches.has_unknown |= !is_done && self.plan.watched.has_any(is_skipped);
        if region.may_exit {
            thread.path |= mark::UNKNOWN;
        }
        if region.writes_local || region.calls {
            thread.local_since = self.memory.now + 1;
        }
        if region.writes_global || region.calls {
            self.memory.global_since = self.memory.now + 1;
        }
        if region.has_barrier {
            self.memory.give_up_shared();
        } else if region.writes_shared || region.calls {
            self.memory.forget_shared();
        }
        if region.calls {
            self.pass_over_call();
        }
    }
}
