//! The Devices and Doctor panels.

use std::path::Path;
use std::process::Command;

use super::screenshots;
use crate::support::{Window, build, cuda_gdb, fixture, script, warpscope_binary};
use crate::window;

pub fn open_report(window: &mut Window, path: &Path) {
    window.click("Open report");
    window.submit("Report file", path.to_str().unwrap());
}

/// Waits for a property's row to end so. A GPU of this machine would add a column before.
#[track_caller]
pub fn wait_for_property(window: &mut Window, name: &str, values: &str) {
    window.fill("Search properties", name);
    let start = format!("{name} = ");
    let is_it = |text: &String| text.starts_with(&start) && text.ends_with(values);
    window.wait_until(&format!("{start}{values}"), |it| {
        it.texts().iter().any(is_it)
    });
}

#[test]
fn saved_reports_compare_side_by_side() {
    let folder = tempfile::tempdir().unwrap();
    let orin = folder.path().join("orin.json");
    // With the byte order mark that PowerShell writes, and a key of a later release.
    let report = "\u{feff}{\"devices\": [{\"name\": \"Orin\", \"integrated\": 1, \"warpSize\": 32, \"later\": {}}]}";
    std::fs::write(&orin, report).unwrap();
    let mut window = Window::open(&[folder.path()]);
    window.panel("Devices");
    open_report(&mut window, &fixture("h100-devices.json"));
    window.wait_for("Driver 580.178.04 for CUDA 13.0 · runtime 13.0");
    screenshots(&mut window, "devices-one");
    open_report(&mut window, &orin);
    window.wait_for("orin.json, device 0");
    screenshots(&mut window, "devices-two");
    wait_for_property(&mut window, "integrated", "no | yes");
    wait_for_property(
        &mut window,
        "peakMemoryBandwidth",
        "3352.3 GB/s | not reported",
    );
    wait_for_property(&mut window, "warpSize", "32 threads | 32 threads");
    window.wait_for("Threads that are scheduled together.");
    window.click("Differences only");
    window.wait_for("No property matches");

    open_report(&mut window, &fixture("programs/rank.c"));
    window.wait_for("rank.c cannot be opened: it is not a device report");
    wait_for_property(&mut window, "integrated", "no | yes");
}

#[test]
fn a_struct_of_the_program_opens_whatever_its_layout() {
    let folder = tempfile::tempdir().unwrap();
    let program = build("device_prop.c", folder.path());
    let mut window = window!["--break", "device_prop.c:13", program];
    for (variable, columns) in [("prop = ", 1), ("pointer = ", 2)] {
        // The source has these words too, and can come before the variables.
        let row = |it: &Window| it.texts().into_iter().find(|it| it.starts_with(variable));
        window.wait_until(variable, |it| row(it).is_some());
        window.right_click(&row(&window).unwrap());
        window.click("Open in Devices");
        for (name, value) in [
            ("name", "Xavier"),
            ("uuid", "fe010200-0000-0000-0000-000000000000"),
            ("maxThreadsDim", "1,024 × 1,024 × 64 threads"),
            ("totalGlobalMem", "32 GiB (34,359,738,368 bytes)"),
            ("clockRate", "1377 MHz (1,377,000 kHz)"),
        ] {
            wait_for_property(&mut window, name, &vec![value; columns].join(" | "));
        }
    }
    window.fill("Search properties", "");
    screenshots(&mut window, "devices-variable");
}

#[test]
fn the_doctors_page_shows_findings_with_their_fixes() {
    let folder = tempfile::tempdir().unwrap();
    let mut window = window![folder.path()];
    window.panel("Doctor");
    window.wait_for("in use)");
    screenshots(&mut window, "doctor");

    let mut window = Window::open(&[
        "--debugger",
        "/no/cuda-gdb",
        folder.path().to_str().unwrap(),
    ]);
    window.panel("Doctor");
    window.wait_for("The debugger /no/cuda-gdb was not found");
    assert!(window.shows("Fix: Install") && window.shows("cannot be debugged"));
}

#[test]
fn the_debugger_chosen_on_the_doctors_page_is_remembered() {
    let Some(real) = cuda_gdb() else { return };
    let folder = tempfile::tempdir().unwrap();
    let (other, state) = (
        folder.path().join("my-gdb"),
        folder.path().join("warpscope"),
    );
    script(&other, &format!(r#"exec '{}' "$@""#, real.display()));
    let mut window = Window::open_with_state(&[Path::new("--debugger"), &other], &state);
    window.panel("Doctor");
    window.wait_for("my-gdb (your choice, in use)");
    let choice = window
        .texts()
        .into_iter()
        .find(|text| text.ends_with("my-gdb"));
    // It may lie below the panel's edge.
    window.find(&choice.unwrap()).unwrap().click_accesskit();
    window.harness.run_steps(3);
    drop(window);

    let mut doctor = Command::new(warpscope_binary());
    let output = doctor
        .arg("doctor")
        .env("XDG_STATE_HOME", folder.path())
        .output();
    let text = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(text.contains("my-gdb (your choice, in use)"), "{text}");
}
