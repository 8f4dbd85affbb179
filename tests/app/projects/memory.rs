//! What survives the window.

use egui::{Key, Modifiers};

use super::*;

#[test]
fn breakpoints_of_two_windows_are_on_disk_before_either_closes() {
    let project = Project::with_recorder("");
    let mut windows = [
        open!(project, "--break", "main.c:6"),
        open!(project, "--break", "main.c:8"),
    ];
    for (window, line) in windows.iter_mut().zip(["\"line\": 6", "\"line\": 8"]) {
        window.wait_until(line, |_| project.has_saved(line));
    }
    let mut third = open!(project, "--config", "run");
    third.wait_at("main.c:6");
    third.press(Key::F5);
    third.wait_at("main.c:8");
}

#[test]
fn the_theme_the_layout_and_recents_come_back() {
    let project = Project::with_recorder("");
    let mut window = open!(project);
    assert!(!window.has("Tasks tab"));
    window.panel("Tasks");
    window.harness.ctx.set_theme(egui::Theme::Light);
    window.press_with(Modifiers::CTRL, Key::Minus);
    window.harness.run_steps(2);
    drop(window);

    let mut window = Window::open_with_state(&[""; 0], &project.state());
    window.wait_for("Recent");
    assert_eq!(window.harness.ctx.theme(), egui::Theme::Light);
    window.wait_until("the zoom", |it| it.harness.ctx.zoom_factor() == 0.9);
    window.press_with(Modifiers::CTRL, Key::Num0);
    picture(&mut window, "recents");
    window.click(project.folder.to_str().unwrap());
    window.wait_for_exactly("run");
    assert!(window.has("Tasks tab"));
}

#[test]
fn a_damaged_file_is_set_aside_with_a_message() {
    let project = Project::with_recorder("");
    std::fs::create_dir(project.state()).unwrap();
    std::fs::write(project.state().join("state.json"), "{\"version\": 1, \"rec").unwrap();
    open!(project).wait_for("It was set aside as");
    let aside = std::fs::read_to_string(project.state().join("state.damaged-1.json"));
    assert_eq!(aside.unwrap(), "{\"version\": 1, \"rec");
}

#[test]
fn watches_and_source_mappings_come_back_and_stay_with_their_folder() {
    let project =
        Project::with_recorder(r#""stopAtEntry": true, "sourceFileMap": {"/configured": "."}"#);
    let mut window = open!(project);
    window.panel("Watch");
    window.submit("Add a watch", "argc + 40");
    window.wait_until("the save", |_| project.has_saved("argc + 40"));
    let other = Project::with_recorder(r#""name": "other""#);
    window.menu("File", "Open…");
    window.submit("Folder", other.folder.to_str().unwrap());
    window.wait_for_exactly("other");
    assert!(!window.shows("argc + 40"));
    drop(window);

    let file = project
        .saved_files()
        .find(|(_, json)| json.contains("argc + 40"));
    let (file, json) = file.unwrap();
    let mapped = json.replace(
        "\"source_mappings\": []",
        "\"source_mappings\": [[\"/there\", \"/here\"]]",
    );
    std::fs::write(file, mapped).unwrap();
    let mut window = open!(project, "--config", "run");
    window.wait_for_exactly("argc + 40 = 41");
    drop(window);
    // The window saves what its sources hold, so the mapping must have reached them.
    assert!(project.has_saved("/there") && !project.has_saved("/configured"));
}

#[test]
fn a_layout_from_before_the_newer_panels_opens_whole_and_takes_them_in() {
    let project = Project::with_recorder("");
    std::fs::create_dir(project.state()).unwrap();
    let tabs = |panels: &str| format!(r#"{{"tabs": {{"panels": [{panels}], "active": 0}}}}"#);
    let left = tabs(r#""source", "dumps", "devices", "doctor", "files", "stack", "breakpoints""#);
    let right = tabs(r#""variables", "watch", "registers", "disassembly", "grid", "everyone""#);
    let below = tabs(r#""terminal", "console", "problems", "tasks", "lanes", "memory", "ranks""#);
    let layout =
        format!(r#"{{"column": [[2, {{"row": [[1, {left}], [1, {right}]]}}], [1, {below}]]}}"#);
    let state = format!(r#"{{"version": 1, "settings": {{"layout": {layout}}}}}"#);
    std::fs::write(project.state().join("state.json"), state).unwrap();
    let mut window = open!(project);
    let count = |it: &Window| it.texts().iter().filter(|it| it.ends_with(" tab")).count();
    window.wait_until("its twenty tabs", |it| count(it) == 20);
    window.panel("History");
    window.panel("Memory map");
    window.wait_until("two more", |it| count(it) == 22);
}
