//! The opcodes that are modelled. One with a modifier that is not listed here is not.

use super::op::{Control, FloatOp, Format, IntegerOp, Kind, MemoryOp, WarpOp};
use crate::diagnosis::sass::Sass;
use crate::model::{Access, AccessSpace};

const COMPARE: &str = "LT LE GT GE EQ NE LTU LEU GTU GEU EQU NEU NUM NAN AND OR XOR";
const ROUND: &str = "RN RM RP RZ FLOOR CEIL TRUNC FTZ";
const INTEGERS: &str = "U8 S8 U16 S16 U32 S32 U64 S64";

/// Hints, fences and waits.
const WITHOUT_EFFECT: &str = "NOP YIELD BSSY BREAK DEPBAR LDGDEPBAR MEMBAR ERRBAR CGAERRBAR CCTL \
    CCTLL CCTLT UCCTL FENCE NANOSLEEP WARPGROUP WARPGROUPSET ENDCOLLECTIVE UTMACMDFLUSH UTMACCTL \
    UTMAPF UBLKPF ARRIVES ACQBULK PREEXIT PMTRIG UCGABAR_ARV UCGABAR_WAIT SETCTAID";

/// What an instruction does, and the most arguments that it takes.
pub fn classify(sass: &Sass) -> Option<(Kind, usize)> {
    let uniform = sass.opcode.strip_prefix('U');
    let (kind, arguments, allowed) = (by_name(sass, sass.opcode))
        .or_else(|| by_name(sass, uniform?).filter(|(kind, ..)| is_arithmetic(*kind)))
        .or_else(|| Some((without_limits(sass)?, usize::MAX, &[][..])))?;
    let is_allowed = |modifier: &&str| {
        let mut words = allowed.iter().flat_map(|list| list.split(' '));
        words.any(|word| word == *modifier)
    };
    (arguments == usize::MAX || sass.modifiers.iter().all(is_allowed)).then_some((kind, arguments))
}

fn is_arithmetic(kind: Kind) -> bool {
    !matches!(kind, Kind::Warp(_) | Kind::Control(_))
}

type Form = (Kind, usize, &'static [&'static str]);

fn by_name(sass: &Sass, opcode: &str) -> Option<Form> {
    moves(opcode)
        .or_else(|| integers(opcode))
        .or_else(|| floats(sass, opcode))
        .or_else(|| across_warp(sass, opcode))
}

fn moves(opcode: &str) -> Option<Form> {
    Some(match opcode {
        "MOV" | "MOV32I" | "S2R" | "S2UR" | "R2UR" | "CS2R" | "CS2UR" | "LEPC" => {
            (Kind::Move, 1, &["32 64"])
        }
        "SEL" | "FSEL" => (Kind::Select, 3, &["64"]),
        "LDC" | "LDCU" => (Kind::LoadConstant, 1, &["U8 S8 U16 S16 32 64 128"]),
        "R2P" | "R2UP" => (Kind::UnpackPredicates, 3, &[]),
        "B2R" => (Kind::BarrierResult, 0, &["RESULT"]),
        _ => return None,
    })
}

fn integers(opcode: &str) -> Option<Form> {
    use IntegerOp::*;
    let (op, arguments, allowed): (_, _, &[&str]) = match opcode {
        "IADD3" | "IADD" | "IADD32I" | "VIADD" => (Add, 5, &["X 64 U32 S32"]),
        "IMAD" | "IMUL" => (MultiplyAdd, 4, &["MOV SHL IADD U32 WIDE HI X"]),
        "LEA" => (ShiftAdd, 5, &["HI X SX32"]),
        "SHF" => (Shift, 3, &["L R W HI U32 S32 U64 S64"]),
        "LOP3" => (Logic, 5, &["LUT"]),
        "PLOP3" => (PredicateLogic, 5, &["LUT"]),
        "ISETP" => (Compare, 4, &[COMPARE, "EX U32 S32 U64 S64"]),
        "IMNMX" | "VIMNMX" => (MinMax, 4, &["U32 S32 U64 S64 RELU"]),
        "VIMNMX3" => (MinMax3, 4, &["U32 S32 RELU"]),
        "VIADDMNMX" => (AddMinMax, 4, &["U32 S32 RELU"]),
        "IABS" => (Absolute, 1, &[]),
        "VABSDIFF" => (AbsoluteDifference, 3, &["U32"]),
        "PRMT" => (Permute, 3, &[]),
        "POPC" => (CountBits, 1, &[]),
        "FLO" => (FindBit, 1, &["U32 SH"]),
        "BREV" => (Reverse, 1, &[]),
        "BMSK" => (BitMask, 2, &["W"]),
        "SGXT" => (Extend, 2, &["U32 W"]),
        "IDP" => (DotProduct, 3, &["4A U8 S8"]),
        "P2R" | "P2UR" => (PackPredicates, 3, &[]),
        _ => return None,
    };
    Some((Kind::Integer(op), arguments, allowed))
}

