//! One call of the program's on its way to the driver, and the entries that it leaves.

use core::ffi::{CStr, c_char};

use super::allocations::Moment;
use super::driver::{self, Arguments, cu};
use super::format::{Region, call, header, is_fault, kind};
use super::state::{self, State};
use super::sys::{self, Text};
use super::thread::Thread;
use super::{dump, modules};

/// Neither is a failure: a query's "not yet", and the runtime's last calls at exit.
const UNREMARKABLE: [u32; 2] = [600, 4];
/// A program that goes on after a fault must not push what led to it out of the ring.
const CALLS_AFTER_FAULT: u32 = 64;

pub struct Call<'a> {
    pub thread: &'a mut Thread,
    pub name: &'static CStr,
    pub real: usize,
    pub arguments: &'a Arguments,
    pub stream: u64,
    /// The graph that this call adds to, in place of running.
    pub graph: u64,
    pub context: u64,
    /// Its serial is zero until it has an entry.
    pub moment: Moment,
    /// What the program's `errno` is to be.
    pub errno: i32,
}

impl Call<'_> {
    pub fn forward(&mut self) -> u32 {
        unsafe {
            *sys::__errno_location() = self.errno;
            let result = driver::invoke(self.real, self.arguments);
            self.errno = *sys::__errno_location();
            result
        }
    }

    /// The value that the driver has stored through an argument.
    pub fn output(&self, place: usize) -> u64 {
        unsafe { driver::field(self.arguments[place], 0) }
    }

    pub fn set_stream(&mut self, handle: u64) {
        let name = self.name.to_bytes();
        let is_per_thread = name.ends_with(b"_ptsz") || name.ends_with(b"_ptds");
        self.stream = match handle {
            0 if !is_per_thread => 0,
            1 => 0,
            0 | 2 => call::PER_THREAD | u64::from(self.thread.id),
            _ => handle,
        };
    }

    /// Takes the time and the stacks, once. It uses the thread's room.
    pub fn take_stacks(&mut self) {
        if self.moment[1] == 0 {
            let (floor, now) = (self.arguments.as_ptr() as u64, sys::now());
            let hook = self.name.as_ptr() as u64 ^ self.real as u64;
            self.moment = [0, now, self.thread.stacks(floor, hook, now)];
            self.context = driver::current_context();
        }
    }

    pub fn record(&mut self, kind: u8, details: &[u64]) {
        self.take_stacks();
        state::with(|state| self.append(state, kind, details, 0));
    }

    /// With so many bytes of the thread's room.
    pub fn append(&mut self, state: &mut State, kind: u8, details: &[u64], bytes: usize) {
        state.serial += 1;
        self.moment[0] = state.serial;
        *state.file.header(header::LAST_CALL) = self.moment[1];
        *state.file.header(header::HEAP_END) = unsafe { sys::sbrk(0) };
        if state.after_fault > CALLS_AFTER_FAULT {
            return;
        }
        state.after_fault += u32::from(state.after_fault > 0);
        let mut words = [0; call::WORDS + 5];
        [words[call::SERIAL], words[call::TIME], words[call::STACKS]] = self.moment;
        let name = state.function(self.name);
        words[call::CALLER] = u64::from(name) | u64::from(self.thread.id) << 32;
        words[call::STREAM] = self.stream;
        words[call::GRAPH] = self.graph;
        words[call::CONTEXT] = self.context;
        words[call::WORDS..][..details.len()].copy_from_slice(details);
        let region = match (self.graph, kind) {
            (0, _) | (_, kind::RETURN) => Region::Calls,
            _ => Region::Graphs,
        };
        let words = &words[..call::WORDS + details.len()];
        (state.file).append(region, kind, words, &self.thread.room[..bytes]);
    }

    /// Records a failure, and also a success if the call has waited for the GPU.
    pub fn finish(&mut self, result: u32, has_waited: bool) -> u32 {
        if UNREMARKABLE.contains(&result) || (result == 0 && !has_waited) {
            return result;
        }
        let mut name: *const c_char = core::ptr::null();
        if result != 0 {
            self.take_stacks();
            let _ = cu!(c"cuGetErrorName", result, &raw mut name);
        }
        let entry = self.moment[0];
        self.moment[1] = sys::now();
        if is_fault(result) && state::with(|state| state.after_fault) == Some(0) {
            record_host_memory();
        }
        state::with(|state| {
            let name = unsafe { sys::c_text(name) }.map_or(0, |it| state.text(it));
            self.append(state, kind::RETURN, &[entry, result.into(), name.into()], 0);
            if is_fault(result) && state.after_fault == 0 {
                state.after_fault = 1;
                *state.file.header(header::FAULT) = result.into();
            }
        });
        if is_fault(result) {
            dump::wait_after_an_error();
        }
        result
    }
}

fn record_host_memory() {
    type Ranges = Text<60_001>;
    if let Some(ranges) = sys::pages::<Ranges>(size_of::<Ranges>()) {
        modules::host_memory(unsafe { &mut *ranges });
        let bytes = unsafe { (*ranges).bytes() };
        state::with(|state| (state.file).append(Region::Names, kind::HOST_MEMORY, &[], bytes));
        unsafe { sys::munmap(ranges.cast(), size_of::<Ranges>()) };
    }
}
