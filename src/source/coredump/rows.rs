//! The rows of a table. They grow with the driver, so a field past a row's end is unknown.

use super::sections::{Kind, Section};
use super::storage::Storage;
use crate::model::Dim3;

/// Far past any real table, and little enough to hold in memory.
pub const LARGEST_TABLE: u64 = 16 << 20;

pub struct Table {
    bytes: Vec<u8>,
    row_bytes: usize,
}

impl Table {
    /// `None` if it cannot be read, or is not made of whole rows.
    pub fn read(storage: &Storage, section: &Section) -> Option<Self> {
        // The first driver's.
        let shortest = match section.kind {
            Kind::Grids => 104,
            Kind::Devices => 72,
            Kind::Lanes => 48,
            Kind::Contexts => 40,
            Kind::Warps | Kind::Metadata => 28,
            Kind::Blocks | Kind::ReturnAddresses => 20,
            Kind::ConstantBanks => 16,
            Kind::Modules => 8,
            _ => 4,
        };
        let row_bytes = usize::from(section.row_bytes).max(shortest);
        let is_whole = usize::from(section.row_bytes) == row_bytes
            && section.size.is_multiple_of(row_bytes as u64);
        if section.size > LARGEST_TABLE || !(is_whole || section.size == 0) {
            return None;
        }
        let bytes = storage.read(section.offset, section.size).ok()?;
        Some(Self { bytes, row_bytes })
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.bytes.chunks_exact(self.row_bytes).map(Row)
    }
}

/// Fields are given by their offsets in the structs of `cudacoredump.h`.
#[derive(Clone, Copy)]
pub struct Row<'a>(&'a [u8]);

impl Row<'_> {
    pub fn u32(self, at: usize) -> Option<u32> {
        Some(u32::from_le_bytes(*self.0.get(at..)?.first_chunk()?))
    }

    pub fn u64(self, at: usize) -> Option<u64> {
        Some(u64::from_le_bytes(*self.0.get(at..)?.first_chunk()?))
    }

    pub fn dim3(self, at: usize) -> Option<Dim3> {
        Some(Dim3::new(
            self.u32(at)?,
            self.u32(at + 4)?,
            self.u32(at + 8)?,
        ))
    }
}
