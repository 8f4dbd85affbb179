//! Draws a sheet, in as much detail as its size on the screen can carry.

use std::collections::HashSet;

use egui::{Align2, Color32, Painter, Rect, StrokeKind, Vec2, vec2};

use super::camera::{Area, Camera, both};
use super::interior::Interior;
use super::layout::SheetLayout;
use super::sheet::{Cell, Sheet};
use crate::model::{Dim3, GpuState, lanes_of, launched_lanes};
use crate::ui::theme::{self, Palette, RADIUS};
use crate::ui::threads::colors::{Coat, Colors, exited};
use crate::ui::threads::quads::{Quads, cross};

/// A resident block is never smaller, however large its grid.
const SMALLEST_CELL: f32 = 3.0;
/// From these sizes on, in points: cells have gaps, cells have corners, and lanes have numbers.
const RULED_CELL: f32 = 4.0;
const ROUND_CELL: f32 = 20.0;
const NUMBERED_LANE: f32 = 20.0;

pub struct SheetPainter<'a> {
    pub painter: &'a Painter,
    pub palette: &'a Palette,
    pub camera: &'a Camera,
    pub state: &'a GpuState,
    pub colors: &'a Colors<'a>,
    pub sheet: &'a Sheet,
    pub layout: &'a SheetLayout,
}

pub fn cell_rect(camera: &Camera, layout: &SheetLayout, index: Dim3) -> Rect {
    let (area, pitch) = (layout.cell(index), layout.cells.pitch);
    let mut rect = camera.rect_of(area);
    // A gap of a fraction of a pixel would come and go from cell to cell.
    let whole = camera.rect_of(Area {
        size: pitch,
        ..area
    });
    if whole.width() - rect.width() < 1.0 {
        let is_ruled = pitch[0].min(pitch[1]) * camera.zoom() >= RULED_CELL.into();
        rect = Rect::from_min_max(whole.min, whole.max - Vec2::splat(f32::from(is_ruled)));
    }
    rect.union(Rect::from_center_size(
        rect.center(),
        Vec2::splat(SMALLEST_CELL),
    ))
}

pub fn absent_fill(palette: &Palette) -> Color32 {
    palette.panel.lerp_to_gamma(palette.control, 0.45)
}

pub fn finished_fill(palette: &Palette) -> Color32 {
    palette.control.lerp_to_gamma(palette.faint, 0.4)
}

