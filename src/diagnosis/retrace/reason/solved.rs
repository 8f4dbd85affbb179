//! A loaded index that memory no longer shows, worked out from the address that it led to.

use super::{FaultTrace, MOST_TRIALS, Reason, ReasonKind};
use crate::diagnosis::retrace::base::element_name;
use crate::diagnosis::retrace::code::op::{Kind, MemoryOp};
use crate::diagnosis::retrace::machine::trace::Writer;
use crate::diagnosis::retrace::machine::{Block, Plan, Touch};
use crate::diagnosis::retrace::names::Names;
use crate::diagnosis::retrace::origins::{Done, Origins};
use crate::diagnosis::retrace::stops::Agreement;
use crate::model::{Access, AccessSpace};

/// A smaller index may well be right, and what it was multiplied by wrong.
const LEAST_WILD: i128 = 1 << 16;

/// The reason, and where the access went. `plan` starts midway, before the load.
pub fn solve(
    names: Names,
    plan: &Plan,
    rank: u32,
    fault: Touch,
) -> Option<(Reason, Option<String>)> {
    let mut origins = Origins::new(names.program, plan.clone());
    let trace = origins.trace(rank)?;
    let step = trace.steps.iter().rposition(|it| it.pc == fault.pc)? as u32;
    let fault = Touch { step, ..fault };
    let uses = FaultTrace::new(&mut origins, names, rank, fault).ingredients();
    let mut writers: Vec<_> = uses.iter().filter_map(|it| it.input.writer).collect();
    writers.dedup();
    let loads = writers.into_iter().filter_map(|it| origins.done(it));
    let loads: Vec<_> = loads.filter(is_index).take(MOST_TRIALS).collect();
    loads.iter().find_map(|load| {
        let (value, plan) = value_of(names, plan, load, fault)?;
        let mut origins = Origins::new(names.program, plan);
        let mut fault_trace = FaultTrace::new(&mut origins, names, rank, fault);
        Some((fault_trace.solved_index(load, value), fault_trace.target()))
    })
}

/// One whole number from global memory.
fn is_index(done: &Done) -> bool {
    use AccessSpace::{Generic, Global};
    let is_load = matches!(
        done.op().kind,
        Kind::Memory(MemoryOp::Plain(
            Access::Read | Access::Atomic,
            Global | Generic
        ))
    );
    let is_global = done
        .step()
        .transfer
        .is_some_and(|it| matches!(it.space, Global | Generic));
    is_load && is_global && matches!(done.op().bytes(), 4 | 8)
}

/// The one result of `load` that leads to the fault's address, and the run that has it.
fn value_of<'a>(
    names: Names,
    plan: &Plan<'a>,
    load: &Done,
    fault: Touch,
) -> Option<(i128, Plan<'a>)> {
    let Writer { rank, .. } = load.at;
    let with = |value: i128| {
        let mut plan = plan.clone();
        (plan.midway.as_mut()?).trial = Some((load.step().pc, value as u64));
        let mut block = Block::new(names.program);
        block.run(&plan);
        let thread = block.threads.get(rank as usize)?;
        let agreement = Agreement::of(thread, plan.stops.get(&rank));
        Some((
            thread.touches,
            matches!(agreement, Agreement::Equal(_)),
            plan,
        ))
    };
    let address = |value| with(value)?.0.lowest;
    let (at_zero, _, _) = with(0).filter(|(touches, ..)| touches.has_good)?;
    let from_zero = |to: u64| Some(i128::from(to.wrapping_sub(at_zero.lowest?).cast_signed()));
    let value = from_zero(fault.address)?.checked_div(from_zero(address(1)?)?)?;
    let (touches, agrees, plan) = with(value)?;
    // An address that drops a number's upper bits cannot tell what they were.
    let bits = load.op().integer.bits.min(48);
    let is_only = address(value ^ 1 << (bits - 1))? != fault.address;
    let is_wild = !(0..LEAST_WILD).contains(&value);
    (touches.bad?.address == fault.address && agrees && is_only && is_wild).then_some((value, plan))
}

impl FaultTrace<'_, '_> {
    fn solved_index(&mut self, load: &Done, value: i128) -> Reason {
        let (bytes, transfer) = (load.op().bytes(), load.step().transfer);
        let from = transfer.and_then(|it| it.address);
        let name = from.and_then(|at| element_name(self.origins, self.names, load.at, at, bytes));
        let name = match (name, transfer.map(|it| it.access)) {
            (_, Some(Access::Atomic)) => "the result of its atomic".to_owned(),
            (Some(name), _) if name.ends_with(']') => format!("`{name}`"),
            _ => "the index that it loaded".to_owned(),
        };
        let now = from.and_then(|at| self.origins.program.number_at(at, bytes as usize));
        let has_changed = now.is_some_and(|it| (it ^ value as u64) << (64 - 8 * bytes) != 0);
        let clause = format!("{name} was {value}");
        Reason {
            detail: has_changed.then(|| "that memory has been overwritten since".to_owned()),
            loaded_from: from,
            ..self.new_reason(ReasonKind::LoadedIndex, clause, value.to_string(), load.at)
        }
    }
}
