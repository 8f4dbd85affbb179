//! Real dumps of bugs whose truth is known.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::planted;
use crate::headless;
use crate::support::{fixture, project_for_cuda_gdb, succeed, tool, warpscope_binary};

/// The dump; the first culprit's block, thread and address; how many threads fault in all; the
/// kind of reason, its value and its argument; and the end of its sentence.
type Truth = (
    &'static str,
    [u32; 3],
    &'static str,
    Option<u64>,
    &'static str,
    &'static str,
    Option<u32>,
    &'static str,
);

#[rustfmt::skip]
const OWN_KERNELS: [Truth; 14] = [
    ("field/gather", [2, 101, 0], "0x7f1905e00000", Some(1), "loaded-index", "1073741824", Some(0),
        "Thread 101 of block 2 read 4 GiB past `table`, at bugs.cu:23, because `index[613]` is 1073741824."),
    ("field/paged", [5, 64, 0], "0x7f03ebe00080", Some(128), "loaded-index", "134217728", Some(0),
        "at bugs.cu:15, because `pages[67]` is 134217728."),
    ("field/atomic", [0, 77, 0], "0x7fe395e10000", Some(1), "loaded-index", "-1073741824", Some(1),
        "4 GiB before `bins`, at bugs.cu:45, because `keys[1357]` is -1073741824."),
    ("field/async-copy", [2, 77, 0], "0x7fd87de00000", Some(1), "loaded-index", "536870912", Some(0),
        "read 8 GiB past `table`, at bugs.cu:59, because `index[333]` is 536870912."),
    ("field/float4", [1, 0, 0], "0x7fac75e00208", Some(32), "misaligned", "0x7fac75e00208", Some(0),
        "at bugs.cu:39, because that is 8 bytes off a multiple of 16."),
    ("field/freed", [0, 0, 0], "0x7f2976800000", Some(64), "bad-argument", "0x7f2976800000", Some(0),
        "because `data` is 0x7f2976800000, which points at no device memory."),
    ("field/graph", [0, 0, 0], "0x7f6a80800000", Some(64), "bad-argument", "0x7f6a80800000", Some(0),
        "which points at no device memory."),
    ("field/host-pointer", [0, 0, 0], "0x560b0fa08b50", Some(64), "bad-argument", "0x560b0fa08b50", Some(0),
        "which points at no device memory."),
    ("field/no-shared", [0, 192, 0], "0x700", Some(512), "shared-size", "0x700", None,
        "wrote to shared memory at 0x700, at bugs.cu:51, because the launch gave no dynamic shared memory."),
    ("field/overflow", [128, 0, 0], "0x7ff83c000000", None, "overflow", "2147483648", Some(0),
        "2 GiB before `matrix`, at bugs.cu:29, because 32768 × 65536 does not fit 32 bits."),
    ("field/gather-G", [2, 101, 0], "0x7ff807e00000", Some(1), "loaded-index", "1073741824", Some(0),
        "at bugs.cu:23, because `index[613]` is 1073741824."),
    ("field/paged-G", [5, 64, 0], "0x7f3e8be00080", Some(128), "loaded-index", "134217728", Some(0),
        "at bugs.cu:15, because `pages[67]` is 134217728."),
    ("field/atomic-G", [0, 77, 0], "0x7fd3bbe10000", Some(1), "loaded-index", "-1073741824", Some(1),
        "because `keys[1357]` is -1073741824."),
    ("field/triton-gather", [5, 60, 0], "0x801d97e03000", Some(1), "loaded-index", "68719476736", Some(0),
        "[700]` is 68719476736."),
];

/// Only their addresses are known beforehand, not how PyTorch spreads the work.
const FREED_TENSORS: [(&str, &str); 5] = [
    ("stale-graph", "0x7fb0ce000000"),
    ("torch-softmax", "0x7ff060800000"),
    ("torch-layer-norm", "0x7fdf94800000"),
    ("torch-sum", "0x7fdae0800000"),
    // Its second factor, which is copied first, starts at row 128.
    ("torch-matmul", "0x7fa7bc840000"),
];

fn triage(name: &str) -> Value {
    planted::triage(&fixture(&format!("dumps/{name}.nvcudmp.xz")))
}

#[track_caller]
fn check(report: &Value, truth: Truth) {
    let (name, [block, x, y], address, faulty, kind, value, argument, sentence) = truth;
    let first = json!({"block": [block, 0, 0], "thread": [x, y, 0], "address": address});
    assert_eq!(report["culprits"][0], first, "{name}: {report}");
    let cause = &report["cause"];
    let found = json!([cause["kind"], cause["value"], cause["argument"]]);
    assert_eq!(found, json!([kind, value, argument]), "{name}");
    let named = report["culprits"].as_array().unwrap().len() as u64;
    let others = faulty.map(|all| json!({"other_threads": all - named, "exact": true}));
    assert_eq!(report["would_fault"], json!(others), "{name}");
    let explanation = report["explanation"].as_str().unwrap();
    assert!(explanation.ends_with(sentence), "{name}: {explanation}");
}

#[test]
fn each_fault_gives_its_thread_its_address_and_its_reason() {
    if tool("nvdisasm").is_some() {
        OWN_KERNELS
            .into_iter()
            .for_each(|truth| check(&triage(truth.0), truth));
    }
}

#[test]
fn a_freed_tensor_is_found_in_pytorchs_and_cublass_kernels() {
    for (name, pointer) in FREED_TENSORS.iter().filter(|_| tool("nvdisasm").is_some()) {
        let report = triage(&format!("field/{name}"));
        let cause = json!([report["cause"]["kind"], report["cause"]["value"]]);
        assert_eq!(cause, json!(["bad-argument", pointer]), "{report}");
        let number = |text: &str| u64::from_str_radix(&text[2..], 16).unwrap();
        let address = number(report["culprits"][0]["address"].as_str().unwrap());
        assert!(address - number(pointer) < 16 << 20, "{report}");
    }
}

