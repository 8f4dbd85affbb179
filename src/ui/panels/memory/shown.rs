//! What the five views share: the array, the selection, and their marks.

use std::sync::Arc;

use egui::{Align2, Color32, Painter, Pos2, Rect, Response, Role, Stroke, Ui, WidgetInfo, vec2};

use crate::model::{ArrayChanges, ArrayData};
use crate::ui::theme::{self, Palette, palette};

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
