//! JSON with comments, as a tree that knows where each value stands in its file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind::{
    UnexpectedToken, UnexpectedTokenInObject, UnexpectedWord,
};
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ast};

use super::{decode_text, disk};

pub(super) const MAX_DEPTH: usize = 128;

pub(super) type FileResult<T> = Result<T, FileError>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{line}:{column}: {cause}", file.display())]
pub struct FileError {
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
    pub cause: String,
}

impl FileError {
    pub(super) fn whole(file: &Path, cause: impl ToString) -> Self {
        Self {
            file: file.to_owned(),
            line: 1,
            column: 1,
            cause: cause.to_string(),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub file: Arc<Path>,
    line: u32,
    column: u32,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    Null,
    Flag(bool),
    /// As written: `1.50` in `args` must stay `1.50`.
    Number(String),
    Text(String),
    List(Vec<Node>),
    Object(Vec<(String, Node)>),
}

impl Node {
    /// `None` for a file that is missing, or holds only comments.
    pub fn load(file: &Path) -> Result<Option<Self>, FileError> {
        match disk::read(file).map_err(|error| FileError::whole(file, error))? {
            Some(bytes) => Self::parse(file, &decode_text(&bytes)),
            None => Ok(None),
        }
    }

    pub fn parse(file: &Path, text: &str) -> Result<Option<Self>, FileError> {
        if text.chars().take(2).any(|c| c == '\0') {
            let cause = "it is UTF-16 without a byte order mark: save it with one, or as UTF-8";
            return Err(FileError::whole(file, cause));
        }
        // The parser would take the rest of a file with lone CRs for part of its first comment.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut cursor = Cursor {
            text: &text,
            offset: 0,
            node: Self {
                file: file.into(),
                line: 1,
                column: 1,
                value: Value::Null,
            },
        };
        if let Some(offset) = too_deep(&text) {
            let cause = format!("nested deeper than the limit of {MAX_DEPTH} levels");
            return Err(cursor.advance(offset).error(cause));
        }
        match jsonc_parser::parse_to_ast(&text, &CollectOptions::default(), &parse_options()) {
            Ok(parsed) => Ok(parsed.value.map(|value| cursor.convert(value))),
            Err(error) => {
                let node = cursor.advance(error.range().start);
                let found = text[cursor.offset..].lines().next().unwrap_or_default();
                Err(node.error(match error.kind() {
                    kind @ (UnexpectedToken | UnexpectedTokenInObject | UnexpectedWord) => {
                        format!("{kind}: {:?}", format!("{found:.30}"))
                    }
                    kind => kind.to_string(),
                }))
            }
        }
    }

    /// Other text at this node's place, such as its key.
    pub fn with_text(&self, text: &str) -> Self {
        Self {
            file: self.file.clone(),
            value: Value::Text(text.to_owned()),
            ..*self
        }
    }

    pub fn error(&self, cause: impl Into<String>) -> FileError {
        FileError {
            file: self.file.to_path_buf(),
            line: self.line,
            column: self.column,
            cause: cause.into(),
        }
    }

    pub fn expected(&self, what: &str) -> FileError {
        self.error(match (&self.value, self.scalar()) {
            (_, Some(text)) => format!("expected {what}, found \"{text:.80}\""),
            (Value::List(_), _) => format!("expected {what}, found a list"),
            (Value::Object(_), _) => format!("expected {what}, found an object"),
            _ => format!("expected {what}, found null"),
        })
    }

    /// Of repeated keys, the last counts. `null` and `""` mean "not set".
    pub fn get(&self, key: &str) -> Option<&Self> {
        let (_, node) = self.entries().iter().rfind(|(name, _)| name == key)?;
        (!node.is_null() && node.scalar() != Some("")).then_some(node)
    }

    /// Follows keys joined by dots.
    pub fn at(&self, path: &str) -> Option<&Self> {
        path.split('.').try_fold(self, Self::get)
    }

    pub fn text_at(&self, path: &str) -> Option<&str> {
        self.at(path)?.scalar()
    }

    pub fn items_at(&self, path: &str) -> &[Self] {
        self.at(path).map_or(&[], Self::items)
    }

    pub fn entries(&self) -> &[(String, Self)] {
        match &self.value {
            Value::Object(entries) => entries,
            _ => &[],
        }
    }

    /// A lone value is a list of one.
    pub fn items(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn scalar(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) | Value::Number(text) => Some(text),
            Value::Flag(flag) => Some(if *flag { "true" } else { "false" }),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    pub fn is_object(&self) -> bool {
        matches!(self.value, Value::Object(_))
    }

    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Flag(flag) => (*flag).into(),
            Value::Number(text) => text
                .parse::<i64>()
                .map_or_else(|_| text.as_str().into(), Into::into),
            Value::Text(text) => text.as_str().into(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Object(entries) => (entries.iter())
                .map(|(key, node)| (key.clone(), node.to_json()))
                .collect(),
        }
    }
}

pub(super) fn parse_options() -> ParseOptions {
    ParseOptions {
        // With these, a half-typed line can read as something else.
        allow_missing_commas: false,
        allow_loose_object_property_names: false,
        allow_extended_string_escapes: false,
        ..ParseOptions::default()
    }
}

fn too_deep(text: &str) -> Option<usize> {
    let mut scanner = Scanner::new(text, &Default::default());
    let mut depth = 0_usize;
    while let Ok(Some(token)) = scanner.scan() {
        match token {
            Token::OpenBrace | Token::OpenBracket => depth += 1,
            Token::CloseBrace | Token::CloseBracket => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Some(scanner.token_start());
        }
    }
    None
}

/// Turns offsets, which only grow, into lines and columns.
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    node: Node,
}

impl Cursor<'_> {
    fn advance(&mut self, offset: usize) -> Node {
        let offset = self.text.floor_char_boundary(offset).max(self.offset);
        for c in self.text[self.offset..offset].chars() {
            (self.node.line, self.node.column) = match c {
                '\n' => (self.node.line + 1, 1),
                _ => (self.node.line, self.node.column + 1),
            };
        }
        self.offset = offset;
        self.node.clone()
    }

    fn convert(&mut self, value: ast::Value<'_>) -> Node {
        let mut node = self.advance(value.range().start);
        node.value = match value {
            ast::Value::NullKeyword(_) => Value::Null,
            ast::Value::BooleanLit(flag) => Value::Flag(flag.value),
            ast::Value::NumberLit(number) => Value::Number(number.value.to_owned()),
            ast::Value::StringLit(text) => Value::Text(text.value.into_owned()),
            ast::Value::Array(list) => {
                Value::List(list.elements.into_iter().map(|v| self.convert(v)).collect())
            }
            ast::Value::Object(object) => Value::Object(
                (object.properties.into_iter())
                    .map(|entry| (entry.name.into_string(), self.convert(entry.value)))
                    .collect(),
            ),
        };
        node
    }
}
