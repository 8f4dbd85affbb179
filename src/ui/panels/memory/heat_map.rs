//! The array as a picture, a colour for each value.

use std::sync::Arc;

use egui::{Align2, Color32, ColorImage, Pos2, Rect, Sense, Stroke, StrokeKind};
use egui::{TextureHandle, TextureOptions, Ui, Vec2, pos2, vec2};

use super::shown::{Selection, Shown, alarm, axis_label, hatch, name_picture, tooltip};
use super::zoom::{Axis, Steering, Zoom};
use crate::engine::arrays::ArrayReader;
use crate::model::{ArrayCell, ArrayData, ArrayPicture, ArrayWindow, Element};
use crate::ui::theme::{self, GAP, GAP_SMALL, Palette, palette};

const LEGEND_WIDTH: f32 = 110.0;
const AXES: Vec2 = vec2(48.0, 22.0);
const LARGEST_CELL: f64 = 72.0;
/// So many cells are ringed at most. More are seen without.
const MOST_RINGS: usize = 200;

#[derive(Default)]
pub struct HeatMap {
    zoom: [Zoom; 2],
    painted: Option<Painted>,
}

struct Painted {
    picture: Arc<ArrayPicture>,
    theme: egui::Theme,
    texture: TextureHandle,
    /// The cells with a NaN or an infinity, and those that changed, unless there are many.
    rings: Vec<(usize, Color32)>,
    has_gaps: bool,
}

impl HeatMap {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        shown: &Shown,
        selection: &mut Selection,
        reader: &mut ArrayReader,
    ) {
        let (p, layout) = (palette(ui), shown.data.layout());
        // A list is wrapped to be wide, like the panel.
        let wrapped = || {
            (2 * layout.count().isqrt())
                .next_power_of_two()
                .min(layout.count())
        };
        let width = layout.columns().unwrap_or_else(wrapped);
        let counts = [width, layout.count().div_ceil(width)];
        let whole = ui.available_rect_before_wrap();
        let frame = Rect::from_min_max(whole.min + AXES, whole.max - vec2(LEGEND_WIDTH, GAP));
        if frame.size().min_elem() < GAP {
            return;
        }
        let response = ui.interact(
            frame,
            ui.scope_id().with("heat map"),
            Sense::click_and_drag(),
        );
        let fits = fits(frame.size(), counts);
        let limit = LARGEST_CELL / fits[0].min(fits[1]);
        let [x, y] = [0, 1].map(|axis| {
            let reveal = selection
                .to_reveal()
                .map(|it| [it % width, it / width][axis]);
            let steering = Steering::of(ui, &response, axis, limit, reveal);
            let screen = [frame.x_range(), frame.y_range()][axis];
            self.zoom[axis].steer(&steering, screen, counts[axis], fits[axis])
        });
        let window = ArrayWindow {
            width,
            rows: y.in_sight(),
            columns: x.in_sight(),
            step: [x.step(), y.step()],
        };
        let area = |window: &ArrayWindow| {
            let [across, down] = [0, 1].map(|axis| window.size()[axis] * window.step[axis]);
            let (left, top) = (window.columns.start, window.rows.start);
            Rect::from_x_y_ranges(
                x.points_of(left..left + across),
                y.points_of(top..top + down),
            )
        };
        let all = Rect::from_x_y_ranges(x.points_of(0..counts[0]), y.points_of(0..counts[1]));
        let sight = all.intersect(frame);
        let painter = ui.painter().with_clip_rect(sight);
        let picture = reader.picture(shown.data, shown.changes, window.clone());
        let is_current = picture.is_some();
        if let Some(picture) = picture {
            let is_painted =
                |it: &Painted| Arc::ptr_eq(&it.picture, &picture) && it.theme == ui.theme();
            if !self.painted.as_ref().is_some_and(is_painted) {
                self.painted = Some(paint(ui, shown, picture));
            }
            name_picture(
                &response,
                &format!("Heat map of {} by {}", counts[1], counts[0]),
            );
        }
        if let Some(painted) = &self.painted {
            let (rect, uv) = (
                area(&painted.picture.window),
                Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0)),
            );
            if painted.has_gaps {
                hatch(ui, &painter, rect);
            }
            let tint = Color32::WHITE.gamma_multiply(if is_current { 1.0 } else { 0.45 });
            painter.image(painted.texture.id(), rect, uv, tint);
            let [across, down] = painted.picture.window.size();
            let pitch = rect.size() / vec2(across as f32, down as f32);
            for &(cell, color) in painted.rings.iter().filter(|_| is_current) {
                let corner =
                    rect.min + pitch * vec2((cell % across) as f32, (cell / across) as f32);
                ring(ui, sight, Rect::from_min_size(corner, pitch), color);
            }
        }
        let cell = |index: usize| {
            let (column, row) = (index % width, index / width);
            Rect::from_x_y_ranges(x.points_of(column..column + 1), y.points_of(row..row + 1))
        };
        if x.scale >= 44.0 && y.scale >= 18.0 {
            let rows = window.rows.map(|row| row * width);
            for index in rows.flat_map(|start| window.columns.clone().map(move |it| start + it)) {
                if let Some(value) = shown.data.value(index) {
                    let color = theme::text_on(color_of(p, shown, value));
                    let (at, text) = (cell(index).center(), Element::rounded(value, 4));
                    painter.text(at, Align2::CENTER_CENTER, text, theme::small_font(), color);
                }
            }
        }
        let hovered = response
            .hover_pos()
            .and_then(|at| Some(y.index_at(at.y)? * width + x.index_at(at.x)?));
        if let Some(index) = hovered.filter(|&it| it < layout.count()) {
            tooltip(&response, shown.describe(index));
            if response.clicked() {
                selection.index = Some(index);
            }
        }
        if let Some(index) = selection.index {
            ring(ui, sight, cell(index).expand(2.0), p.accent);
        }
        axes(ui, shown.array(), sight, [x, y]);
        legend(
            ui,
            shown,
            frame
                .with_min_x(sight.right() + 2.0 * GAP)
                .with_max_x(whole.right()),
        );
    }
}

