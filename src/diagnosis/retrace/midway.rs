//! Retraces only the last instructions before a fault, on the registers that the warp stopped with.
//!
//! That needs nothing of the way there, so it works behind long loops, work queues and races.

use std::collections::{BTreeMap, BTreeSet};

use super::code::Function;
use super::code::op::{Control, Kind, MemoryOp, Slot};
use super::machine::{Block, Flaw, Midway, Plan, mark};
use super::names::Names;
use super::origins::Origins;
use super::program::is_impossible;
use super::reason::{FaultTrace, Reason, solve};
use super::stops::resident;
use super::verdict::{Named, Verdict, judge};
use crate::diagnosis::flow::Flow;
use crate::diagnosis::sass::Register;
use crate::model::{Access, WarpRegisters};

/// Instructions before the fault. An earlier start explains more, and is more often impossible.
const DISTANCES: [usize; 13] = [256, 128, 64, 48, 32, 24, 16, 12, 8, 4, 2, 1, 0];
/// For the whole warp.
const MOST_STEPS: u64 = 200_000;
/// So many different good addresses are no loaded data that only looks like them.
const LEAST_GOOD: usize = 4;

pub struct Found<'a> {
    pub verdict: Verdict<'a>,
    pub reason: Option<Reason>,
    pub target: Option<String>,
    /// What the verdict rests on.
    pub lead: &'static str,
}

/// `plan` has the recorded warp and its stops.
pub fn from_registers<'a>(names: Names<'a>, plan: &Plan<'a>, error_pc: u64) -> Option<Found<'a>> {
    let program = names.program;
    let function = program.function_at(error_pc)?;
    let state = program.source.state().ok()?;
    let warp = resident(&state, program.kernel.id, plan.block, plan.warp?)?;
    let starts = Starts {
        function: &function,
        flow: Flow::new(&function.instructions)?,
        fault: function.index_of(error_pc)?,
        plan,
        // They hold what the branch that ran last has left there.
        uniform: (program.source.registers(warp.id).ok()).filter(|_| warp.parts.len() == 1),
    };
    let plans = starts.plans();
    let mut verdicts = plans.iter().map(|plan| judge(names, plan.clone()));
    let proven = verdicts.find(|it| !it.culprits.is_empty());
    let is_proven = proven.is_some();
    let verdict = proven.or_else(|| starts.unfinished_load(names))?;
    let first = *verdict.culprits.first()?;
    let mut origins = Origins::new(program, verdict.plan.clone());
    let mut fault_trace = FaultTrace::new(&mut origins, names, first.rank, first.touch);
    let explained = (fault_trace.reason().map(|it| (it, fault_trace.target())))
        .or_else(|| (plans.iter()).find_map(|plan| solve(names, plan, first.rank, first.touch)));
    let lead = match is_proven {
        true => "The way from the kernel's entry cannot be retraced, so the last instructions before the fault were, on the registers that the warp stopped with.",
        false => explained.as_ref().map(|_| "The load had not yet overwritten its address: the other threads' registers still hold good ones, and one loaded number accounts for this thread's.")?,
    };
    let (reason, target) = explained.map_or((None, fault_trace.target()), |it| (Some(it.0), it.1));
    Some(Found {
        verdict,
        reason,
        target,
        lead,
    })
}

struct Starts<'a, 'b> {
    function: &'b Function,
    flow: Flow<'b>,
    fault: usize,
    plan: &'b Plan<'a>,
    uniform: Option<WarpRegisters>,
}

