//! A plain file for a program that reads no other kind.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use super::error::DumpError;
use super::packing::{Packing, set_length, write_page};
use crate::host::Cancel;

/// Unpacks `dump` into `target`. If that fails, nothing is left there.
pub fn unpack(
    packing: Packing,
    dump: &Path,
    target: &Path,
    cancel: &Cancel,
    progress: &dyn Fn(u64),
) -> Result<(), DumpError> {
    let packed = BufReader::new(File::open(dump)?);
    let file = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(target))?;
    let keep = |offset, page: &[u8]| write_page(file.as_file(), offset, page);
    set_length(
        file.as_file(),
        packing.unpack(packed, cancel, progress, keep)?,
    )?;
    file.persist(target).map_err(|failure| failure.error)?;
    Ok(())
}
