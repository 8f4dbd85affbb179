//! Runs a cluster's warps in turn, until none can go on.

use std::rc::Rc;
use std::sync::atomic::Ordering;

use super::cluster::{Cluster, Mode};
use super::code::Code;
use super::lane::{Lane, Rest};
use super::watch::Poll;
use crate::model::{INSTRUCTION_BYTES, lanes_of};

/// Of one warp before the next has its turn, so that none is starved by a loop.
const STEPS_IN_A_TURN: u32 = 4096;
/// How far [`Mode::Due`] follows a warp.
const MOST_WAITS_AHEAD: u32 = 12;

impl Cluster<'_> {
    /// For at most `steps`, of all lanes together. Says whether all have come to rest.
    pub fn run(&mut self, steps: u64) -> bool {
        self.steps_left = steps;
        loop {
            let before = self.steps_left;
            for (barrier_id, count) in self.barrier_ids() {
                self.try_barrier(barrier_id, count);
            }
            (0..self.warps.len()).for_each(|warp| self.run_warp(warp));
            let is_cut_short = self.steps_left == 0 || self.has_released || self.needs_every_lane;
            if is_cut_short || self.stopped.cancelled.load(Ordering::Relaxed) {
                return false;
            }
            if self.steps_left == before {
                return !self.lanes().any(Lane::is_free);
            }
        }
    }

    /// Goes on from a look, with all that it held back.
    pub fn continue_in(&mut self, mode: Mode) {
        self.mode = mode;
        for lane in self.lanes_mut() {
            lane.was_waiting = mode == Mode::Ahead && lane.waits();
            if lane.rest == Rest::Busy {
                lane.rest = Rest::Running;
            }
        }
    }

    fn run_warp(&mut self, warp: usize) {
        self.wake(warp);
        let mut code: Option<(Rc<Code>, usize)> = None;
        for _ in 0..STEPS_IN_A_TURN {
            let is_far = self.mode == Mode::Due && self.warps[warp].waits_passed > MOST_WAITS_AHEAD;
            if is_far || self.steps_left == 0 || self.has_released || self.needs_every_lane {
                return;
            }
            let Some(group) = self.next_group(warp) else {
                return;
            };
            self.read_registers(warp);
            let pc = self.leader(warp, group).thread.pc;
            let same = code.take().and_then(|(code, _)| {
                let index = code.function.index_of(pc)?;
                Some((code, index))
            });
            code = same.or_else(|| self.stopped.locate(pc));
            self.steps_left = self.steps_left.saturating_sub(group.count_ones().into());
            match &code {
                Some((code, index)) => self.step(warp, group, code, *index),
                None => self.lose(warp, group),
            }
        }
    }

    /// A lane leaves its circle when what it polls has changed.
    fn wake(&mut self, warp: usize) {
        let (own, memory) = (&mut self.warps[warp], &self.memory);
        if std::mem::replace(&mut own.seen_version, memory.version) == memory.version {
            return;
        }
        let is_changed = |it: &Poll| Poll::read(it.kind, it.at, it.bytes, memory) != it.value;
        for lane in &mut own.lanes {
            let cycle = lane.cycle.as_deref().or(lane.watch.since.as_ref());
            // Of a wider poll, only the first 8 bytes are kept.
            let is_wide = |it: &Poll| it.bytes > 8 && memory.has_stored(it.at, it.bytes);
            if cycle.is_some_and(|it| it.polls.iter().any(|it| is_changed(it) || is_wide(it))) {
                lane.leave_cycle();
            }
        }
    }

    /// The lanes that are furthest behind, so that those ahead are caught up with.
    fn next_group(&mut self, warp: usize) -> Option<u32> {
        let activity = self.activity;
        let runs = |lane: &Lane| lane.rest == Rest::Running && !lane.is_parked(activity);
        loop {
            if let Some(group) = hindmost(&self.warps[warp].lanes, runs) {
                return Some(group);
            }
            if !self.gather(warp) && !self.join(warp) {
                return None;
            }
        }
    }

    /// Lanes where branches join go on without the others, unless those keep the warp to themselves.
    fn join(&mut self, warp: usize) -> bool {
        let lanes = &self.warps[warp].lanes;
        let holds = |lane: &Lane| match (lane.rest, &lane.cycle) {
            (Rest::Running, Some(cycle)) => !cycle.yields && !cycle.meets,
            (rest, _) => matches!(rest, Rest::Busy | Rest::Lost),
        };
        let group = hindmost(lanes, |lane| lane.rest == Rest::Joining);
        let group = group.filter(|_| !lanes.iter().any(holds));
        self.each(warp, group.unwrap_or(0), |lane| {
            lane.rest = Rest::Running;
            lane.thread.pc += INSTRUCTION_BYTES;
        });
        group.is_some()
    }
}

fn hindmost(lanes: &[Lane], is_wanted: impl Fn(&Lane) -> bool) -> Option<u32> {
    // A thread inside a call is before the address that it returns to.
    let order = |a: &Lane, b: &Lane| match a.thread.calls == b.thread.calls {
        true => a.thread.pc.cmp(&b.thread.pc),
        false => {
            let [a, b] = [a, b].map(|lane| {
                let calls = lane.thread.calls.iter().map(|it| it.saturating_sub(1));
                calls.chain([lane.thread.pc])
            });
            a.cmp(b)
        }
    };
    let (mut leader, mut group) = (None, 0);
    for (at, lane) in lanes_of(u32::MAX).zip(lanes).filter(|it| is_wanted(it.1)) {
        match leader.map(|leader| order(lane, leader)) {
            Some(order) if order.is_gt() => {}
            Some(order) if order.is_eq() => group |= 1 << at,
            _ => (leader, group) = (Some(lane), 1 << at),
        }
    }
    leader.map(|_| group)
}
