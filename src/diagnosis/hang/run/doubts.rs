//! Whether a barrier may have opened an instant before the stop.
//!
//! A warp that was let through, and has not run since, stands where one that waits does. The GPU
//! tells neither from the other. But a barrier cannot have opened unless enough others came there.

use super::cluster::{BarrierId, Cluster, Warp};
use super::code::Code;
use super::lane::{Lane, Rest};
use super::location::Location;
use super::roles::{Role, is_barrier};
use crate::diagnosis::retrace::code::op::Source;
use crate::model::{INSTRUCTION_BYTES, WARP_SIZE, warps_in};

impl Cluster<'_> {
    /// Those at which threads have stood since the stop, and of which that is not ruled out.
    pub fn doubtful_barriers(&self) -> Vec<BarrierId> {
        let barrier_ids = self.barrier_ids().into_iter();
        let doubtful =
            barrier_ids.filter(|&(barrier_id, count)| self.may_have_opened(barrier_id, count));
        doubtful.map(|(barrier_id, _)| barrier_id).collect()
    }

    /// Whether a thread that is taken to wait there may only have jumped to the place behind it.
    pub fn may_be_bypassed(&self, barrier_id: BarrierId) -> bool {
        (self.waiters(barrier_id))
            .any(|lane| matches!(lane.rest, Rest::AtBarrier(it) if !it.was_run))
    }

    fn may_have_opened(&self, barrier_id: BarrierId, count: Option<u32>) -> bool {
        let stood = |lane: &&Lane| lane.thread.steps == 0;
        let mut sites: Vec<_> = self
            .waiters(barrier_id)
            .filter(stood)
            .map(place_of)
            .collect();
        sites.dedup();
        let (Some(count), false) = (count, matches!(barrier_id, BarrierId::Barrier(_, None)))
        else {
            return true;
        };
        if sites.is_empty() || self.may_be_bypassed(barrier_id) {
            return !sites.is_empty();
        }
        let may_have_come = |warp: &&Warp| {
            let others = (warp.lanes.iter())
                .filter(|it| !(stood(it) && it.barrier_id(warp) == Some(barrier_id)));
            let mut places: Vec<_> = others.map(place_of).collect();
            places.dedup();
            (places.iter()).all(|from| self.may_have_met(from, barrier_id, &sites, count == 0))
        };
        let (all, come) = (
            self.members(barrier_id),
            self.members(barrier_id).filter(may_have_come),
        );
        let absent = (all.count() - come.count()) as u32;
        match count {
            0 => absent == 0,
            // Those that have exited may have come too.
            _ => (warps_in(self.stopped.program.kernel.block) - absent) * WARP_SIZE >= count,
        }
    }

    /// Whether a thread's last arrival at a barrier can have been together with those at `sites`.
    fn may_have_met(
        &self,
        from: &Location,
        barrier_id: BarrierId,
        sites: &[Location],
        is_whole: bool,
    ) -> bool {
        let Some(last) = self.last_meetings(from, barrier_id) else {
            return true;
        };
        // All threads come to one `__syncthreads()`, or to two on different branches. So one that
        // the waiting threads have behind them, on another line, was an earlier meeting.
        let is_earlier = |met: &Location, site: &Location| {
            let lines = |location| {
                Vec::from_iter(
                    self.stopped
                        .frames(location)
                        .into_iter()
                        .map(|it| it.source),
                )
            };
            let are_apart = met != site && (lines(met) != lines(site) || lines(met) == [None]);
            are_apart && (self.last_meetings(site, barrier_id)).is_some_and(|it| it.contains(met))
        };
        let is_aligned = is_whole && barrier_id != BarrierId::Cluster;
        (last.iter()).any(|met| !is_aligned || !sites.iter().all(|site| is_earlier(met, site)))
    }

    /// `None` where a call may hide one.
    fn last_meetings(&self, from: &Location, barrier_id: BarrierId) -> Option<Vec<Location>> {
        let (mut location, mut all) = (from.clone(), Vec::new());
        loop {
            let (code, index) = self.stopped.locate(location.pc)?;
            let earlier = code.earlier(index, |index| arrives_at(&code, index, barrier_id));
            if earlier.has_call {
                return None;
            }
            let found = earlier.found.iter();
            all.extend(found.map(|&it| location.with(code.function.address_of(it))));
            match location.calls.pop().filter(|_| earlier.has_start) {
                Some(caller) => location.pc = caller.saturating_sub(INSTRUCTION_BYTES),
                None => return Some(all),
            }
        }
    }
}

/// Where it stood at the stop. One that has waited at a barrier since counts as before that.
fn place_of(lane: &Lane) -> Location {
    match lane.rest {
        Rest::AtBarrier(barrier) if lane.thread.steps == 0 => lane.origin.with(barrier.pc),
        _ => lane.origin.clone(),
    }
}

fn arrives_at(code: &Code, index: usize, barrier_id: BarrierId) -> bool {
    let op = code.op(index);
    match (barrier_id, op.arguments.first().map(|it| it.source)) {
        (BarrierId::Cluster, _) => code.roles[index] == Role::ClusterArrive,
        (BarrierId::Barrier(_, Some(id)), Some(Source::Integer(own))) => {
            is_barrier(op) && own == i64::from(id)
        }
        _ => is_barrier(op),
    }
}
