//! What an expression is in one lane.

use std::cmp::Ordering;
use std::fmt;

use crate::model::SourceLine;

/// One thread's answers, each from its own frame.
#[derive(Clone, Debug, PartialEq)]
pub struct LaneRow {
    pub lane: u32,
    /// Where that frame stands, if the lane is in a function that it called.
    pub caller_line: Option<SourceLine>,
    /// One for each expression.
    pub values: Vec<LaneValue>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LaneValue {
    Known {
        /// As the debugger printed it.
        text: String,
        number: Option<Number>,
        /// From a caller's register, or marked `(cached)` or `(possibly)` by the debugger.
        is_doubtful: bool,
    },
    /// Why there is none, in a few words.
    Absent(String),
}

impl LaneValue {
    pub fn read(text: &str, may_be_stale: bool) -> Self {
        let unmarked = text.replace("(cached)", "").replace("(possibly)", "");
        Self::Known {
            text: text.to_owned(),
            number: Number::read(&unmarked),
            is_doubtful: may_be_stale || unmarked.len() < text.len(),
        }
    }

    pub fn number(&self) -> Option<Number> {
        match self {
            Self::Known { number, .. } => *number,
            Self::Absent(_) => None,
        }
    }

    pub fn is_doubtful(&self) -> bool {
        matches!(
            self,
            Self::Known {
                is_doubtful: true,
                ..
            }
        )
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Known { text, .. } | Self::Absent(text) => text,
        }
    }
}

/// Integers stay integers: 64-bit neighbours are equal as floats.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    Integer(i128),
    Address(u64),
    Real(f64),
}

impl Number {
    /// Reads `-3`, `1e+06`, `-nan(0x400000)`, `inf`, `true`, `65 'A'`, `0x7f00 <symbol>`, and a
    /// reference such as `@0x7f00: 3`.
    pub fn read(text: &str) -> Option<Self> {
        let text = match text.trim().strip_prefix("@0x") {
            Some(reference) => reference.split_once(": ")?.1,
            None => text.trim(),
        };
        let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
        if !rest.is_empty() && !rest.starts_with(['\'', '"', '<']) {
            return None;
        }
        let unsigned = word.strip_prefix('-').unwrap_or(word);
        if let Some(digits) = word.strip_prefix("0x") {
            return u64::from_str_radix(digits, 16).ok().map(Self::Address);
        }
        match unsigned {
            "true" => Some(Self::Integer(1)),
            "false" => Some(Self::Integer(0)),
            _ if unsigned == "nan" || unsigned.starts_with("nan(") => Some(Self::Real(f64::NAN)),
            // Rust would also read an enumerator named `Infinity`.
            _ if unsigned != "inf" && unsigned.starts_with(char::is_alphabetic) => None,
            _ => (word.parse().map(Self::Integer).ok()).or(word.parse().map(Self::Real).ok()),
        }
    }

    pub fn real(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Address(value) => value as f64,
            Self::Real(value) => value,
        }
    }

    /// To four digits, for the ends of a scale.
    pub fn rounded(self) -> Self {
        match self {
            Self::Real(value) => Self::Real(format!("{value:.3e}").parse().unwrap_or(value)),
            exact => exact,
        }
    }

    pub(super) fn exact(self) -> Option<i128> {
        match self {
            Self::Integer(value) => Some(value),
            Self::Address(value) => Some(value.into()),
            Self::Real(_) => None,
        }
    }

    /// `self - other`, exact where both are integers.
    pub fn minus(self, other: Self) -> f64 {
        let exact = self.exact().zip(other.exact());
        let exact = exact.and_then(|(a, b)| a.checked_sub(b));
        exact.map_or(self.real() - other.real(), |difference| difference as f64)
    }

    /// For sorting: NaN comes after everything else.
    pub fn order(&self, other: &Self) -> Ordering {
        let nans = || self.real().is_nan().cmp(&other.real().is_nan());
        self.partial_cmp(other).unwrap_or_else(nans)
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self.exact(), other.exact()) {
            (Some(a), Some(b)) => Some(a.cmp(&b)),
            // Not by rounding the integer: that would not be transitive beyond 2^53.
            (Some(a), None) => {
                let rounded = (a as f64).partial_cmp(&other.real())?;
                Some(rounded.then(a.cmp(&(other.real() as i128))))
            }
            (None, Some(_)) => other.partial_cmp(self).map(Ordering::reverse),
            (None, None) => self.real().partial_cmp(&other.real()),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(value) => value.fmt(f),
            Self::Address(value) => write!(f, "{value:#x}"),
            Self::Real(value) if value == 0.0 || (1e-4..1e9).contains(&value.abs()) => value.fmt(f),
            Self::Real(value) => write!(f, "{value:e}"),
        }
    }
}

/// Whether an expression would write to the program, as `x = 1`, `x <<= 1` and `i++` do.
pub fn has_effects(expression: &str) -> bool {
    let mut code = String::new();
    let mut characters = expression.chars();
    while let Some(character) = characters.next() {
        code.push(character);
        if matches!(character, '"' | '\'') {
            while let Some(quoted) = characters.next().filter(|&next| next != character) {
                if quoted == '\\' {
                    characters.next();
                }
            }
        }
    }
    let without_comparisons = ["==", "!=", "<=", ">="]
        .iter()
        .fold(code.clone(), |code, operator| code.replace(operator, " "));
    let operators = ["++", "--", "<<=", ">>="];
    without_comparisons.contains('=') || operators.iter().any(|it| code.contains(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_the_debugger_prints_them() {
        let check = |text: &str, expected: Option<&str>| {
            let number = LaneValue::read(text, false).number();
            assert_eq!(number.map(|it| it.to_string()).as_deref(), expected);
        };
        check("-18.5", Some("-18.5"));
        check("18446744073709551615", Some("18446744073709551615"));
        check("1.00000002e+30", Some("1.00000002e30"));
        check("-nan(0x400000)", Some("NaN"));
        check("-inf", Some("-inf"));
        check("true", Some("1"));
        check("65 'A'", Some("65"));
        check("0x7f00 <table+4>", Some("0x7f00"));
        check("@0x7f00: 3", Some("3"));
        check("(cached) 12", Some("12"));
        for text in ["{row = 3, col = 4}", "Infinity", "NAN", "3 + 4i", ""] {
            check(text, None);
        }
    }

    #[test]
    fn large_integers_stay_apart() {
        let [a, b] = [0, 1].map(|low| Number::Integer((1 << 60) + low));
        assert!(a < b && b.minus(a) == 1.0);
        let rounded = Number::Real(a.real());
        assert!(a == rounded && b > rounded);
    }

    #[test]
    fn writes_are_told_from_comparisons() {
        for text in ["x = 1", "x+=1", "a[i++]", "--i", "x <<= 1", "x == (y = 2)"] {
            assert!(has_effects(text), "{text}");
        }
        for text in [
            "x == 1",
            "x<=y && y>=z",
            "x != - -1",
            "c == '='",
            "\"\\\"=\"",
        ] {
            assert!(!has_effects(text), "{text}");
        }
    }
}
