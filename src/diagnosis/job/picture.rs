//! The ranks' reports, merged.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::groups::{Member, RankGroup, group};
use super::numbers::{Coverage, numbers};
use super::rank::{Input, RankReport, Reading};
use super::tree::{TreeRow, tree};
use super::words::{headline, milliseconds, name_groups};
use crate::text::{counted, natural_order, thousands};

/// Of the different things that readings lack.
const MOST_NOTES: usize = 6;

#[derive(Debug, Default)]
pub struct Picture {
    /// Those that were given, in their order, then the missing ones.
    pub members: Vec<Member>,
    /// The likeliest cause first.
    pub groups: Vec<RankGroup>,
    /// The largest group.
    pub usual: Option<usize>,
    pub headline: String,
    pub tree: Vec<TreeRow>,
    /// Each node's name and its members. Those without a node come first, under an empty name.
    pub nodes: Vec<(String, Vec<usize>)>,
    /// What could not be read, and why.
    pub notes: Vec<String>,
    /// For how long the ranks were stopped. Empty for dumps.
    pub cost: String,
}

impl Picture {
    pub fn merge(mut reports: Vec<Arc<RankReport>>, coverage: Coverage) -> Self {
        drop_bystanders(&mut reports, coverage);
        let is_rank = |it: &RankReport| !matches!(it.reading, Reading::NodeFailed(_));
        let ranks = Vec::from_iter(
            reports
                .iter()
                .filter(|it| is_rank(it))
                .map(|it| &it.process),
        );
        let numbers = numbers(&ranks, coverage);
        let member = |report, rank| Member {
            report,
            rank,
            group: 0,
        };
        let mut given = numbers.ranks.iter().copied();
        let mut members = Vec::from_iter(reports.into_iter().map(|report| {
            let rank = is_rank(&report).then(|| given.next()).flatten().flatten();
            member(report, rank)
        }));
        members.extend(numbers.missing.iter().map(|&rank| {
            let report = RankReport {
                input: rank.map_or("a rank".to_owned(), |it| format!("rank {it}")),
                reading: Reading::Missing,
                ..RankReport::default()
            };
            member(Arc::new(report), rank)
        }));
        let (mut groups, usual) = group(&mut members);
        name_groups(&mut groups, &members);
        let mut notes = notes(&members);
        let elsewhere = counted(numbers.elsewhere as u64, "more rank");
        match coverage {
            _ if numbers.elsewhere == 0 => {}
            Coverage::OneMachine => {
                notes.push(format!("The job has {elsewhere} on other machines."))
            }
            _ => notes.push(format!("The job has {elsewhere} than were seen.")),
        }
        if numbers.has_repeats && coverage != Coverage::Some {
            notes.push("Some ranks have the same number, so several programs run here. A step can be named alone, as in 4711.0.".to_owned());
        }
        Self {
            headline: headline(&groups, usual, &members),
            tree: tree(&groups, &members),
            nodes: nodes(&members),
            cost: cost(&members),
            members,
            groups,
            usual,
            notes,
        }
    }

    pub fn is_odd(&self, member: &Member) -> bool {
        Some(member.group) != self.usual
    }

    /// What the GPU of the likeliest cause is doing, where the headline has only its place.
    pub fn gpu_findings(&self) -> impl Iterator<Item = String> {
        let firsts = self
            .groups
            .iter()
            .take(1)
            .map(|it| &self.members[it.members[0]]);
        firsts.filter_map(|member| {
            let gpu = member.report.gpu().filter(|it| !it.place.is_empty())?;
            Some(format!("{}: {}", member.name_and_host(), gpu.headline))
        })
    }

    /// Whether each member has every word. A number is a rank or a pid, and `4-7` some ranks.
    pub fn matching(&self, filter: &str) -> Vec<bool> {
        let mut matches = vec![true; self.members.len()];
        for word in filter.to_lowercase().split_whitespace() {
            let has = |text: &str| text.to_lowercase().contains(word);
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            let numbers = first.parse::<u32>().ok().zip(last.parse().ok());
            let in_titles = Vec::from_iter(self.groups.iter().map(|it| has(&it.title)));
            for (
                is_match,
                Member {
                    report,
                    rank,
                    group,
                },
            ) in matches.iter_mut().zip(&self.members)
            {
                *is_match &= match numbers {
                    Some((first, last)) => {
                        rank.is_some_and(|it| (first..=last).contains(&it))
                            || (first > 0
                                && (first, last) == (report.process.pid, report.process.pid))
                    }
                    None => {
                        let file = report.input.rsplit('/').next();
                        let texts = [file, report.host.as_deref(), report.error()];
                        in_titles[*group] || word == "rank" || texts.into_iter().flatten().any(has)
                    }
                };
            }
        }
        matches
    }

