//! Sharing out a line: columns of text, and controls that are laid out from the right.

use egui::{Align, Label, Layout, Response, Ui, UiBuilder, WidgetText, vec2};

use crate::ui::theme::{CONTROL_HEIGHT, ROW_HEIGHT};

/// Takes exactly `width`, or what is left, whatever `content` needs.
pub fn cell<R>(ui: &mut Ui, width: f32, align: Align, content: impl FnOnce(&mut Ui) -> R) -> R {
    let (_, rect) = ui.allocate_space(vec2(width.min(ui.available_width()).max(0.0), ROW_HEIGHT));
    let layout = match align {
        Align::Max => Layout::right_to_left(Align::Center),
        _ => Layout::left_to_right(Align::Center),
    };
    let mut inner = ui.new_child(UiBuilder::new().max_rect(rect).layout(layout));
    inner.shrink_clip_rect(rect);
    content(&mut inner)
}

/// One control high. What is added last gets the width that is left.
pub fn line_from_right<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    let size = vec2(ui.available_width(), CONTROL_HEIGHT);
    let layout = Layout::right_to_left(Align::Center);
    ui.allocate_ui_with_layout(size, layout, content).inner
}

/// Text that is cut short shows whole on hover.
pub fn text_cell(ui: &mut Ui, width: f32, align: Align, text: impl Into<WidgetText>) -> Response {
    let label = Label::new(text).truncate().selectable(false);
    cell(ui, width, align, |ui| ui.add(label))
}
