//! The groups' stacks as one tree, from `main` inwards.

use rustc_hash::FxHashMap;

use super::frames::{familiarity, frame_label, is_wait};
use super::groups::{Member, RankGroup, Standing};
use super::words::ranges;
use crate::model::SourceLine;
use crate::text::{counted, thousands};

/// Fewer frames in a row are not worth folding.
const LEAST_FOLDED: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct TreeRow {
    pub depth: usize,
    pub text: String,
    pub line: Option<SourceLine>,
    /// It is no library's frame.
    pub is_own: bool,
    /// Who is here, on the first row of a branch.
    pub who: Option<String>,
    /// The group, in a branch that has only one.
    pub group: Option<usize>,
}

#[derive(PartialEq, Eq, Hash)]
struct Step {
    text: String,
    line: Option<SourceLine>,
    is_own: bool,
}

struct Builder<'a> {
    groups: &'a [RankGroup],
    members: &'a [Member],
    paths: &'a [Vec<Step>],
    rows: Vec<TreeRow>,
}

/// The branches come in the order of their first group, so the odd ones first.
pub fn tree(groups: &[RankGroup], members: &[Member]) -> Vec<TreeRow> {
    let paths = Vec::from_iter(groups.iter().map(|it| path(it, members)));
    let mut builder = Builder {
        paths: &paths,
        rows: Vec::new(),
        groups,
        members,
    };
    builder.fork(&Vec::from_iter(0..groups.len()), 0, 0);
    builder.rows
}

fn path(group: &RankGroup, members: &[Member]) -> Vec<Step> {
    let words = |text: String, line| Step {
        text,
        line,
        is_own: true,
    };
    let report = &members[group.members[0]].report;
    let kernel_line = report.gpu().and_then(|it| it.line.clone());
    if group.place.is_empty() || [Standing::Failed, Standing::Pending].contains(&group.standing) {
        return vec![words(group.title.clone(), kernel_line)];
    }
    let mut path = Vec::from_iter(group.place.iter().map(|frame| Step {
        text: frame_label(frame),
        line: frame.source.clone().filter(|it| it.line > 0),
        is_own: familiarity(frame) == 2 || is_wait(frame),
    }));
    path.extend(
        group
            .gpu
            .as_ref()
            .map(|it| words(format!("GPU: {it}"), kernel_line)),
    );
    path.extend(group.behind.map(|(own, usual)| {
        words(
            format!(
                "{} launched, not {}",
                counted(own, "collective"),
                thousands(usual)
            ),
            None,
        )
    }));
    path
}

impl Builder<'_> {
    /// Of groups whose paths are the same before step `from`.
    fn fork(&mut self, groups: &[usize], from: usize, depth: usize) {
        let (mut known, mut branches) = (FxHashMap::default(), Vec::<Vec<usize>>::new());
        for &group in groups {
            // Those that end here have nothing more in common.
            let key = self.paths[group].get(from).ok_or(group);
            let at = *known.entry(key).or_insert(branches.len());
            branches.resize(branches.len().max(at + 1), Vec::new());
            branches[at].push(group);
        }
        for branch in branches {
            self.branch(&branch, from, depth);
        }
    }

    fn branch(&mut self, groups: &[usize], from: usize, depth: usize) {
        let (paths, start) = (self.paths, self.rows.len());
        let first = &paths[groups[0]];
        let is_shared = |at: &usize| {
            groups
                .iter()
                .all(|&it| paths[it].get(*at) == first.get(*at))
        };
        let end = from + (from..first.len()).take_while(is_shared).count();
        let group = (groups.len() == 1).then_some(groups[0]);
        let mut row = |text: String, line: Option<SourceLine>, is_own| {
            self.rows.push(TreeRow {
                who: None,
                depth,
                text,
                line,
                is_own,
                group,
            });
        };
        if end == from {
            row("no further".to_owned(), None, false);
        }
        // What several groups share matters less than where they part.
        let is_minor = |at: &usize| match group {
            Some(_) => !first[*at].is_own,
            None => at + 1 < end,
        };
        let places = Vec::from_iter(from..end);
        for run in places.chunk_by(|a, b| is_minor(a) && is_minor(b)) {
            let run = &first[run[0]..][..run.len()];
            let mut whole = |step: &Step| row(step.text.clone(), step.line.clone(), step.is_own);
            match run {
                [outer, folded @ .., inner] if folded.len() >= LEAST_FOLDED => {
                    whole(outer);
                    row(
                        format!("… {} …", counted(folded.len() as u64, "call")),
                        None,
                        false,
                    );
                    row(inner.text.clone(), inner.line.clone(), inner.is_own);
                }
                _ => run.iter().for_each(whole),
            }
        }
        self.rows[start].who = Some(self.who(groups));
        if group.is_none() {
            self.fork(groups, end, depth + 1);
        }
    }

    fn who(&self, groups: &[usize]) -> String {
        let all = || {
            groups
                .iter()
                .flat_map(|&it| &self.groups[it].members)
                .map(|&it| &self.members[it])
        };
        let (count, ranges) = (all().count(), ranges(all()));
        let first = &self.members[self.groups[groups[0]].members[0]];
        match count {
            1 => first.name_and_host(),
            _ if ranges.is_empty() => counted(count as u64, first.noun()),
            _ => format!("{}: {ranges}", counted(count as u64, first.noun())),
        }
    }
}
