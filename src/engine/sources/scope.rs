//! Which names in the text mean the variables that the debugger sees at a line.
//!
//! The debugger reads a name in the selected frame. The `i` of another function, or of a loop that
//! has ended, is another variable, and showing that value beside it would be wrong. Declarations
//! are told by their shape; where the function cannot be made out, no name qualifies.

use std::collections::HashMap;
use std::ops::Range;

use super::expression::is_access;
use super::syntax::Language;
use super::{Document, Expression, Position, TokenKind};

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

#[derive(Clone, Copy)]
struct Word<'a> {
    at: Position,
    kind: TokenKind,
    text: &'a str,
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

/// The code of some lines, without comments and preprocessor lines.
fn words(document: &Document, lines: Range<usize>) -> Vec<Word<'_>> {
    let mut words = Vec::new();
    for line in lines {
        let tokens = document.tokens(line);
        if tokens
            .first()
            .is_some_and(|token| token.kind == TokenKind::Preprocessor)
        {
            continue;
        }
        let code = tokens
            .into_iter()
            .filter(|token| token.kind != TokenKind::Comment);
        words.extend(code.map(|token| Word {
            at: Position {
                line,
                byte: token.bytes.start,
            },
            kind: token.kind,
            text: &document.line(line)[token.bytes],
        }));
    }
    words
}

/// A name that is not a member of what stands before it.
fn is_variable(words: &[Word], at: usize) -> bool {
    let word = words[at];
    let is_name = matches!(word.kind, TokenKind::Name | TokenKind::Builtin) || word.text == "this";
    is_name && (at == 0 || !is_access(words[at - 1].text))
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
    let used = |at: usize| Use {
        at: words[at].at,
        name: words[at].text.to_owned(),
        is_visible: true,
    };
    Some(variables.map(used).collect())
}

fn cuda_uses(document: &Document, line: usize) -> Option<Vec<Use>> {
    let limit = document.line_count().min(line + REACH);
    let words = words(document, line.saturating_sub(REACH)..limit);
    let here = words.iter().position(|word| word.at.line >= line)?;
    let function = function_around(&words, here)?;
    let (words, here) = (&words[function.clone()], here - function.start);

    let mut blocks = Blocks::default();
    let mut visible = HashMap::new();
    let mut meanings = Vec::new();
    for (at, word) in words.iter().enumerate() {
        if at == here {
            visible = blocks.visible();
        }
        if is_declared(words, at, blocks.is_listing()) {
            blocks.declare(word.text, at);
        } else {
            blocks.pass(word.text, words.get(at + 1).map(|next| next.text));
        }
        if is_variable(words, at) {
            meanings.push((word, blocks.meaning(word.text)));
        }
    }
    let used = |(word, meaning): (&Word, Option<usize>)| Use {
        at: word.at,
        name: word.text.to_owned(),
        is_visible: visible.get(word.text).copied() == meaning,
    };
    Some(meanings.into_iter().map(used).collect())
}

/// From the start of its heading to its closing brace.
fn function_around(words: &[Word], here: usize) -> Option<Range<usize>> {
    let nesting = |at: usize| i32::from(words[at].text == "{") - i32::from(words[at].text == "}");
    let (mut found, mut depth) = (None, 0);
    for at in (0..here).rev() {
        depth += nesting(at);
        if depth <= 0 {
            continue;
        }
        depth = 0;
        let before = words[..at]
            .iter()
            .rposition(|word| matches!(word.text, ";" | "{" | "}"));
        let heading = before.map_or(0, |before| before + 1)..at;
        let has = |texts: &[&str]| {
            words[heading.clone()]
                .iter()
                .any(|w| texts.contains(&w.text))
        };
        if has(&["namespace", "class", "struct", "union", "extern"]) && !has(&["("]) {
            break;
        }
        found = Some(heading);
    }
    let heading = found?;
    let mut depth = 0;
    let end = (heading.end..words.len()).find(|&at| {
        depth += nesting(at);
        depth == 0
    });
    Some(heading.start..end.map_or(words.len(), |end| end + 1))
}

