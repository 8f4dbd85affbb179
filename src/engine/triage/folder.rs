//! The dumps in a folder.

use std::io;
use std::path::{Path, PathBuf};

use crate::host::Host;
use crate::source::coredump::dumps_among;
use crate::text::natural_order;

/// The dumps directly in a folder, whole or not, with `rank2` before `rank10`.
pub fn dumps_in(host: &Host, folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = host.list(folder)?;
    // Opening the pipe that requests a dump could disturb the job. A broken link may have been a dump.
    paths.retain(|path| host.info(path).ok().is_none_or(|info| info.is_file));
    let mut paths = dumps_among(host, paths);
    paths.sort_by_cached_key(|path| natural_order(&path.to_string_lossy()));
    Ok(paths)
}

#[cfg(test)]
mod tests {
    #[test]
    fn ranks_sort_by_number() {
        let mut names = ["rank10", "rank2.xz", "a", "rank2"];
        names.sort_by_key(|name| super::natural_order(name));
        assert_eq!(names, ["a", "rank2", "rank2.xz", "rank10"]);
    }
}
