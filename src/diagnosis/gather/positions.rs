//! The resident threads by instruction, with their callers where that is in a library.

use crate::diagnosis::hang::{users_call, wait_at};
use crate::model::{Evidence, GpuState, GpuThread, ThreadGroup, is_library};
use crate::source::{GpuSource, Optional, SourceResult};
use crate::text::without_signature;

/// A stack can cost a round trip, and a full GPU has thousands of warps.
const STACKS_PER_GROUP: usize = 16;
const STACKS_IN_ALL: usize = 192;
/// Of a paused GPU, only so many functions are searched for barriers and loops.
const MOST_FUNCTIONS: usize = 6;

pub fn groups(gpu: &dyn GpuSource, state: &GpuState) -> SourceResult<Vec<ThreadGroup>> {
    // For each site, its threads' number, and one thread from each warp.
    let mut members = vec![(0, Vec::new()); state.sites.len()];
    for warp in &state.warps {
        for part in warp.parts.iter().filter(|part| part.lanes != 0) {
            members[part.site].0 += u64::from(part.lanes.count_ones());
            members[part.site].1.push(warp.first_thread(part.lanes));
        }
    }
    let mut groups = Vec::new();
    let mut allowance = STACKS_IN_ALL;
    for (site, (threads, witnesses)) in state.sites.iter().zip(members) {
        let Some((&first, others)) = witnesses.split_first() else {
            continue;
        };
        let kernel = state.kernel(first.kernel);
        let mut group = ThreadGroup {
            kernel: kernel.map(|it| it.name.clone()).unwrap_or_default(),
            first,
            threads,
            pc: site.pc,
            line: site.line.clone(),
            stacks: Vec::new(),
            is_sampled: false,
        };
        if allowance > 0 && site.pc != 0 && site.line.as_ref().is_none_or(is_library) {
            read_callers(gpu, &mut group, others)?;
            allowance = allowance.saturating_sub(group.stacks.len());
        }
        groups.push(group);
    }
    Ok(groups)
}

fn read_callers(
    gpu: &dyn GpuSource,
    group: &mut ThreadGroup,
    others: &[GpuThread],
) -> SourceResult<()> {
    group.stacks = gpu.stacks(&[group.first])?;
    // What is only inlined is the same for every thread at this instruction.
    if group
        .stacks
        .iter()
        .flatten()
        .any(|it| it.address != group.pc)
    {
        // An odd stride does not fall on the same warp of every block.
        let stride = others.len().div_ceil(STACKS_PER_GROUP) | 1;
        group.is_sampled = stride > 1;
        let sample: Vec<_> = others.iter().rev().step_by(stride).copied().collect();
        group.stacks.extend(gpu.stacks(&sample)?);
    }
    Ok(())
}

pub fn add_their_code(gpu: &dyn GpuSource, evidence: &mut Evidence) -> SourceResult<()> {
    let mut wanted = Vec::new();
    for group in &evidence.groups {
        let caller = group.stacks.first().and_then(|stack| users_call(stack));
        let addresses = [group.pc].into_iter().chain(caller.map(|it| it.address));
        wanted.extend(addresses.map(|address| (group.first.kernel, address)));
    }
    for (kernel, address) in wanted {
        let is_new = address != 0 && evidence.locate(address).is_none();
        if is_new && evidence.functions.len() < MOST_FUNCTIONS {
            let Some(code) = gpu.code(kernel, address).optional()? else {
                break;
            };
            evidence.functions.push(code.to_vec());
        }
    }
    Ok(())
}

/// Threads that wait point past their barrier, or into a loop of retries, where other calls may have been inlined.
pub fn move_to_barriers(gpu: &dyn GpuSource, evidence: &mut Evidence) -> SourceResult<()> {
    for index in 0..evidence.groups.len() {
        let barrier = wait_at(evidence.groups[index].pc, evidence).cloned();
        let group = &mut evidence.groups[index];
        let Some((address, line)) = barrier.and_then(|it| Some((it.address, it.source?))) else {
            continue;
        };
        if !is_library(&line) {
            group.stacks.clear();
        } else if let Some(mut calls) = gpu.lines(group.first.kernel, address).optional()? {
            for name in calls.iter_mut().filter_map(|call| call.function.as_mut()) {
                *name = without_signature(name).to_owned();
            }
            group.stacks.resize(group.stacks.len().max(1), Vec::new());
            for stack in &mut group.stacks {
                let inlined = stack.iter().take_while(|it| it.address == group.pc).count();
                stack.splice(..inlined, calls.clone());
            }
        }
    }
    Ok(())
}
