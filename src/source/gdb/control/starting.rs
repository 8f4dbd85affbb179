//! Commands that start the program.
//!
//! gdb waits in `vfork` while its child takes the terminal, asks to be traced, and execs. A signal
//! from the terminal just then, even that of a new size, stops the child for a gdb that cannot
//! wake: both hang for good.

use crate::source::gdb::focus::Gdb;

pub(super) fn abbreviates(word: &str, name: &str, shortest: usize) -> bool {
    word.len() >= shortest && name.starts_with(word)
}

pub(super) fn starts_program(line: &str) -> bool {
    let word = line.split_whitespace().next().unwrap_or_default();
    abbreviates(word, "run", 1) || ["start", "starti", "-exec-run"].contains(&word)
}

/// Calls `send`, and holds the terminal meanwhile if `line` starts the program. Other commands
/// are left alone: a function that one calls may need input.
pub(super) async fn guard_start<T>(gdb: &Gdb, line: &str, send: impl AsyncFnOnce() -> T) -> T {
    let Some(terminal) = gdb.terminal.as_ref().filter(|_| starts_program(line)) else {
        return send().await;
    };
    let held = terminal.clone();
    let _ = tokio::task::spawn_blocking(move || held.hold()).await;
    let answer = send().await;
    // Not on drop: a session that is ended now may still be starting its program.
    terminal.release();
    answer
}

#[test]
fn every_spelling_of_a_start_is_known() {
    for line in [
        "r",
        " ru",
        "run < input",
        "start",
        "starti",
        "-exec-run --start",
    ] {
        assert!(starts_program(line), "{line}");
    }
    for line in [
        "",
        "return",
        "rbreak f",
        "step",
        "call run()",
        "-exec-continue",
    ] {
        assert!(!starts_program(line), "{line}");
    }
}
