//! The same dumps in the window.

use super::{dump, folder_of_ranks};
use crate::window;

#[test]
fn a_fault_is_explained_and_the_focus_goes_to_its_thread() {
    let (_folder, path) = crate::dumps::address_with_source();
    let mut window = window![path];
    window.wait_for_exactly(
        "Illegal write to 0x3f166fe00000 by block (2,1,0) thread (5,3,0), at faults.cu:12",
    );
    window.wait_for_exactly("index = 821");
    window.wait_at("faults.cu:12");
    window.click("Show the evidence");
    window.wait_for("The address is still in R8, R9");
    window.screenshot("triage-fault");
    window.focus_thread("2,1,0", "0,0,0");
    window.wait_for_exactly("index = 768");
    assert!(
        window.shows("Illegal write to"),
        "the diagnosis is of the stop, not of the focus"
    );
    window.click("Dismiss diagnosis");
    window.wait_until("no banner", |window| !window.shows("Illegal write to"));
}

#[test]
fn an_undecided_fault_names_the_warp_and_leaves_the_focus() {
    let mut window = window![dump("shapes/several-no-memory")];
    window.wait_for("Illegal write in the warp of block (1,0,0) threads (32,0,0) to (63,0,0)");
    window.wait_for("compute-sanitizer");
    // The retrace's evidence comes later, and moves the links.
    window.wait_for("cannot be retraced");
    window.wait_for("block (1,0,0) thread (32,0,0)");
    window.menu("View", "Switch between Dark and Light");
    window.screenshot("triage-undecided-light");
    window.click("(37,0,0)");
    window.wait_for("block (1,0,0) thread (37,0,0)");
}

#[test]
fn a_hang_says_who_waits_for_whom() {
    let mut window = window![dump("hang")];
    window.wait_for_exactly("1 thread spins at faults.cu:26; 95 wait at the barrier of line 27");
    window.screenshot("triage-hang");
    window.click("Go to block (3,0,0) thread (37,0,0)");
    window.wait_at("faults.cu:26");
}

#[test]
fn every_stopped_session_says_where_its_threads_are() {
    let mut window = window![dump("hang")];
    window.wait_for("1 thread spins");
    window.menu("File", "Open…");
    window.submit(
        "Program or dump",
        &dump("shapes/spin-optimized").to_string_lossy(),
    );
    window.wait_for_exactly("2 processes are stopped with work on the GPU");
    window.wait_for_exactly("1 thread spins at faults.cu:26; 95 wait at the barrier of line 27");
    window.wait_for_exactly("2 threads spin at shapes.cu:135; 62 wait at the barrier of line 136");
    // With two sessions, the focus bar of a small window takes a second line.
    window.harness.set_size(egui::vec2(1100.0, 720.0));
    window.wait_until("the whole focus bar", |it| {
        let last = it.find("Focus by device, SM, warp and lane");
        last.is_some_and(|it| it.rect().right() < 1100.0)
    });
    window.screenshot("triage-ranks");
    window.click("Go to block (3,0,0) thread (37,0,0)");
    window.wait_at("faults.cu:26");
}

#[test]
fn an_assertion_is_quoted_and_a_reused_register_is_doubted() {
    let mut window = window![dump("assert")];
    window.wait_for_exactly(
        "Failed assertion `key != limit` in block (1,0,0) thread (7,0,0), at faults.cu:19",
    );
    window.wait_until("a doubt about key", |window| {
        let texts = window.texts();
        let key = texts.iter().find(|text| text.starts_with("key = "));
        key.is_some_and(|key| key.contains("possibly stale") || key.contains("optimized out"))
    });
}

#[test]
fn an_assertion_that_the_dump_lacks_comes_from_the_source() {
    let folder = tempfile::TempDir::new().unwrap();
    let copy = folder.path().join("core.xz");
    std::fs::copy(dump("shapes/asserts-optimized"), &copy).unwrap();
    std::fs::copy(
        crate::support::fixture("programs/shapes.cu"),
        folder.path().join("shapes.cu"),
    )
    .unwrap();
    let mut window = window![copy];
    window.wait_for("&& \"two threads fail\"` in block (1,0,0) thread (37,0,0) and 1 more");
}

#[test]
fn a_trap_of_all_threads_says_so() {
    let mut window = window![dump("tiled")];
    window.wait_for_exactly("Trap in all 4,096 resident threads, at tiled.cu:32");
}

#[test]
fn a_pytorch_kernel_is_shortened_with_the_whole_on_hover() {
    let mut window = window![dump("torch-lightweight")];
    window.wait_for("thread (0,0,0) and 7 more, in at::native::indexSelectSmallIndex<…>");
    window.screenshot("triage-torch");
    window.hover("in at::native::indexSelectSmallIndex<…>");
    window.wait_for("indexSelectSmallIndex<float, long, unsigned int, 2, 2, -2>(");
}

#[test]
fn a_folder_is_one_table_grouped_by_fault() {
    let folder = folder_of_ranks();
    let mut window = window![folder.path()];
    window.wait_for_exactly("Spinning in handshake at faults.cu:26: 2 dumps");
    window.wait_until("all to be read", |window| !window.shows("Still being read"));
    let mut groups = window.texts();
    groups.retain(|text| {
        (text.ends_with(" dump") || text.ends_with(" dumps"))
            && text.contains(": ")
            && !text.starts_with("Collapse")
    });
    let expected = [
        "Illegal write in scatter at faults.cu:12: 1 dump",
        "Spinning in handshake at faults.cu:26: 2 dumps",
        "Cannot be read: 1 dump",
    ];
    assert_eq!(groups, expected);
    window.screenshot("triage-folder");
    window.click("rank2: block (2,1,0) thread (5,3,0) at 0x3f166fe00000");
    window.wait_for_exactly("index = 821");
}

#[test]
fn without_dumps_the_panel_gives_the_recipe() {
    let folder = tempfile::TempDir::new().unwrap();
    let mut window = window![folder.path()];
    window.panel("Dumps");
    window.wait_for("export CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1");
    window.submit("Folder of dumps", &folder.path().to_string_lossy());
    window.wait_for("holds no GPU core dump");
    window.screenshot("triage-recipe");
}

#[test]
fn cub_storage_in_a_union_spoils_no_variable() {
    // The source first: one that is newer than its dump says nothing about scope.
    let folder = tempfile::TempDir::new().unwrap();
    let (source, copy) = (
        folder.path().join("reduce.cu"),
        folder.path().join("core.xz"),
    );
    std::fs::copy(crate::support::fixture("programs/reduce.cu"), source).unwrap();
    std::fs::copy(dump("reduce"), &copy).unwrap();
    let mut window = window![copy];
    window.wait_for("Trap in block (1,0,0) thread (0,0,0), at reduce.cu:17");
    for value in ["index = 64", "mirrored = 127", "total = 6112"] {
        window.wait_for(value);
    }
    window.wait_for("storage = {reduce = {<cub::Uninitialized<…>> = {storage = {");
    window.wait_for_exactly("doubled = not yet in scope");
    window.screenshot("triage-cub");
}

#[test]
fn a_function_of_cuda_without_lines_is_not_blamed_on_the_build() {
    let mut window = window![dump("reduce")];
    window.wait_at("reduce.cu:17");
    window.click("#0 __trap");
    window.wait_for("No source for __trap");
    assert!(window.shows("as CUDA's own functions do") && !window.shows("built without"));
}
