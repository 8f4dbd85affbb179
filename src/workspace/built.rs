//! The programs that a build has left in a project.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use crate::host::Host;

const MOST_ENTRIES: usize = 200_000;
const MOST_FOUND: usize = 3;

pub(super) fn is_program(file: &Path) -> bool {
    let (host, name) = (Host::local(), crate::text::file_name(file));
    // A library is executable too, and `${` would begin a variable.
    !(name.ends_with(".so") || name.contains(".so.") || name.contains("${"))
        && host.info(file).is_ok_and(|info| info.is_executable)
        && host.read_head(file, 4).is_ok_and(|head| head == b"\x7fELF")
}

/// What may have been meant by `missing`: the programs of its name, else any. The newest first.
pub fn programs_like(folder: &Path, missing: &Path) -> Vec<PathBuf> {
    let is_clutter = |path: &Path| {
        path.ends_with("CMakeFiles")
            || ["pyvenv.cfg", "conda-meta"]
                .iter()
                .any(|it| path.join(it).exists())
    };
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .hidden(true)
        .filter_entry(move |it| {
            !(it.file_type().is_some_and(|it| it.is_dir()) && is_clutter(it.path()))
        })
        .build();
    let files = walk.flatten().take(MOST_ENTRIES).map(|it| it.into_path());
    let mut found: Vec<_> = files.filter(|it| is_program(it)).collect();
    let is_namesake = |it: &PathBuf| it.file_name() == missing.file_name();
    if found.iter().any(is_namesake) {
        found.retain(is_namesake);
    }
    found.sort_by_cached_key(|it| Reverse(it.metadata().and_then(|it| it.modified()).ok()));
    found.truncate(MOST_FOUND);
    found
}
