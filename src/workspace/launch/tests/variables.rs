use std::path::PathBuf;

use super::*;

fn answers(pairs: &[(&str, &str)]) -> std::collections::BTreeMap<String, String> {
    pairs
        .iter()
        .map(|&(key, value)| (key.into(), value.into()))
        .collect()
}

#[test]
fn variables() {
    let folder = Folder::new();
    let python = folder.write(".venv/bin/python", "");
    folder.write(
        ".vscode/settings.json",
        r#"{"a": {"b.c": "${/}x"}, "empty": ""}"#,
    );
    let context = Context {
        active_file: Some(folder.path.join("src/k.test.cu")),
        line: Some(7),
        ..Context::default()
    };
    let text = |path: PathBuf| path.display().to_string();
    for (variable, value) in [
        ("workspaceRoot", text(folder.path.clone())),
        ("workspaceFolderBasename", "my projéct".into()),
        ("file", text(folder.path.join("src/k.test.cu"))),
        ("fileDirname", text(folder.path.join("src"))),
        ("fileBasename", "k.test.cu".into()),
        ("fileBasenameNoExtension", "k.test".into()),
        ("fileExtname", ".cu".into()),
        ("relativeFile", "src/k.test.cu".into()),
        ("relativeFileDirname", "src".into()),
        ("lineNumber", "7".into()),
        ("env:PATH", std::env::var("PATH").unwrap()),
        ("config:a.b.c", "/x".into()),
        ("config:empty", String::new()),
        ("command:python.interpreterPath", text(python)),
        (
            "command:cmake.buildDirectory",
            text(folder.path.join("build")),
        ),
    ] {
        folder.configure(&format!(r#""args": ["<${{{variable}}}>"]"#));
        let plan = folder.resolve(&context).unwrap().plan;
        assert_eq!(
            plan.arguments,
            Arguments::Literal(vec![format!("<{value}>")])
        );
    }
    let shell = folder
        .launch(r#""args": "${HOME} < ${workspaceFolder}/in""#)
        .plan
        .arguments;
    assert_eq!(
        shell,
        Arguments::Shell(format!("${{HOME}} < '{}'/in", folder.path.display()))
    );
}

#[test]
fn a_variable_without_a_value_is_asked_for_and_remembered() {
    let folder = Folder::new();
    for key in [
        "env:WARPSCOPE_UNSET",
        "config:none",
        "command:other.thing",
        "workspaceFoldr",
    ] {
        let launch = folder.launch(&format!(r#""args": "${{{key}}}""#));
        assert_eq!(
            launch.plan.arguments,
            Arguments::Shell(format!("${{{key}}}"))
        );
        assert_eq!(launch.questions[0].key, key);
        let context = Context {
            remembered: answers(&[(key, "v")]),
            ..Context::default()
        };
        let launch = folder.resolve(&context).unwrap();
        assert_eq!(
            (launch.plan.arguments, launch.questions),
            (Arguments::Shell("v".into()), vec![])
        );
    }
}

#[test]
fn inputs_are_asked_at_every_start() {
    let folder = Folder::new();
    folder.write(
        ".vscode/launch.json",
        r#"{"configurations": [{"type": "cuda-gdb", "args": ["${input:n}", "${input:mode}"]}], "inputs": [
        {"id": "n", "type": "promptString", "description": "Size", "default": 64},
        {"id": "mode", "type": "pickString", "options": ["a", {"label": "Bee", "value": "b"}]}]}"#,
    );
    let mut context = Context {
        remembered: answers(&[("input:mode", "b")]),
        ..Context::default()
    };
    let [size, mode] = &folder.resolve(&context).unwrap().questions[..] else {
        panic!("two questions");
    };
    assert_eq!((&*size.prompt, &*size.suggestion), ("Size", "64"));
    assert_eq!((&*mode.choices[1].0, &*mode.suggestion), ("Bee", "b"));
    context.answers = answers(&[("input:n", "${file}"), ("input:mode", "a")]);
    let plan = folder.resolve(&context).unwrap().plan;
    assert_eq!(
        plan.arguments,
        Arguments::Literal(strings(&["${file}", "a"]))
    );
}
