//! One line of the debugger's output, as data.

use std::str::FromStr;

#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    /// `TOKEN^class,...`: the answer to a command.
    Result {
        token: Option<u64>,
        outcome: Outcome,
        fields: Fields,
    },
    /// `*class,...`, `=class,...` or `+class,...`: something happened.
    Notice {
        class: String,
        fields: Fields,
    },
    Stream(Stream, String),
    Prompt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    Running,
    Connected,
    Error,
    Exit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Console,
    Target,
    Log,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Text(String),
    Fields(Fields),
}

/// A tuple or a list. cuda-gdb repeats names and leaves them out in both, so they are one type.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields(pub Vec<(String, Value)>);

impl Fields {
    /// The first text of this name. A nameless one has the name `""`.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.iter().find_map(|(key, value)| match value {
            Value::Text(text) if key == name => Some(text.as_str()),
            _ => None,
        })
    }

    pub fn string(&self, name: &str) -> Option<String> {
        self.text(name).map(str::to_owned)
    }

    pub fn parsed<T: FromStr>(&self, name: &str) -> Option<T> {
        self.text(name)?.parse().ok()
    }

    pub fn address(&self, name: &str) -> Option<u64> {
        parse_address(self.text(name)?)
    }

    /// The first tuple or list of this name.
    pub fn child(&self, name: &str) -> Option<&Self> {
        self.0.iter().find_map(|(key, value)| match value {
            Value::Fields(fields) if key == name => Some(fields),
            _ => None,
        })
    }

    /// The tuples in the list of this name.
    pub fn items(&self, name: &str) -> impl Iterator<Item = &Self> + use<'_> {
        self.list(name).filter_map(|value| match value {
            Value::Fields(fields) => Some(fields),
            Value::Text(_) => None,
        })
    }

    /// The texts in the list of this name.
    pub fn texts(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.list(name).filter_map(|value| match value {
            Value::Text(text) => Some(text.as_str()),
            Value::Fields(_) => None,
        })
    }

    /// The rows of a `-cuda-info-*` answer, whose table has another name in each version.
    pub fn rows(&self) -> impl Iterator<Item = &Self> {
        let tables = self.0.iter().filter_map(|(_, value)| match value {
            Value::Fields(table) => Some(table),
            Value::Text(_) => None,
        });
        tables.flat_map(|table| table.items("body"))
    }

    fn list(&self, name: &str) -> impl Iterator<Item = &Value> + use<'_> {
        let entries = self.child(name).into_iter().flat_map(|list| &list.0);
        entries.map(|(_, value)| value)
    }
}

/// Reads `0x7ffd`, also where a symbol follows it.
pub fn parse_address(text: &str) -> Option<u64> {
    let digits = text.split_whitespace().next()?.strip_prefix("0x")?;
    u64::from_str_radix(digits, 16).ok()
}

/// For people to read, not for the debugger.
impl std::fmt::Display for Fields {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (position, (name, value)) in self.0.iter().enumerate() {
            let comma = if position == 0 { "" } else { ", " };
            let equals = if name.is_empty() { "" } else { "=" };
            match value {
                Value::Text(text) => write!(f, "{comma}{name}{equals}{text:?}")?,
                Value::Fields(fields) => write!(f, "{comma}{name}{equals}{{{fields}}}")?,
            }
        }
        Ok(())
    }
}
