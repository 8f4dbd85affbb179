//! The probe itself. It loads CUDA, which may crash or hang, so it runs only in a child process.
#![allow(unsafe_code)]

use std::error::Error;
use std::ffi::{CStr, OsStr, c_int, c_uint};
use std::fmt::Display;
use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use libloading::Library;

use crate::model::{LAST_ATTRIBUTE, dashed_uuid, hex};
use crate::toolkit::nvml;

type Status = c_int;

/// `CUDA_ERROR_NOT_FOUND`, which also stands for a function that the library lacks.
const NOT_FOUND: Status = 500;

/// Creating a context waits for the GPU, which a stopped kernel may hold.
const CONTEXT_LIMIT: Duration = Duration::from_secs(4);

/// Calls a CUDA function, and turns its status into a `Result`.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr => $type:ty),*)) => {{
        // SAFETY: each use gives the function's documented signature, and pointers to live
        // buffers that are at least as large as the function writes.
        let status = unsafe {
            $library
                .get::<unsafe extern "C" fn($($type),*) -> Status>(stringify!($name))
                .map_or(NOT_FOUND, |function| function($($argument),*))
        };
        if status == 0 { Ok(()) } else { Err::<(), Status>(status) }
    }};
}

/// Never unloaded: CUDA's own threads outlive the calls.
fn load(path: &OsStr) -> Result<&'static Library, String> {
    // SAFETY: loading runs the library's initialisers, which is what this process is for.
    let library = unsafe { Library::new(path) };
    let library = library.map_err(|error| error.source().unwrap_or(&error).to_string())?;
    Ok(Box::leak(Box::new(library)))
}

fn say(key: impl Display, value: impl Display) {
    writeln!(std::io::stdout(), "{key}={value}").ok();
}

fn answer<T: Default>(call: impl FnOnce(*mut T) -> Result<(), Status>) -> Result<T, Status> {
    let mut value = T::default();
    call(&raw mut value).map(|()| value)
}

fn say_name(bytes: &[u8]) {
    if let Ok(name) = CStr::from_bytes_until_nul(bytes) {
        say("name", name.to_string_lossy().replace('\n', " "));
    }
}

/// The libraries that started. The runtime is asked first, and the driver for what it cannot say.
#[derive(Clone, Copy)]
struct Cuda {
    runtime: Option<&'static Library>,
    driver: Option<&'static Library>,
}

/// Prints what `parse` reads, and ends the process.
pub fn print_devices() -> ! {
    unsafe extern "C" {
        safe fn _exit(status: c_int) -> !;
    }
    if let Some((cuda, count)) = Cuda::start() {
        for ordinal in 0..count {
            cuda.describe(ordinal);
        }
    }
    // CUDA's exit handlers would wait for a context that is still being created.
    _exit(0)
}

impl Cuda {
    /// Also returns the number of devices.
    fn start() -> Option<(Self, c_int)> {
        let runtime = std::env::var_os("WARPSCOPE_PROBE_RUNTIME").filter(|path| !path.is_empty());
        let runtime = runtime.and_then(|path| load(&path).ok());
        let driver = load("libcuda.so.1".as_ref());
        let driver = driver.inspect_err(|error| say("no driver", error)).ok();
        let version = |key, version: Result<c_int, _>| version.map(|v| say(key, v)).ok();
        if let Some(runtime) = runtime {
            let own = answer(|out| call!(runtime, cudaRuntimeGetVersion(out => *mut c_int)));
            version("runtime", own);
            let drivers = answer(|out| call!(runtime, cudaDriverGetVersion(out => *mut c_int)));
            version("driver", drivers);
        }
        if let Some(driver) = driver {
            let own = answer(|out| call!(driver, cuDriverGetVersion(out => *mut c_int)));
            version("driver", own);
        }
        if let Some(release) = nvml::driver_release() {
            say("release", release);
        }
        let by_runtime = runtime
            .map(|runtime| answer(|out| call!(runtime, cudaGetDeviceCount(out => *mut c_int))));
        let by_driver = driver.map(|driver| {
            call!(driver, cuInit(0 => c_uint))?;
            answer(|out| call!(driver, cuDeviceGetCount(out => *mut c_int)))
        });
        // A runtime that is newer than the driver refuses to start, and the driver serves alone.
        let cuda = Self {
            runtime: runtime.filter(|_| matches!(by_runtime, Some(Ok(_)))),
            driver: driver.filter(|_| matches!(by_driver, Some(Ok(_)))),
        };
        let count = by_runtime
            .filter(Result::is_ok)
            .or(by_driver)
            .or(by_runtime)?;
        Some((cuda, count.inspect_err(|status| say("error", status)).ok()?))
    }

