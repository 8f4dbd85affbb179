//! A log message prints for each thread of a kernel.

use std::path::Path;
use std::process::Command as Process;

use tempfile::TempDir;
use warpscope::testing::*;

use crate::support::*;

/// What a run prints with one log message, and whether the console tells of the limit.
fn logged(
    debugger: &Path,
    program: &Path,
    place: &str,
    condition: &str,
    message: &str,
) -> (Vec<String>, bool) {
    let mut engine = Headless::open(&["--debugger".as_ref(), debugger.as_os_str()], None);
    let (file, line) = place.split_once(':').unwrap();
    let (file, line) = (program.with_file_name(file), line.parse().unwrap());
    engine.send(Edit::SetBreakpoint(Breakpoint {
        condition: (!condition.is_empty()).then(|| condition.into()),
        log_message: Some(message.into()),
        ..Breakpoint::new(Trigger::Line(SourceLine { file, line }))
    }));
    let plan = Plan::for_file(program.into(), Arguments::default());
    engine.send(Command::Debug(Box::new(plan)));
    let is_over = |it: &Session| (!it.is_live() || it.view().is_some()).then(|| !it.is_live());
    while !engine.read("a stop or the end", is_over) {
        engine.send(SessionAction::Resume(Motion::Continue));
    }
    assert_eq!(engine.ending(), Ending::Exited(0));
    let lines = || engine.session().console().lines().iter().map(|it| &it.text);
    let own = lines().filter(|it| it.starts_with("[block ")).cloned();
    let limit = "The log message is printed for 256 threads of a launch";
    (own.collect(), lines().any(|it| it.starts_with(limit)))
}

fn line(block: u32, thread: u32, text: impl std::fmt::Display) -> String {
    format!("[block ({block},0,0) thread ({thread},0,0)] {text}")
}

/// Real cuda-gdb reads the threads of `dump`. Two filters make that the one stop of a run, for
/// breakpoint number `hit`, and put the message's breakpoint, number 1, at `address`.
fn logged_in_dump(
    (dump, address, hit): (&str, &str, u32),
    condition: &str,
    message: &str,
) -> Option<(Vec<String>, bool)> {
    let (debugger, folder) = (cuda_gdb()?, TempDir::new().unwrap());
    let packed = fixture(&format!("dumps/{dump}.nvcudmp.xz"));
    let dump = folder.path().join("dump");
    succeed(
        Process::new("sh")
            .args(["-c", r#"xz -dc "$0" > "$1""#])
            .args([&packed, &dump]),
    );
    let (debugger, dump) = (debugger.display(), dump.display());
    let stopped = r#"^running\n*running,thread-id="all"\n*stopped"#;
    let filtered = format!(
        r#"sed -u -e 's/-break-insert.*/-data-evaluate-expression 700001/' \
            -e 's/-exec-continue.*/-data-evaluate-expression 700002/' \
            -e 's#-exec-run#-target-select cudacore {dump}#' |
        '{debugger}' "$@" |
        sed -u -e 's/\^done,value="700001"/^done,bkpt={{number="1",addr="{address}"}}/' \
            -e 's/\^done,value="700002"/{stopped},reason="exited-normally"/' \
            -e 's/\^connected/{stopped},reason="breakpoint-hit",bkptno="{hit}"/' \
            -e '/^=thread-group-started/d' -e '/^[*]stopped,CudaFocus/d'"#
    );
    let debugger = script(&folder.path().join("cuda-gdb"), &filtered);
    let program = build("steps.c", folder.path());
    Some(logged(&debugger, &program, "any.cu:1", condition, message))
}

/// In `hang`, where warps 0 and 2 of block 3 stand, just past a barrier.
const PAST_BARRIER: &str = "0x00007fef177ac640";

#[test]
fn each_thread_that_stands_there_prints_its_own_values() {
    let Some((lines, is_cut)) = logged_in_dump(("hang", PAST_BARRIER, 1), "", "rank {rank}") else {
        return;
    };
    let expected = (0..32)
        .chain(64..96)
        .map(|it| line(3, it, format!("rank {}", 288 + it)));
    assert_eq!((lines, is_cut), (expected.collect(), false));
}

#[test]
fn a_condition_chooses_the_threads() {
    for (condition, threads) in [
        ("rank % 32 == 0", &[0, 64][..]),
        ("threadIdx.x == 70", &[70]),
    ] {
        let Some((lines, _)) = logged_in_dump(("hang", PAST_BARRIER, 1), condition, "x") else {
            return;
        };
        assert_eq!(
            lines,
            Vec::from_iter(threads.iter().map(|&it| line(3, it, "x")))
        );
    }
}

#[test]
fn at_another_breakpoints_stop_those_print_that_do_not_wait_at_a_barrier() {
    let spinning = "0x00007fef177ac4f0";
    for (address, expected) in [(spinning, vec![line(3, 37, 325)]), (PAST_BARRIER, vec![])] {
        if let Some((lines, _)) = logged_in_dump(("hang", address, 9), "", "{rank}") {
            assert_eq!(lines, expected);
        }
    }
}

#[test]
fn a_large_launch_is_cut_short_and_says_so() {
    let at_trap = ("tiled", "0x00007f97e37af110", 1);
    if let Some((lines, is_cut)) = logged_in_dump(at_trap, "", "{threadIdx.y}") {
        assert_eq!((lines.len(), is_cut), (256, true));
        assert_eq!(lines[255], "[block (0,0,0) thread (31,7,0)] 7");
    }
}

mod gpu {
    use super::*;

    fn sorted(lines: impl IntoIterator<Item = String>) -> Vec<String> {
        let mut lines = Vec::from_iter(lines);
        lines.sort();
        lines
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn each_thread_prints_once_for_each_time_that_it_runs_the_line() {
        let folder = TempDir::new().unwrap();
        let program = build("logs.cu", folder.path());
        let log = |marker, condition, message| {
            let place = marked("logs.cu", marker);
            let (lines, is_cut) =
                logged(&cuda_gdb().unwrap(), &program, &place, condition, message);
            (sorted(lines), is_cut)
        };
        // Blocks of 40 threads, so each has a partial warp.
        let threads = || (0..120).map(|rank| (rank / 40, rank % 40, rank));
        let ranks = |keeps: fn(u32) -> bool| {
            let kept = threads().filter(|it| keeps(it.2));
            (
                sorted(kept.map(|(block, thread, rank)| line(block, thread, rank))),
                false,
            )
        };
        assert_eq!(log("fill", "", "{rank}"), ranks(|_| true));
        assert_eq!(
            log("fill", "blockIdx.x == 1", "{rank}"),
            ranks(|it| it / 40 == 1)
        );
        assert_eq!(
            log("fill", "rank % 7 == 3", "{rank}"),
            ranks(|it| it % 7 == 3)
        );
        assert_eq!(log("odd", "", "{rank}"), ranks(|it| it % 2 == 1));

        let mirrored =
            threads().map(|(block, thread, _)| line(block, thread, block * 40 + 39 - thread));
        let mirror = log("mirror", "", "{cells[39 - threadIdx.x]}");
        assert_eq!(mirror, (sorted(mirrored), false));
        let turns =
            threads().flat_map(|(block, thread, _)| [0, 1].map(|it| line(block, thread, it)));
        assert_eq!(log("turn", "", "{turn}"), (sorted(turns), false));
        let (mut lines, is_cut) = log("many", "", "x");
        lines.dedup();
        assert_eq!((lines.len(), is_cut), (256, true));
    }
}
