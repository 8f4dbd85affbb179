use super::*;
use crate::support::fixture;
use crate::window;

#[test]
fn the_tiled_dump_has_its_global_and_shared_matrices() {
    let mut window = window![fixture("dumps/tiled.nvcudmp.xz")];
    window.wait_at("tiled.cu:32");
    window.focus_thread("1,1,0", "5,3,0");
    window.panel("Memory");
    check(&mut window, "a", "global 256", &["[1] = 0.0009765625"]);
    go_to(&mut window, "64", "[64] = 1");
    window.submit("Shape", "n x n");
    window.wait_for_exactly("global 64×64");
    window.wait_for_exactly("max 63.0615234");
    check(
        &mut window,
        "a[64]@2",
        "global 2",
        &["[0] = 1", "[1] = 1.00097656"],
    );
    check(
        &mut window,
        "tileA",
        "shared 32×32",
        &["[3][5] = 35.0361328"],
    );
    window.screenshot("array-table");

    // Another block has other shared memory at the same address.
    window.focus_thread("0,0,0", "5,3,0");
    window.wait_for_exactly("[3][5] = 3.03613281");
    assert!(!counts_changes(&window));

    view(&mut window, "a", "global 64×64");
    window.submit("Stride", "1, n");
    window.wait_for_exactly("[0][2] = 2");
    view(&mut window, "cell", "local 1×8");
    choose(&mut window, "Element type", "i32");
    window.wait_for_exactly("[0][1] = 5");
    window.click("Show as hex");
    window.wait_for("c: 05");
}

#[test]
fn every_memory_space_and_number_format_is_read() {
    let mut window = window![fixture("dumps/spaces.nvcudmp.xz")];
    window.wait_at("spaces.cu:16");
    window.focus_thread("1,0,0", "2,0,0");
    window.panel("Memory");
    check_every_space(&mut window);
}

#[test]
fn an_array_that_runs_off_its_allocation_keeps_what_is_there() {
    let mut window = window![fixture("dumps/tiled.nvcudmp.xz")];
    window.wait_at("tiled.cu:32");
    window.panel("Memory");
    window.fill("Shape", "600x1024");
    view(&mut window, "a", "global 600×1024");
    // The driver hands out 2 MiB at a time.
    window.wait_for_exactly("90,112 unreadable");
    go_to(&mut window, "511, 1023", "[511][1023] = 0");
    go_to(&mut window, "512, 0", "[512][0] cannot be read");
    window.click("Show as a heat map");
    window.wait_for_exactly("Heat map of 600 by 1024");
    window.screenshot("array-unreadable");
}

#[test]
fn a_dump_without_memory_says_so_and_shows_no_zeros() {
    let mut window = window![fixture("dumps/torch-lightweight.nvcudmp.xz")];
    window.wait_for("block (0,0,0)");
    window.panel("Memory");
    // The output tensor, as the kernel's first parameter gives it.
    window.submit("Array expression", "*(@parameter unsigned long*)0x210");
    for view in ["a table", "hex", "a plot", "a histogram", "a heat map"] {
        window.click(&format!("Show as {view}"));
        window.wait_for("The global memory at 0x7f28d7e00400 cannot be read. The dump does not");
        assert_no_values(&window);
    }
    window.submit("Array expression", "0x400");
    choose(&mut window, "Memory space", "shared");
    window.wait_for("The shared memory at 0x400 cannot be read.");
}

crate::also_through_cuda_gdb!(
    every_memory_space_and_number_format_is_read,
    an_array_that_runs_off_its_allocation_keeps_what_is_there,
    a_dump_without_memory_says_so_and_shows_no_zeros,
);
