//! What a kernel was launched with. It is known in any build.

use std::fmt;

use crate::text::{named, shorten_name};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Argument {
    /// From the source.
    pub name: Option<String>,
    /// From the kernel's mangled name, which `extern "C"` and Triton do not have.
    pub type_name: Option<String>,
    /// From the first argument.
    pub offset: u32,
    pub size: u32,
    pub value: Option<String>,
    pub pointer: Option<Pointer>,
    /// Those of a struct that is passed by value.
    pub words: Vec<ArgumentWord>,
}

impl Argument {
    /// "data: float * = 0x7f2976800000 (not mapped)". Of a struct, only its pointers.
    pub fn describe(&self, ordinal: usize) -> String {
        let mut text = self.name.clone().unwrap_or(format!("argument {ordinal}"));
        text.extend(
            self.type_name
                .iter()
                .map(|it| format!(": {}", shorten_name(it))),
        );
        match (&self.value, self.pointer) {
            (_, Some(pointer)) => text + &format!(" = {pointer}"),
            (Some(value), _)
                if self.words.len() <= 4 && !self.words.iter().any(|it| it.pointer.is_some()) =>
            {
                text + " = " + value
            }
            _ => {
                let pointers = (self.words.iter())
                    .filter_map(|word| Some(format!(", at +{} {}", word.offset, word.pointer?)));
                format!(
                    "{text}, {} bytes{}",
                    self.size,
                    pointers.collect::<String>()
                )
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgumentWord {
    /// Within its struct.
    pub offset: u32,
    pub value: String,
    pub pointer: Option<Pointer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub address: u64,
    pub target: PointerTarget,
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.address)?;
        match self.target {
            PointerTarget::NotMapped => write!(f, " ({})", self.target.name()),
            _ => Ok(()),
        }
    }
}

/// Whether it lies where the driver puts the pools of `cudaMallocAsync`, which no dump holds.
pub fn may_be_pooled(address: u64) -> bool {
    (1 << 33..1 << 37).contains(&address)
}

named! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum PointerTarget {
        Null = "null",
        /// Into a page of the GPU's. That can still be outside every allocation.
        Mapped = "mapped",
        /// Freed, the host's, or wild.
        NotMapped = "not mapped",
        Unknown = "not known",
    }
}
