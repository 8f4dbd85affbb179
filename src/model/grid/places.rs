//! Where is everyone: the resident threads, grouped by source line.

use std::collections::HashMap;

use super::GpuState;
use crate::model::{GpuThread, SourceLine};

/// The threads of one kernel that are on one line, in the same way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineGroup {
    pub line: Option<SourceLine>,
    /// See [`super::Site::inside`].
    pub inside: Option<String>,
    pub at_barrier: bool,
    /// Without a line or a function, each instruction is a group of its own.
    pub pc: Option<u64>,
    pub threads: u64,
    pub faulted: u64,
    pub first: GpuThread,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ThreadPositions {
    /// By kernel, then by file and line. Those without a line come last.
    pub groups: Vec<LineGroup>,
    group_at: HashMap<(u64, usize), usize>,
}

impl ThreadPositions {
    pub fn of(state: &GpuState) -> Self {
        let mut by_site: HashMap<(u64, usize), LineGroup> = HashMap::new();
        for warp in &state.warps {
            for part in &warp.parts {
                let site = &state.sites[part.site];
                let group = by_site.entry((warp.id.kernel, part.site));
                let group = group.or_insert_with(|| LineGroup {
                    line: site.line.clone(),
                    inside: site.inside.clone(),
                    at_barrier: site.at_barrier,
                    pc: (site.line.is_none() && site.inside.is_none()).then_some(site.pc),
                    threads: 0,
                    faulted: 0,
                    first: warp.first_thread(part.lanes),
                });
                group.threads += u64::from(part.lanes.count_ones());
                group.faulted += u64::from((part.lanes & warp.faulted()).count_ones());
            }
        }
        let mut by_site: Vec<_> = by_site.into_iter().collect();
        by_site.sort_by(|(_, a), (_, b)| {
            let rank = |group: &LineGroup| state.locate(group.first);
            (a.key().cmp(&b.key())).then_with(|| rank(a).cmp(&rank(b)))
        });
        let mut all = Self::default();
        for (site, group) in by_site {
            match all.groups.last_mut() {
                Some(last) if last.key() == group.key() => {
                    last.threads += group.threads;
                    last.faulted += group.faulted;
                }
                _ => all.groups.push(group),
            }
            all.group_at.insert(site, all.groups.len() - 1);
        }
        all
    }

    /// An index into [`Self::groups`].
    pub fn group_at(&self, kernel: u64, site: usize) -> Option<usize> {
        self.group_at.get(&(kernel, site)).copied()
    }

    /// The group of a live thread.
    pub fn group_of(&self, state: &GpuState, thread: GpuThread) -> Option<usize> {
        let (warp, lane) = state.locate(thread)?;
        let mut parts = state.warps[warp].parts.iter();
        let part = parts.find(|part| part.lanes >> lane & 1 == 1)?;
        self.group_at(thread.kernel, part.site)
    }
}

impl LineGroup {
    fn key(&self) -> impl Ord {
        let line = self.line.as_ref().map(|line| (&line.file, line.line));
        let how = (self.at_barrier, &self.inside, self.pc);
        (self.first.kernel, line.is_none(), line, how)
    }
}

#[cfg(test)]
mod tests {
    use super::super::Site;
    use super::super::state::tests::state;
    use super::*;

    #[test]
    fn instructions_of_one_line_are_one_group_led_by_its_first_thread() {
        let mut state = state(&[(1, 0, 0xff), (2, 0, 0xff)]);
        let site = |pc, line| Site {
            pc,
            line: Some(SourceLine {
                file: "a.cu".into(),
                line,
            }),
            ..Site::default()
        };
        state.sites.extend([site(16, 9), site(32, 9), site(48, 4)]);
        state.warps[0].place(0xf0, 2);
        state.warps[1].place(0x0f, 1);
        state.warps[1].place(0x30, 3);
        let groups = ThreadPositions::of(&state).groups;
        let groups: Vec<_> = (groups.iter())
            .map(|it| {
                let line = it.line.as_ref().map(|line| line.line);
                (line, it.threads, it.first.block.x, it.first.thread.x)
            })
            .collect();
        let expected = [(Some(4), 2, 2, 4), (Some(9), 8, 1, 4), (None, 6, 1, 0)];
        assert_eq!(groups, expected);
    }
}