    /// The members, by rank and then by node.
    pub fn by_rank(&self) -> Vec<&Member> {
        let mut all = Vec::from_iter(
            self.nodes
                .iter()
                .flat_map(|it| &it.1)
                .map(|&it| &self.members[it]),
        );
        all.sort_by_key(|it| (it.rank.is_none(), it.rank));
        all
    }
}

fn drop_bystanders(reports: &mut Vec<Arc<RankReport>>, coverage: Coverage) {
    let numbered = reports
        .iter()
        .map(|it| &it.process)
        .filter(|it| !it.numberings.is_empty());
    let numbered = Vec::from_iter(numbered);
    if coverage != Coverage::Some && !numbered.is_empty() {
        // A process that hides its number, such as an sshd, is no rank where none is absent.
        let has_sizes = numbered.iter().all(|it| it.numberings[0].size.is_some());
        if has_sizes && numbers(&numbered, coverage).missing.is_empty() {
            reports.retain(|it| !it.process.numberings.is_empty() || it.process.pid == 0);
        }
    }
    if reports.iter().any(|it| !it.process.numberings.is_empty()) {
        reports.retain(|it| !it.process.is_guess);
    }
    // A dump that has been renamed is known for a record's only once it has been read.
    let process = |it: &RankReport| (it.host.clone(), it.process.pid);
    let dumps = reports.iter().filter(|it| it.kind == Input::Dump);
    let dumped = HashSet::<_>::from_iter(dumps.map(|it| process(it)));
    reports.retain(|it| !matches!(it.kind, Input::Record { .. }) || !dumped.contains(&process(it)));
}

fn nodes(members: &[Member]) -> Vec<(String, Vec<usize>)> {
    let mut nodes = BTreeMap::<&str, Vec<usize>>::new();
    for (index, member) in members.iter().enumerate() {
        nodes
            .entry(member.report.host.as_deref().unwrap_or_default())
            .or_default()
            .push(index);
    }
    let mut nodes = Vec::from_iter(nodes.into_iter().map(|(name, mut there)| {
        there.sort_by_key(|&it| members[it].rank);
        (name.to_owned(), there)
    }));
    nodes.sort_by_cached_key(|it| natural_order(&it.0));
    nodes
}

/// One for each kind of trouble: a thousand ranks that refuse ptrace differ only in their pids.
fn notes(members: &[Member]) -> Vec<String> {
    let mut kinds = BTreeMap::<String, (usize, &str, usize)>::new();
    for (index, Member { report, .. }) in members.iter().enumerate() {
        let failure = match &report.reading {
            Reading::Failed(why) | Reading::NodeFailed(why) if !report.is_file() => Some(why),
            _ => None,
        };
        for text in failure
            .map(String::as_str)
            .into_iter()
            .chain(report.remarks())
        {
            let kind = text.replace(|it: char| it.is_ascii_digit(), "");
            kinds.entry(kind).or_insert((index, text, 0)).2 += 1;
        }
    }
    let mut kinds = Vec::from_iter(kinds.into_values());
    kinds.sort_by_key(|&(first, ..)| (members[first].report.error().is_none(), first));
    let note = |&(first, text, count): &(usize, &str, usize)| match count - 1 {
        0 => format!("{}: {text}", members[first].name_and_host()),
        more => format!(
            "{} and {} more: {text}",
            members[first].name_and_host(),
            thousands(more as u64)
        ),
    };
    let mut notes = Vec::from_iter(kinds.iter().take(MOST_NOTES).map(note));
    let rest = kinds.len().saturating_sub(MOST_NOTES) as u64;
    notes.extend((rest > 0).then(|| format!("And {}.", counted(rest, "more such note"))));
    notes
}

fn cost(members: &[Member]) -> String {
    let read = members.iter().filter(|it| !it.report.stack.is_empty());
    match read.max_by_key(|it| it.report.stopped) {
        None => String::new(),
        Some(longest) if longest.report.stopped == Duration::ZERO => {
            "No rank had to be stopped.".to_owned()
        }
        Some(longest) => {
            let time = milliseconds(longest.report.stopped);
            format!(
                "No rank was stopped for more than {time} ({}).",
                longest.name()
            )
        }
    }
}
