//! The record of one thread's steps.

use std::ops::Range;

use super::value::Value;
use crate::diagnosis::retrace::code::op::{Slot, Special};
use crate::model::{Access, AccessSpace};

/// A step of some thread of the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Writer {
    pub rank: u32,
    pub step: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Guard,
    /// A word of the address. The low one is 0.
    Address(u8),
    /// An argument's number, and the word of it.
    Argument(u8, u8),
    /// It goes unchanged into this word of the result, or of memory.
    Data(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Slot),
    Constant { bank: u32, offset: u32 },
    Special(Special),
    Memory(AccessSpace, u64),
}

#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub role: Role,
    pub place: Place,
    pub value: Value,
    /// `None` for what was there before the kernel ran.
    pub writer: Option<Writer>,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub slot: Slot,
    pub value: Value,
    /// What the lanes that ran the step together got, lowest first. Empty if all got the same.
    pub lanes: Box<[Value]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub access: Access,
    /// Never generic where the address is known.
    pub space: AccessSpace,
    pub address: Option<u64>,
    pub bytes: u32,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub pc: u64,
    pub depth: u32,
    /// The lanes of the warp that took it together.
    pub lanes: u32,
    /// Whether its guard let it run.
    pub ran: Option<bool>,
    /// Its branch is unknown, so the trace goes on where both ways join.
    pub skips: bool,
    pub transfer: Option<Transfer>,
    inputs: Range<u32>,
    outputs: Range<u32>,
}

#[derive(Clone, Debug)]
pub struct Trace {
    pub rank: u32,
    pub steps: Vec<Step>,
    inputs: Vec<Input>,
    outputs: Vec<Output>,
    /// For each register, the steps that wrote it.
    writers: Vec<Vec<u32>>,
}

impl Trace {
    pub fn new(rank: u32) -> Self {
        Self {
            rank,
            steps: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            writers: vec![Vec::new(); Slot::COUNT],
        }
    }

    pub fn inputs(&self, step: usize) -> &[Input] {
        let range = &self.steps[step].inputs;
        &self.inputs[range.start as usize..range.end as usize]
    }

    pub fn outputs(&self, step: usize) -> &[Output] {
        let range = &self.steps[step].outputs;
        &self.outputs[range.start as usize..range.end as usize]
    }

    pub fn output(&self, step: usize, slot: Slot) -> Option<&Output> {
        self.outputs(step).iter().rfind(|it| it.slot == slot)
    }

    /// The last step up to `step` that wrote a register.
    pub fn writer(&self, step: usize, slot: Slot) -> Option<usize> {
        let writers = &self.writers[slot.index()];
        let count = writers.partition_point(|&it| it as usize <= step);
        Some(writers[count.checked_sub(1)?] as usize)
    }

    pub fn begin(&mut self, pc: u64, depth: usize, lanes: u32) {
        let (inputs, outputs) = (self.inputs.len() as u32, self.outputs.len() as u32);
        self.steps.push(Step {
            pc,
            depth: depth as u32,
            lanes,
            ran: Some(true),
            skips: false,
            transfer: None,
            inputs: inputs..inputs,
            outputs: outputs..outputs,
        });
    }

    pub fn read(&mut self, role: Role, place: Place, value: Value, writer: Option<Writer>) {
        let own = |slot: Slot| {
            let step = *self.writers[slot.index()].last()?;
            let rank = self.rank;
            Some(Writer { rank, step })
        };
        let writer = writer.or_else(|| match place {
            Place::Register(slot) => own(slot),
            _ => None,
        });
        self.inputs.push(Input {
            role,
            place,
            value,
            writer,
        });
        if let Some(step) = self.steps.last_mut() {
            step.inputs.end += 1;
        }
    }

    pub fn write(&mut self, slot: Slot, value: Value) {
        let number = self.steps.len() as u32;
        if let Some(step) = self.steps.last_mut() {
            step.outputs.end += 1;
            self.writers[slot.index()].push(number - 1);
            let lanes = Box::default();
            self.outputs.push(Output { slot, value, lanes });
        }
    }

    pub fn last_outputs(&mut self) -> &mut [Output] {
        let first = self.steps.last().map_or(0, |step| step.outputs.start);
        &mut self.outputs[first as usize..]
    }
}
