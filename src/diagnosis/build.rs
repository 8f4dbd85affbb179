//! How an executable was built, from its bytes.

use object::{Object, ObjectSection};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Build {
    pub has_host_lines: bool,
    pub images: Vec<DeviceImage>,
}

/// One translation unit's device code, for one architecture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceImage {
    /// PTX, which the driver compiles for the GPU, or else machine code.
    pub is_ptx: bool,
    /// 90 for `sm_90`.
    pub architecture: u32,
    /// As `sm_90a` is: it runs on that architecture alone.
    pub is_specific: bool,
    pub debug_info: DebugInfo,
    /// The source files that nvcc named, which it does only with `-G` or `-lineinfo`.
    pub sources: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DebugInfo {
    None,
    /// `-lineinfo`
    Lines,
    /// `-G`
    Full,
}

impl DeviceImage {
    pub fn runs_on(&self, gpu: u32) -> bool {
        match (self.is_specific, self.is_ptx) {
            (true, _) => self.architecture == gpu,
            (false, true) => self.architecture <= gpu,
            (false, false) => self.architecture <= gpu && self.architecture / 10 == gpu / 10,
        }
    }
}

impl Build {
    /// `None` for what is no ELF file, or holds device code in a form that is not known here.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let file = object::File::parse(bytes).ok()?;
        let images = match file.section_by_name(".nv_fatbin") {
            Some(section) => images(section.data().ok()?)?,
            None => Vec::new(),
        };
        let has_host_lines = [".debug_line", ".zdebug_line", ".gnu_debuglink"]
            .iter()
            .any(|name| file.section_by_name(name).is_some());
        Some(Self {
            has_host_lines,
            images,
        })
    }
}

/// The section is a row of containers, each a row of images with a header before each.
///
/// The layout is undocumented: the fields below were matched against what cuobjdump prints.
fn images(mut section: &[u8]) -> Option<Vec<DeviceImage>> {
    const MAGIC: usize = 0xba55_ed50;
    const PTX: usize = 1;
    const MACHINE_CODE: usize = 2;
    const DEBUG: usize = 0x2;
    const SPECIFIC: usize = 0x10_0000;
    let mut images = Vec::new();
    while let Some(start) = section.iter().position(|&byte| byte != 0) {
        section = &section[start..];
        if field(section, 0, 4)? != MAGIC {
            return None;
        }
        let (_, rest) = section.split_at_checked(field(section, 6, 2)?.max(16))?;
        let mut entries;
        (entries, section) = rest.split_at_checked(field(section, 8, 8)?)?;
        while !entries.is_empty() {
            let (header, rest) = entries.split_at_checked(field(entries, 4, 4)?)?;
            entries = rest.get(field(header, 8, 8)?..)?;
            let (kind, flags) = (field(header, 0, 2)?, field(header, 40, 4)?);
            let sources = header
                .get(field(header, 32, 4)?..)?
                .get(..field(header, 36, 4)?)?;
            if kind == PTX || kind == MACHINE_CODE {
                images.push(DeviceImage {
                    is_ptx: kind == PTX,
                    architecture: field(header, 28, 4)? as u32,
                    is_specific: flags & SPECIFIC != 0,
                    debug_info: match (flags & DEBUG, sources) {
                        (1.., _) => DebugInfo::Full,
                        (0, []) => DebugInfo::None,
                        (0, _) => DebugInfo::Lines,
                    },
                    sources: String::from_utf8_lossy(sources).trim().to_owned(),
                });
            }
        }
    }
    Some(images)
}

/// A little-endian number.
fn field(bytes: &[u8], offset: usize, size: usize) -> Option<usize> {
    let digits = bytes.get(offset..offset + size)?.iter().rev();
    Some(digits.fold(0, |value, &byte| value << 8 | usize::from(byte)))
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    /// The `.nv_fatbin` sections of four builds of a one-line `t.cu` by nvcc 13.0, end to end:
    /// `-G -arch=sm_90`; `-lineinfo -arch=sm_90`; compressed `sm_80`; and `-G` for `sm_90a`,
    /// `sm_100f` and `compute_75`.
    fn sections() -> Vec<u8> {
        let packed = include_bytes!("../../tests/fixtures/fatbins.bin.xz");
        let mut bytes = Vec::new();
        lzma_rust2::XzReader::new(&packed[..], false)
            .read_to_end(&mut bytes)
            .unwrap();
        bytes
    }

    #[test]
    fn headers_tell_the_architecture_and_the_flags() {
        let mut found: Vec<_> = (images(&sections()).unwrap().iter())
            .map(|image| {
                let gpus = [75, 86, 90, 103, 120]
                    .into_iter()
                    .filter(|&gpu| image.runs_on(gpu));
                format!(
                    "{:?} {} {:?}",
                    image.debug_info,
                    image.sources,
                    gpus.collect::<Vec<_>>()
                )
            })
            .collect();
        found.sort();
        found.dedup();
        let expected = [
            "Full t.cu [103]",
            "Full t.cu [75, 86, 90, 103, 120]",
            "Full t.cu [90, 103, 120]",
            "Full t.cu [90]",
            "Lines t.cu [90, 103, 120]",
            "Lines t.cu [90]",
            "None  [86]",
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_damaged_section_gives_no_facts() {
        let bytes = sections();
        assert_eq!(images(&bytes[..bytes.len() - 9]), None);
        assert_eq!(images(&bytes[1..]), None);
        assert_eq!(Build::read(b"#!/bin/sh\n"), None);
    }
}
