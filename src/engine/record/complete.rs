//! Giving a dump what the driver left out, and its record knows.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use super::find::{Found, of_dump};
use crate::diagnosis::recorded::{Match, launches_of};
use crate::diagnosis::retrace::{Question, Retracer};
use crate::diagnosis::{Cause, Flaw};
use crate::host::{Cancel, Host};
use crate::model::{Record, RecordedLaunch};
use crate::source::coredump::CoreDump;

const HAD_LEFT: &str = "The kernel had left the GPU, so its launch and the allocations of that moment are from the record.";
/// For telling which of a kernel's launches has faulted.
const PATIENCE: Duration = Duration::from_secs(5);
/// The driver stops the GPU within milliseconds of a fault.
const RECENT_CALLS: usize = 8192;

/// Finds the record beside a local dump, and adds it.
pub fn with_record(dump: CoreDump, path: &Path, cancel: &Cancel) -> (Arc<CoreDump>, Found) {
    let mut record = match of_dump(&Host::local(), path, &dump) {
        Ok(Found::Record(record)) => record,
        other => return (Arc::new(dump), other.unwrap_or(Found::Nothing)),
    };
    let (dump, serial) = complete(dump, &record, cancel);
    if let Some((serial, record)) = serial.zip(Arc::get_mut(&mut record)) {
        record.rewind_to(serial);
        record.gaps.insert(0, HAD_LEFT.to_owned());
    }
    (dump, Found::Record(record))
}

/// A store at a kernel's end can fault after the whole grid has left the GPU. The dump then has only
/// the instruction, and the launch is that in which a thread makes a bad access there. Returns its serial.
fn complete(mut dump: CoreDump, record: &Record, cancel: &Cancel) -> (Arc<CoreDump>, Option<u64>) {
    let lost = dump.lost_kernel();
    dump.set_recorded(record.unsaved_memory(u64::MAX), None);
    let mut dump = Arc::new(dump);
    let Some((symbol, exception)) = lost else {
        return (dump, None);
    };
    let restore = |dump: &mut Arc<CoreDump>, launch: Option<&Match>| {
        let memory = record.unsaved_memory(launch.map_or(u64::MAX, |it| it.cause.serial));
        Arc::get_mut(dump)?.set_recorded(memory, launch.and_then(|it| it.launch.launch()))
    };
    let question = Question::Access {
        error_pc: exception.error_pc,
        is_misaligned: Cause::of(Some(&exception.name)) == Cause::BadAccess(Flaw::Misaligned),
        warps: Vec::new(),
    };
    let (launches, start) = (candidates(record, &symbol), Instant::now());
    for launch in &launches {
        let kernel = restore(&mut dump, Some(launch));
        let is_guilty = |kernel| {
            let found =
                Retracer::new(dump.clone()).explain(kernel, &question, &AtomicBool::new(false));
            found.is_ok_and(|it| !it.culprits.is_empty())
        };
        if launches.len() == 1 || kernel.is_some_and(is_guilty) {
            return (dump, Some(launch.cause.serial));
        }
        if start.elapsed() > PATIENCE || cancel.is_cancelled() {
            break;
        }
    }
    restore(&mut dump, None);
    (dump, None)
}

/// The latest of each line and shape first, since most bugs recur.
fn candidates<'a>(record: &'a Record, symbol: &str) -> Vec<Match<'a>> {
    let ran = record.calls.iter().rev().filter(|it| it.graph.is_none());
    let is_whole = |it: &RecordedLaunch| it.kernel.symbol == symbol && !it.arguments.is_empty();
    let all = launches_of(record, ran.take(RECENT_CALLS));
    let mut seen = HashMap::<_, u32>::new();
    let mut numbered = Vec::from_iter(all.filter_map(|it| {
        let shape = it.launch.launch().filter(|it| is_whole(it))?.shape();
        let count = seen
            .entry((it.launch.stack.frames.as_ptr(), shape))
            .or_default();
        *count += 1;
        Some((*count, it))
    }));
    numbered.sort_by_key(|it| it.0);
    numbered.into_iter().map(|it| it.1).collect()
}
