//! Blocks that wait for each other through global memory, or for somebody outside the GPU.

use std::collections::HashMap;

use super::absent::Absent;
use super::analysis::Analysis;
use super::due::find_due;
use super::gpu::{ClusterAt, Gpu};
use super::graph::{Ending, Object};
use super::run::{Cell, Effect, StoppedKernel, Stored};
use super::words::{Subject, block_name, capital};

/// Of the blocks that poll global memory, so many are followed on to see whom they hold up.
const MOST_FOLLOWED: usize = 512;
/// Of all lanes together, from the kernel's entry to its first wait.
const STEPS_FROM_ENTRY: u64 = 200_000;
/// Their kernels wait for other GPUs by design.
const COLLECTIVE_LIBRARIES: [&str; 2] = ["nccl", "nvshmem"];

/// The flag that a GPU at rest hangs on.
pub struct RootFlag {
    pub cluster: ClusterAt,
    pub object: usize,
    /// Whether it is the GPU's own threads that were to write it.
    pub is_inside: bool,
    /// Who should have.
    pub sentences: Vec<String>,
}

/// A group of a cluster, and a store that it would make.
type Writer = (ClusterAt, usize, Stored);

impl Gpu<'_> {
    /// Prefers a flag that none of those who wait would write. `None` if nobody polls one.
    pub fn root_flag(&mut self) -> Option<RootFlag> {
        let flags_of =
            |(at, cluster): (ClusterAt, &Analysis)| {
                let objects = cluster.graph.objects.iter().enumerate();
                Vec::from_iter(objects.filter_map(|(object, it)| {
                    Some((at, object, it.object.global_address()? & !3))
                }))
            };
        let flags: Vec<_> = self.clusters().flat_map(flags_of).collect();
        let odd = self.oddest(|it| !it.graph.polled.is_empty())?;
        let is_one = flags.iter().all(|it| it.2 == flags[0].2);
        let mut followed: Vec<_> = self.clusters().map(|it| it.0).collect();
        let is_whole = is_one || followed.len() <= MOST_FOLLOWED;
        followed.retain(|&it| (is_whole && !is_one) || it == odd);
        let stores = self.stores(&followed);
        let setter = |&(cluster, object, address): &(ClusterAt, usize, u64)| {
            let Object::Flag { value, bytes, .. } =
                self.cluster(cluster).graph.objects[object].object
            else {
                return None;
            };
            let is_setter = |&&(at, group, stored): &&Writer| {
                let graph = &self.cluster(at).graph;
                let own = graph.groups[group]
                    .object
                    .and_then(|it| graph.objects[it].object.global_address());
                own.map(|it| it & !3) != Some(address)
                    && (bytes > 4 || stored != Stored::Value(value.map(|it| it as u32)))
            };
            stores.get(&address)?.iter().find(is_setter).copied()
        };
        // Of those that wait for a count, the next in turn holds up the rest.
        let distance = |&(cluster, object, _): &(ClusterAt, usize, u64)| match self
            .cluster(cluster)
            .graph
            .objects[object]
            .object
        {
            Object::Flag {
                value: Some(value),
                ending: Some(ending),
                ..
            } if is_one => ending.value().wrapping_sub(value),
            _ => 0,
        };
        let root = flags
            .iter()
            .min_by_key(|it| (setter(it).is_some(), distance(it), it.0 != odd))?;
        let (setter, &(cluster, object, address)) = (setter(root), root);
        let (analysis, stopped) = (self.cluster(cluster), self.surveys[cluster.0].stopped);
        let Object::Flag {
            at, value, is_lock, ..
        } = analysis.graph.objects[object].object
        else {
            return None;
        };
        let absent = Absent::of(stopped);
        let name = analysis.words(&self.names[cluster.0]).name(object);
        let verb = if is_lock { "release" } else { "write" };
        let counts = |it: &Writer| it.2 == Stored::Counted;
        // Blocks that each wait for a number of their own hand it on to each other.
        let mut turns = flags.iter().filter(|it| it.2 == address).filter_map(|it| {
            match self.cluster(it.0).graph.objects[it.1].object {
                Object::Flag {
                    ending: Some(Ending::Exactly(turn)),
                    ..
                } => Some(turn),
                _ => None,
            }
        });
        let take_turns = turns
            .next()
            .is_some_and(|first| turns.any(|it| it != first));
        let is_inside = is_lock
            || take_turns
            || setter.is_some()
            || stores.get(&address).is_some_and(|it| it.iter().any(counts))
            || (absent.are_held_back() && (!is_one || value != Some(0)))
            || has_counted(analysis, at)
            || (absent.have_exited() && !reaches_outside(stopped, address));
        let library = stopped.program.kernel.name.to_lowercase();
        let is_inside = is_inside && !COLLECTIVE_LIBRARIES.iter().any(|it| library.contains(it));
        let sentences = match setter {
            Some((other, ..)) if other == cluster => Vec::new(),
            Some((other, group, _)) => {
                let words = self.cluster(other).words(&self.names[other.0]);
                let group = &words.graph.groups[group];
                let block = Subject(block_name(group.threads.block, words.kernel), true);
                let doing = words.doing(group, &block);
                vec![capital(&format!(
                    "{}, which would {verb} {name}, {doing}.",
                    block.0
                ))]
            }
            None => {
                let nobody =
                    is_whole.then(|| format!("No thread on the GPU can still {verb} {name}."));
                let outside = (!is_inside)
                    .then(|| "It may be for the host or another GPU to write.".to_owned());
                let absent = if is_inside {
                    absent.sentences()
                } else {
                    Vec::new()
                };
                nobody.into_iter().chain(outside).chain(absent).collect()
            }
        };
        Some(RootFlag {
            cluster,
            object,
            is_inside,
            sentences,
        })
    }

    /// What these clusters would write if their waits passed, by word.
    fn stores(&mut self, clusters: &[ClusterAt]) -> HashMap<u64, Vec<Writer>> {
        let mut all = HashMap::<u64, Vec<Writer>>::new();
        for &at in clusters {
            let cluster = &mut self.surveys[at.0].clusters[at.1];
            for (group, stores) in find_due(&cluster.run, &mut cluster.graph)
                .into_iter()
                .enumerate()
            {
                for (address, stored) in stores {
                    all.entry(address).or_default().push((at, group, stored));
                }
            }
        }
        all
    }
}

/// Whether the block has itself counted that word up or down, as at a barrier across the grid.
fn has_counted(analysis: &Analysis, at: Cell) -> bool {
    let cluster = &analysis.run;
    let mut past = cluster.stopped.cluster_at_entry(cluster.blocks.clone());
    past.traced = vec![at.word(0)];
    past.run(STEPS_FROM_ENTRY);
    (past.events.iter()).any(|it| matches!(it.effect, Effect::Store(.., Stored::Counted)))
}

/// Whether an argument points at memory that is not this GPU's, and lies near what is.
fn reaches_outside(stopped: &StoppedKernel, own: u64) -> bool {
    let program = &stopped.program;
    let start = program.layout.parameters_offset.unwrap_or(0);
    let words = program.layout.parameters.iter().flat_map(|it| {
        (it.offset.next_multiple_of(8)..it.offset.saturating_add(it.size).saturating_sub(7))
            .step_by(8)
            .take(64)
    });
    let mut pointers = words.filter_map(|offset| program.wide_constant(start.checked_add(offset)?));
    pointers.any(|it| it.abs_diff(own) >> 40 == 0 && program.may_be_pinned(it))
}
