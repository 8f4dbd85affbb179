//! Why a thread's address was bad, or why its check failed.

mod check;
mod loads;
mod overflow;
mod shared;
mod solved;

use super::base::{Base, Holder, base_of, element_name};
use super::code::op::Kind;
use super::machine::trace::{Place, Role, Writer};
use super::machine::{Flaw, Touch, mark};
use super::names::{self, Names, distance};
use super::origins::{Done, Origins, Use};
use super::program::{USER_BANK, is_impossible};
use crate::model::{AccessSpace, DEVICE_PAGE, Dim3, GpuThread, may_be_pooled};
use crate::text::{counted, thousands};
use loads::{Load, loads_among};
use overflow::overflow_among;
pub use solved::solve;

/// Each costs a run of the block.
const MOST_TRIALS: usize = 6;
/// How many of the last branches are searched for a load that made a loop run too far.
const BRANCHES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReasonKind {
    LoadedIndex,
    LoadedPointer,
    BadArgument,
    Overflow,
    Misaligned,
    SharedSize,
    OutOfRange,
}

impl ReasonKind {
    /// As `triage --json` has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::LoadedIndex => "loaded-index",
            Self::LoadedPointer => "loaded-pointer",
            Self::BadArgument => "bad-argument",
            Self::Overflow => "overflow",
            Self::Misaligned => "misaligned",
            Self::SharedSize => "shared-size",
            Self::OutOfRange => "out-of-range",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reason {
    pub kind: ReasonKind,
    /// It follows "because": "`index[613]` is 1073741824".
    pub clause: String,
    /// "its neighbours are below 61"
    pub detail: Option<String>,
    pub value: String,
    pub loaded_from: Option<u64>,
    /// The ordinal of the argument that the bad address is based on.
    pub argument: Option<usize>,
    /// The pointer that it is based on, wherever that came from.
    pub pointer: Option<u64>,
    /// The thread and the step of its history where things went wrong, if that reaches so far.
    pub origin: Option<(GpuThread, usize)>,
}

impl Reason {
    pub fn text(&self) -> String {
        let detail = self.detail.as_ref().map(|it| format!("; {it}"));
        self.clause.clone() + &detail.unwrap_or_default()
    }
}

/// One thread's fault, followed back.
pub struct FaultTrace<'a, 'b> {
    origins: &'b mut Origins<'a>,
    names: Names<'b>,
    fault: Touch,
    at: Writer,
    pub base: Option<Base>,
}

impl<'a, 'b> FaultTrace<'a, 'b> {
    pub fn new(origins: &'b mut Origins<'a>, names: Names<'b>, rank: u32, fault: Touch) -> Self {
        let step = fault.step;
        let at = Writer { rank, step };
        let is_global = fault.space == AccessSpace::Global;
        Self {
            base: is_global.then(|| base_of(origins, names, at)).flatten(),
            origins,
            names,
            fault,
            at,
        }
    }

    /// Where the access went: "4 GiB past `table`".
    pub fn target(&self) -> Option<String> {
        let base = self.base.filter(|_| self.fault.flaw == Flaw::NotMapped)?;
        let name = self.names.pointer(base.field()?);
        let far = distance(self.fault.address.abs_diff(base.pointer));
        match self.fault.address.wrapping_sub(base.pointer).cast_signed() {
            _ if self.origins.program.is_mapped(base.pointer) == Some(false) => None,
            0 => None,
            1.. => Some(format!("{far} past {name}")),
            _ => {
                let far = distance(base.pointer.wrapping_sub(self.fault.address));
                Some(format!("{far} before {name}"))
            }
        }
    }

    /// All that the address was made of.
    pub fn ingredients(&mut self) -> Vec<Use> {
        let address = self
            .origins
            .uses(self.at, |role| matches!(role, Role::Address(_)));
        self.origins.behind(address)
    }

    pub fn reason(&mut self) -> Option<Reason> {
        match self.fault.flaw {
            Flaw::FailedCheck => return self.failed_check(),
            Flaw::Misaligned => return Some(self.misaligned()),
            Flaw::NotMapped | Flaw::OutOfRange => {}
        }
        let uses = self.ingredients();
        let mut loads = loads_among(self.origins, self.names, &uses);
        let is_mapped = self
            .base
            .map(|base| self.origins.program.is_mapped(base.pointer));
        if let (Some(base), Some(Some(false))) = (self.base, is_mapped) {
            // The host's pinned memory is in no dump, and a wild index into it is still that.
            let is_far = base.pointer.abs_diff(self.fault.address) >> 30 != 0;
            let is_index =
                |it: &&Load| !matches!(base.holder, Holder::Memory(_, at) if at == it.address);
            return match loads
                .iter()
                .filter(is_index)
                .find(|it| is_far && it.is_odd_in_memory())
            {
                Some(load) => Some(self.loaded_index(load)),
                None if self.may_be_virtual(base) => None,
                None => self.bad_pointer(base),
            };
        }
        if let Some(Holder::Memory(_, from)) = self.base.map(|base| base.holder) {
            loads.retain(|load| load.address / 8 != from / 8);
        }
        if let Some(load) = self.odd_load(&loads) {
            return Some(self.loaded_index(&load));
        }
        if let Some(reason) = self.overflow(&uses) {
            return Some(reason);
        }
        // The other reasons are what is left once all that went into the address has been seen.
        if !self.is_from_entry() {
            return None;
        }
        if let Some(reason) = self.shared_size(&loads) {
            return Some(reason);
        }
        let conditions = self.conditions();
        let bounds = loads_among(self.origins, self.names, &conditions);
        if let Some(load) = self.odd_load(&bounds) {
            return Some(self.loaded_index(&load));
        }
        // Where all the numbers are wrong, none stands out.
        let least = if self.fault.flaw == Flaw::NotMapped {
            1 << 16
        } else {
            1
        };
        let mut needed = loads
            .iter()
            .take(MOST_TRIALS)
            .filter(|it| self.is_cured(it, 0));
        match (
            needed.clone().find(|it| it.value < 0 || it.value >= least),
            needed.next(),
        ) {
            (Some(load), _) => Some(self.loaded_index(load)),
            (None, None) if is_mapped != Some(None) => self.out_of_range(&uses, &loads),
            _ => None,
        }
    }

