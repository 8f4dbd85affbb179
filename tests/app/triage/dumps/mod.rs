//! Real dumps from an H100, in real cuda-gdb.

mod broken;
mod command;
mod copies;
mod released;
mod truths;
mod window;

use std::path::PathBuf;

use crate::support::fixture;

fn dump(name: &str) -> PathBuf {
    fixture(&format!("dumps/{name}.nvcudmp.xz"))
}

/// As a job of four ranks leaves it, with a dump that was cut short, and a log.
fn folder_of_ranks() -> tempfile::TempDir {
    let folder = tempfile::TempDir::new().unwrap();
    for (rank, name) in [(1, "hang"), (2, "address"), (10, "hang")] {
        std::fs::copy(dump(name), folder.path().join(format!("rank{rank}"))).unwrap();
    }
    let whole = std::fs::read(dump("assert")).unwrap();
    std::fs::write(folder.path().join("rank3"), &whole[..whole.len() / 2]).unwrap();
    std::fs::write(folder.path().join("job.log"), "rank 2 aborted\n").unwrap();
    folder
}
