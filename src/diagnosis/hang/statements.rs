//! What a line of the user's source says about the thing that it waits for.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{is_word, pattern};

/// A statement that goes on for longer is not read.
const MOST_LINES: usize = 16;
/// How far back a variable's definition is looked for.
const MOST_LINES_BACK: usize = 60;
/// A variable with its members and indices.
const PATH: &str = r"[A-Za-z_]\w*(?:\[[^\[\]]*\]|(?:\.|->)[A-Za-z_]\w*)*";

static NOISE: LazyLock<Regex> = LazyLock::new(|| pattern(r#""[^"]*"|//.*"#));

/// The compiler puts an `asm` statement on its last line.
pub fn statement_start(source: &str, line: u32) -> u32 {
    let lines = Vec::from_iter(source.lines().take(line as usize));
    let mut open = 0;
    let start = lines.iter().rev().take(MOST_LINES).position(|text| {
        let code = NOISE.replace_all(text, "");
        open += code.matches(')').count().cast_signed() - code.matches('(').count().cast_signed();
        open <= 0
    });
    let is_asm = |&back: &usize| {
        lines[lines.len() - 1 - back]
            .split(|it| !is_word(it))
            .any(|it| it == "asm")
    };
    line - start.filter(is_asm).unwrap_or(0) as u32
}

/// From a line up to the end of its statement, without strings and comments.
pub fn statement(source: &str, line: u32) -> Option<String> {
    let mut text = String::new();
    for line in source
        .lines()
        .skip(line.checked_sub(1)? as usize)
        .take(MOST_LINES)
    {
        text += &NOISE.replace_all(line, "");
        if text.matches('(').count() <= text.matches(')').count() {
            return Some(text);
        }
    }
    None
}

/// The one `__shared__` variable that a line uses, itself or through a variable of its own.
pub fn shared_variable(source: &str, line: u32) -> Option<String> {
    static DECLARED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\w+)\s*(?:\[[^\]]*\]\s*)*[,;]"));
    let mut before: Vec<_> = source.lines().take(line as usize).collect();
    // The function's own lines: it starts after the last brace in the first column.
    let start = before.iter().rposition(|it| it.starts_with('}'));
    before.drain(..start.unwrap_or(0));
    let declarations = before
        .iter()
        .filter(|it| it.contains("__shared__") && !it.contains("extern"));
    let shared: Vec<_> = (declarations.flat_map(|it| DECLARED.captures_iter(it)))
        .filter_map(|it| Some(it.get(1)?.as_str()))
        .collect();
    let only_shared = |text: &str| {
        let is_shared = |path: &&str| {
            path.split(|it| !is_word(it))
                .next()
                .is_some_and(|it| shared.contains(&it))
        };
        let mut used: Vec<_> = paths(text).filter(is_shared).collect();
        used.dedup();
        (used.len() == 1).then(|| used[0].to_owned())
    };
    let text = statement(source, line)?;
    only_shared(&text).or_else(|| {
        let definition = |name: &str| {
            let lines = before.iter().rev().take(MOST_LINES_BACK);
            let mut values = lines.filter_map(|it| Some(it.split_once(&format!(" {name} = "))?.1));
            let value = values.next().filter(|_| values.next().is_none())?;
            // Only its address stands for it.
            only_shared(
                value
                    .split([',', ';'])
                    .next()
                    .filter(|it| it.contains('&'))?,
            )
        };
        let mut found = paths(&text).filter_map(definition);
        found.next().filter(|_| found.next().is_none())
    })
}

/// Without the method that is called on one.
fn paths(text: &str) -> impl Iterator<Item = &str> {
    static PATHS: LazyLock<Regex> = LazyLock::new(|| pattern(PATH));
    PATHS
        .find_iter(text)
        .map(|found| match text[found.end()..].starts_with('(') {
            true => (found.as_str().rsplit_once(['.', '-'])).map_or(found.as_str(), |it| it.0),
            false => found.as_str(),
        })
}

/// What a call of a function named like a wait is for: `bar.wait(…)`, or `wait(&bar, …)`.
pub fn waited_for(statement: &str) -> Option<String> {
    static WAIT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r"({PATH})(?:\.|->)(?:try_wait|wait|arrive_and_wait)(?:_parity)?\(|\b\w*wait\w*\(\s*&({PATH})\s*[,)]"
        ))
    });
    let mut calls = WAIT.captures_iter(statement);
    let call = calls.next().filter(|_| calls.next().is_none())?;
    Some(call.get(1).or(call.get(2))?.as_str().to_owned())
}

#[test]
fn a_line_names_its_barrier_only_where_one_is_meant() {
    let source = "\
__global__ void k() {
    __shared__ Barrier full[3], empty[3];
    __shared__ alignas(8) unsigned long long landed;
    unsigned address = shared(&landed), ready = 0;
    empty[slot].wait_parity(lap & 1); // full
    asm volatile(\"wait [%0]; // empty\"
                 :: \"r\"(address));
    wait_both(full[0], empty[0]);
    await(&s.full[turn % 4], phase);
    pipe.consumer_wait();
";
    let name =
        |line| shared_variable(source, line).or_else(|| waited_for(&statement(source, line)?));
    assert_eq!([5, 7, 8].map(|it| statement_start(source, it)), [5, 6, 8]);
    let expected = [
        Some("empty[slot]"),
        Some("landed"),
        None,
        Some("s.full[turn % 4]"),
        None,
    ];
    assert_eq!(
        [5, 6, 8, 9, 10].map(name),
        expected.map(|it| it.map(str::to_owned))
    );
}
