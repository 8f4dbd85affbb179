//! A register's name.

use std::fmt;

use crate::model::WarpRegisters;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Register {
    General(u16),
    Uniform(u16),
    Predicate(u16),
    UniformPredicate(u16),
}

impl Register {
    /// Reads `R8`, `!P0` or `R4.64`. `RZ` and `PT` are constants, not registers.
    pub fn parse(text: &str) -> Option<Self> {
        let name = text
            .trim_start_matches(['!', '-', '~', '|'])
            .split(['.', '|'])
            .next()?;
        let digits = name.find(|character: char| character.is_ascii_digit())?;
        let number = name[digits..].parse().ok()?;
        match &name[..digits] {
            "R" => Some(Self::General(number)),
            "UR" => Some(Self::Uniform(number)),
            "P" => Some(Self::Predicate(number)),
            "UP" => Some(Self::UniformPredicate(number)),
            _ => None,
        }
    }

    /// This register and those after it, `count` in all.
    pub(super) fn run(self, count: u16) -> impl Iterator<Item = Self> {
        (0..count).filter_map(move |step| match self {
            Self::General(number) => number.checked_add(step).map(Self::General),
            Self::Uniform(number) => number.checked_add(step).map(Self::Uniform),
            predicate => (step == 0).then_some(predicate),
        })
    }

    pub fn value_in(self, warp: &WarpRegisters, lane: u32) -> Option<u32> {
        let number = |all: &[u32], index: u16| all.get(usize::from(index)).copied();
        let flag = |all: &[bool], index: u16| all.get(usize::from(index)).map(|&it| it.into());
        match self {
            Self::General(index) => number(&warp.lanes.get(&lane)?.general, index),
            Self::Predicate(index) => flag(&warp.lanes.get(&lane)?.predicates, index),
            Self::Uniform(index) => number(&warp.uniform, index),
            Self::UniformPredicate(index) => flag(&warp.uniform_predicates, index),
        }
    }

    pub fn is_predicate(self) -> bool {
        matches!(self, Self::Predicate(_) | Self::UniformPredicate(_))
    }
}

/// The name that cuda-gdb knows it by, after a `$`.
impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::General(number) => write!(f, "R{number}"),
            Self::Uniform(number) => write!(f, "UR{number}"),
            Self::Predicate(number) => write!(f, "P{number}"),
            Self::UniformPredicate(number) => write!(f, "UP{number}"),
        }
    }
}