    fn describe(self, ordinal: c_int) {
        say("device", ordinal);
        let driver = self.driver.and_then(|driver| {
            let device =
                answer(|out| call!(driver, cuDeviceGet(out => *mut c_int, ordinal => c_int)));
            Some((driver, device.ok()?))
        });
        let uuid = match (driver, self.runtime) {
            (Some((driver, device)), _) => identify(driver, device),
            (None, Some(runtime)) => {
                name_from_struct(runtime, ordinal);
                None
            }
            (None, None) => None,
        };
        for number in 1..=c_int::from(LAST_ATTRIBUTE) {
            let by_runtime = self.runtime.and_then(|runtime| {
                answer(|out| call!(runtime, cudaDeviceGetAttribute(out => *mut c_int, number => c_int, ordinal => c_int))).ok()
            });
            let value = by_runtime.or_else(|| {
                let (driver, device) = driver?;
                answer(|out| call!(driver, cuDeviceGetAttribute(out => *mut c_int, number => c_int, device => c_int))).ok()
            });
            if let Some(value) = value {
                say(format_args!("attribute {number}"), value);
            }
        }
        // NVML needs no context, which would itself take some hundred megabytes of what is free.
        let memory = uuid.and_then(|uuid| nvml::free_and_used(&dashed_uuid(&uuid)));
        let memory = memory.or_else(|| {
            let (free, total) = self.free_and_total(ordinal)?;
            if driver.is_none() {
                say("totalGlobalMem", total);
            }
            Some((free as u64, total.saturating_sub(free) as u64))
        });
        if let Some((free, used)) = memory {
            say("freeMemory", free);
            say("usedMemory", used);
        }
    }

    fn free_and_total(self, ordinal: c_int) -> Option<(usize, usize)> {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(self.ask_context(ordinal).ok()));
        receiver.recv_timeout(CONTEXT_LIMIT).ok()?
    }

    fn ask_context(self, ordinal: c_int) -> Result<(usize, usize), Status> {
        let (mut free, mut total) = (0, 0);
        if let Some(runtime) = self.runtime {
            call!(runtime, cudaSetDevice(ordinal => c_int))?;
            call!(runtime, cudaMemGetInfo(&raw mut free => *mut usize, &raw mut total => *mut usize))?;
        } else {
            let driver = self.driver.ok_or(NOT_FOUND)?;
            let device =
                answer(|out| call!(driver, cuDeviceGet(out => *mut c_int, ordinal => c_int)))?;
            let context = answer(
                |out| call!(driver, cuDevicePrimaryCtxRetain(out => *mut usize, device => c_int)),
            )?;
            call!(driver, cuCtxSetCurrent(context => usize))?;
            call!(driver, cuMemGetInfo_v2(&raw mut free => *mut usize, &raw mut total => *mut usize))?;
        }
        Ok((free, total))
    }
}

/// Prints the fields that no attribute holds, and returns the UUID.
fn identify(driver: &Library, device: c_int) -> Option<String> {
    let mut name = [0; 256];
    if call!(driver, cuDeviceGetName(name.as_mut_ptr() => *mut u8, 255 => c_int, device => c_int))
        .is_ok()
    {
        say_name(&name);
    }
    let total =
        answer(|out| call!(driver, cuDeviceTotalMem_v2(out => *mut usize, device => c_int)));
    if let Ok(total) = total {
        say("totalGlobalMem", total);
    }
    let mut mask = 0;
    let luid = answer(
        |out| call!(driver, cuDeviceGetLuid(out => *mut [u8; 8], &raw mut mask => *mut c_uint, device => c_int)),
    );
    if let Ok(luid) = luid {
        say("luid", format_args!("{} {mask}", hex(&luid)));
    }
    // Under MIG, the first version names the whole GPU and the second the slice.
    let uuid = answer(|out| {
        call!(driver, cuDeviceGetUuid_v2(out => *mut [u8; 16], device => c_int))
            .or_else(|_| call!(driver, cuDeviceGetUuid(out => *mut [u8; 16], device => c_int)))
    });
    let uuid = hex(&uuid.ok()?);
    say("uuid", &uuid);
    Some(uuid)
}

/// The runtime gives the name only in the struct. It has always come first; nothing else is read.
fn name_from_struct(runtime: &Library, ordinal: c_int) {
    #[repr(align(16))]
    struct RoomToGrow([u8; 16 * 1024]);
    let mut room = RoomToGrow([0; _]);
    let start = room.0.as_mut_ptr();
    let filled = call!(runtime, cudaGetDeviceProperties_v2(start => *mut u8, ordinal => c_int))
        .or_else(|_| call!(runtime, cudaGetDeviceProperties(start => *mut u8, ordinal => c_int)));
    if filled.is_ok() {
        say_name(&room.0[..256]);
    }
}
