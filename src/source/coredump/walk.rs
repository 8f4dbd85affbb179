//! Reading the tables, from the devices down to the lanes.
//!
//! A row that contradicts its parents is left out, and counted as damage.

use std::collections::{HashMap, HashSet};
use std::ffi::CStr;

use super::damage::Damage;
use super::error::DumpError;
use super::rows::{LARGEST_TABLE, Row, Table};
use super::sections::{Kind, SectionId, Sections};
use super::storage::Storage;
use super::tables::{Device, Grid, Lane, Module, SmException, Tables, Warp};
use crate::model::{
    Dim3, Gpu, LAUNCH_SIZE_BYTES, Slot, WARP_SIZE, WarpId, grid_in_bank, warp_and_lane,
};

/// CUDA's own limits.
const LARGEST_BLOCK: u64 = 1024;
const LARGEST_GRID: Dim3 = Dim3::new(i32::MAX as u32, 65535, 65535);
/// Far past any GPU's. The window draws as many.
const MOST_SMS: u32 = 4096;
const MOST_WARPS_PER_SM: u32 = 256;

/// `CUDBG_GRID_STATUS_ACTIVE`.
const ACTIVE_GRID: u32 = 2;

pub fn read_tables(
    storage: &Storage,
    sections: &Sections,
    damage: &mut Damage,
) -> Result<Tables, DumpError> {
    let strings = sections.roots(Kind::Strings).next().map(|id| &sections[id]);
    let strings = strings.and_then(|it| storage.read(it.offset, it.size.min(LARGEST_TABLE)).ok());
    if strings.is_none() {
        damage.note("the names of its devices");
    }
    let mut walk = Walk {
        storage,
        sections,
        damage,
        strings: strings.unwrap_or_default(),
        grids: HashMap::new(),
        tables: Tables::default(),
    };
    let metadata = sections.roots(Kind::Metadata).next();
    let metadata = metadata.and_then(|id| Table::read(storage, &sections[id]));
    let field = |at| metadata.as_ref()?.rows().next()?.u32(at);
    (walk.tables.flags, walk.tables.written) = (field(24), field(28));
    let kinds = [Kind::Contexts, Kind::Grids, Kind::Sms];
    walk.each_row(
        sections.roots(Kind::Devices).next(),
        kinds,
        "device",
        Walk::device,
    );
    if walk.tables.devices.is_empty() {
        return Err(DumpError::Damaged("its table of devices is lost"));
    }
    for grid in 0..walk.tables.grids.len() {
        walk.kernel_of(grid);
    }
    Ok(walk.tables)
}

struct Walk<'a> {
    storage: &'a Storage,
    sections: &'a Sections,
    damage: &'a mut Damage,
    strings: Vec<u8>,
    /// By device and the driver's id, a place in [`Tables::grids`].
    grids: HashMap<(u32, u64), usize>,
    tables: Tables,
}

/// A context's id, and the generic addresses of shared and of local memory.
type Windows = HashMap<u64, (Option<u64>, Option<u64>)>;