#[test]
fn a_failed_assertion_gives_the_number_that_failed_it() {
    if tool("nvdisasm").is_none() {
        return;
    }
    let report = triage("field/bad-label");
    assert_eq!(
        report["culprits"],
        json!([{"block": [0, 0, 0], "thread": [9, 0, 0], "address": null}])
    );
    assert_eq!(
        report["cause"]["text"],
        "`arg3[41]` is 10; its neighbours are below 10"
    );
    let labels = u64::from_str_radix(&report["arguments"][3]["value"].as_str().unwrap()[2..], 16);
    assert_eq!(
        report["cause"]["loaded_from"],
        format!("{:#x}", labels.unwrap() + 41 * 8)
    );
}

#[test]
fn an_address_that_rests_on_no_memory_is_out_of_range() {
    if tool("nvdisasm").is_some() {
        let cause = &triage("address")["cause"];
        let found = json!([cause["kind"], cause["value"], cause["loaded_from"]]);
        assert_eq!(found, json!(["out-of-range", "0x3f166fe00000", null]));
    }
}

#[test]
fn a_dump_without_memory_says_which_setting_keeps_it() {
    if tool("nvdisasm").is_none() {
        return;
    }
    let report = triage("field/gather-lightweight");
    assert_eq!(
        json!([report["culprits"], report["cause"]]),
        json!([[], null])
    );
    let evidence = report["evidence"].to_string();
    assert!(evidence.contains("without global memory") && evidence.contains("skip_global_memory"));
}

#[test]
fn the_text_leads_with_the_reason() {
    if tool("nvdisasm").is_some() {
        let dump = fixture("dumps/field/paged.nvcudmp.xz");
        let text = succeed(Command::new(warpscope_binary()).arg("triage").arg(dump));
        let why = text.lines().nth(1).unwrap();
        assert!(
            why.ends_with("because `pages[67]` is 134217728; its neighbours are below 61."),
            "{text}"
        );
    }
}

/// Memory that has changed since it was read, pinned memory, and values from other threads.
#[test]
fn hard_cases_are_right_or_undecided() {
    if tool("nvdisasm").is_none() {
        return;
    }
    let cases = std::fs::read_to_string(fixture("dumps/planted/truths.txt")).unwrap();
    for case in cases.lines() {
        let [name, expected, truth] = case.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("{case}");
        };
        let file = fixture(&format!("dumps/planted/{name}.nvcudmp.xz"));
        let report = planted::triage(&file);
        let (grade, _) = planted::grade(&file, truth, &report);
        assert_eq!(format!("{grade:?}"), expected, "{name}: {report}");
    }
}

#[test]
fn a_table_of_constants_is_blamed_and_memory_that_no_dump_holds_is_not() {
    if tool("nvdisasm").is_none() {
        return;
    }
    let cause = &triage("planted/constant-table-1")["cause"];
    let text = "the number at byte 76 of `shifts` is 760723123; its neighbours are all 0";
    assert_eq!(
        json!([cause["text"], cause["loaded_from"]]),
        json!([text, null])
    );
    // Block 0 reads its own row, which only looks unmapped.
    assert!(triage("planted/mapped-1")["would_fault"].is_null());
    let rows = triage("planted/pool-rows-1")["evidence"].to_string();
    assert!(rows.contains("cudaMallocAsync or cuMemMap"), "{rows}");
    let pool = triage("planted/pool-1");
    assert!(
        pool["evidence"].to_string().contains("cudaMallocAsync"),
        "{pool}"
    );
}

/// The same questions as a live stop's.
#[test]
fn it_works_through_cuda_gdb() {
    for truth in [
        OWN_KERNELS[0],
        OWN_KERNELS[1],
        OWN_KERNELS[4],
        OWN_KERNELS[8],
    ] {
        let project = project_for_cuda_gdb(&fixture(&format!("dumps/{}.nvcudmp.xz", truth.0)));
        let mut engine = headless![project.path(), "--config", "dump"];
        check(&engine.diagnosis().unwrap(), truth);
    }
}

#[test]
#[ignore = "needs a GPU, cuBLAS, PyTorch and Triton"]
fn gpu_a_live_fault_gives_its_reason() {
    let folder = TempDir::new().unwrap();
    let (bugs, python) = (folder.path().join("bugs"), which::which("python3").unwrap());
    let mut nvcc = Command::new("nvcc");
    nvcc.args([
        "-O3",
        "-lineinfo",
        "-std=c++17",
        "-arch=native",
        "-lcublas",
        "-o",
    ]);
    succeed(nvcc.arg(&bugs).arg(fixture("dumps/field/bugs.cu")));
    let script = fixture("dumps/field/bugs.py");
    for (case, truth) in [("gather", 0), ("paged", 1), ("triton-gather", 13)] {
        let mut engine = match case {
            "triton-gather" => headless![python, script, case],
            _ => headless![bugs, case],
        };
        let (report, (_, [block, x, _], .., value, _, sentence)) =
            (engine.diagnosis().unwrap(), OWN_KERNELS[truth]);
        println!("{}", report["explanation"]);
        let first = &report["culprits"][0];
        // Any warp of that block can be the first to fault.
        assert!(
            first["block"][0] == block && (first["thread"][0] == x || case == "paged"),
            "{report}"
        );
        assert_eq!(report["cause"]["value"], value, "{report}");
        assert!(
            report["explanation"].as_str().unwrap().ends_with(sentence),
            "{report}"
        );
    }
}
