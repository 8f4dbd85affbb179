//! The warps that raised an exception. Only a warp's own lane table says so.

use super::GdbSource;
use crate::model::{GpuException, Warp, WarpId};
use crate::source::gdb::error::Result;
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::grid::lanes_command;
use crate::source::gdb::mi;
use crate::source::{GpuSource, Optional, SourceResult};

/// A full GPU has thousands. Those that stand with the reported one are asked first.
const WARPS_ASKED: usize = 192;
/// An instruction costs a switch of the focus.
const WARPS_LOCATED: usize = 8;

pub async fn of(gdb: &Gdb, warp: WarpId) -> Result<Vec<(u32, String)>> {
    let mut faults: Vec<(u32, String)> = Vec::new();
    for row in gdb.send(lanes_command(warp.slot)).await?.fields.rows() {
        let name = row.text("exception").filter(|&name| name != "None");
        let bit = row.parsed("lane").and_then(|lane| 1u32.checked_shl(lane));
        let Some((name, bit)) = name.zip(bit) else {
            continue;
        };
        match faults.iter_mut().find(|(_, known)| known == name) {
            Some((lanes, _)) => *lanes |= bit,
            None => faults.push((bit, name.to_owned())),
        }
    }
    Ok(faults)
}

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
        let warps: Vec<_> = warps.iter().take(WARPS_ASKED).map(|it| it.id).collect();
        let (mut all, mut instructions) = (Vec::new(), Vec::new());
        for (warp, faults) in warps.iter().zip(self.faults(&warps)?) {
            for (lanes, name) in faults {
                let place = Self::top_of(warp.thread(lanes.trailing_zeros()));
                let ask = || self.start(async move |gdb| gdb.evaluate(place, "$errorpc").await);
                instructions.extend((all.len() < WARPS_LOCATED).then(ask));
                all.push(GpuException {
                    name,
                    detail: None,
                    device: warp.slot.device,
                    sm: warp.slot.sm,
                    error_pc: None,
                    warp: Some((*warp, lanes)),
                    kernel: Some(warp.kernel),
                });
            }
        }
        for (exception, answer) in all.iter_mut().zip(instructions) {
            let pc = Self::wait(answer).optional()?;
            exception.error_pc = pc
                .and_then(|it| mi::parse_address(&it))
                .filter(|&it| it != 0);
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
