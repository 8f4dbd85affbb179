//! The record's answer about one stop.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::matching::{Match, Resident};
use crate::diagnosis::cause::Cause;
use crate::diagnosis::finding::Finding;
use crate::diagnosis::retrace::ReasonKind;
use crate::model::{
    AccessSpace, Allocation, Argument, CallSite, HostStack, MemoryKind, MemoryPlace, Record,
    RecordedProcess, SourceLine, describe_frame,
};
use crate::source::{GpuSource, SourceResult};
use crate::text::file_name;

/// The driver makes a thread wait that has queued more launches than this.
pub(super) const QUEUE: usize = 1024;
const MOST_FRAMES: usize = 6;
pub(super) const MOST_POINTERS: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recorded {
    pub path: PathBuf,
    pub process: RecordedProcess,
    /// For a graph's kernel, where it was captured.
    pub launched_at: Option<HostStack>,
    pub graph_launched_at: Option<HostStack>,
    /// Of the call that ran the kernel.
    pub serial: Option<u64>,
    /// Of the faulting address, or without one of a stale argument.
    pub place: Option<MemoryPlace>,
    /// The answer: about the memory, then about the launch.
    pub sentences: Vec<String>,
    /// Where each of the kernel's pointers leads.
    pub pointers: Vec<String>,
    /// What limits the answer.
    pub notes: Vec<String>,
}

/// What the rest of the diagnosis has found.
pub struct Known {
    pub finding: Option<Finding>,
    pub kernel: Option<u64>,
    pub arguments: Vec<Argument>,
}

impl Recorded {
    pub fn new(gpu: &dyn GpuSource, record: &Record, known: &Known) -> SourceResult<Self> {
        let state = gpu.state()?;
        let kernel = state
            .launches
            .iter()
            .find(|it| Some(it.kernel.id) == known.kernel);
        let resident = kernel
            .map(|it| Resident::read(gpu, &it.kernel))
            .transpose()?;
        let matches = resident.map_or(Vec::new(), |it| it.launches(record));
        let matches = &matches[matches.len().saturating_sub(QUEUE)..];
        let blamed = blame(record, known, matches.first());

        // Launches before a free had the memory that this one misses.
        let freed = blamed
            .as_ref()
            .and_then(|it| it.1.allocation()?.freed.as_ref());
        let later =
            matches.partition_point(|it| freed.is_some_and(|free| it.cause.serial < free.serial));
        let matches = if later < matches.len() {
            &matches[later..]
        } else {
            matches
        };

        let mut recorded = Self {
            path: record.path.clone(),
            process: record.process.clone(),
            pointers: pointers(record, known, matches.first()),
            notes: record.gaps.clone(),
            ..Self::default()
        };
        if let Some((subject, place)) = blamed {
            recorded.tell_place(&subject, place);
        }
        match matches {
            [first, others @ ..] => recorded.tell_launch(first, others),
            [] if kernel.is_some() => {
                let why = "The kernel's launch is not in the record.";
                recorded.notes.insert(0, why.into());
            }
            [] => {}
        }
        Ok(recorded)
    }

    pub(super) fn tell_place(&mut self, subject: &str, place: MemoryPlace) {
        let freed = place.allocation().filter(|it| it.freed.is_some());
        let birth = freed.map_or(String::new(), |it| format!(", and {}", it.birth()));
        self.sentences.push(format!("{subject} {place}{birth}."));
        if place.allocation().is_some_and(|it| it.is_pytorch_block) {
            let note = "PyTorch cuts tensors from such blocks, so the bounds and lines are the block's: \
                        a tensor may have been dropped earlier. With `--guard` they are the tensor's own.";
            self.notes.insert(0, note.into());
        }
        self.place = Some(place);
    }

