//! C++ values as trees.

use tempfile::TempDir;

use crate::support::{Window, build, marked, tool};
use crate::window;

fn expand(window: &mut Window, name: &str) {
    let start = format!("Expand {name} = ");
    let is_arrow = |text: &String| text.starts_with(&start) && !text.ends_with("(not current)");
    window.wait_until(&start, |window| window.texts().iter().any(is_arrow));
    let arrow = window.texts().into_iter().find(is_arrow).unwrap();
    window.click(&arrow);
}

#[test]
fn classes_pointers_and_long_arrays_open_lazily() {
    let folder = TempDir::new().unwrap();
    let program = build("values.cpp", folder.path());
    let mut window = window!["-b", marked("values.cpp", "inner"), program];
    window.harness.set_size(egui::vec2(1440.0, 6400.0));
    window.wait_for_exactly("level = 2");
    window.wait_for_exactly("level = 1 (shadowed)");
    assert!(window.has("none = 0x0") && !window.has("Expand none = 0x0"));
    expand(&mut window, "pointer");
    window.wait_for_exactly("secret = 42");
    window.wait_for_exactly("sides = {3, 4, 5}");
    expand(&mut window, "<anonymous union>");
    window.wait_for_exactly("tag = 9");
    expand(&mut window, "Base");
    window.right_click("id = 7");
    window.click("Set Value…");
    window.submit("New value", "8");
    window.wait_for_exactly("id = 8");
    expand(&mut window, "wild");
    window.wait_for("secret = Cannot access memory");

    window.watch("shape.id", "8");
    window.submit("Add a watch", "many");
    expand(&mut window, "many");
    window.click("Show more");
    window.wait_for_exactly("[105] = 210");
}

#[test]
fn variables_stand_in_the_order_of_their_declaration() {
    let folder = TempDir::new().unwrap();
    let program = build("steps.c", folder.path());
    let mut window = window!["-b", marked("steps.c", "after"), program];
    let expected = ["argc", "argv", "mode", "sum", "i", "record"];
    window.wait_until(&format!("{expected:?}"), |window| {
        let texts = window.texts();
        let mut names = Vec::from_iter(texts.iter().filter_map(|it| Some(it.split_once(" = ")?.0)));
        names.retain(|name| expected.contains(name));
        names.dedup();
        names == expected
    });
}

#[test]
fn the_instructions_follow_the_selected_frame() {
    let folder = TempDir::new().unwrap();
    let program = build("values.cpp", folder.path());
    let mut window = window!["-b", marked("values.cpp", "inner"), program];
    window.wait_for("(next)");
    window.click("New Function or Kernel Breakpoint");
    window.submit("Name", "free");
    window.press(egui::Key::F5);
    window.wait_for("Breakpoint free: bound");
    window.wait_for(" main values.cpp:31");
    let main = window
        .texts()
        .into_iter()
        .find(|text| text.contains(" main values.cpp:31"));
    window.click(&main.unwrap());
    window.wait_for("values.cpp:31  ·  ");
    window.wait_until("main's return address", |it| {
        it.shows("values.cpp:31   }") && it.shows("(returns here)")
    });
    window.watch("numbers._M_impl._M_start != 0 || true", "true");
    window.wait_for("(returns here)");
}

#[test]
fn vectors_and_strings_are_readable_without_printers() {
    let folder = TempDir::new().unwrap();
    let program = build("values.cpp", folder.path());
    let mut window = window!["-b", marked("values.cpp", "inner"), program];
    window.harness.set_size(egui::vec2(1440.0, 1600.0));
    window.wait_for("numbers = std::vector of length 3");
    window.wait_for_exactly(r#"word = "a\000b""#);
    window.wait_for("nothing = std::vector of length 0");
    window.wait_for("lots = std::vector of length 100000");
    expand(&mut window, "numbers");
    window.right_click("[1] = 20");
    window.click("Set Value…");
    window.submit("New value", "21");
    window.wait_for("{10, 21, 30}");
    expand(&mut window, "lots");
    window.wait_for_exactly("[3] = 0.5");
    window.screenshot("no-printers");
}

#[test]
fn containers_are_readable_where_the_debugger_has_printers() {
    let Some(gdb) = tool("gdb") else { return };
    let folder = TempDir::new().unwrap();
    let program = build("values.cpp", folder.path());
    let place = marked("values.cpp", "inner");
    let mut window = Window::open(&["--debugger".into(), gdb, "-b".into(), place.into(), program]);
    window.harness.set_size(egui::vec2(1440.0, 1200.0));
    window.wait_for("numbers = std::vector of length 3");
    expand(&mut window, "numbers");
    expand(&mut window, "ages");
    window.wait_for_exactly("[\"ada\"] = 36");
    window.screenshot("containers");
    window.right_click("[1] = 20");
    window.click("Set Value…");
    window.submit("New value", "21");
    window.wait_for("{10, 21, 30}");
}
