//! Runs the warps of one block from the kernel's entry, barrier by barrier.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::access::Accessor;
use super::across;
use super::compute::compute;
use super::control::Steering;
use super::memory::Memory;
use super::operands::{Context, Operands};
use super::plan::Plan;
use super::thread::{End, State, Thread};
use super::trace::Trace;
use super::value::{Value, mark};
use crate::diagnosis::retrace::code::op::{Control, Kind, Logic, MemoryOp, Op, Slot, Source, flag};
use crate::diagnosis::retrace::code::{Function, INSTRUCTION_BYTES};
use crate::diagnosis::retrace::program::Program;
use crate::model::{Access, AccessSpace, WARP_SIZE, lanes_of};

/// For one thread.
pub const MOST_STEPS: u32 = 500_000;
/// Each spoiled word that is found can hide another.
const MOST_RUNS: usize = 4;

pub struct Block<'a> {
    pub program: &'a Program,
    /// By rank.
    pub threads: Vec<Thread>,
    pub memory: Memory,
    /// Of all threads, in the last run.
    pub steps: u64,
    warps: Vec<WarpState>,
    function: Arc<Function>,
}

#[derive(Clone, Copy, Default)]
struct WarpState {
    /// The lanes that the last `WARPSYNC` named.
    synchronized: u32,
    has_faulted: bool,
}

impl<'a> Block<'a> {
    pub fn new(program: &'a Program) -> Self {
        let size = program.kernel.block;
        Self {
            program,
            threads: (0..size.volume() as u32)
                .map(|rank| Thread::new(rank, size))
                .collect(),
            memory: Memory::default(),
            steps: 0,
            warps: Vec::new(),
            function: program.entry.clone(),
        }
    }

    pub fn warp(&self, index: u32) -> &[Thread] {
        let mut warps = self.threads.chunks(WARP_SIZE as usize);
        warps.nth(index as usize).unwrap_or_default()
    }

    /// Runs again for as long as a run shows that it loaded what cannot be trusted, or that a
    /// thread went past its stop. False if that does not come to rest.
    pub fn settle(&mut self, plan: &mut Plan) -> bool {
        for _ in 0..MOST_RUNS {
            self.run(plan);
            let mut is_settled = true;
            for (rank, stop) in &mut plan.stops {
                let thread = self.threads.get(*rank as usize);
                let missed = thread.filter(|it| it.end() != Some(End::Stopped));
                let best = missed
                    .and_then(|it| it.check)
                    .filter(|it| it.different.0 == 0);
                if let (None, Some(check)) = (stop.arrival, best) {
                    stop.arrival = Some(check.arrival);
                    is_settled = false;
                }
            }
            // Stores past a stop never happened.
            if is_settled {
                for (word, spoil) in self.memory.spoiled.drain() {
                    if plan.spoiled.get(&word).is_none_or(|known| *known < spoil) {
                        plan.spoiled.insert(word, spoil);
                        is_settled = false;
                    }
                }
            }
            if is_settled {
                return true;
            }
        }
        false
    }

    pub fn run(&mut self, plan: &Plan) {
        let only = plan
            .warp
            .filter(|_| !self.program.entry.ops.iter().any(joins_warps));
        self.memory.clear();
        self.steps = 0;
        let count = self.threads.len().div_ceil(WARP_SIZE as usize);
        self.warps.clear();
        self.warps.resize(count, WarpState::default());
        for thread in &mut self.threads {
            let state = match only.is_none_or(|warp| warp == thread.rank / WARP_SIZE) {
                true => State::Running,
                false => State::Ended(End::NotNeeded),
            };
            thread.start(self.program.entry.start, state);
            if plan
                .traced
                .is_some_and(|rank| rank / WARP_SIZE == thread.rank / WARP_SIZE)
            {
                thread.writers.resize(Slot::COUNT, 0);
            }
            if plan.traced == Some(thread.rank) {
                thread.trace = Some(Box::new(Trace::new(thread.rank)));
            }
        }
        // The warp that is asked for goes first, so that the others cannot use up its steps.
        let first = plan.warp.unwrap_or(0) as usize;
        loop {
            (0..count).for_each(|warp| self.run_warp((first + warp) % count, plan));
            let wanted = plan.warp.map_or(&self.threads[..], |warp| self.warp(warp));
            if wanted.iter().all(|thread| thread.end().is_some()) {
                break;
            }
            self.pass_barrier();
        }
        for thread in self.threads.iter_mut().filter(|it| it.end().is_none()) {
            thread.state = State::Ended(End::NotNeeded);
        }
    }

    fn op_at(&mut self, pc: u64) -> Option<(Arc<Function>, usize)> {
        if self.function.index_of(pc).is_none() {
            self.function = self.program.function_at(pc)?;
        }
        Some((self.function.clone(), self.function.index_of(pc)?))
    }

