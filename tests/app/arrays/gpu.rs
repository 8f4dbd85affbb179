//! Only a live GPU shows these: where a dump gives an error, it gives zeros.

use egui::Key;
use tempfile::TempDir;

use super::*;
use crate::support::build;
use crate::window;

#[test]
#[ignore = "needs a GPU"]
fn a_large_device_matrix_has_its_values() {
    let folder = TempDir::new().unwrap();
    let program = build("tiled.cu", folder.path());
    let mut window = window!["--break", "tiled.cu:33", program, "2048"];
    window.wait_at("tiled.cu:33");
    window.panel("Memory");
    window.fill("First element", "2048");
    check(
        &mut window,
        "a",
        "global 256",
        &["[2048] = 1", "[2049] = 1.00097656"],
    );
    window.fill("First element", "");
    window.submit("Shape", "n, n");
    window.wait_for_exactly("max 2048.99902");
    go_to(&mut window, "1500, 512", "[1500][512] = 1500.5");
    window.click("Show as a heat map");
    window.wait_for_exactly("Heat map of 2048 by 2048");
}

#[test]
#[ignore = "needs a GPU"]
fn shared_halves_and_what_a_step_writes_are_seen() {
    let folder = TempDir::new().unwrap();
    let program = build("faults.cu", folder.path());
    let mut window = window!["--break", "faults.cu:38", program, "nan"];
    window.wait_at("faults.cu:38");
    window.panel("Memory");
    check(&mut window, "halves", "shared 128", &["[3] = -18.5"]);
    view(&mut window, "out", "global 256");
    window.submit("Shape", "4x128");
    window.wait_for_exactly("global 4×128");
    window.press(Key::F10);
    window.wait_until("changes", counts_changes);
}

#[test]
#[ignore = "needs a GPU"]
fn every_space_is_read_from_the_host_and_from_the_kernel() {
    let folder = TempDir::new().unwrap();
    let program = build("spaces.cu", folder.path());
    let mut window = window![
        "--break",
        "spaces.cu:63",
        "--break",
        "spaces.cu:17",
        program
    ];
    window.wait_at("spaces.cu:63");
    window.panel("Memory");
    for (expression, summary, cell) in [
        ("onHost", "host 64", "[1] = 1"),
        ("plain", "global 256", "[1] = 301"),
        ("managed", "global 256", "[1] = 401"),
        ("pinned", "host 256", "[1] = 501"),
        ("held", "global 64", "[1] = 601"),
    ] {
        check(&mut window, expression, summary, &[cell]);
    }
    window.submit("Array expression", "table");
    window.wait_for("table lives on the GPU.");
    assert_no_values(&window);
    // The driver hands out 2 MiB at a time, and nothing follows this allocation.
    window.submit("Array expression", "plain + (1 << 19) - 8");
    window.wait_for_exactly("248 unreadable");
    window.submit("Array expression", "plain + (1 << 19)");
    window.wait_for("cannot be read.");
    assert_no_values(&window);

    window.press(Key::F5);
    window.wait_at("spaces.cu:17");
    window.focus_thread("1,0,0", "2,0,0");
    check_every_space(&mut window);
    check(&mut window, "managed", "global 256", &["[1] = 401"]);
    view(&mut window, "pinned", "global 256");
    choose(&mut window, "Memory space", "host");
    window.wait_for_exactly("host 256");
    window.wait_for_exactly("[1] = 501");
    check(&mut window, "own", "local 64", &["[1] = 2901"]);
}
