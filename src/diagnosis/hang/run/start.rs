//! Setting a cluster up: as the real threads stand, or at the kernel's entry.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::barriers::{barrier_of, value_of};
use super::cluster::{Cluster, Mode, Warp};
use super::code::Code;
use super::kernel::StoppedKernel;
use super::lane::{Barrier, Lane, Rest};
use super::roles::{Role, is_barrier, reads, runs_behind_barrier};
use crate::diagnosis::retrace::code::op::{Op, Slot, Source, flag};
use crate::diagnosis::retrace::machine::{Thread, Value};
use crate::diagnosis::sass::Register;
use crate::model::{self, Dim3, GpuThread, WARP_SIZE, lanes_of, launched_lanes, warps_in};

/// How far past a barrier a warp that waits there is looked for.
const FARTHEST_BEHIND: usize = 64;

impl<'a> StoppedKernel<'a> {
    /// The blocks of the cluster that has this one, by rank.
    pub fn cluster_of(&self, block: Dim3) -> Vec<Dim3> {
        let size = self.program.cluster.unwrap_or(Dim3::new(1, 1, 1));
        let first = |at: u32, size: u32| at - at % size.max(1);
        let ranks = (0..size.volume()).map(|rank| Dim3::from_rank(rank, size));
        let beside = |at: Dim3| Dim3 {
            x: first(block.x, size.x) + at.x,
            y: first(block.y, size.y) + at.y,
            z: first(block.z, size.z) + at.z,
        };
        ranks.map(beside).collect()
    }

    fn thread(&self, warp: u32, lane: u32, pc: u64) -> Thread {
        let mut thread = Thread::new(warp * WARP_SIZE + lane, self.program.kernel.block);
        thread.pc = pc;
        thread
    }

