//! Draws the table's rows that are in view.

use egui::text::{LayoutJob, TextWrapping};
use egui::{Align2, Color32, FontId, Rangef, Rect, Response, ScrollArea, Ui, UiBuilder, vec2};

use super::header;
use super::rows::{Line, Order, Rows, SortKey};
use crate::model::{ColumnSummary, GpuThread, LaneState, LaneValue};
use crate::ui::feature::Cx;
use crate::ui::theme::{self, GAP, GAP_SMALL, ROW_HEIGHT, palette};
use crate::ui::threads::words::{describe_lane, short_position};
use crate::ui::threads::{colors, focus_on};
use crate::ui::widgets::{self, Icon, Row};

const HEADER_HEIGHT: f32 = 52.0;
/// Of the thread, its state, and its line.
pub const FIXED_WIDTHS: [f32; 3] = [58.0, 88.0, 48.0];
const COLUMN_WIDTH: Rangef = Rangef {
    min: 116.0,
    max: 240.0,
};
pub const DOUBT: &str = "The debugger may have read a register that has been reused since.";

pub enum Request {
    Sort(SortKey),
    /// For the heat map.
    Choose(String),
    Remove(String),
}

#[derive(Default)]
pub struct Table {
    /// As last seen, with what moves its row: the number of rows, unless some were filtered out,
    /// and whether the header is the low one.
    focus: Option<(GpuThread, Option<usize>, bool)>,
    chosen: Option<usize>,
    order: Order,
}

/// Where the columns are: the fixed ones, then the expressions.
#[derive(Clone, Copy)]
pub struct Columns {
    width: f32,
    /// The first column stays here when the others scroll.
    left: f32,
}

impl Columns {
    pub fn cell(self, row: Rect, index: usize) -> Rect {
        if index == 0 {
            return row
                .with_min_x(self.left)
                .with_max_x(self.left + FIXED_WIDTHS[0]);
        }
        let edge = |index: usize| {
            let fixed: f32 = FIXED_WIDTHS.iter().take(index).sum();
            row.left() + fixed + self.width * index.saturating_sub(FIXED_WIDTHS.len()) as f32
        };
        row.with_min_x(edge(index)).with_max_x(edge(index + 1))
    }

    /// Call it once the first column is drawn.
    pub fn clip_to_the_rest(self, ui: &mut Ui) {
        ui.shrink_clip_rect(Rect::everything_right_of(
            self.left + FIXED_WIDTHS[0] + GAP_SMALL,
        ));
    }

    pub fn value(self, row: Rect, column: usize) -> Rect {
        self.cell(row, FIXED_WIDTHS.len() + column)
    }
}

impl Table {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        cx: &Cx,
        rows: &Rows,
        order: &Order,
        chosen: Option<usize>,
    ) -> Option<Request> {
        let (fixed, count) = (FIXED_WIDTHS.iter().sum::<f32>(), rows.columns.len() as f32);
        let width = COLUMN_WIDTH.clamp(((ui.available_width() - fixed) / count.max(1.0)).floor());
        let columns = Columns {
            width,
            left: ui.cursor().left(),
        };
        let total = (fixed + width * count).max(ui.available_width());
        let height = if rows.columns.is_empty() {
            ROW_HEIGHT + 2.0
        } else {
            HEADER_HEIGHT
        };
        let (_, top) = ui.allocate_space(vec2(ui.available_width(), height));
        if rows.shown.is_empty() && !rows.is_reading {
            widgets::empty_state(ui, Icon::Funnel, "No lane passes the filter.");
        }
        let (new_row, new_column) = self.notice_changes(rows, order, chosen);
        let area = ScrollArea::both().id_salt("lanes").auto_shrink(false);
        let focused = rows.all.iter().find(|line| rows.has_focus(line));
        let shown = area.show_rows(ui, ROW_HEIGHT, rows.shown.len(), |ui, visible| {
            ui.set_width(total);
            let (content, view) = (ui.max_rect(), ui.clip_rect());
            let row_at =
                |it: usize| content.top() + (it as f32 - visible.start as f32) * ROW_HEIGHT;
            let y = new_row.map(|it| Rangef::new(row_at(it), row_at(it + 1)));
            let x = new_column.map(|it| columns.value(content, it).x_range());
            if x.is_some() || y.is_some() {
                let x = x.map(|x| Rangef::new(x.min - FIXED_WIDTHS[0], x.max));
                let middle = Rect::from_pos(view.center());
                let target = Rect::from_x_y_ranges(
                    x.unwrap_or(middle.x_range()),
                    y.unwrap_or(middle.y_range()),
                );
                ui.scroll_to_rect_animation(target, None, egui::style::ScrollAnimation::none());
            }
            for line in visible.map(|position| &rows.all[rows.shown[position]]) {
                let is_elsewhere = focused.is_some_and(|it| it.source != line.source);
                let response =
                    ui.push_id(line.thread, |ui| row(ui, rows, line, columns, is_elsewhere));
                if response.inner.clicked() && line.state != LaneState::Exited {
                    cx.push(focus_on(rows.thread_of(line)));
                }
            }
        });
        let whole = Rect::from_min_size(
            top.min - vec2(shown.state.unclamped_offset().x, 0.0),
            vec2(total, height),
        );
        let mut ui = ui.new_child(UiBuilder::new().max_rect(whole));
        ui.shrink_clip_rect(top);
        header::show(&mut ui, rows, columns, order, chosen)
    }

    /// The row and the column to scroll to, after a change of focus, order or chosen column.
    fn notice_changes(
        &mut self,
        rows: &Rows,
        order: &Order,
        chosen: Option<usize>,
    ) -> (Option<usize>, Option<usize>) {
        let mut row = None;
        let count = Some(rows.all.len()).filter(|&all| all == rows.shown.len());
        let focus = rows
            .gpu
            .view
            .focus
            .gpu()
            .map(|it| (it, count, rows.columns.is_empty()));
        if std::mem::replace(&mut self.focus, focus) != focus {
            row = rows
                .shown
                .iter()
                .position(|&it| rows.has_focus(&rows.all[it]));
        }
        if self.order != *order {
            self.order = order.clone();
            row = Some(0);
        }
        let is_new = std::mem::replace(&mut self.chosen, chosen) != chosen;
        (row, chosen.filter(|_| is_new))
    }
}

