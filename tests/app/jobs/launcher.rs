//! `triage --launcher`.

use std::process::Command;

use serde_json::json;

use super::held_back::{HeldBack, mpi_headline};
use super::shell::Shell;
use super::{check_headline, check_lines, host_name, stack_of, text, triage};
use crate::support::{cuda_gdb, marked, tool, warpscope_binary};

#[test]
fn the_rank_that_mpirun_waits_for_is_named() {
    let Some(mut job) = HeldBack::mpi(4, 2) else {
        return;
    };
    let (launcher, pids, host) = (job.mpirun(), job.pids(), host_name());
    let text = check_headline(
        &mut triage(&["--launcher", &launcher]),
        &mpi_headline(4, 2, &host),
        0,
    );
    let [odd, usual] =
        [&format!("[rank 2 on {host}]"), "[3 ranks: 0-1, 3]"].map(|it| text.find(it).expect(&text));
    assert!(
        odd < usual && text.contains("No rank was stopped for more than"),
        "{text}"
    );
    let line = |(rank, pid)| json!({"input": format!("pid {pid}"), "kind": "running", "groups": [], "host": host, "rank": rank, "odd": rank == 2});
    let lines = check_lines(
        &mut triage(&["--launcher", &launcher]),
        pids.iter().enumerate().map(line),
    );
    let waiting = format!(
        "MPI_Allreduce < exchange at {} < main",
        marked("held_back.c", "waiting")
    );
    assert!(stack_of(&lines[0]).contains(&waiting), "{}", lines[0]);
    assert!(lines[0]["stopped_ms"].as_f64().unwrap() > 0.0);
    job.release();
}

#[test]
fn a_missing_rank_comes_first() {
    let shell =
        Shell::start(&[0, 1, 3].map(|rank| format!("RANK={rank} WORLD_SIZE=4 ./waits read")));
    let command = || triage(&["--launcher", &shell.pid()]);
    let headline = format!(
        "rank 2 is missing; 3 ranks are in `read` at {}",
        marked("waits.c", "read")
    );
    check_headline(&mut command(), &headline, 1);
    let kind = |rank| (rank != 2).then_some("running");
    check_lines(
        &mut command(),
        (0..4).map(|it| json!({"rank": it, "odd": it == 2, "kind": kind(it)})),
    );
    shell.finish();
}

#[test]
fn processes_without_numbers_count_and_their_wrappers_do_not() {
    let shell = Shell::start(&[
        "./waits read",
        "sh -c './waits read; exit'",
        "nice ./waits spin",
    ]);
    let output = triage(&["--launcher", &shell.pid()]).output().unwrap();
    let [read, spin] = ["read", "spin"].map(|it| marked("waits.c", it));
    let pattern =
        format!(r"^2 ranks are in `read` at {read}; pid \d+ on \S+ is in `in_spin` at {spin}\n");
    assert!(
        regex::Regex::new(&pattern)
            .unwrap()
            .is_match(&text(&output)),
        "{}",
        text(&output)
    );
    shell.finish();
}

#[test]
fn warpscope_is_no_rank_of_the_shell_that_runs_it() {
    let mut shell = Command::new("sh");
    let line = r#"sleep 90 & one=$!; sleep 90 & "$0" triage --launcher $$ "$@"; kill $one $!"#;
    check_lines(
        shell.args(["-c", line]).arg(warpscope_binary()),
        vec![json!({"rank": null}); 2],
    );
}

#[test]
fn a_rank_that_refuses_ptrace_gets_a_row() {
    // Root may trace anything, unless it gives that right up.
    let is_root = rustix::process::geteuid().is_root();
    let plain = if is_root {
        "setpriv --bounding-set=-sys_ptrace"
    } else {
        "env"
    };
    if is_root && tool("setpriv").is_none() {
        return;
    }
    let line = |(rank, way)| format!("RANK={rank} WORLD_SIZE=3 {plain} ./waits {way}");
    let shell = Shell::start(&[(0, "read"), (1, "closed"), (2, "read")].map(line));
    let mut command = Command::new("sh");
    command
        .args(["-c", &format!("{plain} \"$@\""), "sh"])
        .arg(warpscope_binary());
    command.args(["triage", "--launcher", &shell.pid()]);
    // Its number may be hidden too, and then it comes last.
    let lines = check_lines(&mut command, [json!({"rank": 0}), json!({}), json!({})]);
    let (odd, read): (Vec<_>, Vec<_>) = lines.iter().partition(|it| it["odd"] == true);
    assert!(read.len() == 2 && read.iter().all(|it| stack_of(it).starts_with("read <")));
    let error = odd[0]["error"].as_str().unwrap();
    assert!(error.contains("does not let this user trace"), "{error}");
    shell.finish();
}

#[test]
fn several_pids_begin_with_the_summary() {
    let Some(debugger) = cuda_gdb() else { return };
    let shell = Shell::ranks(&["read", "read"]);
    let mut command = triage(&["--debugger", debugger.to_str().unwrap()]);
    command.args(shell.pids.iter().map(|it| format!("--pid={it}")));
    check_headline(
        &mut command,
        &format!("2 ranks are in `read` at {}", marked("waits.c", "read")),
        0,
    );
    shell.finish();
}

#[test]
fn bad_input_names_its_cause() {
    let shell = Shell::ranks(&["read"]);
    let lone = Shell::start(&["./waits read"]);
    for (arguments, cause) in [
        (
            &["--launcher", "4194305"][..],
            "There is no process 4194305.",
        ),
        (
            &["--launcher", &lone.pids[0].to_string()],
            "has no ranks under it",
        ),
        (&["--job", "1;id"], "a Slurm job is named like 4711"),
        (
            &["--job", "1", "--launcher", &shell.pid()],
            "cannot be used with",
        ),
        (&["--job", "1", "core"], "cannot be used with"),
        (&["--launcher", "1", "--timeout", "0"], "invalid value '0'"),
    ] {
        let output = triage(arguments).output().unwrap();
        assert!(
            !output.status.success() && output.stdout.is_empty() && text(&output).contains(cause),
            "{}",
            text(&output)
        );
    }
    let output = triage(&["--job", "1"])
        .env("PATH", "/nowhere")
        .output()
        .unwrap();
    assert!(
        text(&output).contains("squeue is not on PATH"),
        "{}",
        text(&output)
    );
}
