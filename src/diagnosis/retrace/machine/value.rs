//! A word of a thread's state, and how far it can be trusted.

/// Marks pass from an instruction's operands to its results, but for the last two.
pub mod mark {
    pub const UNKNOWN: u8 = 1;
    /// It depends on the last bits of one of the hardware's approximations.
    pub const APPROXIMATE: u8 = 1 << 1;
    /// It rests on global memory as it is now.
    pub const LOADED: u8 = 1 << 2;
    /// It rests on a load after the warp's fault, which the GPU may have dropped.
    pub const LATE: u8 = 1 << 3;
    /// It rests on memory that the block has written to since.
    pub const DOUBTED: u8 = 1 << 4;
    /// It was loaded and not used yet, so it may still be on its way.
    pub const PENDING: u8 = 1 << 5;
    /// It serves its purpose, but the hardware's bits may differ.
    pub const UNSPECIFIED: u8 = 1 << 6;

    pub const INHERITED: u8 = UNKNOWN | APPROXIMATE | RESTS_ON;
    pub const RESTS_ON: u8 = LOADED | LATE | DOUBTED;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub bits: u32,
    pub marks: u8,
}

impl Value {
    pub const UNKNOWN: Self = Self {
        bits: 0,
        marks: mark::UNKNOWN,
    };

    pub fn exact(bits: u32) -> Self {
        Self { bits, marks: 0 }
    }

    pub fn of(bits: Option<u32>) -> Self {
        bits.map_or(Self::UNKNOWN, Self::exact)
    }

    pub fn has(self, marks: u8) -> bool {
        self.marks & marks != 0
    }

    pub fn known(self) -> Option<u32> {
        (!self.has(mark::UNKNOWN | mark::APPROXIMATE)).then_some(self.bits)
    }

    /// Its bits, where the hardware's are certain to have been the same.
    pub fn shown(self) -> Option<u32> {
        self.known().filter(|_| !self.has(mark::UNSPECIFIED))
    }

    /// What is left if it may or may not have been replaced by `other`.
    pub fn or(self, other: Self) -> Self {
        match self.known().is_some() && self.known() == other.known() {
            true => Self {
                bits: self.bits,
                marks: self.marks | other.marks,
            },
            false => Self::UNKNOWN,
        }
    }
}
