//! The warps that raised an exception, and the instruction that did it.

use object::elf::{SHT_LOUSER, SectionType};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, ReadCache};

use super::lanes;
use super::{Diagnose, cubin, disassemble, optional, read_stack, top_of};
use crate::diagnosis::{Cause, Flaw, Sass};
use crate::model::{Evidence, GpuState, GpuThread, Incident, Kernel, WarpEvidence};
use crate::source::gdb::error::Result;
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::mi;
use crate::source::gdb::prepare::STAGED_DUMP;

/// Each costs a few commands for every lane.
const MOST_WARPS: usize = 4;
/// Since Volta.
const INSTRUCTION_BYTES: u64 = 16;

pub async fn gather(
    gdb: &Gdb,
    stop: Diagnose,
    state: &GpuState,
    evidence: &mut Evidence,
) -> Result<()> {
    let mut incident = Incident {
        exception: stop.exception,
        ..Incident::default()
    };
    let is_hosts = Cause::of(incident.exception.as_deref()) == Cause::HostAccess;
    let kernel = stop.thread.filter(|_| !is_hosts).and_then(|thread| {
        state
            .launches
            .iter()
            .map(|launch| &launch.kernel)
            .find(|kernel| kernel.id == thread.kernel)
    });
    if let Some((thread, kernel)) = stop.thread.zip(kernel) {
        incident.kernel = kernel.name.clone();
        locate(gdb, thread, &mut incident, evidence).await?;
        read_warps(gdb, thread, kernel, state, &mut incident, evidence).await?;
    }
    evidence.incident = Some(incident);
    Ok(())
}

async fn error_pc(gdb: &Gdb, thread: GpuThread) -> Result<Option<u64>> {
    let value = optional(gdb.evaluate(top_of(thread), "$errorpc").await)?;
    Ok(value
        .and_then(|value| mi::parse_address(&value))
        .filter(|&pc| pc != 0))
}

async fn locate(
    gdb: &Gdb,
    thread: GpuThread,
    incident: &mut Incident,
    evidence: &mut Evidence,
) -> Result<()> {
    incident.stack = read_stack(gdb, thread).await?;
    let Some(top) = incident.stack.first().cloned() else {
        return Ok(());
    };
    let before = top.address.saturating_sub(INSTRUCTION_BYTES);
    let recorded = error_pc(gdb, thread).await?;
    let cause = Cause::of(incident.exception.as_deref());
    if cause == Cause::Assert {
        incident.assert_buffer = assert_buffer(gdb, thread).await?;
    }
    if cause.stops_at_once() && matches!(top.function.as_deref(), Some("__assert_fail" | "__trap"))
    {
        (incident.error_pc, incident.error_chain) = (Some(before), vec![top]);
        return Ok(());
    }
    disassemble(gdb, thread, recorded.unwrap_or(top.address), evidence).await?;
    incident.error_pc = recorded.or(cause.stops_at_once().then_some(before));
    if let Some(pc) = incident.error_pc {
        incident.error_chain = cubin::chain_at(gdb, thread, pc, &incident.stack, evidence).await?;
        if cause == Cause::Assert && top.source.is_none() {
            incident.assert_site = cubin::assert_at(gdb, thread, pc, evidence).await?;
        }
    }
    Ok(())
}

async fn read_warps(
    gdb: &Gdb,
    reported: GpuThread,
    kernel: &Kernel,
    state: &GpuState,
    incident: &mut Incident,
    evidence: &Evidence,
) -> Result<()> {
    let Some((lanes, exception)) = optional(lanes::list(gdb, reported).await)? else {
        return Ok(());
    };
    let mut others = match incident.exception {
        Some(_) => {
            lanes::warps_with_exceptions(gdb, state, incident.stack.first().map(|top| top.address))
                .await?
        }
        None => Vec::new(),
    };
    others.retain(|&other| lanes.iter().all(|lane| lane.thread != other));
    let mut found = vec![lanes];
    let cause = Cause::of(incident.exception.as_deref());
    for &other in others
        .iter()
        .filter(|other| other.kernel == kernel.id)
        .take(MOST_WARPS - 1)
    {
        let is_same_place = match cause.stops_at_once() {
            true => read_stack(gdb, other).await? == incident.stack,
            false => error_pc(gdb, other).await? == incident.error_pc,
        };
        let listed = optional(lanes::list(gdb, other).await)?;
        found.extend(
            listed
                .filter(|(_, name)| is_same_place && *name == exception)
                .map(|(lanes, _)| lanes),
        );
    }
    incident.other_warps = others.len() + 1 - found.len();
    let located = incident.error_pc.and_then(|pc| evidence.locate(pc));
    let probe = matches!(cause, Cause::BadAccess(flaw) if flaw != Flaw::Misaligned);
    for mut lanes in found {
        if let Some((code, index)) = located {
            lanes::examine(gdb, &Sass::parse(&code[index].text), probe, &mut lanes).await?;
        }
        incident.warps.push(WarpEvidence {
            block_size: kernel.block,
            lanes,
        });
    }
    let mut lanes = incident.warps.iter().flat_map(|warp| &warp.lanes);
    incident.holds_memory =
        probe && (lanes.any(|lane| lane.address_is_readable == Some(true)) || holds_memory(gdb));
    Ok(())
}

/// A live program has its memory. A dump has global memory if it has a section of that type.
fn holds_memory(gdb: &Gdb) -> bool {
    const GLOBAL_MEMORY: SectionType = SectionType(SHT_LOUSER + 2);
    let dump = gdb.scratch.path().join(STAGED_DUMP);
    let has_section = || {
        let file = ReadCache::new(std::fs::File::open(&dump).ok()?);
        let header = object::elf::FileHeader64::<LittleEndian>::parse(&file).ok()?;
        let sections = header.section_headers(LittleEndian, &file).ok()?;
        Some(
            sections
                .iter()
                .any(|section| section.sh_type(LittleEndian) == GLOBAL_MEMORY),
        )
    };
    gdb.host.is_local() && (!dump.exists() || has_section() == Some(true))
}

/// The driver's handler leaves R10:R11 pointing into the buffer where it wrote its report. That is
/// nowhere promised, so `diagnosis` believes only what reads like such a report.
async fn assert_buffer(gdb: &Gdb, thread: GpuThread) -> Result<Vec<u8>> {
    const PAGE: &str =
        "(((unsigned long)(unsigned int)$R11 << 32 | (unsigned int)$R10) & ~0xfffUL)";
    let start = mi::quote(&format!("(@global char *){PAGE}"));
    let reply = gdb.at(
        top_of(thread),
        format!("-data-read-memory {start} u 1 1 4096"),
    );
    let fields = optional(reply.await)?.unwrap_or_default().fields;
    let bytes = fields.items("memory").flat_map(|row| row.texts("data"));
    Ok(bytes.map_while(|byte| byte.parse().ok()).collect())
}
