//! The list of a machine's processes.

mod gpus;
mod local;
mod remote;
mod snapshot;

use std::io;

pub(super) use self::snapshot::RANK_VARIABLES;
use crate::host::Host;
use crate::model::ProcessInfo;

/// Every process that could be attached to, CUDA first. Kernel threads and zombies cannot.
pub fn list_processes(host: &Host) -> io::Result<Vec<ProcessInfo>> {
    let snapshot = match host.is_local() {
        true => local::snapshot(host)?,
        false => remote::snapshot(host)?,
    };
    Ok(snapshot.processes())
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
        let pattern = regex::Regex::new(snapshot::CUDA_MAPPING).unwrap();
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
