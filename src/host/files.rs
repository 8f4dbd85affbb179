//! Files on this machine.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::SystemTime;

use rustix::fs::OFlags;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileInfo {
    pub len: u64,
    pub modified: SystemTime,
    pub is_folder: bool,
    /// Not a folder, a pipe, a socket or a device.
    pub is_file: bool,
    /// Never true of a folder.
    pub is_executable: bool,
}

/// A private temporary folder, removed on drop.
pub(super) struct LocalFolder {
    path: PathBuf,
    /// Removes the folder when its input closes, as when Warpscope is killed.
    sweeper: Option<Child>,
}

impl LocalFolder {
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("warpscope-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        // Not an argument: killing by the product's name must miss the sweeper.
        let sweeper = Command::new("/bin/sh")
            .args([
                "-c",
                r#"trap '' HUP TERM; read -r _; command -p rm -rf "$FOLDER""#,
            ])
            .env("FOLDER", std::path::absolute(folder.path())?)
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn();
        Ok(Self {
            sweeper: sweeper.ok(),
            path: folder.keep(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for LocalFolder {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.path).ok();
        if let Some(sweeper) = &mut self.sweeper {
            let _ = sweeper.kill().and_then(|()| sweeper.wait());
        }
    }
}

pub(super) fn too_large(max_bytes: u64) -> io::Error {
    io::Error::new(
        io::ErrorKind::FileTooLarge,
        format!("the file is larger than the limit of {max_bytes} bytes"),
    )
}

pub(super) fn read(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    if fs::metadata(path)?.len() > max_bytes {
        return Err(too_large(max_bytes));
    }
    // Devices and the files of /proc state no length.
    within(max_bytes, read_head(path, max_bytes.saturating_add(1))?)
}

pub(super) fn within(max_bytes: u64, bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    match bytes.len() as u64 > max_bytes {
        true => Err(too_large(max_bytes)),
        false => Ok(bytes),
    }
}

pub(super) fn read_head(path: &Path, count: u64) -> io::Result<Vec<u8>> {
    // Opening a FIFO would otherwise wait for a writer for ever.
    let flags = (OFlags::NONBLOCK | OFlags::NOCTTY).bits() as i32;
    let file = File::options().read(true).custom_flags(flags).open(path)?;
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(count) as usize);
    file.take(count).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect()
}

pub(super) fn info(path: &Path) -> io::Result<FileInfo> {
    let metadata = fs::metadata(path)?;
    Ok(FileInfo {
        len: metadata.len(),
        modified: metadata.modified()?,
        is_folder: metadata.is_dir(),
        is_file: metadata.is_file(),
        is_executable: metadata.is_file() && metadata.permissions().mode() & 0o111 != 0,
    })
}

/// On this machine, with `~` for the home folder. For any machine, see [`super::Host::absolute`].
pub fn expand_home(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}
