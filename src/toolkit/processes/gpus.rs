//! Which GPUs a process uses: what NVML says, checked against /proc.

use std::collections::HashMap;

use crate::model::GpuUse;

#[derive(Debug, Default)]
pub struct GpuTable {
    /// nvidia-smi's number for each `/dev/nvidiaN`. The two orders can differ.
    index_of_minor: HashMap<u32, u32>,
    by_pid: HashMap<u32, Vec<GpuUse>>,
}

impl GpuTable {
    /// Reads `gpu, KEY, INDEX`, then `minor, KEY, MINOR` and `use, KEY, PID, MEMORY`.
    pub fn parse(text: &str) -> Self {
        let mut table = Self::default();
        let mut indices = HashMap::new();
        let mut read = |line: &str| {
            let fields = Vec::from_iter(line.split(',').map(str::trim));
            let [kind, key, number, ref rest @ ..] = fields[..] else {
                return None;
            };
            let number: u32 = number.parse().ok()?;
            match (kind, rest) {
                ("gpu", []) => drop(indices.insert(key.to_owned(), number)),
                ("minor", []) => drop(table.index_of_minor.insert(number, *indices.get(key)?)),
                ("use", [memory]) => {
                    let index = *indices.get(key)?;
                    let memory_bytes = match memory.strip_suffix(" MiB") {
                        Some(mebibytes) => mebibytes.parse().ok().map(|n: u32| u64::from(n) << 20),
                        None => memory.parse().ok(),
                    };
                    let uses = table.by_pid.entry(number).or_default();
                    uses.push(GpuUse {
                        index,
                        memory_bytes,
                    });
                }
                _ => {}
            }
            Some(())
        };
        for line in text.lines() {
            read(line);
        }
        table
    }

    /// In a container NVML may report the pids of the outside, which mean other processes here.
    pub fn uses(&self, pid: u32, open_minors: &[u32], in_container: bool) -> Vec<GpuUse> {
        let index_of = |minor: &u32| *self.index_of_minor.get(minor).unwrap_or(minor);
        let mut open = Vec::from_iter(open_minors.iter().map(index_of));
        open.sort_unstable();
        open.dedup();
        let is_credible = |gpu: &GpuUse| !in_container || open.contains(&gpu.index);
        let reported = self.by_pid.get(&pid).into_iter().flatten().copied();
        let reported = Vec::from_iter(reported.filter(is_credible));
        // Starting CUDA opens every visible GPU, so /proc is used only where NVML cannot tell.
        if !reported.is_empty() || !(in_container || self.index_of_minor.is_empty()) {
            return reported;
        }
        let unmeasured = |index| GpuUse {
            index,
            memory_bytes: None,
        };
        open.into_iter().map(unmeasured).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SMI: &str = "gpu, GPU-a, 0\ngpu, GPU-b, 1\nminor, GPU-a, 3\nminor, GPU-b, 2\n\
                       use, GPU-b, 40, 5 MiB\nuse, GPU-a, 41, [N/A]\nNo devices were found";

    fn check(table: &str, pid: u32, open: &[u32], contained: bool, uses: &[(u32, Option<u64>)]) {
        let found = GpuTable::parse(table).uses(pid, open, contained);
        let found = Vec::from_iter(found.iter().map(|gpu| (gpu.index, gpu.memory_bytes)));
        assert_eq!(found, uses);
    }

    #[test]
    fn nvml_says_which_of_the_open_gpus_is_in_use() {
        check(SMI, 40, &[2, 3], false, &[(1, Some(5 << 20))]);
        check(SMI, 40, &[2, 3], true, &[(1, Some(5 << 20))]);
        check(SMI, 41, &[], false, &[(0, None)]);
        check(SMI, 42, &[2, 3], false, &[]);
        check(
            "gpu, 0, 0\nuse, 0, 7, 123",
            7,
            &[],
            false,
            &[(0, Some(123))],
        );
    }

    #[test]
    fn proc_serves_where_nvml_is_missing_or_means_other_pids() {
        check("", 40, &[1, 0, 1], false, &[(0, None), (1, None)]);
        check(SMI, 40, &[], true, &[]);
        check(SMI, 9, &[3], true, &[(0, None)]);
    }
}
