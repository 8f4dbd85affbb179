//! A small window, and a large zoom.

use egui::{Rect, vec2};

use crate::support::{Window, fixture};
use crate::window;

#[track_caller]
fn whole(window: &mut Window, label: &str) -> Rect {
    window.wait_until(label, |it| it.find(label).is_some());
    window.harness.run_steps(3);
    let zoom = window.harness.ctx.zoom_factor();
    let rect = window.find(label).unwrap().rect();
    let screen = window.harness.ctx.content_rect();
    assert!(
        screen.expand(1.0).contains_rect(rect),
        "{label} at {rect}, zoomed by {zoom}"
    );
    rect
}

#[test]
fn the_code_the_controls_and_the_pictures_keep_room() {
    let mut window = window![fixture("dumps/field/gather.nvcudmp.xz")];
    window.wait_for("read 4 GiB past");
    for (size, zoom) in [(vec2(900.0, 600.0), 1.0), (vec2(1440.0, 900.0), 2.0)] {
        window.harness.ctx.set_zoom_factor(zoom);
        window.harness.run_steps(2);
        window.harness.set_size(size / zoom);
        window.harness.run_steps(3);
        assert_eq!(window.harness.ctx.content_rect().size(), size / zoom);
        let code = whole(&mut window, "Source code");
        assert!(code.width() > 380.0 && code.height() > 75.0, "{code}");
        for control in ["Stop", "Focus thread", "Line 23"] {
            whole(&mut window, control);
        }
        window.menu("View", "Panels");
        window.click("Grid");
        let picture = whole(&mut window, "Picture of the GPU");
        assert!(
            picture.width() > 240.0 && picture.height() > 70.0,
            "{picture}"
        );
    }
    // A tab that does not fit is in its bar's list, and the one in front always fits.
    window.panel("Where is everyone");
    whole(&mut window, "Where is everyone tab");
    assert!(!window.has("Files tab"));
    window.click("More tabs");
    window.click("Files");
    whole(&mut window, "Files tab");
    // The large window's layout is as it was.
    window.harness.ctx.set_zoom_factor(1.0);
    window.harness.run_steps(2);
    window.harness.set_size(vec2(1440.0, 900.0));
    window.wait_for_exactly("Memory map tab");
}
