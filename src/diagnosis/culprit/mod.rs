//! Which lanes of a warp made a bad memory access.
//!
//! The hardware records the warp and the instruction, and stops the warp some instructions later.
//! A lane is named only if it must have run that instruction, its address registers cannot have
//! changed since, and the address in them is bad; or if every other lane is cleared.

use super::cause::Flaw;
use super::flow::Flow;
use super::sass::{MemoryOperand, Register, Sass};
use crate::model::{AccessSpace, DEVICE_PAGE, GpuThread, Instruction, LaneEvidence, WarpEvidence};

/// Memory is mapped in pages of at least this size, and the first one never is.
const PAGE: u64 = 4 << 10;
/// No processor has wider virtual addresses.
const ADDRESS_BITS: u32 = 57;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Culprit {
    pub thread: GpuThread,
    pub address: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    pub culprits: Vec<Culprit>,
    /// Lanes that stand out, where none is proven guilty.
    pub suspects: Vec<Culprit>,
    /// How the culprits were found, or why none was.
    pub reason: String,
}

impl Verdict {
    pub fn undecided(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            ..Self::default()
        }
    }
}

/// A bad access, as the hardware reported it.
pub struct BadAccess<'a> {
    /// The whole function.
    pub code: &'a [Instruction],
    pub index: usize,
    pub flaw: Flaw,
    pub holds_memory: bool,
}

/// How far a lane's registers speak for the access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Standing<'a> {
    Ran,
    MayHaveRun,
    NeverRan,
    Overwritten(&'a Instruction),
    /// It is in another function, or in another call of this one.
    Elsewhere,
}

struct Lane<'a> {
    thread: GpuThread,
    standing: Standing<'a>,
    address: Option<u64>,
    /// `None` where nothing shows whether the address is bad.
    is_bad: Option<bool>,
}

impl Lane<'_> {
    fn is_intact(&self) -> bool {
        matches!(self.standing, Standing::Ran | Standing::MayHaveRun)
    }

    fn is_cleared(&self) -> bool {
        self.standing == Standing::NeverRan || (self.is_intact() && self.is_bad == Some(false))
    }

    fn culprit(&self) -> Culprit {
        let is_known = !matches!(self.standing, Standing::Overwritten(_));
        Culprit {
            thread: self.thread,
            address: self.address.filter(|_| is_known),
        }
    }
}

pub fn register_of(lane: &LaneEvidence, register: Register) -> Option<u32> {
    lane.registers.get(&register.to_string()).copied()
}

