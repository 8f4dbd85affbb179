//! The debugger console's text.

use std::collections::VecDeque;

use crate::source::gdb::{ConsoleKind, ConsoleLine, reworded};

const MAX_LINES: usize = 20_000;
const MAX_LINE_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Console {
    lines: VecDeque<ConsoleLine>,
    /// The debugger writes a line in several pieces.
    last_is_open: bool,
}

impl Console {
    pub fn lines(&self) -> &VecDeque<ConsoleLine> {
        &self.lines
    }

    /// The debugger logs a command's error, and then answers with it.
    fn forget_logged(&mut self, error: &str) {
        let mut logged = String::new();
        let warnings = self
            .lines
            .iter()
            .rev()
            .take_while(|it| it.kind == ConsoleKind::Warning);
        let start = warnings.take(error.lines().count()).position(|line| {
            logged = format!("{} {logged}", line.text);
            reworded(&logged)
                .split_whitespace()
                .eq(error.split_whitespace())
        });
        if let Some(start) = start {
            self.lines.truncate(self.lines.len() - 1 - start);
        }
    }

    pub fn append(&mut self, ConsoleLine { kind, text }: ConsoleLine) {
        if kind == ConsoleKind::Error {
            self.forget_logged(&text);
        }
        for piece in text.split_inclusive('\n') {
            let was_open = std::mem::replace(&mut self.last_is_open, !piece.ends_with('\n'));
            let piece = piece.trim_end_matches(['\n', '\r']).replace('\t', "    ");
            let mut line = match self.lines.pop_back_if(|last| was_open && last.kind == kind) {
                Some(open) => open.text + &piece,
                None => piece,
            };
            if line.len() > MAX_LINE_BYTES {
                line.truncate(line.floor_char_boundary(MAX_LINE_BYTES));
                line.push('…');
            }
            if self.lines.len() == MAX_LINES {
                self.lines.pop_front();
            }
            self.lines.push_back(ConsoleLine { kind, text: line });
        }
    }
}