    pub(super) fn tell_launch(&mut self, &Match { launch, cause }: &Match, others: &[Match]) {
        let free = self
            .allocation()
            .and_then(|it| Some((it.kind, it.freed.as_ref()?.serial)));
        let order = |serial| match free {
            Some((MemoryKind::StreamOrdered, _)) | None => "",
            Some((_, free)) if serial < free => ", before that free",
            Some(_) => ", after that free",
        };
        let (at, then) = (&launch.stack, order(launch.serial));
        let is_node = launch.graph.is_some();
        let verb = if launch.function.starts_with("cuGraph") {
            "added to"
        } else {
            "captured into"
        };
        self.sentences.push(match is_node {
            true => format!(
                "The kernel was {verb} a graph {at}{then}, and the graph was launched {}.",
                cause.stack
            ),
            false => format!("The kernel was launched {at}{then}."),
        });
        let mut elsewhere = Vec::from_iter(others.iter().map(|it| it.launch.stack.to_string()));
        elsewhere.retain(|it| *it != at.to_string());
        elsewhere.sort();
        elsewhere.dedup();
        if !elsewhere.is_empty() {
            self.sentences.push(format!(
                "That is the first of the unfinished launches that look the same. It may also be one {}.",
                elsewhere[..elsewhere.len().min(MOST_FRAMES)].join(" or ")
            ));
        }
        self.launched_at = Some(at.clone());
        self.graph_launched_at = is_node.then(|| cause.stack.clone());
        self.serial = Some(cause.serial);
    }

    /// The retrace can only guess why a pointer leads nowhere.
    pub fn replace_guess(&self, finding: &mut Finding) {
        let reason = finding.retraced.as_mut().and_then(|it| it.reason.as_mut());
        if let (Some(reason), Some(place)) = (reason, &self.place)
            && reason.kind == ReasonKind::BadArgument
            && place.allocation().is_none_or(|it| it.freed.is_some())
        {
            reason.detail = None;
        }
    }

    /// For a record that was refused.
    pub fn refused(why: String) -> Self {
        Self {
            notes: vec![why],
            ..Self::default()
        }
    }

    pub fn allocation(&self) -> Option<&Allocation> {
        self.place.as_ref()?.allocation()
    }

