//! The expression under the pointer.

use std::ops::Range;

use super::{Document, Position, TokenKind};
use crate::text::declarations::is_access;

/// A variable, member or element, such as `cell.row` or `a[i + 1]`. It never holds a call or an
/// assignment, so reading it changes nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression {
    pub text: String,
    /// From 0.
    pub line: usize,
    pub bytes: Range<usize>,
}

/// A token with its text.
type Word<'a> = (TokenKind, &'a str);

fn is_value((kind, text): Word) -> bool {
    matches!(kind, TokenKind::Name | TokenKind::Builtin) || text == "this"
}

impl Document {
    /// On a name, the expression that ends with it. On a square bracket, the element.
    pub fn expression_at(&self, at: Position) -> Option<Expression> {
        let (line, tokens) = (self.line(at.line), self.tokens(at.line));
        let words: Vec<Word> = tokens
            .iter()
            .map(|t| (t.kind, &line[t.bytes.clone()]))
            .collect();
        let under = tokens
            .iter()
            .position(|token| token.bytes.contains(&at.byte))?;
        let last = match words[under].1 {
            "[" => partner(&words, under..words.len())?,
            _ => under,
        };
        let first = start_of(&words, last)?;
        // A member whose object is on the line before.
        let previous = self.line(at.line.wrapping_sub(1)).trim_end();
        if first == 0 && (previous.ends_with("->") || previous.ends_with('.')) {
            let comment = self.tokens(at.line - 1).pop()?.kind == TokenKind::Comment;
            comment.then_some(())?;
        }
        let bytes = tokens[first].bytes.start..tokens[last].bytes.end;
        only_reads(&words[first..=last]).then(|| Expression {
            text: line[bytes.clone()].to_owned(),
            line: at.line,
            bytes,
        })
    }
}

fn start_of(words: &[Word], mut at: usize) -> Option<usize> {
    loop {
        if words[at].1 == "]" {
            at = partner(words, (0..=at).rev())?.checked_sub(1)?;
        } else if !is_value(words[at]) {
            return None;
        } else if at > 0 && is_access(words[at - 1].1) {
            at = at.checked_sub(2)?;
        } else {
            return Some(at);
        }
    }
}

/// The square bracket that matches the one where `path` starts.
fn partner(words: &[Word], mut path: impl Iterator<Item = usize>) -> Option<usize> {
    let mut depth = 0;
    path.find(|&at| {
        depth += i32::from(words[at].1 == "[") - i32::from(words[at].1 == "]");
        depth == 0
    })
}

fn only_reads(words: &[Word]) -> bool {
    let is_harmless = |&word: &Word| {
        is_value(word)
            || is_access(word.1)
            || word.0 == TokenKind::Number
            || [
                "[", "]", "(", ")", "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">",
            ]
            .contains(&word.1)
    };
    let is_call = |pair: &[Word]| pair[1].1 == "(" && matches!(pair[0].1, ")" | "]" | ">");
    words.iter().all(is_harmless) && !words.windows(2).any(is_call)
}
