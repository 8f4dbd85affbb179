//! Retraces a block from the kernel's entry, with its barriers, to see whether it stalls as it has.

use super::graph::WaitGraph;
use super::run::{Cluster, Event, Lane, Rest, Space};

/// What the block did, if it comes to rest just as `real` has. That then learns what only the
/// past can tell of its barriers.
pub fn retrace(real: &mut Cluster, graph: &WaitGraph, steps: &mut u64) -> Option<Vec<Event>> {
    let cells = graph.objects.iter().filter_map(|it| it.object.cell());
    let words = cells.map(|it| it.word(0));
    // What other blocks had written by each turn is not known.
    if words.clone().any(|it| it.space == Space::Global) {
        return None;
    }
    let mut past = real.stopped.cluster_at_entry(real.blocks.clone());
    past.traced = words.collect();
    past.patience = 4;
    let rests = past.run(*steps);
    *steps = past.steps_left;
    rests.then_some(())?;
    for warp in &past.warps {
        let same = real.warp(warp.block, warp.index);
        let lanes = same.map_or(&[][..], |it| &it.lanes);
        let agrees = |lane: &Lane| is_alike(lane, &warp.lanes[lane.number() as usize], real, &past);
        (same.map_or(0, |it| it.live()) == warp.live() && lanes.iter().all(agrees)).then_some(())?;
    }
    for warp in &mut real.warps {
        let same = past.warp(warp.block, warp.index)?;
        warp.waits_passed = same.waits_passed;
        for lane in &mut warp.lanes {
            let retraced = same.lanes[lane.number() as usize].rest;
            if matches!(
                (lane.rest, retraced),
                (Rest::AtBarrier(_), Rest::AtBarrier(_))
            ) {
                lane.rest = retraced;
            }
        }
    }
    (real.passers, real.knows_passers) = (past.passers, true);
    (real.barrier_phases, real.mbarrier_phases) = (past.barrier_phases, past.mbarrier_phases);
    Some(past.events)
}

fn is_alike(real: &Lane, retraced: &Lane, now: &Cluster, past: &Cluster) -> bool {
    match (&real.cycle, &retraced.cycle, real.rest, retraced.rest) {
        (Some(real), Some(retraced), ..) => {
            let is_same = |at, bytes| now.memory.number(at, bytes) == past.memory.number(at, bytes);
            let mut polls = real.polls.iter();
            real.addresses.contains(&retraced.start.pc)
                && polls.all(|poll| {
                    let is_polled = retraced
                        .polls
                        .iter()
                        .any(|it| (it.at, it.kind) == (poll.at, poll.kind));
                    is_polled && (poll.value.is_none() || is_same(poll.at, poll.bytes))
                })
        }
        (None, None, Rest::AtBarrier(real), Rest::AtBarrier(retraced)) => real.pc == retraced.pc,
        // Which copy of its code a divided warp runs depends on who came first.
        (None, None, Rest::Gathering(_) | Rest::Joining, Rest::Gathering(_) | Rest::Joining) => {
            true
        }
        (None, None, Rest::AtCluster, Rest::AtCluster) => real.thread.pc == retraced.thread.pc,
        _ => false,
    }
}
