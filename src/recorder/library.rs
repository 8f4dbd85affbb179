//! The embedded library, and the environment that switches it on.

use std::ffi::{CStr, OsString};
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rustix::fs::{StatVfsMountFlags, statvfs};

use super::format::{FOLDER_VARIABLE, GUARD_VARIABLE, RUN_VARIABLE, UNCACHED_VARIABLE, mix};
use crate::source::coredump::check_size_limit;

static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/recorder.so"));

/// That of `float4`. CUDA's own 256 would hide most overruns.
pub const GUARD_ALIGNMENT: u64 = 16;

pub struct Settings<'a> {
    /// A full path.
    pub folder: &'a Path,
    pub run: &'a str,
    /// The alignment of guarded allocations.
    pub guard: Option<u64>,
}

/// The variables to set, for a program that would otherwise get those of `inherited`.
pub fn environment(
    settings: &Settings,
    inherited: impl Fn(&str) -> Option<OsString>,
) -> io::Result<Vec<(String, OsString)>> {
    let library = install(settings.folder)?;
    let appended = |name: &str, more: &std::ffi::OsStr| {
        let mut list = inherited(name).unwrap_or_default();
        list.extend((!list.is_empty()).then_some(OsString::from(":")));
        list.push(more);
        (name.to_owned(), list)
    };
    let own = |name: &CStr, value: OsString| (name.to_string_lossy().into_owned(), value);
    let guard = settings.guard.map_or(String::new(), |it| it.to_string());
    let mut variables = vec![
        // Last, since a sanitizer's runtime that the user preloads has to be first.
        appended("LD_PRELOAD", library.as_os_str()),
        appended("ASAN_OPTIONS", "verify_asan_link_order=0".as_ref()),
        own(FOLDER_VARIABLE, settings.folder.into()),
        own(RUN_VARIABLE, settings.run.into()),
        own(GUARD_VARIABLE, guard.into()),
    ];
    // Each tensor must be an allocation of its own to have a guard page.
    if settings.guard.is_some() {
        let chosen = inherited(&UNCACHED_VARIABLE.to_string_lossy());
        variables.push(own(UNCACHED_VARIABLE, chosen.unwrap_or("1".into())));
    }
    Ok(variables)
}

/// The user's cache is first, as the nodes of a cluster mostly share it.
fn install(records: &Path) -> io::Result<PathBuf> {
    let hash = LIBRARY
        .as_chunks()
        .0
        .iter()
        .map(|it| u64::from_le_bytes(*it))
        .fold(0, mix);
    let name = format!("libwarpscope-recorder-{hash:016x}.so");
    let cache = dirs::cache_dir().map(|it| it.join("warpscope"));
    let in_cache = cache.and_then(|it| install_in(&it, &name).ok());
    in_cache.map_or_else(|| install_in(records, &name), Ok)
}

fn install_in(folder: &Path, name: &str) -> io::Result<PathBuf> {
    let refusal = |why| Err(io::Error::other(format!("{} {why}", folder.display())));
    if folder.to_string_lossy().contains([' ', ':', '$']) {
        return refusal("has a space, a colon or a dollar sign, which LD_PRELOAD cannot take");
    }
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    if statvfs(folder)?.f_flag.contains(StatVfsMountFlags::NOEXEC) {
        return refusal("is mounted with noexec");
    }
    let path = folder.join(name);
    if fs::read(&path).is_ok_and(|it| it == LIBRARY) {
        return Ok(path);
    }
    check_size_limit(LIBRARY.len() as u64).map_err(io::Error::other)?;
    // Ranks start at once, and none may load half a file.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(LIBRARY)?;
    file.persist(&path)?;
    Ok(path)
}
