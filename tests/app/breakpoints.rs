//! Breakpoints of every kind, on a host program in real cuda-gdb.

use egui::Key;

use crate::execution::{at, steps};
use crate::support::Window;
use crate::window;

/// Stopped at the start of `main`, with a breakpoint waiting at `marker`.
fn before(marker: &str) -> Option<(tempfile::TempDir, Window)> {
    let (folder, program) = steps();
    let (entry, other) = (at("entry"), at(marker));
    let arguments = ["-b", &entry, "-b", &other, program.to_str()?].map(std::ffi::OsStr::new);
    let mut window = Window::with_cuda_gdb(&arguments)?;
    window.wait_at(&entry);
    Some((folder, window))
}

#[test]
fn a_condition_picks_the_turn() {
    let Some((_folder, mut window)) = before("after") else {
        return;
    };
    window.edit_breakpoint(&at("after"), "Condition", "i == 3 && mode[0] != '\"'");
    window.press(Key::F5);
    window.wait_for_exactly("sum = 14");
    window.wait_for(&format!("{}: bound, hit once", at("after")));
    window.screenshot("breakpoints");
}

#[test]
fn a_condition_with_a_mistake_is_never_silent() {
    let Some((_folder, mut window)) = before("after") else {
        return;
    };
    window.edit_breakpoint(&at("after"), "Condition", "j == 3");
    window.wait_for(&format!("{}: refused", at("after")));
}

#[test]
fn a_hit_count_skips_the_earlier_hits() {
    let Some((_folder, mut window)) = before("after") else {
        return;
    };
    window.edit_breakpoint(&at("after"), "Stop from hit", "x");
    window.wait_for("a whole number");
    window.screenshot("breakpoint-dialog");
    window.submit("Stop from hit", "3");
    window.press(Key::F5);
    window.wait_at(&at("after"));
    window.wait_for_exactly("i = 2");
}

#[test]
fn a_log_message_prints_and_does_not_spoil_a_step() {
    let Some((_folder, mut window)) = before("square") else {
        return;
    };
    window.edit_breakpoint(&at("square"), "Log message", "x is {x}, 100% {nope}");
    window.panel("Console");
    for _ in 0..4 {
        window.click("Step over");
        window.wait_for("Stopped: step");
    }
    window.wait_at(&at("after"));
    window.wait_for("x is 0, 100% <No symbol");
    window.press(Key::F5);
    window.wait_for("Exited with status 0");
    window.wait_for("x is 4, ");
}

#[test]
fn a_disabled_breakpoint_is_passed() {
    let Some((_folder, mut window)) = before("after") else {
        return;
    };
    window.click(&format!("Enable {}", at("after")));
    window.wait_for(&format!("{}: disabled", at("after")));
    window.press(Key::F5);
    window.wait_for("Exited with status 0");
}

#[test]
fn a_watchpoint_tells_the_old_and_the_new_value() {
    let Some((_folder, mut window)) = before("report") else {
        return;
    };
    window.click("New Watchpoint");
    window.submit("Expression", "counter");
    for change in ["from 0 to 1", "from 1 to 5"] {
        window.press(Key::F5);
        window.wait_for(&format!("counter changed {change}"));
    }
}

#[test]
fn breakpoints_are_edited_while_the_program_runs() {
    let (_folder, program) = steps();
    let mut window = window![program, "spin"];
    window.wait_for("sum 30");
    window.click("New Function or Kernel Breakpoint");
    window.submit("Name", "not_loaded");
    window.wait_for("Breakpoint not_loaded: pending");
    window.wait_for_exactly("Running");
    window.click("New Function or Kernel Breakpoint");
    window.submit("Name", "usleep");
    window.wait_for("Stopped: breakpoint");
}

#[test]
fn a_program_that_was_built_elsewhere_takes_the_users_breakpoints() {
    let (folder, _) = steps();
    let moved = tempfile::TempDir::new().unwrap();
    for name in ["steps", "steps.c"] {
        crate::support::succeed(
            std::process::Command::new("mv")
                .arg(folder.path().join(name))
                .arg(moved.path()),
        );
    }
    let place = moved.path().join(at("report"));
    window!["-b", place, moved.path().join("steps")].wait_for_exactly("sum = 30");
}
