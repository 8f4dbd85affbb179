//! Every resident warp.
//!
//! The tables are read one SM at a time: warp rows do not name their SM, and one table of a
//! whole divergent GPU takes seconds, for which a step would have to wait.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use futures_util::future::{join, try_join};
use futures_util::{StreamExt, stream};

use super::lane_positions::place_lanes;
use super::last_picture::{Picture, SmId};
use super::sites::Sm;
use super::{lanes_command, mask};
use crate::model::{
    Dim3, Focus, GpuState, Kernel, Launch, Place, Slot, Warp, WarpId, warp_and_lane,
};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::mi::Fields;
use crate::source::gdb::queries::{Gpus, read_kernels};
use crate::source::gdb::query::{Query, Scope};

/// Enough to keep the debugger busy, also over a slow connection.
const WARP_TABLES_IN_FLIGHT: usize = 24;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ResidentWarps;

impl Query for ResidentWarps {
    type Output = GpuState;
    const SCOPE: Scope = Scope::Stop;

    async fn run(self, gdb: &Gdb, _: Place) -> Result<GpuState> {
        read_residents(gdb).await
    }
}

pub async fn read_residents(gdb: &Gdb) -> Result<GpuState> {
    let anywhere = Focus::Host(1).at_frame(0);
    let (gpus, kernels) = try_join(Gpus.run(gdb, anywhere), read_kernels(gdb)).await?;
    if kernels.is_empty() {
        return Ok(GpuState {
            gpus,
            ..GpuState::default()
        });
    }
    let last = &gdb.last_picture;
    let (calls, slots) = join(last.count_calls(gdb), read_slots(gdb, &kernels)).await;
    let (slots, still) = (slots?, last.if_still(calls, &kernels));
    let has_stood = |sm: &SmId| {
        let is_same = |(last, stepped): &(Rc<Picture>, HashSet<_>)| {
            !stepped.contains(sm) && last.slots.get(sm) == slots.get(sm)
        };
        still.as_ref().is_some_and(is_same)
    };
    let (stood, moved): (BTreeSet<_>, BTreeSet<_>) = slots.keys().copied().partition(has_stood);

    let before = still.map(|(picture, _)| picture);
    let mut sites = before
        .as_ref()
        .map(|it| it.sites.clone())
        .unwrap_or_default();
    let mut sms = read_sms(gdb, &moved, &kernels).await?;
    place_lanes(gdb, &mut sms, &mut sites).await?;
    let read_in = last.next_number();
    let read = (sms.into_iter().flatten()).map(|(warp, _)| Warp { read_in, ..warp });
    let kept = before.iter().flat_map(|it| &it.state.warps);
    let kept = kept.filter(|warp| stood.contains(&(warp.id.slot.device, warp.id.slot.sm)));
    let mut warps: Vec<_> = kept.cloned().chain(read).collect();
    warps.sort_by_key(Warp::order);
    let launches = match before {
        Some(before) => before.state.launches.clone(),
        None => read_launches(gdb, kernels, &warps).await,
    };
    let state = GpuState {
        gpus,
        launches,
        warps,
        sites: sites.all.clone(),
    };
    last.keep(gdb, || Picture {
        state: state.clone(),
        sites,
        slots,
    });
    Ok(state)
}

async fn read_launches(gdb: &Gdb, kernels: Vec<Kernel>, warps: &[Warp]) -> Vec<Launch> {
    let mut launches = Vec::new();
    for kernel in kernels {
        let warp = warps.iter().find(|warp| warp.id.kernel == kernel.id);
        let cluster = read_cluster(gdb, warp).await;
        launches.push(Launch { kernel, cluster });
    }
    launches
}

