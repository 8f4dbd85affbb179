//! From a cluster that has been looked at to its [`WaitGraph`].

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::ending::{Endings, LaneAt};
use super::graph::{Awaited, Object, Status, Threads, WaitGraph, WaitGroup};
use super::groups::is_wrapper;
use super::run::{
    Barrier, BarrierId, Cluster, Cycle, Lane, Location, Poll, PollKind, Rest, Space, StoppedKernel,
    Warp,
};
use crate::model::Frame;

/// What the graphs of one kernel share.
#[derive(Default)]
pub struct GraphBuilder {
    endings: Endings,
    calls: FxHashMap<Location, Rc<[Frame]>>,
}

/// What one lane does.
#[derive(Clone)]
struct Doing {
    location: Location,
    object: Option<Object>,
    may_give_up: bool,
}

impl GraphBuilder {
    /// The frames of a location that are the user's. Without any, those that have a line.
    pub fn calls(&mut self, stopped: &StoppedKernel, location: &Location) -> Rc<[Frame]> {
        if let Some(known) = self.calls.get(location) {
            return known.clone();
        }
        let mut frames = stopped.frames(location);
        frames.retain(|it| it.source.is_some());
        let is_users = |it: &Frame| !it.source.as_ref().is_some_and(is_wrapper);
        if frames.iter().any(is_users) {
            frames.retain(is_users);
        }
        frames.iter_mut().for_each(|it| it.address = 0);
        frames.dedup_by(|a, b| a.source == b.source);
        (self.calls.entry(location.clone()).or_insert(frames.into())).clone()
    }

    pub fn of(&mut self, cluster: &Cluster) -> WaitGraph {
        let mut graph = WaitGraph {
            blocks: cluster.blocks.clone(),
            groups: Vec::new(),
            objects: Vec::new(),
            status: Status::Stuck,
            polled: Vec::new(),
        };
        for (index, warp) in cluster.warps.iter().enumerate() {
            // Lanes that poll together, each its own word, go by the first one's.
            let mut seen: Vec<(Location, usize)> = Vec::new();
            for (at, lane) in warp.lanes.iter().enumerate() {
                if lane.rest == Rest::Exited {
                    continue;
                }
                let doing = self.doing(cluster, (index, at));
                graph.weigh(lane, doing.object);
                let is_flag = matches!(doing.object, Some(Object::Flag { .. }));
                let known = seen.iter().find(|it| is_flag && it.0 == doing.location);
                let group = match known {
                    Some(&(_, group)) => group,
                    None => self.group(&mut graph, cluster.stopped, warp, &doing),
                };
                seen.extend((is_flag && known.is_none()).then_some((doing.location, group)));
                graph.groups[group].threads.add(warp.index, lane.stands_for);
            }
        }
        if graph.objects.is_empty() {
            graph.status = Status::Runs;
        }
        (0..graph.objects.len()).for_each(|object| graph.count(cluster, object));
        graph
    }

    fn group(
        &mut self,
        graph: &mut WaitGraph,
        stopped: &StoppedKernel,
        warp: &Warp,
        doing: &Doing,
    ) -> usize {
        let object = doing.object.map(|object| {
            let known = graph.objects.iter().position(|it| it.object == object);
            known.unwrap_or_else(|| {
                graph.objects.push(Awaited {
                    object,
                    expected: None,
                    pending: None,
                    due: Vec::new(),
                });
                graph.objects.len() - 1
            })
        });
        let calls = self.calls(stopped, &doing.location);
        let is_same = |it: &WaitGroup| {
            (it.threads.block, it.object) == (warp.block, object)
                && (Rc::ptr_eq(&it.calls, &calls) || it.calls == calls)
        };
        graph.groups.iter().position(is_same).unwrap_or_else(|| {
            let mut places = doing.location.calls.iter().chain([&doing.location.pc]);
            let loops = |&pc| (stopped.locate(pc)).is_some_and(|(code, at)| code.is_in_loop(at));
            graph.groups.push(WaitGroup {
                threads: Threads::of(warp.block),
                calls,
                object,
                is_in_loop: object.is_none() && places.any(loops),
                may_give_up: doing.may_give_up,
            });
            graph.groups.len() - 1
        })
    }

