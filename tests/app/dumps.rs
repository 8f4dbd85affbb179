//! GPU state, from real dumps in real cuda-gdb. The truths are in `tests/fixtures/README.md`.

use std::io::{Read, Write};

use tempfile::TempDir;

use crate::support::{Window, fixture, tool};
use crate::window;

pub fn dump(name: &str) -> std::path::PathBuf {
    fixture(&format!("dumps/{name}.nvcudmp.xz"))
}

/// The `address` dump, in a folder with its source.
pub fn address_with_source() -> (TempDir, std::path::PathBuf) {
    let folder = TempDir::new().unwrap();
    let copy = folder.path().join("address.nvcudmp.xz");
    std::fs::copy(
        fixture("programs/faults.cu"),
        folder.path().join("faults.cu"),
    )
    .unwrap();
    // After the source, which would else count as edited since.
    std::fs::copy(dump("address"), &copy).unwrap();
    (folder, copy)
}

pub fn unpacked(name: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let packed = std::fs::File::open(dump(name)).unwrap();
    lzma_rust2::XzReader::new(packed, true)
        .read_to_end(&mut bytes)
        .unwrap();
    bytes
}

/// Of the `address` dump. It moves the focus to the culprit, where there is SASS to find it by.
fn wait_for_the_diagnosis(window: &mut Window) {
    window.wait_at("faults.cu:12");
    window.wait_until("the diagnosis", |it| {
        it.has("Dismiss diagnosis") && !it.shows("Finding the thread")
    });
    if window.shows("by block (2,1,0) thread (5,3,0)") {
        window.wait_for("  ·  block (2,1,0) thread (5,3,0)");
    }
}

#[test]
fn a_dump_shows_the_faulting_line_with_variables_and_sass() {
    let (_folder, path) = address_with_source();
    let mut window = window![path];
    wait_for_the_diagnosis(&mut window);
    window.wait_for("Warp Illegal Address");
    window.wait_for_exactly("#0 scatter faults.cu:12");
    window.focus_thread("2,1,0", "5,3,0");
    window.wait_for_exactly("index = 821");
    window.wait_for_exactly("offset = -17592186044416");
    window.wait_for_exactly("threadIdx = {x = 5, y = 3, z = 0}");
    window.wait_for_exactly("register");
    window.wait_for_exactly("parameter");
    if window.shows("cuda-gdb 12.4") {
        return;
    }
    window.wait_until("the faulting store", |window| {
        let is_store = |text: &String| text.starts_with("ST.E") && text.ends_with("(faulted)");
        window.texts().iter().any(is_store)
    });
    window.screenshot("demo");
    window.menu("View", "Switch between Dark and Light");
    window.screenshot("demo-light");
}

#[test]
fn each_thread_shows_its_own_values() {
    let mut window = window![dump("address")];
    wait_for_the_diagnosis(&mut window);
    window.focus_thread("2,1,0", "0,2,0");
    window.wait_for_exactly("index = 800");
    window.watch("out[1]@3", "{1, 2, 3}");
    window.watch("-index", "-800");
    window.watch("nothing", "no such name here");
    window.focus_thread("2,1,0", "5,3,0");
    window.wait_for_exactly("-index = -821");
    window.menu("View", "Show Integers in Hex");
    window.wait_for_exactly("-index = -0x335");
    window.panel("Registers");
    window.wait_for_exactly("R8 = 0x6fe00000");
    window.wait_for_exactly("R9 = 0x3f16");
    window.screenshot("registers");
}

#[test]
fn the_focus_moves_by_hardware_and_stays_when_the_thread_is_absent() {
    let mut window = window![dump("hang")];
    window.wait_for("Core dump: no exception");
    window.focus_thread("3,0,0", "37,0,0");
    window.wait_for_exactly("threadIdx = {x = 37, y = 0, z = 0}");
    window.submit("Focus block", "0");
    window.wait_for("block (0,0,0) thread (37,0,0) is not on the GPU");
    window.wait_for_exactly("blockIdx = {x = 3, y = 0, z = 0}");
    window.click("Focus by device, SM, warp and lane");
    window.submit("Focus lane", "6");
    window.wait_for("block (3,0,0) thread (38,0,0)");
    window.wait_for_exactly("rank = 326");
}

