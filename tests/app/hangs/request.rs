//! `warpscope dump`. A script stands in for the driver; `gpu.rs` has the real one.

use std::path::Path;
use std::process::{Command, Output};

use tempfile::TempDir;

use crate::attach::Running;
use crate::support::{fixture, is_alive, warpscope_binary};

const ENABLED: (&str, &str) = ("CUDA_ENABLE_USER_TRIGGERED_COREDUMP", "1");

/// Like the driver, it reads less than it is sent, writes the dump, and ends.
fn driver(folder: &Path, pipe: &str, file: &str, settings: &[(&str, &str)]) -> Running {
    let script = format!(
        r#"mkfifo "{pipe}"; echo ready; head -c 4096 "{pipe}" >/dev/null; sh -c "${{WRITE:-echo dump}}" >"{file}""#
    );
    let mut command = Command::new("sh");
    command
        .args(["-c", &script])
        .current_dir(folder)
        .envs(settings.iter().copied());
    Running::start(&mut command)
}

fn ask(pids: &[u32]) -> Output {
    let mut command = Command::new(warpscope_binary());
    command
        .arg("dump")
        .args(pids.iter().map(u32::to_string))
        .output()
        .unwrap()
}

#[test]
fn each_process_is_asked_through_its_own_pipe() {
    let folder = TempDir::with_prefix("a $job").unwrap();
    let folder = &folder.path().canonicalize().unwrap();
    let named = [
        ENABLED,
        ("CUDA_COREDUMP_PIPE", "100%%.%p.%t"),
        ("CUDA_COREDUMP_FILE", "%h-%p.nvcudmp"),
    ];
    let all = [
        driver(
            folder,
            "100%.$$.1700000000",
            "$(uname -n)-$$.nvcudmp",
            &named,
        ),
        driver(
            folder,
            "corepipe_$(uname -n)_$$",
            "core_17_$(uname -n)_$$.nvcudmp",
            &[ENABLED],
        ),
    ];
    let output = ask(&all.each_ref().map(Running::pid));
    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8(output.stdout).unwrap();
    assert_eq!(printed.lines().count(), 2);
    for (path, process) in printed.lines().zip(&all) {
        assert!(
            path.ends_with(&format!("{}.nvcudmp", process.pid())),
            "{path}"
        );
        assert_eq!(std::fs::read_to_string(path).unwrap(), "dump\n");
    }
}

#[test]
fn a_dump_that_is_cut_anywhere_is_not_taken_for_whole() {
    let folder = TempDir::new().unwrap();
    let dump = fixture("dumps/hang.nvcudmp.xz");
    for (bytes, is_whole) in [
        ("0", false),
        ("20", false),
        ("9999", false),
        ("-1", false),
        ("-0", true),
    ] {
        let write = format!("xz -dc '{}' | head -c {bytes}", dump.display());
        let settings = [
            ENABLED,
            ("CUDA_COREDUMP_PIPE", "pipe%p"),
            ("CUDA_COREDUMP_FILE", "dump%p"),
            ("WRITE", &write),
        ];
        let process = driver(folder.path(), "pipe$$", "dump$$", &settings);
        let output = ask(&[process.pid()]);
        let is_refused = String::from_utf8_lossy(&output.stderr).contains("wrote only the start");
        assert_eq!(
            (output.status.success(), is_refused),
            (is_whole, !is_whole),
            "{bytes}"
        );
    }
}

#[test]
fn a_process_that_cannot_leave_a_dump_is_left_alone() {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("notes"), "kept").unwrap();
    for (settings, cause) in [
        (
            &[][..],
            "it was not started with CUDA_ENABLE_USER_TRIGGERED_COREDUMP=1",
        ),
        (&[ENABLED], "there is no pipe "),
        (
            &[
                ENABLED,
                ("CUDA_COREDUMP_GENERATION_FLAGS", "skip_global_memory"),
            ],
            "only the start of its dump",
        ),
        (
            &[ENABLED, ("CUDA_COREDUMP_PIPE", "notes")],
            "notes is no pipe",
        ),
        (
            &[ENABLED, ("CUDA_COREDUMP_FILE", "absent/dump")],
            "its dump would be lost",
        ),
    ] {
        let mut command = Command::new("sh");
        command
            .args(["-c", "echo ready; read -r _"])
            .current_dir(folder.path());
        let process = Running::start(command.envs(settings.iter().copied()));
        let output = ask(&[process.pid()]);
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(error.contains(cause) && !output.status.success(), "{error}");
        assert!(is_alive(process.pid()));
    }
    assert_eq!(
        std::fs::read_to_string(folder.path().join("notes")).unwrap(),
        "kept"
    );
    let error = String::from_utf8(ask(&[u32::MAX]).stderr).unwrap();
    assert!(error.contains("there is no such process"), "{error}");
}
