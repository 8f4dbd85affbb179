//! A whole record, as a [`Record`].

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::entries::{Entry, entries};
use super::format::{allocation, call, header, is_fault, kind};
use super::header::{MOST_BYTES, RecordError, contents, process, word};
use super::names::Names;
use crate::host::Host;
use crate::model::{
    Allocation, Call, CallKind, CallSite, Dim3, MemoryKind, Outcome, Record, RecordedLaunch,
    RecordedProcess, Stream, Waited,
};
use crate::source::coredump::check_size_limit;

/// A torn record is read as far as it is whole.
pub fn read(host: &Host, path: &Path) -> Result<Record, RecordError> {
    let bytes = contents(host, path, MOST_BYTES)?;
    let (process, entries) = (process(&bytes), entries(&bytes));
    let names = Names::new(&entries, &process);
    let of_kind = |kind| entries.all.iter().filter(move |it| it.kind == kind);

    let all = of_kind(kind::ALLOCATION).map(|it| read_allocation(it, &names, &process));
    let (mut freed, mut live): (Vec<_>, Vec<_>) = all.partition(|it| it.freed.is_some());
    freed.sort_by_key(|it| it.freed.as_ref().map(|it| it.serial));
    // A free is written before its slot is emptied.
    live.retain(|it| {
        freed
            .last()
            .is_none_or(|last| last.allocated.serial != it.allocated.serial)
    });
    live.sort_by_key(|it| it.base);

    let heap = word(&bytes, header::HEAP_START)..word(&bytes, header::HEAP_END);
    let mut host_memory = Vec::from_iter((heap.start != 0).then_some(heap));
    let pairs = of_kind(kind::HOST_MEMORY)
        .next_back()
        .map_or(&[][..], |it| it.bytes);
    host_memory.extend(pairs.chunks(16).map(|pair| word(pair, 0)..word(pair, 1)));

    let mut gaps = process.gaps.clone();
    if entries.is_torn {
        gaps.insert(
            0,
            "The record is torn, and was read as far as it is whole.".into(),
        );
    }
    let calls = read_calls(&entries.all, &names);
    let file = calls.iter().rev().find_map(|it| it.stack.lacks_lines());
    if let Some(file) = file.as_ref().filter(|it| names.lost.contains(it)) {
        gaps.push(format!(
            "{file} is not here or has been rebuilt, so its frames have no names."
        ));
    } else if let Some(file) = file {
        gaps.push(format!(
            "{file} has no lines for its host code: build it with -g, as -lineinfo is only for kernels."
        ));
    }
    Ok(Record {
        path: path.to_owned(),
        process: process.clone(),
        calls,
        live,
        freed,
        host_memory,
        gaps,
    })
}

/// Stores the names of the native frames in the record of a process that has ended, so that it can
/// be read after a rebuild, or on another machine.
pub fn store_symbols(path: &Path) -> Result<(), RecordError> {
    let bytes = contents(&Host::local(), path, MOST_BYTES)?;
    let (process, entries) = (process(&bytes), entries(&bytes));
    let modules = Names::new(&entries, &process).modules;
    let json = serde_json::to_vec(&modules).map_err(std::io::Error::from)?;
    if entries.trailer.is_empty() && check_size_limit((bytes.len() + json.len()) as u64).is_ok() {
        let file = File::options().write(true).open(path)?;
        file.write_all_at(&json, bytes.len() as u64)?;
    }
    Ok(())
}

