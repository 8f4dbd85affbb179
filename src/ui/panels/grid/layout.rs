//! Where everything is. Positions are computed, never listed, so a grid's size costs nothing.

use std::ops::Range;

use egui::{Rect, Vec2};

use super::camera::{Area, both};
use super::interior::{Interior, Tiling, is_line};
use crate::model::Dim3;

pub const TITLE_HEIGHT: f64 = 36.0;
const MARGIN: f64 = 8.0;
const SMALLEST_SHEET: [f64; 2] = [280.0, 130.0];
/// In points: before any zoom, and at the most.
const LARGEST_LANE: [f64; 2] = [18.0, 56.0];
/// The share of a cell's pitch that it fills.
const FILL: f64 = 0.94;

/// The picture's size, and each sheet's room in it.
pub fn rooms(count: usize, viewport: Vec2) -> ([f64; 2], Vec<Area>) {
    let viewport = both(|a| f64::from(viewport[a]).max(1.0));
    let squarest = (count as f64 * viewport[0] / viewport[1] / 1.5)
        .sqrt()
        .round();
    let columns = squarest.min(viewport[0] / SMALLEST_SHEET[0]) as usize;
    let columns = columns.clamp(1, count.max(1));
    let rows = count.div_ceil(columns).max(1) as f64;
    let height = (viewport[1] / rows).max(SMALLEST_SHEET[1].min(viewport[1]));
    let size = [viewport[0] / columns as f64, height];
    let room = |index: usize| Area {
        min: both(|a| [index % columns, index / columns][a] as f64 * size[a] + MARGIN),
        size: size.map(|side| (side - 2.0 * MARGIN).max(1.0)),
    };
    ([viewport[0], height * rows], (0..count).map(room).collect())
}

/// Equal things in rows: cells in a slice, or slices in a sheet.
#[derive(Clone, Copy, Debug)]
pub struct Lattice {
    pub count: u64,
    pub columns: u64,
    pub pitch: [f64; 2],
}

impl Lattice {
    /// With the number of columns that fills `room` best. Many wrap at a power of two.
    fn wrapped(count: u64, pitch: [f64; 2], room: [f64; 2], multiple: u64) -> Self {
        let few = (1..=count.min(200)).filter(|_| count <= 200);
        let candidates = few.chain((0..32).map(|power| multiple << power));
        let lattice = |columns: u64| Self {
            count,
            columns: columns.min(count),
            pitch,
        };
        let merit = |it: &Self| it.scale_for(room) * [0.9, 1.0][usize::from(it.is_full())];
        let lattices = candidates.filter(|it| it % multiple == 0).map(lattice);
        (lattices.max_by(|a, b| merit(a).total_cmp(&merit(b)))).unwrap_or(lattice(1))
    }

    fn is_full(&self) -> bool {
        self.count.is_multiple_of(self.columns)
    }

    pub fn sides(&self) -> [u64; 2] {
        [self.columns, self.count.div_ceil(self.columns)]
    }

    pub fn size(&self) -> [f64; 2] {
        both(|a| self.sides()[a] as f64 * self.pitch[a])
    }

    fn scale_for(&self, room: [f64; 2]) -> f64 {
        (room[0] / self.size()[0]).min(room[1] / self.size()[1])
    }

    pub fn corner(&self, origin: [f64; 2], rank: u64) -> [f64; 2] {
        both(|a| origin[a] + [rank % self.columns, rank / self.columns][a] as f64 * self.pitch[a])
    }

    /// The columns and the rows that `area` touches.
    pub fn within(&self, origin: [f64; 2], area: Area) -> [Range<u64>; 2] {
        both(|a| {
            let at = |edge: f64| (edge - origin[a]) / self.pitch[a];
            let end = (at(area.max()[a]).floor() + 1.0) as u64;
            at(area.min[a]) as u64..end.min(self.sides()[a])
        })
    }

