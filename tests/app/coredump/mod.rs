//! The reader of GPU core dumps, on real dumps and on altered copies of them.

mod answers;
mod cache;
mod damage;
mod diagnoses;
mod drivers;
mod dumps;
mod elf;

use std::io::Read;
use std::path::{Path, PathBuf};

use warpscope::testing::{
    AddressSpace, CoreDump, Disassembler, DumpError, GpuSource, GpuThread, lanes_of,
};

use crate::support::fixture;

fn packed(name: &str) -> PathBuf {
    fixture(&format!("dumps/{name}.nvcudmp.xz"))
}

fn unpacked(packed: &Path) -> Vec<u8> {
    let file = std::io::BufReader::new(std::fs::File::open(packed).unwrap());
    let mut bytes = Vec::new();
    let mut reader = lzma_rust2::XzReader::new(file, true);
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn open_with(path: &Path, disassembler: Disassembler) -> Result<CoreDump, DumpError> {
    CoreDump::open(path, disassembler, &Default::default(), &|_| {})
}

/// Without SASS.
fn open_bytes(bytes: &[u8]) -> Result<CoreDump, DumpError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    open_with(file.path(), Disassembler::default())
}
