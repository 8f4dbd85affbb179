//! Branches, calls and exits.

use super::cluster::{Cluster, Mode};
use super::code::Code;
use super::kernel::StoppedKernel;
use super::lane::{POLLED, Rest};
use super::memory::Space;
use super::roles::reads;
use super::watch::{Cycle, Place, Seen};
use crate::diagnosis::retrace::code::op::{Control, Kind, Op, flag};
use crate::diagnosis::retrace::machine::{Context, Operands, Thread, Value, mark};
use crate::model::INSTRUCTION_BYTES;

const MOST_CALLS: usize = 256;
/// A branch that is not known, this soon after a look at a clock, is taken to be on the time.
const STEPS_FROM_CLOCK: u32 = 4000;

/// One lane at a branch.
#[derive(Clone, Copy)]
pub struct Branch<'c> {
    pub code: &'c Code,
    pub index: usize,
    pub warp: usize,
    pub at: usize,
    /// The lanes of the warp that live and are elsewhere.
    pub absent: u32,
}

impl Cluster<'_> {
    pub fn steer(&mut self, branch: Branch, control: Control) {
        let Branch { warp, at, .. } = branch;
        let (op, context) = (branch.code.op(branch.index), self.context(warp));
        let lane = &mut self.warps[warp].lanes[at];
        let runs = condition(op, control, &mut lane.thread, context, branch.absent);
        lane.watch.note(|it| it.decides |= runs.has(POLLED));
        let is_taken = match runs.known() {
            Some(bits) => bits != 0,
            // Such as the check of its stack that starts a function built with `-G`.
            None if branch.code.skips_trap(branch.index) => true,
            None if self.mode != Mode::Look && self.pass_over(branch) => return,
            None => match self.guess(branch) {
                Some(is_taken) => is_taken,
                None => return self.lose(warp, 1 << at),
            },
        };
        let thread = &mut self.warps[warp].lanes[at].thread;
        let next = thread.pc + INSTRUCTION_BYTES;
        let target = match control {
            _ if !is_taken => Some(next),
            Control::Branch | Control::BranchIfDiverged(_) => op.target,
            Control::Call if !branch.code.is_call(branch.index) => op.target,
            Control::BranchTo => {
                let offset = operand(op, thread, context, |it| it.raw(0, 0).cast_signed());
                offset.map(|it| op.target.unwrap_or(next).wrapping_add_signed(it.into()))
            }
            Control::Call => return self.call(branch),
            Control::Return => {
                let caller = thread.calls.pop();
                thread.pc = caller.or_else(|| callee(op, thread, context)).unwrap_or(0);
                return;
            }
            Control::Exit if self.may_act(warp, 1 << at) => {
                return self.warps[warp].lanes[at].rest = Rest::Exited;
            }
            Control::Exit => return,
            _ => None,
        };
        match target {
            Some(target) => self.jump(warp, at, target),
            None => self.lose(warp, 1 << at),
        }
    }

    pub fn jump(&mut self, warp: usize, at: usize, target: u64) {
        let lane = &mut self.warps[warp].lanes[at];
        let is_back = target <= std::mem::replace(&mut lane.thread.pc, target);
        match &lane.cycle {
            Some(cycle) if is_back && cycle.start.is_at(&lane.thread) => {
                lane.last_turn = (self.activity, lane.last_turn.0 == self.activity);
            }
            None if is_back => match lane.watch.jump(&lane.thread, &self.memory, self.patience) {
                Seen::Nothing => {}
                Seen::Circle(mut cycle) => {
                    cycle.is_bounded = branches_on_count(self.stopped, &cycle);
                    (lane.cycle, lane.last_turn) = (Some(cycle.into()), (0, false));
                }
                Seen::Progress => drop(self.may_act(warp, 1 << at)),
            },
            _ => {}
        }
    }

    /// A loop with a deadline is taken to have time left.
    fn guess(&mut self, branch: Branch) -> Option<bool> {
        let lane = &mut self.warps[branch.warp].lanes[branch.at];
        let steps = lane.thread.steps;
        let is_timed = (lane.clock_read).is_some_and(|read| steps - read < STEPS_FROM_CLOCK);
        if !is_timed && matches!(self.mode, Mode::Ahead | Mode::Past) {
            return None;
        }
        let [onwards, taken] = branch.code.ways_back(branch.index);
        lane.watch.note(|it| {
            it.guesses = true;
            it.decides |= it.polls.iter().any(|poll| poll.value.is_none());
            it.may_give_up |= is_timed && onwards.is_some() != taken.is_some();
        });
        Some(taken.is_some_and(|taken| onwards.is_none_or(|onwards| taken < onwards)))
    }

    /// Goes on where both ways join, if neither meets another thread.
    fn pass_over(&mut self, branch: Branch) -> bool {
        let Branch { code, index, .. } = branch;
        let function = &code.function;
        let meets =
            |pc: &u64| (function.index_of(*pc)).is_none_or(|it| code.roles[it].synchronizes());
        let region = function.region(index).filter(|it| {
            let writes = it.writes_shared || it.writes_global || it.writes_local;
            let is_too_much = it.has_barrier || it.may_exit || it.calls || code.is_call(index);
            // A loop that may be a wait is not passed over.
            let is_loop = it.addresses.contains(&function.address_of(index));
            let hides = self.mode == Mode::Ahead && (writes || is_loop);
            !is_too_much && !hides && !it.addresses.iter().any(meets)
        });
        let Some(region) = region else {
            return false;
        };
        let own = &mut self.warps[branch.warp];
        let lane = &mut own.lanes[branch.at];
        (region.writes.iter()).for_each(|&slot| lane.thread.write(slot, Value::UNKNOWN));
        lane.thread.pc = region.join;
        if region.writes_local {
            (self.memory).forget_local(Space::Local(own.block, lane.thread.rank));
        }
        true
    }

    fn call(&mut self, branch: Branch) {
        let Branch { warp, at, .. } = branch;
        let (op, context) = (branch.code.op(branch.index), self.context(warp));
        let thread = &mut self.warps[warp].lanes[at].thread;
        let target = callee(op, thread, context).filter(|_| thread.calls.len() < MOST_CALLS);
        let next = thread.pc + INSTRUCTION_BYTES;
        if let Some(target) = target.filter(|&it| self.stopped.locate(it).is_some()) {
            thread.calls.push(next);
            thread.pc = target;
        } else if self.mode == Mode::Ahead {
            self.lose(warp, 1 << at);
        } else if self.may_act(warp, 1 << at) {
            // Such as `printf`. The caller uses again only the registers that it has kept.
            self.warps[warp].lanes[at].thread.pc = next;
        }
    }
}

