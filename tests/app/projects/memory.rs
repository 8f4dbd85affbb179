//! What survives the window.

use egui::Key;

use super::*;

fn saved_files(project: &Project) -> Vec<PathBuf> {
    let files = ignore::WalkBuilder::new(project.state())
        .standard_filters(false)
        .build();
    let files = files.flatten().map(|entry| entry.into_path());
    files
        .filter(|file| file.extension().is_some_and(|end| end == "json"))
        .collect()
}

fn is_saved(project: &Project, text: &str) -> bool {
    let has_it = |file| std::fs::read_to_string(file).is_ok_and(|json| json.contains(text));
    saved_files(project).into_iter().any(has_it)
}

#[test]
fn breakpoints_of_two_windows_are_on_disk_before_either_closes() {
    let project = Project::with_recorder("");
    let mut windows = [
        open!(project, "--break", "main.c:6"),
        open!(project, "--break", "main.c:8"),
    ];
    for (window, line) in windows.iter_mut().zip(["\"line\": 6", "\"line\": 8"]) {
        window.wait_until(line, |_| is_saved(&project, line));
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
    window.harness.run_steps(2);
    drop(window);

    let mut window = Window::open_with_state(&[""; 0], &project.state());
    window.wait_for("Recent");
    assert_eq!(window.harness.ctx.theme(), egui::Theme::Light);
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
