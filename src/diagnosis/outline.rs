//! A rough reading of source text: which function a line is in, and where a name is declared.
//!
//! It does not expand macros. Where the text is not plain, it answers nothing.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::text::{is_word, pattern};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub name: String,
    pub side: Side,
    pub first_line: u32,
    /// From the start of `first_line` to its closing brace, without comments and strings.
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Host,
    Kernel,
    Device,
}

impl Function {
    /// The line that declares `variable`, if a thread at `line` has yet to finish that line.
    ///
    /// Only for plain locals whose first mention in the function is their declaration.
    pub fn declared_after(&self, variable: &str, line: u32) -> Option<u32> {
        let (offset, _) = self.text.match_indices(variable).find(|&(offset, _)| {
            let (before, after) = (&self.text[..offset], &self.text[offset + variable.len()..]);
            !before.ends_with(is_word)
                && !after.starts_with(is_word)
                && !before.ends_with('.')
                && !before.ends_with("->")
        })?;
        static TYPE_BEFORE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(^|[;{}(])\s*([A-Za-z_][\w:]*(<[^;=]*>)?[\s*&]+)+$"));
        // What is static or shared has a value wherever this thread stands.
        static NOT_LOCAL: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"\b(return|else|do|case|goto|delete|throw|static|constexpr|extern|__shared__)\b|\(\s*\w+ [*&] $",
            )
        });
        let before = &self.text[..offset];
        let head = TYPE_BEFORE.find(before)?.as_str();
        let declared = self.first_line + newlines(before);
        // A thread comes back to the line of a `for` with its variable set.
        let is_ahead = declared > line || (declared == line && !head.starts_with('('));
        let is_parameter = !before.contains('{');
        (is_ahead && !is_parameter && !NOT_LOCAL.is_match(head)).then_some(declared)
    }
}

fn newlines(text: &str) -> u32 {
    text.matches('\n').count() as u32
}

/// The outermost C++ function around `line`.
pub fn function_at(source: &str, line: u32) -> Option<Function> {
    functions(source).into_iter().find(|function| {
        (function.first_line..=function.first_line + newlines(&function.text)).contains(&line)
    })
}

fn functions(source: &str) -> Vec<Function> {
    static NOT_CODE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"//.*|/\*(?s:.*?)\*/|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])'|(?m:^[ \t]*#(.*\\\r?\n)*.*)"#,
        )
    });
    static CALLED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\w+)\s*(<[^()]*>)?\s*\("));
    let code = NOT_CODE.replace_all(source, |found: &Captures| {
        "\n".repeat(newlines(&found[0]) as usize)
    });
    let mut found = Vec::new();
    let (mut head_start, mut body_start, mut depth) = (0, 0, 0_u32);
    let (mut counted, mut line) = (0, 1);
    for (offset, character) in code.char_indices() {
        match (character, depth) {
            ('{', 0) if code[head_start..offset].contains(')') => (body_start, depth) = (offset, 1),
            // A namespace or a class: its functions count too.
            ('{' | '}' | ';', 0) => head_start = offset + 1,
            ('{', _) => depth += 1,
            ('}', 1) => {
                let head = code[head_start..body_start].trim_start();
                let start = body_start - head.len();
                line += newlines(&code[counted..start]);
                counted = start;
                let name = CALLED
                    .captures_iter(head)
                    .map(|call| call[1].to_owned())
                    .find(|name| !(name.starts_with("__") && name.ends_with("__")));
                found.extend(name.map(|name| Function {
                    name,
                    side: match head {
                        _ if head.contains("__global__") => Side::Kernel,
                        _ if head.contains("__device__") => Side::Device,
                        _ => Side::Host,
                    },
                    first_line: line,
                    text: code[start..=offset].to_owned(),
                }));
                (head_start, depth) = (offset + 1, 0);
            }
            ('}', _) => depth -= 1,
            _ => {}
        }
    }
    found
}

/// The condition of the `assert` that starts on `line`.
pub fn assertion_at(source: &str, line: u32) -> Option<String> {
    static ASSERT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b\w*(assert|ASSERT)\w*\s*\("));
    let mut lines = source.lines().skip(line.checked_sub(1)? as usize);
    let first = lines.next()?;
    let mut calls = ASSERT.find_iter(first);
    let call = calls.next().filter(|_| calls.next().is_none())?;
    let rest: Vec<_> = [&first[call.end()..]]
        .into_iter()
        .chain(lines.take(4))
        .map(str::trim)
        .collect();
    let rest = rest.join(" ");
    let mut depth = 1;
    let end = rest.find(|character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth == 0
    })?;
    Some(rest[..end].trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const FAULTS: &str = include_str!("../../tests/fixtures/programs/faults.cu");
    const REDUCE: &str = include_str!("../../tests/fixtures/programs/reduce.cu");
    const SHAPES: &str = include_str!("../../tests/fixtures/programs/shapes.cu");

    #[test]
    fn a_line_is_placed_in_its_function() {
        let nested = "namespace a {\nstruct B {\n__device__ int get() const { return '}'; }\n};\n\
                      __global__ void __launch_bounds__(64)\nrun(int n) { /* } */\n}\n}";
        for (source, line, expected) in [
            (FAULTS, 12, Some(("scatter", Side::Kernel))),
            (FAULTS, 15, None),
            (FAULTS, 48, Some(("main", Side::Host))),
            (REDUCE, 16, Some(("sum_rows", Side::Kernel))),
            (SHAPES, 77, Some(("put", Side::Device))),
            (nested, 3, Some(("get", Side::Device))),
            (nested, 7, Some(("run", Side::Kernel))),
        ] {
            let found = function_at(source, line);
            let found = found
                .as_ref()
                .map(|found| (found.name.as_str(), found.side));
            assert_eq!(found, expected, "line {line}");
        }
    }

    #[test]
    fn declarations_are_told_from_uses() {
        let kernel = function_at(REDUCE, 16).unwrap();
        for (variable, line, expected) in [
            ("rows", 5, None),
            ("storage", 6, None),
            ("index", 16, None),
            ("total", 16, Some(16)),
            ("doubled", 16, Some(19)),
            ("blockIdx", 6, None),
        ] {
            assert_eq!(
                kernel.declared_after(variable, line),
                expected,
                "{variable}"
            );
        }
        let source = "int f() {\n g(a * b);\n static int s;\n for (int i = 0;;) {}\n return c;\n}";
        let other = function_at(source, 1).unwrap();
        assert_eq!(
            ["a", "b", "c", "s"].map(|name| other.declared_after(name, 1)),
            [None; 4]
        );
        assert_eq!(
            [3, 4].map(|line| other.declared_after("i", line)),
            [Some(4), None]
        );
    }

    #[test]
    fn an_assertion_gives_its_condition() {
        assert_eq!(assertion_at(FAULTS, 19).as_deref(), Some("key != limit"));
        assert_eq!(assertion_at(FAULTS, 18), None);
        let wrapped = "CUDA_KERNEL_ASSERT(f(a) <\n    b);";
        assert_eq!(assertion_at(wrapped, 1).as_deref(), Some("f(a) < b"));
        assert_eq!(assertion_at("assert(a); assert(b);", 1), None);
    }
}
