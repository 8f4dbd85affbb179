//! A read-only view of a source file, with a debugger's marks. A frame costs what is visible.

mod caret;
mod find;
mod gutter;
mod line;

use std::ops::Range;

use egui::{
    CursorIcon, Id, Rect, Response, Role, ScrollArea, Sense, Ui, Vec2, WidgetInfo, pos2, vec2,
};

pub use find::Find;
pub use gutter::{Arrow, InlineValue, LineMarks, Marker, paint_marker};

use crate::engine::sources::{Document, Position};
use crate::ui::theme::{self, GAP, LINE_HEIGHT, palette};
use caret::Caret;
use line::Line;

const TOP_MARGIN: f32 = 4.0;

/// The cursor and the scrolling of one open file. Its lines count from 1.
#[derive(Default)]
pub struct CodeView {
    caret: Caret,
    reveal: Option<Reveal>,
    offset: Vec2,
    /// Where it was last drawn. egui keeps a scroll offset for each place in the dock.
    place: Option<Id>,
    /// Of the view, in the last frame.
    height: f32,
    wants_focus: bool,
    /// A dialog has been open, and nothing has had the keyboard back.
    is_after_dialog: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Reveal {
    /// Scrolls as little as it takes.
    Edge,
    /// Scrolls to the middle, unless the cursor is well in view.
    Middle,
}

pub struct CodeResponse {
    pub text: Response,
    /// Of each visible line. Its accessible name is "Line 33".
    pub gutter: Vec<(u32, Response)>,
    pub clicked_note: Option<u32>,
    /// The character under the pointer.
    pub hovered: Option<Position>,
    lines: Vec<Line>,
}

impl CodeResponse {
    /// Where some bytes of a line are drawn. `index` counts from 0.
    pub fn rect_of(&self, index: usize, bytes: Range<usize>) -> Option<Rect> {
        let line = self.lines.iter().find(|line| line.index == index)?;
        Some(line.rect_of(bytes))
    }
}

impl CodeView {
    /// With the cursor on one line, and another at the top.
    pub fn at(line: u32, top: u32) -> Self {
        let mut view = Self::default();
        view.go_to(line);
        (view.reveal, view.offset.y) = (None, top.saturating_sub(1) as f32 * LINE_HEIGHT);
        view
    }

    pub fn top_line(&self) -> u32 {
        (self.offset.y / LINE_HEIGHT).round() as u32 + 1
    }

    pub fn cursor_line(&self) -> u32 {
        self.caret.head.line as u32 + 1
    }

    pub fn go_to(&mut self, line: u32) {
        let line = line.saturating_sub(1) as usize;
        self.select(Position { line, byte: 0 }..Position { line, byte: 0 });
    }

    pub fn select(&mut self, range: Range<Position>) {
        self.caret = Caret::over(range);
        self.reveal = Some(Reveal::Middle);
    }

    pub fn selection(&self) -> Range<Position> {
        self.caret.range()
    }

    pub fn focus(&mut self) {
        self.wants_focus = true;
    }

    /// Fills the rest of `ui`. `found` is sorted. `marks` is asked for the visible lines only.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        id: Id,
        document: &Document,
        found: &[Range<Position>],
        mut marks: impl FnMut(u32) -> LineMarks,
    ) -> CodeResponse {
        self.caret.clamp(document);
        let outer = ui.available_rect_before_wrap();
        let column = ui.fonts_mut(|fonts| fonts.glyph_width(&theme::mono_font(), '0'));
        let gutter_width = gutter::width(document.line_count(), column);
        let page = vec2(outer.width() - gutter_width, outer.height());
        if ui.memory(|memory| memory.has_focus(id))
            && self
                .caret
                .keyboard(ui, id, document, (page.y / LINE_HEIGHT) as usize)
        {
            self.reveal = Some(Reveal::Edge);
        }

        // A banner that appears above must not push the line out of sight.
        let depth = self.caret.head.line as f32 * LINE_HEIGHT - self.offset.y;
        let before = std::mem::replace(&mut self.height, page.y);
        if page.y < before && (0.0..before).contains(&depth) {
            self.reveal.get_or_insert(Reveal::Middle);
        }

        let mut area = ScrollArea::both().id_salt(id).auto_shrink(false);
        if self.place.replace(ui.scope_id()) != Some(ui.scope_id()) {
            let end = (height_of(document) - page.y).max(0.0);
            area = area.scroll_offset(vec2(self.offset.x, self.offset.y.min(end)));
        }
        if let Some(reveal) = self.reveal.take() {
            area = area.scroll_offset(self.offset_for(reveal, document, page, column));
        }
        let shown = area.show_viewport(ui, |ui, viewport| {
            let mut width = document.columns as f32 * column;
            self.offset = viewport.min.to_vec2();
            let (gutter, body) = outer.split_left_right_at_x(outer.left() + gutter_width);
            let lines = self.lay_out(ui, document, body);
            let mut response = self.interact(ui, id, document, body, lines);
            for line in &response.lines {
                let number = line.index as u32 + 1;
                let marks = marks(number);
                let row = Rect::from_x_y_ranges(outer.x_range(), line.rect.y_range());
                let is_cursor = line.index == self.caret.head.line;
                self.paint_behind(ui, row, is_cursor, marks.arrow);
                let place = row.with_max_x(gutter.right());
                let cell = gutter::show(ui, id, place, number, is_cursor, &marks);
                response.gutter.push((number, cell));
                self.paint_text(ui, body, line, found, response.text.has_focus());
                let (is_clicked, needed) = line.show_marks(ui, id, body, &marks);
                response.clicked_note = response.clicked_note.or(is_clicked.then_some(number));
                width = width.max(needed);
            }
            ui.set_min_size(vec2(gutter_width + width + GAP, height_of(document)));
            response
        });
        shown.inner
    }

