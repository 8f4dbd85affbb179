//! Splits a line of CUDA C++ or Python into tokens.
//!
//! A lexer, not a parser: tree-sitter's CUDA grammar adds 7 MB and syntect knows no CUDA, and both
//! want the whole file. This keeps one small [`State`] for each line, so a frame lexes only the
//! lines that it shows, and macros or half-written code cannot derail it.

use std::ops::Range;
use std::path::Path;

use super::words::is_word;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Cuda,
    Python,
    /// With comments, as in launch.json.
    Json,
    Plain,
}

impl Language {
    pub fn of(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str().unwrap_or_default() {
            "py" | "pyi" | "pyx" => Self::Python,
            "cu" | "cuh" | "c" | "h" | "cc" | "hh" | "cpp" | "hpp" | "cxx" | "hxx" | "c++"
            | "inl" | "inc" | "tcc" | "ipp" | "tpp" | "ii" | "ptx" => Self::Cuda,
            "json" | "jsonc" => Self::Json,
            // The C++ library's headers have no extension.
            "" if path.iter().any(|name| name == "include") => Self::Cuda,
            _ => Self::Plain,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Name,
    /// A name before `(`.
    Function,
    Keyword,
    Type,
    /// `__global__`, `<<<`.
    Cuda,
    /// `threadIdx` and its like.
    Builtin,
    Number,
    String,
    Comment,
    Preprocessor,
    Punctuation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    /// In its line.
    pub bytes: Range<usize>,
}

/// What is still open at the end of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Code,
    Comment,
    /// With a digest of its delimiter.
    RawString(u16),
    /// Python's, with its quote.
    LongString(u8),
}

/// The longest first.
const OPERATORS: [&str; 22] = [
    "<<<", ">>>", "<<=", ">>=", "->", "::", "++", "--", "<<", "<=", ">=", "==", "!=", "&&", "||",
    "+=", "-=", "*=", "/=", "|=", "&=", "^=",
];

pub fn lex(language: Language, line: &str, state: State, mut emit: impl FnMut(Token)) -> State {
    let mut lexer = Lexer {
        language,
        state,
        is_first: true,
        in_include: false,
        in_launch: false,
    };
    let mut start = 0;
    loop {
        let rest = line[start..].trim_start();
        if rest.is_empty() {
            return lexer.state;
        }
        start = line.len() - rest.len();
        let (kind, length) = lexer.next(rest);
        let bytes = start..start + length;
        start = bytes.end;
        lexer.is_first = false;
        emit(Token { kind, bytes });
    }
}

struct Lexer {
    language: Language,
    state: State,
    is_first: bool,
    in_include: bool,
    /// After `<<<`. Elsewhere `>>>` closes templates.
    in_launch: bool,
}

impl Lexer {
    /// The kind and length of the token at the start of `rest`, which is not empty.
    fn next(&mut self, rest: &str) -> (TokenKind, usize) {
        if self.state != State::Code {
            return self.open(self.state, rest, 0);
        }
        let special = match self.language {
            Language::Cuda | Language::Json => self.cuda(rest),
            Language::Python => self.python(rest),
            Language::Plain => None,
        };
        special.unwrap_or_else(|| self.common(rest))
    }

    fn cuda(&mut self, rest: &str) -> Option<(TokenKind, usize)> {
        Some(match rest.as_bytes() {
            [b'/', b'/', ..] => (TokenKind::Comment, rest.len()),
            [b'/', b'*', ..] => self.open(State::Comment, rest, 2),
            [b'#', ..] if self.is_first => {
                let name = rest[1..].trim_start();
                self.in_include = name.starts_with("include");
                (
                    TokenKind::Preprocessor,
                    rest.len() - name.len() + word(name).len(),
                )
            }
            [b'<', ..] if self.in_include => (TokenKind::String, rest.find('>')? + 1),
            [b'<', b'<', b'<', ..] => {
                self.in_launch = true;
                (TokenKind::Cuda, 3)
            }
            [b'>', b'>', b'>', ..] if std::mem::take(&mut self.in_launch) => (TokenKind::Cuda, 3),
            [b'R' | b'L' | b'u' | b'U', ..] => {
                let prefix = word(rest);
                let after = rest[prefix.len()..].strip_prefix('"')?;
                let length = after.find('(').filter(|_| prefix.ends_with('R'))?;
                let state = State::RawString(digest(&after[..length]));
                self.open(state, rest, prefix.len() + length + 2)
            }
            _ => return None,
        })
    }

    fn python(&mut self, rest: &str) -> Option<(TokenKind, usize)> {
        Some(match rest.as_bytes() {
            [b'#', ..] => (TokenKind::Comment, rest.len()),
            [b'@', ..] if self.is_first => {
                let end = rest[1..].find(|c| !is_word(c) && c != '.');
                (
                    TokenKind::Preprocessor,
                    end.map_or(rest.len(), |end| end + 1),
                )
            }
            &[quote @ (b'"' | b'\''), b, c, ..] if b == quote && c == quote => {
                self.open(State::LongString(quote), rest, 3)
            }
            _ => return None,
        })
    }

    fn common(&self, rest: &str) -> (TokenKind, usize) {
        let name = word(rest);
        let first = rest.chars().next().map_or(0, char::len_utf8);
        match rest.as_bytes() {
            _ if self.language == Language::Plain => (TokenKind::Name, name.len().max(first)),
            [b'"' | b'\'', ..] => (TokenKind::String, quoted(rest.as_bytes())),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                (TokenKind::Number, number(rest.as_bytes()))
            }
            _ if name.is_empty() => {
                let operator = OPERATORS
                    .iter()
                    .find(|operator| rest.starts_with(**operator));
                (
                    TokenKind::Punctuation,
                    operator.map_or(first, |operator| operator.len()),
                )
            }
            _ => {
                let known = match self.language {
                    Language::Python => python_word(name),
                    _ => cuda_word(name),
                };
                let after = rest[name.len()..].trim_start();
                let is_called = after.starts_with('(') || after.starts_with("<<<");
                let other = if is_called {
                    TokenKind::Function
                } else {
                    TokenKind::Name
                };
                (known.unwrap_or(other), name.len())
            }
        }
    }

