//! Memory of each space. What the GPU did not have is told from what the dump left out.

use std::ops::Range;

use super::code::Code;
use super::contents::{Contents, unreadable};
use super::sections::{Section, SectionId};
use super::tables::Grid;
use crate::model::{AddressSpace, Dim3, GpuThread};
use crate::source::{SourceError, SourceResult};

/// `CUDBG_COREDUMP_SKIP_GLOBAL_MEMORY`.
const SKIPPED_GLOBAL_MEMORY: u32 = 1 << 1;
/// The size of the generic windows on shared and on local memory.
const WINDOW_BYTES: u64 = 1 << 24;
/// It holds a kernel's jump tables and virtual functions.
const JUMP_BANK: u32 = 2;
/// It holds the addresses of a module's variables and strings.
const ADDRESS_BANK: u32 = 4;

const LARGEST_READ: usize = 1 << 30;

pub struct Memory<'a> {
    pub dump: &'a Contents,
    pub code: &'a Code,
}

impl Memory<'_> {
    pub fn read(&self, space: AddressSpace, address: u64, length: usize) -> SourceResult<Vec<u8>> {
        if length > LARGEST_READ {
            return Err(SourceError::Unavailable(
                "at most 1 GiB is read at once".into(),
            ));
        }
        let end = address.checked_add(length as u64);
        let range = address..end.ok_or(SourceError::NotMapped)?;
        let tables = &self.dump.tables;
        match space {
            AddressSpace::Global => self.global(range),
            AddressSpace::Shared { kernel, block } => {
                let warp = tables.warps_of(kernel, block).next();
                let warp = warp.ok_or_else(|| self.dump.not_resident("block"))?;
                let size = self.grid(kernel)?.shared_bytes;
                if warp.shared.is_none() && size.is_some_and(|size| range.end > size.into()) {
                    return Err(self.dump.absent(SourceError::NotMapped));
                }
                self.within(warp.shared, |_| 0, range)
            }
            AddressSpace::Local(thread) => {
                let lane = tables
                    .lane(thread)
                    .ok_or_else(|| self.dump.not_resident("thread"))?;
                self.within(lane.local, |section| section.address, range)
            }
            AddressSpace::Generic(thread) => {
                let (space, address) = self.resolve(thread, address)?;
                self.read(space, address, length)
            }
            AddressSpace::Parameters { kernel } => self.parameters(self.grid(kernel)?, range),
            AddressSpace::Constant { kernel, bank } => self.constant(kernel, bank, range),
        }
    }

    pub fn mapped(&self) -> SourceResult<Vec<Range<u64>>> {
        if !self.has_global_memory() {
            return Err(self.dump.absent(SourceError::NotSaved));
        }
        let mut all = Vec::from_iter(self.pages().map(|it| it.address..it.address + it.size));
        let recorded = self.dump.tables.recorded_memory.iter();
        all.extend(
            recorded
                .filter(|it| self.global(it.start..it.start + 1).is_err())
                .cloned(),
        );
        all.sort_by_key(|it| it.start);
        Ok(all)
    }

    fn grid(&self, kernel: u64) -> SourceResult<&Grid> {
        (self.dump.tables.grid(kernel)).ok_or_else(|| self.dump.not_resident("kernel"))
    }

    fn parameters(&self, grid: &Grid, range: Range<u64>) -> SourceResult<Vec<u8>> {
        let Some(recorded) = &grid.recorded_parameters else {
            return self.within(grid.parameters, |_| 0, range);
        };
        let bytes = recorded.get(range.start as usize..range.end as usize);
        bytes.map(<[u8]>::to_vec).ok_or(SourceError::NotSaved)
    }

    fn resolve(&self, thread: GpuThread, address: u64) -> SourceResult<(AddressSpace, u64)> {
        let GpuThread { kernel, block, .. } = thread;
        let grid = self.grid(kernel)?;
        let inside =
            |window: Option<u64>, size| address.checked_sub(window?).filter(|&it| it < size);
        if let Some(offset) = inside(grid.local_window, WINDOW_BYTES) {
            return Ok((AddressSpace::Local(thread), offset));
        }
        // The windows of a cluster's blocks follow each other, in the order of their ranks.
        let cluster = grid.cluster.unwrap_or(Dim3::new(1, 1, 1));
        let Some(offset) = inside(
            grid.shared_window,
            WINDOW_BYTES.saturating_mul(cluster.volume()),
        ) else {
            return Ok((AddressSpace::Global, address));
        };
        let within = Dim3::from_rank(offset / WINDOW_BYTES, cluster);
        let along = |own: u32, size: u32, within: u32| (own - own % size).saturating_add(within);
        let block = Dim3::new(
            along(block.x, cluster.x, within.x),
            along(block.y, cluster.y, within.y),
            along(block.z, cluster.z, within.z),
        );
        Ok((
            AddressSpace::Shared { kernel, block },
            offset % WINDOW_BYTES,
        ))
    }

    fn within(
        &self,
        id: Option<SectionId>,
        first_address: impl Fn(&Section) -> u64,
        range: Range<u64>,
    ) -> SourceResult<Vec<u8>> {
        let section =
            &self.dump.sections[id.ok_or_else(|| self.dump.absent(SourceError::NotSaved))?];
        let first = first_address(section);
        if range.start < first || range.end - first > section.size {
            return Err(self.dump.absent(SourceError::NotMapped));
        }
        let offset = section.offset + (range.start - first);
        (self.dump.storage.read(offset, range.end - range.start)).map_err(unreadable)
    }

    fn pages(&self) -> impl Iterator<Item = &Section> {
        self.dump.pages.iter().map(|&id| &self.dump.sections[id])
    }

    fn banks(&self) -> impl Iterator<Item = &Range<u64>> {
        let grids = self.dump.tables.grids.iter();
        grids.flat_map(|grid| grid.banks.iter().map(|(_, range)| range))
    }

    /// A dump without it can still have the constant banks, as sections of the same type.
    fn has_global_memory(&self) -> bool {
        let is_bank = |page: &Section| {
            self.banks()
                .any(|bank| *bank == (page.address..page.address + page.size))
        };
        let is_skipped =
            (self.dump.tables.flags).is_some_and(|flags| flags & SKIPPED_GLOBAL_MEMORY != 0);
        !is_skipped && !self.pages().all(is_bank)
    }

    fn global(&self, range: Range<u64>) -> SourceResult<Vec<u8>> {
        let Contents {
            pages,
            sections,
            storage,
            ..
        } = self.dump;
        let first =
            pages.partition_point(|&id| sections[id].address + sections[id].size <= range.start);
        // All of it is found before any of it is allocated.
        let (mut pieces, mut next) = (Vec::new(), range.start);
        for page in pages[first..].iter().map(|&id| &sections[id]) {
            if next == range.end || page.address > next {
                break;
            }
            let end = range.end.min(page.address + page.size);
            pieces.push((
                page.offset + (next - page.address),
                next - range.start..end - range.start,
            ));
            next = end;
        }
        if next < range.end {
            let recorded = &self.dump.tables.recorded_memory;
            let around = recorded.get(recorded.partition_point(|it| it.end <= next));
            if around.is_some_and(|it| it.contains(&next)) {
                return Err(SourceError::MappedButNotSaved);
            }
            // The driver saves the program's allocations, but not its own.
            let is_left_out = !self.has_global_memory()
                || self.banks().any(|bank| bank.contains(&next))
                || self.code.is_in_a_kernels_module(self.dump, next);
            return Err(self.dump.absent(match is_left_out {
                true => SourceError::NotSaved,
                false => SourceError::NotMapped,
            }));
        }
        let mut bytes = vec![0; (range.end - range.start) as usize];
        for (offset, place) in pieces {
            let piece = &mut bytes[place.start as usize..place.end as usize];
            storage.read_into(offset, piece).map_err(unreadable)?;
        }
        Ok(bytes)
    }

    fn constant(&self, kernel: u64, bank: u32, range: Range<u64>) -> SourceResult<Vec<u8>> {
        let grid = self.grid(kernel)?;
        let parameters = grid.parameters_offset.filter(|_| bank == 0);
        if let Some(start) = parameters.and_then(|offset| range.start.checked_sub(offset.into()))
            && let Ok(bytes) = self.parameters(grid, start..start + (range.end - range.start))
        {
            return Ok(bytes);
        }
        let saved = match grid.banks.iter().find(|(number, _)| *number == bank) {
            Some((_, place)) if range.end > place.end - place.start => Err(SourceError::NotMapped),
            Some((_, place)) => self.global(place.start + range.start..place.start + range.end),
            // Before driver 550 there is no table of banks.
            None => Err(self.dump.absent(SourceError::NotSaved)),
        };
        match saved {
            Err(SourceError::NotSaved) => {
                (self.constant_in_image(kernel, grid, bank, range)).ok_or(SourceError::NotSaved)
            }
            other => other,
        }
    }

    /// The image has two banks that the program cannot change. What the driver did not resolve
    /// there, such as its own functions, is 0 or a mere offset.
    fn constant_in_image(
        &self,
        kernel: u64,
        grid: &Grid,
        bank: u32,
        range: Range<u64>,
    ) -> Option<Vec<u8>> {
        let cubin = self.code.cubin_at(self.dump, kernel, grid.entry).ok()?;
        let range = usize::try_from(range.start).ok()?..usize::try_from(range.end).ok()?;
        let (bytes, is_resolved) = match bank {
            JUMP_BANK => {
                let name = format!(".nv.constant2.{}", cubin.function_at(grid.entry)?.symbol);
                let relocations = [".rel", ".rela"].map(|it| cubin.section(&format!("{it}{name}")));
                let is_resolved = relocations.iter().all(|it| it.is_empty());
                (cubin.section(&name), is_resolved)
            }
            ADDRESS_BANK => {
                let bytes = cubin.section(".nv.constant4");
                let slots =
                    (bytes.as_chunks::<8>().0).get(range.start / 8..range.end.div_ceil(8))?;
                let is_address = |&slot: &[u8; 8]| u64::from_le_bytes(slot) > u32::MAX.into();
                (bytes, slots.iter().all(is_address))
            }
            _ => return None,
        };
        Some(bytes.get(range).filter(|_| is_resolved)?.to_vec())
    }
}
