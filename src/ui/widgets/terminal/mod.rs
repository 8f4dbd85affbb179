//! A terminal's screen: colours, cursor, scrollback, selection and typing.

mod keys;
mod paint;
mod screen;

use egui::{
    Context, CursorIcon, Event, EventFilter, Id, Key, Rect, Response, Role, Sense, Ui,
    ViewportCommand, WidgetInfo, vec2,
};
use vt100::{Parser, Screen};

use super::menu_item;
use crate::ui::theme::{self, GAP, GAP_SMALL, palette};
use paint::Grid;
use screen::Cell;

const ROW_HEIGHT: f32 = 17.0;
const SCROLLBAR_WIDTH: f32 = 10.0;

#[derive(Default)]
pub struct TerminalView {
    /// Where the drag began, and where it is.
    selection: Option<(Cell, Cell)>,
    /// Scrolling that has not yet come to a whole row.
    wheel: f32,
}

fn id() -> Id {
    Id::unique("terminal")
}

/// While it has, Ctrl and a letter belong to the program, not to the window's shortcuts.
pub fn terminal_has_focus(ctx: &Context) -> bool {
    ctx.memory(|memory| memory.has_focus(id()))
}

impl TerminalView {
    /// Fills the rest of `ui`, and fits `parser` to it. `is_live`: a program reads what is typed.
    /// Returns what was typed for it.
    pub fn show(&mut self, ui: &mut Ui, parser: &mut Parser, is_live: bool) -> Vec<u8> {
        let (_, outer) = ui.allocate_space(ui.available_size());
        let (body, bar) = outer.split_left_right_at_x(outer.right() - SCROLLBAR_WIDTH);
        let inner = body
            .with_min_x(body.left() + GAP)
            .shrink2(vec2(0.0, GAP_SMALL));
        let column = ui.fonts_mut(|fonts| fonts.glyph_width(&theme::mono_font(), '0'));
        let grid = Grid {
            origin: inner.min,
            cell: vec2(column, ROW_HEIGHT),
        };
        let fitting = inner.size() / grid.cell;
        let size = ((fitting.y as u16).max(2), (fitting.x as u16).max(20));
        if screen::resize(parser, size) {
            self.selection = None;
        }

        let screen = parser.screen_mut();
        let response = ui.interact(body, id(), Sense::click_and_drag());
        self.pointer(ui, &response, screen, grid);
        scrollbar(ui, bar, screen);
        let typed = match response.has_focus() {
            true => self.keyboard(ui, screen),
            false => Vec::new(),
        };
        self.menu(&response, parser, is_live);

        let screen = parser.screen();
        response.widget_info(|| WidgetInfo {
            current_text_value: Some(screen.contents()),
            ..WidgetInfo::labeled(Role::Terminal, true, "Program terminal")
        });
        let painter = ui.painter_at(body);
        paint::cells(&painter, screen, grid, self.selected());
        if is_live {
            paint::cursor(&painter, screen, grid, response.has_focus());
        }
        response.on_hover_cursor(CursorIcon::Text);
        typed
    }

    fn selected(&self) -> Option<(Cell, Cell)> {
        let (a, b) = self.selection.filter(|(a, b)| a != b)?;
        Some((a.min(b), a.max(b)))
    }

    fn pointer(&mut self, ui: &Ui, response: &Response, screen: &mut Screen, grid: Grid) {
        if response.contains_pointer() {
            self.wheel += ui.input(|input| input.smooth_scroll_delta().y) / ROW_HEIGHT;
            screen::scroll(screen, self.wheel as isize);
            self.wheel = self.wheel.fract();
        }
        let Some(pointer) = response.interact_pointer_pos() else {
            return;
        };
        response.request_focus();
        let is_dragged = response.dragged_by(egui::PointerButton::Primary);
        let beyond = response.rect.clamp(pointer).y - pointer.y;
        if is_dragged && beyond != 0.0 {
            screen::scroll(screen, beyond.signum() as isize);
            ui.request_repaint();
        }
        let at = (pointer - grid.origin) / grid.cell;
        let cell = Cell::shown_at(screen, at.y as u16, at.x.round() as u16);
        if response.double_clicked() {
            self.selection = Some(screen::word_at(screen, at.y as u16, at.x as u16));
        } else if ui.input(|input| input.pointer.primary_pressed()) {
            self.selection = Some((cell, cell));
        } else if let Some((_, head)) = self.selection.as_mut().filter(|_| is_dragged) {
            *head = cell;
        }
    }

