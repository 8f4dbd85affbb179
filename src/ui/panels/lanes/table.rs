//! The threads and their values as a table, with each column's summary under its title.

use egui::{Align, Id, Layout, RichText, Role, Sense, Ui, WidgetInfo};

use super::rows::{Line, Threads};
use crate::model::{ColumnSummary, LaneState, LaneValue, Number};
use crate::text::counted;
use crate::ui::theme::{self, GAP, Palette};
use crate::ui::threads::colors;
use crate::ui::threads::controls::swatch;
use crate::ui::threads::words::{describe_lane, short_position};
use crate::ui::widgets::table::{Cell, Column, Rows};
use crate::ui::widgets::{Icon, IconButton, paint_icon};

/// The thread, its state and its line.
pub const FIXED_COLUMNS: usize = 3;
const DOUBT: &str = "The debugger may have read a register that has been reused since.";

pub struct LanesTable<'a> {
    pub threads: &'a Threads<'a>,
    pub palette: &'static Palette,
    /// The expression in the heat map. A click on a summary changes it.
    pub chosen: Option<usize>,
    pub removed: Option<usize>,
}

impl LanesTable<'_> {
    fn value(&self, row: usize, column: usize) -> Option<(&LaneValue, &ColumnSummary)> {
        let index = column.checked_sub(FIXED_COLUMNS)?;
        let value = self.threads.all[row].values.get(index);
        value.zip(self.threads.summaries.get(index))
    }

    fn value_cell(&self, value: &LaneValue, summary: &ColumnSummary) -> Cell {
        let LaneValue::Known {
            text,
            number,
            is_doubtful,
        } = value
        else {
            return Cell::absent(value.text());
        };
        let p = self.palette;
        let alarm = number.and_then(|number| match number.real().is_finite() {
            true => summary.is_outlier(number).then_some(p.warning),
            false => Some(p.error),
        });
        let color = alarm.unwrap_or(if *is_doubtful { p.dim } else { p.text });
        Cell {
            number: *number,
            ..Cell::new(text).code().color(color)
        }
    }

    fn summary(&mut self, ui: &mut Ui, index: usize, column: &ColumnSummary) {
        let (p, name) = (self.palette, &self.threads.columns[index]);
        let range = |round: fn(Number) -> Number| {
            column.range.map(|(low, high)| match low == high {
                true => format!("always {low}"),
                false => format!("{} to {}", round(low), round(high)),
            })
        };
        let outliers = counted(column.outliers as u64, "outlier");
        let counts = [
            (column.nans, format!("{} NaN", column.nans), p.error),
            (
                column.infinities,
                format!("{} Inf", column.infinities),
                p.error,
            ),
            (column.outliers, outliers, p.warning),
            (column.doubtful, "possibly stale".into(), p.dim),
        ];
        let counts = Vec::from_iter(counts.into_iter().filter(|it| it.0 > 0));
        let mut words = Vec::from_iter(range(|it| it));
        words.extend(counts.iter().map(|it| it.1.clone()));
        let words = match words.is_empty() {
            true => format!("{name}: no numbers"),
            false => format!("{name}: {}", words.join(", ")),
        };
        let response = ui.interact(ui.max_rect(), ui.scope_id().with("summary"), Sense::click());
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, &words));
        if response.clicked() {
            self.chosen = Some(index);
        }
        response.on_hover_ui(|ui| {
            ui.label(&words);
            if column.doubtful > 0 {
                ui.weak(DOUBT);
            }
            ui.weak("Click to show it in the heat map.");
        });
        ui.with_layout(Layout::top_down(Align::Max), |ui| {
            ui.label(
                RichText::new(range(Number::rounded).unwrap_or_default())
                    .small()
                    .weak(),
            );
            ui.horizontal(|ui| {
                for (_, count, color) in counts {
                    ui.label(RichText::new(count).small().color(color));
                }
            });
        });
    }
}

