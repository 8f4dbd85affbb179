//! Runs the lanes of one warp that stand at the same instruction.

use super::access::Accessor;
use super::across;
use super::compute::compute;
use super::control::Steering;
use super::memory::Memory;
use super::operands::{Context, Operands};
use super::plan::Plan;
use super::thread::{End, State, Thread};
use super::value::mark;
use crate::diagnosis::retrace::code::Function;
use crate::diagnosis::retrace::code::op::{Control, Kind, Op, Slot};
use crate::model::{INSTRUCTION_BYTES, lanes_of};

#[derive(Clone, Copy, Default)]
pub struct WarpState {
    /// The lanes that the last `WARPSYNC` named.
    synchronized: u32,
    has_faulted: bool,
}

/// The lanes that are furthest behind, so that those ahead are caught up with. Lanes that wait for
/// the others go on when no other can.
pub fn next_group(lanes: &mut [Thread]) -> Option<u32> {
    let behind = |state| {
        let (mut leader, mut group): (Option<&Thread>, u32) = (None, 0);
        for (lane, thread) in lanes.iter().enumerate().filter(|it| it.1.state == state) {
            let order =
                leader.map(
                    |leader| match leader.calls.is_empty() && thread.calls.is_empty() {
                        true => thread.pc.cmp(&leader.pc),
                        false => position(thread).cmp(position(leader)),
                    },
                );
            match order {
                Some(order) if order.is_gt() => {}
                Some(order) if order.is_eq() => group |= 1 << lane,
                _ => (leader, group) = (Some(thread), 1 << lane),
            }
        }
        leader.map(|_| group)
    };
    if let Some(group) = behind(State::Running) {
        return Some(group);
    }
    let group = behind(State::Converging)?;
    lanes_of(group).for_each(|lane| lanes[lane as usize].state = State::Running);
    Some(group)
}

/// A thread inside a call is before the address that it returns to.
fn position(thread: &Thread) -> impl Iterator<Item = u64> {
    thread
        .calls
        .iter()
        .map(|address| address - 1)
        .chain([thread.pc])
}

/// One warp's turn.
pub struct Run<'a> {
    pub function: &'a Function,
    pub context: Context<'a>,
    pub plan: &'a Plan<'a>,
    pub memory: &'a mut Memory,
    pub warp: &'a mut WarpState,
    pub threads: &'a mut [Thread],
}

