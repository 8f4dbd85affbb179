//! The source beside a live host program.

use super::*;
use crate::window;

fn hover(window: &mut Window, line: u32, column: u32) {
    window.harness.remove_cursor();
    window.harness.run_steps(3);
    window.harness.hover_at(place_of(window, line, column));
}

#[test]
fn the_source_follows_the_program_and_shows_its_values() {
    let folder = TempDir::new().unwrap();
    let mut window = window!["--break", "cells.cpp:12", build_cells(folder.path())];
    wait_for_margin(&mut window, 12, "bound breakpoint, current line");
    window.wait_for_exactly("On line 11, i is 3");
    assert!(
        !window.shows("On line 10, i"),
        "the loop's i is another variable"
    );
    assert!(!window.shows("total is"), "it has no value yet");

    hover(&mut window, 12, 24);
    window.wait_for_exactly("squares[i] = 9");
    hover(&mut window, 12, 36);
    window.wait_for_exactly("cell.row = 5");
    hover(&mut window, 12, 31);
    window.wait_for_exactly("column");
    for below in 0..30 {
        window
            .harness
            .hover_at(place_of(&window, 12, 31) + egui::vec2(0.0, below as f32));
        window.harness.run_steps(2);
    }
    window.click("Add to Watch");
    window.wait_for("Expand cell = {row = 5, column = 7}");
    assert!(!window.has("i = 3"), "Watch is in front of Variables");

    window.right_click("Line 13");
    window.click("Run to This Line");
    window.wait_for_exactly("On line 12, total is 14");
    window.press(Key::F11);
    window.wait_for_exactly("On line 6, i is 14");
    window.menu("View", "Show Integers in Hex");
    window.wait_for_exactly("On line 6, i is 0xe");
    window.menu("View", "Show Integers in Hex");
    window.menu("Go", "Calling Frame");
    wait_for_margin(&mut window, 13, "calling line");
    window.wait_for_exactly("On line 11, i is 3");

    window.click("Line 12");
    wait_for_margin(&mut window, 12, "");
}

#[test]
fn an_edited_file_is_reloaded_with_a_warning() {
    let folder = TempDir::new().unwrap();
    let mut window = window!["--break", "cells.cpp:12", build_cells(folder.path())];
    window.wait_for_exactly("On line 11, i is 3");
    assert!(!window.shows("is newer than"));

    let source = folder.path().join("cells.cpp");
    let text = std::fs::read_to_string(&source).unwrap();
    std::fs::write(&source, format!("// Edited.\n{text}")).unwrap();
    window.wait_for("// Edited.");
    window.wait_for_exactly("cells.cpp is newer than the program");
    assert!(!window.shows("On line"), "the lines have moved");
    window.screenshot("editor-newer");
    window.click("Dismiss warning");
    window.wait_until("it to go", |window| !window.shows("is newer than"));
}

/// A program whose sources have since moved to `sources`.
fn moved_program(root: &Path, program: &str, sources: &str) -> PathBuf {
    let built = root.join("built");
    std::fs::create_dir(&built).unwrap();
    let program = root.join(program);
    std::fs::create_dir_all(program.parent().unwrap()).unwrap();
    std::fs::rename(build_cells(&built), &program).unwrap();
    std::fs::rename(built, root.join(sources)).unwrap();
    program
}

#[test]
fn a_missing_file_is_located_once_for_its_siblings() {
    let root = TempDir::new().unwrap();
    let program = moved_program(root.path(), "bin/cells", "my sources é");
    let mut window = window!["--break", "cells.cpp:13", program];
    window.wait_for("Where is cells.cpp?");
    window.submit("Source file", "/no/such/cells.cpp");
    window.wait_for("neither a file nor a folder that holds cells.cpp");
    window.screenshot("editor-missing");
    window.submit(
        "Source file",
        root.path().join("my sources é").to_str().unwrap(),
    );
    wait_for_margin(&mut window, 13, "bound breakpoint, current line");
    window.press(Key::F11);
    window.wait_for("return 2 * i;");
}

#[test]
fn a_moved_projects_margin_breakpoints_are_hit() {
    let root = TempDir::new().unwrap();
    let program = moved_program(root.path(), "project/cells", "project/src");
    let mut window = window!["--break", "main", program];
    wait_for_margin(&mut window, 7, "current line");
    window.click("Line 13");
    wait_for_margin(&mut window, 13, "bound breakpoint");
    window.press(Key::F5);
    wait_for_margin(&mut window, 13, "bound breakpoint, current line");
}

#[test]
fn the_user_chooses_among_equally_good_files() {
    let root = folder_with(&[("project/other/cells.cpp", "// Another file.")]);
    let program = moved_program(root.path(), "project/cells", "project/src");
    let mut window = window!["--break", "main", program];
    window.wait_for("match it equally well");
    window.screenshot("editor-ambiguous");
    window.click("other/cells.cpp");
    window.wait_for("// Another file.");

    let label = window
        .texts()
        .into_iter()
        .find(|it| it.starts_with("Stands in for"));
    window.click(&label.unwrap());
    window.submit("Source file", "src");
    wait_for_margin(&mut window, 7, "current line");
    assert!(window.shows("Cell cell = {4, 7};"));
}
