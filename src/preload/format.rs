//! The layout of a record, shared by the library that writes it and by the reader.
//!
//! A record is a row of blocks of little-endian 64-bit words. The first is the header. Each other
//! starts with a word that names its [`Region`], and holds entries up to a word of zero. An entry is a
//! [`Head`], some words, and some bytes padded to a word. A reader ignores kinds, words and flags
//! that it does not know, so those can be added without a new [`VERSION`].
//!
//! After the process has ended, the names of its native frames can follow the last block, as JSON.

pub const MAGIC: u64 = u64::from_le_bytes(*b"WSRECORD");
pub const VERSION: u64 = 1;
pub const EXTENSION: &str = "wsrec";
/// The dump of the process with the record `HOST-PID.wsrec` is `HOST-PID.nvcudmp`, beside it.
pub const DUMP_EXTENSION: &str = "nvcudmp";
pub const BLOCK_WORDS: usize = 8192;
pub const MOST_BLOCKS: usize = 16384;

/// The folder for records. The library does nothing without it.
pub const FOLDER_VARIABLE: &core::ffi::CStr = c"WARPSCOPE_RECORD";
/// Asks for guard pages, and gives the alignment of allocations.
pub const GUARD_VARIABLE: &core::ffi::CStr = c"WARPSCOPE_GUARD";
/// PyTorch's own: each tensor is an allocation.
pub const UNCACHED_VARIABLE: &core::ffi::CStr = c"PYTORCH_NO_CUDA_MEMORY_CACHING";
/// The driver's own: a dump can be asked for, without a fault.
pub const REQUESTS_VARIABLE: &core::ffi::CStr = c"CUDA_ENABLE_USER_TRIGGERED_COREDUMP";
/// Tells the records of one `warpscope record` from those of others in the same folder.
pub const RUN_VARIABLE: &core::ffi::CStr = c"WARPSCOPE_RUN";

/// Places of the header's words. Times are nanoseconds since 1970.
pub mod header {
    pub const MAGIC: usize = 0;
    pub const VERSION: usize = 1;
    pub const PID: usize = 2;
    pub const STARTED: usize = 3;
    pub const LAST_CALL: usize = 4;
    pub const BLOCKS: usize = 5;
    pub const GAPS: usize = 6;
    pub const GUARD: usize = 7;
    pub const LAUNCHES: usize = 8;
    pub const COLLECTIVES: usize = 9;
    pub const HEAP_START: usize = 11;
    pub const HEAP_END: usize = 12;
    /// The result of the first call that reported a kernel's fault.
    pub const FAULT: usize = 13;
    /// 1 once the driver has written the fault's dump, or it is plain that it won't.
    pub const DUMP_IS_OVER: usize = 14;
    /// `key=value`, each ended by a zero byte.
    pub const FACTS: core::ops::Range<usize> = 64..super::BLOCK_WORDS;
}

/// Bits for what could not be recorded.
pub mod gap {
    pub const DISK_FULL: u64 = 1;
    pub const TOO_MANY_STACKS: u64 = 1 << 1;
    pub const UNKNOWN_CALL: u64 = 1 << 2;
    pub const NO_ARGUMENTS: u64 = 1 << 3;
    pub const UNKNOWN_PYTHON: u64 = 1 << 4;
    pub const NO_UNWINDER: u64 = 1 << 5;
    pub const GUARD_FAILED: u64 = 1 << 6;
    pub const GUARD_SKIPPED: u64 = 1 << 7;
    pub const KEPT_FOR_GRAPH: u64 = 1 << 8;
    pub const LOST_ALLOCATION: u64 = 1 << 9;
    pub const AFTER_FAULT: u64 = 1 << 10;
}

/// What a block holds. The first three are rings, so that a flood of launches cannot push out the
/// frees and the graphs that explain a stale pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Region {
    Calls = 1,
    Frees = 2,
    Graphs = 3,
    /// What other entries name by id. It is only appended to.
    Names = 4,
    /// Slots of one allocation each, with a head of zero where empty.
    Live = 5,
}

