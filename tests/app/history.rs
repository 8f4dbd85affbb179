//! Stepping through the past of optimized kernels. The truths are in `dumps/field/bugs.cu`.

use egui::{Key, Modifiers};

use crate::dumps::dump;
use crate::support::Window;

const LOAD: &str = "index[613] = 1073741824";

fn first_with(window: &Window, start: &str) -> String {
    let found = window.texts().into_iter().find(|it| it.starts_with(start));
    found.unwrap_or_else(|| panic!("no {start}"))
}

#[test]
fn the_demo_leads_from_its_cause_back_through_the_threads_past() {
    let mut window = crate::window!["--demo"];
    window.wait_for("Thread 101 of block 2 read 4 GiB past `table`, at bugs.cu:23, because `index[613]` is 1073741824");
    window.wait_for("  ·  block (2,0,0) thread (101,0,0)");
    assert!(!window.shows("Warp Illegal Address ·") && !window.has("Hide the evidence"));
    window.click("Show how it came to this");
    window.wait_for_exactly(&format!("On line 23, recomputed: {LOAD}"));
    window.wait_for("blockIdx.x = 2");
    window.wait_for("(recomputed step)");
    assert!(first_with(&window, "LDG.E").len() > 0 && window.has("threadIdx.x = 101"));

    // The next line is the fault, which names the load among its origins.
    window.click("Instructions");
    window.press(Key::F8);
    window.wait_until("a later step", |it| !it.has("threadIdx.x = 101"));
    window.click("Lines");
    window.press_with(Modifiers::SHIFT, Key::F8);
    window.wait_until("the stop", |it| !it.shows("On line 23, recomputed"));
    window.press(Key::F7);
    window.wait_for_exactly(&format!("From {LOAD}"));
    window.screenshot("diagnosis");
    window.click(&format!("From {LOAD}"));

    window.panel("Registers");
    window.wait_for(" = 0x40000000 (recomputed)");
    window.click(&first_with(&window, "Compare R"));
    window.wait_for_exactly("Thread (101,0,0): 1073741824 (recomputed, outlier)");
    window.screenshot("history-lanes");

    // A step needs no more than the frame that follows its key.
    window.click("Go to the kernel's entry");
    window.wait_for("after step 1 of");
    window.click("Instructions");
    window.press(Key::F8);
    window.harness.step();
    assert!(window.shows("after step 2 of") && !window.shows("0x40000000 (recomputed)"));

    window.focus_thread("2,0,0", "100,0,0");
    window.wait_until("the stop's own registers", |it| !it.shows("Recomputed, after"));
}

#[test]
fn any_thread_of_the_grid_has_a_history_with_the_turns_of_its_loop() {
    let mut window = crate::window![dump("field/paged")];
    window.wait_for("pages[67]");
    window.press(Key::F7);
    window.wait_for("Recomputed bugs.cu:15 | turn ");
    window.screenshot("history-loop");
    window.fill("History's block", "0");
    window.submit("History's thread", "3");
    window.wait_for("| out[3] ← ");
    window.submit("History's thread", "999");
    window.wait_for("The grid has no block (0,0,0) thread (999,0,0)");
}
