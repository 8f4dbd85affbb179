//! `triage --json` keeps every key of release 0.1.0, and every value that was right.

use serde_json::Value;

use super::dump;
use crate::support::fixture;
use crate::triage::{holds, objects, triage};

/// These gave a line of a toolkit's header, or none, for the user's own, or missed a barrier.
const CORRECTED: [(&str, &str); 7] = [
    ("field/cluster", "groups"),
    ("field/cluster", "summary"),
    ("field/named-barrier", "groups"),
    ("field/named-barrier", "summary"),
    ("field/paged", "groups"),
    ("field/ring", "groups"),
    ("field/ring", "summary"),
];

#[test]
fn the_released_answers_still_hold() {
    let text = std::fs::read_to_string(fixture("released-triage.jsonl")).unwrap();
    let released: Vec<Value> = (text.lines().map(serde_json::from_str))
        .collect::<Result<_, _>>()
        .unwrap();
    let name = |report: &Value| report["input"].as_str().unwrap().to_owned();
    let dumps = released.iter().map(|report| dump(&name(report)));
    let arguments: Vec<_> = ["--json".into()].into_iter().chain(dumps).collect();
    let Some(output) = triage(&arguments) else {
        return;
    };
    let (reports, mut differences) = (objects(&output), Vec::new());
    assert_eq!(reports.len(), released.len());
    for (old, new) in released.iter().zip(&reports) {
        let was_undecided = old["culprits"] == Value::Array(Vec::new()) && old["kind"] == "fault";
        for (key, value) in old.as_object().unwrap() {
            let now = new.get(key).unwrap_or_else(|| panic!("{key} is gone"));
            let may_differ = match key.as_str() {
                "input" | "evidence" => true,
                // Where only the warp was known, its thread may have been found since.
                "summary" | "culprits" | "suspects" if was_undecided => true,
                key => CORRECTED.contains(&(&name(old), key)),
            };
            if !may_differ && !holds(now, value) {
                differences.push(format!("{} {key}: was {value}, is {now}", name(old)));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
