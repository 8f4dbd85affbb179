//! Making a GPU core dump fit for cuda-gdb.

use std::path::Path;
use std::time::Duration;

use super::error::{Error, Result};
use super::messages::Reporter;
use crate::host::{Cancel, Host, Spawn};
use crate::source::coredump::{DumpError, HEADER_BYTES, Packing, check_length, unpack};

pub use crate::source::coredump::is_dump;

const REMOTE_UNPACK_LIMIT: Duration = Duration::from_secs(30 * 60);

impl From<DumpError> for Error {
    fn from(error: DumpError) -> Self {
        match error {
            DumpError::Cancelled => Self::Cancelled,
            other => Self::refused(other),
        }
    }
}

/// Makes `target` a whole, unpacked dump. cuda-gdb opens no other kind: a truncated one crashes it.
pub fn stage(
    host: &Host,
    dump: &Path,
    target: &Path,
    is_host_core: bool,
    cancel: &Cancel,
    reporter: &Reporter,
) -> Result<()> {
    let packing = Packing::of(&host.read_head(dump, 8)?);
    match (packing, host.is_local()) {
        (None, true) => std::os::unix::fs::symlink(std::path::absolute(dump)?, target)?,
        (Some(packing), true) => unpack(packing, dump, target, cancel, &|bytes| {
            reporter.progress(format!("Unpacking the dump: {} MB", bytes / 1_000_000));
        })?,
        (_, false) => stage_remotely(host, packing, dump, target)?,
    }
    if is_host_core {
        return Ok(());
    }
    let head = host.read_head(target, HEADER_BYTES)?;
    Ok(check_length(&head, host.info(target)?.len)?)
}

fn stage_remotely(host: &Host, packing: Option<Packing>, dump: &Path, target: &Path) -> Result<()> {
    let unpack = |tool| format!(r#"{tool} -dc < "$1" > "$2" || {{ rm -f -- "$2"; exit 1; }}"#);
    let script = match packing {
        None => r#"ln -s "$(readlink -f -- "$1")" "$2""#.to_owned(),
        Some(Packing::Xz) => unpack("xz"),
        Some(Packing::Gzip) => unpack("gzip"),
        Some(Packing::Zstd) => unpack("zstd"),
    };
    let spawn = Spawn::new("sh")
        .args(["-c", &script, "sh"])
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
    let outcome = stage(&Host::local(), &packed, &staged, false, &cancel, &reporter);
    assert_eq!(outcome, Err(Error::Cancelled));
}
