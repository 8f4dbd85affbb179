//! From an instruction's text to an [`Op`].

use super::op::{
    Address, Argument, Comparison, Control, FloatOp, Format, Integer, IntegerOp, Kind, Logic,
    MemoryOp, Op, Piece, Rounding, Slot, Source, Special, WarpOp, flag,
};
use super::opcodes::classify;
use crate::diagnosis::sass::{Operand, Register, Sass, Sum, Term};
use crate::model::Access;

pub fn decode(text: &str) -> Op {
    let sass = Sass::parse(text);
    let guard = (sass.guard).and_then(|guard| Some((Slot::of(guard.register)?, guard.runs_if)));
    let blank = |kind| Op {
        kind,
        guard,
        results: Vec::new(),
        predicates: [None; 2],
        arguments: Vec::new(),
        addresses: Vec::new(),
        writes: Vec::new(),
        flags: 0,
        integer: Integer {
            bits: 32,
            signed: true,
        },
        rounding: Rounding::default(),
        comparison: Comparison::default(),
        logic: Logic::default(),
        scale: 0,
        target: None,
    };
    if text.starts_with("@!PT") || text.starts_with("@!UPT") {
        return blank(Kind::Nothing);
    }
    let class = classify(&sass);
    let modelled = class.and_then(|(kind, most_arguments)| {
        let mut op = blank(kind);
        if kind != Kind::Nothing {
            read_modifiers(&mut op, &sass);
            read_operands(&mut op, &sass)?;
        }
        (op.arguments.len() <= most_arguments && is_understood(&op)).then_some(op)
    });
    modelled.unwrap_or_else(|| {
        let mut op = blank(match class {
            Some((Kind::Control(_), _)) => Kind::Control(Control::Unknown),
            Some((Kind::Memory(_), _)) => Kind::Memory(MemoryOp::SharedWrite),
            _ => Kind::Opaque,
        });
        op.writes = sass.written().into_iter().filter_map(Slot::of).collect();
        op
    })
}

fn read_modifiers(op: &mut Op, sass: &Sass) {
    const LESS: u8 = Comparison::LESS;
    const EQUAL: u8 = Comparison::EQUAL;
    const GREATER: u8 = Comparison::GREATER;
    let mut types = sass.modifiers.iter().filter_map(|word| integer_type(word));
    op.integer = types.next().unwrap_or(op.integer);
    if types.next().is_some_and(|second| second.signed) {
        op.flags |= flag::SECOND_SIGNED;
    }
    match op.kind {
        Kind::Memory(_) => op.integer.bits = sass.bytes() * 8,
        Kind::Warp(_) => op.integer.signed = sass.has("S32"),
        _ => {}
    }
    for &word in &sass.modifiers {
        op.flags |= match word {
            "X" | "EX" => flag::CARRY,
            "HI" => flag::HIGH,
            "WIDE" => flag::WIDE,
            "L" | "MIN" => flag::LEFT,
            "W" => flag::WRAP,
            "SX32" => flag::SIGN_EXTEND,
            "FTZ" => flag::FLUSH,
            "SAT" => flag::SATURATE,
            "SH" => flag::AS_SHIFT,
            "BF" => flag::AS_FLOAT,
            "REL" => flag::RELATIVE,
            "RELU" => flag::RECTIFY,
            "NAN" => flag::KEEP_NAN,
            "RED" => flag::REDUCE,
            "ARV" => flag::ARRIVE,
            "F32" => flag::TO_SINGLE,
            "ZFILL" => flag::ZERO_FILL,
            "POPC" => flag::COUNT,
            _ => 0,
        };
        let unordered = match word.len() == 3 && word.ends_with('U') {
            true => Comparison::UNORDERED,
            false => 0,
        };
        match word {
            "LT" | "LTU" => op.comparison.0 = LESS | unordered,
            "LE" | "LEU" => op.comparison.0 = LESS | EQUAL | unordered,
            "GT" | "GTU" => op.comparison.0 = GREATER | unordered,
            "GE" | "GEU" => op.comparison.0 = GREATER | EQUAL | unordered,
            "EQ" | "EQU" => op.comparison.0 = EQUAL | unordered,
            "NE" | "NEU" => op.comparison.0 = LESS | GREATER | unordered,
            "NUM" => op.comparison.0 = LESS | EQUAL | GREATER,
            "NAN" => op.comparison.0 = Comparison::UNORDERED,
            "OR" => op.logic = Logic::Or,
            "XOR" => op.logic = Logic::Xor,
            "RM" | "FLOOR" => op.rounding = Rounding::Down,
            "RP" | "CEIL" => op.rounding = Rounding::Up,
            "RZ" | "TRUNC" => op.rounding = Rounding::TowardZero,
            "M2" => op.scale = 1,
            "M4" => op.scale = 2,
            "M8" => op.scale = 3,
            "D2" => op.scale = -1,
            "D4" => op.scale = -2,
            "D8" => op.scale = -3,
            _ => {}
        }
    }
}