    fn doing(&mut self, cluster: &Cluster, (index, at): LaneAt) -> Doing {
        let (warp, lane) = (&cluster.warps[index], &cluster.warps[index].lanes[at]);
        let (here, runs) = (Location::of(&lane.thread), (lane.origin.clone(), None));
        let (location, object) = match (&lane.cycle, lane.rest) {
            (Some(cycle), _) => {
                let poller = poller(cluster, cycle).unwrap_or((index, at));
                self.polling(cluster, poller).unwrap_or(runs)
            }
            (_, Rest::AtBarrier(barrier)) => (here.with(barrier.pc), Some(barrier.object(warp))),
            (_, Rest::AtCluster) => (here, Some(CLUSTER)),
            (_, Rest::Gathering(mask)) => gathering(cluster, warp, lane, mask),
            (_, Rest::Joining) if !warp.lanes.iter().any(Lane::is_free) => {
                let missing =
                    warp.lanes_where(|it| !matches!(it.rest, Rest::Joining | Rest::Exited));
                let object = warp_object(warp, warp.live(), missing, "the end of a branch");
                (here, Some(object))
            }
            _ => runs,
        };
        let gives_up = |it: &Rc<Cycle>| it.may_give_up;
        Doing {
            location,
            object,
            may_give_up: lane.cycle.as_ref().is_some_and(gives_up),
        }
    }

    /// `None` for a loop that only looks like a wait.
    fn polling(&mut self, cluster: &Cluster, lane: LaneAt) -> Option<(Location, Option<Object>)> {
        let cycle = cluster.warps[lane.0].lanes[lane.1].cycle.as_ref()?;
        let Some(strongest) = cycle.polls.iter().map(|it| it.kind).max() else {
            return (cycle.is_exact()).then(|| (cycle.start.clone(), Some(Object::Nothing)));
        };
        let mut polls: Vec<&Poll> = cycle.polls.iter().collect();
        polls.retain(|it| it.kind != PollKind::Plain || strongest == PollKind::Plain);
        // A flag to give up by is mostly looked at inside the loop, and is often the host's.
        if polls.len() > 1 {
            polls.sort_by_cached_key(|it| {
                let calls = self.calls(cluster.stopped, &it.location);
                let lines = calls
                    .iter()
                    .rev()
                    .filter_map(|it| Some(it.source.as_ref()?.line));
                (!it.is_mbarrier(), it.value.is_none(), Vec::from_iter(lines))
            });
        }
        let first = polls[0];
        if let PollKind::Mbarrier(parity) = first.kind {
            let (at, state) = (first.at, cluster.memory.mbarrier(first.at));
            let object = Object::Mbarrier { at, parity, state };
            return Some((first.location.clone(), Some(object)));
        }
        let mut endings = polls
            .iter()
            .map(|it| (*it, self.endings.of(cluster, lane, cycle, it)));
        let ended = endings.find(|(_, ending)| ending.is_some());
        let (poll, ending) =
            ended.or((cycle.is_exact() || first.value.is_none()).then_some((first, None)))?;
        // With a deadline or a count, a plain load of global memory is more likely of data.
        let is_data = poll.kind == PollKind::Plain && poll.at.space == Space::Global;
        let flag = Object::Flag {
            at: poll.at,
            bytes: poll.bytes,
            value: poll.value,
            ending,
            is_lock: poll.kind == PollKind::Lock,
        };
        (cycle.is_exact() || !is_data).then(|| (poll.location.clone(), Some(flag)))
    }
}

const CLUSTER: Object = Object::Barrier {
    barrier_id: BarrierId::Cluster,
    count: Some(0),
};

impl Barrier {
    fn object(self, warp: &Warp) -> Object {
        Object::Barrier {
            barrier_id: BarrierId::Barrier(warp.block, self.id),
            count: self.count,
        }
    }
}

/// One thread can poll for all the others of its loop, and hand the value on.
fn poller(cluster: &Cluster, cycle: &Cycle) -> Option<LaneAt> {
    let is_strong = |it: &Cycle| it.polls.iter().any(|poll| poll.kind != PollKind::Plain);
    if !cycle.meets || is_strong(cycle) {
        return None;
    }
    let polls_for_it = |lane: &Lane| {
        (lane.cycle.as_ref()).is_some_and(|it| {
            let is_better = is_strong(it) || (cycle.polls.is_empty() && !it.polls.is_empty());
            it.meets && is_better && it.addresses.contains(&cycle.start.pc)
        })
    };
    let mut warps = cluster.warps.iter().enumerate();
    warps.find_map(|(index, warp)| Some((index, warp.lanes.iter().position(polls_for_it)?)))
}

