//! Makes dumps on a GPU, many at a time.
//!
//! With `WARPSCOPE_RETRACE_DUMPS=FOLDER` they are kept there, and a run that has left its
//! `.txt` there is not made again. So they can be judged on a machine without a GPU.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use tempfile::TempDir;

pub struct Folder {
    pub path: PathBuf,
    _temporary: TempDir,
}

impl Folder {
    pub fn new(name: &str) -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let kept = std::env::var_os("WARPSCOPE_RETRACE_DUMPS").map(PathBuf::from);
        let path = kept.unwrap_or(temporary.path().to_owned()).join(name);
        std::fs::create_dir_all(&path).unwrap();
        Self {
            path,
            _temporary: temporary,
        }
    }

    /// Those with this extension, by name.
    pub fn files(&self, extension: &str) -> Vec<PathBuf> {
        let all = std::fs::read_dir(&self.path).unwrap();
        let mut files: Vec<_> = all.map(|entry| entry.unwrap().path()).collect();
        files.retain(|file| file.extension().is_some_and(|it| it == extension));
        files.sort();
        files
    }
}

/// A command that is killed after a minute.
pub fn limited(words: &[&str]) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--signal=KILL", "60"]).args(words);
    command
}

/// Runs a program that is to fault, and returns what it printed.
pub fn dump(command: &mut Command, file: &Path) -> String {
    command.env("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1");
    let output = command.env("CUDA_COREDUMP_FILE", file).output().unwrap();
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// On every core. The results are in the order of `all`.
pub fn each<T: Sync, R: Send>(all: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    on_threads(
        std::thread::available_parallelism().unwrap().get(),
        all,
        work,
    )
}

/// Processes take turns on a GPU, so more at once only run into their time limit.
pub fn each_on_gpu<T: Sync>(all: &[T], work: impl Fn(&T) + Sync) {
    on_threads(4, all, work);
}

fn on_threads<T: Sync, R: Send>(count: usize, all: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let done = indices.map_while(|index| Some((index, work(all.get(index)?))));
        done.collect::<Vec<_>>()
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(worker)).collect();
        workers
            .into_iter()
            .flat_map(|it| it.join().unwrap())
            .collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
