//! Breakpoints that are not hit, variables that are not there yet, and Python, all with no GPU.

use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::json;
use tempfile::TempDir;

use super::check_report;
use crate::support::{build, build_with, cuda_gdb, is_alive, marked, tool, wait_until};
use crate::window;

#[test]
fn a_build_without_debug_information_is_named() {
    let folder = TempDir::new().unwrap();
    let program = build_with("steps.c", folder.path(), &[]);
    let line = marked("steps.c", "loop");
    let mut window = window!["-b", line, program];
    window.wait_for_exactly(&format!("The breakpoint at {line} was not hit"));
    window.wait_for_exactly("steps has no debug information for host code.");
    window.wait_for_exactly("Build it with -g.");
}

#[test]
fn a_line_that_did_not_run_is_told_from_a_source_that_moved() {
    let folder = TempDir::new().unwrap();
    let program = build("steps.c", folder.path());
    let source = folder.path().join("steps.c");
    let line = folder.path().join(marked("steps.c", "bottom"));
    let mut window = window!["-b", line, program];
    window.wait_for_exactly("Its code was loaded, but the program never ran it.");
    window.screenshot("triage-unhit");
    let file = std::fs::File::options().write(true).open(source).unwrap();
    file.set_modified(SystemTime::now() + Duration::from_secs(60))
        .unwrap();
    window.press(egui::Key::F5);
    window.wait_for_exactly("steps.c is newer than steps, so its lines may have moved.");
}

#[test]
fn a_kernel_without_a_device_says_so() {
    if tool("nvcc").is_none() {
        return;
    }
    let folder = TempDir::new().unwrap();
    build_with("faults.cu", folder.path(), &["-g", "-G"]);
    let configuration = json!({"configurations": [{
        "name": "hidden", "type": "cuda-gdb", "request": "launch",
        "program": "${workspaceFolder}/faults",
        "environment": [{"name": "CUDA_VISIBLE_DEVICES", "value": ""}],
    }]});
    std::fs::create_dir(folder.path().join(".vscode")).unwrap();
    std::fs::write(
        folder.path().join(".vscode/launch.json"),
        configuration.to_string(),
    )
    .unwrap();
    let line = folder.path().join("faults.cu:12");
    let mut window = window!["-b", line, "--config", "hidden", folder.path()];
    window.wait_for_exactly("The program has no CUDA device, so no kernel can run.");
}

#[test]
fn a_variable_has_no_value_before_its_declaration() {
    let folder = TempDir::new().unwrap();
    let program = build("steps.c", folder.path());
    let mut window = window!["-b", marked("steps.c", "report"), program];
    window.wait_for_exactly("sum = 30");
    window.wait_for_exactly("record = not yet in scope");
}

#[test]
fn python_is_offered_its_settings_and_shows_progress() {
    let Some(python) = tool("python3") else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let (script, seen) = (folder.path().join("train.py"), folder.path().join("seen"));
    let text = "import os, sys\nfrom kernels import unused\n\
                open(sys.argv[1], 'w').write(os.environ.get('CUPY_CUDA_COMPILE_WITH_DEBUG', 'unset'))\n\
                input()\n";
    std::fs::write(&script, text).unwrap();
    std::fs::write(
        folder.path().join("kernels.py"),
        "def unused():\n    import cupy\n",
    )
    .unwrap();
    // As pyenv has it.
    let shim = crate::support::script(
        &folder.path().join("python"),
        &format!("exec '{}' \"$@\"", python.display()),
    );
    let saw = |text: &str| std::fs::read_to_string(&seen).is_ok_and(|it| it == text);
    let mut window = window![shim, script, seen];
    window.wait_for_exactly("CUPY_CUDA_COMPILE_WITH_DEBUG=1 CUPY_CACHE_SAVE_CUDA_SOURCE=1");
    window.wait_for("Python has run for");
    window.wait_until("the first run", |_| saw("unset"));
    window.screenshot("triage-python");
    window.click("Restart with them");
    window.wait_until("the second run", |_| saw("1"));
    assert!(!window.shows("Restart with them"));
}

#[test]
fn a_process_is_read_and_let_go() {
    if cuda_gdb().is_none() || tool("python3").is_none() {
        return;
    }
    // Under Yama only a process that allows it can be traced by another than its parent.
    let allow = "import ctypes, sys; ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_ulong(-1)); \
                 print(flush=True); sys.stdin.read()";
    let mut command = std::process::Command::new("python3");
    command
        .args(["-c", allow])
        .stdin(std::process::Stdio::piped())
        .stdout(std::process::Stdio::piped());
    let mut child = command.spawn().unwrap();
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    let pid = child.id().to_string();
    check_report(
        &["--pid".as_ref(), pid.as_ref()],
        json!({"kind": "running", "kernel": null, "groups": []}),
    );
    let status = Path::new("/proc").join(&pid).join("status");
    assert!(
        std::fs::read_to_string(status)
            .unwrap()
            .contains("TracerPid:\t0\n")
    );
    drop(child.stdin.take());
    wait_until("it runs on to its end", || !is_alive(child.id()));
    assert!(child.wait().unwrap().success());
}
