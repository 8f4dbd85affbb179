//! Real dumps with their records. The truths are in `tests/fixtures/README.md`.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::{Folder, assert_has};
use crate::support::{cuda_gdb, fixture, succeed, warpscope_binary};

pub fn recorded(name: &str) -> PathBuf {
    fixture(&format!("recorded/{name}.nvcudmp.xz"))
}

fn triage(dump: &Path) -> Option<Value> {
    let mut command = Command::new(warpscope_binary());
    command.arg("--debugger").arg(cuda_gdb()?);
    serde_json::from_str(&succeed(command.args(["triage", "--json"]).arg(dump))).ok()
}

/// The innermost frames of the allocation, the free and the launch.
fn lines(report: &Value) -> String {
    let allocation = &report["allocation"];
    let stacks = [
        &allocation["allocated_at"],
        &allocation["freed_at"],
        &report["launched_at"],
    ];
    let line = |it: &Value| Some(format!("{}:{}", it[0]["file"].as_str()?, it[0]["line"]));
    stacks.map(|it| line(it).unwrap_or("-".into())).join(" ")
}

#[track_caller]
fn check(name: &str, expected: &str, words: &[&str]) -> Option<Value> {
    let report = triage(&recorded(name))?;
    assert_eq!(lines(&report), expected, "{report}");
    assert_has(&report["record"].to_string(), words);
    Some(report)
}

#[test]
fn a_stale_pointer_has_its_free_and_its_launch_or_capture() {
    let words = ["is in 16 MiB freed at bugs.cu:135", "after that free"];
    let Some(report) = check("freed", "bugs.cu:104 bugs.cu:135 bugs.cu:137", &words) else {
        return;
    };
    let allocation = &report["allocation"];
    assert_eq!(allocation["base"], report["culprits"][0]["address"]);
    assert_eq!(
        (&allocation["bytes"], &allocation["state"]),
        (&json!(16 << 20), &json!("freed"))
    );
    assert_eq!(
        allocation["freed_at"],
        json!([{"function": "main", "file": "bugs.cu", "line": 135}])
    );
    let words = ["before that free, and the graph was launched at bugs.cu:136"];
    check("graph", "bugs.cu:104 bugs.cu:135 bugs.cu:131", &words);
    check("host-pointer", "- - bugs.cu:139", &["is host memory"]);
}

/// In the second dump the whole grid had left the GPU, and neither holds the guarded memory.
#[test]
fn a_guarded_overrun_has_its_thread() {
    for name in ["tail", "tail-left"] {
        let words = ["is just past the 4,000 bytes allocated at bugs.cu:104 from bugs.cu:144"];
        let Some(report) = check(name, "bugs.cu:104 - bugs.cu:144", &words) else {
            return;
        };
        let (culprits, state) = (&report["culprits"], &report["allocation"]["state"]);
        assert_has(
            report["summary"].as_str().unwrap(),
            &["block (3,0,0) thread (232,0,0)"],
        );
        assert_eq!(
            (culprits.as_array().unwrap().len(), state),
            (24, &json!("live"))
        );
    }
}

/// The program has gone on for two more launches of the same kernel, and has freed the tensor.
#[test]
fn of_many_launches_that_have_left_the_gpu_the_one_with_the_overrun_is_found() {
    let words = ["just past the 4,000 bytes allocated", "had left the GPU"];
    let Some(report) = check("overrun", "overrun.py:13 - overrun.py:14", &words) else {
        return;
    };
    assert_eq!(
        report["arguments"][0]["value"],
        report["allocation"]["base"]
    );
    assert_eq!(report["culprits"][0]["thread"], json!([232, 0, 0]));
}

#[test]
fn pytorchs_faults_have_their_python_lines() {
    let block = "the bounds and lines are the block's";
    check(
        "stale-graph",
        "bugs.py:33 bugs.py:39 bugs.py:37",
        &["launched at bugs.py:40", block],
    );
    check("bad-label", "- - bugs.py:20", &[]);
    let alone = fixture("recorded/bad-label.wsrec.xz");
    let (printed, _) = Folder::empty().run(&format!("warpscope triage {}", alone.display()));
    assert_has(&printed, &["The driver wrote a dump, but no call returned"]);
}

#[test]
fn a_freed_tensor_is_found_in_pytorchs_own_kernels() {
    for (name, line) in [("layer-norm", 8), ("softmax", 10), ("sum", 11)] {
        let expected = format!("freed.py:22 freed.py:29 freed.py:{line}");
        check(&format!("torch-{name}"), &expected, &["after that free"]);
    }
}

/// They are runs of one program, in the same second, and two have the same kernel.
#[test]
fn a_record_is_matched_by_its_contents_and_never_by_its_name_alone() {
    let folder = Folder::empty();
    let copy = |from: &str, to: &str| {
        std::fs::copy(fixture(&format!("recorded/{from}")), folder.path().join(to)).unwrap();
    };
    let dump = folder.path().join("core.nvcudmp.xz");
    copy("freed.nvcudmp.xz", "core.nvcudmp.xz");
    for other in ["graph", "host-pointer", "tail", "stale-graph"] {
        copy(&format!("{other}.wsrec.xz"), "core.wsrec.xz");
        let Some(report) = triage(&dump) else { return };
        assert_eq!(lines(&report), "- - -", "{other}");
        assert_has(&report["record"].to_string(), &["of another process"]);
        std::fs::remove_file(folder.path().join("core.wsrec.xz")).unwrap();
        copy(&format!("{other}.wsrec.xz"), &format!("{other}.wsrec.xz"));
    }
    assert_eq!(triage(&dump).unwrap()["record"], Value::Null);
    copy("freed.wsrec.xz", "renamed.wsrec.xz");
    assert_eq!(
        lines(&triage(&dump).unwrap()),
        "bugs.cu:104 bugs.cu:135 bugs.cu:137"
    );
}

#[test]
fn a_large_record_is_matched_when_it_is_packed_with_zstd() {
    let folder = Folder::empty();
    let (dump, record) = (
        folder.path().join("a.nvcudmp.xz"),
        folder.path().join("a.wsrec.zst"),
    );
    std::fs::copy(recorded("stale-graph"), &dump).unwrap();
    let whole = fixture("recorded/stale-graph.wsrec.xz");
    folder.run(&format!(
        "xz -dc '{}' | zstd --fast=500 >a.wsrec.zst",
        whole.display()
    ));
    assert!(record.metadata().unwrap().len() > 1 << 16);
    let Some(report) = triage(&dump) else { return };
    assert_eq!(lines(&report), "bugs.py:33 bugs.py:39 bugs.py:37");
}

#[test]
fn records_among_dumps_are_no_inputs_of_their_own() {
    let files = fixture("recorded").join("tail.*");
    let (printed, _) = Folder::empty().run(&format!("warpscope triage --json {}", files.display()));
    assert_eq!(printed.lines().count(), 1);
    assert_has(&printed, &["tail.nvcudmp.xz", "tail.wsrec.xz"]);
}

/// Under the guard, both runs have the very same addresses and launches.
#[test]
fn another_run_of_the_same_program_is_told_by_its_context() {
    let folder = Folder::empty();
    let dump = folder.path().join("core.nvcudmp.xz");
    std::fs::copy(recorded("tail-left"), &dump).unwrap();
    std::fs::copy(
        fixture("recorded/tail.wsrec.xz"),
        folder.path().join("core.wsrec.xz"),
    )
    .unwrap();
    let Some(report) = triage(&dump) else { return };
    assert_has(&report["record"].to_string(), &["of another process"]);
}
