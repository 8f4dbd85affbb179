//! The source, the file tree, the terminal and the pickers.

mod browsing;
mod debugging;
mod dumps;
mod gpu;
mod manuals;
mod terminal;

use std::path::{Path, PathBuf};

use egui::{Event, Key, Modifiers, OutputCommand, Pos2};
use tempfile::TempDir;

use crate::support::{Window, build, fixture};

/// Of the monospace font.
const COLUMN_WIDTH: f32 = 7.5;

/// The program was told as many columns as fit the Terminal panel.
#[track_caller]
pub fn check_terminal_width(window: &Window, columns: usize) {
    let room = window.find("Program terminal").unwrap().rect().width() / COLUMN_WIDTH;
    let spare = room - columns as f32;
    assert!((0.0..3.0).contains(&spare), "{columns} columns in {room}");
}

/// A folder with these files and texts.
fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn build_cells(folder: &Path) -> PathBuf {
    std::fs::copy(fixture("programs/cells.h"), folder.join("cells.h")).unwrap();
    build("cells.cpp", folder)
}

fn value_of(window: &Window, label: &str) -> Option<String> {
    window.find(label)?.value()
}

/// Waits until the margin of `line` shows exactly these marks.
#[track_caller]
fn wait_for_margin(window: &mut Window, line: u32, marks: &str) {
    window.wait_until(&format!("{marks:?} on line {line}"), |window| {
        value_of(window, &format!("Line {line}")).as_deref() == Some(marks)
    });
}

#[track_caller]
fn quick_open(window: &mut Window, query: &str, listed: &str) {
    window.harness.step();
    window.press_with(Modifiers::CTRL, Key::P);
    window.fill("Go to a file, or file:line", query);
    window.wait_for_exactly(listed);
    window.press(Key::Enter);
}

/// The middle of a character of the code. Both count from 1.
fn place_of(window: &Window, line: u32, column: u32) -> Pos2 {
    let label = format!("Line {line}");
    let margin = window.find(&label).unwrap().rect();
    margin.right_center() + egui::vec2(2.0 + (column as f32 - 0.5) * COLUMN_WIDTH, 0.0)
}

fn drag(window: &mut Window, from: Pos2, to: Pos2) {
    window.harness.hover_at(from);
    window.harness.drag_at(from);
    window.harness.hover_at(to);
    window.harness.run_steps(2);
    window.harness.drop_at(to);
}

/// What `event` puts on the clipboard.
fn copied_by(window: &mut Window, event: Event) -> Option<String> {
    window.harness.event(event);
    window.harness.step();
    let commands = &window.harness.output().platform_output.commands;
    commands.iter().find_map(|command| match command {
        OutputCommand::CopyText(text) => Some(text.clone()),
        _ => None,
    })
}
