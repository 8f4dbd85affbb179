//! Runs the warps of one block from the kernel's entry, barrier by barrier.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::memory::Memory;
use super::operands::Context;
use super::plan::Plan;
use super::thread::{End, State, Thread};
use super::trace::Trace;
use super::value::{Value, mark};
use super::warp::{Run, WarpState, next_group};
use crate::diagnosis::retrace::code::Function;
use crate::diagnosis::retrace::code::op::{Control, Kind, Logic, MemoryOp, Op, Slot, Source, flag};
use crate::diagnosis::retrace::program::Program;
use crate::model::{Access, AccessSpace, INSTRUCTION_BYTES, WARP_SIZE, lanes_of};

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
            match &plan.midway {
                Some(midway) => thread.start_with(midway.pc, midway.registers.get(&thread.rank)),
                None => thread.start(self.program.entry.start, state),
            }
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
                    replacement: plan.replacement.as_ref(),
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
        let size = self.threads.iter().filter(|it| it.end().is_none()).count() as i64;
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
