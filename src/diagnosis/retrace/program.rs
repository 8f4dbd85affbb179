//! All that a launch's threads start from: code, constants and memory, each read once.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use object::{Object, ObjectSection};
use object::{ObjectSymbol as _, SymbolKind};
use rustc_hash::FxHashMap;

use super::code::{Function, linkage};
use crate::model::{AddressSpace, Dim3, Kernel, KernelLayout, may_be_pooled};
use crate::source::{GpuSource, SourceError, SourceResult};
use crate::text::demangle;

/// No GPU maps less.
pub const PAGE: u64 = 4 << 10;
/// It holds the `__constant__` variables.
pub const USER_BANK: u32 = 3;
/// 256 MiB. Past that, pages are read again.
const MOST_CACHED_PAGES: usize = 1 << 16;
/// Where each read is a round trip to a debugger. What lies past them is unknown.
const MOST_LIVE_READS: usize = 4096;
/// Each can cost a run of nvdisasm. A call of any other is passed over.
const MOST_FUNCTIONS: usize = 128;
/// No GPU hands out shared memory in larger steps.
const SHARED_UNIT: u64 = 256;
const BANKS: usize = 32;
const BANK_BYTES: usize = 64 << 10;
/// Banks end at a multiple of this.
const CHUNK_BYTES: usize = 256;
/// Jump tables and the addresses of variables. A dump has only those words that its image has.
const COMPILERS_BANKS: [u32; 2] = [2, 4];

#[derive(Clone, Debug)]
pub enum Page {
    Bytes(Arc<[u8]>),
    /// What it holds is not known.
    Mapped,
    NotMapped,
    /// It may have been mapped.
    Unknown,
}

/// Where the driver puts what in constant bank 0.
struct DriverConstants {
    block_size: u32,
    shared_window: u32,
    local_window: u32,
    dynamic_shared: u32,
}

const BEFORE_BLACKWELL: DriverConstants = DriverConstants {
    block_size: 0,
    shared_window: 0x18,
    local_window: 0x20,
    dynamic_shared: 0x2c,
};
const BLACKWELL: DriverConstants = DriverConstants {
    block_size: 0x360,
    shared_window: 0x120,
    local_window: 0x2f8,
    dynamic_shared: 0x2ac,
};

/// A `__constant__` variable's name, and its offsets.
type ConstantVariable = (String, Range<u32>);
type Chunks = Box<[OnceLock<Vec<Option<u32>>>]>;

pub struct Program {
    pub source: Arc<dyn GpuSource>,
    pub kernel: Kernel,
    pub cluster: Option<Dim3>,
    pub layout: KernelLayout,
    /// 90 for sm_90.
    pub architecture: u32,
    pub entry: Arc<Function>,
    /// False for a dump that was saved without global memory.
    pub holds_memory: bool,
    parameters: Vec<u8>,
    shared_bytes: OnceLock<Option<(u64, u64)>>,
    constant_variables: OnceLock<Vec<ConstantVariable>>,
    banks: [OnceLock<Chunks>; BANKS],
    /// By the address that was called. `None` for one that is not followed.
    callees: Mutex<FxHashMap<u64, Option<Arc<Function>>>>,
    pages: RwLock<FxHashMap<u64, Page>>,
    reads_left: Option<AtomicUsize>,
}

