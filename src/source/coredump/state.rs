//! From the tables to the model: where the threads stand, and what they raised.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::code::Code;
use super::contents::Contents;
use super::tables::{self, Grid, SmException, Tables};
use crate::model::{
    GpuException, GpuState, GpuThread, Kernel, Launch, Part, Site, StopReason, Warp, exception_name,
};

/// `CUDBGGridStatus`, in cuda-gdb's words.
const STATUSES: [&str; 5] = ["Invalid", "Pending", "Active", "Sleeping", "Terminated"];

pub fn state(dump: &Contents, code: &Code) -> GpuState {
    let (tables, mut sites, mut index_of) = (&dump.tables, Vec::new(), HashMap::new());
    let mut site = |kernel: u64, pc: u64| {
        *index_of.entry((kernel, pc)).or_insert_with(|| {
            let cubin = code.cubin_at(dump, kernel, pc).ok();
            let line = cubin.and_then(|cubin| cubin.line_at(pc));
            sites.push(Site {
                pc,
                line,
                ..Site::default()
            });
            sites.len() - 1
        })
    };
    let warp = |warp: &tables::Warp| {
        let (live, mut parts) = (warp.lanes_where(|_| true), Vec::new());
        let mut left = live;
        for lane in &warp.lanes {
            if left >> lane.number & 1 == 1 {
                let lanes = warp.lanes_where(|other| other.pc == lane.pc);
                parts.push(Part {
                    lanes,
                    site: site(warp.id.kernel, lane.pc),
                });
                left &= !lanes;
            }
        }
        Warp {
            id: warp.id,
            active: warp.active,
            divergent: live & !warp.active,
            parts,
            faults: faults(tables, warp),
            ..Warp::default()
        }
    };
    let mut warps: Vec<_> = tables.warps.iter().map(warp).collect();
    warps.sort_by_key(Warp::order);
    let kernels = (0..).zip(&tables.kernels);
    GpuState {
        gpus: tables
            .devices
            .iter()
            .map(|device| device.gpu.clone())
            .collect(),
        launches: kernels
            .map(|(id, &at)| launch(dump, code, id, &tables.grids[at]))
            .collect(),
        warps,
        sites,
    }
}

fn launch(dump: &Contents, code: &Code, id: u64, grid: &Grid) -> Launch {
    let cubin = code.cubin_at(dump, id, grid.entry).ok();
    let function = cubin.and_then(|cubin| cubin.function_at(grid.entry));
    let status = STATUSES.get(grid.status as usize);
    Launch {
        kernel: Kernel {
            id,
            device: grid.device,
            name: function.map_or_else(|| format!("kernel at {:#x}", grid.entry), |it| it.name()),
            grid: grid.size,
            block: grid.block_size,
            status: (*status.unwrap_or(&"Undetermined")).to_owned(),
        },
        cluster: grid.cluster,
    }
}

fn sm_exception<'a>(tables: &'a Tables, warp: &tables::Warp) -> Option<&'a SmException> {
    let slot = warp.id.slot;
    (tables.sm_exceptions.iter()).find(|it| (it.device, it.sm) == (slot.device, slot.sm))
}

/// Each of a warp's exceptions, with the lanes that carry it.
fn faults(tables: &Tables, warp: &tables::Warp) -> Vec<(u32, String)> {
    let codes = warp.lanes.iter().map(|lane| lane.exception);
    let codes: BTreeSet<_> = codes.filter(|&code| code != 0).collect();
    if codes.is_empty() {
        // The lanes that raised it have exited, but their warp is known by its record.
        let same = warp
            .error_pc
            .and_then(|pc| sm_exception(tables, warp).filter(|it| it.error_pc == Some(pc)));
        return Vec::from_iter(same.and_then(|it| Some((0, exception_name(it.code)?))));
    }
    let fault = |code| {
        Some((
            warp.lanes_where(|lane| lane.exception == code),
            exception_name(code)?,
        ))
    };
    codes.into_iter().filter_map(fault).collect()
}

pub fn exceptions(dump: &Contents, code: &Code) -> Vec<GpuException> {
    let (tables, mut all) = (&dump.tables, Vec::new());
    for warp in &tables.warps {
        for (lanes, name) in faults(tables, warp) {
            let same = sm_exception(tables, warp).filter(|it| {
                it.error_pc == warp.error_pc && exception_name(it.code).as_ref() == Some(&name)
            });
            all.push(GpuException {
                detail: same.and_then(|it| it.detail.clone()),
                name,
                device: warp.id.slot.device,
                sm: warp.id.slot.sm,
                error_pc: warp.error_pc,
                warp: Some((warp.id, lanes)).filter(|_| lanes != 0),
                kernel: Some(warp.id.kernel),
            });
        }
    }
    let explained: HashSet<_> = all.iter().map(|it| (it.device, it.sm)).collect();
    let gone = (tables.sm_exceptions.iter()).filter(|it| !explained.contains(&(it.device, it.sm)));
    all.extend(gone.filter_map(|exception| {
        Some(GpuException {
            name: exception_name(exception.code)?,
            detail: exception.detail.clone(),
            device: exception.device,
            sm: exception.sm,
            error_pc: exception.error_pc,
            warp: None,
            kernel: kernel_of(dump, code, exception),
        })
    }));
    // Those that can name their threads come first.
    all.sort_by_key(|exception| exception.warp.is_none());
    all
}

/// The only kernel of the device that can have run the faulting instruction.
fn kernel_of(dump: &Contents, code: &Code, exception: &SmException) -> Option<u64> {
    let pc = exception.error_pc?;
    let grids = dump.tables.grids.iter();
    let mut kernels = grids
        .filter(|grid| grid.device == exception.device)
        .filter(|grid| {
            let cubin = grid
                .kernel
                .and_then(|kernel| code.cubin_at(dump, kernel, grid.entry).ok());
            cubin.is_some_and(|cubin| {
                let is_its_own = cubin
                    .function_at(grid.entry)
                    .is_some_and(|it| it.range.contains(&pc));
                // A function that is no kernel's own may have been called by any of its module.
                is_its_own || cubin.function_at(pc).is_some_and(|it| !it.is_in_a_kernel)
            })
        });
    kernels.next().filter(|_| kernels.next().is_none())?.kernel
}

/// Why the dump was taken, and the thread to look at first. That is none where the faulting warp
/// has gone, since any other would be taken for the culprit.
pub fn stop(tables: &Tables, exceptions: &[GpuException]) -> (StopReason, Option<GpuThread>) {
    let first_of = |warp: &tables::Warp, lanes: u32| {
        let lanes = Some(lanes & warp.active)
            .filter(|&it| it != 0)
            .unwrap_or(lanes);
        warp.id.thread(lanes.trailing_zeros())
    };
    if let Some(first) = exceptions.first() {
        let thread = first.warp.and_then(|(id, lanes)| {
            Some(first_of(tables.warp(id.kernel, id.block, id.index)?, lanes))
        });
        return (StopReason::Exception(first.name.clone()), thread);
    }
    let trapped = tables.warps.iter().find(|warp| warp.is_broken);
    let reason = trapped.map_or(StopReason::Snapshot, |_| StopReason::Signal {
        name: "SIGTRAP".into(),
        meaning: "Trace/breakpoint trap".into(),
    });
    let warp = trapped.or(tables.warps.first());
    (
        reason,
        warp.map(|warp| first_of(warp, warp.lanes_where(|_| true))),
    )
}
