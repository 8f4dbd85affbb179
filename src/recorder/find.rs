//! Where a process's record is.

use std::path::{Path, PathBuf};

use super::format::{DUMP_EXTENSION, EXTENSION};
use crate::host::Host;
use crate::model::RecordedProcess;
use crate::text::file_name;

/// By its name. It may be packed.
pub fn is_record(path: &Path) -> bool {
    file_name(path)
        .split('.')
        .skip(1)
        .any(|part| part == EXTENSION)
}

pub fn records_in(host: &Host, folder: &Path) -> Vec<PathBuf> {
    let mut paths = host.list(folder).unwrap_or_default();
    paths.retain(|path| is_record(path));
    paths
}

/// The record that a running process writes. It has it mapped.
pub fn of_process(host: &Host, pid: u32) -> Option<PathBuf> {
    let maps = host.read(format!("/proc/{pid}/maps"), 64 << 20).ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let paths = maps
        .lines()
        .filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == EXTENSION));
    // In a container, it has other files and another pid.
    let reachable = paths.filter_map(|path| {
        let inside = PathBuf::from(format!("/proc/{pid}/root{}", path.display()));
        [inside, path.to_owned()]
            .into_iter()
            .find(|it| host.info(it).is_ok())
    });
    reachable.into_iter().next()
}

/// Where the driver writes the dump of a recorded process.
pub fn dump_of(process: &RecordedProcess, folder: &Path) -> PathBuf {
    folder.join(format!("{}-{}.{DUMP_EXTENSION}", process.host, process.pid))
}

/// The records that may be a dump's, and whether they have its name. A name is no proof.
pub fn beside_dump(host: &Host, dump: &Path) -> (Vec<PathBuf>, bool) {
    let name = file_name(dump);
    let stem = name
        .split(&format!(".{DUMP_EXTENSION}"))
        .next()
        .unwrap_or(&name);
    let all = records_in(host, dump.parent().unwrap_or(Path::new(".")));
    let is_named = |path: &&PathBuf| file_name(path).starts_with(&format!("{stem}."));
    let named = Vec::from_iter(all.iter().filter(is_named).cloned());
    // One that is still named after its process is not another's.
    let has_pid = stem
        .rsplit_once('-')
        .is_some_and(|it| it.1.parse::<u32>().is_ok());
    match named.is_empty() && !has_pid {
        true => (all, false),
        false => (named, true),
    }
}
