//! Launches: the kernel's name, its shape, and a copy of its arguments.

use core::ffi::c_char;

use super::call::Call;
use super::driver::{self, cu, field};
use super::format::{gap, header, kind, mix};
use super::state::{self, Kernel, State, hash_of};
use super::thread::MOST_ARGUMENT_BYTES;
use super::{signature, sys};

const MOST_PARAMETERS: usize = 512;

pub struct Launch {
    pub handle: u64,
    /// The grid, the block, and the bytes of dynamic shared memory.
    pub shape: [u32; 7],
    pub parameters: u64,
    pub extra: u64,
}

/// # Safety
/// As for [`field`].
pub unsafe fn shape_at(address: u64, offset: u64) -> [u32; 7] {
    core::array::from_fn(|index| unsafe { field(address, offset + 4 * index as u64) } as u32)
}

/// Notes what a handle is, which older drivers cannot be asked. Its address may be an old one's.
pub fn introduce(handle: u64, name: u64, is_function: bool) {
    state::with(|state| {
        let name = unsafe { sys::c_text(name as *const c_char) }.unwrap_or_default();
        let kernel = Kernel {
            name: state.text(name),
            is_function,
            is_library_kernel: !is_function,
            is_collective: is_collective(name),
            parameters: signature::parameters(name).min(MOST_PARAMETERS) as u16,
            ..Kernel::default()
        };
        if state
            .kernels
            .get(handle)
            .is_none_or(|it| it.name != kernel.name)
        {
            state.kernels.insert(handle, kernel);
        }
    });
}

/// A library's kernel, as a function of one context.
pub fn alias(function: u64, kernel: u64) {
    state::with(|state| {
        let kernel = Kernel {
            is_function: true,
            is_library_kernel: false,
            ..state.kernels.get(kernel).unwrap_or_default()
        };
        let known = state.kernels.get(function);
        if known.is_none_or(|it| it.name != kernel.name) {
            state.kernels.insert(function, kernel);
        }
    });
}

/// After an unload, a handle may come back as another kernel's.
pub fn forget_layouts(state: &mut State) {
    let mut cursor = 0;
    while let Some((handle, kernel)) = state.kernels.find(&mut cursor, |_, it| it.id != 0) {
        state.kernels.insert(handle, Kernel { id: 0, ..kernel });
    }
}

fn is_collective(name: &[u8]) -> bool {
    let prefixes = [&b"ncclDevKernel"[..], b"ncclKernel", b"ncclSym"];
    prefixes.iter().any(|it| sys::contains(name, it))
}

/// Debuggers and sanitizers report each call that fails, or stop at it, and the driver can log it.
fn must_not_fail() -> bool {
    let mut is_traced = false;
    sys::read_pieces(c"/proc/self/status", b'\n', |line| {
        is_traced |= line.starts_with(b"TracerPid:") && line != b"TracerPid:\t0";
    });
    let watchers = [c"NV_SANITIZER_INJECTION_PORT_BASE", c"CUDA_LOG_FILE"];
    is_traced || watchers.into_iter().any(|it| sys::variable(it).is_some())
}