fn integer_type(modifier: &str) -> Option<Integer> {
    let bits = modifier.strip_prefix(['U', 'S']).unwrap_or(modifier);
    let bits = bits.parse().ok().filter(|bits| (8..=256).contains(bits))?;
    let signed = !modifier.starts_with('U');
    Some(Integer { bits, signed })
}

/// How many registers its result takes.
fn result_words(op: &Op, sass: &Sass) -> usize {
    use FloatOp::*;
    let of_type = op.integer.bits.div_ceil(32) as usize;
    match op.kind {
        Kind::Move if sass.opcode.starts_with("CS2") || sass.opcode.ends_with("LEPC") => {
            2 - usize::from(sass.has("32"))
        }
        Kind::Integer(IntegerOp::Compare | IntegerOp::PredicateLogic)
        | Kind::Float(Compare | CheckDivision, _)
        | Kind::Float(MinMax, Format::Double)
        | Kind::Pair(Compare, _)
        | Kind::UnpackPredicates
        | Kind::Control(_) => 0,
        Kind::Integer(IntegerOp::MultiplyAdd) => 1 + usize::from(op.has(flag::WIDE)),
        Kind::Integer(IntegerOp::Shift) | Kind::Float(Reciprocal | ReciprocalRoot, _) => 1,
        Kind::Float(ToInteger, _) => of_type,
        Kind::Float(_, format) => 1 + usize::from(format == Format::Double),
        Kind::Memory(MemoryOp::Plain(Access::Write, _)) => 0,
        Kind::Memory(MemoryOp::Plain(..)) if !sass.opcode.starts_with("RED") => of_type,
        Kind::Memory(MemoryOp::IsIn(_)) => 1,
        Kind::Memory(_) => 0,
        _ => of_type,
    }
}

fn slot(operand: &Operand) -> Option<Option<Slot>> {
    match operand.term {
        Term::Register(register) => Slot::of(register).map(Some),
        Term::Zero | Term::True => Some(None),
        _ => None,
    }
}

/// Results come first: predicates, then one register, then its carries.
fn read_operands(op: &mut Op, sass: &Sass) -> Option<()> {
    let operands: Vec<_> = sass.operands.iter().map(|it| Operand::parse(it)).collect();
    let words = result_words(op, sass);
    let is_vote = matches!(op.kind, Kind::Warp(_));
    let most_predicates = match op.kind {
        Kind::Control(_) => 0,
        _ => 2,
    };
    let mut predicates = Vec::new();
    let mut rest = operands.as_slice();
    while let [first, after @ ..] = rest
        && !(is_vote && after.is_empty())
    {
        if first.is_predicate() && predicates.len() < most_predicates {
            predicates.push(slot(first)?);
        } else if op.results.is_empty() && words > 0 && !first.is_predicate() {
            let first = slot(first)?;
            op.results = (0..words).map(|word| Some(first?.plus(word))).collect();
        } else if op.results.len() == 8 && matches!(first.term, Term::Register(_)) {
            // A load of 256 bits names its upper half first.
            let low = slot(first)??;
            op.results.rotate_left(4);
            (0..4).for_each(|word| op.results[word] = Some(low.plus(word)));
        } else {
            break;
        }
        rest = after;
    }
    predicates.resize(2, None);
    op.predicates = [predicates[0], predicates[1]];
    op.writes = (op.results.iter().chain(&op.predicates).flatten().copied()).collect();
    if matches!(op.kind, Kind::Control(_))
        && op.kind != Kind::Control(Control::Barrier)
        && !(sass.opcode == "WARPSYNC" && rest.len() == 1)
        && let [before @ .., last] = rest
        && let Term::Integer(target) = last.term
    {
        op.target = Some(target.cast_unsigned());
        rest = before;
    }
    for (index, operand) in rest.iter().enumerate() {
        match operand.term {
            Term::Address(sum) => {
                let is_shared = op.kind == Kind::Memory(MemoryOp::AsyncCopy) && index == 0;
                op.addresses
                    .push(address(sum, sass.has("E") && !is_shared)?);
            }
            _ => op.arguments.push(argument(operand)?),
        }
    }
    if op.kind == Kind::UnpackPredicates {
        op.writes = unpacked(op)?;
    }
    Some(())
}

