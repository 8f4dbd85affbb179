//! The value that would end a polling loop. Likely ones are put in, and the loop is run on each.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::Ending;
use super::run::{Cluster, Cycle, Mode, Poll};

/// For each lane of a trial, and for all together.
const STEPS: u64 = 20_000;
const MOST_STEPS: u64 = 60_000;

/// By the poll's instruction, its value, and the numbers that it is compared with.
#[derive(Default)]
pub struct Endings(FxHashMap<(u64, Option<u64>, Vec<u32>), Option<Ending>>);

/// A lane of a cluster, by the places of its warp and of itself.
pub type LaneAt = (usize, usize);

impl Endings {
    pub fn of(
        &mut self,
        cluster: &Cluster,
        lane: LaneAt,
        cycle: &Cycle,
        poll: &Poll,
    ) -> Option<Ending> {
        let key = (poll.location.pc, poll.value, cycle.operands.clone());
        *(self.0.entry(key)).or_insert_with(|| {
            // A loop can want several flags at once.
            let alike = cycle.polls.iter().filter(|it| it.kind == poll.kind);
            let alike: Vec<_> = alike.collect();
            search(cluster, lane, cycle, &[poll])
                .or_else(|| (alike.len() > 1).then(|| search(cluster, lane, cycle, &alike))?)
        })
    }
}

/// What a lane does with one value.
struct Trial {
    visited: FxHashSet<u64>,
    /// The circle that it comes to, if that polls the same.
    again: Option<Rc<Cycle>>,
    /// Memory was written, or a barrier passed.
    has_acted: bool,
}

fn search(cluster: &Cluster, (warp, at): LaneAt, cycle: &Cycle, polls: &[&Poll]) -> Option<Ending> {
    let (mut base, mut lane) = (cluster.without_warps(), (warp, at));
    if cycle.meets {
        base.warps.clone_from(&cluster.warps);
    } else {
        base.warps = vec![cluster.warps[warp].only(at)];
        lane = (0, 0);
    }
    let poll = polls[0];
    let (now, bits) = (poll.value.unwrap_or(0), 8 * poll.bytes.min(8));
    let cut = |value: u64| value << (64 - bits) >> (64 - bits);
    base.mode = Mode::Ahead;
    base.patience = 2;
    base.lanes_mut().for_each(|it| {
        it.leave_cycle();
        it.was_waiting = false;
    });
    base.warps[lane.0].lanes[lane.1].visited = Some(cycle.addresses.clone());
    let steps = (STEPS * base.lanes().count() as u64).min(MOST_STEPS);
    let run = |value: Option<u64>| {
        let mut trial = base.clone();
        for (poll, value) in polls.iter().filter_map(|it| Some((it, value?))) {
            trial.memory.fill(poll.at, poll.bytes, value);
        }
        let version = trial.memory.version;
        trial.run(steps);
        let own = trial.warps[lane.0].lanes.swap_remove(lane.1);
        let is_same = |it: &Poll| (it.location.pc, it.at) == (poll.location.pc, poll.at);
        Trial {
            visited: own.visited.unwrap_or_default(),
            again: own.cycle.filter(|it| it.polls.iter().any(is_same)),
            has_acted: trial.memory.version != version
                || trial.warps[lane.0].waits_passed != base.warps[lane.0].waits_passed,
        }
    };
    // A loop that ends by itself would end on any value.
    let usual = Some(run(None)).filter(|it| it.again.is_some())?.visited;
    let ends = |value: u64| {
        let trial = run(Some(value));
        let mut new = trial.visited.iter().filter(|it| !usual.contains(it));
        match &trial.again {
            None => new.next().is_some(),
            // It has done its work, and waits for its next turn.
            Some(again) if trial.has_acted => new.any(|it| !again.addresses.contains(it)),
            // It passes the poll in each turn of an outer loop.
            Some(again) => cycle.is_exact() && again.is_bounded && new.next().is_some(),
        }
    };
    let named = cycle.operands.iter().map(|&it| u64::from(it));
    let near = named.flat_map(|it| [it, it + 1, it.wrapping_sub(1), it << 32 | now & 0xffff_ffff]);
    let sign = 1 << (bits - 1);
    let common = [
        0,
        1,
        now.wrapping_add(1),
        sign,
        now ^ sign,
        sign - 1,
        u64::MAX,
    ];
    let mut values: Vec<_> = near.chain(common).map(cut).collect();
    values.retain(|&it| Some(it) != poll.value);
    // A count goes up.
    values.sort_unstable_by_key(|it| cut(it.wrapping_sub(now)));
    values.dedup();
    let first = values.iter().position(|&it| ends(it))?;
    let value = values[first];
    Some(match first {
        0 if poll.value.is_some() && values.iter().all(|&it| ends(it)) => Ending::AnyOther(value),
        _ if [1, 2, value]
            .into_iter()
            .all(|more| ends(cut(value.wrapping_add(more))))
            && poll.bytes <= 8 =>
        {
            Ending::AtLeast(value)
        }
        _ => Ending::Exactly(value),
    })
}
