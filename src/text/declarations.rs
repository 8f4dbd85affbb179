//! The words of source text, and which of them declare a name. Declarations are told by their shape.

use std::collections::HashMap;

use super::syntax::{Token, TokenKind};

#[derive(Clone, Copy)]
pub struct Word<'a> {
    /// From 0.
    pub line: usize,
    pub byte: usize,
    pub kind: TokenKind,
    pub text: &'a str,
}

/// The code of some numbered lines, without comments and preprocessor lines.
pub fn words<'a>(lines: impl Iterator<Item = (usize, &'a str, Vec<Token>)>) -> Vec<Word<'a>> {
    let (mut words, mut is_in_macro) = (Vec::new(), false);
    for (line, text, tokens) in lines {
        is_in_macro |= (tokens.first()).is_some_and(|it| it.kind == TokenKind::Preprocessor);
        if is_in_macro {
            is_in_macro = text.trim_end().ends_with('\\');
            continue;
        }
        let code = tokens
            .into_iter()
            .filter(|it| it.kind != TokenKind::Comment);
        words.extend(code.map(|token| Word {
            line,
            byte: token.bytes.start,
            kind: token.kind,
            text: &text[token.bytes],
        }));
    }
    words
}

/// A name that is not a member of what stands before it.
pub fn is_variable(words: &[Word], at: usize) -> bool {
    let word = words[at];
    let is_name = matches!(word.kind, TokenKind::Name | TokenKind::Builtin) || word.text == "this";
    is_name && (at == 0 || !is_access(words[at - 1].text))
}

pub fn is_access(text: &str) -> bool {
    matches!(text, "." | "->" | "::")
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
pub struct Blocks<'a> {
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
    /// Reads the next word, and says whether it is a name that is being declared.
    pub fn read(&mut self, words: &[Word<'a>], at: usize) -> bool {
        let is_declared = is_declared(words, at, self.listing == Some(self.parentheses));
        match is_declared {
            true => self.declare(words[at].text, at),
            false => self.pass(words[at].text, words.get(at + 1).map(|next| next.text)),
        }
        is_declared
    }

    fn declare(&mut self, name: &'a str, at: usize) {
        if self.parentheses > 0 {
            self.heading.get_or_insert(self.declared.len());
        }
        self.declared.push((name, at));
        self.listing = Some(self.parentheses);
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

    /// The index of the word that declared it.
    pub fn meaning(&self, name: &str) -> Option<usize> {
        let innermost = self.declared.iter().rfind(|(known, _)| *known == name);
        innermost.map(|(_, at)| *at)
    }

    /// Each name with the index of its word, in the order of the text.
    pub fn in_force(&self) -> &[(&'a str, usize)] {
        &self.declared
    }

    pub fn visible(&self) -> HashMap<&'a str, usize> {
        self.declared.iter().copied().collect()
    }
}
