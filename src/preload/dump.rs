//! Keeping a fault and its dump from getting lost.
//!
//! A thread of the driver's writes the dump, and the program's calls know little of it:
//! - If the faulting warp has left the GPU, they succeed for another second. A program that exits
//!   meanwhile unloads the driver under that thread, may crash, and leaves no dump.
//! - After the dump of a failed assertion, the wait for its kernel succeeds.

use core::fmt::Write;
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64, Ordering::Relaxed};

use super::driver::cu;
use super::format::{DUMP_EXTENSION, FOLDER_VARIABLE, REQUESTS_VARIABLE, header, is_fault};
use super::state;
use super::sys::{self, Text};
use super::thread::Thread;

// In milliseconds. With driver 580 the file appears 110 to 150 after the fault, and takes 600 or more.
const STEP: u64 = 10;
const TO_BEGIN_AFTER_AN_ERROR: u64 = 3000;
const TO_BEGIN: u64 = 300;
const TO_GROW: u64 = 30_000;
/// The driver's thread goes on a little after the file is whole.
const TO_END: u64 = 300;
const LOOK_EVERY: u64 = 200;
const LAUNCH_FAILED: u32 = 719;

/// The process that has launched a kernel with dumps on. It is -1 if they are off.
static LAUNCHER: AtomicI32 = AtomicI32::new(0);
/// When the dump of an earlier process with this pid was written.
static OLD_DUMP: AtomicU64 = AtomicU64::new(0);
static IS_OVER: AtomicBool = AtomicBool::new(false);
/// What the driver would answer, were dumps off.
static ERROR: AtomicU32 = AtomicU32::new(0);

/// Before each launch. The first comes after CUDA's runtime has set its own handlers for the exit,
/// so this one runs before them.
pub fn expect() {
    extern "C" fn at_exit() {
        if LAUNCHER.load(Relaxed) == sys::getpid()
            && let Some(thread) = Thread::enter()
        {
            wait_before_the_end();
            thread.is_inside = false;
        }
    }
    if LAUNCHER.load(Relaxed) == 0 {
        let is_on = sys::variable(c"CUDA_ENABLE_COREDUMP_ON_EXCEPTION") == Some(b"1");
        OLD_DUMP.store(look().map_or(0, |it| it.written), Relaxed);
        if LAUNCHER.swap(if is_on { sys::getpid() } else { -1 }, Relaxed) == 0 {
            unsafe { sys::__cxa_atexit(at_exit, 0, 0) };
        }
    }
}

/// The result for a call that has seen the GPU's work succeed.
pub fn confirm_success() -> u32 {
    static LOOKED: AtomicU64 = AtomicU64::new(0);
    let now = milliseconds(sys::now());
    if LAUNCHER.load(Relaxed) > 0 && now.abs_diff(LOOKED.load(Relaxed)) >= LOOK_EVERY {
        // A dump that was asked for is no fault.
        if sys::variable(REQUESTS_VARIABLE).is_none() && wait(0).is_some() {
            let told = cu!(c"cuStreamQuery", 0).err().filter(|it| is_fault(*it));
            ERROR.store(told.unwrap_or(LAUNCH_FAILED), Relaxed);
            finish();
        }
        LOOKED.store(now, Relaxed);
    }
    ERROR.load(Relaxed)
}

pub fn forget_the_fault() {
    ERROR.store(0, Relaxed);
}

pub fn wait_after_an_error() {
    wait(TO_BEGIN_AFTER_AN_ERROR);
    finish();
}

/// Of the process, or of a context.
pub fn wait_before_the_end() {
    let last_call = state::with(|state| *state.file.header(header::LAST_CALL));
    let since = milliseconds(sys::now().saturating_sub(last_call.unwrap_or(0)));
    wait(TO_BEGIN.saturating_sub(since)).inspect(|()| finish());
}

/// Before a release of the primary context, which is seldom the last.
pub fn wait_if_begun() {
    wait(0).inspect(|()| finish());
}

fn finish() {
    IS_OVER.store(true, Relaxed);
    state::with(|state| *state.file.header(header::DUMP_IS_OVER) = 1);
}

/// `None` if no new dump begins.
fn wait(to_begin: u64) -> Option<()> {
    (LAUNCHER.load(Relaxed) > 0 && !IS_OVER.load(Relaxed)).then_some(())?;
    let (mut length, mut idle) = (None, 0);
    loop {
        let dump = look().filter(|it| it.written != OLD_DUMP.load(Relaxed));
        if dump.map(|it| it.length) != length {
            (length, idle) = (dump.map(|it| it.length), 0);
        }
        match dump {
            None if idle >= to_begin => return None,
            Some(dump) if dump.is_whole || idle >= TO_GROW => break,
            _ => idle += STEP,
        }
        sys::usleep(1000 * STEP as u32);
    }
    sys::usleep(1000 * TO_END as u32);
    Some(())
}

#[derive(Clone, Copy)]
struct Dump {
    length: u64,
    written: u64,
    is_whole: bool,
}

fn look() -> Option<Dump> {
    let (mut path, mut host) = (Text::<4096>::new(), [0; 65]);
    for part in [
        sys::variable(FOLDER_VARIABLE)?,
        b"/",
        sys::host_name(&mut host),
    ] {
        path.push(part);
    }
    let _ = write!(path, "-{}.{DUMP_EXTENSION}", sys::getpid());
    let file = Some(unsafe { sys::open(path.as_ptr(), sys::O_CLOEXEC) }).filter(|it| *it >= 0)?;
    let (length, written) = sys::length_and_time(file);
    let [.., table, _, counts] = sys::first_words(file).unwrap_or_default();
    unsafe { sys::close(file) };
    // An ELF file's table of sections is written last.
    let sections = u64::from((counts >> 32) as u16).max(1);
    let is_whole = table != 0 && length >= table.saturating_add(64 * sections);
    Some(Dump {
        length,
        written,
        is_whole,
    })
}

fn milliseconds(nanoseconds: u64) -> u64 {
    nanoseconds / 1_000_000
}
