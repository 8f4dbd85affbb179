//! The five views, and the selection that they share.

use std::sync::Arc;

use egui::{Align2, Color32, Painter, Pos2, Rect, Response, Role, Stroke, Ui, WidgetInfo, vec2};

use super::heat_map::HeatMap;
use super::sheet::Sheet;
use super::zoom::Zoom;
use super::{histogram, plot, tables};
use crate::engine::arrays::ArrayReader;
use crate::model::{ArrayChanges, ArrayData, ArrayLayout};
use crate::ui::theme::{self, Palette, palette};
use crate::ui::widgets::{self, Icon};

const SMALLEST_PICTURE: f32 = 48.0;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ViewKind {
    #[default]
    Table,
    Hex,
    Plot,
    Histogram,
    HeatMap,
}

impl ViewKind {
    pub const ALL: [Self; 5] = [
        Self::Table,
        Self::Hex,
        Self::Plot,
        Self::Histogram,
        Self::HeatMap,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::Table => "Show as a table",
            Self::Hex => "Show as hex",
            Self::Plot => "Show as a plot",
            Self::Histogram => "Show as a histogram",
            Self::HeatMap => "Show as a heat map",
        }
    }

    pub fn icon(self) -> Icon {
        match self {
            Self::Table => Icon::Table,
            Self::Hex => Icon::Binary,
            Self::Plot => Icon::ChartLine,
            Self::Histogram => Icon::ChartColumn,
            Self::HeatMap => Icon::Flame,
        }
    }
}

pub struct Shown<'a> {
    pub data: &'a Arc<ArrayData>,
    pub changes: Option<&'a Arc<ArrayChanges>>,
}

impl Shown<'_> {
    pub fn has_changed(&self, index: usize) -> bool {
        self.changes.is_some_and(|it| it.has(index))
    }

    /// `[3][5] = 2.5`, with what it was before a change.
    pub fn describe(&self, index: usize) -> String {
        let name = self.data.layout().subscript(index, usize::MAX);
        let changes = self.changes.filter(|it| it.has(index));
        match (
            self.data.text(index),
            changes.and_then(|it| it.before.text(index)),
        ) {
            (None, _) => format!("{name} cannot be read"),
            (Some(text), None) => format!("{name} = {text}"),
            (Some(text), Some(before)) => format!("{name} = {text}, was {before}"),
        }
    }
}

#[derive(Default)]
pub struct Selection {
    pub index: Option<usize>,
    /// The view must bring it into sight.
    must_reveal: bool,
}

impl Selection {
    pub fn go_to(&mut self, index: usize) {
        (self.index, self.must_reveal) = (Some(index), true);
    }

    pub fn must_reveal(&self) -> bool {
        self.must_reveal
    }

    pub fn to_reveal(&self) -> Option<usize> {
        self.index.filter(|_| self.must_reveal)
    }
}

#[derive(Default)]
pub struct Viewer {
    /// The expression and its layout.
    subject: Option<(String, ArrayLayout)>,
    kind: ViewKind,
    pub selection: Selection,
    /// What is typed in "Go to".
    pub destination: String,
    table: Sheet,
    hex: Sheet,
    plot: Zoom,
    heat_map: HeatMap,
}

impl Viewer {
    /// The selection and the zoom last through steps and changes of focus, for one array.
    pub fn follow(&mut self, expression: &str, layout: &ArrayLayout) {
        let subject = Some((expression.to_owned(), layout.clone()));
        if self.subject != subject {
            *self = Self {
                subject,
                ..Self::default()
            };
        }
    }

    pub fn show(&mut self, ui: &mut Ui, kind: ViewKind, shown: &Shown, reader: &mut ArrayReader) {
        let selection = &mut self.selection;
        selection.must_reveal |= std::mem::replace(&mut self.kind, kind) != kind;
        match kind {
            ViewKind::Table => tables::values(ui, &mut self.table, shown, selection),
            ViewKind::Hex => tables::hex(ui, &mut self.hex, shown, selection),
            _ if ui.available_size().min_elem() < SMALLEST_PICTURE => {
                widgets::empty_state(ui, kind.icon(), "Enlarge the panel to see the picture.");
            }
            ViewKind::HeatMap => self.heat_map.show(ui, shown, selection, reader),
            _ if shown.data.summary.finite == 0 => {
                widgets::empty_state(ui, kind.icon(), "No element is a finite number.");
            }
            ViewKind::Plot => plot::show(ui, &mut self.plot, shown, selection, reader),
            ViewKind::Histogram => histogram::show(ui, shown, selection, reader),
        }
        selection.must_reveal = false;
    }
}

/// The colour of a NaN or an infinity, in every view.
pub fn alarm(p: &Palette, is_nan: bool) -> Color32 {
    if is_nan { p.error } else { p.strong }
}

/// Stripes mark memory that could not be read.
pub fn hatch(ui: &Ui, painter: &Painter, rect: Rect) {
    const PITCH: f32 = 7.0;
    let rect = rect.intersect(painter.clip_rect());
    let (painter, line) = (
        painter.with_clip_rect(rect),
        Stroke::new(1.0, palette(ui).faint),
    );
    for step in 0..((rect.width() + rect.height()) / PITCH).ceil() as usize {
        let top = rect.left_top() + vec2(step as f32 * PITCH, 0.0);
        painter.line_segment([top, top + vec2(-rect.height(), rect.height())], line);
    }
}

pub fn axis_label(ui: &Ui, at: Pos2, anchor: Align2, text: String) {
    (ui.painter()).text(at, anchor, text, theme::small_font(), palette(ui).dim);
}

/// What a screen reader says of a picture.
pub fn name_picture(response: &Response, name: &str) {
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, name));
}

pub fn tooltip(response: &Response, text: String) {
    let text = egui::RichText::new(text).font(theme::mono_font());
    (response.clone()).on_hover_ui_at_pointer(|ui| _ = ui.add(egui::Label::new(text).extend()));
}
