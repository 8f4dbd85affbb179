//! The same, live. These need a GPU: `cargo test --test app -- --ignored gpu`.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use egui::Key;
use serde_json::json;
use tempfile::TempDir;

use super::check_report;
use crate::support::{Window, build, build_with, fixture, is_alive, wait_until};

const DEBUG: &[&str] = &["-g", "-G", "-arch=native"];
const CULPRIT: &str = "block (1,0,0) thread (37,0,0)";

fn debug(
    source: &str,
    flags: &[&str],
    breakpoints: &[u32],
    arguments: &[&str],
) -> (TempDir, Window) {
    let folder = TempDir::new().unwrap();
    let program = build_with(source, folder.path(), flags);
    let window = open(folder.path().join(source), breakpoints, program, arguments);
    (folder, window)
}

fn open(source: PathBuf, breakpoints: &[u32], program: PathBuf, arguments: &[&str]) -> Window {
    let mut line: Vec<_> = breakpoints
        .iter()
        .map(|line| format!("--break={}:{line}", source.display()))
        .collect();
    line.push(program.display().to_string());
    line.extend(arguments.iter().map(|&word| word.to_owned()));
    Window::with_cuda_gdb(&line.iter().map(OsStr::new).collect::<Vec<_>>()).unwrap()
}

fn python(script: &str, breakpoints: &[u32]) -> (TempDir, Window) {
    let folder = TempDir::new().unwrap();
    let copy = folder.path().join(script);
    std::fs::copy(fixture(&format!("programs/{script}")), &copy).unwrap();
    let window = open(
        copy.clone(),
        breakpoints,
        which::which("python3").unwrap(),
        &[copy.to_str().unwrap()],
    );
    (folder, window)
}

/// Prints what it saw, for the record.
#[track_caller]
fn see(window: &mut Window, text: &str) {
    window.wait_for(text);
    println!(
        "seen: {}",
        window
            .texts()
            .iter()
            .find(|shown| shown.contains(text))
            .unwrap()
    );
}

#[test]
#[ignore = "needs a GPU"]
fn an_illegal_address_is_explained() {
    let (_folder, mut window) = debug("faults.cu", DEBUG, &[], &["address"]);
    see(
        &mut window,
        "by block (2,1,0) thread (5,3,0), at faults.cu:12",
    );
    see(&mut window, "index = 821");
}

