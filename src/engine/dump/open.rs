//! Opening the file, and finding the nvdisasm that goes with it.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use crate::host::{Cancel, Host, lock};
use crate::model::{GpuThread, StopReason};
use crate::source::GpuSource;
use crate::source::coredump::{CoreDump, Disassembler, DumpError};
use crate::toolkit;

/// A job's dumps share one search, and a toolkit that is installed later is still found.
const SEARCH_HOLDS: Duration = Duration::from_secs(30);

pub struct OpenDump {
    pub gpu: Arc<CoreDump>,
    pub reason: StopReason,
    /// The thread that the dump was taken for, if it is still there.
    pub thread: Option<GpuThread>,
    path: PathBuf,
    file: File,
    when_opened: Metadata,
}

impl OpenDump {
    pub fn open(
        path: &Path,
        debugger: Option<&Path>,
        cancel: &Cancel,
        progress: &dyn Fn(u64),
    ) -> Result<Self, DumpError> {
        let path = Host::local().absolute(path);
        let disassembler = Disassembler::new(find_nvdisasm(debugger));
        let dump = CoreDump::open(&path, disassembler, cancel, progress)?;
        let (reason, thread) = dump.stop();
        let file = File::open(&path)?;
        Ok(Self {
            gpu: Arc::new(dump),
            reason,
            thread,
            when_opened: file.metadata()?,
            file,
            path,
        })
    }

    /// A name for this very dump, also if the file has since been deleted or replaced.
    pub fn path_for_debugger(&self) -> Result<PathBuf, String> {
        if !self.gpu.damage().is_empty() {
            return Err("cuda-gdb is not given a damaged dump.".into());
        }
        if let Some(unpacked) = self.gpu.unpacked_file() {
            return Ok(unpacked);
        }
        let identity = |it: &Metadata| (it.dev(), it.ino(), it.len(), it.modified().ok());
        let is_same = |it: &PathBuf| {
            (it.metadata()).is_ok_and(|now| identity(&now) == identity(&self.when_opened))
        };
        let held = format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd());
        let mut names = [held.into(), self.path.clone()].into_iter();
        let changed = "The dump has changed on disk since it was opened. Open it again.";
        names.find(is_same).ok_or_else(|| changed.into())
    }
}

/// The one beside the chosen debugger, else the best on this machine.
fn find_nvdisasm(debugger: Option<&Path>) -> Option<PathBuf> {
    type Searches = HashMap<Option<PathBuf>, (Instant, Option<PathBuf>)>;
    static SEARCHES: LazyLock<Mutex<Searches>> = LazyLock::new(Mutex::default);
    let search = || {
        let debugger = debugger.and_then(|it| it.canonicalize().ok());
        let beside = debugger.map(|it| it.with_file_name("nvdisasm"));
        let beside = beside.filter(|it| it.is_file());
        let found = beside.or_else(|| toolkit::find_tool(&Host::local(), "nvdisasm"));
        (Instant::now(), found)
    };
    let mut searches = lock(&SEARCHES);
    searches.retain(|_, (when, _)| when.elapsed() < SEARCH_HOLDS);
    let search = searches
        .entry(debugger.map(Path::to_owned))
        .or_insert_with(search);
    search.1.clone()
}
