//! A kernel's arguments and the map of memory, in optimized builds.

use crate::dumps::dump;
use crate::window;

#[test]
fn arguments_and_the_faulting_address_lie_on_the_map_and_open_their_memory() {
    let mut window = window![dump("field/gather")];
    window.wait_for("Argument table: 0x7f1805e00000 | const float * | ");
    window.wait_for("Argument n: ");
    window.panel("Memory map");
    window.wait_for("0x7f1805e00000 | table | ");
    window.wait_for(" | index | ");
    window.wait_for("0x7f1905e00000 | faulting address | not mapped: ");
    window.screenshot("memory-map");
    let index = window
        .texts()
        .into_iter()
        .find(|it| it.contains(" | index | "));
    window.click(&index.unwrap());
    window.wait_for("1073741824");
}

#[test]
fn a_freed_argument_is_marked_and_its_fault_is_off_the_map() {
    let mut window = window![dump("field/freed")];
    window.wait_for_exactly("Argument data: 0x7f2976800000 | float * | not mapped");
    window.panel("Memory map");
    window.wait_for("0x7f2976800000 | faulting address | ");
}

#[test]
fn what_a_cut_dump_has_lost_stays_on_the_screen() {
    let folder = tempfile::tempdir().unwrap();
    let (bytes, path) = (
        crate::dumps::unpacked("field/gather"),
        folder.path().join("cut"),
    );
    std::fs::write(&path, &bytes[..bytes.len() - 200]).unwrap();
    let mut window = window![path];
    window.wait_for_exactly("This dump is damaged");
    window.wait_for("It has lost ");
    window.screenshot("damaged");
}
