//! The manual's pictures. `docs/testing.md` says how to make them.

use crate::support::{Window, fixture};
use crate::window;

/// A clone's sources can be newer than its dumps.
fn save(window: &mut Window, name: &str) {
    window.wait_for_panels();
    if window.has("Dismiss warning") {
        window.click("Dismiss warning");
    }
    window.screenshot(name);
}

#[test]
#[ignore = "makes pictures"]
fn diagnosis() {
    let mut window = window!["--demo"];
    window.wait_for("read 4 GiB past");
    window.press(egui::Key::F7);
    window.wait_for("Compare R4 across Lanes");
    save(&mut window, "diagnosis");
}

#[test]
#[ignore = "makes pictures"]
fn waits() {
    let mut window = window![fixture("dumps/field/ring.nvcudmp.xz")];
    window.click("Show who waits for whom");
    window.wait_for("awaited with parity");
    save(&mut window, "waits");
}

#[test]
#[ignore = "makes pictures"]
fn timeline() {
    let mut window = window![fixture("recorded/freed.nvcudmp.xz")];
    window.click("Show the timeline");
    window.wait_for("cuMemFree");
    save(&mut window, "timeline");
}

#[test]
#[ignore = "makes pictures"]
fn grid() {
    let mut window = window![fixture("dumps/tiled.nvcudmp.xz")];
    window.focus_thread("1,1,0", "5,3,0");
    window.panel("Lanes");
    window.click("Block");
    window.submit("Add a column", "tileB[threadIdx.y][threadIdx.x]");
    window.click("Colour by");
    window.click("By Value");
    window.submit(
        "Expression to colour by",
        "cell.row == cell.col ? 2 : cell.row > cell.col",
    );
    window.wait_until("all values", |it| it.has("2") && !it.shows(" warps read"));
    save(&mut window, "grid");
}