    fn offset_for(&self, reveal: Reveal, document: &Document, page: Vec2, column: f32) -> Vec2 {
        let head = self.caret.head;
        let x = line::column_of(document.shown_line(head.line), head.byte) as f32 * column;
        let y = head.line as f32 * LINE_HEIGHT;
        let nearest = |offset: f32, at: f32, before: f32, after: f32, length: f32| {
            offset.max(at + after - length).min(at - before).max(0.0)
        };
        let margin = match reveal {
            Reveal::Edge => 0.0,
            Reveal::Middle => (2.0 * LINE_HEIGHT).min(page.y / 4.0),
        };
        let below = margin + LINE_HEIGHT + 2.0 * TOP_MARGIN;
        let mut top = nearest(self.offset.y, y, margin, below, page.y);
        if reveal == Reveal::Middle && top != self.offset.y {
            top = (y - page.y * 0.4).max(0.0);
        }
        let end = height_of(document) - page.y;
        let left = nearest(self.offset.x, x, 4.0 * GAP, 4.0 * GAP, page.x);
        vec2(left, top.min(end).max(0.0).round())
    }

    fn lay_out(&self, ui: &Ui, document: &Document, body: Rect) -> Vec<Line> {
        // Far down a long file, an f32 no longer holds a position to the pixel.
        let (scrolled, height) = (
            f64::from(self.offset.y - TOP_MARGIN),
            f64::from(LINE_HEIGHT),
        );
        let first = (scrolled / height) as usize;
        let end = ((scrolled + f64::from(body.height())) / height).ceil() as usize;
        let line = |index: usize| {
            let top = body.top() + (index as f64 * height - scrolled) as f32;
            Line::new(
                ui,
                document,
                index,
                pos2(body.left() + 2.0 - self.offset.x, top),
            )
        };
        (first..end.min(document.line_count())).map(line).collect()
    }

    fn interact(
        &mut self,
        ui: &Ui,
        id: Id,
        document: &Document,
        body: Rect,
        lines: Vec<Line>,
    ) -> CodeResponse {
        let text = ui.interact(body, id, Sense::click_and_drag());
        text.widget_info(|| {
            let visible: Vec<_> = lines
                .iter()
                .map(|line| document.shown_line(line.index))
                .collect();
            WidgetInfo {
                current_text_value: Some(visible.join("\n")),
                ..WidgetInfo::labeled(Role::Document, true, "Source code")
            }
        });
        let pressed =
            text.is_pointer_button_down_on() || text.clicked() || text.secondary_clicked();
        let (has_dialog, focused) = ui.memory(|it| (it.top_modal_layer().is_some(), it.focused()));
        self.is_after_dialog |= has_dialog;
        if !has_dialog && focused.is_none() {
            self.wants_focus |= std::mem::take(&mut self.is_after_dialog);
        }
        if std::mem::take(&mut self.wants_focus) || pressed {
            text.request_focus();
        }
        if let Some(pointer) = text.interact_pointer_pos() {
            let line = lines.iter().find(|line| pointer.y < line.rect.bottom());
            if let Some(line) = line.or(lines.last()) {
                let at = line.position_at(pointer.x);
                self.caret.pointer(&text, document, at);
            }
            if text.dragged() && !body.contains(pointer) {
                ui.scroll_with_delta((body.clamp(pointer) - pointer) * 0.5);
                ui.request_repaint();
            }
        }
        let pointer = text.hover_pos().filter(|_| !text.dragged());
        CodeResponse {
            hovered: pointer.and_then(|at| lines.iter().find_map(|line| line.character_at(at))),
            text: text.on_hover_cursor(CursorIcon::Text),
            gutter: Vec::new(),
            clicked_note: None,
            lines,
        }
    }

    fn paint_behind(&self, ui: &Ui, row: Rect, is_cursor: bool, arrow: Option<Arrow>) {
        let p = palette(ui);
        let fill = match arrow {
            Some(Arrow::Current) => p.current_line,
            Some(Arrow::Stepping) => p.current_line.gamma_multiply(0.6),
            Some(Arrow::Caller) => p.caller_line,
            Some(Arrow::Past) => p.recomputed.gamma_multiply(0.12),
            Some(Arrow::Fault) => p.fault_line,
            None if is_cursor && self.selection().is_empty() => p.hover.gamma_multiply(0.7),
            None => return,
        };
        ui.painter().rect_filled(row, 0, fill);
    }

    fn paint_text(
        &self,
        ui: &Ui,
        body: Rect,
        line: &Line,
        found: &[Range<Position>],
        focused: bool,
    ) {
        let (p, painter) = (palette(ui), ui.painter_at(body));
        let first = found.partition_point(|range| range.end.line < line.index);
        let matches = found[first..].iter().map_while(|range| line.part_of(range));
        for rect in matches.take_while(|rect| rect.left() < line.rect.right()) {
            painter.rect_filled(rect, 2, p.current.gamma_multiply(0.26));
        }
        if let Some(rect) = line.part_of(&self.selection()) {
            painter.rect_filled(rect, 0, p.selection.gamma_multiply(1.4));
        }
        line.paint(&painter, p.text);
        let head = self.caret.head;
        if focused && head.line == line.index {
            let x = line.rect_of(head.byte..head.byte).left();
            painter.vline(
                x,
                line.rect.y_range().shrink(1.0),
                ui.visuals().text_cursor.stroke,
            );
        }
    }
}

fn height_of(document: &Document) -> f32 {
    (document.line_count() + 2) as f32 * LINE_HEIGHT
}
