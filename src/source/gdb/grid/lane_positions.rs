//! Where each lane of the resident warps stands.

use std::collections::HashSet;

use futures_util::{StreamExt, stream};

use super::sites::{Sites, Sm};
use crate::model::{Dim3, Part, Slot, SourceLine, Warp, lanes_of};
use crate::source::gdb::connection::Reply;
use crate::source::gdb::error::Result;
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::mi::Fields;

/// One can have 2,048 rows.
const THREAD_TABLES_IN_FLIGHT: usize = 2;

/// Only the thread table has lines and the PCs of divergent lanes. It is the slow one, so it is
/// read only for the SMs that have something new to say.
pub async fn place_lanes(gdb: &Gdb, sms: &mut [Sm], sites: &mut Sites) -> Result<()> {
    let mut seen = HashSet::new();
    let (news, rest): (Vec<_>, Vec<_>) = sms.iter_mut().partition(|sm| {
        let is_new =
            |(warp, pc): &&(Warp, _)| seen.insert((warp.id.kernel, *pc)) || warp.divergent != 0;
        sm.iter().filter(is_new).count() > 0
    });
    read_threads(gdb, news, sites).await?;
    let is_known = |sm: &&mut Sm| sm.iter().all(|warp| sites.known(warp).is_some());
    let (known, unknown): (Vec<_>, Vec<_>) = rest.into_iter().partition(is_known);
    for entry in known.into_iter().flatten() {
        let lanes = entry.0.active;
        let part = sites.known(entry).map(|site| Part { lanes, site });
        entry.0.parts.extend(part);
    }
    read_threads(gdb, unknown, sites).await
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
