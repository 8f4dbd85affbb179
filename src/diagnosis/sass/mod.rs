//! One SASS instruction, as cuda-gdb prints it: what it reads, writes, and where it goes next.
//!
//! NVIDIA does not document SASS. Where an opcode is unknown, this module assumes the worst.

mod opcodes;
mod operand;
mod register;

use crate::model::{Access, AccessSpace as Space};
use crate::text::is_word;
use opcodes::*;
pub use operand::{Operand, Sum, Term, number};
pub use register::Register;

/// A lane runs the instruction only where `register` is `runs_if`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    pub register: Register,
    pub runs_if: bool,
}

/// What a plain copy copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Register(Register),
    Number(i64),
    Constant { bank: u64, offset: u64 },
}

/// Where a thread can be after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Following,
    Jump(u64),
    JumpOrFollowing(u64),
    /// It leaves the function.
    Nowhere,
    /// The target is in a register.
    Anywhere,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sass<'a> {
    pub guard: Option<Guard>,
    pub opcode: &'a str,
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<&'a str>,
}

/// The memory operand of a load, a store or an atomic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryOperand {
    pub access: Access,
    pub space: Space,
    pub bytes: u32,
    /// The address is `offset` plus each register times its factor.
    pub terms: Vec<(Register, u64)>,
    pub offset: i64,
}

impl MemoryOperand {
    pub fn registers(&self) -> impl Iterator<Item = Register> {
        self.terms.iter().map(|&(register, _)| register)
    }

    pub fn address(&self, value_of: impl Fn(Register) -> Option<u32>) -> Option<u64> {
        let mut address = self.offset.cast_unsigned();
        for &(register, factor) in &self.terms {
            address = address.wrapping_add(u64::from(value_of(register)?).wrapping_mul(factor));
        }
        Some(match self.space {
            Space::Shared | Space::Local => address & u64::from(u32::MAX),
            Space::Global | Space::Generic => address,
        })
    }
}

