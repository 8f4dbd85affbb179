//! Every resident warp, and where its lanes stand.
//!
//! The tables are read one SM at a time: warp rows do not name their SM, and one table of a
//! whole divergent GPU takes seconds, for which a step would have to wait.

use std::collections::{HashMap, HashSet};

use futures_util::future::try_join;
use futures_util::{StreamExt, stream};

use super::{lanes_command, mask};
use crate::backend::connection::Reply;
use crate::backend::error::{Error, Result};
use crate::backend::gdb::Gdb;
use crate::backend::queries::{Gpus, read_kernels};
use crate::backend::query::{Query, Scope};
use crate::mi::Fields;
use crate::model::{
    Dim3, Focus, GpuState, Kernel, Launch, Part, Place, Site, Slot, SourceLine, Warp, WarpId,
    lanes_of, warp_and_lane,
};

/// Enough to keep the debugger busy, also over a slow connection.
const WARP_TABLES_IN_FLIGHT: usize = 24;
/// One can have 2,048 rows.
const THREAD_TABLES_IN_FLIGHT: usize = 2;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Residents;

impl Query for Residents {
    type Output = GpuState;
    const SCOPE: Scope = Scope::Stop;

    async fn run(self, gdb: &Gdb, _: Place) -> Result<GpuState> {
        read_residents(gdb).await
    }
}

