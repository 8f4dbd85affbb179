//! The keyboard's focus: where Tab takes it, and how it is shown.

use egui::text::{CCursor, CCursorRange};
use egui::{
    Context, Event, FocusDirection, Id, Key, LayerId, Modifiers, Popup, Rect, Response, StrokeKind,
    TextEdit, Ui, WidgetRect,
};

use crate::ui::theme::{CONTROL_HEIGHT, RADIUS, palette};

#[derive(Clone, Copy, Default)]
struct State {
    /// The widget that uses Tab itself.
    keeps_tab: Option<Id>,
    /// Where Tab last went, until the next click.
    ringed: Option<Id>,
    /// Nothing has been typed since, so the next Tab goes on too.
    is_passing: bool,
}

fn with_state<R>(ctx: &Context, change: impl FnOnce(&mut State) -> R) -> R {
    ctx.data_mut(|data| change(data.get_temp_mut_or_default(Id::unique("focus"))))
}

/// The key that went down, if that is the event.
pub fn pressed_key(event: &Event) -> Option<(Key, Modifiers)> {
    match *event {
        Event::Key {
            key,
            pressed: true,
            modifiers,
            ..
        } => Some((key, modifiers)),
        _ => None,
    }
}

/// Call it while the widget has the focus. Shift+Tab still leaves it.
pub fn keep_tab(ctx: &Context, id: Id) {
    with_state(ctx, |state| state.keeps_tab = Some(id));
}

/// egui's Tab follows the order in which widgets are added, and a line that is filled from the
/// right adds them backwards. Call this before any is added.
pub fn tab_in_reading_order(ctx: &Context) {
    let (focused, modal) = ctx.memory(|memory| (memory.focused(), memory.top_modal_layer()));
    let is_clicked = ctx.input(|input| input.pointer.any_pressed());
    let is_typed = ctx.input(|input| input.events.iter().any(|it| matches!(it, Event::Text(_))));
    let is_kept = with_state(ctx, |state| {
        state
            .ringed
            .take_if(|it| is_clicked || Some(*it) != focused);
        state.is_passing &= !is_typed && state.ringed.is_some();
        focused.is_some() && focused == state.keeps_tab && !state.is_passing
    });
    let is_tab = ctx.input(|input| input.key_pressed(Key::Tab) && !input.modifiers.command);
    if !is_tab || Popup::is_any_open(ctx) {
        return;
    }
    let pressed = |modifiers| ctx.input_mut(|input| input.consume_key(modifiers, Key::Tab));
    let is_backwards = pressed(Modifiers::SHIFT);
    if !is_backwards && (is_kept || !pressed(Modifiers::NONE)) {
        return;
    }
    let mut order = ctx.viewport(|viewport| {
        let widgets = &viewport.prev_pass.widgets;
        let layer = modal.or_else(|| Some(widgets.get(focused?)?.layer_id));
        reading_order(widgets.get_layer(layer.unwrap_or(LayerId::background())))
    });
    if is_backwards {
        order.reverse();
    }
    let after = order.iter().position(|&id| Some(id) == focused);
    if let Some(&next) = order.get(after.map_or(0, |at| (at + 1) % order.len())) {
        ctx.memory_mut(|memory| {
            memory.move_focus(FocusDirection::None);
            memory.request_focus(next);
        });
        with_state(ctx, |state| {
            (state.ringed, state.is_passing) = (Some(next), true)
        });
    }
}

fn reading_order<'a>(widgets: impl Iterator<Item = &'a WidgetRect>) -> Vec<Id> {
    let can_focus = |it: &&WidgetRect| it.enabled && it.sense.is_focusable();
    let all: Vec<_> = widgets.filter(can_focus).collect();
    // The dock's splitters, and the bars behind its tabs, can only be dragged.
    let is_handle = |index: usize| {
        let WidgetRect { rect, sense, .. } = all[index];
        let is_bar = rect.height() < 2.0 * CONTROL_HEIGHT
            && (all.get(index + 1)).is_some_and(|next| rect.contains(next.rect.center()));
        sense.senses_drag() && (is_bar || rect.size().min_elem() < CONTROL_HEIGHT / 2.0)
    };
    let controls = (0..all.len()).filter(|&index| !is_handle(index));
    let mut widgets: Vec<_> = controls.map(|index| all[index]).collect();
    let is_one_line = |a: Rect, b: Rect| {
        a.height().max(b.height()) < 2.0 * CONTROL_HEIGHT && a.y_range().contains(b.center().y)
    };
    for line in widgets.chunk_by_mut(|a, b| is_one_line(a.rect, b.rect)) {
        line.sort_by(|a, b| a.rect.left().total_cmp(&b.rect.left()));
    }
    widgets.iter().map(|it| it.id).collect()
}