    /// A dump leaves out pools and what `cuMemMap` mapped, so there a good pointer looks freed too.
    /// Only a fault in its own page proves it bad, if it lies among the pools or none of the
    /// kernel's several pointers is in the dump.
    fn may_be_virtual(&self, base: Base) -> bool {
        let program = self.origins.program;
        let pointers = || program.pointers().filter(|&it| !is_impossible(it));
        let are_all_absent = base.pointer.is_multiple_of(256)
            && !is_impossible(base.pointer)
            && pointers().count() > 1
            && pointers().all(|it| program.is_mapped(it) == Some(false));
        program.source.mapped().is_ok()
            && base.pointer / DEVICE_PAGE != self.fault.address / DEVICE_PAGE
            && (are_all_absent || may_be_pooled(base.pointer))
    }

    /// Where a pointer that may be good leads nowhere, good accesses through it look bad too.
    pub fn can_count_faults(&self, reason: Option<&Reason>) -> bool {
        let blames_pointer = reason.is_some_and(|it| {
            matches!(it.kind, ReasonKind::BadArgument | ReasonKind::LoadedPointer)
        });
        let is_absent = |base: Base| self.origins.program.is_mapped(base.pointer) == Some(false);
        blames_pointer || self.fault.flaw != Flaw::NotMapped || !self.base.is_some_and(is_absent)
    }

    fn is_from_entry(&self) -> bool {
        self.origins.plan.midway.is_none()
    }

    fn is_cured(&self, load: &Load, value: i128) -> bool {
        load.is_cured_by(value, self.origins, self.at.rank, &self.fault)
    }

    /// A bad index can lead to garbage that is used as the next one. That stands out in the warp,
    /// but not where it lies.
    fn odd_load(&self, loads: &[Load]) -> Option<Load> {
        let in_memory = loads.iter().filter(|it| it.is_odd_in_memory());
        let in_warp = loads
            .iter()
            .rev()
            .filter(|it| it.is_odd_in_warp() && !it.is_odd_in_memory());
        let mut odd = in_memory.chain(in_warp).take(MOST_TRIALS);
        odd.find(|load| self.is_cured(load, load.usual())).cloned()
    }

    /// The conditional branches before the fault, last first.
    fn branches(&mut self) -> impl Iterator<Item = Done> {
        let rank = self.at.rank;
        let steps = (0..=self.at.step).rev().take(10_000);
        let steps = steps.filter_map(move |step| self.origins.done(Writer { rank, step }));
        steps.filter(|it| matches!(it.op().kind, Kind::Control(_)) && it.op().is_conditional())
    }

    fn conditions(&mut self) -> Vec<Use> {
        let branches: Vec<_> = self.branches().take(BRANCHES).collect();
        let uses = branches
            .iter()
            .flat_map(|done| done.inputs().map(|input| Use { by: done.at, input }));
        self.origins.behind(uses.collect())
    }

    fn new_reason(&self, kind: ReasonKind, clause: String, value: String, at: Writer) -> Reason {
        let kernel = &self.origins.program.kernel;
        let thread = GpuThread {
            kernel: kernel.id,
            block: self.origins.plan.block,
            thread: Dim3::from_rank(at.rank.into(), kernel.block),
        };
        Reason {
            kind,
            clause,
            detail: None,
            value,
            loaded_from: None,
            argument: self.base.and_then(|base| base.field()).map(|it| it.ordinal),
            pointer: self.base.map(|base| base.pointer),
            origin: Some((thread, at.step as usize)).filter(|_| self.is_from_entry()),
        }
    }

    fn loaded_index(&mut self, load: &Load) -> Reason {
        let clause = format!("{} is {}", load.name(self.origins, self.names), load.value);
        Reason {
            detail: load.contrast(),
            loaded_from: load.loaded_from(),
            ..self.new_reason(
                ReasonKind::LoadedIndex,
                clause,
                load.value.to_string(),
                load.by,
            )
        }
    }

