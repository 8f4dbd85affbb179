//! What one thread did, step by step.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::base::{element_name, holds_floats};
use super::code::op::Slot;
use super::machine::trace::{Input, Place, Role, Trace, Writer};
use super::machine::{Block, End, MOST_STEPS, Plan, Thread, Value};
use super::names::{self, Names};
use super::origins::Origins;
use super::program::Program;
use super::stops::Agreement;
use super::turns::Call;
use crate::model::is_library;
use crate::model::{
    Access, AccessSpace, Dim3, GpuThread, Instruction, SourceLine, WARP_SIZE, lanes_of,
};
use crate::text::thousands;

/// Naming an element follows its address back, so only the last transfers get names.
const MOST_NAMED: usize = 2_000;

/// All of it is recomputed, not read from the GPU. `None` is a value that is not known.
#[derive(Debug)]
pub struct History {
    pub thread: GpuThread,
    /// The step that made the bad access or failed the check.
    pub fault: Option<usize>,
    /// Why it ends where it does, and whether the real thread agrees.
    pub ending: String,
    trace: Trace,
    block_size: Dim3,
    instructions: Vec<Instruction>,
    /// For each step, its instruction and the turn of its loop.
    places: Vec<(u32, Option<u32>)>,
    visits: Vec<Visit>,
    transfers: Vec<usize>,
    /// By step.
    elements: FxHashMap<usize, (String, Option<bool>)>,
    constants: FxHashMap<(u32, u32), String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step<'a> {
    /// Its line is the user's, also for library code that was inlined or called there.
    pub instruction: &'a Instruction,
    /// Of the innermost loop as it was compiled, from 0.
    pub turn: Option<u32>,
    pub depth: u32,
    /// Whether its guard let it run.
    pub ran: Option<bool>,
    /// Its condition is unknown, so the next step is where both ways join.
    pub skips: bool,
    pub writes: Vec<(String, Option<u32>)>,
    pub access: Option<Transfer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub access: Access,
    pub space: AccessSpace,
    pub address: Option<u64>,
    pub bytes: u32,
    /// Its first 8 bytes at most.
    pub value: Option<u64>,
    pub is_bad: bool,
}

/// Steps in a row on one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Visit {
    pub steps: Range<usize>,
    pub line: Option<SourceLine>,
    pub turn: Option<u32>,
}

/// Something that a step has read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub name: String,
    pub value: Option<u64>,
    /// The step that made it. `None` for what was there before the kernel ran.
    pub step: Option<usize>,
    /// The thread whose history has that step, if it is another.
    pub thread: Option<GpuThread>,
}

impl History {
    /// A thread that `has_failed` a check has no stop in the plan, so that it runs up to the check.
    pub(super) fn new(
        names: Names,
        thread: GpuThread,
        mut plan: Plan,
        has_failed: bool,
    ) -> Option<Self> {
        let program = names.program;
        let rank = thread.thread.rank_in(program.kernel.block) as u32;
        plan.traced = Some(rank);
        let mut block = Block::new(program);
        let is_settled = block.settle(&mut plan);
        let own = &mut block.threads[rank as usize];
        let trace: Rc<Trace> = own.trace.take()?.into();
        let mut history = Self {
            thread,
            fault: own.touches.bad.map(|touch| touch.step as usize),
            ending: ending(own, &plan, is_settled, has_failed),
            trace: Trace::new(rank),
            block_size: program.kernel.block,
            instructions: Vec::new(),
            places: Vec::new(),
            visits: Vec::new(),
            transfers: Vec::new(),
            elements: FxHashMap::default(),
            constants: FxHashMap::default(),
        };
        history.place_steps(program, &trace)?;
        history.name(
            names,
            Origins::new(program, plan).with_trace(trace.clone()),
            &trace,
        );
        history.trace = Rc::into_inner(trace)?;
        Some(history)
    }

    fn place_steps(&mut self, program: &Program, trace: &Trace) -> Option<()> {
        let mut function = program.entry.clone();
        let mut own_lines = FxHashMap::default();
        let mut numbers = FxHashMap::default();
        let mut calls: Vec<Call> = Vec::new();
        for (number, step) in trace.steps.iter().enumerate() {
            if function.index_of(step.pc).is_none() {
                function = program.function_at(step.pc)?;
            }
            let index = function.index_of(step.pc)?;
            calls.resize_with(step.depth as usize + 1, Call::default);
            let instruction = &function.instructions[index];
            let own = own_lines
                .entry(step.pc)
                .or_insert_with(|| users_line(program, instruction));
            let (call, callers) = calls.split_last_mut()?;
            let caller = callers.last();
            call.line =
                (own.clone().or_else(|| caller?.line.clone())).or(instruction.source.clone());
            call.turn = call.advance(&function, index).or_else(|| caller?.turn);
            let place = *numbers
                .entry((step.pc, call.line.clone()))
                .or_insert_with(|| {
                    let source = call.line.clone();
                    self.instructions.push(Instruction {
                        source,
                        ..instruction.clone()
                    });
                    self.instructions.len() as u32 - 1
                });
            self.places.push((place, call.turn));
            match self.visits.last_mut() {
                Some(last) if last.line == call.line && last.turn == call.turn => {
                    last.steps.end += 1
                }
                _ => self.visits.push(Visit {
                    steps: number..number + 1,
                    line: call.line.clone(),
                    turn: call.turn,
                }),
            }
            self.transfers.extend(step.transfer.map(|_| number));
        }
        Some(())
    }

