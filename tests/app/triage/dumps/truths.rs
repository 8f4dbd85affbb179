//! Each dump's known answer. `shapes/MODE-BUILD` is a run of shapes.cu, built with `-G` (debug)
//! or with `-O3 -lineinfo` (optimized).

use serde_json::{Value, json};

use super::dump;
use crate::triage::check_report;

#[track_caller]
fn check(name: &str, expected: Value) {
    check_report(&[dump(name).as_os_str()], expected);
}

/// Threads of block 1, where shapes.cu puts its faults.
fn threads(all: &[u32]) -> Value {
    all.iter()
        .map(|x| json!({"block": [1, 0, 0], "thread": [x, 0, 0]}))
        .collect()
}

#[track_caller]
fn check_shape(name: &str, line: u32, culprits: &[u32], mut more: Value) {
    (more["line"], more["culprits"]) = (json!(line), threads(culprits));
    check(&format!("shapes/{name}"), more);
}

#[test]
fn address() {
    check(
        "address",
        json!({
            "kind": "fault", "exception": "Warp Illegal Address", "kernel": "scatter",
            "file": "faults.cu", "line": 12, "access": "write", "bytes": 4,
            "culprits": [{"block": [2, 1, 0], "thread": [5, 3, 0], "address": "0x3f166fe00000"}],
            "groups": [{"kernel": "scatter", "file": "faults.cu", "line": 14, "threads": 128}],
        }),
    );
}

#[test]
fn assert() {
    check(
        "assert",
        json!({
            "kind": "assert", "kernel": "lookup", "line": 19, "assertion": "key != limit",
            "culprits": [{"block": [1, 0, 0], "thread": [7, 0, 0], "address": null}],
            "groups": [{"line": 19, "threads": 1, "inside": "__assert_fail"}],
        }),
    );
}

#[test]
fn hang() {
    check(
        "hang",
        json!({
            "kind": "running", "exception": null, "kernel": "handshake", "line": null, "culprits": [],
            "summary": "1 thread spins at faults.cu:26; 95 wait at the barrier of line 27",
            "groups": [
                {"line": 26, "threads": 1, "state": "spinning"},
                {"line": 27, "threads": 95, "state": "barrier"},
            ],
        }),
    );
}

#[test]
fn a_hang_in_optimized_code() {
    let summary = "2 threads spin at shapes.cu:135; 62 wait at the barrier of line 136";
    check("shapes/spin-optimized", json!({"summary": summary}));
}

#[test]
fn a_trap_of_every_thread_singles_none_out() {
    check(
        "tiled",
        json!({
            "kind": "trap", "kernel": "multiply<32>", "file": "tiled.cu", "line": 32, "culprits": [],
            "groups": [{"line": 32, "threads": 4096, "sampled": true}],
        }),
    );
}

#[test]
fn pytorch_without_memory_or_lines() {
    let kernel = "at::native::(anonymous namespace)::indexSelectSmallIndex<float, long, unsigned int, 2, 2, -2>";
    // The program printed the same condition and place.
    let evidence = [
        "The warp stopped on the spot, running only the threads named here.",
        "The code has no line table, but the assertion names its own place: /pytorch/aten/src/ATen/native/cuda/Indexing.cu:1515.",
        "The dump was saved without global memory, so the values that the threads loaded cannot be retraced. \
         To keep it, leave CUDA_ENABLE_LIGHTWEIGHT_COREDUMP unset and skip_global_memory out of CUDA_COREDUMP_GENERATION_FLAGS.",
    ];
    let culprits: Vec<_> = (0..8).map(|x| json!({"thread": [x, 0, 0]})).collect();
    check(
        "torch-lightweight",
        json!({
            "assertion": "srcIndex < srcSelectDimSize", "evidence": evidence,
            "kind": "assert", "kernel": kernel, "file": null, "line": null, "culprits": culprits,
            "groups": [{"file": null, "line": null, "threads": 8}],
        }),
    );
}

