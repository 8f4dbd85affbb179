//! The instructions at which lanes stand.

use std::collections::HashMap;

use crate::model::{Site, SourceLine, Warp};

/// The warps of one SM, each with the PC of its active lanes.
pub type Sm = Vec<(Warp, Option<u64>)>;

/// Each instruction that the thread tables have named, once.
#[derive(Clone, Default)]
pub struct Sites {
    pub all: Vec<Site>,
    /// Two devices can have different code at one address.
    index_of: HashMap<(u64, u64), usize>,
}

impl Sites {
    pub fn add(
        &mut self,
        kernel: u64,
        pc: u64,
        line: impl FnOnce() -> Option<SourceLine>,
    ) -> usize {
        *self.index_of.entry((kernel, pc)).or_insert_with(|| {
            self.all.push(Site {
                pc,
                line: line(),
                ..Site::default()
            });
            self.all.len() - 1
        })
    }

    /// For a warp that has not diverged. Where the warp table gives an offset, none is found.
    pub fn known(&self, (warp, pc): &(Warp, Option<u64>)) -> Option<usize> {
        let site = self.index_of.get(&(warp.id.kernel, (*pc)?));
        site.copied().filter(|_| warp.divergent == 0)
    }
}