fn read_allocation(entry: &Entry, names: &Names, process: &RecordedProcess) -> Allocation {
    let site = |at| CallSite {
        serial: entry.word(at + call::SERIAL),
        time: entry.word(at + call::TIME),
        stack: names.stack(entry.word(at + call::STACKS)),
    };
    let (memory, allocated) = (entry.word(allocation::MEMORY), site(allocation::ALLOCATED));
    Allocation {
        base: entry.word(allocation::BASE),
        bytes: entry.word(allocation::BYTES),
        kind: match memory & 0xff {
            allocation::MANAGED => MemoryKind::Managed,
            allocation::PINNED => MemoryKind::Pinned,
            allocation::STREAM_ORDERED => MemoryKind::StreamOrdered,
            allocation::VIRTUAL => MemoryKind::Virtual,
            allocation::REGISTERED => MemoryKind::Registered,
            _ => MemoryKind::Device,
        },
        is_guarded: memory & allocation::GUARDED != 0,
        // Its smallest block has 2 MiB, and all are multiples of that.
        is_pytorch_block: process.are_tensors_cached
            && entry.word(allocation::BYTES).is_multiple_of(2 << 20)
            && memory & 0xff != allocation::STREAM_ORDERED
            && allocated.stack.is_pytorchs(),
        allocated,
        freed: (entry.word(allocation::FREED) != 0).then(|| site(allocation::FREED)),
    }
}

fn read_calls(entries: &[Entry], names: &Names) -> Vec<Call> {
    let is_call = |it: &&Entry| (kind::LAUNCH..=kind::RETURN).contains(&it.kind);
    let mut entries = Vec::from_iter(entries.iter().filter(is_call));
    entries.sort_by_key(|it| it.word(call::SERIAL));
    let mut calls = Vec::<Call>::new();
    for entry in entries {
        if entry.kind != kind::RETURN {
            calls.push(read_call(entry, names));
            continue;
        }
        let [serial, result, name] = [0, 1, 2].map(|at| entry.word(call::WORDS + at));
        let outcome = match result {
            0 => Outcome::Finished,
            _ => Outcome::Failed {
                name: Some(names.text(name))
                    .filter(|it| !it.is_empty())
                    .unwrap_or(format!("error {result}")),
                is_fault: is_fault(result as u32),
            },
        };
        match calls.binary_search_by_key(&serial, |it| it.serial) {
            Ok(at) => calls[at].outcome = outcome,
            Err(_) if result == 0 => {}
            Err(_) => calls.push(Call {
                outcome,
                graph: None,
                ..read_call(entry, names)
            }),
        }
    }
    calls
}

fn read_call(entry: &Entry, names: &Names) -> Call {
    let [first, second, third, fourth, fifth] =
        [0, 1, 2, 3, 4].map(|at| entry.word(call::WORDS + at));
    let (low, high) = (|it: u64| it as u32, |it: u64| (it >> 32) as u32);
    let kind = match entry.kind {
        kind::LAUNCH => CallKind::Launch(RecordedLaunch {
            kernel: names.kernel(first),
            grid: Dim3::new(low(second), high(second), low(third)),
            block: Dim3::new(high(third), low(fourth), high(fourth)),
            shared_bytes: low(fifth),
            arguments: entry.bytes.to_owned(),
        }),
        kind::ALLOCATE => CallKind::Allocate {
            base: first,
            bytes: second,
        },
        kind::FREE => CallKind::Free {
            base: first,
            bytes: second,
        },
        kind::COPY => CallKind::Copy {
            to: first,
            bytes: second,
            from: third,
        },
        kind::SET => CallKind::Set {
            to: first,
            bytes: second,
        },
        kind::WAIT => CallKind::Wait(match first {
            0 => Waited::Stream,
            1 => Waited::Device,
            _ => Waited::Event,
        }),
        kind::GRAPH_LAUNCH => CallKind::GraphLaunch(first),
        other => CallKind::Other((other == kind::OTHER && first != 0).then_some(first)),
    };
    Call {
        serial: entry.word(call::SERIAL),
        time: entry.word(call::TIME),
        thread: high(entry.word(call::CALLER)),
        function: names.function(low(entry.word(call::CALLER)).into()),
        context: entry.word(call::CONTEXT),
        stream: match entry.word(call::STREAM) {
            0 => Stream::Default,
            handle if handle & call::PER_THREAD != 0 => Stream::OfThread(low(handle)),
            handle => Stream::Created(handle),
        },
        graph: Some(entry.word(call::GRAPH)).filter(|it| *it != 0),
        stack: names.stack(entry.word(call::STACKS)),
        kind,
        outcome: Outcome::Issued,
    }
}
