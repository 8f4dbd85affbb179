//! Opening the file, and finding the nvdisasm that goes with it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use crate::engine::record::{Found, with_record};
use crate::host::{Cancel, Host, lock};
use crate::model::{GpuThread, StopReason};
use crate::source::coredump::{CoreDump, Disassembler, DumpError};
use crate::toolkit;

/// A job's dumps share one search, and a toolkit that is installed later is still found.
const SEARCH_HOLDS: Duration = Duration::from_secs(30);

pub struct OpenDump {
    pub gpu: Arc<CoreDump>,
    pub record: Found,
    pub reason: StopReason,
    /// The thread that the dump was taken for, if it is still there.
    pub thread: Option<GpuThread>,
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
        let (gpu, record) = with_record(dump, &path, cancel);
        let (reason, thread) = gpu.stop();
        Ok(Self {
            gpu,
            record,
            reason,
            thread,
        })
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
