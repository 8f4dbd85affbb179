//! Compounds, and `.code-workspace` files.

use serde_json::{Value, json};
use warpscope::testing::*;

use super::configs::configs;
use super::*;

fn live_names(engine: &Engine) -> Vec<&str> {
    let live = engine.sessions().all().iter().filter(|it| it.is_live());
    live.map(|it| it.plan.name.as_str()).collect()
}

#[test]
fn a_compound_builds_once_starts_its_members_and_stops_them_together() {
    for (stops_all, left) in [(true, 0), (false, 1)] {
        let project = Project::with_recorder("");
        let member =
            |name| json!({"name": name, "type": "cuda-gdb", "program": "app", "stopAtEntry": true});
        let launch = json!({
            "configurations": [member("server"), member("client"), {"name": "py", "type": "debugpy"}],
            "compounds": [{"name": "both", "configurations": ["server", {"name": "client"}, "py"],
                "preLaunchTask": "build", "stopAll": stops_all}],
        });
        project.write(".vscode/launch.json", &launch.to_string());
        let Some(mut engine) = project.headless(&["--config", "both"]) else {
            return;
        };
        engine.event(
            "a warning",
            |it| matches!(it, Event::Warning(text) if text.contains("\"py\" is left out")),
        );
        engine.wait("both stops", |engine| {
            let stopped = engine
                .sessions()
                .all()
                .iter()
                .filter(|it| it.view().is_some());
            (stopped.count() == 2).then_some(())
        });
        assert_eq!(live_names(&engine.engine), ["server", "client"]);
        assert_eq!(project.read("builds"), "built\n");
        assert_eq!(engine.engine.folder().chosen().unwrap().name, "both");
        engine.send(Command::Stop);
        engine.wait("the end", |it| (live_names(it).len() == left).then_some(()));
    }
}

/// The open folder is `solver`, with `tools` beside it.
fn workspace() -> Project {
    let project = Project::with_recorder("");
    project.write(
        "../tools/.vscode/launch.json",
        r#"{"configurations": [{"name": "run", "type": "cuda-gdb", "program": "${workspaceFolder}/tool"}]}"#,
    );
    project.write(
        "all.code-workspace",
        r#"{"folders": [{"name": "solver", "path": "."}, {"path": "../tools"}], // both
        "settings": {"size": "64"},
        "tasks": {"tasks": [{"label": "outer", "type": "shell", "command": "touch outer", "dependsOn": "build"}]},
        "launch": {"configurations": [{"name": "whole", "type": "cuda-gdb", "request": "launch",
            "program": "${workspaceFolder:solver}/app", "preLaunchTask": "outer",
            "args": ["${config:size}", "${workspaceFolderBasename:tools}"]}]}}"#,
    );
    project
}

#[test]
fn a_workspace_adds_its_own_configurations_and_its_folders() {
    let project = workspace();
    let list: Vec<Value> = serde_json::from_str(&configs(&project, &["--json"]).1).unwrap();
    let found = Vec::from_iter(list.iter().map(|it| json!([it["name"], it["program"]])));
    let (app, tool) = (
        project.folder.join("app"),
        project.folder.with_file_name("tools/tool"),
    );
    assert_eq!(
        json!(found),
        json!([["run", app], ["run (tools)", tool], ["whole", app]])
    );

    project.write("all.code-workspace", "{\"folders\": [\n}");
    let (status, table, errors) = configs(&project, &[]);
    assert!(status == 1 && table.contains("/app"), "{table}");
    assert!(errors.contains("all.code-workspace:2:1: "), "{errors}");
}

#[test]
fn a_workspace_file_opens_and_runs_with_its_tasks_and_settings() {
    let project = workspace();
    let file = project.folder.join("all.code-workspace");
    let mut engine = crate::headless!["--config", "whole", file];
    assert_eq!(engine.ending(), Ending::Exited(0));
    assert_eq!(project.take_seen(), ["64", "tools"]);
    assert!(project.has("outer"));
}

#[test]
fn python_that_is_named_by_its_path_opens_its_scripts_folder() {
    let Some(python) = tool("python3") else {
        return;
    };
    let project = Project::new();
    project.write("train.py", "pass\n");
    let engine = crate::headless![python, "--", "-u", project.folder.join("train.py")];
    assert_eq!(
        engine.engine.sessions().sources.folder(),
        Some(&*project.folder)
    );
}

#[test]
fn an_edit_of_a_workspaces_configuration_goes_into_its_file() {
    let project = workspace();
    let before = project
        .read("all.code-workspace")
        .replace("solver}/app", "solver}/gone/app");
    project.write("all.code-workspace", &before);
    let Some(mut engine) = project.headless(&["--config", "whole"]) else {
        return;
    };
    engine.check_fails("does not exist");
    let found = engine.wait("programs", |it| it.launcher.missing.as_ref()?.found.clone());
    assert_eq!(found, [project.folder.join("app")]);
    engine.send(ProjectAction::UseProgram(found[0].clone()));
    engine.wait("the run", |_| project.has("seen").then_some(()));
    let after = before.replace(":solver}/gone/app", "}/app");
    assert_eq!(project.read("all.code-workspace"), after);
}
