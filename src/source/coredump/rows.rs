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
        // The first driver's row, and far more rows than any GPU has.
        let (shortest, most_rows) = match section.kind {
            Kind::Devices => (72, 1024),
            Kind::Contexts => (40, 1024),
            Kind::Modules => (8, 65536),
            Kind::Grids => (104, 4096),
            Kind::ConstantBanks => (16, 256),
            Kind::Sms => (4, 4096),
            Kind::Blocks => (20, 256),
            Kind::Warps => (28, 256),
            Kind::Lanes => (48, 32),
            Kind::ReturnAddresses => (20, 65536),
            Kind::Metadata => (28, 1),
            _ => return None,
        };
        let stated = match section.kind {
            // It has one row, and does not say so.
            Kind::Metadata => section.size as usize,
            _ => section.row_bytes.into(),
        };
        let row_bytes = stated.max(shortest);
        let is_whole = stated == row_bytes && section.size.is_multiple_of(row_bytes as u64);
        let largest = LARGEST_TABLE.min((row_bytes as u64).saturating_mul(most_rows));
        if section.size > largest || !(is_whole || section.size == 0) {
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
