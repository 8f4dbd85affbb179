//! A dump's ELF header.

use object::LittleEndian as LE;
use object::elf::{ELFMAG, EM_CUDA, ET_CORE, FileHeader64};
use object::read::elf::FileHeader;

use super::error::DumpError;

pub type Header = FileHeader64<LE>;

pub const HEADER_BYTES: usize = size_of::<Header>();

/// `head` is the start of an unpacked file: a header's worth, or all that there is.
pub fn read_header(head: &[u8]) -> Result<&Header, DumpError> {
    let head = &head[..head.len().min(HEADER_BYTES)];
    let agrees =
        |at: usize, expected: &[u8]| head.iter().skip(at).zip(expected).all(|(a, b)| a == b);
    if head.is_empty() {
        return Err(DumpError::Empty);
    }
    if head.iter().all(|&byte| byte == 0) {
        return Err(DumpError::Zeroed);
    }
    // Byte by byte, so that even a part of a header tells a dump from another ELF file.
    let is_dump = agrees(0, &ELFMAG)
        && agrees(
            std::mem::offset_of!(Header, e_type),
            &ET_CORE.0.to_le_bytes(),
        )
        && agrees(
            std::mem::offset_of!(Header, e_machine),
            &EM_CUDA.0.to_le_bytes(),
        );
    match (is_dump, head.len()) {
        (false, _) => Err(DumpError::NotADump),
        (true, HEADER_BYTES) => {
            Header::parse(head).map_err(|_| DumpError::Damaged("its ELF header is not valid"))
        }
        (true, length) => Err(DumpError::Truncated(length as u64)),
    }
}

/// Fails unless a plain dump that starts with `head` is long enough for its table of sections.
pub fn check_length(head: &[u8], length: u64) -> Result<(), DumpError> {
    let header = read_header(head)?;
    let table = u64::from(header.e_shnum(LE).max(1)) * u64::from(header.e_shentsize(LE));
    match header.e_shoff(LE) {
        start @ 1.. if start.saturating_add(table) <= length => Ok(()),
        _ => Err(DumpError::Truncated(length)),
    }
}
