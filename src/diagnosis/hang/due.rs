//! Who would come to each object, if they could go on.

use super::graph::{Object, WaitGraph, WaitGroup};
use super::run::{BarrierId, Cell, Cluster, Effect, Event, Lane, Mode, Rest, Space, Stored, Warp};
use crate::model::INSTRUCTION_BYTES;

/// For one lane, and for all lanes of a block together.
const STEPS: u64 = 30_000;
const MOST_STEPS: u64 = 1_000_000;

/// Fills in [`Awaited::due`](super::graph::Awaited). Returns each group's next stores to global memory, by word.
pub fn find_due(cluster: &Cluster, graph: &mut WaitGraph) -> Vec<Vec<(u64, Stored)>> {
    let effects: Vec<_> = (graph.groups.iter())
        .map(|it| ahead(cluster, graph, it))
        .collect();
    for object in 0..graph.objects.len() {
        let is_due = |&group: &usize| comes(graph, object, &graph.groups[group], &effects[group]);
        graph.objects[object].due = (0..effects.len()).filter(is_due).collect();
    }
    let global = |event: &Event| match event.effect {
        Effect::Store(at, _, stored) if at.space == Space::Global => {
            Some((at.word(0).address, stored))
        }
        _ => None,
    };
    (effects.iter())
        .map(|it| it.iter().filter_map(global).collect())
        .collect()
}

/// What a group does once its waits pass.
fn ahead(cluster: &Cluster, graph: &WaitGraph, group: &WaitGroup) -> Vec<Event> {
    let (threads, mut events) = (&group.threads, Vec::new());
    let own = |warp: &&Warp| warp.block == threads.block && threads.lanes(warp.index) != 0;
    let share = MOST_STEPS / cluster.warps.len() as u64;
    let object = group.object.map(|it| graph.objects[it].object);
    for warp in cluster.warps.iter().filter(own) {
        let mut trial = cluster.without_warps();
        trial.mode = Mode::Due;
        let mut warp = warp.clone();
        warp.waits_passed = 0;
        let lanes = threads.lanes(warp.index);
        warp.lanes.retain(|lane| lane.stands_for & lanes != 0);
        for lane in &mut warp.lanes {
            if let Some(Object::Flag {
                ending: Some(ending),
                ..
            }) = object
            {
                let polls = lane.cycle.iter().flat_map(|it| &it.polls);
                for poll in polls.filter(|it| !it.is_mbarrier()) {
                    trial.memory.fill(poll.at, poll.bytes, ending.value());
                }
            }
            release(lane);
        }
        let steps = share.min(STEPS * warp.lanes.len() as u64);
        trial.warps.push(warp);
        trial.run(steps);
        events.append(&mut trial.events);
    }
    events
}

fn release(lane: &mut Lane) {
    lane.leave_cycle();
    if lane.rest == Rest::Joining {
        lane.thread.pc += INSTRUCTION_BYTES;
    }
    if !matches!(lane.rest, Rest::Lost | Rest::Exited) {
        lane.rest = Rest::Running;
    }
}

fn comes(graph: &WaitGraph, object: usize, group: &WaitGroup, effects: &[Event]) -> bool {
    let is_elsewhere = group.object != Some(object);
    let mut effects = effects.iter().map(|it| it.effect);
    match graph.objects[object].object {
        Object::Mbarrier { at, state, .. } => {
            let is_there = |it: &Effect| matches!(*it, Effect::Arrive(to, ..) | Effect::Copy(to, _) if to == at);
            // Where only bytes are missing, an arrival belongs to the next phase.
            let lacks_arrivals = state.is_none_or(|it| it.pending != 0);
            let first = effects.find(is_there);
            is_elsewhere && first.is_some_and(|it| lacks_arrivals || matches!(it, Effect::Copy(..)))
        }
        Object::Barrier { barrier_id, count } => {
            let is_member = barrier_id == BarrierId::Cluster
                || matches!(barrier_id, BarrierId::Barrier(block, _) if block == group.threads.block);
            is_elsewhere
                && is_member
                && (count == Some(0) || effects.any(|it| it == Effect::Meet(barrier_id)))
        }
        Object::Warp {
            block,
            warp,
            missing,
            ..
        } => block == group.threads.block && group.threads.lanes(warp) & missing != 0,
        Object::Flag {
            at, bytes, value, ..
        } => {
            let overlaps = |to: Cell, length: u32| {
                let end = |start: u64, length: u32| start.saturating_add(length.into());
                to.space == at.space
                    && to.address < end(at.address, bytes)
                    && at.address < end(to.address, length)
            };
            // One that only resets it is not due there.
            let resets = |to, stored| {
                to == at
                    && bytes <= 4
                    && value.is_some_and(|it| stored == Stored::Value(Some(it as u32)))
            };
            let sets = |it| matches!(it, Effect::Store(to, length, stored) if overlaps(to, length) && !resets(to, stored));
            is_elsewhere && effects.any(sets)
        }
        Object::Nothing => false,
    }
}
