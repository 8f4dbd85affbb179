//! A process's memory, and the walk from a copy of its stack to the calls.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use framehop::{
    CacheNative, FrameAddress, MayAllocateDuringUnwind, Module, UnwindRegsNative, Unwinder,
    UnwinderNative,
};
use procfs::FromRead;
use procfs::process::{MMPermissions, MMapPath, MemoryMap, MemoryMaps};

use super::files::{CodeFile, Files, Named, Section};
use super::python::is_interpreter;
use super::thread::Registers;
use crate::model::{FrameCode, HostFrame};
use crate::text::file_name;

const MOST_FRAMES: usize = 512;
const MOST_STACK_BYTES: u64 = 16 << 20;
/// A function that calls no other keeps its variables below the stack pointer.
const RED_ZONE: u64 = 128;
const DELETED: &str = " (deleted)";

pub struct StackCopy {
    start: u64,
    bytes: Vec<u8>,
}

/// A file as this process has it mapped.
#[derive(Clone)]
struct Mapped {
    file: Arc<CodeFile>,
    /// What is added to the file's own addresses.
    shift: u64,
}

pub struct Space<'a> {
    folder: PathBuf,
    memory: File,
    maps: Vec<MemoryMap>,
    program: PathBuf,
    files: &'a Files,
    /// By the index of their mapping. Only those that a stack has passed through are opened.
    mapped: HashMap<usize, Option<Mapped>>,
    unwinder: UnwinderNative<Section, MayAllocateDuringUnwind>,
}

impl<'a> Space<'a> {
    pub fn open(pid: u32, files: &'a Files) -> io::Result<Self> {
        let folder = PathBuf::from(format!("/proc/{pid}"));
        let memory = File::open(folder.join("mem"))?;
        let maps = std::fs::read(folder.join("maps"))?;
        let maps = MemoryMaps::from_read(String::from_utf8_lossy(&maps).as_bytes());
        Ok(Self {
            maps: maps.map_err(io::Error::other)?.0,
            program: folder.join("exe").read_link()?,
            mapped: HashMap::new(),
            unwinder: UnwinderNative::new(),
            folder,
            memory,
            files,
        })
    }

    fn paths(&self) -> impl Iterator<Item = (&MemoryMap, &Path)> {
        self.maps.iter().filter_map(|map| match &map.pathname {
            MMapPath::Path(path) => Some((map, path.as_path())),
            _ => None,
        })
    }

    pub fn has_python(&self) -> bool {
        self.paths().any(|(_, path)| is_interpreter(&name_of(path)))
    }

