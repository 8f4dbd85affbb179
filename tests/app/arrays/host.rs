use egui::Key;
use tempfile::TempDir;

use super::*;
use crate::support::build;

pub fn stopped() -> Option<(Window, TempDir)> {
    let folder = TempDir::new().unwrap();
    let program = build("arrays.cpp", folder.path());
    let arguments = [
        "--break".as_ref(),
        "arrays.cpp:27".as_ref(),
        program.as_os_str(),
    ];
    let mut window = Window::with_cuda_gdb(&arguments)?;
    window.wait_at("arrays.cpp:27");
    window.panel("Memory");
    Some((window, folder))
}

#[test]
fn containers_and_arrays_bring_their_own_shape() {
    let Some((mut window, _folder)) = stopped() else {
        return;
    };
    window.right_click("small = {_M_elems = {-1, 2, -3}}");
    window.click("View as Array");
    window.wait_for_exactly("[2] = -3");
    check(
        &mut window,
        "matrix",
        "host 3×4",
        &["[2][3] = 23", "mean 11.5"],
    );
    check(&mut window, "matrix[1]", "host 4", &["[2] = 12"]);
    window.submit("Shape", "5");
    window.wait_for_exactly("past its end");

    view(&mut window, "pairs", "host 2×8");
    choose(&mut window, "Element type", "f32");
    window.submit("First element", "1");
    window.submit("Stride", "2");
    window.wait_for_exactly("host 2");
    window.wait_for_exactly("[1] = 0.5");
    window.wait_for_exactly("[3] = 1.5");
    window.click("Keep to this address");
    window.wait_for_exactly("[2] = 1.5");

    window.submit("Array expression", "none");
    window.wait_for("It has no elements.");
}

#[test]
fn a_nan_is_found_and_changes_are_marked() {
    let Some((mut window, _folder)) = stopped() else {
        return;
    };
    window.fill("Shape", "700x700");
    view(&mut window, "wave", "host 700×700");
    for found in ["[300][77] = NaN", "[650][5] = Inf", "[300][77] = NaN"] {
        window.click("1 NaN, 1 Inf");
        window.wait_for_exactly(&format!("Selected: {found}"));
        window.wait_for_exactly(found);
    }
    assert!(!counts_changes(&window));
    window.press(Key::F10);
    window.click("1 changed");
    window.wait_for_exactly("Selected: [0][9] = 0.25, was 0");
    for theme in [egui::Theme::Dark, egui::Theme::Light] {
        window.harness.ctx.set_theme(theme);
        for (view, sign) in [
            ("a heat map", "Heat map of 700 by 700"),
            ("a plot", "Plot of 490000 elements"),
            ("a histogram", " to -0.96"),
            ("hex", ": 3e"),
            ("a table", "[0][8] = 0"),
        ] {
            window.click(&format!("Show as {view}"));
            window.wait_for(sign);
            window.screenshot(&format!("array-{theme:?}-{}", view.replace(' ', "-")));
        }
    }
    window.click("[0][8] = 0");
    window.press(Key::End);
    window.wait_for("Selected: [699][699] = ");
    window.click("Show as a heat map");
    window.harness.set_size(egui::vec2(1280.0, 720.0));
    window.screenshot("array-small");
    window.click("Enlarge Memory");
    window.press(Key::F10);
    window.wait_at("arrays.cpp:29");
    window.wait_until("no changes", |it| {
        it.has("host 700×700") && !counts_changes(it)
    });
    assert!(!window.has("Source code") && !window.has("Stack tab"));
    window.screenshot("array-enlarged");
    window.click("Show all panels");
    window.wait_for_exactly("Source code");
}

#[test]
fn pages_without_rights_are_not_read() {
    let Some((mut window, _folder)) = stopped() else {
        return;
    };
    window.fill("Shape", "3, page");
    window.submit("Array expression", "holed");
    window.wait_for(" unreadable");
    go_to(&mut window, "1, 0", "[1][0] cannot be read");
    go_to(&mut window, "2, 0", "[2][0] = 7");
    window.wait_for_exactly("min 7");

    // cuda-gdb answers zeros for any device address until CUDA has started.
    choose(&mut window, "Memory space", "global");
    window.wait_for("The program has not started CUDA yet.");
    choose(&mut window, "Memory space", "shared");
    window.wait_for("Only a GPU thread has shared memory.");
}

#[test]
fn bad_requests_name_their_cause_and_change_nothing() {
    let Some((mut window, folder)) = stopped() else {
        return;
    };
    let marker = folder.path().join("marker");
    let command = format!("matrix\")\nshell touch {}", marker.display());
    for (expression, shape, cause) in [
        ("nobody", "", "No symbol \"nobody\""),
        ("null", "", "It is a null pointer."),
        ("wave", "100000x100000", "more than the 256 MiB"),
        ("wave", "rows - 9", "-6 is not a count"),
        ("wave", "2, nothing", "Cannot evaluate the shape: No symbol"),
        ("wave", "++rows", "It would change the program"),
        ("0xffffffffffffffff", "8", "past the last address"),
        ("rows + 1", "", "It is not in memory."),
        (&command, "", "Cannot show matrix\")"),
    ] {
        window.submit("Array expression", expression);
        window.submit("Shape", shape);
        window.wait_for(cause);
        assert_no_values(&window);
    }
    check(&mut window, "rows", "host 1", &["[0] = 3"]);
    assert!(!marker.exists());
}

#[test]
fn an_export_replaces_a_file_only_when_told_to() {
    let Some((mut window, folder)) = stopped() else {
        return;
    };
    let (csv, npy) = (folder.path().join("m é.csv"), folder.path().join("m.npy"));
    view(&mut window, "matrix", "host 3×4");
    std::fs::write(&csv, "precious").unwrap();
    window.click("Export array");
    window.submit("File to write", "/no/such/folder/m.csv");
    window.wait_for("Cannot write /no/such/folder/m.csv");
    window.submit("File to write", csv.to_str().unwrap());
    window.wait_for("That file exists.");
    window.screenshot("array-export");
    assert_eq!(std::fs::read_to_string(&csv).unwrap(), "precious");
    window.click("Replace");
    window.wait_for("Saved ");
    let rows = "0,1,2,3\n10,11,12,13\n20,21,22,23\n";
    assert_eq!(std::fs::read_to_string(&csv).unwrap(), rows);

    window.click("Export array");
    window.submit("File to write", npy.to_str().unwrap());
    window.wait_for(&format!("Saved {}", npy.display()));
    let file = std::fs::read(&npy).unwrap();
    assert!(
        String::from_utf8_lossy(&file).contains("'<f8', 'fortran_order': False, 'shape': (3,4,)")
    );
    assert_eq!(file[128 + 11 * 8..], 23f64.to_le_bytes());
}