    pub fn ranks_within(&self, origin: [f64; 2], area: Area) -> impl Iterator<Item = u64> + use<> {
        let [columns, rows] = self.within(origin, area);
        let (count, width) = (self.count, self.columns);
        let rows = rows.take(if columns.is_empty() { 0 } else { usize::MAX });
        let ranks = rows.flat_map(move |row| columns.clone().map(move |it| row * width + it));
        ranks.filter(move |&rank| rank < count)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct SheetLayout {
    pub room: Area,
    pub origin: [f64; 2],
    size: Dim3,
    pub cells: Lattice,
    pub slices: Lattice,
    tiling: Tiling,
    /// The columns and rows of tiles in a cell.
    table: [u32; 2],
    /// The side of a lane, about.
    lane: f64,
}

impl SheetLayout {
    /// Cells are about square, or twice as wide or narrow if that fills the room much better.
    pub fn new(size: Dim3, cluster: Option<Dim3>, tiling: Tiling, room: Area) -> Self {
        let count = tiling.count.max(1);
        let with = |columns: u32| {
            let columns = columns.clamp(1, count);
            let table = [columns, count.div_ceil(columns)];
            Self::with_table(size, cluster, tiling, table, room)
        };
        let [width, height] = tiling.tile;
        let square = 1 << ((2 * count * height / width).max(1).ilog2() / 2);
        let others = [with(square / 2), with(square * 2)];
        let better = |best: Self, other: Self| {
            if other.lane > best.lane * 1.1 {
                other
            } else {
                best
            }
        };
        others.into_iter().fold(with(square), better)
    }

    /// A row of a wrapped grid holds whole clusters.
    fn with_table(
        size: Dim3,
        cluster: Option<Dim3>,
        tiling: Tiling,
        table: [u32; 2],
        room: Area,
    ) -> Self {
        let free = [room.size[0], (room.size[1] - TITLE_HEIGHT).max(1.0)];
        let [columns, rows] = table;
        let width = f64::from(columns * (tiling.tile[0] + 1) + 2);
        let pitch = [
            width,
            f64::from(rows * (tiling.tile[1] + 1) + 2) + (width * 0.14).max(2.0),
        ];
        let count = size.volume().max(1);
        let mut cells = match is_line(size) {
            true => Lattice::wrapped(count, pitch, free, cluster.map_or(1, Dim3::volume)),
            false => Lattice {
                count: (u64::from(size.x) * u64::from(size.y)).max(1),
                columns: size.x.max(1).into(),
                pitch,
            },
        };
        let depth = count / cells.count;
        let gap = both(|a| (cells.size()[a] * 0.08).max(pitch[a] * 0.4));
        let gap = gap.map(|gap| if depth > 1 { gap } else { 0.0 });
        let mut slices = Lattice::wrapped(depth, both(|a| cells.size()[a] + gap[a]), free, 1);
        let lane = slices.scale_for(free).min(LARGEST_LANE[0]);
        cells.pitch = cells.pitch.map(|it| it * lane);
        slices.pitch = slices.pitch.map(|it| it * lane);
        let spare = free[0] - slices.size()[0] + gap[0] * lane;
        Self {
            room,
            tiling,
            table,
            origin: [
                room.min[0] + spare / 2.0,
                room.min[1] + TITLE_HEIGHT + gap[1] * lane,
            ],
            size,
            cells,
            slices,
            lane,
        }
    }

    pub fn interior(&self, cell: Rect, pixels_per_point: f32) -> Option<Interior> {
        Interior::of(cell, self.tiling, self.table, pixels_per_point)
    }

    pub fn most_zoom(&self) -> f64 {
        LARGEST_LANE[1] / self.lane
    }

    pub fn slice(&self, slice: u64) -> Area {
        Area {
            min: self.slices.corner(self.origin, slice),
            size: self.cells.size(),
        }
    }

    pub fn cell(&self, index: Dim3) -> Area {
        let rank = index.rank_in(self.size);
        self.cell_in(rank / self.cells.count, rank % self.cells.count)
    }

    pub fn cell_in(&self, slice: u64, rank: u64) -> Area {
        let gap = self.cells.pitch[0].min(self.cells.pitch[1]) * (1.0 - FILL);
        Area {
            min: self.cells.corner(self.slice(slice).min, rank),
            size: self.cells.pitch.map(|pitch| pitch - gap),
        }
    }

    pub fn index_in(&self, slice: u64, rank: u64) -> Dim3 {
        Dim3::from_rank(slice * self.cells.count + rank, self.size)
    }

    pub fn cell_at(&self, point: [f64; 2]) -> Option<Dim3> {
        let spot = Area {
            min: point,
            size: [0.0; 2],
        };
        let slice = self.slices.ranks_within(self.origin, spot).next()?;
        let rank = self
            .cells
            .ranks_within(self.slice(slice).min, spot)
            .next()?;
        Some(self.index_in(slice, rank))
    }
}

#[cfg(test)]
mod tests {
    use egui::vec2;
    use proptest::prelude::*;

    use super::*;

    fn side(most: u32) -> impl Strategy<Value = u32> {
        prop_oneof![Just(1), 1..9u32, 1..=most, Just(most)]
    }

    proptest! {
        #![proptest_config(crate::model::testing::seeded(1, 256))]

        #[test]
        fn every_block_of_any_grid_is_in_its_room_and_found_again(
            (x, y, z) in (side(i32::MAX as u32), side(65535), side(65535)),
            rank: u64,
            slots in 1..=32u32,
        ) {
            let size = Dim3::new(x, y, z);
            let room = rooms(1, vec2(400.0, 300.0)).1[0];
            let layout = SheetLayout::new(size, None, Tiling::of_warps(slots), room);
            for rank in [0, rank % size.volume(), size.volume() - 1] {
                let block = Dim3::from_rank(rank, size);
                let cell = layout.cell(block);
                prop_assert_eq!(layout.cell_at(cell.center()), Some(block));
                prop_assert!((0..2).all(|a| cell.max()[a] <= room.max()[a] + 1e-6));
            }
        }
    }
}
