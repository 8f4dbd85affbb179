//! Threads, places and objects in sentences.

use super::graph::{Awaited, Ending, Object, Threads, WaitGraph, WaitGroup};
use super::names::Names;
use super::run::{BarrierId, Event, Space};
use crate::model::{Dim3, Frame, Kernel, WARP_SIZE, lanes_of, launched_lanes, warps_in};
use crate::text::{counted, shorten_name, thousands, without_signature};

/// Past this, a list gives way to a count.
const MOST_RUNS: usize = 3;

pub struct Words<'a> {
    pub kernel: &'a Kernel,
    pub graph: &'a WaitGraph,
    pub names: &'a Names<'a>,
    pub events: &'a [Event],
}

pub fn capital(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}

pub fn listed(items: &[String]) -> String {
    match items {
        [before @ .., last] if !before.is_empty() => format!("{} and {last}", before.join(", ")),
        _ => items.concat(),
    }
}

/// "warp 2", "warps 1 and 2", "threads 0 to 15 and 40", "17 warps".
pub fn numbered(noun: &str, numbers: &[u64]) -> String {
    let runs: Vec<_> = numbers.chunk_by(|a, b| a + 1 == *b).collect();
    if runs.len() > MOST_RUNS {
        return counted(numbers.len() as u64, noun);
    }
    let items = runs.iter().flat_map(|run| match run {
        [first, _, .., last] => vec![format!("{first} to {last}")],
        few => few.iter().map(u64::to_string).collect(),
    });
    let plural = if numbers.len() == 1 { "" } else { "s" };
    format!("{noun}{plural} {}", listed(&Vec::from_iter(items)))
}

/// Of a grid with one row, by its number alone.
pub fn block_name(block: Dim3, kernel: &Kernel) -> String {
    match (kernel.grid.y, kernel.grid.z) {
        (1, 1) => format!("block {}", block.x),
        _ => format!("block {block}"),
    }
}

pub fn blocks_name(blocks: &[Dim3], kernel: &Kernel) -> String {
    match (blocks, kernel.grid.y, kernel.grid.z) {
        (_, 1, 1) => numbered(
            "block",
            &Vec::from_iter(blocks.iter().map(|it| it.x.into())),
        ),
        ([only], ..) => block_name(*only, kernel),
        _ if blocks.len() > MOST_RUNS => counted(blocks.len() as u64, "block"),
        _ => format!(
            "blocks {}",
            listed(&Vec::from_iter(blocks.iter().map(Dim3::to_string)))
        ),
    }
}

/// "at a.cu:24", or through a function of the user's, "at a.cu:67 (in `await`, at a.cu:25)".
pub fn place(calls: &[Frame]) -> String {
    let mut lines = calls
        .iter()
        .filter_map(|it| Some((it, it.source.as_ref()?)));
    match (lines.next(), lines.next()) {
        (None, _) => "in code without line information".to_owned(),
        (Some((_, line)), None) => format!("at {line}"),
        (Some((inner, line)), Some((_, caller))) => {
            let function = inner
                .function
                .as_deref()
                .map(|it| shorten_name(without_signature(it)));
            let function = function.map_or(String::new(), |it| format!("in `{it}`, "));
            format!("at {caller} ({function}at {line})")
        }
    }
}

/// Of a step in the story that needs no more: the line that calls the user's helper, if any.
pub fn short_place(calls: &[Frame]) -> String {
    place(&calls[usize::from(calls.len() > 1)..calls.len().min(2)])
}

pub fn number(value: u64, bytes: u32) -> String {
    let unused = 64 - 8 * bytes.clamp(1, 8);
    match (value << unused).cast_signed() >> unused {
        small @ -0xffff..0x100_0000 if bytes >= 4 => small.to_string(),
        _ if bytes < 4 => value.to_string(),
        _ => format!("{value:#x}"),
    }
}

/// A subject, and whether it takes a verb in the singular.
pub struct Subject(pub String, pub bool);

