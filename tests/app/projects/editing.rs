//! launch.json, changed in the form and from outside.

use egui::Key;
use serde_json::{Value, json};

use super::*;

fn edit(window: &mut Window) {
    window.click("Configuration");
    window.click("Edit configurations…");
}

fn save(window: &mut Window) {
    window.click("Save");
    window.wait_until("the editor to close", |it| !it.has("Save"));
}

#[test]
fn the_form_changes_what_runs_and_keeps_the_rest_of_the_file() {
    let project = Project::with_recorder("// why\n\"args\": [\"one\"], \"mine\": [1,],\n");
    let mut window = open!(project);
    edit(&mut window);
    window.click("Add to Arguments");
    window.fill("Arguments 2", "two words");
    window.click("Add to Environment");
    window.fill("Environment 1 name", "GREETING");
    window.fill("Environment 1 value", "hi");
    picture(&mut window, "editor");
    window.press(Key::Escape);
    window.click("Keep editing");
    save(&mut window);
    let file = project.read(".vscode/launch.json");
    assert!(
        file.contains("// why\n") && file.contains("\"mine\": [1,]"),
        "{file}"
    );
    window.press(Key::F5);
    window.click("Trust and run");
    assert_eq!(project.seen(&mut window), ["one", "two words", "hi"]);
}

#[test]
fn the_form_creates_and_deletes_each_kind() {
    let project = Project::new();
    let mut window = open!(project);
    for (kind, field, text) in [
        (
            "Launch",
            "Program",
            project.folder.join("app").to_str().unwrap(),
        ),
        ("Attach", "Process", "12"),
        ("Remote QNX", "Host", "board"),
        ("Remote Linux", "Name", "jetson"),
    ] {
        edit(&mut window);
        window.click(&format!("New: {kind}"));
        window.fill(field, text);
        save(&mut window);
    }
    let read = || serde_json::from_str::<Value>(&project.read(".vscode/launch.json")).unwrap();
    let all = read()["configurations"].take();
    assert_eq!(all[0]["program"], "${workspaceFolder}/app");
    assert_eq!(
        (&all[1]["request"], &all[1]["processId"]),
        (&json!("attach"), &json!(12))
    );
    assert_eq!(
        (&all[2]["type"], &all[2]["target"]["host"]),
        (&json!("cuda-qnx-gdbserver"), &json!("board"))
    );
    assert_eq!(
        (&all[3]["type"], &all[3]["name"]),
        (&json!("cuda-gdbserver"), &json!("jetson"))
    );

    edit(&mut window);
    window.wait_for("Save");
    picture(&mut window, "editor-remote");
    window.click("Delete");
    window.click("Delete it");
    window.wait_until("the deletion", |it| !it.shows("jetson"));
    assert_eq!(
        read()["configurations"].as_array().unwrap()[..],
        all.as_array().unwrap()[..3]
    );
}

#[test]
fn outside_edits_reload_and_a_half_typed_file_keeps_the_last_good_one() {
    let project = Project::with_recorder("");
    let mut window = open!(project);
    project.write(
        ".vscode/launch.json",
        r#"{"configurations": [{"name": "python", "type": "debugpy"}, {"name": "walk", "type": "cuda-gdb",
            "program": "app", "args": "good", "preLaunchTask": "build", "pid": 1}]}"#,
    );
    window.wait_for_exactly("walk");
    window.panel("Problems");
    window.wait_for("unknown key \"pid\": did you mean \"processId\"?");
    window.click("Configuration");
    window.wait_for_exactly("python");
    assert!(window.find("python").is_none());
    picture(&mut window, "chooser");
    window.press(Key::Escape);

    project.write(
        ".vscode/launch.json",
        "{\n  \"configurations\": [{\"name\" }",
    );
    window.wait_for("launch.json:2:30: Expected colon");
    picture(&mut window, "broken-file");
    edit(&mut window);
    window.fill("Name", "other");
    window.click("Save");
    window.wait_for("Nothing was written");
    window.click("Cancel");
    window.click("Discard");
    window.wait_until("the editor to close", |it| !it.has("Discard"));
    window.harness.step();
    window.press(Key::F5);
    window.click("Trust and run");
    assert_eq!(project.seen(&mut window), ["good"]);
}
