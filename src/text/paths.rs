//! Paths by their text alone: the folders need not exist here.

use std::path::{Component, Path, PathBuf};

pub fn is_header(file: &Path) -> bool {
    const HEADERS: [&str; 7] = ["h", "hh", "hpp", "hxx", "cuh", "inl", "tcc"];
    (file.extension()).is_some_and(|it| HEADERS.iter().any(|header| it == *header))
}

/// How many of the same names both end in.
pub fn shared_names(a: &Path, b: &Path) -> usize {
    let pairs = a.components().rev().zip(b.components().rev());
    let shared = pairs.take_while(|(a, b)| a == b && matches!(a, Component::Normal(_)));
    shared.count()
}

/// Without `.` and `..`.
pub fn normalize(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if clean.file_name().is_some() => _ = clean.pop(),
            part => clean.push(part),
        }
    }
    clean
}
