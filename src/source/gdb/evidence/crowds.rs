//! The resident threads by instruction, with their callers where that is in a library.

use futures_util::future::try_join_all;

use super::read_stack;
use crate::diagnosis::is_library;
use crate::model::{GpuState, GpuThread, ThreadGroup};
use crate::source::gdb::error::Result;
use crate::source::gdb::focus::Gdb;

/// A stack costs a focus switch, and a full GPU has thousands of warps.
const STACKS_PER_CROWD: usize = 16;
const STACKS_IN_ALL: usize = 192;

pub async fn gather(gdb: &Gdb, state: &GpuState) -> Result<Vec<ThreadGroup>> {
    // For each site, its threads' number, and one thread from each warp.
    let mut members = vec![(0, Vec::new()); state.sites.len()];
    for warp in &state.warps {
        for part in warp.parts.iter().filter(|part| part.lanes != 0) {
            members[part.site].0 += u64::from(part.lanes.count_ones());
            members[part.site].1.push(warp.first_thread(part.lanes));
        }
    }
    let mut crowds = Vec::new();
    let mut allowance = STACKS_IN_ALL;
    for (site, (threads, witnesses)) in state.sites.iter().zip(members) {
        let Some(&first) = witnesses.first() else {
            continue;
        };
        let launch = state
            .launches
            .iter()
            .find(|launch| launch.kernel.id == first.kernel);
        let mut crowd = ThreadGroup {
            kernel: launch
                .map(|launch| launch.kernel.name.clone())
                .unwrap_or_default(),
            first,
            threads,
            pc: site.pc,
            line: site.line.clone(),
            stacks: Vec::new(),
            is_sampled: false,
        };
        if allowance > 0 && site.pc != 0 && site.line.as_ref().is_none_or(is_library) {
            read_callers(gdb, &mut crowd, &witnesses[1..]).await?;
            allowance = allowance.saturating_sub(crowd.stacks.len());
        }
        crowds.push(crowd);
    }
    Ok(crowds)
}

async fn read_callers(gdb: &Gdb, crowd: &mut ThreadGroup, others: &[GpuThread]) -> Result<()> {
    let stack = read_stack(gdb, crowd.first).await?;
    // What is only inlined is the same for every thread at this instruction.
    let was_called = stack.iter().any(|frame| frame.address != crowd.pc);
    crowd.stacks.push(stack);
    if was_called {
        // An odd stride does not fall on the same warp of every block.
        let stride = others.len().div_ceil(STACKS_PER_CROWD) | 1;
        crowd.is_sampled = stride > 1;
        let sample = others.iter().rev().step_by(stride);
        crowd
            .stacks
            .extend(try_join_all(sample.map(|&thread| read_stack(gdb, thread))).await?);
    }
    Ok(())
}
