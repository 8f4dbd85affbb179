//! The source beside a GPU dump.

use super::*;
use crate::window;

#[test]
fn a_dump_marks_the_faulting_line_with_the_threads_values() {
    let (_folder, path) = crate::dumps::address_with_source();
    let mut window = window![path];
    wait_for_margin(&mut window, 12, "faulting line");
    assert!(window.shows("out[offset] = index;"));
    window.focus_thread("2,1,0", "5,3,0");
    window.wait_for("On line 12, index is 821");
    window.screenshot("editor-demo");
    // The fault's banner moves the code down when it comes.
    let mut pointer = None;
    window.wait_until("the value of threadIdx.y", |window| {
        let place = place_of(window, 10, 41);
        if pointer.replace(place) != Some(place) {
            window.harness.hover_at(place);
            window.harness.ctx.request_repaint();
        }
        window.has("threadIdx.y = 3")
    });
    window.harness.remove_cursor();

    window.focus_thread("2,1,0", "6,3,0");
    assert!(
        !window.shows("index is 821"),
        "that is another thread's value"
    );
    window.wait_for("On line 12, index is 822");
    assert!(!window.shows("is newer than"));
    window.menu("View", "Switch between Dark and Light");
    window.screenshot("editor-demo-light");
}
