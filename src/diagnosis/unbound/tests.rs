use super::*;
use crate::model::SourceLine;

const KERNEL_LINE: u32 = 35;
const HOST_LINE: u32 = 46;

fn run(debug_info: DebugInfo) -> RunFacts {
    let sources = if debug_info == DebugInfo::None {
        ""
    } else {
        "faults.cu"
    }
    .to_owned();
    let image = DeviceImage {
        is_ptx: false,
        architecture: 90,
        is_specific: false,
        debug_info,
        sources,
    };
    RunFacts {
        program: "faults".to_owned(),
        build: Some(Build {
            has_host_lines: true,
            images: vec![image],
        }),
        has_ended: true,
        ..RunFacts::default()
    }
}

fn cause(line: u32, run: &RunFacts, change: fn(&mut Unhit)) -> String {
    let breakpoint = Breakpoint::new(Trigger::Line(SourceLine {
        file: "/src/faults.cu".into(),
        line,
    }));
    let source = Some(include_str!("../../../tests/fixtures/programs/faults.cu"));
    let mut unhit = Unhit {
        breakpoint: &breakpoint,
        source,
        source_is_newer: false,
        was_bound: false,
        run,
    };
    change(&mut unhit);
    why_not_hit(&unhit).map_or("nothing".to_owned(), |found| found.cause)
}

#[track_caller]
fn check(line: u32, run: RunFacts, change: fn(&mut Unhit), expected: &str) {
    let cause = cause(line, &run, change);
    assert!(cause.contains(expected), "{cause}");
}

#[test]
fn the_build_is_named() {
    let running = |run| RunFacts {
        has_ended: false,
        ..run
    };
    check(
        KERNEL_LINE,
        running(run(DebugInfo::None)),
        |_| {},
        "built without -G",
    );
    check(KERNEL_LINE, run(DebugInfo::Lines), |_| {}, "only -lineinfo");
    check(
        KERNEL_LINE,
        running(run(DebugInfo::Lines)),
        |_| {},
        "nothing",
    );
    check(
        KERNEL_LINE,
        running(run(DebugInfo::Full)),
        |_| {},
        "nothing",
    );
    let ampere = RunFacts {
        api_errors: vec!["No device code available for GPU ISA 86".to_owned()],
        ..run(DebugInfo::Full)
    };
    check(
        KERNEL_LINE,
        ampere,
        |_| {},
        "no code for this GPU (sm_86): it was built for sm_90",
    );
    check(
        KERNEL_LINE,
        run(DebugInfo::Full),
        |unhit| unhit.source_is_newer = true,
        "faults.cu is newer",
    );
}

#[test]
fn the_gpu_is_not_blamed_for_host_lines() {
    let bare = || RunFacts {
        has_gpu: Some(false),
        ..run(DebugInfo::None)
    };
    check(KERNEL_LINE, bare(), |_| {}, "no CUDA device");
    check(
        HOST_LINE,
        bare(),
        |unhit| unhit.was_bound = true,
        "never ran it",
    );
    check(
        HOST_LINE,
        RunFacts {
            build: Some(Build::default()),
            ..bare()
        },
        |_| {},
        "no debug information",
    );
}

#[test]
fn a_failed_launch_is_quoted() {
    let console = [
        "warning: Cuda Driver error detected: One or more of block dimensions of (2048,1,1) exceeds",
        "warning: Cuda Driver error detected: Returning 1 (CUDA_ERROR_INVALID_VALUE) from cuLaunchKernel",
        "[Thread 0x7ffff08e2000 (LWP 1091) exited]",
    ];
    let api_errors = console
        .into_iter()
        .filter_map(api_error)
        .map(str::to_owned)
        .collect();
    let failed = RunFacts {
        api_errors,
        ..run(DebugInfo::Full)
    };
    check(
        KERNEL_LINE,
        failed,
        |_| {},
        "launch failed: One or more of block dimensions of (2048,1,1)",
    );
    check(
        KERNEL_LINE,
        run(DebugInfo::Full),
        |_| {},
        "normalise was never launched",
    );
    check(
        KERNEL_LINE,
        run(DebugInfo::Full),
        |unhit| unhit.was_bound = true,
        "no thread took this path",
    );
}
