//! From the survey of all blocks to one verdict, and to the root that it starts from.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::absent::Absent;
use super::analysis::{Analysis, STEPS_BACK};
use super::due::find_due;
use super::evidence::evidence;
use super::gpu::{ClusterAt, Gpu};
use super::graph::Status;
use super::names::Names;
use super::rows::Rows;
use super::run::{SourceText, StoppedKernel};
use super::samples::Sample;
use super::story::{Story, tell};
use super::summary::{Hang, Verdict};
use super::survey::{Budget, Survey, likeness};
use super::words::{blocks_name, capital};
use crate::model::Dim3;
use crate::source::{GpuSource, SourceError, SourceResult};
use crate::text::{counted, shorten_name, thousands};

const MOST_KERNELS: usize = 16;

/// `None` where no thread is on the GPU.
pub fn explain_hang(
    source: &Arc<dyn GpuSource>,
    source_text: SourceText,
    cancelled: &AtomicBool,
) -> SourceResult<Option<Hang>> {
    let state = source.state()?;
    let mut kernels: Vec<_> = state.blocks().map(|it| it[0].id.kernel).collect();
    kernels.dedup();
    if kernels.is_empty() {
        return Ok(None);
    }
    let (mut stages, mut gaps) = (Vec::new(), Vec::new());
    for &kernel in kernels.iter().take(MOST_KERNELS) {
        match StoppedKernel::new(source.clone(), kernel, source_text, cancelled) {
            Ok(stopped) => stages.push(stopped),
            Err(SourceError::Gone) => return Err(SourceError::Gone),
            Err(error) => {
                let why = error.to_string();
                gaps.push(format!(
                    "A kernel's waits cannot be read: {}.",
                    why.trim_end_matches('.')
                ));
            }
        }
    }
    let mut budget = Budget::new(source.mapped().is_err());
    let surveys: Vec<_> = stages
        .iter()
        .map(|it| Survey::new(it, &mut budget))
        .collect();
    if surveys.iter().any(|it| it.blocks_left_out > 0) || kernels.len() > MOST_KERNELS {
        gaps.push("Not all blocks were examined: there are too many.".to_owned());
    }
    let is_damaged = !source.damage().is_empty();
    gaps.extend(
        is_damaged.then(|| "The dump is damaged, so threads may be missing from it.".to_owned()),
    );
    gaps.dedup();
    let names = stages.iter().map(Names::new).collect();
    let mut gpu = Gpu {
        surveys,
        names,
        gaps,
    };
    let (mut hang, mut sample) = (Hang::unknown(), Sample::new(&state, source.origin()));
    if let Some(root) = gpu.root(is_damaged, &mut budget) {
        let first = root.cluster;
        hang = gpu.describe(root);
        sample.add(&mut gpu.surveys[first.0].clusters[first.1]);
    }
    let clusters = gpu.surveys.iter_mut().flat_map(|it| &mut it.clusters);
    clusters.for_each(|it| sample.add(it));
    hang.sites = gpu.wait_sites();
    hang.sample = Arc::new(sample);
    hang.evidence.append(&mut gpu.gaps);
    Ok(Some(hang))
}

/// Where the story starts, and how sure it is.
struct Root {
    cluster: ClusterAt,
    /// Unless the story is to choose one.
    object: Option<usize>,
    is_stuck: bool,
    /// Whether it is stuck if a later sample finds it unmoved.
    is_stuck_if_still: bool,
    /// No thread of the whole GPU gets on.
    is_at_rest: bool,
    /// What other blocks have to do with it.
    sentences: Vec<String>,
}

