//! What all runs of one kernel share: its code, its lines, and the memory read so far.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustc_hash::FxHashMap;

use super::code::Code;
use super::location::Location;
use crate::diagnosis::hang::lines::{first_try, twin_barrier};
use crate::diagnosis::hang::statements::statement_start;
use crate::diagnosis::retrace::machine::Thread;
use crate::diagnosis::retrace::program::{Program, word_at};
use crate::model::{
    AddressSpace, Dim3, Frame, GpuState, Kernel, LAUNCH_SIZE_BYTES, SourceLine, WARP_SIZE,
    grid_in_bank, is_library,
};
use crate::source::{GpuSource, SourceResult};

/// A read can cost a round trip, and a word's neighbours are often wanted next.
const CHUNK: u64 = 64;

pub type SourceText<'a> = &'a dyn Fn(&Path) -> Option<String>;
type Chunks = FxHashMap<(AddressSpace, u64, u64), Option<Vec<u8>>>;

pub struct StoppedKernel<'a> {
    pub program: Program,
    pub state: Arc<GpuState>,
    pub cancelled: &'a AtomicBool,
    pub source_text: SourceText<'a>,
    files: RefCell<FxHashMap<PathBuf, Option<Rc<str>>>>,
    /// Stand-ins for the lanes that a shuffle finds absent.
    pub spare_threads: RefCell<Vec<Thread>>,
    /// By every address that was asked for.
    code: RefCell<FxHashMap<u64, Option<Rc<Code>>>>,
    frames: RefCell<FxHashMap<u64, Rc<[Frame]>>>,
    chunks: RefCell<Chunks>,
}

impl<'a> StoppedKernel<'a> {
    pub fn new(
        source: Arc<dyn GpuSource>,
        kernel: u64,
        source_text: SourceText<'a>,
        cancelled: &'a AtomicBool,
    ) -> SourceResult<Self> {
        let mut program = Program::new(source, kernel)?;
        let Kernel { grid, block, .. } = program.kernel;
        if grid.volume() == 1 {
            let bank = program.source.read(
                AddressSpace::Constant { kernel, bank: 0 },
                0,
                LAUNCH_SIZE_BYTES,
            );
            program.kernel.grid = bank
                .ok()
                .and_then(|it| grid_in_bank(&it, block))
                .unwrap_or(grid);
        }
        let spare = (0..WARP_SIZE).map(|rank| Thread::new(rank, Dim3::new(WARP_SIZE, 1, 1)));
        Ok(Self {
            state: program.source.state()?,
            program,
            cancelled,
            source_text,
            files: RefCell::default(),
            spare_threads: RefCell::new(spare.collect()),
            code: RefCell::default(),
            frames: RefCell::default(),
            chunks: RefCell::default(),
        })
    }

    /// The function around an address, and the instruction's index in it.
    pub fn locate(&self, pc: u64) -> Option<(Rc<Code>, usize)> {
        let mut all = self.code.borrow_mut();
        if !all.contains_key(&pc) {
            let code = self.program.function_at(pc).map(|function| {
                let first = all.entry(function.start).or_default();
                (first.get_or_insert_with(|| Rc::new(Code::new(function)))).clone()
            });
            all.insert(pc, code);
        }
        let code = all.get(&pc)?.clone()?;
        let index = code.function.index_of(pc)?;
        Some((code, index))
    }

    /// Whether a thread can arrive at a barrier without waiting there.
    pub fn has_passers(&self) -> bool {
        let entry = self.locate(self.program.entry.start);
        entry.is_none_or(|(code, _)| code.has_passers)
    }

    /// The calls that lead to a location, inlined or not, innermost first.
    pub fn frames(&self, location: &Location) -> Vec<Frame> {
        let Program { source, kernel, .. } = &self.program;
        // A call can be the last instruction of its line.
        let callers = location.calls.iter().rev().map(|it| it.saturating_sub(1));
        let (mut known, mut frames) = (self.frames.borrow_mut(), Vec::new());
        for pc in std::iter::once(location.pc).chain(callers) {
            let read = || {
                let lines = |pc| source.lines(kernel.id, pc).unwrap_or_default();
                let twin = self.locate(pc).and_then(|(code, index)| {
                    let all = &code.function.instructions;
                    let places = |at: usize| {
                        Vec::from_iter(lines(all[at].address).into_iter().map(|it| it.source))
                    };
                    Some(
                        all[first_try(all, index).or_else(|| twin_barrier(all, index, places))?]
                            .address,
                    )
                });
                let mut frames = lines(twin.unwrap_or(pc));
                for line in frames
                    .iter_mut()
                    .filter_map(|it| it.source.as_mut())
                    .filter(|it| !is_library(it))
                {
                    line.line = self
                        .file(line)
                        .map_or(line.line, |text| statement_start(&text, line.line));
                }
                frames.into()
            };
            frames.extend_from_slice(known.entry(pc).or_insert_with(read));
        }
        frames
    }

    pub fn file(&self, line: &SourceLine) -> Option<Rc<str>> {
        let mut files = self.files.borrow_mut();
        let read = || (self.source_text)(&line.file).map(Rc::from);
        files.entry(line.file.clone()).or_insert_with(read).clone()
    }

    /// An aligned word, as the GPU holds it.
    pub fn word(&self, space: AddressSpace, address: u64) -> Option<u32> {
        let mut chunks = self.chunks.borrow_mut();
        // The last chunk of a memory can be cut short.
        [CHUNK, 4].into_iter().find_map(|size| {
            let start = address / size * size;
            let read = || self.program.source.read(space, start, size as usize).ok();
            let bytes = chunks.entry((space, start, size)).or_insert_with(read);
            Some(word_at(bytes.as_ref()?, (address - start) as usize))
        })
    }
}
