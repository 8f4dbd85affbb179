//! GPU core dumps: knowing one by its content, and making it fit for cuda-gdb.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::time::Duration;

use object::elf::{ET_CORE, FileHeader64};
use object::read::elf::FileHeader;
use object::{LittleEndian, ReadRef};

use super::error::{Error, Result};
use super::messages::Reporter;
use crate::host::{Cancel, Host, Spawn};

/// `EM_CUDA`.
const CUDA_MACHINE: u16 = 190;
/// Enough of a packed file to hold its first chunk.
const HEAD_BYTES: usize = 128 << 10;
/// Unpacking gives up before it leaves less than this on the disk.
const SPARE_DISK: u64 = 64 << 20;
const REMOTE_UNPACK_LIMIT: Duration = Duration::from_secs(30 * 60);

type Header = FileHeader64<LittleEndian>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Packing {
    Xz,
    Gzip,
}

impl Packing {
    fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            _ => None,
        }
    }

    fn reader<'a>(self, packed: impl BufRead + 'a) -> Box<dyn Read + 'a> {
        match self {
            Self::Xz => Box::new(lzma_rust2::XzReader::new(packed, true)),
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
        }
    }
}

/// Whether a file is a GPU core dump, plain or compressed. Its name does not matter.
pub fn is_dump(host: &Host, path: &Path) -> bool {
    let Ok(head) = host.read_head(path, HEAD_BYTES) else {
        return false;
    };
    let Some(packing) = Packing::of(&head) else {
        return dump_header(&head).is_some();
    };
    let mut unpacked = [0; size_of::<Header>()];
    match packing.reader(head.as_slice()).read_exact(&mut unpacked) {
        Ok(()) => dump_header(&unpacked).is_some(),
        // It is no program either, and opening it as a dump will say what is wrong with it.
        Err(_) => true,
    }
}

fn dump_header(head: &[u8]) -> Option<&Header> {
    let header: &Header = head.read_at(0).ok()?;
    let is_dump = head.starts_with(b"\x7fELF")
        && header.e_type(LittleEndian) == ET_CORE
        && head[18..20] == CUDA_MACHINE.to_le_bytes();
    is_dump.then_some(header)
}

/// Makes `target` a whole, unpacked dump. cuda-gdb opens no other kind: a truncated one crashes it.
pub fn stage(
    host: &Host,
    dump: &Path,
    target: &Path,
    cancel: &Cancel,
    reporter: &Reporter,
) -> Result<()> {
    let packing = Packing::of(&host.read_head(dump, 8)?);
    match (packing, host.is_local()) {
        (None, true) => std::os::unix::fs::symlink(std::path::absolute(dump)?, target)?,
        (Some(packing), true) => unpack(packing, dump, target, cancel, reporter)?,
        (_, false) => stage_remotely(host, packing, dump, target)?,
    }
    let head = host.read_head(target, size_of::<Header>())?;
    let header = dump_header(&head).ok_or_else(|| Error::refused("it is not a GPU core dump"))?;
    let table = u64::from(header.e_shnum(LittleEndian).max(1))
        * u64::from(header.e_shentsize(LittleEndian));
    let (start, actual) = (header.e_shoff(LittleEndian), host.info(target)?.len);
    if start == 0 || actual < start.saturating_add(table) {
        return Err(Error::Refused(format!(
            "it is truncated after {actual} bytes. The program may have been killed, or the disk \
             full, while the dump was being written"
        )));
    }
    Ok(())
}

fn unpack(
    packing: Packing,
    dump: &Path,
    target: &Path,
    cancel: &Cancel,
    reporter: &Reporter,
) -> Result<()> {
    let mut reader = packing.reader(BufReader::new(File::open(dump)?));
    let mut file = File::create(target)?;
    let (mut chunk, mut total) = (Vec::new(), 0);
    while !cancel.is_cancelled() {
        chunk.clear();
        let count = reader.by_ref().take(16 << 20).read_to_end(&mut chunk);
        let count = count.map_err(|error| {
            Error::from(error).during("the compressed file is truncated or damaged")
        })?;
        if count == 0 {
            return Ok(());
        }
        let disk = rustix::fs::fstatvfs(&file).map_err(io::Error::from)?;
        if disk.f_bavail.saturating_mul(disk.f_frsize) < count as u64 + SPARE_DISK {
            return Err(Error::refused(
                "unpacked, it does not fit the temporary folder. Set TMPDIR to a larger one",
            ));
        }
        file.write_all(&chunk)?;
        total += count;
        reporter.progress(format!("Unpacking the dump: {} MB", total / 1_000_000));
    }
    Err(Error::Cancelled)
}

fn stage_remotely(host: &Host, packing: Option<Packing>, dump: &Path, target: &Path) -> Result<()> {
    let script = match packing {
        None => r#"ln -s "$(readlink -f -- "$1")" "$2""#,
        Some(Packing::Xz) => r#"xz -dc < "$1" > "$2""#,
        Some(Packing::Gzip) => r#"gzip -dc < "$1" > "$2""#,
    };
    let spawn = Spawn::new("sh")
        .args(["-c", script, "sh"])
        .args([dump, target]);
    let output = host.output(&spawn, REMOTE_UNPACK_LIMIT)?;
    match output.status.success() {
        true => Ok(()),
        false => Err(Error::refused(
            String::from_utf8_lossy(&output.stderr).trim(),
        )),
    }
}

#[test]
fn stopping_while_a_dump_is_unpacked_is_no_failure() {
    let folder = tempfile::tempdir().unwrap();
    let [packed, staged] = ["packed", "staged"].map(|name| folder.path().join(name));
    std::fs::write(&packed, b"\x1f\x8b\x08 never read").unwrap();
    let reporter = Reporter {
        events: std::sync::mpsc::channel().0,
        wake: std::sync::Arc::new(|| {}),
    };
    let cancel = Cancel::default();
    cancel.cancel();
    let outcome = stage(&Host::local(), &packed, &staged, &cancel, &reporter);
    assert_eq!(outcome, Err(Error::Cancelled));
}