impl Gpu<'_> {
    fn root(&mut self, is_damaged: bool, budget: &mut Budget) -> Option<Root> {
        let own = |cluster, is_stuck, is_stuck_if_still| Root {
            cluster,
            object: None,
            is_stuck,
            is_stuck_if_still,
            is_at_rest: false,
            sentences: Vec::new(),
        };
        while let Some(cluster) = self.oddest(|it| it.is_stuck() && !is_damaged) {
            self.surveys[cluster.0].confirm(cluster.1, budget);
            if self.cluster(cluster).is_stuck() {
                return Some(own(cluster, true, false));
            }
        }
        if self.is_at_rest(Status::StuckUnlessWritten) {
            for cluster in Vec::from_iter(self.clusters().map(|it| it.0)) {
                self.surveys[cluster.0].confirm(cluster.1, budget);
            }
        }
        let is_closed =
            |it: &Analysis| it.graph.status == Status::Doubtful && it.graph.polled.is_empty();
        if let Some(cluster) = self.oddest(|it| is_closed(it) && !is_damaged) {
            return Some(own(cluster, false, true));
        }
        if self.is_at_rest(Status::Doubtful)
            && let Some(flag) = self.root_flag()
        {
            let is_at_rest = self.is_at_rest(Status::StuckUnlessWritten);
            return Some(Root {
                object: Some(flag.object),
                is_at_rest,
                sentences: flag.sentences,
                ..own(flag.cluster, is_at_rest && flag.is_inside, flag.is_inside)
            });
        }
        let waits = |it: &Analysis| !it.graph.objects.is_empty();
        let statuses = self
            .clusters()
            .filter(|it| waits(it.1))
            .map(|it| it.1.graph.status);
        // Those that poll global memory may only be waiting for a block that runs.
        let best = statuses.min_by_key(|&it| (it == Status::StuckUnlessWritten, it));
        let cluster = self.oddest(|it| Some(it.graph.status) == best && waits(it));
        let cluster = cluster.or_else(|| self.oddest(|_| true))?;
        // The counter of `grid.sync()` is the driver's, and in no dump.
        let polls_global = |it: &Analysis| {
            it.graph
                .objects
                .iter()
                .any(|it| it.object.global_address().is_some())
        };
        let all_wait = self.gaps.is_empty()
            && self
                .clusters()
                .all(|it| it.1.graph.status != Status::Runs && polls_global(it.1));
        Some(Root {
            sentences: match all_wait {
                true => Absent::of(self.surveys[cluster.0].stopped).sentences(),
                false => Vec::new(),
            },
            ..own(cluster, false, false)
        })
    }

    fn describe(&mut self, root: Root) -> Hang {
        let names = &self.names[root.cluster.0];
        let Survey {
            clusters, builder, ..
        } = &mut self.surveys[root.cluster.0];
        let alike = blocks_like(clusters, root.cluster.1);
        let cluster = &mut clusters[root.cluster.1];
        if root.is_stuck {
            cluster.look_back(builder, &mut { STEPS_BACK });
        }
        if cluster.graph.status != Status::Runs {
            find_due(&cluster.run, &mut cluster.graph);
        }
        let Story {
            root: object,
            mut sentences,
            after_root,
        } = tell(cluster, root.object, names, builder);
        sentences.splice(after_root..after_root, root.sentences);
        let cluster = self.cluster(root.cluster);
        let (graph, kernel) = (&cluster.graph, &cluster.run.stopped.program.kernel);
        let mut rows = Rows::new(object.and_then(|it| graph.objects[it].object.global_address()));
        rows.add(cluster, object, names);
        let own_rows = rows.waits.len();
        for (at, other) in self.clusters().filter(|it| it.0 != root.cluster) {
            rows.add(other, None, &self.names[at.0]);
        }
        let others = rows.waits[own_rows..]
            .iter()
            .max_by_key(|it| (it.address.is_some(), it.blocks));
        if let Some(wait) = others.filter(|it| root.is_stuck && it.blocks > alike)
            && rows.waits[..own_rows]
                .iter()
                .all(|own| (&own.line, &own.callers) != (&wait.line, &wait.callers))
            && let Some(line) = wait.callers.last().or(wait.line.as_ref())
        {
            let verb = if wait.blocks == 1 { "waits" } else { "wait" };
            sentences.push(format!(
                "{} {verb} at {line}.",
                counted(wait.blocks, "other block")
            ));
        }
        let first = object.and_then(|it| Some(graph.waiting_for(it).next()?.1));
        let runs = graph.groups.iter().find(|it| it.object.is_none());
        let first = first.filter(|_| graph.status != Status::Runs).or(runs);
        let calls = graph.groups.iter().flat_map(|it| it.calls.iter());
        let of_rows = rows
            .waits
            .iter()
            .flat_map(|it| it.line.iter().chain(&it.callers));
        let mut lines: Vec<_> = calls
            .filter_map(|it| it.source.as_ref())
            .chain(of_rows)
            .cloned()
            .collect();
        lines.sort_by(|a, b| a.file.cmp(&b.file));
        lines.dedup_by(|a, b| a.file == b.file);
        let is_closed = graph.status != Status::Runs
            && graph
                .objects
                .iter()
                .all(|it| it.object.global_address().is_none());
        let warps = cluster
            .run
            .warps
            .iter()
            .filter(|_| is_closed && graph.polled.is_empty());
        let (stuck, unknown) = self.headings(cluster, alike);
        Hang {
            verdict: if root.is_stuck {
                Verdict::Stuck
            } else {
                Verdict::Unknown
            },
            heading: if root.is_stuck {
                stuck.clone()
            } else {
                unknown
            },
            story: sentences,
            evidence: evidence(cluster, root.is_stuck, root.is_at_rest),
            waits: rows.waits,
            waits_for_outside: root.is_at_rest && !root.is_stuck,
            root: first.map(|it| it.threads.first(kernel)),
            lines,
            kinds: rows.kinds,
            kind_of: Arc::new(rows.kind_of),
            closed_warps: warps.map(|it| (kernel.id, it.block, it.index)).collect(),
            if_still: root.is_stuck_if_still.then_some(stuck),
            is_proven: root.is_stuck && cluster.is_stuck(),
            ..Hang::unknown()
        }
    }

    /// For a cluster that is stuck, and for one of which that is not known.
    fn headings(&self, cluster: &Analysis, alike: u64) -> (String, String) {
        let stopped = cluster.run.stopped;
        let kernel = &stopped.program.kernel;
        let is_resident = |it: &Dim3| !stopped.state.block(kernel.id, *it).is_empty();
        let blocks: Vec<_> = cluster
            .graph
            .blocks
            .iter()
            .copied()
            .filter(is_resident)
            .collect();
        let mut name = blocks_name(&blocks, kernel);
        if self.surveys.len() > 1 {
            name += &format!(" of `{}`", shorten_name(&kernel.name));
        }
        let like = match alike {
            0 => String::new(),
            more => format!(", like {} more", thousands(more)),
        };
        let verb = if blocks.len() == 1 { "is" } else { "are" };
        (
            capital(&format!("{name} {verb} stuck{like}.")),
            format!("It is not known whether {name} will go on."),
        )
    }
}

/// The blocks of the other clusters that wait in this way.
fn blocks_like(clusters: &[Analysis], own: usize) -> u64 {
    let kind = likeness(&clusters[own].graph);
    let others = clusters
        .iter()
        .enumerate()
        .filter(|(at, it)| *at != own && likeness(&it.graph) == kind);
    others.map(|it| it.1.graph.blocks.len() as u64).sum()
}