    /// As much as is there.
    pub fn read(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let count = self.memory.read_at(&mut bytes, address)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    /// Where a variable of the C library is. A program that names it has the copy that counts.
    pub fn libc_variable(&self, name: &str) -> Option<u64> {
        let first = |is_it: &dyn Fn(&Path) -> bool| {
            let (map, _) = self
                .paths()
                .find(|(map, path)| map.offset == 0 && is_it(path))?;
            let file = self.file_of(map)?;
            let offset = file.exported(name)?.checked_sub(file.first_address()?)?;
            map.address.0.checked_add(offset)
        };
        let is_libc = |path: &Path| {
            ["libc.so", "libc-2."]
                .iter()
                .any(|it| name_of(path).starts_with(it))
        };
        first(&|path| path == self.program).or_else(|| first(&is_libc))
    }

    fn index_of(&self, address: u64) -> Option<usize> {
        let index = self.maps.partition_point(|it| it.address.1 <= address);
        (self.maps.get(index)?.address.0 <= address).then_some(index)
    }

    pub fn copy_stack(&self, sp: u64) -> io::Result<StackCopy> {
        // The stack may have grown below its mapping since the list was read.
        let above = self.maps.iter().find(|it| it.address.1 > sp);
        let length = above
            .map_or(0, |it| it.address.1 - sp)
            .min(MOST_STACK_BYTES);
        let from = |start: u64| {
            let bytes = self.read(start, (length + sp - start) as usize)?;
            Ok(StackCopy { start, bytes })
        };
        from(sp.saturating_sub(RED_ZONE)).or_else(|_: io::Error| from(sp))
    }

    fn file_of(&self, map: &MemoryMap) -> Option<Arc<CodeFile>> {
        let (start, end) = map.address;
        let path = match &map.pathname {
            MMapPath::Vdso => {
                return CodeFile::from_memory(&self.read(start, (end - start) as usize).ok()?);
            }
            // These two reach a file that was rebuilt since. The second needs root.
            MMapPath::Path(path) if *path == self.program => "exe".into(),
            MMapPath::Path(path) if path.to_string_lossy().ends_with(DELETED) => {
                format!("map_files/{start:x}-{end:x}").into()
            }
            // It may be in a container.
            MMapPath::Path(path) if self.folder.join("root").exists() => {
                Path::new("root").join(path.strip_prefix("/").ok()?)
            }
            MMapPath::Path(path) => path.clone(),
            _ => return None,
        };
        self.files.open(&self.folder.join(path))
    }

    fn mapped(&mut self, index: usize, address: u64) -> Option<Mapped> {
        if let Some(known) = self.mapped.get(&index) {
            return known.clone();
        }
        let map = &self.maps[index];
        let (start, end) = map.address;
        let mapped = self.file_of(map).and_then(|file| {
            let shift = address.wrapping_sub(file.address_of(address - start + map.offset)?);
            let tables = file.unwinding_tables()?;
            let base = tables.base_svma.wrapping_add(shift);
            (self.unwinder).add_module(Module::new(String::new(), start..end, base, tables));
            Some(Mapped { file, shift })
        });
        self.mapped.insert(index, mapped.clone());
        mapped
    }

    /// Innermost first. It ends early where the code has no unwinding table.
    pub fn unwind(&mut self, registers: Registers, stack: &StackCopy) -> Vec<HostFrame> {
        let mut read = |address: u64| {
            let offset = usize::try_from(address.wrapping_sub(stack.start)).map_err(drop)?;
            let word = stack.bytes.get(offset..).and_then(<[u8]>::first_chunk);
            word.copied().map(u64::from_le_bytes).ok_or(())
        };
        let mut cache = CacheNative::<MayAllocateDuringUnwind>::new();
        let (mut state, mut calls) = (unwind_registers(registers), Vec::new());
        let mut frame = Some(FrameAddress::from_instruction_pointer(registers.pc));
        while let Some(at) = frame.filter(|_| calls.len() < MOST_FRAMES)
            && let address = at.address_for_lookup()
            && let Some(index) = self.index_of(address)
            && self.maps[index].perms.contains(MMPermissions::EXECUTE)
        {
            calls.extend(self.calls_at(index, address));
            let caller = (self.unwinder).unwind_frame(at, &mut state, &mut cache, &mut read);
            frame = caller
                .ok()
                .flatten()
                .and_then(FrameAddress::from_return_address);
        }
        calls
    }

    fn calls_at(&mut self, index: usize, address: u64) -> Vec<HostFrame> {
        let mapped = self.mapped(index, address);
        let map = &self.maps[index];
        let offset = address - map.address.0 + map.offset;
        let code = match &map.pathname {
            MMapPath::Path(path) if *path == self.program && !is_interpreter(&name_of(path)) => {
                FrameCode::Program(offset)
            }
            MMapPath::Path(path) => FrameCode::Library(name_of(path), offset),
            MMapPath::Vdso => FrameCode::Library("linux-vdso.so".to_owned(), offset),
            _ => FrameCode::Other,
        };
        let names = mapped.map(|it| it.file.name(address.wrapping_sub(it.shift)));
        // Some builds of Python have lines in their own modules, which are not the user's.
        let is_pythons = matches!(&map.pathname, MMapPath::Path(path) if path.parent().is_some_and(|it| it.ends_with("lib-dynload")));
        let call = |(function, source): Named| HostFrame {
            function,
            source: source.filter(|_| !is_pythons),
            code: code.clone(),
        };
        Vec::from_iter(names.unwrap_or(vec![(None, None)]).into_iter().map(call))
    }
}

fn name_of(path: &Path) -> String {
    file_name(path).trim_end_matches(DELETED).to_owned()
}

#[cfg(target_arch = "x86_64")]
fn unwind_registers(registers: Registers) -> UnwindRegsNative {
    UnwindRegsNative::new(registers.pc, registers.sp, registers.fp)
}

#[cfg(target_arch = "aarch64")]
fn unwind_registers(registers: Registers) -> UnwindRegsNative {
    // Linux gives a process 48 bits. Above them a return address may be signed.
    let mask = framehop::aarch64::PtrAuthMask(u64::MAX >> 16);
    UnwindRegsNative::new_with_ptr_auth_mask(mask, registers.lr, registers.sp, registers.fp)
}