#[test]
fn a_callers_register_is_marked_as_possibly_stale() {
    let mut window = window![dump("assert")];
    window.wait_at("faults.cu:19");
    window.wait_for("block (1,0,0) thread (7,0,0)");
    window.wait_for_exactly("limit = 71");
    // It was 71.
    window.wait_for_exactly("key = 128 (possibly stale)");
    window.watch("key + 1", "129 (possibly stale)");
    window.watch("limit + 1", "72");
}

#[test]
fn structs_and_shared_arrays_open_in_the_first_frame_with_source() {
    let mut window = window![dump("tiled")];
    window.wait_at("tiled.cu:32");
    window.focus_thread("1,1,0", "5,3,0");
    window.wait_for("index = 2277");
    window.click("Expand cell = {row = 35, col = 37}");
    window.wait_for_exactly("col = 37");
    assert!(!window.shows("public"));
    window.screenshot("variables");
    window.watch("tileA[3][5]", "35.0361328");
    window.watch("a[64]", "1");
    window.focus_thread("0,0,0", "5,3,0");
    window.submit("Add a watch", "total");
    window.wait_for("total = 6.00976562");
}

#[test]
fn a_thread_table_does_not_move_later_values_to_another_frame() {
    let mut window = window![dump("tiled")];
    window.wait_at("tiled.cu:32");
    window.watch("cell.col + 1", "1");
    // This panel asks for tables, and for nothing in a frame.
    window.panel("Where is everyone");
    window.wait_for("4,096 resident threads");
    window.watch("cell.col + 2", "2");
}

#[test]
fn the_console_moves_the_focus_too() {
    let mut window = window![dump("address")];
    wait_for_the_diagnosis(&mut window);
    window.panel("Console");
    window.submit("Debugger command", "cuda thread (7,0,0)");
    window.wait_for_exactly("index = 775");
    window.submit("Debugger command", "print index");
    window.wait_for_exactly("$1 = 775");
}

#[test]
fn a_dump_is_known_by_its_content_whatever_its_name_and_packing() {
    let folder = TempDir::new().unwrap();
    let plain = unpacked("assert");
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(&plain).unwrap();
    for (name, bytes) in [
        ("a \"b\" $c\né.txt", plain),
        ("core", packer.finish().unwrap()),
    ] {
        std::fs::write(folder.path().join(name), bytes).unwrap();
        window![folder.path().join(name)].wait_at("faults.cu:19");
    }
}

#[test]
fn a_truncated_dump_is_named_as_such() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("cut");
    for whole in [unpacked("assert"), std::fs::read(dump("assert")).unwrap()] {
        std::fs::write(&path, &whole[..whole.len() / 2]).unwrap();
        window![path].wait_for("is truncated");
    }
}

#[test]
fn a_dump_that_is_deleted_while_open_stays_readable() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("dump");
    std::fs::write(&path, unpacked("address")).unwrap();
    let mut window = window![path];
    wait_for_the_diagnosis(&mut window);
    std::fs::remove_file(&path).unwrap();
    window.focus_thread("2,1,0", "1,0,0");
    window.wait_for_exactly("index = 769");
}

#[test]
fn plain_gdb_says_that_it_cannot_open_a_dump() {
    let Some(gdb) = tool("gdb") else { return };
    let arguments = ["--debugger".into(), gdb, dump("assert")];
    Window::open(&arguments).wait_for("Only cuda-gdb opens GPU core dumps");
}

crate::also_through_cuda_gdb!(
    each_thread_shows_its_own_values,
    the_focus_moves_by_hardware_and_stays_when_the_thread_is_absent,
    a_thread_table_does_not_move_later_values_to_another_frame,
    the_console_moves_the_focus_too,
);
