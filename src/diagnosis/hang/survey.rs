//! Examines every block of the GPU, with most care for the odd ones.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet, FxHasher};

use super::analysis::{Analysis, STEPS_IN_DOUBT};
use super::build::GraphBuilder;
use super::graph::{Object, Status, WaitGraph};
use super::run::StoppedKernel;
use crate::model::{Dim3, Warp};

/// What a survey may still read, in threads' registers.
pub struct Budget {
    /// To follow every thread of a block, and not one for each branch of a warp.
    thorough: usize,
    /// For that where it is needed, and to look ahead.
    needed: usize,
    /// In warps.
    any: usize,
    /// For finding the waits, and for settling the doubts that they leave.
    steps: u64,
    steps_ahead: u64,
    retraced_steps: u64,
    ahead: usize,
}

impl Budget {
    /// Through a debugger, each thread's registers cost a round trip.
    pub fn new(is_slow: bool) -> Self {
        Self {
            thorough: if is_slow { 256 } else { 512 },
            needed: if is_slow { 1024 } else { 300_000 },
            any: if is_slow { 1024 } else { usize::MAX },
            steps: 8_000_000,
            steps_ahead: STEPS_IN_DOUBT,
            retraced_steps: STEPS_IN_DOUBT,
            ahead: 8,
        }
    }
}

fn spend(left: &mut usize, cost: usize) -> bool {
    left.checked_sub(cost).map(|rest| *left = rest).is_some()
}

pub struct Survey<'a> {
    pub stopped: &'a StoppedKernel<'a>,
    pub builder: GraphBuilder,
    /// In the grid's order.
    pub clusters: Vec<Analysis<'a>>,
    pub blocks_left_out: usize,
}

impl<'a> Survey<'a> {
    pub fn new(stopped: &'a StoppedKernel<'a>, budget: &mut Budget) -> Self {
        let mut survey = Self {
            stopped,
            builder: GraphBuilder::default(),
            clusters: Vec::new(),
            blocks_left_out: 0,
        };
        let order = |blocks: &[Dim3]| blocks[0].rank_in(stopped.program.kernel.grid);
        for blocks in odd_ones_first(stopped) {
            let count = blocks.len();
            match survey.look(blocks, budget) {
                Some(cluster) => survey.clusters.push(cluster),
                None => survey.blocks_left_out += count,
            }
        }
        survey.decide(budget);
        survey.clusters.sort_by_key(|it| order(&it.graph.blocks));
        survey
    }

    fn warps(&self, blocks: &[Dim3]) -> impl Iterator<Item = &Warp> {
        let kernel = self.stopped.program.kernel.id;
        let all: Vec<_> = blocks
            .iter()
            .map(|&it| self.stopped.state.block(kernel, it))
            .collect();
        all.into_iter().flatten()
    }

    fn threads(&self, blocks: &[Dim3]) -> usize {
        self.warps(blocks)
            .map(|it| it.live().count_ones() as usize)
            .sum()
    }

