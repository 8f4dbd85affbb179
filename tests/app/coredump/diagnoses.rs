//! One diagnosis, whichever source reads the GPU, and whatever the exception.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use warpscope::testing::GridReader;

use super::drivers::elf;
use super::elf::Elf;
use super::{AddressSpace, GpuSource, open_bytes, packed};
use crate::support::{Headless, cuda_gdb, project_for_cuda_gdb, succeed, tool};

fn by_the_reader(dump: &Path) -> Option<Headless> {
    tool("nvdisasm").map(|_| Headless::open(&[dump], None))
}

/// By the code that reads a live GPU.
fn by_cuda_gdb<T>(dump: &Path, ask: impl FnOnce(&mut Headless) -> T) -> Option<T> {
    let project = project_for_cuda_gdb(dump);
    let line: [&OsStr; 3] = [
        project.path().as_ref(),
        "--config".as_ref(),
        "dump".as_ref(),
    ];
    Some(ask(&mut Headless::with_cuda_gdb(&line, None)?))
}

fn debugger_is(version: &str) -> bool {
    let banner = cuda_gdb().map(|it| succeed(Command::new(it).arg("--version")));
    banner.is_some_and(|it| it.contains(&format!("cuda-gdb {version}")))
}

/// All that the source says of the warp in focus, each with a name.
fn answers(engine: &mut Headless) -> Vec<(&'static str, String)> {
    let (gpu, thread) = engine.read("a stop", |it| it.source().zip(it.view()?.focus.gpu()));
    let (state, kernel, block) = (gpu.state().unwrap(), thread.kernel, thread.block);
    let warp = state.warps[state.locate(thread).unwrap().0].id;
    let (layout, registers) = (gpu.layout(kernel).unwrap(), gpu.registers(warp).unwrap());
    let lanes = (registers.lanes.iter()).map(|(lane, it)| (lane, &it.general[..16]));
    let stack = u64::from(registers.lanes.values().next().unwrap().general[1]);
    let read = |space, address| format!("{:?}", gpu.read(space, address, 8));
    let first = gpu.read(AddressSpace::Parameters { kernel }, 0, 8).unwrap();
    let pointer = u64::from_le_bytes(first.try_into().unwrap());
    let placed = (layout.entry, layout.parameters_offset, &layout.parameters);
    vec![
        ("layout", format!("{} {placed:?}", layout.symbol)),
        ("registers", format!("{:?}", lanes.collect::<Vec<_>>())),
        (
            "uniform registers",
            format!("{:?}", &registers.uniform[..8]),
        ),
        ("lines", format!("{:?}", gpu.lines(kernel, layout.entry))),
        ("global", read(AddressSpace::Global, pointer + 8)),
        ("generic", read(AddressSpace::Generic(thread), pointer + 8)),
        (
            "constant",
            read(AddressSpace::Constant { kernel, bank: 0 }, 0),
        ),
        (
            "shared",
            read(AddressSpace::Shared { kernel, block }, 0x400),
        ),
        ("local", read(AddressSpace::Local(thread), stack)),
    ]
}

#[test]
fn cuda_gdb_answers_as_the_reader_does() {
    let dump = packed("spaces");
    let (Some(mut reader), Some(theirs)) = (by_the_reader(&dump), by_cuda_gdb(&dump, answers))
    else {
        return;
    };
    let ours = answers(&mut reader);
    assert!(
        ours.iter().all(|(_, it)| !it.starts_with("Err")),
        "{ours:?}"
    );
    assert_eq!(theirs, ours);
}

#[test]
fn both_sources_give_one_diagnosis() {
    // It cannot read the predicates of these dumps.
    let is_partial = debugger_is("12.4");
    for name in [
        "address",
        "assert",
        "field/paged",
        "field/ring",
        "shapes/guarded-optimized",
    ] {
        let dump = packed(name);
        let theirs = by_cuda_gdb(&dump, |it| it.diagnosis().unwrap());
        let (Some(mut reader), Some(theirs)) = (by_the_reader(&dump), theirs) else {
            return;
        };
        let ours = reader.diagnosis().unwrap();
        let keys = [
            "kind",
            "kernel",
            "chain",
            "assertion",
            "warp",
            "groups",
            "culprits",
        ];
        for key in &keys[..keys.len() - usize::from(is_partial)] {
            assert_eq!(theirs[key], ours[key], "{key} of {name}");
        }
        let values = |report: &Value| {
            let all = report["arguments"].as_array().unwrap().iter();
            all.map(|it| json!([it["type"], it["value"]]))
                .collect::<Vec<_>>()
        };
        assert_eq!(values(&theirs), values(&ours), "{name}");
    }
}

