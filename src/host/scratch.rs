//! A private temporary folder on any machine.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::LocalFolder;
use super::remote::Remote;

/// Removed on drop. If Warpscope is killed, a remote one is left to the connection's keeper.
pub struct Scratch(Folder);

enum Folder {
    Local(LocalFolder),
    Remote(PathBuf, Arc<Remote>),
}

impl Scratch {
    pub(super) fn on(remote: Option<&Arc<Remote>>) -> io::Result<Self> {
        Ok(Self(match remote {
            Some(remote) => Folder::Remote(remote.make_folder()?, remote.clone()),
            None => Folder::Local(LocalFolder::new_in(&std::env::temp_dir())?),
        }))
    }

    pub fn path(&self) -> &Path {
        match &self.0 {
            Folder::Local(folder) => folder.path(),
            Folder::Remote(path, _) => path,
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Folder::Remote(path, remote) = &self.0 {
            remote.remove_later(path);
        }
    }
}