pub fn find_culprits(access: &BadAccess, warp: &WarpEvidence) -> Verdict {
    let sass = Sass::parse(&access.code[access.index].text);
    let Some(operand) = sass.memory_operand() else {
        return Verdict::undecided(
            "The instruction is no plain load, store or atomic, so its address cannot be worked out.",
        );
    };
    let Some(flow) = Flow::new(access.code) else {
        return Verdict::undecided(
            "The function jumps through a register, so nothing shows which threads ran the instruction.",
        );
    };
    let is_wrong_space = warp.lanes.iter().any(|lane| lane.is_in_wrong_space);
    let mut lanes: Vec<_> = warp
        .lanes
        .iter()
        .map(|lane| {
            let address = operand.address(|register| register_of(lane, register));
            Lane {
                thread: lane.thread,
                standing: standing(&flow, access.index, &sass, &operand, lane),
                address,
                is_bad: address.and_then(|address| match access.flaw {
                    Flaw::Misaligned => Some(address % u64::from(operand.bytes) != 0),
                    _ if is_wrong_space => Some(lane.is_in_wrong_space),
                    _ => lane.address_is_readable.map(|readable| !readable),
                }),
            }
        })
        .collect();
    // An exited lane, or an earlier turn of a loop, may hold the real fault.
    let is_closed = !flow.is_in_loop(access.index) && is_whole(warp);
    if access.flaw != Flaw::Misaligned && !is_wrong_space {
        doubt_unreadable(&mut lanes, access, is_closed);
    }

    let source = match operand
        .registers()
        .map(|register| register.to_string())
        .collect::<Vec<_>>()
    {
        names if names.is_empty() => "the instruction".to_owned(),
        names => names.join(", "),
    };
    let flaw = match (access.flaw, operand.space) {
        (Flaw::Misaligned, _) => format!("is not a multiple of {}", operand.bytes),
        _ if is_wrong_space => {
            "is in a kind of memory that this instruction may not use".to_owned()
        }
        (_, AccessSpace::Shared) => "is outside the block's shared memory".to_owned(),
        (_, AccessSpace::Local) => "is outside the thread's stack".to_owned(),
        (Flaw::OutOfRange, _) => {
            "is outside the block's shared memory and the thread's stack".to_owned()
        }
        (Flaw::Illegal | Flaw::WrongSpace, _) => "is in no allocation".to_owned(),
    };
    let select = |wanted: &dyn Fn(&Lane) -> bool| -> Vec<Culprit> {
        lanes
            .iter()
            .filter(|lane| wanted(lane))
            .map(Lane::culprit)
            .collect()
    };
    let proven = select(&|lane| lane.standing == Standing::Ran && lane.is_bad == Some(true));
    let open: Vec<_> = lanes.iter().filter(|lane| !lane.is_cleared()).collect();
    if !proven.is_empty() {
        let mut reason = format!("The address is still in {source}, and {flaw}.");
        match open.len() - proven.len() {
            0 => {}
            rest => {
                reason +=
                    &format!(" The registers do not decide for {rest} more of the warp's threads.")
            }
        }
        return Verdict {
            culprits: proven,
            suspects: Vec::new(),
            reason,
        };
    }
    if let ([only], true) = (open.as_slice(), is_closed) {
        let address = only.address.filter(|_| only.is_intact());
        return Verdict {
            culprits: vec![Culprit {
                thread: only.thread,
                address,
            }],
            suspects: Vec::new(),
            reason: "No other thread of the warp can have run the instruction with a bad address."
                .to_owned(),
        };
    }
    Verdict {
        culprits: Vec::new(),
        suspects: suspects(&lanes, access.flaw, operand.bytes),
        reason: why_undecided(&open, access, &source, &flaw),
    }
}

fn standing<'a>(
    flow: &Flow<'a>,
    index: usize,
    sass: &Sass,
    operand: &MemoryOperand,
    lane: &LaneEvidence,
) -> Standing<'a> {
    let Some(pc) = flow.index_of(lane.pc) else {
        return Standing::Elsewhere;
    };
    if !flow.leads(index, pc) {
        return match flow.returns() {
            true => Standing::Elsewhere,
            false => Standing::NeverRan,
        };
    }
    let passes_guard = sass.guard.map_or(Some(true), |guard| {
        let is_kept = flow.overwriter(index, pc, &[guard.register]).is_none();
        let value = register_of(lane, guard.register).filter(|_| is_kept)?;
        Some((value != 0) == guard.runs_if)
    });
    let registers: Vec<_> = operand.registers().collect();
    match (passes_guard, flow.overwriter(index, pc, &registers)) {
        (Some(false), _) => Standing::NeverRan,
        (_, Some(line)) => Standing::Overwritten(line),
        (Some(true), None) if flow.must_pass(index, pc) => Standing::Ran,
        (_, None) => Standing::MayHaveRun,
    }
}

/// Whether no lane of the warp has exited.
fn is_whole(warp: &WarpEvidence) -> bool {
    warp.lanes.first().is_some_and(|lane| {
        let first = lane.thread.thread.rank_in(warp.block_size) / 32 * 32;
        warp.block_size.volume().saturating_sub(first).min(32) == warp.lanes.len() as u64
    })
}

