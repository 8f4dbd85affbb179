//! The MI output grammar, loosened where cuda-gdb breaks it.

use super::{Fields, Outcome, Record, Stream, Value};

const MAX_NESTING: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    #[error("this is not GDB/MI")]
    NotMi,
    /// cuda-gdb 12.4 puts raw newlines in strings: the record goes on in the next line.
    #[error("a string does not end")]
    OpenString,
    #[error("values nest deeper than {MAX_NESTING} levels")]
    TooDeep,
}

/// Parses one record, with or without its line ending.
pub fn parse(line: &[u8]) -> Result<Record, ParseError> {
    let line = line.trim_ascii_end();
    if line == b"(gdb)" {
        return Ok(Record::Prompt);
    }
    let mut parser = Parser { rest: line };
    let token = parser.take_while(|byte| byte.is_ascii_digit()).parse().ok();
    let record = match parser.next() {
        Some(b'~') => Record::Stream(Stream::Console, parser.string()?),
        Some(b'@') => Record::Stream(Stream::Target, parser.string()?),
        Some(b'&') => Record::Stream(Stream::Log, parser.string()?),
        Some(b'^') => Record::Result {
            token,
            outcome: parser.outcome()?,
            fields: parser.results()?,
        },
        Some(b'*' | b'=' | b'+') => match parser.name() {
            class if class.is_empty() => return Err(ParseError::NotMi),
            class => Record::Notice {
                class,
                fields: parser.results()?,
            },
        },
        _ => return Err(ParseError::NotMi),
    };
    match parser.rest {
        [] => Ok(record),
        _ => Err(ParseError::NotMi),
    }
}

struct Parser<'a> {
    rest: &'a [u8],
}

impl Parser<'_> {
    fn next(&mut self) -> Option<u8> {
        let (&first, rest) = self.rest.split_first()?;
        self.rest = rest;
        Some(first)
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.rest.first() == Some(&byte) && self.next().is_some()
    }

    fn split_while(&mut self, wanted: impl Fn(u8) -> bool) -> &[u8] {
        let end = self.rest.iter().position(|&byte| !wanted(byte));
        let (taken, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> String {
        String::from_utf8_lossy(self.split_while(wanted)).into_owned()
    }

    fn name(&mut self) -> String {
        self.take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
    }

    fn outcome(&mut self) -> Result<Outcome, ParseError> {
        match self.name().as_str() {
            "done" => Ok(Outcome::Done),
            "running" => Ok(Outcome::Running),
            "connected" => Ok(Outcome::Connected),
            "error" => Ok(Outcome::Error),
            "exit" => Ok(Outcome::Exit),
            _ => Err(ParseError::NotMi),
        }
    }

    fn results(&mut self) -> Result<Fields, ParseError> {
        let mut entries = Vec::new();
        while self.eat(b',') {
            entries.push(self.entry(0)?);
        }
        Ok(Fields(entries))
    }

    fn entry(&mut self, depth: usize) -> Result<(String, Value), ParseError> {
        let name = self.take_while(|byte| !b"=\",{}[]".contains(&byte));
        if !name.is_empty() && !self.eat(b'=') {
            return Err(ParseError::NotMi);
        }
        let value = if self.eat(b'{') {
            Value::Fields(self.entries_until(b'}', depth + 1)?)
        } else if self.eat(b'[') {
            Value::Fields(self.entries_until(b']', depth + 1)?)
        } else {
            Value::Text(self.string()?)
        };
        Ok((name, value))
    }

    fn entries_until(&mut self, close: u8, depth: usize) -> Result<Fields, ParseError> {
        if depth > MAX_NESTING {
            return Err(ParseError::TooDeep);
        }
        let mut entries = Vec::new();
        while !self.eat(close) {
            if !entries.is_empty() && !self.eat(b',') {
                return Err(ParseError::NotMi);
            }
            entries.push(self.entry(depth)?);
        }
        Ok(Fields(entries))
    }

    /// Escapes stand for bytes, so the text is decoded only when it is whole.
    fn string(&mut self) -> Result<String, ParseError> {
        if !self.eat(b'"') {
            return Err(ParseError::NotMi);
        }
        let mut bytes = Vec::new();
        loop {
            bytes.extend_from_slice(self.split_while(|byte| byte != b'"' && byte != b'\\'));
            match self.next().ok_or(ParseError::OpenString)? {
                b'"' => break,
                _ => bytes.push(self.escape().ok_or(ParseError::OpenString)?),
            }
        }
        Ok(String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }

    fn escape(&mut self) -> Option<u8> {
        Some(match self.next()? {
            b'n' => b'\n',
            b't' => b'\t',
            b'r' => b'\r',
            b'a' => 0x07,
            b'b' => 0x08,
            b'v' => 0x0b,
            b'f' => 0x0c,
            b'e' => 0x1b,
            first @ b'0'..=b'7' => {
                let mut byte = first - b'0';
                for _ in 0..2 {
                    if let Some(&digit @ b'0'..=b'7') = self.rest.first() {
                        byte = byte.wrapping_mul(8) | (digit - b'0');
                        self.next();
                    }
                }
                byte
            }
            other => other,
        })
    }
}
