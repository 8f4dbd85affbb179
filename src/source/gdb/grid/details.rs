//! What the bulk tables leave out: exceptions, callers and code. Each costs a command a warp.

use futures_util::future::try_join_all;

use super::lanes_command;
use crate::model::{Focus, GpuThread, Instruction, Place, Slot, SourceLine, StopReason, WarpId};
use crate::source::gdb::control::read_view;
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::queries::Disassemble;
use crate::source::gdb::query::{Query, Scope};

/// The user's own call is rarely deeper.
const FRAMES: u32 = 32;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Details(pub Vec<Wanted>);

/// What to learn of one warp.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Wanted {
    pub warp: WarpId,
    pub may_have_faulted: bool,
    /// Sets of lanes that stand together, and whether that is outside the user's code.
    pub parts: Vec<(u32, bool)>,
}

#[derive(Clone, Default)]
pub struct Detail {
    pub faults: Vec<(u32, String)>,
    /// Lanes, the line to show them at, and the function that they are inside.
    pub places: Vec<(u32, Option<SourceLine>, Option<String>)>,
}

impl Query for Details {
    type Output = Vec<Detail>;
    const SCOPE: Scope = Scope::Stop;

    async fn run(self, gdb: &Gdb, _: Place) -> Result<Self::Output> {
        try_join_all(self.0.iter().map(|warp| read_detail(gdb, warp))).await
    }
}

async fn read_detail(gdb: &Gdb, wanted: &Wanted) -> Result<Detail> {
    let mut detail = Detail::default();
    if wanted.may_have_faulted {
        detail.faults = read_faults(gdb, wanted.warp.slot).await?;
    }
    let faulted = (detail.faults.iter()).fold(0, |all, (lanes, _)| all | lanes);
    for &(lanes, is_foreign) in &wanted.parts {
        // A faulted lane has run past its fault, often to another line.
        let reason = match lanes & faulted {
            0 if is_foreign => StopReason::Paused,
            0 => continue,
            _ => StopReason::Exception(String::new()),
        };
        let focus = Focus::Gpu(wanted.warp.thread(lanes.trailing_zeros()));
        let view = match read_view(gdb, focus, None, &reason, FRAMES).await {
            Err(Error::Refused(_)) => continue,
            other => other?,
        };
        let line = view.line().cloned();
        let innermost = view.frames.first().and_then(|it| it.function.clone());
        let inside = innermost.filter(|_| view.selected > 0 || line.is_none());
        detail.places.push((lanes, line, inside));
    }
    Ok(detail)
}

async fn read_faults(gdb: &Gdb, slot: Slot) -> Result<Vec<(u32, String)>> {
    let mut faults: Vec<(u32, String)> = Vec::new();
    for row in gdb.send(lanes_command(slot)).await?.fields.rows() {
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

/// The functions around these PCs, each with a thread that stands there. Those that cannot be
/// disassembled are left out.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Code(pub Vec<(u64, GpuThread)>);

impl Code {
    /// What is left to read, given these functions.
    pub fn outside(&self, functions: &[Vec<Instruction>]) -> Self {
        let missing = self.0.iter().filter(|(pc, _)| !holds(functions, *pc));
        Self(missing.copied().collect())
    }
}

fn holds(functions: &[Vec<Instruction>], pc: u64) -> bool {
    let has_pc = |code: &Vec<Instruction>| code.binary_search_by_key(&pc, |it| it.address).is_ok();
    functions.iter().any(has_pc)
}

impl Query for Code {
    type Output = Vec<Vec<Instruction>>;
    const SCOPE: Scope = Scope::Stop;

    async fn run(self, gdb: &Gdb, _: Place) -> Result<Self::Output> {
        let mut functions: Vec<Vec<Instruction>> = Vec::new();
        let mut hopeless = Vec::new();
        for (pc, thread) in self.0 {
            if holds(&functions, pc) || hopeless.contains(&thread.kernel) {
                continue;
            }
            let place = Focus::Gpu(thread).at_frame(0);
            let Ok(instructions) = Disassemble(pc).run(gdb, place).await else {
                hopeless.push(thread.kernel);
                continue;
            };
            functions.push(instructions);
        }
        Ok(functions)
    }
}