fn warp_object(warp: &Warp, mask: u32, missing: u32, purpose: &'static str) -> Object {
    Object::Warp {
        block: warp.block,
        warp: warp.index,
        mask,
        missing,
        purpose,
    }
}

/// Lanes that gather their warp for a barrier wait at that barrier.
fn gathering(cluster: &Cluster, warp: &Warp, lane: &Lane, mask: u32) -> (Location, Option<Object>) {
    let (stopped, here) = (cluster.stopped, Location::of(&lane.thread));
    let missing = mask & warp.live() & !warp.lanes_in(cluster.partners(warp, lane));
    let purpose = stopped.locate(here.pc).and_then(|(code, sync)| {
        let index = code.gathered_for(sync)?;
        let location = here.with(code.function.address_of(index));
        let line = |location| Some(stopped.frames(location).last()?.source.clone());
        (code.is_collective(sync) || line(&location) == line(&here))
            .then_some((code, index, location))
    });
    let Some((code, index, location)) = purpose else {
        return (here, Some(warp_object(warp, mask, missing, "`__syncwarp`")));
    };
    let object = match code.opcode(index) {
        "BAR" => cluster.barrier_ahead(warp, lane, index).object(warp),
        "SHFL" => warp_object(warp, mask, missing, "a shuffle"),
        "VOTE" | "VOTEU" | "MATCH" => warp_object(warp, mask, missing, "a vote"),
        "REDUX" | "CREDUX" => warp_object(warp, mask, missing, "a reduction"),
        "ELECT" => warp_object(warp, mask, missing, "an election"),
        _ => CLUSTER,
    };
    (location, Some(object))
}

impl WaitGraph {
    /// Takes one lane into the graph's status.
    fn weigh(&mut self, lane: &Lane, object: Option<Object>) {
        let polls = lane.cycle.iter().flat_map(|it| &it.polls);
        let has_mbarrier = polls.clone().any(Poll::is_mbarrier);
        let mut status = object.map_or(Status::Runs, |_| Status::Stuck);
        if !has_mbarrier && lane.cycle.as_ref().is_some_and(|it| it.is_bounded) {
            status = status.max(Status::Bounded);
        }
        // Beside an mbarrier, a flag is one to give up by.
        for poll in polls.filter(|it| it.is_mbarrier() || !has_mbarrier) {
            if poll.value.is_none() {
                status = status.max(Status::Unreadable);
            } else if poll.at.space == Space::Global {
                status = status.max(Status::StuckUnlessWritten);
                let words = 0..poll.bytes.div_ceil(4) as usize;
                self.polled.extend(words.map(|it| poll.at.word(it).address));
            }
        }
        self.status = self.status.max(status);
    }

    fn count(&mut self, cluster: &Cluster, object: usize) {
        let waiting = self.waiting_for(object).map(|it| it.1.threads.count());
        let waiting: u32 = waiting.sum();
        let awaited = &mut self.objects[object];
        (awaited.expected, awaited.pending) = match awaited.object {
            Object::Mbarrier { state, .. } => {
                let state = state.filter(|it| it.is_sound());
                state.map(|it| (it.expected, it.pending)).unzip()
            }
            Object::Barrier {
                barrier_id,
                count: Some(0),
            } => {
                let live = cluster
                    .members(barrier_id)
                    .map(|it| it.live().count_ones())
                    .sum();
                (Some(live), Some(u32::saturating_sub(live, waiting)))
            }
            Object::Barrier { barrier_id, count } => {
                let come = cluster
                    .passers_at(barrier_id)
                    .map(|passers| passers + waiting);
                (
                    count,
                    count.zip(come).map(|(all, come)| all.saturating_sub(come)),
                )
            }
            Object::Warp { mask, missing, .. } => {
                (Some(mask.count_ones()), Some(missing.count_ones()))
            }
            Object::Flag { .. } | Object::Nothing => (None, None),
        };
    }
}