/// Cells are square, unless that makes the picture a thin line, or wastes room that it needs.
fn fits(room: Vec2, counts: [usize; 2]) -> [f64; 2] {
    const THINNEST: f32 = 64.0;
    let to_fill = |length: f32, axis: usize| f64::from(length) / counts[axis] as f64;
    let square = to_fill(room.x, 0).min(to_fill(room.y, 1)).min(LARGEST_CELL);
    let stretched = if square < 1.0 {
        (3.0 * square).min(1.0)
    } else {
        square
    };
    [0, 1].map(|axis| {
        stretched
            .max(to_fill(THINNEST, axis))
            .min(to_fill(room[axis], axis))
    })
}

fn color_of(p: &Palette, shown: &Shown, value: f64) -> Color32 {
    match value.is_finite() {
        true => theme::ramp(shown.shade(value) as f32),
        false => alarm(p, value.is_nan()),
    }
}

fn paint(ui: &Ui, shown: &Shown, picture: Arc<ArrayPicture>) -> Painted {
    let (p, data) = (palette(ui), shown.data);
    let ramp: [Color32; 256] = std::array::from_fn(|it| theme::ramp(it as f32 / 255.0));
    let usual = shown.usual();
    let odd =
        |cell: &ArrayCell| (cell.has_nan || cell.has_infinity).then(|| alarm(p, cell.has_nan));
    let color = |cell: &ArrayCell| match (odd(cell), cell.outlier(usual)) {
        (Some(color), _) => color,
        _ if cell.has_unreadable => Color32::TRANSPARENT,
        (_, Some(value)) => ramp[((shown.shade(value) * 255.0) as usize).min(255)],
        _ => p.panel,
    };
    let rings_of = |color: &dyn Fn(&ArrayCell) -> Option<Color32>| {
        let marked = picture
            .cells()
            .enumerate()
            .filter_map(|(at, it)| Some((at, color(it)?)));
        Some(marked.take(MOST_RINGS + 1).collect::<Vec<_>>()).filter(|it| it.len() <= MOST_RINGS)
    };
    let changed = rings_of(&|cell| cell.has_changed.then_some(p.changed));
    // Too many changes to ring are shown by fading the rest.
    let faded =
        |cell: &ArrayCell| match changed.is_some() || cell.has_changed || cell.has_unreadable {
            true => color(cell),
            false => color(cell).lerp_to_gamma(p.panel, 0.6),
        };
    let image = ColorImage::new(picture.window.size(), picture.cells().map(faded).collect());
    let rings = changed
        .into_iter()
        .chain(rings_of(&odd))
        .flatten()
        .collect();
    Painted {
        texture: ui.load_texture("heat map", image, TextureOptions::NEAREST),
        theme: ui.theme(),
        has_gaps: data.summary.unreadable > 0,
        rings,
        picture,
    }
}

