//! What one sample saw of each warp, to tell at the next one which have moved.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::analysis::Analysis;
use super::graph::Object;
use super::run::{Lane, StoppedKernel};
use super::words::{block_name, numbered};
use crate::model::{Dim3, DumpOrigin, GpuState, Kernel};
use crate::text::counted;

/// A kernel, a block and a warp in it.
pub type WarpKey = (u64, Dim3, u32);

/// Starts the evidence of a comparison.
pub const COMPARED: &str = "Across ";
/// Warps at a barrier need no registers otherwise, so only this many are read.
const MOST_READ: usize = 64;

/// A hash of one lane's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fingerprint {
    /// Of what it polls. Such a loop changes registers of its own, as for its backoff.
    Waits(u64),
    Registers(u64),
    /// In a loop that polls and was not understood: its registers can move while it gets nowhere.
    MayPoll(u64),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    origin: Option<DumpOrigin>,
    kernels: Vec<Kernel>,
    /// A hash of each resident warp's live lanes.
    live: u64,
    /// For some lanes of some warps.
    prints: HashMap<WarpKey, Vec<(u32, Fingerprint)>>,
    read: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Motion {
    /// Those in a row between which nothing got anywhere, with this one.
    samples: u32,
    pub moved: HashSet<WarpKey>,
    pub still: HashSet<WarpKey>,
    /// Their registers move, in a loop that polls.
    pub spinning: HashSet<WarpKey>,
    /// The progress that was made, in a sentence.
    pub(super) change: Option<String>,
    /// "2 dumps, 5 seconds apart"
    span: String,
}

impl Motion {
    pub(super) fn is_still(&self) -> bool {
        self.change.is_none() && self.spinning.is_empty() && !self.still.is_empty()
    }

    pub(super) fn stillness(&self) -> String {
        let warps = |all: &HashSet<_>| counted(all.len() as u64, "warp");
        let mut parts = Vec::new();
        if !self.still.is_empty() {
            let still = warps(&self.still);
            parts.push(format!(
                "{still} stood still, with the same registers or polling the same values"
            ));
        }
        if !self.spinning.is_empty() {
            let spinning = warps(&self.spinning);
            parts.push(format!(
                "the registers of {spinning} moved, but in a loop that polls, which may get nowhere"
            ));
        }
        parts.extend(
            parts
                .is_empty()
                .then(|| "no warp could be compared".to_owned()),
        );
        format!("{COMPARED}{}, {}.", self.span, parts.join("; "))
    }
}

impl Sample {
    pub fn new(state: &GpuState, origin: Option<DumpOrigin>) -> Self {
        let runs = |it: &&Kernel| state.warps.iter().any(|warp| warp.id.kernel == it.id);
        let kernels = state.launches.iter().map(|it| &it.kernel);
        let warps = state.warps.iter();
        Self {
            origin,
            kernels: kernels.filter(runs).cloned().collect(),
            live: FxBuildHasher.hash_one(Vec::from_iter(
                warps.map(|it| (it.id.kernel, it.id.block, it.id.index, it.live())),
            )),
            ..Self::default()
        }
    }

    pub fn add(&mut self, analysis: &mut Analysis) {
        let stopped = analysis.run.stopped;
        for index in 0..analysis.run.warps.len() {
            if analysis.run.warps[index].unread.is_some() && self.read < MOST_READ {
                self.read += 1;
                analysis.run.read_registers(index);
            }
            let (warp, graph) = (&analysis.run.warps[index], &analysis.graph);
            let own = graph
                .groups
                .iter()
                .filter(|it| it.threads.block == warp.block);
            let prints = own.filter_map(|group| {
                let lanes = group.threads.lanes(warp.index);
                let lane = warp.lanes.iter().find(|it| it.stands_for & lanes != 0)?;
                let print = match group.object.map(|it| graph.objects[it].object) {
                    Some(
                        it @ (Object::Mbarrier { .. } | Object::Flag { .. } | Object::Nothing),
                    ) => Fingerprint::Waits(FxBuildHasher.hash_one(it)),
                    _ if may_poll(stopped, lane) => Fingerprint::MayPoll(lane.fingerprint?),
                    _ => Fingerprint::Registers(lane.fingerprint?),
                };
                Some((lane.number(), print))
            });
            let prints: Vec<_> = prints.collect();
            if !prints.is_empty() {
                self.prints
                    .insert((stopped.program.kernel.id, warp.block, warp.index), prints);
            }
        }
    }

