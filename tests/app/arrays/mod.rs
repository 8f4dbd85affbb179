//! The Memory panel.

mod compare;
mod dumps;
mod gpu;
mod host;
mod numpy;

use crate::support::Window;

/// Shows `expression` as a table, and waits for its summary, such as `shared 32×32`.
#[track_caller]
fn view(window: &mut Window, expression: &str, summary: &str) {
    window.submit("Array expression", expression);
    window.wait_for_exactly(summary);
}

/// The array is `summary`, and its table has each of `cells`, such as `[1] = 2`.
#[track_caller]
fn check(window: &mut Window, expression: &str, summary: &str, cells: &[&str]) {
    view(window, expression, summary);
    for cell in cells {
        window.wait_for_exactly(cell);
    }
}

#[track_caller]
fn go_to(window: &mut Window, subscript: &str, expected: &str) {
    window.submit("Go to element", subscript);
    window.wait_for_exactly(&format!("Selected: {expected}"));
}

fn choose(window: &mut Window, list: &str, choice: &str) {
    window.click(list);
    window.click(choice);
}

/// Whether the panel says `3 changed`, or another number.
fn counts_changes(window: &Window) -> bool {
    let is_count = |it: &String| it.starts_with(char::is_numeric) && it.ends_with(" changed");
    window.texts().iter().any(is_count)
}

/// Nothing on the screen is an element's value, or a statistic of values.
#[track_caller]
fn assert_no_values(window: &Window) {
    let is_value = |it: &String| it.starts_with("[0] =") || it.starts_with("mean ");
    assert_eq!(window.texts().into_iter().find(is_value), None);
}

/// What `spaces.cu` holds, seen from `peek` in block 1 thread 2, and then from the kernel.
fn check_every_space(window: &mut Window) {
    check(window, "inConstant", "global 256", &["[1] = 101"]);
    check(window, "inLocal", "local 256", &["[1] = 2901"]);
    window.wait_for(" unreadable");
    go_to(window, "255", "[255] cannot be read");
    check(window, "inShared", "shared 256", &["[1] = 1801"]);
    window.submit("Array expression", "inShared + 20000");
    window.wait_for("cannot be read.");
    assert_no_values(window);

    select_frame(window, "visit");
    for (expression, summary, cell) in [
        ("plain", "global 256", "[1] = 301"),
        ("table", "constant 64", "[1] = 101"),
        ("counts", "global 64", "[1] = 201"),
        ("pinned", "global 256", "[1] = 501"),
        ("tile", "shared 64", "[1] = 1801"),
        ("dynamic", "shared 256", "[1] = 701"),
        ("own", "local 64", "[1] = 2901"),
        ("halves", "shared 64", "[1] = 1.5"),
        ("quad", "local 1×4", "[0][3] = 4"),
        ("brains", "shared 64", "[2] = 3"),
        ("narrow", "shared 64", "[1] = -7"),
        ("wide", "shared 64", "[1] = -3"),
    ] {
        check(window, expression, summary, &[cell]);
    }
}

/// Clicks the stack's row of `function`.
fn select_frame(window: &mut Window, function: &str) {
    window.panel("Stack");
    let is_row = |it: &String| it.starts_with('#') && it.contains(function);
    window.wait_until(function, |it| it.texts().iter().any(is_row));
    let label = window.texts().into_iter().find(is_row).unwrap();
    window.click(&label);
}
