//! A project's tasks and saved breakpoints, with no window.

use warpscope::testing::*;

use super::Project;
use crate::support::{Headless, tool};

/// Waits for the recorder's run to end, and returns what it saw.
fn seen(project: &Project, engine: &mut Headless) -> Vec<String> {
    engine.wait("the recorder", |_| project.has("seen").then_some(()));
    assert_eq!(engine.ending(), Ending::Exited(0));
    project.take_seen()
}

#[test]
fn tasks_run_before_and_after_each_session_and_a_restart_builds_again() {
    let project = Project::with_recorder(r#""postDebugTask": "tidy", "stopAtEntry": true"#);
    let Some(mut engine) = project.headless(&["--config", "run"]) else {
        return;
    };
    assert_eq!(engine.stop(), "main.c:4");
    assert_eq!(project.read("builds"), "built\n");
    assert!(!project.has("tidied"));
    let first = engine.session().id;
    engine.send(Command::Restart);
    engine.event(
        "a second start",
        |it| matches!(it, Event::Started(id) if *id != first),
    );
    assert_eq!(project.read("builds"), "built\nbuilt\n");
    std::fs::remove_file(project.folder.join("tidied")).unwrap();
    engine.stop();
    engine.send(SessionAction::Resume(Motion::Continue));
    assert_eq!(engine.ending(), Ending::Exited(0));
    engine.wait("the task after", |_| project.has("tidied").then_some(()));
}

#[test]
fn breakpoints_come_back_with_their_folder_before_its_program_starts() {
    let project = Project::with_recorder("");
    let Some(mut engine) = project.headless(&[]) else {
        return;
    };
    engine.wait("the folder", |it| it.folder().project().map(drop));
    let file = project.folder.join("main.c");
    engine.send(Edit::ToggleBreakpoint(SourceLine { file, line: 7 }));
    engine.send(Edit::AddWatch("argc".into()));
    engine.send(Command::OpenFolder(project.root.path().into()));
    assert!(engine.engine.sessions().breakpoints().all().is_empty());
    drop(engine);

    let mut engine = project.headless(&["--config", "run"]).unwrap();
    assert_eq!(engine.stop(), "main.c:7");
    assert_eq!(engine.engine.sessions().watches(), ["argc"]);
}

#[test]
fn arguments_reach_argv_exactly_and_the_tasks_run_around_the_session() {
    let project = Project::with_recorder(
        r#""args": ["1","a b","q\"x","$HOME","x;y",""], "postDebugTask": "tidy",
        "environment": [{"name": "GREETING", "value": "loses"}], "envFile": ".env""#,
    );
    project.write(".env", "export GREETING='hello $there'\r\n");
    let Some(mut engine) = project.headless(&["--config", "run"]) else {
        return;
    };
    assert_eq!(
        seen(&project, &mut engine),
        ["1", "a b", "q\"x", "$HOME", "x;y", "", "hello $there"]
    );
    engine.wait("the postDebugTask", |_| project.has("tidied").then_some(()));
}

#[test]
fn a_string_of_arguments_is_shell_text() {
    let project = Project::with_recorder(r#""args": "'a b' ${workspaceFolder}/in < main.c""#);
    let Some(mut engine) = project.headless(&["--config", "run"]) else {
        return;
    };
    let path = format!("{}/in", project.folder.display());
    assert_eq!(seen(&project, &mut engine), ["a b", &path]);
}

#[test]
fn nvidias_walkthrough_builds_and_runs() {
    if tool("cmake").is_none() {
        return;
    }
    let project = Project::with_recorder(r#""program": "${workspaceFolder}/build/matrixMul""#);
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.14)\nproject(m C)\nadd_executable(matrixMul main.c)",
    );
    project.write(
        ".vscode/tasks.json",
        r#"{"version": "2.0.0", "tasks": [{"label": "build", "type": "shell", "problemMatcher": ["$nvcc"],
            "command": "cmake -B build -DCMAKE_BUILD_TYPE=Debug -DENABLE_CUDA_DEBUG=ON && cmake --build build"}]}"#,
    );
    let Some(mut engine) = project.headless(&["--config", "run"]) else {
        return;
    };
    assert_eq!(seen(&project, &mut engine), [""; 0]);

    // The folder is configured, but CMake was never asked for its targets.
    project.configure(
        r#""program": "${command:cmake.launchTargetPath}", "preLaunchTask": "", "args": "again""#,
    );
    engine.send(Command::Start);
    assert_eq!(seen(&project, &mut engine), ["again"]);
    assert!(
        !project
            .read("build/CMakeCache.txt")
            .contains("CMAKE_CUDA_FLAGS_DEBUG")
    );
}
