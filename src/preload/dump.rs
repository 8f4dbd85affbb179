//! Holding a program back until the driver has written its dump.
//!
//! A thread of the driver's writes it, and the program's calls do not wait for that thread. If the
//! faulting warp has left the GPU, they even succeed. A program that then exits unloads the driver
//! under that thread, may crash, and leaves no dump.

use core::fmt::Write;
use core::sync::atomic::{AtomicI32, Ordering::Relaxed};

use super::format::{DUMP_EXTENSION, FOLDER_VARIABLE, header};
use super::state;
use super::sys::{self, Text};
use super::thread::Thread;

const STEP_MICROSECONDS: u32 = 10_000;
/// In steps: how long the file may take to appear after a fault and after any other last call, how
/// long it may stop growing, and how long the driver's thread goes on after it is whole.
const TO_BEGIN: u32 = 300;
const TO_BEGIN_UNANNOUNCED: u32 = 25;
const TO_GROW: u32 = 3000;
const TO_END: u32 = 30;

/// The process that has launched a kernel. The child of a fork inherits the handler, too.
static LAUNCHER: AtomicI32 = AtomicI32::new(0);

/// It comes after the handlers of CUDA's runtime, and so runs before them.
pub fn wait_at_exit() {
    extern "C" fn at_exit() {
        if LAUNCHER.load(Relaxed) == sys::getpid()
            && let Some(thread) = Thread::enter()
        {
            wait_before_the_end();
            thread.is_inside = false;
        }
    }
    if LAUNCHER.load(Relaxed) == 0 && LAUNCHER.swap(sys::getpid(), Relaxed) == 0 {
        unsafe { sys::__cxa_atexit(at_exit, 0, 0) };
    }
}

pub fn wait_after_a_fault() {
    wait_for(TO_BEGIN);
    state::with(|state| *state.file.header(header::DUMP_IS_OVER) = 1);
}

/// Of the process, or of a context.
pub fn wait_before_the_end() {
    let last_call = state::with(|state| *state.file.header(header::LAST_CALL));
    let since = sys::now().saturating_sub(last_call.unwrap_or(0)) / 1000;
    let steps =
        u64::from(TO_BEGIN_UNANNOUNCED).saturating_sub(since / u64::from(STEP_MICROSECONDS));
    wait_unannounced(steps as u32);
}

/// Before a release of the primary context, which is seldom the last.
pub fn wait_if_begun() {
    wait_unannounced(0);
}

fn wait_unannounced(to_begin: u32) {
    if LAUNCHER.load(Relaxed) != 0 && wait_for(to_begin).is_some() {
        state::with(|state| *state.file.header(header::DUMP_IS_OVER) = 1);
    }
}

/// `None` if no whole dump comes.
fn wait_for(to_begin: u32) -> Option<()> {
    let facts = [header::STARTED, header::DUMP_IS_OVER];
    let [started, is_over] = state::with(|state| facts.map(|it| *state.file.header(it)))?;
    (is_over == 0 && sys::variable(c"CUDA_ENABLE_COREDUMP_ON_EXCEPTION")? == b"1").then_some(())?;
    let mut path = Text::<4096>::new();
    let mut host = [0; 65];
    for part in [
        sys::variable(FOLDER_VARIABLE)?,
        b"/",
        sys::host_name(&mut host),
    ] {
        path.push(part);
    }
    let _ = write!(path, "-{}.{DUMP_EXTENSION}", sys::getpid());
    let (mut length, mut idle) = (None, 0);
    loop {
        let now = match look_at(&path, started / 1_000_000_000) {
            Some((_, true)) => break,
            found => found.map(|it| it.0),
        };
        idle = if now == length { idle + 1 } else { 0 };
        length = now;
        (idle <= length.map_or(to_begin, |_| TO_GROW)).then_some(())?;
        sys::usleep(STEP_MICROSECONDS);
    }
    sys::usleep(TO_END * STEP_MICROSECONDS);
    Some(())
}

/// Its length, and whether it is whole: an ELF file's table of sections is written last. One from
/// before `since` is that of an earlier process with this pid.
fn look_at(path: &Text<4096>, since: u64) -> Option<(u64, bool)> {
    let file = Some(unsafe { sys::open(path.as_ptr(), sys::O_CLOEXEC) }).filter(|it| *it >= 0)?;
    let (length, written) = sys::length_and_time(file);
    let [.., table, _, counts] = sys::first_words(file).unwrap_or_default();
    unsafe { sys::close(file) };
    let sections = u64::from((counts >> 32) as u16).max(1);
    let is_whole = table != 0 && length >= table.saturating_add(64 * sections);
    (written + 1 >= since).then_some((length, is_whole))
}
