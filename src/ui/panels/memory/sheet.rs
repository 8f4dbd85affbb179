//! A grid of text with fixed headers. It scrolls by itself, since egui's 32-bit offsets skip
//! rows once there are a million.

use egui::{Align2, Color32, EventFilter, Key, Rect, Response, Role, Sense, Stroke, StrokeKind};
use egui::{Ui, WidgetInfo, pos2, vec2};

use crate::ui::theme::{self, GAP, LINE_HEIGHT, RADIUS, palette};

const BAR: f32 = 8.0;

pub struct Cell {
    pub text: String,
    pub color: Color32,
    pub is_marked: bool,
    pub is_selected: bool,
    /// For a screen reader, and on hover.
    pub description: String,
}

pub struct Content<'a> {
    pub name: &'a str,
    /// Columns, then rows, here and below.
    pub size: [usize; 2],
    /// In characters.
    pub cell_width: usize,
    pub column_header: &'a dyn Fn(usize) -> String,
    pub row_header: &'a dyn Fn(usize) -> String,
    /// After the row's last cell.
    pub row_footer: &'a dyn Fn(usize) -> String,
    pub cell: &'a dyn Fn([usize; 2]) -> Option<Cell>,
    pub selected: Option<[usize; 2]>,
    pub must_reveal: bool,
}

#[derive(Default)]
pub struct Sheet {
    /// The first cell in sight.
    scroll: [f64; 2],
}

pub fn character_width(ui: &Ui) -> f32 {
    ui.fonts_mut(|fonts| fonts.glyph_width(&theme::mono_font(), '0'))
}

pub fn column_width(ui: &Ui, characters: usize) -> f32 {
    character_width(ui) * characters as f32 + if characters > 2 { 2.0 * GAP } else { GAP }
}

impl Sheet {
    /// Gives the cell that was clicked, or reached with a key.
    pub fn show(&mut self, ui: &mut Ui, content: Content) -> Option<[usize; 2]> {
        let (p, font) = (palette(ui), theme::mono_font());
        let whole = ui.available_rect_before_wrap();
        let response = ui.interact(whole, ui.scope_id().with(content.name), Sense::click());
        response.widget_info(|| WidgetInfo::labeled(Role::Grid, true, content.name));
        let longest = (content.row_header)(content.size[1] - 1).len();
        let corner = vec2(column_width(ui, longest.max(3)), LINE_HEIGHT + 2.0);
        let body = Rect::from_min_max(whole.min + corner, whole.max - vec2(BAR, 0.0));
        let pitch = vec2(column_width(ui, content.cell_width), LINE_HEIGHT);
        let in_sight = [0, 1].map(|axis| f64::from(body.size()[axis] / pitch[axis]).max(1.0));

        let mut chosen = keys(ui, &response, &content, in_sight[1] as usize);
        let target = chosen.or(content.selected.filter(|_| content.must_reveal));
        let wheel = match ui.rect_contains_pointer(whole) {
            true => ui.input(|input| input.smooth_scroll_delta()),
            false => egui::Vec2::ZERO,
        };
        for (axis, scroll) in self.scroll.iter_mut().enumerate() {
            *scroll -= f64::from(wheel[axis] / pitch[axis]);
            if let Some(at) = target.map(|it| it[axis] as f64) {
                let nearest = scroll.clamp(at + 1.0 - in_sight[axis], at);
                // A jump brings its neighbours along.
                let is_jump = chosen.is_none() && nearest != *scroll;
                *scroll = if is_jump {
                    (at - (in_sight[axis] - 1.0) / 2.0).ceil()
                } else {
                    nearest
                };
            }
            *scroll = scroll.clamp(0.0, (content.size[axis] as f64 - in_sight[axis]).max(0.0));
        }

        let scroll = self.scroll;
        let visible = |axis: usize| {
            let end = (scroll[axis] + in_sight[axis]).ceil() as usize;
            scroll[axis] as usize..end.min(content.size[axis])
        };
        let place = |at: [usize; 2]| {
            let [x, y] = [0, 1].map(|axis| (at[axis] as f64 - scroll[axis]) as f32 * pitch[axis]);
            Rect::from_min_size(body.min + vec2(x, y), pitch)
        };
        let inset = (pitch.x - character_width(ui) * content.cell_width as f32) / 2.0;
        let write = |clip: Rect, x: f32, y: f32, text: String, color| {
            let painter = ui.painter().with_clip_rect(clip);
            painter.text(pos2(x, y), Align2::RIGHT_CENTER, text, font.clone(), color);
        };
        let (top, side) = (whole.with_min_x(body.left()), whole.with_min_y(body.top()));
        for column in visible(0) {
            let (x, y) = (
                place([column, 0]).right() - inset,
                whole.top() + corner.y / 2.0,
            );
            write(top, x, y, (content.column_header)(column), p.faint);
        }
        let painter = ui.painter().with_clip_rect(body);
        for row in visible(1) {
            let end = place([content.size[0], row]).left_center() + vec2(2.0 * GAP, 0.0);
            write(
                side,
                body.left() - GAP,
                end.y,
                (content.row_header)(row),
                p.faint,
            );
            let footer = (content.row_footer)(row);
            painter.text(end, Align2::LEFT_CENTER, footer, font.clone(), p.dim);
            for at in visible(0).map(|column| [column, row]) {
                let (Some(cell), rect) = ((content.cell)(at), place(at)) else {
                    continue;
                };
                let sensed = ui.interact(rect.intersect(body), response.id.with(at), Sense::CLICK);
                sensed.widget_info(|| WidgetInfo::labeled(Role::Cell, true, &cell.description));
                if cell.is_marked || sensed.hovered() {
                    let fill = if cell.is_marked {
                        p.tint(cell.color)
                    } else {
                        p.hover
                    };
                    painter.rect_filled(rect.shrink(1.0), RADIUS, fill);
                }
                if cell.is_selected {
                    let line = Stroke::new(1.0, p.accent);
                    painter.rect(rect, RADIUS, p.selection, line, StrokeKind::Inside);
                }
                write(
                    body,
                    rect.right() - inset,
                    rect.center().y,
                    cell.text,
                    cell.color,
                );
                if sensed.on_hover_text(cell.description).clicked() {
                    chosen = Some(at);
                    response.request_focus();
                }
            }
        }
        let line = Stroke::new(1.0, p.border);
        ui.painter().hline(whole.x_range(), body.top() - 0.5, line);
        ui.painter().vline(body.left() - 0.5, whole.y_range(), line);
        let tracks = [
            body.with_min_y(body.bottom() - BAR),
            side.with_min_x(body.right()),
        ];
        for (axis, track) in tracks.into_iter().enumerate() {
            let count = content.size[axis] as f64;
            scroll_bar(
                ui,
                track,
                axis,
                &mut self.scroll[axis],
                in_sight[axis],
                count,
            );
        }
        chosen
    }
}

