//! One column as a heat map in the block's shape: x across, y down, and a slice for each z.

use egui::{Frame, Rect, Role, Sense, StrokeKind, Ui, Vec2, WidgetInfo, vec2};

use super::rows::{Line, Threads};
use super::table::describe;
use crate::model::{Dim3, LaneState, WARP_SIZE};
use crate::ui::feature::Cx;
use crate::ui::theme::{self, GAP_SMALL, palette};
use crate::ui::threads::controls::{self, KEY_HEIGHT};
use crate::ui::threads::quads::{Quads, cross, ring};
use crate::ui::threads::{colors, focus_on};

const LARGEST_CELL: f32 = 24.0;

/// Where each thread is drawn.
struct Map {
    /// The block's shape, or its wrapped form.
    shape: Dim3,
    slices_across: u32,
    cell: f32,
}

impl Map {
    fn new(block: Dim3, room: Vec2) -> Self {
        let count = block.volume() as u32;
        let wrapped =
            [8, 16, WARP_SIZE].map(|width| Dim3::new(count.min(width), count.div_ceil(width), 1));
        let is_line = block.x.max(block.y).max(block.z) == count;
        let shapes = if is_line { wrapped } else { [block; 3] };
        let candidate = |(shape, slices_across): (Dim3, u32)| {
            let across = slices_across * (shape.x + 1) - 1;
            let down = shape.z.div_ceil(slices_across) * (shape.y + 1) - 1;
            let cell = (room / vec2(across as f32, down as f32))
                .min_elem()
                .min(LARGEST_CELL);
            Self {
                shape,
                slices_across,
                cell: if cell >= 4.0 { cell.floor() } else { cell },
            }
        };
        let all = shapes
            .into_iter()
            .flat_map(|shape| (1..=shape.z).map(move |it| (shape, it)));
        let best = all.map(candidate).max_by(|a, b| a.cell.total_cmp(&b.cell));
        best.unwrap_or(candidate((block, 1)))
    }

    fn rect_of(&self, area: Rect, rank: u64) -> Rect {
        let Dim3 { x, y, z } = Dim3::from_rank(rank, self.shape);
        let x = z % self.slices_across * (self.shape.x + 1) + x;
        let y = z / self.slices_across * (self.shape.y + 1) + y;
        let side = if self.cell >= 5.0 {
            self.cell - 1.0
        } else {
            self.cell.max(1.0)
        };
        Rect::from_min_size(
            area.min + vec2(x as f32, y as f32) * self.cell,
            Vec2::splat(side),
        )
    }
}

pub fn show(ui: &mut Ui, cx: &Cx, rows: &Threads, column: usize) {
    let (p, name, summary) = (
        palette(ui),
        &rows.columns[column],
        rows.summaries.get(column),
    );
    ui.add(egui::Label::new(egui::RichText::new(name).monospace()).truncate());
    ui.add_space(GAP_SMALL + 2.0);
    let legend = egui::Panel::bottom("heat legend")
        .frame(Frame::new())
        .resizable(false);
    legend.show_separator_line(false).show(ui, |ui| {
        ui.spacing_mut().interact_size.y = KEY_HEIGHT;
        ui.add_space(GAP_SMALL);
        ui.spacing_mut().item_spacing.x = GAP_SMALL + 2.0;
        ui.horizontal_wrapped(|ui| summary.inspect(|it| controls::value_keys(ui, it)));
    });
    let room = ui.available_size().max(Vec2::splat(1.0));
    let (area, response) = ui.allocate_exact_size(room, Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Heat map of {name}")));
    let block = rows.focused.block_size;
    let map = Map::new(block, room);
    let rect_of = |line: &Line| map.rect_of(area, line.thread.rank_in(block));

    let mut quads = Quads::new(ui.painter());
    for rank in 0..block.volume() {
        quads.add(
            map.rect_of(area, rank),
            p.panel.lerp_to_gamma(p.control, 0.6),
        );
    }
    let mut is_shown = vec![false; rows.all.len()];
    rows.shown.iter().for_each(|&index| is_shown[index] = true);
    let mut alarms = Vec::new();
    for (line, is_shown) in rows.all.iter().zip(is_shown) {
        let value = line.values.get(column).zip(summary);
        let color = match value {
            _ if line.state == LaneState::Exited => colors::exited(p),
            Some((value, summary)) => colors::of_value(p, value, summary),
            None => continue,
        };
        quads.add(
            rect_of(line),
            if is_shown {
                color
            } else {
                color.gamma_multiply(0.15)
            },
        );
        if let Some((number, summary)) =
            value.and_then(|(it, summary)| Some((it.number()?, summary)))
        {
            let is_finite = number.real().is_finite();
            if is_shown && (!is_finite || summary.is_outlier(number)) {
                alarms.push((rect_of(line), is_finite, color));
            }
        }
    }
    quads.paint(ui.painter());
    for (rect, is_finite, color) in alarms {
        if is_finite {
            (ui.painter()).rect_stroke(rect, 0, (1.0, p.warning), StrokeKind::Outside);
        } else if map.cell >= 8.0 {
            cross(ui.painter(), rect, theme::text_on(color));
        }
    }
    if let Some(line) = rows.all.iter().find(|line| rows.has_focus(line)) {
        ring(ui.painter(), p, rect_of(line));
    }
    let under = |at| {
        rows.all
            .iter()
            .find(|line| rect_of(line).expand(0.5).contains(at))
    };
    if let Some(line) = response.hover_pos().and_then(under) {
        if response.clicked() && line.state != LaneState::Exited {
            cx.push(focus_on(rows.thread_of(line)));
        }
        response.on_hover_ui_at_pointer(|ui| describe(ui, rows, line));
    }
}