/// It errs towards yes: a register that ever holds what follows from the count always does.
fn branches_on_count(stopped: &StoppedKernel, cycle: &Cycle) -> bool {
    let slot = |place: &Place| match *place {
        Place::Register(slot) => Some(slot),
        Place::Local(_) => None,
    };
    let Some(mut follows) = cycle.counters.iter().map(slot).collect::<Option<Vec<_>>>() else {
        return true;
    };
    let mut next = 0;
    while let Some(&slot) = follows.get(next) {
        for (code, index) in cycle.addresses.iter().filter_map(|&pc| stopped.locate(pc)) {
            let op = code.op(index);
            match op.kind {
                _ if !reads(op).any(|it| it == slot) => {}
                // A count that only says when to look at another flag ends nothing.
                Kind::Memory(_) => {}
                Kind::Control(_) => {
                    let ways = [Some(index + 1), code.target(index)].into_iter().flatten();
                    let mut others =
                        ways.filter(|&it| !cycle.addresses.contains(&code.function.address_of(it)));
                    if code.target(index).is_none() || others.any(|it| !code.polls_first(it)) {
                        return true;
                    }
                }
                _ => follows.extend(Vec::from_iter(
                    op.writes.iter().filter(|it| !follows.contains(it)).copied(),
                )),
            }
        }
        next += 1;
    }
    false
}

/// 1 if the instruction takes effect. Where one condition says no, the other may be unknown.
fn condition(op: &Op, control: Control, thread: &mut Thread, cx: Context, absent: u32) -> Value {
    let guard = thread.guard(op);
    let mut operands = Operands::new(op, thread, cx);
    let holds = match control {
        Control::Branch | Control::Exit if !op.arguments.is_empty() => operands.predicate(0),
        Control::BranchIfDiverged(wanted) => {
            let asked = match op.arguments.is_empty() {
                true => u32::MAX,
                false => operands.word(0),
            };
            (asked & absent != 0) == wanted
        }
        _ => true,
    };
    let own = operands.take(holds.into());
    let marks = guard.marks | own.marks;
    match [guard, own].iter().any(|it| it.known() == Some(0)) {
        true => Value {
            bits: 0,
            marks: marks & mark::RESTS_ON,
        },
        false => Value { bits: 1, marks },
    }
}

fn operand<T>(
    op: &Op,
    thread: &mut Thread,
    context: Context,
    read: impl FnOnce(&mut Operands) -> T,
) -> Option<T> {
    let mut operands = Operands::new(op, thread, context);
    let result = read(&mut operands);
    operands.take(0).known().map(|_| result)
}

/// Of a call or a return. One that is relative adds a register to its target.
fn callee(op: &Op, thread: &mut Thread, context: Context) -> Option<u64> {
    if op.arguments.is_empty() {
        return op.target;
    }
    let register = operand(op, thread, context, |it| match op.has(flag::RELATIVE) {
        true => it.raw(0, 0).into(),
        false => it.raw_wide(0),
    });
    Some(register?.wrapping_add(op.target.unwrap_or(0)))
}
