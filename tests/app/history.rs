//! Stepping through the past of optimized kernels. The truths are in `dumps/field/bugs.cu`.

use egui::{Key, Modifiers};

use crate::dumps::dump;

#[test]
fn the_demo_leads_from_its_cause_back_through_the_threads_past() {
    const LOAD: &str = "index[613] = 1073741824";
    let mut window = crate::window!["--demo"];
    window.wait_for_exactly(
        "Thread 101 of block 2 read 4 GiB past `table`, at bugs.cu:23, because `index[613]` is 1073741824.",
    );
    window.wait_for("  ·  block (2,0,0) thread (101,0,0)");
    assert!(!window.has("Warp Invalid Address Space"));
    window.click("Show the evidence");
    window.wait_for_exactly("Warp Invalid Address Space");
    window.screenshot("evidence");
    window.click("Hide the evidence");

    window.press(Key::F7);
    window.wait_for_exactly(&format!(
        "Recomputed bugs.cu:23 | {LOAD} | table[1073741824] faults | faulted"
    ));
    window.wait_for_exactly(&format!("On line 23, recomputed: {LOAD}"));
    window.wait_for_exactly("LDG.E R4,desc[UR4][R4.64] (recomputed step)");
    assert!(
        window.has("table = 0x7f1805e00000"),
        "a pointer is one value"
    );
    window.screenshot("diagnosis");
    window.click(&format!("From {LOAD}"));
    window.wait_for_exactly("threadIdx.x = 101");
    assert!(window.has("blockIdx.x = 2"));

    window.focus_thread("2,0,0", "0,0,0");
    window.click("Thread 101 of block 2");
    window.wait_for("  ·  block (2,0,0) thread (101,0,0)");
    window.click("Show how it came to this");
    window.wait_for_exactly("LDG.E R3,desc[UR4][R2.64] (recomputed step)");

    window.panel("Registers");
    window.wait_for(" = 0x40000000 (recomputed)");
    window.click("Compare R3 across Lanes");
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
    window.wait_for("`pages[67]`");
    window.press(Key::F7);
    window.wait_for("Recomputed bugs.cu:15 | turn ");
    window.screenshot("history-loop");
    window.fill("History's block", "0");
    window.submit("History's thread", "3");
    window.wait_for("| out[3] ← ");
    window.submit("History's thread", "999");
    window.wait_for("The grid has no block (0,0,0) thread (999,0,0)");
}

#[test]
fn a_stuck_thread_has_a_history_up_to_its_wait() {
    let mut window = crate::window![dump("field/ring")];
    window.wait_for("Block 1 is stuck.");
    window.wait_for("  ·  block (1,0,0) thread (0,0,0)");
    window.press(Key::F7);
    window.wait_for("Recomputed stalls.cu:24 | turn 8");
    window.screenshot("history-wait");
}
