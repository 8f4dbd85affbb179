//! The cursor and the selection, moved by keys and the pointer.

use std::ops::Range;

use egui::{Event, EventFilter, Id, Key, Modifiers, Response, Ui};

use super::line::{column_of, columns};
use crate::engine::sources::{Document, Position};
use crate::text::is_word;
use crate::ui::widgets::focus::pressed_key;

#[derive(Default)]
pub(super) struct Caret {
    /// The end that moves.
    pub head: Position,
    anchor: Position,
    /// Kept while going up and down through shorter lines.
    column: Option<usize>,
}

impl Caret {
    pub fn over(range: Range<Position>) -> Self {
        Self {
            head: range.end,
            anchor: range.start,
            column: None,
        }
    }

    pub fn range(&self) -> Range<Position> {
        self.head.min(self.anchor)..self.head.max(self.anchor)
    }

    /// The file may have been read again, and be shorter.
    pub fn clamp(&mut self, document: &Document) {
        self.head = document.clamp(self.head);
        self.anchor = document.clamp(self.anchor);
    }

    pub fn pointer(&mut self, text: &Response, document: &Document, at: Position) {
        let (primary, secondary, shift) = text.ctx.input(|input| {
            let pointer = &input.pointer;
            (
                pointer.primary_pressed(),
                pointer.secondary_pressed(),
                input.modifiers.shift,
            )
        });
        if text.triple_clicked() {
            *self = Self::over(whole_line(document, at.line));
        } else if text.double_clicked() {
            *self = Self::over(word_at(document, at));
        } else if primary || text.dragged_by(egui::PointerButton::Primary) {
            let anchor = if primary && !shift { at } else { self.anchor };
            *self = Self::over(anchor..at);
        } else if secondary && !self.range().contains(&at) {
            *self = Self::over(at..at);
        }
    }

    /// Returns whether the cursor moved. `page` is in lines.
    pub fn keyboard(&mut self, ui: &Ui, id: Id, document: &Document, page: usize) -> bool {
        let filter = EventFilter {
            horizontal_arrows: true,
            vertical_arrows: true,
            escape: true,
            tab: false,
        };
        ui.memory_mut(|memory| memory.set_focus_lock_filter(id, filter));
        let mut moved = false;
        for event in ui.input(|input| input.events.clone()) {
            if matches!(event, Event::Copy | Event::Cut) {
                let range = Some(self.range()).filter(|range| !range.is_empty());
                let range = range.unwrap_or_else(|| whole_line(document, self.head.line));
                ui.copy_text(document.slice(range).to_owned());
            } else if let Some((key, modifiers)) = pressed_key(&event) {
                moved |= self.key(key, modifiers, document, page as isize);
            }
        }
        moved
    }

    fn key(&mut self, key: Key, modifiers: Modifiers, document: &Document, page: isize) -> bool {
        let Position { line, byte } = self.head;
        let text = document.shown_line(line);
        let on_line = |byte| Position { line, byte };
        let end = document.clamp(Position {
            line: usize::MAX,
            byte: usize::MAX,
        });
        let column = (self.column.take()).unwrap_or_else(|| column_of(text, byte));
        let mut vertical = |lines: isize| {
            self.column = Some(column);
            let line = line.saturating_add_signed(lines).min(end.line);
            let fitting = columns(document.shown_line(line)).take_while(|(_, at)| *at <= column);
            let byte = fitting.last().map_or(0, |(byte, _)| byte);
            Position { line, byte }
        };
        self.head = match (key, modifiers.command) {
            (Key::A, true) => {
                *self = Self::over(Position::default()..end);
                return false;
            }
            (Key::ArrowUp, false) => vertical(-1),
            (Key::ArrowDown, false) => vertical(1),
            (Key::PageUp, false) => vertical(-page),
            (Key::PageDown, false) => vertical(page),
            (Key::Home, true) => Position::default(),
            (Key::End, true) => end,
            (Key::Home, false) => {
                let indent = text.len() - text.trim_start().len();
                on_line(if byte == indent { 0 } else { indent })
            }
            (Key::End, false) => on_line(text.len()),
            (Key::ArrowLeft, _) if byte == 0 && line > 0 => Position {
                line: line - 1,
                byte: document.shown_line(line - 1).len(),
            },
            (Key::ArrowRight, _) if byte >= text.len() && line < end.line => Position {
                line: line + 1,
                byte: 0,
            },
            (Key::ArrowLeft, false) => on_line(text.floor_char_boundary(byte.saturating_sub(1))),
            (Key::ArrowRight, false) => on_line(text.ceil_char_boundary(byte + 1)),
            (Key::ArrowLeft, true) => {
                let mut starts = document
                    .tokens(line)
                    .into_iter()
                    .map(|token| token.bytes.start);
                on_line(starts.rfind(|&start| start < byte).unwrap_or(0))
            }
            (Key::ArrowRight, true) => {
                let mut ends = document
                    .tokens(line)
                    .into_iter()
                    .map(|token| token.bytes.end);
                on_line(ends.find(|&end| end > byte).unwrap_or(text.len()))
            }
            _ => return false,
        };
        if !modifiers.shift {
            self.anchor = self.head;
        }
        true
    }
}

fn whole_line(document: &Document, line: usize) -> Range<Position> {
    let (next, byte) = match line + 1 < document.line_count() {
        true => (line + 1, 0),
        false => (line, document.line(line).len()),
    };
    Position { line, byte: 0 }..Position { line: next, byte }
}

fn word_at(document: &Document, at: Position) -> Range<Position> {
    let text = document.line(at.line);
    let start = text[..at.byte].trim_end_matches(is_word).len();
    let end = text.len() - text[at.byte..].trim_start_matches(is_word).len();
    Position { byte: start, ..at }..Position { byte: end, ..at }
}
