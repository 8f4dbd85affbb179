//! What comes back: after a restart, after Reset Layout, and from the released version.

use std::path::Path;
use std::process::Command;

use egui::{Key, Modifiers};
use serde_json::Value;
use tempfile::TempDir;

use super::starting;
use crate::support::{Window, cuda_gdb, fixture, succeed};

fn open_at(window: &mut Window, file: &str, line: u32) {
    window.click(&format!("File {file}"));
    window.wait_for(&format!("{file} line 1\n"));
    window.press_with(Modifiers::CTRL, Key::G);
    window.submit("Line number", &line.to_string());
    window.wait_for(&format!("{file} line {line}\n"));
    window.harness.run_steps(3);
}

fn top_line(window: &Window) -> u32 {
    let lines = starting(window, "Line ");
    lines
        .iter()
        .filter_map(|it| it[5..].parse().ok())
        .min()
        .unwrap()
}

#[test]
fn open_files_and_their_places_outlast_a_restart_and_a_reset_of_the_layout() {
    let (folder, state) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    for name in ["a.cu", "b.cu", "gone.cu"] {
        let text = String::from_iter((1..=400).map(|line| format!("// {name} line {line}\n")));
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let open = || Window::open_with_state(&[folder.path()], state.path());
    let mut window = open();
    open_at(&mut window, "a.cu", 150);
    let top_of_a = top_line(&window);
    open_at(&mut window, "gone.cu", 9);
    open_at(&mut window, "b.cu", 300);
    let top = top_line(&window);
    // Tiles are numbered anew, so this layout must differ from the default one.
    window.right_click("Breakpoints tab");
    window.click("Close panel");
    drop(window);

    std::fs::remove_file(folder.path().join("gone.cu")).unwrap();
    let mut window = open();
    window.wait_for("b.cu line 300\n");
    assert!(top_line(&window).abs_diff(top) <= 1 && !window.has("Close gone.cu"));
    window.menu("View", "Reset Layout");
    window.wait_for_exactly("Breakpoints tab");
    window.harness.run_steps(3);
    assert!(top_line(&window).abs_diff(top) <= 1);
    window.press(Key::F9);
    window.wait_for("Breakpoint b.cu:300");
    window.press_with(Modifiers::CTRL, Key::PageDown);
    window.wait_for("a.cu line 150\n");
    assert!(top_line(&window).abs_diff(top_of_a) <= 1);
}

fn read(file: &Path) -> Value {
    serde_json::from_str(&std::fs::read_to_string(file).unwrap()).unwrap()
}

#[test]
fn state_that_the_released_version_wrote_opens_whole() {
    let Some(debugger) = cuda_gdb() else { return };
    let temporary = TempDir::new().unwrap();
    let root = temporary.path().canonicalize().unwrap().join("work");
    succeed(
        Command::new("cp")
            .arg("-r")
            .arg(fixture("released-state"))
            .arg(&root),
    );
    let (project, state) = (root.join("project"), root.join("state"));
    let parts = project
        .iter()
        .skip(1)
        .map(|it| format!("{}.d", it.display()));
    let folder_file = parts
        .fold(state.join("folders"), |path, it| path.join(it))
        .join("state.json");
    std::fs::create_dir_all(folder_file.parent().unwrap()).unwrap();
    let global_file = state.join("state.json");
    for (name, file) in [
        ("state.json", &global_file),
        ("folder-state.json", &folder_file),
    ] {
        let text = std::fs::read_to_string(root.join(name)).unwrap();
        std::fs::write(file, text.replace("/opt/samples", root.to_str().unwrap())).unwrap();
    }
    let (global, before) = (read(&global_file), read(&folder_file));

    let mut window =
        Window::open_with_state(&["--debugger".as_ref(), debugger.as_os_str()], &state);
    window.click(project.to_str().unwrap());
    window.wait_for_exactly("second");
    assert_eq!(
        (window.harness.ctx.theme(), window.harness.ctx.zoom_factor()),
        (egui::Theme::Light, 0.9)
    );
    let tabs = window
        .texts()
        .iter()
        .filter(|it| it.ends_with(" tab"))
        .count();
    assert!(tabs >= 19 && window.has("Ranks tab") && !window.has("Registers tab"));
    // The fronts of their groups.
    assert!(window.has("Array expression") && window.has("Add a watch"));
    // It asks neither for trust nor for the size.
    window.press(Key::F5);
    window.wait_at("main.c:7");
    window.wait_for("\"640\"");
    window.wait_for_exactly("On line 7, i is 5");
    window.panel("Console");
    window.wait_for("total is ");
    for i in 6..10 {
        window.press(Key::F5);
        window.wait_for_exactly(&format!("On line 7, i is {i}"));
    }
    window.press(Key::F5);
    window.wait_at("twice.c:2");
    window.wait_for("return 2 * value;");
    window.wait_for("total + 1 = ");
    assert!(!window.shows("set aside"));
    drop(window);

    let after = read(&folder_file);
    for (key, value) in before.as_object().unwrap() {
        assert_eq!(&after[key], value, "{key}");
    }
    assert_eq!(read(&global_file)["recents"], global["recents"]);
}
