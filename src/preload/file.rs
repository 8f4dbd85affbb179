//! The record's file. It is a shared mapping, so what is stored is there even after SIGKILL.

use core::ffi::{CStr, c_int};
use core::fmt::Write;
use core::sync::atomic::{AtomicU64, Ordering};

use super::format::{self, BLOCK_WORDS, Head, MOST_BLOCKS, Region, gap, header};
use super::sigbus;
use super::sys::{self, Text};

const BLOCK_BYTES: usize = BLOCK_WORDS * 8;
/// The most blocks of each region that is appended to: 4, 2, 64 and 64 MiB.
const REGION_BLOCKS: [usize; 4] = [64, 32, 1024, 1024];
const RANKS: [&CStr; 5] = [
    c"RANK",
    c"OMPI_COMM_WORLD_RANK",
    c"PMIX_RANK",
    c"PMI_RANK",
    c"SLURM_PROCID",
];

#[derive(Clone, Copy)]
struct Ring {
    blocks: [u16; 1024],
    count: usize,
    current: usize,
    /// Words of the current block.
    used: usize,
}

pub struct RecordFile {
    words: *mut u64,
    /// Empty if there is no file. The guard still needs to know the allocations then.
    path: Text<4096>,
    rings: [Ring; 4],
}

impl RecordFile {
    /// Starts in place, from zeros: it is too large for a small thread's stack.
    pub fn start(&mut self, folder: &[u8]) -> Option<()> {
        let mut name = [0; 65];
        let host = sys::host_name(&mut name);
        self.words = match self.create(folder, host) {
            Ok(words) => words,
            Err(code) => {
                let why = unsafe { CStr::from_ptr(sys::strerror(code)) }.to_str();
                sys::say(format_args!(
                    "process {} is not recorded: cannot write in {}: {}",
                    sys::getpid(),
                    core::str::from_utf8(folder).unwrap_or("its folder"),
                    why.unwrap_or("error"),
                ));
                self.path.clear();
                sys::pages(MOST_BLOCKS * BLOCK_BYTES)?
            }
        };
        for (place, value) in [
            (header::VERSION, format::VERSION),
            (header::PID, sys::getpid() as u64),
            (header::STARTED, sys::now()),
            (header::BLOCKS, 1),
        ] {
            *self.header(place) = value;
        }
        self.write_facts(host);
        self.publish(header::MAGIC, format::MAGIC);
        // Each region gets a block before the disk can fill.
        for region in [Region::Names, Region::Calls, Region::Frees] {
            self.turn(region);
        }
        Some(())
    }

    fn create(&mut self, folder: &[u8], host: &[u8]) -> Result<*mut u64, c_int> {
        const NEW: c_int = 0o300;
        const EXISTS: c_int = 17;
        let error = || unsafe { *sys::__errno_location() };
        self.path.push(folder);
        unsafe { sys::mkdir(self.path.as_ptr(), 0o700) };
        // A pid comes again after an exec, and in each run of a container.
        let mut attempt = 1;
        let file = loop {
            self.path.clear();
            for part in [folder, b"/", host] {
                self.path.push(part);
            }
            let _ = write!(self.path, "-{}", sys::getpid());
            if attempt > 1 {
                let _ = write!(self.path, ".{attempt}");
            }
            let _ = write!(self.path, ".{}", format::EXTENSION);
            let flags = NEW | sys::O_RDWR | sys::O_CLOEXEC;
            match unsafe { sys::open(self.path.as_ptr(), flags, 0o600) } {
                file @ 0.. => break file,
                _ if error() == EXISTS && attempt < 10_000 => attempt += 1,
                _ => return Err(error()),
            }
        };
        let size = MOST_BLOCKS * BLOCK_BYTES;
        let words = reserve(file, 0).and_then(|()| {
            match unsafe { sys::mmap(0, size, 3, sys::MAP_SHARED, file, 0) } {
                -1 => Err(error()),
                at => {
                    sigbus::protect(at as usize, size);
                    Ok(at as *mut u64)
                }
            }
        });
        unsafe { sys::close(file) };
        words.inspect_err(|_| _ = unsafe { sys::unlink(self.path.as_ptr()) })
    }

    fn write_facts(&mut self, host: &[u8]) {
        let room = self.slice(header::FACTS.start, header::FACTS.len());
        let mut room = unsafe { room.align_to_mut::<u8>().1 }.iter_mut();
        let mut fact = |key: &str, value: &[u8]| {
            if key.len() + value.len() + 2 < room.len() {
                let bytes = [key.as_bytes(), b"=", value, b"\0"].into_iter().flatten();
                bytes.zip(&mut room).for_each(|(from, to)| *to = *from);
            }
        };
        fact("host", host);
        if let Some(rank) = RANKS.into_iter().find_map(sys::variable) {
            fact("rank", rank);
        }
        fact(
            "run",
            sys::variable(format::RUN_VARIABLE).unwrap_or_default(),
        );
        let uncached = sys::variable(format::UNCACHED_VARIABLE);
        fact("uncached", uncached.unwrap_or(b"0"));
        let mut folder = [0; 1024];
        let length =
            unsafe { sys::readlink(c"/proc/self/cwd".as_ptr(), folder.as_mut_ptr(), 1024) };
        fact("folder", &folder[..length.max(0) as usize]);
        sys::read_pieces(c"/proc/self/cmdline", 0, |word| fact("argument", word));
    }

