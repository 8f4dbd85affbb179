//! `warpscope record` between a program and whoever starts it.

use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{Folder, assert_has, texts};
use crate::dumps::unpacked;
use crate::support::{is_alive, wait_until};

#[test]
fn the_program_keeps_its_arguments_input_output_and_status() {
    let line = r#"echo in | warpscope record sh -c 'cat; printf "[%s]" "$@"; echo err >&2; echo more >&5; exit 7' \
                  sh --guard 'a b' '' -- 5>&1"#;
    let output = Folder::empty().shell(line).output().unwrap();
    let (printed, errors) = texts(&output);
    assert_eq!(printed, "in\n[--guard][a b][][--]more\n");
    assert!(errors.starts_with("err\n") && output.status.code() == Some(7));
}

#[test]
fn a_program_that_cannot_run_gets_a_shells_status() {
    let folder = Folder::empty();
    for (program, status) in [("./missing", 127), ("/", 126)] {
        let output = folder
            .shell(&format!("warpscope record -- {program}"))
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(status));
        assert_has(&texts(&output).1, &[&format!("cannot run {program}")]);
    }
}

#[test]
fn a_signal_arrives_once_whether_it_is_for_the_process_or_its_group() {
    let script = r#"$|=1; $SIG{$_} = sub { print "@_[0]\n" } for qw(INT USR1 USR2); print "$$\n"; sleep 1 while 1"#;
    let folder = Folder::empty();
    let mut command = folder.shell(&format!("exec warpscope record perl -e '{script}'"));
    let mut record = command
        .process_group(0)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(record.stdout.take().unwrap()).lines();
    let mut next = || lines.next().unwrap().unwrap();
    let (program, pid) = (next().parse().unwrap(), Pid::from_child(&record));
    kill_process(pid, Signal::USR1).unwrap();
    assert_eq!(next(), "USR1");
    kill_process_group(pid, Signal::INT).unwrap();
    assert_eq!(next(), "INT");
    kill_process(pid, Signal::USR2).unwrap();
    assert_eq!(next(), "USR2");
    record.kill().unwrap();
    assert_eq!(record.wait().unwrap().signal(), Some(9));
    wait_until("the program has ended too", || !is_alive(program));
}

#[test]
fn what_was_ignored_stays_ignored() {
    let folder = Folder::empty();
    let show = "grep -E 'Sig(Ign|Blk)' /proc/self/status";
    let [plain, recorded] =
        ["", "warpscope record"].map(|it| folder.run(&format!("trap '' HUP INT; {it} {show}")).0);
    assert_eq!(plain, recorded);
}

/// The stand-in writes it late and slowly, and the program exits as soon as it hears of the fault.
#[test]
fn the_dump_is_whole_and_is_explained_without_a_record_that_is_not_its_own() {
    let (folder, dump) = (Folder::new(), unpacked("field/freed"));
    std::fs::write(folder.path().join("dump"), &dump).unwrap();
    let (output, errors) = folder.run("DUMP_TO_COPY=dump warpscope record --guard ./program tail");
    assert_eq!(output, "700\n");
    assert!(std::fs::read(&folder.files("nvcudmp")[0]).unwrap() == dump);
    assert_has(
        &errors,
        &[
            "warpscope: pid ",
            "bugs.cu:34",
            "it is of another process than the dump",
        ],
    );
    assert!(!errors.contains("The kernel was launched"));
}

#[test]
fn an_error_that_the_driver_drops_after_its_dump_still_reaches_the_program() {
    let folder = Folder::new();
    std::fs::write(folder.path().join("dump"), unpacked("field/freed")).unwrap();
    let run = |line| {
        folder
            .run(&format!(
                "DUMP_TO_COPY=dump REPORT=never {line} ./program tail"
            ))
            .0
    };
    assert_eq!(run("warpscope record --guard"), "719\n");
    // Here it may be one that was asked for.
    assert_eq!(
        run("CUDA_ENABLE_USER_TRIGGERED_COREDUMP=1 warpscope record --guard"),
        "0\n"
    );
}

#[test]
fn the_dump_of_an_earlier_process_with_the_same_pid_is_no_fault() {
    let folder = Folder::new();
    std::fs::write(folder.path().join("dump"), unpacked("field/freed")).unwrap();
    let script = "cp dump gpu-dumps/$(uname -n)-$$.nvcudmp; exec ./program tail";
    assert_eq!(
        folder.run(&format!("warpscope record sh -c '{script}'")).0,
        "0\n"
    );
}

#[test]
fn a_rank_that_faults_is_explained_while_the_job_still_runs() {
    let folder = Folder::new();
    let job = "RANK=0 ./program kinds; RANK=1 exec ./program freed and-wait";
    let mut command = folder.shell(&format!("exec warpscope record --guard sh -c '{job}'"));
    let mut record = command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(record.stderr.take().unwrap()).lines();
    assert_has(
        &lines.next().unwrap().unwrap(),
        &["warpscope: rank 1, pid "],
    );
    kill_process(Pid::from_child(&record), Signal::TERM).unwrap();
    let rest = String::from_iter(lines.map(Result::unwrap));
    assert!(
        rest.contains("after that free") && !rest.contains("rank"),
        "{rest}"
    );
    assert_eq!(record.wait().unwrap().signal(), Some(15));
}

#[test]
fn an_earlier_runs_fault_is_not_told_again_and_the_folder_may_have_any_name() {
    let folder = Folder::new();
    let record = "warpscope record --output 'my dumps/100%: ü'";
    assert_has(
        &folder.run(&format!("{record} --guard ./program tail")).1,
        &["A kernel faulted"],
    );
    assert_eq!(folder.run(&format!("{record} ./program kinds")).1, "");
}
