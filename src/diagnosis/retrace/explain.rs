//! A fault, retraced: who made it, where to, and why.

use std::sync::atomic::AtomicBool;

use super::code::op::{Kind, MemoryOp};
use super::machine::{Flaw, Plan, Spoil, Touch, WINDOW, Watched, mark};
use super::midway::from_registers;
use super::names::Names;
use super::origins::Origins;
use super::program::{PAGE, Program, is_impossible};
use super::question::{Question, Retraced, Site, WouldFault};
use super::reason::FaultTrace;
use super::search::{Loaded, STEPS_TO_COUNT, STEPS_TO_FIND, Survey, search};
use super::stops::{failed_check, stops};
use super::verdict::{LACKS_MEMORY, Named, Verdict, judge};
use crate::model::{Access, DEVICE_PAGE, Dim3, GpuThread, warp_and_lane, warps_in};
use crate::source::SourceResult;
use crate::text::thousands;

const MAY_BE_LEFT_OUT: &str = "Its pointer leads to no memory of the dump. It is bad, or from cudaMallocAsync or cuMemMap, which dumps leave out: `warpscope record` tells which.";

/// Of those that raised the exception, until one is decided.
const MOST_WARPS: usize = 4;

pub fn explain(
    names: Names,
    question: &Question,
    cancelled: &AtomicBool,
) -> SourceResult<Retraced> {
    match question {
        Question::Check(thread) => check(names, *thread, cancelled),
        Question::Access {
            error_pc,
            is_misaligned,
            warps,
        } => {
            let watched = error_pc.map_or(Watched::All, |pc| Watched::These(vec![pc]));
            let plan = Plan {
                only_alignment: *is_misaligned,
                ..Plan::new(Dim3::default(), &watched, cancelled)
            };
            match warps.is_empty() {
                true => without_warp(names, plan),
                false => with_warps(names, plan, warps),
            }
        }
    }
}

/// An unrolled loop has its access several times.
fn on_same_line(program: &Program, watched: &Watched) -> Watched {
    let Watched::These(all) = watched else {
        return watched.clone();
    };
    let copies = all.iter().filter_map(|&pc| {
        let function = program.function_at(pc)?;
        let index = function.index_of(pc)?;
        let key = |it: usize| {
            (
                function.ops[it].kind,
                function.ops[it].bytes(),
                &function.instructions[it].source,
            )
        };
        key(index).2.as_ref()?;
        let same = (0..function.ops.len()).filter(|&it| key(it) == key(index));
        Some(same.map(|it| function.address_of(it)).collect::<Vec<_>>())
    });
    Watched::These(copies.flatten().chain(all.iter().copied()).collect())
}

fn with_warps(names: Names, plan: Plan, warps: &[(Dim3, u32)]) -> SourceResult<Retraced> {
    let program = names.program;
    let mut verdicts = Vec::new();
    for &(block, warp) in warps.iter().take(MOST_WARPS) {
        let plan = Plan {
            block,
            warp: Some(warp),
            stops: stops(program, block, warp)?,
            ..plan.clone()
        };
        let verdict = judge(names, plan);
        let is_decided = !verdict.culprits.is_empty();
        verdicts.insert(if is_decided { 0 } else { verdicts.len() }, verdict);
        if is_decided {
            break;
        }
    }
    let Some(mut verdict) = verdicts.into_iter().next() else {
        return Ok(Retraced::default());
    };
    let mut survey = None;
    if !verdict.culprits.is_empty() && program.holds_memory {
        let watched = on_same_line(program, plan.watched);
        let counting = Plan {
            watched: &watched,
            ends_at_fault: true,
            ..plan.clone()
        };
        let found = search(
            program,
            &counting,
            STEPS_TO_COUNT,
            loaded_by(&verdict).as_ref(),
        );
        verdict = judge_again(names, verdict, &found);
        survey = Some(found);
    }
    if let Watched::These(watched) = plan.watched
        && let &[error_pc] = watched.as_slice()
        && verdict.culprits.is_empty()
        && program.holds_memory
        && let Some(found) = from_registers(names, &verdict.plan, error_pc)
    {
        return Ok(Retraced {
            reason: found.reason,
            target: found.target,
            ..name_threads(program, &found.verdict, found.lead)
        });
    }
    let lead =
        "The GPU recorded this warp. Each of its threads was retraced from the kernel's entry.";
    Ok(conclude(names, verdict, survey, lead))
}

fn loaded_by(verdict: &Verdict) -> Option<Loaded> {
    let rests_on_memory = |it: &Named| it.touch.marks & mark::LOADED != 0;
    verdict
        .culprits
        .iter()
        .any(rests_on_memory)
        .then(|| Loaded {
            block: verdict.plan.block,
            words: verdict.loaded.clone(),
        })
}