    pub fn cluster_at_entry(&'a self, blocks: Vec<Dim3>) -> Cluster<'a> {
        let (size, entry) = (self.program.kernel.block, self.program.entry.start);
        let warp = |block, index| {
            let lane = |lane| Lane::new(self.thread(index, lane, entry), 1 << lane);
            Warp::new(
                block,
                index,
                lanes_of(launched_lanes(size, index)).map(lane),
            )
        };
        let warps = (blocks.iter()).flat_map(|&it| (0..warps_in(size)).map(move |at| warp(it, at)));
        let warps = warps.collect();
        Cluster::new(self, blocks, warps, Mode::Past)
    }

    /// Without `every_lane`, one lane stands for all of its warp that are at the same instruction.
    pub fn cluster_as_stopped(&'a self, blocks: Vec<Dim3>, every_lane: bool) -> Cluster<'a> {
        let kernel = self.program.kernel.id;
        let real = || blocks.iter().flat_map(|&it| self.state.block(kernel, it));
        let mut warps: Vec<_> = real()
            .map(|it| self.warp_as_stopped(it, every_lane))
            .collect();
        self.add_calls(&mut warps);
        let mut cluster = Cluster::new(self, blocks, warps, Mode::Look);
        for warp in 0..cluster.warps.len() {
            cluster.place(warp);
        }
        cluster
    }

    fn warp_as_stopped(&self, real: &model::Warp, every_lane: bool) -> Warp {
        let mut lanes = Vec::new();
        for part in &real.parts {
            let pc = self.state.sites[part.site].pc;
            for lane in lanes_of(part.lanes).take(if every_lane { 32 } else { 1 }) {
                let stands_for = if every_lane { 1 << lane } else { part.lanes };
                lanes.push(Lane::new(self.thread(real.id.index, lane, pc), stands_for));
            }
        }
        lanes.sort_by_key(Lane::number);
        Warp {
            unread: Some(real.id),
            ..Warp::new(real.id.block, real.id.index, lanes)
        }
    }

    /// Lanes at one instruction can have come by different calls.
    fn add_calls(&self, warps: &mut [Warp]) {
        let is_called = |pc| {
            let entry = self.locate(self.program.entry.start);
            let index = self.program.entry.index_of(pc);
            (entry.zip(index)).is_none_or(|((code, _), index)| index >= code.first_callee)
        };
        let kernel = self.program.kernel.id;
        let mut called = Vec::new();
        for warp in warps {
            let lanes = warp.lanes.iter_mut().filter(|it| is_called(it.thread.pc));
            called.extend(lanes.map(|lane| (warp.block, lane)));
        }
        let threads = called.iter().map(|(block, lane)| GpuThread {
            kernel,
            block: *block,
            thread: lane.thread.index,
        });
        let stacks = match threads.collect::<Vec<_>>() {
            none if none.is_empty() => return,
            threads => self.program.source.stacks(&threads).unwrap_or_default(),
        };
        for ((_, lane), stack) in called.into_iter().zip(stacks) {
            let mut calls: Vec<_> = stack.iter().rev().map(|frame| frame.address).collect();
            calls.dedup();
            calls.pop();
            lane.origin.calls.clone_from(&calls);
            lane.thread.calls = calls;
        }
    }
}

impl Cluster<'_> {
    /// Finds the lanes that wait at a barrier. That mostly takes no registers.
    fn place(&mut self, warp: usize) {
        let mut last = None;
        for at in 0..self.warps[warp].lanes.len() {
            let pc = self.warps[warp].lanes[at].thread.pc;
            let Some((code, index)) = self.stopped.locate(pc) else {
                self.lose(warp, 1 << at);
                continue;
            };
            if code.roles[index] == Role::ClusterWait && code.op(index).guard.is_none() {
                let lane = &mut self.warps[warp].lanes[at];
                (lane.rest, lane.has_arrived) = (Rest::AtCluster, true);
                continue;
            }
            let mut barrier = match last {
                Some((same, barrier)) if same == pc => Ok(barrier),
                _ => behind(&code, index, None),
            };
            last = barrier.ok().map(|barrier| (pc, barrier));
            if barrier.is_err() {
                self.read_registers(warp);
                barrier = behind(&code, index, Some(&self.warps[warp].lanes[at].thread));
            }
            if let Ok(Some(barrier)) = barrier {
                self.warps[warp].lanes[at].rest = Rest::AtBarrier(barrier);
            }
        }
    }

    /// Whether each lane that polls for others has what they have, in the registers that its loop
    /// reads. One of those could have just won a lock.
    pub fn are_lanes_alike(&self) -> bool {
        let kernel = self.stopped.program.kernel.id;
        self.warps.iter().all(|warp| {
            let mut lanes = warp
                .lanes
                .iter()
                .filter(|it| it.stands_for.count_ones() > 1 && it.cycle.is_some());
            lanes.all(|lane| {
                let real = self
                    .stopped
                    .state
                    .block(kernel, warp.block)
                    .iter()
                    .find(|it| it.id.index == warp.index);
                let all = real.and_then(|it| {
                    self.stopped
                        .program
                        .source
                        .registers_of(it.id, lane.stands_for)
                        .ok()
                });
                let all = all.unwrap_or_default().lanes;
                let places = lane
                    .cycle
                    .iter()
                    .flat_map(|it| &it.addresses)
                    .chain([&lane.origin.pc]);
                let code = places.filter_map(|&pc| self.stopped.locate(pc));
                let slots = Vec::from_iter(
                    code.flat_map(|(code, index)| Vec::from_iter(reads(code.op(index)))),
                );
                let value = |lane, slot: Slot| match (all.get(&lane), slot.register()) {
                    (Some(own), Register::General(number)) => {
                        own.general.get(usize::from(number)).copied()
                    }
                    (Some(own), Register::Predicate(number)) => {
                        own.predicates.get(usize::from(number)).map(|&it| it.into())
                    }
                    _ => None,
                };
                lanes_of(lane.stands_for).all(|other| {
                    all.contains_key(&other)
                        && slots
                            .iter()
                            .all(|&it| value(other, it) == value(lane.number(), it))
                })
            })
        })
    }

    pub fn read_registers(&mut self, warp: usize) {
        let own = &mut self.warps[warp];
        let Some(id) = own.unread.take() else {
            return;
        };
        let wanted = (own.lanes.iter()).fold(0, |mask, lane| mask | 1 << lane.number());
        let real = self.stopped.program.source.registers_of(id, wanted);
        let real = real.unwrap_or_default();
        for lane in &mut own.lanes {
            let Some(registers) = real.lanes.get(&lane.number()) else {
                continue;
            };
            let state = (lane.origin.pc, &registers.general, &real.uniform);
            lane.fingerprint = Some(FxBuildHasher.hash_one(state));
            let mut fill = |name: fn(u16) -> Register, values: &mut dyn Iterator<Item = u32>| {
                for (slot, bits) in (0..).map_while(|it| Slot::of(name(it))).zip(values) {
                    lane.thread.write(slot, Value::exact(bits));
                }
            };
            let bits = |is_set: &bool| u32::from(*is_set);
            fill(Register::General, &mut registers.general.iter().copied());
            fill(
                Register::Predicate,
                &mut registers.predicates.iter().map(bits),
            );
            fill(Register::Uniform, &mut real.uniform.iter().copied());
            fill(
                Register::UniformPredicate,
                &mut real.uniform_predicates.iter().map(bits),
            );
        }
    }
}

#[derive(Clone, Copy)]
struct NeedsRegisters;

/// The barrier that a thread at `index` may be waiting at. A warp that waits runs on through plain
/// arithmetic.
fn behind(
    code: &Code,
    index: usize,
    thread: Option<&Thread>,
) -> Result<Option<Barrier>, NeedsRegisters> {
    let mut since: Vec<&Op> = Vec::new();
    for earlier in (index.saturating_sub(FARTHEST_BEHIND)..index).rev() {
        let op = code.op(earlier);
        let is_kept = |slot| !since.iter().any(|it| it.writes.contains(&slot));
        if runs_behind_barrier(op) {
            since.push(op);
            continue;
        }
        if !is_barrier(op) || op.has(flag::ARRIVE) {
            return Ok(None);
        }
        let has_registers =
            (op.arguments.iter()).any(|it| matches!(it.source, Source::Register(_)));
        if thread.is_none() && (op.guard.is_some() || has_registers) {
            return Err(NeedsRegisters);
        }
        let value = |source| match source {
            Source::Register(slot) if !is_kept(slot) => None,
            Source::Integer(value) => Some(value as u32),
            source => value_of(source, thread?),
        };
        let runs = op.guard.map_or(Some(true), |(slot, runs_if)| {
            value(Source::Register(slot)).map(|it| (it != 0) == runs_if)
        });
        let barrier = Barrier {
            was_run: runs.is_some() && !(earlier + 1..=index).any(|it| code.is_jumped_to(it)),
            ..barrier_of(op, code.function.address_of(earlier), value)
        };
        return Ok((runs != Some(false)).then_some(barrier));
    }
    Ok(None)
}
