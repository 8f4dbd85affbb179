//! The surveys of all kernels that run.

use std::collections::{HashMap, HashSet};

use super::analysis::Analysis;
use super::graph::{Object, Status, WaitGroup};
use super::groups::{Activity, WaitSites};
use super::names::Names;
use super::survey::{Survey, likeness};

/// A cluster, by the places of its survey and of itself.
pub type ClusterAt = (usize, usize);

pub struct Gpu<'a> {
    pub surveys: Vec<Survey<'a>>,
    /// For each survey.
    pub names: Vec<Names<'a>>,
    /// Why some threads are not known.
    pub gaps: Vec<String>,
}

impl<'a> Gpu<'a> {
    pub fn clusters(&self) -> impl Iterator<Item = (ClusterAt, &Analysis<'a>)> {
        self.surveys.iter().enumerate().flat_map(|(survey, own)| {
            own.clusters
                .iter()
                .enumerate()
                .map(move |(cluster, it)| ((survey, cluster), it))
        })
    }

    pub fn cluster(&self, at: ClusterAt) -> &Analysis<'a> {
        &self.surveys[at.0].clusters[at.1]
    }

    /// Nothing unless every thread was examined.
    pub fn wait_sites(&self) -> WaitSites {
        let mut sites = HashMap::new();
        for (_, Analysis { run, graph, .. }) in self.clusters().filter(|_| self.gaps.is_empty()) {
            for (warp, lane) in run
                .warps
                .iter()
                .flat_map(|warp| warp.lanes.iter().map(move |it| (warp, it)))
            {
                let is_own = |it: &&WaitGroup| {
                    it.threads.block == warp.block
                        && it.threads.lanes(warp.index) & lane.stands_for != 0
                };
                let wait = graph.groups.iter().find(is_own).and_then(|group| {
                    let activity = match graph.objects[group.object?].object {
                        // Not one that was run on to its barrier.
                        Object::Barrier { .. } if lane.thread.steps == 0 => {
                            Activity::WaitingAtBarrier
                        }
                        Object::Mbarrier { .. } | Object::Flag { .. } => Activity::Spinning,
                        _ => return None,
                    };
                    Some((activity, group.line()?))
                });
                let known = sites
                    .entry((run.stopped.program.kernel.id, lane.origin.pc))
                    .or_insert(wait);
                known.take_if(|it| Some(*it) != wait);
            }
        }
        let agreed = sites
            .into_iter()
            .filter_map(|(site, wait)| Some((site, wait?)));
        agreed
            .map(|(site, (activity, line))| (site, (activity, line.clone())))
            .collect()
    }

    /// Whether no thread is left that could write what others poll.
    pub fn is_at_rest(&self, worst: Status) -> bool {
        let polled: HashSet<_> = self.clusters().flat_map(|it| &it.1.graph.polled).collect();
        let rests = |it: &Analysis| {
            it.graph.status <= worst && !it.may_write.iter().any(|it| polled.contains(it))
        };
        self.gaps.is_empty() && self.clusters().all(|it| rests(it.1))
    }

    /// Of the clusters that are wanted, the first of those that wait in the rarest way.
    pub fn oddest(&self, is_wanted: impl Fn(&Analysis) -> bool) -> Option<ClusterAt> {
        let wanted = self.clusters().filter(|it| is_wanted(it.1));
        let wanted: Vec<_> = wanted.map(|(at, it)| (at, likeness(&it.graph))).collect();
        let mut counts = HashMap::<u64, usize>::new();
        wanted
            .iter()
            .for_each(|it| *counts.entry(it.1).or_default() += 1);
        wanted.iter().min_by_key(|it| counts[&it.1]).map(|it| it.0)
    }
}
