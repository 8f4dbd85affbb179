//! The picture's sentences.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::groups::{Member, RankGroup, Standing};
use super::place::{describe, difference};
use super::rank::{Input, Reading};
use crate::text::{counted, file_name, thousands};

/// Of the groups beside the usual one.
const MOST_NAMED: usize = 3;
const MOST_RANGES: usize = 8;

impl Member {
    pub fn noun(&self) -> &'static str {
        match self.report.reading {
            Reading::NodeFailed(_) => "node",
            _ if self.report.kind == Input::Dump => "dump",
            _ if self.report.is_file() => "record",
            _ => "rank",
        }
    }

    /// "rank 517", else its pid or its file.
    pub fn name(&self) -> String {
        let report = &self.report;
        match (self.rank, &report.reading) {
            (Some(rank), _) => format!("rank {rank}"),
            (None, Reading::Missing) => "a rank".to_owned(),
            (None, _) if report.is_file() => file_name(report.input.as_ref()),
            (None, _) => report.input.clone(),
        }
    }

    /// "rank 517 on node65"
    pub fn name_and_host(&self) -> String {
        let name = self.name();
        match self
            .report
            .host
            .as_ref()
            .filter(|it| self.rank.is_some() || !name.contains(*it))
        {
            Some(host) => format!("{name} on {host}"),
            None => name,
        }
    }
}

/// "0-516, 518-1023". Empty unless each has a number.
pub fn ranges<'a>(members: impl Iterator<Item = &'a Member>) -> String {
    let mut ranks = members
        .map(|it| it.rank)
        .collect::<Option<Vec<_>>>()
        .unwrap_or_default();
    ranks.sort_unstable();
    let mut runs = ranks.chunk_by(|a, b| b - a <= 1);
    let run = |run: &[u32]| match (run[0], run[run.len() - 1]) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    };
    let mut texts = Vec::from_iter(runs.by_ref().take(MOST_RANGES).map(run));
    texts.extend(runs.next().map(|_| "…".to_owned()));
    texts.join(", ")
}

/// Gives each group its `title`, `who` and `ranges`.
pub fn name_groups(groups: &mut [RankGroup], members: &[Member]) {
    let places = Vec::from_iter(groups.iter().map(|it| describe(&it.place).0));
    let mut alike = FxHashMap::<_, Vec<usize>>::default();
    (0..groups.len()).for_each(|at| alike.entry(&places[at]).or_default().push(at));
    for at in 0..groups.len() {
        let group = &groups[at];
        let first = &members[group.members[0]];
        let mut twins = alike[&places[at]].iter().map(|&it| &groups[it].place);
        let through = twins
            .find(|it| **it != group.place)
            .and_then(|it| difference(&group.place, it));
        let mut title = match (group.standing, &group.gpu) {
            (Standing::Missing, _) => "Missing".to_owned(),
            (Standing::NodeFailed, _) => "Did not answer".to_owned(),
            (Standing::Failed, _) => "Cannot be read".to_owned(),
            (Standing::Pending, _) => "Still being read".to_owned(),
            _ if let Input::Record { has_faulted } = first.report.kind => if has_faulted {
                "A fault, with no dump"
            } else {
                "No dump"
            }
            .to_owned(),
            (_, Some(gpu)) if first.report.stack.is_empty() => gpu.clone(),
            (_, None) if first.report.stack.is_empty() => {
                "No kernel is running on the GPU".to_owned()
            }
            (_, gpu) => {
                let gpu = gpu.as_ref().map(|it| format!(" (GPU: {it})"));
                format!(
                    "{}{}{}",
                    places[at],
                    through.unwrap_or_default(),
                    gpu.unwrap_or_default()
                )
            }
        };
        if let Some((own, usual)) = group.behind {
            title += &format!(
                ", after {} where the rest have launched {}",
                counted(own, "collective"),
                thousands(usual)
            );
        }
        let ranges = ranges(group.members.iter().map(|&it| &members[it]));
        let who = match group.members.len() {
            1 => first.name_and_host(),
            2..=4 if !ranges.is_empty() && group.standing == Standing::Missing => {
                format!("ranks {ranges}")
            }
            count => counted(count as u64, first.noun()),
        };
        (groups[at].title, groups[at].who, groups[at].ranges) = (title, who, ranges);
    }
}

