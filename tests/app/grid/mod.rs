//! The panels Grid, Where is everyone, and Lanes.

mod dumps;
mod gpu;
mod host;
mod steps;

use crate::support::Window;

/// The rows of the lanes table that are on the screen.
fn rows(window: &Window) -> Vec<String> {
    let mut texts = window.texts();
    texts.retain(|text| text.starts_with("Thread (") && text.contains("), "));
    texts
}

#[track_caller]
fn wait_for_rows(window: &mut Window, expected: &[&str]) {
    window.wait_until(&format!("the rows {expected:?}"), |it| rows(it) == expected);
}

#[track_caller]
fn wait_for_all(window: &mut Window, texts: &[&str]) {
    for text in texts {
        window.wait_for_exactly(text);
    }
}

#[track_caller]
fn wait_for_focus(window: &mut Window, block: &str, thread: &str) {
    window.wait_for(&format!("  ·  block ({block}) thread ({thread})"));
}

fn add_columns(window: &mut Window, expressions: &[&str]) {
    window.panel("Lanes");
    window.click("Block");
    for expression in expressions {
        window.submit("Add a column", expression);
    }
}

fn color_by(window: &mut Window, what: &str) {
    window.click("Colour by");
    window.click(&format!("By {what}"));
}

/// Lets the camera arrive.
fn settle(window: &mut Window) {
    window.harness.run_steps(6);
}
