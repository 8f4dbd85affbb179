//! The table of sections. They form a tree: each names its parent's table, and the row in it.

use std::collections::HashMap;
use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::{SHT_LOUSER, SHT_NOBITS, SHT_NULL, SHT_STRTAB, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader};

use super::damage::Damage;
use super::error::DumpError;
use super::header::{HEADER_BYTES, read_header};
use super::storage::Storage;

type Entry = SectionHeader64<LE>;

const ENTRY_BYTES: u64 = size_of::<Entry>() as u64;
/// A thread takes four, so this is about 30 full GPUs.
const MOST_SECTIONS: u64 = 1 << 24;
/// As many as stay in the processor's cache.
const ENTRIES_AT_ONCE: u64 = 2048;

/// The types of `cudacoredump.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// With managed memory.
    GlobalMemory,
    LocalMemory,
    SharedMemory,
    Registers,
    Image,
    ReturnAddresses,
    Devices,
    Contexts,
    Sms,
    Grids,
    Blocks,
    Warps,
    Lanes,
    Modules,
    Predicates,
    Parameters,
    UniformRegisters,
    UniformPredicates,
    ConstantBanks,
    Metadata,
    Strings,
    /// Not needed, or from a newer driver.
    Other,
    /// Its place in the file cannot be right.
    Lost,
}

impl Kind {
    fn of(entry: &Entry) -> Self {
        match entry.sh_type(LE).0.checked_sub(SHT_LOUSER) {
            Some(1 | 2) => Self::GlobalMemory,
            Some(3) => Self::LocalMemory,
            Some(4) => Self::SharedMemory,
            Some(5) => Self::Registers,
            Some(7) => Self::Image,
            Some(8) => Self::ReturnAddresses,
            Some(9) => Self::Devices,
            Some(10) => Self::Contexts,
            Some(11) => Self::Sms,
            Some(12) => Self::Grids,
            Some(13) => Self::Blocks,
            Some(14) => Self::Warps,
            Some(15) => Self::Lanes,
            Some(16) => Self::Modules,
            Some(17) => Self::Predicates,
            Some(18) => Self::Parameters,
            Some(19) => Self::UniformRegisters,
            Some(20) => Self::UniformPredicates,
            Some(21) => Self::ConstantBanks,
            Some(22) => Self::Metadata,
            None if entry.sh_type(LE) == SHT_STRTAB => Self::Strings,
            _ => Self::Other,
        }
    }

