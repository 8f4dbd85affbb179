//! Where a process's code differs from the files that it came from.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};

use procfs::process::{MMPermissions, MMapPath, MemoryMap, MemoryPageFlags, PageInfo, Process};

/// x86's `int3`.
const BREAKPOINT: u8 = 0xcc;

#[derive(Clone)]
pub struct Patches {
    pid: u32,
    /// With the pid, it tells this process from a later one.
    start_time: u64,
    pub is_stopped: bool,
    /// By address: the byte in memory, and the file's if that can still be read.
    bytes: BTreeMap<u64, (u8, Option<u8>)>,
}

impl Patches {
    pub fn of(pid: u32) -> io::Result<Self> {
        let process = Process::new(pid as i32).map_err(io::Error::other)?;
        let memory = process.mem().map_err(io::Error::other)?;
        let mut pages = process.pagemap().map_err(io::Error::other)?;
        let size = procfs::page_size();
        let mut bytes = BTreeMap::new();
        for map in process.maps().map_err(io::Error::other)? {
            if map.inode == 0
                || !(map.perms).contains(MMPermissions::EXECUTE | MMPermissions::PRIVATE)
            {
                continue;
            }
            let (start, end) = map.address;
            let infos = pages.get_range_info((start / size) as usize..(end / size) as usize);
            let infos = (0..)
                .step_by(size as usize)
                .zip(infos.map_err(io::Error::other)?);
            for (offset, _) in infos.filter(|(_, info)| was_written(info)) {
                let mut now = vec![0; size as usize];
                memory.read_exact_at(&mut now, start + offset)?;
                let original = read_page(pid, &map, offset, size);
                for (index, &byte) in now.iter().enumerate() {
                    let original = original.as_ref().map(|page| page[index]);
                    if original.map_or(byte == BREAKPOINT, |it| it != byte) {
                        bytes.insert(start + offset + index as u64, (byte, original));
                    }
                }
            }
        }
        let stat = process.stat().map_err(io::Error::other)?;
        Ok(Self {
            pid,
            start_time: stat.starttime,
            is_stopped: stat.state == 'T',
            bytes,
        })
    }

    /// For a process whose code is taken to have been that of its files.
    pub fn cleared(mut self) -> Self {
        self.bytes.clear();
        self
    }

    pub fn is_alive(&self) -> bool {
        let stat = Process::new(self.pid as i32).and_then(|it| it.stat());
        stat.is_ok_and(|it| it.starttime == self.start_time && it.state != 'Z')
    }

    /// Gives each breakpoint that has appeared since `self` its byte back, and lists them.
    pub fn remove_later_breakpoints(&self) -> io::Result<Vec<u64>> {
        let now = Self::of(self.pid)?;
        if now.start_time != self.start_time {
            return Err(io::ErrorKind::NotFound.into());
        }
        let memory = File::options()
            .write(true)
            .open(format!("/proc/{}/mem", self.pid))?;
        let original = |address: &u64| {
            let before = self.bytes.get(address).map(|it| it.0);
            before.or(now.bytes.get(address)?.1)
        };
        let changes = now
            .bytes
            .iter()
            .filter(|(address, it)| original(address) != Some(it.0));
        let (breakpoints, others): (Vec<_>, Vec<_>) =
            changes.partition(|(_, it)| it.0 == BREAKPOINT);
        let page = |address: u64| address / procfs::page_size();
        let (mut removed, mut unproven) = (Vec::new(), None);
        for (&address, _) in breakpoints {
            // A debugger writes nothing else, so such a page is the program's own work.
            let is_rewritten = others.iter().any(|it| page(*it.0) == page(address));
            match original(&address).filter(|_| !is_rewritten) {
                Some(original) => {
                    memory.write_all_at(&[original], address)?;
                    removed.push(address);
                }
                None => unproven = Some(address),
            }
        }
        match unproven {
            Some(address) => Err(io::Error::other(format!(
                "nothing proves what the code at {address:#x} was"
            ))),
            None => Ok(removed),
        }
    }
}

/// Writing to a file's page gives the process a copy of its own.
fn was_written(page: &PageInfo) -> bool {
    match page {
        PageInfo::MemoryPage(flags) => {
            flags.contains(MemoryPageFlags::PRESENT) && !flags.contains(MemoryPageFlags::FILE)
        }
        PageInfo::SwapPage(_) => true,
    }
}

/// Only from the very file that is mapped: a rebuild may have put another at its path.
fn read_page(pid: u32, map: &MemoryMap, offset: u64, size: u64) -> Option<Vec<u8>> {
    let MMapPath::Path(path) = &map.pathname else {
        return None;
    };
    let (start, end) = map.address;
    let paths = [
        format!("/proc/{pid}/map_files/{start:x}-{end:x}"),
        format!("/proc/{pid}/root{}", path.to_str()?),
        format!("/proc/{pid}/exe"),
    ];
    let mut files = paths.iter().filter_map(|path| File::open(path).ok());
    let file = files.find(|file| file.metadata().is_ok_and(|it| it.ino() == map.inode))?;
    // Past the file's end a page holds zeros.
    let mut page = vec![0; size as usize];
    file.read_at(&mut page, map.offset + offset).ok()?;
    Some(page)
}
