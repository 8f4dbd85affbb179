//! Tokens, expressions and scopes.

use std::path::Path;

use proptest::prelude::*;

use crate::engine::sources::{Document, Position, Scope, TokenKind};

fn cuda(text: &str) -> Document {
    Document::new(Path::new("a.cu"), text)
}

/// The text without `$`, and where that stood.
fn marked(text: &str) -> (Document, Position) {
    let before = &text[..text.find('$').unwrap()];
    let position = Position {
        line: before.matches('\n').count(),
        byte: before.rsplit('\n').next().unwrap().len(),
    };
    (cuda(&text.replace('$', "")), position)
}

#[test]
fn tokens() {
    use TokenKind::*;
    let check = |file: &str, text: &str, kind: TokenKind, expected: &[&str]| {
        let document = Document::new(Path::new(file), text);
        let mut found = Vec::new();
        for line in 0..document.line_count() {
            let tokens = document
                .tokens(line)
                .into_iter()
                .filter(|token| token.kind == kind);
            found.extend(tokens.map(|token| &document.line(line)[token.bytes]));
        }
        assert_eq!(found, expected, "{text}");
    };
    check(
        "a.cu",
        "__global__ void k(); k<<<1, 2>>>();",
        Cuda,
        &["__global__", "<<<", ">>>"],
    );
    check("a.cu", "a<b<c<int>>> x;", Cuda, &[]);
    check(
        "a.cu",
        "float4 v; uint32_t u; cudaError_t e; floaty f;",
        Type,
        &["float4", "uint32_t", "cudaError_t"],
    );
    check(
        "a.cu",
        "1e-3f+0xE-1'000+.5",
        Number,
        &["1e-3f", "0xE", "1'000", ".5"],
    );
    check(
        "a.cu",
        "a /* b\n\nc */ d \"//\" // e",
        Comment,
        &["/* b", "c */", "// e"],
    );
    check(
        "a.cu",
        r#"'"' + "a\"é" + '\\'"#,
        String,
        &["'\"'", r#""a\"é""#, r"'\\'"],
    );
    check(
        "a.cu",
        "R\"x(a)\"\nb)x\" c",
        String,
        &["R\"x(a)\"", "b)x\""],
    );
    check(
        "a.cu",
        "# include <a/b.h>\nif (a < b > c)",
        String,
        &["<a/b.h>"],
    );
    check("a.py", "x = '''a\n# b''' # c", Comment, &["# c"]);
    check(
        "a.py",
        "@triton.jit\ndef f(): a @ b",
        Preprocessor,
        &["@triton.jit"],
    );
    check("a.txt", "if \"a\" // b", Keyword, &[]);
}

#[test]
fn expressions() {
    let check = |text: &str, expected: Option<&str>| {
        let (document, position) = marked(text);
        let found = document.expression_at(position);
        assert_eq!(
            found.as_ref().map(|found| found.text.as_str()),
            expected,
            "{text}"
        );
    };
    check("x = cell.r$ow + 1;", Some("cell.row"));
    check("x = c$ell.row + 1;", Some("cell"));
    check("x = a$[i * (n + 1)].y;", Some("a[i * (n + 1)]"));
    check("x = a[$i];", Some("i"));
    check("t[threadIdx.y][k$] = 0;", Some("t[threadIdx.y][k]"));
    check("this->p[b[0]]->$q", Some("this->p[b[0]]->q"));
    check("// Done.\n$x = 1;", Some("x"));
    for refused in [
        "a[i++$]",
        "a[f(i)$]",
        "a[i = 2].$b",
        "a[g[0](1)$]",
        "f().$x",
        "$f(1)",
        "// $x",
        "\"$x\"",
        "$int x",
        "a $ b",
        "p->\n$x",
        ".$x",
    ] {
        check(refused, None);
    }
}

#[test]
fn names_that_mean_the_frames_variables() {
    let check = |text: &str, expected: &[&str]| {
        let (document, position) = marked(text);
        let scope = Scope::at(&document, position.line);
        let names = |line| scope.names_on(line).join(" ");
        let found: Vec<_> = (0..document.line_count()).map(names).collect();
        assert_eq!(found, expected, "{text}");
    };
    check(
        "int f(int n) { return n; }\nvoid g(int n,\nfloat *p) {\nint x = n, y = c.x;\n$int z = p[x];\nx++;\n}",
        &["", "n", "p", "x n y c", "p x", "", ""],
    );
    check(
        "void f(int n) {\nfor (int i = 0; i < n; i++)\ns += i;\nfor (int i = 0; ; ) {\n$s -= i;\n}}",
        &["n", "n", "s", "i", "s i", ""],
    );
    check(
        "void f() {\nint a = 1;\n{ Cell *a = 0; }\n{ std::vector<int> a; }\n{\nfloat a = 2;\n$g(b * a);\n}}",
        &["", "", "Cell", "std", "", "a", "b a", ""],
    );
    check(
        "namespace n {\nstruct S {\nint a;\nvoid f() { a = 1; }\nvoid g() {\n$a = 2;\n}};}",
        &["", "", "", "", "", "a", ""],
    );
    check("int a;\n$int b = a;", &["", ""]);

    let python = Document::new(
        Path::new("k.py"),
        "def f(a):\n  b = a\ndef g(a):\n  if a:\n    c = a.d",
    );
    let scope = Scope::at(&python, 4);
    assert_eq!(
        [1, 2, 4].map(|line| scope.names_on(line).join(" ")),
        ["", "a", "c a"]
    );
}

#[test]
fn only_the_current_functions_expressions_are_read() {
    let document =
        cuda("void f(int i) {\na[i];\n}\nvoid g(int i) {\na[i];\n{ int i;\na[i]; }\na[i];\n}");
    let scope = Scope::at(&document, 4);
    let can_read =
        |line| scope.can_read(&document.expression_at(Position { line, byte: 1 }).unwrap());
    assert_eq!([1, 4, 6, 7].map(can_read), [false, true, false, true]);
}

#[test]
fn line_ends_and_search() {
    let document = cuda("Größe\r\nb.*\rgrÖße\n");
    assert_eq!(
        [0, 1, 2, 3].map(|line| document.line(line)),
        ["Größe", "b.*", "grÖße", ""]
    );
    assert_eq!(document.line_count(), 3);
    let lines = |query, match_case| -> Vec<_> {
        let found = document.find(query, match_case, 9);
        found.iter().map(|range| range.start.line).collect()
    };
    assert_eq!(lines("größe", false), [0, 2]);
    assert_eq!(lines("Größe", true), [0]);
    assert_eq!(lines(".*", false), [1]);
    assert!(lines("", false).is_empty());
}

proptest! {
    #![proptest_config(crate::model::testing::seeded(1, 256))]

    #[test]
    fn tokens_cover_any_text(
        text in r#"([(){}\[\];,.*/\\"'#@<>=é \t\n]|R"|a|int |for|def |1e|->){0,60}"#,
        file in "a\\.(cu|py|txt)",
    ) {
        let document = Document::new(Path::new(&file), &text);
        for line in 0..document.line_count() {
            let tokens = document.tokens(line).into_iter();
            let joined: String = tokens.map(|token| &document.line(line)[token.bytes]).collect();
            let squeeze = |text: &str| text.split_whitespace().collect::<String>();
            prop_assert_eq!(squeeze(&joined), squeeze(document.line(line)));
            Scope::at(&document, line);
            for byte in 0..document.line(line).len() {
                document.expression_at(Position { line, byte });
            }
        }
    }
}
