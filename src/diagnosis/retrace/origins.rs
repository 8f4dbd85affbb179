//! Follows values back through the traces of a block's threads.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::code::Function;
use super::code::op::{IntegerOp, Kind, Op, Source};
use super::machine::trace::{Input, Place, Role, Step, Trace, Writer};
use super::machine::{Block, Plan};
use super::program::Program;
use crate::model::AccessSpace;

/// Each other thread that a value came through costs a run of the block, and its trace.
const MOST_STEPS: u64 = 20_000_000;
const MOST_TRACED: usize = 1_000_000;
/// Of the steps behind one value.
const MOST_FOLLOWED: usize = 100_000;

/// A step, with all that is known of it.
#[derive(Clone)]
pub struct Done {
    pub at: Writer,
    pub trace: Rc<Trace>,
    pub function: Arc<Function>,
    pub index: usize,
}

impl Done {
    pub fn step(&self) -> &Step {
        &self.trace.steps[self.at.step as usize]
    }

    pub fn op(&self) -> &Op {
        &self.function.ops[self.index]
    }

    pub fn inputs(&self) -> impl Iterator<Item = Input> {
        self.trace.inputs(self.at.step as usize).iter().copied()
    }

    pub fn input(&self, role: Role) -> Option<Input> {
        self.inputs().find(|input| input.role == role)
    }

    /// Which word of its result, or of what it stored, `input` has read.
    fn word_of(&self, input: &Input) -> u8 {
        let word = match input.place {
            Place::Register(slot) => self.op().results.iter().position(|it| *it == Some(slot)),
            Place::Memory(_, address) => {
                Some((address % u64::from(self.op().bytes())) as usize / 4)
            }
            _ => None,
        };
        word.unwrap_or(0) as u8
    }

    /// The inputs that are added up, unscaled, into a word of its result.
    fn terms(&self, word: u8) -> Vec<Input> {
        let op = self.op();
        let is_one = |index: usize| {
            (op.arguments.get(index)).is_some_and(|it| it.source == Source::Integer(1))
        };
        let is_added = |index: u8| match op.kind {
            _ if op
                .arguments
                .get(usize::from(index))
                .is_none_or(|it| it.negated) =>
            {
                false
            }
            Kind::Integer(IntegerOp::Add | IntegerOp::Logic) => index < 3,
            Kind::Integer(IntegerOp::MultiplyAdd) => index == 2 || (index == 0 && is_one(1)),
            Kind::Integer(IntegerOp::ShiftAdd) => index == 1,
            _ => false,
        };
        let terms = self.inputs().filter(|input| match input.role {
            Role::Data(it) => it == word,
            Role::Argument(index, it) => it == word && is_added(index),
            Role::Guard | Role::Address(_) => false,
        });
        terms.collect()
    }
}

/// An input, and the step that read it.
#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub by: Writer,
    pub input: Input,
}

impl Use {
    /// The address in global memory, if the value was there before the block wrote to it.
    pub fn loaded_from(&self) -> Option<u64> {
        match (self.input.place, self.input.writer) {
            (Place::Memory(AccessSpace::Global, address), None) => Some(address),
            _ => None,
        }
    }
}

pub struct Origins<'a> {
    pub program: &'a Program,
    /// One that has settled.
    pub plan: Plan<'a>,
    /// Whether a limit kept some value from being followed to its start.
    pub is_cut_short: bool,
    traces: FxHashMap<u32, Rc<Trace>>,
    steps: u64,
}

impl<'a> Origins<'a> {
    pub fn new(program: &'a Program, plan: Plan<'a>) -> Self {
        let traces = FxHashMap::default();
        Self {
            program,
            plan,
            is_cut_short: false,
            traces,
            steps: 0,
        }
    }

    pub fn with_trace(mut self, trace: Rc<Trace>) -> Self {
        self.traces.insert(trace.rank, trace);
        self
    }

    pub fn trace(&mut self, rank: u32) -> Option<Rc<Trace>> {
        if !self.traces.contains_key(&rank) {
            let traced: usize = self.traces.values().map(|it| it.steps.len()).sum();
            if self.steps > MOST_STEPS || traced > MOST_TRACED {
                self.is_cut_short = true;
                return None;
            }
            let mut block = Block::new(self.program);
            self.plan.traced = Some(rank);
            block.run(&self.plan);
            self.plan.traced = None;
            self.steps += block.steps;
            let trace = block.threads.get_mut(rank as usize)?.trace.take()?;
            self.traces.insert(rank, Rc::from(trace));
        }
        self.traces.get(&rank).cloned()
    }

    pub fn done(&mut self, at: Writer) -> Option<Done> {
        let trace = self.trace(at.rank)?;
        let pc = trace.steps.get(at.step as usize)?.pc;
        let function = self.program.function_at(pc)?;
        Some(Done {
            at,
            trace,
            index: function.index_of(pc)?,
            function,
        })
    }

    /// A step's inputs of some roles.
    pub fn uses(&mut self, by: Writer, is_wanted: impl Fn(Role) -> bool) -> Vec<Use> {
        let Some(done) = self.done(by) else {
            return Vec::new();
        };
        let wanted = done.inputs().filter(|input| is_wanted(input.role));
        wanted.map(|input| Use { by, input }).collect()
    }

    /// All that these values were made of, nearest first. That includes the addresses of loads.
    pub fn behind(&mut self, start: Vec<Use>) -> Vec<Use> {
        self.walk(start, |done, word| {
            let matters = |input: &Input| !matches!(input.role, Role::Data(it) if it != word);
            done.inputs().filter(matters).collect()
        })
    }

    /// The values from outside that were added up into the low word of a step's address.
    pub fn address_terms(&mut self, access: Writer) -> Vec<Use> {
        let start = self.uses(access, |role| role == Role::Address(0));
        let mut terms = self.walk(start, Done::terms);
        terms.retain(|term| term.input.writer.is_none());
        terms
    }

    fn walk(&mut self, start: Vec<Use>, inputs: impl Fn(&Done, u8) -> Vec<Input>) -> Vec<Use> {
        let mut open = VecDeque::from(start);
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        while let Some(next) = open.pop_front().filter(|_| seen.len() < MOST_FOLLOWED) {
            found.push(next);
            let Some(done) = next.input.writer.and_then(|writer| self.done(writer)) else {
                continue;
            };
            let (by, word) = (done.at, done.word_of(&next.input));
            if seen.insert((by, word)) {
                open.extend(
                    inputs(&done, word)
                        .into_iter()
                        .map(|input| Use { by, input }),
                );
            }
        }
        self.is_cut_short |= seen.len() >= MOST_FOLLOWED;
        found
    }
}