    fn keyboard(&mut self, ui: &Ui, screen: &mut Screen) -> Vec<u8> {
        super::focus::keep_tab(ui, id());
        let filter = EventFilter {
            tab: true,
            horizontal_arrows: true,
            vertical_arrows: true,
            escape: true,
        };
        ui.memory_mut(|memory| memory.set_focus_lock_filter(id(), filter));
        let page = screen.size().0.get() as isize;
        let mut typed = Vec::new();
        for event in ui.input(|input| input.events.clone()) {
            let shifted = super::focus::pressed_key(&event).filter(|(_, held)| held.shift);
            let shifted = shifted.map(|(key, held)| (key, held.ctrl));
            match (&event, shifted) {
                (Event::Copy, _) if self.selected().is_some() => self.copy(ui, screen),
                (_, Some((Key::C, true))) => self.copy(ui, screen),
                (_, Some((Key::V, true))) => ui.send_viewport_cmd(ViewportCommand::RequestPaste),
                (_, Some((Key::PageUp, _))) => screen::scroll(screen, page),
                (_, Some((Key::PageDown, _))) => screen::scroll(screen, -page),
                _ => typed.extend(keys::bytes(&event, screen).into_bytes()),
            }
        }
        if !typed.is_empty() {
            screen.set_scrollback(0);
            self.selection = None;
        }
        typed
    }

    fn copy(&mut self, ctx: &Context, screen: &mut Screen) {
        if let Some((start, end)) = self.selected() {
            ctx.copy_text(screen::text_between(screen, start, end));
            // The next Ctrl+C interrupts the program.
            self.selection = None;
        }
    }

    fn menu(&mut self, response: &Response, parser: &mut Parser, is_live: bool) {
        response.context_menu(|ui| {
            if menu_item(ui, self.selected().is_some(), "Copy", "Ctrl+Shift+C") {
                self.copy(ui, parser.screen_mut());
            }
            if menu_item(ui, true, "Copy all", "") {
                ui.copy_text(screen::all_text(parser.screen_mut()));
            }
            if menu_item(ui, is_live, "Paste", "Ctrl+Shift+V") {
                response.request_focus();
                ui.send_viewport_cmd(ViewportCommand::RequestPaste);
            }
            if menu_item(ui, true, "Clear", "") {
                parser.process(b"\x1b[H\x1b[2J\x1b[3J");
                self.selection = None;
            }
        });
    }
}

fn scrollbar(ui: &Ui, track: Rect, screen: &mut Screen) {
    let (history, rows) = (
        screen.scrollback_len() as f32,
        f32::from(screen.size().0.get()),
    );
    if history == 0.0 {
        return;
    }
    let length = (track.height() * rows / (history + rows)).max(24.0);
    let travel = (track.height() - length).max(1.0);
    let response = ui.interact(track, id().with("bar"), Sense::DRAG);
    response.widget_info(|| WidgetInfo::labeled(Role::ScrollBar, true, "Terminal scrollback"));
    if let Some(pointer) = response.interact_pointer_pos() {
        let up = (track.bottom() - length / 2.0 - pointer.y) / travel;
        screen.set_scrollback((up * history).round() as usize);
    }
    let bottom = track.bottom() - travel * screen.scrollback() as f32 / history;
    let handle = Rect::from_x_y_ranges(track.x_range(), bottom - length..=bottom);
    let strength = if response.hovered() { 0.9 } else { 0.45 };
    let color = palette(ui).faint.gamma_multiply(strength);
    ui.painter().rect_filled(handle.shrink(3.0), 2, color);
}