impl Walk<'_> {
    /// Hands `read` each row with its sections of `kinds`. It answers `None` for a damaged row.
    /// Says whether the table is there.
    fn each_row<const N: usize>(
        &mut self,
        table: Option<SectionId>,
        kinds: [Kind; N],
        owner: &'static str,
        mut read: impl FnMut(&mut Self, Row, [Option<SectionId>; N]) -> Option<()>,
    ) -> bool {
        let Some(id) = table else {
            return false;
        };
        let Some(table) = Table::read(self.storage, &self.sections[id]) else {
            self.damage.lose("the rows of", "table");
            return false;
        };
        let children = (self.sections).children(id, table.rows().len(), kinds, self.damage);
        for (row, children) in table.rows().zip(children) {
            if read(self, row, children).is_none() {
                self.damage.lose("the state of", owner);
            }
        }
        true
    }

    fn string(&self, offset: Option<u64>) -> Option<String> {
        let rest = self.strings.get(usize::try_from(offset?).ok()?..)?;
        let text = CStr::from_bytes_until_nul(rest).ok()?.to_string_lossy();
        (!text.is_empty()).then(|| text.into_owned())
    }

    fn device(&mut self, row: Row, [contexts, grids, sms]: [Option<SectionId>; 3]) -> Option<()> {
        let (major, minor) = (row.u32(56)?, row.u32(60)?);
        let gpu = Gpu {
            id: row.u32(24).filter(|&id| self.tables.device(id).is_none())?,
            name: self
                .string(row.u64(0))
                .unwrap_or_else(|| "unnamed GPU".into()),
            architecture: (self.string(row.u64(16)))
                .unwrap_or_else(|| format!("sm_{major}{minor}")),
            sms: row.u32(36).filter(|&count| count <= MOST_SMS)?,
            warps_per_sm: row.u32(40).filter(|&count| count <= MOST_WARPS_PER_SM)?,
            lanes_per_warp: row.u32(44).filter(|&count| count <= WARP_SIZE)?,
        };
        let mut windows = Windows::new();
        self.each_row(
            contexts,
            [Kind::Modules],
            "context",
            |walk, row, [modules]| {
                let window = |at| row.u64(at).filter(|&base| base != 0);
                windows.insert(row.u64(0)?, (window(8), window(16)));
                walk.modules(gpu.id, row.u64(0)?, modules);
                (walk.tables.origin.contexts).push((row.u64(0)?, row.u32(36)?));
                Some(())
            },
        );
        let kinds = [Kind::Parameters, Kind::ConstantBanks];
        self.each_row(grids, kinds, "kernel", |walk, row, children| {
            // One that was not running has no threads to lose.
            let is_idle = row.u32(64) != Some(ACTIVE_GRID);
            (walk.tables.origin.launches).extend(row.u64(0).filter(|_| !is_idle));
            (walk.grid(gpu.id, &windows, row, children)).or(is_idle.then_some(()))
        });
        let (first_warp, mut seen) = (self.tables.warps.len(), HashSet::new());
        let has_sms = self.each_row(sms, [Kind::Blocks], "SM", |walk, row, [blocks]| {
            let sm = row.u32(0).filter(|&sm| sm < gpu.sms && seen.insert(sm))?;
            walk.sm(&gpu, sm, row, blocks)
        });
        // A device that the program never used has no tables.
        if !has_sms && self.tables.grids.iter().any(|grid| grid.device == gpu.id) {
            self.damage.lose("the threads of", "device");
        }
        self.number_warps(first_warp);
        self.tables.devices.push(Device {
            gpu,
            uniform_registers: row.u32(72),
        });
        Some(())
    }

    fn modules(&mut self, device: u32, context: u64, table: Option<SectionId>) {
        self.each_row(table, [Kind::Image], "module", |walk, row, [image]| {
            let handle = row.u64(0)?;
            walk.tables.modules.extend(image.map(|image| Module {
                device,
                context,
                handle,
                image,
            }));
            Some(())
        });
    }

    fn grid(
        &mut self,
        device: u32,
        windows: &Windows,
        row: Row,
        [parameters, bank_table]: [Option<SectionId>; 2],
    ) -> Option<()> {
        let (id, context, handle) = (row.u64(0)?, row.u64(8)?, row.u64(32)?);
        let (size, block_size) = (row.dim3(72)?, row.dim3(84)?);
        let last = Dim3::new(
            size.x.checked_sub(1)?,
            size.y.checked_sub(1)?,
            size.z.checked_sub(1)?,
        );
        if !last.is_inside(LARGEST_GRID) || !(1..=LARGEST_BLOCK).contains(&block_size.volume()) {
            return None;
        }
        let mut banks = Vec::new();
        self.each_row(bank_table, [], "constant bank", |_, row, []| {
            let start = row.u64(0)?;
            banks.push((row.u32(12)?, start..start.checked_add(row.u32(8)?.into())?));
            Some(())
        });
        let cooperative = (size.volume() == 1).then(|| self.cooperative_size(&banks, block_size));
        let size = cooperative.flatten().unwrap_or(size);
        let is_its_own =
            |it: &Module| (it.device, it.context, it.handle) == (device, context, handle);
        let (shared_window, local_window) = windows.get(&context).copied().unwrap_or_default();
        let next = self.tables.grids.len();
        (*self.grids.entry((device, id)).or_insert(next) == next).then_some(())?;
        self.tables.grids.push(Grid {
            device,
            kernel: None,
            module: self.tables.modules.iter().position(is_its_own),
            entry: row.u64(24)?,
            status: row.u32(64)?,
            size,
            block_size,
            cluster: row
                .dim3(104)
                .filter(|it| (2..=size.volume()).contains(&it.volume())),
            shared_window,
            local_window,
            shared_bytes: None,
            // It is 0 for a kernel without parameters.
            parameters_offset: row.u64(48)?.try_into().ok().filter(|&offset| offset != 0),
            parameters,
            recorded_parameters: None,
            banks,
        });
        Some(())
    }

    fn cooperative_size(&self, banks: &[(u32, std::ops::Range<u64>)], block: Dim3) -> Option<Dim3> {
        let start = banks.iter().find(|it| it.0 == 0)?.1.start;
        let bank = self.sections.roots(Kind::GlobalMemory).find_map(|id| {
            let section = &self.sections[id];
            let offset = start
                .checked_sub(section.address)
                .filter(|&it| it < section.size)?;
            let length = (section.size - offset).min(LAUNCH_SIZE_BYTES as u64);
            self.storage.read(section.offset + offset, length).ok()
        });
        grid_in_bank(&bank?, block)
    }

    fn sm(&mut self, gpu: &Gpu, sm: u32, row: Row, blocks: Option<SectionId>) -> Option<()> {
        if let Some(code) = row.u32(8).filter(|&code| code != 0) {
            self.tables.sm_exceptions.push(SmException {
                device: gpu.id,
                sm,
                code,
                error_pc: row.u64(16).filter(|_| row.u32(12) != Some(0)),
                detail: self.string(row.u64(40)),
            });
        }
        let kinds = [Kind::SharedMemory, Kind::Warps];
        let mut slots = HashSet::new();
        self.each_row(blocks, kinds, "block", |walk, row, [shared, warps]| {
            let grid = *walk.grids.get(&(gpu.id, row.u64(0)?))?;
            let block = row
                .dim3(8)
                .filter(|it| it.is_inside(walk.tables.grids[grid].size))?;
            // Until `number_warps`, a kernel goes by its place in the table of grids.
            let id = WarpId {
                kernel: grid as u64,
                block,
                block_size: walk.tables.grids[grid].block_size,
                index: 0,
                slot: Slot {
                    device: gpu.id,
                    sm,
                    warp: 0,
                    lane: 0,
                },
            };
            let kinds = [Kind::UniformRegisters, Kind::UniformPredicates, Kind::Lanes];
            let has_warps = walk.each_row(warps, kinds, "warp", |walk, row, children| {
                let warp = row
                    .u32(8)
                    .filter(|&it| it < gpu.warps_per_sm && slots.insert(it))?;
                let slot = Slot { warp, ..id.slot };
                walk.warp(WarpId { slot, ..id }, shared, row, children)
            });
            has_warps.then_some(())
        });
        Some(())
    }

    fn warp(
        &mut self,
        id: WarpId,
        shared: Option<SectionId>,
        row: Row,
        [uniform_registers, uniform_predicates, table]: [Option<SectionId>; 3],
    ) -> Option<()> {
        let (valid, mut index) = (row.u32(12)?, None);
        let (mut lanes, mut listed) = (Vec::with_capacity(valid.count_ones() as usize), 0);
        let kinds = [
            Kind::Registers,
            Kind::Predicates,
            Kind::LocalMemory,
            Kind::ReturnAddresses,
        ];
        self.each_row(table, kinds, "thread", |walk, row, children| {
            let [registers, predicates, local, return_addresses] = children;
            let thread = row.dim3(20).filter(|it| it.is_inside(id.block_size))?;
            let (warp, number) = warp_and_lane(thread, id.block_size);
            let is_expected = row.u32(16)? == number && (valid & !listed) >> number & 1 == 1;
            let pc = row.u64(0).filter(|&pc| pc != 0 && is_expected)?;
            (*index.get_or_insert(warp) == warp).then_some(())?;
            if registers.is_none() || predicates.is_none() {
                walk.damage.lose("the registers of", "thread");
            }
            let call_depth = row.u32(36)?.saturating_sub(row.u32(40)?);
            if call_depth > 0 && return_addresses.is_none() {
                walk.damage.lose("the callers of", "thread");
            }
            listed |= 1 << number;
            lanes.push(Lane {
                number,
                pc,
                exception: row.u32(32)?,
                call_depth,
                registers,
                predicates,
                local,
                return_addresses,
            });
            Some(())
        });
        // The lanes that are missing would look as if they had exited.
        (listed == valid).then_some(())?;
        let Some(index) = index else {
            return Some(());
        };
        lanes.sort_by_key(|lane| lane.number);
        let grid = &mut self.tables.grids[id.kernel as usize];
        let saved = shared.and_then(|it| self.sections[it].size.try_into().ok());
        grid.shared_bytes = grid.shared_bytes.or(saved).or(row.u32(40));
        self.tables.warps.push(Warp {
            id: WarpId { index, ..id },
            active: row.u32(16)? & valid,
            is_broken: row.u32(20)? != 0,
            error_pc: row.u64(0).filter(|_| row.u32(24) != Some(0)),
            shared,
            uniform_registers,
            uniform_predicates,
            lanes,
        });
        Some(())
    }

    /// Puts a device's warps in order, gives their kernels ids, and files them under their blocks.
    fn number_warps(&mut self, first: usize) {
        let mut warps = self.tables.warps.split_off(first);
        warps.sort_by_key(|warp| (warp.id.slot.sm, warp.id.slot.warp));
        for mut warp in warps {
            warp.id.kernel = self.kernel_of(warp.id.kernel as usize);
            let WarpId {
                kernel,
                block,
                index,
                ..
            } = warp.id;
            let known = self.tables.blocks.entry((kernel, block)).or_default();
            let clashes = |&other: &usize| {
                let other = &self.tables.warps[other];
                other.id.index == index || other.id.slot.sm != warp.id.slot.sm
            };
            if known.iter().any(clashes) {
                self.damage.lose("the state of", "warp");
                continue;
            }
            known.push(self.tables.warps.len());
            self.tables.warps.push(warp);
        }
    }

    fn kernel_of(&mut self, grid: usize) -> u64 {
        let Tables { grids, kernels, .. } = &mut self.tables;
        *grids[grid].kernel.get_or_insert_with(|| {
            kernels.push(grid);
            kernels.len() as u64 - 1
        })
    }
}