fn describe(handle: u64, mut kernel: Kernel, room: &mut [u8]) -> Option<Kernel> {
    let is_careful = must_not_fail();
    let mut name: *const c_char = core::ptr::null();
    let mut is_named = |is_function| match is_function {
        true => cu!(c"cuFuncGetName", &raw mut name, handle).is_ok(),
        false => cu!(c"cuKernelGetName", &raw mut name, handle).is_ok(),
    };
    let is_known = kernel.is_function || kernel.is_library_kernel;
    let first = !kernel.is_library_kernel;
    if handle != 0 && (is_known || !is_careful) {
        if is_named(first) {
            (kernel.is_function, kernel.is_library_kernel) = (first, !first);
        } else if !is_careful && is_named(!first) {
            (kernel.is_function, kernel.is_library_kernel) = (!first, first);
        }
    }
    let name = unsafe { sys::c_text(name) };
    let most = match name {
        _ if !kernel.is_function && !kernel.is_library_kernel => 0,
        Some(name) if is_careful => signature::parameters(name).min(MOST_PARAMETERS),
        None if is_careful => kernel.parameters.into(),
        _ => MOST_PARAMETERS,
    };
    let (mut count, mut result) = (0, Ok(()));
    while count < most {
        let (mut offset, mut size) = (0usize, 0usize);
        result = match kernel.is_function {
            true => cu!(
                c"cuFuncGetParamInfo",
                handle,
                count,
                &raw mut offset,
                &raw mut size
            ),
            false => cu!(
                c"cuKernelGetParamInfo",
                handle,
                count,
                &raw mut offset,
                &raw mut size
            ),
        };
        if result.is_err() || offset.saturating_add(size) > MOST_ARGUMENT_BYTES {
            break;
        }
        let pair = offset as u32 | (size as u32) << 16;
        room[4 * count..][..4].copy_from_slice(&pair.to_le_bytes());
        count += 1;
    }
    state::with(|state| {
        if result == Err(driver::NOT_SUPPORTED) || (!is_careful && most == 0) {
            state.file.note(gap::NO_ARGUMENTS);
        }
        if let Some(name) = name {
            (kernel.name, kernel.is_collective) = (state.text(name), is_collective(name));
        }
        let layout = &room[..4 * count];
        let hash = mix(hash_of(kind::KERNEL, layout), kernel.name.into());
        kernel.id = state.define(hash, kind::KERNEL, kernel.name.into(), layout);
        kernel.layout = state.place_of(hash);
        kernel.parameters = if kernel.layout == 0 { 0 } else { count as u16 };
        state.kernels.insert(handle, kernel);
        kernel
    })
}

/// Records it before the driver sees it, since the call may never return. Returns whether it is
/// one of NCCL's.
pub fn record(call: &mut Call, launch: &Launch) -> bool {
    call.take_stacks();
    let known = state::with(|state| state.kernels.get(launch.handle)).flatten();
    let kernel = match known.unwrap_or_default() {
        new @ Kernel { id: 0, .. } => describe(launch.handle, new, &mut call.thread.room),
        known => Some(known),
    };
    let kernel = kernel.unwrap_or_default();
    let bytes = unsafe { copy_arguments(&kernel, launch, &mut call.thread.room) };
    let [a, b, c, d, e, f, shared] = launch.shape.map(u64::from);
    let details = [
        kernel.id.into(),
        a | b << 32,
        c | d << 32,
        e | f << 32,
        shared,
    ];
    state::with(|state| {
        call.append(state, kind::LAUNCH, &details, bytes);
        if call.graph == 0 {
            count(state, kernel.is_collective.into());
        }
    });
    kernel.is_collective
}

pub fn count(state: &mut State, collectives: u64) {
    *state.file.header(header::LAUNCHES) += 1;
    if collectives > 0 && state.after_fault == 0 {
        *state.file.header(header::COLLECTIVES) += collectives;
    }
}

/// Lays them out as the kernel gets them, and returns their length.
unsafe fn copy_arguments(kernel: &Kernel, launch: &Launch, room: &mut [u8]) -> usize {
    let bytes = |at: u64, size| unsafe { core::slice::from_raw_parts(at as *const u8, size) };
    let mut length = 0;
    if launch.parameters != 0 {
        for index in 0..usize::from(kernel.parameters) {
            let pair = unsafe { *(kernel.layout as *const u32).add(index) } as usize;
            let (offset, size) = (pair & 0xffff, pair >> 16);
            let value = unsafe { field(launch.parameters, 8 * index as u64) };
            if value == 0 || offset < length || offset + size > room.len() {
                break;
            }
            room[length..offset].fill(0);
            room[offset..][..size].copy_from_slice(bytes(value, size));
            length = offset + size;
        }
        return length;
    }
    // Pairs of a key and a value: 1 for a buffer, 2 for the address of its size, 0 for the end.
    let mut buffer = 0;
    for at in (0..64).step_by(16) {
        match unsafe { field(launch.extra, at) } {
            1 => buffer = unsafe { field(launch.extra, at + 8) },
            2 => length = unsafe { field(field(launch.extra, at + 8), 0) } as u32 as usize,
            _ => break,
        }
    }
    if buffer == 0 {
        return 0;
    }
    length = length.min(room.len());
    room[..length].copy_from_slice(bytes(buffer, length));
    length
}
