//! The status of one block, or of one cluster.

use super::build::GraphBuilder;
use super::graph::{Status, WaitGraph};
use super::history;
use super::run::{BarrierId, Cluster, Event, Lane, Mode, StoppedKernel};
use crate::model::Dim3;

/// For each lane. A turn of libcu++'s wait takes over a thousand with `-G`.
const STEPS_TO_LOOK: u64 = 40_000;
const STEPS_AHEAD: u64 = 4000;
/// Of all lanes together, in one run.
const MOST_STEPS: u64 = 4_000_000;
/// The turns that a loop which counts them must go on for. libcu++ sleeps after 16.
const PATIENCE: u32 = 24;

/// For the retrace of the block that is explained: a second or so.
pub const STEPS_BACK: u64 = 12_000_000;

/// For looking ahead, and again for retracing, in all blocks that leave a doubt. Healthy ones use them up.
pub const STEPS_IN_DOUBT: u64 = 600_000;

pub struct Analysis<'a> {
    pub run: Cluster<'a>,
    pub graph: WaitGraph,
    /// Whether its threads were followed one by one.
    pub is_thorough: bool,
    /// The words of global memory that it may yet write before it comes to rest.
    pub may_write: Vec<u64>,
    /// Where the retrace stalls in the same way.
    history: Option<Vec<Event>>,
    doubts: Vec<BarrierId>,
}

impl<'a> Analysis<'a> {
    /// Finds what each thread waits for. `None` where that takes every lane.
    pub fn look(
        stopped: &'a StoppedKernel<'a>,
        blocks: Vec<Dim3>,
        is_thorough: bool,
        builder: &mut GraphBuilder,
    ) -> Option<Self> {
        let mut cluster = stopped.cluster_as_stopped(blocks, is_thorough);
        cluster.patience = if is_thorough { PATIENCE } else { 2 };
        cluster.run(steps(&cluster, STEPS_TO_LOOK));
        if cluster.needs_every_lane {
            return None;
        }
        // A polling loop can start right behind a barrier.
        for (barrier_id, _) in cluster.barrier_ids() {
            if cluster.may_be_bypassed(barrier_id)
                && cluster
                    .waiters(barrier_id)
                    .all(|it| starts_loop(stopped, it))
            {
                let mut trial = cluster.clone();
                trial.open(barrier_id);
                trial.run(steps(&cluster, STEPS_TO_LOOK));
                let still_waits = |(was, is): (&Lane, &Lane)| {
                    was.thread.steps == is.thread.steps || is.cycle.is_some()
                };
                if cluster.lanes().zip(trial.lanes()).all(still_waits) {
                    cluster = trial;
                }
            }
        }
        let mut graph = builder.of(&cluster);
        let doubts = match graph.objects.is_empty() {
            true => Vec::new(),
            false => cluster.doubtful_barriers(),
        };
        if !doubts.is_empty() {
            graph.status = graph.status.max(Status::Doubtful);
        }
        Some(Self {
            run: cluster,
            graph,
            is_thorough,
            may_write: Vec::new(),
            history: None,
            doubts,
        })
    }

    /// Whether some wait, while others run or may be about to.
    pub fn is_open(&self) -> bool {
        matches!(self.graph.status, Status::Doubtful | Status::Runs)
            && !self.graph.objects.is_empty()
    }

    /// Lets those run that can, also through each barrier that may have opened. If nobody who
    /// waits is let go by that, the block stalls either way.
    pub fn look_ahead(&mut self, builder: &mut GraphBuilder, left: &mut u64) {
        let mut cases: Vec<&[BarrierId]> = vec![&[]];
        cases.extend(self.doubts.chunks(1));
        cases.extend((self.doubts.len() > 1).then_some(&self.doubts[..]));
        let mut status = Status::Stuck;
        for opened in cases {
            let mut cluster = self.run.clone();
            opened
                .iter()
                .for_each(|&barrier_id| cluster.open(barrier_id));
            cluster.continue_in(Mode::Ahead);
            let allowed = steps(&cluster, STEPS_AHEAD).min(*left);
            let rests = cluster.run(allowed);
            *left -= allowed - cluster.steps_left;
            let graph = rests.then(|| builder.of(&cluster));
            let Some(graph) = graph.filter(|it| it.status != Status::Runs) else {
                return;
            };
            status = status.max(graph.status);
            self.graph.polled.extend(graph.polled);
            self.may_write.extend(cluster.memory.stored_globals());
        }
        self.graph.status = status;
    }

    /// A retrace that stalls in the same way leaves no doubt about the barriers. It spends `steps`.
    pub fn look_back(&mut self, builder: &mut GraphBuilder, steps: &mut u64) {
        if self.history.is_none() && *steps > 0 {
            self.history = history::retrace(&mut self.run, &self.graph, steps);
            if self.history.is_some() {
                self.graph = builder.of(&self.run);
            }
        }
    }

    pub fn is_stuck(&self) -> bool {
        self.graph.status == Status::Stuck
    }

    pub fn events(&self) -> Option<&[Event]> {
        self.history.as_deref()
    }
}

fn starts_loop(stopped: &StoppedKernel, lane: &Lane) -> bool {
    (stopped.locate(lane.thread.pc)).is_some_and(|(code, index)| code.is_in_loop(index))
}

fn steps(cluster: &Cluster, each: u64) -> u64 {
    (each * cluster.lanes().count() as u64).min(MOST_STEPS)
}
