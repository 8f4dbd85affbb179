//! Draws a terminal's cells.

use egui::text::{LayoutJob, TextFormat};
use egui::{Color32, Painter, Pos2, Rect, Stroke, StrokeKind, Vec2, vec2};
use vt100::{Color, Screen};

use super::screen::Cell;
use crate::ui::theme::{self, Palette, palette};

#[derive(Clone, Copy, PartialEq)]
struct Look {
    text: Color32,
    fill: Option<Color32>,
    is_italic: bool,
    is_underlined: bool,
}

impl Look {
    fn of(cell: &vt100::Cell, p: &Palette) -> Self {
        let plain = if cell.bold() { p.strong } else { p.text };
        let mut text = color(cell.fgcolor(), p).unwrap_or(plain);
        let mut fill = color(cell.bgcolor(), p);
        if cell.inverse() {
            (text, fill) = (fill.unwrap_or(p.panel), Some(text));
        }
        Self {
            text: text.gamma_multiply(if cell.dim() { 0.6 } else { 1.0 }),
            fill,
            is_italic: cell.italic(),
            is_underlined: cell.underline(),
        }
    }
}

fn color(color: Color, p: &Palette) -> Option<Color32> {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    Some(match color {
        Color::Default => return None,
        Color::Idx(index @ 0..16) => p.ansi[usize::from(index)],
        Color::Idx(index @ 16..232) => {
            let cube = index - 16;
            Color32::from_rgb(level(cube / 36), level(cube / 6 % 6), level(cube % 6))
        }
        Color::Idx(index) => Color32::from_gray(8 + 10 * (index - 232)),
        Color::Rgb(r, g, b) => Color32::from_rgb(r, g, b),
    })
}

pub(super) fn cells(
    painter: &Painter,
    screen: &Screen,
    grid: Grid,
    selected: Option<(Cell, Cell)>,
) {
    let p = palette(painter.ctx());
    let (rows, columns) = screen.size();
    for row in 0..rows.get() {
        let cells: Vec<_> = (0..columns.get())
            .map_while(|at| screen.cell(row, at))
            .collect();
        // Other characters may come from a font of another width, so each is placed by itself.
        let is_one_run = |a: &&vt100::Cell, b: &&vt100::Cell| {
            let is_narrow = |cell: &vt100::Cell| cell.contents().is_ascii();
            is_narrow(a) && is_narrow(b) && Look::of(a, p) == Look::of(b, p)
        };
        let mut start = 0;
        for run in cells.chunk_by(is_one_run) {
            let rect = grid.rect(row, start..start + run.len() as u16);
            start += run.len() as u16;
            let look = Look::of(run[0], p);
            if let Some(fill) = look.fill {
                painter.rect_filled(rect, 0, fill);
            }
            let text = run.iter().map(|cell| {
                if cell.has_contents() {
                    cell.contents()
                } else {
                    " "
                }
            });
            let format = TextFormat {
                italics: look.is_italic,
                underline: Stroke::new(f32::from(look.is_underlined), look.text),
                ..TextFormat::simple(theme::mono_font(), look.text)
            };
            let galley = painter.layout_job(LayoutJob::single_section(text.collect(), format));
            let drop = (rect.height() - galley.size().y) / 2.0;
            painter.galley(rect.min + vec2(0.0, drop), galley, look.text);
        }

        if let Some((first, last)) = selected {
            let from = first.max(Cell::shown_at(screen, row, 0));
            let to = last.min(Cell::shown_at(screen, row, u16::MAX));
            if from < to {
                painter.rect_filled(grid.rect(row, from.column..to.column), 0, p.selection);
            }
        }
    }
}

pub(super) fn cursor(painter: &Painter, screen: &Screen, grid: Grid, has_focus: bool) {
    if screen.hide_cursor() || screen.scrollback() > 0 {
        return;
    }
    let p = palette(painter.ctx());
    let (row, column) = screen.cursor_position();
    let rect = grid.rect(row, column..column + 1).shrink2(vec2(0.0, 1.0));
    match has_focus {
        true => painter.rect_filled(rect, 1, p.accent.gamma_multiply(0.7)),
        false => painter.rect_stroke(rect, 1, (1.0, p.faint), StrokeKind::Inside),
    };
}

/// Where the cells are.
#[derive(Clone, Copy)]
pub struct Grid {
    pub origin: Pos2,
    pub cell: Vec2,
}

impl Grid {
    pub fn rect(self, row: u16, columns: std::ops::Range<u16>) -> Rect {
        let corner = self.origin + self.cell * vec2(columns.start.into(), row.into());
        Rect::from_min_size(corner, self.cell * vec2(columns.len() as f32, 1.0))
    }
}
