//! The hardware's own meeting points: of a warp, of a block and of a cluster.

use super::cluster::{BarrierId, Cluster, Effect, Mode, Warp};
use super::lane::{Barrier, Lane, Rest};
use super::roles::runs_behind_barrier;
use crate::diagnosis::retrace::code::op::{Logic, Op, Source, flag};
use crate::diagnosis::retrace::machine::{Context, Operands, Thread, Value, compute};
use crate::model::{INSTRUCTION_BYTES, WARP_SIZE, lanes_of};

pub fn value_of(source: Source, thread: &Thread) -> Option<u32> {
    match source {
        Source::Register(slot) => thread.peek(slot).known(),
        Source::Integer(value) => Some(value as u32),
        _ => None,
    }
}

/// One register can hold both numbers, the count in its upper half.
pub fn barrier_of(op: &Op, pc: u64, value: impl Fn(Source) -> Option<u32>) -> Barrier {
    let numbers = op
        .arguments
        .len()
        .saturating_sub(op.has(flag::REDUCE).into());
    let source = |index: usize| Some(op.arguments.get(index).filter(|_| index < numbers)?.source);
    let (id, count) = (source(0), source(1));
    Barrier {
        pc,
        was_run: true,
        id: id.and_then(&value).map(|id| id & 0xf),
        count: match count {
            None => Some(0),
            Some(both @ Source::Register(_)) if count == id => value(both).map(|it| it >> 16),
            Some(count) => value(count),
        },
    }
}

impl Lane {
    pub fn barrier_id(&self, warp: &Warp) -> Option<BarrierId> {
        match self.rest {
            Rest::AtBarrier(barrier) => Some(BarrierId::Barrier(warp.block, barrier.id)),
            Rest::AtCluster => Some(BarrierId::Cluster),
            _ => None,
        }
    }
}

