//! Programs and libraries: their unwinding tables and their names, read once for all ranks.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::fs::File;
use std::ops::{Deref, Range};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use framehop::ExplicitModuleSectionInfo;
use memmap2::{Mmap, MmapMut};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};

use crate::host::lock;
use crate::model::SourceLine;
use crate::text::{demangle, without_signature};

/// A function and its line. Those that were inlined at an address come before their caller.
pub type Named = (Option<String>, Option<SourceLine>);

/// By device and inode.
#[derive(Default)]
pub struct Files(Mutex<HashMap<(u64, u64), Arc<CodeFile>>>);

impl Files {
    pub(super) fn open(&self, path: &Path) -> Option<Arc<CodeFile>> {
        // Opening a device could disturb it.
        let info = path.metadata().ok().filter(|it| it.is_file())?;
        let key = (info.dev(), info.ino());
        if let Some(known) = lock(&self.0).get(&key) {
            return Some(known.clone());
        }
        let file = File::open(path).ok()?;
        // SAFETY: a process runs this file. Whoever truncates it ends that process as well.
        let bytes = unsafe { Mmap::map(&file) }.ok()?;
        let file = CodeFile::new(bytes, Some(file));
        Some(lock(&self.0).entry(key).or_insert(file).clone())
    }
}

pub struct CodeFile {
    bytes: Mmap,
    /// If it has debug information. Its path leads through a process, which may end.
    file: Option<File>,
    names: Mutex<Names>,
}

#[derive(Default)]
struct Names {
    known: HashMap<u64, Vec<Named>>,
    /// Loaded at the first question.
    debug_info: Option<Option<addr2line::Loader>>,
}

/// A part of a file.
#[derive(Clone)]
pub struct Section(Arc<CodeFile>, Range<usize>);

impl Deref for Section {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.0.bytes.get(self.1.clone()).unwrap_or_default()
    }
}

impl CodeFile {
    fn new(bytes: Mmap, file: Option<File>) -> Arc<Self> {
        let has_debug_info = |it: ElfFile64| it.section_by_name(".debug_info").is_some();
        let file = file.filter(|_| ElfFile64::parse(&*bytes).is_ok_and(has_debug_info));
        let names = Mutex::default();
        Arc::new(Self { bytes, file, names })
    }

    /// For the vDSO, which has no file.
    pub fn from_memory(bytes: &[u8]) -> Option<Arc<Self>> {
        let mut copy = MmapMut::map_anon(bytes.len()).ok()?;
        copy.copy_from_slice(bytes);
        Some(Self::new(copy.make_read_only().ok()?, None))
    }

    fn elf(&self) -> Option<ElfFile64<'_>> {
        ElfFile64::parse(&*self.bytes).ok()
    }

    /// The address that the file itself gives to the byte at `offset`.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        self.elf()?.segments().find_map(|segment| {
            let (start, length) = segment.file_range();
            let inside = offset.checked_sub(start).filter(|it| *it < length)?;
            segment.address().checked_add(inside)
        })
    }

    /// The address of its first byte.
    pub fn first_address(&self) -> Option<u64> {
        self.address_of(0)
    }

    /// Where a variable is, if this file exports it.
    pub fn exported(&self, name: &str) -> Option<u64> {
        let elf = self.elf()?;
        let mut symbols = elf.dynamic_symbols().filter(ObjectSymbol::is_definition);
        Some(symbols.find(|it| it.name() == Ok(name))?.address())
    }

    pub fn unwinding_tables(self: &Arc<Self>) -> Option<ExplicitModuleSectionInfo<Section>> {
        let elf = self.elf()?;
        let addresses = |name| {
            let section = elf.section_by_name(name)?;
            Some(section.address()..section.address().checked_add(section.size())?)
        };
        let bytes = |name| {
            let (start, length) = elf.section_by_name(name)?.file_range()?;
            let range = start as usize..start.checked_add(length)? as usize;
            Some(Section(self.clone(), range))
        };
        Some(ExplicitModuleSectionInfo {
            base_svma: self.first_address()?,
            text_svma: addresses(".text"),
            text: None,
            stubs_svma: None,
            stub_helper_svma: None,
            got_svma: addresses(".got"),
            unwind_info: None,
            eh_frame_svma: addresses(".eh_frame"),
            eh_frame: bytes(".eh_frame"),
            eh_frame_hdr_svma: addresses(".eh_frame_hdr"),
            eh_frame_hdr: bytes(".eh_frame_hdr"),
            debug_frame: None,
            text_segment_svma: None,
            text_segment: None,
        })
    }

    /// Never empty.
    pub fn name(&self, address: u64) -> Vec<Named> {
        let Names { known, debug_info } = &mut *lock(&self.names);
        let find = || {
            let debug_info = debug_info.get_or_insert_with(|| {
                let descriptor = self.file.as_ref()?.as_raw_fd();
                addr2line::Loader::new(format!("/proc/self/fd/{descriptor}")).ok()
            });
            let mut calls = Vec::from_iter(debug_info.iter().flat_map(|it| inlined(it, address)));
            // The symbol has the name that callers use: `read`, not `__GI___libc_read`.
            let (function, line) = calls.pop().unwrap_or_default();
            calls.push((self.symbol(address).or(function), line));
            calls
        };
        known.entry(address).or_insert_with(find).clone()
    }

    /// Only one that covers the address: in a stripped library the nearest is another function.
    fn symbol(&self, address: u64) -> Option<String> {
        let elf = self.elf()?;
        let covering = (elf.dynamic_symbols().chain(elf.symbols())).filter(|it| {
            address.wrapping_sub(it.address()) < it.size() && it.kind() == SymbolKind::Text
        });
        let names = covering.filter_map(|it| it.name().ok()?.split('@').next());
        let plainest = names.min_by_key(|name| (name.starts_with('_'), name.len(), *name))?;
        // GCC's copies are `solve.isra.0` and `solve.cold`.
        Some(readable(
            plainest.split('.').next().filter(|it| !it.is_empty())?,
        ))
    }
}

fn inlined(debug_info: &addr2line::Loader, address: u64) -> Vec<Named> {
    let Ok(mut frames) = debug_info.find_frames(address) else {
        return Vec::new();
    };
    let name = |frame: addr2line::Frame<_>| {
        let function = (frame.function).and_then(|it| Some(readable(&it.raw_name().ok()?)));
        let line = frame.location.and_then(|it| {
            Some(SourceLine {
                file: it.file?.into(),
                line: it.line.filter(|line| *line > 0)?,
            })
        });
        (function, line)
    };
    Vec::from_iter(std::iter::from_fn(|| frames.next().ok()?).map(name))
}

fn readable(symbol: &str) -> String {
    without_signature(&demangle(symbol)).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_outlast_the_path_that_a_file_was_opened_by() {
        let folder = tempfile::TempDir::new().unwrap();
        std::fs::write(folder.path().join("a.c"), "\nint main() { return 0; }").unwrap();
        let mut build = std::process::Command::new("cc");
        build.args(["-g", "a.c"]).current_dir(folder.path());
        assert!(build.status().unwrap().success());
        let file = Files::default().open(&folder.path().join("a.out")).unwrap();
        drop(folder);
        let elf = file.elf().unwrap();
        let named = file.name(elf.symbol_by_name("main").unwrap().address());
        assert_eq!(named[0].1.as_ref().map(|it| it.line), Some(2));
    }
}
