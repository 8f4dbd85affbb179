//! Live, on a GPU.

use tempfile::TempDir;

use super::{add_columns, color_by, wait_for_all, wait_for_focus, wait_for_rows};
use crate::support::build;
use crate::window;

#[test]
#[ignore = "needs a GPU"]
fn odd_and_even_lanes_are_apart_and_thread_77_is_the_only_nan() {
    let folder = TempDir::new().unwrap();
    let program = build("faults.cu", folder.path());
    let mut window = window!["--break", "faults.cu:38", program, "nan"];
    window.wait_at("faults.cu:38");
    window.focus_thread("0,0,0", "1,0,0");
    window.wait_for("4 blocks of 128 · ");
    window.wait_for(" divergent");
    add_columns(&mut window, &["ratio", "halves[3]"]);
    let facts = [
        "ratio: always 1, 1 NaN",
        "halves[3]: always -18.5",
        "Thread (1,0,0), active, line 38 | 1 | -18.5",
        "Thread (2,0,0), divergent, line 40 | 1 | -18.5",
    ];
    wait_for_all(&mut window, &facts);
    window.click("ratio: always 1, 1 NaN");
    window.screenshot("gpu-nan");
    window.fill("Filter the lanes", "isnan");
    wait_for_rows(
        &mut window,
        &["Thread (77,0,0), active, line 38 | nan(0x7fffff) | -18.5"],
    );
    window.panel("Where is everyone");
    wait_for_all(
        &mut window,
        &["faults.cu:38: 256 threads", "faults.cu:40: 256 threads"],
    );
    wait_for_focus(&mut window, "0,0,0", "1,0,0");
    window.menu("Run", "Step Over");
    window.wait_until("the step", |it| it.shows("Stopped: step"));
    wait_for_focus(&mut window, "0,0,0", "1,0,0");
}

#[test]
#[ignore = "needs a GPU"]
fn a_full_gpu_is_drawn_stepped_and_run_to_a_block_that_has_not_started() {
    let folder = TempDir::new().unwrap();
    let program = build("tiled.cu", folder.path());
    let mut window = window!["--break", "tiled.cu:36", program, "2048"];
    window.wait_at("tiled.cu:36");
    window.wait_for("64×64 blocks of 32×32 · ");
    window.menu("Breakpoints", "Remove All Breakpoints");
    window.right_click("Line 36");
    window.click("Run to a Thread Here…");
    window.fill("Block to run to", "3,9");
    window.submit("Thread to run to", "5,7");
    wait_for_focus(&mut window, "3,9,0", "5,7,0");
    window.wait_for(" blocks finished");

    add_columns(&mut window, &["index"]);
    window.fill("Filter the lanes", "index == 604261");
    wait_for_rows(&mut window, &["Thread (5,7,0), active, line 36 | 604261"]);
    window.fill("Filter the lanes", "");
    color_by(&mut window, "Value");
    window.submit("Expression to colour by", "index");
    window.click("Stop reading");
    window.click("Read the rest");
    window.screenshot("gpu-full");
    window.menu("Run", "Step Over");
    window.wait_at("tiled.cu:37");
    wait_for_focus(&mut window, "3,9,0", "5,7,0");
}

#[test]
#[ignore = "needs a GPU"]
fn two_kernels_are_drawn_while_the_host_has_the_focus() {
    let folder = TempDir::new().unwrap();
    let program = build("grids.cu", folder.path());
    let mut window = window![program, "two"];
    window.wait_for("Warp Illegal Address");
    window.panel("Console");
    window.submit("Debugger command", "thread 1");
    window.wait_for_exactly("host thread 1");
    window.submit("Debugger command", "print 6 * 7");
    window.wait_for("= 42");
    window.panel("Where is everyone");
    wait_for_all(
        &mut window,
        &[
            "first: 600 resident threads",
            "second: 1,536 resident threads",
        ],
    );
    window.click("600 threads on line 23");
    window.wait_at("grids.cu:23");
    window.wait_for("mine = 1");
}
