//! Saying what went wrong: `warpscope triage`, the banners, and runs outside the debugger.

mod advice;
mod arguments;
mod debuggers;
mod dumps;
mod gpu;
mod trials;

use std::ffi::OsStr;
use std::process::{Command, Output};

use serde_json::Value;

use crate::support::{cuda_gdb, warpscope_binary};

/// `None` without cuda-gdb.
fn triage(arguments: &[impl AsRef<OsStr>]) -> Option<Output> {
    let mut command = Command::new(warpscope_binary());
    command.arg("--debugger").arg(cuda_gdb()?).arg("triage");
    Some(command.args(arguments).output().unwrap())
}

pub fn objects(output: &Output) -> Vec<Value> {
    let lines = std::str::from_utf8(&output.stdout).unwrap().lines();
    lines
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Whether `actual` has all that `expected` has. Lists must be as long.
pub fn holds(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            (expected.iter()).all(|(key, value)| actual.get(key).is_some_and(|it| holds(it, value)))
        }
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, e)| holds(a, e))
        }
        _ => actual == expected,
    }
}

#[track_caller]
fn check_report(arguments: &[&OsStr], expected: Value) {
    let Some(output) = triage(&[&["--json".as_ref()], arguments].concat()) else {
        return;
    };
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let reports = Value::from(objects(&output));
    assert!(
        holds(&reports, &Value::from([expected.clone()])),
        "{reports}\nlacks\n{expected}"
    );
}