#[test]
#[ignore = "needs a GPU"]
fn an_assertion_is_explained() {
    let (_folder, mut window) = debug("faults.cu", DEBUG, &[], &["assert"]);
    see(
        &mut window,
        "Failed assertion `key != limit` in block (1,0,0) thread (7,0,0), at faults.cu:19",
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_hang_is_explained() {
    let (_folder, mut window) = debug("faults.cu", DEBUG, &[26], &["hang"]);
    window.wait_at("faults.cu:26");
    window.menu("Breakpoints", "Remove All Breakpoints");
    // The other blocks need a moment to finish.
    wait_until("only the hung block is left", || {
        window.press(Key::F5);
        window.wait_for("Running");
        window.press(Key::F6);
        window.wait_for("Go to block");
        window.shows("; 95 wait at the barrier of line 27")
    });
    see(
        &mut window,
        "1 thread spins at faults.cu:26; 95 wait at the barrier of line 27",
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_failed_launch_is_explained() {
    let (_folder, mut window) = debug("faults.cu", DEBUG, &[], &["api"]);
    see(&mut window, "A kernel launch failed");
    // The driver's own reason does not come in every run.
    let names_the_cause = |window: &Window| {
        window.shows("block dimensions of (2048,1,1)") || window.shows("cudaErrorInvalidValue(")
    };
    window.wait_until("its cause", names_the_cause);
    window.click("Run to the failure");
    see(&mut window, "A CUDA call failed at faults.cu:52");
    window.wait_until("its cause", names_the_cause);
}

#[test]
#[ignore = "needs a GPU"]
fn other_shapes_are_explained() {
    let folder = TempDir::new().unwrap();
    let program = build("shapes.cu", folder.path());
    for (mode, what, line) in [
        ("shared_overrun", "Out-of-range write", 39),
        ("misaligned", "Misaligned write", 29),
        ("inlined", "put_row at shapes.cu:82", 78),
        ("overflow", "Stack overflow", 102),
        ("trap", "Trap in", 114),
    ] {
        let mut window = open(PathBuf::new(), &[], program.clone(), &[mode]);
        see(&mut window, &format!("{CULPRIT}, at shapes.cu:{line}"));
        see(&mut window, what);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn an_undecided_fault_leads_through_memcheck_to_its_thread() {
    let (_folder, mut window) = debug("shapes.cu", DEBUG, &[], &["guarded"]);
    see(&mut window, "Illegal write in the warp of block (1,0,0)");
    window.click("Run under memcheck");
    see(&mut window, "Invalid __global__ write of size 4 bytes");
    window.click("Debug this");
    see(
        &mut window,
        &format!("This is {CULPRIT}, about to run shapes.cu:61"),
    );
    see(&mut window, &format!("shapes.cu:61  ·  {CULPRIT}"));
}

#[test]
#[ignore = "needs a GPU"]
fn each_sanitizer_finds_its_fault() {
    let folder = TempDir::new().unwrap();
    let program = build("shapes.cu", folder.path());
    for (mode, tool, finding) in [
        (
            "race",
            "racecheck",
            "Race condition: write at shapes.cu:142",
        ),
        (
            "uninitialized",
            "initcheck",
            "Uninitialized __global__ memory read",
        ),
        ("barrier", "synccheck", "Barrier error"),
    ] {
        let mut window = open(PathBuf::new(), &[], program.clone(), &[mode]);
        window.wait_until("the first run", |it| {
            it.shows("Exited with") || it.shows("Stopped: ")
        });
        window.menu("Run", "Run under compute-sanitizer…");
        window.submit("What to check", tool);
        see(&mut window, finding);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_dump_is_caught_at_full_speed() {
    let (_folder, mut window) = debug("faults.cu", DEBUG, &[44], &["address"]);
    window.wait_at("faults.cu:44");
    window.menu("Run", "Run and Catch a Dump");
    see(
        &mut window,
        "by block (2,1,0) thread (5,3,0), at faults.cu:12",
    );
    // It is under the working directory, which is the project's.
    let kept = window
        .texts()
        .into_iter()
        .find_map(|text| Some(PathBuf::from(text.strip_prefix("The dump is kept in ")?)));
    let kept = kept.unwrap();
    std::fs::remove_file(&kept).unwrap();
    kept.ancestors()
        .skip(1)
        .take(2)
        .for_each(|folder| drop(std::fs::remove_dir(folder)));
}

#[test]
#[ignore = "needs a GPU"]
fn what_keeps_a_breakpoint_from_being_hit_is_named() {
    for (flags, mode, cause) in [
        (&["-g", "-arch=native"][..], "nan", "was built without -G"),
        (
            &["-g", "-G", "-gencode=arch=compute_75,code=sm_75"],
            "nan",
            "has no code for this GPU",
        ),
        (DEBUG, "api", "a kernel launch failed: "),
        (DEBUG, "nothing", "normalise was never launched"),
    ] {
        let (_folder, mut window) = debug("faults.cu", flags, &[35], &[mode]);
        see(&mut window, cause);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn variables_beside_cub_are_right_or_explained() {
    let (_folder, mut window) = debug("reduce.cu", DEBUG, &[17], &[]);
    window.wait_at("reduce.cu:17");
    window.menu("Breakpoints", "Remove All Breakpoints");
    window.wait_for("doubled = not yet in scope");
    let texts = window.texts();
    let value = |name: &str| -> i32 {
        texts
            .iter()
            .find_map(|text| text.strip_prefix(name)?.parse().ok())
            .unwrap()
    };
    let (index, mirrored) = (value("index = "), value("mirrored = "));
    assert_eq!(mirrored, index / 64 * 64 + 63 - index % 64);
    see(&mut window, "storage = ");
}

#[test]
#[ignore = "needs a GPU"]
fn a_variable_that_is_gone_offers_its_last_value() {
    let (_folder, mut window) = debug("shapes.cu", DEBUG, &[86], &["inlined", "3"]);
    window.wait_at("shapes.cu:86");
    window.menu("Breakpoints", "Remove All Breakpoints");
    window.wait_for_exactly("far = 3");
    window.press(Key::F10);
    window.wait_at("shapes.cu:87");
    window.hover("far = optimized out");
    see(&mut window, "Last seen in this thread, at shapes.cu:86: 3.");
}

#[test]
#[ignore = "needs a GPU"]
fn a_hung_process_is_read_and_let_go() {
    let folder = TempDir::new().unwrap();
    let mut child = Command::new(build("faults.cu", folder.path()))
        .arg("hang")
        .spawn()
        .unwrap();
    let pid = child.id().to_string();
    let maps = PathBuf::from(format!("/proc/{pid}/maps"));
    wait_until("CUDA is up", || {
        std::fs::read_to_string(&maps)
            .unwrap()
            .contains("nvidia-uvm")
    });
    wait_until("the kernel runs", || {
        let output = super::triage(&["--pid", &pid]).unwrap();
        println!(
            "{}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
        assert!(output.status.success());
        String::from_utf8_lossy(&output.stdout).contains("handshake")
    });
    let groups = json!([{"line": 26, "threads": 1}, {"line": 27, "threads": 95}]);
    check_report(
        &["--pid".as_ref(), pid.as_ref()],
        json!({"kind": "running", "groups": groups}),
    );
    assert!(is_alive(child.id()));
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn triton_stops_on_its_line() {
    let (_folder, mut window) = python("py_triton.py", &[10]);
    see(&mut window, "Python has run for");
    see(&mut window, "py_triton.py:10  ·  block");
}

#[test]
#[ignore = "needs a GPU"]
fn cupy_stops_in_its_generated_source() {
    let (_folder, mut window) = python("py_cupy.py", &[6]);
    see(&mut window, "This CUDA code is in a string");
    window.click("Break at scale");
    window.click("Restart with them");
    see(&mut window, ".cubin.cu:3  ·  block");
    see(&mut window, "values = 0x");
    see(&mut window, "values[i] *= 2;");
    assert!(!window.shows("Locate"));
}

#[test]
#[ignore = "needs a GPU"]
fn pytorch_stops_at_its_assertion() {
    let (_folder, mut window) = python("py_torch.py", &[]);
    see(
        &mut window,
        "Failed assertion `srcIndex < srcSelectDimSize` in block (0,0,0) thread (0,0,0) and 7 more",
    );
}
