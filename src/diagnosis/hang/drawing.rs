//! One block's waits, for the Waits panel to draw.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::analysis::{Analysis, STEPS_BACK, STEPS_IN_DOUBT};
use super::build::GraphBuilder;
use super::due::find_due;
use super::graph::{Object, Status};
use super::names::Names;
use super::run::{SourceText, StoppedKernel};
use super::story::tell;
use super::words::{blocks_name, capital, state};
use crate::model::{Dim3, GpuThread, SourceLine};
use crate::source::{GpuSource, SourceError, SourceResult};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Drawing {
    /// "Block 1", or the blocks of its cluster.
    pub title: String,
    /// Whether it is stuck whatever the other blocks do.
    pub is_stuck: bool,
    pub story: String,
    pub groups: Vec<DrawnGroup>,
    pub objects: Vec<DrawnObject>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DrawnGroup {
    pub name: String,
    pub first: GpuThread,
    pub warps: Vec<u32>,
    pub threads: u32,
    /// The user's lines, innermost first.
    pub lines: Vec<SourceLine>,
    /// Among [`Drawing::objects`]. `None` for those that run.
    pub waits_for: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DrawnObject {
    pub name: String,
    pub state: Option<String>,
    /// Its address, its phase and the like.
    pub detail: Option<String>,
    /// Arrivals, threads or lanes: those that have come, and all.
    pub progress: Option<(u32, u32)>,
    /// Among [`Drawing::groups`].
    pub due: Vec<usize>,
    pub is_in_cycle: bool,
    pub is_root: bool,
}

pub fn draw_block(
    source: Arc<dyn GpuSource>,
    (kernel, block): (u64, Dim3),
    source_text: SourceText,
    cancelled: &AtomicBool,
) -> SourceResult<Drawing> {
    let stopped = &StoppedKernel::new(source, kernel, source_text, cancelled)?;
    let (builder, names) = (&mut GraphBuilder::default(), &Names::new(stopped));
    let mut look =
        |every_lane| Analysis::look(stopped, stopped.cluster_of(block), every_lane, builder);
    // Through a debugger, every lane's registers take too long for a large block.
    let is_cheap =
        stopped.program.source.mapped().is_ok() || stopped.program.kernel.block.volume() <= 256;
    let cluster = look(is_cheap).or_else(|| look(true));
    let absent = || SourceError::Unavailable("The block is not on the GPU.".to_owned());
    let mut cluster = cluster
        .filter(|it| !it.graph.groups.is_empty())
        .ok_or_else(absent)?;
    if cluster.is_open() && cluster.is_thorough {
        cluster.look_ahead(builder, &mut { STEPS_IN_DOUBT });
    }
    match cluster.graph.status {
        Status::Stuck => cluster.look_back(builder, &mut { STEPS_BACK }),
        Status::Doubtful => cluster.look_back(builder, &mut { STEPS_IN_DOUBT }),
        _ => {}
    }
    find_due(&cluster.run, &mut cluster.graph);
    let story = tell(&cluster, None, names, builder);
    let (graph, words) = (&cluster.graph, cluster.words(names));
    let groups = graph.groups.iter().map(|group| {
        let threads = &group.threads;
        DrawnGroup {
            name: capital(&words.subject(threads).0),
            first: threads.first(words.kernel),
            warps: threads.warps.iter().map(|it| it.0).collect(),
            threads: threads.count(),
            lines: group
                .calls
                .iter()
                .filter_map(|it| it.source.clone())
                .collect(),
            waits_for: group.object,
        }
    });
    let objects = graph
        .objects
        .iter()
        .enumerate()
        .map(|(at, awaited)| DrawnObject {
            name: words.name(at).replace('`', ""),
            state: state(awaited),
            detail: detail(awaited.object),
            progress: (awaited.expected.zip(awaited.pending))
                .map(|(all, left)| (all.saturating_sub(left), all)),
            due: awaited.due.clone(),
            is_in_cycle: graph.status != Status::Runs && graph.is_in_cycle(at),
            is_root: graph.status <= Status::StuckUnlessWritten && story.root == Some(at),
        });
    Ok(Drawing {
        title: capital(&blocks_name(&graph.blocks, words.kernel)),
        is_stuck: cluster.is_stuck() && stopped.program.source.damage().is_empty(),
        story: story.sentences.join(" "),
        groups: groups.collect(),
        objects: objects.collect(),
    })
}

fn detail(object: Object) -> Option<String> {
    let address = object.cell()?.address;
    Some(match object {
        Object::Mbarrier { parity, state, .. } => {
            let phase = state.map_or(String::new(), |it| {
                format!(", in phase {}", u8::from(it.phase))
            });
            format!(
                "shared {address:#x}{phase}, awaited with parity {}",
                u8::from(parity)
            )
        }
        _ if object.global_address().is_some() => format!("global {address:#x}"),
        _ => format!("shared {address:#x}"),
    })
}
