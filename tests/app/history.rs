//! Stepping through the past of optimized kernels. The truths are in `dumps/field/bugs.cu`.

use egui::{Key, Modifiers};

use crate::dumps::dump;
use crate::support::Window;

fn first_with(window: &Window, start: &str) -> String {
    let found = window.texts().into_iter().find(|it| it.starts_with(start));
    found.unwrap_or_else(|| panic!("no {start}"))
}

#[test]
fn a_fault_leads_back_to_the_load_that_made_its_address() {
    let mut window = crate::window![dump("field/gather")];
    window.wait_for("bugs.cu:23");
    window.focus_thread("2,0,0", "101,0,0");
    window.press(Key::F7);
    window.wait_for("[1073741824] faults | faulted");
    window.wait_for("On line 23, recomputed: ");
    window.wait_for("(recomputed step)");
    window.screenshot("history-fault");
    let load = first_with(&window, "From ");
    assert!(load.contains("[613] = "), "{load}");
    assert!(window.shows(" = 0x7f1805e00000"), "a pointer is one value");
    window.click(&load);
    window.wait_for_exactly("threadIdx.x = 101");
    assert!(window.has("blockIdx.x = 2"));

    window.panel("Registers");
    window.wait_for(" = 0x40000000 (recomputed)");
    window.click(&first_with(&window, "Compare R"));
    window.wait_for_exactly("Thread (101,0,0): 1073741824 (recomputed, outlier)");
    window.screenshot("history-lanes");

    // A step needs no more than the frame that follows its key.
    window.click("Go to the kernel's entry");
    window.wait_for("after step 1 of");
    window.click("Step by instruction");
    window.press(Key::F8);
    window.harness.step();
    assert!(window.shows("after step 2 of") && !window.shows("0x40000000 (recomputed)"));

    window.press_with(Modifiers::SHIFT, Key::F8);
    window.wait_until("the stop", |it| !it.shows("Recomputed, after"));
    window.press(Key::F7);
    window.wait_for("Recomputed, after");
    window.focus_thread("2,0,0", "100,0,0");
    window.wait_until("the stop's own registers", |it| {
        !it.shows("Recomputed, after")
    });
}

#[test]
fn any_thread_of_the_grid_has_a_history_with_the_turns_of_its_loop() {
    let mut window = crate::window![dump("field/paged")];
    window.wait_for("bugs.cu:15");
    window.press(Key::F7);
    window.wait_for("Recomputed bugs.cu:15 | turn ");
    window.screenshot("history-loop");
    window.fill("History's block", "0");
    window.submit("History's thread", "3");
    window.wait_for("[3] ← ");
    window.submit("History's thread", "999");
    window.wait_for("The grid has no block (0,0,0) thread (999,0,0)");
}
