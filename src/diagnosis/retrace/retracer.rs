//! The retraces of one stop.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use super::explain::{Question, Retraced, explain};
use super::history::History;
use super::machine::{Plan, Watched};
use super::names::{Declaration, Names};
use super::program::Program;
use super::stops::{failed_check, stops};
use crate::model::{GpuThread, warp_and_lane};
use crate::source::{GpuSource, SourceResult};

/// It keeps the code and the memory that it has read. Its calls block.
pub struct Retracer {
    source: Arc<dyn GpuSource>,
    programs: Mutex<HashMap<u64, Arc<Program>>>,
}

impl Retracer {
    pub fn new(source: Arc<dyn GpuSource>) -> Self {
        let programs = Mutex::default();
        Self { source, programs }
    }

    fn program(&self, kernel: u64) -> SourceResult<Arc<Program>> {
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
        declarations: &[Declaration],
        question: &Question,
        cancelled: &AtomicBool,
    ) -> SourceResult<Retraced> {
        let program = &*self.program(kernel)?;
        explain(
            Names {
                program,
                declarations,
            },
            question,
            cancelled,
        )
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
        let exceptions = self.source.exceptions().unwrap_or_default();
        let exceptions = exceptions.iter().filter(|it| it.kernel == Some(kernel.id));
        let mut faults: Vec<_> = exceptions.clone().filter_map(|it| it.error_pc).collect();
        let only_alignment = exceptions.clone().any(|it| it.name.contains("Misaligned"));
        let is_fault = |pc| {
            program
                .function_at(pc)
                .is_some_and(|it| it.can_fault_at(pc))
        };
        faults.retain(|&pc| is_fault(pc));
        faults.sort_unstable();
        faults.dedup();
        if let Some((id, lanes)) = exceptions
            .clone()
            .find(|it| it.error_pc.is_none())
            .and_then(|it| it.warp)
        {
            let failed = super::stops::stops(program, id.block, id.index).map_err(refusal)?;
            let rank = id.index * 32 + lanes.trailing_zeros();
            let check = failed
                .get(&rank)
                .and_then(|stop| failed_check(program, stop));
            stops.retain(|_, stop| check.is_none() || failed_check(program, stop) != check);
            faults.extend(check);
        }
        let watched = Watched::These(faults);
        let plan = Plan {
            warp: Some(warp),
            stops,
            only_alignment,
            ..Plan::new(thread.block, &watched, cancelled)
        };
        let declarations = &[];
        History::new(
            Names {
                program,
                declarations,
            },
            thread,
            plan,
        )
        .ok_or_else(|| "The thread's code can no longer be read.".to_owned())
    }
}
