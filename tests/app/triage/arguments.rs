//! A kernel's arguments, in builds without variables.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{check_report, holds, triage};
use crate::headless;
use crate::support::{Headless, build_with, fixture, project_for_cuda_gdb};

#[track_caller]
fn check(dump: &std::path::Path, arguments: Value) {
    check_report(&[dump.as_os_str()], json!({"arguments": arguments}));
}

#[test]
fn they_are_named_where_the_source_is_found() {
    let named = json!([
        {"name": "table", "type": "const float *", "value": "0x7f1805e00000"},
        {"name": "index", "type": "const int *", "value": "0x7f1805e20000"},
        {"name": "out", "type": "float *", "value": "0x7f1805e10000"},
        {"name": "n", "type": "int", "value": "1000"},
    ]);
    check(&fixture("dumps/field/gather.nvcudmp.xz"), named);

    // A dump without memory has them too. Its source is another version, and names nothing.
    let folder = TempDir::new().unwrap();
    let copy = folder.path().join("dump");
    std::fs::copy(fixture("dumps/field/gather-lightweight.nvcudmp.xz"), &copy).unwrap();
    let other = "\n".repeat(20) + "__global__ void other(int a, int b, int c, int d) {\n}\n";
    std::fs::write(folder.path().join("bugs.cu"), other).unwrap();
    let unnamed = json!([
        {"name": null, "type": "const float *"}, {"name": null}, {"name": null},
        {"name": null, "type": "int", "value": "1000"},
    ]);
    check(&copy, unnamed);
}

#[test]
fn a_running_kernel_has_them_too() {
    check(
        &fixture("dumps/hang.nvcudmp.xz"),
        json!([{"type": "volatile int *"}]),
    );
}

#[test]
fn a_struct_is_words_with_its_pointers_marked() {
    let Some(output) = triage(&[fixture("dumps/torch-lightweight.nvcudmp.xz")]) else {
        return;
    };
    let text = String::from_utf8(output.stdout).unwrap();
    let line = text.lines().find(|line| line.contains("argument 0: "));
    let is_marked =
        |line: &str| line.contains("TensorInfo") && line.matches(", at +0 0x7f").count() == 1;
    assert!(
        line.is_some_and(|it| is_marked(it) && it.matches("at +").count() == 1),
        "{text}"
    );
}

/// The fault of arguments.cu.
fn check_copy(engine: &mut Headless) -> Value {
    let report = engine.diagnosis().unwrap();
    let expected = json!({"line": 11, "access": "write", "arguments": [
        {"name": "from", "type": "const float *"},
        {"name": "to", "type": "Span"},
        {"name": "factor", "value": "1.5"},
        {"name": "twice", "value": "true"},
        {"name": "count", "type": "long", "value": "32"},
    ]});
    assert!(holds(&report, &expected), "{report}");
    report
}

#[test]
fn they_are_read_through_cuda_gdb() {
    let project = project_for_cuda_gdb(&fixture("dumps/arguments.nvcudmp.xz"));
    let source = project.path().join("arguments.cu");
    std::fs::copy(fixture("programs/arguments.cu"), source).unwrap();
    check_copy(&mut headless![project.path(), "--config", "dump"]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_they_are_read_live_in_both_builds() {
    for build in ["-lineinfo", "-G"] {
        let folder = TempDir::new().unwrap();
        let program = build_with("arguments.cu", folder.path(), &[build, "-arch=native"]);
        let mut engine = headless![program];
        let report = check_copy(&mut engine);
        let targets = engine.wait("the arguments", |engine| {
            let fetched = engine.sessions().arguments(engine.sessions().active()?);
            let [from, to, ..] = fetched.fresh()?.as_slice() else {
                return None;
            };
            Some([from.pointer, to.words[0].pointer].map(|it| it.map(|it| it.target.name())))
        });
        // A struct's wild word is too far from the code to be marked as a pointer.
        assert_eq!(targets, [Some("mapped"), None], "{report}");
    }
}
