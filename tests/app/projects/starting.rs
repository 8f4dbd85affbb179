//! From F5 to a running program.

use egui::{Key, Modifiers};

use super::*;

#[test]
fn nothing_runs_until_the_folder_is_trusted_and_that_is_remembered() {
    let project =
        Project::with_recorder(r#""args": ["x y"], "initCommands": "set pagination off""#);
    let mut window = open!(project);
    window.press(Key::F5);
    for shown in ["cc -g", "app' 'x y'", "set pagination off"] {
        window.wait_for(shown);
    }
    picture(&mut window, "trust");
    window.click("Cancel");
    window.wait_until("the dialog to close", |it| !it.has("Trust and run"));
    window.press_with(Modifiers::CTRL | Modifiers::SHIFT, Key::B);
    window.click("Trust and run");
    window.wait_for("build: done");
    assert_eq!(project.read("builds"), "built\n");
    assert!(!project.has("seen"));
    drop(window);

    let mut window = open!(project);
    window.press(Key::F5);
    assert_eq!(project.seen(&mut window), ["x y"]);
    window.click("Configuration");
    window.click("Stop trusting this folder");
    window.press(Key::F5);
    window.wait_for("Trust and run");
}

#[test]
fn a_variable_is_asked_for_once_and_an_input_at_each_start() {
    let project = Project::with_recorder("");
    project.write(
        ".vscode/launch.json",
        r#"{"configurations": [{"name": "run", "type": "cuda-gdb", "program": "app",
            "preLaunchTask": "build", "args": ["${env:WARPSCOPE_UNSET}", "${input:size}", "${input:key}"]}],
        "inputs": [{"id": "size", "type": "pickString", "description": "Which size?", "options": ["64", "128"]},
            {"id": "key", "type": "promptString", "description": "The key", "password": true}]}"#,
    );
    let mut window = open!(project, "--config", "run");
    window.wait_for("WARPSCOPE_UNSET is not set");
    picture(&mut window, "question");
    window.submit("Value", "a value");
    window.click("128");
    window.wait_for("The key");
    window.submit("Value", "hush");
    assert_eq!(project.seen(&mut window), ["a value", "128", "hush"]);
    drop(window);

    let mut window = open!(project, "--config", "run");
    window.wait_for("Which size?");
    window.press(Key::Enter);
    window.wait_for("The key");
    window.click("Use this value");
    assert_eq!(project.seen(&mut window), ["a value", "128", ""]);
}

#[test]
fn restart_builds_again() {
    let project = Project::with_recorder(r#""stopAtEntry": true"#);
    let mut window = open!(project, "--config", "run");
    window.wait_at("main.c:4");
    project.write("main.c", &format!("\n{RECORDER}"));
    window.click("Restart");
    window.wait_at("main.c:5");
}

#[test]
fn a_start_that_cannot_work_says_why() {
    let project = Project::with_recorder(r#""envFile": "missing.env""#);
    open!(project, "--config", "run").wait_for("missing.env does not exist");
    open!(project, "--config", "walk").wait_for("no configuration \"walk\". It has \"run\".");
    project.configure(r#""preLaunchTask": "biuld""#);
    open!(project, "--config", "run").wait_for("did you mean \"build\"?");
    project.configure(r#""program": """#);
    open!(project, "--config", "run").wait_for("names no program");
    assert!(!project.has("seen"));
}

#[test]
fn a_password_reaches_its_task_and_is_neither_shown_nor_saved() {
    let project = Project::new();
    project.write(
        ".vscode/tasks.json",
        r#"{"tasks": [{"label": "sign", "type": "shell", "command": "echo ${input:key} > key"}],
        "inputs": [{"id": "key", "type": "promptString", "password": true}]}"#,
    );
    let mut window = open!(project);
    window.menu("Run", "Run Task…");
    window.click("sign");
    window.submit("Value", "hush");
    window.wait_for_exactly("echo ••• > key");
    window.click("Trust and run");
    window.wait_for("sign: done");
    assert!(!window.shows("hush"));
    drop(window);
    assert_eq!(project.read("key"), "hush\n");
    assert!(project.has_saved("trusted") && !project.has_saved("hush"));
}

#[test]
fn the_file_variables_follow_the_open_source() {
    let project =
        Project::with_recorder(r#""args": ["${relativeFile}", "${fileBasenameNoExtension}"]"#);
    let mut window = open!(project);
    window.click("File main.c");
    window.wait_for_exactly("Line 1");
    window.press(Key::F5);
    window.click("Trust and run");
    assert_eq!(project.seen(&mut window), ["main.c", "main"]);
}