impl<'a> Starts<'a, '_> {
    /// The earliest first, each with memory as it is now, and then without.
    fn plans(&self) -> Vec<Plan<'a>> {
        let mut starts: Vec<_> = DISTANCES
            .iter()
            .map(|it| self.fault.saturating_sub(*it))
            .collect();
        starts.dedup();
        let midways = starts
            .into_iter()
            .filter_map(|start| self.midway(start, None));
        let both = |midway: Midway| {
            [mark::DOUBTED, mark::UNKNOWN].map(|loaded_as| Midway {
                loaded_as,
                ..midway.clone()
            })
        };
        midways.flat_map(both).map(|it| self.plan(it)).collect()
    }

    fn plan(&self, midway: Midway) -> Plan<'a> {
        let mut plan = Plan {
            midway: Some(midway),
            most_steps: MOST_STEPS,
            ..self.plan.clone()
        };
        plan.stops.values_mut().for_each(|stop| stop.arrival = None);
        plan.spoiled.clear();
        plan
    }

    /// `idle` is an instruction that is taken to have written nothing.
    fn midway(&self, start: usize, idle: Option<usize>) -> Option<Midway> {
        let mut midway = Midway {
            pc: self.function.address_of(start),
            ..Midway::default()
        };
        let mut ways = BTreeMap::new();
        for (&rank, stop) in &self.plan.stops {
            let way = ways
                .entry(stop.pc)
                .or_insert_with(|| self.way(start, stop.pc, idle));
            let Some(way) = way else {
                continue;
            };
            let real =
                |slot: Slot| Some((slot, stop.register(slot).or_else(|| self.uniform(slot))?));
            let kept = Slot::all().filter(|slot| !way.written.contains(slot));
            midway
                .registers
                .insert(rank, kept.filter_map(real).collect());
            for &(index, slot) in &way.last_writes {
                let at = (rank, self.function.address_of(index));
                midway.results.entry(at).or_default().extend(real(slot));
            }
        }
        (!midway.registers.is_empty()).then_some(midway)
    }

    /// `None` unless a thread that stands at `pc` has been at `start`, and in no call since.
    fn way(&self, start: usize, pc: u64, idle: Option<usize>) -> Option<Way> {
        let (ops, end) = (&self.function.ops, self.function.index_of(pc)?);
        let steps: Vec<_> = self
            .flow
            .since(start, end)
            .filter(|&it| Some(it) != idle)
            .collect();
        let is_call = |&step: &usize| ops[step].kind == Kind::Control(Control::Call);
        if !self.flow.must_pass(start, end) || steps.iter().any(is_call) {
            return None;
        }
        let writes = |step: usize| ops[step].writes.iter().copied();
        let mut last_writes = Vec::new();
        // Arithmetic gives known results by itself, and what was loaded after the fault may be lost.
        let may_be_unknown = |&&step: &&usize| {
            (start..self.fault).contains(&step)
                && matches!(
                    ops[step].kind,
                    Kind::Memory(_) | Kind::Warp(_) | Kind::Opaque
                )
        };
        for &step in steps.iter().filter(may_be_unknown) {
            let mut loops = self.function.loops.iter();
            let repeats = loops.any(|it| it.contains(&step) && !it.contains(&start));
            if !repeats && self.flow.must_pass(step, end) {
                let later: BTreeSet<_> = self
                    .flow
                    .since(step, end)
                    .skip(1)
                    .flat_map(writes)
                    .collect();
                last_writes.extend(
                    writes(step)
                        .filter(|it| !later.contains(it))
                        .map(|it| (step, it)),
                );
            }
        }
        Some(Way {
            written: steps.into_iter().flat_map(writes).collect(),
            last_writes,
        })
    }

    fn uniform(&self, slot: Slot) -> Option<u32> {
        let warp = self.uniform.as_ref()?;
        match slot.register() {
            Register::Uniform(number) => warp.uniform.get(usize::from(number)).copied(),
            Register::UniformPredicate(number) => warp
                .uniform_predicates
                .get(usize::from(number))
                .map(|&it| it.into()),
            Register::General(_) | Register::Predicate(_) => None,
        }
    }

    /// A load into its own address registers that faults mostly leaves them as they were. That is
    /// not promised, so it is believed only where most lanes hold addresses that are good.
    fn unfinished_load(&self, names: Names<'a>) -> Option<Verdict<'a>> {
        let kind = self.function.ops[self.fault].kind;
        if !matches!(kind, Kind::Memory(MemoryOp::Plain(Access::Read, _))) {
            return None;
        }
        let plan = self.plan(self.midway(self.fault, Some(self.fault))?);
        let mut block = Block::new(names.program);
        block.run(&plan);
        let good = block.threads.iter().filter(|it| it.touches.has_good);
        let good: Vec<_> = good.filter_map(|it| it.touches.lowest).collect();
        let verdict = judge(names, plan);
        let is_wild =
            |it: &Named| it.touch.flaw == Flaw::NotMapped && !is_impossible(it.touch.address);
        let is_believed = good.len() >= 3 * verdict.culprits.len()
            && BTreeSet::from_iter(good).len() >= LEAST_GOOD
            && verdict.culprits.iter().all(is_wild);
        is_believed.then_some(verdict)
    }
}

/// What happened to the registers between a start and a thread's stop.
struct Way {
    written: BTreeSet<Slot>,
    /// Instructions whose result is still in that register.
    last_writes: Vec<(usize, Slot)>,
}
