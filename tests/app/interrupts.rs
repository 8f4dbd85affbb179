//! Pausing and editing breakpoints at awkward times.

use egui::Key;
use tempfile::TempDir;

use crate::support::{Window, build, build_with, marked};
use crate::window;

#[test]
fn a_pause_waits_for_a_context_that_is_being_created() {
    let folder = TempDir::new().unwrap();
    let library = folder.path().join("libcudadebugger.so.1");
    let built = build_with("contexts.c", folder.path(), &["-shared", "-fPIC"]);
    std::fs::rename(built, &library).unwrap();
    let mut window = window!["-b", "main", build("contexts.c", folder.path()), library];
    window.wait_for("Stopped: breakpoint");
    window.panel("Console");
    let report = r#"dprintf created,"[Context Create of context 0x1 on Device 0]\n""#;
    window.submit("Debugger command", report);
    window.wait_for("Dprintf");
    window.watch("contexts", "0");
    window.panel("Terminal");
    for context in [1, 2] {
        window.press(Key::F5);
        window.wait_for(&format!("creating {context}"));
        window.press(Key::F6);
        window.wait_for("Stopped: paused");
        window.wait_for_exactly(&format!("contexts = {context}"));
    }
}

#[test]
fn an_edit_that_cannot_interrupt_the_program_says_so() {
    let folder = TempDir::new().unwrap();
    let program = build("endless.c", folder.path());
    let mut window = window!["-b", "main", program, "deaf"];
    window.wait_for("Stopped: breakpoint");
    window.press(Key::F5);
    window.wait_for("SIGINT is blocked");
    window.click("Enable main");
    window.wait_for("The breakpoints are not changed yet");
}

mod gpu {
    use super::*;

    /// Without the hold, two runs in three hang in the first context.
    #[test]
    #[ignore = "needs a GPU"]
    fn ceaseless_edits_neither_hang_a_new_context_nor_lose_a_kernels_stop() {
        let folder = TempDir::new().unwrap();
        let place = marked("resets.cu", "fill");
        let program = build("resets.cu", folder.path());
        let mut window = window!["-b", place, "-b", "abort", program];
        for turn in 0..3 {
            let has_stopped = |it: &Window| it.has(&format!("turn = {turn}"));
            crate::support::wait_until("the kernel", || {
                window.click("Enable abort");
                std::thread::sleep(std::time::Duration::from_millis(40));
                has_stopped(&window)
            });
            window.wait_at(&place);
            window.press(Key::F5);
        }
        window.wait_for("Exited with status 0");
    }
}