fn unpacked(op: &Op) -> Option<Vec<Slot>> {
    let Source::Register(first) = op.arguments.first()?.source else {
        return None;
    };
    let mask = match op.arguments.get(2).map(|mask| mask.source) {
        None => 0x7f,
        Some(Source::Integer(mask)) => mask,
        Some(_) => return None,
    };
    let bits = (0..7).filter(|bit| mask >> bit & 1 == 1);
    Some(bits.map(|bit| first.plus(bit)).collect())
}

fn address(text: &str, is_wide: bool) -> Option<Address> {
    let sum = Sum::parse(text, is_wide)?;
    let term = |&(register, factor)| Some((Slot::of(register)?, factor));
    Some(Address {
        terms: sum.terms.iter().map(term).collect::<Option<_>>()?,
        offset: sum.offset,
    })
}

fn argument(operand: &Operand) -> Option<Argument> {
    let source = match operand.term {
        Term::Register(register) => Source::Register(Slot::of(register)?),
        Term::Zero | Term::Name("SRZ") => Source::Integer(0),
        Term::True => Source::Integer(1),
        Term::Integer(value) => Source::Integer(value),
        Term::Float(value) => Source::Float(value),
        Term::Constant {
            bank,
            index,
            offset,
        } => Source::Constant {
            bank,
            index: match index {
                Some(register) => Some(Slot::of(register)?),
                None => None,
            },
            offset,
        },
        Term::Name("PR") => Source::Register(Slot::of(Register::Predicate(0))?),
        Term::Name("UPR") => Source::Register(Slot::of(Register::UniformPredicate(0))?),
        Term::Name(name) => special(name).map_or(Source::Unknown, Source::Special),
        Term::Address(_) => return None,
    };
    let piece = match operand.part {
        None | Some("H1_H0" | "B0" | "H0" | "64") => Piece::Whole,
        Some("B1") => Piece::Shifted(8),
        Some("B2" | "H1") => Piece::Shifted(16),
        Some("B3") => Piece::Shifted(24),
        Some("H0_H0") => Piece::Doubled(0),
        Some("H1_H1") => Piece::Doubled(16),
        // As a predicate: whether the register is negative.
        Some("SIGN") => Piece::Shifted(31),
        Some(_) => return None,
    };
    Some(Argument {
        source,
        negated: operand.negated,
        inverted: operand.inverted,
        absolute: operand.absolute,
        piece,
    })
}

fn special(name: &str) -> Option<Special> {
    let name = name.strip_prefix("SR_")?;
    let axis = |prefix| {
        let axis = name.strip_prefix(prefix)?;
        ["X", "Y", "Z"].iter().position(|it| *it == axis)
    };
    Some(match name {
        "LANEID" => Special::Lane,
        "CgaCtaId" => Special::RankInCluster,
        "SWINHI" => Special::SharedWindowHigh,
        "LTMASK" => Special::Lanes(Comparison::LESS),
        "LEMASK" => Special::Lanes(Comparison::LESS | Comparison::EQUAL),
        "EQMASK" => Special::Lanes(Comparison::EQUAL),
        "GEMASK" => Special::Lanes(Comparison::GREATER | Comparison::EQUAL),
        "GTMASK" => Special::Lanes(Comparison::GREATER),
        _ => (axis("TID.").map(Special::Thread)).or(axis("CTAID.").map(Special::Block))?,
    })
}

/// Whether its operands are of a form whose meaning is known.
fn is_understood(op: &Op) -> bool {
    use IntegerOp::*;
    let sets_predicates = op.predicates.iter().any(Option::is_some);
    match op.kind {
        Kind::Integer(Add | MultiplyAdd | ShiftAdd | Logic | PredicateLogic | Compare)
        | Kind::Float(FloatOp::Compare | FloatOp::CheckDivision, _)
        | Kind::Float(FloatOp::MinMax, Format::Double)
        | Kind::Pair(FloatOp::Compare, _)
        | Kind::BarrierResult
        | Kind::Warp(WarpOp::Elect)
        | Kind::Nothing => true,
        Kind::Warp(_) => !op.arguments.is_empty(),
        Kind::Memory(MemoryOp::Plain(..) | MemoryOp::IsIn(_)) => op.addresses.len() == 1,
        Kind::Memory(MemoryOp::SharedWrite) => true,
        Kind::Memory(_) => op.addresses.len() >= 2,
        Kind::Control(Control::Branch | Control::BranchIfDiverged(_) | Control::BranchIfAny) => {
            op.target.is_some()
        }
        _ => !sets_predicates && op.addresses.is_empty(),
    }
}
