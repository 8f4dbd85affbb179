//! Hangs: who waits for what, and whether that can still come.

mod field;
mod gpu;
mod planted;
mod request;
mod window;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{fixture, succeed, tool, warpscope_binary};

fn dump(name: &str) -> PathBuf {
    fixture(&format!("dumps/{name}.nvcudmp.xz"))
}

/// Dumps of `programs/hangs`, beside their sources.
fn unpack(names: &[&str]) -> (TempDir, Vec<PathBuf>) {
    let folder = TempDir::new().unwrap();
    for name in ["planted.cu", "planted.py", "pipelines.cu"] {
        std::fs::copy(
            fixture("programs/hangs").join(name),
            folder.path().join(name),
        )
        .unwrap();
    }
    let files = Vec::from_iter(names.iter().map(|it| format!("{it}.nvcudmp")));
    let mut tar = Command::new("tar");
    tar.args(["--touch", "-xJf"])
        .arg(fixture("dumps/hangs.tar.xz"));
    succeed(tar.arg("-C").arg(folder.path()).args(&files));
    let paths = files.iter().map(|it| folder.path().join(it)).collect();
    (folder, paths)
}

/// The `hang` of each input. `None` without nvdisasm.
fn hangs(arguments: &[impl AsRef<OsStr>]) -> Option<Vec<Value>> {
    tool("nvdisasm")?;
    let mut triage = Command::new(warpscope_binary());
    let lines = succeed(triage.args(["triage", "--json"]).args(arguments));
    let hang = |line| serde_json::from_str::<Value>(line).unwrap()["hang"].take();
    Some(lines.lines().map(hang).collect())
}

/// Each row as `kind@line`, by the user's outermost line.
fn rows(hang: &Value) -> String {
    let row = |wait: &Value| {
        let outermost = wait["callers"].as_array().unwrap().last().unwrap_or(wait);
        format!("{}@{}", wait["kind"].as_str().unwrap(), outermost["line"])
    };
    let mut rows = Vec::from_iter(hang["waits"].as_array().unwrap().iter().map(row));
    rows.sort();
    rows.dedup();
    rows.join(" ")
}

/// The text, then the evidence.
fn words(hang: &Value) -> String {
    let evidence = hang["evidence"].as_array().unwrap().iter();
    let all = [&hang["text"]].into_iter().chain(evidence);
    Vec::from_iter(all.map(|it| it.as_str().unwrap())).join(" ")
}
