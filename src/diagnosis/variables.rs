//! Why a variable has no value, or one that should not be trusted.

use super::outline::Function;

/// One variable, as the debugger answered for one frame of one thread.
#[derive(Clone, Copy, Debug)]
pub struct Reading<'a> {
    pub name: &'a str,
    /// Its value, or the debugger's error.
    pub answer: Result<&'a str, &'a str>,
    pub in_register: bool,
    pub in_caller: bool,
    /// The function around the frame's line, and that line.
    pub scope: Option<(&'a Function, u32)>,
}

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
    pub fn of(reading: &Reading) -> Option<Self> {
        let (Ok(text) | Err(text)) = reading.answer;
        let error = reading
            .answer
            .err()
            .or(Some(text).filter(|text| text.starts_with("<error") || *text == "<unavailable>"));
        let says = |words: &[&str]| {
            error.is_some_and(|error| words.iter().any(|word| error.contains(word)))
        };
        let declared = reading.scope.and_then(|(function, line)| {
            // Before its own line has run, a variable holds whatever was there. An answer on that
            // very line may be from its middle, as in a `for`.
            let has_value = error.is_none() && text != "<optimized out>";
            function.declaration(reading.name).filter(|&declared| {
                declared > function.body_line()
                    && (declared > line || (declared == line && !has_value))
            })
        });
        Some(match declared {
            _ if says(&[
                "INVALID_LANE",
                "INVALID_WARP",
                "not active",
                "cannot be satisfied",
            ]) =>
            {
                Self::InactiveLane
            }
            Some(declared) => Self::NotYetInScope { declared },
            None if text == "<optimized out>" || says(&["optimized out"]) => Self::OptimizedOut,
            None if says(&["not available in this corefile", "MISSING_DATA"]) => Self::NotInDump,
            None if says(&["No symbol"]) => Self::NoSuchName,
            None if error.is_some() => Self::Unreadable,
            None if text.starts_with("(cached)") || text.starts_with("(possibly)") => {
                Self::PossiblyStale
            }
            None if reading.in_register && reading.in_caller => Self::PossiblyStale,
            None => return None,
        })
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
    use super::super::outline::function_at;
    use super::*;

    /// As seen from `line` of reduce.cu.
    fn doubt(name: &str, answer: Result<&str, &str>, line: u32, in_caller: bool) -> Option<Doubt> {
        let function = function_at(
            include_str!("../../tests/fixtures/programs/reduce.cu"),
            line,
        )
        .unwrap();
        let scope = Some((&function, line));
        Doubt::of(&Reading {
            name,
            answer,
            in_register: true,
            in_caller,
            scope,
        })
    }

    #[test]
    fn the_reasons_are_told_apart() {
        let gone = Ok("<optimized out>");
        let later = Some(Doubt::NotYetInScope { declared: 19 });
        for (name, answer, line, expected) in [
            ("total", Ok("496"), 17, None),
            ("doubled", gone, 17, later),
            ("doubled", Ok("32767"), 17, later),
            ("doubled", gone, 19, later),
            ("mirrored", gone, 20, Some(Doubt::OptimizedOut)),
            ("trap", gone, 5, Some(Doubt::OptimizedOut)),
            ("total", Ok("(cached) 3"), 20, Some(Doubt::PossiblyStale)),
            (
                "storage",
                Err("No symbol \"storage\" in current context."),
                17,
                Some(Doubt::NoSuchName),
            ),
            (
                "rows[0]",
                Err("Global memory address 0x7f is not available in this corefile"),
                17,
                Some(Doubt::NotInDump),
            ),
            (
                "rows",
                Ok("<error: Cannot access memory at address 0x210>"),
                17,
                Some(Doubt::Unreadable),
            ),
            (
                "index",
                Err("error=CUDBG_ERROR_INVALID_LANE"),
                17,
                Some(Doubt::InactiveLane),
            ),
            ("text", Ok("0x7f \"No symbol <optimized out>\""), 17, None),
        ] {
            assert_eq!(
                doubt(name, answer, line, false),
                expected,
                "{name} {answer:?}"
            );
        }
        assert_eq!(
            doubt("index", Ok("128"), 17, true),
            Some(Doubt::PossiblyStale)
        );
    }
}
