//! An array against another, against a file, and against an earlier stop.

use egui::Key;

use super::host::stopped;
use super::numpy::NumPy;
use super::{choose, go_to, view};
use crate::support::fixture;
use crate::window;

#[test]
fn a_wrong_element_is_found_against_a_file_and_an_earlier_stop() {
    let Some(((mut window, folder), numpy)) = stopped().zip(NumPy::find()) else {
        return;
    };
    let files = r#"
rows, columns = np.mgrid[:700, :700]
wave = np.sin(rows * 0.02) * np.cos(columns * 0.03)
wave[640:660, 100:140] += 0.01
wave[650, 120] += 1
np.save("wave.npy", wave)
np.save("turned.npy", np.zeros((4, 3)))"#;
    numpy.run(folder.path(), files);
    let file = |name: &str| folder.path().join(name).display().to_string();
    window.click("Enlarge Memory");
    view(&mut window, "matrix", "host 3×4");
    window.click("Compare with another array");
    choose(&mut window, "Compare with", "A .npy file");
    window.submit("Reference file", &file("none.npy"));
    window.wait_for("none.npy: No such file");
    window.submit("Reference file", &file("turned.npy"));
    window.wait_for("This array is 3×4, and the reference is 4×3.");

    // A pointer takes the file's shape.
    view(&mut window, "wave._M_impl._M_start", "host 256");
    window.submit("Reference file", &file("wave.npy"));
    for text in [
        "host 700×700",
        "802 of 490,000 differ",
        "first [300][77]",
        "2 NaN or Inf",
    ] {
        window.wait_for_exactly(text);
    }
    window.click("largest 1.01 at [650][120]");
    window.wait_for(", off by 1.01");
    window.click("Error");
    window.click("Show as a heat map");
    window.wait_for_exactly("Heat map of 700 by 700");
    window.screenshot("array-compare");
    window.fill("Absolute tolerance", "0.02");
    window.wait_for_exactly("3 of 490,000 differ");
    window.fill("Absolute tolerance", "-1");
    window.wait_for("A tolerance is a number");
    window.fill("Absolute tolerance", "");

    window.click("Show as a table");
    view(&mut window, "matrix", "host 3×4");
    choose(&mut window, "Compare with", "An earlier stop");
    for line in [28, 29] {
        window.press(Key::F10);
        window.wait_at(&format!("arrays.cpp:{line}"));
        window.wait_for_exactly("1 of 12 differ");
    }
    go_to(&mut window, "1, 2", "[1][2] = -5, expected 12, off by 17");
    window.screenshot("array-earlier");
    choose(
        &mut window,
        "Earlier reading",
        "matrix at arrays.cpp:28, stop 2",
    );
    window.wait_for_exactly("all 12 equal");
}

#[test]
fn two_arrays_are_compared_and_a_part_does_not_pass_for_the_whole() {
    let Some((mut window, _folder)) = stopped() else {
        return;
    };
    view(&mut window, "matrix[0]", "host 4");
    window.click("Compare with another array");
    for (reference, expected) in [
        ("matrix[1]", "4 of 4 differ"),
        ("&matrix[0][0]", "all 4 equal"),
        ("matrix", "This array is 4, and the reference is 3×4."),
        ("nothing", "nothing: No symbol"),
        ("null", "null pointer"),
    ] {
        window.submit("Reference array", reference);
        window.wait_for(expected);
    }
}

#[test]
fn an_optimized_kernels_arrays_go_by_their_arguments_names() {
    let mut window = window![fixture("dumps/field/gather.nvcudmp.xz")];
    window.wait_for("read 4 GiB past");
    window.panel("Memory");
    window.fill("Shape", "n");
    view(&mut window, "index", "global 1000");
    window.wait_for_exactly("max 1073741824");
    go_to(&mut window, "613", "[613] = 1073741824");
    window.click("Compare with another array");
    window.submit("Reference array", "arg1");
    window.wait_for_exactly("all 1,000 equal");
    assert!(window.shows("dump reader") && !window.shows("and cuda-gdb"));
}
