//! Kernels through a server and through a pipe, on a real GPU.

use serde_json::{Value, json};

use super::{merge, start_configurations};
use crate::support::{build, cuda_gdb};

fn check_stops_in_the_kernel(keys: Value) {
    let project = tempfile::tempdir().unwrap();
    let mut configuration = json!({
        "name": "tiled", "request": "launch", "debuggerPath": cuda_gdb().unwrap(),
        "program": build("tiled.cu", project.path()), "args": ["64"],
    });
    merge(&mut configuration, keys);
    let mut window = start_configurations(
        project.path(),
        &[configuration],
        &["--break", "tiled.cu:33"],
    );
    window.wait_at("tiled.cu:33");
    window.focus_thread("1,1,0", "5,3,0");
    window.wait_for_exactly("index = 2277");
    window.panel("Console");
    window.submit("Debugger command", "delete");
    window.click("Continue");
    window.wait_for("Exited with status 0");
    window.panel("Terminal");
    window.wait_for("0 wrong");
}

#[test]
#[ignore = "needs a GPU"]
fn local_mode_stops_in_the_kernel() {
    check_stops_in_the_kernel(json!({"type": "cuda-gdbserver", "autostart": {"mode": "local"}}));
}

#[test]
#[ignore = "needs a GPU"]
fn a_debugger_behind_a_pipe_stops_in_the_kernel() {
    check_stops_in_the_kernel(json!({"type": "cuda-gdb", "pipeTransport": {"pipeProgram": "env"}}));
}
