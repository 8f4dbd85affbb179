//! Runs outside the debugger. With no GPU, scripts stand in for the driver and the sanitizer.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::support::{Window, cuda_gdb, fixture, is_alive, script, wait_until};
use crate::window;

/// Does nothing under the debugger, and `body` when it is to catch a dump.
fn program(folder: &Path, body: &str) -> Option<Window> {
    let file = script(
        &folder.join("job"),
        &format!("[ -n \"$CUDA_COREDUMP_FILE\" ] || exit 0\n{body}"),
    );
    let configuration = serde_json::json!({"configurations": [{
        "name": "job", "type": "cuda-gdb", "request": "launch", "program": "/bin/sh",
        "args": [file, "a b", "$HOME"], "cwd": "${workspaceFolder}",
    }]});
    std::fs::create_dir(folder.join(".vscode")).unwrap();
    std::fs::write(
        folder.join(".vscode/launch.json"),
        configuration.to_string(),
    )
    .unwrap();
    let mut window =
        Window::with_cuda_gdb(&["--config".as_ref(), "job".as_ref(), folder.as_ref()])?;
    window.wait_for("Exited with status 0");
    window.menu("Run", "Run and Catch a Dump");
    Some(window)
}

fn write_dump(name: &str, rank: u32) -> String {
    let dump = fixture(&format!("dumps/{name}.nvcudmp.xz"));
    format!(
        "cp '{}' \"${{CUDA_COREDUMP_FILE%/*}}/rank{rank}\"",
        dump.display()
    )
}

#[test]
fn a_caught_dump_opens_and_is_kept() {
    let folder = TempDir::new().unwrap();
    let Some(mut window) = program(folder.path(), &write_dump("assert", 0)) else {
        return;
    };
    window.wait_for("Failed assertion `key != limit`");
    window.wait_for(&format!(
        "The dump is kept in {}/gpu-dumps/",
        folder.path().display()
    ));
}

#[test]
fn a_hung_program_is_asked_for_its_dumps() {
    let folder = TempDir::new().unwrap();
    let body = format!(
        "pipe=${{CUDA_COREDUMP_PIPE%-*}}-1; mkfifo \"$pipe\"; echo \"hung with $1|$2\"; cat \"$pipe\" >/dev/null\n{}\n{}",
        write_dump("hang", 0),
        write_dump("hang", 1)
    );
    let Some(mut window) = program(folder.path(), &body) else {
        return;
    };
    window.wait_for_exactly("hung with a b|$HOME");
    window.screenshot("triage-trial");
    window.click("Dump now");
    window.wait_for_exactly("Spinning in handshake at faults.cu:26: 2 dumps");
}

#[test]
fn stopping_a_run_leaves_nothing_behind() {
    let folder = TempDir::new().unwrap();
    let Some(mut window) = program(
        folder.path(),
        "sleep 300 & echo $! > pid; echo started; wait",
    ) else {
        return;
    };
    window.wait_for_exactly("started");
    window.click("Stop the run");
    window.wait_for_exactly("No dump was written");
    let pid = std::fs::read_to_string(folder.path().join("pid")).unwrap();
    wait_until("its child has ended", || {
        !is_alive(pid.trim().parse().unwrap())
    });
    assert!(!folder.path().join("gpu-dumps").exists());
}

/// A debugger with `body` as the compute-sanitizer beside it. `$6` is then `--save`.
fn toolkit(folder: &Path, body: &str) -> Option<PathBuf> {
    script(&folder.join("compute-sanitizer"), body);
    Some(script(
        &folder.join("cuda-gdb"),
        &format!("exec '{}' \"$@\"", cuda_gdb()?.display()),
    ))
}

fn sanitize(body: &str, tool: &str) -> Option<(TempDir, Window)> {
    let folder = TempDir::new().unwrap();
    let debugger = toolkit(folder.path(), body)?;
    let mut window = Window::open(&[
        "--debugger".as_ref(),
        debugger.as_os_str(),
        "/bin/true".as_ref(),
    ]);
    window.wait_for("Exited with status 0");
    window.menu("Run", "Run under compute-sanitizer…");
    window.submit("What to check", tool);
    Some((folder, window))
}

#[test]
fn findings_reach_problems() {
    let report = fixture("sanitizer/synccheck.xml");
    let body = format!("[ \"$2\" = synccheck ] && cp '{}' \"$7\"", report.display());
    let Some((_folder, mut window)) = sanitize(&body, "synccheck") else {
        return;
    };
    window.wait_for_exactly("synccheck reported 2 findings in 1 place");
    window.wait_for_exactly("shapes.cu:152");
    window.screenshot("triage-findings");
    window.click("Debug this");
    window
        .wait_for("The program ended before block (0,0,0) thread (0,0,0) stopped at shapes.cu:152");
}

#[test]
fn a_failed_run_is_not_called_clean() {
    let body = "echo '<ComputeSanitizerOutput/>' > \"$7\"; echo 'Error: no device'; exit 255";
    let Some((_folder, mut window)) = sanitize(body, "memcheck") else {
        return;
    };
    window.wait_for_exactly("memcheck found nothing, but the run did not succeed");
    window.wait_for_exactly("Error: no device");
}

#[test]
fn a_dump_cannot_be_run() {
    let mut window = window![fixture("dumps/hang.nvcudmp.xz")];
    window.wait_for("1 thread spins");
    window.menu("Run", "Run and Catch a Dump");
    window.wait_for("is not an executable");
}
