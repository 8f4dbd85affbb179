//! Pausing and editing breakpoints at awkward times.

use egui::Key;
use tempfile::TempDir;

use crate::gpu::TILED;
use crate::story::{Story, log};
use crate::support::{Window, build, build_library, marked, skip, wait_until};
use crate::window;

#[test]
fn a_pause_waits_for_a_context_that_is_being_created() {
    let folder = TempDir::new().unwrap();
    let library = folder.path().join("libcudadebugger.so.1");
    build_library("contexts.c", &library);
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
    window.panel("Console");
    window.submit("Debugger command", "handle SIGSTOP nostop");
    window.wait_for("Stopped (signal)");
    window.panel("Terminal");
    window.press(Key::F5);
    window.wait_for("SIGINT is blocked");
    window.click("Enable main");
    window.wait_for("The breakpoints are not changed yet");
}

#[test]
fn a_pause_that_lands_on_a_librarys_thread_shows_the_users() {
    let folder = TempDir::new().unwrap();
    let mut window = window![build("endless.c", folder.path()), "helped"];
    window.wait_for("SIGINT is blocked");
    window.press(Key::F6);
    window.wait_for(&format!(
        "{}  ·  host thread 1",
        marked("endless.c", "deaf")
    ));
}

const HIDDEN_HIT: Story = Story {
    name: "hidden-hit",
    play: |window| {
        window.wait_at("tiled.cu:54");
        window.press(Key::F5);
        wait_until("the kernel", || {
            window.click("CUDA API errors");
            std::thread::sleep(std::time::Duration::from_millis(30));
            window.harness.step();
            !window.has("Running")
        });
        window.wait_at("tiled.cu:33");
        window.wait_for("Stopped: breakpoint");
        window.wait_for("Breakpoint tiled.cu:33: bound, hit once");
    },
    ..TILED
};

#[test]
fn a_recorded_hit_that_an_interrupt_hid_is_not_lost() {
    HIDDEN_HIT.replayed();
}

mod gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn a_hit_that_an_interrupt_hides_is_not_lost() {
        let was_hidden = |_| {
            let (folder, _window) = HIDDEN_HIT.live();
            let log = std::fs::read_to_string(log(HIDDEN_HIT.name, &folder)).unwrap();
            !log.contains(r#"reason="breakpoint-hit",disp="keep",bkptno="2""#)
        };
        if !(0..10).any(was_hidden) {
            skip("no interrupt came at the moment of the hit");
        }
    }

    /// Without the hold, two runs in three hang in the first context.
    #[test]
    #[ignore = "needs a GPU"]
    fn ceaseless_edits_neither_hang_a_new_context_nor_lose_a_kernels_stop() {
        let folder = TempDir::new().unwrap();
        let place = marked("resets.cu", "fill");
        let program = build("resets.cu", folder.path());
        let log = log("edits", &folder);
        let mut window = window!["--log-file", log, "-b", place, "-b", "abort", program];
        for turn in 0..3 {
            let has_stopped = |it: &Window| it.has(&format!("turn = {turn}"));
            wait_until("the kernel", || {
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
