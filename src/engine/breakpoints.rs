//! The user's breakpoints, which all sessions share and outlive.

use crate::model::{Breakpoint, BreakpointId, Trigger};

#[derive(Default)]
pub struct Breakpoints {
    list: Vec<(BreakpointId, Breakpoint)>,
    next_id: u64,
}

impl Breakpoints {
    pub fn all(&self) -> &[(BreakpointId, Breakpoint)] {
        &self.list
    }

    pub fn find(&self, trigger: &Trigger) -> Option<&(BreakpointId, Breakpoint)> {
        self.list.iter().find(|(_, it)| it.trigger == *trigger)
    }

    /// Replaces the one with the same trigger.
    pub(super) fn set(&mut self, breakpoint: Breakpoint) {
        match self
            .list
            .iter_mut()
            .find(|(_, it)| it.trigger == breakpoint.trigger)
        {
            Some((_, existing)) => *existing = breakpoint,
            None => {
                self.next_id += 1;
                self.list.push((BreakpointId(self.next_id), breakpoint));
            }
        }
    }

    pub(super) fn remove(&mut self, trigger: &Trigger) {
        self.list.retain(|(_, it)| it.trigger != *trigger);
    }

    pub(super) fn replace_all(&mut self, breakpoints: Vec<Breakpoint>) {
        let is_kept = |old: &Breakpoint| breakpoints.iter().any(|new| new.trigger == old.trigger);
        self.list.retain(|(_, old)| is_kept(old));
        for breakpoint in breakpoints {
            self.set(breakpoint);
        }
    }
}
