//! The little of the C library that is used. All of it is in glibc 2.17.

use core::cell::UnsafeCell;
use core::ffi::{CStr, c_char, c_int, c_long, c_void};
use core::fmt::{self, Write};
use core::ptr::null_mut;

pub type Handle = *mut c_void;
pub const RTLD_DEFAULT: Handle = null_mut();
pub const RTLD_NEXT: Handle = usize::MAX as Handle;
pub const RTLD_LAZY: c_int = 1;
pub const RTLD_NOLOAD: c_int = 4;
pub const O_RDWR: c_int = 2;
pub const O_CLOEXEC: c_int = 0o2000000;
pub const MAP_SHARED: c_int = 1;
pub const MAP_LAZY_PRIVATE: c_int = 0x4022;
/// `gettid` and `fstat`, which old C libraries do not export.
const SYSTEM_CALLS: (c_long, c_long) = match cfg!(target_arch = "x86_64") {
    true => (186, 5),
    false => (178, 80),
};

#[repr(C)]
pub struct Symbol {
    pub file: *const c_char,
    base: usize,
    name: *const c_char,
    pub address: usize,
}

unsafe extern "C" {
    pub fn abort() -> !;
    pub fn dlopen(file: *const c_char, mode: c_int) -> Handle;
    pub fn dlvsym(handle: Handle, name: *const c_char, version: *const c_char) -> usize;
    pub safe fn dlerror() -> *const c_char;
    fn dladdr(address: usize, found: *mut Symbol) -> c_int;
    pub fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    pub fn close(file: c_int) -> c_int;
    pub fn unlink(path: *const c_char) -> c_int;
    pub fn mkdir(path: *const c_char, mode: u32) -> c_int;
    pub fn readlink(path: *const c_char, to: *mut u8, room: usize) -> isize;
    pub fn realpath(path: *const c_char, to: *mut u8) -> *const c_char;
    pub fn posix_fallocate(file: c_int, offset: i64, length: i64) -> c_int;
    pub fn getrlimit(resource: c_int, limits: *mut [u64; 2]) -> c_int;
    fn gethostname(to: *mut u8, room: usize) -> c_int;
    pub fn strerror(code: c_int) -> *const c_char;
    pub fn mmap(at: usize, size: usize, access: c_int, how: c_int, file: c_int, from: i64)
    -> isize;
    pub fn munmap(at: *mut c_void, size: usize) -> c_int;
    pub safe fn usleep(microseconds: u32) -> c_int;
    pub fn sbrk(more: isize) -> u64;
    pub safe fn getpid() -> c_int;
    pub safe fn __errno_location() -> *mut c_int;
    pub fn __cxa_atexit(work: extern "C" fn(), argument: usize, of: usize) -> c_int;
    pub fn __register_atfork(before: usize, parent: usize, child: extern "C" fn(), of: usize);
    pub fn pthread_once(once: *mut c_int, work: extern "C" fn()) -> c_int;
    pub fn pthread_key_create(key: *mut u32, end: unsafe extern "C" fn(*mut c_void)) -> c_int;
    pub fn pthread_getspecific(key: u32) -> *mut c_void;
    pub fn pthread_setspecific(key: u32, value: *mut c_void) -> c_int;
    fn pthread_setcancelstate(is_off: c_int, before: *mut c_int) -> c_int;
    fn pthread_mutex_lock(mutex: *mut [u64; 8]) -> c_int;
    fn pthread_mutex_unlock(mutex: *mut [u64; 8]) -> c_int;
    fn process_vm_readv(
        pid: c_int,
        to: *const [u64; 2],
        tos: usize,
        from: *const [u64; 2],
        froms: usize,
        flags: usize,
    ) -> isize;
    fn getenv(name: *const c_char) -> *const c_char;
    fn read(file: c_int, to: *mut u8, room: usize) -> isize;
    fn pread(file: c_int, to: *mut u64, room: usize, offset: i64) -> isize;
    fn write(file: c_int, from: *const u8, length: usize) -> isize;
    fn poll(watched: *mut u64, count: usize, milliseconds: c_int) -> c_int;
    fn clock_gettime(clock: c_int, time: *mut [u64; 2]) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
}

/// For work on files under a lock, which a thread that was cancelled there would keep.
pub fn without_cancelling<R>(work: impl FnOnce() -> R) -> R {
    let mut before = 0;
    unsafe { pthread_setcancelstate(1, &mut before) };
    let result = work();
    unsafe { pthread_setcancelstate(before, &mut before) };
    result
}

/// Zeroed pages, which cost nothing until they are touched.
pub fn pages<T>(bytes: usize) -> Option<*mut T> {
    let at = unsafe { mmap(0, bytes, 3, MAP_LAZY_PRIVATE, -1, 0) };
    (at != -1).then_some(at as *mut T)
}

pub fn now() -> u64 {
    let mut time = [0; 2];
    unsafe { clock_gettime(0, &mut time) };
    time[0] * 1_000_000_000 + time[1]
}

