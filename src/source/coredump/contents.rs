//! An open dump: its bytes, its tables, and what it has lost.

use std::path::Path;

use super::damage::Damage;
use super::error::DumpError;
use super::sections::{Kind, Section, SectionId, Sections};
use super::storage::Storage;
use super::tables::Tables;
use super::walk::read_tables;
use crate::host::Cancel;
use crate::source::{SourceError, SourceResult};

const LARGEST_BANK: u64 = 64 << 10;
const LARGEST_REGISTER_FILE: u64 = 4 << 10;

pub struct Contents {
    pub storage: Storage,
    pub sections: Sections,
    pub tables: Tables,
    /// Global and managed memory, by address. No two overlap.
    pub pages: Vec<SectionId>,
    pub losses: Vec<String>,
}

impl Contents {
    pub fn open(path: &Path, cancel: &Cancel, progress: &dyn Fn(u64)) -> Result<Self, DumpError> {
        let (storage, mut damage) = (Storage::open(path, cancel, progress)?, Damage::default());
        let sections = Sections::read(&storage, &mut damage)?;
        let tables = read_tables(&storage, &sections, &mut damage);
        let pages = pages_of(&sections, &mut damage);
        let losses = damage.into_losses();
        if !storage.is_unchanged() {
            return Err(DumpError::Damaged("it is still being written"));
        }
        let tables = match tables {
            // With nothing of the GPU left, it would pass for the dump of an idle one.
            Ok(it) if losses.is_empty() || !it.warps.is_empty() || !it.sm_exceptions.is_empty() => {
                it
            }
            _ if sections.is_truncated() => return Err(DumpError::Truncated(storage.length())),
            Ok(_) => return Err(DumpError::Damaged("none of its threads can be read")),
            Err(error) => return Err(error),
        };
        Ok(Self {
            storage,
            sections,
            tables,
            pages,
            losses,
        })
    }

    /// Why something is not there. In a damaged dump, that proves nothing.
    pub fn absent(&self, reason: SourceError) -> SourceError {
        match self.losses.is_empty() {
            true => reason,
            false => SourceError::Unavailable("the dump is damaged, and may have lost it".into()),
        }
    }

    pub fn not_resident(&self, what: &str) -> SourceError {
        let reason = format!("that {what} was not on the GPU when the dump was taken");
        self.absent(SourceError::Unavailable(reason))
    }

    /// A whole section of registers or predicates. Empty if it is missing.
    pub fn words(&self, id: Option<SectionId>) -> SourceResult<Vec<u32>> {
        let section = id.map(|id| &self.sections[id]);
        let Some(section) = section.filter(|it| it.size <= LARGEST_REGISTER_FILE) else {
            return Ok(Vec::new());
        };
        let bytes = self
            .storage
            .read(section.offset, section.size)
            .map_err(unreadable)?;
        Ok(bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word))
            .collect())
    }
}

pub fn unreadable(error: std::io::Error) -> SourceError {
    SourceError::Unavailable(format!("the dump cannot be read: {error}"))
}

fn pages_of(sections: &Sections, damage: &mut Damage) -> Vec<SectionId> {
    let end = |it: &Section| it.address.checked_add(it.size).filter(|_| it.address != 0);
    let pages = sections.roots(Kind::GlobalMemory);
    let mut pages: Vec<_> = pages.filter(|&id| sections[id].size != 0).collect();
    pages.sort_by_key(|&id| (sections[id].address, std::cmp::Reverse(sections[id].size)));
    let mut kept: Vec<SectionId> = Vec::with_capacity(pages.len());
    let mut reached = 0;
    for id in pages {
        let page = &sections[id];
        match end(page) {
            Some(end) if page.address >= reached => {
                kept.push(id);
                reached = end;
            }
            // Kernels share constant banks, which a dump without memory saves for each of them.
            Some(end) if end <= reached && page.size <= LARGEST_BANK => {}
            end => {
                damage.lose("the address of", "memory range");
                if end.is_some() {
                    kept.pop_if(|&mut last| {
                        sections[last].address + sections[last].size > page.address
                    });
                }
            }
        }
    }
    kept
}