impl SheetPainter<'_> {
    pub fn paint(&self) {
        self.backdrop();
        let mut quads = Quads::new(self.painter);
        for &block in &self.sheet.finished {
            let rect = cell_rect(self.camera, self.layout, block);
            quads.add(rect, finished_fill(self.palette));
        }
        let cells: Vec<_> = visible_cells(
            self.camera,
            self.sheet,
            self.layout,
            self.painter.clip_rect(),
        )
        .collect();
        let mut coats = Vec::new();
        for &(cell, rect) in &cells {
            match self.interior(rect) {
                Some(interior) => self.cell(&mut quads, cell, rect, interior, &mut coats),
                None => self.small_cell(&mut quads, cell, rect, &mut coats),
            }
        }
        quads.paint(self.painter);
        self.clusters(&cells);
        for &(cell, rect) in &cells {
            self.marks(cell, rect);
        }
    }

    fn interior(&self, rect: Rect) -> Option<Interior> {
        self.layout.interior(rect, self.painter.pixels_per_point())
    }

    fn on_screen(&self, size: [f64; 2]) -> f32 {
        (size[0].min(size[1]) * self.camera.zoom()) as f32
    }

    /// The cells that could be there.
    fn backdrop(&self) {
        let (layout, visible) = (self.layout, self.camera.visible());
        let mut quads = Quads::new(self.painter);
        if layout.slices.count > 1 && self.on_screen(layout.slices.pitch) < 8.0 {
            let all = layout.slice(0).union(layout.slice(layout.slices.count - 1));
            let all = all.union(layout.slice(layout.slices.columns - 1));
            quads.add(self.camera.rect_of(all), absent_fill(self.palette));
            return quads.paint(self.painter);
        }
        for slice in layout.slices.ranks_within(layout.origin, visible) {
            let area = layout.slice(slice);
            let room = (layout.slices.pitch[1] - area.size[1]) * self.camera.zoom();
            if room >= 13.0 {
                let corner = self.camera.rect_of(area).left_top() - vec2(0.0, 1.0);
                let (text, color) = (format!("z = {slice}"), self.palette.dim);
                (self.painter).text(
                    corner,
                    Align2::LEFT_BOTTOM,
                    text,
                    theme::small_font(),
                    color,
                );
            }
            if self.on_screen(layout.cells.pitch) < ROUND_CELL {
                self.ruled(&mut quads, area);
                continue;
            }
            for rank in layout.cells.ranks_within(area.min, visible) {
                let (index, rect) = (layout.index_in(slice, rank), layout.cell_in(slice, rank));
                let rect = self.camera.rect_of(rect);
                if self.sheet.cell(index).is_none() {
                    (self.painter).rect_filled(rect, RADIUS, absent_fill(self.palette));
                    self.label(index, rect, self.palette.faint);
                }
            }
        }
        quads.paint(self.painter);
    }

    /// A slice of small cells, as one sheet with lines between them.
    fn ruled(&self, quads: &mut Quads, slice: Area) {
        let cells = self.layout.cells;
        let part = |rows: u64, columns: u64| {
            let size = both(|a| [columns, rows][a] as f64 * cells.pitch[a]);
            self.camera.rect_of(Area { size, ..slice })
        };
        let full = part(cells.count / cells.columns, cells.columns);
        let full = full.union(Rect::from_min_size(full.min, Vec2::splat(SMALLEST_CELL)));
        quads.add(full, absent_fill(self.palette));
        let rest = part(cells.sides()[1], cells.count % cells.columns);
        quads.add(rest, absent_fill(self.palette));
        if self.on_screen(cells.pitch) < RULED_CELL {
            return;
        }
        let whole = self.camera.rect_of(slice);
        let [columns, rows] = cells.within(slice.min, self.camera.visible());
        let far_corner = |rows, columns| part(rows, columns).max;
        for x in columns.map(|column| far_corner(0, column + 1).x) {
            quads.add(
                Rect::from_x_y_ranges(x - 1.0..=x, whole.y_range()),
                self.palette.panel,
            );
        }
        for y in rows.map(|row| far_corner(row + 1, 0).y) {
            quads.add(
                Rect::from_x_y_ranges(whole.x_range(), y - 1.0..=y),
                self.palette.panel,
            );
        }
    }

    fn label(&self, index: Dim3, rect: Rect, color: Color32) {
        if self.interior(rect).is_some_and(|it| it.has_label) {
            let corner = rect.min + vec2((rect.width() * 0.04).clamp(4.0, 8.0), 2.0);
            let (text, font) = (self.sheet.label_of(index), theme::small_font());
            let painter = self.painter.with_clip_rect(rect);
            painter.text(corner, Align2::LEFT_TOP, text, font, color);
        }
    }

    /// Filled as far as its slots are: a block that has lost warps, or a half-empty SM, looks it.
    fn small_cell(&self, quads: &mut Quads, cell: &Cell, mut rect: Rect, coats: &mut Vec<Coat>) {
        coats.clear();
        let warps = cell.warps.iter().flatten();
        warps
            .clone()
            .for_each(|&warp| self.colors.coat(warp, coats));

        let share = warps.count() as f32 / self.sheet.slots as f32;
        if share < 1.0 {
            quads.add(rect, exited(self.palette));
            rect = rect.with_max_y(rect.top() + (rect.height() * share).max(SMALLEST_CELL));
        }
        quads.bands(rect, coats);
    }

    fn cell(
        &self,
        quads: &mut Quads,
        cell: &Cell,
        rect: Rect,
        inside: Interior,
        coats: &mut Vec<Coat>,
    ) {
        match rect.size().min_elem() < ROUND_CELL * 0.9 {
            true => quads.add(rect, self.palette.control),
            false => _ = self.painter.rect_filled(rect, RADIUS, self.palette.control),
        }
        self.label(cell.index, rect, self.palette.dim);
        for (slot, warp) in (0..).zip(&cell.warps) {
            let tile = inside.warp(slot);
            if !self.painter.clip_rect().intersects(tile) {
                continue;
            }
            coats.clear();
            match (warp, &self.sheet.kernel) {
                (Some(warp), _) => self.colors.coat(*warp, coats),
                (None, Some(kernel)) => {
                    coats.push((launched_lanes(kernel.block, slot), exited(self.palette)));
                }
                (None, None) => {
                    quads.add(tile, absent_fill(self.palette));
                    continue;
                }
            }
            if !inside.shows_lanes() {
                quads.bands(tile, coats);
                continue;
            }
            for &(lanes, color) in coats.iter() {
                paint_lanes(quads, inside, slot, lanes, color);
            }
        }
    }

    fn clusters(&self, cells: &[(&Cell, Rect)]) {
        let Some(size) = self.sheet.cluster else {
            return;
        };
        // Each slice that a cluster reaches through gets a frame of its own.
        let first = |it: Dim3| Dim3::new(it.x - it.x % size.x, it.y - it.y % size.y, it.z);
        let firsts: HashSet<_> = cells.iter().map(|(cell, _)| first(cell.index)).collect();
        for first in firsts {
            let last = Dim3::new(first.x + size.x - 1, first.y + size.y - 1, first.z);
            let area = self.layout.cell(first).union(self.layout.cell(last));
            let rect = self.camera.rect_of(area);
            if rect.size().min_elem() >= 16.0 {
                let stroke = (1.0, self.palette.host);
                (self.painter).rect_stroke(rect, RADIUS, stroke, StrokeKind::Middle);
            }
        }
    }

    /// What lies over the lanes: their numbers, and the marks of a fault.
    fn marks(&self, cell: &Cell, rect: Rect) {
        let inside = self.interior(rect);
        let lane_size = inside.map_or(0.0, |it| it.lane.min_elem());
        let mut has_fault = false;
        for (slot, index) in (0..).zip(&cell.warps) {
            let Some((index, warp)) = index.map(|index| (index, &self.state.warps[index])) else {
                continue;
            };
            has_fault |= warp.faulted() != 0;
            let is_large = |it: &Interior| {
                lane_size >= 8.0 && self.painter.clip_rect().intersects(it.warp(slot))
            };
            let Some(inside) = inside.filter(is_large) else {
                continue;
            };
            let numbered = if lane_size >= NUMBERED_LANE {
                warp.live()
            } else {
                0
            };
            for lane in lanes_of(numbered | warp.faulted()) {
                let rect = inside.lane(slot, lane);
                let ink = theme::text_on(self.colors.of_lane(index, lane));
                if warp.fault_of(lane).is_some() {
                    cross(self.painter, rect, ink);
                } else {
                    let (text, font) = (lane.to_string(), theme::small_font());
                    (self.painter).text(rect.center(), Align2::CENTER_CENTER, text, font, ink);
                }
            }
        }
        if has_fault {
            let stroke = (1.5, self.palette.breakpoint);
            let rect = rect.union(Rect::from_center_size(rect.center(), Vec2::splat(7.0)));
            // Round corners cost many triangles, and a full GPU has hundreds of small cells.
            let is_small = rect.size().min_elem() < ROUND_CELL * 0.9;
            let radius = if is_small { 0 } else { RADIUS };
            (self.painter).rect_stroke(rect, radius, stroke, StrokeKind::Middle);
        }
    }
}

pub fn visible_cells<'a>(
    camera: &'a Camera,
    sheet: &'a Sheet,
    layout: &'a SheetLayout,
    viewport: Rect,
) -> impl Iterator<Item = (&'a Cell, Rect)> {
    let cells = (sheet.cells.iter()).map(|cell| (cell, cell_rect(camera, layout, cell.index)));
    cells.filter(move |(_, rect)| viewport.intersects(*rect))
}

fn paint_lanes(quads: &mut Quads, inside: Interior, slot: u32, lanes: u32, color: Color32) {
    match inside.spaces_lanes() {
        true => lanes_of(lanes).for_each(|lane| quads.add(inside.lane(slot, lane), color)),
        false => (inside.runs(slot, lanes)).for_each(|run| quads.add(run, color)),
    }
}
