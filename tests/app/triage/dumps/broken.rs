//! What a rank leaves that dies while it writes its dump.

use std::path::Path;
use std::process::Command;

use super::dump;
use crate::support::{cuda_gdb, succeed, tool, warpscope_binary};
use crate::triage::{objects, triage};
use crate::window;

/// Each rank's name, and the cause that it must get. `None` for one that can be read.
const RANKS: [(&str, Option<&str>); 9] = [
    ("rank0", None),
    ("rank1", Some("it is empty")),
    ("rank2", Some("truncated after 30 bytes")),
    ("rank3", Some("starts with zeros")),
    ("rank4.zst", None),
    ("rank5.zst", Some("compressed file is truncated")),
    ("rank6", Some("truncated after 3 bytes")),
    ("rank7.xz", Some("compressed file is truncated")),
    ("x.nvcudmp", Some("not a GPU core dump")),
];

fn shell(folder: &Path, script: &str) {
    let mut command = Command::new("sh");
    succeed(
        command
            .current_dir(folder)
            .args(["-ec", script, "sh"])
            .arg(dump("shapes/several-no-memory")),
    );
}

fn broken_job() -> Option<tempfile::TempDir> {
    tool("zstd")?;
    let folder = tempfile::TempDir::new().unwrap();
    let ranks = r#"xz -dc "$1" > rank0; : > rank1; head -c 30 rank0 > rank2
        head -c 4096 /dev/zero > rank3; (cat rank0; echo) | zstd > rank4.zst
        head -c 9000 rank4.zst > rank5.zst; head -c 3 rank0 > rank6; head -c 30 "$1" > rank7.xz
        echo overwritten > x.nvcudmp"#;
    let others = ": > rank1.err; : > DONE; : > slurm-7.out; echo done > rank8; mkfifo rank9; mkdir rank10
        echo ok | gzip > rank0.log.gz; echo ok | zstd > rank11.zst; head -c 12 rank0.log.gz > rank1.log.gz
        head -c 4096 /dev/zero > weights.bin; head -c 30 /bin/sh > rank12";
    shell(folder.path(), &format!("{ranks}; {others}"));
    Some(folder)
}

#[test]
fn each_broken_dump_gets_its_line_and_other_files_get_none() {
    let Some(folder) = broken_job() else { return };
    let Some(output) = triage(&["--json".as_ref(), folder.path()]) else {
        return;
    };
    let reports = objects(&output);
    let inputs: Vec<_> = reports
        .iter()
        .map(|it| Path::new(it["input"].as_str().unwrap()))
        .collect();
    assert_eq!(inputs, RANKS.map(|(name, _)| folder.path().join(name)));
    for (report, (_, cause)) in reports.iter().zip(RANKS) {
        match cause {
            Some(cause) => assert!(
                report["error"].as_str().unwrap().contains(cause),
                "{report}"
            ),
            None => assert_eq!(report["kind"], "fault", "{report}"),
        }
    }
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn a_dump_that_is_read_in_part_names_its_loss_and_fails() {
    let folder = tempfile::TempDir::new().unwrap();
    shell(folder.path(), r#"xz -dc "$1" | head -c -100 > rank0"#);
    let Some(output) = triage(&["--json".as_ref(), folder.path()]) else {
        return;
    };
    let report = &objects(&output)[0];
    assert_eq!(report["kind"], "fault");
    assert!(report["damage"][0].as_str().unwrap().contains("last 2 of"));
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn the_table_lists_broken_dumps_with_their_causes() {
    let Some(folder) = cuda_gdb().and(broken_job()) else {
        return;
    };
    let mut window = window![folder.path()];
    window.wait_for_exactly("Cannot be read: 7 dumps");
    window.wait_for("it is empty");
    window.wait_for("starts with zeros");
}

#[test]
fn a_file_size_limit_leaves_nothing_behind() {
    let (Some(debugger), Some(_)) = (cuda_gdb(), tool("gzip")) else {
        return;
    };
    let folder = tempfile::TempDir::new().unwrap();
    // Too much to unpack in memory. gzip's members can be joined, which is quicker than packing all.
    let script = r#"mkdir tmp; xz -dc "$1" | gzip -1 > big.gz; yes | head -c 1M | gzip -1 > part
        for _ in $(seq 70); do cat part >> big.gz; done"#;
    shell(folder.path(), script);
    let output = Command::new("sh")
        .args(["-c", r#"ulimit -f 2048; exec "$@""#, "sh"])
        .arg(warpscope_binary())
        .arg("triage")
        .arg(folder.path().join("big.gz"))
        .env("WARPSCOPE_DEBUGGER", debugger)
        .env("TMPDIR", folder.path().join("tmp"))
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(errors.contains("file size limit"), "{errors}");
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(
        std::fs::read_dir(folder.path().join("tmp"))
            .unwrap()
            .count(),
        0
    );
}