impl Subject {
    pub fn verb(&self, singular: &'static str, plural: &'static str) -> &'static str {
        if self.1 { singular } else { plural }
    }
}

impl Words<'_> {
    pub fn subject(&self, threads: &Threads) -> Subject {
        let size = self.kernel.block;
        let is_whole = |&(warp, lanes): &(u32, u32)| lanes == launched_lanes(size, warp);
        let are_warps = threads.warps.iter().all(is_whole) && threads.count() > 1;
        let block = block_name(threads.block, self.kernel);
        let in_cluster = self.graph.blocks.len() > 1;
        if are_warps && threads.warps.len() == warps_in(size) as usize && in_cluster {
            return Subject(block, true);
        }
        let (noun, numbers): (_, Vec<u64>) = match are_warps {
            true => ("warp", threads.warps.iter().map(|it| it.0.into()).collect()),
            false => {
                let ranks = |&(warp, lanes): &(u32, u32)| {
                    lanes_of(lanes).map(move |it| warp * WARP_SIZE + it)
                };
                (
                    "thread",
                    threads
                        .warps
                        .iter()
                        .flat_map(ranks)
                        .map(u64::from)
                        .collect(),
                )
            }
        };
        let of = if in_cluster {
            format!(" of {block}")
        } else {
            String::new()
        };
        Subject(numbered(noun, &numbers) + &of, numbers.len() == 1)
    }

    /// Of several groups together.
    pub fn subject_of(&self, groups: &[usize]) -> Subject {
        let mut merged: Vec<Threads> = Vec::new();
        for threads in groups.iter().map(|&it| &self.graph.groups[it].threads) {
            match merged.iter_mut().find(|it| it.block == threads.block) {
                Some(known) => threads.warps.iter().for_each(|it| known.add(it.0, it.1)),
                None => merged.push(threads.clone()),
            }
        }
        let subjects: Vec<_> = merged.iter().map(|it| self.subject(it)).collect();
        let is_one = matches!(subjects[..], [Subject(_, true)]);
        Subject(
            listed(&Vec::from_iter(subjects.into_iter().map(|it| it.0))),
            is_one,
        )
    }

    /// As the source has it, where that is certain.
    pub fn source_name(&self, object: usize) -> Option<String> {
        let (at, bytes) = match self.graph.objects[object].object {
            Object::Mbarrier { at, .. } => (at, 8),
            Object::Flag { at, bytes, .. } => (at, bytes),
            _ => return None,
        };
        let mut waiting = self.graph.waiting_for(object);
        waiting.find_map(|(_, group)| self.names.of(at, bytes, &group.calls, self.events))
    }

    /// Whether a word of a block's shared memory could be taken for that of another block.
    fn is_ambiguous(&self, object: usize, home: Dim3) -> bool {
        let address = |it: &Awaited| it.object.cell().map(|it| it.address);
        let (objects, own) = (&self.graph.objects, &self.graph.objects[object]);
        let is_twin =
            |it: &Awaited| address(it) == address(own) && it.object.cell() != own.object.cell();
        objects.iter().any(is_twin)
            || self
                .graph
                .waiting_for(object)
                .any(|it| it.1.threads.block != home)
    }

    pub fn name(&self, object: usize) -> String {
        let awaited = self.graph.objects[object].object;
        let home = awaited.cell().map_or(String::new(), |at| match at.space {
            Space::Shared(block) if self.is_ambiguous(object, block) => {
                format!(" of {}", block_name(block, self.kernel))
            }
            _ => String::new(),
        });
        let address = awaited.cell().map_or(String::new(), |at| match at.space {
            Space::Global => format!("{:#x}", at.address),
            _ => format!("shared {:#x}", at.address),
        });
        match (self.source_name(object), awaited) {
            (Some(name), Object::Flag { is_lock: true, .. }) => format!("the lock `{name}`{home}"),
            (Some(name), _) => format!("`{name}`{home}"),
            (_, Object::Mbarrier { .. }) => format!("the mbarrier at {address}{home}"),
            (_, Object::Flag { is_lock: true, .. }) => format!("the lock at {address}{home}"),
            (_, Object::Flag { .. }) => format!("the flag at {address}{home}"),
            (_, Object::Barrier { barrier_id, count }) => match (barrier_id, count) {
                (BarrierId::Cluster, _) => "the cluster's barrier".to_owned(),
                (BarrierId::Barrier(_, Some(0)), Some(0)) => "`__syncthreads`".to_owned(),
                (BarrierId::Barrier(_, Some(id)), _) => format!("barrier {id}"),
                (BarrierId::Barrier(_, None), _) => "a named barrier".to_owned(),
            },
            (_, Object::Warp { purpose, .. }) => purpose.to_owned(),
            (_, Object::Nothing) => "nothing".to_owned(),
        }
    }

    /// "waits at a.cu:24 for `empty[2]`"
    pub fn doing(&self, group: &WaitGroup, subject: &Subject) -> String {
        let place = place(&group.calls);
        let Some(object) = group.object else {
            return match group.is_in_loop {
                true => format!("{} in a loop {place}", subject.verb("runs", "run")),
                false => format!("{} {place}", subject.verb("runs", "run")),
            };
        };
        match self.graph.objects[object].object {
            Object::Nothing => format!("{} {place}", subject.verb("spins", "spin")),
            Object::Warp { purpose, .. } => {
                format!("{} {place} in {purpose}", subject.verb("waits", "wait"))
                    .replace(" in the end of", ", at the end of")
            }
            _ => format!(
                "{} {place} for {}",
                subject.verb("waits", "wait"),
                self.name(object)
            ),
        }
    }
}