/// Kinds of entries, with their words, then their bytes.
pub mod kind {
    /// id, zero; the text.
    pub const TEXT: u8 = 1;
    /// id, the path's id; the build id.
    pub const MODULE: u8 = 2;
    /// id, zero; a word for each return address: the module's id, shifted above its address in the file.
    pub const NATIVE_STACK: u8 = 3;
    /// id, zero; 32 bits each for every frame's file, function and line.
    pub const PYTHON_STACK: u8 = 4;
    /// id, the name's id; 16 bits each for every parameter's offset and size.
    pub const KERNEL: u8 = 5;
    /// No words; the start and end of each range of the host's memory.
    pub const HOST_MEMORY: u8 = 6;
    /// See [`allocation`](super::allocation).
    pub const ALLOCATION: u8 = 7;

    // These start with the words of [`call`](super::call). What follows is listed.

    /// kernel, grid x and y, grid z and block x, block y and z, shared bytes; the arguments.
    pub const LAUNCH: u8 = 16;
    /// base, bytes.
    pub const ALLOCATE: u8 = 17;
    /// base, bytes.
    pub const FREE: u8 = 18;
    /// to, bytes, from.
    pub const COPY: u8 = 19;
    /// to, bytes.
    pub const SET: u8 = 20;
    /// 1 for the whole device, 0 for the stream, 2 for an event.
    pub const WAIT: u8 = 21;
    /// graph. Within a graph, this is a child graph.
    pub const GRAPH_LAUNCH: u8 = 22;
    /// graph, or zero.
    pub const OTHER: u8 = 23;
    /// the serial of the call's entry or zero, the result, its name's id.
    pub const RETURN: u8 = 24;
}

pub const MODULE_SHIFT: u32 = 40;

/// Places of the words that all calls have.
pub mod call {
    /// Counts through all regions, from 1.
    pub const SERIAL: usize = 0;
    pub const TIME: usize = 1;
    /// The native stack's id, and the Python stack's in the upper half.
    pub const STACKS: usize = 2;
    /// The id of the function's name, and the thread in the upper half.
    pub const CALLER: usize = 3;
    pub const STREAM: usize = 4;
    /// The graph that it became a node of, or zero if it ran.
    pub const GRAPH: usize = 5;
    pub const CONTEXT: usize = 6;
    pub const WORDS: usize = 7;
    /// With a thread's id, that thread's own default stream.
    pub const PER_THREAD: u64 = 1 << 63;
}

/// Places of an allocation's words. A serial, a time and stacks follow each other as in a call.
pub mod allocation {
    pub const ALLOCATED: usize = 0;
    pub const FREED: usize = 3;
    pub const BASE: usize = 6;
    pub const BYTES: usize = 7;
    /// One of the kinds of memory below, with flags.
    pub const MEMORY: usize = 8;
    pub const CONTEXT: usize = 9;
    pub const WORDS: usize = 10;

    pub const DEVICE: u64 = 0;
    pub const MANAGED: u64 = 1;
    pub const PINNED: u64 = 2;
    pub const STREAM_ORDERED: u64 = 3;
    pub const VIRTUAL: u64 = 4;
    pub const REGISTERED: u64 = 5;
    pub const GUARDED: u64 = 1 << 8;
    /// It was allocated during a capture, so a graph may use it whenever it runs.
    pub const CAPTURED: u64 = 1 << 9;
}

/// The first word of an entry. It is written last.
#[derive(Clone, Copy)]
pub struct Head(pub u64);

impl Head {
    /// `body` is the entry's words, and its `bytes` with their padding.
    pub fn new(kind: u8, words: usize, bytes: usize, body: &[u64]) -> Self {
        let shape = u64::from(kind) | (words as u64) << 8 | (bytes as u64) << 16;
        // Fletcher's sums: a hash of each word would be a good part of a launch's cost.
        let add =
            |(sum, sums): (u64, u64), word: &u64| (sum.wrapping_add(*word), sums.wrapping_add(sum));
        let (sum, sums) = body.iter().fold((shape, 0), add);
        Self(shape | mix(mix(0, sum), sums) >> 32 << 32)
    }

    pub fn words(self) -> usize {
        usize::from((self.0 >> 8) as u8)
    }

    pub fn bytes(self) -> usize {
        usize::from((self.0 >> 16) as u16)
    }

    pub fn body_words(self) -> usize {
        self.words() + self.bytes().div_ceil(8)
    }
}

pub fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

/// Whether a result means that a kernel has faulted, after which its context only fails.
pub fn is_fault(result: u32) -> bool {
    matches!(result, 214 | 700 | 702 | 710 | 714..=719 | 721)
}
