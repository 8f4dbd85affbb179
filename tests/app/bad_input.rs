//! Wrong files, odd text, and debuggers that fail.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use egui::Key;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::execution::{at, steps};
use crate::support::{Headless, Window, check, is_alive, script, succeed, wait_until};
use crate::{headless, window};

#[test]
fn a_file_that_cannot_run_is_refused_with_the_cause() {
    let (folder, program) = steps();
    let path = |name| folder.path().join(name);
    script(&path("script"), "true");
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o644)).unwrap();
    for (name, cause) in [
        ("absent", "it does not exist"),
        ("steps.c", "neither an executable nor a GPU core dump"),
        ("script", "it is a script"),
        ("steps", "lacks execute permission"),
    ] {
        headless![path(name)].check_fails(cause);
    }
}

#[test]
fn after_a_missing_program_the_user_starts_again_with_their_breakpoints() {
    let (folder, program) = steps();
    let later = folder.path().join("later");
    let mut window = window!["-b", at("report"), later];
    window.wait_for("it does not exist");
    window.screenshot("failure");
    std::fs::rename(program, &later).unwrap();
    window.click("Start again");
    window.wait_at(&at("report"));
}

#[test]
fn a_debugger_that_is_missing_or_dies_at_once_is_named() {
    let (folder, program) = steps();
    let broken = script(
        &folder.path().join("broken"),
        "echo 'libx.so: not found' >&2; echo 'See the manual.' >&2; exit 127",
    );
    let pieces = r#"printf '%s\n' '&"Fatal signal: "' '&"Aborted"'"#;
    let crashing = script(&folder.path().join("crashing"), pieces);
    for (debugger, cause) in [
        (folder.path().join("no-such-gdb"), "no-such-gdb"),
        (crashing, "Fatal signal: Aborted"),
        (
            broken,
            "as it started. It said: libx.so: not found\nSee the manual.",
        ),
    ] {
        Headless::open(&["--debugger".into(), debugger, program.clone()], None).check_fails(cause);
    }
}

#[test]
fn a_long_refusal_leaves_room_for_the_panels() {
    let (folder, program) = steps();
    let wordy = script(&folder.path().join("wordy"), "seq 150 >&2; exit 1");
    let mut window = Window::open(&["--debugger".into(), wordy.clone(), program]);
    window.wait_for("It said: 1\n2\n");
    window.harness.run_steps(3);
    assert!(window.shows("\n150"));
    let mut doctor = std::process::Command::new(crate::support::warpscope_binary());
    let said = doctor
        .arg("--debugger")
        .arg(&wordy)
        .arg("doctor")
        .output()
        .unwrap();
    assert!(
        String::from_utf8(said.stdout)
            .unwrap()
            .contains("does not start: 1 2 3 ")
    );
    assert!(window.find("Variables tab").unwrap().rect().top() < 450.0);
    window.screenshot("long-refusal");
}

#[test]
fn an_answer_past_the_limit_is_refused() {
    let (folder, program) = steps();
    let body = r#"while read -r line; do
        printf '%s^done' "${line%%-*}"
        case $line in *-gdb-version) head -c 150M /dev/zero ;; *-gdb-exit) exit ;; esac
        echo
    done"#;
    let debugger = script(&folder.path().join("wordy"), body);
    let mut engine = Headless::open(&["--debugger".into(), debugger, program], None);
    engine.check_fails("longer than 128 MiB");
}

fn signal_debugger(window: &mut Window, signal: Signal) -> u32 {
    let program = window.pid();
    let debugger = procfs::process::Process::new(program as i32)
        .unwrap()
        .stat()
        .unwrap()
        .ppid;
    kill_process(Pid::from_raw(debugger).unwrap(), signal).unwrap();
    program
}

