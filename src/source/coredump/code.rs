//! The code of a dump's modules: lines, stacks and SASS. A module is read when it is first needed.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use super::contents::Contents;
use super::nvdisasm::Disassembler;
use super::rows::Table;
use super::tables::Lane;
use crate::host::lock;
use crate::model::{Frame, Instruction};
use crate::source::cubin::Cubin;
use crate::source::{SourceError, SourceResult};

const LARGEST_IMAGE: u64 = 1 << 30;

/// By kernel and address.
type ByPlace<T> = Mutex<HashMap<(u64, u64), T>>;
type Listing = SourceResult<Arc<[Instruction]>>;

pub struct Code {
    disassembler: Disassembler,
    /// As in the tables.
    modules: Vec<Module>,
    /// A full GPU has many threads at few addresses.
    frames: ByPlace<Arc<[Frame]>>,
    /// At the functions' starts.
    listings: ByPlace<Arc<OnceLock<Listing>>>,
}

#[derive(Default)]
struct Module {
    extents: OnceLock<Vec<Range<u64>>>,
    cubin: OnceLock<Option<Cubin>>,
}

impl Code {
    pub fn new(dump: &Contents, disassembler: Disassembler) -> Self {
        Self {
            disassembler,
            modules: dump
                .tables
                .modules
                .iter()
                .map(|_| Module::default())
                .collect(),
            frames: Mutex::default(),
            listings: Mutex::default(),
        }
    }

    fn cubin(&self, dump: &Contents, module: usize) -> Option<&Cubin> {
        let read = || {
            let section = &dump.sections[dump.tables.modules[module].image];
            let size = Some(section.size).filter(|&size| size <= LARGEST_IMAGE)?;
            let mut image: Arc<[u8]> = std::iter::repeat_n(0, size as usize).collect();
            dump.storage
                .read_into(section.offset, Arc::get_mut(&mut image)?)
                .ok()?;
            Cubin::parse(image)
        };
        self.modules[module].cubin.get_or_init(read).as_ref()
    }

    /// A program can have a gigabyte of modules, so this reads only their symbols.
    fn holds(&self, dump: &Contents, module: usize, address: u64) -> bool {
        let extents = self.modules[module].extents.get_or_init(|| {
            let section = &dump.sections[dump.tables.modules[module].image];
            let image = dump
                .storage
                .part(section.offset, section.size.min(LARGEST_IMAGE));
            Cubin::extents(&object::ReadCache::new(image))
        });
        extents.iter().any(|range| range.contains(&address))
    }

    /// The kernel's own module, else the only one of its device that has code there. For a kernel
    /// that the dump does not list, every device is searched.
    pub fn cubin_at(&self, dump: &Contents, kernel: u64, address: u64) -> SourceResult<&Cubin> {
        let grid = dump.tables.grid(kernel);
        let own = grid.and_then(|grid| self.cubin(dump, grid.module?));
        let search = || {
            let mut modules = (0..self.modules.len()).filter(|&module| {
                grid.is_none_or(|grid| grid.device == dump.tables.modules[module].device)
                    && self.holds(dump, module, address)
            });
            self.cubin(dump, modules.next().filter(|_| modules.next().is_none())?)
        };
        let found = own.filter(|cubin| cubin.function_at(address).is_some());
        found.or_else(search).ok_or_else(|| no_code(address))
    }

    pub fn is_in_a_kernels_module(&self, dump: &Contents, address: u64) -> bool {
        let modules = dump.tables.grids.iter().filter_map(|grid| grid.module);
        let mut cubins = modules.filter_map(|module| self.cubin(dump, module));
        cubins.any(|cubin| cubin.function_at(address).is_some())
    }

    /// Empty where the dump has no code.
    fn frames_at(&self, dump: &Contents, kernel: u64, address: u64) -> Arc<[Frame]> {
        if let Some(known) = lock(&self.frames).get(&(kernel, address)) {
            return known.clone();
        }
        let cubin = self.cubin_at(dump, kernel, address);
        let frames: Arc<[_]> = cubin
            .map(|it| it.frames_at(address))
            .unwrap_or_default()
            .into();
        lock(&self.frames).insert((kernel, address), frames.clone());
        frames
    }

    /// Empty if its callers are lost: a part of a stack would pass for the whole.
    pub fn stack(&self, dump: &Contents, kernel: u64, lane: &Lane) -> Vec<Frame> {
        let Some(returns) = return_addresses(dump, lane) else {
            return Vec::new();
        };
        // A call can be the last instruction of its line, so its own address is looked up.
        let callers = returns
            .into_iter()
            .map(|address| (address, address.saturating_sub(1)));
        let mut stack = Vec::new();
        for (address, inside) in std::iter::once((lane.pc, lane.pc)).chain(callers) {
            let frames = self.frames_at(dump, kernel, inside);
            let unknown = frames.is_empty().then(Frame::default);
            let frames = frames.iter().cloned().chain(unknown);
            stack.extend(frames.map(|frame| Frame { address, ..frame }));
        }
        stack
    }

    pub fn listing(&self, dump: &Contents, kernel: u64, address: u64) -> Listing {
        let cubin = self.cubin_at(dump, kernel, address)?;
        let function = cubin.function_at(address).ok_or_else(|| no_code(address))?;
        let range = &function.range;
        let disassemble = || {
            let code = cubin.code_around(function).zip(cubin.architecture());
            let ((base, bytes), architecture) = code.ok_or_else(|| no_code(address))?;
            let texts = self.disassembler.disassemble(architecture, base, bytes);
            let texts = texts.map_err(SourceError::Unavailable)?.into_iter();
            let own = texts.filter(|(address, _)| range.contains(address));
            let instruction = |(address, text)| Instruction {
                address,
                offset: Some(address - range.start),
                text,
                source: cubin.line_at(address),
            };
            Ok(own.map(instruction).collect())
        };
        let listing = lock(&self.listings)
            .entry((kernel, range.start))
            .or_default()
            .clone();
        listing.get_or_init(disassemble).clone()
    }
}

fn no_code(address: u64) -> SourceError {
    SourceError::Unavailable(format!("the dump has no code at {address:#x}"))
}

/// Innermost first.
fn return_addresses(dump: &Contents, lane: &Lane) -> Option<Vec<u64>> {
    let Some(section) = lane.return_addresses else {
        return (lane.call_depth == 0).then(Vec::new);
    };
    let table = Table::read(&dump.storage, &dump.sections[section])?;
    let rows = table.rows().map(|row| row.u32(16).zip(row.u64(8)));
    let mut rows: Vec<_> = rows.collect::<Option<_>>()?;
    rows.sort_unstable();
    let depth = lane.call_depth.max(rows.len() as u32);
    let is_whole = rows.iter().map(|row| row.0).eq(0..depth);
    is_whole.then(|| rows.into_iter().map(|(_, address)| address).collect())
}
