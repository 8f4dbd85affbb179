//! What the retrace adds to a finding, and the one sentence that says it all.

use super::cause::{Cause, Flaw};
use super::culprit::Culprit;
use super::finding::{Finding, MAY_BE_VALID};
use super::hang::users_call;
use super::retrace::Retraced;
use crate::model::{Access, AccessSpace, Dim3, GpuThread};

impl Finding {
    /// The registers that the GPU stopped with outrank the retrace, which only adds to them.
    pub fn add_retrace(&mut self, retraced: Retraced) {
        let culprit = |&(thread, address): &(GpuThread, u64)| Culprit {
            thread,
            address: Some(address).filter(|_| !self.cause.stops_at_once()),
        };
        let found: Vec<_> = retraced.culprits.iter().map(culprit).collect();
        let suspects: Vec<_> = retraced.suspects.iter().map(culprit).collect();
        let is_proven = !self.culprits.is_empty();
        let Some(&first) = found.first() else {
            if !is_proven && self.suspects.is_empty() {
                self.suspects = suspects;
            }
            self.reasons.extend(retraced.evidence);
            return;
        };
        let agrees = |it: &Culprit| {
            it.thread == first.thread && it.address.is_none_or(|_| it.address == first.address)
        };
        if is_proven && !self.culprits.iter().any(agrees) {
            // In a loop, the registers can hold a later bad address than the first.
            if self.culprits.iter().any(|it| it.thread == first.thread) {
                self.take_explanation(retraced, 1);
            }
            return;
        }
        self.culprits
            .retain(|it| found.iter().all(|new| new.thread != it.thread));
        self.culprits.splice(..0, found);
        self.suspects.clear();
        if !is_proven && !self.reasons.is_empty() {
            // It said why the registers do not decide.
            self.reasons.remove(0);
        }
        if let Some(site) = retraced
            .site
            .as_ref()
            .filter(|_| self.instruction.is_none())
        {
            self.line = users_call(&site.calls).and_then(|call| call.source.clone());
            (self.instruction, self.chain) = (Some(site.instruction.clone()), site.calls.clone());
        }
        let is_unmapped = retraced.site.as_ref().is_some_and(|it| it.is_unmapped);
        if is_unmapped
            && matches!(
                self.cause,
                Cause::Other | Cause::BadAccess(Flaw::WrongSpace)
            )
        {
            self.cause = Cause::BadAccess(Flaw::Illegal);
            self.reasons.retain(|it| it != MAY_BE_VALID);
        }
        self.take_explanation(retraced, is_proven.into());
    }

    fn take_explanation(&mut self, mut retraced: Retraced, place: usize) {
        let named = self.culprits.len() as u64;
        let others = retraced.would_fault.and_then(|it| it.sentence(named));
        let place = place.min(self.reasons.len());
        let evidence = std::mem::take(&mut retraced.evidence);
        self.reasons
            .splice(place..place, evidence.into_iter().chain(others));
        self.retraced = Some(retraced);
    }

    /// "Thread 101 of block 2 read 4 GiB past `table`, at bugs.cu:23, because `index[613]` is
    /// 1073741824." Without a reason, the headline.
    pub fn sentence(&self) -> String {
        self.explanation().unwrap_or_else(|| self.headline())
    }

    pub(super) fn explanation(&self) -> Option<String> {
        let (retraced, reason) = (self.retraced.as_ref()?, self.reason()?);
        let &(thread, address) = retraced.culprits.first()?;
        let (grid, block) = retraced.sizes;
        let position = |at: Dim3, size: Dim3| match (size.y, size.z) {
            (1, 1) => at.x.to_string(),
            _ => at.to_string(),
        };
        let deed = match (&retraced.site, self.cause, &self.assertion) {
            (_, Cause::Assert, Some(condition)) => format!("failed the assertion `{condition}`"),
            (_, Cause::Assert, None) => "failed an assertion".to_owned(),
            (Some(site), ..) => {
                let (verb, preposition) = match site.access {
                    Access::Read => ("read", "from"),
                    Access::Write => ("wrote", "to"),
                    Access::Atomic => ("made an atomic access", "to"),
                };
                let memory = match site.space {
                    AccessSpace::Shared => "shared memory at ",
                    AccessSpace::Local => "local memory at ",
                    AccessSpace::Global | AccessSpace::Generic => "",
                };
                let plain = || format!("{preposition} {memory}{address:#x}");
                format!("{verb} {}", retraced.target.clone().unwrap_or_else(plain))
            }
            (None, ..) => "trapped".to_owned(),
        };
        Some(format!(
            "Thread {} of block {} {deed}{}, because {}.",
            position(thread.thread, block),
            position(thread.block, grid),
            self.place(),
            reason.clause
        ))
    }
}
