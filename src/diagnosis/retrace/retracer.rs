//! The retraces of one stop.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use super::explain::explain;
use super::history::History;
use super::machine::{Plan, Watched};
use super::names::Names;
use super::program::Program;
use super::question::{Question, Retraced};
use super::stops::{failed_check, stops};
use crate::diagnosis::cause::{Cause, Flaw};
use crate::model::{Argument, GpuThread, WARP_SIZE, warp_and_lane};
use crate::source::{GpuSource, SourceResult};

/// It keeps the code and the memory that it has read. Its calls block.
pub struct Retracer {
    source: Arc<dyn GpuSource>,
    programs: Mutex<HashMap<u64, Arc<Program>>>,
    arguments: Mutex<HashMap<u64, Vec<Argument>>>,
}

impl Retracer {
    pub fn new(source: Arc<dyn GpuSource>) -> Self {
        Self {
            source,
            programs: Mutex::default(),
            arguments: Mutex::default(),
        }
    }

    /// Until then, a kernel's arguments go by their ordinals. This call does not block.
    pub fn name_arguments(&self, kernel: u64, arguments: Vec<Argument>) {
        let all = self.arguments.lock();
        (all.unwrap_or_else(PoisonError::into_inner)).insert(kernel, arguments);
    }

    fn arguments(&self, kernel: u64) -> Vec<Argument> {
        let all = self
            .arguments
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        all.get(&kernel).cloned().unwrap_or_default()
    }

    pub(super) fn program(&self, kernel: u64) -> SourceResult<Arc<Program>> {
        let mut programs = self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = programs.get(&kernel) {
            return Ok(program.clone());
        }
        let program = Arc::new(Program::new(self.source.clone(), kernel)?);
        programs.insert(kernel, program.clone());
        Ok(program)
    }

    pub fn explain(
        &self,
        kernel: u64,
        question: &Question,
        cancelled: &AtomicBool,
    ) -> SourceResult<Retraced> {
        let (program, arguments) = (&*self.program(kernel)?, &self.arguments(kernel));
        explain(Names { program, arguments }, question, cancelled)
    }

    /// For any thread of the grid, resident or not.
    pub fn history(&self, thread: GpuThread, cancelled: &AtomicBool) -> Result<History, String> {
        let refusal = |error| format!("The thread cannot be retraced: {error}.");
        let program = &*self.program(thread.kernel).map_err(refusal)?;
        let kernel = &program.kernel;
        if !thread.block.is_inside(kernel.grid) || !thread.thread.is_inside(kernel.block) {
            return Err(format!("The grid has no {thread}."));
        }
        let (warp, _) = warp_and_lane(thread.thread, kernel.block);
        let mut stops = stops(program, thread.block, warp).map_err(refusal)?;
        let (faults, only_alignment) = faults(program);
        let is_failed = |pc: u64| faults.contains(&pc);
        let rank = thread.thread.rank_in(kernel.block) as u32;
        let is_resident = stops.contains_key(&rank);
        stops.retain(|_, stop| !failed_check(program, stop).is_some_and(is_failed));
        let has_failed = is_resident && !stops.contains_key(&rank);
        let watched = Watched::These(faults);
        let plan = Plan {
            warp: Some(warp),
            stops,
            only_alignment,
            passes_earlier_turns: true,
            ..Plan::new(thread.block, &watched, cancelled)
        };
        let arguments = &self.arguments(thread.kernel);
        History::new(Names { program, arguments }, thread, plan, has_failed)
            .ok_or_else(|| "The thread's code can no longer be read.".to_owned())
    }
}

/// The instructions at which the kernel raised exceptions, and whether for their alignment.
fn faults(program: &Program) -> (Vec<u64>, bool) {
    let mut exceptions = program.source.exceptions().unwrap_or_default();
    exceptions.retain(|it| it.kernel == Some(program.kernel.id));
    let cause = exceptions.first().map(|it| Cause::of(Some(&it.name)));
    let assertion = exceptions.first().filter(|_| cause == Some(Cause::Assert));
    let call = assertion.and_then(|it| {
        let (warp, lanes) = it.warp?;
        let stops = stops(program, warp.block, warp.index).ok()?;
        failed_check(
            program,
            stops.get(&(warp.index * WARP_SIZE + lanes.trailing_zeros()))?,
        )
    });
    let mut faults: Vec<_> = exceptions.iter().filter_map(|it| it.error_pc).collect();
    faults.sort_unstable();
    faults.dedup();
    faults.retain(|&pc| {
        program
            .function_at(pc)
            .is_some_and(|it| it.can_fault_at(pc))
    });
    faults.extend(call);
    (faults, cause == Some(Cause::BadAccess(Flaw::Misaligned)))
}
