//! Many small rectangles as one mesh, with edges on whole pixels.

use egui::{Color32, Mesh, Painter, Rect, StrokeKind, Vec2, vec2};

use super::colors::Coat;
use crate::ui::theme::Palette;

/// Beyond this many colours, a small cell shows the most frequent ones.
const MOST_BANDS: usize = 6;

pub struct Quads {
    mesh: Mesh,
    clip: Rect,
    pixels_per_point: f32,
}

impl Quads {
    pub fn new(painter: &Painter) -> Self {
        Self {
            mesh: Mesh::default(),
            clip: painter.clip_rect().expand(1.0),
            pixels_per_point: painter.pixels_per_point(),
        }
    }

    pub fn add(&mut self, rect: Rect, color: Color32) {
        let rect = rect.intersect(self.clip) * self.pixels_per_point;
        let rect = Rect::from_min_max(rect.min.round(), rect.max.round());
        if rect.is_positive() {
            (self.mesh).add_colored_rect(rect / self.pixels_per_point, color);
        }
    }

    /// For lanes too small to see: a stripe for each colour, as wide as its share of them.
    /// A rare colour keeps a pixel, since that is the one that people look for.
    pub fn bands(&mut self, rect: Rect, coats: &[Coat]) {
        let mut bands: Vec<(u32, Color32)> = Vec::new();
        for &(lanes, color) in coats {
            match bands.iter_mut().find(|band| band.1 == color) {
                Some(band) => band.0 += lanes.count_ones(),
                None => bands.push((lanes.count_ones(), color)),
            }
        }
        bands.sort_by_key(|band| band.0);
        bands.drain(..bands.len().saturating_sub(MOST_BANDS));
        let total: u32 = bands.iter().map(|band| band.0).sum();
        let mut right = rect.right();
        for (position, &(count, color)) in bands.iter().enumerate() {
            let left = match position + 1 == bands.len() {
                true => rect.left(),
                false => right - (rect.width() * count as f32 / total as f32).max(1.0),
            };
            self.add(
                rect.with_min_x(left.max(rect.left())).with_max_x(right),
                color,
            );
            right = left;
        }
    }

    pub fn paint(self, painter: &Painter) {
        if !self.mesh.is_empty() {
            painter.add(self.mesh);
        }
    }
}

/// Marks a fault or a NaN, for those who cannot go by its colour.
pub fn cross(painter: &Painter, cell: Rect, color: Color32) {
    let reach = (cell.size().min_elem() * 0.22).min(5.0);
    for arm in [vec2(reach, reach), vec2(reach, -reach)] {
        painter.line_segment([cell.center() - arm, cell.center() + arm], (1.2, color));
    }
}

/// Marks the focus, on any colour.
pub fn ring(painter: &Painter, palette: &Palette, cell: Rect) {
    let cell = cell.union(Rect::from_center_size(cell.center(), Vec2::splat(4.0)));
    painter.rect_stroke(cell, 1, (3.0, palette.panel), StrokeKind::Outside);
    painter.rect_stroke(
        cell.expand(0.5),
        2,
        (1.5, palette.strong),
        StrokeKind::Outside,
    );
}
