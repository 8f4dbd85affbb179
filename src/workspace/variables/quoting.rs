//! Keeps a path one word, wherever it is put into shell text.

use crate::host::shell_quote;

/// Text that is being built, and whether a shell will read it.
#[derive(Default)]
pub(super) struct Expansion {
    pub text: String,
    pub for_shell: bool,
    quotes: Quotes,
}

impl Expansion {
    pub fn for_shell() -> Self {
        Self {
            for_shell: true,
            ..Self::default()
        }
    }

    /// Text that the user wrote, whose quotes and spaces mean what they say.
    pub fn push_source(&mut self, text: &str) {
        for c in text.chars() {
            self.quotes.step(c);
        }
        self.text.push_str(text);
    }

    /// A value that must arrive as it is.
    pub fn push_literal(&mut self, value: &str) {
        match self.quotes.open {
            _ if !self.for_shell || value.is_empty() => self.push_source(value),
            None => self.push_source(&shell_quote(value)),
            Some('\'') => self.push_source(&value.replace('\'', r"'\''")),
            Some(_) => {
                for c in value.chars() {
                    if "\"\\$`".contains(c) {
                        self.push_source("\\");
                    }
                    self.push_source(c.encode_utf8(&mut [0; 4]));
                }
            }
        }
    }
}

#[derive(Default)]
struct Quotes {
    open: Option<char>,
    escaped: bool,
    /// The quote around each `$(` that is still open: inside it, quoting starts afresh.
    outer: Vec<Option<char>>,
    after_dollar: bool,
}

impl Quotes {
    /// Whether `c` is neither quoted nor escaped.
    fn step(&mut self, c: char) -> bool {
        let after_dollar = std::mem::take(&mut self.after_dollar);
        if std::mem::take(&mut self.escaped) {
            return false;
        }
        match (self.open, c) {
            (Some(quote), _) if c == quote => self.open = None,
            (Some('\''), _) => {}
            (_, '\\') => self.escaped = true,
            (_, '$') => self.after_dollar = true,
            (open, '(') if after_dollar || open.is_none() => self.outer.push(self.open.take()),
            (None, ')') => self.open = self.outer.pop().flatten(),
            (None, '"' | '\'') => self.open = Some(c),
            _ => {}
        }
        self.open.is_none() && self.outer.is_empty()
    }
}

/// Whether a shell would not take `text` for one word.
pub(in crate::workspace) fn falls_apart(text: &str) -> bool {
    let mut quotes = Quotes::default();
    text.chars().any(|c| quotes.step(c) && c.is_whitespace()) || quotes.open.is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_survives_the_shell_inside_any_quotes() {
        let value = "a b'c\"d$e`f\\g;(h)\ni*ü";
        for (before, after) in [
            ("", ""),
            ("'", "'"),
            ("\"", "\""),
            ("''\"\"", ""),
            ("\"$(printf %s ", ")\""),
            ("\"$(printf %s \"", "\")\""),
            ("\"$(true)", "\""),
        ] {
            let mut line = Expansion::for_shell();
            line.push_source(&format!("printf '[%s]' {before}"));
            line.push_literal(value);
            line.push_source(after);
            let mut shell = std::process::Command::new("sh");
            let output = shell.args(["-c", &line.text]).output().unwrap();
            let printed = String::from_utf8(output.stdout).unwrap();
            assert_eq!(printed, format!("[{value}]"), "{}", line.text);
        }
    }
}
