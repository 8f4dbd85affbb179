//! Numbers, nouns and file names in sentences.

use std::path::Path;

use regex::Regex;

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant that the tests compile")
}

/// `65,536`.
pub fn thousands(number: impl Into<i128>) -> String {
    let number = number.into();
    match number / 1000 {
        0 => number.to_string(),
        upper => format!("{},{:03}", thousands(upper), (number % 1000).abs()),
    }
}

/// Whether it can be part of a name in C.
pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// "1 thread", "4,096 threads".
pub fn counted(number: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        thousands(number),
        if number == 1 { "" } else { "s" }
    )
}

/// With its control characters spelled out, as `\n` or `\u{1b}`: a terminal would act on them.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character.is_control() {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    shown
}

pub fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or(path.as_os_str())
        .to_string_lossy()
        .into_owned()
}

pub fn is_python(program: &Path) -> bool {
    file_name(program)
        .strip_prefix("python")
        .is_some_and(|version| {
            version
                .trim_end_matches(['d', 't'])
                .chars()
                .all(|it| it.is_ascii_digit() || it == '.')
        })
}

#[test]
fn digits_are_grouped_in_threes() {
    let numbers = [0, 999, 1000, -1005, 65_536, 1_000_001].map(thousands);
    assert_eq!(
        numbers,
        ["0", "999", "1,000", "-1,005", "65,536", "1,000,001"]
    );
    let numbers = [-100, -1000, 123_456, 1_234_567].map(thousands);
    assert_eq!(numbers, ["-100", "-1,000", "123,456", "1,234,567"]);
}

/// A key that sorts `rank2` before `rank10`.
pub fn natural_order(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| {
        (
            if run[0].is_ascii_digit() {
                run.len()
            } else {
                0
            },
            run.to_vec(),
        )
    })
    .collect()
}

#[test]
fn interpreters_are_known_by_name() {
    let names = [
        "/usr/bin/python3.12",
        "python",
        "python3.13t",
        "python-config",
        "faults",
    ];
    assert_eq!(
        names.map(|name| is_python(Path::new(name))),
        [true, true, true, false, false]
    );
}