/// Large enough to be seen however small the cell, and edged to be seen on any colour.
fn ring(ui: &Ui, sight: Rect, cell: Rect, color: Color32) {
    let rect = Rect::from_center_size(cell.center(), cell.size().max(Vec2::splat(9.0)));
    let painter = ui.painter().with_clip_rect(sight.expand(GAP_SMALL));
    for (width, color) in [(3.5, palette(ui).panel), (1.5, color)] {
        painter.rect_stroke(rect, 1, Stroke::new(width, color), StrokeKind::Middle);
    }
}

fn axes(ui: &Ui, data: &ArrayData, sight: Rect, [x, y]: [Axis; 2]) {
    let layout = data.layout();
    for (column, at) in x.ticks(44.0, 1) {
        let text = match layout.strides() {
            [stride] => format!("+{}", column * stride),
            _ => column.to_string(),
        };
        axis_label(
            ui,
            pos2(at, sight.top() - GAP_SMALL),
            Align2::CENTER_BOTTOM,
            text,
        );
    }
    for (row, at) in y.ticks(22.0, 1) {
        let text = layout.subscript(row * x.count, layout.shape().len() - 1);
        let text = text.replace("][", ",").replace(['[', ']'], "");
        axis_label(
            ui,
            pos2(sight.left() - GAP_SMALL, at),
            Align2::RIGHT_CENTER,
            text,
        );
    }
}

fn legend(ui: &Ui, shown: &Shown, room: Rect) {
    const SIDE: f32 = 10.0;
    let (p, painter, summary) = (palette(ui), ui.painter(), &shown.data.summary);
    let changed = shown.changes.map_or(0, |it| it.count);
    let keys = [
        (summary.nans, "NaN", Some(alarm(p, true))),
        (summary.infinities, "Inf", Some(alarm(p, false))),
        (changed, shown.change_name(), Some(p.changed)),
        (summary.unreadable, "unreadable", None),
    ];
    let keys: Vec<_> = keys.into_iter().filter(|it| it.0 > 0).collect();
    let label =
        |beside: Pos2, text| axis_label(ui, beside + vec2(6.0, 0.0), Align2::LEFT_CENTER, text);
    let mut top = room.top();
    if let Some([low, high]) = summary.range {
        // Two labels need this much. In a low panel the keys then go on in a second column.
        let height = (room.height() - keys.len() as f32 * 2.0 * GAP - GAP).clamp(2.5 * SIDE, 160.0);
        let bar = Rect::from_min_size(room.min, vec2(SIDE, if low < high { height } else { SIDE }));
        for step in 0..bar.height() as usize {
            let part = if low < high {
                1.0 - step as f32 / height
            } else {
                0.5
            };
            let line = Rect::from_min_size(bar.min + vec2(0.0, step as f32), vec2(SIDE, 1.5));
            painter.rect_filled(line, 0, theme::ramp(part));
        }
        label(
            bar.right_top() + vec2(0.0, SIDE / 2.0),
            Element::rounded(high, 6),
        );
        if low < high {
            let text = match shown.least_error() {
                Some(least) => format!("≤{}", Element::rounded(least, 1)),
                None => Element::rounded(low, 6),
            };
            label(bar.right_bottom() - vec2(0.0, SIDE / 2.0), text);
        }
        if shown.least_error().is_some() && height > 5.0 * SIDE {
            label(bar.right_center(), "log".into());
        }
        top = bar.bottom() + GAP;
    }
    let mut left = room.left();
    for (_, name, color) in keys {
        if top + SIDE > room.bottom() + GAP && top > room.top() {
            (left, top) = (left + 9.0 * SIDE, room.top());
        }
        let swatch = Rect::from_min_size(pos2(left, top), Vec2::splat(SIDE));
        match color {
            Some(color) if color == p.changed => ring(ui, swatch, swatch, color),
            Some(color) => drop(painter.rect_filled(swatch, 1, color)),
            None => hatch(ui, painter, swatch),
        }
        label(swatch.right_center(), name.to_owned());
        top += 2.0 * GAP;
    }
}
