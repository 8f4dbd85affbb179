//! A rough reading of C++: which function a line is in, and where its names are declared.
//!
//! It does not expand macros. Where the text is not plain, it answers nothing.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::declarations::{Blocks, Word, is_variable, words};
use super::syntax::{Language, State, TokenKind, lex};
use super::words::pattern;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub name: String,
    pub side: Side,
    /// `None` for one without a name.
    pub parameters: Vec<Option<String>>,
    /// The plain locals whose first mention is their declaration, each with the last line on which
    /// a thread is surely not past that, and with the declaration's own line.
    locals: HashMap<String, Option<(u32, u32)>>,
    /// For each name, where the declarations stand among the function's words that a thread at the
    /// line can have variables of: the innermost first.
    declarations: HashMap<String, Vec<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Host,
    Kernel,
    Device,
}

impl Function {
    /// The line that declares `variable`, if a thread at `line` has yet to finish its declaration.
    pub fn declared_after(&self, variable: &str, line: u32) -> Option<u32> {
        let (until, declared) = (*self.locals.get(variable)?)?;
        (line <= until).then_some(declared)
    }

    /// Grows along the text. `hiders` is the number of inner variables of the same name.
    pub fn rank_of(&self, variable: &str, hiders: usize) -> Option<usize> {
        let places = self.declarations.get(variable)?;
        places.get(hiders).or(places.last()).copied()
    }
}

/// Where a function's words are: from its heading, by its opening brace, to past its closing one.
pub struct Extent {
    pub start: usize,
    pub body: usize,
    pub end: usize,
}

/// The outermost function around a line, which counts from 0.
pub fn extent_at(words: &[Word], line: usize) -> Option<Extent> {
    let (mut start, mut at) = (0, 0);
    while words.get(start)?.line <= line {
        let heading = &words[start..at];
        let holds_functions = || {
            let kinds = ["namespace", "class", "struct", "union", "extern"];
            heading.iter().any(|word| kinds.contains(&word.text)) && name_in(heading).is_none()
        };
        match words.get(at)?.text {
            "{" if !holds_functions() => {
                let (body, close) = (at, closing(words, at, ["{", "}"]));
                at = close;
                // After a constructor's `: member{0}`, the heading goes on.
                let goes_on = (words.get(close + 1)).is_some_and(|it| matches!(it.text, "," | "{"));
                if !goes_on && words[close].line >= line {
                    return Some(Extent {
                        start,
                        body,
                        end: close + 1,
                    });
                } else if !goes_on {
                    start = close + 1;
                }
            }
            "{" | "}" | ";" => start = at + 1,
            _ => {}
        }
        at += 1;
    }
    None
}

/// The bracket that closes the one at `open`, else the last word.
fn closing(words: &[Word], open: usize, [left, right]: [&str; 2]) -> usize {
    let mut depth = 0;
    let found = (open..words.len()).find(|&at| {
        depth += i32::from(words[at].text == left) - i32::from(words[at].text == right);
        depth == 0
    });
    found.unwrap_or(words.len() - 1)
}

/// The indices of a function's name, and of the parenthesis that opens its parameters.
fn name_in(heading: &[Word]) -> Option<(usize, usize)> {
    heading.iter().enumerate().find_map(|(at, word)| {
        let is_attribute = word.text.starts_with("__") && word.text.ends_with("__");
        let open = match (word.kind, heading.get(at + 1)?.text) {
            (TokenKind::Function, _) if !is_attribute => at + 1,
            (TokenKind::Name, "<") => closing(heading, at + 1, ["<", ">"]) + 1,
            _ if word.text == "operator" => {
                (at + 2..heading.len()).find(|&it| heading[it].text == "(")?
            }
            _ => return None,
        };
        (heading.get(open)?.text == "(").then_some((at, open))
    })
}

/// The outermost function around `line`, which counts from 1.
pub fn function_at(source: &str, line: u32) -> Option<Function> {
    let mut state = State::Code;
    let words = words(source.lines().enumerate().map(|(number, text)| {
        let mut tokens = Vec::new();
        state = lex(Language::Cuda, text, state, |token| tokens.push(token));
        (number, text, tokens)
    }));
    let Extent { start, body, end } = extent_at(&words, line.checked_sub(1)? as usize)?;
    let heading = &words[start..body];
    let (name, open) = name_in(heading)?;
    let has = |text| heading.iter().any(|word| word.text == text);
    Some(Function {
        name: heading[name].text.to_owned(),
        side: match (has("__global__"), has("__device__")) {
            (true, _) => Side::Kernel,
            (_, true) => Side::Device,
            _ => Side::Host,
        },
        parameters: parameters(heading.get(open + 1..closing(heading, open, ["(", ")"]))?),
        locals: locals(&words[start..end], body - start),
        declarations: declarations(&words[start..end], line as usize - 1),
    })
}