    fn look(&mut self, blocks: Vec<Dim3>, budget: &mut Budget) -> Option<Analysis<'a>> {
        let (threads, warps) = (self.threads(&blocks), self.warps(&blocks).count());
        (budget.steps > 0 && spend(&mut budget.any, warps)).then_some(())?;
        let is_thorough = spend(&mut budget.thorough, threads);
        let cluster = Analysis::look(self.stopped, blocks.clone(), is_thorough, &mut self.builder);
        let cluster = cluster.or_else(|| self.look_closely(blocks, budget))?;
        let steps = cluster
            .run
            .lanes()
            .map(|it| u64::from(it.thread.steps))
            .sum();
        budget.steps = budget.steps.saturating_sub(steps);
        Some(cluster)
    }

    fn look_closely(&mut self, blocks: Vec<Dim3>, budget: &mut Budget) -> Option<Analysis<'a>> {
        spend(&mut budget.needed, self.threads(&blocks)).then_some(())?;
        Analysis::look(self.stopped, blocks, true, &mut self.builder)
    }

    /// Before a verdict rests on a cluster in which lanes stand for others, this checks that they do.
    pub fn confirm(&mut self, index: usize, budget: &mut Budget) {
        let cluster = &self.clusters[index];
        let polling = cluster.run.lanes().filter(|it| it.cycle.is_some());
        let others: u32 = polling.map(|it| it.stands_for.count_ones() - 1).sum();
        if others == 0
            || (spend(&mut budget.needed, others as usize) && cluster.run.are_lanes_alike())
        {
            return;
        }
        match self.look_closely(cluster.graph.blocks.clone(), budget) {
            Some(mut cluster) => {
                if cluster.is_open() && spend(&mut budget.ahead, 1) {
                    cluster.look_ahead(&mut self.builder, &mut budget.steps_ahead);
                }
                self.clusters[index] = cluster;
            }
            None => self.clusters[index].graph.status = Status::Doubtful,
        }
    }

    /// Settles the clusters in which some wait and others may not. Those that wait alike, and in
    /// which nobody runs, share the first one's status once the budget is spent.
    fn decide(&mut self, budget: &mut Budget) {
        let mut statuses = FxHashMap::default();
        for index in 0..self.clusters.len() {
            let graph = &self.clusters[index].graph;
            if !self.clusters[index].is_open() {
                continue;
            }
            let (kind, blocks, status) = (likeness(graph), graph.blocks.clone(), graph.status);
            let known = statuses
                .get(&kind)
                .copied()
                .filter(|_| status == Status::Doubtful);
            if known == Some(Status::Doubtful) || !spend(&mut budget.ahead, 1) {
                let inherited =
                    known.filter(|&it| it == Status::StuckUnlessWritten || it == Status::Stuck);
                self.clusters[index].graph.status = inherited.unwrap_or(status);
                continue;
            }
            if !self.clusters[index].is_thorough {
                let Some(again) = self.look_closely(blocks, budget) else {
                    continue;
                };
                self.clusters[index] = again;
            }
            let cluster = &mut self.clusters[index];
            cluster.look_ahead(&mut self.builder, &mut budget.steps_ahead);
            if cluster.graph.status == Status::Doubtful {
                cluster.look_back(&mut self.builder, &mut budget.retraced_steps);
            }
            statuses.entry(kind).or_insert(cluster.graph.status);
        }
    }
}

/// Equal for graphs that wait alike, whichever block they are, and whichever global word they poll.
pub fn likeness(graph: &WaitGraph) -> u64 {
    let mut hasher = FxHasher::default();
    for group in &graph.groups {
        let lines = group.calls.iter().map(|it| &it.source);
        lines.for_each(|it| it.hash(&mut hasher));
        group.threads.count().hash(&mut hasher);
        let Some(awaited) = group.object.map(|it| &graph.objects[it]) else {
            continue;
        };
        (std::mem::discriminant(&awaited.object), awaited.pending).hash(&mut hasher);
        let shared = awaited
            .object
            .cell()
            .filter(|_| awaited.object.global_address().is_none());
        shared.map(|it| it.address).hash(&mut hasher);
        if let Object::Mbarrier { state, .. } = awaited.object {
            state.hash(&mut hasher);
        }
    }
    hasher.finish()
}

/// The resident clusters. Those come first whose threads are spread over the lines as few others' are.
fn odd_ones_first(stopped: &StoppedKernel) -> Vec<Vec<Dim3>> {
    let (state, kernel) = (&stopped.state, stopped.program.kernel.id);
    let lines: Vec<_> = (state.sites.iter())
        .map(|it| FxBuildHasher.hash_one(&it.line))
        .collect();
    let (mut seen, mut clusters) = (FxHashSet::default(), Vec::new());
    let mut counts = FxHashMap::<u64, usize>::default();
    for warps in state.blocks().filter(|it| it[0].id.kernel == kernel) {
        let blocks = stopped.cluster_of(warps[0].id.block);
        if seen.insert(blocks[0]) {
            let parts = blocks
                .iter()
                .flat_map(|&it| state.block(kernel, it))
                .flat_map(|it| &it.parts);
            let weights = parts.map(|it| lines[it.site].wrapping_mul(it.lanes.count_ones().into()));
            let spread = weights.fold(0, u64::wrapping_add);
            let count = counts.entry(spread).or_default();
            *count += 1;
            clusters.push((*count > 1, spread, blocks));
        }
    }
    clusters.sort_by_key(|(is_repeat, spread, _)| (*is_repeat, counts[spread]));
    clusters.into_iter().map(|(.., blocks)| blocks).collect()
}