/// Whether a word is the name in a declaration. `is_listing`: a comma would go on to another.
fn is_declared(words: &[Word], at: usize, is_listing: bool) -> bool {
    let next = words.get(at + 1).map_or("", |word| word.text);
    let is_name = matches!(words[at].kind, TokenKind::Name | TokenKind::Function);
    if !is_name || !["=", ";", ",", ")", "(", "[", "]", "{", ":"].contains(&next) {
        return false;
    }
    let is_decoration =
        |word: &&Word| ["*", "&", "&&", "const", "__restrict__"].contains(&word.text);
    let skipped = words[..at].iter().rev().take_while(is_decoration).count();
    let Some(before) = at.checked_sub(skipped + 1) else {
        return false;
    };
    // `a * b` and `a > b` only look like declarations, and in an expression nothing is assigned to b.
    let is_certain = matches!(next, "=" | ":" | "{");
    match (words[before].kind, words[before].text) {
        (TokenKind::Type, _) => true,
        (TokenKind::Name, _) => skipped == 0 || is_certain || starts_statement(words, before),
        (_, ">" | ">>>") => is_certain || starts_statement(words, before),
        (_, ",") => is_listing,
        (_, "[") => words[..before]
            .iter()
            .rev()
            .take(2)
            .any(|word| word.text == "auto"),
        _ => false,
    }
}

/// Whether only the words of a type stand between the start of the statement and `at`.
fn starts_statement(words: &[Word], at: usize) -> bool {
    let is_type = |word: &&Word| match word.kind {
        TokenKind::Punctuation => ["::", "<", ">", ">>>", ",", "*"].contains(&word.text),
        _ => word.text != "return",
    };
    let mut before = words[..at].iter().rev().skip_while(is_type);
    before
        .next()
        .is_none_or(|word| matches!(word.text, ";" | "{" | "}"))
}

/// The declarations in force, as the text is read from the top.
#[derive(Default)]
struct Blocks<'a> {
    /// Each name with the index of its word.
    declared: Vec<(&'a str, usize)>,
    /// For each open brace: the length of `declared` to go back to, and `parentheses` outside it.
    braces: Vec<(usize, usize)>,
    parentheses: usize,
    /// Where the names of a `for (...)` or a parameter list start. They end with its body.
    heading: Option<usize>,
    /// `parentheses` at this statement's latest declaration.
    listing: Option<usize>,
}

impl<'a> Blocks<'a> {
    fn declare(&mut self, name: &'a str, at: usize) {
        if self.parentheses > 0 {
            self.heading.get_or_insert(self.declared.len());
        }
        self.declared.push((name, at));
        self.listing = Some(self.parentheses);
    }

    fn is_listing(&self) -> bool {
        self.listing == Some(self.parentheses)
    }

    fn pass(&mut self, text: &str, next: Option<&str>) {
        match text {
            "(" => self.parentheses += 1,
            ")" => self.parentheses = self.parentheses.saturating_sub(1),
            "{" => {
                let start = self.heading.take().unwrap_or(self.declared.len());
                self.braces
                    .push((start, std::mem::take(&mut self.parentheses)));
            }
            "}" => {
                let (start, parentheses) = self.braces.pop().unwrap_or_default();
                self.declared.truncate(start);
                self.parentheses = parentheses;
            }
            ";" if self.parentheses == 0 && next != Some("else") => {
                self.declared
                    .truncate(self.heading.take().unwrap_or(usize::MAX));
            }
            _ => {}
        }
        if matches!(text, ";" | "{" | "}") || self.listing > Some(self.parentheses) {
            self.listing = None;
        }
    }

    fn meaning(&self, name: &str) -> Option<usize> {
        let innermost = self.declared.iter().rfind(|(known, _)| *known == name);
        innermost.map(|(_, at)| *at)
    }

    fn visible(&self) -> HashMap<&'a str, usize> {
        self.declared.iter().copied().collect()
    }
}
