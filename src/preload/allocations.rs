//! The allocations: live ones in slots that nothing overwrites, freed ones in a ring.

use super::file::RecordFile;
use super::format::{BLOCK_WORDS, Region, allocation, gap, kind};
use super::map::Map;

pub type Allocation = [u64; allocation::WORDS];
/// A serial, a time and stacks.
pub type Moment = [u64; 3];

const SLOT_WORDS: usize = 1 + allocation::WORDS;

pub struct Allocations {
    /// Slots by base. One that is being freed is left out, as another thread may get its address.
    slots: Map<usize>,
    /// Each empty slot holds the next one in its second word.
    empty: usize,
}

impl Allocations {
    pub fn new(file: &mut RecordFile) -> Self {
        let (slots, empty) = (Map::new(), 0);
        let mut allocations = Self { slots, empty };
        allocations.add_slots(file);
        allocations
    }

    fn add_slots(&mut self, file: &mut RecordFile) {
        if let Some(block) = file.new_block(Region::Live) {
            for index in (0..(BLOCK_WORDS - 1) / SLOT_WORDS).rev() {
                self.vacate(file, block * BLOCK_WORDS + 1 + index * SLOT_WORDS);
            }
        }
    }

    fn vacate(&mut self, file: &mut RecordFile, slot: usize) {
        file.publish(slot, 0);
        file.publish(slot + 1, self.empty as u64);
        self.empty = slot;
    }

    pub fn add(&mut self, file: &mut RecordFile, new: &Allocation) {
        // It went in a way that was not seen, as with its pool.
        if let Some((slot, _)) = self.detach(file, new[allocation::BASE]) {
            self.retire(file, slot, [new[0], new[1], 0]);
        }
        if self.empty == 0 {
            self.add_slots(file);
        }
        let slot = self.empty;
        if slot == 0 || !self.slots.insert(new[allocation::BASE], slot) {
            return file.note(gap::LOST_ALLOCATION);
        }
        self.empty = file.slice(slot + 1, 1)[0] as usize;
        file.write(slot, kind::ALLOCATION, new, &[]);
    }

    /// Begins a free, which [`Self::retire`] completes and [`Self::attach`] takes back.
    pub fn detach(&mut self, file: &mut RecordFile, base: u64) -> Option<(usize, Allocation)> {
        let slot = self.slots.remove(base)?;
        Some((slot, read(file, slot)))
    }

    pub fn attach(&mut self, file: &mut RecordFile, slot: usize) {
        self.slots.insert(read(file, slot)[allocation::BASE], slot);
    }

    pub fn retire(&mut self, file: &mut RecordFile, slot: usize, freed: Moment) {
        let mut old = read(file, slot);
        old[allocation::FREED..][..3].copy_from_slice(&freed);
        file.append(Region::Frees, kind::ALLOCATION, &old, &[]);
        self.vacate(file, slot);
    }

    pub fn retire_all(
        &mut self,
        file: &mut RecordFile,
        freed: Moment,
        is_gone: impl Fn(&Allocation) -> bool,
    ) {
        let mut cursor = 0;
        while let Some((base, slot)) =
            (self.slots).find(&mut cursor, |_, slot| is_gone(&read(file, slot)))
        {
            self.slots.remove(base);
            self.retire(file, slot, freed);
        }
    }
}

fn read(file: &mut RecordFile, slot: usize) -> Allocation {
    let words = file.slice(slot + 1, allocation::WORDS);
    core::array::from_fn(|index| words[index])
}