fn floats(sass: &Sass, opcode: &str) -> Option<Form> {
    use FloatOp::*;
    let mut formats = sass.modifiers.iter().filter_map(|word| format(word));
    let (first, second) = (formats.next(), formats.next());
    let named = first.unwrap_or(Format::Single);
    let single = |op| Kind::Float(op, Format::Single);
    let double = |op| Kind::Float(op, Format::Double);
    let pair = |op| match sass.has("BF16_V2") {
        true => Kind::Pair(op, Format::Brain),
        false => Kind::Pair(op, Format::Half),
    };
    Some(match opcode {
        "FADD" => (single(Add), 2, &[ROUND, "SAT"]),
        "FMUL" => (single(Multiply), 2, &[ROUND, "SAT M2 M4 M8 D2 D4 D8"]),
        "FFMA" => (single(MultiplyAdd), 3, &[ROUND, "SAT"]),
        "FSETP" => (single(Compare), 3, &[COMPARE, "FTZ"]),
        "FSET" => (single(Set), 3, &[COMPARE, "FTZ BF"]),
        "FMNMX" => (single(MinMax), 3, &["FTZ NAN"]),
        "FCHK" => (single(CheckDivision), 2, &[]),
        "DADD" => (double(Add), 2, &[ROUND]),
        "DMUL" => (double(Multiply), 2, &[ROUND]),
        "DFMA" => (double(MultiplyAdd), 3, &[ROUND]),
        "DSETP" if sass.has("MIN") || sass.has("MAX") => (double(MinMax), 3, &["MIN MAX AND"]),
        "DSETP" => (double(Compare), 3, &[COMPARE]),
        "HADD2" => (pair(Add), 3, &["F32 BF16_V2"]),
        "HMUL2" => (pair(Multiply), 3, &["BF16_V2"]),
        "HFMA2" => (pair(MultiplyAdd), 4, &["MMA BF16_V2"]),
        "HSETP2" => (pair(Compare), 4, &[COMPARE, "BF16_V2"]),
        "MUFU" => {
            let kind = match *sass.modifiers.first()? {
                "RCP" => single(Reciprocal),
                "RSQ" => single(ReciprocalRoot),
                "SQRT" => single(Root),
                "RCP64H" => double(Reciprocal),
                "RSQ64H" => double(ReciprocalRoot),
                _ => return None,
            };
            (kind, 1, &["RCP RSQ SQRT RCP64H RSQ64H"])
        }
        "I2F" | "I2FP" => {
            let allowed: &[&str] = &[ROUND, INTEGERS, "F16 BF16 F32 F64"];
            (Kind::Float(FromInteger, named), 1, allowed)
        }
        "F2I" => {
            let allowed: &[&str] = &[ROUND, "U32 S32 U64 S64 NTZ F16 BF16 F32 F64"];
            (Kind::Float(ToInteger, named), 1, allowed)
        }
        "F2F" => {
            let kind = Kind::Float(Convert(second?), first?);
            (kind, 1, &[ROUND, "F16 BF16 F32 F64"])
        }
        "F2FP" if sass.has("PACK_AB") => {
            let to = first.filter(|&it| it != Format::Single);
            let kind = Kind::Float(Pack, to.unwrap_or(Format::Half));
            (kind, 2, &["PACK_AB F16 BF16 F32 RZ"])
        }
        "FRND" => (Kind::Float(Round, named), 1, &[ROUND, "F64"]),
        _ => return None,
    })
}

fn format(modifier: &str) -> Option<Format> {
    match modifier {
        "F16" => Some(Format::Half),
        "BF16" => Some(Format::Brain),
        "F32" => Some(Format::Single),
        "F64" => Some(Format::Double),
        _ => None,
    }
}

