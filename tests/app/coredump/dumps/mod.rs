//! The reader beside real cuda-gdb, on every dump of the project.
//!
//! Of threads that stand alike, a few are compared. `WARPSCOPE_EVERY_THREAD=1` compares them all,
//! and the SASS of every dump. `WARPSCOPE_DUMPS` names a folder to take in place of the project's.

mod code;
mod script;
mod tables;
mod threads;

use std::path::{Path, PathBuf};

use super::drivers::two_devices;
use super::elf::Elf;
use super::{Disassembler, GpuSource, open_with, unpacked};
use crate::support::{cuda_gdb, fixture};
use script::Script;

/// Each has other kinds of instructions. To disassemble costs as much as all the rest.
const WITH_SASS: [&str; 4] = ["assert", "overflow-optimized", "ring", "mbarrier"];

fn is_thorough() -> bool {
    std::env::var_os("WARPSCOPE_EVERY_THREAD").is_some()
}

fn differences(debugger: &Path, bytes: &[u8], name: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("dump");
    std::fs::write(&path, bytes).unwrap();
    let nvdisasm = debugger.with_file_name("nvdisasm");
    let dump = open_with(&path, Disassembler::with_cache(Some(nvdisasm), None)).unwrap();
    assert_eq!(dump.damage(), [""; 0], "{name}");
    // Where the faulting warp has gone, cuda-gdb aborts or blames another.
    let Some(reported) = dump.stop().1 else {
        assert_eq!(name, "atomic");
        return Vec::new();
    };
    let (state, mut script) = (dump.state().unwrap(), Script::default());
    tables::compare(&mut script, &dump, &state);
    code::compare_lines(&mut script, &dump, &state);
    if is_thorough() || WITH_SASS.contains(&name) {
        code::compare_sass(&mut script, &dump, reported);
    }
    let mut elf = Elf::parse(bytes);
    let managed: Vec<_> = elf.of_kind(1).map(|section| section.address).collect();
    let mut mapped = dump.mapped().unwrap_or_default();
    mapped.retain(|range| !managed.contains(&range.start));
    threads::compare(&mut script, &dump, &state, is_thorough());
    threads::compare_global_memory(&mut script, &dump, &mapped);
    let found = script.run(debugger, folder.path()).into_iter().take(8);
    found
        .map(|difference| format!("{name}: {difference}"))
        .collect()
}

/// Tests run side by side, so each takes a share.
fn compare_share(share: usize) {
    const SHARES: usize = 3;
    let Some(debugger) = cuda_gdb() else { return };
    let folder =
        std::env::var_os("WARPSCOPE_DUMPS").map_or_else(|| fixture("dumps"), PathBuf::from);
    let paths = ignore::Walk::new(folder).map(|entry| entry.unwrap().into_path());
    let mut paths: Vec<_> = paths
        .filter(|path| path.to_string_lossy().ends_with(".nvcudmp.xz"))
        .collect();
    paths.sort();
    assert!(!paths.is_empty());
    let compare = |path: &PathBuf| {
        let name = path.file_prefix().unwrap().to_string_lossy();
        differences(&debugger, &unpacked(path), &name)
    };
    let found: Vec<_> = paths
        .iter()
        .skip(share)
        .step_by(SHARES)
        .flat_map(compare)
        .collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn a_first_share_reads_as_in_cuda_gdb() {
    compare_share(0);
}

#[test]
fn a_second_share_reads_as_in_cuda_gdb() {
    compare_share(1);
}

#[test]
fn a_third_share_reads_as_in_cuda_gdb() {
    compare_share(2);
}

#[test]
fn two_devices_read_as_in_cuda_gdb() {
    let Some(debugger) = cuda_gdb() else { return };
    let bytes = two_devices("shapes/called-debug", "hang").to_bytes();
    let found = differences(&debugger, &bytes, "two devices");
    assert!(found.is_empty(), "{}", found.join("\n"));
}