impl Program {
    pub fn new(source: Arc<dyn GpuSource>, kernel: u64) -> SourceResult<Self> {
        let unavailable = |why: &str| SourceError::Unavailable(why.to_owned());
        let state = source.state()?;
        let launch = (state.launches.iter().find(|it| it.kernel.id == kernel))
            .ok_or_else(|| unavailable("the kernel is no longer running"))?;
        let gpu = state.gpus.iter().find(|gpu| gpu.id == launch.kernel.device);
        let architecture = gpu
            .map(|gpu| {
                gpu.architecture
                    .trim_matches(|it: char| !it.is_ascii_digit())
            })
            .and_then(|digits| digits.parse().ok())
            .filter(|number| (70..130).contains(number))
            .ok_or_else(|| unavailable("only code for sm_70 to sm_121 can be retraced"))?;
        if !(1..=1024).contains(&launch.kernel.block.volume()) || launch.kernel.grid.volume() == 0 {
            return Err(unavailable("the size of the launch is not known"));
        }
        let mut layout = source.layout(kernel)?;
        let entry = load(&*source, kernel, layout.entry)?
            .ok_or_else(|| unavailable("the kernel's code cannot be read"))?;
        layout.entry = entry.start;
        let ends = layout
            .parameters
            .iter()
            .map(|it| it.offset.saturating_add(it.size));
        let length = (ends.max().unwrap_or(0) as usize).min(BANK_BYTES);
        let mapped = source.mapped();
        let mut program = Self {
            parameters: (source.read(AddressSpace::Parameters { kernel }, 0, length))
                .unwrap_or_default(),
            holds_memory: source.read(AddressSpace::Global, 1 << 40, 1)
                != Err(SourceError::NotSaved),
            reads_left: mapped.is_err().then(|| MOST_LIVE_READS.into()),
            source,
            kernel: launch.kernel.clone(),
            cluster: launch.cluster.filter(|size| size.volume() > 1),
            layout,
            architecture,
            entry,
            shared_bytes: OnceLock::new(),
            constant_variables: OnceLock::new(),
            banks: Default::default(),
            callees: Mutex::default(),
            pages: RwLock::default(),
        };
        if mapped.is_err() && !program.holds_memory {
            // cuda-gdb calls both kinds missing. A dump that has an argument's memory has it all.
            let is_readable = |it| program.source.read(AddressSpace::Global, it, 1).is_ok();
            let holds_memory = program.pointers().take(16).any(is_readable);
            program.holds_memory = holds_memory;
        }
        let driver = program.driver();
        let window = |offset| program.wide_constant(offset).filter(|&base| base != 0);
        let windows = (
            (program.layout.shared_window).or_else(|| window(driver.shared_window)),
            (program.layout.local_window).or_else(|| window(driver.local_window)),
        );
        (program.layout.shared_window, program.layout.local_window) = windows;
        Ok(program)
    }

    /// The words of the parameters that are large enough to be pointers.
    pub fn pointers(&self) -> impl Iterator<Item = u64> {
        let words = self.parameters.as_chunks().0.iter();
        (words.map(|it| u64::from_le_bytes(*it))).filter(|it| it >> 32 != 0)
    }

    pub fn lacks_a_pool(&self) -> bool {
        let is_absent = |it| may_be_pooled(it) && !matches!(self.page(it), Page::Bytes(_));
        self.source.mapped().is_ok() && self.pointers().any(is_absent)
    }

