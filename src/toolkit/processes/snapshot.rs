//! What /proc says of every process, whichever way it was read.

use std::collections::HashMap;

use super::gpus::GpuTable;
use crate::model::ProcessInfo;

/// The variables for a rank and for the number of ranks. The innermost launcher comes first:
/// torchrun may run under mpirun, and both under Slurm.
pub const RANK_VARIABLES: [(&str, &str); 6] = [
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PMIX_RANK", "SLURM_NTASKS"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
];

/// A mapping of the driver or of the runtime, in `/proc/PID/maps`.
pub const CUDA_MAPPING: &str = r"/libcuda(rt)?([-.][0-9a-f.]+)?\.so";

/// The kernel gives the outermost pid namespace this fixed number.
const OUTERMOST_NAMESPACE: &str = "pid:[4026531836]";

/// What /proc says of one process.
#[derive(Debug, Default)]
pub struct Entry {
    pub pid: u32,
    pub user: String,
    pub stat: String,
    pub arguments: Vec<String>,
    /// Only those of [`RANK_VARIABLES`].
    pub variables: HashMap<String, u32>,
    pub maps_cuda: bool,
    /// Each N of an open `/dev/nvidiaN`.
    pub gpu_minors: Vec<u32>,
}

#[derive(Debug, Default)]
pub struct Snapshot {
    pub entries: Vec<Entry>,
    /// The text of `/proc/uptime`.
    pub uptime: String,
    pub pid_namespace: String,
    pub gpus: GpuTable,
}

impl Entry {
    pub fn read_variable(&mut self, setting: &[u8]) -> Option<()> {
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

    pub fn read_open_file(&mut self, target: &str) {
        let minor = target.strip_prefix("/dev/nvidia");
        self.gpu_minors
            .extend(minor.and_then(|minor| minor.parse::<u32>().ok()));
    }
}

impl Snapshot {
    pub fn processes(&self) -> Vec<ProcessInfo> {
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
        let gpus = self.gpus.uses(entry.pid, &entry.gpu_minors, in_container);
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