fn parameters(list: &[Word]) -> Vec<Option<String>> {
    // Templates' arguments, arrays' sizes and default values name no parameter.
    let (mut depth, mut parentheses, mut is_default) = (0, 0, false);
    let mut parameters = vec![Vec::new()];
    for word in list {
        match word.text {
            "<" | "[" | "{" => depth += 1,
            ">" | "]" | "}" => depth -= 1,
            "(" => parentheses += 1,
            ")" => parentheses -= 1,
            "," if depth == 0 && parentheses == 0 => {
                is_default = false;
                parameters.push(Vec::new());
            }
            "=" => is_default = true,
            _ if depth == 0 && !is_default => parameters
                .last_mut()
                .into_iter()
                .for_each(|it| it.push(word)),
            _ => {}
        }
    }
    let name = |words: &Vec<&Word>| {
        let [before @ .., last] = words.as_slice() else {
            return None;
        };
        let is_type = |word: &&Word| matches!(word.kind, TokenKind::Type | TokenKind::Name);
        let is_name = last.kind == TokenKind::Name && before.last()?.text != "::";
        (is_name && before.iter().any(is_type)).then(|| last.text.to_owned())
    };
    match list {
        [] | [Word { text: "void", .. }] => Vec::new(),
        _ => parameters.iter().map(name).collect(),
    }
}

/// Those in force at `line`, else the next one: a debugger lists a block's variables from its start.
fn declarations(words: &[Word], line: usize) -> HashMap<String, Vec<usize>> {
    let (mut blocks, mut found) = (Blocks::default(), HashMap::<_, Vec<_>>::new());
    let here = words.partition_point(|word| word.line < line);
    for at in 0..words.len() {
        if at == here {
            for &(name, at) in blocks.in_force().iter().rev() {
                found.entry(name.to_owned()).or_default().push(at);
            }
        }
        if blocks.read(words, at) && at >= here {
            found.entry(words[at].text.to_owned()).or_insert(vec![at]);
        }
    }
    found
}

fn locals(words: &[Word], body: usize) -> HashMap<String, Option<(u32, u32)>> {
    let (mut blocks, mut locals) = (Blocks::default(), HashMap::new());
    let mut statement = 0;
    for (at, word) in words.iter().enumerate() {
        let is_declared = blocks.read(words, at);
        if matches!(word.text, ";" | "{" | "}") {
            statement = at;
        }
        if (!is_declared && !is_variable(words, at)) || locals.contains_key(word.text) {
            continue;
        }
        let lead =
            |texts: &[&str]| (words[statement..at].iter()).any(|it| texts.contains(&it.text));
        // What is static or shared has a value wherever this thread stands.
        let is_local = at > body && !lead(&["static", "constexpr", "extern", "__shared__"]);
        // A thread on the line may be at a later statement, or back at a loop's heading.
        let rest = words[at + 1..].iter().take_while(|it| it.line == word.line);
        let is_last = !lead(&["for", "while"])
            && rest.clone().all(|it| it.text != word.text)
            && rest.skip_while(|it| it.text != ";").nth(1).is_none();
        let line = word.line as u32 + 1;
        let lines = (is_declared && is_local).then_some((line - u32::from(!is_last), line));
        locals.insert(word.text.to_owned(), lines);
    }
    locals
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
    fn a_declaration_counts_only_where_the_thread_cannot_be_past_it() {
        let check = |source: &str, line, expected: [Option<u32>; 2]| {
            let function = function_at(source, line).unwrap();
            let found = ["a", "b"].map(|name| function.declared_after(name, line));
            assert_eq!(found, expected, "{source}");
        };
        check(
            "int main() { int a = 1; int b = f(a); return b; }",
            1,
            [None; 2],
        );
        check("int main() { int a = 1, b = 2; }", 1, [None; 2]);
        check(
            "void f() {\n int a = 1; g();\n int b;\n}",
            2,
            [None, Some(3)],
        );
        check("void f() {\n int a = 1, b = g(a);\n}", 2, [None, Some(2)]);
        check("void f() {\n g();\n N a, b;\n}", 2, [Some(3); 2]);
        check("void f() {\n N a, b;\n}", 2, [Some(2); 2]);
        check("void f() {\n N a(1), *b;\n}", 2, [Some(2); 2]);
        check("void f() {\n N a, b;\n g();\n}", 3, [None; 2]);
        check("void f() {\n g();\n static N a, b;\n}", 2, [None; 2]);
    }

    #[test]
    fn parameters_are_named_in_order() {
        let check = |heading: &str, expected: &str| {
            let function = function_at(&format!("{heading} {{}}"), 1).unwrap();
            let names = function
                .parameters
                .iter()
                .map(|it| it.as_deref().unwrap_or("?"));
            assert_eq!(names.collect::<Vec<_>>().join(" "), expected, "{heading}");
        };
        check(
            "__global__ void k(const float *__restrict__ a, long, Cell)",
            "a ? ?",
        );
        check(
            "void __launch_bounds__(64, 2) k(Pair<int, 2> p, int n = f(1, 2))",
            "p n",
        );
        check(
            "template <class T, int N> void k(T rows[N], float (*grid)[4])",
            "rows grid",
        );
        check(
            "void k(const __grid_constant__ ns::Map map, unsigned n, const ns::Cell)",
            "map n ?",
        );
        check("void k(void)", "");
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
