//! One file's text, by line.

use std::io::ErrorKind;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use super::resolve::{MAX_BYTES, SourceFile};
use crate::text::syntax::{self, Language, State, Token};
use crate::workspace::decode_text;

/// Generated code can have megabytes on one line. Only this many bytes of it are shown.
const MAX_SHOWN: usize = 2000;

pub type Loaded = Result<Arc<Document>, LoadError>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LoadError {
    #[error("The file no longer exists. It is shown again if it comes back.")]
    Gone,
    #[error("The file is larger than {} MiB, the limit for a source file.", MAX_BYTES >> 20)]
    TooLarge,
    #[error("This is not a text file. If it is UTF-16, save it with a byte order mark.")]
    Binary,
    #[error("The file cannot be read: {0}.")]
    Unreadable(String),
}

/// A place between two characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// From 0.
    pub line: usize,
    /// From the start of the line.
    pub byte: usize,
}

#[derive(Debug)]
pub struct Document {
    /// Every line end is `\n`, and the last line has none.
    text: String,
    /// Where each line starts, and what is open there.
    lines: Vec<(usize, State)>,
    pub(super) language: Language,
    /// The width of the longest shown line, or somewhat more.
    pub columns: usize,
    pub(super) modified: SystemTime,
    /// It was read before, with another text.
    pub(super) is_edited: bool,
}

impl Document {
    pub const TAB_WIDTH: usize = 4;

    pub(super) fn load(file: &SourceFile, old: Option<Arc<Self>>) -> Loaded {
        let failure = |error: std::io::Error| match error.kind() {
            ErrorKind::NotFound => LoadError::Gone,
            ErrorKind::FileTooLarge => LoadError::TooLarge,
            _ => LoadError::Unreadable(error.to_string()),
        };
        let bytes = file.host.read(&file.path, MAX_BYTES).map_err(failure)?;
        let modified = file.host.info(&file.path).map_err(failure)?.modified;
        let text = decode_text(&bytes);
        if text.bytes().take(8000).any(|byte| byte == 0) {
            return Err(LoadError::Binary);
        }
        let mut document = Self::new(&file.path, &text);
        document.modified = modified;
        document.is_edited = old.is_some();
        // Saved without a change, it still matches the program.
        let same = old.filter(|old| old.text == document.text);
        Ok(same.unwrap_or_else(|| Arc::new(document)))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// `path` gives the language.
    pub fn new(path: &Path, text: &str) -> Self {
        // Compilers take a lone carriage return for a line end too.
        let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
        if text.ends_with('\n') {
            text.pop();
        }
        let language = Language::of(path);
        let (mut lines, mut columns) = (Vec::new(), 0);
        let (mut start, mut state) = (0, State::Code);
        for line in text.split('\n') {
            lines.push((start, state));
            start += line.len() + 1;
            state = syntax::lex(language, line, state, |_| ());
            let tabs = line.matches('\t').count();
            columns = columns.max(line.len() + tabs * (Self::TAB_WIDTH - 1));
        }
        Self {
            text,
            lines,
            language,
            columns: columns.min(MAX_SHOWN),
            modified: SystemTime::UNIX_EPOCH,
            is_edited: false,
        }
    }

    /// Whether it is in a language that programs are written in.
    pub fn is_code(&self) -> bool {
        matches!(self.language, Language::Cuda | Language::Python)
    }

    /// At least 1.
    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// The line at `index`, from 0. Empty past the end.
    pub fn line(&self, index: usize) -> &str {
        let Some(&(start, _)) = self.lines.get(index) else {
            return "";
        };
        let next = self.lines.get(index + 1);
        &self.text[start..next.map_or(self.text.len(), |(start, _)| start - 1)]
    }

    /// As much of a line as is shown.
    pub fn shown_line(&self, index: usize) -> &str {
        let line = self.line(index);
        &line[..line.floor_char_boundary(MAX_SHOWN)]
    }

    /// The tokens of [`Self::shown_line`]. Only white space lies between them.
    pub fn tokens(&self, index: usize) -> Vec<Token> {
        let mut tokens = Vec::new();
        if let Some(&(_, state)) = self.lines.get(index) {
            syntax::lex(self.language, self.shown_line(index), state, |token| {
                tokens.push(token)
            });
        }
        tokens
    }

    /// The nearest position that exists.
    pub fn clamp(&self, position: Position) -> Position {
        let line = position.line.min(self.line_count() - 1);
        let byte = self.line(line).floor_char_boundary(position.byte);
        Position { line, byte }
    }

    pub fn slice(&self, range: Range<Position>) -> &str {
        let [start, end] = [range.start, range.end].map(|position| {
            let Position { line, byte } = self.clamp(position);
            self.lines[line].0 + byte
        });
        &self.text[start..end.max(start)]
    }

    /// The first `limit` places where `query` stands.
    pub fn find(&self, query: &str, match_case: bool, limit: usize) -> Vec<Range<Position>> {
        let mut pattern = regex::RegexBuilder::new(&regex::escape(query));
        let pattern = pattern.case_insensitive(!match_case).build().ok();
        let Some(pattern) = pattern.filter(|_| !query.is_empty()) else {
            return Vec::new();
        };
        let position = |offset: usize| {
            let line = self.lines.partition_point(|(start, _)| *start <= offset) - 1;
            let byte = offset - self.lines[line].0;
            Position { line, byte }
        };
        let found = pattern.find_iter(&self.text).take(limit);
        found
            .map(|found| position(found.start())..position(found.end()))
            .collect()
    }
}
