use std::sync::Arc;
use std::time::{Duration, Instant};

use super::output::{MAX_LINE_BYTES, MAX_LINES};
use crate::workspace::testing::Folder;
use crate::workspace::*;

fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120));
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn steps(folder: &Folder, tasks: &str) -> Result<Vec<Step>, TaskError> {
    let options = r#"{"env": {"A": "top", "B": "top"}}"#;
    let file = format!(r#"{{"tasks": [{tasks}], "options": {options}}}"#);
    folder.write(".vscode/tasks.json", file);
    let launch = folder.project().resolve_task("t", &Context::default())?;
    Ok(launch.before)
}

fn start(folder: &Folder, tasks: &str) -> TaskRun {
    TaskRun::start(steps(folder, tasks).unwrap(), Arc::new(|| {}))
}

fn printed(run: &TaskRun) -> Vec<String> {
    let output = run.output();
    let lines = output
        .lines
        .iter()
        .filter(|(kind, _)| *kind == LineKind::Printed);
    lines.map(|(_, line)| line.clone()).collect()
}

fn finish(run: &TaskRun) -> Outcome {
    wait_until(|| run.outcome().is_some());
    run.outcome().unwrap()
}

fn has_ended(pid: &str) -> bool {
    let process = procfs::process::Process::new(pid.parse().unwrap());
    !process
        .and_then(|process| process.stat())
        .is_ok_and(|stat| stat.state != 'Z')
}

#[test]
fn each_form_of_task_gives_its_words() {
    let folder = Folder::new();
    folder.write("sub/x.cu", "");
    let here = folder.path.display().to_string();
    for (keys, expected) in [
        (
            r#""type": "shell", "command": "echo a && echo 'b  c'""#,
            &["a", "b  c"][..],
        ),
        (
            r#""type": "shell", "command": "echo", "args": ["a  b", "&&", "echo", "sub/*.cu", "it's"]"#,
            &["a  b", "sub/x.cu it's"],
        ),
        (
            r#""type": "shell", "command": "printf '%s\\n' ${workspaceFolder} \"${workspaceFolder}\"""#,
            &[&*here, &here],
        ),
        (
            r#""type": "shell", "command": "echo", "args": [{"value": "$A", "quoting": "strong"}, {"value": "$A  x", "quoting": "weak"}]"#,
            &["$A top  x"],
        ),
        (
            r#""type": "shell", "command": "for f in a.cu; do echo ${f%.cu} ${A}; done""#,
            &["a top"],
        ),
        (
            r#""type": "process", "command": "printf", "args": ["%s\\n", "$A", "a b", "", 1]"#,
            &["$A", "a b", "", "1"],
        ),
        (r#""command": "echo", "args": "lone""#, &["lone"]),
        (r#""command": "echo no type""#, &["no type"]),
        (
            r#""type": "shell", "command": "echo $A $B *", "options": {"cwd": "sub", "env": {"B": "own"}}"#,
            &["top own x.cu"],
        ),
        (
            r#""command": "false", "linux": {"command": "echo", "args": ["linux"]}, "osx": {"command": "no"}"#,
            &["linux"],
        ),
        (
            r#""type": "shell", "command": "printf '\\033[1;31mred\\033[0m\\r\\nlast'""#,
            &["red", "last"],
        ),
    ] {
        let run = start(&folder, &format!(r#"{{"label": "t", {keys}}}"#));
        assert_eq!(finish(&run), Outcome::Succeeded, "{keys}");
        assert_eq!(printed(&run), expected, "{keys}");
    }
}

#[test]
fn the_default_build_task() {
    let folder = Folder::new();
    for (groups, expected) in [
        (
            [r#""build""#, r#"{"kind": "build", "isDefault": true}"#],
            Some("b"),
        ),
        (
            [r#""build""#, r#"{"kind": "test", "isDefault": true}"#],
            Some("a"),
        ),
        ([r#""build""#, r#""build""#], None),
    ] {
        let [a, b] = groups;
        let file = format!(
            r#"{{"tasks": [{{"label": "a", "group": {a}}}, {{"label": "b", "group": {b}}}]}}"#
        );
        folder.write(".vscode/tasks.json", file);
        assert_eq!(folder.project().default_build_task().as_deref(), expected);
    }
}

#[test]
fn dependencies_run_once_in_sequence_and_a_failure_stops_the_rest() {
    let folder = Folder::new();
    let run = start(
        &folder,
        r#"{"label": "t", "dependsOn": ["a", "b", "bad", "never"], "dependsOrder": "sequence"},
        {"label": "a", "command": "echo a", "dependsOn": "base"}, {"label": "b", "command": "echo b", "dependsOn": ["base"]},
        {"label": "base", "command": "echo base"}, {"label": "bad", "command": "exit 3"}, {"label": "never", "command": "echo no"}"#,
    );
    assert_eq!(
        finish(&run),
        Outcome::Failed("The task \"bad\" failed with exit status 3.".into())
    );
    assert_eq!(printed(&run), ["base", "a", "b"]);
}

#[test]
fn dependencies_run_side_by_side_by_default() {
    let folder = Folder::new();
    let run = start(
        &folder,
        r#"{"label": "t", "dependsOn": ["a", "b"], "command": "echo both"},
        {"label": "a", "command": "touch a; until [ -e b ]; do sleep 0.01; done"},
        {"label": "b", "command": "touch b; until [ -e a ]; do sleep 0.01; done"}"#,
    );
    assert_eq!(
        (finish(&run), printed(&run)),
        (Outcome::Succeeded, vec!["both".into()])
    );
}

#[test]
fn bad_tasks_are_refused_with_their_cause() {
    let chain: String = (0..200)
        .map(|n| format!(r#"{{"label": "{n}", "dependsOn": "{}"}},"#, n + 1))
        .collect();
    for (tasks, expected) in [
        (
            r#"{"label": "t", "dependsOn": "u"}, {"label": "u", "dependsOn": "t"}"#,
            "tasks.json:1:12: dependsOn forms a cycle: t -> u -> t",
        ),
        (
            &format!(r#"{chain} {{"label": "t", "dependsOn": "0"}}"#),
            "deeper than 128",
        ),
        (
            r#"{"label": "t", "dependsOn": "biuld"}, {"label": "build"}"#,
            "no task \"biuld\": did you mean \"build\"?",
        ),
        (r#"{"label": "t", "type": "npm"}"#, "of type npm"),
        (r#"{"label": "t"}"#, "has no \"command\""),
    ] {
        let error = steps(&Folder::new(), tasks).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
    let folder = Folder::new();
    let run = start(&folder, r#"{"label": "t", "command": "no-such-program"}"#);
    assert!(matches!(finish(&run), Outcome::Failed(cause) if cause.contains("no-such-program")));
}

#[test]
fn output_streams_and_cancel_ends_the_whole_group() {
    let folder = Folder::new();
    let task =
        r#"{"label": "t", "command": "(trap '' TERM; echo $BASHPID; exec sleep 200) & wait"}"#;
    for by_drop in [false, true] {
        let run = start(&folder, task);
        wait_until(|| !printed(&run).is_empty());
        let pid = printed(&run).remove(0);
        assert!(!has_ended(&pid));
        if by_drop {
            drop(run);
        } else {
            run.cancel();
            assert_eq!(finish(&run), Outcome::Cancelled);
        }
        wait_until(|| has_ended(&pid));
    }
}

#[test]
fn a_background_task_counts_as_done_when_it_is_ready() {
    let folder = Folder::new();
    let run = start(
        &folder,
        r#"{"label": "t", "command": "echo up; sleep 200", "isBackground": true,
        "problemMatcher": {"background": {"endsPattern": "^up"}}}"#,
    );
    assert_eq!(
        (finish(&run), printed(&run)),
        (Outcome::Succeeded, vec!["up".into()])
    );
    assert!(run.is_running());
}

#[test]
fn a_flood_keeps_its_end_and_its_error() {
    let folder = Folder::new();
    let run = start(
        &folder,
        r#"{"label": "t", "command": "echo 'a.cu(1): error: x'; head -c 30000000 /dev/zero; seq 50000", "problemMatcher": ["$nvcc"]}"#,
    );
    assert_eq!(finish(&run), Outcome::Succeeded);
    let output = run.output();
    assert_eq!(
        (output.lines.len(), output.dropped_lines),
        (MAX_LINES, 40_002)
    );
    assert_eq!(output.lines.back().unwrap().1, "50000");
    assert_eq!(
        output.problems[0].place.as_ref().unwrap().file,
        folder.path.join("a.cu")
    );

    let mut lines = super::output::Lines::default();
    lines.feed(&[b'x'; 100_000], drop);
    assert_eq!(lines.finish().unwrap().chars().count(), MAX_LINE_BYTES + 1);
}

#[test]
fn a_task_can_bring_its_own_pattern() {
    let folder = Folder::new();
    let file = folder.write("src/k.cu", "");
    let run = start(
        &folder,
        r#"{"label": "t", "command": "echo k.cu@4 odd; echo k.cu@4 odd", "problemMatcher": {
        "fileLocation": ["relative", "${workspaceFolder}/src"],
        "pattern": {"regexp": "^(.*)@(\\d+) (.*)$", "file": 1, "line": 2, "message": 3}}}"#,
    );
    finish(&run);
    let [problem] = &run.output().problems.clone()[..] else {
        panic!("one problem");
    };
    assert_eq!(
        problem.place,
        Some(crate::model::SourceLine { file, line: 4 })
    );
    assert_eq!((&*problem.message, problem.repeats), ("odd", 1));
}

#[test]
fn cmake_tasks_become_command_lines() {
    let folder = Folder::new();
    for (keys, parts) in [
        (
            r#""command": "configure""#,
            &["-DCMAKE_BUILD_TYPE=Debug"][..],
        ),
        (
            r#""command": "build", "targets": "app""#,
            &["cmake -S", "--target app"],
        ),
        (
            r#""command": "cleanRebuild", "preset": "p""#,
            &["cmake --build --preset p --clean-first"],
        ),
    ] {
        let task = format!(r#"{{"label": "t", "type": "cmake", {keys}}}"#);
        let steps = steps(&folder, &task).unwrap();
        assert_eq!(steps.len(), parts.len());
        for (step, part) in steps.iter().zip(parts) {
            assert!(step.command_line.contains(part), "{}", step.command_line);
        }
    }
}
