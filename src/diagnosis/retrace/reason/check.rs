//! Why an assertion failed, or a thread trapped.

use super::loads::loads_among;
use super::{FaultTrace, MOST_TRIALS, Reason, ReasonKind};
use crate::diagnosis::retrace::code::op::{IntegerOp, Kind};
use crate::diagnosis::retrace::machine::mark;
use crate::diagnosis::retrace::machine::trace::Role;
use crate::diagnosis::retrace::origins::Done;

impl FaultTrace<'_, '_> {
    /// The last branch whose ways had not joined again by the time of the fault decided it.
    pub(super) fn failed_check(&mut self) -> Option<Reason> {
        let end = self.at.step as usize;
        let deciding = self.branches().find(|done| {
            let later = &done.trace.steps[done.at.step as usize + 1..=end];
            let region = done.function.region(done.index);
            region.is_none_or(|region| later.iter().all(|step| step.pc != region.join))
        })?;
        let condition = self.origins.uses(deciding.at, |_| true);
        let uses = self.origins.behind(condition);
        let mut loads = loads_among(self.origins, self.names, &uses);
        loads.sort_by_key(|load| (load.contrast().is_none(), load.lanes.is_empty()));
        let mut trials = loads.iter().take(MOST_TRIALS);
        if let Some(load) = trials.find(|it| self.is_cured(it, it.usual()) || self.is_cured(it, 0))
        {
            let table = load.base.and_then(|base| base.field());
            return Some(Reason {
                argument: table.map(|it| it.ordinal),
                ..self.loaded_index(load)
            });
        }
        let is_comparison = |it: &Done| it.op().kind == Kind::Integer(IntegerOp::Compare);
        let mut steps = uses
            .iter()
            .filter_map(|it| self.origins.done(it.input.writer?));
        let comparison = steps.find(is_comparison).filter(|_| loads.is_empty())?;
        if uses.iter().any(|it| it.input.value.has(mark::RESTS_ON)) {
            return None;
        }
        let mut compared = comparison
            .inputs()
            .filter(|it| matches!(it.role, Role::Argument(0 | 1, 0)));
        let value = compared.next()?.value.known()?.cast_signed().to_string();
        let clause = "its coordinates and the arguments alone fail the check".to_owned();
        Some(Reason {
            detail: self.givens(&uses),
            ..self.new_reason(ReasonKind::OutOfRange, clause, value, comparison.at)
        })
    }
}
