//! What is recorded of each kind of call.

use warpscope::testing::recorder::{Call, CallKind, MemoryKind, Record, Stream};

use super::{Folder, assert_has, line};
use crate::support::{fixture, tool};

fn launches(record: &Record) -> Vec<&Call> {
    Vec::from_iter(record.calls.iter().filter(|it| it.launch().is_some()))
}

/// The lines of the user's frames, innermost first.
fn lines(call: &Call) -> Vec<String> {
    let lines = call.stack.users().iter().flat_map(|it| &it.source);
    lines.map(ToString::to_string).collect()
}

#[test]
fn each_kind_of_memory_has_its_size_and_its_lines() {
    let record = Folder::new().record("warpscope record ./program kinds");
    let live = Vec::from_iter(record.live.iter().map(|it| (it.kind, it.bytes)));
    assert_eq!(
        live,
        [(MemoryKind::Device, 4000), (MemoryKind::Managed, 100)]
    );
    let freed = Vec::from_iter(record.freed.iter().map(|it| (it.kind, it.bytes)));
    let mapping = (MemoryKind::Virtual, 2 << 20);
    let own = [(MemoryKind::Pinned, 200), (MemoryKind::StreamOrdered, 300)];
    assert_eq!(freed, [own, [mapping; 2]].concat());
    let place = |address| record.place(address).unwrap().to_string();
    let data = format!(
        "4,000 bytes allocated at {} from {}",
        line("allocate"),
        line("data")
    );
    assert_eq!(
        place(record.live[0].base + 4012),
        format!("12 bytes past the {data}")
    );
    assert_eq!(
        place(record.live[0].base + 8),
        format!("8 bytes into the {data}")
    );
    assert_eq!(
        place(record.freed[1].base),
        format!(
            "in 300 bytes of stream-ordered memory freed at {}",
            line("free-async")
        )
    );
    assert_eq!(record.place(0x1234_0000_0000), None);
}

#[test]
fn launches_copies_and_errors_have_their_details() {
    let record = Folder::new().record("warpscope record ./program kinds");
    let data = record.live[0].base;
    let all = String::from_iter(record.calls.iter().map(|it| format!("{it}\n")));
    assert_has(
        &all,
        &[
            &format!("fill <<<4, 256, 48>>> at {}", line("launch")),
            &format!("cuMemsetD32Async 20 bytes at {data:#x}"),
            &format!(
                "cuMemAlloc CUDA_ERROR_OUT_OF_MEMORY at {}",
                line("too-much")
            ),
            "cuMemcpyHtoD 16 bytes from 0x",
        ],
    );
    let [first, second] = launches(&record).try_into().unwrap();
    let values = first.launch().unwrap().values();
    assert_eq!(values, [&data.to_le_bytes()[..], &1000i32.to_le_bytes()]);
    assert_eq!(first.stream, Stream::Created(0x50));
    assert_eq!(second.stream, Stream::OfThread(record.process.pid));
    assert_eq!(record.process.command, ["./program", "kinds"]);
    assert!(record.gaps.is_empty() && record.unfinished().is_empty());
}

#[test]
fn a_graph_has_the_captures_of_all_its_streams_and_counts_its_collectives() {
    let record = Folder::new().record("RANK=3 warpscope record ./program graph");
    let mut calls = record.calls.iter();
    let run = calls.rfind(|it| matches!(it.kind, CallKind::GraphLaunch(_)));
    let nodes = record.launches_in(run.unwrap());
    let streams = Vec::from_iter(nodes.iter().map(|it| it.stream));
    assert_eq!(streams, [0x50, 0x60].map(Stream::Created));
    assert_eq!(lines(nodes[0]), [line("captured")]);
    // One beside the capture, and one in each run of the graph.
    let process = &record.process;
    assert_eq!(
        (process.rank, process.launches, process.collectives),
        (Some(3), 4, 4)
    );
}

#[test]
fn stacks_of_one_depth_are_told_apart_also_in_optimized_code() {
    let folder = Folder::new();
    for level in ["-O0", "-O2"] {
        let flags = [level, "-fno-inline", "-fno-optimize-sibling-calls"];
        folder.build("program.c", &flags);
        let record = folder.record("warpscope record ./program paths");
        let callers = Vec::from_iter(launches(&record).iter().map(|it| lines(it)[1].clone()));
        assert_eq!(
            callers,
            ["left", "right"]
                .repeat(3)
                .into_iter()
                .map(line)
                .collect::<Vec<_>>()
        );
    }
}

