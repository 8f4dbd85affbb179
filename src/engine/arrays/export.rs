//! Writes an array or a table to a file on this machine.

use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::host::{Job, Wake, background};

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("That file exists.")]
    Exists,
    #[error("Cannot write {}: {}.", .0.display(), .1)]
    Failed(PathBuf, io::Error),
}

/// Gives the file's whole path. A file that is there stays as it was unless the export succeeds.
pub fn export(
    wake: &Wake,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
    typed: &str,
    may_replace: bool,
) -> Job<Result<PathBuf, ExportError>> {
    let path = crate::host::expand_home(typed);
    background(wake.clone(), move || {
        let path = std::path::absolute(&path).unwrap_or(path);
        match write(content, &path, may_replace) {
            Ok(()) => Ok(path),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(ExportError::Exists),
            Err(error) => Err(ExportError::Failed(path, error)),
        }
    })
}

fn write(
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    path: &Path,
    may_replace: bool,
) -> io::Result<()> {
    match path.metadata() {
        Ok(found) if !found.is_file() => return Err(io::Error::other("it is not a plain file")),
        Ok(_) if !may_replace => return Err(io::ErrorKind::AlreadyExists.into()),
        _ => {}
    }
    // The mask narrows these, as for any new file.
    let mut draft = (tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)))
        .tempfile_in(path.parent().unwrap_or(path))
        .map_err(|error| io::Error::from(error.kind()))?;
    let mut buffered = BufWriter::new(draft.as_file_mut());
    content(&mut buffered)?;
    buffered.flush()?;
    drop(buffered);
    draft.persist(path)?;
    Ok(())
}