#[test]
fn inlined_calls_are_followed_in_both_builds() {
    let chain = json!({"chain": [{"line": 78}, {"line": 82}, {"line": 86}]});
    check_shape("inlined-debug", 78, &[37], chain.clone());
    check_shape("inlined-optimized", 78, &[37], chain);
}

#[test]
fn shared_and_local_memory() {
    check_shape(
        "shared_overrun-debug",
        39,
        &[37],
        json!({"access": "write"}),
    );
    // compute-sanitizer reports the same address.
    check(
        "shapes/shared_overrun-optimized",
        json!({
            "summary": "Out-of-range shared-memory write to 0x61e80 by block (1,0,0) thread (37,0,0), at shapes.cu:39",
        }),
    );
    check_shape(
        "local_overrun-optimized",
        53,
        &[37],
        json!({"kind": "fault"}),
    );
}

#[test]
fn misaligned_accesses() {
    check_shape(
        "vector-optimized",
        34,
        &[37],
        json!({"bytes": 16, "exception": "Warp Misaligned Address"}),
    );
    check_shape(
        "shared_misaligned-optimized",
        46,
        &[37],
        json!({"suspects": []}),
    );
}

#[test]
fn several_threads_at_fault() {
    check_shape(
        "several-optimized",
        68,
        &[37, 38, 45],
        json!({"suspects": []}),
    );
    let first_warps = (0..2).flat_map(|block| {
        (0..32).map(move |x| {
        json!({"block": [block, 0, 0], "thread": [x, 0, 0], "address": format!("{:#x}", 4 * x)})
    })
    });
    check(
        "shapes/null-debug",
        json!({"culprits": first_warps.collect::<Vec<_>>()}),
    );
}

#[test]
fn threads_that_hold_a_wild_pointer_unused_are_not_blamed() {
    check_shape("guarded-optimized", 61, &[37], json!({}));
    check_shape("guarded-debug", 61, &[37], json!({"suspects": []}));
}

#[test]
fn where_the_registers_have_lost_the_address_the_retrace_names_the_thread() {
    let warp = json!({"block": [1, 0, 0], "first_thread": [32, 0, 0], "last_thread": [63, 0, 0]});
    check_shape(
        "load-optimized",
        11,
        &[37],
        json!({"access": "read", "warp": warp}),
    );
    check_shape(
        "atomic-debug",
        24,
        &[37],
        json!({"access": "atomic", "suspects": []}),
    );
    check_shape(
        "called-debug",
        92,
        &[37],
        json!({"chain": [{"line": 92}], "suspects": []}),
    );
}

#[test]
fn without_memory_threads_are_only_suspected() {
    check_shape(
        "several-no-memory",
        68,
        &[],
        json!({"suspects": threads(&[37, 38, 45])}),
    );
}

#[test]
fn stack_overflows() {
    for (build, line) in [("debug", 102), ("optimized", 104)] {
        let summary =
            format!("Stack overflow in block (1,0,0) thread (37,0,0), at shapes.cu:{line}");
        check(
            &format!("shapes/overflow-{build}"),
            json!({"kind": "fault", "summary": summary}),
        );
    }
}

#[test]
fn optimized_traps_and_asserts_have_their_own_line_and_threads() {
    check_shape(
        "trap-optimized",
        114,
        &[37],
        json!({"kind": "trap", "exception": null}),
    );
    // The driver's copy of this long condition is cut off, and must not be quoted.
    check_shape(
        "asserts-optimized",
        120,
        &[37, 38],
        json!({"kind": "assert", "assertion": null}),
    );
}

#[test]
fn threads_in_inlined_toolkit_code_are_at_the_users_call() {
    let group = json!({"file": "bugs.cu", "line": 15, "threads": 128});
    check("field/paged", json!({"line": 15, "groups": [group]}));
    let summary = "32 threads spin at stalls.cu:24; 64 spin at line 28";
    check("field/ring", json!({"summary": summary}));
}
