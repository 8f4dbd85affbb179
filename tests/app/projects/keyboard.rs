//! From the start page to a stop, with no pointer.

use egui::{Key, Modifiers};

use super::*;

#[test]
fn a_folder_with_only_a_program_is_opened_set_up_and_debugged() {
    let project = Project::new();
    build("steps.c", &project.folder);
    let mut window = crate::window!["-b", "main"];
    window.wait_until("the first field", |it| it.focused() == "Folder");
    let page = [
        "Browse for Folder",
        "Open folder",
        "Program or dump",
        "Browse for Program or dump",
        "Arguments",
        "Debug",
    ];
    assert_eq!(window.tab_to("Debug"), page);
    picture(&mut window, "focus-ring");
    for _ in page {
        window.press_with(Modifiers::SHIFT, Key::Tab);
    }
    window.type_text(project.folder.to_str().unwrap());
    window.press(Key::Enter);
    window.wait_for("Set up debugging…");

    window.press(Key::F5);
    window.wait_until("the offer", |it| it.focused() == "Debug steps");
    let dialog = ["Write my own…", "Cancel", "Close dialog", "Debug steps"];
    assert_eq!(window.tab_to("Debug steps"), dialog);
    window.press(Key::Enter);
    window.wait_until("the question of trust", |it| it.focused() == "Cancel");
    window.tab_to("Trust and run");
    window.press(Key::Enter);
    window.wait_for("Stopped: breakpoint");
    assert!(
        project
            .read(".vscode/launch.json")
            .contains("${workspaceFolder}/steps")
    );
}

#[test]
fn enter_alone_does_not_trust_a_folder() {
    let project = Project::with_recorder(r#""args": ["x"]"#);
    let mut window = open!(project);
    for trusts in [false, true] {
        window.press(Key::F5);
        window.wait_until("the question", |it| it.focused() == "Cancel");
        if trusts {
            assert_eq!(window.tab_to("Trust and run"), ["Trust and run"]);
        }
        assert!(!project.has("builds"));
        window.press(Key::Enter);
        window.wait_until("the dialog to close", |it| !it.has("Trust and run"));
    }
    assert_eq!(project.seen(&mut window), ["x"]);
}

#[test]
fn tab_goes_round_a_stopped_window_and_no_panel_holds_it_for_good() {
    let project = Project::with_recorder(r#""args": []"#);
    let mut window = open!(project, "-b", "main", "--config", "run");
    window.wait_for("Stopped: breakpoint");
    window.tab_to("File");
    let round = window.tab_to("File");
    assert!(!round.contains(&String::new()), "{round:?}");
    for control in [
        "Step over",
        "Enable main",
        "Variables tab",
        "Program terminal",
    ] {
        assert!(round.iter().any(|it| it == control), "{control}: {round:?}");
    }
}

#[test]
fn a_panel_shown_from_the_palette_has_the_keyboard() {
    let project = Project::with_recorder(r#""args": []"#);
    let mut window = open!(project, "-b", "main", "--config", "run");
    window.wait_for("Stopped: breakpoint");
    for (panel, field, typed, shown) in [
        ("Watch", "Add a watch", "argc + 1", "argc + 1 = 2"),
        ("Console", "Debugger command", "print 6 * 7", "= 42"),
    ] {
        window.press(Key::F1);
        window.harness.run_steps(2);
        window.type_text(&format!("Show {panel}"));
        window.press(Key::Enter);
        window.wait_until(field, |it| it.focused() == field);
        window.type_text(typed);
        window.press(Key::Enter);
        window.wait_for(shown);
    }
}
