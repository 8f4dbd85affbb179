//! Which names in the text mean the variables that the debugger sees at a line.
//!
//! The debugger reads a name in the selected frame. The `i` of another function, or of a loop that
//! has ended, is another variable, and showing that value beside it would be wrong. Where
//! the function cannot be made out, no name qualifies.

use std::collections::HashMap;
use std::ops::Range;

use super::{Document, Expression, Position};
use crate::text::declarations::{self, Blocks, Word, is_variable};
use crate::text::outline::extent_at;
use crate::text::syntax::Language;

/// How far a function's ends are looked for, in lines.
const REACH: usize = 2000;

/// The function around one line.
#[derive(Debug, Default)]
pub struct Scope {
    /// The line, from 0.
    line: usize,
    /// In the order of the text.
    uses: Vec<Use>,
}

#[derive(Debug)]
struct Use {
    at: Position,
    name: String,
    /// The name means here what it means at the scope's line.
    is_visible: bool,
}

impl Scope {
    /// `line` counts from 0.
    pub fn at(document: &Document, line: usize) -> Self {
        let uses = match document.language {
            Language::Cuda => cuda_uses(document, line),
            Language::Python => python_uses(document, line),
            Language::Json | Language::Plain => None,
        };
        let uses = uses.unwrap_or_default();
        Self { line, uses }
    }

    /// The variables that a line names, each once. None on the lines that have yet to run.
    pub fn names_on(&self, line: usize) -> Vec<&str> {
        let mut names = Vec::new();
        for used in self
            .uses_on(line)
            .filter(|used| used.is_visible && line <= self.line)
        {
            if !names.contains(&used.name.as_str()) {
                names.push(&used.name);
            }
        }
        names
    }

    /// Whether the debugger would read the variables that `expression` means.
    pub fn can_read(&self, expression: &Expression) -> bool {
        let inside = |used: &&Use| expression.bytes.contains(&used.at.byte);
        let mut uses = self.uses_on(expression.line).filter(inside).peekable();
        uses.peek().is_some() && uses.all(|used| used.is_visible)
    }

    fn uses_on(&self, line: usize) -> impl Iterator<Item = &Use> {
        let first = self.uses.partition_point(|used| used.at.line < line);
        self.uses[first..]
            .iter()
            .take_while(move |used| used.at.line == line)
    }
}

fn words(document: &Document, lines: Range<usize>) -> Vec<Word<'_>> {
    declarations::words(lines.map(|line| (line, document.line(line), document.tokens(line))))
}

impl Use {
    fn of(word: &Word, is_visible: bool) -> Self {
        let Word { line, byte, .. } = *word;
        Self {
            at: Position { line, byte },
            name: word.text.to_owned(),
            is_visible,
        }
    }
}

fn python_uses(document: &Document, line: usize) -> Option<Vec<Use>> {
    let indent = |line: usize| {
        let text = document.line(line);
        let code = text.trim_start();
        (!code.is_empty() && !code.starts_with(['#', ')'])).then(|| text.len() - code.len())
    };
    let mut depth = indent(line)?;
    let start = (line.saturating_sub(REACH)..line).rev().find(|&above| {
        let is_outer = indent(above).is_some_and(|indent| indent < depth);
        depth = depth.min(indent(above).unwrap_or(depth));
        is_outer && document.line(above).trim_start().starts_with("def ")
    })?;
    let limit = document.line_count().min(line + REACH);
    let end = (line..limit).find(|&below| indent(below).is_some_and(|indent| indent <= depth));
    let words = words(document, start..end.unwrap_or(limit));
    let variables = (0..words.len()).filter(|&at| is_variable(&words, at));
    Some(variables.map(|at| Use::of(&words[at], true)).collect())
}

fn cuda_uses(document: &Document, line: usize) -> Option<Vec<Use>> {
    let limit = document.line_count().min(line + REACH);
    let words = words(document, line.saturating_sub(REACH)..limit);
    let function = extent_at(&words, line)?;
    let words = &words[function.start..function.end];
    // On the line of the heading, the parameters are in force already.
    let here = words.iter().position(|word| word.line >= line)?;
    let here = here.max(function.body + 1 - function.start);

    let mut blocks = Blocks::default();
    let mut visible = HashMap::new();
    let mut meanings = Vec::new();
    for (at, word) in words.iter().enumerate() {
        if at == here {
            visible = blocks.visible();
        }
        blocks.read(words, at);
        if is_variable(words, at) {
            meanings.push((word, blocks.meaning(word.text)));
        }
    }
    let used =
        |(word, meaning): (&Word, _)| Use::of(word, visible.get(word.text).copied() == meaning);
    Some(meanings.into_iter().map(used).collect())
}
