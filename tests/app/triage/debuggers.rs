//! Debuggers that are too old, or that crash.

use std::process::Command;

use tempfile::TempDir;

use crate::support::{Window, build, cuda_gdb, script, warpscope_binary};

#[test]
fn an_old_debugger_is_warned_of_in_the_session_and_by_doctor() {
    let Some(real) = cuda_gdb() else { return };
    let folder = TempDir::new().unwrap();
    let aged = format!(
        r#"'{}' "$@" | sed -uE 's/cuda-gdb 1[0-9]\.[0-9]+/cuda-gdb 12.2/'"#,
        real.display()
    );
    let old = script(&folder.path().join("cuda-gdb"), &aged);
    let warning = "cuda-gdb 12.2 is older than 12.4, the oldest that Warpscope works with.";

    let mut doctor = Command::new(warpscope_binary());
    doctor.arg("--debugger").arg(&old).arg("doctor");
    let text = String::from_utf8(doctor.output().unwrap().stdout).unwrap();
    let is_problem = |line: &str| line.trim().starts_with("problem") && line.contains(warning);
    assert!(text.lines().any(is_problem), "{text}");

    let program = build("steps.c", folder.path());
    Window::open(&["--debugger".into(), old, program]).wait_for(warning);
}

#[test]
fn a_debugger_that_aborts_is_quoted_with_its_reason() {
    let folder = TempDir::new().unwrap();
    // As cuda-gdb 13.2 ends where the faulting warp has exited.
    let abort = r#"read -r command
echo "terminate called after throwing an instance of 'std::out_of_range'" >&2
echo "  what():  vector::_M_range_check" >&2
printf '%s\n' '&"Fatal signal: "' '&"Aborted"'
kill -ABRT $$"#;
    let debugger = script(&folder.path().join("cuda-gdb"), abort);
    let program = build("steps.c", folder.path());
    Window::open(&["--debugger".into(), debugger, program]).wait_for("vector::_M_range_check");
}
