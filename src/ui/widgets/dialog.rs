//! The frame of a modal dialog.

use egui::{Context, Frame, Id, Key, Modal, Modifiers, Response, RichText, ScrollArea, Ui, vec2};

use super::cells::line_from_right;
use super::{Icon, icon_button, primary_button};
use crate::ui::theme::{self, CONTROL_HEIGHT, GAP, GAP_LARGE, palette};

/// Shows `content` under `title`, and returns its result and whether the user dismissed the
/// dialog: by Escape, the "Close dialog" button or `ui.close()`. A stray click outside does not,
/// since it would lose what was typed.
pub fn dialog<R>(
    ctx: &Context,
    title: &str,
    width: f32,
    content: impl FnOnce(&mut Ui) -> R,
) -> (R, bool) {
    let modal = Modal::new(Id::unique(("dialog", title)))
        .backdrop_color(palette(ctx).backdrop)
        .frame(Frame::window(&ctx.global_style()));
    let shown = modal.show(ctx, |ui| {
        ui.set_width(width.min(ctx.content_rect().width() - 4.0 * GAP_LARGE));
        ui.spacing_mut().item_spacing.y = GAP;
        let heading = RichText::new(title).font(theme::strong_font(15.0)).strong();
        let ((), close) = egui::Sides::new().show(
            ui,
            |ui| _ = ui.label(heading),
            |ui| icon_button(ui, Icon::X, "Close dialog"),
        );
        let result = within_window(ui, content);
        super::focus::enter_dialog(ui);
        (result, close.clicked())
    });
    let escaped = shown.is_top_modal
        && !shown.any_popup_open
        && ctx.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Escape));
    let (result, closed) = shown.inner;
    (result, closed || escaped || shown.response.should_close())
}

/// Scrolls, but only where the content was too tall for the window.
fn within_window<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    let id = ui.scope_id().with("height");
    let room = ui.content_rect().height() - 6.0 * GAP_LARGE;
    let (result, height) = if ui.data(|data| data.get_temp::<f32>(id)) > Some(room) {
        let area = ScrollArea::vertical()
            .max_height(room)
            .min_scrolled_height(room);
        let shown = area.show(ui, |ui| {
            let result = content(ui);
            super::focus::scroll_along(ui);
            result
        });
        (shown.inner, shown.content_size.y)
    } else {
        let top = ui.cursor().top();
        (content(ui), ui.min_rect().bottom() - top)
    };
    ui.data_mut(|data| data.insert_temp(id, height));
    result
}

/// A dialog's last line. The first button added is the rightmost.
pub fn dialog_buttons<R>(ui: &mut Ui, buttons: impl FnOnce(&mut Ui) -> R) -> R {
    ui.add_space(GAP);
    line_from_right(ui, |ui| {
        ui.spacing_mut().interact_size = vec2(72.0, CONTROL_HEIGHT);
        buttons(ui)
    })
}

pub fn cancel_button(ui: &mut Ui) -> Response {
    let button = ui.button("Cancel");
    if button.clicked() {
        ui.close();
    }
    button
}

/// A dialog's main button with Cancel beside it. Returns whether the main one was clicked.
pub fn confirm_or_cancel(ui: &mut Ui, verb: &str, is_enabled: bool) -> bool {
    let main = ui.add_enabled(is_enabled, |ui: &mut Ui| primary_button(ui, verb));
    cancel_button(ui);
    main.clicked()
}
