//! What each thread keeps for itself.

use core::ffi::c_void;
use core::sync::atomic::{AtomicI32, AtomicU32, Ordering::Relaxed};

use super::format::{FOLDER_VARIABLE, gap};
use super::python::{Interpreter, Walk};
use super::sys::Mutex;
use super::unwind::{Libgcc, Unwinder};
use super::{guard, modules, state, sys};

pub const MOST_ARGUMENT_BYTES: usize = 4096;

/// It starts as zeros, in pages of its own.
pub struct Thread {
    pub id: u32,
    /// A call that comes back in, from the driver, a signal or another library, is passed through.
    pub is_inside: bool,
    pub room: [u8; MOST_ARGUMENT_BYTES],
    unwinder: Unwinder,
    python: Option<Interpreter>,
    walk: Walk,
}

static KEY: AtomicU32 = AtomicU32::new(u32::MAX);
static STACK_READERS: Mutex<Option<(Option<Libgcc>, Option<Interpreter>)>> = Mutex::new(None);

extern "C" fn prepare() {
    unsafe {
        sys::pthread_key_create(KEY.as_ptr(), end);
        sys::__register_atfork(0, 0, forked, 0);
    }
}

unsafe extern "C" fn end(thread: *mut c_void) {
    unsafe { sys::munmap(thread, size_of::<Thread>()) };
}

extern "C" fn forked() {
    unsafe {
        state::forget();
        guard::forget();
        STACK_READERS.reset(None);
        // The old one is left mapped, in case it was the driver that forked.
        sys::pthread_setspecific(KEY.load(Relaxed), core::ptr::null_mut());
    }
}

impl Thread {
    /// `None` if this call is not to be recorded. The caller clears `is_inside` when it is done.
    pub fn enter() -> Option<&'static mut Self> {
        static ONCE: AtomicI32 = AtomicI32::new(0);
        unsafe { sys::pthread_once(ONCE.as_ptr(), prepare) };
        let key = Some(KEY.load(Relaxed)).filter(|it| *it != u32::MAX)?;
        let mut thread = unsafe { sys::pthread_getspecific(key) }.cast::<Self>();
        if thread.is_null() {
            thread = sys::pages(size_of::<Self>())?;
            unsafe { sys::pthread_setspecific(key, thread.cast()) };
        }
        if unsafe { (*thread).is_inside } {
            return None;
        }
        let thread = unsafe { &mut *thread };
        thread.is_inside = true;
        // If nothing is recorded, it stays inside for good.
        if thread.id == 0 {
            thread.start()?;
        }
        Some(thread)
    }

    /// Only the first thread asks the loader, whose lock a later one might wait for in vain.
    fn start(&mut self) -> Option<()> {
        self.id = sys::thread_id();
        sys::variable(FOLDER_VARIABLE)?;
        let found = STACK_READERS.with(|it| *it);
        let found = found.unwrap_or_else(|| (Libgcc::load(), Interpreter::find()));
        STACK_READERS.with(|it| *it = Some(found));
        (self.unwinder.libgcc, self.python) = found;
        if self.unwinder.libgcc.is_none() {
            state::note(gap::NO_UNWINDER);
        }
        Some(())
    }

    /// The ids of both stacks, as one word. See [`Unwinder::stack`].
    pub fn stacks(&mut self, floor: u64, hook: u64, now: u64) -> u64 {
        let native = modules::native_stack(self.unwinder.stack(floor, hook), &mut self.room);
        let python = (self.python.as_ref()).map_or(0, |it| it.stack(&mut self.walk, now));
        u64::from(native) | u64::from(python) << 32
    }
}
