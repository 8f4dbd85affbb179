//! Running and stepping a host program in real cuda-gdb.

use std::path::PathBuf;

use egui::{Key, Modifiers};
use tempfile::TempDir;

use crate::support::{Window, build, check, is_alive, marked, tool};
use crate::{headless, window};

pub fn steps() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let program = build("steps.c", folder.path());
    (folder, program)
}

pub fn at(marker: &str) -> String {
    marked("steps.c", marker)
}

#[test]
fn steps_go_in_out_and_over_with_the_keys_of_vs_code() {
    let (_folder, program) = steps();
    let mut window = window!["-b", at("loop"), program];
    window.wait_for_exactly("i = 0");
    window.press(Key::F5);
    window.wait_for_exactly("i = 1");
    assert!(window.has("i changed") && !window.has("argc changed"));
    window.press(Key::F11);
    window.wait_at(&at("square"));
    window.wait_for_exactly("x = 1");
    window.click(&format!("#1 main {}", at("loop")));
    window.wait_for_exactly("i = 1");
    window.wait_for("(returns here)");
    window.click(&format!("#0 square {}", at("square")));
    window.press_with(Modifiers::SHIFT, Key::F11);
    window.wait_for("Stopped: returned 1");
    window.press(Key::F10);
    window.wait_at(&at("after"));
    window.wait_for_exactly("sum = 1");

    window.wait_for("(next)");
    let next = |window: &Window| window.texts().into_iter().find(|it| it.ends_with("(next)"));
    let before = next(&window);
    window.press_with(Modifiers::CTRL, Key::F11);
    window.wait_until("another instruction", |it| {
        next(it).is_some_and(|now| Some(now) != before)
    });
    window.screenshot("host");
    window.menu("Breakpoints", "Remove All Breakpoints");
    window.press(Key::F5);
    window.wait_for("Exited with status 0");
    window.wait_for("sum 30");
}

#[test]
fn a_value_can_be_changed() {
    let (_folder, program) = steps();
    let mut window = window!["-b", at("report"), program];
    window.right_click("sum = 30");
    window.click("Set Value…");
    window.submit("New value", "sum + 1");
    window.wait_for_exactly("sum = 31");
    window.press(Key::F5);
    // gdb reports it in octal.
    window.wait_for("Exited with status 10");
}

#[test]
fn pause_shows_the_users_frame_and_stop_ends_the_program() {
    let (_folder, program) = steps();
    let mut window = window![program, "spin"];
    window.wait_for("sum 30");
    window.press(Key::F6);
    window.wait_for("Stopped: paused");
    window.wait_for("steps.c:");
    window.wait_for_exactly("sum = 30");
    let first = window.pid();
    window.press_with(Modifiers::CTRL | Modifiers::SHIFT, Key::F5);
    window.wait_until("a new process", |it| {
        it.shows("pid ") && !it.shows(&format!("pid {first} "))
    });
    let second = window.pid();
    assert!(!is_alive(first) && is_alive(second));
    window.press_with(Modifiers::SHIFT, Key::F5);
    window.wait_for_exactly("Ended");
    assert!(!is_alive(second));
}

#[test]
fn closing_the_window_leaves_no_debugger_and_no_program() {
    let (_folder, program) = steps();
    let mut window = window![program, "spin"];
    window.wait_for("sum 30");
    let pid = window.pid();
    let debugger = procfs::process::Process::new(pid as i32)
        .unwrap()
        .stat()
        .unwrap()
        .ppid;
    drop(window);
    assert!(!is_alive(pid) && !is_alive(debugger as u32));
}

#[test]
fn a_crash_in_a_library_shows_the_users_call() {
    check(
        "steps.c",
        "crash",
        &[
            ("wait", "Segmentation fault (SIGSEGV) at @crash"),
            ("continue", "Ended by SIGSEGV"),
        ],
    );
}

#[test]
fn breakpoints_hold_across_fork_and_exec() {
    check(
        "steps.c",
        "-b @report fork",
        &[
            ("wait", "breakpoint at @report"),
            ("local mode", "…\"fork\""),
            ("continue", "breakpoint at @report"),
            ("local mode", "…\"again\""),
        ],
    );
}

#[test]
fn a_deep_stack_is_listed_on_request() {
    let (_folder, program) = steps();
    let mut window = window!["-b", at("bottom"), program, "deep"];
    window.wait_for_exactly("depth = 0");
    window.panel("Console");
    window.submit("Debugger command", "frame 2500");
    window.wait_for_exactly("depth = 2500");
}

#[test]
fn the_console_completes_remembers_and_can_resume() {
    let (_folder, program) = steps();
    let mut window = window!["-b", at("report"), program];
    window.wait_at(&at("report"));
    window.panel("Console");
    window.fill("Debugger command", "print squa");
    window.press(Key::Tab);
    window.wait_for("print square");
    window.submit("Debugger command", "print sum = square(3)");
    window.wait_for_exactly("$1 = 9");
    window.wait_for_exactly("sum = 9");
    window.submit("Debugger command", "define x");
    window.wait_for("needs more lines");
    window.press(Key::ArrowUp);
    window.press(Key::ArrowUp);
    window.press(Key::Enter);
    window.wait_for_exactly("$2 = 9");
    window.screenshot("console");
    window.submit("Debugger command", "continue");
    window.wait_for("Exited with status 10");
}

#[test]
fn a_kill_that_is_typed_while_the_program_runs_ends_the_session() {
    let (_folder, program) = steps();
    headless![program, "spin"].check(&[
        ("output", "sum…"),
        ("console kill", "…killed]…"),
        ("wait", "Ended"),
    ]);
}

#[test]
fn plain_gdb_serves_for_host_code_and_the_window_says_so() {
    let Some(gdb) = tool("gdb") else { return };
    let (_folder, program) = steps();
    let mut window = Window::open(&[
        "--debugger".into(),
        gdb,
        "-b".into(),
        "square".into(),
        program,
    ]);
    window.wait_for_exactly("x = 0");
    window.wait_for("Host code only");
}

#[test]
fn the_log_file_holds_the_conversation() {
    let (folder, program) = steps();
    let log = folder.path().join("logs/mi.log");
    headless!["--log-file", log, program].check(&[("wait", "Exited with status 0")]);
    let log = std::fs::read_to_string(log).unwrap();
    assert!(log.contains("-exec-run\n") && log.contains("< *stopped,reason=\"exited-normally\""));
}