    fn driver(&self) -> &'static DriverConstants {
        match self.architecture {
            ..100 => &BEFORE_BLACKWELL,
            _ => &BLACKWELL,
        }
    }

    /// The third number between `<<<` and `>>>`.
    pub fn dynamic_shared_bytes(&self) -> Option<u32> {
        self.constant(0, self.driver().dynamic_shared)
    }

    /// Where its `__shared__` variables end, at the least and at the most: their section is padded.
    pub fn static_shared_end(&self) -> Option<(u64, u64)> {
        let image = self.source.image(self.kernel.id, self.layout.entry).ok()?;
        let file = object::File::parse(&*image).ok()?;
        let section = file.section_by_name(&format!(".nv.shared.{}", self.layout.symbol));
        let (size, alignment) = section.map_or((0, 1), |it| (it.size(), it.align()));
        // From sm_90 on, the section counts the kibibyte that the system keeps at the start.
        let reserved = if self.architecture >= 90 { 1 << 10 } else { 0 };
        Some(match size <= reserved {
            true => (reserved, reserved),
            false => ((size + 1).saturating_sub(alignment), size),
        })
    }

    /// How much shared memory a block has, at the least and at the most. Only a dump records it.
    pub fn shared_bytes(&self) -> Option<(u64, u64)> {
        let from_the_launch = || {
            let (least, most) = self.static_shared_end()?;
            let dynamic = u64::from(self.dynamic_shared_bytes()?);
            // Ampere's reserved kibibyte is not in the section.
            let reserved = if (80..90).contains(&self.architecture) {
                1 << 10
            } else {
                0
            };
            let most = most.next_multiple_of(SHARED_UNIT) + dynamic + reserved;
            Some((least + dynamic, most.next_multiple_of(SHARED_UNIT)))
        };
        let recorded = self.layout.shared_bytes.map(|it| (it.into(), it.into()));
        recorded.or_else(|| *self.shared_bytes.get_or_init(from_the_launch))
    }

    /// The place of `c[0][offset]` among the parameters.
    pub fn parameter_offset(&self, offset: u32) -> Option<u32> {
        let offset = offset.checked_sub(self.layout.parameters_offset?)?;
        ((offset as usize) < self.parameters.len()).then_some(offset)
    }

    /// 0 to 2 for `blockDim`, 3 to 5 for `gridDim`.
    pub fn launch_size_at(&self, offset: u32) -> Option<usize> {
        let from_first = offset.checked_sub(self.driver().block_size)? as usize;
        // Blackwell leaves a word between the two.
        match (from_first / 4, self.architecture >= 100) {
            (word @ 0..3, _) | (word @ 3..6, false) => Some(word),
            (word @ 4..7, true) => Some(word - 1),
            _ => None,
        }
    }

    /// The word that holds this byte.
    pub fn constant(&self, bank: u32, offset: u32) -> Option<u32> {
        let offset = offset & !3;
        if bank == 0 {
            if let Some(at) = self.parameter_offset(offset) {
                return Some(word_at(&self.parameters, at as usize));
            }
            if let Some(index) = self.launch_size_at(offset) {
                let Kernel { block, grid, .. } = self.kernel;
                return Some([block.x, block.y, block.z, grid.x, grid.y, grid.z][index]);
            }
        }
        let chunks = (self.banks.get(bank as usize)?).get_or_init(|| {
            (0..BANK_BYTES / CHUNK_BYTES)
                .map(|_| OnceLock::new())
                .collect()
        });
        let (chunk, within) = (offset as usize / CHUNK_BYTES, offset as usize % CHUNK_BYTES);
        let words = (chunks.get(chunk)?).get_or_init(|| self.read_chunk(bank, chunk));
        *words.get(within / 4)?
    }

    fn read_chunk(&self, bank: u32, chunk: usize) -> Vec<Option<u32>> {
        let kernel = self.kernel.id;
        let space = AddressSpace::Constant { kernel, bank };
        let start = chunk * CHUNK_BYTES;
        let offsets = (0..CHUNK_BYTES).step_by(4);
        match self.source.read(space, start as u64, CHUNK_BYTES) {
            Ok(bytes) => offsets.map(|at| Some(word_at(&bytes, at))).collect(),
            Err(SourceError::NotSaved) if COMPILERS_BANKS.contains(&bank) => {
                let word = |at| self.source.read(space, (start + at) as u64, 4).ok();
                offsets.map(|at| Some(word_at(&word(at)?, 0))).collect()
            }
            Err(_) => Vec::new(),
        }
    }

    /// The one around an offset of its bank.
    pub fn constant_variable(&self, offset: u32) -> Option<&ConstantVariable> {
        let read = || self.read_constant_variables().unwrap_or_default();
        let all = self.constant_variables.get_or_init(read);
        all.iter().find(|it| it.1.contains(&offset))
    }

    fn read_constant_variables(&self) -> Option<Vec<ConstantVariable>> {
        let image = self.source.image(self.kernel.id, self.entry.start).ok()?;
        let file = object::File::parse(&*image).ok()?;
        let bank = file.section_by_name(".nv.constant3")?;
        let symbols = file.symbols().filter(|it| it.kind() == SymbolKind::Data);
        let symbols = Vec::from_iter(symbols.filter(|it| it.section_index() == Some(bank.index())));
        // The symbols are relocated and their section is not, so they must span it to be placed.
        let first = symbols.iter().map(|it| it.address()).min()?;
        let place = |it: &object::Symbol| {
            let start = u32::try_from(it.address() - first).ok()?;
            Some(start..start.checked_add(u32::try_from(it.size()).ok()?)?)
        };
        let end = symbols.iter().filter_map(place).map(|it| it.end).max()?;
        let named =
            |it: &object::Symbol| Some((demangle(it.name().ok()?).into_owned(), place(it)?));
        (u64::from(end) == bank.size()).then(|| symbols.iter().filter_map(named).collect())
    }

    pub fn wide_constant(&self, offset: u32) -> Option<u64> {
        let [low, high] = [offset, offset.checked_add(4)?].map(|at| self.constant(0, at));
        Some(u64::from(low?) | u64::from(high?) << 32)
    }

    /// The function around a called address. `None` for the driver's, and for unreadable code.
    pub fn function_at(&self, address: u64) -> Option<Arc<Function>> {
        if self.entry.index_of(address).is_some() {
            return Some(self.entry.clone());
        }
        let mut callees = self.callees.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = callees.get(&address) {
            return known.clone();
        }
        let has_room = callees.len() < MOST_FUNCTIONS;
        let mut loaded = callees.values().flatten();
        let function = (loaded.find(|it| it.index_of(address).is_some()).cloned())
            .or_else(|| has_room.then(|| load(&*self.source, self.kernel.id, address).ok())??);
        callees.insert(address, function.clone());
        function
    }

    /// The page of global memory around an address.
    pub fn page(&self, address: u64) -> Page {
        let start = address / PAGE * PAGE;
        if is_impossible(address) {
            return Page::NotMapped;
        }
        let pages = self.pages.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(page) = pages.get(&start) {
            return page.clone();
        }
        drop(pages);
        let spend = |left: &AtomicUsize| {
            left.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| {
                left.checked_sub(1)
            })
        };
        if self
            .reads_left
            .as_ref()
            .is_some_and(|left| spend(left).is_err())
        {
            return Page::Unknown;
        }
        let read = |at, length| self.source.read(AddressSpace::Global, at, length);
        let is_absent = |error: &SourceError| match error {
            SourceError::NotSaved => self.holds_memory && self.reads_left.is_some(),
            error => *error == SourceError::NotMapped,
        };
        let page = match read(start, PAGE as usize) {
            Ok(bytes) if bytes.len() == PAGE as usize => Page::Bytes(bytes.into()),
            Err(error) if is_absent(&error) && read(address, 1).is_err_and(|it| is_absent(&it)) => {
                Page::NotMapped
            }
            Err(SourceError::MappedButNotSaved) => Page::Mapped,
            _ => Page::Unknown,
        };
        let mut pages = self.pages.write().unwrap_or_else(PoisonError::into_inner);
        if pages.len() < MOST_CACHED_PAGES {
            pages.insert(start, page.clone());
        }
        page
    }

    /// `None` where the dump does not tell.
    pub fn is_mapped(&self, address: u64) -> Option<bool> {
        match self.page(address) {
            Page::Bytes(_) | Page::Mapped => Some(true),
            Page::NotMapped => Some(false),
            Page::Unknown => None,
        }
    }

    /// Whether a pointer can be to the host's pinned memory, which the GPU reads and no dump holds.
    pub fn may_be_pinned(&self, pointer: u64) -> bool {
        !is_impossible(pointer) && self.is_mapped(pointer) != Some(true)
    }

    /// An aligned number of at most 8 bytes, as global memory holds it now.
    pub fn number_at(&self, address: u64, bytes: usize) -> Option<u64> {
        let Page::Bytes(page) = self.page(address) else {
            return None;
        };
        let bytes = page.get((address % PAGE) as usize..)?.get(..bytes)?;
        Some((bytes.iter().rev()).fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}

/// The first page is never mapped, and no processor has addresses of more than 57 bits.
pub fn is_impossible(address: u64) -> bool {
    address < PAGE || address >> 57 != 0
}

/// Filled up with zeros past the end.
pub fn word_at(bytes: &[u8], at: usize) -> u32 {
    let rest = bytes.get(at..).unwrap_or_default();
    match rest.first_chunk() {
        Some(word) => u32::from_le_bytes(*word),
        None => (rest.iter().rev()).fold(0, |word, &byte| word << 8 | u32::from(byte)),
    }
}

fn load(source: &dyn GpuSource, kernel: u64, address: u64) -> SourceResult<Option<Arc<Function>>> {
    let image = source.image(kernel, address)?;
    let Some(linkage) = linkage(&image, address).filter(|it| !it.is_system_call) else {
        return Ok(None);
    };
    let function = Function::new(source.code(kernel, address)?, &linkage.patches);
    Ok(function
        .filter(|it| it.index_of(address).is_some())
        .map(Arc::new))
}