impl<'a> Sass<'a> {
    pub fn parse(text: &'a str) -> Self {
        let split = |text: &'a str| text.trim().split_once(' ').unwrap_or((text.trim(), ""));
        let (mut word, mut rest) = split(text.trim_end_matches([';', ' ']));
        let mut guard = None;
        if let Some(predicate) = word.strip_prefix('@') {
            guard = Register::parse(predicate).map(|register| Guard {
                register,
                runs_if: !predicate.starts_with('!'),
            });
            (word, rest) = split(rest);
        }
        let mut modifiers = word.split('.');
        Self {
            guard,
            opcode: modifiers.next().unwrap_or_default(),
            modifiers: modifiers.collect(),
            operands: rest.split([',', ' ']).flat_map(unglue).collect(),
        }
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    pub fn next(&self) -> Next {
        let target = self.operands.last().and_then(|last| number(last));
        let conditional = self.guard.is_some() || self.operands.len() > 1;
        match (self.opcode, target) {
            ("BRA" | "JMP", Some(target)) if conditional || self.has("DIV") || self.has("CONV") => {
                Next::JumpOrFollowing(target.cast_unsigned())
            }
            ("BRA" | "JMP", Some(target)) => Next::Jump(target.cast_unsigned()),
            ("BRA" | "JMP" | "BRX" | "JMX" | "BRXU" | "JMXU", _) => Next::Anywhere,
            ("EXIT", _) if !conditional && self.operands.is_empty() => Next::Nowhere,
            ("RET", _) if self.guard.is_none() => Next::Nowhere,
            _ => Next::Following,
        }
    }

    /// The code that a `CALL.REL` enters: optimized builds keep it inside the kernel.
    pub fn local_callee(&self) -> Option<u64> {
        let target = self.operands.last().and_then(|last| number(last))?;
        (self.opcode == "CALL" && self.has("REL")).then_some(target.cast_unsigned())
    }

    /// Whether it can change `register`. It errs towards yes.
    pub fn may_write(&self, register: Register) -> bool {
        match self.certain_results() {
            Some(results) => results.contains(&register),
            None => self.may_be_named_result(register),
        }
    }

    /// All that [`Self::may_write`] says yes to.
    pub fn written(&self) -> Vec<Register> {
        self.certain_results().unwrap_or_else(|| {
            let words = [Register::General, Register::Uniform].map(|it| (0..255).map(it));
            let flags = [Register::Predicate, Register::UniformPredicate].map(|it| (0..7).map(it));
            let all = words.into_iter().chain(flags).flatten();
            all.filter(|&it| self.may_be_named_result(it)).collect()
        })
    }

    fn may_be_named_result(&self, register: Register) -> bool {
        match self.opcode {
            "CALL" => true,
            "R2P" | "UR2UP" => register.is_predicate(),
            _ => self.names(register),
        }
    }

    fn certain_results(&self) -> Option<Vec<Register>> {
        // An unoptimized build is full of moves that change nothing.
        let is_idle = self.opcode == "MOV" && matches!(self.operands[..], [to, from] if to == from);
        if is_idle || is_among(self.opcode, WRITES_NOTHING) {
            return Some(Vec::new());
        }
        let (mut groups, words) = self.results()?;
        let mut results = Vec::new();
        // Results come first: predicates, then registers, then their carries.
        for (index, operand) in self.operands.iter().enumerate() {
            let written = Register::parse(operand);
            let is_predicate =
                written.is_some_and(Register::is_predicate) || matches!(*operand, "PT" | "UPT");
            if (is_predicate && index > 2) || (!is_predicate && groups == 0) {
                break;
            }
            results.extend(written.into_iter().flat_map(|first| first.run(words)));
            groups -= u16::from(!is_predicate);
        }
        Some(results)
    }

    /// The registers of each thread that hold the result of a matrix instruction, at most.
    fn matrix_words(&self) -> Option<u16> {
        let is_narrow = self.has("F16");
        let shape = *self.modifiers.iter().find(|it| **it != "SP")?;
        match self.opcode {
            "HGMMA" | "IGMMA" | "QGMMA" => {
                let columns: u16 = shape.strip_prefix("64x")?.split('x').next()?.parse().ok()?;
                Some(columns / if is_narrow { 4 } else { 2 })
            }
            "HMMA" | "IMMA" | "QMMA" if shape.starts_with("168") => Some(4),
            "IMMA" if shape.starts_with("88") => Some(2),
            "DMMA" if matches!(shape, "884" | "8x8x4") => Some(4),
            "LDSM" if shape == "16" => self.modifiers.last()?.parse().ok().or(Some(1)),
            _ => None,
        }
    }

    /// How many groups of registers it writes, and how long each is. `None` unless that is certain.
    fn results(&self) -> Option<(u16, u16)> {
        match (self.opcode, self.matrix_words()) {
            (_, Some(words)) => return Some((1, words)),
            // An mbarrier's state, or whether its phase is over.
            ("SYNCS", _) => return Some((1, 2)),
            _ => {}
        }
        let is_known = |modifier: &&str| {
            !modifier.contains(|it: char| it.is_ascii_digit()) || is_among(modifier, NUMBERED)
        };
        if !self.modifiers.iter().all(is_known) {
            return None;
        }
        Some(match self.opcode {
            "LDG" if self.has("256") => (2, 4),
            _ if self.has("256") => return None,
            "CS2R" | "CS2UR" | "LEPC" | "ULEPC" => (1, if self.has("32") { 1 } else { 2 }),
            opcode if is_among(opcode, WRITES_PREDICATES) => (0, 1),
            opcode if is_among(opcode, WRITES_A_PAIR) => (1, 2),
            opcode if !is_among(opcode, WRITES_ITS_TYPE) => return None,
            _ if self.has("WIDE") => (1, 2),
            _ => (1, self.bytes().div_ceil(4) as u16),
        })
    }

    /// A name can stand for a group of any length that starts there, and `PR` for all predicates.
    fn names(&self, register: Register) -> bool {
        let mut words = self
            .operands
            .iter()
            .flat_map(|it| it.split(|c| !is_word(c)));
        words.any(|word| match (Register::parse(word), register) {
            (Some(Register::General(first)), Register::General(number))
            | (Some(Register::Uniform(first)), Register::Uniform(number)) => first <= number,
            (None, _) => register.is_predicate() && matches!(word, "PR" | "UPR"),
            (Some(named), _) => named == register,
        })
    }

    /// `None` unless all that it does to `register` is to copy something into it.
    pub fn copied_into(&self, register: Register) -> Option<Source> {
        let (target, source) = match (self.opcode, self.operands.as_slice()) {
            ("MOV" | "UMOV" | "LDC" | "ULDC" | "LDCU", [target, source]) => (target, source),
            ("IMAD", [target, "RZ", "RZ", source]) => (target, source),
            _ => return None,
        };
        if self.guard.is_some() || Register::parse(target) != Some(register) {
            return None;
        }
        let constant = || {
            let (bank, offset) = source
                .strip_prefix("c[")?
                .strip_suffix(']')?
                .split_once("][")?;
            let (bank, offset) = (
                number(bank)?.cast_unsigned(),
                number(offset)?.cast_unsigned(),
            );
            Some(Source::Constant { bank, offset })
        };
        let plain = Register::parse(source).filter(|_| source.starts_with(['R', 'U']));
        plain
            .map(Source::Register)
            .or(number(source).map(Source::Number))
            .or_else(constant)
    }

    pub fn bytes(&self) -> u32 {
        let size = |modifier: &&str| match *modifier {
            "U8" | "S8" => Some(1),
            "U16" | "S16" => Some(2),
            "64" | "U64" | "S64" | "F64" | "F32x2" | "F16x4" | "BF16x4" => Some(8),
            "128" | "F32x4" | "F16x8" | "BF16x8" => Some(16),
            "256" => Some(32),
            _ => None,
        };
        self.modifiers.iter().filter_map(size).max().unwrap_or(4)
    }

    /// `None` for all but plain loads, stores and atomics.
    pub fn access(&self) -> Option<(Access, Space)> {
        Some(match self.opcode {
            "LD" => (Access::Read, Space::Generic),
            "LDG" => (Access::Read, Space::Global),
            "LDS" => (Access::Read, Space::Shared),
            "LDL" => (Access::Read, Space::Local),
            "ST" => (Access::Write, Space::Generic),
            "STG" => (Access::Write, Space::Global),
            "STS" => (Access::Write, Space::Shared),
            "STL" => (Access::Write, Space::Local),
            "ATOM" | "RED" => (Access::Atomic, Space::Generic),
            "ATOMG" | "REDG" => (Access::Atomic, Space::Global),
            "ATOMS" => (Access::Atomic, Space::Shared),
            _ => return None,
        })
    }

    /// `None` also for an operand of unknown form.
    pub fn memory_operand(&self) -> Option<MemoryOperand> {
        let (access, space) = self.access()?;
        let position = self.operands.iter().position(|text| text.ends_with(']'))?;
        // Some loads carry a second guard after the address.
        let second_guard = self.operands[position..]
            .iter()
            .any(|operand| Register::parse(operand).is_some_and(Register::is_predicate));
        if second_guard {
            return None;
        }
        let (_, sum) = self.operands[position]
            .strip_suffix(']')?
            .rsplit_once('[')?;
        let Sum { terms, offset } = Sum::parse(sum, self.has("E"))?;
        Some(MemoryOperand {
            access,
            space,
            bytes: self.bytes(),
            terms,
            offset,
        })
    }
}

/// cuda-gdb drops the comma before a bare address, as in `LDL R20, [R1]`.
fn unglue(operand: &str) -> impl Iterator<Item = &str> {
    let glued = operand.rfind('[').filter(|&bracket| {
        let head = &operand[..bracket];
        let is_register = Register::parse(head).is_some() && !head.contains('[');
        is_register || matches!(head, "RZ" | "URZ" | "PT") || head.starts_with('[')
    });
    let (first, second) = operand.split_at(glued.unwrap_or(0));
    [first, second].into_iter().filter(|part| !part.is_empty())
}

#[cfg(test)]
mod tests;
