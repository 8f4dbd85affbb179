//! A record's file, and its first block.

use std::io::{self, Read};
use std::path::Path;

use super::format::{BLOCK_WORDS, MAGIC, MOST_BLOCKS, VERSION, gap, header};
use crate::host::Host;
use crate::model::RecordedProcess;
use crate::source::coredump::Packing;

pub const BLOCK_BYTES: usize = 8 * BLOCK_WORDS;
pub const MOST_BYTES: usize = (MOST_BLOCKS + 1024) * BLOCK_BYTES;

const GAPS: [(u64, &str); 11] = [
    (
        gap::AFTER_FAULT,
        "The program went on after the fault, and that was not recorded.",
    ),
    (
        gap::DISK_FULL,
        "The record could not grow, as on a full disk, so it holds fewer calls.",
    ),
    (
        gap::TOO_MANY_STACKS,
        "There was no room for some stacks and names.",
    ),
    (
        gap::LOST_ALLOCATION,
        "There was no room for some allocations.",
    ),
    (
        gap::UNKNOWN_CALL,
        "The driver has newer variants of some calls than the recorder knows. Those were not recorded.",
    ),
    (
        gap::NO_ARGUMENTS,
        "The arguments of some kernels are not known. They take a driver for CUDA 12.4 or later.",
    ),
    (
        gap::UNKNOWN_PYTHON,
        "Python's stacks were not recorded. They take CPython 3.8 to 3.14, with its GIL.",
    ),
    (
        gap::NO_UNWINDER,
        "Native stacks were not recorded: libgcc_s.so.1 is missing.",
    ),
    (
        gap::GUARD_FAILED,
        "Some allocations got no guard page: there was too little memory, or the driver refused.",
    ),
    (
        gap::GUARD_SKIPPED,
        "Managed, stream-ordered, pitched and virtual memory has no guard pages, and the program has some.",
    ),
    (
        gap::KEPT_FOR_GRAPH,
        "Memory that was allocated or freed during a graph's capture was kept for the graph, so a use after that free is not caught.",
    ),
];

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it is not a record of Warpscope's")]
    Foreign,
    #[error("it is cut off in its header")]
    Truncated,
    #[error("it has version {0} of the format, and this Warpscope reads version {VERSION}")]
    Version(u64),
}

/// At most `most` bytes of a record, which may be packed like a dump. A torn stream gives its start.
pub fn contents(host: &Host, path: &Path, most: usize) -> Result<Vec<u8>, RecordError> {
    let mut bytes = host.read_head(path, most)?;
    if let Some(packing) = Packing::of(&bytes) {
        let mut packed = std::mem::take(&mut bytes);
        // zstd gives nothing before it has decoded a whole window.
        if packed.len() == most && most < MOST_BYTES {
            packed = host.read_head(path, MOST_BYTES)?;
        }
        let _ = (packing.reader(&packed[..]).take(most as u64)).read_to_end(&mut bytes);
    }
    match (word(&bytes, header::MAGIC), word(&bytes, header::VERSION)) {
        (MAGIC, VERSION) if bytes.len() >= BLOCK_BYTES => Ok(bytes),
        (MAGIC, VERSION | 0) => Err(RecordError::Truncated),
        (MAGIC, other) => Err(RecordError::Version(other)),
        _ => Err(RecordError::Foreign),
    }
}

/// Zero past the end.
pub fn word(bytes: &[u8], place: usize) -> u64 {
    (bytes.as_chunks().0.get(place)).map_or(0, |it| u64::from_le_bytes(*it))
}

/// It reads one block of a plain record, however large, and the process may be running.
pub fn read_header(host: &Host, path: &Path) -> Result<RecordedProcess, RecordError> {
    Ok(process(&contents(host, path, BLOCK_BYTES)?))
}

pub fn process(bytes: &[u8]) -> RecordedProcess {
    let facts = &bytes[8 * header::FACTS.start..8 * header::FACTS.end];
    let facts = facts.split(|it| *it == 0).take_while(|it| !it.is_empty());
    let facts = Vec::from_iter(facts.map(String::from_utf8_lossy));
    let all = |key: &'static str| (facts.iter()).filter_map(move |it| it.strip_prefix(key));
    let one = |key| all(key).next().unwrap_or_default().to_owned();
    let word = |place| word(bytes, place);
    RecordedProcess {
        host: one("host="),
        pid: word(header::PID) as u32,
        rank: one("rank=").parse().ok(),
        command: all("argument=").map(str::to_owned).collect(),
        folder: one("folder=").into(),
        run: one("run="),
        started: word(header::STARTED),
        last_call: word(header::LAST_CALL).max(word(header::STARTED)),
        launches: word(header::LAUNCHES),
        collectives: word(header::COLLECTIVES),
        has_faulted: word(header::FAULT) != 0,
        is_dump_over: word(header::DUMP_IS_OVER) != 0,
        are_tensors_cached: one("uncached=") == "0",
        gaps: Vec::from_iter(
            GAPS.iter()
                .filter(|it| word(header::GAPS) & it.0 != 0)
                .map(|it| it.1.to_owned()),
        ),
    }
}