impl Rows for LanesTable<'_> {
    fn columns(&self) -> Vec<Column> {
        let fixed = [("Thread", 68.0), ("State", 92.0), ("Line", 54.0)];
        let fixed = fixed.map(|(title, width)| Column::new(title, width));
        let named = self
            .threads
            .columns
            .iter()
            .enumerate()
            .map(|(index, name)| {
                let range = self.threads.summaries.get(index).and_then(|it| it.range);
                let is_long =
                    range.is_some_and(|it| [it.0, it.1].iter().any(|it| it.to_string().len() > 11));
                Column::new(name, if is_long { 148.0 } else { 116.0 })
                    .up_to(240.0)
                    .right()
            });
        fixed.into_iter().chain(named).collect()
    }

    fn cell(&self, row: usize, column: usize) -> Cell {
        let (p, threads, line) = (self.palette, self.threads, &self.threads.all[row]);
        let has_exited = line.state == LaneState::Exited;
        match (column, line.source, self.value(row, column)) {
            (0, ..) => Cell::new(short_position(line.thread, threads.focused.block_size))
                .code()
                .color(if has_exited { p.faint } else { p.text })
                .sorted_as(row as u64),
            (1, ..) => Cell::new(line.state.name())
                .color(p.dim)
                .sorted_as(line.state as u8),
            (2, Some(source), _) => {
                let focused = threads.all.iter().find(|it| threads.has_focus(it));
                let is_elsewhere = focused.is_some_and(|it| it.source != line.source);
                let cell = Cell::new(source.line).code().sorted_as(source.line);
                cell.color(if is_elsewhere { p.warning } else { p.dim })
            }
            (.., Some((value, summary))) => self.value_cell(value, summary),
            (FIXED_COLUMNS.., ..) if !has_exited => Cell::absent("…"),
            _ => Cell::default(),
        }
    }

    fn label(&self, row: usize) -> String {
        let Line {
            thread,
            state,
            source,
            values,
            ..
        } = &self.threads.all[row];
        let line = source.map_or(String::new(), |it| format!(", line {}", it.line));
        let values = String::from_iter(values.iter().map(|it| format!(" | {}", it.text())));
        format!("Thread {thread}, {}{line}{values}", state.name())
    }

    fn is_selected(&self, row: usize) -> bool {
        self.threads.has_focus(&self.threads.all[row])
    }

    fn id(&self, row: usize) -> Id {
        Id::unique(self.threads.all[row].thread)
    }

    fn show_cell(&mut self, ui: &mut Ui, row: usize, column: usize) {
        let (p, cell) = (self.palette, self.cell(row, column));
        if column == 1 {
            swatch(ui, colors::of_state(p, self.threads.all[row].state));
        }
        if let Some((value, summary)) = self.value(row, column).filter(|_| cell.number.is_some()) {
            let whole = ui.max_rect().expand2(egui::vec2(GAP, 0.0));
            if let Some(alarm) = cell.color.filter(|it| [p.error, p.warning].contains(it)) {
                ui.painter()
                    .rect_filled(whole.shrink(1.0), 2, p.tint(alarm));
                let center = whole.left_center() + egui::vec2(1.5 * GAP, 0.0);
                paint_icon(ui.painter(), center, Icon::TriangleAlert, 11.0, alarm);
                ui.set_max_width(ui.available_width() - 1.5 * GAP);
            }
            let edge = whole.with_max_x(whole.left() + 3.0);
            ui.painter()
                .rect_filled(edge, 0, colors::of_value(p, value, summary));
        }
        cell.show(ui, 1);
    }

    fn subtitle_height(&self) -> f32 {
        if self.threads.columns.is_empty() {
            0.0
        } else {
            28.0
        }
    }

    fn show_subtitle(&mut self, ui: &mut Ui, column: usize) {
        let Threads {
            all,
            shown,
            columns,
            summaries,
            ..
        } = self.threads;
        if column == 1 && !columns.is_empty() {
            let count = match counted(all.len() as u64, "thread") {
                count if shown.len() == all.len() => count,
                count => format!("{} of {count}", shown.len()),
            };
            ui.add(egui::Label::new(RichText::new(count).small().weak()).wrap());
        }
        let Some(index) = column.checked_sub(FIXED_COLUMNS) else {
            return;
        };
        let room = ui.max_rect();
        if self.chosen == Some(index) && columns.len() > 1 {
            ui.painter().hline(
                room.x_range(),
                room.bottom() - 1.0,
                (2.0, self.palette.accent),
            );
        }
        if let Some(summary) = summaries.get(index) {
            self.summary(ui, index, summary);
        }
    }

    fn show_before_title(&mut self, ui: &mut Ui, column: usize) {
        if let Some(index) = column.checked_sub(FIXED_COLUMNS) {
            let label = format!("Remove the column {}", self.threads.columns[index]);
            if ui.add(IconButton::new(Icon::X, &label).small()).clicked() {
                self.removed = Some(index);
            }
        }
    }
}

/// A tooltip with the whole of each value.
pub fn describe(ui: &mut Ui, rows: &Threads, line: &Line) {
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
        Some(warp) => describe_lane(ui, rows.gpu.grid.state(), warp, line.lane),
        None => _ = ui.label("exited"),
    }
}
