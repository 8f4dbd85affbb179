//! The warps that raised an exception.

use super::GdbSource;
use crate::model::{GpuException, Warp};
use crate::source::gdb::grid::{error_pc, exceptions_of};
use crate::source::{GpuSource, SourceResult};

/// A full GPU has thousands. Those that stand with the reported one are asked first.
const WARPS_ASKED: usize = 192;
/// An instruction costs a switch of the focus.
const WARPS_LOCATED: usize = 8;

impl GdbSource {
    pub(super) fn find_exceptions(&self, name: &str) -> SourceResult<Vec<GpuException>> {
        let state = self.state()?;
        let reported = self.reported.gpu().and_then(|thread| state.locate(thread));
        let reported = reported.map(|(warp, lane)| (&state.warps[warp], lane));
        let site = reported.and_then(|(warp, lane)| state.site_of(warp, lane));
        let mut warps: Vec<&Warp> = state.warps.iter().collect();
        warps.sort_by_key(|warp| {
            let is_there = warp.parts.iter().any(|it| state.sites.get(it.site) == site);
            (reported.is_none_or(|(it, _)| it.id != warp.id), !is_there)
        });
        let ask =
            |&&Warp { id, .. }: &&Warp| self.start(async move |gdb| exceptions_of(gdb, id).await);
        let asked: Vec<_> = warps.iter().take(WARPS_ASKED).map(ask).collect();
        let mut all = (asked.into_iter().map(Self::wait))
            .collect::<SourceResult<Vec<_>>>()?
            .concat();
        let locate = |it: GpuException| self.start(async move |gdb| error_pc(gdb, &it).await);
        let asked: Vec<_> = all
            .iter()
            .take(WARPS_LOCATED)
            .cloned()
            .map(locate)
            .collect();
        for (exception, answer) in all.iter_mut().zip(asked) {
            exception.error_pc = Self::wait(answer)?;
        }
        if all.is_empty() {
            // The warp has exited, and cuda-gdb has focused on any other.
            let error_pc = self.ask(async |gdb| Ok(gdb.exception_pc.get()))?;
            let slot = reported.map(|(warp, _)| warp.id.slot).unwrap_or_default();
            let holds = |&kernel: &u64| {
                let code = self
                    .layout(kernel)
                    .and_then(|it| self.code(kernel, it.entry));
                code.is_ok_and(|code| code.iter().any(|it| Some(it.address) == error_pc))
            };
            let mut kernels = state.launches.iter().map(|it| it.kernel.id).filter(holds);
            all.push(GpuException {
                name: name.to_owned(),
                detail: None,
                device: slot.device,
                sm: slot.sm,
                error_pc,
                warp: None,
                kernel: kernels.next().filter(|_| kernels.next().is_none()),
            });
        }
        Ok(all)
    }
}
