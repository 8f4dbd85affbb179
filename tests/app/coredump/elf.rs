//! A dump taken apart into its sections, to be altered and put together again.

use object::LittleEndian as LE;
use object::elf::{FileHeader64, SHT_LOUSER};
use object::read::elf::{FileHeader, SectionHeader};

/// The size of the file's header, and of each section's.
pub const ENTRY: usize = 64;

/// A section's type, by its number in `cudacoredump.h`.
pub const fn kind(number: u32) -> u32 {
    SHT_LOUSER + number
}

#[derive(Clone, Default)]
pub struct Section {
    pub name: u32,
    pub kind: u32,
    pub address: u64,
    pub link: u32,
    pub info: u32,
    pub row_bytes: usize,
    pub data: Vec<u8>,
}

#[derive(Clone)]
pub struct Elf {
    header: Vec<u8>,
    /// The first is empty, and the last holds the names.
    pub sections: Vec<Section>,
}

impl Elf {
    pub fn parse(bytes: &[u8]) -> Self {
        let header = FileHeader64::<LE>::parse(bytes).unwrap();
        let entries = header.section_headers(LE, bytes).unwrap().iter();
        let sections = entries.map(|entry| Section {
            name: entry.sh_name(LE),
            kind: entry.sh_type(LE).0,
            address: entry.sh_addr(LE),
            link: entry.sh_link(LE),
            info: entry.sh_info(LE),
            row_bytes: entry.sh_entsize(LE) as usize,
            data: entry.data(LE, bytes).unwrap().to_vec(),
        });
        Self {
            header: bytes[..ENTRY].to_vec(),
            sections: sections.collect(),
        }
    }

    pub fn of_kind(&mut self, number: u32) -> impl Iterator<Item = &mut Section> {
        (self.sections.iter_mut()).filter(move |section| section.kind == kind(number))
    }

    /// Keeps the sections that `order` lists, in that order.
    pub fn reorder(&mut self, order: &[usize]) {
        let mut place = vec![0; self.sections.len()];
        for (new, &old) in (0..).zip(order) {
            place[old] = new;
        }
        let moved = |&old: &usize| Section {
            link: place[self.sections[old].link as usize],
            ..self.sections[old].clone()
        };
        self.sections = order.iter().map(moved).collect();
    }

    pub fn retain(&mut self, keep: impl Fn(&Section) -> bool) {
        let kept = (0..self.sections.len()).filter(|&index| keep(&self.sections[index]));
        self.reorder(&kept.collect::<Vec<_>>());
    }

    /// Adds sections before the names. Links among them count from the number that `make` is given.
    pub fn add(&mut self, make: impl FnOnce(u32) -> Vec<Section>) {
        let names = self.sections.pop().unwrap();
        let added = make(self.sections.len() as u32);
        self.sections.extend(added.into_iter().chain([names]));
    }

    /// Laid out as the driver does it: the data back to back, and then the table.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut bytes, mut table) = (self.header.clone(), Vec::new());
        let count = self.sections.len();
        let is_extended = count >= 0xff00;
        for (index, section) in self.sections.iter().enumerate() {
            let (offset, size, link) = match index {
                0 if is_extended => (0, count, count as u32 - 1),
                0 => (0, 0, 0),
                _ => (bytes.len(), section.data.len(), section.link),
            };
            let pair = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
            let fields = [
                pair(section.name, section.kind),
                0,
                section.address,
                offset as u64,
                size as u64,
                pair(link, section.info),
                0,
                section.row_bytes as u64,
            ];
            table.extend_from_slice(fields.map(u64::to_le_bytes).as_flattened());
            bytes.extend_from_slice(&section.data);
        }
        let counts = match is_extended {
            true => [0, u16::MAX],
            false => [count as u16, count as u16 - 1],
        };
        let start = bytes.len() as u64;
        bytes[0x28..0x30].copy_from_slice(&start.to_le_bytes());
        bytes[0x3c..ENTRY].copy_from_slice(counts.map(u16::to_le_bytes).as_flattened());
        bytes.extend_from_slice(&table);
        bytes
    }
}
