//! Too little dynamic shared memory.

use super::loads::Load;
use super::{FaultTrace, Reason, ReasonKind};
use crate::diagnosis::retrace::machine::{Block, Plan};
use crate::model::AccessSpace;
use crate::text::counted;

/// The bits above are a block's rank in its cluster.
const OFFSET: u64 = 0xff_ffff;
/// No GPU has more, so past it no launch could have given enough.
const MOST_SHARED: u64 = 228 << 10;

impl FaultTrace<'_, '_> {
    /// An instruction that no thread of the block aims at a static array uses a dynamic one.
    /// `None` where that cannot be told.
    pub(super) fn is_dynamic_shared(&self) -> Option<bool> {
        let (program, plan, address) =
            (self.origins.program, &self.origins.plan, self.fault.address);
        let could_fit = address / (OFFSET + 1) < 16 && address & OFFSET < MOST_SHARED;
        if self.fault.space != AccessSpace::Shared || !could_fit {
            return Some(false);
        }
        let mut block = Block::new(program);
        block.run(&Plan::new(plan.block, plan.watched, plan.cancelled));
        let offsets = block.threads.iter().filter_map(|it| it.touches.lowest);
        let lowest = offsets.min()? & OFFSET;
        match program.static_shared_end()? {
            (least, _) if lowest < least => Some(false),
            (_, most) if lowest >= most => Some(true),
            _ => (program.dynamic_shared_bytes()? > 0).then_some(true),
        }
    }

    pub(super) fn shared_size(&self, loads: &[Load]) -> Option<Reason> {
        let program = self.origins.program;
        let is_odd = |it: &Load| it.is_odd_in_memory() || it.is_odd_in_warp();
        if !self.is_dynamic_shared()? || loads.iter().any(is_odd) {
            return None;
        }
        let bytes = |count: u32| counted(count.into(), "byte");
        let given = match program.dynamic_shared_bytes() {
            Some(0) => "no".to_owned(),
            Some(count) => format!("only {} of", bytes(count)),
            None => "too little".to_owned(),
        };
        let clause = format!("the launch gave {given} dynamic shared memory");
        let value = format!("{:#x}", self.fault.address & OFFSET);
        Some(Reason {
            detail: (program.layout.shared_bytes)
                .map(|all| format!("the block has {} in all", bytes(all))),
            ..self.new_reason(ReasonKind::SharedSize, clause, value, self.at)
        })
    }
}