/// Before 13.0 there is no table of clusters, and a thread must be asked.
async fn read_cluster(gdb: &Gdb, warp: Option<&Warp>) -> Option<Dim3> {
    let thread = warp.map(|warp| warp.first_thread(warp.live()))?;
    let size: Dim3 = match gdb
        .send(format!("-cuda-info-clusters kernel {}", thread.kernel))
        .await
    {
        Ok(table) => table
            .fields
            .rows()
            .find_map(|row| row.parsed("clusterDim"))?,
        Err(_) => {
            let text = gdb.evaluate(Focus::Gpu(thread).at_frame(0), "clusterDim");
            let text = text.await.ok()?;
            text.replace(['{', '}', 'x', 'y', 'z', '='], "")
                .parse()
                .ok()?
        }
    };
    (size.volume() > 1).then_some(size)
}

/// The busy SMs, each with the mask of its warp slots.
async fn read_slots(gdb: &Gdb, kernels: &[Kernel]) -> Result<HashMap<SmId, String>> {
    let devices: BTreeSet<_> = kernels.iter().map(|kernel| kernel.device).collect();
    let mut slots = HashMap::new();
    for device in devices {
        let busy = gdb.send(format!("-cuda-info-sms device {device}")).await?;
        for row in busy.fields.rows() {
            let sm = row.parsed("sm").ok_or(Error::Missing("SM"))?;
            let mask = row.string("active_warps_mask");
            slots.insert((device, sm), mask.ok_or(Error::Missing("mask of warps"))?);
        }
    }
    Ok(slots)
}

async fn read_sms(gdb: &Gdb, wanted: &BTreeSet<SmId>, kernels: &[Kernel]) -> Result<Vec<Sm>> {
    let ask = async |&(device, sm): &SmId| {
        let mut here = kernels.iter().filter(|kernel| kernel.device == device);
        // Naming the kernel saves a third of the debugger's time.
        let only = match (here.next(), here.next()) {
            (Some(kernel), None) => format!("kernel {} ", kernel.id),
            _ => String::new(),
        };
        let table = gdb.send(format!("-cuda-info-warps {only}device {device} sm {sm}"));
        (device, sm, table.await)
    };
    let mut tables = stream::iter(wanted.iter().map(ask)).buffered(WARP_TABLES_IN_FLIGHT);
    let mut sms = Vec::new();
    while let Some((device, sm, table)) = tables.next().await {
        let mut warps = Vec::new();
        for row in table?.fields.rows() {
            let slot = Slot {
                device,
                sm,
                warp: row.parsed("warp").ok_or(Error::Missing("warp"))?,
                lane: 0,
            };
            let warp = read_warp(gdb, row, slot, kernels).await?;
            warps.extend(warp.map(|warp| (warp, row.address("active_physical_pc"))));
        }
        sms.extend(Some(warps).filter(|warps| !warps.is_empty()));
    }
    Ok(sms)
}

async fn read_warp(
    gdb: &Gdb,
    row: &Fields,
    slot: Slot,
    kernels: &[Kernel],
) -> Result<Option<Warp>> {
    let active = mask(row, "active_lanes_mask")?;
    let divergent = mask(row, "divergent_lanes_mask")? & !active;
    if active | divergent == 0 {
        return Ok(None);
    }
    let id = row.parsed("kernel");
    let kernel = kernels.iter().find(|kernel| Some(kernel.id) == id);
    let kernel = kernel.ok_or(Error::Missing("kernel for one of its warps"))?;
    // The row names the first active thread, and there may be none.
    let mut thread = row.parsed("threadIdx").filter(|_| active != 0);
    if thread.is_none() {
        let lanes = gdb.send(lanes_command(slot)).await?.fields;
        thread = lanes.rows().find_map(|lane| lane.parsed("threadIdx"));
    }
    let id = WarpId {
        kernel: kernel.id,
        block: row.parsed("blockIdx").ok_or(Error::Missing("blockIdx"))?,
        block_size: kernel.block,
        index: warp_and_lane(thread.ok_or(Error::Missing("threadIdx"))?, kernel.block).0,
        slot,
    };
    Ok(Some(Warp {
        id,
        active,
        divergent,
        ..Warp::default()
    }))
}
