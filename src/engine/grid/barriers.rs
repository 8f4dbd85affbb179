//! Which lanes wait at a barrier. The debugger does not say, so the code around their PCs must.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnosis::barrier_at;
use crate::model::{Evidence, GpuState, Instruction, Part, Site, StopReason, Warp, is_library};

fn pcs_of(state: &GpuState, block: &[Warp]) -> BTreeSet<u64> {
    let parts = block.iter().flat_map(|warp| &warp.parts);
    parts.map(|part| state.sites[part.site].pc).collect()
}

/// In a block whose threads all stand at one instruction, nobody waits.
pub fn code_to_read(state: &GpuState) -> Option<Vec<(u64, u64)>> {
    let mut pcs = BTreeMap::new();
    let apart = state.blocks().filter(|it| pcs_of(state, it).len() > 1);
    for warp in apart.flatten() {
        for part in &warp.parts {
            let pc = pcs.entry(state.sites[part.site].pc);
            pc.or_insert(warp.id.kernel);
        }
    }
    pcs.remove(&0);
    (!pcs.is_empty()).then(|| pcs.into_iter().collect())
}

/// Warps by index, each with lanes that wait and their new site. `earlier` is from before some steps.
pub fn waiting(
    [earlier, state]: [&GpuState; 2],
    functions: Vec<Vec<Instruction>>,
    reason: &StopReason,
) -> Vec<(usize, u32, Site)> {
    let evidence = Evidence {
        functions,
        ..Evidence::default()
    };
    let barrier = |site: &Site| barrier_at(site.pc, &evidence);
    let barriers: Vec<_> = state.sites.iter().map(barrier).collect();
    let mut waiting = Vec::new();
    let mut start = 0;
    for block in state.blocks() {
        let pcs = pcs_of(state, block);
        for (index, warp) in (start..).zip(block).filter(|_| pcs.len() > 1) {
            for part in &warp.parts {
                let (site, lanes) = (&state.sites[part.site], part.lanes & !warp.faulted());
                let is_closed = |barrier: &&Instruction| {
                    let code = evidence.locate(site.pc).map(|(code, _)| code[0].address);
                    site.pc <= barrier.address
                        || ran_freely(reason)
                        || !was_let_through(earlier, warp, part, site)
                            && code.is_some_and(|start| {
                                pcs.iter().all(|pc| (start..=site.pc).contains(pc))
                            })
                };
                if let Some(barrier) = barriers[part.site].filter(is_closed).filter(|_| lanes != 0)
                {
                    let own_line = barrier.source.clone().filter(|it| !is_library(it));
                    let site = Site {
                        pc: site.pc,
                        inside: site.inside.clone().filter(|_| own_line.is_none()),
                        line: own_line.or(site.line.clone()),
                        at_barrier: true,
                    };
                    waiting.push((index, lanes, site));
                }
            }
        }
        start += block.len();
    }
    waiting
}

/// Lanes that stood free at this very instruction still do, though a stepped warp has gone round
/// a loop and is before the barrier again.
fn was_let_through(earlier: &GpuState, warp: &Warp, part: &Part, site: &Site) -> bool {
    let found = earlier.locate(warp.first_thread(part.lanes));
    let before = found.and_then(|(index, lane)| earlier.site_of(&earlier.warps[index], lane));
    before.is_some_and(|before| before.pc == site.pc && !before.at_barrier)
}

/// A warp that waits points just past the barrier, and so does one that was let through and then
/// held by a breakpoint or by another warp's step. After those, a barrier counts as closed only
/// while the rest of the block is still before it.
fn ran_freely(reason: &StopReason) -> bool {
    use StopReason::{Attached, Paused, Snapshot};
    reason.is_failure() || matches!(reason, Paused | Attached | Snapshot)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The PCs that are said to wait, of a block with a warp at each of `pcs`.
    fn check(pcs: &[u64], reason: StopReason, expected: &[u64]) {
        let mut state = GpuState::default();
        for (site, &pc) in pcs.iter().enumerate() {
            state.sites.push(Site {
                pc,
                ..Site::default()
            });
            state.warps.push(Warp {
                active: 1,
                parts: vec![Part { lanes: 1, site }],
                ..Warp::default()
            });
        }
        let texts = ["MOV R0, R1", "BAR.SYNC 0x0", "MOV R2, R3", "EXIT"];
        let code = (1..).zip(texts).map(|(number, text)| Instruction {
            address: number * 16,
            text: text.into(),
            offset: None,
            source: None,
        });
        let found = waiting(
            [&GpuState::default(), &state],
            vec![code.collect()],
            &reason,
        );
        let found: Vec<_> = found.iter().map(|(_, _, site)| site.pc).collect();
        assert_eq!(found, expected, "{pcs:?} {reason}");
    }

    #[test]
    fn a_barrier_that_has_opened_holds_nobody() {
        check(&[48, 48], StopReason::Paused, &[]);
        check(&[48, 64], StopReason::Step, &[]);
        check(&[48, 900], StopReason::Step, &[]);
        check(&[48, 16], StopReason::Step, &[48]);
        check(&[32, 16], StopReason::Step, &[32]);
        check(&[48, 900], StopReason::Paused, &[48]);
    }
}
