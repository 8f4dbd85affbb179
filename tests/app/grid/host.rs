//! On a live program without kernels.

use egui::Key;

use crate::execution::{at, steps};
use crate::window;

#[test]
fn the_panels_say_what_would_fill_them() {
    let (_folder, program) = steps();
    let mut window = window!["-b", at("loop"), program];
    window.wait_at(&at("loop"));
    for (panel, what) in [
        ("Grid", "its blocks"),
        ("Where is everyone", "its threads"),
        ("Lanes", "expressions"),
    ] {
        window.panel(panel);
        window.wait_for(&format!(
            "No kernel is running. When the program stops in one, {what}"
        ));
    }
}

#[test]
fn run_to_a_thread_refuses_a_bad_coordinate_and_never_stops_on_the_host() {
    let (_folder, program) = steps();
    let mut window = window!["-b", at("loop"), program];
    window.wait_at(&at("loop"));
    window.menu("Breakpoints", "Remove All Breakpoints");
    window.right_click(&at("loop").replace("steps.c:", "Line "));
    window.click("Run to a Thread Here…");
    window.submit("Block to run to", "3;9");
    window.wait_for("\"3;9\" is not a coordinate");
    assert!(window.find("Run There").is_none());
    window.screenshot("run-to");
    window.fill("Block to run to", "3 9");
    window.press(Key::Enter);
    window.wait_for("Exited with status");
}
