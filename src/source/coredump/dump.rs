//! A dump as a [`GpuSource`].

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::code::Code;
use super::contents::Contents;
use super::error::DumpError;
use super::memory::Memory;
use super::nvdisasm::Disassembler;
use super::{recorded, state};
use crate::host::Cancel;
use crate::model::{
    AddressSpace, DumpOrigin, Frame, GpuException, GpuState, GpuThread, Instruction, KernelLayout,
    LaneRegisters, RecordedLaunch, StopReason, WarpId, WarpRegisters,
};
use crate::source::{GpuSource, SourceError, SourceResult};

/// The eighth is `PT`, a constant.
const PREDICATES: usize = 7;

pub struct CoreDump {
    contents: Contents,
    code: Code,
    state: OnceLock<Arc<GpuState>>,
}

impl CoreDump {
    /// Opens a file of this machine, plain or compressed. `progress` hears how much is unpacked.
    pub fn open(
        path: &Path,
        disassembler: Disassembler,
        cancel: &Cancel,
        progress: &dyn Fn(u64),
    ) -> Result<Self, DumpError> {
        let contents = Contents::open(path, cancel, progress)?;
        Ok(Self {
            code: Code::new(&contents, disassembler),
            contents,
            state: OnceLock::new(),
        })
    }

    /// Why the dump was taken, and the thread to look at first. There is none where the faulting
    /// warp has exited, or no thread was on the GPU.
    pub fn stop(&self) -> (StopReason, Option<GpuThread>) {
        let exceptions = state::exceptions(&self.contents, &self.code);
        state::stop(&self.contents.tables, &exceptions)
    }

    /// The symbol of a kernel that has faulted and is no longer on the GPU, with its exception.
    pub fn lost_kernel(&self) -> Option<(String, GpuException)> {
        let (exception, _, function) = recorded::lost_kernel(&self.contents, &self.code)?;
        Some((function.symbol.clone(), exception))
    }

    /// Takes the flight recorder's word for what was mapped, and for the launch of that kernel, in
    /// place of any earlier word. Returns the kernel's id.
    pub fn set_recorded(
        &mut self,
        memory: Vec<Range<u64>>,
        launch: Option<&RecordedLaunch>,
    ) -> Option<u64> {
        let tables = &mut self.contents.tables;
        if (tables.grids.pop_if(|it| it.recorded_parameters.is_some())).is_some() {
            tables.kernels.pop();
        }
        (tables.recorded_memory, self.state) = (memory, OnceLock::new());
        let grid = recorded::grid(&self.contents, &self.code, launch?)?;
        let (kernel, tables) = (grid.kernel, &mut self.contents.tables);
        tables.kernels.push(tables.grids.len());
        tables.grids.push(grid);
        kernel
    }

    /// Whether the code at an address was built with `-G`, so that cuda-gdb can show variables.
    pub fn has_variables(&self, kernel: u64, address: u64) -> bool {
        (self.code.cubin_at(&self.contents, kernel, address)).is_ok_and(|it| it.has_variables())
    }

    /// Where cuda-gdb finds this very dump, for as long as it is open here.
    pub fn path_for_debugger(&self) -> Result<PathBuf, &'static str> {
        if !self.damage().is_empty() {
            return Err("cuda-gdb is not given a damaged dump.");
        }
        let changed = "The dump has changed on disk since it was opened. Open it again.";
        self.contents.storage.path_for_others().ok_or(changed)
    }

    /// An answer counts only if the file was the same to its end.
    fn checked<T>(&self, answer: SourceResult<T>) -> SourceResult<T> {
        match self.contents.storage.is_unchanged() {
            true => answer,
            false => Err(SourceError::Unavailable(
                "the dump has changed on disk since it was opened. Open it again".into(),
            )),
        }
    }

    fn memory(&self) -> Memory<'_> {
        Memory {
            dump: &self.contents,
            code: &self.code,
        }
    }

    fn read_registers(&self, id: WarpId, lanes: u32) -> SourceResult<WarpRegisters> {
        let dump = &self.contents;
        let warp = (dump.tables.warp(id.kernel, id.block, id.index))
            .ok_or_else(|| dump.not_resident("warp"))?;
        let predicates = |section| {
            let words = dump.words(section)?.into_iter().take(PREDICATES);
            SourceResult::Ok(words.map(|word| word != 0).collect())
        };
        let mut registers = WarpRegisters {
            uniform: dump.words(warp.uniform_registers)?,
            uniform_predicates: predicates(warp.uniform_predicates)?,
            ..WarpRegisters::default()
        };
        // After them comes `URZ`, a constant.
        if let Some(count) =
            (dump.tables.device(warp.id.slot.device)).and_then(|it| it.uniform_registers)
        {
            registers.uniform.truncate(count as usize);
        }
        for lane in warp.lanes.iter().filter(|it| lanes >> it.number & 1 == 1) {
            let own = LaneRegisters {
                general: dump.words(lane.registers)?,
                predicates: predicates(lane.predicates)?,
            };
            registers.lanes.insert(lane.number, own);
        }
        Ok(registers)
    }
}