impl Cluster<'_> {
    /// The lanes of `group` run a `BAR`.
    pub fn meet(&mut self, warp: usize, group: u32, op: &Op) {
        let thread = &self.leader(warp, group).thread;
        let barrier = barrier_of(op, thread.pc, |it| value_of(it, thread));
        let barrier_id = BarrierId::Barrier(self.warps[warp].block, barrier.id);
        let goes_on = op.has(flag::ARRIVE);
        // Before the stop, others may have arrived there and gone on.
        let is_uncounted = barrier.count != Some(0) && !self.knows_passers;
        if (goes_on || is_uncounted) && !self.may_act(warp, group) {
            return;
        }
        if barrier.id.is_none() || barrier.count.is_none() {
            return self.lose(warp, group);
        }
        if is_uncounted && self.mode == Mode::Ahead {
            let may_release = self.waiters(barrier_id).any(|lane| lane.was_waiting);
            self.has_released |= may_release;
        }
        self.record(warp, group, Effect::Meet(barrier_id));
        let own = &self.warps[warp];
        if goes_on && own.lanes_in(group) >> own.live().trailing_zeros() & 1 == 1 {
            *self.passers.entry(barrier_id).or_default() += WARP_SIZE;
        }
        let waits = !goes_on && self.mode != Mode::Due;
        self.warps[warp].waits_passed += u32::from(!goes_on && !waits);
        self.each(warp, group, |lane| {
            lane.thread.pc += INSTRUCTION_BYTES;
            lane.thread.barrier = Value::UNKNOWN;
            lane.watch.note(|it| it.meets = true);
            lane.rest = if waits {
                Rest::AtBarrier(barrier)
            } else {
                lane.rest
            };
        });
        self.try_barrier(barrier_id, barrier.count);
    }

    /// The lanes of `group` arrive at the cluster's barrier, or wait there.
    pub fn meet_cluster(&mut self, warp: usize, group: u32, waits: bool) {
        if !waits {
            self.record(warp, group, Effect::Meet(BarrierId::Cluster));
        }
        let is_due = self.mode == Mode::Due;
        let passes = waits && (is_due || self.leader(warp, group).may_pass);
        self.warps[warp].waits_passed += u32::from(passes);
        self.each(warp, group, |lane| {
            lane.watch.note(|it| it.meets = true);
            (lane.has_arrived, lane.may_pass) = (!passes, false);
            match waits && !passes {
                true => lane.rest = Rest::AtCluster,
                false => lane.thread.pc += INSTRUCTION_BYTES,
            }
        });
        self.try_barrier(BarrierId::Cluster, Some(0));
    }

    pub fn passers_at(&self, barrier_id: BarrierId) -> Option<u32> {
        (self.knows_passers).then(|| self.passers.get(&barrier_id).copied().unwrap_or(0))
    }

    /// The `BAR` that a lane comes to by plain arithmetic, which can make its operands.
    pub fn barrier_ahead(&self, warp: &Warp, lane: &Lane, index: usize) -> Barrier {
        let (mut thread, program) = (lane.thread.clone(), &self.stopped.program);
        let block = warp.block;
        let Some((code, from)) = self.stopped.locate(thread.pc) else {
            return Barrier::default();
        };
        for op in (from..index)
            .map(|it| code.op(it))
            .filter(|it| runs_behind_barrier(it))
        {
            compute(
                op,
                &mut thread,
                Context {
                    program,
                    block,
                    replacement: None,
                },
            );
        }
        let pc = code.function.address_of(index);
        barrier_of(code.op(index), pc, |it| value_of(it, &thread))
    }

    pub fn waiters(&self, barrier_id: BarrierId) -> impl Iterator<Item = &Lane> {
        self.warps.iter().flat_map(move |warp| {
            (warp.lanes.iter()).filter(move |lane| lane.barrier_id(warp) == Some(barrier_id))
        })
    }

    /// Those at which some thread waits.
    pub fn barrier_ids(&self) -> Vec<(BarrierId, Option<u32>)> {
        let mut barrier_ids = Vec::new();
        for warp in &self.warps {
            for lane in &warp.lanes {
                let count = match lane.rest {
                    Rest::AtBarrier(barrier) => barrier.count,
                    _ => Some(0),
                };
                let barrier_id = lane.barrier_id(warp).map(|barrier_id| (barrier_id, count));
                barrier_ids.extend(
                    barrier_id
                        .filter(|new| barrier_ids.iter().all(|it: &(BarrierId, _)| it.0 != new.0)),
                );
            }
        }
        barrier_ids
    }

    pub fn members(&self, barrier_id: BarrierId) -> impl Iterator<Item = &Warp> {
        self.warps.iter().filter(move |warp| match barrier_id {
            BarrierId::Barrier(block, _) => warp.block == block,
            BarrierId::Cluster => true,
        })
    }

    /// Opens it if enough have come. A warp counts as 32, once all its lanes are there.
    pub fn try_barrier(&mut self, barrier_id: BarrierId, count: Option<u32>) {
        let is_there = |warp: &&Warp| {
            let there = warp.lanes_where(|lane| match barrier_id {
                BarrierId::Cluster => lane.has_arrived && lane.rest != Rest::Exited,
                barrier_id => lane.barrier_id(warp) == Some(barrier_id),
            });
            there == warp.live()
        };
        let live = || self.members(barrier_id).filter(|warp| warp.live() != 0);
        let passers = self.passers.get(&barrier_id).copied().unwrap_or(0);
        let is_full = match (barrier_id, count) {
            (BarrierId::Barrier(_, None), _) | (_, None) => false,
            (_, Some(0)) => live().all(|warp| is_there(&warp)),
            (_, Some(count)) => {
                live().filter(is_there).count() as u32 * WARP_SIZE + passers >= count
            }
        };
        if is_full && self.mode != Mode::Due {
            self.open(barrier_id);
        }
    }

    pub fn open(&mut self, barrier_id: BarrierId) {
        self.passers.remove(&barrier_id);
        *self.barrier_phases.entry(barrier_id).or_default() += 1;
        let result = self.reduction(barrier_id);
        for warp in &mut self.warps {
            let mut has_passed = false;
            for at in 0..warp.lanes.len() {
                let is_waiting = warp.lanes[at].barrier_id(warp) == Some(barrier_id);
                let lane = &mut warp.lanes[at];
                if barrier_id == BarrierId::Cluster && lane.has_arrived {
                    (lane.has_arrived, lane.may_pass) = (false, true);
                }
                if is_waiting {
                    (lane.rest, lane.thread.barrier) = (Rest::Running, result);
                    has_passed = barrier_id != BarrierId::Cluster;
                }
            }
            warp.waits_passed += u32::from(has_passed);
        }
    }

    /// The result of `__syncthreads_or` and its kin.
    fn reduction(&mut self, barrier_id: BarrierId) -> Value {
        let (mut yes, mut all, mut marks, mut kind) = (0, 0, 0, None);
        for index in 0..self.warps.len() {
            let context = self.context(index);
            let warp = &mut self.warps[index];
            for at in 0..warp.lanes.len() {
                let is_waiting = warp.lanes[at].barrier_id(warp) == Some(barrier_id);
                let lane = &mut warp.lanes[at];
                let (Rest::AtBarrier(barrier), true) = (lane.rest, is_waiting) else {
                    continue;
                };
                let code = self.stopped.locate(barrier.pc);
                let op = code.as_ref().map(|(code, index)| code.op(*index));
                let Some(op) = op.filter(|op| op.has(flag::REDUCE)) else {
                    return Value::UNKNOWN;
                };
                let mut operands = Operands::new(op, &mut lane.thread, context);
                let vote = operands.predicate(op.arguments.len().saturating_sub(1));
                marks |= operands.take(0).marks;
                all += lane.stands_for.count_ones();
                yes += lane.stands_for.count_ones() * u32::from(vote);
                kind = Some((op.has(flag::COUNT), op.logic));
            }
        }
        let bits = match kind {
            None => return Value::UNKNOWN,
            Some((true, _)) => yes,
            Some((_, Logic::And)) => (yes == all).into(),
            Some(_) => (yes > 0).into(),
        };
        Value { bits, marks }
    }

    /// Lets go the lanes at a `WARPSYNC` whose partners have all come. Says whether there were any.
    pub fn gather(&mut self, warp: usize) -> bool {
        let own = &self.warps[warp];
        let ready = own.lanes.iter().find_map(|lane| {
            let Rest::Gathering(mask) = lane.rest else {
                return None;
            };
            let partners = self.partners(own, lane);
            let is_whole = mask & own.live() & !own.lanes_in(partners) == 0;
            (is_whole || self.mode == Mode::Due).then_some(partners)
        });
        self.each(warp, ready.unwrap_or(0), |lane| {
            lane.rest = Rest::Running;
            lane.thread.pc += INSTRUCTION_BYTES;
        });
        ready.is_some()
    }

    /// The group that waits with a lane. Only a collective `WARPSYNC` meets one elsewhere.
    pub fn partners(&self, warp: &Warp, lane: &Lane) -> u32 {
        let purpose = |pc| {
            let (code, index) = self.stopped.locate(pc)?;
            code.is_collective(index).then(|| {
                code.gathered_for(index)
                    .map(|it| code.opcode(it).to_owned())
            })
        };
        let is_partner = |other: &Lane| {
            let pcs = (other.thread.pc, lane.thread.pc);
            other.rest == lane.rest
                && (pcs.0 == pcs.1 || purpose(pcs.0).is_some_and(|it| Some(it) == purpose(pcs.1)))
        };
        let all = lanes_of(u32::MAX).zip(&warp.lanes);
        all.fold(0, |group, (at, other)| {
            group | u32::from(is_partner(other)) << at
        })
    }
}
