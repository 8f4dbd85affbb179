//! What a run printed. Its size has a limit, however much that is.

use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::{Problem, Severity};

pub(super) const MAX_LINES: usize = 10_000;
pub(super) const MAX_LINE_BYTES: usize = 2_000;
const MAX_PROBLEMS: usize = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Command,
    Printed,
    Failure,
}

#[derive(Debug, Default)]
pub struct Output {
    /// The latest ones.
    pub lines: VecDeque<(LineKind, String)>,
    pub dropped_lines: u64,
    /// The first ones.
    pub problems: Vec<Problem>,
}

impl Output {
    pub(super) fn push(&mut self, kind: LineKind, line: String) {
        if self.lines.len() == MAX_LINES {
            self.lines.pop_front();
            self.dropped_lines += 1;
        }
        self.lines.push_back((kind, line));
    }

    /// nvcc reports a problem once for each architecture, and a header's once for each source.
    pub(super) fn report(&mut self, problem: Problem) {
        let is_same = |other: &&mut Problem| {
            (&other.place, other.column, &other.message)
                == (&problem.place, problem.column, &problem.message)
        };
        // A flood of warnings must leave room for the error.
        let limit = match problem.severity {
            Severity::Error => MAX_PROBLEMS,
            _ => MAX_PROBLEMS / 2,
        };
        let has_room = self.problems.len() < limit;
        match self.problems.iter_mut().find(is_same) {
            Some(same) => same.repeats += 1,
            None if has_room => self.problems.push(problem),
            None => {}
        }
    }
}

/// Cuts a stream into lines of plain text.
#[derive(Default)]
pub(super) struct Lines {
    partial: Vec<u8>,
    after_return: bool,
}

impl Lines {
    pub fn feed(&mut self, bytes: &[u8], mut on_line: impl FnMut(String)) {
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            let after_return = std::mem::replace(&mut self.after_return, piece.ends_with(b"\r"));
            let text = piece.strip_suffix(b"\n").or(piece.strip_suffix(b"\r"));
            let kept = text.unwrap_or(piece);
            let room = MAX_LINE_BYTES - self.partial.len();
            self.partial
                .extend_from_slice(&kept[..kept.len().min(room)]);
            if text.is_some() && !(after_return && piece == b"\n") {
                on_line(self.take());
            }
        }
    }

    pub fn finish(&mut self) -> Option<String> {
        (!self.partial.is_empty()).then(|| self.take())
    }

    fn take(&mut self) -> String {
        static ESCAPES: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\].*?(?:\x07|\x1b\\))").ok());
        let mut line = String::from_utf8_lossy(&self.partial).into_owned();
        if let Some(escapes) = ESCAPES.as_ref().filter(|_| line.contains('\x1b')) {
            line = escapes.replace_all(&line, "").into_owned();
        }
        if self.partial.len() == MAX_LINE_BYTES {
            line.push('…');
        }
        self.partial.clear();
        line
    }
}
