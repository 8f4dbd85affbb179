//! Functions, stacks, and what only the cubin tells: parameters, and calls inlined in optimized code.
//!
//! `frame view` followed by `up`, and `info scope`, would give those calls, but crash cuda-gdb.

use std::path::PathBuf;
use std::sync::Arc;

use super::GdbSource;
use crate::host::lock;
use crate::model::{Frame, GpuThread, Instruction, KernelLayout, Place, is_library};
use crate::source::cubin::Cubin;
use crate::source::gdb::error::Error;
use crate::source::gdb::frames::read_frame;
use crate::source::gdb::mi;
use crate::source::gdb::queries::Disassemble;
use crate::source::gdb::query::{Answer, Query};
use crate::source::{Optional, SourceError, SourceResult};

const MOST_FRAMES: usize = 64;
const LARGEST_CUBIN: u64 = 256 << 20;
const CUBINS_KEPT: usize = 8;

fn unavailable(cause: impl ToString) -> SourceError {
    SourceError::Unavailable(cause.to_string())
}

impl GdbSource {
    /// Code outlives its threads, and can then be asked for from anywhere.
    fn place_for_code(&self, kernel: u64) -> SourceResult<Place> {
        let own = self.place_in(|warp| warp.id.kernel == kernel).optional()?;
        Ok(own.unwrap_or(self.reported.at_frame(0)))
    }

    pub(super) fn disassemble(&self, kernel: u64, pc: u64) -> SourceResult<Arc<[Instruction]>> {
        let holds = |code: &[Instruction]| code.binary_search_by_key(&pc, |it| it.address).is_ok();
        // Held throughout: a second asker waits for the first, and not for nvdisasm again.
        let mut functions = lock(&self.functions);
        if let Some((_, code)) = (functions.iter()).find(|(of, code)| *of == kernel && holds(code))
        {
            return Ok(code.clone());
        }
        let place = self.place_for_code(kernel)?;
        let code: Arc<[_]> = self
            .ask(async move |gdb| Disassemble(pc).run(gdb, place).await)?
            .into();
        if code.first().is_none_or(|first| first.offset != Some(0)) {
            return Err(unavailable("The debugger knows no function there."));
        }
        functions.push((kernel, code.clone()));
        Ok(code)
    }

    pub(super) fn cubin_at(&self, kernel: u64, pc: u64) -> SourceResult<Arc<Cubin>> {
        if let Some(cubin) = lock(&self.places).get(&(kernel, pc)) {
            return Ok(cubin.clone());
        }
        let place = self.place_for_code(kernel)?;
        let command = mi::console(&format!("info symbol {pc:#x}"));
        let ask =
            self.start(async move |gdb| Ok((gdb.at(place, command).await?, gdb.host.clone())));
        let (reply, host) = Self::wait(ask)?;
        // `fill(int*) + 384 in section .text._Z4fillPi of /tmp/cuda-dbg/7/session1/elf.o`
        let file = || {
            let (_, section) = reply.console.lines().next()?.split_once(" in section ")?;
            Some(PathBuf::from(section.split_once(" of ")?.1))
        };
        let file = file().ok_or_else(|| unavailable("The debugger knows no module there."))?;
        let mut cubins = lock(&self.channel.cubins);
        let cubin = match cubins.get(&file) {
            Some(cubin) => cubin.clone(),
            None => {
                let image = host.read(&file, LARGEST_CUBIN).map_err(unavailable)?;
                let cubin = Cubin::parse(image.into());
                Arc::new(cubin.ok_or_else(|| unavailable("The module is no ELF image."))?)
            }
        };
        if cubins.len() > CUBINS_KEPT {
            cubins.clear();
        }
        cubins.insert(file, cubin.clone());
        lock(&self.places).insert((kernel, pc), cubin.clone());
        Ok(cubin)
    }

    pub(super) fn find_layout(&self, kernel: u64) -> SourceResult<KernelLayout> {
        if let Some(layout) = lock(&self.layouts).get(&kernel) {
            return Ok(layout.clone());
        }
        let thread = self.place_in(|warp| warp.id.kernel == kernel)?.focus.gpu();
        let stack = Self::wait(self.start_stack(thread.ok_or(SourceError::Gone)?))?;
        let lost = || unavailable("The stack does not lead back to the kernel.");
        let pc = stack.last().ok_or_else(lost)?.address;
        let cubin = self.cubin_at(kernel, pc)?;
        // An optimized kernel holds the functions that it calls.
        let inner = cubin.function_at(pc).filter(|it| it.is_in_a_kernel);
        let (entry, _) = inner
            .and_then(|it| cubin.code_around(it))
            .ok_or_else(lost)?;
        let symbol = cubin.function_at(entry).ok_or_else(lost)?.symbol.clone();
        let layout = KernelLayout {
            entry,
            parameters_offset: cubin.parameters_offset(&symbol),
            parameters: cubin.parameters(&symbol),
            symbol,
            ..KernelLayout::default()
        };
        lock(&self.layouts).insert(kernel, layout.clone());
        Ok(layout)
    }

    pub(super) fn start_stack(&self, thread: GpuThread) -> Answer<Vec<Frame>> {
        let command = format!("-stack-list-frames 0 {}", MOST_FRAMES - 1);
        self.start(
            async move |gdb| match gdb.at(Self::top_of(thread), command).await {
                Err(Error::Refused(_)) => Ok(Vec::new()),
                reply => Ok(reply?.fields.items("stack").map(read_frame).collect()),
            },
        )
    }

    /// Only as far as the user's own code, which is all that anyone looks for.
    pub(super) fn with_inlined_calls(
        &self,
        kernel: u64,
        stack: Vec<Frame>,
    ) -> SourceResult<Vec<Frame>> {
        let mut all: Vec<Frame> = Vec::new();
        for frames in stack.chunk_by(|a, b| a.address == b.address) {
            let is_users = |frame: &Frame| frame.source.as_ref().is_some_and(|it| !is_library(it));
            let mut calls = Vec::new();
            if let [only] = frames
                && only.source.as_ref().is_some_and(is_library)
                && !all.iter().any(is_users)
            {
                // A caller's address is just past its call.
                let pc = only.address.saturating_sub((!all.is_empty()).into());
                let cubin = self.cubin_at(kernel, only.address).optional()?;
                calls.extend(cubin.iter().flat_map(|cubin| cubin.frames_at(pc)));
                calls.iter_mut().for_each(|it| it.address = only.address);
            }
            all.extend_from_slice(if calls.len() > 1 { &calls } else { frames });
        }
        Ok(all)
    }
}
