//! The picker's search and selection. The selection holds pids, so a refresh cannot move it.

use std::collections::BTreeSet;

use crate::model::ProcessInfo;

#[derive(Debug, Default)]
pub struct Choice {
    pub query: String,
    /// Indices into the list, of the rows that match, in their order.
    pub shown: Vec<usize>,
    pub cursor: Option<u32>,
    /// Without any, the process at the cursor is the choice.
    pub ticked: BTreeSet<u32>,
}

impl Choice {
    /// Call when the list or the query has changed. CUDA processes come first.
    pub fn arrange(&mut self, all: &[ProcessInfo]) {
        let query = self.query.to_lowercase();
        let matches = |process: &ProcessInfo| {
            let ProcessInfo {
                pid,
                user,
                name,
                command,
                ..
            } = process;
            let text = format!("{pid} {user} {name} {command}").to_lowercase();
            query.split_whitespace().all(|word| text.contains(word))
        };
        self.shown = Vec::from_iter((0..all.len()).filter(|&index| matches(&all[index])));
        self.shown.sort_by_key(|&index| !all[index].cuda);
        self.ticked
            .retain(|pid| all.iter().any(|process| process.pid == *pid));
        // If its process has ended, Enter must not attach to a neighbour.
        self.cursor = self.cursor.filter(|_| self.row(all).is_some());
    }

    /// Puts the cursor on the process that the query names exactly, or else on the first match.
    pub fn search(&mut self, all: &[ProcessInfo]) {
        self.arrange(all);
        let query = self.query.trim();
        let mut shown = self.shown.iter().map(|&index| &all[index]);
        let exact =
            |process: &&ProcessInfo| process.pid.to_string() == query || process.is_named(query);
        let best = shown.clone().find(exact).or(shown.next());
        // Without a search, only a CUDA process is a fair guess.
        self.cursor = best
            .filter(|best| best.cuda || !query.is_empty())
            .map(|best| best.pid);
    }

    /// The cursor's place among the rows shown.
    pub fn row(&self, all: &[ProcessInfo]) -> Option<usize> {
        (self.shown.iter()).position(|&index| Some(all[index].pid) == self.cursor)
    }

    /// With `ticking`, every row from the old place to the new one is ticked.
    pub fn go_to(&mut self, row: usize, ticking: bool, all: &[ProcessInfo]) {
        let row = row.min(self.shown.len().saturating_sub(1));
        let from = self.row(all).unwrap_or(row);
        self.cursor = self.shown.get(row).map(|&index| all[index].pid);
        if let Some(passed) = self
            .shown
            .get(from.min(row)..=from.max(row))
            .filter(|_| ticking)
        {
            self.ticked
                .extend(passed.iter().map(|&index| all[index].pid));
        }
    }

    pub fn toggle(&mut self, pid: u32) {
        if !self.ticked.remove(&pid) {
            self.ticked.insert(pid);
        }
    }

    pub fn chosen<'a>(&self, all: &'a [ProcessInfo]) -> Vec<&'a ProcessInfo> {
        let is_chosen = |process: &&ProcessInfo| match self.ticked.is_empty() {
            true => Some(process.pid) == self.cursor,
            false => self.ticked.contains(&process.pid),
        };
        let mut chosen = Vec::from_iter(all.iter().filter(is_chosen));
        chosen.sort_by_key(|process| (process.rank, process.pid));
        chosen
    }

    /// The ranks that the same launcher started as the one at the cursor. A rank's own children,
    /// such as data loaders, inherit its number and are left out.
    pub fn job(&self, all: &[ProcessInfo]) -> BTreeSet<u32> {
        let Some(member) = self.row(all).map(|row| &all[self.shown[row]]) else {
            return BTreeSet::new();
        };
        let peers = all.iter().filter(|other| {
            let is_rank = other.rank.is_some() && member.rank.is_some();
            is_rank
                && other.parent == member.parent
                && (other.rank != member.rank || *other == member)
        });
        peers.map(|peer| peer.pid).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn processes() -> Vec<ProcessInfo> {
        let process = |(pid, parent, rank, command): (u32, u32, Option<u32>, &str)| ProcessInfo {
            pid,
            parent,
            rank,
            cuda: rank.is_some(),
            command: command.into(),
            ..ProcessInfo::default()
        };
        let all = [
            (112, 10, Some(0), "./Train --fast"),
            (113, 112, Some(0), "./Train --fast"),
            (12, 10, Some(1), "./Train --fast"),
            (10, 1, None, "mpirun train"),
        ];
        all.map(process).into()
    }

    fn pids(choice: &Choice, all: &[ProcessInfo]) -> Vec<u32> {
        choice
            .chosen(all)
            .iter()
            .map(|process| process.pid)
            .collect()
    }

    #[test]
    fn a_search_takes_every_word_and_prefers_an_exact_pid() {
        let all = processes();
        for (query, shown, cursor) in [
            ("fast TRAIN", 3, Some(112)),
            ("12", 2, Some(12)),
            ("x", 0, None),
        ] {
            let mut choice = Choice {
                query: query.into(),
                ..Choice::default()
            };
            choice.search(&all);
            assert_eq!(
                (choice.shown.len(), choice.cursor),
                (shown, cursor),
                "{query}"
            );
        }
    }

    #[test]
    fn the_choice_follows_its_process_and_never_passes_to_another() {
        let mut all = processes();
        let mut choice = Choice::default();
        choice.search(&all);
        choice.shown.sort_by_key(|&index| all[index].pid);
        assert_eq!(
            (pids(&choice, &all), choice.row(&all)),
            (vec![112], Some(2))
        );
        all.remove(0);
        choice.arrange(&all);
        assert_eq!(pids(&choice, &all), [0; 0]);
    }

    #[test]
    fn a_job_is_its_ranks_without_launcher_or_workers() {
        let all = processes();
        let mut choice = Choice::default();
        choice.search(&all);
        assert_eq!(choice.job(&all), [12, 112].into());
        choice.go_to(2, true, &all);
        assert_eq!(pids(&choice, &all), [112, 113, 12]);
    }
}
