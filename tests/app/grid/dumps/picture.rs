use egui::{Event, Key, Modifiers, PointerButton, Pos2, Vec2, vec2};
use warpscope::testing::Dim3;

use super::open;
use crate::grid::{color_by, settle, wait_for_all, wait_for_focus};
use crate::support::{Window, cuda_gdb, fixture, script};

/// Moves the pointer to a point of a control, given as shares of its width and height.
fn point_at(window: &mut Window, label: &str, share: Vec2) -> Pos2 {
    window.wait_until(label, |it| it.find(label).is_some());
    settle(window);
    let rect = window.find(label).unwrap().rect();
    let pos = rect.min + rect.size() * share;
    window.harness.event(Event::PointerMoved(pos));
    settle(window);
    pos
}

fn click_at(window: &mut Window, label: &str, share: Vec2) {
    let pos = point_at(window, label, share);
    for pressed in [true, false] {
        window.harness.event(Event::PointerButton {
            pos,
            button: PointerButton::Primary,
            pressed,
            modifiers: Modifiers::NONE,
        });
    }
    window.harness.step();
}

fn resident_blocks(window: &Window, kernel: &str) -> Vec<String> {
    let suffix = format!(" of {kernel}");
    let block = |text: &String| {
        Some(
            text.strip_prefix("Block ")?
                .strip_suffix(&suffix)?
                .to_owned(),
        )
    };
    window.texts().iter().filter_map(block).collect()
}

#[test]
fn a_fault_marks_its_warp_and_counts_at_the_faulting_line() {
    let mut window = open!("address");
    let facts = [
        "4×2 blocks of 16×8 · 1 resident",
        "96 active",
        "32 faulted",
        "not resident",
    ];
    wait_for_all(&mut window, &facts);
    assert_eq!(resident_blocks(&window, "scatter"), ["(2,1,0)"]);
    assert!(!window.shows("finished"));
    window.screenshot("grid-address");
    window.panel("Where is everyone");
    wait_for_all(
        &mut window,
        &[
            "faults.cu:12: 32 threads, 32 faulted",
            "faults.cu:14: 96 threads",
        ],
    );
}

#[test]
fn a_hang_shows_one_thread_apart_from_those_at_the_barrier() {
    let mut window = open!("hang");
    window.wait_for_exactly("8 blocks of 96 · 1 resident");
    window.panel("Where is everyone");
    // Barriers are found in the SASS, which 12.4 cannot read from this dump.
    if !window.shows("cuda-gdb 12.4") {
        window.wait_for_exactly("faults.cu:27: 95 threads, at a barrier");
    }
    window.click("1 thread on line 26");
    wait_for_focus(&mut window, "3,0,0", "37,0,0");
    window.focus_thread("3,0,0", "0,0,0");
    window.click("faults.cu:26: 1 thread");
    wait_for_focus(&mut window, "3,0,0", "37,0,0");
    window.screenshot("everyone-hang");
    window.panel("Grid");
    window.wait_for_exactly("1 active");
    window.screenshot("grid-hang");
}

#[test]
fn threads_in_a_library_function_count_at_the_line_that_called_it() {
    let mut window = open!("tiled");
    wait_for_all(
        &mut window,
        &["2×2 blocks of 32×32 · 4 resident", "4,096 faulted"],
    );
    color_by(&mut window, "Value");
    window.submit("Expression to colour by", "index");
    window.click("Stop reading");
    let progress = |it: &Window| {
        it.texts()
            .into_iter()
            .find(|it| it.ends_with(" of 128 warps read"))
    };
    window.wait_for_exactly("Read the rest");
    let stopped_at = progress(&window).unwrap();
    window.click("Go to lane 9");
    window.wait_for("thread (9,");
    assert_eq!(progress(&window), Some(stopped_at));
    window.click("Read the rest");
    window.wait_until("all values", |it| progress(it).is_none());
    wait_for_all(&mut window, &["4095", "possibly stale"]);
    window.screenshot("grid-tiled");
    window.panel("Where is everyone");
    window.wait_for_exactly("tiled.cu:32 in __trap: 4,096 threads, 4,096 faulted");
}

