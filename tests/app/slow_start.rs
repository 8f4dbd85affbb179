//! Using the terminal while cuda-gdb starts the program, when any signal would deadlock it.

use std::path::PathBuf;

use egui::{Event, Key};
use tempfile::TempDir;

use crate::editor::check_terminal_width;
use crate::support::{Window, build, build_library, cuda_gdb, script};

/// The real cuda-gdb, whose start of a program lasts until the test lets it go.
pub struct SlowStart {
    folder: TempDir,
    /// For the window: the debugger and the program.
    pub arguments: Vec<String>,
}

impl SlowStart {
    pub fn new() -> Option<Self> {
        let (real, folder) = (cuda_gdb()?, TempDir::new().unwrap());
        let path = |name| folder.path().join(name);
        let (go, library) = (path("go"), path("slow.so"));
        build_library("slow_start.c", &library);
        let body = format!(r#"GO={go:?} LD_PRELOAD={library:?} exec {real:?} "$@""#);
        let debugger = script(&path("cuda-gdb"), &body);
        let program = build("slow_start.c", folder.path());
        let arguments = ["--debugger".into(), debugger, program];
        let arguments = arguments.map(|it| it.display().to_string()).into();
        Some(Self { folder, arguments })
    }

    fn go(&self) -> PathBuf {
        self.folder.path().join("go")
    }

    fn let_go(&self) {
        std::fs::write(self.go(), "").unwrap();
    }

    /// Widens the window and types a line in the middle of the start.
    pub fn check_size_and_input_arrive(&self, window: &mut Window) {
        window.panel("Terminal");
        window.wait_for("traced");
        window.harness.set_size(egui::vec2(3000.0, 900.0));
        window.click("Program terminal");
        window.type_text("early");
        window.press(Key::Enter);
        self.let_go();

        window.wait_for("Exited with status 0");
        window.wait_for(" columns");
        let columns = window.texts().iter().find_map(|screen| {
            let (_, rest) = screen.split_once("heard early in ")?;
            rest.split_once(' ')?.0.parse().ok()
        });
        check_terminal_width(window, columns.unwrap());
    }
}

#[test]
fn a_new_size_and_typed_text_reach_the_program_afterwards() {
    let Some(slow) = SlowStart::new() else { return };
    slow.check_size_and_input_arrive(&mut Window::open(&slow.arguments));
}

#[test]
fn control_c_pauses_the_program_afterwards() {
    let Some(slow) = SlowStart::new() else { return };
    let mut window = Window::open(&slow.arguments);
    window.wait_for("traced");
    window.click("Program terminal");
    window.harness.event(Event::Copy);
    window.harness.step();
    slow.let_go();
    window.wait_for("Stopped: paused");
}

#[test]
fn a_start_from_the_console_is_as_safe() {
    let Some(slow) = SlowStart::new() else { return };
    slow.let_go();
    let mut window = Window::open(&[&["-b".into(), "main".into()], &*slow.arguments].concat());
    window.wait_for("Stopped: breakpoint");
    window.click("Enable main");
    std::fs::remove_file(slow.go()).unwrap();
    window.panel("Console");
    window.submit("Debugger command", "run");
    window.panel("Terminal");
    window.wait_until("the second start", |window| {
        let is_twice = |text: &String| text.matches("traced").count() == 2;
        window.texts().iter().any(is_twice)
    });
    slow.check_size_and_input_arrive(&mut window);
}
