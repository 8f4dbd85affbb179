//! Which blocks have finished. The debugger cannot tell them from those that have not started,
//! so only a block that an earlier stop showed is known to have.

use std::collections::{HashMap, HashSet};

use super::GpuState;
use crate::model::{Dim3, Kernel};

/// For each kernel. Blocks past this many are not remembered, and so never called finished.
const MOST_BLOCKS: usize = 100_000;

#[derive(Default)]
pub struct SeenBlocks(HashMap<u64, HashSet<Dim3>>);

impl SeenBlocks {
    pub fn record(&mut self, state: &GpuState) {
        self.0.retain(|&id, _| state.kernel(id).is_some());
        for id in state.blocks().map(|block| block[0].id) {
            let seen = self.0.entry(id.kernel).or_default();
            if seen.len() < MOST_BLOCKS {
                seen.insert(id.block);
            }
        }
    }

    /// By rank.
    pub fn finished(&self, state: &GpuState, kernel: &Kernel) -> Vec<Dim3> {
        // A kernel that waits for its children can be swapped out.
        let seen = self.0.get(&kernel.id).filter(|_| kernel.status == "Active");
        let mut blocks: Vec<_> = seen.into_iter().flatten().copied().collect();
        blocks.retain(|&block| state.block(kernel.id, block).is_empty());
        blocks.sort_by_key(|block| block.rank_in(kernel.grid));
        blocks
    }
}

#[cfg(test)]
mod tests {
    use super::super::state::tests::state;
    use super::*;

    #[test]
    fn only_a_block_that_was_seen_has_finished() {
        let mut seen_blocks = SeenBlocks::default();
        let mut stop = |state: &GpuState| {
            seen_blocks.record(state);
            let kernels = state.launches.iter().map(|launch| &launch.kernel);
            let blocks = kernels.flat_map(|kernel| seen_blocks.finished(state, kernel));
            blocks.map(|block| block.x).collect::<Vec<_>>()
        };
        assert!(stop(&state(&[(2, 0, 1), (3, 0, 1)])).is_empty());
        let mut later = state(&[(3, 0, 1), (7, 0, 1)]);
        assert_eq!(stop(&later), [2]);
        later.launches[0].kernel.status = "Sleeping".into();
        assert!(stop(&later).is_empty());
        stop(&GpuState::default());
        assert!(stop(&state(&[(8, 0, 1)])).is_empty(), "another launch");
    }
}
