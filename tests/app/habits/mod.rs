//! What one does all day: typing in prompts, reading output, coming back to a file.

mod saved;
mod small;
mod tour;

use egui::{Key, Modifiers};
use tempfile::TempDir;

use crate::support::{Window, build, fixture, marked, skip};
use crate::window;

fn stopped_in_steps() -> Option<(Window, TempDir)> {
    let folder = TempDir::new().unwrap();
    let (program, line) = (build("steps.c", folder.path()), marked("steps.c", "report"));
    let mut window = Window::with_cuda_gdb(&["-b".as_ref(), line.as_ref(), program.as_ref()])?;
    window.wait_at(&line);
    Some((window, folder))
}

/// The labels that start so.
fn starting(window: &Window, start: &str) -> Vec<String> {
    let mut texts = window.texts();
    texts.retain(|it| it.starts_with(start));
    texts
}

/// Every text that was last drawn, with its colour and its place.
fn drawn(window: &Window) -> Vec<(String, egui::Color32, egui::Rect)> {
    let shapes = window.harness.output().shapes.iter();
    let texts = shapes.filter_map(|it| match &it.shape {
        egui::Shape::Text(text) if !text.galley.job.sections.is_empty() => {
            let shown = String::from_iter(text.galley.rows.iter().map(|row| row.text()));
            let color = text.galley.job.sections[0].format.color;
            Some((shown, color, text.visual_bounding_rect()))
        }
        _ => None,
    });
    texts.collect()
}

#[test]
fn typing_after_ctrl_t_replaces_the_block() {
    let mut window = window![fixture("dumps/tiled.nvcudmp.xz")];
    window.focus_thread("0,1,0", "5,3,0");
    window.press_with(Modifiers::CTRL, Key::T);
    window.harness.step();
    window.type_text("1,0");
    window.press(Key::Enter);
    window.wait_for("  ·  block (1,0,0) thread (5,3,0)");
}

#[test]
fn every_prompt_takes_the_keyboard_and_typing_replaces_its_text() {
    let Some((mut window, _folder)) = stopped_in_steps() else {
        return;
    };
    let check = |window: &mut Window, field: &str| {
        window.wait_until(field, |it| it.focused() == field);
        window.harness.step();
        window.type_text("7");
        assert_eq!(
            window.find(field).unwrap().value().as_deref(),
            Some("7"),
            "{field}"
        );
        window.press(Key::Escape);
        window.wait_until("its end", |it| it.find(field).is_none());
    };
    for (menu, item, field) in [
        ("File", "Open…", "Folder"),
        ("File", "Go to File…", "Go to a file, or file:line"),
        ("Go", "Go to Line…", "Line number"),
        ("Breakpoints", "New Function or Kernel Breakpoint…", "Name"),
        ("Breakpoints", "New Watchpoint…", "Expression"),
        ("Breakpoints", "Edit Breakpoint…", "Condition"),
        ("View", "Command Palette…", "Run a command"),
    ] {
        window.menu(menu, item);
        check(&mut window, field);
    }
    window.right_click("sum = 30");
    window.click("Set Value…");
    check(&mut window, "New value");
    window.panel("Memory");
    window.submit("Array expression", "sum");
    window.click("Export array");
    check(&mut window, "File to write");
}

#[test]
fn the_console_says_an_error_once_and_wraps_a_long_line() {
    let Some((mut window, _folder)) = stopped_in_steps() else {
        return;
    };
    window.panel("Console");
    window.submit("Debugger command", "print nothing");
    window.submit("Debugger command", "nonsense");
    let long = "word ".repeat(30) + "end";
    window.submit("Debugger command", &format!("echo {long}\\n"));
    window.wait_for_exactly(&long);

    let (line, field) = (
        window.find(&long).unwrap().rect(),
        window.find("Debugger command").unwrap().rect(),
    );
    assert!(
        line.right() <= field.right() && line.height() > 50.0,
        "{line}"
    );
    window.harness.set_size(egui::vec2(1440.0, 1400.0));
    window.harness.run_steps(3);
    assert_eq!(starting(&window, "No symbol \"nothing\"").len(), 1);
    assert_eq!(starting(&window, "Undefined command").len(), 1);
    window.screenshot("console");
}