/// One line, cut short to fit. Returns where it is.
pub fn text(ui: &Ui, cell: Rect, align: Align2, text: &str, font: FontId, color: Color32) -> Rect {
    let cell = cell.shrink2(vec2(GAP, 0.0));
    let mut job = LayoutJob::simple_singleline(text.to_owned(), font, color);
    job.wrap = TextWrapping::truncate_at_width(cell.width());
    let galley = ui.painter().layout_job(job);
    let rect = align.align_size_within_rect(galley.size(), cell);
    ui.painter().galley(rect.min, galley, color);
    rect
}

fn row(ui: &mut Ui, rows: &Rows, line: &Line, columns: Columns, is_elsewhere: bool) -> Response {
    let p = palette(ui);
    let source = line.source.map(|source| format!(", line {}", source.line));
    let values: String = line
        .values
        .iter()
        .map(|it| format!(" | {}", it.text()))
        .collect();
    let label = format!(
        "Thread {}, {}{}{values}",
        line.thread,
        line.state.name(),
        source.unwrap_or_default()
    );
    let response = Row::new(&label)
        .selected(rows.has_focus(line))
        .show_with(ui, |_| ())
        .response;
    let (rect, left) = (response.rect, Align2::LEFT_CENTER);
    let ink = if line.state == LaneState::Exited {
        p.faint
    } else {
        p.text
    };
    let (position, room) = (
        short_position(line.thread, rows.focused.block_size),
        columns.cell(rect, 0),
    );
    text(
        ui,
        room.with_max_x(room.right() + 2.0 * GAP),
        left,
        &position,
        theme::mono_font(),
        ink,
    );

    columns.clip_to_the_rest(ui);

    let state = columns.cell(rect, 1);
    let swatch = Rect::from_center_size(state.left_center() + vec2(GAP + 4.0, 0.0), vec2(8.0, 8.0));
    (ui.painter()).rect_filled(swatch, 2, colors::of_state(p, line.state));
    let room = state.translate(vec2(13.0, 0.0));
    text(
        ui,
        room,
        left,
        line.state.name(),
        theme::small_font(),
        p.dim,
    );
    if let Some(source) = line.source {
        let color = if is_elsewhere { p.warning } else { p.dim };
        text(
            ui,
            columns.cell(rect, 2),
            left,
            &source.line.to_string(),
            theme::mono_font(),
            color,
        );
    }
    for column in 0..rows.columns.len() {
        let cell = columns.value(rect, column);
        match line.values.get(column).zip(rows.summaries.get(column)) {
            Some((it, summary)) => value(ui, cell, it, summary),
            None if line.state == LaneState::Exited => {}
            None => {
                _ = text(
                    ui,
                    cell,
                    Align2::RIGHT_CENTER,
                    "…",
                    theme::mono_font(),
                    p.faint,
                )
            }
        }
    }
    response.on_hover_ui(|ui| describe(ui, rows, line))
}

fn value(ui: &Ui, cell: Rect, value: &LaneValue, column: &ColumnSummary) {
    let (p, right) = (palette(ui), Align2::RIGHT_CENTER);
    let LaneValue::Known {
        number,
        is_doubtful,
        ..
    } = value
    else {
        text(ui, cell, right, value.text(), theme::small_font(), p.faint);
        return;
    };
    let alarm = number.and_then(|number| match number.real().is_finite() {
        true => column.is_outlier(number).then_some(p.warning),
        false => Some(p.error),
    });
    if let Some(color) = alarm {
        ui.painter().rect_filled(cell.shrink(1.0), 2, p.tint(color));
        let center = cell.left_center() + vec2(2.0 * GAP, 0.0);
        widgets::paint_icon(ui.painter(), center, Icon::TriangleAlert, 11.0, color);
    }
    if number.is_some() {
        let edge = cell.with_max_x(cell.left() + 3.0).translate(vec2(1.0, 0.0));
        (ui.painter()).rect_filled(edge, 0, colors::of_value(p, value, column));
    }
    let color = alarm.unwrap_or(if *is_doubtful { p.dim } else { p.text });
    let room = cell.with_min_x(cell.left() + if alarm.is_some() { 2.0 * GAP } else { 0.0 });
    text(ui, room, right, value.text(), theme::mono_font(), color);
}

/// A tooltip with the whole of each value.
pub fn describe(ui: &mut Ui, rows: &Rows, line: &Line) {
    ui.label(theme::strong(format!("Thread {}", line.thread)));
    for (name, value) in rows.columns.iter().zip(line.values) {
        ui.monospace(match value {
            LaneValue::Known { text, .. } => format!("{name} = {text}"),
            LaneValue::Absent(cause) => format!("{name}: {cause}"),
        });
    }
    if line.values.iter().any(LaneValue::is_doubtful) {
        ui.weak(DOUBT);
    }
    match line.warp {
        Some(warp) => describe_lane(ui, rows.gpu.survey.state(), warp, line.lane),
        None => _ = ui.label("exited"),
    }
}