    fn name(&mut self, names: Names, mut origins: Origins, trace: &Trace) {
        for input in (0..trace.steps.len()).flat_map(|step| trace.inputs(step)) {
            if let Place::Constant { bank, offset } = input.place {
                let name = || names.constant(bank, offset);
                self.constants.entry((bank, offset)).or_insert_with(name);
            }
        }
        let global = self.transfers.iter().rev().filter_map(|&step| {
            let transfer = trace.steps[step]
                .transfer
                .filter(|it| it.space == AccessSpace::Global)?;
            Some((step, transfer.address?, transfer.bytes))
        });
        // Each walk is as long as the thread's life at worst.
        let most = MOST_NAMED.min(20_000_000 / trace.steps.len().max(1));
        for (step, address, bytes) in global.take(most) {
            let at = Writer {
                rank: trace.rank,
                step: step as u32,
            };
            if let Some(name) = element_name(&mut origins, names, at, address, bytes) {
                let is_float = holds_floats(&mut origins, names, at);
                self.elements.insert(step, (name, is_float));
            }
        }
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    pub fn visits(&self) -> &[Visit] {
        &self.visits
    }

    /// The steps that load or store.
    pub fn transfers(&self) -> &[usize] {
        &self.transfers
    }

    pub fn step(&self, step: usize) -> Step<'_> {
        let (traced, (instruction, turn)) = (&self.trace.steps[step], self.places[step]);
        let outputs = self.trace.outputs(step).iter();
        Step {
            instruction: &self.instructions[instruction as usize],
            turn,
            depth: traced.depth,
            ran: traced.ran,
            skips: traced.skips,
            writes: outputs
                .map(|it| (it.slot.register().to_string(), it.value.shown()))
                .collect(),
            access: self.transfer(step),
        }
    }

    fn transfer(&self, step: usize) -> Option<Transfer> {
        let transfer = self.trace.steps[step].transfer?;
        let word = |word| {
            let mut inputs = self.trace.inputs(step).iter();
            let is_zero = transfer.access == Access::Write
                && !inputs.clone().any(|it| matches!(it.role, Role::Data(_)));
            let input = inputs.find(|it| it.role == Role::Data(word));
            let text = &self.instructions[self.places[step].0 as usize].text;
            input
                .map_or((is_zero && text.ends_with("RZ")).then_some(0), |it| {
                    it.value.shown()
                })
                .map(u64::from)
        };
        let value = match transfer.bytes {
            bytes @ ..=4 => word(0).map(|bits| bits & ((1 << (8 * bytes)) - 1)),
            _ => word(0).zip(word(1)).map(|(low, high)| low | high << 32),
        };
        Some(Transfer {
            access: transfer.access,
            space: transfer.space,
            address: transfer.address,
            bytes: transfer.bytes,
            value,
            is_bad: self.fault == Some(step),
        })
    }

    /// A step's load or store in the user's terms: `index[613] = 1073741824`, `out[5] ← 2.5`.
    pub fn describe(&self, step: usize) -> Option<String> {
        let transfer = self.transfer(step)?;
        let (place, is_float) = match (self.elements.get(&step), transfer.address) {
            (Some((name, is_float)), _) => (name.clone(), *is_float),
            (None, Some(address)) => (memory_name(transfer.space, address), None),
            (None, None) => ("an unknown address".to_owned(), None),
        };
        let value = match (transfer.value, transfer.bytes, is_float) {
            _ if transfer.is_bad => return Some(format!("{place}: the bad access")),
            _ if transfer.access == Access::Atomic => return Some(format!("{place}, atomically")),
            (None, ..) => "?".to_owned(),
            (Some(bits), 4, Some(true)) => format!("{:?}", f32::from_bits(bits as u32)),
            (Some(bits), 8, Some(true)) => format!("{:?}", f64::from_bits(bits)),
            (Some(bits), 4, Some(false)) => (bits as i32).to_string(),
            (Some(bits), 8, Some(false)) => bits.cast_signed().to_string(),
            (Some(bits @ ..0x1_0000), ..=8, None | Some(false)) => bits.to_string(),
            (Some(bits), ..=8, _) => format!("{bits:#x}"),
            (Some(bits), ..) => format!("{bits:#x}, …"),
        };
        let sign = if transfer.access == Access::Read {
            '='
        } else {
            '←'
        };
        Some(format!("{place} {sign} {value}"))
    }

