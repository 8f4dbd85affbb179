//! A register or a constant, named as the SASS names it: `$R4.64`, `c[0x0][0x210]`.

use std::fmt;
use std::rc::Rc;

use super::dump::registers;
use super::{Fetched, Session};
use crate::diagnosis::sass::{Operand, Register, Sass, Sum, Term};
use crate::model::{AddressSpace, Element, Number, Reading, Variable, View};
use crate::source::gdb::Scope;
use crate::source::gdb::queries::Hover;
use crate::source::{GpuSource, SourceError, SourceResult};
use crate::text::named;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    Register(Register),
    Constant { bank: u32, offset: u64 },
}

named! {
    /// What its bits are read as, by the suffix that asks for that.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Format {
        Address = ".64",
        Float = ".f32",
        Double = ".f64",
        Signed = ".s32",
        Integer = "",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SassValue(pub Storage, pub Format);

#[derive(Clone, Copy)]
pub struct Bits {
    pub bits: u64,
    pub may_be_stale: bool,
}

impl Storage {
    /// Whether it is the low half of 64 bits.
    pub fn starts_a_pair(self) -> bool {
        match self {
            Self::Register(Register::General(number) | Register::Uniform(number)) => {
                number % 2 == 0
            }
            Self::Register(_) => false,
            Self::Constant { offset, .. } => offset % 8 == 0,
        }
    }

    pub fn is_predicate(self) -> bool {
        matches!(self, Self::Register(it) if it.is_predicate())
    }
}

impl SassValue {
    /// A register has its `$`, and a constant's indices are in hex: all else can be the program's.
    pub fn parse(text: &str) -> Option<Self> {
        let suffixed = |it: Format| Some((text.trim().strip_suffix(it.name())?, it));
        let (name, format) = Format::ALL.into_iter().find_map(suffixed)?;
        let storage = match (name.strip_prefix('$'), Operand::parse(name).term) {
            (Some(name), _) => {
                Storage::Register(Register::parse(name).filter(|it| it.to_string() == name)?)
            }
            (
                None,
                Term::Constant {
                    bank,
                    index: None,
                    offset,
                },
            ) if name.starts_with('c') && name.ends_with(']') => Storage::Constant {
                bank,
                offset: offset.try_into().ok()?,
            },
            _ => return None,
        };
        (format == Format::Integer || !storage.is_predicate()).then_some(Self(storage, format))
    }

    /// What the instructions up to the last one work with, the latest first. Where they have run,
    /// a register that one of them has written since no longer holds that, and is left out.
    pub fn leading_up_to<'a>(
        latest_first: impl Iterator<Item = &'a str>,
        has_last_run: bool,
    ) -> Vec<Self> {
        let (mut all, mut written) = (Vec::new(), Vec::new());
        for (back, text) in latest_first.enumerate() {
            let sass = Sass::parse(text);
            let mut named = Self::named_by(&sass);
            let first = sass.operands.first().map(|it| Operand::parse(it).term);
            let is_intact = |it: &Self, written: &[Register]| {
                !it.registers().iter().any(|it| written.contains(it))
            };
            if let Some(Term::Register(register)) = first {
                let is_wide = (sass.has("WIDE") || sass.has("64"))
                    && Storage::Register(register).starts_a_pair();
                let result = Self(
                    Storage::Register(register),
                    if is_wide {
                        Format::Address
                    } else {
                        Format::Integer
                    },
                );
                named.remove(0);
                all.extend(Some(result).filter(|it| back > 0 && is_intact(it, &written)));
            }
            if back > 0 || has_last_run {
                written.extend(sass.written());
            }
            all.extend(named.into_iter().filter(|it| is_intact(it, &written)));
        }
        all
    }

    /// The registers of its operands, with those of an address as pairs.
    fn named_by(sass: &Sass) -> Vec<Self> {
        let mut all = Vec::new();
        for operand in &sass.operands {
            match Operand::parse(operand).term {
                Term::Register(register) => all.push(Self::word(register)),
                Term::Address(sum) => all.extend(Self::of_address(sass, sum)),
                _ => {}
            }
        }
        all
    }

    pub fn word(register: Register) -> Self {
        Self(Storage::Register(register), Format::Integer)
    }

    /// The registers of an address. A high half goes with the register before it.
    pub fn of_address(sass: &Sass, sum: &str) -> Vec<Self> {
        let terms = sass.memory_operand().map(|it| it.terms);
        let terms = terms.or_else(|| Some(Sum::parse(sum, false)?.terms));
        let mut all: Vec<Self> = Vec::new();
        for (register, factor) in terms.unwrap_or_default() {
            match all.last_mut().filter(|_| factor == 1 << 32) {
                Some(low) => low.1 = Format::Address,
                None => all.push(Self::word(register)),
            }
        }
        all
    }

    fn is_wide(self) -> bool {
        matches!(self.1, Format::Address | Format::Double)
    }

    /// The low half first. A constant has none.
    fn registers(self) -> Vec<Register> {
        match (self.0, self.is_wide()) {
            (Storage::Register(low @ Register::General(n)), true) => {
                vec![low, Register::General(n.saturating_add(1))]
            }
            (Storage::Register(low @ Register::Uniform(n)), true) => {
                vec![low, Register::Uniform(n.saturating_add(1))]
            }
            (Storage::Register(register), _) => vec![register],
            (Storage::Constant { .. }, _) => Vec::new(),
        }
    }

    /// Its bits, from those of single registers.
    pub fn join(self, word: impl Fn(Register) -> Option<u32>) -> Option<u64> {
        let mut registers = self.registers().into_iter().rev();
        let high = u64::from(word(registers.next()?)?);
        registers.try_fold(high, |high, low| Some(high << 32 | u64::from(word(low)?)))
    }

    /// An expression for a register's bits. cuda-gdb has no name for a pair.
    pub(super) fn for_debugger(self) -> Option<String> {
        match self.registers()[..] {
            [one] => Some(format!("(unsigned int)${one}")),
            [low, high] => Some(format!(
                "(unsigned long long)(unsigned int)${high} << 32 | (unsigned int)${low}"
            )),
            _ => None,
        }
    }

    /// From the debugger's answer to that.
    pub(super) fn bits_in(answer: &str) -> Option<u64> {
        match Number::read(answer)? {
            Number::Integer(bits) => bits.try_into().ok(),
            Number::Address(bits) => Some(bits),
            Number::Real(_) => None,
        }
    }

    /// As the debugger would print it.
    pub fn text(self, bits: u64) -> String {
        match self.1 {
            Format::Integer => (bits as u32).to_string(),
            Format::Signed => (bits as i32).to_string(),
            Format::Address => format!("{bits:#x}"),
            Format::Float => Element::F32
                .text(&(bits as u32).to_le_bytes())
                .to_lowercase(),
            Format::Double => Element::F64.text(&bits.to_le_bytes()).to_lowercase(),
        }
    }

    /// `None` for a register.
    pub(super) fn read_constant(
        self,
        gpu: &dyn GpuSource,
        kernel: u64,
    ) -> Option<SourceResult<u64>> {
        let Storage::Constant { bank, offset } = self.0 else {
            return None;
        };
        let length = if self.is_wide() { 8 } else { 4 };
        let bytes = gpu.read(AddressSpace::Constant { kernel, bank }, offset, length);
        Some(bytes.map(|it| it.iter().rfold(0, |high, &low| high << 8 | u64::from(low))))
    }

    fn read(self, gpu: &dyn GpuSource, view: &View) -> SourceResult<Bits> {
        let absent = |cause: &str| SourceError::Unavailable(cause.into());
        let thread = view
            .focus
            .gpu()
            .ok_or_else(|| absent("Only a GPU thread has it."))?;
        let register = || {
            let all = Vec::from_iter(registers::read(gpu, view)?.into_values().flatten());
            let bits = self.join(|wanted| {
                let found = all.iter().find(|it| it.name == wanted.to_string())?;
                Some(Self::bits_in(found.value.as_ref()?)? as u32)
            });
            bits.ok_or_else(|| absent("The dump does not hold it for this frame."))
        };
        Ok(Bits {
            bits: self
                .read_constant(gpu, thread.kernel)
                .unwrap_or_else(register)?,
            may_be_stale: matches!(self.0, Storage::Register(_)) && view.is_caller(view.selected),
        })
    }
}

