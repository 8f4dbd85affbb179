//! Reading the project's files within limits, and writing files atomically.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use crate::host::{Host, expand_home};

pub(super) const MAX_BYTES: usize = 8 << 20;

/// `None` where there is no such file.
pub(super) fn read(file: &Path) -> io::Result<Option<Vec<u8>>> {
    use io::ErrorKind::{FileTooLarge, NotADirectory, NotFound};
    match Host::local().read(file, MAX_BYTES as u64) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        Err(error) if error.kind() == FileTooLarge => Err(io::Error::new(
            FileTooLarge,
            "the file is larger than the limit of 8 MiB",
        )),
        Err(error) => Err(error),
    }
}

/// UTF-8, or what a byte order mark names. A byte that does not fit becomes U+FFFD.
pub fn decode_text(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// For files that only give hints, so that a missing one and a bad one are the same.
pub(super) fn peek(file: &Path) -> Option<String> {
    Some(decode_text(&read(file).ok()??))
}

pub(super) fn list(folder: &Path) -> Vec<PathBuf> {
    Host::local().list(folder).unwrap_or_default()
}

/// A reader, or a crash, sees the old contents or the new. Links and permissions are kept.
pub(super) fn write_atomically(file: &Path, contents: &[u8], new_mode: u32) -> io::Result<()> {
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let folder = file.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut temporary = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(new_mode))
        .tempfile_in(folder)?;
    if let Ok(metadata) = file.metadata() {
        fs::set_permissions(&temporary, metadata.permissions())?;
    }
    temporary.write_all(contents)?;
    temporary.as_file().sync_all()?;
    temporary.persist(&file)?;
    Ok(())
}

/// `path` from `base`, with `~` for the home folder and without `.` parts.
pub(super) fn absolute(base: &Path, path: &str) -> PathBuf {
    base.join(expand_home(path)).components().collect()
}

/// The way from `base` to `path`, both absolute.
pub(super) fn relative(base: &Path, path: &Path) -> PathBuf {
    let pairs = base.components().zip(path.components());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    let up = base.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(path.components().skip(shared)).collect();
    match way.as_os_str().is_empty() {
        true => ".".into(),
        false => way,
    }
}

pub(super) fn text_of(path: impl AsRef<Path>) -> String {
    path.as_ref().to_string_lossy().into_owned()
}
