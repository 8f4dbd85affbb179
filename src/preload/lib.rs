//! The flight recorder: a library for `LD_PRELOAD` that stands between a program and CUDA's driver.
//! `build.rs` compiles it as a crate of its own, and `recorder` embeds it and reads what it writes.
//!
//! It runs inside other people's programs, so:
//! - it has no allocator, thread or open file, and does nothing until CUDA is called;
//! - it never holds its lock across a call to the driver or the loader, which have locks of their own;
//! - whatever fails, the program's call goes through.

#![no_std]

mod actions;
mod allocations;
mod call;
mod driver;
mod dump;
mod file;
mod format;
mod graphs;
mod guard;
mod hooks;
mod kernels;
mod lookup;
mod map;
mod memory;
mod modules;
mod python;
mod sigbus;
mod signature;
mod state;
mod sys;
mod thread;
mod unwind;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    sys::say(format_args!("the recorder has a bug"));
    unsafe { sys::abort() }
}

/// AddressSanitizer aborts unless it is the first library, which matters only to those that replace
/// what it intercepts. `ASAN_OPTIONS` says the same, but scripts overwrite that.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const core::ffi::c_char {
    c"verify_asan_link_order=0".as_ptr()
}
