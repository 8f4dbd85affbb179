//! Draws the table: a header with each column's summary, and the rows in view.

use egui::text::{LayoutJob, TextWrapping};
use egui::{
    Align2, Color32, FontId, Rangef, Rect, Response, Role, ScrollArea, Sense, Ui, UiBuilder, Vec2,
    WidgetInfo, pos2, vec2,
};

use super::rows::{Line, Order, Rows, SortKey};
use crate::diagnosis::counted;
use crate::model::{ColumnSummary, GpuThread, LaneState, LaneValue};
use crate::ui::feature::Cx;
use crate::ui::grid::words::{describe_lane, short_position};
use crate::ui::grid::{colors, focus_on};
use crate::ui::theme::{self, GAP, GAP_SMALL, ROW_HEIGHT, palette};
use crate::ui::widgets::{self, Icon, IconButton, Row};

const HEADER_HEIGHT: f32 = 52.0;
/// Of the thread, its state, and its line.
const FIXED_WIDTHS: [f32; 3] = [62.0, 84.0, 48.0];
const COLUMN_WIDTH: Rangef = Rangef {
    min: 116.0,
    max: 240.0,
};
const DOUBT: &str = "The debugger may have read a register that has been reused since.";

pub enum Request {
    Sort(SortKey),
    /// For the heat map.
    Choose(String),
    Remove(String),
}

#[derive(Default)]
pub struct Table {
    /// The focus and the number of rows, as last seen.
    focus: Option<(GpuThread, usize)>,
    chosen: Option<usize>,
    order: Order,
    /// For each axis, what is to be scrolled into view and for how many more frames.
    /// A scroll area does not go past what it held in the last frame.
    wanted: [Option<(Rangef, u8)>; 2],
    offset: Vec2,
}

/// Where the columns are: the fixed ones, then the expressions.
#[derive(Clone, Copy)]
struct Columns {
    width: f32,
}

impl Columns {
    fn cell(self, row: Rect, index: usize) -> Rect {
        let edge = |index: usize| {
            let fixed: f32 = FIXED_WIDTHS.iter().take(index).sum();
            row.left() + fixed + self.width * index.saturating_sub(FIXED_WIDTHS.len()) as f32
        };
        row.with_min_x(edge(index)).with_max_x(edge(index + 1))
    }

    fn value(self, row: Rect, column: usize) -> Rect {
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
        let columns = Columns { width };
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
        self.notice_changes(rows, columns, order, chosen);
        let mut area = ScrollArea::both().id_salt("lanes").auto_shrink(false);
        if let Some(offset) = self.reveal(ui.available_size()) {
            area = area.scroll_offset(offset);
            ui.request_repaint();
        }
        let focused = rows.all.iter().find(|line| rows.has_focus(line));
        let shown = area.show_rows(ui, ROW_HEIGHT, rows.shown.len(), |ui, visible| {
            ui.set_width(total);
            for line in visible.map(|position| &rows.all[rows.shown[position]]) {
                let is_elsewhere = focused.is_some_and(|it| it.source != line.source);
                let response =
                    ui.push_id(line.thread, |ui| row(ui, rows, line, columns, is_elsewhere));
                if response.inner.clicked() && line.state != LaneState::Exited {
                    cx.push(focus_on(rows.thread_of(line)));
                }
            }
        });
        self.offset = shown.state.clamped_offset();
        let whole = Rect::from_min_size(top.min - vec2(self.offset.x, 0.0), vec2(total, height));
        let mut ui = ui.new_child(UiBuilder::new().max_rect(whole));
        ui.shrink_clip_rect(top);
        header(&mut ui, rows, columns, order, chosen)
    }

    fn notice_changes(
        &mut self,
        rows: &Rows,
        columns: Columns,
        order: &Order,
        chosen: Option<usize>,
    ) {
        let row = |position: usize| {
            let top = position as f32 * ROW_HEIGHT;
            (Rangef::new(top, top + ROW_HEIGHT), 2)
        };
        let focus = rows.scene.view.focus.gpu().map(|it| (it, rows.all.len()));
        if std::mem::replace(&mut self.focus, focus) != focus {
            let position = rows
                .shown
                .iter()
                .position(|&it| rows.has_focus(&rows.all[it]));
            self.wanted[1] = position.map(row);
        }
        if self.order != *order {
            self.order = order.clone();
            self.wanted[1] = Some(row(0));
        }
        if std::mem::replace(&mut self.chosen, chosen) != chosen {
            self.wanted[0] = chosen.map(|it| (columns.value(Rect::ZERO, it).x_range(), 2));
        }
    }

    fn reveal(&mut self, room: Vec2) -> Option<Vec2> {
        let mut offset = None;
        for (axis, wanted) in self.wanted.iter_mut().enumerate() {
            if let Some((span, frames)) = *wanted {
                let at = &mut offset.get_or_insert(self.offset)[axis];
                *at = at.clamp((span.max - room[axis]).min(span.min), span.min);
                *wanted = frames.checked_sub(1).map(|frames| (span, frames));
            }
        }
        offset
    }
}

/// One line, cut short to fit. Returns where it is.
fn text(ui: &Ui, cell: Rect, align: Align2, text: &str, font: FontId, color: Color32) -> Rect {
    let cell = cell.shrink2(vec2(GAP, 0.0));
    let mut job = LayoutJob::simple_singleline(text.to_owned(), font, color);
    job.wrap = TextWrapping::truncate_at_width(cell.width());
    let galley = ui.painter().layout_job(job);
    let rect = align.align_size_within_rect(galley.size(), cell);
    ui.painter().galley(rect.min, galley, color);
    rect
}