#[test]
fn a_debugger_that_crashes_takes_the_program_along_and_can_be_started_again() {
    let (_folder, program) = steps();
    let mut window = window!["-b", at("report"), program];
    window.wait_for_exactly("sum = 30");
    let pid = signal_debugger(&mut window, Signal::KILL);
    window.wait_for("The debugger crashed");
    assert!(!window.shows("sum = 30"));
    wait_until("the program is gone", || !is_alive(pid));
    window.press(Key::F5);
    window.wait_for_exactly("sum = 30");
}

#[test]
fn a_debugger_that_goes_silent_is_named_and_can_be_ended() {
    let (_folder, program) = steps();
    let mut window = window!["-b", at("report"), program];
    window.wait_for_exactly("sum = 30");
    let pid = signal_debugger(&mut window, Signal::STOP);
    window.press(Key::F10);
    window.wait_for("It has not answered -");
    window.click("End the session");
    window.wait_for_exactly("Ended");
    wait_until("the program is gone", || !is_alive(pid));
    window.press(Key::F5);
    window.wait_for_exactly("sum = 30");
}

#[test]
fn output_that_looks_like_mi_stays_output() {
    check(
        "steps.c",
        "echo",
        &[("output", "…1^error,msg=…"), ("phase", "Running")],
    );
}

#[test]
fn a_subcommands_name_can_be_a_programs_argument_or_a_files_name() {
    for words in ["dump", "record", "triage x --json"] {
        let folder = TempDir::new().unwrap();
        let program = crate::support::build("steps.c", folder.path());
        let record = folder.path().join("seen");
        let mut line = vec![program.as_os_str(), "record".as_ref(), record.as_ref()];
        line.extend(words.split(' ').map(std::ffi::OsStr::new));
        let Some(mut engine) = Headless::with_cuda_gdb(&line, None) else {
            return;
        };
        engine.check(&[("wait", "Exited with status 0")]);
        let seen = std::fs::read_to_string(record).unwrap();
        assert_eq!(seen.trim_end_matches('\0').replace('\0', " "), words);
    }
    // With no display, a window that is asked for says so.
    let folder = TempDir::new().unwrap();
    let errors = || {
        let mut command = Command::new(crate::support::warpscope_binary());
        command.arg("dump").current_dir(folder.path());
        command.env("XDG_STATE_HOME", folder.path());
        let output = (command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY")).output();
        String::from_utf8(output.unwrap().stderr).unwrap()
    };
    assert!(errors().contains("<PID>"), "{}", errors());
    std::fs::create_dir(folder.path().join("dump")).unwrap();
    assert!(errors().contains("display"), "{}", errors());
}

#[test]
fn odd_paths_and_arguments_arrive_intact_and_run_nothing() {
    let arguments = [
        "a b",
        "q\"x'y",
        "$HOME",
        "`touch ran`",
        "x;y",
        "",
        "one\ntwo",
        "é*",
        "\\n",
    ];
    for name in ["a b \"q\" 'r' $HOME é", "one\ntwo", "`false`|x*\\y"] {
        let root = TempDir::new().unwrap();
        let folder = root.path().join(name);
        std::fs::create_dir(&folder).unwrap();
        let (source, program) = (folder.join("steps.c"), folder.join("steps"));
        std::fs::copy(crate::support::fixture("programs/steps.c"), &source).unwrap();
        succeed(
            Command::new("cc")
                .arg("-g")
                .arg(&source)
                .arg("-o")
                .arg(&program),
        );
        let (place, record) = (folder.join(at("report")), root.path().join("record"));
        let start = ["-b".into(), place, program, "record".into(), record.clone()];
        let line: Vec<_> = start
            .iter()
            .map(|it| it.as_os_str())
            .chain(arguments.map(AsRef::as_ref))
            .collect();
        let Some(mut engine) = Headless::with_cuda_gdb(&line, None) else {
            return;
        };
        engine.check(&[
            ("wait", "breakpoint at …"),
            ("local sum", "30"),
            ("continue", "Exited with status 0"),
        ]);
        let recorded = std::fs::read_to_string(record).unwrap();
        assert_eq!(
            recorded.split_terminator('\0').collect::<Vec<_>>(),
            arguments,
            "{name}"
        );
    }
}
