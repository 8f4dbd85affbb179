//! Which files are dumps.
//!
//! Content decides wherever it can. But the rank that died while writing leaves a file that is
//! empty or all zeros, and then only its name tells.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use super::error::DumpError;
use super::header::{HEADER_BYTES, read_header};
use super::packing::Packing;
use crate::host::Host;

/// Enough of a packed file on another machine to hold its first chunk.
const REMOTE_HEAD_BYTES: usize = 128 << 10;
const PACKED_EXTENSIONS: [&str; 4] = ["xz", "gz", "zst", "zstd"];
/// Nothing else has these.
const OWN_EXTENSIONS: [&str; 2] = ["nvcudmp", "cudacore"];
/// Dumps of the host have these too.
const USUAL_EXTENSIONS: [&str; 4] = ["core", "coredump", "dmp", "dump"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Content {
    /// At least the start of one.
    Dump,
    /// Compressed, and too damaged to show what it holds.
    Sealed,
    Zeros,
    /// Or it cannot be read.
    Empty,
    Other,
}

/// A file's packing, and its first bytes after unpacking: a header's worth, or as many as can be had.
pub(super) fn head(host: &Host, path: &Path) -> (Option<Packing>, Vec<u8>) {
    let head = host.read_head(path, HEADER_BYTES).unwrap_or_default();
    let Some(packing) = Packing::of(&head) else {
        return (None, head);
    };
    let mut unpacked = Vec::new();
    let mut unpack = |reader: Box<dyn Read + '_>| {
        reader
            .take(HEADER_BYTES as u64)
            .read_to_end(&mut unpacked)
            .ok()
    };
    match host.is_local() {
        true => {
            (File::open(path).ok()).and_then(|file| unpack(packing.reader(BufReader::new(file))))
        }
        false => (host.read_head(path, REMOTE_HEAD_BYTES).ok())
            .and_then(|head| unpack(packing.reader(head.as_slice()))),
    };
    (Some(packing), unpacked)
}

fn content(host: &Host, path: &Path) -> Content {
    let (packing, head) = head(host, path);
    match read_header(&head) {
        Err(DumpError::NotADump) => Content::Other,
        Err(DumpError::Empty) if packing.is_some() => Content::Sealed,
        Err(DumpError::Empty) => Content::Empty,
        Err(DumpError::Zeroed) => Content::Zeros,
        // So little of it is also the start of any program.
        Err(DumpError::Truncated(..=16)) => Content::Empty,
        _ => Content::Dump,
    }
}

/// What the dumps of one job have in common, whatever their ranks, hosts and process ids.
#[derive(PartialEq, Eq, Hash)]
struct Pattern {
    /// The letters that the name starts with.
    word: String,
    /// Before that of a packing. Empty unless it is all letters.
    extension: String,
    has_number: bool,
}

impl Pattern {
    fn of(path: &Path) -> Self {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        let name = match name.rsplit_once('.') {
            Some((stem, last)) if PACKED_EXTENSIONS.contains(&last) => stem,
            _ => &name,
        };
        let extension = name.rsplit_once('.').map(|(_, last)| last);
        Self {
            word: name.chars().take_while(|it| it.is_alphabetic()).collect(),
            extension: extension
                .filter(|it| it.chars().all(char::is_alphabetic))
                .unwrap_or_default()
                .to_owned(),
            has_number: name.contains(|it: char| it.is_ascii_digit()),
        }
    }

    fn is_own(&self) -> bool {
        OWN_EXTENSIONS.contains(&self.extension.as_str())
    }

    /// The driver's default is `core_TIME_HOST_PID.nvcudmp`, and was `core.cuda.HOST.PID`.
    fn is_usual(&self) -> bool {
        USUAL_EXTENSIONS.contains(&self.extension.as_str())
            || (self.word == "core" && self.extension.is_empty())
    }

    /// `rank3` is like `rank1`, and `b.bin` like `a.bin`. `rank3.log` and `DONE` are like neither.
    fn is_like(&self, dump: &Self) -> bool {
        self.extension == dump.extension
            && (!self.extension.is_empty()
                || (self.word == dump.word && self.has_number == dump.has_number))
    }
}

/// Whether a file that the user has named is a GPU core dump, or what is left of one.
pub fn is_dump(host: &Host, path: &Path) -> bool {
    match content(host, path) {
        // It is no program either, and opening it as a dump will say what is wrong with it.
        Content::Dump | Content::Sealed => true,
        Content::Zeros | Content::Empty => Pattern::of(path).is_own(),
        Content::Other => false,
    }
}

/// Of the files of one folder, the dumps and what is left of dumps.
pub fn dumps_among(host: &Host, files: Vec<PathBuf>) -> Vec<PathBuf> {
    let examine = |path: PathBuf| (content(host, &path), Pattern::of(&path), path);
    let files: Vec<_> = files.into_iter().map(examine).collect();
    let certain = files
        .iter()
        .filter(|(content, ..)| *content == Content::Dump);
    let certain: HashSet<_> = certain.map(|(_, pattern, _)| pattern).collect();
    let is_dump = |content, pattern: &Pattern| {
        let is_named = || pattern.is_usual() || certain.iter().any(|dump| pattern.is_like(dump));
        pattern.is_own()
            || match content {
                Content::Dump => true,
                Content::Sealed => pattern.extension.is_empty() || is_named(),
                Content::Zeros => {
                    (pattern.extension.is_empty() && !certain.is_empty()) || is_named()
                }
                Content::Empty => is_named(),
                Content::Other => false,
            }
    };
    let dumps = files
        .iter()
        .filter(|(content, pattern, _)| is_dump(*content, pattern));
    dumps.map(|(.., path)| path.clone()).collect()
}
