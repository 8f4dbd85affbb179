//! The banner, the Waits panel and the grid's colours.

use super::field::{RING, truths};
use super::{dump, unpack};
use crate::window;

#[test]
fn the_ring_is_told_and_drawn_with_its_cycle() {
    let mut window = window![dump("field/ring")];
    window.wait_for_exactly(RING);
    window.click("Show the evidence");
    window.wait_for("Retraced from the kernel's entry, the block stalls in the same way.");
    window.click("Show who waits for whom");
    for text in [
        "Warps 1 and 2",
        "empty[2]",
        "lacks 32 of 64 arrivals",
        "root",
        "the cycle",
    ] {
        window.wait_for_exactly(text);
    }
    window.screenshot("hangs-ring");
    window.click("Warps 1 and 2");
    window.wait_for("block (1,0,0) thread (32,0,0)");
}

#[test]
fn the_banner_has_each_stalls_truth() {
    for (name, verdict, text, _) in &truths()[1..] {
        let mut window = window![dump(name)];
        window.wait_for(text);
        assert_eq!(window.shows(" stuck"), *verdict == "stuck", "{name}");
        // A dump cannot run on.
        assert!(!window.has("See what moves"));
        window.screenshot(&format!("hangs-{}", name.trim_start_matches("field/")));
    }
}

#[test]
fn the_odd_block_stands_out_in_the_grid_and_the_panel_leads_to_the_others() {
    let (_folder, dumps) = unpack(&["look_back-stuck"]);
    let mut window = window![dumps[0]];
    window.wait_for("Block 131 is stuck");
    window.wait_for_exactly("131 blocks: a flag at planted.cu:237");
    window.wait_for("1 block: the flag at");
    window.click("Show who waits for whom");
    window.wait_for_exactly("Block 131");
    window.screenshot("hangs-odd-block");
    window.click("Ways to wait");
    window.click("a flag at planted.cu:237 (131 blocks)");
    window.wait_for_exactly("Block 0");
}

#[test]
fn a_second_dump_of_the_process_shows_which_warps_moved() {
    let (_folder, dumps) = unpack(&["twice-1", "twice-2"]);
    let mut window = window![dumps[0]];
    window.wait_for("It is not known whether block 0 will go on.");
    window.menu("File", "Open…");
    window.submit("Program or dump", &dumps[1].to_string_lossy());
    window.wait_for("The GPU makes progress.");
    window.click("Show who waits for whom");
    window.wait_for_exactly("moved");
    window.wait_for_exactly("still");
    window.screenshot("hangs-moved");
}