#[test]
fn no_other_warp_is_blamed_for_one_that_has_exited() {
    let dump = packed("field/atomic");
    let mut reports = Vec::from_iter(by_the_reader(&dump).map(|mut it| it.diagnosis()));
    // 12.4 does not see this exception, and 13.2 aborts.
    if debugger_is("12.9") {
        reports.extend(by_cuda_gdb(&dump, Headless::diagnosis));
    }
    for report in reports.into_iter().map(Result::unwrap) {
        let place = json!([
            report["exception"],
            report["kernel"],
            report["file"],
            report["line"]
        ]);
        assert_eq!(
            place,
            json!(["Warp Illegal Address", "count", "bugs.cu", 45])
        );
        // Thread 77 did it, and cuda-gdb focuses on the warp of thread 32.
        let first = &report["warp"]["first_thread"][0];
        assert!(first.is_null() || first == 64, "{report}");
        let mut culprits = report["culprits"].as_array().unwrap().iter();
        assert!(culprits.all(|it| it["thread"][0] == 77), "{report}");
    }
}

#[test]
fn the_grid_and_the_diagnosis_count_threads_on_the_same_lines() {
    for name in ["field/paged", "field/ring", "field/cluster", "hang"] {
        let Some(mut engine) = by_the_reader(&packed(name)) else {
            return;
        };
        let (mut diagnosed, mut drawn) = (BTreeMap::new(), BTreeMap::new());
        for group in engine.diagnosis().unwrap()["groups"].as_array().unwrap() {
            let threads = group["threads"].as_u64().unwrap();
            *diagnosed.entry(group["line"].as_u64()).or_insert(0) += threads;
        }
        let mut grid = GridReader::default();
        engine.read("the grid", |session| {
            grid.advance(session);
            grid.refine(session);
            (grid.is_fresh() && grid.refining().is_none()).then_some(())
        });
        for group in &grid.positions().groups {
            let line = group.line.as_ref().map(|it| it.line.into());
            *drawn.entry(line).or_insert(0) += group.threads;
        }
        assert_eq!(drawn, diagnosed, "{name}");
    }
}

fn diagnosis_of(dump: &Elf) -> Option<Value> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, dump.to_bytes()).unwrap();
    Some(by_the_reader(file.path())?.diagnosis().unwrap())
}

/// The dump of `faults address`, with another code in the rows of its SM and its lanes.
fn with_exception(code: u32) -> Elf {
    let mut dump = elf("address");
    for (table, field) in [(11, 8..12), (15, 32..36)] {
        for section in dump.of_kind(table) {
            let rows = section.data.chunks_mut(section.row_bytes);
            for row in rows.filter(|row| row[field.clone()] != [0; 4]) {
                row[field.clone()].copy_from_slice(&code.to_le_bytes());
            }
        }
    }
    dump
}

#[test]
fn an_mmu_fault_is_a_bad_access() {
    let Some(report) = diagnosis_of(&with_exception(30)) else {
        return;
    };
    assert_eq!(report["exception"], "Warp MMU Fault");
    assert_eq!(
        report["culprits"][0]["thread"],
        json!([5, 3, 0]),
        "{report}"
    );
}

#[test]
fn a_valid_address_in_the_wrong_space_is_not_called_illegal() {
    // Threads 37, 38 and 45 hold wild addresses in R2:R3. Aim them at their stacks instead.
    let mut dump = elf("shapes/several-optimized");
    let gpu = open_bytes(&dump.to_bytes()).unwrap();
    let stack = gpu.layout(0).unwrap().local_window.unwrap() + 0xff_fdc0;
    for registers in dump.of_kind(5) {
        let address = u64::from_le_bytes(registers.data[8..16].try_into().unwrap());
        if gpu.read(AddressSpace::Global, address, 1).is_err() {
            registers.data[8..16].copy_from_slice(&stack.to_le_bytes());
        }
    }
    let Some(report) = diagnosis_of(&dump) else {
        return;
    };
    let text = report.to_string();
    assert!(
        text.contains("Disallowed write") && !text.contains("no allocation"),
        "{text}"
    );
    assert_eq!(report["culprits"][0]["thread"], json!([37, 0, 0]), "{text}");
}
