//! The stalls of `dumps/field`, in full.

use std::process::Command;

use serde_json::{Value, json};

use super::{dump, hangs, words};
use crate::support::{Headless, cuda_gdb, project_for_cuda_gdb, succeed, tool, warpscope_binary};

pub const RING: &str = "Block 1 is stuck. \
    Warp 0 waits at stalls.cu:24 for `empty[2]`, which lacks 32 of 64 arrivals. \
    Warps 1 and 2, which arrive there, wait at stalls.cu:28 for `full[2]`, which warp 0 fills. \
    Warp 2 skipped the arrival at stalls.cu:30 in turn 5.";

/// The dump, the verdict, a part of the text, and the rows.
pub fn truths() -> [(&'static str, &'static str, &'static str, Value); 7] {
    [
        (
            "field/ring",
            "stuck",
            RING,
            json!([
                {"kind": "mbarrier", "block": [1, 0, 0], "line": 24, "threads": 32, "expected": 64, "pending": 32},
                {"kind": "mbarrier", "line": 28, "threads": 64, "name": "full[2]", "pending": 32, "phase": 0, "parity": 0},
            ]),
        ),
        (
            "field/mbarrier",
            "stuck",
            "to expect 1,024 bytes, and the copy at bugs.cu:80 brought 512.",
            json!([
                {"kind": "mbarrier", "block": [2, 0, 0], "blocks": 1, "file": "bugs.cu", "line": 85, "threads": 128,
                 "id": null, "address": "0x800", "expected": 1, "pending": 0, "pending_bytes": 512},
            ]),
        ),
        (
            "field/named-barrier",
            "stuck",
            "wait at bugs.cu:98 for barrier 2, which lacks 64 of 128 threads.",
            json!([
                {"kind": "barrier", "line": 94, "threads": 64, "id": 1, "expected": 128, "pending": 64},
                {"kind": "barrier", "line": 98, "threads": 64, "id": 2, "expected": 128, "pending": 64},
            ]),
        ),
        (
            "field/whole-grid",
            "stuck",
            "The other 68 cannot start until one of them ends, because the GPU is full. Threads 1 to 63",
            json!([
                {"kind": "flag", "blocks": 132, "line": 41, "threads": 1, "value": 132, "expected": 200},
                {"kind": "barrier", "blocks": 132, "line": 43, "threads": 63, "pending": 1},
            ]),
        ),
        (
            "field/cluster",
            "stuck",
            "Block 3 waits at stalls.cu:52 for `ready`, which is 0 and must change.",
            json!([
                {"kind": "flag", "block": [3, 0, 0], "line": 52, "threads": 64, "value": 0},
                {"kind": "cluster", "block": [2, 0, 0], "line": 53, "threads": 64, "pending": 64},
            ]),
        ),
        (
            "hang",
            "stuck",
            "Block 3 is stuck. Thread 37 waits at faults.cu:26 for ",
            json!([
                {"kind": "flag", "block": [3, 0, 0], "line": 26, "threads": 1, "value": 0},
                {"kind": "barrier", "line": 27, "threads": 95, "id": 0, "expected": 96, "pending": 1},
            ]),
        ),
        (
            "field/slow",
            "unknown",
            "Warp 0 runs in a loop at stalls.cu:61.",
            json!([
                {"kind": "barrier", "line": 62, "threads": 96, "pending": 32},
            ]),
        ),
    ]
}

#[track_caller]
pub fn check(hang: &Value, verdict: &str, text: &str, rows: &Value) {
    assert_eq!(hang["verdict"], verdict, "{hang}");
    assert!(hang["text"].as_str().unwrap().contains(text), "{hang}");
    let [rows, waits] = [rows, &hang["waits"]].map(|it| it.as_array().unwrap());
    assert_eq!(waits.len(), rows.len(), "{hang}");
    for (row, wait) in rows.iter().zip(waits) {
        for (key, value) in row.as_object().unwrap() {
            assert_eq!(wait.get(key), Some(value), "{key} of {hang}");
        }
    }
}

#[test]
fn each_stall_gives_its_truth() {
    let Some(all) = hangs(&truths().map(|it| dump(it.0))) else {
        return;
    };
    assert_eq!(all.len(), truths().len());
    for (hang, (_, verdict, text, rows)) in all.iter().zip(truths()) {
        check(hang, verdict, text, &rows);
    }
}

/// By the reads of a live GPU.
#[test]
fn stalls_give_their_truth_through_cuda_gdb() {
    let Some(debugger) = cuda_gdb() else {
        return;
    };
    for (name, verdict, text, rows) in truths() {
        if !matches!(name, "field/named-barrier" | "field/cluster") {
            continue;
        }
        let project = project_for_cuda_gdb(&dump(name));
        let arguments = [
            "--debugger".as_ref(),
            debugger.as_os_str(),
            project.path().as_os_str(),
            "--config".as_ref(),
            "dump".as_ref(),
        ];
        let hang = Headless::open(&arguments, None).diagnosis().unwrap()["hang"].take();
        // An old cuda-gdb cannot disassemble this code.
        match words(&hang).contains("cannot be read") {
            true => assert_eq!(hang["verdict"], "unknown"),
            false => check(&hang, verdict, text, &rows),
        }
    }
}

#[test]
fn the_text_has_the_verdict_its_evidence_and_the_rows() {
    if tool("nvdisasm").is_none() {
        return;
    }
    let text = succeed(
        Command::new(warpscope_binary())
            .arg("triage")
            .arg(dump("field/named-barrier")),
    );
    for line in [
        // The second barrier is predicated.
        ": 64 threads wait at the barrier of bugs.cu:94; 64 wait at the barrier of line 98\n",
        "  stuck        Block 0 is stuck.\n",
        "  evidence     Run on from its registers and memory, no thread of the block gets past its wait",
        "  waits        block (0,0,0): 64 threads at bugs.cu:94, barrier 1, 64 of 128 to come\n",
    ] {
        assert!(text.contains(line), "{text}");
    }
}

#[test]
fn threads_that_poll_by_an_atomic_or_a_shared_load_spin_and_those_that_compute_do_not() {
    if tool("nvdisasm").is_none() {
        return;
    }
    for (name, group) in [
        ("field/whole-grid", "132 threads spin at stalls.cu:41;"),
        ("field/cluster", "64 threads spin at stalls.cu:52;"),
        ("field/slow", "32 threads are in a loop at stalls.cu:61;"),
    ] {
        let mut triage = Command::new(warpscope_binary());
        let text = succeed(triage.arg("triage").arg(dump(name)));
        assert!(text.contains(group), "{text}");
    }
}

#[test]
fn a_fault_has_no_hang_and_copies_of_a_dump_are_not_compared() {
    let inputs = [
        "shapes/trap-optimized",
        "field/named-barrier",
        "field/named-barrier",
    ];
    let Some(all) = hangs(&inputs.map(dump)) else {
        return;
    };
    assert_eq!((&all[0], &all[1]), (&Value::Null, &all[2]));
}
