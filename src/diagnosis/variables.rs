//! Why a variable has no value, or one that should not be trusted.

use crate::model::{Reading, Variable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    OptimizedOut,
    NotYetInScope { declared: u32 },
    InactiveLane,
    PossiblyStale,
    NotInDump,
    NoSuchName,
    Unreadable,
}

impl Doubt {
    /// `None` for a value that can be believed.
    pub fn about(variable: &Variable) -> Option<Self> {
        let error = match &variable.value {
            Reading::OptimizedOut => return Some(Self::OptimizedOut),
            // It has not been read yet.
            Reading::Unreadable(error) if error.is_empty() => return None,
            Reading::Unreadable(error) => error,
            Reading::Value(text) => {
                let is_marked = text.starts_with("(cached)") || text.starts_with("(possibly)");
                return (is_marked || variable.may_be_stale).then_some(Self::PossiblyStale);
            }
        };
        let known = [
            ("INVALID_LANE", Self::InactiveLane),
            ("INVALID_WARP", Self::InactiveLane),
            ("cannot be satisfied", Self::InactiveLane),
            ("optimized out", Self::OptimizedOut),
            ("not available in this corefile", Self::NotInDump),
            ("No symbol", Self::NoSuchName),
        ];
        let found = known.into_iter().find(|(words, _)| error.contains(words));
        Some(found.map_or(Self::Unreadable, |(_, doubt)| doubt))
    }

    /// Whether the debugger's text is still worth showing beside the label.
    pub fn keeps_value(self) -> bool {
        self == Self::PossiblyStale
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::OptimizedOut => "optimized out",
            Self::NotYetInScope { .. } => "not yet in scope",
            Self::InactiveLane => "inactive lane",
            Self::PossiblyStale => "possibly stale",
            Self::NotInDump => "not in the dump",
            Self::NoSuchName => "no such name here",
            Self::Unreadable => "unreadable",
        }
    }

    pub fn explanation(self) -> String {
        match self {
            Self::OptimizedOut => "The compiler keeps no copy of it at this instruction. Even with -G, a register is reused after a variable's last use: stop on an earlier line, or declare it volatile.",
            Self::NotYetInScope { declared } => {
                return format!("It is declared on line {declared}, which this thread has yet to finish.");
            }
            Self::InactiveLane => "This thread is not on the GPU: it has exited, or has yet to start.",
            Self::PossiblyStale => "It lives in a register, which may have been reused since. The debugger cannot tell.",
            Self::NotInDump => "The dump was saved without the memory that holds it.",
            Self::NoSuchName => "The selected frame has no such variable. Threads stand at different places: this one may be inside another function. GPU code has variables only if it is built with -G.",
            Self::Unreadable => "The debugger could not read the memory that holds it.",
        }
        .to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Children, ValuePath};

    fn doubt(value: Reading, may_be_stale: bool) -> Option<Doubt> {
        Doubt::about(&Variable {
            name: "x".to_owned(),
            value,
            raw_type: String::new(),
            path: ValuePath::of("x"),
            children: Children::None,
            is_argument: false,
            is_shadowed: false,
            may_be_stale,
            elements: None,
        })
    }

    #[test]
    fn the_reasons_are_told_apart() {
        let (value, error) = (
            |text: &str| Reading::Value(text.into()),
            |text: &str| Reading::Unreadable(text.into()),
        );
        for (reading, expected) in [
            (value("496"), None),
            (value("0x7f \"No symbol <optimized out>\""), None),
            (Reading::OptimizedOut, Some(Doubt::OptimizedOut)),
            (
                error("value has been optimized out"),
                Some(Doubt::OptimizedOut),
            ),
            (value("(cached) 3"), Some(Doubt::PossiblyStale)),
            (
                error("No symbol \"storage\" in current context."),
                Some(Doubt::NoSuchName),
            ),
            (
                error("Global memory address 0x7f is not available in this corefile"),
                Some(Doubt::NotInDump),
            ),
            (
                error("Cannot access memory at address 0x210"),
                Some(Doubt::Unreadable),
            ),
            (
                error("error=CUDBG_ERROR_INVALID_LANE"),
                Some(Doubt::InactiveLane),
            ),
        ] {
            assert_eq!(doubt(reading.clone(), false), expected, "{reading:?}");
        }
        assert_eq!(doubt(value("128"), true), Some(Doubt::PossiblyStale));
    }
}