    /// The table whose rows have sections of this kind.
    fn parent(self) -> Option<Self> {
        use Kind::*;
        Some(match self {
            GlobalMemory | Devices | Metadata | Strings | Other | Lost => return None,
            Contexts | Grids | Sms => Devices,
            Modules => Contexts,
            Image => Modules,
            Parameters | ConstantBanks => Grids,
            Blocks => Sms,
            SharedMemory | Warps => Blocks,
            UniformRegisters | UniformPredicates | Lanes => Warps,
            Registers | Predicates | LocalMemory | ReturnAddresses => Lanes,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Section {
    pub offset: u64,
    pub size: u64,
    /// Of memory, on the GPU.
    pub address: u64,
    /// In the file's table, by which its children name it.
    index: u32,
    parent: u32,
    row: u32,
    /// 0 for one that is no table.
    pub row_bytes: u16,
    pub kind: Kind,
}

impl Section {
    fn end(&self) -> u64 {
        self.offset + self.size
    }
}

/// A place in [`Sections`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SectionId(u32);

pub struct Sections {
    all: Vec<Section>,
    /// For each parent, the runs of `all` that name it. A warp's lanes are one run.
    children: HashMap<u32, Vec<Range<u32>>>,
    /// The index of the table of the sections' own names.
    names: u32,
    is_truncated: bool,
}

impl std::ops::Index<SectionId> for Sections {
    type Output = Section;

    fn index(&self, id: SectionId) -> &Section {
        &self.all[id.0 as usize]
    }
}

impl Sections {
    pub fn read(storage: &Storage, damage: &mut Damage) -> Result<Self, DumpError> {
        let (start, stated, names) = find_table(storage)?;
        let count = stated.min((storage.length() - start) / ENTRY_BYTES);
        if count < stated {
            let (length, lost) = (storage.length(), stated - count);
            damage.note(format!(
                "its last {lost} of {stated} sections, since it is truncated after {length} bytes"
            ));
        }
        let table = start..start + count * ENTRY_BYTES;
        let mut all = Vec::new();
        let mut buffer = vec![0; (count.min(ENTRIES_AT_ONCE) * ENTRY_BYTES) as usize];
        for first in (1..count).step_by(ENTRIES_AT_ONCE as usize) {
            let bytes =
                &mut buffer[..((count - first).min(ENTRIES_AT_ONCE) * ENTRY_BYTES) as usize];
            storage.read_into(start + first * ENTRY_BYTES, bytes)?;
            let entries = object::pod::slice_from_all_bytes::<Entry>(bytes).unwrap_or_default();
            for (index, entry) in (first as u32..).zip(entries) {
                match read_entry(entry, index, storage.length(), &table) {
                    Some(section) => all.push(section),
                    None => damage.lose("the place of", "section"),
                }
            }
        }
        lose_overlapping(&mut all, damage);
        let (mut children, mut position) = (HashMap::<_, Vec<_>>::new(), 0);
        for run in all.chunk_by(|a, b| a.parent == b.parent) {
            let end = position + run.len() as u32;
            children
                .entry(run[0].parent)
                .or_default()
                .push(position..end);
            position = end;
        }
        let mut sections = Self {
            all,
            children,
            names,
            is_truncated: count < stated,
        };
        sections.lose_orphans(damage);
        Ok(sections)
    }

    pub fn is_truncated(&self) -> bool {
        self.is_truncated
    }

    pub fn iter(&self) -> impl Iterator<Item = &Section> {
        self.all.iter()
    }

    fn under(&self, parent: u32) -> impl Iterator<Item = SectionId> {
        let runs = self.children.get(&parent).into_iter().flatten();
        runs.flat_map(Range::clone).map(SectionId)
    }

    /// Those of a kind that have no parent.
    pub fn roots(&self, kind: Kind) -> impl Iterator<Item = SectionId> {
        let is_wanted = move |it: &Section| it.kind == kind && it.index != self.names;
        self.under(0).filter(move |&id| is_wanted(&self[id]))
    }

    /// For each of a table's rows, its section of each kind. Where two claim one place, neither
    /// can be trusted.
    pub fn children<const N: usize>(
        &self,
        table: SectionId,
        rows: usize,
        kinds: [Kind; N],
        damage: &mut Damage,
    ) -> Vec<[Option<SectionId>; N]> {
        let (mut found, mut contested) = (vec![[None; N]; rows], Vec::new());
        for id in self.under(self[table].index) {
            let Section { kind, row, .. } = self[id];
            let column = kinds.iter().position(|&wanted| wanted == kind);
            match (found.get_mut(row as usize), column) {
                (Some(slots), Some(column)) => {
                    if slots[column].replace(id).is_some() {
                        contested.push((row as usize, column));
                    }
                }
                (_, None) => {}
                (None, _) => damage.lose("the owner of", "section"),
            }
        }
        for (row, column) in contested {
            found[row][column] = None;
            damage.lose("the owner of", "section");
        }
        found
    }

    /// Gives up those whose parent is not the kind of table that it must be.
    fn lose_orphans(&mut self, damage: &mut Damage) {
        for (&parent, runs) in &self.children {
            let found = self.all.binary_search_by_key(&parent, |it| it.index);
            let kind = (parent != 0).then(|| found.map_or(Kind::Lost, |at| self.all[at].kind));
            for at in runs.iter().flat_map(Range::clone) {
                let section = &mut self.all[at as usize];
                if !matches!(section.kind, Kind::Other | Kind::Lost)
                    && section.kind.parent() != kind
                {
                    section.kind = Kind::Lost;
                    damage.lose("the owner of", "section");
                }
            }
        }
    }
}

/// The table's offset, its stated length, and the index of its names. The driver writes it last.
fn find_table(storage: &Storage) -> Result<(u64, u64, u32), DumpError> {
    let head = storage.read(0, storage.length().min(HEADER_BYTES as u64))?;
    let header = read_header(&head)?;
    let start = header.e_shoff(LE);
    if start == 0 || start.saturating_add(ENTRY_BYTES) > storage.length() {
        return Err(DumpError::Truncated(storage.length()));
    }
    let first = storage.read(start, ENTRY_BYTES)?;
    let first = object::pod::from_bytes::<Entry>(&first).ok();
    let is_table = |first: &Entry| {
        first.sh_type(LE) == SHT_NULL && u64::from(header.e_shentsize(LE)) == ENTRY_BYTES
    };
    let (first, _) = (first.filter(|(first, _)| is_table(first))).ok_or(DumpError::Damaged(
        "its table of sections is not where its header says",
    ))?;
    // Numbers that do not fit the header's 16 bits are in the first entry.
    let count = match header.e_shnum(LE) {
        0 => first.sh_size(LE),
        count => count.into(),
    };
    let names = match header.e_shstrndx(LE).0 {
        u16::MAX => first.sh_link(LE),
        index => index.into(),
    };
    match count {
        0..=MOST_SECTIONS => Ok((start, count, names)),
        _ => Err(DumpError::TooManySections(count)),
    }
}

fn read_entry(entry: &Entry, index: u32, file_bytes: u64, table: &Range<u64>) -> Option<Section> {
    let (offset, kind) = (entry.sh_offset(LE), entry.sh_type(LE));
    let size = if kind == SHT_NOBITS {
        0
    } else {
        entry.sh_size(LE)
    };
    let end = offset.checked_add(size)?;
    let is_inside = offset >= HEADER_BYTES as u64
        && end <= file_bytes
        && (end <= table.start || offset >= table.end);
    (kind != SHT_NULL && (is_inside || size == 0)).then(|| Section {
        offset: offset.min(file_bytes),
        size,
        address: entry.sh_addr(LE),
        index,
        parent: entry.sh_link(LE),
        row: entry.sh_info(LE),
        row_bytes: entry.sh_entsize(LE).try_into().unwrap_or(0),
        kind: Kind::of(entry),
    })
}

/// Of two sections that share bytes, one would give the other's values. The driver writes them
/// back to back, so one that still meets both its neighbours is the innocent one.
fn lose_overlapping(all: &mut [Section], damage: &mut Damage) {
    if all.is_sorted_by(|a, b| a.end() <= b.offset) {
        return;
    }
    let mut order: Vec<_> = (0..all.len()).filter(|&at| all[at].size != 0).collect();
    order.sort_by_key(|&at| all[at].offset);
    let (mut overlapping, mut furthest) = (Vec::new(), None::<usize>);
    for at in order {
        if let Some(earlier) = furthest.filter(|&earlier| all[earlier].end() > all[at].offset) {
            overlapping.extend([earlier, at]);
        }
        furthest = furthest
            .filter(|&earlier| all[earlier].end() >= all[at].end())
            .or(Some(at));
    }
    for at in overlapping {
        let before = at
            .checked_sub(1)
            .map_or(HEADER_BYTES as u64, |before| all[before].end());
        let is_in_line = before == all[at].offset
            && all
                .get(at + 1)
                .is_some_and(|next| next.offset == all[at].end());
        if !is_in_line && all[at].kind != Kind::Lost {
            all[at].kind = Kind::Lost;
            damage.lose("the place of", "section");
        }
    }
}