fn header(
    ui: &mut Ui,
    rows: &Rows,
    columns: Columns,
    order: &Order,
    chosen: Option<usize>,
) -> Option<Request> {
    let p = palette(ui);
    let rect = ui.max_rect();
    let top = rect.with_max_y(rect.top() + ROW_HEIGHT + 2.0);
    (ui.painter()).hline(rect.x_range(), rect.bottom() - 0.5, (1.0, p.border));
    let fixed = [
        (SortKey::Thread, "thread"),
        (SortKey::State, "state"),
        (SortKey::Line, "line"),
    ];
    let named = (rows.columns.iter()).map(|it| (SortKey::Column(it.clone()), it.as_str()));
    let mut request = None;
    for (index, (key, name)) in fixed.into_iter().chain(named).enumerate() {
        let (cell, is_fixed) = (columns.cell(top, index), index < FIXED_WIDTHS.len());
        let button = ui.interact(cell, ui.scope_id().with(("sort", index)), Sense::click());
        button.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Sort by {name}")));
        let (font, color) = match is_fixed {
            true => (
                theme::small_font(),
                if button.hovered() { p.strong } else { p.dim },
            ),
            false => (theme::mono_font(), p.strong),
        };
        let room = cell.with_max_x(cell.right() - if is_fixed { 0.0 } else { 28.0 });
        let written = text(ui, room, Align2::LEFT_CENTER, name, font, color);
        if order.key == key && (key != SortKey::Thread || order.is_descending) {
            let arrow = if order.is_descending {
                Icon::ArrowDown
            } else {
                Icon::ArrowUp
            };
            widgets::paint_icon(
                ui.painter(),
                written.right_center() + vec2(GAP, 0.0),
                arrow,
                11.0,
                p.accent,
            );
        }
        if button.clicked() {
            request = Some(Request::Sort(key));
        }
    }
    let below = rect
        .with_min_y(top.bottom() - GAP_SMALL)
        .with_max_y(rect.bottom() - 2.0);
    for (column, name) in rows.columns.iter().enumerate() {
        let cell = columns.value(rect, column);
        ui.painter()
            .vline(cell.left(), cell.y_range(), (1.0, p.border));
        if chosen == Some(column) && rows.columns.len() > 1 {
            ui.painter()
                .hline(cell.x_range(), cell.bottom() - 1.0, (2.0, p.accent));
        }
        let label = format!("Remove the column {name}");
        let place =
            Rect::from_center_size(pos2(cell.right() - 13.0, top.center().y), vec2(18.0, 18.0));
        if ui
            .place(place, IconButton::new(Icon::X, &label).small())
            .clicked()
        {
            request = Some(Request::Remove(name.clone()));
        }
        if let Some(it) = rows.summaries.get(column)
            && summary(ui, columns.value(below, column), name, it).clicked()
        {
            request = Some(Request::Choose(name.clone()));
        }
    }
    if rows.columns.is_empty() {
        let rest = top.with_min_x(columns.value(top, 0).left());
        let hint = "Add an expression or a watch to see it in every lane.";
        text(
            ui,
            rest,
            Align2::LEFT_CENTER,
            hint,
            theme::small_font(),
            p.faint,
        );
    } else {
        let count = match counted(rows.all.len() as u64, "thread") {
            all if rows.shown.len() == rows.all.len() => all,
            all => format!("{} of {all}", rows.shown.len()),
        };
        let place = below.with_max_x(columns.value(below, 0).left());
        let place = text(
            ui,
            place,
            Align2::LEFT_BOTTOM,
            &count,
            theme::small_font(),
            p.faint,
        );
        let label = ui.interact(place, ui.scope_id().with("count"), Sense::hover());
        label.widget_info(|| WidgetInfo::labeled(Role::Label, true, &count));
    }
    request
}

fn summary(ui: &Ui, cell: Rect, name: &str, column: &ColumnSummary) -> Response {
    let p = palette(ui);
    let range = column.range.map(|(low, high)| match low == high {
        true => format!("always {low}"),
        false => format!("{low} to {high}"),
    });
    let short = column.range.filter(|(low, high)| low != high);
    let short = short.map(|(low, high)| format!("{} to {}", low.rounded(), high.rounded()));
    let counts = [
        (column.nans, format!("{} NaN", column.nans), p.error),
        (
            column.infinities,
            format!("{} Inf", column.infinities),
            p.error,
        ),
        (
            column.outliers,
            counted(column.outliers as u64, "outlier"),
            p.warning,
        ),
        (column.doubtful, "possibly stale".into(), p.dim),
    ];
    let (upper, mut lower) = cell.split_top_bottom_at_fraction(0.5);
    let mut words: Vec<_> = range.into_iter().collect();
    if let Some(range) = short.as_ref().or(words.first()) {
        text(
            ui,
            upper,
            Align2::LEFT_CENTER,
            range,
            theme::small_font(),
            p.dim,
        );
    }
    for (_, count, color) in counts.into_iter().filter(|it| it.0 > 0) {
        if lower.width() > 3.0 * GAP {
            lower.min.x = text(
                ui,
                lower,
                Align2::LEFT_CENTER,
                &count,
                theme::small_font(),
                color,
            )
            .right()
                - 2.0;
        }
        words.push(count);
    }
    let words = match words.is_empty() {
        true => format!("{name}: no numbers"),
        false => format!("{name}: {}", words.join(", ")),
    };
    let response = ui.interact(cell, ui.scope_id().with(("summary", name)), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, &words));
    response.on_hover_ui(|ui| {
        ui.label(&words);
        if column.doubtful > 0 {
            ui.weak(DOUBT);
        }
        ui.weak("Click to show it in the heat map.");
    })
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
        Some(warp) => describe_lane(ui, rows.scene.survey.state(), warp, line.lane),
        None => _ = ui.label("exited"),
    }
}
