//! Reading this machine's /proc, on several threads.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;
use std::time::Duration;

use regex::bytes::Regex;
use rustix::fs::{Mode, OFlags, openat};

use super::gpus::GpuTable;
use super::snapshot::{CUDA_MAPPING, Entry, Snapshot};
use crate::host::{Host, Spawn, own_executable};

/// Past this, the list does without GPU memory, or without names for its users.
const HELPER_LIMIT: Duration = Duration::from_secs(3);

const GPU_PROBE: &str = "probe-gpu-use";

pub fn snapshot(host: &Host) -> io::Result<Snapshot> {
    std::thread::scope(|scope| {
        let gpus = scope.spawn(|| {
            let probe = Spawn::new(own_executable().ok()?).arg(GPU_PROBE);
            let output = host.output(&probe, HELPER_LIMIT).ok()?;
            Some(GpuTable::parse(&String::from_utf8_lossy(&output.stdout)))
        });
        let snapshot = read_proc()?;
        let gpus = gpus.join().ok().flatten().unwrap_or_default();
        Ok(Snapshot { gpus, ..snapshot })
    })
}

pub fn read_proc() -> io::Result<Snapshot> {
    let pids = fs::read_dir("/proc")?.flatten();
    let pids: Vec<u32> = (pids.filter_map(|entry| entry.file_name().to_str()?.parse().ok()))
        .filter(|pid| *pid != std::process::id())
        .collect();
    let threads = std::thread::available_parallelism().map_or(1, |count| count.get().min(8));
    let mut entries: Vec<Entry> = std::thread::scope(|scope| {
        let shares = pids.chunks(pids.len().div_ceil(threads).max(1));
        let readers = Vec::from_iter(shares.map(|share| scope.spawn(|| read_all(share))));
        let shares = readers.into_iter().filter_map(|reader| reader.join().ok());
        shares.flatten().collect()
    });
    entries.retain(|entry| {
        entry
            .arguments
            .get(1)
            .is_none_or(|first| first != GPU_PROBE)
    });
    name_users(&mut entries);
    let namespace = fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    Ok(Snapshot {
        entries,
        uptime: fs::read_to_string("/proc/uptime")?,
        pid_namespace: namespace.to_string_lossy().into_owned(),
        gpus: GpuTable::default(),
    })
}

fn read_all(pids: &[u32]) -> Vec<Entry> {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(CUDA_MAPPING).ok());
    let mut buffer = Vec::with_capacity(64 * 1024);
    let read = |pid: &u32| read_entry(*pid, PATTERN.as_ref()?, &mut buffer);
    pids.iter().filter_map(read).collect()
}

/// `None` if the process has ended meanwhile. A file that is closed to this user reads as empty.
fn read_entry(pid: u32, cuda_mapping: &Regex, buffer: &mut Vec<u8>) -> Option<Entry> {
    let folder = File::open(format!("/proc/{pid}")).ok()?;
    let read = |name: &str, buffer: &mut Vec<u8>| {
        buffer.clear();
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        let file = File::from(openat(&folder, name, flags, Mode::empty()).ok()?);
        // `take` spares the calls that ask for a length, which these files do not state.
        file.take(u64::MAX).read_to_end(buffer).ok()
    };
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    read("stat", buffer)?;
    let mut entry = Entry {
        pid,
        user: folder.metadata().ok()?.uid().to_string(),
        stat: text(buffer),
        ..Entry::default()
    };
    read("cmdline", buffer);
    entry.arguments = buffer.split(|byte| *byte == 0).map(text).collect();
    read("environ", buffer);
    for setting in buffer.split(|byte| *byte == 0) {
        entry.read_variable(setting);
    }
    read("maps", buffer);
    entry.maps_cuda = cuda_mapping.is_match(buffer);
    if entry.maps_cuda {
        let files = fs::read_dir(format!("/proc/{pid}/fd"))
            .into_iter()
            .flatten();
        for target in files.filter_map(|file| fs::read_link(file.ok()?.path()).ok()) {
            entry.read_open_file(&target.to_string_lossy());
        }
    }
    Some(entry)
}

/// Through getent, since a cluster's users are not in /etc/passwd.
fn name_users(entries: &mut [Entry]) -> Option<()> {
    let ids = BTreeSet::from_iter(entries.iter().map(|entry| &entry.user));
    let getent = Spawn::new("getent").arg("passwd").args(ids);
    let output = Host::local().output(&getent, HELPER_LIMIT).ok()?;
    let output = String::from_utf8_lossy(&output.stdout);
    let names: HashMap<&str, &str> = (output.lines())
        .filter_map(|line| Some((line.split(':').nth(2)?, line.split(':').next()?)))
        .collect();
    for entry in entries {
        if let Some(name) = names.get(&*entry.user) {
            entry.user = (*name).to_owned();
        }
    }
    Some(())
}