    /// A token that may run past its line. Its end is looked for from `skip`.
    fn open(&mut self, state: State, rest: &str, skip: usize) -> (TokenKind, usize) {
        let body = &rest[skip..];
        let end = match state {
            State::Code | State::Comment => body.find("*/").map(|at| at + 2),
            State::LongString(b'"') => body.find("\"\"\"").map(|at| at + 3),
            State::LongString(_) => body.find("'''").map(|at| at + 3),
            State::RawString(wanted) => body.match_indices(')').find_map(|(at, _)| {
                let after = &body[at + 1..];
                let length = after.bytes().take(17).position(|byte| byte == b'"')?;
                (digest(&after[..length]) == wanted).then_some(at + length + 2)
            }),
        };
        self.state = if end.is_some() { State::Code } else { state };
        let kind = match state {
            State::Comment => TokenKind::Comment,
            _ => TokenKind::String,
        };
        (kind, end.map_or(rest.len(), |end| skip + end))
    }
}

fn word(text: &str) -> &str {
    &text[..text.find(|c| !is_word(c)).unwrap_or(text.len())]
}

fn digest(delimiter: &str) -> u16 {
    let add = |sum: u16, byte| sum.wrapping_mul(131).wrapping_add(u16::from(byte));
    delimiter.bytes().fold(0, add)
}

fn quoted(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != text[0] {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}

fn number(text: &[u8]) -> usize {
    let exponents: &[u8] = if text.starts_with(b"0x") {
        b"pP"
    } else {
        b"eE"
    };
    let goes_on = |pair: &[u8]| match pair[1] {
        b'+' | b'-' => exponents.contains(&pair[0]),
        byte => byte.is_ascii_alphanumeric() || b"._'".contains(&byte),
    };
    1 + text.windows(2).take_while(|pair| goes_on(pair)).count()
}

#[rustfmt::skip]
fn cuda_word(word: &str) -> Option<TokenKind> {
    Some(match word {
        "alignas" | "alignof" | "asm" | "break" | "case" | "catch" | "class" | "concept" | "const"
        | "const_cast" | "consteval" | "constexpr" | "constinit" | "continue" | "decltype"
        | "default" | "delete" | "do" | "dynamic_cast" | "else" | "enum" | "explicit" | "extern"
        | "final" | "for" | "friend" | "goto" | "if" | "inline" | "mutable" | "namespace" | "new"
        | "noexcept" | "operator" | "override" | "private" | "protected" | "public" | "register"
        | "reinterpret_cast" | "requires" | "return" | "sizeof" | "static" | "static_assert"
        | "static_cast" | "struct" | "switch" | "template" | "this" | "thread_local" | "throw"
        | "try" | "typedef" | "typeid" | "typename" | "union" | "using" | "virtual" | "volatile"
        | "while" => TokenKind::Keyword,
        "true" | "false" | "nullptr" | "NULL" => TokenKind::Number,
        "auto" | "bool" | "char" | "double" | "float" | "int" | "long" | "short" | "signed"
        | "unsigned" | "void" | "uint" | "dim3" | "half" | "half2" | "__half" | "__half2"
        | "__nv_bfloat16" | "__nv_bfloat162" | "size_t" | "ssize_t" | "ptrdiff_t" | "intptr_t"
        | "uintptr_t" | "int8_t" | "int16_t" | "int32_t" | "int64_t" | "uint8_t" | "uint16_t"
        | "uint32_t" | "uint64_t" => TokenKind::Type,
        "threadIdx" | "blockIdx" | "blockDim" | "gridDim" | "warpSize" => TokenKind::Builtin,
        "__global__" | "__device__" | "__host__" | "__shared__" | "__constant__" | "__managed__"
        | "__restrict__" | "__forceinline__" | "__noinline__" | "__launch_bounds__" | "__align__"
        | "__grid_constant__" | "__cluster_dims__" | "__syncthreads" | "__syncwarp"
        | "__threadfence" | "__threadfence_block" | "__threadfence_system" => TokenKind::Cuda,
        _ if word.starts_with("cuda") && word.ends_with("_t") => TokenKind::Type,
        _ if is_vector_type(word) => TokenKind::Type,
        _ => return None,
    })
}

fn is_vector_type(word: &str) -> bool {
    word.strip_suffix(['1', '2', '3', '4'])
        .is_some_and(|scalar| {
            let signed = scalar.strip_prefix('u').unwrap_or(scalar);
            matches!(
                signed,
                "char" | "short" | "int" | "long" | "longlong" | "float" | "double"
            )
        })
}

#[rustfmt::skip]
fn python_word(word: &str) -> Option<TokenKind> {
    Some(match word {
        "and" | "as" | "assert" | "async" | "await" | "break" | "class" | "continue" | "def" | "del"
        | "elif" | "else" | "except" | "finally" | "for" | "from" | "global" | "if" | "import" | "in"
        | "is" | "lambda" | "nonlocal" | "not" | "or" | "pass" | "raise" | "return" | "try" | "while"
        | "with" | "yield" => TokenKind::Keyword,
        "True" | "False" | "None" => TokenKind::Number,
        "int" | "float" | "bool" | "str" | "constexpr" => TokenKind::Type,
        "threadIdx" | "blockIdx" | "blockDim" | "gridDim" => TokenKind::Builtin,
        _ => return None,
    })
}
