//! Registers and constants: in the SASS, as watches, and across lanes.

use crate::support::{Window, build, fixture};
use crate::window;

/// At `LDG.E R4, desc[UR4][R4.64]`, with `table` at 0x7f1805e00000, `index[613]` wild and `n` 1000.
fn gather() -> std::path::PathBuf {
    fixture("dumps/field/gather.nvcudmp.xz")
}

/// cuda-gdb 12.4 cannot read this dump's SASS.
fn focus_the_culprit(window: &mut Window) -> bool {
    window.wait_at("bugs.cu:23");
    window.focus_thread("2,0,0", "101,0,0");
    !window.shows("cuda-gdb 12.4")
}

#[track_caller]
fn hover(window: &mut Window, operand: &str, expected: &str) {
    window.harness.remove_cursor();
    window.harness.run_steps(2);
    window.hover(&format!("Operand {operand}"));
    window.wait_for(expected);
}

#[test]
fn an_operand_gives_its_value_and_a_pair_opens_as_an_array() {
    let mut window = window![gather()];
    if !focus_the_culprit(&mut window) {
        return crate::support::skip("this cuda-gdb shows no SASS");
    }
    window.wait_for_exactly("SASS tab");
    hover(
        &mut window,
        "R3 at +00e0",
        "R3 = 0x40000000  int 1073741824  float 2",
    );
    window.wait_for("As it is now, not as this instruction met it.");
    hover(
        &mut window,
        "c[0x0][0x210] at +00a0",
        "c[0x0][0x210].64 = 0x7f1805e00000",
    );
    // The faulting load has overwritten half of its own address.
    hover(
        &mut window,
        "desc[UR4][R4.64] at +00f0",
        "address = 0x7f1905e00000",
    );
    window.wait_for_exactly("R4.64 = 0x7f1900000000");
    window.wait_for_exactly("table[1073741824] faults");
    hover(&mut window, "R2 at +00c0", "wrote R2 = 0x5e20994");
    // `index` is 128 KiB past `table`.
    hover(
        &mut window,
        "desc[UR4][R2.64] at +00d0",
        "address = 0x7f1805e20994",
    );
    window.right_click("Operand desc[UR4][R2.64] at +00d0");
    window.click("View as Array");
    window.wait_for_exactly("[0] = 1073741824");
}

#[test]
fn constants_and_pairs_are_watched_and_compared() {
    let mut window = window![gather()];
    focus_the_culprit(&mut window);
    window.watch("c[0x0][0x228]", "1000");
    window.watch("c[0x0][0x210].64", "0x7f1805e00000");
    window.watch("$R6.64", "0x7f1805e10994");
    window.watch("$R3.f32", "2");
    window.panel("Lanes");
    window.submit("Add a column", "R0");
    window.fill("Filter the lanes", "threadIdx.x == 100 || R0 == 101");
    for row in [
        "Thread (100,0,0), faulted, line 23 | 100 | 1000 | 0x7f1805e00000 | 0x7f1805e10990 | ",
        "Thread (101,0,0), faulted, line 23 | 101 | 1000 | 0x7f1805e00000 | 0x7f1805e10994 | 2",
    ] {
        window.wait_for(row);
    }
    window.wait_for_exactly("2 of 32 threads");
    window.submit("Add a watch", "c[0][552]");
    window.wait_for("c[0][552] = no such name here");
    window.panel("Memory");
    // The highest byte of `index[613]`.
    window.fill("First element", "2455");
    window.submit("Array expression", "c[0x0][0x218].64");
    window.wait_for_exactly("[2455] = 64");
    window.submit("Focus thread", "100,0,0");
    window.wait_until("the other thread's reading", |it| {
        assert!(it.has("[2455] = 64"), "the table went blank meanwhile");
        it.shows("block (2,0,0) thread (100,0,0)") && !it.is_reading()
    });
}

