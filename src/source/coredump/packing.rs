//! Compressed dumps: xz, gzip and zstd.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::os::unix::fs::FileExt;

use rustix::process::{Resource, getrlimit};
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::error::DumpError;
use super::header::read_header;
use crate::host::Cancel;

/// A dump is unpacked in pages of this size. Most are all zeros, and take no room.
pub const PAGE_BYTES: usize = 64 << 10;
/// Unpacking gives up before it leaves less than this on the disk.
const SPARE_DISK: u64 = 64 << 20;
/// What `xz -9` and `zstd --long=31` need. A header can ask for far more.
const LARGEST_WINDOW: u64 = 2 << 30;
const PROGRESS_BYTES: u64 = 16 << 20;

/// The quickest to unpack first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Packing {
    Zstd,
    Gzip,
    Xz,
}

impl Packing {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // pzstd starts with a frame that is to be skipped.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    pub fn reader<'a>(self, packed: impl BufRead + 'a) -> Box<dyn Read + 'a> {
        match self {
            Self::Xz => {
                let kibibytes = (LARGEST_WINDOW >> 10) as u32;
                Box::new(lzma_rust2::XzReader::new_mem_limit(packed, true, kibibytes))
            }
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Zstd => {
                let mut frame = FrameDecoder::new();
                frame.set_max_window_size(LARGEST_WINDOW);
                Box::new(ZstdFrames { packed, frame })
            }
        }
    }

    /// Hands `keep` each page that is not all zeros, with its offset. Gives the dump's length.
    pub fn unpack(
        self,
        packed: impl BufRead,
        cancel: &Cancel,
        progress: &dyn Fn(u64),
        mut keep: impl FnMut(u64, &[u8]) -> Result<(), DumpError>,
    ) -> Result<u64, DumpError> {
        static ZEROS: [u8; PAGE_BYTES] = [0; PAGE_BYTES];
        let (mut reader, mut page, mut length) = (self.reader(packed), vec![0; PAGE_BYTES], 0);
        while !cancel.is_cancelled() {
            let count = fill(&mut reader, &mut page).map_err(DumpError::Packing)?;
            if length == 0 {
                read_header(&page[..count])?;
            }
            if page[..count] != ZEROS[..count] {
                keep(length, &page[..count])?;
            }
            length += count as u64;
            if count < PAGE_BYTES {
                return Ok(length);
            }
            if length % PROGRESS_BYTES == 0 {
                progress(length);
            }
        }
        Err(DumpError::Cancelled)
    }
}

/// Reads until `buffer` is full or the stream ends.
fn fill(reader: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match reader.read(&mut buffer[filled..])? {
            0 => break,
            count => filled += count,
        }
    }
    Ok(filled)
}

/// Writes a part of an unpacked dump, unless that would fill the disk.
pub fn write_page(file: &File, offset: u64, page: &[u8]) -> Result<(), DumpError> {
    check_size_limit(offset + page.len() as u64)?;
    let disk = rustix::fs::fstatvfs(file).map_err(io::Error::from)?;
    if disk.f_bavail.saturating_mul(disk.f_frsize) < SPARE_DISK {
        return Err(DumpError::NoRoom);
    }
    file.write_all_at(page, offset)
        .map_err(|error| match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => DumpError::NoRoom,
            _ => error.into(),
        })
}

/// Ends an unpacked dump, whose last pages may be zeros.
pub fn set_length(file: &File, length: u64) -> Result<(), DumpError> {
    check_size_limit(length)?;
    Ok(file.set_len(length)?)
}

/// Passing the limit raises SIGXFSZ, which would end the process before it could clean up.
pub fn check_size_limit(length: u64) -> Result<(), DumpError> {
    match getrlimit(Resource::Fsize).current {
        Some(limit) if length > limit => Err(DumpError::FileSizeLimit(limit)),
        _ => Ok(()),
    }
}

/// ruzstd decodes one frame, and leaves the checksum to its caller.
struct ZstdFrames<R> {
    packed: R,
    frame: FrameDecoder,
}

impl<R: BufRead> Read for ZstdFrames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            if !self.frame.is_finished() {
                let one = BlockDecodingStrategy::UptoBlocks(1);
                (self.frame.decode_blocks(&mut self.packed, one)).map_err(io::Error::other)?;
                continue;
            }
            let stated = self.frame.get_checksum_from_data();
            if stated.is_some() && stated != self.frame.get_calculated_checksum() {
                return Err(io::Error::other("its checksum is wrong"));
            }
            if self.packed.fill_buf()?.is_empty() {
                return Ok(0);
            }
            match self.frame.reset(&mut self.packed) {
                Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                    length,
                    ..
                })) => _ = io::copy(&mut (&mut self.packed).take(length.into()), &mut io::sink())?,
                other => other.map_err(io::Error::other)?,
            }
        }
        self.frame.read(buffer)
    }
}
