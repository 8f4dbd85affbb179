//! The lanes of a warp: their registers, and whether their addresses lead anywhere.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;

use super::{optional, top_of};
use crate::diagnosis::{Sass, register_of};
use crate::model::{AccessSpace, GpuState, GpuThread, LaneEvidence};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::grid::lanes_command;
use crate::source::gdb::mi::{self, Fields};

/// Shared and local memory are windows of this size. The bits above say which window, and which
/// block of a cluster.
const WINDOW_MASK: u64 = 0xff_ffff;

/// A thread of each warp that has raised an exception.
///
/// It takes a command for each warp. Of a full GPU, those at `likely_pc` are asked first, and not all.
pub async fn warps_with_exceptions(
    gdb: &Gdb,
    state: &GpuState,
    likely_pc: Option<u64>,
) -> Result<Vec<GpuThread>> {
    const MOST_ASKED: usize = 192;
    let mut warps: Vec<_> = state.warps.iter().collect();
    warps.sort_by_key(|warp| {
        warp.parts
            .iter()
            .all(|part| Some(state.sites[part.site].pc) != likely_pc)
    });
    warps.truncate(MOST_ASKED);
    let mut raised = Vec::new();
    for some in warps.chunks(32) {
        let tables = try_join_all(
            some.iter()
                .map(|warp| gdb.send(lanes_command(warp.id.slot))),
        )
        .await;
        for (warp, table) in some.iter().zip(optional(tables)?.unwrap_or_default()) {
            if table.fields.rows().any(|row| exception(row).is_some()) {
                raised.push(warp.first_thread(warp.live()));
            }
        }
    }
    Ok(raised)
}

fn exception(row: &Fields) -> Option<&str> {
    row.text("exception").filter(|&name| name != "None")
}

/// The lanes of `member`'s warp, and its exception.
pub async fn list(gdb: &Gdb, member: GpuThread) -> Result<(Vec<LaneEvidence>, Option<String>)> {
    let table = gdb.at(top_of(member), "-cuda-info-lanes").await?.fields;
    let read = |row: &Fields| {
        Some(LaneEvidence {
            thread: GpuThread {
                thread: row.parsed("threadIdx")?,
                ..member
            },
            pc: row.address("physical_pc")?,
            is_active: row.text("state")? == "active",
            registers: BTreeMap::new(),
            address_is_readable: None,
            is_in_wrong_space: false,
            stack_is_readable: None,
        })
    };
    let lanes = table.rows().filter_map(read).collect();
    Ok((lanes, table.rows().find_map(exception).map(str::to_owned)))
}

/// Reads, in each lane, what decides whether and where it ran `sass`.
pub async fn examine(
    gdb: &Gdb,
    sass: &Sass<'_>,
    probe: bool,
    lanes: &mut [LaneEvidence],
) -> Result<()> {
    let operand = sass.memory_operand();
    let mut names: Vec<_> = (operand.iter().flat_map(|operand| operand.registers()))
        .chain(sass.guard.map(|guard| guard.register))
        .map(|register| register.to_string())
        .collect();
    let is_local = operand
        .as_ref()
        .is_some_and(|operand| operand.space == AccessSpace::Local);
    names.extend(is_local.then(|| "R1".to_owned()));
    // One lane at a time: its commands then share one focus switch, and a step never waits long.
    for lane in lanes {
        let place = top_of(lane.thread);
        let values = names
            .iter()
            .map(|name| gdb.evaluate(place, &format!("(unsigned int)${name}")));
        let values = try_join_all(values.map(|value| async { optional(value.await) })).await?;
        let known = names.iter().zip(values).filter_map(|(name, value)| {
            let value = value?;
            let number = mi::parse_address(&value).or_else(|| value.parse().ok())?;
            Some((name.clone(), u32::try_from(number).ok()?))
        });
        lane.registers = known.collect();
        let Some(operand) = operand.as_ref().filter(|_| probe) else {
            continue;
        };
        if let Some(address) = operand.address(|register| register_of(lane, register)) {
            lane.address_is_readable =
                is_readable(gdb, lane.thread, operand.space, address).await?;
        }
        if let Some(&pointer) = lane.registers.get("R1").filter(|_| is_local) {
            lane.stack_is_readable =
                is_readable(gdb, lane.thread, AccessSpace::Local, pointer.into()).await?;
        }
    }
    Ok(())
}

/// `None` where the debugger failed before it came to try.
async fn is_readable(
    gdb: &Gdb,
    thread: GpuThread,
    space: AccessSpace,
    address: u64,
) -> Result<Option<bool>> {
    let read = async |space, address| can_read(gdb, thread, space, address).await;
    let offset = address & WINDOW_MASK;
    match space {
        AccessSpace::Global => read("global", address).await,
        AccessSpace::Local => read("local", address).await,
        AccessSpace::Shared => read("shared", offset).await,
        AccessSpace::Generic if read("global", address).await? == Some(true) => Ok(Some(true)),
        // In a live program a generic read also succeeds far outside a block's shared memory.
        AccessSpace::Generic => match read("generic", address).await? {
            Some(true) => Ok(Some(
                read("shared", offset).await? != Some(false)
                    || read("local", offset).await? != Some(false),
            )),
            other => Ok(other),
        },
    }
}

async fn can_read(gdb: &Gdb, thread: GpuThread, space: &str, address: u64) -> Result<Option<bool>> {
    let byte = format!("*(@{space} unsigned char *){address:#x} + 0");
    match gdb.evaluate(top_of(thread), &byte).await {
        Ok(_) => Ok(Some(true)),
        Err(Error::Refused(cause)) => {
            let was_tried = [
                "Cannot access memory",
                "INVALID_MEMORY_ACCESS",
                "MISSING_DATA",
                "not available in",
            ];
            Ok(was_tried
                .iter()
                .any(|words| cause.contains(words))
                .then_some(false))
        }
        Err(other) => Err(other),
    }
}
