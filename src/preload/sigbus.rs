//! Surviving the loss of the record's file.
//!
//! A store to a mapped file raises SIGBUS if someone has truncated it, if another machine has
//! deleted it from NFS, or if a copy-on-write file system is full. Any other SIGBUS is passed on.

use core::ffi::{c_int, c_void};
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::sys;

const SIGBUS: c_int = 7;
const WITH_INFO: c_int = 4;
const ON_ALTERNATE_STACK: c_int = 0x800_0000;
const MAP_FIXED: c_int = 0x10;

#[repr(C)]
struct Action {
    /// 0 for the default, 1 to ignore it.
    handler: usize,
    mask: [u64; 16],
    flags: c_int,
    restorer: usize,
}

#[repr(C)]
struct Info {
    signal_and_errno: [c_int; 2],
    /// Above zero if an access raised it.
    code: c_int,
    address: usize,
}

type Handler = unsafe extern "C" fn(c_int, &Info, *mut c_void);

unsafe extern "C" {
    fn sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int;
    fn raise(signal: c_int) -> c_int;
}

static START: AtomicUsize = AtomicUsize::new(0);
static SIZE: AtomicUsize = AtomicUsize::new(0);
static IS_HANDLED: AtomicBool = AtomicBool::new(false);
static IS_LOST: AtomicBool = AtomicBool::new(false);
static mut PROGRAMS: Action = unsafe { core::mem::zeroed() };

pub fn protect(start: usize, size: usize) {
    START.store(start, Relaxed);
    SIZE.store(size, Relaxed);
    // The child of a fork has the handler already.
    if !IS_HANDLED.swap(true, Relaxed) {
        unsafe {
            sigaction(SIGBUS, core::ptr::null(), &raw mut PROGRAMS);
            let own = Action {
                handler: handle as Handler as usize,
                flags: PROGRAMS.flags | WITH_INFO | ON_ALTERNATE_STACK,
                ..PROGRAMS
            };
            if PROGRAMS.handler != 1 {
                sigaction(SIGBUS, &own, core::ptr::null_mut());
            }
        }
    }
}

/// # Safety
/// Only in the child of a fork, which would else be taken for the writer of its parent's record.
pub unsafe fn unmap() {
    unsafe { sys::munmap(START.load(Relaxed) as _, SIZE.swap(0, Relaxed)) };
}

/// It is true once. The record reads as zeros from the loss on.
pub fn has_lost_the_file() -> bool {
    IS_LOST.load(Relaxed) && IS_LOST.swap(false, Relaxed)
}

unsafe extern "C" fn handle(signal: c_int, info: &Info, context: *mut c_void) {
    let (start, size) = (START.load(Relaxed), SIZE.load(Relaxed));
    let is_access = info.code > 0;
    unsafe {
        if is_access
            && info.address.wrapping_sub(start) < size
            && sys::mmap(start, size, 3, sys::MAP_LAZY_PRIVATE | MAP_FIXED, -1, 0) != -1
        {
            IS_LOST.store(true, Relaxed);
        } else if PROGRAMS.handler != 0 {
            core::mem::transmute::<usize, Handler>(PROGRAMS.handler)(signal, info, context);
        } else {
            sigaction(SIGBUS, &raw const PROGRAMS, core::ptr::null_mut());
            // An access is made again, and raises it again.
            if !is_access {
                raise(SIGBUS);
            }
        }
    }
}
