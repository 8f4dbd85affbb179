//! The list of a machine's processes.

mod gpus;
mod local;
mod remote;

use std::collections::HashMap;
use std::io;

use gpus::GpuTable;

use crate::host::Host;
use crate::model::ProcessInfo;

/// The variables for a rank and for the number of ranks. The innermost launcher comes first:
/// torchrun may run under mpirun, and both under Slurm.
const RANK_VARIABLES: [(&str, &str); 6] = [
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PMIX_RANK", "SLURM_NTASKS"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
];

/// A mapping of the driver or of the runtime, in `/proc/PID/maps`.
const CUDA_MAPPING: &str = r"/libcuda(rt)?([-.][0-9a-f.]+)?\.so";

/// The kernel gives the outermost pid namespace this fixed number.
const OUTERMOST_NAMESPACE: &str = "pid:[4026531836]";

/// What /proc says of one process.
#[derive(Debug, Default)]
struct Entry {
    pid: u32,
    user: String,
    stat: String,
    arguments: Vec<String>,
    /// Only those of [`RANK_VARIABLES`].
    variables: HashMap<String, u32>,
    maps_cuda: bool,
    /// Each N of an open `/dev/nvidiaN`.
    gpu_minors: Vec<u32>,
}

#[derive(Debug, Default)]
struct Snapshot {
    entries: Vec<Entry>,
    /// The text of `/proc/uptime`.
    uptime: String,
    pid_namespace: String,
    gpus: GpuTable,
}

/// Every process that could be attached to, CUDA first. Kernel threads and zombies cannot.
pub fn list_processes(host: &Host) -> io::Result<Vec<ProcessInfo>> {
    let snapshot = match host.is_local() {
        true => local::snapshot(host)?,
        false => remote::snapshot(host)?,
    };
    Ok(snapshot.processes())
}

impl Entry {
    fn read_variable(&mut self, setting: &[u8]) -> Option<()> {
        let mut names = RANK_VARIABLES.iter().flat_map(|&(rank, size)| [rank, size]);
        let (name, value) = names.find_map(|name| {
            Some((
                name,
                setting.strip_prefix(name.as_bytes())?.strip_prefix(b"=")?,
            ))
        })?;
        let value = str::from_utf8(value).ok()?.trim().parse().ok()?;
        self.variables.insert(name.to_owned(), value);
        Some(())
    }

    fn read_open_file(&mut self, target: &str) {
        let minor = target.strip_prefix("/dev/nvidia");
        self.gpu_minors
            .extend(minor.and_then(|minor| minor.parse::<u32>().ok()));
    }
}

impl Snapshot {
    fn processes(&self) -> Vec<ProcessInfo> {
        let uptime = self.uptime.split('.').next().and_then(|s| s.parse().ok());
        let describe = |entry| self.describe(entry, uptime.unwrap_or(0));
        let mut processes = Vec::from_iter(self.entries.iter().filter_map(describe));
        processes.sort_by_key(ProcessInfo::default_order);
        processes
    }

    fn describe(&self, entry: &Entry, uptime: u64) -> Option<ProcessInfo> {
        const KERNEL_THREAD: u64 = 0x0020_0000;
        const TICKS_PER_SECOND: u64 = 100;
        // The name may itself hold spaces and parentheses.
        let (name, fields) = entry.stat.split_once('(')?.1.rsplit_once(") ")?;
        let fields = Vec::from_iter(fields.split(' ').take(20));
        let number = |index: usize| fields.get(index)?.parse::<u64>().ok();
        if matches!(fields[0], "Z" | "X") || number(6)? & KERNEL_THREAD != 0 {
            return None;
        }
        let variable = |name: &str| entry.variables.get(name).copied();
        let mut launchers = RANK_VARIABLES.iter();
        let launcher = launchers.find(|(rank, _)| variable(rank).is_some());
        let in_container = self.pid_namespace != OUTERMOST_NAMESPACE;
        let gpus = self.gpus.uses(entry, in_container);
        // A program that renames itself pads its arguments with NULs.
        let command = entry.arguments.join(" ").trim_end().to_owned();
        Some(ProcessInfo {
            pid: entry.pid,
            parent: number(1)?.try_into().ok()?,
            user: entry.user.clone(),
            name: name.to_owned(),
            command: if command.is_empty() {
                format!("[{name}]")
            } else {
                command
            },
            age_seconds: uptime.saturating_sub(number(19)? / TICKS_PER_SECOND),
            // Another user's maps are closed, but NVML names that process too.
            cuda: entry.maps_cuda || !gpus.is_empty(),
            gpus,
            rank: launcher.and_then(|(rank, _)| variable(rank)),
            world_size: launcher.and_then(|(_, size)| variable(size)),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn the_script_for_other_machines_sees_what_the_native_reader_sees() {
        let folder = tempfile::tempdir().unwrap();
        let library = folder.path().join("libcudart-9335f6a2.so.12");
        crate::toolkit::build_fake_driver(&library);
        let shell = folder.path().join("a) Z (b\nc");
        std::os::unix::fs::symlink("/bin/sh", &shell).unwrap();
        let mut child = Command::new(&shell)
            .args(["-c", "echo; read line", "", "two\n/proc/1/stat:lines é"])
            .envs([("SLURM_PROCID", "1"), ("RANK", "5"), ("WORLD_SIZE", "8")])
            .envs([("LOCAL_RANK", "2"), ("X", "\nRANK=7")])
            .env("LD_PRELOAD", &library)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();

        let [native, script] = [local::read_proc(), remote::snapshot(&Host::local())].map(|all| {
            let mut all = all.unwrap().processes().into_iter();
            let found = all.find(|process| process.pid == child.id()).unwrap();
            assert!(found.age_seconds < 90);
            ProcessInfo {
                age_seconds: 0,
                ..found
            }
        });
        child.wait().unwrap();
        assert_eq!(native, script);
        assert_eq!(
            (&*native.name, native.parent),
            ("a) Z (b\nc", std::process::id())
        );
        assert!(
            native
                .command
                .ends_with("read line  two\n/proc/1/stat:lines é")
        );
        assert_eq!(
            (native.cuda, native.rank, native.world_size),
            (true, Some(5), Some(8))
        );
    }

    #[test]
    fn only_the_driver_and_the_runtime_count_as_cuda() {
        let pattern = regex::Regex::new(CUDA_MAPPING).unwrap();
        for name in [
            "libcuda.so.580.65.06",
            "libcudart.so.13",
            "libcudart-d0da41ae.so.11.0",
        ] {
            assert!(pattern.is_match(&format!("/usr/lib/{name}")), "{name}");
        }
        for name in ["libicudata.so.72", "libcudata.so", "libcuda/other.so"] {
            assert!(!pattern.is_match(&format!("/usr/lib/{name}")), "{name}");
        }
    }
}