#[test]
fn a_block_keeps_its_shape_and_the_legend_lists_its_values() {
    let mut window = open!("tiled");
    window.focus_thread("0,0,0", "0,0,0");
    window.click("Enlarge Grid");
    let thread_at = |window: &mut Window, share: Vec2| {
        point_at(window, "Block (0,0,0) of multiply<32>", share);
        let thread = |it: &Window| {
            it.texts().into_iter().find_map(|it| {
                it.strip_prefix("Block (0,0,0) thread ")?
                    .parse::<Dim3>()
                    .ok()
            })
        };
        window.wait_until("a thread's tooltip", |it| thread(it).is_some());
        thread(window).unwrap()
    };
    let block = "Block (0,0,0) of multiply<32>";
    point_at(&mut window, block, Vec2::ZERO);
    let (start, side) = (
        vec2(0.25, 0.3),
        Vec2::splat(120.0) / window.find(block).unwrap().rect().size(),
    );
    let [first, right, diagonal] =
        [Vec2::ZERO, Vec2::X, Vec2::ONE].map(|it| thread_at(&mut window, start + side * it));
    assert!(
        right.y == first.y && right.x > first.x + 10,
        "{first} and {right}"
    );
    assert!((diagonal.x - first.x).abs_diff(diagonal.y - first.y) <= 1 && diagonal.x == right.x);
    color_by(&mut window, "Value");
    window.submit(
        "Expression to colour by",
        "threadIdx.x == threadIdx.y ? 700 : threadIdx.x < threadIdx.y ? 31 : 32",
    );
    wait_for_all(&mut window, &["31", "32", "700"]);
    window.screenshot("grid-diagonal");
    color_by(&mut window, "State");
    window.click("A tile for each warp");
    // A row of this block is a warp, so the last tile of the first row of tiles has a greater y.
    let [left, right] = [0.15, 0.85].map(|x| thread_at(&mut window, vec2(x, 0.2)));
    assert!(right.y > left.y, "{left} and {right}");
    window.screenshot("grid-warps");
}

#[test]
fn a_program_without_lines_is_grouped_by_function() {
    let mut window = open!("torch-lightweight");
    window.panel("Where is everyone");
    window.wait_for_exactly("at::native::indexSelectSmallIndex<…>: 8 threads, 8 faulted");
    window.screenshot("everyone-torch");
}

#[test]
fn partial_warps_and_slices_add_up() {
    let mut window = open!("grids-partial");
    // Of 11 blocks of 60, 6 threads each have left, and 29 more of one block's first warp.
    let facts = [
        "3×2×2 blocks of 5×4×3 · 11 resident",
        "540 active",
        "25 faulted",
        "95 exited",
    ];
    wait_for_all(&mut window, &facts);
    assert!(!resident_blocks(&window, "partial").contains(&"(1,0,0)".into()));
    assert!(window.has("Go to lane 27") && !window.has("Go to lane 28"));
    window.screenshot("grid-partial");
    point_at(&mut window, "Block (0,0,0) of partial", vec2(1.6, 0.5));
    window.wait_for_exactly("Block (1,0,0): not resident");
}

#[test]
fn keys_go_to_the_next_live_lane_warp_and_block() {
    let mut window = open!("grids-partial");
    window.focus_thread("0,0,0", "3,1,0");
    let mut check = |modifiers, key, block, thread| {
        window.press_with(modifiers, key);
        wait_for_focus(&mut window, block, thread);
    };
    let (alt, both) = (Modifiers::ALT, Modifiers::ALT | Modifiers::SHIFT);
    check(alt, Key::ArrowRight, "0,0,0", "0,2,0");
    check(alt, Key::ArrowDown, "0,0,0", "2,0,2");
    check(both, Key::ArrowRight, "2,0,0", "2,0,2");
    check(alt, Key::ArrowUp, "0,0,0", "2,0,2");
    check(both, Key::ArrowLeft, "2,1,1", "2,0,2");
    check(alt, Key::ArrowLeft, "2,1,1", "1,0,2");
}

#[test]
fn a_click_focuses_the_lane_that_the_tooltip_names() {
    let mut window = open!("grids-two");
    let kernels = [
        "6 blocks of 100 · 6 resident",
        "4×3 blocks of 16×8 · 12 resident",
    ];
    wait_for_all(&mut window, &kernels);
    window.wait_for(" faulted");
    window.screenshot("grid-two");
    click_at(&mut window, "Block (4,0,0) of first", vec2(0.03, 0.03));
    wait_for_focus(&mut window, "4,0,0", "0,0,0");
    window.click("Zoom to the focus");
    let share = vec2(0.3, 0.7);
    point_at(&mut window, "Block (4,0,0) of first", share);
    let prefix = "Block (4,0,0) thread (";
    window.wait_for(prefix);
    let title = window
        .texts()
        .into_iter()
        .find(|it| it.starts_with(prefix))
        .unwrap();
    let thread: u32 = title[prefix.len()..]
        .split(',')
        .next()
        .unwrap()
        .parse()
        .unwrap();
    assert!(
        (64..96).contains(&thread),
        "warp 2 is at the bottom left: {title}"
    );
    click_at(&mut window, "Block (4,0,0) of first", share);
    window.wait_for_exactly(&format!("mine = {}", 1400 + thread));
    window.screenshot("grid-zoomed");
    window.click("Go to warp 3");
    window.wait_until("warp 3", |it| !it.has("Go to lane 4"));
    window.click("Go to lane 3");
    window.wait_for_exactly("mine = 1499");
}