#[test]
fn python_stacks_are_read_without_the_gil_and_lent_to_autograds_thread() {
    let Some(python) = tool("python3") else {
        return;
    };
    let others = std::env::var_os("WARPSCOPE_PYTHONS").unwrap_or(python.into());
    for python in std::env::split_paths(&others) {
        let folder = Folder::new();
        let script = folder.path().join("script.py");
        std::fs::copy(fixture("programs/recorded/script.py"), script).unwrap();
        let record = folder.record(&format!(
            "warpscope record {} script.py && echo 0",
            python.display()
        ));
        let expected = |markers: [&str; 2]| markers.map(|it| line(&format!("script.py/{it}")));
        let python_lines = |call| {
            let mut lines = lines(call);
            lines.retain(|it| it.starts_with("script.py"));
            lines
        };
        let (wait, allocations) = record.calls.split_last().unwrap();
        assert_eq!(allocations.len(), 40);
        for (call, caller) in allocations.iter().zip(["first", "second"].iter().cycle()) {
            assert_eq!(lines(call), expected(["inner", caller]), "{python:?}");
            assert_eq!(call.stack.users()[0].function.as_deref(), Some("größe"));
        }
        assert_eq!(python_lines(wait), expected(["engine", "backward"]));
    }
}

#[test]
fn a_flood_of_launches_leaves_the_size_and_the_allocations_as_they_are() {
    let folder = Folder::new();
    let sizes = [60_000, 600_000].map(|count| {
        let record = folder.record(&format!("warpscope record ./program flood {count}"));
        assert_eq!(record.process.launches, count);
        assert_eq!((record.live[0].bytes, record.freed[0].bytes), (4000, 77));
        let launches = launches(&record);
        let marks = launches.iter().map(|it| it.launch().unwrap().values()[1]);
        let is_countdown = marks
            .rev()
            .zip(1u32..)
            .all(|(it, mark)| it == mark.to_le_bytes());
        assert!(is_countdown && launches.len() > 30_000);
        record.path.metadata().unwrap().len()
    });
    assert!(sizes[0] == sizes[1] && sizes[0] < 5 << 20, "{sizes:?}");
}

#[test]
fn a_reset_frees_what_its_context_had() {
    let record = Folder::new().record("warpscope record ./program reset");
    assert_eq!((record.live.len(), record.freed.len()), (0, 1));
}

#[test]
fn the_guard_catches_an_overrun_that_is_silent_without_it() {
    let folder = Folder::new();
    folder.record("warpscope record ./program tail");
    folder.record("warpscope record --guard --align 256 ./program tail");
    let (output, errors) = folder.run("warpscope record --guard ./program tail");
    assert_eq!(output, "700\n");
    assert_has(
        &errors,
        &[
            "left no dump",
            "cuCtxSynchronize returned CUDA_ERROR_ILLEGAL_ADDRESS",
            &format!("The kernel was launched at {}.", line("tail")),
            &format!(
                "argument 0: in 4,000 bytes allocated at {}",
                line("allocate")
            ),
        ],
    );
}

/// The program then goes on launching, and resets the device.
#[test]
fn the_guard_keeps_a_freed_address_out_of_use_and_the_record_stays_at_the_fault() {
    let folder = Folder::new();
    let (_, errors) = folder.run("warpscope record --guard ./program freed");
    assert_has(
        &errors,
        &[
            &format!("which is in 4,000 bytes freed at {}", line("free")),
            &format!("launched at {}, after that free.", line("stale")),
        ],
    );
    let record = &folder.records()[0];
    assert_eq!((record.live.len(), record.freed.len()), (1, 1));
    assert!(record.live[0].base > record.freed[0].end());
}

#[test]
fn the_guard_uses_an_address_again_only_after_terabytes() {
    let record = Folder::new().record("warpscope record --guard ./program churn");
    let mut bases = Vec::from_iter(record.freed.iter().map(|it| it.base));
    assert!(record.gaps.is_empty() && bases.len() == 600);
    assert!(bases[..250].is_sorted_by(|a, b| a < b));
    bases.sort_unstable();
    bases.dedup();
    assert!(bases.len() < 260);
}

#[test]
fn the_guard_says_what_it_cannot_catch() {
    let folder = Folder::new();
    let (_, errors) = folder.run("warpscope record --guard ./program kinds");
    assert_has(
        &errors,
        &["--guard cannot catch", "Managed, stream-ordered"],
    );
    // Their pages would take four times the device's memory.
    let record = folder.record("warpscope record --guard ./program many");
    let guarded = record.live.iter().filter(|it| it.is_guarded).count();
    assert_eq!((guarded, record.live.len()), (128, 2001));
    assert_has(&record.gaps.concat(), &["got no guard page"]);
    assert!(!record.gaps.concat().contains("Managed"), "it has none");
}
