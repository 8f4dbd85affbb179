//! The inside of one cell: its threads in their block's shape, or a tile for each warp.

use egui::{Pos2, Rect, Vec2, vec2};

use crate::model::{Dim3, WARP_SIZE, lanes_of};

pub const LABEL_HEIGHT: f32 = 14.0;
/// Columns and rows.
const WARP_TILE: [u32; 2] = [8, 4];

/// A cell's threads fill equal tiles, row by row and in the order of their ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// The columns and rows of threads in a tile.
    pub tile: [u32; 2],
    pub count: u32,
}

impl Tiling {
    pub fn of_warps(count: u32) -> Self {
        let tile = WARP_TILE;
        Self { tile, count }
    }

    /// A tile for each `z`. A block that is a line has no shape to keep.
    pub fn of_block(block: Dim3) -> Option<Self> {
        (!is_line(block)).then_some(Self {
            tile: [block.x.max(1), block.y.max(1)],
            count: block.z,
        })
    }

    /// Whether a tile is a warp.
    pub fn is_by_warp(self) -> bool {
        self.tile == WARP_TILE
    }
}

pub fn is_line(Dim3 { x, y, z }: Dim3) -> bool {
    [x, y, z].iter().filter(|&&it| it > 1).count() <= 1
}

/// One cell on the screen.
#[derive(Clone, Copy)]
pub struct Interior {
    pub has_label: bool,
    pub lane: Vec2,
    origin: Pos2,
    pitch: Vec2,
    columns: u32,
    tiling: Tiling,
}

impl Interior {
    /// With `table` columns and rows of tiles. `None` if the cell is too small to tell warps apart.
    pub fn of(cell: Rect, tiling: Tiling, table: [u32; 2], pixels_per_point: f32) -> Option<Self> {
        let size = |[x, y]: [u32; 2]| vec2(x as f32, y as f32);
        let (columns, table, tile) = (table[0], size(table), size(tiling.tile));
        let padding = (cell.width() * 0.04).clamp(1.0, 8.0);
        let mut free = cell.shrink(padding);
        let has_label = cell.width() >= 44.0 && cell.height() >= 44.0;
        free.min.y += if has_label { LABEL_HEIGHT } else { 0.0 };
        let gap = (free.width() / table.x / 16.0).clamp(1.0, 8.0).round();
        let room = (free.size() + Vec2::splat(gap)) / table - Vec2::splat(gap);
        let stretch = if tiling.is_by_warp() { 1.2 } else { 1.0 };
        let lane = (room / tile).min(Vec2::splat((room / tile).min_elem() * stretch));
        // Lanes of whole pixels look even.
        let lane = match lane.min_elem() >= 3.0 {
            true => (lane * pixels_per_point).floor() / pixels_per_point,
            false => lane,
        };
        // A row of less than a pixel could vanish, with the one thread that matters.
        let is_large = match tiling.is_by_warp() {
            true => room.min_elem() >= 2.0,
            false => lane.min_elem() * pixels_per_point >= 1.0,
        };
        let pitch = lane * tile + Vec2::splat(gap);
        is_large.then(|| Self {
            has_label,
            lane,
            origin: free.center() - (pitch * table - Vec2::splat(gap)) / 2.0,
            pitch,
            columns,
            tiling,
        })
    }

    /// Whether a single lane can be seen and pointed at.
    pub fn shows_lanes(&self) -> bool {
        self.lane.min_elem() >= 1.5 || !self.tiling.is_by_warp()
    }

    pub fn spaces_lanes(&self) -> bool {
        self.lane.min_elem() >= 4.0
    }

    /// Its tile, its column and its row.
    fn place(&self, slot: u32, lane: u32) -> [u32; 3] {
        let (rank, [width, height]) = (slot * WARP_SIZE + lane, self.tiling.tile);
        [rank / width / height, rank % width, rank / width % height]
    }

    /// With the gap that sets large lanes apart.
    pub fn square(&self, slot: u32, lane: u32) -> Rect {
        let [tile, x, y] = self.place(slot, lane);
        let tile = vec2((tile % self.columns) as f32, (tile / self.columns) as f32);
        let corner = self.origin + self.pitch * tile + self.lane * vec2(x as f32, y as f32);
        Rect::from_min_size(corner, self.lane)
    }

    pub fn lane(&self, slot: u32, lane: u32) -> Rect {
        let Rect { min, max } = self.square(slot, lane);
        Rect::from_min_max(min, max - Vec2::splat(f32::from(self.spaces_lanes())))
    }

    /// These lanes of a warp, as a rectangle for each stretch of a row.
    pub fn runs(&self, slot: u32, mut lanes: u32) -> impl Iterator<Item = Rect> {
        std::iter::from_fn(move || {
            let first = (lanes != 0).then(|| lanes.trailing_zeros())?;
            let rest_of_row = self.tiling.tile[0] - self.place(slot, first)[1];
            let count = match lanes == u32::MAX && self.tiling.is_by_warp() {
                true => WARP_SIZE,
                false => (lanes >> first).trailing_ones().min(rest_of_row),
            };
            lanes &= !((u32::MAX >> (WARP_SIZE - count)) << first);
            Some((self.square(slot, first)).union(self.square(slot, first + count - 1)))
        })
    }

    /// Around all of a warp, and perhaps parts of others.
    pub fn warp(&self, slot: u32) -> Rect {
        (self.runs(slot, u32::MAX)).fold(Rect::NOTHING, Rect::union)
    }

    /// The edges between these lanes of a warp and all other threads.
    pub fn outline(&self, slot: u32, lanes: u32) -> Vec<[Pos2; 2]> {
        let places = Vec::from_iter(lanes_of(lanes).map(|lane| self.place(slot, lane)));
        let mut edges = Vec::new();
        for (lane, &[tile, x, y]) in lanes_of(lanes).zip(&places) {
            let it = self.square(slot, lane);
            let sides = [
                ([x.wrapping_sub(1), y], [it.left_top(), it.left_bottom()]),
                ([x + 1, y], [it.right_top(), it.right_bottom()]),
                ([x, y.wrapping_sub(1)], [it.left_top(), it.right_top()]),
                ([x, y + 1], [it.left_bottom(), it.right_bottom()]),
            ];
            let outer = (sides.into_iter()).filter(|&([x, y], _)| !places.contains(&[tile, x, y]));
            edges.extend(outer.map(|(_, edge)| edge));
        }
        edges
    }
}