/// "lacks 32 of 64 arrivals". `None` where nothing is known.
pub fn state(awaited: &Awaited) -> Option<String> {
    let lack = |noun| {
        let (pending, expected) = awaited.pending.zip(awaited.expected)?;
        Some(format!(
            "{} of {}",
            thousands(pending),
            counted(expected.into(), noun)
        ))
    };
    Some(match awaited.object {
        Object::Mbarrier { state, .. } if !state?.is_sound() => {
            "was never initialized, or has been overwritten".to_owned()
        }
        Object::Mbarrier { state, .. } => {
            let bytes = counted(state?.bytes.unsigned_abs().into(), "byte");
            match (state?.pending, state?.bytes.signum()) {
                (1, 0) if awaited.expected == Some(1) => "lacks its one arrival".to_owned(),
                (_, 0) => format!("lacks {}", lack("arrival")?),
                (0, 1) => format!("lacks {bytes}"),
                (_, 1) => format!("lacks {} and {bytes}", lack("arrival")?),
                (0, _) => format!("has got {bytes} more than it expects"),
                _ => format!(
                    "lacks {}, and has got {bytes} that it was not told of",
                    lack("arrival")?
                ),
            }
        }
        Object::Barrier { .. } => match lack("thread") {
            Some(lack) => format!("lacks {lack}"),
            None => format!("needs {}", counted(awaited.expected?.into(), "thread")),
        },
        Object::Warp { mask, missing, .. } => {
            let lanes = numbered("lane", &Vec::from_iter(lanes_of(missing).map(u64::from)));
            format!("lacks {lanes} of the mask {mask:#010x}")
        }
        Object::Flag {
            bytes,
            value,
            ending,
            ..
        } => {
            let wanted = ending.map(|ending| match ending {
                Ending::Exactly(value) => format!("become {}", number(value, bytes)),
                Ending::AtLeast(value) => format!("reach {}", number(value, bytes)),
                Ending::AnyOther(_) => "change".to_owned(),
            });
            match (value.map(|it| number(it, bytes)), wanted) {
                (Some(value), Some(wanted)) => format!("is {value} and must {wanted}"),
                (Some(value), None) => format!("is {value}"),
                (None, wanted) => format!("must {}", wanted?),
            }
        }
        Object::Nothing => return None,
    })
}
