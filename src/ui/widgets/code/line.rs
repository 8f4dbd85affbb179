//! One visible line: its coloured text, and what is drawn after it.

use std::ops::Range;
use std::sync::Arc;

use egui::text::{CharIndex, LayoutJob, TextFormat};
use egui::{
    Align2, Color32, CursorIcon, FontId, Galley, Id, Painter, Pos2, Rect, Role, Sense, Shape, Ui,
    WidgetInfo, pos2, vec2,
};

use super::gutter::{InlineValue, LineMarks};
use crate::engine::sources::{Document, Position, TokenKind};
use crate::ui::theme::{self, GAP, GAP_LARGE, GAP_SMALL, LINE_HEIGHT, Palette, RADIUS, palette};
use crate::ui::widgets::shorten;

/// Of one value at the end of a line. The whole of it is a hover away.
const MAX_VALUE_CHARS: usize = 40;

pub(super) struct Line {
    /// From 0.
    pub index: usize,
    /// Of its text.
    pub rect: Rect,
    galley: Arc<Galley>,
    /// For each drawn character the byte that it comes from, then the line's length.
    bytes: Vec<usize>,
}

fn width_at(character: char, column: usize) -> usize {
    match character {
        '\t' => Document::TAB_WIDTH - column % Document::TAB_WIDTH,
        _ => 1,
    }
}

/// Each character's byte and first column.
pub(super) fn columns(text: &str) -> impl Iterator<Item = (usize, usize)> {
    let characters = text.char_indices().chain([(text.len(), ' ')]);
    characters.scan(0, |column, (byte, character)| {
        let start = *column;
        *column += width_at(character, start);
        Some((byte, start))
    })
}

pub(super) fn column_of(text: &str, byte: usize) -> usize {
    let before = columns(text).take_while(|(start, _)| *start <= byte);
    before.last().map_or(0, |(_, column)| column)
}

fn color_of(kind: TokenKind, p: &Palette) -> Color32 {
    match kind {
        TokenKind::Name => p.text,
        TokenKind::Function => p.syntax.function,
        TokenKind::Keyword => p.syntax.keyword,
        TokenKind::Type => p.syntax.type_name,
        TokenKind::Cuda | TokenKind::Builtin => p.syntax.cuda,
        TokenKind::Number => p.syntax.number,
        TokenKind::String => p.syntax.string,
        TokenKind::Comment => p.syntax.comment,
        TokenKind::Preprocessor => p.syntax.preprocessor,
        TokenKind::Punctuation => p.syntax.punctuation,
    }
}

impl Line {
    pub fn new(ui: &Ui, document: &Document, index: usize, left_top: Pos2) -> Self {
        let (p, text) = (palette(ui), document.shown_line(index));
        let mut job = LayoutJob {
            keep_trailing_whitespace: true,
            ..LayoutJob::default()
        };
        let mut bytes = Vec::new();
        let mut start = 0;
        let tokens = document.tokens(index).into_iter();
        let runs = tokens.map(|token| (token.bytes.end, color_of(token.kind, p)));
        for (end, color) in runs.chain([(text.len(), p.text)]) {
            let mut run = String::new();
            for (at, character) in text[start..end].char_indices() {
                for _ in 0..width_at(character, bytes.len()) {
                    run.push(if character.is_control() {
                        ' '
                    } else {
                        character
                    });
                    bytes.push(start + at);
                }
            }
            job.append(&run, 0.0, TextFormat::simple(theme::mono_font(), color));
            start = end;
        }
        bytes.push(text.len());
        if text.len() < document.line(index).len() {
            job.append(
                " … cut short",
                0.0,
                TextFormat::simple(theme::mono_font(), p.faint),
            );
        }
        let galley = ui.painter().layout_job(job);
        Self {
            index,
            rect: Rect::from_min_size(left_top, vec2(galley.size().x, LINE_HEIGHT)),
            galley,
            bytes,
        }
    }

    pub fn paint(&self, painter: &Painter, color: Color32) {
        let drop = (LINE_HEIGHT - self.galley.size().y) / 2.0;
        painter.galley(self.rect.min + vec2(0.0, drop), self.galley.clone(), color);
    }

    fn x_of(&self, byte: usize) -> f32 {
        let index = self.bytes.partition_point(|&start| start < byte);
        let row = self.galley.rows.first();
        self.rect.left() + row.map_or(0.0, |row| row.x_offset(CharIndex(index)))
    }

    pub fn rect_of(&self, bytes: Range<usize>) -> Rect {
        Rect::from_x_y_ranges(
            self.x_of(bytes.start)..=self.x_of(bytes.end),
            self.rect.y_range(),
        )
    }

    /// What lies on this line of a range, with a little more for a line end.
    pub fn part_of(&self, range: &Range<Position>) -> Option<Rect> {
        let (start, end) = (range.start, range.end);
        if range.is_empty() || !(start.line..=end.line).contains(&self.index) {
            return None;
        }
        let from = if start.line == self.index {
            start.byte
        } else {
            0
        };
        Some(match end.line == self.index {
            true => self.rect_of(from..end.byte),
            false => self
                .rect_of(from..from)
                .with_max_x(self.rect.right() + GAP_SMALL),
        })
    }

