//! What the threads of a process share, behind one lock.

use core::ffi::CStr;

use super::allocations::Allocations;
use super::file::RecordFile;
use super::format::{FOLDER_VARIABLE, GUARD_VARIABLE, Region, gap, header, kind, mix};
use super::map::Map;
use super::sigbus;
use super::sys::{self, Mutex};

/// A kernel's handle, as far as it is known.
#[derive(Clone, Copy, Default)]
pub struct Kernel {
    /// Zero until it is first launched.
    pub id: u32,
    pub name: u32,
    /// Which of the driver's two kinds of handle it is, if that was seen.
    pub is_function: bool,
    pub is_library_kernel: bool,
    pub is_collective: bool,
    pub parameters: u16,
    /// Where its offsets and sizes are in the record.
    pub layout: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Graph {
    pub id: u64,
    pub collectives: u64,
}

/// The Python stack of a thread that waits in `backward()`, for the threads that work for it.
#[derive(Clone, Copy)]
pub struct LastCaller {
    pub interpreter_thread: u64,
    pub stack: u32,
    pub read_at: u64,
}

pub struct State {
    pub file: RecordFile,
    pub allocations: Allocations,
    pub serial: u64,
    /// Calls since a kernel faulted, or zero. The allocations then stay as the dump has them.
    pub after_fault: u32,
    pub kernels: Map<Kernel>,
    /// By the handle of a graph, or of its instance.
    pub graphs: Map<Graph>,
    pub last_graph: u64,
    /// By the stream that began it, with the driver's id for it.
    pub captures: Map<(Graph, u64)>,
    /// Each device's primary context.
    pub primaries: [u64; 64],
    pub last_caller: LastCaller,
    /// By the hash of what they name: ids, and the addresses of their bytes.
    names: Map<(u32, usize)>,
    last_name: u32,
}

enum Stage {
    Unstarted,
    Off,
    On(*mut State),
}

static STAGE: Mutex<Stage> = Mutex::new(Stage::Unstarted);

/// `None` if nothing is recorded.
pub fn with<R>(work: impl FnOnce(&mut State) -> R) -> Option<R> {
    STAGE.with(|stage| {
        if let Stage::Unstarted = stage {
            *stage = sys::without_cancelling(start).map_or(Stage::Off, Stage::On);
        }
        if sigbus::has_lost_the_file() {
            sys::say(format_args!(
                "process {} is no longer recorded: its record was cut short or cannot be written",
                sys::getpid()
            ));
            *stage = Stage::Off;
        }
        match stage {
            Stage::On(state) => Some(work(unsafe { &mut **state })),
            _ => None,
        }
    })
}

pub fn note(gap: u64) {
    with(|state| state.file.note(gap));
}

/// # Safety
/// Only in the child of a fork. It gets a record of its own if it calls CUDA.
pub unsafe fn forget() {
    unsafe {
        STAGE.reset(Stage::Unstarted);
        sigbus::unmap();
    }
}

fn start() -> Option<*mut State> {
    let folder = sys::variable(FOLDER_VARIABLE)?;
    let state = unsafe { &mut *sys::pages::<State>(size_of::<State>())? };
    state.file.start(folder)?;
    state.allocations = Allocations::new(&mut state.file);
    (state.kernels, state.graphs) = (Map::new(), Map::new());
    (state.captures, state.names) = (Map::new(), Map::new());
    let alignment = sys::variable(GUARD_VARIABLE).and_then(|it| sys::number(it, 10));
    let is_usable = |it: &u64| it.is_power_of_two() && *it <= 1 << 20;
    *state.file.header(header::GUARD) = alignment.filter(is_usable).unwrap_or(0);
    sys::read_pieces(c"/proc/self/maps", b'\n', |line| {
        let start = line.split(|it| *it == b'-').next();
        let heap = state.file.header(header::HEAP_START);
        if line.ends_with(b"[heap]") && *heap == 0 {
            *heap = start.and_then(|it| sys::number(it, 16)).unwrap_or(0);
        }
    });
    Some(state)
}

pub fn hash_of(kind: u8, bytes: &[u8]) -> u64 {
    let word = |chunk: &[u8]| chunk.iter().fold(0, |all, it| all << 8 | u64::from(*it));
    let start = mix(kind.into(), (bytes.len() as u64) << 8);
    bytes.chunks(8).map(word).fold(start, mix)
}

impl State {
    pub fn known(&mut self, hash: u64) -> Option<u32> {
        Some(self.names.get(hash)?.0)
    }

    pub fn place_of(&mut self, hash: u64) -> usize {
        self.names.get(hash).map_or(0, |it| it.1)
    }

    /// Writes a name's entry, unless it is known. Zero if there is no room for it.
    pub fn define(&mut self, hash: u64, kind: u8, word: u64, bytes: &[u8]) -> u32 {
        if let Some(id) = self.known(hash) {
            return id;
        }
        let id = self.last_name + 1;
        match (self.file).append(Region::Names, kind, &[id.into(), word], bytes) {
            Some(place) => {
                self.last_name = id;
                self.names.insert(hash, (id, place));
                id
            }
            None => {
                self.file.note(gap::TOO_MANY_STACKS);
                0
            }
        }
    }

    /// A hook's name, which is known by its address.
    pub fn function(&mut self, name: &'static CStr) -> u32 {
        self.define(name.as_ptr() as u64, kind::TEXT, 0, name.to_bytes())
    }

    pub fn text(&mut self, text: &[u8]) -> u32 {
        let text = &text[..text.len().min(32_000)];
        self.define(hash_of(kind::TEXT, text), kind::TEXT, 0, text)
    }
}
