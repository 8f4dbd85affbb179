//! cuda-gdb as a [`GpuSource`]: each call sends work to the debugger's thread, and waits for it.

mod code;
mod exceptions;
mod memory;

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures_util::future::try_join;
use tokio::sync::mpsc::UnboundedSender;

use super::error::{Error, Result};
use super::focus::Gdb;
use super::grid::read_residents;
use super::queries::{RegisterNames, RegisterValues};
use super::query::{Answer, Query, Read};
use crate::host::lock;
use crate::model::{
    AddressSpace, Focus, Frame, GpuException, GpuState, GpuThread, Instruction, KernelLayout,
    LaneRegisters, MemoryRead, Place, Register, RegisterGroup, StopReason, Warp, WarpId,
    WarpRegisters, lanes_of,
};
use crate::source::cubin::Cubin;
use crate::source::{GpuSource, SourceError, SourceResult};

/// The way to one debugger's thread.
#[derive(Clone)]
pub struct Channel {
    pub reads: UnboundedSender<Read>,
    /// By the debugger's own copy of each, whose name is never used again.
    cubins: Arc<Mutex<HashMap<PathBuf, Arc<Cubin>>>>,
}

impl Channel {
    pub fn new(reads: UnboundedSender<Read>) -> Self {
        let cubins = Arc::default();
        Self { reads, cubins }
    }
}

pub struct GdbSource {
    channel: Channel,
    epoch: u64,
    reason: StopReason,
    /// The thread that the stop named.
    reported: Focus,
    state: Mutex<Option<SourceResult<Arc<GpuState>>>>,
    functions: Mutex<Vec<(u64, Arc<[Instruction]>)>>,
    /// By kernel and address.
    places: Mutex<HashMap<(u64, u64), Arc<Cubin>>>,
    layouts: Mutex<HashMap<u64, KernelLayout>>,
}

impl GdbSource {
    pub fn new(channel: Channel, epoch: u64, reason: StopReason, reported: Focus) -> Self {
        Self {
            channel,
            epoch,
            reason,
            reported,
            state: Mutex::default(),
            functions: Mutex::default(),
            places: Mutex::default(),
            layouts: Mutex::default(),
        }
    }

    /// What is started before any of it is waited for shares round trips.
    fn start<T: Send + 'static>(
        &self,
        work: impl AsyncFnOnce(&Gdb) -> Result<T> + Send + 'static,
    ) -> Answer<T> {
        let (read, answer) = Read::of(work, self.epoch, false);
        let _ = self.channel.reads.send(read);
        answer
    }

    fn wait<T>(answer: Answer<T>) -> SourceResult<T> {
        match answer.blocking_recv() {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(Error::Gone)) | Err(_) => Err(SourceError::Gone),
            Ok(Err(error)) => Err(SourceError::Unavailable(error.to_string())),
        }
    }

    fn ask<T: Send + 'static>(
        &self,
        work: impl AsyncFnOnce(&Gdb) -> Result<T> + Send + 'static,
    ) -> SourceResult<T> {
        Self::wait(self.start(work))
    }

    fn top_of(thread: GpuThread) -> Place {
        Focus::Gpu(thread).at_frame(0)
    }

    /// A thread of such a warp. The reported one, if it will do, has the focus already.
    fn place_in(&self, is_wanted: impl Fn(&Warp) -> bool) -> SourceResult<Place> {
        let state = self.state()?;
        let reported = self.reported.gpu();
        let is_fit = |&thread: &GpuThread| {
            (state.locate(thread)).is_some_and(|(warp, _)| is_wanted(&state.warps[warp]))
        };
        let other = || {
            let warp = state.warps.iter().find(|warp| is_wanted(warp))?;
            Some(warp.first_thread(warp.live()))
        };
        let thread = reported.filter(is_fit).or_else(other);
        let absent = || SourceError::Unavailable("None of its threads is on the GPU.".into());
        thread.map(Self::top_of).ok_or_else(absent)
    }
}

impl GpuSource for GdbSource {
    fn state(&self) -> SourceResult<Arc<GpuState>> {
        let read = async |gdb: &Gdb| match gdb.sees_gpu {
            true => read_residents(gdb).await.map(Arc::new),
            false => Err(Error::refused(
                "Plain gdb cannot see the GPU: this takes cuda-gdb.",
            )),
        };
        let mut known = lock(&self.state);
        // A typed command cuts reads short, and the stop goes on after it.
        known.take_if(|it| matches!(it, Err(SourceError::Gone)));
        known.get_or_insert_with(|| self.ask(read)).clone()
    }

    fn exceptions(&self) -> SourceResult<Vec<GpuException>> {
        match &self.reason {
            StopReason::Exception(name) => self.find_exceptions(name),
            _ => Ok(Vec::new()),
        }
    }