#[test]
fn a_task_wraps_and_makes_way_for_the_programs_last_words() {
    let folder = TempDir::new().unwrap();
    let program = build("steps.c", folder.path());
    let long = "word ".repeat(30) + "end";
    let task = |label, command| serde_json::json!({"label": label, "type": "shell", "command": command, "group": label});
    let tasks = serde_json::json!({"tasks": [task("build", format!("echo {long}")), task("after", "touch tidied".into())]});
    let launch = serde_json::json!({"configurations": [{
        "name": "run", "type": "cuda-gdb", "request": "launch", "program": program, "postDebugTask": "after",
    }]});
    std::fs::create_dir(folder.path().join(".vscode")).unwrap();
    std::fs::write(folder.path().join(".vscode/tasks.json"), tasks.to_string()).unwrap();
    std::fs::write(
        folder.path().join(".vscode/launch.json"),
        launch.to_string(),
    )
    .unwrap();
    let mut window = window![folder.path()];
    window.wait_for_exactly("run");
    window.menu("Run", "Build");
    window.click("Trust and run");
    window.wait_for_exactly("build: done");
    window.wait_for_exactly(&long);
    assert!(window.find(&long).unwrap().rect().height() > 50.0);
    window.press(Key::F5);
    window.wait_until("the last task", |_| folder.path().join("tidied").exists());
    window.wait_for("sum 30");
}

#[test]
fn a_long_watch_leaves_its_value_in_sight() {
    let Some((mut window, _folder)) = stopped_in_steps() else {
        return;
    };
    let expression = ["sum"; 40].join(" + ");
    window.watch(&expression, "1200");
    window.harness.run_steps(2);
    let row = window.find(&format!("{expression} = 1200")).unwrap().rect();
    assert!(
        drawn(&window)
            .iter()
            .any(|(text, _, place)| text == "1200" && row.contains_rect(*place))
    );
}

#[test]
fn a_dump_has_no_terminal_and_its_faulting_line_no_green_count() {
    let mut window = window![fixture("dumps/address.nvcudmp.xz")];
    window.wait_for_exactly("32 threads on line 12");
    assert!(!window.has("Terminal tab") && window.has("History's block"));
    let color = |text: &str| {
        drawn(&window)
            .into_iter()
            .find(|it| it.0 == text)
            .unwrap()
            .1
    };
    let (faulted, others) = (color("32 threads"), color("96 threads"));
    assert!(faulted.r() > faulted.g() && others.g() > others.r());
    window.click("Stop");
    window.wait_for("Ended");
    window.panel("Terminal");
    window.wait_for("A dump has no input or output.");
}

#[test]
fn chinese_japanese_and_korean_are_drawn_with_the_systems_fonts() {
    let mut fonts = fontdb::Database::new();
    fonts.load_system_fonts();
    if !fonts.faces().any(|it| it.post_script_name.contains("CJK")) {
        return skip("no CJK font is installed");
    }
    let folder = TempDir::new().unwrap();
    let text = "调试编译、デバッグ디버그";
    std::fs::write(folder.path().join("内核.cu"), format!("int a; // {text}\n")).unwrap();
    let mut window = Window::open(&[folder.path()]);
    window.click("File 内核.cu");
    window.wait_for(text);
    window.screenshot("cjk");
    for font in [
        egui::FontId::monospace(12.5),
        egui::FontId::proportional(13.0),
    ] {
        let galley = (window.harness.ctx)
            .fonts_mut(|it| it.layout_no_wrap(text.into(), font, egui::Color32::RED));
        // Characters that no font has would share one picture.
        let pictures = galley.rows[0].glyphs.iter().map(|it| it.uv_rect.min);
        assert_eq!(
            std::collections::HashSet::<[u16; 2]>::from_iter(pictures).len(),
            text.chars().count()
        );
    }
}
