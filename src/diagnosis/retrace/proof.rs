//! What the tests hold against a GPU and against the host.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;

use super::code::decode;
use super::code::op::Slot;
use super::machine::{Block, End, Plan, Thread, Watched, mark};
use super::retracer::Retracer;
use super::stops::stops;
use crate::diagnosis::sass::Register;
use crate::model::{Dim3, LaneRegisters, WARP_SIZE, warps_in};
use crate::source::SourceResult;

/// Whether an instruction gives known results from known operands.
pub fn is_modelled(instruction: &str) -> bool {
    decode(instruction).is_modelled()
}

impl Retracer {
    /// The words that a block leaves in global memory, by address.
    pub fn stores(&self, kernel: u64, block: Dim3) -> SourceResult<BTreeMap<u64, Option<u32>>> {
        let (program, never) = (self.program(kernel)?, AtomicBool::new(false));
        let mut machine = Block::new(&program);
        machine.run(&Plan::new(block, &Watched::Nothing, &never));
        let stores = machine.memory.stores();
        Ok(stores.map(|(word, bits)| (word.address(), bits)).collect())
    }

    /// By rank, the known registers of each thread when it first comes to where the real one
    /// stands. It gets there without a look at the real registers.
    pub fn registers_at_stop(
        &self,
        kernel: u64,
        block: Dim3,
    ) -> SourceResult<BTreeMap<u32, Vec<(String, u32)>>> {
        let (program, never) = (self.program(kernel)?, AtomicBool::new(false));
        let mut plan = Plan::new(block, &Watched::Nothing, &never);
        for warp in 0..warps_in(program.kernel.block) {
            plan.stops.extend(stops(&program, block, warp)?);
        }
        (plan.stops.values_mut()).for_each(|stop| stop.registers = LaneRegisters::default());
        let mut machine = Block::new(&program);
        machine.settle(&mut plan);
        let known = |thread: &Thread, slot: Slot| {
            let (value, register) = (thread.peek(slot), slot.register());
            // A warp's own registers hold what its last branch left, which may not be this lane's.
            let is_warps = matches!(
                register,
                Register::Uniform(_) | Register::UniformPredicate(_)
            );
            let mut lanes = machine.warp(thread.rank / WARP_SIZE).iter();
            let is_certain =
                !is_warps || lanes.all(|other| other.peek(slot).shown() == value.shown());
            let bits = value
                .shown()
                .filter(|_| is_certain && !value.has(mark::PENDING))?;
            Some((register.to_string(), bits))
        };
        let stopped = machine
            .threads
            .iter()
            .filter(|it| it.end() == Some(End::Stopped));
        let all = |thread| Slot::all().filter_map(|slot| known(thread, slot)).collect();
        Ok(stopped.map(|thread| (thread.rank, all(thread))).collect())
    }
}