/// Another block may have written what this one loaded.
fn judge_again<'a>(names: Names<'a>, verdict: Verdict<'a>, survey: &Survey) -> Verdict<'a> {
    if survey.stored_words.is_empty() {
        return verdict;
    }
    let mut plan = verdict.plan;
    plan.spoiled
        .extend(survey.stored_words.iter().map(|&word| (word, Spoil::Raced)));
    plan.spoiled_as = mark::UNKNOWN;
    plan.stops.values_mut().for_each(|stop| stop.arrival = None);
    judge(names, plan)
}

/// Blocks start in their order. So the first that would fault, and whose faulty threads are no
/// longer resident, has run.
fn without_warp(names: Names, plan: Plan) -> SourceResult<Retraced> {
    let program = names.program;
    let grid = program.kernel.grid;
    let survey = search(program, &plan, STEPS_TO_FIND, None);
    let state = program.source.state()?;
    let resident: Vec<_> = state
        .warps
        .iter()
        .filter(|it| it.id.kernel == program.kernel.id)
        .collect();
    let in_block = |rank: u64| -> SourceResult<Verdict> {
        let block = Dim3::from_rank(rank, grid);
        let mut plan = Plan {
            block,
            ..plan.clone()
        };
        for warp in 0..warps_in(program.kernel.block) {
            plan.stops.extend(stops(program, block, warp)?);
        }
        Ok(judge(names, plan))
    };
    let mut verdict = None;
    for &rank in survey.blocks.iter().take(resident.len() + 1) {
        let found = in_block(rank)?;
        let is_decided = !found.culprits.is_empty();
        if is_decided || verdict.is_none() {
            verdict = Some(found);
        }
        if is_decided {
            break;
        }
    }
    let Some(mut verdict) = verdict else {
        let why = match program.holds_memory {
            true => format!(
                "The GPU did not record a warp, and a retrace of {} of the grid's {} threads finds no bad access.",
                thousands(survey.threads - survey.undecided),
                thousands(threads_of(program))
            ),
            false => LACKS_MEMORY.to_owned(),
        };
        return Ok(Retraced {
            evidence: vec![why],
            ..Retraced::default()
        });
    };
    if let Some(farthest) = may_be_pinned(names, &verdict, &survey) {
        // A fault early in the grid shows that the pointer is bad from its start.
        let first_resident = resident.iter().map(|it| it.id.block.rank_in(grid)).min();
        match first_resident {
            Some(rank) if rank < farthest / 2 => {}
            _ if survey.threads == threads_of(program)
                && farthest < first_resident.unwrap_or(u64::MAX) =>
            {
                verdict = in_block(farthest)?;
            }
            _ => {
                verdict.suspects = std::mem::take(&mut verdict.culprits);
                verdict.evidence = vec!["None of the addresses is in device memory, but they may be in the host's pinned memory, which no dump holds.".to_owned()];
            }
        }
    }
    let is_written = |it: &Loaded| {
        it.words
            .iter()
            .any(|word| survey.stored_pages.contains(&(word.address() / PAGE)))
    };
    if let Some(loaded) = loaded_by(&verdict).filter(is_written) {
        verdict = judge_again(
            names,
            verdict,
            &search(program, &plan, STEPS_TO_FIND, Some(&loaded)),
        );
    }
    let lead = "The faulting warp had exited, so the grid's threads were retraced from the kernel's entry, in search of the bad access that the GPU recorded.";
    Ok(conclude(names, verdict, Some(survey), lead))
}

/// The block that gets farthest from a pointer that leads to no device memory, where the grid's
/// addresses are in several pages.
fn may_be_pinned(names: Names, verdict: &Verdict, survey: &Survey) -> Option<u64> {
    let (first, extremes) = (verdict.culprits.first()?, survey.extremes?);
    let [low, high] = extremes.map(|(touch, _)| touch.address / DEVICE_PAGE);
    if first.touch.flaw != Flaw::NotMapped || low == high || is_impossible(first.touch.address) {
        return None;
    }
    let mut origins = Origins::new(names.program, verdict.plan.clone());
    let base = FaultTrace::new(&mut origins, names, first.rank, first.touch).base;
    let from = base.map_or(first.touch.address, |base| base.pointer);
    let is_device = base.map_or(survey.has_good, |_| !names.program.may_be_pinned(from));
    let farthest = extremes
        .into_iter()
        .max_by_key(|(touch, _)| touch.address.abs_diff(from));
    farthest.filter(|_| !is_device).map(|(_, block)| block)
}

