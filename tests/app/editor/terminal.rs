//! A real program on the Terminal panel.

use super::*;
use crate::window;

#[test]
fn a_program_reads_what_is_typed_and_knows_the_panels_width() {
    let folder = TempDir::new().unwrap();
    let mut window = window![build_cells(folder.path())];
    window.panel("Terminal");
    window.wait_for("Name?");
    window.click("Program terminal");
    window.harness.event(Event::Text("Adax".into()));
    window.press(Key::Backspace);
    window.harness.event(Event::Paste("é\n".into()));
    window.wait_for("Hello Adaé, 28");
    window.wait_for("reading");
    window.screenshot("editor-terminal");

    // The program pads this line to the width that it was told.
    let screen = value_of(&window, "Program terminal").unwrap();
    let edge = screen.lines().find(|line| line.ends_with("edge|")).unwrap();
    check_terminal_width(&window, edge.len());

    window.press_with(Modifiers::CTRL, Key::D);
    window.wait_for("row 200");
    window.wait_for("Exited with status 0");
    assert!(!window.shows("row 150"));
    for _ in 0..200 {
        window
            .harness
            .key_press_modifiers(Modifiers::SHIFT, Key::PageUp);
        window.harness.step();
        if window.shows("Name? Adaé") {
            return;
        }
    }
    panic!("the scrollback lacks the first line");
}

#[test]
fn control_c_copies_a_selection_and_else_pauses() {
    let folder = TempDir::new().unwrap();
    let mut window = window![build_cells(folder.path())];
    window.panel("Terminal");
    window.wait_for("Name?");
    let start = window.find("Program terminal").unwrap().rect().min + egui::vec2(8.0, 12.0);
    drag(
        &mut window,
        start,
        start + egui::vec2(4.0 * COLUMN_WIDTH, 0.0),
    );
    assert_eq!(copied_by(&mut window, Event::Copy).as_deref(), Some("Name"));
    assert!(!window.shows("^C"));
    assert_eq!(copied_by(&mut window, Event::Copy), None);
    window.wait_for("Stopped: paused");
    wait_for_margin(&mut window, 18, "calling line");
}

/// What the parser does not show, it keeps.
#[test]
fn an_unterminated_title_does_not_swallow_what_follows() {
    let folder = TempDir::new().unwrap();
    let mut window = window![build("open_title.c", folder.path())];
    window.panel("Terminal");
    window.wait_for("before\n\nafter the title");
}
