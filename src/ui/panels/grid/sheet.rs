//! What the picture is made of: a sheet of cells for each kernel (blocks) or each GPU (SMs).

use std::collections::BTreeMap;

use super::interior::Tiling;
use crate::engine::grid::GridReader;
use crate::model::{Dim3, Gpu, GpuState, Kernel, Launch, launched_lanes, warps_in};
use crate::text::{counted, shorten_name, thousands};
use crate::ui::threads::words::short_position;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arrangement {
    #[default]
    Kernels,
    /// Kernels too, with a tile for each warp whatever the blocks' shape.
    Warps,
    Hardware,
}

pub struct Sheet {
    /// `None` for a GPU.
    pub kernel: Option<Kernel>,
    pub title: String,
    pub detail: String,
    pub size: Dim3,
    pub cluster: Option<Dim3>,
    /// The warps that one cell has room for.
    pub slots: u32,
    pub tiling: Tiling,
    /// Only those that hold a warp, by rank.
    pub cells: Vec<Cell>,
    /// By rank.
    pub finished: Vec<Dim3>,
}

pub struct Cell {
    pub index: Dim3,
    /// For each slot, an index into the state's warps.
    pub warps: Vec<Option<usize>>,
}

impl Sheet {
    pub fn all(grid: &GridReader, arrangement: Arrangement) -> Vec<Self> {
        let state = grid.state();
        match arrangement {
            Arrangement::Kernels | Arrangement::Warps => (state.launches.iter())
                .map(|launch| Self::of_kernel(grid, launch, arrangement))
                .collect(),
            Arrangement::Hardware => state
                .gpus
                .iter()
                .map(|it| Self::of_gpu(state, it))
                .collect(),
        }
    }

    fn of_kernel(grid: &GridReader, launch: &Launch, arrangement: Arrangement) -> Self {
        let Launch { kernel, cluster } = launch;
        let shaped = Tiling::of_block(kernel.block).filter(|_| arrangement != Arrangement::Warps);
        let state = grid.state();
        let slots = warps_in(kernel.block);
        let warps = state.warps.iter().map(|warp| warp.id).enumerate();
        let own = warps.filter(|(_, id)| id.kernel == kernel.id);
        let own = own.map(|(index, id)| (id.block, id.index, index));
        let cells = gather(kernel.grid, slots, own);
        let plural = if kernel.grid.volume() == 1 { "" } else { "s" };
        let mut facts = vec![
            format!(
                "{} block{plural} of {}",
                shape(kernel.grid),
                shape(kernel.block)
            ),
            format!("{} resident", thousands(cells.len() as u64)),
        ];
        facts.extend(cluster.map(|size| format!("clusters of {}", shape(size))));
        facts.extend((state.gpus.len() > 1).then(|| format!("GPU {}", kernel.device)));
        facts.extend((kernel.status != "Active").then(|| kernel.status.to_lowercase()));
        Self {
            kernel: Some(kernel.clone()),
            title: shorten_name(&kernel.name),
            detail: facts.join(" · "),
            size: kernel.grid,
            cluster: *cluster,
            slots,
            tiling: shaped.unwrap_or(Tiling::of_warps(slots)),
            cells,
            finished: grid.finished_blocks(kernel),
        }
    }

    fn of_gpu(state: &GpuState, gpu: &Gpu) -> Self {
        let size = Dim3::new(gpu.sms, 1, 1);
        let warps = state.warps.iter().map(|warp| warp.id.slot).enumerate();
        let own = warps.filter(|(_, slot)| slot.device == gpu.id);
        let own = own.map(|(index, slot)| (Dim3::new(slot.sm, 0, 0), slot.warp, index));
        let cells = gather(size, gpu.warps_per_sm, own);
        let warps = cells.iter().flat_map(|cell| &cell.warps).flatten().count();
        let (busy, warps) = (cells.len(), counted(warps as u64, "warp"));
        Self {
            kernel: None,
            title: format!("GPU {}", gpu.id),
            detail: format!("{busy} of {} SMs busy · {warps} · {}", gpu.sms, gpu.name),
            size,
            cluster: None,
            slots: gpu.warps_per_sm,
            tiling: Tiling::of_warps(gpu.warps_per_sm),
            cells,
            finished: Vec::new(),
        }
    }

    pub fn cell(&self, index: Dim3) -> Option<&Cell> {
        let rank = |cell: &Cell| cell.index.rank_in(self.size);
        let found = self
            .cells
            .binary_search_by_key(&index.rank_in(self.size), rank);
        self.cells.get(found.ok()?)
    }

    /// The cell and the slot of one of the state's warps.
    pub fn find(&self, warp: usize) -> Option<(Dim3, u32)> {
        self.cells.iter().find_map(|cell| {
            let slot = cell.warps.iter().position(|&it| it == Some(warp))?;
            Some((cell.index, slot as u32))
        })
    }

    /// The lanes that a slot can have.
    pub fn lanes_in(&self, slot: u32) -> u32 {
        (self.kernel.as_ref()).map_or(u32::MAX, |it| launched_lanes(it.block, slot))
    }

    /// "Block (2,1,0)" or "SM 17".
    pub fn name_of(&self, index: Dim3) -> String {
        match self.kernel {
            Some(_) => format!("Block {index}"),
            None => format!("SM {}", index.x),
        }
    }

    /// The same in as few characters as will do.
    pub fn label_of(&self, index: Dim3) -> String {
        match self.kernel {
            Some(_) => short_position(index, self.size),
            None => self.name_of(index),
        }
    }

    /// What is known of a cell without warps that is not in `finished`.
    pub fn absence(&self) -> &'static str {
        match &self.kernel {
            None => "idle",
            Some(kernel) if kernel.status == "Pending" => "not started",

            Some(_) => "not resident",
        }
    }
}

/// From `(cell, slot, warp)`.
fn gather(size: Dim3, slots: u32, warps: impl Iterator<Item = (Dim3, u32, usize)>) -> Vec<Cell> {
    let mut cells = BTreeMap::new();
    for (index, slot, warp) in warps {
        let cell = cells.entry(index.rank_in(size)).or_insert_with(|| Cell {
            index,
            warps: vec![None; slots as usize],
        });
        if let Some(slot) = cell.warps.get_mut(slot as usize) {
            *slot = Some(warp);
        }
    }
    cells.into_values().collect()
}

/// "4×2", without the trailing ones.
fn shape(size: Dim3) -> String {
    let sides = [size.x, size.y, size.z];
    let count = sides.iter().rposition(|&side| side != 1).unwrap_or(0) + 1;
    let sides = sides[..count].iter().map(|&side| thousands(side));
    sides.collect::<Vec<_>>().join("×")
}