#[test]
fn the_hardware_view_shows_both_kernels_on_their_sms() {
    let mut window = open!("grids-two");
    window.click("Hardware");
    window.wait_for("18 of 132 SMs busy · 72 warps · NVIDIA H100");
    color_by(&mut window, "Kernel");
    wait_for_all(&mut window, &["first", "second"]);
    window.screenshot("grid-hardware");
    click_at(&mut window, "SM 130 of GPU 0", vec2(0.02, 0.02));
    window.click("Focus by device, SM, warp and lane");
    window.wait_until("SM 130", |it| {
        it.find("Focus SM")
            .is_some_and(|it| it.value().as_deref() == Some("130"))
    });
    window.menu("View", "Switch between Dark and Light");
    window.click("Zoom to the focus");
    settle(&mut window);
    window.screenshot("grid-hardware-light");
}

#[test]
fn clusters_are_named() {
    let mut window = open!("grids-cluster");
    window.wait_for_exactly("4×4 blocks of 64 · 16 resident · clusters of 2×2");
    color_by(&mut window, "SM");
    window.screenshot("grid-cluster");
    point_at(&mut window, "Block (3,2,0) of clustered", vec2(0.5, 0.5));
    window.wait_for_exactly("cluster (1,1,0)");
}

#[test]
fn the_largest_grids_can_be_zoomed_down_to_a_lane() {
    let cases = [
        ("long", "2,147,483,647", "300000,0,0"),
        ("wide", "65,535×65,535", "37860,4,0"),
    ];
    for (name, size, faulted) in cases {
        let mut window = open!(format!("grids-{name}"));
        window.wait_for(&format!("{size} blocks of 32 · "));
        window.wait_for_exactly("32 faulted");
        window.screenshot(&format!("grid-{name}"));
        window.click("Zoom to the focus");
        let block = format!("Block ({faulted}) of sparse");
        click_at(&mut window, &block, vec2(0.85, 0.78));
        wait_for_focus(&mut window, faulted, "31,0,0");
        window.screenshot(&format!("grid-{name}-zoomed"));
    }
}

#[test]
fn a_setting_that_changes_the_tables_does_not_change_the_counts() {
    let mut window = open!("grids-split");
    window.panel("Console");
    window.submit("Debugger command", "set cuda coalescing off");
    window.submit("Debugger command", "print 6 * 7");
    window.wait_for("= 42");
    wait_for_all(
        &mut window,
        &["16 threads on line 58", "32 threads on line 60"],
    );
    color_by(&mut window, "Line");
    window.wait_for_exactly("grids.cu:58");
    point_at(&mut window, "Go to warp 1", vec2(0.5, 0.5));
    window.wait_for_exactly("  16 at grids.cu:58");
}

/// No dump has two GPUs, so the debugger's answers are edited to move one kernel to a second.
#[test]
fn each_gpu_has_its_own_kernels_and_sms() {
    let Some(debugger) = cuda_gdb() else { return };
    let folder = tempfile::tempdir().unwrap();
    let edits = r#"s/(kernel="1",parent="-",device=)"0"/\1"1"/
        s/(InfoCudaDevicesRow=[{]current=".",device=)"0"([^}]*[}])/&,\1"1"\2/"#;
    let debugger = debugger.display();
    let body = format!("sed -u 's/device 1/device 0/' | '{debugger}' \"$@\" | sed -uE '{edits}'");
    let edited = script(&folder.path().join("cuda-gdb"), &body);
    let dump = fixture("dumps/grids-two.nvcudmp.xz");
    let mut window = Window::through(&edited, dump);
    wait_for_all(
        &mut window,
        &["6 blocks of 100 · 6 resident · GPU 1", "2,104 active"],
    );
    window.click("Hardware");
    window.wait_for("12 of 132 SMs busy · 48 warps");
    window.wait_for("6 of 132 SMs busy · 24 warps");
    assert!(window.has("SM 130 of GPU 1") && !window.has("SM 130 of GPU 0"));
    window.screenshot("grid-two-gpus");
}

crate::also_through_cuda_gdb!(
    a_fault_marks_its_warp_and_counts_at_the_faulting_line,
    a_hang_shows_one_thread_apart_from_those_at_the_barrier,
    partial_warps_and_slices_add_up,
    the_hardware_view_shows_both_kernels_on_their_sms,
    clusters_are_named,
    a_setting_that_changes_the_tables_does_not_change_the_counts,
);