    /// Those that have been written, as they are after a step.
    pub fn registers(&self, step: usize) -> Vec<(String, Option<u32>)> {
        let register = |slot: Slot| {
            let output = self.trace.output(self.trace.writer(step, slot)?, slot)?;
            Some((slot.register().to_string(), output.value.shown()))
        };
        Slot::all().filter_map(register).collect()
    }

    /// The last step up to `step` that came to an instruction.
    pub fn last_at(&self, step: usize, address: u64) -> Option<usize> {
        let is_there = |it: &(u32, _)| self.instructions[it.0 as usize].address == address;
        self.places.get(..=step)?.iter().rposition(is_there)
    }

    /// The last step up to `step` that wrote a register.
    pub fn writer(&self, step: usize, register: &str) -> Option<usize> {
        self.trace.writer(step, Slot::named(register)?)
    }

    /// What a step has read, and where each came from.
    pub fn origins(&self, step: usize) -> Vec<Origin> {
        let origin = |input: &Input| Origin {
            name: match input.place {
                Place::Register(slot) => slot.register().to_string(),
                Place::Constant { bank, offset } => self
                    .constants
                    .get(&(bank, offset))
                    .cloned()
                    .unwrap_or_default(),
                Place::Special(special) => names::special(special),
                Place::Memory(space, address) => match (self.elements.get(&step), input.role) {
                    (Some((name, _)), Role::Data(0)) => name.clone(),
                    _ => memory_name(space, address),
                },
            },
            value: input.value.shown().map(u64::from),
            step: input.writer.map(|writer| writer.step as usize),
            thread: (input.writer.filter(|writer| writer.rank != self.trace.rank)).map(|writer| {
                GpuThread {
                    thread: Dim3::from_rank(writer.rank.into(), self.block_size),
                    ..self.thread
                }
            }),
        };
        let mut origins: Vec<_> = self.trace.inputs(step).iter().map(origin).collect();
        origins.dedup();
        origins
    }

    /// What a step wrote into a register, for each thread that took the step with this one.
    pub fn across_warp(&self, step: usize, register: &str) -> Vec<(Dim3, Option<u32>)> {
        let Some(output) = Slot::named(register).and_then(|slot| self.trace.output(step, slot))
        else {
            return Vec::new();
        };
        let first = self.trace.rank / WARP_SIZE * WARP_SIZE;
        let values = output.lanes.iter().chain(std::iter::repeat(&output.value));
        let lanes = lanes_of(self.trace.steps[step].lanes);
        let threads = lanes.map(|lane| Dim3::from_rank((first + lane).into(), self.block_size));
        threads.zip(values.copied().map(Value::shown)).collect()
    }
}

fn users_line(program: &Program, instruction: &Instruction) -> Option<SourceLine> {
    let own = instruction.source.as_ref()?;
    if !is_library(own) {
        return Some(own.clone());
    }
    let calls = program
        .source
        .lines(program.kernel.id, instruction.address)
        .ok()?;
    calls
        .into_iter()
        .filter_map(|call| call.source)
        .find(|line| !is_library(line))
}

fn memory_name(space: AccessSpace, address: u64) -> String {
    match space {
        AccessSpace::Shared => format!("shared {address:#x}"),
        AccessSpace::Local => format!("local {address:#x}"),
        AccessSpace::Global | AccessSpace::Generic => format!("memory at {address:#x}"),
    }
}

fn ending(thread: &Thread, plan: &Plan, is_settled: bool, has_failed: bool) -> String {
    let stop = plan.stops.get(&thread.rank);
    let end = match (thread.end(), stop) {
        (Some(End::Stopped), _) => "It ends where the thread stands.".to_owned(),
        (Some(End::Exited), None) if has_failed => {
            "It ends with an exit, but the real thread has failed a check on the way: what that tested is not known, or has changed.".to_owned()
        }
        (Some(End::Exited), None) => {
            "It ends with the thread's exit. The thread is not on the GPU, so nothing confirms it: it has finished or not yet begun.".to_owned()
        }
        (Some(End::Exited), _) => "It ends with an exit.".to_owned(),
        (Some(End::Trapped), _) => "It ends at a failed check.".to_owned(),
        (Some(End::TooLong), _) => {
            format!("It ends at the limit of {} steps, or that of its block.", thousands(MOST_STEPS))
        }
        _ if thread.check.is_some_and(|it| it.example.is_none()) => {
            "It ends at a branch whose way is not known, such as a wait's. The thread stands behind it.".to_owned()
        }
        _ => "It ends at a branch whose way is not known.".to_owned(),
    };
    let doubt = "The block overwrites what it loads, so loaded values may be wrong.";
    let parts = [
        Some(end),
        Agreement::of(thread, stop).sentence(),
        (!is_settled).then(|| doubt.to_owned()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
