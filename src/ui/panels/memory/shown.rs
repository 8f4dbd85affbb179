//! What the five views share: the array, the selection, and their marks.

use std::sync::Arc;

use egui::{Align2, Color32, Painter, Pos2, Rect, Response, Role, Stroke, Ui, WidgetInfo, vec2};

use crate::model::{ArrayChanges, ArrayComparison, ArrayData, ArrayLayout, Element};
use crate::ui::theme::{self, Palette, palette};

const DECADES: f64 = 6.0;

pub struct Shown<'a> {
    /// The array, or its errors.
    pub data: &'a Arc<ArrayData>,
    /// Since the last stop, or against the reference.
    pub changes: Option<&'a Arc<ArrayChanges>>,
    pub comparison: Option<&'a ArrayComparison>,
}

impl Shown<'_> {
    /// The array itself, also while its errors are drawn.
    pub fn array(&self) -> &Arc<ArrayData> {
        self.comparison.map_or(self.data, |it| &it.actual)
    }

    /// For naming elements.
    pub fn layout(&self) -> &ArrayLayout {
        self.array().layout()
    }

    fn is_of_errors(&self) -> bool {
        !Arc::ptr_eq(self.data, self.array())
    }

    /// The value that is of the least interest.
    pub fn usual(&self) -> f64 {
        let mean = self.data.summary.mean.filter(|_| !self.is_of_errors());
        mean.unwrap_or_default()
    }

    /// Errors have a logarithmic scale from this one up, or one wild element would hide the rest.
    pub fn least_error(&self) -> Option<f64> {
        let [low, high] = self.data.summary.range.filter(|_| self.is_of_errors())?;
        (low < high).then_some(high / 10f64.powf(DECADES))
    }

    /// Where a finite value lies on the colour scale, from 0 to 1.
    pub fn shade(&self, value: f64) -> f64 {
        match self.least_error() {
            Some(least) => ((value / least).log10() / DECADES).clamp(0.0, 1.0),
            None => self.data.fraction(value),
        }
    }

    pub fn change_name(&self) -> &'static str {
        if self.comparison.is_some() {
            "differs"
        } else {
            "changed"
        }
    }

    pub fn has_changed(&self, index: usize) -> bool {
        self.changes.is_some_and(|it| it.has(index))
    }

    /// `[3][5] = 2.5`, with what it was before a change.
    pub fn describe(&self, index: usize) -> String {
        let name = self.layout().subscript(index, usize::MAX);
        if let Some(it) = self.comparison
            && let Some(text) = it.actual.text(index)
        {
            return match (it.differences.before.text(index), it.errors.value(index)) {
                (Some(_), Some(0.0)) => format!("{name} = {text}, as expected"),
                (Some(other), Some(error)) => format!(
                    "{name} = {text}, expected {other}, off by {}",
                    Element::rounded(error, 3)
                ),
                _ => format!("{name} = {text}, and the reference cannot be read"),
            };
        }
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
    pub must_reveal: bool,
}

impl Selection {
    pub fn go_to(&mut self, index: usize) {
        (self.index, self.must_reveal) = (Some(index), true);
    }

    pub fn to_reveal(&self) -> Option<usize> {
        self.index.filter(|_| self.must_reveal)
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
