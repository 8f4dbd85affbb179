//! The program and the user's libraries, as suspects for a missed breakpoint.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::diagnosis::debug_link;
use crate::host::Host;

/// For the program, and again for all its libraries together.
const MOST_BYTES: u64 = 512 << 20;
const MOST_FETCHED_LIBRARY_BYTES: u64 = 32 << 20;

pub struct Binary {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

/// Whether the user may have built it.
pub fn may_be_own(library: &Path) -> bool {
    const FOLDERS: [&str; 4] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];
    const VENDORS: [&str; 4] = ["nvidia", "torch", "lib-dynload", "targets"];
    library.is_absolute()
        && !FOLDERS.iter().any(|it| library.starts_with(it))
        && !library
            .iter()
            .any(|name| VENDORS.iter().any(|it| name == *it))
}

/// Only these count until the run is over: an environment's hundreds load one by one.
pub fn is_in_project(library: &Path, project: &Path) -> bool {
    let is_environment = |name: &OsStr| name == "site-packages" || name == "envs";
    (library.strip_prefix(project)).is_ok_and(|way| !way.iter().any(is_environment))
}

/// The program first, then the libraries from the last that loaded.
pub fn read_all(host: &Host, program: Option<&Path>, libraries: &[PathBuf]) -> Vec<Binary> {
    let read = |path: &Path, limit| {
        let bytes = host.read(path, limit).ok()?;
        let path = path.to_owned();
        Some(Binary { path, bytes })
    };
    let mut left = match host.is_local() {
        true => MOST_BYTES,
        false => MOST_FETCHED_LIBRARY_BYTES,
    };
    let libraries = libraries
        .iter()
        .rev()
        .filter_map(|library| read(library, left).inspect(|it| left -= it.bytes.len() as u64));
    let program = program.and_then(|it| read(it, MOST_BYTES));
    program.into_iter().chain(libraries).collect()
}

impl Binary {
    /// The name of its separate debug file, if that is in none of the usual places.
    pub fn missing_debug_file(&self, host: &Host) -> Option<String> {
        let (name, folder) = (debug_link(&self.bytes)?, self.path.parent()?);
        let systems = Path::new("/usr/lib/debug").join(folder.strip_prefix("/").ok()?);
        let places = [folder.to_owned(), folder.join(".debug"), systems];
        (places.iter().all(|it| host.info(it.join(&name)).is_err())).then_some(name)
    }
}
