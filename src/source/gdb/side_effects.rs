//! Nothing that is evaluated unasked may call a function or assign.
//!
//! gdb can refuse calls itself (`may-call-functions`). It cannot refuse assignments while a
//! program lives, so those are found in the text.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use super::error::Result;
use super::mi;
use crate::model::{NOT_RUN_ASSIGNS, NOT_RUN_CALLS, Place, RAN_ONCE};

/// What came of the watches that the user had run at this stop: each a variable of the debugger's.
#[derive(Default)]
pub struct RanOnce {
    count: Cell<u32>,
    results: RefCell<HashMap<(Place, String), Result<String>>>,
}

impl RanOnce {
    pub fn new_name(&self) -> String {
        format!("{RAN_ONCE}{}", self.count.replace(self.count.get() + 1))
    }

    pub fn keep(&self, place: Place, expression: String, name: Result<String>) {
        self.results.borrow_mut().insert((place, expression), name);
    }

    pub fn find(&self, place: Place, expression: &str) -> Option<Result<String>> {
        self.results
            .borrow()
            .get(&(place, expression.to_owned()))
            .cloned()
    }

    pub fn forget(&self) {
        self.results.take();
    }
}

/// Whether it has `=`, `+=`, `++` or the like outside quotes, or runs a shell command.
pub fn assigns(expression: &str) -> bool {
    let mut rest = expression;
    while let Some(first) = rest.chars().next() {
        let starts = |tokens: &[&str]| tokens.iter().any(|it| rest.starts_with(it));
        let length = match first {
            _ if starts(&["<<=", ">>=", "++", "--", "$_shell"]) => return true,
            _ if starts(&["==", "!=", "<=", ">="]) => 2,
            '=' => return true,
            '"' | '\'' => quoted_length(rest, first),
            _ => first.len_utf8(),
        };
        rest = &rest[length..];
    }
    false
}

/// A quote that is never closed hides nothing.
fn quoted_length(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    let mut characters = text.char_indices().skip(1);
    let end = characters.find(|&(_, it)| {
        let ends = it == quote && !is_escaped;
        is_escaped = it == '\\' && !is_escaped;
        ends
    });
    end.map_or(1, |(index, _)| index + 1)
}

/// Whether an MI command reads values, which pretty-printers and expressions do by calls too.
pub fn evaluates(command: &str) -> bool {
    const STARTS: [&str; 6] = [
        "-data-",
        "-var-create",
        "-var-list",
        "-stack-list-variables",
        "-break-watch",
        "-interpreter-exec console \"with ",
    ];
    STARTS.iter().any(|start| command.starts_with(start))
}

/// Why such a command must not be sent.
pub fn refusal(command: &str) -> Option<&'static str> {
    let is_expression = ["-data-evaluate", "-var-create", "-break-watch"];
    let quoted = &command[command.find('"')?..];
    let is_suspect = is_expression.iter().any(|it| command.starts_with(it))
        && quoted.contains(['=', '+', '-', '$']);
    let text = is_suspect.then(|| mi::parse(format!("~{quoted}").as_bytes()))?;
    let is_clean = matches!(text, Ok(mi::Record::Stream(_, text)) if !assigns(&text));
    (!is_clean).then_some(NOT_RUN_ASSIGNS)
}

/// Our words for gdb's refusal of a call; any other error as it is.
pub fn reworded(error: &str) -> &str {
    match error.contains("may-call-functions is off") {
        true => NOT_RUN_CALLS,
        false => error,
    }
}

#[test]
fn every_way_to_assign_is_found_and_no_comparison() {
    let assigning = [
        "x=1",
        "x += 1",
        "a[i++]",
        "--x",
        "x <<= 1",
        "x>>=1",
        "x |= y",
        "(x = 1) == 1",
        "$R0=0",
        r#""\\" == s && (x = 1)"#,
        "'\"' + (x=1) + '\"'",
        "$_shell(\"ls\")",
        "' x = 1",
    ];
    for text in assigning {
        let command = format!("-data-evaluate-expression {}", mi::quote(text));
        assert_eq!(refusal(&command), Some(NOT_RUN_ASSIGNS), "{text}");
    }
    let reading = [
        "x == 1",
        "x<=y",
        "x >= -1",
        "x != y",
        "c == '='",
        r#"$_streq(s, "a\"=++")"#,
        "a - -b",
        "p->é",
        "x << 1",
        "'a=b.c'::x",
    ];
    for text in reading {
        assert_eq!(
            refusal(&format!("-var-create v * {}", mi::quote(text))),
            None,
            "{text}"
        );
    }
}
