//! What a table shows: its columns, its cells and its groups of rows.

use std::cmp::Ordering;

use egui::{Color32, Id, RichText, TextFormat, Ui};

use crate::model::Number;
use crate::text::natural_order;
use crate::ui::past::recomputed;
use crate::ui::theme::{self, Icon, palette};
use crate::ui::widgets::{badge, icon};

/// A table's rows, by index. Only those in view are asked for, unless it is sorted or copied.
pub trait Rows {
    /// Of text in a row.
    const LINES: usize = 1;

    fn columns(&self) -> Vec<Column>;

    fn cell(&self, row: usize, column: usize) -> Cell;

    /// The row's accessible name.
    fn label(&self, row: usize) -> String;

    fn is_selected(&self, _row: usize) -> bool {
        false
    }

    /// Keeps a click, a menu and the keyboard with a row whose index changes.
    fn id(&self, row: usize) -> Id {
        Id::unique(row)
    }

    /// For a cell that is more than its [`Cell`] says.
    fn show_cell(&mut self, ui: &mut Ui, row: usize, column: usize) {
        self.cell(row, column).show(ui, Self::LINES);
    }

    fn show_before_title(&mut self, _ui: &mut Ui, _column: usize) {}

    /// The room under the titles that [`Self::show_subtitle`] fills.
    fn subtitle_height(&self) -> f32 {
        0.0
    }

    fn show_subtitle(&mut self, _ui: &mut Ui, _column: usize) {}

    /// The first items of a row's context menu.
    fn menu(&mut self, _ui: &mut Ui, _row: usize) {}
}

#[derive(Clone, PartialEq)]
pub struct Column {
    /// No two have the same.
    pub title: String,
    /// It begins with a width in this range, by the room there is.
    pub widths: [f32; 2],
    pub is_right_aligned: bool,
    pub sorts_largest_first: bool,
}

impl Column {
    pub fn new(title: impl Into<String>, width: f32) -> Self {
        Self {
            title: title.into(),
            widths: [width; 2],
            is_right_aligned: false,
            sorts_largest_first: false,
        }
    }

    pub fn up_to(mut self, width: f32) -> Self {
        self.widths[1] = width;
        self
    }

    pub fn wide(self) -> Self {
        self.up_to(f32::INFINITY)
    }

    pub fn right(mut self) -> Self {
        self.is_right_aligned = true;
        self
    }

    pub fn largest_first(mut self) -> Self {
        self.sorts_largest_first = true;
        self
    }
}

#[derive(Default)]
pub struct Cell {
    pub text: String,
    /// What it sorts by, in place of its text.
    pub number: Option<Number>,
    /// Its text stands for the lack of a value.
    pub is_absent: bool,
    pub color: Option<Color32>,
    pub is_code: bool,
    pub is_recomputed: bool,
    pub icon: Option<(Icon, Color32)>,
    pub badge: Option<(&'static str, Color32)>,
}

impl Cell {
    pub fn new(text: impl ToString) -> Self {
        Self {
            text: text.to_string(),
            ..Self::default()
        }
    }

    pub fn absent(text: &str) -> Self {
        Self {
            is_absent: true,
            ..Self::new(text)
        }
    }

    /// Empty unless the bits look like a float that a program would hold.
    pub fn float(bits: u32) -> Self {
        let float = f32::from_bits(bits);
        let cell = Self {
            number: Some(Number::Real(float.into())),
            ..Self::new(format!("{float:?}"))
        };
        if float.is_normal() {
            cell
        } else {
            Self::default()
        }
    }

    pub fn recomputed(mut self) -> Self {
        self.is_recomputed = true;
        self
    }

    pub fn code(mut self) -> Self {
        self.is_code = true;
        self
    }

    pub fn color(mut self, color: Color32) -> Self {
        self.color = Some(color);
        self
    }

    pub fn icon(mut self, icon: Icon, color: Color32) -> Self {
        self.icon = Some((icon, color));
        self
    }

    pub fn sorted_as(mut self, number: impl Into<i128>) -> Self {
        self.number = Some(Number::Integer(number.into()));
        self
    }

    pub fn show(self, ui: &mut Ui, lines: usize) {
        let p = palette(ui);
        if let Some((symbol, color)) = self.icon {
            icon(ui, symbol, color);
        }
        if let Some((text, color)) = self.badge {
            badge(ui, text, color);
        }
        if self.text.is_empty() {
            return;
        }
        let font = match self.is_code {
            true => theme::mono_font(),
            false => theme::body_font(),
        };
        let color = (self.color).unwrap_or(if self.is_absent { p.faint } else { p.text });
        if self.is_recomputed {
            ui.label(recomputed(ui, self.text));
        } else if lines == 1 {
            ui.label(RichText::new(self.text).font(font).color(color));
        } else {
            let format = TextFormat::simple(font, color);
            let mut job = egui::text::LayoutJob::single_section(self.text, format);
            job.wrap.max_rows = lines;
            ui.add(egui::Label::new(job).wrap());
        }
    }

    /// Either way, numbers come first, then text, then the cells that have no value.
    pub(super) fn compare(&self, other: &Self, is_descending: bool) -> Ordering {
        let class = |it: &Self| (it.number.is_none(), it.is_absent || it.text.is_empty());
        let order = match self.number.zip(other.number) {
            Some((own, other)) => own.order(&other),
            None => natural_order(&self.text).cmp(&natural_order(&other.text)),
        };
        let order = if is_descending {
            order.reverse()
        } else {
            order
        };
        class(self).cmp(&class(other)).then(order)
    }
}

/// Rows that are sorted among themselves. With a title, they can be folded away under it.
#[derive(Clone, Default)]
pub struct Group {
    pub title: String,
    /// Such as "3 dumps".
    pub detail: String,
    pub icon: Option<(Icon, Color32)>,
    pub tooltip: String,
    pub starts_closed: bool,
    /// Its rows are in the table's order already. Many are too slow to sort in every frame.
    pub is_sorted: bool,
    pub rows: Vec<usize>,
}

impl Group {
    pub fn of(rows: impl IntoIterator<Item = usize>) -> Self {
        Self {
            rows: rows.into_iter().collect(),
            ..Self::default()
        }
    }
}