    fn stacks(&self) -> [(&'static str, Option<&HostStack>); 4] {
        let allocation = self.allocation();
        [
            ("allocated", allocation.map(|it| &it.allocated.stack)),
            (
                "freed",
                allocation.and_then(|it| Some(&it.freed.as_ref()?.stack)),
            ),
            (
                if self.graph_launched_at.is_some() {
                    "captured"
                } else {
                    "launched"
                },
                self.launched_at.as_ref(),
            ),
            ("graph run", self.graph_launched_at.as_ref()),
        ]
    }

    /// Those that the sentences may name.
    pub fn lines(&self) -> impl Iterator<Item = &SourceLine> {
        let frames = self
            .stacks()
            .into_iter()
            .filter_map(|it| it.1)
            .flat_map(HostStack::users);
        frames.filter_map(|it| it.source.as_ref())
    }

    /// For the report's text, with their titles. They follow the `sentences`.
    pub fn sections(&self) -> Vec<(&'static str, Vec<String>)> {
        let frames = |stack: &HostStack| {
            stack
                .users()
                .iter()
                .take(MOST_FRAMES)
                .map(describe_frame)
                .collect()
        };
        let stacks = self
            .stacks()
            .map(|(title, stack)| (title, stack.map_or(Vec::new(), frames)));
        let mut sections = Vec::from(stacks);
        sections.extend([
            ("pointers", self.pointers.clone()),
            ("note", self.notes.clone()),
        ]);
        sections
    }
}

/// The keys that `triage --json` has with or without a record.
pub fn add_to_json(object: &mut Value, recorded: Option<&Recorded>) {
    let chain = |stack: Option<&HostStack>| {
        let frames = stack.into_iter().flat_map(HostStack::users).map(|frame| {
            let line = frame.source.as_ref();
            let file = line.map(|it| file_name(&it.file));
            json!({"function": frame.function, "file": file, "line": line.map(|it| it.line)})
        });
        Value::from_iter(frames)
    };
    object["allocation"] = json!(recorded.and_then(Recorded::allocation).map(|it| json!({
        "base": format!("{:#x}", it.base),
        "bytes": it.bytes,
        "state": if it.freed.is_some() { "freed" } else { "live" },
        "allocated_at": chain(Some(&it.allocated.stack)),
        "freed_at": chain(it.freed.as_ref().map(|it| &it.stack)),
    })));
    object["launched_at"] = chain(recorded.and_then(|it| it.launched_at.as_ref()));
    object["record"] = json!(recorded.map(|it| json!({
        "path": Some(it.path.to_string_lossy()).filter(|it| !it.is_empty()),
        "text": it.sentences.join(" "),
        "graph_launched_at": chain(it.graph_launched_at.as_ref()),
        "notes": it.notes,
    })));
}

/// Each argument's name, and what may be pointers in it.
fn addresses(arguments: &[Argument]) -> Vec<(String, u64)> {
    let mut all = Vec::new();
    for (ordinal, argument) in arguments.iter().enumerate() {
        let name =
            (argument.name.as_ref()).map_or(format!("argument {ordinal}"), |it| format!("`{it}`"));
        all.extend(argument.pointer.map(|it| (name.clone(), it.address)));
        let words = argument
            .words
            .iter()
            .filter_map(|it| Some((it.offset, it.pointer?.address)));
        all.extend(words.map(|(offset, address)| (format!("{name} at +{offset}"), address)));
    }
    all
}

fn pointers(record: &Record, known: &Known, launch: Option<&Match>) -> Vec<String> {
    let describe = |(name, address)| {
        let place = record.place(address)?;
        let free = place.allocation().and_then(|it| it.freed.as_ref());
        let is_later = launch
            .zip(free)
            .is_some_and(|(launch, free)| launch.cause.serial < free.serial);
        let when = if is_later { ", after the launch" } else { "" };
        Some(format!("{name}: {place}{when}"))
    };
    let all = addresses(&known.arguments).into_iter();
    all.filter_map(describe).take(MOST_POINTERS).collect()
}

/// The memory that a bad access was meant for, and the words that lead up to it.
fn blame(record: &Record, known: &Known, launch: Option<&Match>) -> Option<(String, MemoryPlace)> {
    let finding = known.finding.as_ref()?;
    let is_global = |space| matches!(space, AccessSpace::Global | AccessSpace::Generic);
    let is_about_memory = matches!(finding.cause, Cause::BadAccess(_) | Cause::Other);
    if !is_about_memory || finding.access.is_some_and(|it| !is_global(it.space)) {
        return None;
    }
    // A graph holds the pointers of its capture, though their addresses may since be another's.
    let meant = |pointer: u64| {
        let captured = launch.filter(|it| it.launch.graph.is_some());
        let then = captured.and_then(|it| record.holder_at(pointer, it.launch.serial));
        then.or_else(|| record.holder(pointer))
    };
    let Some(address) = finding.culprits.first().and_then(|it| it.address) else {
        let mut pointers = addresses(&known.arguments).into_iter();
        let words = launch
            .and_then(|it| it.launch.launch())
            .into_iter()
            .flat_map(|it| it.words());
        let words = words.map(|(ordinal, word)| (format!("argument {ordinal}"), word));
        return pointers.by_ref().chain(words).find_map(|(name, pointer)| {
            let place = MemoryPlace::Near(
                meant(pointer).filter(|it| it.freed.is_some())?.clone(),
                pointer,
            );
            Some((
                format!(
                    "The faulting address is not known, but {name} holds {pointer:#x}, which is"
                ),
                place,
            ))
        });
    };
    let based = finding.reason().and_then(|it| it.pointer);
    let mut place = match (based.and_then(meant), record.place(address)) {
        (Some(allocation), _) => MemoryPlace::Near(allocation.clone(), address),
        (None, Some(MemoryPlace::Near(near, _))) => {
            MemoryPlace::Near(meant(address).cloned().unwrap_or(near), address)
        }
        (None, place) => place?,
    };
    // A free that was queued behind the kernel has no part in an access out of bounds.
    let is_later = |free: &mut CallSite| launch.is_some_and(|it| it.cause.serial < free.serial);
    if let MemoryPlace::Near(allocation, _) = &mut place
        && !allocation.holds(address)
    {
        allocation.freed.take_if(is_later);
    }
    Some((format!("{address:#x} is"), place))
}