/// As [`SassValue::parse`] reads it.
impl fmt::Display for SassValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Storage::Register(register) => write!(f, "${register}")?,
            Storage::Constant { bank, offset } => write!(f, "c[{bank:#x}][{offset:#x}]")?,
        }
        f.write_str(self.1.name())
    }
}

fn convert<T, U>(from: Fetched<T>, convert: impl Fn(&T) -> Result<U, String>) -> Fetched<U> {
    let now = from.value.as_deref().map(&convert);
    Fetched {
        error: now
            .as_ref()
            .and_then(|it| it.as_ref().err().cloned())
            .or(from.error),
        value: now.and_then(Result::ok).map(Rc::new),
        is_stale: from.is_stale,
        previous: from.previous.and_then(|it| convert(&it).ok()).map(Rc::new),
    }
}

impl Session {
    /// In the focused thread's selected frame.
    pub fn bits_of(&self, value: SassValue) -> Fetched<Bits> {
        let Some(expression) = value.for_debugger().filter(|_| self.dump().is_none()) else {
            return self.compute_if(true, value, Scope::Frame, move |gpu, view| {
                value.read(gpu, view)
            });
        };
        convert(self.fetch(Hover(expression)), |answer| {
            match &answer.value {
                Reading::Unreadable(cause) => Err(cause.clone()),
                read => Ok(Bits {
                    bits: read
                        .text()
                        .and_then(SassValue::bits_in)
                        .ok_or("unreadable")?,
                    may_be_stale: answer.may_be_stale,
                }),
            }
        })
    }

    /// `None` for what is no such value. A live program's plain register is left to its debugger,
    /// which can also set it.
    pub(super) fn sass_value(&self, expression: &str) -> Option<Fetched<Variable>> {
        let value = SassValue::parse(expression)?;
        if matches!(value, SassValue(Storage::Register(_), Format::Integer))
            && self.dump().is_none()
        {
            return None;
        }
        let raw_type = match value.1 {
            Format::Integer => "uint32_t",
            Format::Signed => "int",
            Format::Address => "void *",
            Format::Float => "float",
            Format::Double => "double",
        };
        Some(convert(self.bits_of(value), |it| {
            Ok(Variable {
                value: Reading::Value(value.text(it.bits)),
                raw_type: raw_type.into(),
                may_be_stale: it.may_be_stale,
                ..Variable::unreadable(expression, String::new())
            })
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_register_that_a_wide_result_has_overwritten_is_left_out() {
        for later in [
            "LDS.128 R4, [R9]",
            "DADD R4, R10, R12",
            "SHFL.IDX PT, R5, R9, R8, 0x1f",
        ] {
            let latest_first = ["EXIT", later, "IADD3 R0, R5, R2, RZ"];
            let all = SassValue::leading_up_to(latest_first.into_iter(), false);
            let all = Vec::from_iter(all.iter().map(ToString::to_string));
            assert_eq!(all[all.len() - 2..], ["$R0", "$R2"], "{later}");
        }
    }
}