fn keys(ui: &Ui, sheet: &Response, content: &Content, page: usize) -> Option<[usize; 2]> {
    if !sheet.has_focus() {
        return None;
    }
    let filter = EventFilter {
        horizontal_arrows: true,
        vertical_arrows: true,
        ..EventFilter::default()
    };
    ui.memory_mut(|memory| memory.set_focus_lock_filter(sheet.id, filter));
    let [column, row] = content.selected.unwrap_or_default();
    let moves = [
        (Key::ArrowLeft, [column.saturating_sub(1), row]),
        (Key::ArrowRight, [column + 1, row]),
        (Key::ArrowUp, [column, row.saturating_sub(1)]),
        (Key::ArrowDown, [column, row + 1]),
        (Key::PageUp, [column, row.saturating_sub(page)]),
        (Key::PageDown, [column, row + page]),
        (Key::Home, [0, 0]),
        (Key::End, content.size),
    ];
    let (_, to) = ui.input(|input| moves.into_iter().find(|it| input.key_pressed(it.0)))?;
    ui.request_repaint();
    Some([0, 1].map(|axis| to[axis].min(content.size[axis] - 1)))
}

fn scroll_bar(ui: &Ui, track: Rect, axis: usize, scroll: &mut f64, in_sight: f64, count: f64) {
    if in_sight >= count {
        return;
    }
    let name = ["Scroll across", "Scroll down"][axis];
    let response = ui.interact(track, ui.scope_id().with(name), Sense::CLICK | Sense::DRAG);
    response.widget_info(|| WidgetInfo::labeled(Role::ScrollBar, true, name));
    let length = (track.size()[axis] * (in_sight / count) as f32).max(3.0 * BAR);
    let room = (track.size()[axis] - length).max(1.0);
    if let Some(pointer) = response.interact_pointer_pos() {
        let part = (pointer[axis] - track.min[axis] - length / 2.0) / room;
        *scroll = f64::from(part.clamp(0.0, 1.0)) * (count - in_sight);
        ui.request_repaint();
    }
    let mut thumb = track;
    thumb.min[axis] += room * (*scroll / (count - in_sight)) as f32;
    thumb.max[axis] = thumb.min[axis] + length;
    let p = palette(ui);
    let color = if response.hovered() || response.dragged() {
        p.dim
    } else {
        p.faint
    };
    ui.painter().rect_filled(thumb.shrink(2.0), RADIUS, color);
}
