//! One value of a thread's history, in every lane that took that step with it.

use egui::{Align, Color32, Layout, Ui};

use crate::model::{ColumnSummary, GpuThread, LaneValue, Number};
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::past::{Past, recomputed};
use crate::ui::theme::palette;
use crate::ui::widgets::table::{Cell, Column, Group, Rows, Table};
use crate::ui::widgets::{self, Icon};

pub struct PastLanes {
    title: String,
    table: Table,
    rows: Values,
}

struct Values {
    own: GpuThread,
    all: Vec<(GpuThread, Option<u32>)>,
    /// Of the values as integers.
    summary: ColumnSummary,
    warning: Color32,
}

fn integer(bits: u32) -> Number {
    Number::Integer(bits.cast_signed().into())
}

impl PastLanes {
    pub fn new(past: &Past, register: &str) -> Self {
        let own = past.history.thread;
        let lanes = past.history.across_warp(past.step, register).into_iter();
        let all = Vec::from_iter(lanes.map(|(thread, bits)| (GpuThread { thread, ..own }, bits)));
        let known = all
            .iter()
            .filter_map(|it| Some(LaneValue::read(&integer(it.1?).to_string(), false)));
        let summary = ColumnSummary::of(Vec::from_iter(known).iter());
        let mut table = Table::default();
        table.reveal = all.iter().position(|it| it.0 == own);
        let place = past
            .instruction()
            .source
            .as_ref()
            .map(|line| format!(", at {line}"));
        Self {
            title: format!(
                "{register} after step {}{}, recomputed",
                past.step + 1,
                place.unwrap_or_default()
            ),
            table,
            rows: Values {
                own,
                all,
                summary,
                warning: Color32::PLACEHOLDER,
            },
        }
    }

    /// Returns whether it was closed.
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) -> bool {
        ui.spacing_mut().item_spacing.y = 0.0;
        let is_closed = widgets::toolbar(ui, |ui| {
            ui.label(recomputed(ui, &self.title));
            let close =
                |ui: &mut Ui| widgets::icon_button(ui, Icon::X, "Show the lanes at the stop");
            ui.with_layout(Layout::right_to_left(Align::Center), close)
                .inner
                .clicked()
        });
        self.rows.warning = palette(ui).warning;
        let all = vec![Group::of(0..self.rows.all.len())];
        for (row, response) in self
            .table
            .show(ui, cx, "lanes-recomputed", &mut self.rows, all)
        {
            if response
                .on_hover_text("Show this thread's history")
                .clicked()
            {
                self.rows.own = self.rows.all[row].0;
                cx.push(Action::ShowHistory(self.rows.own, None));
            }
        }
        is_closed
    }
}

impl Values {
    fn is_outlier(&self, row: usize) -> bool {
        self.all[row]
            .1
            .is_some_and(|bits| self.summary.is_outlier(integer(bits)))
    }
}

impl Rows for Values {
    fn columns(&self) -> Vec<Column> {
        let numbers = ["Value", "Integer", "Float"]
            .map(|title| Column::new(title, 116.0).up_to(160.0).right());
        [Column::new("Thread", 150.0)]
            .into_iter()
            .chain(numbers)
            .collect()
    }

    fn cell(&self, row: usize, column: usize) -> Cell {
        let (thread, bits) = self.all[row];
        match (column, bits) {
            (0, _) => Cell {
                badge: self.is_outlier(row).then_some(("outlier", self.warning)),
                ..Cell::new(thread.thread).code().sorted_as(row as u64)
            },
            (1, None) => Cell::absent("not known"),
            (1, Some(bits)) => Cell::new(format!("{bits:#x}")).sorted_as(bits).recomputed(),
            (2, Some(bits)) => Cell::new(bits.cast_signed())
                .sorted_as(bits.cast_signed())
                .recomputed(),
            (_, Some(bits)) => Cell::float(bits).recomputed(),
            _ => Cell::default(),
        }
    }

    fn label(&self, row: usize) -> String {
        let (thread, bits) = self.all[row];
        let value = bits.map_or("not known".to_owned(), |bits| integer(bits).to_string());
        let mark = if self.is_outlier(row) {
            ", outlier"
        } else {
            ""
        };
        format!("Thread {}: {value} (recomputed{mark})", thread.thread)
    }

    fn is_selected(&self, row: usize) -> bool {
        self.all[row].0 == self.own
    }
}
