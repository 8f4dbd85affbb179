//! The manual's pictures. `docs/testing.md` says how to make them.

use crate::support::fixture;
use crate::window;

#[test]
#[ignore = "makes pictures"]
fn manual() {
    let mut window = window![fixture("dumps/field/gather.nvcudmp.xz")];
    window.click("Show how it came to this");
    window.wait_for("Compare R4 across Lanes");
    window.wait_for_panels();
    window.screenshot("diagnosis");

    let mut window = window![fixture("dumps/tiled.nvcudmp.xz")];
    window.focus_thread("1,1,0", "5,3,0");
    window.panel("Lanes");
    window.click("Block");
    window.submit("Add a column", "total");
    window.submit("Add a column", "cell.row");
    window.click("Colour by");
    window.click("By Value");
    window.submit(
        "Expression to colour by",
        "cell.row == cell.col ? 2 : cell.row > cell.col",
    );
    window.wait_for_exactly("2");
    window.wait_for_panels();
    window.screenshot("grid");
}
