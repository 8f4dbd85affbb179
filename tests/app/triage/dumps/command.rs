//! `warpscope triage` as a command: its inputs, its output and its status.

use serde_json::json;

use super::{dump, folder_of_ranks};
use crate::support::fixture;
use crate::triage::{holds, objects, triage};

#[test]
fn the_text_names_the_thread_and_its_evidence() {
    let Some(output) = triage(&[dump("address")]) else {
        return;
    };
    let text = String::from_utf8(output.stdout).unwrap();
    let headline =
        "Illegal write to 0x3f166fe00000 by block (2,1,0) thread (5,3,0), at faults.cu:12\n";
    for part in [
        headline,
        "ST.E desc[UR4][R8.64]",
        "still in R8, R9",
        "128 threads are at faults.cu:14",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn a_damaged_dump_fails_alone_and_keeps_its_line() {
    let folder = folder_of_ranks();
    let Some(output) = triage(&["--json".as_ref(), folder.path()]) else {
        return;
    };
    let kinds = [
        (1, json!("running")),
        (2, json!("fault")),
        (3, json!(null)),
        (10, json!("running")),
    ];
    let expected = kinds.map(
        |(rank, kind)| json!({"input": folder.path().join(format!("rank{rank}")), "kind": kind}),
    );
    let reports = json!(objects(&output));
    assert!(holds(&reports, &json!(expected)), "{reports}");
    assert_eq!(output.status.code(), Some(1));
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(
        errors.contains("rank3") && errors.contains("truncated"),
        "{errors}"
    );
}

#[test]
fn bad_input_names_its_cause() {
    let empty = tempfile::TempDir::new().unwrap();
    for (input, cause) in [
        (empty.path().join("missing"), "No such file"),
        (empty.path().to_owned(), "holds no GPU core dump"),
        (fixture("programs/faults.cu"), "not a GPU core dump"),
    ] {
        let Some(output) = triage(&[input]) else {
            return;
        };
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(errors.contains(cause), "{errors}");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    }
}