/// The GPU has named the thread, so only the reason is in question.
fn check(names: Names, thread: GpuThread, cancelled: &AtomicBool) -> SourceResult<Retraced> {
    let program = names.program;
    let (warp, _) = warp_and_lane(thread.thread, program.kernel.block);
    let rank = thread.thread.rank_in(program.kernel.block) as u32;
    let stops = stops(program, thread.block, warp)?;
    let Some(pc) = stops
        .get(&rank)
        .and_then(|stop| failed_check(program, stop))
    else {
        return Ok(Retraced::default());
    };
    let watched = Watched::These(vec![pc]);
    let mut plan = Plan {
        warp: Some(warp),
        stops,
        ..Plan::new(thread.block, &watched, cancelled)
    };
    // It is still inside the call, so it has not yet been where it seems to stand.
    plan.stops
        .retain(|_, stop| failed_check(program, stop) != Some(pc));
    let mut verdict = judge(names, plan.clone());
    if !verdict.culprits.iter().any(|it| it.rank == rank) {
        let evidence = (!program.holds_memory).then(|| LACKS_MEMORY.to_owned());
        return Ok(Retraced {
            evidence: evidence.into_iter().collect(),
            ..Retraced::default()
        });
    }
    let survey = search(program, &plan, STEPS_TO_COUNT, loaded_by(&verdict).as_ref());
    verdict = judge_again(names, verdict, &survey);
    verdict.culprits.retain(|it| it.rank == rank);
    if verdict.culprits.is_empty() {
        return Ok(Retraced::default());
    }
    let lead = "Retraced from the kernel's entry, the thread fails the same check.";
    Ok(conclude(names, verdict, Some(survey), lead))
}

fn threads_of(program: &Program) -> u64 {
    program
        .kernel
        .grid
        .volume()
        .saturating_mul(program.kernel.block.volume())
}

/// `lead` is the first evidence for the culprits, if there are any.
fn name_threads(program: &Program, verdict: &Verdict, lead: &str) -> Retraced {
    let thread = |named: &Named| {
        let thread = GpuThread {
            kernel: program.kernel.id,
            block: verdict.plan.block,
            thread: Dim3::from_rank(named.rank.into(), program.kernel.block),
        };
        (thread, named.touch.address)
    };
    let first = verdict.culprits.first();
    let lead = first.map(|_| lead.to_owned());
    Retraced {
        culprits: verdict.culprits.iter().map(thread).collect(),
        suspects: verdict.suspects.iter().map(thread).collect(),
        evidence: lead.into_iter().chain(verdict.evidence.clone()).collect(),
        site: first.and_then(|first| site_of(program, first.touch)),
        sizes: (program.kernel.grid, program.kernel.block),
        ..Retraced::default()
    }
}

fn conclude(names: Names, verdict: Verdict, survey: Option<Survey>, lead: &str) -> Retraced {
    let program = names.program;
    let mut retraced = name_threads(program, &verdict, lead);
    let Some(first) = verdict.culprits.first() else {
        return retraced;
    };
    retraced.would_fault = survey.map(|survey| WouldFault {
        faulty: survey.faulty,
        retraced: survey.threads,
        undecided: survey.undecided,
        grid: threads_of(program),
    });
    let mut origins = Origins::new(program, verdict.plan.clone());
    let mut fault_trace = FaultTrace::new(&mut origins, names, first.rank, first.touch);
    (retraced.target, retraced.reason) = (fault_trace.target(), fault_trace.reason());
    if !fault_trace.can_count_faults(retraced.reason.as_ref()) {
        retraced.would_fault = None;
        let doubt = retraced.reason.is_none() && program.source.mapped().is_ok();
        (retraced.evidence).extend(doubt.then(|| MAY_BE_LEFT_OUT.to_owned()));
    }
    retraced
}

fn site_of(program: &Program, touch: Touch) -> Option<Site> {
    let function = program.function_at(touch.pc)?;
    let index = function.index_of(touch.pc)?;
    let access = match function.ops[index].kind {
        Kind::Memory(MemoryOp::AsyncCopy) => Access::Read,
        Kind::Memory(
            MemoryOp::Plain(it, _) | MemoryOp::BulkCopy(it) | MemoryOp::TensorCopy(it),
        ) => it,
        _ => return None,
    };
    // A global access to shared or local memory has a valid address of the wrong kind.
    let windows = [program.layout.shared_window, program.layout.local_window];
    let is_in_a_window =
        (windows.into_iter().flatten()).any(|it| touch.address.wrapping_sub(it) < WINDOW);
    Some(Site {
        instruction: function.instructions[index].text.clone(),
        calls: (program.source.lines(program.kernel.id, touch.pc)).unwrap_or_default(),
        access,
        space: touch.space,
        is_unmapped: touch.flaw == Flaw::NotMapped && !is_in_a_window,
    })
}