/// In `tiled N`, with its tiles loaded. Parameters begin at 0x210 on compute capability 9.0.
fn values_agree_in_tiled(window: &mut Window, n: u32, variable_of_line: &str) {
    window.panel("Lanes");
    window.wait_for_exactly(&format!("Sort by {variable_of_line}"));
    window.watch("c[0x0][0x228]", &n.to_string());
    let mut value = |expression: &str| {
        window.submit("Add a watch", expression);
        let start = format!("{expression} = ");
        let read = |it: &Window| {
            let texts = it.texts();
            let value = texts.iter().find_map(|it| it.strip_prefix(&start))?;
            let value = value.split([' ', ',']).next()?;
            value
                .starts_with(|it: char| it == '-' || it.is_ascii_digit())
                .then(|| value.to_owned())
        };
        window.wait_until(&start, |it| read(it).is_some());
        read(window).unwrap()
    };
    let [low, high, pair] = ["$R16", "$R17", "$R16.64"].map(&mut value);
    let word = |text: &str| text.parse::<u64>().unwrap();
    assert_eq!(pair, format!("{:#x}", word(&high) << 32 | word(&low)));
    window.fill("Filter the lanes", "threadIdx.x == 0");
    window.wait_for(&format!(" | {n} | {low} | {high} | {pair}"));

    window.panel("Memory");
    window.submit("Array expression", "tileA[1]");
    window.click("Compare with another array");
    window.submit("Reference array", "a + n + start");
    window.wait_for_exactly("all 32 equal");
    window.submit("Reference array", "a");
    window.wait_for_exactly("32 of 32 differ");
}

#[test]
fn registers_and_a_tile_agree_with_their_sources_in_a_dump() {
    let mut window = window![fixture("dumps/tiled.nvcudmp.xz")];
    window.focus_thread("0,0,0", "0,3,0");
    values_agree_in_tiled(&mut window, 64, "start");
    // The selected frame is a caller, and `__trap` was free to overwrite this one.
    window.panel("Lanes");
    window.submit("Add a column", "R3");
    window.wait_for_exactly("$R3: no numbers");
}

mod gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn registers_and_a_tile_agree_with_their_sources() {
        let folder = tempfile::TempDir::new().unwrap();
        // With 32 rows there is one block, so the warp that stops is past its barrier.
        let mut window = window![
            "--break",
            "tiled.cu:33",
            build("tiled.cu", folder.path()),
            "32"
        ];
        window.wait_at("tiled.cu:33");
        values_agree_in_tiled(&mut window, 32, "total");
    }
}

crate::also_through_cuda_gdb!(
    an_operand_gives_its_value_and_a_pair_opens_as_an_array,
    constants_and_pairs_are_watched_and_compared,
    registers_and_a_tile_agree_with_their_sources_in_a_dump,
);

#[test]
fn lanes_begin_with_the_instructions_registers_and_need_no_cuda_gdb() {
    let mut window = Window::open(&[
        "--debugger".as_ref(),
        "/no/such/cuda-gdb".as_ref(),
        gather().as_os_str(),
    ]);
    focus_the_culprit(&mut window);
    window.panel("Lanes");
    // The load has overwritten its own address, and the one before it half of its own.
    window.wait_for_exactly("Sort by $R3");
    assert!(!window.has("Sort by $R4.64") && !window.has("Sort by $R2.64"));
    window.fill("Filter the lanes", "outlier(R3)");
    window.wait_for("Thread (101,0,0), faulted, line 23 | 1073741824");
    window.wait_for_exactly("1 of 32 threads");
    window.panel("Registers");
    window.right_click("R3 = 0x40000000");
    window.click("Compare R3 across Lanes");
    window.fill("Filter the lanes", "R3 > 1000000");
    window.wait_for_exactly("Thread (101,0,0), faulted, line 23 | 1073741824");
}

#[test]
fn a_kernel_without_lines_fills_the_source_with_its_sass_and_is_retraced_by_instruction() {
    let mut window = window![fixture("dumps/torch-lightweight.nvcudmp.xz")];
    window.panel("Lanes");
    window.wait_for("No source for ");
    window.wait_for("Operand R");
    let steps = |it: &Window| {
        it.texts()
            .iter()
            .filter(|it| it.starts_with("Recomputed step"))
            .count()
    };
    window.wait_until("several steps", |it| steps(it) > 3);
    assert!(!window.shows("code without a line"));
}

#[test]
fn a_culprit_that_has_exited_is_named_with_no_complaint_about_the_focus() {
    let mut window = window![fixture("dumps/field/atomic.nvcudmp.xz")];
    window.wait_for("Thread 77 of block 0");
    window.wait_for("keys[1357] = -1073741824");
    window.wait_for_panels();
    assert!(!window.shows("The focus stays"));
}

#[test]
fn the_hosts_code_is_not_called_sass() {
    let folder = tempfile::TempDir::new().unwrap();
    let mut window = window!["-b", "square", build("steps.c", folder.path())];
    window.wait_for("(next)");
    assert!(window.has("Disassembly tab") && !window.has("SASS tab"));
    let register = if cfg!(target_arch = "x86_64") {
        "Operand %edi at"
    } else {
        return;
    };
    let operand = window
        .texts()
        .into_iter()
        .find(|it| it.starts_with(register));
    window.hover(&operand.unwrap());
    window.wait_for_exactly("%edi = 0");
}
