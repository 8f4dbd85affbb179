//! An instruction in the compact form that the machine runs.

use crate::diagnosis::sass::Register;
use crate::model::{Access, AccessSpace};

/// A register's place in a thread's register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(u16);

impl Slot {
    const UNIFORM: u16 = 256;
    const PREDICATES: u16 = 512;
    const UNIFORM_PREDICATES: u16 = 520;
    pub const COUNT: usize = 528;

    pub fn of(register: Register) -> Option<Self> {
        let (first, number, count) = match register {
            Register::General(number) => (0, number, 255),
            Register::Uniform(number) => (Self::UNIFORM, number, 255),
            Register::Predicate(number) => (Self::PREDICATES, number, 7),
            Register::UniformPredicate(number) => (Self::UNIFORM_PREDICATES, number, 7),
        };
        (number < count).then(|| Self(first + number))
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::of(Register::parse(name)?)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u16).map(Self)
    }

    pub fn register(self) -> Register {
        match self.0 {
            at @ ..Self::UNIFORM => Register::General(at),
            at @ ..Self::PREDICATES => Register::Uniform(at - Self::UNIFORM),
            at @ ..Self::UNIFORM_PREDICATES => Register::Predicate(at - Self::PREDICATES),
            at => Register::UniformPredicate(at - Self::UNIFORM_PREDICATES),
        }
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn plus(self, words: usize) -> Self {
        Self((self.0 + words as u16).min(Self::COUNT as u16 - 1))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    Thread(usize),
    Block(usize),
    Lane,
    RankInCluster,
    SharedWindowHigh,
    /// The lanes below this one, this one and those above, as the three bits select.
    Lanes(u8),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Register(Slot),
    Integer(i64),
    Float(f64),
    Constant {
        bank: u32,
        index: Option<Slot>,
        offset: i64,
    },
    Special(Special),
    /// A clock, say, or a NaN, whose bits are not printed.
    Unknown,
}

/// The piece of a register that an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    Whole,
    /// `B2` or `H1`: the register shifted right by so many bits.
    Shifted(u8),
    /// `H0_H0` or `H1_H1`: that half for both halves of a pair.
    Doubled(u8),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Argument {
    pub source: Source,
    pub negated: bool,
    pub inverted: bool,
    pub absolute: bool,
    pub piece: Piece,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Address {
    pub terms: Vec<(Slot, u64)>,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Half,
    Brain,
    Single,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub bits: u32,
    pub signed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    #[default]
    Nearest,
    Down,
    Up,
    TowardZero,
}

/// A set of the orders for which a comparison holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Comparison(pub u8);

impl Comparison {
    pub const LESS: u8 = 1;
    pub const EQUAL: u8 = 2;
    pub const GREATER: u8 = 4;
    pub const UNORDERED: u8 = 8;

    pub fn holds(self, order: Option<std::cmp::Ordering>) -> bool {
        let bit = order.map_or(Self::UNORDERED, |order| 1 << (order as i8 + 1));
        self.0 & bit != 0
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Logic {
    #[default]
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntegerOp {
    Add,
    MultiplyAdd,
    /// `LEA`
    ShiftAdd,
    Shift,
    Logic,
    PredicateLogic,
    Compare,
    MinMax,
    MinMax3,
    AddMinMax,
    Absolute,
    AbsoluteDifference,
    Permute,
    CountBits,
    FindBit,
    Reverse,
    BitMask,
    Extend,
    DotProduct,
    PackPredicates,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOp {
    Add,
    Multiply,
    MultiplyAdd,
    Compare,
    /// `FSET`: a comparison into a register.
    Set,
    MinMax,
    /// Whether a division needs its slow path.
    CheckDivision,
    Reciprocal,
    ReciprocalRoot,
    Root,
    FromInteger,
    ToInteger,
    Convert(Format),
    Pack,
    Round,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarpOp {
    ShuffleIndex,
    ShuffleUp,
    ShuffleDown,
    ShuffleButterfly,
    VoteAll,
    VoteAny,
    VoteEqual,
    MatchAny,
    Sum,
    Minimum,
    Maximum,
    Bitwise,
    Elect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryOp {
    Plain(Access, AccessSpace),
    /// `LDGSTS`: from global to shared memory.
    AsyncCopy,
    /// `UBLKCP`: many bytes between global and shared memory.
    BulkCopy(Access),
    /// `UTMALDG` and its kin: a tile of the tensor that a tensor map describes.
    TensorCopy(Access),
    /// `QSPC`: whether a generic address is in this memory.
    IsIn(AccessSpace),
    /// Writes to shared memory in a way that is not followed.
    SharedWrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Branch,
    /// `BRA.DIV`, or `BRA.CONV` with false.
    BranchIfDiverged(bool),
    /// `BRA.U.ANY`, which all lanes take if one does. It ends the compiler's loop that gives each
    /// lane a turn at an instruction with uniform operands.
    BranchIfAny,
    /// `BRX`
    BranchTo,
    Call,
    Return,
    Exit,
    Trap,
    /// `BSYNC` and `WARPSYNC`
    Converge,
    Barrier,
    /// Nothing tells where it goes.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Move,
    Select,
    LoadConstant,
    UnpackPredicates,
    BarrierResult,
    Integer(IntegerOp),
    Float(FloatOp, Format),
    /// On both 16-bit halves.
    Pair(FloatOp, Format),
    Warp(WarpOp),
    Memory(MemoryOp),
    Control(Control),
    /// It changes no register and no memory.
    Nothing,
    /// Not modelled: what it writes becomes unknown.
    Opaque,
}

/// Modifiers that are either there or not.
pub mod flag {
    /// `.X` and `.EX`: it takes a carry.
    pub const CARRY: u32 = 1;
    pub const HIGH: u32 = 1 << 1;
    pub const WIDE: u32 = 1 << 2;
    pub const LEFT: u32 = 1 << 3;
    pub const WRAP: u32 = 1 << 4;
    pub const SIGN_EXTEND: u32 = 1 << 5;
    pub const FLUSH: u32 = 1 << 6;
    pub const SATURATE: u32 = 1 << 7;
    /// `FLO.SH`
    pub const AS_SHIFT: u32 = 1 << 8;
    /// `FSET.BF`
    pub const AS_FLOAT: u32 = 1 << 9;
    pub const RELATIVE: u32 = 1 << 10;
    pub const RECTIFY: u32 = 1 << 11;
    pub const KEEP_NAN: u32 = 1 << 12;
    /// `BAR.RED`
    pub const REDUCE: u32 = 1 << 13;
    /// `BAR.ARV`
    pub const ARRIVE: u32 = 1 << 14;
    /// `HADD2.F32`
    pub const TO_SINGLE: u32 = 1 << 15;
    pub const ZERO_FILL: u32 = 1 << 16;
    /// The second factor of a dot product is signed.
    pub const SECOND_SIGNED: u32 = 1 << 17;
    /// `BAR.RED.POPC`
    pub const COUNT: u32 = 1 << 18;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Op {
    pub kind: Kind,
    /// It runs only where the predicate has this value.
    pub guard: Option<(Slot, bool)>,
    /// The registers of its result, lowest word first. `RZ` is `None`.
    pub results: Vec<Option<Slot>>,
    /// The predicates that it sets. `PT` is `None`.
    pub predicates: [Option<Slot>; 2],
    pub arguments: Vec<Argument>,
    pub addresses: Vec<Address>,
    /// All that it may write.
    pub writes: Vec<Slot>,
    pub flags: u32,
    /// Its integer type. For an access to memory, that of all its bytes.
    pub integer: Integer,
    pub rounding: Rounding,
    pub comparison: Comparison,
    pub logic: Logic,
    /// The power of two by which `FMUL` scales.
    pub scale: i32,
    /// Where it branches or calls to.
    pub target: Option<u64>,
}

impl Op {
    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub fn bytes(&self) -> u32 {
        self.integer.bits / 8
    }

    pub fn is_modelled(&self) -> bool {
        !matches!(
            self.kind,
            Kind::Opaque
                | Kind::Control(Control::BranchIfAny | Control::Unknown)
                | Kind::Memory(MemoryOp::SharedWrite)
        )
    }

    /// Whether a thread can go on to the next instruction without having run it.
    pub fn is_conditional(&self) -> bool {
        let takes_predicate = matches!(
            self.kind,
            Kind::Control(Control::Branch | Control::Exit) if !self.arguments.is_empty()
        );
        self.guard.is_some() || takes_predicate
    }

    pub fn may_write_shared(&self) -> bool {
        match self.kind {
            Kind::Memory(MemoryOp::Plain(access, space)) => {
                access != Access::Read
                    && matches!(space, AccessSpace::Shared | AccessSpace::Generic)
            }
            Kind::Memory(MemoryOp::BulkCopy(access) | MemoryOp::TensorCopy(access)) => {
                access == Access::Read
            }
            Kind::Memory(MemoryOp::IsIn(_)) => false,
            kind => matches!(kind, Kind::Memory(_)),
        }
    }
}