    /// The gap between characters that is nearest to `x`.
    pub fn position_at(&self, x: f32) -> Position {
        let row = self.galley.rows.first();
        let index = row.map_or(0, |row| row.char_at(x - self.rect.left()).0);
        Position {
            line: self.index,
            byte: self.bytes[index.min(self.bytes.len() - 1)],
        }
    }

    pub fn character_at(&self, pointer: Pos2) -> Option<Position> {
        self.rect.contains(pointer).then(|| {
            let after = self
                .bytes
                .partition_point(|&byte| self.x_of(byte) <= pointer.x);
            Position {
                line: self.index,
                byte: self.bytes[after.saturating_sub(1)],
            }
        })
    }

    /// Returns whether the note was clicked, and the width that the line needs with its marks.
    pub fn show_marks(&self, ui: &Ui, id: Id, body: Rect, marks: &LineMarks) -> (bool, f32) {
        let p = palette(ui);
        let id = id.with(self.index);
        let mut free = body;
        let mut clicked = false;
        if let Some(note) = &marks.note {
            let color = if marks.has_fault || marks.arrow == Some(super::gutter::Arrow::Fault) {
                p.error
            } else {
                p.gpu
            };
            let galley = (ui.painter()).layout_no_wrap(note.clone(), theme::small_font(), color);
            let size = vec2(galley.size().x + 12.0, LINE_HEIGHT - 3.0);
            let right = pos2(body.right() - 14.0, self.rect.center().y);
            let rect = Align2::RIGHT_CENTER.anchor_size(right, size);
            let response = ui.interact(rect, id.with("note"), Sense::CLICK);
            let name = || format!("{note} on line {}", self.index + 1);
            response.widget_info(|| WidgetInfo::labeled(Role::Button, true, name()));
            let strength = if response.hovered() { 0.28 } else { 0.15 };
            ui.painter()
                .rect_filled(rect, RADIUS, p.panel.lerp_to_gamma(color, strength));
            ui.painter()
                .galley(rect.center() - galley.size() / 2.0, galley, color);
            clicked = response.on_hover_cursor(CursorIcon::PointingHand).clicked();
            free.max.x = rect.left() - GAP;
        }

        let end = self.show_chips(ui, id, free, marks);
        (
            clicked,
            end - self.rect.left() + body.width() - free.width(),
        )
    }

    /// Returns where they end.
    fn show_chips(&self, ui: &Ui, id: Id, free: Rect, marks: &LineMarks) -> f32 {
        let (p, painter) = (palette(ui), ui.painter_at(free));
        let number = self.index + 1;
        let mut x = self.rect.right() + GAP_LARGE;
        let mut chip = |job: LayoutJob, fill: Color32, name: String, may_be_cut: bool| {
            let galley = painter.layout_job(job);
            let size = vec2(galley.size().x + 10.0, LINE_HEIGHT - 3.0);
            let rect = Rect::from_min_size(pos2(x, self.rect.top() + 1.5), size);
            x = rect.right() + GAP_SMALL;
            if may_be_cut || rect.right() <= free.right() {
                painter.rect_filled(rect, RADIUS, fill);
                painter.galley(rect.center() - galley.size() / 2.0, galley, p.dim);
            } else {
                let font = theme::small_font();
                painter.text(rect.left_center(), Align2::LEFT_CENTER, "…", font, p.dim);
            }
            let response = ui.interact(rect, id.with(&name), Sense::hover());
            response.widget_info(|| WidgetInfo::labeled(Role::Note, true, &name));
        };
        for InlineValue {
            name,
            value,
            is_changed,
            is_stale,
        } in &marks.values
        {
            let color = match (is_stale, is_changed) {
                (true, _) => p.faint,
                (false, true) => p.changed,
                (false, false) => p.text,
            };
            let format = |color| TextFormat::simple(FontId::monospace(11.0), color);
            let mut job = LayoutJob::single_section(name.clone(), format(p.dim));
            job.append("=", 3.0, format(p.faint));
            job.append(&shorten(value, MAX_VALUE_CHARS), 3.0, format(color));
            // Cut off by the edge, 821 would read as 82.
            chip(
                job,
                p.hover,
                format!("On line {number}, {name} is {value}"),
                false,
            );
        }
        for text in &marks.recomputed {
            let format = TextFormat {
                italics: true,
                ..TextFormat::simple(FontId::monospace(11.0), p.recomputed)
            };
            let name = format!("On line {number}, recomputed: {text}");
            chip(
                LayoutJob::single_section(text.clone(), format),
                p.tint(p.recomputed),
                name,
                false,
            );
        }
        if let Some((severity, message)) = &marks.problem {
            let color = severity.color(p);
            let job = LayoutJob::simple_singleline(message.clone(), theme::small_font(), color);
            chip(
                job,
                p.tint(color),
                format!("On line {number}: {message}"),
                true,
            );
            painter.add(self.squiggle(color));
        }
        x
    }

    fn squiggle(&self, color: Color32) -> Shape {
        let text = self.galley.text();
        let indent = text.chars().take_while(|c| c.is_whitespace()).count();
        let left = self.x_of(self.bytes[indent.min(self.bytes.len() - 1)]);
        let steps = ((self.rect.right() - left) / 2.5) as usize;
        let point = |step: usize| {
            let lift = 0.5 + (step % 2) as f32 * 2.0;
            pos2(left + step as f32 * 2.5, self.rect.bottom() - lift)
        };
        Shape::line((0..=steps).map(point).collect(), (1.0, color))
    }
}