/// Not through `read_response`, which would take the focus away at a click on another widget.
fn focused(ctx: &Context) -> Option<WidgetRect> {
    let id = ctx.memory(|memory| memory.focused())?;
    ctx.viewport(|it| {
        (it.this_pass
            .widgets
            .get(id)
            .or(it.prev_pass.widgets.get(id)))
        .copied()
    })
}

/// Call it after all widgets. A user of the mouse gets no ring.
pub fn paint_ring(ctx: &Context) {
    let ringed = with_state(ctx, |state| state.ringed);
    if let Some(widget) =
        focused(ctx).filter(|it| Some(it.id) == ringed && it.interact_rect.is_positive())
    {
        let painter = ctx.layer_painter(widget.layer_id);
        let stroke = (1.5, palette(ctx).strong);
        painter.rect_stroke(widget.interact_rect, RADIUS, stroke, StrokeKind::Inside);
    }
}

/// Gives the keyboard to what `ui` has just drawn: its first text field, else its first control.
pub fn enter(ui: &Ui) {
    let controls = ui.viewport(|viewport| {
        let widgets = viewport.this_pass.widgets.get_layer(ui.layer_id());
        let is_inside = |it: &&WidgetRect| {
            it.interact_rect.is_positive() && ui.clip_rect().contains(it.interact_rect.center())
        };
        reading_order(widgets.filter(is_inside))
    });
    let field = (controls.iter()).find(|&&id| TextEdit::load_state(ui, id).is_some());
    if let Some(&id) = field.or(controls.first()) {
        ui.memory_mut(|memory| memory.request_focus(id));
        ui.request_repaint();
    }
}

/// Gives a text field the keyboard, so that typing replaces what it holds.
pub fn select_all(ctx: &Context, field: Id) {
    ctx.memory_mut(|memory| memory.request_focus(field));
    if let Some(mut state) = TextEdit::load_state(ctx, field) {
        // The field cuts it to its text.
        let all = CCursorRange::two(CCursor::new(0), CCursor::new(u32::MAX as usize));
        state.cursor.set_char_range(Some(all));
        state.store(ctx, field);
    }
}

/// Call it after a dialog's content. Once it has opened, the control that the dialog chose has the
/// keyboard, or else its first text field.
pub fn enter_dialog(ui: &Ui) {
    let (id, pass) = (ui.scope_id().with("entered"), ui.cumulative_pass_nr());
    let was_entered = ui
        .data(|data| data.get_temp::<u64>(id))
        .is_some_and(|last| last + 1 >= pass);
    // In its first pass a dialog is only measured.
    if !was_entered && (ui.is_sizing_pass() || !ui.is_enabled()) {
        return;
    }
    ui.data_mut(|data| data.insert_temp(id, pass));
    if was_entered {
        return;
    }
    let controls = ui.viewport(|it| reading_order(it.this_pass.widgets.get_layer(ui.layer_id())));
    let chosen = ui
        .memory(|it| it.focused())
        .filter(|it| controls.contains(it));
    let field = || (controls.iter().copied()).find(|&id| TextEdit::load_state(ui, id).is_some());
    if let Some(id) = chosen.or_else(field) {
        select_all(ui, id);
        ui.request_repaint();
    }
}

/// For the control that a dialog or page starts at.
pub fn take_if_loose(control: &Response) {
    let is_free = control
        .ctx
        .memory(|it| it.allows_interaction(control.layer_id));
    let is_held = focused(&control.ctx).is_some_and(|it| it.layer_id == control.layer_id);
    if is_free && !is_held && !Popup::is_any_open(&control.ctx) {
        control.request_focus();
    }
}

/// Call it at the end of a scroll area's content, so that Tab does not leave the screen.
pub fn scroll_along(ui: &Ui) {
    let is_here =
        |it: &WidgetRect| it.layer_id == ui.layer_id() && ui.min_rect().intersects(it.rect);
    let is_new = |it: &WidgetRect| !ui.memory(|memory| memory.had_focus_last_frame(it.id));
    if let Some(widget) = focused(ui).filter(|it| is_here(it) && is_new(it)) {
        ui.scroll_to_rect(widget.rect, None);
    }
}
