//! A screen together with its scrollback.

use std::num::NonZeroU16;

use vt100::capture::BasicFormattedCaptureRange;
use vt100::{Parser, Screen};

/// A place that stays with its text while the screen scrolls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cell {
    /// From the oldest row of the scrollback.
    pub line: usize,
    pub column: u16,
}

impl Cell {
    pub fn shown_at(screen: &Screen, row: u16, column: u16) -> Self {
        let (rows, columns) = screen.size();
        let top = screen.scrollback_len() - screen.scrollback();
        Self {
            line: top + usize::from(row.min(rows.get() - 1)),
            column: column.min(columns.get()),
        }
    }
}

pub(super) fn scroll(screen: &mut Screen, rows_up: isize) {
    screen.set_scrollback(screen.scrollback().saturating_add_signed(rows_up));
}

pub(super) fn word_at(screen: &Screen, row: u16, column: u16) -> (Cell, Cell) {
    let is_gap = |&column: &u16| {
        let cell = screen.cell(row, column);
        cell.is_none_or(|cell| cell.contents().trim().is_empty() && !cell.is_wide_continuation())
    };
    let start = (0..column).rfind(is_gap).map_or(0, |gap| gap + 1);
    let end = (column..u16::MAX).find(is_gap).unwrap_or(column);
    (
        Cell::shown_at(screen, row, start),
        Cell::shown_at(screen, row, end),
    )
}

pub(super) fn text_between(screen: &mut Screen, start: Cell, end: Cell) -> String {
    let (scrolled, history) = (screen.scrollback(), screen.scrollback_len());
    let (rows, columns) = screen.size();
    let last = end.line.min(history + usize::from(rows.get()) - 1);
    let mut text = String::new();
    for line in start.line..=last {
        // vt100 reads only what is in view.
        screen.set_scrollback(history.saturating_sub(line));
        let row = line.saturating_sub(history) as u16;
        let from = if line == start.line { start.column } else { 0 };
        let to = if line == end.line {
            end.column
        } else {
            columns.get()
        };
        text += &screen.contents_between(row, from, row, to);
        if line < last && !screen.row_wrapped(row) {
            text.push('\n');
        }
    }
    screen.set_scrollback(scrolled);
    text
}

pub(super) fn all_text(screen: &mut Screen) -> String {
    let [start, end] = [0, usize::MAX].map(|line| Cell { line, column: 0 });
    text_between(screen, start, end).trim_end().to_owned()
}

/// Returns whether the size is new.
pub(super) fn resize(parser: &mut Parser, (rows, columns): (u16, u16)) -> bool {
    let [rows, columns] = [rows, columns].map(|n| NonZeroU16::new(n).unwrap_or(NonZeroU16::MIN));
    let screen = parser.screen_mut();
    if screen.size() == (rows, columns) {
        return false;
    }
    screen.set_scrollback(0);
    match rewrapped(screen, rows, columns) {
        Some(fresh) => *screen = fresh.screen().clone(),
        None => screen.set_size(rows, columns),
    }
    true
}

/// vt100 cuts rows off at the new width, which loses output. So the text is printed again on a
/// new screen, unless the program has been moving the cursor about.
fn rewrapped(screen: &Screen, rows: NonZeroU16, columns: NonZeroU16) -> Option<Parser> {
    let (cursor_row, cursor_column) = screen.cursor_position();
    let (old_rows, old_columns) = screen.size();
    let rest = screen.contents_between(cursor_row, cursor_column, old_rows.get(), 0);
    if columns == old_columns || screen.alternate_screen() || !rest.trim().is_empty() {
        return None;
    }
    let mut text = String::new();
    let everything = BasicFormattedCaptureRange::Full(&mut Default::default());
    screen
        .write_contents_formatted_basic(&mut text, everything)
        .ok()?;
    for _ in cursor_row + 1..old_rows.get() {
        text.truncate(text.rfind('\n')?);
    }
    let mut fresh = Parser::new(rows, columns, screen.scrollback_capacity());
    fresh.process(text.replace('\n', "\r\n").as_bytes());
    fresh.process(screen.attributes_formatted().as_bytes());
    fresh.process(screen.input_mode_formatted().as_bytes());
    Some(fresh)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resizing_loses_no_output() {
        let long = "0123456789".repeat(7);
        for printed in [
            String::new(),
            "a\n".into(),
            format!("{long}\n\n").repeat(9) + "Size? ",
        ] {
            let mut parser = Parser::new(NonZeroU16::MIN, NonZeroU16::MIN, 1000);
            resize(&mut parser, (6, 80));
            parser.process(format!("\x1b[31m{}", printed.replace('\n', "\r\n")).as_bytes());
            for size in [(6, 20), (3, 33), (40, 33), (5, 100)] {
                assert!(resize(&mut parser, size));
            }
            parser.process(b"7");
            assert_eq!(all_text(parser.screen_mut()), format!("{printed}7"));
            let first = parser.screen().cell(0, 0).unwrap();
            assert_eq!(first.fgcolor(), vt100::Color::Idx(1));
        }
    }
}
