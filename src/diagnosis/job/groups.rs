//! Ranks that are in the same place, with the likeliest cause first.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::place::{Place, common_part, describe, from_main, place_of};
use super::rank::{GpuReport, Input, RankReport, Reading};

#[derive(Clone, Debug)]
pub struct Member {
    pub report: Arc<RankReport>,
    pub rank: Option<u32>,
    /// Its place among the picture's groups.
    pub group: usize,
}

/// In the order of suspicion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Standing {
    Missing,
    Faulted,
    /// It has launched fewer collectives than the rest.
    Behind,
    /// Its kernel waits for something that no other rank can give.
    Stuck,
    NodeFailed,
    Read,
    Failed,
    Pending,
}

#[derive(Clone, Debug)]
pub struct RankGroup {
    /// Dumps are in the order of their times.
    pub members: Vec<usize>,
    pub standing: Standing,
    pub(super) place: Place,
    /// Their kernels and waits, or that those are not known.
    pub gpu: Option<String>,
    /// Their collectives, and the others'.
    pub behind: Option<(u64, u64)>,
    /// "in `read` at loader.py:31", or a dump's signature.
    pub title: String,
    /// For other ranks, or for a GPU.
    pub waits: bool,
    /// "rank 517 on node65", "1,023 ranks".
    pub who: String,
    /// "0-516, 518-1023".
    pub ranges: String,
}

/// The groups, and which of them is the usual one.
pub fn group(members: &mut [Member]) -> (Vec<RankGroup>, Option<usize>) {
    let (places, chosen) = vote(members);
    let usual_count = usual_collectives(members);
    let (mut known, mut groups) = (FxHashMap::default(), Vec::<RankGroup>::new());
    for (index, (member, place)) in members.iter().zip(chosen).enumerate() {
        let report = &*member.report;
        let behind = report
            .collectives
            .zip(usual_count)
            .filter(|(own, usual)| own < usual);
        let (standing, gpu) = (standing(report, behind.is_some()), gpu_place(report));
        let at = *known
            .entry((standing, place, gpu, behind, report.kind))
            .or_insert_with(|| {
                groups.push(RankGroup {
                    members: Vec::new(),
                    place: places[place].clone(),
                    gpu: gpu.map(str::to_owned),
                    waits: describe(&places[place]).1,
                    title: String::new(),
                    who: String::new(),
                    ranges: String::new(),
                    standing,
                    behind,
                });
                groups.len() - 1
            });
        groups[at].members.push(index);
    }
    for group in &mut groups {
        group
            .members
            .sort_by_key(|&it| (members[it].report.order_in_time(), members[it].rank));
        restore_line(group, members);
    }
    let first = |it: &RankGroup| &members[it.members[0]];
    let size = |it: &RankGroup| {
        let was_read = first(it).report.reading == Reading::Done;
        (
            was_read,
            it.members.len(),
            it.standing,
            it.waits,
            Reverse((first(it).rank, it.members[0])),
        )
    };
    let usual_one = groups
        .iter()
        .max_by_key(|it| size(it))
        .map(|it| it.members[0]);
    let is_usual = |it: &RankGroup| Some(it.members[0]) == usual_one;
    // The first fault is the cause. Of the others, the rank that differs usually is.
    groups.sort_by_key(|it| {
        let time = (it.standing == Standing::Faulted).then(|| first(it).report.order_in_time());
        (
            it.standing,
            time,
            is_usual(it),
            it.members.len(),
            it.waits,
            first(it).rank,
        )
    });
    for (index, group) in groups.iter().enumerate() {
        group
            .members
            .iter()
            .for_each(|&it| members[it].group = index);
    }
    let usual = groups.iter().position(is_usual);
    (groups, usual)
}

/// Each rank takes, of the places that it was seen in, the one where most ranks were seen.
fn vote(members: &[Member]) -> (Vec<Place>, Vec<usize>) {
    let (mut numbers, mut votes) = (FxHashMap::<Place, usize>::default(), Vec::new());
    let mut candidates_of = |member: &Member| {
        let report = &member.report;
        let stacks = std::iter::once(&report.stack).chain(&report.other_stacks);
        let stacks = stacks.filter(|_| report.reading == Reading::Done);
        let mut places = Vec::from_iter(stacks.map(|it| place_of(it, report.is_asleep)));
        if places.len() != 1 {
            // The last wins a tie.
            places.push(common_part(&places));
        }
        let mut own = Vec::new();
        for place in places {
            let next = numbers.len();
            let number = *numbers.entry(place).or_insert(next);
            votes.resize(numbers.len(), 0);
            votes[number] += usize::from(!own.contains(&number));
            own.push(number);
        }
        own
    };
    let candidates = Vec::from_iter(members.iter().map(&mut candidates_of));
    let mut places = vec![Place::new(); numbers.len()];
    numbers
        .into_iter()
        .for_each(|(place, number)| places[number] = place);
    let best = |own: &Vec<usize>| own.iter().copied().max_by_key(|&it| votes[it]).unwrap_or(0);
    (places, candidates.iter().map(best).collect())
}

/// A running rank's line is not compared, but is shown where all looks agree on it.
fn restore_line(group: &mut RankGroup, members: &[Member]) {
    let depth = group.place.len().saturating_sub(1);
    let Some(source) = group.place.last_mut().and_then(|it| it.source.as_mut()) else {
        return;
    };
    if source.line == 0 {
        let reports = group.members.iter().map(|&it| &members[it].report);
        let stacks = reports.flat_map(|it| std::iter::once(&it.stack).chain(&it.other_stacks));
        let line = |stack: &Vec<_>| Some(from_main(stack).get(depth)?.source.as_ref()?.line);
        let agreed = stacks.map(line).reduce(|a, b| a.filter(|_| a == b));
        source.line = agreed.flatten().unwrap_or(0);
    }
}

/// The count that at least half of the recorded ranks have. The stages of a pipeline have none.
fn usual_collectives(members: &[Member]) -> Option<u64> {
    let mut counts = Vec::from_iter(members.iter().filter_map(|it| it.report.collectives));
    counts.sort_unstable();
    let commonest = counts.chunk_by(|a, b| a == b).max_by_key(|it| it.len())?;
    (2 * commonest.len() >= counts.len()).then_some(commonest[0])
}

fn standing(report: &RankReport, is_behind: bool) -> Standing {
    match (&report.reading, report.gpu()) {
        (Reading::Missing, _) => Standing::Missing,
        (Reading::NodeFailed(_), _) => Standing::NodeFailed,
        (Reading::Pending, _) => Standing::Pending,
        (Reading::Failed(_), _) => Standing::Failed,
        (_, Some(GpuReport { is_fault: true, .. })) => Standing::Faulted,
        _ if report.kind == (Input::Record { has_faulted: true }) => Standing::Faulted,
        _ if is_behind => Standing::Behind,
        (
            _,
            Some(GpuReport {
                is_stuck_alone: true,
                ..
            }),
        ) => Standing::Stuck,
        _ => Standing::Read,
    }
}

fn gpu_place(report: &RankReport) -> Option<&str> {
    match report.gpu.as_ref()? {
        Ok(gpu) => Some(gpu.place.as_str()).filter(|it| !it.is_empty()),
        Err(_) => Some("not read"),
    }
}
