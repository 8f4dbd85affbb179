//! SASS through nvdisasm, as cuda-gdb prints it.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{MemfdFlags, memfd_create};

use super::packing::check_size_limit;
use super::sass_cache::SassCache;
use super::storage::path_for_others;
use crate::host::{Host, Spawn};
use crate::model::INSTRUCTION_BYTES;

const OLDEST_ARCHITECTURE: u32 = 70;
/// Each process loads a kernel elsewhere. So all code is disassembled as if it were here, and the
/// numbers near this one, which are the targets of branches, are moved afterwards.
const STAND_IN_ADDRESS: u64 = 0x5a3c_0000_0000;
const TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, Default)]
pub struct Disassembler {
    nvdisasm: Option<PathBuf>,
    cache: SassCache,
}

impl Disassembler {
    /// With the cache of this user.
    pub fn new(nvdisasm: Option<PathBuf>) -> Self {
        let folder = dirs::cache_dir().map(|cache| cache.join("warpscope/sass"));
        Self::with_cache(nvdisasm, folder)
    }

    pub fn with_cache(nvdisasm: Option<PathBuf>, folder: Option<PathBuf>) -> Self {
        let cache = SassCache::new(folder);
        Self { nvdisasm, cache }
    }

    /// Each instruction's address and text, for `code` at `base`.
    pub(super) fn disassemble(
        &self,
        architecture: u32,
        base: u64,
        code: &[u8],
    ) -> Result<Vec<(u64, String)>, String> {
        if architecture < OLDEST_ARCHITECTURE {
            return Err(format!(
                "SASS is read from sm_70 on, and this is sm_{architecture}."
            ));
        }
        let run = || match &self.nvdisasm {
            Some(nvdisasm) => run(nvdisasm, architecture, code),
            None => Err(
                "SASS takes nvdisasm, which was not found. Install the CUDA toolkit, or \
                         `conda install -c conda-forge cuda-nvdisasm`."
                    .to_owned(),
            ),
        };
        let listing =
            (self.cache).get_or_make(self.nvdisasm.as_deref(), architecture, code, run)?;
        let addresses = (0..).map(|index| base.wrapping_add(index * INSTRUCTION_BYTES));
        Ok(addresses
            .zip(listing.lines().map(|text| moved(text, base)))
            .collect())
    }
}

/// An instruction on each line.
fn run(nvdisasm: &Path, architecture: u32, code: &[u8]) -> Result<String, String> {
    let failed =
        |cause: &dyn std::fmt::Display| format!("{} could not be run: {cause}", nvdisasm.display());
    let (_file, input) = in_memory(code).map_err(|it| failed(&it))?;
    let spawn = Spawn::new(nvdisasm)
        .args(["--binary", &format!("SM{architecture}"), "--no-dataflow"])
        .args(["--base-address", &format!("{STAND_IN_ADDRESS:#x}")])
        .arg(input);
    let output = Host::local()
        .output(&spawn, TIME_LIMIT)
        .map_err(|it| failed(&it))?;
    let listing = read_listing(&String::from_utf8_lossy(&output.stdout), code.len() as u64);
    listing.filter(|_| output.status.success()).ok_or_else(|| {
        let said = String::from_utf8_lossy(&output.stderr);
        format!(
            "nvdisasm could not read this sm_{architecture} code. It must be at least as new as the \
             program's toolkit. {}",
            said.lines().next().unwrap_or_default().trim()
        )
    })
}

/// A file that needs no disk, and that a kill does not leave behind.
fn in_memory(bytes: &[u8]) -> io::Result<(File, PathBuf)> {
    check_size_limit(bytes.len() as u64).map_err(|_| io::ErrorKind::FileTooLarge)?;
    let mut file = File::from(memfd_create("sass", MemfdFlags::CLOEXEC)?);
    file.write_all(bytes)?;
    let path = path_for_others(&file)?;
    Ok((file, path))
}

/// Reads lines such as `/*5a3c00000010*/  @P0 LDL R3, [R16] ;`. `None` unless all are there.
fn read_listing(output: &str, code_bytes: u64) -> Option<String> {
    let instructions = output.lines().filter_map(|line| {
        let (address, text) = line.trim_start().strip_prefix("/*")?.split_once("*/")?;
        Some((u64::from_str_radix(address, 16).ok()?, text))
    });
    let (mut listing, mut next) = (String::new(), STAND_IN_ADDRESS);
    for (address, text) in instructions {
        (address == next).then_some(())?;
        next += INSTRUCTION_BYTES;
        listing += &compact(text);
        listing.push('\n');
    }
    (next - STAND_IN_ADDRESS == code_bytes).then_some(listing)
}

/// cuda-gdb's spelling: commas alone between the operands, and none before a bare address.
fn compact(text: &str) -> String {
    let mut words = text
        .trim_end_matches([' ', ';'])
        .split([' ', ','])
        .filter(|it| !it.is_empty());
    let guard = words.clone().next().filter(|first| first.starts_with('@'));
    let head: Vec<_> = words
        .by_ref()
        .take(1 + usize::from(guard.is_some()))
        .collect();
    let mut text = head.join(" ");
    for (index, operand) in words.enumerate() {
        text += match index {
            0 => " ",
            _ if operand.starts_with('[') => "",
            _ => ",",
        };
        text += operand;
    }
    text
}

fn moved(text: &str, base: u64) -> String {
    let mut parts = text.split("0x");
    let mut moved = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest = part.trim_start_matches(|it: char| it.is_ascii_hexdigit());
        let number = u64::from_str_radix(&part[..part.len() - rest.len()], 16).ok();
        moved += &match number.filter(|it| it.abs_diff(STAND_IN_ADDRESS) <= u32::MAX.into()) {
            Some(target) => format!(
                "{:#x}{rest}",
                base.wrapping_add(target.wrapping_sub(STAND_IN_ADDRESS))
            ),
            None => format!("0x{part}"),
        };
    }
    moved
}
