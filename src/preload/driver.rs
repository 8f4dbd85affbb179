//! The real driver: finding it, and the calls that the recorder makes by itself.

use core::ffi::{CStr, c_char};
use core::mem::transmute;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sys::{self, Handle};

/// Every call that is hooked takes at most twelve integers or pointers. Those that it does not
/// take are passed along unread, and the upper half of a 32-bit one is garbage.
pub type Arguments = [u64; 12];
pub type Function =
    unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> u32;
pub type Dlsym = unsafe extern "C" fn(Handle, *const c_char) -> usize;

pub const NOT_SUPPORTED: u32 = 801;

/// # Safety
/// `function` is the driver's, and takes these arguments.
pub unsafe fn invoke(function: usize, arguments: &Arguments) -> u32 {
    let [a, b, c, d, e, f, g, h, i, j, k, l] = *arguments;
    unsafe { transmute::<usize, Function>(function)(a, b, c, d, e, f, g, h, i, j, k, l) }
}

/// The C library's. This runs before AddressSanitizer has started, so it calls nothing else.
pub fn real_dlsym() -> Dlsym {
    static FOUND: AtomicUsize = AtomicUsize::new(0);
    if FOUND.load(Relaxed) == 0 {
        let oldest = match cfg!(target_arch = "x86_64") {
            true => c"GLIBC_2.2.5",
            false => c"GLIBC_2.17",
        };
        let found = unsafe { sys::dlvsym(sys::RTLD_NEXT, c"dlsym".as_ptr(), oldest.as_ptr()) };
        FOUND.store(found, Relaxed);
    }
    unsafe { transmute(FOUND.load(Relaxed)) }
}

/// Zero if there is none. It leaves no error for the program's `dlerror` to find.
pub fn symbol(library: Handle, name: &CStr) -> usize {
    let found = unsafe { real_dlsym()(library, name.as_ptr()) };
    sys::dlerror();
    found
}

const NAME: &CStr = c"libcuda.so.1";
static LIBRARY: AtomicUsize = AtomicUsize::new(0);

/// What the recorder calls by itself.
const OWN_CALLS: [&CStr; 22] = [
    c"cuCtxGetCurrent",
    c"cuCtxGetDevice",
    c"cuCtxPopCurrent_v2",
    c"cuCtxPushCurrent_v2",
    c"cuCtxSynchronize",
    c"cuDevicePrimaryCtxGetState",
    c"cuDeviceTotalMem_v2",
    c"cuFuncGetName",
    c"cuFuncGetParamInfo",
    c"cuGetErrorName",
    c"cuKernelGetName",
    c"cuKernelGetParamInfo",
    c"cuMemAddressReserve",
    c"cuMemCreate",
    c"cuMemGetAllocationGranularity",
    c"cuMemMap",
    c"cuMemRelease",
    c"cuMemSetAccess",
    c"cuMemUnmap",
    c"cuStreamGetCaptureInfo_v2",
    c"cuStreamQuery",
    c"cuThreadExchangeStreamCaptureMode",
];
static OWN: [AtomicUsize; OWN_CALLS.len()] = [const { AtomicUsize::new(0) }; _];

/// Finds the driver if it is loaded, and returns whether that is news. The handle is kept, so that
/// the functions that the hooks call are never unloaded.
pub fn find() -> bool {
    if LIBRARY.load(Acquire) != 0 {
        return false;
    }
    let library = unsafe { sys::dlopen(NAME.as_ptr(), sys::RTLD_LAZY | sys::RTLD_NOLOAD) };
    sys::dlerror();
    if library.is_null() {
        return false;
    }
    for (name, function) in OWN_CALLS.iter().zip(&OWN) {
        function.store(symbol(library, name), Relaxed);
    }
    LIBRARY.store(library as usize, Release);
    true
}

pub fn load() {
    unsafe { sys::dlopen(NAME.as_ptr(), sys::RTLD_LAZY) };
    sys::dlerror();
}

pub fn export(name: &CStr) -> usize {
    match LIBRARY.load(Acquire) {
        0 => 0,
        library => symbol(library as Handle, name),
    }
}

pub const fn place_of(name: &CStr) -> usize {
    let mut place = 0;
    while !OWN_CALLS[place]
        .to_bytes()
        .eq_ignore_ascii_case(name.to_bytes())
    {
        place += 1;
    }
    place
}

pub fn call_own(place: usize, given: &[u64]) -> Result<(), u32> {
    let arguments = core::array::from_fn(|index| given.get(index).copied().unwrap_or(0));
    let result = match OWN[place].load(Relaxed) {
        0 => NOT_SUPPORTED,
        function => unsafe { invoke(function, &arguments) },
    };
    if result == 0 { Ok(()) } else { Err(result) }
}

/// Calls the driver past the hooks. A function that it lacks fails like any other.
macro_rules! cu {
    ($name:literal $(, $argument:expr)*) => {
        super::driver::call_own(const { super::driver::place_of($name) }, &[$($argument as u64),*])
    };
}
pub(super) use cu;

pub fn current_context() -> u64 {
    let mut context = 0u64;
    let _ = cu!(c"cuCtxGetCurrent", &raw mut context);
    context
}

/// The word at an offset in a struct of the program's.
///
/// # Safety
/// `address` is null, or the driver is about to read the same.
pub unsafe fn field(address: u64, offset: u64) -> u64 {
    match address {
        0 => 0,
        _ => unsafe { ((address + offset) as *const u64).read_unaligned() },
    }
}
