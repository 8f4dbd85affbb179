//! A dump's bytes, wherever they are.
//!
//! Reads are positioned, not mapped: a mapped file that shrinks ends the process with SIGBUS.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use super::error::DumpError;
use super::packing::{PAGE_BYTES, Packing, set_length, write_page};
use crate::host::Cancel;

/// 64 MiB. A packed dump with more that is not zeros goes to a temporary file.
const MOST_PAGES_IN_MEMORY: usize = 1024;

pub struct Storage {
    file: File,
    when_opened: Metadata,
    length: u64,
    bytes: Bytes,
}

enum Bytes {
    Plain,
    /// It has no name, so nothing is left of it however the process ends.
    Temporary(File),
    /// By offset. The pages that are left out are zeros.
    Pages(BTreeMap<u64, Box<[u8]>>),
}

impl Storage {
    pub fn open(path: &Path, cancel: &Cancel, progress: &dyn Fn(u64)) -> Result<Self, DumpError> {
        // Opening a pipe, such as the one that requests a dump, would wait for a writer.
        let flags = (OFlags::NONBLOCK | OFlags::NOCTTY).bits() as i32;
        let file = File::options().read(true).custom_flags(flags).open(path)?;
        let when_opened = file.metadata()?;
        if !when_opened.is_file() {
            return Err(DumpError::NotADump);
        }
        let mut reader = BufReader::new(&file);
        let (length, bytes) = match Packing::of(reader.fill_buf()?) {
            Some(packing) => Self::unpack(packing, reader, cancel, progress)?,
            None => (when_opened.len(), Bytes::Plain),
        };
        Ok(Self {
            file,
            when_opened,
            length,
            bytes,
        })
    }

    fn unpack(
        packing: Packing,
        packed: impl BufRead,
        cancel: &Cancel,
        progress: &dyn Fn(u64),
    ) -> Result<(u64, Bytes), DumpError> {
        let (mut pages, mut temporary) = (BTreeMap::<u64, Box<[u8]>>::new(), None);
        let length = packing.unpack(packed, cancel, progress, |offset, page| {
            if let Some(file) = &temporary {
                return write_page(file, offset, page);
            }
            pages.insert(offset, page.into());
            if pages.len() > MOST_PAGES_IN_MEMORY {
                let file = tempfile::tempfile().map_err(|error| {
                    io::Error::other(format!("no temporary file to unpack it into: {error}"))
                })?;
                for (offset, page) in std::mem::take(&mut pages) {
                    write_page(&file, offset, &page)?;
                }
                temporary = Some(file);
            }
            Ok(())
        })?;
        let bytes = match temporary {
            Some(file) => set_length(&file, length).map(|()| Bytes::Temporary(file))?,
            None => Bytes::Pages(pages),
        };
        Ok((length, bytes))
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// A name for this very dump, also if the file has since been deleted or replaced.
    pub fn path_for_others(&self) -> Option<PathBuf> {
        let file = match &self.bytes {
            Bytes::Temporary(file) => file,
            _ => Some(&self.file).filter(|_| self.is_file_unchanged())?,
        };
        path_for_others(file).ok()
    }

    /// Whether what was read so far is from the file as it was opened.
    pub fn is_unchanged(&self) -> bool {
        !matches!(self.bytes, Bytes::Plain) || self.is_file_unchanged()
    }

    fn is_file_unchanged(&self) -> bool {
        let state = |it: &Metadata| (it.len(), it.modified().ok());
        (self.file.metadata()).is_ok_and(|now| state(&now) == state(&self.when_opened))
    }

    pub fn read_into(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let end = self.end_of(offset, buffer.len() as u64)?;
        let pages = match &self.bytes {
            Bytes::Plain => return self.file.read_exact_at(buffer, offset),
            Bytes::Temporary(file) => return file.read_exact_at(buffer, offset),
            Bytes::Pages(pages) => pages,
        };
        buffer.fill(0);
        for (&start, page) in pages.range(offset - offset % PAGE_BYTES as u64..end) {
            let (from, to) = (start.max(offset), (start + page.len() as u64).min(end));
            buffer[(from - offset) as usize..(to - offset) as usize]
                .copy_from_slice(&page[(from - start) as usize..(to - start) as usize]);
        }
        Ok(())
    }

    /// The caller bounds `length`: that the file is as long proves nothing of a sparse one.
    pub fn read(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        self.end_of(offset, length)?;
        let mut bytes = vec![0; length as usize];
        self.read_into(offset, &mut bytes)?;
        Ok(bytes)
    }

    fn end_of(&self, offset: u64, length: u64) -> io::Result<u64> {
        let end = offset.checked_add(length).filter(|&end| end <= self.length);
        end.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }

    /// A part, as a file of its own.
    pub fn part(&self, offset: u64, length: u64) -> impl Read + Seek {
        Part {
            storage: self,
            offset,
            length,
            position: 0,
        }
    }
}

/// The path by which our children can open a file that has no name.
pub fn path_for_others(file: &File) -> io::Result<PathBuf> {
    let own = std::fs::canonicalize("/proc/self")?;
    Ok(own.join(format!("fd/{}", file.as_raw_fd())))
}

struct Part<'a> {
    storage: &'a Storage,
    offset: u64,
    length: u64,
    position: u64,
}

impl Read for Part<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (self.length - self.position).min(buffer.len() as u64);
        (self.storage).read_into(self.offset + self.position, &mut buffer[..count as usize])?;
        self.position += count;
        Ok(count as usize)
    }
}

impl Seek for Part<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.length.checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        let position = position.filter(|&position| position <= self.length);
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