fn across_warp(sass: &Sass, opcode: &str) -> Option<Form> {
    use WarpOp::*;
    let mode = sass.modifiers.first().copied().unwrap_or_default();
    let (op, arguments) = match (opcode, mode) {
        ("SHFL", "IDX") => (ShuffleIndex, 3),
        ("SHFL", "UP") => (ShuffleUp, 3),
        ("SHFL", "DOWN") => (ShuffleDown, 3),
        ("SHFL", "BFLY") => (ShuffleButterfly, 3),
        ("VOTE" | "VOTEU", "ALL") => (VoteAll, 1),
        ("VOTE" | "VOTEU", "ANY") => (VoteAny, 1),
        ("VOTE" | "VOTEU", "EQ") => (VoteEqual, 1),
        ("MATCH", "ANY") => (MatchAny, 1),
        ("REDUX", "SUM") => (Sum, 1),
        ("REDUX" | "CREDUX", "MIN") => (Minimum, 1),
        ("REDUX" | "CREDUX", "MAX") => (Maximum, 1),
        ("REDUX", "" | "OR" | "XOR") => (Bitwise, 1),
        ("ELECT", "") => (Elect, 1),
        _ => return None,
    };
    let allowed: &[&str] = &["IDX UP DOWN BFLY ALL ANY EQ SUM MIN MAX OR XOR S32"];
    Some((Kind::Warp(op), arguments, allowed))
}

/// Those whose other modifiers are about caches, scopes and scheduling.
fn without_limits(sass: &Sass) -> Option<Kind> {
    use Control::*;
    let memory = |op| Some(Kind::Memory(op));
    if let Some((access, space)) = sass.access() {
        return memory(MemoryOp::Plain(access, space));
    }
    let only = |allowed: &[&str]| sass.modifiers.iter().all(|it| allowed.contains(it));
    let control = match sass.opcode {
        "QSPC" => {
            return memory(MemoryOp::IsIn(match sass.modifiers[..] {
                ["E", "G"] => AccessSpace::Global,
                ["E", "S"] => AccessSpace::Shared,
                ["E", "L"] => AccessSpace::Local,
                _ => return None,
            }));
        }
        "LDGSTS" => return memory(MemoryOp::AsyncCopy),
        "UBLKCP" if sass.modifiers.starts_with(&["S", "G"]) => {
            return memory(MemoryOp::BulkCopy(Access::Read));
        }
        "UBLKCP" if sass.modifiers.starts_with(&["G", "S"]) => {
            return memory(MemoryOp::BulkCopy(Access::Write));
        }
        "UTMALDG" => return memory(MemoryOp::TensorCopy(Access::Read)),
        "UTMASTG" => return memory(MemoryOp::TensorCopy(Access::Write)),
        "UTMAREDG" => return memory(MemoryOp::TensorCopy(Access::Atomic)),
        "STSM" | "STAS" | "REDAS" | "UBLKCP" | "UBLKRED" => return memory(MemoryOp::SharedWrite),
        "REDS" => return memory(MemoryOp::Plain(Access::Atomic, AccessSpace::Shared)),
        "BRA" if sass.has("DIV") || sass.has("CONV") => BranchIfDiverged(sass.has("DIV")),
        "BRA" if sass.has("ANY") && only(&["U", "ANY"]) => BranchIfAny,
        "BRA" | "JMP" if only(&["U", "INC", "DEC"]) => Branch,
        "BRX" | "BRXU" if only(&[]) => BranchTo,
        "BRA" | "JMP" | "BRX" | "BRXU" | "JMX" | "JMXU" | "KILL" | "RTT" => Unknown,
        "CALL" => Call,
        "RET" => Return,
        "EXIT" => Exit,
        "BPT" if sass.has("TRAP") => Trap,
        "BSYNC" | "WARPSYNC" => Converge,
        "BAR" => Barrier,
        "BMOV" if sass.operands.first()?.starts_with('B') => return Some(Kind::Nothing),
        opcode => {
            let is_listed = WITHOUT_EFFECT.split_whitespace().any(|it| it == opcode);
            return is_listed.then_some(Kind::Nothing);
        }
    };
    Some(Kind::Control(control))
}
