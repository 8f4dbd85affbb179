//! With a folder open, and no program running.

use super::*;

#[test]
fn files_open_from_the_tree_into_tabs() {
    let folder = folder_with(&[
        ("src/main.cu", "__global__ void first() {}\n"),
        ("test/main.cu", "void second();\r\n"),
        ("a.out", "\x7fELF\x02\x01\x01\0\0"),
    ]);
    let mut window = Window::open(&[folder.path()]);
    window.click("Folder src");
    window.click("File src/main.cu");
    window.wait_for_exactly("__global__ void first() {}");
    window.click("Expand Folder test");
    window.click("File test/main.cu");
    window.wait_for_exactly("void second();");
    window.screenshot("editor-tree");

    window.click("src/main.cu tab");
    window.wait_for("first()");
    window.press_with(Modifiers::CTRL, Key::PageDown);
    window.wait_for("second()");
    window.press_with(Modifiers::CTRL, Key::W);
    window.wait_for("first()");
    assert!(window.has("main.cu tab"));
    window.click("File a.out");
    window.wait_for("This is not a text file.");
}

#[test]
fn breakpoints_are_set_in_the_margin_and_by_key() {
    let folder = folder_with(&[("k.cu", "int a;\nint b;\nint c;\n")]);
    let mut window = Window::open(&[folder.path()]);
    quick_open(&mut window, "k:2", "k.cu");
    window.click("Line 1");
    wait_for_margin(&mut window, 1, "breakpoint");
    window.press(Key::F1);
    window.wait_for_exactly("Run a command");
    window.press(Key::Escape);
    window.wait_until("the keyboard to come back", |window| {
        window
            .find("Source code")
            .is_some_and(|code| code.is_focused())
    });
    window.harness.step();
    window.press(Key::ArrowDown);
    window.press(Key::F9);
    wait_for_margin(&mut window, 3, "breakpoint");
    window.right_click("Line 3");
    window.click("Disable Breakpoint");
    wait_for_margin(&mut window, 3, "disabled breakpoint");
    window.click("Line 1");
    wait_for_margin(&mut window, 1, "");
}

#[test]
fn a_huge_file_is_searched_and_only_its_visible_lines_are_drawn() {
    let mut text = "x;\n".repeat(199_990);
    text += "\tint Größe = 1; // größe\n";
    let folder = folder_with(&[("deep/huge.cu", &format!("int größe;\n{text}"))]);
    let mut window = Window::open(&[folder.path()]);
    quick_open(&mut window, "dhuge", "deep/huge.cu");
    window.wait_for("int größe;");

    window.press_with(Modifiers::CTRL, Key::F);
    window.fill("Find in file", "größe");
    window.wait_for_exactly("1 of 3");
    window.press(Key::Enter);
    window.wait_for_exactly("2 of 3");
    window.wait_for_exactly("Line 199992");
    window.screenshot("editor-find");
    let lines = window
        .texts()
        .iter()
        .filter(|text| text.starts_with("Line "))
        .count();
    assert!((5..60).contains(&lines), "{lines} lines were drawn");
    window.click("Match case");
    window.wait_for_exactly("2 of 2");
    window.press(Key::Escape);
    window.wait_until("find to close", |window| !window.has("Find in file"));
    assert_eq!(
        copied_by(&mut window, Event::Copy).as_deref(),
        Some("größe")
    );

    window.press_with(Modifiers::CTRL, Key::G);
    window.submit("Line number", "ten");
    window.wait_for("A line from 1 to 199992, in digits.");
    window.submit("Line number", "100000");
    window.wait_for_exactly("Line 100000");
}

#[test]
fn text_is_selected_by_pointer_and_keys() {
    let folder = folder_with(&[("k.cu", "int a;\n\tfloat é = 1;\nlong c;\n")]);
    let mut window = Window::open(&[folder.path()]);
    quick_open(&mut window, "k", "k.cu");
    window.wait_for_exactly("Line 3");
    let before = egui::vec2(3.0, 0.0);
    let (from, to) = (
        place_of(&window, 1, 5) - before,
        place_of(&window, 2, 12) - before,
    );
    drag(&mut window, from, to);
    assert_eq!(
        copied_by(&mut window, Event::Copy).as_deref(),
        Some("a;\n\tfloat é")
    );

    window.press(Key::Home);
    window.press_with(Modifiers::SHIFT, Key::ArrowDown);
    assert_eq!(
        copied_by(&mut window, Event::Copy).as_deref(),
        Some("float é = 1;\nlong")
    );
}

#[test]
fn the_palette_runs_only_what_is_possible() {
    let folder = folder_with(&[("k.cu", "")]);
    let mut window = Window::open(&[folder.path()]);
    window.wait_for_exactly("File k.cu");
    let theme = window.harness.ctx.theme();
    window.press(Key::F1);
    window.wait_for_exactly("Run a command");
    window.screenshot("editor-palette");
    window.submit("Run a command", "step over");
    window.harness.step();
    assert!(window.has("Run a command"), "no program is stopped");
    window.submit("Run a command", "dark light");
    window.wait_until("the palette to close", |window| {
        !window.has("Run a command")
    });
    assert_ne!(window.harness.ctx.theme(), theme);
}

#[test]
fn a_new_file_is_found_and_the_window_comes_to_rest() {
    let folder = folder_with(&[("old.cu", "")]);
    let mut window = Window::open(&[folder.path()]);
    window.wait_for_exactly("File old.cu");
    std::fs::write(folder.path().join("new.cu"), "int fresh;").unwrap();
    quick_open(&mut window, "new", "new.cu");
    window.wait_for("int fresh;");
    window.press_with(Modifiers::CTRL, Key::F);
    window.wait_until("no more repaints", |window| {
        !window.harness.ctx.has_requested_repaint()
    });
}

#[test]
fn a_dialog_fits_a_small_window() {
    let folder = folder_with(&[("k.cu", "int a;")]);
    let mut window = Window::open(&[folder.path()]);
    quick_open(&mut window, "k", "k.cu");
    window.wait_for("int a;");
    window.harness.set_size(egui::vec2(640.0, 300.0));
    window.press_with(Modifiers::SHIFT, Key::F9);
    window.wait_for_exactly("Save");
    window.harness.run_steps(3);
    window.find("Save").unwrap().scroll_to_me();
    window.wait_until("both ends of it", |window| {
        let rect = |label| window.find(label).unwrap().rect();
        rect("Close dialog").top() > 0.0 && rect("Save").bottom() < 300.0
    });
}