impl Run<'_> {
    fn lanes_where(&self, wanted: impl Fn(&Thread) -> bool) -> u32 {
        let lanes = self.threads.iter().enumerate();
        lanes.fold(0, |mask, (lane, thread)| {
            mask | u32::from(wanted(thread)) << lane
        })
    }

    /// Up to the next branch, or to where other lanes stand. Returns the steps taken.
    pub fn straight_on(&mut self, first: usize, mut group: u32) -> u64 {
        let start = self.function.address_of(first);
        let ahead = self
            .threads
            .iter()
            .filter(|it| it.state == State::Running && it.pc > start);
        let meeting = ahead.map(|thread| thread.pc).min();
        let stopping = self.lanes_where(|thread| self.plan.stops.contains_key(&thread.rank));
        let traced = self.lanes_where(|thread| thread.trace.is_some());
        let mut steps = 0;
        for (index, op) in self.function.ops.iter().enumerate().skip(first) {
            let pc = self.function.address_of(index);
            if meeting == Some(pc) {
                break;
            }
            for lane in lanes_of(group & stopping) {
                group &= !(u32::from(self.arrive(lane as usize)) << lane);
            }
            if group == 0 {
                break;
            }
            self.memory.now += 1;
            steps += u64::from(group.count_ones());
            let traced = lanes_of(group & traced).next().map(|lane| lane as usize);
            if let Some(thread) = traced.map(|lane| &mut self.threads[lane])
                && let Some(trace) = &mut thread.trace
            {
                trace.begin(pc, thread.calls.len(), group);
            }
            self.execute(index, op, group);
            if let Some(midway) = &self.plan.midway {
                lanes_of(group)
                    .for_each(|lane| midway.amend(&mut self.threads[lane as usize], pc, op));
            }
            if let Some(lane) = traced {
                self.record_lanes(lane, group);
            }
            let may_end = self.plan.ends_at_fault && self.warp.has_faulted;
            let is_control = matches!(op.kind, Kind::Control(_));
            for lane in lanes_of(group) {
                let thread = &mut self.threads[lane as usize];
                thread.steps += 1;
                if may_end && thread.touches.bad.is_some_and(|it| it.marks == 0) {
                    thread.state = State::Ended(End::Trapped);
                    group &= !(1 << lane);
                }
                thread.pc += if is_control { 0 } else { INSTRUCTION_BYTES };
            }
            if is_control {
                break;
            }
        }
        steps
    }

    /// Whether this is where the real thread stands.
    fn arrive(&mut self, lane: usize) -> bool {
        let thread = &mut self.threads[lane];
        let stop = self.plan.stops.get(&thread.rank);
        let Some(stop) = stop.filter(|stop| stop.pc == thread.pc) else {
            return false;
        };
        let check = stop.compare(thread, Slot::all());
        thread.arrivals += 1;
        let is_there = check.different == (0, 0) || stop.arrival == Some(check.arrival);
        if is_there
            || thread
                .check
                .is_none_or(|best| check.different < best.different)
        {
            thread.check = Some(check);
        }
        if is_there {
            thread.state = State::Ended(End::Stopped);
        }
        is_there
    }

    fn execute(&mut self, index: usize, op: &Op, group: u32) {
        let (context, plan) = (self.context, self.plan);
        let each = || lanes_of(group).map(|lane| lane as usize);
        let live = || self.lanes_where(|thread| thread.end() != Some(End::Exited));
        match op.kind {
            Kind::Nothing => {}
            Kind::Warp(kind) => {
                let live = live();
                let is_whole = group == live || group == self.warp.synchronized & live;
                across::run(kind, op, self.threads, group, is_whole, context);
            }
            Kind::Memory(kind) => {
                let is_watched = plan.watched.has(self.function.address_of(index));
                for lane in each() {
                    let thread = &mut self.threads[lane];
                    let memory = &mut *self.memory;
                    Accessor {
                        op,
                        thread,
                        memory,
                        context,
                        plan,
                        is_watched,
                    }
                    .run(kind);
                    self.warp.has_faulted |= self.threads[lane].touches.may_have_faulted();
                }
                if self.warp.has_faulted {
                    for lane in each() {
                        let thread = &mut self.threads[lane];
                        for &slot in &op.writes {
                            if thread.peek(slot).has(mark::PENDING) {
                                thread.add_marks(slot, mark::LATE);
                            }
                        }
                    }
                }
            }
            Kind::Control(control) => {
                let live = live();
                if control == Control::Converge {
                    let leader = &mut self.threads[group.trailing_zeros() as usize];
                    let trace = leader.trace.take();
                    let mut operands = Operands::new(op, leader, context);
                    let lanes = operands.word(0);
                    self.warp.synchronized = operands.take(lanes).known().unwrap_or(0);
                    leader.trace = trace;
                }
                for lane in each() {
                    let (function, memory) = (self.function, &mut *self.memory);
                    let thread = &mut self.threads[lane];
                    Steering {
                        function,
                        index,
                        thread,
                        memory,
                        context,
                        plan,
                        group,
                        live,
                    }
                    .run(control);
                }
            }
            _ => each().for_each(|lane| compute(op, &mut self.threads[lane], context)),
        }
    }

    fn record_lanes(&mut self, traced: usize, group: u32) {
        let Some(mut trace) = self.threads[traced].trace.take() else {
            return;
        };
        for output in trace.last_outputs() {
            let values =
                || lanes_of(group).map(|lane| self.threads[lane as usize].peek(output.slot));
            if values().any(|value| value.shown() != output.value.shown()) {
                output.lanes = values().collect();
            }
        }
        self.threads[traced].trace = Some(trace);
    }
}
