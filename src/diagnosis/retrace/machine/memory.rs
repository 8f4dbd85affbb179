//! Memory as one block sees it: its own stores, over what the GPU holds now.

use rustc_hash::FxHashMap;

use super::trace::Writer;
use super::value::{Value, mark};
use crate::diagnosis::retrace::program::{PAGE, Page, Program, word_at};
use crate::model::{AccessSpace, WARP_SIZE};

/// About 200 MiB.
const MOST_WORDS: usize = 1 << 22;
const RECENT_PAGES: usize = 256;
const SEVERAL_WARPS: u8 = u8::MAX;

/// An aligned word. A local one's address has the thread's rank in its upper half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Word {
    space: u8,
    number: u64,
}

impl Word {
    pub fn at(space: AccessSpace, address: u64, rank: u32) -> Self {
        let owner = match space {
            AccessSpace::Local => u64::from(rank) << 32,
            _ => 0,
        };
        Self {
            space: space as u8,
            number: (address | owner) / 4,
        }
    }

    pub fn address(self) -> u64 {
        self.number * 4
    }
}

/// Why a load cannot be trusted. That only shows at a later store, so it takes a second run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spoil {
    /// What the GPU holds now may be what the block stored after it had read the word.
    Overwritten,
    /// One warp read it and another wrote it, with no barrier between them.
    Raced,
}

pub type Spoiled = FxHashMap<Word, Spoil>;

#[derive(Clone, Copy, Default)]
struct Cell {
    bits: u32,
    /// Masks of bits.
    written: u32,
    unknown: u32,
    marks: u8,
    writer: Option<Writer>,
    written_at: u32,
    /// Between which barriers it was last read, and by which warp.
    read_in: Option<(u32, u8)>,
    was_read_from_gpu: bool,
}

/// A piece of one word.
#[derive(Clone, Copy)]
pub struct Location {
    pub space: AccessSpace,
    pub address: u64,
    pub bytes: u32,
}

impl Location {
    fn shift(self) -> u32 {
        self.address as u32 % 4 * 8
    }

    fn mask(self) -> u32 {
        u32::MAX >> (32 - 8 * self.bytes.min(4)) << self.shift()
    }
}

#[derive(Default)]
pub struct Memory {
    /// Counts instructions.
    pub now: u32,
    /// When the block last passed a barrier.
    pub barrier_at: u32,
    /// What was stored before these times is no longer known.
    pub shared_since: u32,
    pub global_since: u32,
    /// What this run has found.
    pub spoiled: Spoiled,
    cells: FxHashMap<Word, Cell>,
    pages: Vec<Option<(u64, Page)>>,
}

impl Memory {
    pub fn clear(&mut self) {
        (
            self.now,
            self.barrier_at,
            self.shared_since,
            self.global_since,
        ) = (0, 0, 0, 0);
        self.spoiled.clear();
        self.cells.clear();
    }

    pub fn is_full(&self) -> bool {
        self.cells.len() > MOST_WORDS
    }

    pub fn forget_shared(&mut self) {
        self.shared_since = self.shared_since.max(self.now + 1);
    }

    /// For writes that can land at any time.
    pub fn give_up_shared(&mut self) {
        self.shared_since = u32::MAX;
    }

    /// The words of global memory that the block wrote, with what it left there.
    pub fn stores(&self) -> impl Iterator<Item = (Word, Option<u32>)> {
        let is_global = |word: &Word| word.space == AccessSpace::Global as u8;
        let written =
            (self.cells.iter()).filter(move |(word, it)| is_global(word) && it.written != 0);
        written.map(|(&word, it)| {
            (
                word,
                (it.written & !it.unknown == u32::MAX).then_some(it.bits),
            )
        })
    }

    /// The words that it took from global memory as that is now.
    pub fn loads(&self) -> impl Iterator<Item = Word> {
        let loaded = self.cells.iter().filter(|(_, cell)| cell.was_read_from_gpu);
        loaded.map(|(&word, _)| word)
    }

    pub fn page(&mut self, program: &Program, address: u64) -> &Page {
        let number = address / PAGE;
        self.pages.resize(RECENT_PAGES, None);
        let recent = &mut self.pages[number as usize % RECENT_PAGES];
        recent.take_if(|(cached, _)| *cached != number);
        &recent
            .get_or_insert_with(|| (number, program.page(address)))
            .1
    }

    /// The bytes at `at`, in the low bits. What was stored before `since` is unknown.
    pub fn load(
        &mut self,
        program: &Program,
        at: Location,
        rank: u32,
        since: u32,
    ) -> (Value, Option<Writer>) {
        let (mask, warp) = (at.mask(), (rank / WARP_SIZE) as u8);
        let cell = self
            .cells
            .entry(Word::at(at.space, at.address, rank))
            .or_default();
        cell.read_in = match cell.read_in {
            Some((when, by)) if when == self.barrier_at && by != warp => {
                Some((when, SEVERAL_WARPS))
            }
            _ => Some((self.barrier_at, warp)),
        };
        let from_gpu = mask & !cell.written;
        cell.was_read_from_gpu |= from_gpu != 0 && at.space == AccessSpace::Global;
        let cell = *cell;
        let writer = cell.writer.filter(|_| mask & cell.written != 0);
        let is_stale = writer.is_some_and(|writer| {
            let is_foreign = writer.rank / WARP_SIZE != rank / WARP_SIZE;
            cell.written_at < since || (is_foreign && cell.written_at > self.barrier_at)
        });
        if is_stale || mask & cell.unknown != 0 {
            return (Value::UNKNOWN, writer);
        }
        let mut value = Value {
            bits: cell.bits & cell.written,
            marks: cell.marks,
        };
        if from_gpu != 0 {
            let page = (at.space == AccessSpace::Global).then(|| self.page(program, at.address));
            let Some(Page::Bytes(bytes)) = page else {
                return (Value::UNKNOWN, None);
            };
            value.bits |= word_at(bytes, (at.address % PAGE) as usize & !3) & from_gpu;
            value.marks |= mark::LOADED;
        }
        value.bits = (value.bits & mask) >> at.shift();
        (value, writer)
    }

    pub fn store(&mut self, at: Location, value: Value, writer: Writer, since: u32) {
        let word = Word::at(at.space, at.address, writer.rank);
        let (mask, warp) = (at.mask(), writer.rank / WARP_SIZE);
        let bits = value.bits << at.shift() & mask;
        let cell = self.cells.entry(word).or_default();
        let is_raced = (cell.read_in)
            .is_some_and(|(when, by)| when == self.barrier_at && u32::from(by) != warp);
        if is_raced {
            self.spoiled.insert(word, Spoil::Raced);
        } else if cell.was_read_from_gpu {
            self.spoiled.entry(word).or_insert(Spoil::Overwritten);
        }
        // Of two stores in no order, either can win.
        let is_unordered = cell
            .writer
            .is_some_and(|other| match other.rank / WARP_SIZE == warp {
                true => cell.written_at == self.now && other.rank != writer.rank,
                false => cell.written_at > self.barrier_at,
            });
        let differs = ((cell.bits ^ bits) | cell.unknown) & cell.written & mask != 0;
        if cell.written_at < since {
            cell.unknown = cell.written;
        }
        cell.unknown &= !mask;
        if value.known().is_none() || (is_unordered && differs) {
            cell.unknown |= mask;
        }
        cell.marks = value.marks & !mark::UNKNOWN | if mask == u32::MAX { 0 } else { cell.marks };
        cell.bits = cell.bits & !mask | bits;
        cell.written |= mask;
        (cell.writer, cell.written_at) = (Some(writer), self.now);
    }
}