    fn bad_pointer(&mut self, base: Base) -> Option<Reason> {
        let value = format!("{:#x}", base.pointer);
        let (state, detail) = match base.pointer {
            0 => ("is null".to_owned(), None),
            _ => (
                format!("is {value}, which points at no device memory"),
                Some("it was freed, or is the host's".to_owned()),
            ),
        };
        match base.holder {
            Holder::Argument(field) => {
                let clause = format!("{} {state}", self.names.pointer(field));
                let reason = self.new_reason(ReasonKind::BadArgument, clause, value, self.at);
                Some(Reason { detail, ..reason })
            }
            Holder::Memory(read, from) => {
                let name = match element_name(self.origins, self.names, read.by, from, 8) {
                    Some(name) if name.ends_with(']') => format!("the pointer `{name}`"),
                    Some(name) => format!("the pointer at `{name}`"),
                    None => format!("the pointer at {from:#x}"),
                };
                let clause = format!("{name} {state}");
                let table = base_of(self.origins, self.names, read.by).and_then(|it| it.field());
                Some(Reason {
                    detail,
                    loaded_from: Some(from),
                    argument: table.map(|it| it.ordinal),
                    ..self.new_reason(ReasonKind::LoadedPointer, clause, value, read.by)
                })
            }
            Holder::Constant(read, offset) => {
                let clause = format!("the pointer {} {state}", self.names.in_constants(offset));
                let reason = self.new_reason(ReasonKind::LoadedPointer, clause, value, read.by);
                Some(Reason { detail, ..reason })
            }
            Holder::Compiler => None,
        }
    }

    pub fn overflow(&mut self, uses: &[Use]) -> Option<Reason> {
        let overflow = overflow_among(self.origins, uses)?;
        let clause = format!("{} does not fit 32 bits", overflow.expression);
        Some(self.new_reason(
            ReasonKind::Overflow,
            clause,
            overflow.value.to_string(),
            overflow.at,
        ))
    }

    fn misaligned(&mut self) -> Reason {
        let Touch { address, bytes, .. } = self.fault;
        let off = |address| address % u64::from(bytes);
        let clause = format!(
            "that is {} off a multiple of {bytes}",
            counted(off(address), "byte")
        );
        let detail = self.base.and_then(|base| {
            let name = self.names.pointer(base.field()?);
            Some(
                match (
                    off(base.pointer),
                    address.wrapping_sub(base.pointer).cast_signed(),
                ) {
                    (0, offset) => format!("it is {} bytes from {name}", thousands(offset)),
                    _ => format!("{name} itself is misaligned"),
                },
            )
        });
        let reason = self.new_reason(
            ReasonKind::Misaligned,
            clause,
            format!("{address:#x}"),
            self.at,
        );
        Reason { detail, ..reason }
    }

    /// The coordinates and arguments among `uses`, with their values.
    fn givens(&self, uses: &[Use]) -> Option<String> {
        let base = self.base.and_then(|base| base.field());
        let mut givens = Vec::new();
        for it in uses {
            let name = match it.input.place {
                Place::Special(special) => {
                    Some(names::special(special)).filter(|it| it.contains("Idx"))
                }
                Place::Constant { bank: 0, offset } => {
                    let field = self.names.field(offset);
                    let is_number = field.is_some_and(|field| {
                        Some(field) != base
                            && field.within.is_none()
                            && self.names.is_pointer(field) != Some(true)
                    });
                    Some(self.names.constant(0, offset))
                        .filter(|name| is_number && !name.contains(' '))
                }
                _ => None,
            };
            let value = match it.input.place {
                Place::Constant { offset, .. }
                    if self.names.field(offset + 4) == self.names.field(offset) =>
                {
                    self.origins
                        .program
                        .wide_constant(offset)
                        .map(u64::cast_signed)
                }
                _ => it.input.value.known().map(|bits| bits.cast_signed().into()),
            };
            givens.extend(
                name.zip(value)
                    .map(|(name, value)| format!("`{name}` is {value}")),
            );
        }
        givens.sort();
        givens.dedup();
        (!givens.is_empty()).then(|| givens.join(", "))
    }

    fn out_of_range(&mut self, uses: &[Use], loads: &[Load]) -> Option<Reason> {
        let is_global = self.fault.space == AccessSpace::Global;
        if (is_global && self.base.is_none() && !loads.is_empty())
            || loads.len() > MOST_TRIALS
            || self.is_dynamic_shared().is_none()
            || (self.origins.is_cut_short && self.fault.marks & mark::RESTS_ON != 0)
        {
            return None;
        }
        let is_users = |it: &Use| {
            matches!(
                it.input.place,
                Place::Constant {
                    bank: USER_BANK,
                    ..
                }
            )
        };
        let clause = match uses.iter().any(is_users) {
            true => "its coordinates, the arguments and constants alone lead there",
            false => "its coordinates and the arguments alone lead there",
        };
        let value = format!("{:#x}", self.fault.address);
        Some(Reason {
            detail: self.givens(uses),
            ..self.new_reason(ReasonKind::OutOfRange, clause.to_owned(), value, self.at)
        })
    }
}
