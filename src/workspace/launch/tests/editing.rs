use proptest::prelude::*;
use serde_json::json;

use super::*;

#[test]
fn an_edit_changes_nothing_else() {
    let folder = Folder::new();
    let before = "\u{feff}{\r\n  // top\r\n  \"configurations\": [\r\n    {\r\n      \"mine\": 1.50, // mine\r\n      \
        \"name\": \"run\",\r\n      \"type\": \"cuda-gdb\",\r\n      \"gdb\": \"old-gdb\", /* why */\r\n      \
        \"args\": [\r\n        \"a\", // first\r\n        \"b\", // second\r\n      ],\r\n      \
        \"linux\": { \"cwd\": \"old-cwd\" },\r\n    },\r\n  ],\r\n}\r\n";
    folder.write(".vscode/launch.json", before);
    let project = folder.project();
    let mut draft = Draft::of(&project.configurations()[0]).unwrap();
    draft.set("miDebuggerPath", json!("new-gdb"));
    draft.set("cwd", json!("new-cwd"));
    draft.set("args", json!(["z", "b"]));
    draft.set("target.host", json!(""));
    // Somebody else's edit, after the form was opened.
    folder.write(".vscode/launch.json", before.replace("1.50", "2.50"));
    draft.save().unwrap();
    let expected = before
        .replace("old-", "new-")
        .replace("\"a\"", "\"z\"")
        .replace("1.50", "2.50");
    assert_eq!(folder.read(".vscode/launch.json"), expected);

    folder.write(".vscode/launch.json", "{ half");
    assert!(draft.save().is_err());
    assert_eq!(folder.read(".vscode/launch.json"), "{ half");
}

#[test]
fn an_edit_keeps_the_encoding_or_is_refused() {
    let folder = Folder::new();
    let file = folder.path.join(".vscode/launch.json");
    let text = |program| {
        format!(r#"{{"configurations": [{{"type": "cuda-gdb", "program": "{program}"}}]}}"#)
    };
    let edit = |bytes: &[u8]| {
        folder.write(".vscode/launch.json", bytes);
        let mut draft = Draft::of(&folder.project().configurations()[0]).unwrap();
        draft.set("program", json!("𝛑"));
        (draft.save(), std::fs::read(&file).unwrap())
    };
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let encode = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(order));
        let marked = |program| encode(&format!("\u{feff}// größe\r\n{}", text(program)));
        assert_eq!(edit(&marked("app")), (Ok(()), marked("𝛑")));
        folder.write(".vscode/launch.json", encode(&text("app")));
        let error = folder.resolve(&Context::default()).unwrap_err();
        assert!(error.cause.contains("without a byte order mark"), "{error}");
    }
    let latin = [b"// gr\xF6\xDFe\n", text("app").as_bytes()].concat();
    let (saved, bytes) = edit(&latin);
    assert!(saved.unwrap_err().cause.contains("not UTF-8") && bytes == latin);
}

#[test]
fn a_value_that_is_not_utf8_never_reaches_the_program() {
    let folder = Folder::new();
    folder.write(".env", b"# gr\xF6\xDFe\nA=1\nB=\xF6\n");
    let launch = folder.launch(r#""envFile": ".env""#);
    assert_eq!(launch.plan.environment, [EnvChange::set("A", "1")]);
    assert!(launch.warnings[0].ends_with("in UTF-8"));
    let file = b"{\"configurations\": [{\"type\": \"cuda-gdb\", \"args\": [\"\xF6\"]}]}";
    folder.write(".vscode/launch.json", file);
    let error = folder.resolve(&Context::default()).unwrap_err();
    assert!(error.cause.contains("not UTF-8"), "{error}");
}

#[test]
fn templates_and_any_text_survive_saving() {
    let folder = Folder::new();
    let text = "a\"b\\c\n\t\u{1}é";
    for kind in Kind::ALL {
        let mut draft = Draft::template(kind, &folder.project());
        draft.set("initCommands", json!([text]));
        draft.save().unwrap();
        let project = folder.project();
        let added = project.configurations().last().unwrap();
        assert_eq!(added.kind, Some(kind));
        let launch = project.resolve(added, &Context::default()).unwrap();
        assert_eq!(launch.plan.setup_commands[0].text, text);
    }
    let project = folder.project();
    Draft::of(&project.configurations()[1])
        .unwrap()
        .delete()
        .unwrap();
    let kinds: Vec<_> = folder
        .project()
        .configurations()
        .iter()
        .flat_map(|c| c.kind)
        .collect();
    assert_eq!(kinds, [Kind::Launch, Kind::Server, Kind::Qnx]);
}

proptest! {
    #![proptest_config(crate::model::testing::seeded(1, 48))]

    #[test]
    fn any_change_to_a_list_reads_back(
        before in prop::collection::vec("[ab\"\\\\é/*]{0,2}", 0..5),
        after in prop::collection::vec("[ab\"\\\\é/*\n]{0,2}", 0..5),
        separator in r"(, |, // why\n|/\* why \*/,)",
    ) {
        let folder = Folder::new();
        let items = before.iter().map(|item| format!("{}{separator}", json!(item)));
        folder.configure(&format!("\"args\": [{}], // kept\n", items.collect::<String>()));
        let project = folder.project();
        let mut draft = Draft::of(&project.configurations()[0]).unwrap();
        draft.set("args", json!(after));
        draft.save().unwrap();
        let plan = folder.resolve(&Context::default()).unwrap().plan;
        prop_assert_eq!(plan.arguments, Arguments::Literal(after));
        prop_assert!(folder.read(".vscode/launch.json").contains("// kept"));
    }
}
