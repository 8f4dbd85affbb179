//! The blocks that are not on the GPU, and so cannot write a flag.

use std::collections::{BTreeSet, HashMap};

use super::run::StoppedKernel;
use super::words::{blocks_name, capital, numbered};
use crate::model::{BlockNeeds, Dim3, Occupancy, SmLimits, Version, warps_in};
use crate::text::{counted, thousands};

/// A list of more is cut short anyway.
const MOST_LISTED: usize = 4096;

pub struct Absent<'a> {
    stopped: &'a StoppedKernel<'a>,
    /// By rank.
    resident: BTreeSet<u64>,
    /// Blocks start in order, so one before the last resident one has exited.
    started: u64,
    is_full: Option<bool>,
}

impl<'a> Absent<'a> {
    pub fn of(stopped: &'a StoppedKernel<'a>) -> Self {
        let kernel = &stopped.program.kernel;
        let blocks = stopped
            .state
            .blocks()
            .map(|it| it[0].id)
            .filter(|it| it.kernel == kernel.id);
        let resident: BTreeSet<_> = blocks.map(|it| it.block.rank_in(kernel.grid)).collect();
        let is_full = is_full(stopped);
        let started = match is_full {
            Some(false) => kernel.grid.volume(),
            _ => resident.last().map_or(0, |last| last + 1),
        };
        Self {
            stopped,
            resident,
            started,
            is_full,
        }
    }

    pub fn are_held_back(&self) -> bool {
        self.started < self.stopped.program.kernel.grid.volume() && self.is_full == Some(true)
    }

    pub fn have_exited(&self) -> bool {
        self.started > self.resident.len() as u64 || self.odd_warps().is_some()
    }

    /// The warps that one block has lost. Where several have lost some, that is the kernel's design.
    fn odd_warps(&self) -> Option<(Dim3, Vec<u64>)> {
        let kernel = &self.stopped.program.kernel;
        let all = warps_in(kernel.block);
        let blocks = self.stopped.state.blocks();
        let mut short = blocks.filter(|it| it[0].id.kernel == kernel.id && it.len() < all as usize);
        let block = short
            .next()
            .filter(|_| short.next().is_none() && self.resident.len() > 1)?;
        let is_gone = |&warp: &u32| block.iter().all(|it| it.id.index != warp);
        Some((
            block[0].id.block,
            (0..all).filter(is_gone).map(u64::from).collect(),
        ))
    }

    pub fn sentences(&self) -> Vec<String> {
        let kernel = &self.stopped.program.kernel;
        let (all, count) = (kernel.grid.volume(), self.resident.len() as u64);
        let mut sentences = Vec::new();
        if self.started < all {
            let status = match self.is_full {
                Some(true) => "cannot start until one of them ends, because the GPU is full",
                _ => "have not started, or have exited",
            };
            sentences.push(format!(
                "Only {} of the {} are on the GPU. {} {status}.",
                thousands(count),
                counted(all, "block"),
                match self.started == count {
                    true => format!("The other {}", thousands(all - count)),
                    false => format!("The last {}", thousands(all - self.started)),
                },
            ));
        }
        let gone = (0..self.started)
            .filter(|it| !self.resident.contains(it))
            .take(MOST_LISTED);
        let gone: Vec<_> = gone.map(|it| Dim3::from_rank(it, kernel.grid)).collect();
        let name = match gone.len() {
            MOST_LISTED => counted(self.started - count, "block"),
            _ => blocks_name(&gone, kernel),
        };
        let exited = |name: &str, count| {
            capital(&format!(
                "{name} {} exited.",
                if count == 1 { "has" } else { "have" }
            ))
        };
        sentences.extend((!gone.is_empty()).then(|| exited(&name, gone.len())));
        sentences.extend(self.odd_warps().map(|(block, warps)| {
            let name = format!(
                "{} of {}",
                numbered("warp", &warps),
                blocks_name(&[block], kernel)
            );
            exited(&name, warps.len())
        }));
        sentences
    }
}

/// Whether another block finds no room. `None` where that is not known.
fn is_full(stopped: &StoppedKernel) -> Option<bool> {
    let (program, state) = (&stopped.program, &stopped.state);
    let kernel = &program.kernel;
    let gpu = state.gpus.iter().find(|it| it.id == kernel.device)?;
    let mut on_sm = HashMap::<u32, u64>::new();
    for block in state.blocks().filter(|it| it[0].id.slot.device == gpu.id) {
        *on_sm.entry(block[0].id.slot.sm).or_default() +=
            u64::from(block[0].id.kernel == kernel.id);
    }
    // Clusters leave some SMs unused.
    let spare = program.cluster.map_or(0, |_| gpu.sms as usize / 8);
    if on_sm.len() + spare < gpu.sms as usize {
        return Some(false);
    }
    let own = state.warps.iter().find(|it| it.id.kernel == kernel.id)?;
    let lane = 1 << own.live().trailing_zeros().min(31);
    let registers = program.source.registers_of(own.id, lane).ok();
    let registers =
        registers.and_then(|it| Some(it.lanes.into_values().next()?.general.len() as u32));
    let declared = || Some(program.static_shared_end()?.1 as u32 + program.dynamic_shared_bytes()?);
    let needs = BlockNeeds {
        size: kernel.block,
        // A debugger can list registers that the kernel does not have.
        registers_per_thread: registers.filter(|_| program.layout.shared_bytes.is_some()),
        shared_bytes: program.layout.shared_bytes.or_else(declared),
    };
    let limits = SmLimits::of(Version::of_architecture(&gpu.architecture)?)?;
    let room = Occupancy::of(needs, limits).blocks;
    on_sm.values().all(|&it| it >= room).then_some(true)
}
