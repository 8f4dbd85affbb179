//! The source beside a live kernel.

use super::*;
use crate::window;

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_breakpoint_from_the_margin_binds_and_shows_the_threads_values() {
    let folder = TempDir::new().unwrap();
    let mut window = window![
        "--break",
        "tiled.cu:54",
        build("tiled.cu", folder.path()),
        "64"
    ];
    wait_for_margin(&mut window, 54, "bound breakpoint, current line");
    window.press_with(Modifiers::CTRL, Key::G);
    window.submit("Line number", "33");
    window.click("Line 33");
    window.wait_until("its marker", |window| {
        value_of(window, "Line 33").is_some_and(|marks| marks.ends_with("breakpoint"))
    });
    window.press(Key::F5);
    wait_for_margin(&mut window, 33, "bound breakpoint, current line");
    window.focus_thread("1,1,0", "5,3,0");
    window.wait_for("index is 2277");
    window.click("Line 33");
    window.press(Key::F5);
    window.panel("Terminal");
    window.wait_for("0 wrong");
}
