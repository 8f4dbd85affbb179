//! One operand of an instruction.

use super::register::Register;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operand<'a> {
    pub term: Term<'a>,
    /// `-`
    pub negated: bool,
    /// `~` or `!`
    pub inverted: bool,
    /// `|R1|`
    pub absolute: bool,
    /// What follows the dot, such as `H0_H0` or `B1`.
    pub part: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term<'a> {
    Register(Register),
    /// `RZ` or `URZ`.
    Zero,
    /// `PT` or `UPT`.
    True,
    Integer(i64),
    Float(f64),
    /// `c[bank][index + offset]`
    Constant {
        bank: u32,
        index: Option<Register>,
        offset: i64,
    },
    /// The sum in the last pair of brackets.
    Address(&'a str),
    /// A special register, a barrier, or anything else.
    Name(&'a str),
}

impl<'a> Operand<'a> {
    pub fn parse(text: &'a str) -> Self {
        let text = text.trim_end_matches(".reuse");
        let plain = |term| Self {
            term,
            negated: false,
            inverted: false,
            absolute: false,
            part: None,
        };
        if let Some(value) = number(text) {
            return plain(Term::Integer(value));
        }
        if let Some(value) = text.strip_prefix("0x").and_then(unsigned) {
            return plain(Term::Integer(value));
        }
        if let Ok(value) = text.parse() {
            return plain(Term::Float(value));
        }
        let bare = text.trim_start_matches(['-', '~', '!', '|']);
        let signs = &text[..text.len() - bare.len()];
        let end = bare.rfind(']').map_or_else(
            || bare.find(['.', '|']).unwrap_or(bare.len()),
            |bracket| bracket + 1,
        );
        let (name, suffixes) = bare.split_at(end);
        let mut parts = (suffixes.split(['.', '|'])).filter(|it| !matches!(*it, "" | "reuse"));
        let term = match name {
            "RZ" | "URZ" => Term::Zero,
            "PT" | "UPT" => Term::True,
            _ if name.starts_with("c[") => constant(name).unwrap_or(Term::Name(bare)),
            _ if name.starts_with('[') || name.starts_with("desc[") => {
                let sum = name.strip_suffix(']').and_then(|it| it.rsplit_once('['));
                sum.map_or(Term::Name(bare), |(_, sum)| Term::Address(sum))
            }
            _ => Register::parse(name).map_or(Term::Name(bare), Term::Register),
        };
        let part = parts.next().filter(|_| !matches!(term, Term::Name(_)));
        match part.and(parts.next()) {
            Some(_) => plain(Term::Name(text)),
            None => Self {
                term,
                negated: signs.contains('-'),
                inverted: signs.contains(['~', '!']),
                absolute: signs.contains('|'),
                part,
            },
        }
    }

    pub fn is_predicate(&self) -> bool {
        match self.term {
            Term::Register(register) => register.is_predicate(),
            term => term == Term::True,
        }
    }
}

pub fn number(text: &str) -> Option<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let value = i64::from_str_radix(digits.strip_prefix("0x")?, 16).ok()?;
    value.checked_mul(sign)
}

fn unsigned(digits: &str) -> Option<i64> {
    u64::from_str_radix(digits, 16).ok().map(u64::cast_signed)
}

fn constant(text: &str) -> Option<Term<'_>> {
    let inside = text.strip_prefix("c[")?.strip_suffix(']')?;
    let (bank, sum) = inside.split_once("][")?;
    let sum = Sum::parse(sum, false)?;
    let index = match sum.terms.as_slice() {
        [] => None,
        &[(register, 1)] => Some(register),
        _ => return None,
    };
    Some(Term::Constant {
        bank: number(bank)?.try_into().ok()?,
        index,
        offset: sum.offset,
    })
}

/// An address: `offset` plus each register times its factor.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sum {
    pub terms: Vec<(Register, u64)>,
    pub offset: i64,
}

impl Sum {
    /// Before Ampere, the modifier `.E` alone makes an address 64 bits wide: that is `is_wide`.
    pub fn parse(text: &str, is_wide: bool) -> Option<Self> {
        let mut sum = Self::default();
        for term in text.split('+') {
            let (name, suffix) = term.split_once('.').unwrap_or((term, ""));
            if matches!(name, "RZ" | "URZ") {
                continue;
            }
            let Some(register) = Register::parse(name) else {
                sum.offset = sum.offset.checked_add(number(term)?)?;
                continue;
            };
            let factors: &[u64] = match suffix {
                "64" => &[1, 1 << 32],
                "" if is_wide => &[1, 1 << 32],
                "" | "U32" => &[1],
                "X4" => &[4],
                "X8" => &[8],
                "X16" => &[16],
                _ => return None,
            };
            sum.terms
                .extend(register.run(2).zip(factors.iter().copied()));
        }
        Some(sum)
    }
}