pub fn thread_id() -> u32 {
    unsafe { syscall(SYSTEM_CALLS.0) as u32 }
}

/// # Safety
/// `text` is null, or a C string that outlives its use.
pub unsafe fn c_text<'a>(text: *const c_char) -> Option<&'a [u8]> {
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())
}

pub fn variable(name: &CStr) -> Option<&'static [u8]> {
    unsafe { c_text(getenv(name.as_ptr())) }.filter(|it| !it.is_empty())
}

pub fn number(digits: &[u8], radix: u32) -> Option<u64> {
    u64::from_str_radix(core::str::from_utf8(digits).ok()?, radix).ok()
}

pub fn contains(text: &[u8], part: &[u8]) -> bool {
    text.windows(part.len()).any(|it| it == part)
}

pub fn symbol_at(address: usize) -> Option<Symbol> {
    let mut found = unsafe { core::mem::zeroed() };
    (unsafe { dladdr(address, &mut found) } != 0).then_some(found)
}

/// A word that may not be mapped.
pub fn read_checked(address: u64) -> Option<u64> {
    let mut word = 0u64;
    let to = [&raw mut word as u64, 8];
    (unsafe { process_vm_readv(getpid(), &to, 1, &[address, 8], 1, 0) } == 8).then_some(word)
}

/// Hands over each piece of a file up to an `end`, cut to 512 bytes.
pub fn read_pieces(path: &CStr, end: u8, mut take: impl FnMut(&[u8])) {
    let file = unsafe { open(path.as_ptr(), O_CLOEXEC) };
    if file < 0 {
        return;
    }
    let (mut piece, mut chunk) = (Text::<512>::new(), [0; 1024]);
    while let Ok(count @ 1..) = usize::try_from(unsafe { read(file, chunk.as_mut_ptr(), 1024) }) {
        for &byte in chunk.iter().take(count) {
            if byte == end {
                take(piece.bytes());
                piece.clear();
            } else {
                piece.push(&[byte]);
            }
        }
    }
    unsafe { close(file) };
}

/// Its bytes, and when it was last written, in nanoseconds since 1970.
pub fn length_and_time(file: c_int) -> (u64, u64) {
    let mut status = [0u64; 18];
    unsafe { syscall(SYSTEM_CALLS.1, file as c_long, status.as_mut_ptr()) };
    (
        status[6],
        status[11]
            .wrapping_mul(1_000_000_000)
            .wrapping_add(status[12]),
    )
}

pub fn first_words(file: c_int) -> Option<[u64; 8]> {
    let mut found = [0; 8];
    (unsafe { pread(file, found.as_mut_ptr(), 64, 0) } == 64).then_some(found)
}

pub fn host_name(room: &mut [u8; 65]) -> &[u8] {
    unsafe { gethostname(room.as_mut_ptr(), 64) };
    CStr::from_bytes_until_nul(room).map_or(&[], CStr::to_bytes)
}

pub fn say(message: fmt::Arguments) {
    let mut line = Text::<1024>::new();
    let _ = writeln!(line, "warpscope: {message}");
    // Writing to a pipe that nobody reads would kill the program.
    const IS_WRITABLE: u64 = 4;
    let mut watched = 2 | IS_WRITABLE << 32;
    without_cancelling(|| {
        if unsafe { poll(&mut watched, 1, 100) } == 1 && watched >> 48 == IS_WRITABLE {
            unsafe { write(2, line.bytes.as_ptr(), line.length) };
        }
    });
}

/// Bytes in a fixed room. What does not fit is dropped, and a zero always follows.
pub struct Text<const ROOM: usize> {
    length: usize,
    bytes: [u8; ROOM],
}

impl<const ROOM: usize> Text<ROOM> {
    pub const fn new() -> Self {
        Self {
            length: 0,
            bytes: [0; ROOM],
        }
    }

    pub fn push(&mut self, more: &[u8]) {
        let count = more.len().min(ROOM - 1 - self.length);
        self.bytes[self.length..][..count].copy_from_slice(&more[..count]);
        self.length += count;
        self.bytes[self.length] = 0;
    }

    pub fn clear(&mut self) {
        (self.length, self.bytes[0]) = (0, 0);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    pub fn as_ptr(&self) -> *const c_char {
        self.bytes.as_ptr().cast()
    }
}

impl<const ROOM: usize> Write for Text<ROOM> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}

pub struct Mutex<T>(UnsafeCell<[u64; 8]>, UnsafeCell<T>);

unsafe impl<T> Sync for Mutex<T> {}

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new([0; 8]), UnsafeCell::new(value))
    }

    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        unsafe {
            pthread_mutex_lock(self.0.get());
            let result = work(&mut *self.1.get());
            pthread_mutex_unlock(self.0.get());
            result
        }
    }

    /// # Safety
    /// Only in the child of a fork, where the thread that may have held the lock is gone.
    pub unsafe fn reset(&self, value: T) {
        unsafe {
            self.0.get().write([0; 8]);
            self.1.get().write(value);
        }
    }
}
