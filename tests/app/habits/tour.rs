//! Every panel, with something to show, in both themes and at both sizes.
//! With `WARPSCOPE_SCREENSHOTS` it leaves a picture of each.

use egui::{Theme, vec2};
use tempfile::TempDir;

use crate::jobs::generated;
use crate::support::{Window, build, fixture, marked};
use crate::window;

/// Each panel comes to the front with its tab on the screen, and shows that text.
fn tour(window: &mut Window, panels: &[(&str, &str)]) {
    for (name, size) in [
        ("large", vec2(1440.0, 900.0)),
        ("small", vec2(900.0, 600.0)),
    ] {
        window.harness.set_size(size);
        window.harness.run_steps(3);
        for (title, text) in panels {
            window.panel(title);
            window.wait_for_exactly(&format!("{title} tab"));
            window.wait_for(text);
            window.wait_for_panels();
            for theme in [Theme::Dark, Theme::Light] {
                window.harness.ctx.set_theme(theme);
                window.harness.run_steps(3);
                window.screenshot(&format!("tour-{name}-{theme:?}-{title}"));
            }
        }
    }
}

#[test]
fn of_a_recorded_fault() {
    let mut window = window![fixture("recorded/freed.nvcudmp.xz")];
    window.wait_for("freed at");
    let panels = [
        ("Stack", "Launched at"),
        ("Variables", "Kernel arguments"),
        ("Registers", "R2"),
        ("SASS", "LDG"),
        ("Grid", "1 block of 64"),
        ("Where is everyone", "bugs.cu:34"),
        ("Lanes", "32 threads"),
        ("Memory map", "data"),
        ("History", "data[0] faults"),
        ("Timeline", "cuMemFree"),
        ("Allocations", "64 KiB"),
    ];
    tour(&mut window, &panels);
}

#[test]
fn of_a_hang() {
    let mut window = window![fixture("dumps/field/ring.nvcudmp.xz")];
    tour(&mut window, &[("Waits", "lacks 32 of 32 arrivals")]);
}

#[test]
fn of_many_ranks() {
    let mut window = window![fixture("recorded")];
    tour(&mut window, &[("Dumps", "freed")]);
    generated::show(&mut window, generated::training(1000));
    tour(&mut window, &[("Job", "rank 517")]);
}

#[test]
fn of_a_host_program() {
    let folder = TempDir::new().unwrap();
    let place = marked("steps.c", "after");
    let mut window = window!["-b", &place, build("steps.c", folder.path())];
    window.wait_at(&place);
    window.watch("i + 1", "1");
    window.panel("Memory");
    window.submit("Array expression", "sum");
    let panels = [
        ("Files", "steps"),
        ("Breakpoints", "Every kernel launch"),
        ("Watch", "i + 1"),
        ("Memory", "sum"),
        ("Terminal", "Terminal"),
        ("Console", "Breakpoint"),
        ("Problems", "No problems"),
        ("Tasks", "The output of builds"),
        ("Ranks", "Detach all"),
        ("Devices", "Search properties"),
        ("Doctor", "cuda-gdb"),
    ];
    tour(&mut window, &panels);
}