fn clause(group: &RankGroup, members: &[Member], is_first_fault: bool) -> String {
    let RankGroup { who, title, .. } = group;
    let verb = |one, many| if group.members.len() == 1 { one } else { many };
    match group.standing {
        Standing::Missing => format!("{who} {} missing", verb("is", "are")),
        Standing::NodeFailed => format!("{who} did not answer"),
        Standing::Failed => format!("{who} cannot be read"),
        Standing::Pending => format!("{who} {} still being read", verb("is", "are")),
        _ if is_first_fault && group.members.len() == 1 => format!("{who} failed first: {title}"),
        _ if is_first_fault => {
            let first = members[group.members[0]].name_and_host();
            format!("{who} failed, {first} first: {title}")
        }
        _ if members[group.members[0]].report.stack.is_empty() => format!("{who}: {title}"),
        _ if group.waits => format!("{who} {} {title}", verb("waits", "wait")),
        _ => format!("{who} {} {title}", verb("is", "are")),
    }
}

/// Whether one dump with a fault is known to be earlier than all the others that have one.
fn has_first_fault(groups: &[RankGroup], members: &[Member]) -> bool {
    let faulted = groups.iter().filter(|it| it.standing == Standing::Faulted);
    let times = faulted
        .flat_map(|it| &it.members)
        .map(|&it| members[it].report.time());
    let mut times = times.collect::<Option<Vec<_>>>().unwrap_or_default();
    times.sort_unstable();
    matches!(times[..], [first, second, ..] if first < second)
}

/// "1,023 ranks wait in `all_reduce` at train.py:88; rank 517 on node65 is in `read` at loader.py:31"
pub fn headline(groups: &[RankGroup], usual: Option<usize>, members: &[Member]) -> String {
    let is_loud = |at: &usize| groups[*at].standing <= Standing::Faulted;
    let mut order = Vec::from_iter(0..groups.len());
    order.sort_by_key(|at| (!is_loud(at), !is_loud(at) && Some(*at) != usual));
    // One last group is as short to name as to count.
    let named = if order.len() <= MOST_NAMED + 2 {
        order.len()
    } else {
        MOST_NAMED + 1
    };
    let first_fault = groups
        .iter()
        .position(|it| it.standing == Standing::Faulted);
    let first_fault = first_fault.filter(|_| has_first_fault(groups, members));
    let clause = |&at: &usize| clause(&groups[at], members, Some(at) == first_fault);
    let mut clauses = Vec::from_iter(order[..named].iter().map(clause));
    if let rest @ [first, ..] = &order[named..] {
        let count: usize = rest.iter().map(|&it| groups[it].members.len()).sum();
        let noun = format!("more {}", members[groups[*first].members[0]].noun());
        clauses.push(format!(
            "{} are in {} other places",
            counted(count as u64, &noun),
            thousands(rest.len() as u64)
        ));
    }
    clauses.join("; ")
}

/// "0.21 ms", "1,480 ms"
pub fn milliseconds(time: Duration) -> String {
    match time.as_millis() {
        0..10 => format!("{:.2} ms", time.as_secs_f64() * 1e3),
        whole => format!("{} ms", thousands(whole as u64)),
    }
}

/// "2026-03-01 14:05:09", of a time since 1970.
pub fn utc_time(time: Duration) -> String {
    let time = i64::try_from(time.as_secs())
        .ok()
        .and_then(|it| chrono::DateTime::from_timestamp(it, 0));
    time.map(|it| it.naive_utc().to_string())
        .unwrap_or_default()
}
