//! `warpscope configs`

use std::process::Command;

use serde_json::{Value, json};

use super::*;

/// The exit status, the output and the errors.
pub fn configs(project: &Project, flags: &[&str]) -> (i32, String, String) {
    let mut command = Command::new(warpscope_binary());
    command.arg("configs").arg(&project.folder).args(flags);
    let output = command
        .env("XDG_STATE_HOME", project.state())
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code().unwrap(),
        text(output.stdout),
        text(output.stderr),
    )
}

pub fn first_configuration(project: &Project) -> Value {
    let (_, output, errors) = configs(project, &["--json"]);
    let list: Value = serde_json::from_str(&output).expect(&errors);
    list[0].clone()
}

#[test]
fn it_prints_what_would_run_and_runs_nothing() {
    let project = Project::with_recorder("");
    project.write("CMakeLists.txt", "message(FATAL_ERROR ran)");
    project.write(".env", "A=2\nunset B\n");
    project.write(
        ".vscode/launch.json",
        r#"{"configurations": [
        {"name": "run", "type": "cuda-gdb", "request": "launch", "program": "${workspaceFolder}/app",
         "args": ["a b", ""], "env": {"A": "1", "B": "1", "C": "1"}, "envFile": ".env", "preLaunchTask": "tidy"},
        {"name": "py", "type": "debugpy", "request": "launch"},
        {"name": "open", "type": "cuda-gdb", "request": "launch", "pid": 1,
         "program": "${command:cmake.launchTargetPath}", "args": "-n ${input:n}"}]}"#,
    );
    let (status, output, _) = configs(&project, &["--json"]);
    let list: Vec<Value> = serde_json::from_str(&output).unwrap();
    let expected = json!({
        "name": "run", "type": "cuda-gdb", "request": "launch", "program": project.folder.join("app"),
        "args": ["a b", ""], "cwd": project.folder, "environment": {"A": "2", "C": "1"}, "unset": ["B"],
        "build": ["touch tidied"], "warnings": [], "error": null,
    });
    assert_eq!((status, list.len(), &list[0]), (0, 2, &expected));
    assert_eq!(list[1]["program"], "${command:cmake.launchTargetPath}");
    assert_eq!(list[1]["args"], "-n ${input:n}");
    assert_eq!(list[1]["warnings"].as_array().unwrap().len(), 3);

    let (status, table, _) = configs(&project, &[]);
    assert_eq!(status, 0);
    for part in [
        "/app 'a b' ''\n",
        "py    debugpy   launch   (unsupported)\n",
        "processId",
    ] {
        assert!(table.contains(part), "{table}");
    }
    assert!(!project.has("tidied") && !project.has("build") && !project.state().exists());
}

#[test]
fn a_broken_file_gives_status_1_and_its_place() {
    for (file, text, expected) in [
        (
            "launch.json",
            "{\n  \"a\": 1\n  \"b\": 2}",
            "launch.json:2:9: Expected comma",
        ),
        ("tasks.json", "[]", "tasks.json:1:1: expected an object"),
        (
            "tasks.json",
            r#"{"tasks": [{"label": "build", "dependsOn": "build"}]}"#,
            "tasks.json:1:12: dependsOn forms a cycle",
        ),
    ] {
        let project = Project::with_recorder("");
        project.write(&format!(".vscode/{file}"), text);
        let (status, _, errors) = configs(&project, &["--json"]);
        let start = format!("{}/.vscode/{expected}", project.folder.display());
        assert!(
            status == 1 && errors.starts_with(&start),
            "{status} {errors}"
        );
    }
}