    fn layout(&self, kernel: u64) -> SourceResult<KernelLayout> {
        self.find_layout(kernel)
    }

    fn registers(&self, warp: WarpId) -> SourceResult<WarpRegisters> {
        self.registers_of(warp, u32::MAX)
    }

    fn registers_of(&self, warp: WarpId, lanes: u32) -> SourceResult<WarpRegisters> {
        let state = self.state()?;
        let found = state.locate(warp.thread(0));
        let live = found.map_or(0, |(index, _)| state.warps[index].live());
        let first = self.place_in(|it| it.id == warp)?;
        let names =
            self.ask(async move |gdb| RegisterNames { on_gpu: true }.run(gdb, first).await)?;
        // One unreadable register fails a batch, and some versions cannot read predicates.
        let start = |place, groups: [(RegisterGroup, &str); 2]| {
            let [numbers, predicates] = groups.map(|(group, stem)| {
                let all = names.get(&group).into_iter().flatten();
                let wanted = all.filter(|(_, name)| name.starts_with(stem)).cloned();
                (RegisterValues(wanted.collect()), stem.to_owned())
            });
            let read = async |gdb: &Gdb, place, (query, stem): (RegisterValues, String)| match query
                .0
                .is_empty()
            {
                true => Result::Ok(Vec::new()),
                false => Ok(by_number(&query.run(gdb, place).await?, &stem)),
            };
            self.start(async move |gdb| {
                let both = try_join(read(gdb, place, numbers), read(gdb, place, predicates));
                let (numbers, predicates) = both.await?;
                Ok((numbers, predicates.iter().map(|&it| it != 0).collect()))
            })
        };
        use RegisterGroup::{General, Predicates, Uniform};
        let uniform = start(first, [(Uniform, "UR"), (Uniform, "UP")]);
        let lanes: Vec<_> = lanes_of(live & lanes)
            .map(|lane| (lane, Self::top_of(warp.thread(lane))))
            .map(|(lane, place)| (lane, start(place, [(General, "R"), (Predicates, "P")])))
            .collect();
        let mut registers = WarpRegisters::default();
        (registers.uniform, registers.uniform_predicates) = Self::wait(uniform)?;
        for (lane, answer) in lanes {
            let (general, predicates) = Self::wait(answer)?;
            (registers.lanes).insert(
                lane,
                LaneRegisters {
                    general,
                    predicates,
                },
            );
        }
        Ok(registers)
    }

    fn stacks(&self, threads: &[GpuThread]) -> SourceResult<Vec<Vec<Frame>>> {
        let answers: Vec<_> = threads.iter().map(|&it| self.start_stack(it)).collect();
        let finish = |(thread, answer): (&GpuThread, _)| {
            self.with_inlined_calls(thread.kernel, Self::wait(answer)?)
        };
        threads.iter().zip(answers).map(finish).collect()
    }

    fn read(&self, space: AddressSpace, address: u64, length: usize) -> SourceResult<Vec<u8>> {
        Self::wait(self.start_read(space, address, length)?)?
    }

    fn read_many(&self, reads: &[MemoryRead]) -> Vec<SourceResult<Vec<u8>>> {
        let start = |it: &MemoryRead| self.start_read(it.space, it.address, it.length);
        let answers: Vec<_> = reads.iter().map(start).collect();
        answers.into_iter().map(|it| Self::wait(it?)?).collect()
    }

    fn mapped(&self) -> SourceResult<Vec<Range<u64>>> {
        let cause = "cuda-gdb cannot list the GPU's memory.";
        Err(SourceError::Unavailable(cause.into()))
    }

    fn code(&self, kernel: u64, address: u64) -> SourceResult<Arc<[Instruction]>> {
        self.disassemble(kernel, address)
    }

    fn image(&self, kernel: u64, address: u64) -> SourceResult<Arc<[u8]>> {
        Ok(self.cubin_at(kernel, address)?.image().clone())
    }

    fn lines(&self, kernel: u64, address: u64) -> SourceResult<Vec<Frame>> {
        Ok(self.cubin_at(kernel, address)?.lines_at(address))
    }
}

/// The values of `STEM0`, `STEM1` and so on, up to the first that is missing.
fn by_number(registers: &[Register], stem: &str) -> Vec<u32> {
    let value = |(number, register): (usize, &Register)| {
        let is_next = register.name.strip_prefix(stem)?.parse() == Ok(number);
        let value = super::mi::parse_address(register.value.as_ref().filter(|_| is_next)?)?;
        value.try_into().ok()
    };
    registers.iter().enumerate().map_while(value).collect()
}
