//! Records that are torn, foreign, or read after the program was rebuilt.

use serde_json::Value;
use warpscope::testing::recorder;

use super::{Folder, assert_has, line, texts};

#[test]
fn damage_never_gives_a_call_that_was_not_made() {
    let folder = Folder::new();
    let whole = folder.record("warpscope record ./program kinds");
    let bytes = std::fs::read(&whole.path).unwrap();
    let used = Vec::from_iter((0..bytes.len()).filter(|it| bytes[*it] != 0));
    let (path, mut random) = (
        folder.path().join("torn.wsrec"),
        fastrand::Rng::with_seed(1),
    );
    let mut torn = 0;
    for round in 0..200 {
        let (mut damaged, at) = (bytes.clone(), used[random.usize(..used.len())]);
        match round % 2 {
            0 => damaged.truncate(at),
            _ => damaged[at] ^= random.u8(1..),
        }
        std::fs::write(&path, damaged).unwrap();
        let Ok(record) = recorder::read(&path) else {
            assert!(at < 65536, "damage at {at} lost it all");
            continue;
        };
        torn += usize::from(record.gaps.concat().contains("torn"));
        for call in &record.calls {
            let original = whole.calls.iter().find(|it| it.serial == call.serial);
            assert!(original.is_none_or(|it| (it.time, it.stream) == (call.time, call.stream)));
        }
        let is_real = |base, bytes| {
            let mut all = whole.live.iter().chain(&whole.freed);
            all.any(|it| (it.base, it.bytes) == (base, bytes))
        };
        assert!(record.live.iter().all(|it| is_real(it.base, it.bytes)));
    }
    assert!(torn > 50, "{torn}");
}

#[test]
fn a_foreign_or_newer_file_is_refused_with_the_reason() {
    let folder = Folder::empty();
    for (contents, reason) in [
        (&b"hello"[..], "it is not a record"),
        (b"WSRECORD\x01\0\0\0\0\0\0\0", "cut off in its header"),
        (b"WSRECORD\x02\0\0\0\0\0\0\0", "version 2 of the format"),
    ] {
        std::fs::write(folder.path().join("a.wsrec"), contents).unwrap();
        let output = folder.shell("warpscope triage a.wsrec").output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_has(&texts(&output).1, &["a.wsrec", reason]);
    }
}

#[test]
fn lines_outlast_the_program_and_a_record_can_be_packed() {
    let folder = Folder::new();
    folder.run("warpscope record --guard ./program freed && rm program && gzip gpu-dumps/*");
    let report: Value =
        serde_json::from_str(&folder.run("warpscope triage --json gpu-dumps/*").0).unwrap();
    let place = |frame: &Value| format!("{}:{}", frame["file"].as_str().unwrap(), frame["line"]);
    let allocation = &report["allocation"];
    assert_eq!(
        (&allocation["bytes"], &allocation["state"]),
        (&4000.into(), &"freed".into())
    );
    assert_eq!(place(&allocation["allocated_at"][1]), line("data"));
    assert_eq!(place(&allocation["freed_at"][0]), line("free"));
    assert_eq!(place(&report["launched_at"][0]), line("stale"));
}

#[test]
fn another_build_lends_no_lines_and_one_without_them_is_told_so() {
    let folder = Folder::new();
    let record = folder.record("warpscope record ./program tail");
    // As if `record` had been killed before it stored them.
    let bytes = std::fs::read(&record.path).unwrap();
    std::fs::write(&record.path, &bytes[..bytes.len() / 65536 * 65536]).unwrap();
    folder.build("program.c", &["-O1", "-g0"]);
    let record = recorder::read(&record.path).unwrap();
    assert!(record.calls.iter().all(|it| it.stack.line().is_none()));
    assert_has(
        &record.gaps.concat(),
        &["program is not here or has been rebuilt"],
    );
    let record = folder.record("warpscope record ./program tail");
    assert_has(&record.gaps.concat(), &["build it with -g"]);
    assert_has(
        &record.calls.last().unwrap().to_string(),
        &["in main of program"],
    );
}