    pub fn header(&mut self, place: usize) -> &mut u64 {
        &mut self.slice(place, 1)[0]
    }

    pub fn note(&mut self, gap: u64) {
        *self.header(header::GAPS) |= gap;
    }

    pub fn slice(&mut self, at: usize, count: usize) -> &mut [u64] {
        unsafe { core::slice::from_raw_parts_mut(self.words.add(at), count) }
    }

    /// Stores a word after all that was stored before.
    pub fn publish(&mut self, at: usize, word: u64) {
        unsafe { AtomicU64::from_ptr(self.words.add(at)) }.store(word, Ordering::Release);
    }

    /// A block with its space on the disk, since a store to a hole in a full disk is a SIGBUS.
    pub fn new_block(&mut self, region: Region) -> Option<usize> {
        let block = *self.header(header::BLOCKS) as usize;
        if block == MOST_BLOCKS || !sys::without_cancelling(|| self.extend(block)) {
            self.note(gap::DISK_FULL);
            return None;
        }
        self.publish(block * BLOCK_WORDS, region as u64);
        self.publish(header::BLOCKS, block as u64 + 1);
        Some(block)
    }

    /// The file is opened anew, because programs close descriptors that they don't know.
    fn extend(&mut self, block: usize) -> bool {
        if self.path.bytes().is_empty() {
            return true;
        }
        let file = unsafe { sys::open(self.path.as_ptr(), sys::O_RDWR | sys::O_CLOEXEC) };
        if file < 0 {
            return false;
        }
        let (length, _) = sys::length_and_time(file);
        let is_ours = sys::first_words(file)
            .is_some_and(|it| it.starts_with(self.slice(0, header::STARTED + 1)));
        let is_done =
            is_ours && length >= (block * BLOCK_BYTES) as u64 && reserve(file, block).is_ok();
        unsafe { sys::close(file) };
        is_done
    }

    /// Moves a region on to a new block, or else to its oldest.
    fn turn(&mut self, region: Region) -> Option<()> {
        let index = region as usize - 1;
        let Ring { count, current, .. } = self.rings[index];
        let may_grow = current + 1 >= count && count < REGION_BLOCKS[index];
        let new = may_grow.then(|| self.new_block(region)).flatten();
        let ring = &mut self.rings[index];
        match new {
            Some(block) => {
                ring.blocks[count] = block as u16;
                (ring.count, ring.current) = (count + 1, count);
            }
            None if region == Region::Names || count == 0 => return None,
            None => ring.current = (current + 1) % count,
        }
        ring.used = 1;
        Some(())
    }

    /// Returns the address of the entry's bytes.
    pub fn append(
        &mut self,
        region: Region,
        kind: u8,
        words: &[u64],
        bytes: &[u8],
    ) -> Option<usize> {
        let length = 1 + words.len() + bytes.len().div_ceil(8);
        if length + 2 > BLOCK_WORDS {
            return None;
        }
        let index = region as usize - 1;
        if self.rings[index].count == 0 || self.rings[index].used + length >= BLOCK_WORDS {
            self.turn(region)?;
        }
        let ring = &mut self.rings[index];
        let at = usize::from(ring.blocks[ring.current]) * BLOCK_WORDS + ring.used;
        ring.used += length;
        // What the ring held here before ends at these zeros.
        self.publish(at, 0);
        self.publish(at + length, 0);
        self.write(at, kind, words, bytes);
        // The ring is larger than the cache, and the next unlock would wait for these lines.
        #[cfg(target_arch = "x86_64")]
        for line in (0..128).step_by(8) {
            use core::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            unsafe {
                _mm_prefetch::<_MM_HINT_T1>(self.words.wrapping_add(at + length + line).cast())
            };
        }
        Some(self.slice(at + 1 + words.len(), 0).as_ptr() as usize)
    }

    pub fn write(&mut self, at: usize, kind: u8, words: &[u64], bytes: &[u8]) {
        let shape = Head::new(kind, words.len(), bytes.len(), &[]);
        let body = self.slice(at + 1, shape.body_words());
        let (fixed, rest) = body.split_at_mut(words.len());
        fixed.copy_from_slice(words);
        rest.last_mut().into_iter().for_each(|padding| *padding = 0);
        let rest = unsafe { rest.align_to_mut::<u8>().1 };
        rest[..bytes.len()].copy_from_slice(bytes);
        let head = Head::new(kind, words.len(), shape.bytes(), body);
        self.publish(at, head.0);
    }
}

fn reserve(file: c_int, block: usize) -> Result<(), c_int> {
    const FILE_SIZE: c_int = 1;
    const TOO_LARGE: c_int = 27;
    // Going past `ulimit -f` would kill the program with SIGXFSZ.
    let mut limits = [u64::MAX; 2];
    unsafe { sys::getrlimit(FILE_SIZE, &mut limits) };
    if limits[0] < ((block + 1) * BLOCK_BYTES) as u64 {
        return Err(TOO_LARGE);
    }
    match unsafe { sys::posix_fallocate(file, (block * BLOCK_BYTES) as i64, BLOCK_BYTES as i64) } {
        0 => Ok(()),
        code => Err(code),
    }
}