    /// Until all its threads have ended or wait at a barrier.
    fn run_warp(&mut self, warp: usize, plan: &Plan) {
        let first = warp * WARP_SIZE as usize;
        let lanes = first..self.threads.len().min(first + WARP_SIZE as usize);
        let mut function = self.function.clone();
        while let Some(group) = next_group(&mut self.threads[lanes.clone()]) {
            let leader = &self.threads[first + group.trailing_zeros() as usize];
            let (pc, steps) = (leader.pc, leader.steps);
            let is_spent = steps >= MOST_STEPS
                || self.steps >= plan.most_steps
                || self.memory.is_full()
                || plan.cancelled.load(Ordering::Relaxed);
            let index = function.index_of(pc).or_else(|| {
                let (other, index) = self.op_at(pc)?;
                function = other;
                Some(index)
            });
            let threads = &mut self.threads[lanes.clone()];
            let Some(index) = index.filter(|_| !is_spent) else {
                let end = if is_spent { End::TooLong } else { End::Lost };
                lanes_of(group).for_each(|lane| threads[lane as usize].state = State::Ended(end));
                continue;
            };
            let mut run = Run {
                function: &function,
                context: Context {
                    program: self.program,
                    block: plan.block,
                },
                plan,
                memory: &mut self.memory,
                warp: &mut self.warps[warp],
                threads,
            };
            self.steps += run.straight_on(index, group);
        }
        let is_astray = |it: &Thread| matches!(it.end(), Some(End::Lost | End::TooLong));
        if self.threads[lanes].iter().any(is_astray) {
            self.memory.give_up_shared();
        }
    }

    /// Only a barrier of the whole block puts the warps' accesses in order.
    fn pass_barrier(&mut self) {
        let waiting = |thread: &Thread| thread.state == State::AtBarrier;
        let mut places: Vec<_> = (self.threads.iter().filter(|it| waiting(it)))
            .map(|thread| thread.pc - INSTRUCTION_BYTES)
            .collect();
        places.dedup();
        let size = self.threads.len() as i64;
        let ops: Vec<_> = places.iter().filter_map(|&pc| self.op_at(pc)).collect();
        let mut ops = ops.iter().map(|(function, index)| &function.ops[*index]);
        let is_whole = ops.clone().all(|op| {
            let has_count = op.arguments.len() > 1 + usize::from(op.has(flag::REDUCE));
            !has_count || matches!(op.arguments[1].source, Source::Integer(count) if count >= size)
        });
        if is_whole {
            self.memory.barrier_at = self.memory.now;
        }
        let result = ops.find(|op| op.has(flag::REDUCE)).map(|op| {
            let is_certain = |it: &Thread| match it.end() {
                None => it.path & mark::UNKNOWN == 0 && it.barrier.known().is_some(),
                Some(end) => end == End::Exited,
            };
            let votes = || {
                self.threads
                    .iter()
                    .filter(|it| waiting(it))
                    .map(|it| it.barrier)
            };
            let count = votes().filter(|vote| vote.bits != 0).count();
            let bits = match (op.has(flag::COUNT), op.logic) {
                (true, _) => count as u32,
                (false, Logic::And) => (count == votes().count()).into(),
                (false, _) => (count > 0).into(),
            };
            let marks = votes().fold(0, |marks, vote| marks | vote.marks);
            match is_whole && self.threads.iter().all(is_certain) {
                true => Value { bits, marks },
                false => Value::UNKNOWN,
            }
        });
        for thread in self.threads.iter_mut().filter(|it| waiting(it)) {
            thread.state = State::Running;
            thread.barrier = result.unwrap_or(Value::UNKNOWN);
        }
    }
}

/// Whether it can make one warp depend on another.
fn joins_warps(op: &Op) -> bool {
    match op.kind {
        Kind::Memory(MemoryOp::Plain(Access::Read, AccessSpace::Shared)) => true,
        Kind::Control(Control::Call) => !op.has(flag::RELATIVE) || !op.arguments.is_empty(),
        kind => kind == Kind::Control(Control::Barrier),
    }
}

/// The lanes that are furthest behind, so that those ahead are caught up with. Lanes that wait for
/// the others go on when no other can.
fn next_group(lanes: &mut [Thread]) -> Option<u32> {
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
struct Run<'a> {
    function: &'a Function,
    context: Context<'a>,
    plan: &'a Plan<'a>,
    memory: &'a mut Memory,
    warp: &'a mut WarpState,
    threads: &'a mut [Thread],
}

impl Run<'_> {
    fn lanes_where(&self, wanted: impl Fn(&Thread) -> bool) -> u32 {
        let lanes = self.threads.iter().enumerate();
        lanes.fold(0, |mask, (lane, thread)| {
            mask | u32::from(wanted(thread)) << lane
        })
    }

    /// Up to the next branch, or to where other lanes stand. Returns the steps taken.
    fn straight_on(&mut self, first: usize, mut group: u32) -> u64 {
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
        let check = stop.compare(thread);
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