pub async fn read_residents(gdb: &Gdb) -> Result<GpuState> {
    let anywhere = Focus::Host(1).at_frame(0);
    let (gpus, kernels) = try_join(Gpus.run(gdb, anywhere), read_kernels(gdb)).await?;
    let mut sms = read_sms(gdb, &kernels).await?;
    let sites = place_lanes(gdb, &mut sms).await?;
    let mut warps: Vec<_> = sms.into_iter().flatten().map(|(warp, _)| warp).collect();
    warps.sort_by_key(Warp::order);
    let mut launches = Vec::new();
    for kernel in kernels {
        let cluster =
            read_cluster(gdb, warps.iter().find(|warp| warp.id.kernel == kernel.id)).await;
        launches.push(Launch { kernel, cluster });
    }
    Ok(GpuState {
        gpus,
        launches,
        warps,
        sites,
    })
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

/// The warps of one SM, each with the PC of its active lanes.
type Sm = Vec<(Warp, Option<u64>)>;

async fn read_sms(gdb: &Gdb, kernels: &[Kernel]) -> Result<Vec<Sm>> {
    let mut devices: Vec<_> = kernels.iter().map(|kernel| kernel.device).collect();
    devices.sort_unstable();
    devices.dedup();
    let mut sms = Vec::new();
    for device in devices {
        let mut here = kernels.iter().filter(|kernel| kernel.device == device);
        // Naming the kernel saves a third of the debugger's time.
        let only = match (here.next(), here.next()) {
            (Some(kernel), None) => format!("kernel {} ", kernel.id),
            _ => String::new(),
        };
        let busy = gdb.send(format!("-cuda-info-sms device {device}")).await?;
        let numbers = busy.fields.rows().filter_map(|row| row.parsed("sm"));
        let ask = async |sm: u32| {
            let table = gdb.send(format!("-cuda-info-warps {only}device {device} sm {sm}"));
            (sm, table.await)
        };
        let mut tables = stream::iter(numbers.map(ask)).buffered(WARP_TABLES_IN_FLIGHT);
        while let Some((sm, table)) = tables.next().await {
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

/// Each instruction that the thread tables have named, once.
#[derive(Default)]
struct Sites {
    all: Vec<Site>,
    /// Two devices can have different code at one address.
    index_of: HashMap<(u64, u64), usize>,
}

impl Sites {
    fn add(&mut self, kernel: u64, pc: u64, line: impl FnOnce() -> Option<SourceLine>) -> usize {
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
    fn known(&self, (warp, pc): &(Warp, Option<u64>)) -> Option<usize> {
        let site = self.index_of.get(&(warp.id.kernel, (*pc)?));
        site.copied().filter(|_| warp.divergent == 0)
    }
}

/// Only the thread table has lines and the PCs of divergent lanes. It is the slow one, so it is
/// read only for the SMs that have something new to say.
async fn place_lanes(gdb: &Gdb, sms: &mut [Sm]) -> Result<Vec<Site>> {
    let mut sites = Sites::default();
    let mut seen = HashSet::new();
    let (news, rest): (Vec<_>, Vec<_>) = sms.iter_mut().partition(|sm| {
        let is_new =
            |(warp, pc): &&(Warp, _)| seen.insert((warp.id.kernel, *pc)) || warp.divergent != 0;
        sm.iter().filter(is_new).count() > 0
    });
    read_threads(gdb, news, &mut sites).await?;
    let is_known = |sm: &&mut Sm| sm.iter().all(|warp| sites.known(warp).is_some());
    let (known, unknown): (Vec<_>, Vec<_>) = rest.into_iter().partition(is_known);
    for entry in known.into_iter().flatten() {
        let lanes = entry.0.active;
        let part = sites.known(entry).map(|site| Part { lanes, site });
        entry.0.parts.extend(part);
    }
    read_threads(gdb, unknown, &mut sites).await?;
    Ok(sites.all)
}

async fn read_threads(gdb: &Gdb, sms: Vec<&mut Sm>, sites: &mut Sites) -> Result<()> {
    let asks = sms.into_iter().map(async |sm| {
        let Slot { device, sm: id, .. } = sm[0].0.id.slot;
        let table = gdb.send(format!(
            "-cuda-info-threads kernel any device {device} sm {id}"
        ));
        (sm, table.await)
    });
    let mut tables = stream::iter(asks).buffered(THREAD_TABLES_IN_FLIGHT);
    while let Some((sm, table)) = tables.next().await {
        let Reply { fields, .. } = table?;
        apply_threads(sm, &fields, sites);
    }
    Ok(())
}

type Rank = (u64, [u32; 6]);

fn rank(kernel: u64, block: Dim3, thread: Dim3) -> Rank {
    let coordinates = [block.z, block.y, block.x, thread.z, thread.y, thread.x];
    (kernel, coordinates)
}

/// A row is a range of threads at one PC. It leaves out the blocks and threads that are not here.
fn apply_threads(sm: &mut Sm, table: &Fields, sites: &mut Sites) {
    let mut lanes = Vec::new();
    for (index, (warp, _)) in sm.iter_mut().enumerate() {
        let key = |lane| rank(warp.id.kernel, warp.id.block, warp.id.thread(lane).thread);
        lanes.extend(lanes_of(warp.live()).map(|lane| (key(lane), index, lane)));
        warp.place(warp.live(), sites.add(warp.id.kernel, 0, || None));
    }
    lanes.sort_unstable();
    for row in table.rows() {
        // With `set cuda coalescing off`, a row is one thread.
        let end = |prefix: &str| {
            let part = |name| (row.parsed(&format!("{prefix}{name}"))).or(row.parsed(name));
            Some(rank(
                row.parsed("kernel")?,
                part("blockIdx")?,
                part("threadIdx")?,
            ))
        };
        let (Some(from), Some(to), Some(pc)) =
            (end("from_"), end("to_"), row.address("virtual_pc"))
        else {
            continue;
        };
        let rest = &lanes[lanes.partition_point(|lane| lane.0 < from)..];
        let covered = &rest[..rest.partition_point(|lane| lane.0 <= to)];
        // Lanes are better left without a place than given a neighbour's.
        if covered.len() != row.parsed("count").unwrap_or(1) {
            continue;
        }
        let site = sites.add(from.0, pc, || {
            Some(SourceLine {
                file: row.text("filename").filter(|it| !it.is_empty())?.into(),
                line: row.parsed("line").filter(|&line| line > 0)?,
            })
        });
        for same_warp in covered.chunk_by(|a, b| a.1 == b.1) {
            let lanes = same_warp.iter().fold(0, |all, lane| all | 1 << lane.2);
            sm[same_warp[0].1].0.place(lanes, site);
        }
    }
}
