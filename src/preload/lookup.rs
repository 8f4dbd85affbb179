//! `dlsym`, through which CUDA's runtime, and most that is not linked with the driver, finds it.

use core::arch::naked_asm;
use core::ffi::{CStr, c_char};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::driver::{self, Dlsym};
use super::hooks::{HOOKS, Hook};
use super::sys::{self, Handle};

/// What `RTLD_NEXT` and `RTLD_DEFAULT` find depends on the return address, so this must jump.
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn dlsym(library: Handle, name: *const c_char) -> usize {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        "endbr64", "push rdi", "push rsi", "push rax", "call {route}", "pop rsi", "pop rsi", "pop rdi",
        "jmp rax",
        route = sym route,
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "stp x29, x30, [sp, -32]!", "stp x0, x1, [sp, 16]", "bl {route}", "mov x16, x0",
        "ldp x0, x1, [sp, 16]", "ldp x29, x30, [sp], 32", "br x16",
        route = sym route,
    );
}

/// Another preloaded library's, or else the C library's.
fn next_dlsym() -> Dlsym {
    static FOUND: AtomicUsize = AtomicUsize::new(0);
    if FOUND.load(Relaxed) == 0 {
        let found = unsafe { driver::real_dlsym()(sys::RTLD_NEXT, c"dlsym".as_ptr()) };
        FOUND.store(found, Relaxed);
    }
    unsafe { core::mem::transmute(FOUND.load(Relaxed)) }
}

unsafe fn hook_for(name: *const c_char) -> Option<&'static Hook> {
    // Sanitizers look up `strlen` and `memcmp` through here, before those can be called.
    let is_drivers = unsafe { *name as u8 == b'c' && *name.add(1) as u8 == b'u' };
    let name = is_drivers.then(|| unsafe { CStr::from_ptr(name) })?;
    HOOKS.iter().copied().find(|it| it.name == name)
}

unsafe extern "C" fn route(library: Handle, name: *const c_char) -> Dlsym {
    match unsafe { hook_for(name) } {
        Some(hook) if library != sys::RTLD_NEXT || hook.linked() == 0 => look_up,
        _ => next_dlsym(),
    }
}

unsafe extern "C" fn look_up(library: Handle, name: *const c_char) -> usize {
    let found = unsafe { next_dlsym()(library, name) };
    match unsafe { hook_for(name) } {
        // A program that probes for CUDA must not find it in the recorder. This sets `dlerror`.
        Some(hook) if found == hook.export as usize && hook.linked() == 0 => {
            unsafe { driver::real_dlsym()(sys::RTLD_NEXT, name) };
            0
        }
        Some(hook) => hook.wrap(found),
        None => found,
    }
}
