//! Running processes, as the picker lists them.

use serde::Serialize;

/// Also one element of `warpscope processes --json`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProcessInfo {
    pub pid: u32,
    pub parent: u32,
    pub user: String,
    /// The kernel's name for it, of at most 15 bytes.
    pub name: String,
    /// The arguments, joined by spaces.
    pub command: String,
    pub age_seconds: u64,
    /// Whether it has loaded the CUDA driver or runtime.
    pub cuda: bool,
    pub gpus: Vec<GpuUse>,
    pub rank: Option<u32>,
    pub world_size: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GpuUse {
    /// As nvidia-smi numbers it.
    pub index: u32,
    /// Unknown where only /proc shows that the process has the GPU open.
    pub memory_bytes: Option<u64>,
}

impl ProcessInfo {
    /// The order of a fresh list: CUDA first, by rank, and then the youngest.
    pub fn default_order(&self) -> impl Ord + use<> {
        let rank = self.rank.filter(|_| self.cuda).unwrap_or(u32::MAX);
        (!self.cuda, rank, self.age_seconds, u32::MAX - self.pid)
    }

    pub fn gpu_memory(&self) -> Option<u64> {
        let known = self.gpus.iter().filter_map(|gpu| gpu.memory_bytes);
        known.reduce(u64::saturating_add)
    }

    /// `0, 1`.
    pub fn gpu_list(&self) -> String {
        let indices = self.gpus.iter().map(|gpu| gpu.index.to_string());
        Vec::from_iter(indices).join(", ")
    }

    /// `45s`, `12m`, `3h 5m`, `2d 4h`.
    pub fn age(&self) -> String {
        let minutes = self.age_seconds / 60;
        match minutes {
            0 => format!("{}s", self.age_seconds),
            1..60 => format!("{minutes}m"),
            60..1440 => format!("{}h {}m", minutes / 60, minutes % 60),
            _ => format!("{}d {}h", minutes / 1440, minutes / 60 % 24),
        }
    }

    /// The command, with no character that could break a row or steer a terminal.
    pub fn command_line(&self) -> String {
        self.command.replace(char::is_control, " ")
    }

    /// Whether its program, or the script that its Python runs, has this file name or path.
    pub fn is_named(&self, name: &str) -> bool {
        let is_it = |word: &str| word == name || word.rsplit('/').next() == Some(name);
        let mut words = self.command.split(' ');
        if self.name == name || words.next().is_some_and(is_it) {
            return true;
        }
        // Not any argument: `vim train.py` and `gdb tiled` are other programs.
        self.name.starts_with("python") && words.find(|w| !w.starts_with('-')).is_some_and(is_it)
    }
}

/// Why an attach failed, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub cause: String,
    pub remedy: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_means_the_program_and_not_its_arguments() {
        for (name, command, wanted, expected) in [
            ("tiled", "./build/tiled 64", "tiled", true),
            ("tiled", "./build/tiled 64", "./build/tiled", true),
            ("tiled", "./build/tiled 64", "tile", false),
            (
                "a-name-of-sixte",
                "/a-name-of-sixteen",
                "a-name-of-sixteen",
                true,
            ),
            ("python3", "python3 -u src/train.py", "train.py", true),
            ("python3", "python3 torchrun train.py", "train.py", false),
            ("vim", "vim train.py", "train.py", false),
        ] {
            let process = ProcessInfo {
                name: name.into(),
                command: command.into(),
                ..ProcessInfo::default()
            };
            assert_eq!(process.is_named(wanted), expected, "{command}: {wanted}");
        }
    }
}