    pub fn is_of_same_process(&self, other: &Self) -> bool {
        let both = self.origin.as_ref().zip(other.origin.as_ref());
        both.is_some_and(|(own, other)| {
            let is_shared = |it: &(u64, u32)| it.1 != 0 && other.contexts.contains(it);
            own.seconds != other.seconds && own.contexts.iter().any(is_shared)
        })
    }

    /// `before` is what `other` found in its turn.
    pub fn since(&self, other: &Self, before: Option<&Motion>) -> Motion {
        let samples = before
            .filter(|it| it.change.is_none())
            .map_or(1, |it| it.samples)
            + 1;
        let origins = self.origin.as_ref().zip(other.origin.as_ref());
        let span = match origins.map(|(own, other)| own.seconds.abs_diff(other.seconds)) {
            Some(seconds) => format!("2 dumps, {} apart", counted(seconds.into(), "second")),
            None => format!("{samples} samples"),
        };
        let [mut moved, mut still, mut spinning] = [(); 3].map(|()| HashSet::new());
        let is_same_launch = self.kernels == other.kernels
            && origins.is_none_or(|(own, other)| own.launches == other.launches);
        for (key, prints) in self.prints.iter().filter(|_| is_same_launch) {
            let was = |lane| Some(other.prints.get(key)?.iter().find(|it| it.0 == lane)?.1);
            let pairs: Vec<_> = prints
                .iter()
                .filter_map(|it| Some((was(it.0)?, it.1)))
                .collect();
            let may_poll = |it: Fingerprint| matches!(it, Fingerprint::MayPoll(_));
            let mut changed = pairs.iter().filter(|(was, is)| was != is).peekable();
            match changed.peek().copied() {
                None if pairs.is_empty() => false,
                None => still.insert(*key),
                Some(_) if changed.all(|&(was, is)| may_poll(was) || may_poll(is)) => {
                    spinning.insert(*key)
                }
                Some(_) => moved.insert(*key),
            };
        }
        let change = match () {
            () if !is_same_launch => Some("other launches have come to run".to_owned()),
            () if !moved.is_empty() => Some(format!("{} moved on", self.name(&moved))),
            () => (self.live != other.live).then(|| "threads have ended or started".to_owned()),
        };
        Motion {
            samples,
            moved,
            still,
            spinning,
            change: change.map(|it| format!("{COMPARED}{span}, {it}.")),
            span,
        }
    }

    /// "warps 0 and 1 of block 3"
    fn name(&self, moved: &HashSet<WarpKey>) -> String {
        let blocks: HashSet<_> = moved.iter().map(|it| (it.0, it.1)).collect();
        let mut warps: Vec<u64> = moved.iter().map(|it| it.2.into()).collect();
        warps.sort_unstable();
        let only = blocks.iter().next().filter(|_| blocks.len() == 1);
        let only = only.and_then(|(kernel, block)| {
            Some(block_name(
                *block,
                self.kernels.iter().find(|it| it.id == *kernel)?,
            ))
        });
        let warps = match only {
            Some(block) => format!("{} of {block}", numbered("warp", &warps)),
            None => format!(
                "{} in {}",
                counted(warps.len() as u64, "warp"),
                counted(blocks.len() as u64, "block")
            ),
        };
        format!("the registers or the waits of {warps}")
    }
}

/// By the innermost of its calls that is in a loop.
fn may_poll(stopped: &StoppedKernel, lane: &Lane) -> bool {
    let mut places = [&lane.origin.pc]
        .into_iter()
        .chain(lane.origin.calls.iter().rev());
    let polls = places.find_map(|&pc| match stopped.locate(pc) {
        Some((code, index)) => code.loop_may_poll(index),
        None => Some(true),
    });
    polls.unwrap_or(false)
}