impl GpuSource for CoreDump {
    fn damage(&self) -> &[String] {
        &self.contents.losses
    }

    fn state(&self) -> SourceResult<Arc<GpuState>> {
        if let Some(state) = self.state.get() {
            return Ok(state.clone());
        }
        let state = self.checked(Ok(state::state(&self.contents, &self.code)))?;
        Ok(self.state.get_or_init(|| Arc::new(state)).clone())
    }

    fn exceptions(&self) -> SourceResult<Vec<GpuException>> {
        self.checked(Ok(state::exceptions(&self.contents, &self.code)))
    }

    fn layout(&self, kernel: u64) -> SourceResult<KernelLayout> {
        let dump = &self.contents;
        let grid = dump
            .tables
            .grid(kernel)
            .ok_or_else(|| dump.not_resident("kernel"))?;
        let mut layout = KernelLayout {
            entry: grid.entry,
            parameters_offset: grid.parameters_offset,
            shared_window: grid.shared_window,
            local_window: grid.local_window,
            shared_bytes: grid.shared_bytes,
            ..KernelLayout::default()
        };
        if let Ok(cubin) = self.code.cubin_at(dump, kernel, grid.entry)
            && let Some(function) = cubin.function_at(grid.entry)
        {
            layout.symbol = function.symbol.clone();
            layout.parameters = cubin.parameters(&function.symbol);
            layout.parameters_offset =
                (grid.parameters_offset).or(cubin.parameters_offset(&function.symbol));
        }
        self.checked(Ok(layout))
    }

    fn registers(&self, warp: WarpId) -> SourceResult<WarpRegisters> {
        self.registers_of(warp, u32::MAX)
    }

    fn registers_of(&self, warp: WarpId, lanes: u32) -> SourceResult<WarpRegisters> {
        self.checked(self.read_registers(warp, lanes))
    }

    fn origin(&self) -> Option<DumpOrigin> {
        let tables = &self.contents.tables;
        let (seconds, origin) = (tables.written?, tables.origin.clone());
        Some(DumpOrigin { seconds, ..origin })
    }

    fn stacks(&self, threads: &[GpuThread]) -> SourceResult<Vec<Vec<Frame>>> {
        let stack = |&thread: &GpuThread| {
            let lane = self.contents.tables.lane(thread);
            lane.map_or_else(Vec::new, |lane| {
                self.code.stack(&self.contents, thread.kernel, lane)
            })
        };
        self.checked(Ok(threads.iter().map(stack).collect()))
    }

    fn read(&self, space: AddressSpace, address: u64, length: usize) -> SourceResult<Vec<u8>> {
        self.checked(self.memory().read(space, address, length))
    }

    fn mapped(&self) -> SourceResult<Vec<Range<u64>>> {
        self.memory().mapped()
    }

    fn code(&self, kernel: u64, address: u64) -> SourceResult<Arc<[Instruction]>> {
        self.checked(self.code.listing(&self.contents, kernel, address))
    }

    fn image(&self, kernel: u64, address: u64) -> SourceResult<Arc<[u8]>> {
        let cubin = self.code.cubin_at(&self.contents, kernel, address);
        self.checked(cubin.map(|cubin| cubin.image().clone()))
    }

    fn lines(&self, kernel: u64, address: u64) -> SourceResult<Vec<Frame>> {
        let cubin = self.code.cubin_at(&self.contents, kernel, address);
        self.checked(cubin.map(|cubin| cubin.lines_at(address)))
    }
}