/// Where no lane's address can be read, the debugger may simply lack that memory: dumps can be
/// saved without any, and none holds the host's. Then only what no mapping could explain is bad.
fn doubt_unreadable(lanes: &mut [Lane], access: &BadAccess, is_closed: bool) {
    if lanes
        .iter()
        .any(|lane| lane.is_intact() && lane.is_bad == Some(false))
    {
        return;
    }
    let is_paged = access.flaw != Flaw::OutOfRange;
    let page = if access.holds_memory {
        DEVICE_PAGE
    } else {
        PAGE
    };
    let mut pages = lanes
        .iter()
        .filter(|lane| lane.standing != Standing::NeverRan)
        .map(|lane| Some(lane.address.filter(|_| lane.is_intact())? / page));
    let first = pages.next().flatten();
    // One of them faulted, and a page is mapped for all or for none.
    let share_the_fault = is_paged
        && first.is_some()
        && pages.all(|page| page == first)
        && (access.holds_memory || (is_closed && access.flaw == Flaw::Illegal));
    for lane in lanes {
        let is_impossible = |address: u64| address < PAGE || address >> ADDRESS_BITS != 0;
        if is_paged && lane.address.is_some_and(is_impossible) {
            lane.is_bad = Some(true);
        } else if !share_the_fault {
            lane.is_bad = None;
        }
    }
}

/// The lanes with a bad address or, where none is known, those far from most of the others.
fn suspects(lanes: &[Lane], flaw: Flaw, bytes: u32) -> Vec<Culprit> {
    let open = || lanes.iter().filter(|lane| !lane.is_cleared());
    let is_overwritten = |lane: &Lane| matches!(lane.standing, Standing::Overwritten(_));
    let has_contrast = lanes.iter().any(|lane| lane.is_bad == Some(false));
    let bad: Vec<_> = open()
        .filter(|lane| has_contrast && lane.is_bad == Some(true) && !is_overwritten(lane))
        .map(Lane::culprit)
        .collect();
    if !bad.is_empty() {
        return bad;
    }
    let region = |lane: &Lane| match flaw {
        // Lanes differ in the same way whatever is added to all of them.
        Flaw::Misaligned => lane.address.map(|address| address % u64::from(bytes)),
        // A 32-bit load leaves the upper half of its address in place. Small numbers are no address.
        _ => lane
            .address
            .map(|address| address >> 32)
            .filter(|&upper| upper > 0xff),
    };
    let is_usual = |lane: &Lane| {
        let neighbours = lanes.iter().filter(|other| region(other) == region(lane));
        neighbours.count() * 4 >= lanes.len() * 3
    };
    match lanes
        .iter()
        .any(|lane| region(lane).is_some() && is_usual(lane))
    {
        true => open()
            .filter(|lane| !is_usual(lane))
            .map(Lane::culprit)
            .collect(),
        false => Vec::new(),
    }
}

fn why_undecided(open: &[&Lane], access: &BadAccess, source: &str, flaw: &str) -> String {
    let overwriter = open.iter().find_map(|lane| match lane.standing {
        Standing::Overwritten(line) => Some(line),
        _ => None,
    });
    let any = |wanted: &dyn Fn(&Lane) -> bool| open.iter().any(|lane| wanted(lane));
    match overwriter {
        Some(line) if line.address == access.code[access.index].address => {
            format!("The instruction loads into its own address registers ({source}), so the address is gone.")
        }
        Some(line) => format!(
            "The warp ran on before it stopped, and `{}` may have overwritten the address in {source}.",
            line.text
        ),
        None if any(&|lane| lane.standing == Standing::Elsewhere) => {
            "The warp left that call before it stopped, so its registers prove nothing.".to_owned()
        }
        None if any(&|lane| lane.address.is_none()) => format!("The debugger cannot read {source}."),
        None if any(&|lane| lane.is_bad == Some(true)) => format!(
            "Some threads hold an address that {flaw}, but a branch may have kept them from the instruction."
        ),
        None if !open.is_empty() && !access.holds_memory => {
            "The dump holds no memory to check the threads' addresses against.".to_owned()
        }
        None if !open.is_empty() => {
            "The debugger can read none of the threads' addresses, so they cannot be told apart.".to_owned()
        }
        None => "The threads that are left hold good addresses: the bad one was in an earlier turn of a loop, in a thread that has exited, or in read-only memory.".to_owned(),
    }
}

#[cfg(test)]
mod tests;
