//! What an instruction means for waiting, beyond the retrace's [`Op`].

use crate::diagnosis::retrace::code::op::{
    Address, Control, FloatOp, Kind, MemoryOp, Op, Slot, Source,
};
use crate::diagnosis::sass::{Operand, Sass, Sum, Term};
use crate::model::Access;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    Fixed(i32),
    /// A register's value, times a sign.
    In(Option<Slot>, i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Add,
    CountLanes,
    And,
    Or,
    Xor,
    Min,
    Max,
    Increment,
    Exchange,
    Swap,
    /// A compare-and-swap that answers whether it swapped.
    TrySwap,
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    Plain,
    /// Arithmetic that no mere wait does.
    Work,
    /// Its results are not known, and may mean anything.
    Unmodelled,
    Clock,
    Yield,
    /// A load that is volatile, or that acquires.
    StrongLoad,
    Atomic(Atomic),
    TryWait {
        barrier: Address,
        result: Slot,
        parity: Option<Slot>,
    },
    Arrive {
        barrier: Address,
        token: Option<Slot>,
        count: Amount,
        bytes: Amount,
        is_remote: bool,
        /// It leaves the barrier for good.
        drops: bool,
    },
    Initialize {
        barrier: Address,
        word: Slot,
    },
    /// Into shared memory. The register after `target` holds its mbarrier.
    Copy {
        target: Slot,
        size: CopySize,
        is_multicast: bool,
        /// The last operand: the size, the receiving blocks, or both.
        last: Option<Slot>,
    },
    /// `QSPC.E.D`: whether an address is in the cluster's shared memory.
    IsInCluster(Address, Slot),
    ClusterArrive,
    ClusterWait,
    /// `BSYNC`
    Join,
    /// `None` is the whole warp.
    WarpSync {
        mask: Option<Source>,
        is_collective: bool,
    },
    /// `R2UR`. The predicate tells the lanes whose value was not taken.
    ToUniform {
        to: Slot,
        from: Slot,
        others: Option<Slot>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopySize {
    InLast,
    /// The registers that point at its tensor map.
    InMap(Slot),
    EachLane(u32),
}

impl Role {
    pub fn of(text: &str, op: &Op) -> Self {
        let sass = Sass::parse(text);
        let never_runs = text.starts_with("@!PT") || text.starts_with("@!UPT");
        let special = if never_runs { None } else { meeting(&sass) };
        special.unwrap_or_else(|| match op.kind {
            _ if text.contains("SR_CLOCK") || text.contains("SR_GLOBALTIMER") => Self::Clock,
            Kind::Memory(MemoryOp::Plain(Access::Read, _)) if sass.has("STRONG") => {
                Self::StrongLoad
            }
            Kind::Memory(MemoryOp::Plain(Access::Atomic, _)) => Self::Atomic(atomic(&sass)),
            Kind::Float(kind, _) | Kind::Pair(kind, _) if computes(kind, op) => Self::Work,
            Kind::Opaque if is_work(sass.opcode) => Self::Work,
            Kind::Opaque if !matches!(sass.opcode, "BMOV" | "SYNCS") => Self::Unmodelled,
            _ => Self::Plain,
        })
    }

    pub fn synchronizes(&self) -> bool {
        matches!(
            self,
            Self::TryWait { .. }
                | Self::Arrive { .. }
                | Self::Initialize { .. }
                | Self::Copy { .. }
                | Self::ClusterArrive
                | Self::ClusterWait
        )
    }
}

/// The compiler also loads constants with `HFMA2`.
fn computes(kind: FloatOp, op: &Op) -> bool {
    let reads_register = (op.arguments.iter()).any(|it| matches!(it.source, Source::Register(_)));
    reads_register
        && matches!(
            kind,
            FloatOp::Add | FloatOp::Multiply | FloatOp::MultiplyAdd
        )
}

fn is_work(opcode: &str) -> bool {
    opcode.ends_with("MMA") || matches!(opcode, "MUFU" | "LDSM" | "TEX" | "TLD")
}

fn atomic(sass: &Sass) -> Atomic {
    let is_float = |it: &&str| it.starts_with('F') || it.starts_with("BF");
    let known = sass.modifiers.iter().find_map(|modifier| {
        Some(match *modifier {
            "ADD" => Atomic::Add,
            "POPC" => Atomic::CountLanes,
            "AND" => Atomic::And,
            "OR" => Atomic::Or,
            "XOR" => Atomic::Xor,
            "MIN" => Atomic::Min,
            "MAX" => Atomic::Max,
            "INC" => Atomic::Increment,
            "EXCH" => Atomic::Exchange,
            "CAS" => Atomic::Swap,
            "CAST" => Atomic::TrySwap,
            _ => return None,
        })
    });
    let known = known.filter(|_| !sass.modifiers.iter().any(is_float));
    known.unwrap_or(Atomic::Other)
}

fn meeting(sass: &Sass) -> Option<Role> {
    let slot = |index: usize| Slot::named(sass.operands.get(index)?);
    let address = |index: usize| address(sass.operands.get(index)?);
    let first_register = |index| Some(address(index)?.terms.first()?.0);
    let copy = |size| {
        Some(Role::Copy {
            target: first_register(0)?,
            size,
            is_multicast: sass.has("MULTICAST"),
            last: sass.operands.iter().skip(2).find_map(|it| Slot::named(it)),
        })
    };
    match (sass.opcode, sass.modifiers.first().copied()) {
        ("SYNCS", Some("PHASECHK")) => Some(Role::TryWait {
            result: slot(0)?,
            barrier: address(1)?,
            parity: slot(2),
        }),
        ("SYNCS", Some("EXCH")) => Some(Role::Initialize {
            barrier: address(1)?,
            word: slot(2)?,
        }),
        ("SYNCS", Some("ARRIVE")) => {
            let (count, bytes) = amounts(sass, slot(2))?;
            Some(Role::Arrive {
                barrier: address(1)?,
                token: slot(0),
                count,
                bytes,
                is_remote: sass.has("RED"),
                drops: sass.has("OPTOUT"),
            })
        }
        // What `cp.async` does once its copies are in.
        ("ARRIVES", _) if sass.has("64") => Some(Role::Arrive {
            barrier: address(0)?,
            token: None,
            count: Amount::Fixed(sass.has("ARVCNT").into()),
            bytes: Amount::Fixed(-i32::from(sass.has("TRANSCNT"))),
            is_remote: false,
            drops: false,
        }),
        ("UBLKCP", Some("S")) => copy(CopySize::InLast),
        ("UTMALDG", _) => copy(CopySize::InMap(first_register(1)?)),
        ("STAS" | "REDAS", _) => copy(CopySize::EachLane(sass.bytes())),
        ("QSPC", _) if sass.has("D") => {
            // Its pointer is wide, though it is not written so.
            let low = first_register(2)?;
            let terms = vec![(low, 1), (low.plus(1), 1 << 32)];
            Some(Role::IsInCluster(
                Address {
                    terms,
                    ..address(2)?
                },
                slot(0)?,
            ))
        }
        ("UCGABAR_ARV", _) => Some(Role::ClusterArrive),
        ("UCGABAR_WAIT", _) => Some(Role::ClusterWait),
        ("YIELD" | "NANOSLEEP", _) => Some(Role::Yield),
        ("BSYNC", _) => Some(Role::Join),
        ("WARPSYNC", _) => Some(Role::WarpSync {
            mask: match Operand::parse(sass.operands.first().unwrap_or(&"")).term {
                _ if sass.has("ALL") => None,
                Term::Register(register) => Some(Source::Register(Slot::of(register)?)),
                Term::Integer(mask) => Some(Source::Integer(mask)),
                _ => Some(Source::Unknown),
            },
            is_collective: sass.has("COLLECTIVE"),
        }),
        ("R2UR", _) => {
            let first = sass.operands.len().checked_sub(2)?;
            Some(Role::ToUniform {
                to: slot(first)?,
                from: slot(first + 1)?,
                others: slot(0).filter(|_| first == 1),
            })
        }
        _ => None,
    }
}

/// `A1T0` is one arrival and no bytes. `R` takes a number from the register, and `X` its negative.
fn amounts(sass: &Sass, register: Option<Slot>) -> Option<(Amount, Amount)> {
    let amount = |letter| match letter {
        b'0' => Some(Amount::Fixed(0)),
        b'1' => Some(Amount::Fixed(1)),
        b'R' => Some(Amount::In(register, 1)),
        b'X' => Some(Amount::In(register, -1)),
        _ => None,
    };
    let letters = sass.modifiers.iter().find_map(|it| match it.as_bytes() {
        &[b'A', count, b'T', bytes] => Some((count, bytes)),
        _ => None,
    });
    let (count, bytes) = letters.unwrap_or((b'1', b'R'));
    amount(count).zip(amount(bytes))
}

fn address(operand: &str) -> Option<Address> {
    let Term::Address(sum) = Operand::parse(operand).term else {
        return None;
    };
    let sum = Sum::parse(sum, false)?;
    let term = |&(register, factor)| Some((Slot::of(register)?, factor));
    Some(Address {
        terms: sum.terms.iter().map(term).collect::<Option<_>>()?,
        offset: sum.offset,
    })
}

/// Whether a warp that waits at `BAR.SYNC.DEFER_BLOCKING` can have run it meanwhile.
pub fn runs_behind_barrier(op: &Op) -> bool {
    matches!(
        op.kind,
        Kind::Move
            | Kind::Select
            | Kind::UnpackPredicates
            | Kind::Integer(_)
            | Kind::Float(..)
            | Kind::Pair(..)
    )
}

pub fn is_barrier(op: &Op) -> bool {
    op.kind == Kind::Control(Control::Barrier)
}

/// Of a wide operand, only the first register.
pub fn reads(op: &Op) -> impl Iterator<Item = Slot> {
    let arguments = op.arguments.iter().filter_map(|it| match it.source {
        Source::Register(slot) => Some(slot),
        _ => None,
    });
    let terms = op.addresses.iter().flat_map(|it| &it.terms).map(|it| it.0);
    arguments.chain(terms).chain(op.guard.map(|it| it.0))
}
