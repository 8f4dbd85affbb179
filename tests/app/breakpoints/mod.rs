//! Breakpoints of every kind, on a host program in real cuda-gdb.

mod console;
mod kernel_logs;
mod paths;

use egui::Key;

use crate::execution::{at, steps};
use crate::support::check;
use crate::{headless, window};

#[test]
fn a_condition_picks_the_turn() {
    check(
        "steps.c",
        "-b @entry",
        &[
            ("wait", "breakpoint at @entry"),
            ("break @after if i == 3 && mode[0] != '\"'", "bound, 0 hits"),
            ("continue", "breakpoint at @after"),
            ("local sum", "14"),
            ("status @after", "bound, 1 hits"),
        ],
    );
}

#[test]
fn a_condition_with_a_mistake_is_never_silent() {
    check(
        "steps.c",
        "-b @entry",
        &[
            ("wait", "breakpoint at @entry"),
            ("break @after", "bound, 0 hits"),
            ("break @after if j == 3", "refused: Its condition …"),
        ],
    );
}

#[test]
fn a_hit_count_skips_the_earlier_hits() {
    check(
        "steps.c",
        "-b @entry",
        &[
            ("wait", "breakpoint at @entry"),
            ("break @after from 3", "bound, 0 hits"),
            ("continue", "breakpoint at @after"),
            ("local i", "2"),
        ],
    );
}

#[test]
fn a_log_message_prints_and_does_not_spoil_a_step() {
    check(
        "steps.c",
        "-b @entry",
        &[
            ("wait", "breakpoint at @entry"),
            ("break @square log x is {x}, 100% {nope}", "bound, 0 hits"),
            ("next", "step at …"),
            ("next", "step at …"),
            ("next", "step at …"),
            ("next", "step at @after"),
            ("console", "…x is 0, 100% <No symbol…"),
            ("continue", "Exited with status 0"),
            ("console", "…x is 4, …"),
        ],
    );
}

#[test]
fn a_signal_that_arrives_at_a_stop_is_no_second_hit() {
    let signal = ("resize", "");
    check(
        "steps.c",
        "-b @loop",
        &[
            ("wait", "breakpoint at @loop"),
            ("break @square log x is {x}", "bound, 0 hits"),
            signal,
            ("continue", "breakpoint at @loop"),
            ("status @loop", "bound, 2 hits"),
            signal,
            ("next", "step at @after"),
            ("status @square", "bound, 2 hits"),
            ("status @loop", "bound, 2 hits"),
        ],
    );
}

#[test]
fn a_disabled_breakpoint_is_passed() {
    check(
        "steps.c",
        "-b @entry",
        &[
            ("wait", "breakpoint at @entry"),
            ("break @after", "bound, 0 hits"),
            ("break @after disabled", "…"),
            ("continue", "Exited with status 0"),
        ],
    );
}

#[test]
fn a_watchpoint_tells_the_old_and_the_new_value() {
    check(
        "steps.c",
        "-b @entry",
        &[
            ("wait", "breakpoint at @entry"),
            ("watch counter", "bound, 0 hits"),
            ("continue", "…counter changed from 0 to 1 at …"),
            ("continue", "…counter changed from 1 to 5 at …"),
        ],
    );
}

#[test]
fn breakpoints_are_edited_while_the_program_runs() {
    check(
        "steps.c",
        "spin",
        &[
            ("output", "…sum 30…"),
            ("break not_loaded", "pending"),
            ("phase", "Running"),
            ("break usleep", "bound…"),
            ("wait", "breakpoint at …"),
        ],
    );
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
    let mut engine = headless!["-b", place, moved.path().join("steps")];
    engine.check(&[("wait", "breakpoint at …"), ("local sum", "30")]);
}

#[test]
fn the_panel_and_its_dialog_set_every_rule() {
    let (_folder, program) = steps();
    let (square, after) = (at("square"), at("after"));
    let mut window = window!["-b", at("entry"), "-b", square, "-b", after, program];
    window.wait_at(&at("entry"));
    window.panel("Console");
    window.edit_breakpoint(&square, "Log message", "x is {x}");
    window.edit_breakpoint(&after, "Condition", "j == 3");
    window.wait_for(&format!("{after}: refused"));
    window.edit_breakpoint(&after, "Condition", "i > 0");
    window.press(Key::F5);
    window.wait_for_exactly("i = 1");
    window.wait_for(&format!("{after}: bound, hit once"));
    window.wait_for("x is 1");
    window.screenshot("breakpoints");

    window.edit_breakpoint(&after, "Stop from hit", "x");
    window.wait_for("a whole number");
    window.screenshot("breakpoint-dialog");
    window.submit("Stop from hit", "3");
    window.wait_for("from hit 3");
    window.click(&format!("Enable {after}"));
    window.wait_for(&format!("{after}: disabled"));
    window.click("New Function or Kernel Breakpoint");
    window.submit("Name", "not_loaded");
    window.wait_for("Breakpoint not_loaded: pending");
    window.click("New Watchpoint");
    window.submit("Expression", "counter");
    window.press(Key::F5);
    window.wait_for("counter changed from 0 to 1");
}
