//! What carries over a step in a kernel, and what must not.

use egui::Key;

use crate::gpu::TILED;
use crate::story::Story;
use crate::support::Window;

const STILL: Story = Story {
    name: "still",
    breakpoints: &["tiled.cu:33"],
    play: |window| {
        window.wait_at("tiled.cu:33");
        window.panel("Where is everyone");
        window.panel("Console");
        let mut before = everyone(window);
        // The last step enters `dot`, and for that cuda-gdb resumes every warp.
        for line in [34, 28, 29, 30, 31, 32, 33, 15] {
            let key = if line == 15 { Key::F11 } else { Key::F10 };
            window.press(key);
            window.wait_at(&format!("tiled.cu:{line}"));
            let stepped = everyone(window);
            // After a command in the console, the whole GPU is read again.
            window.submit("Debugger command", &format!("print {line}000"));
            window.wait_for(&format!("= {line}000"));
            assert_eq!(stepped, everyone(window));
            assert_ne!(stepped, std::mem::replace(&mut before, stepped.clone()));
            if line == 30 {
                // The rest of the block was let through the barrier, and has not moved since.
                assert_eq!(
                    before[..2],
                    ["tiled.cu:28: 992 threads", "tiled.cu:30: 32 threads"]
                );
            }
        }
    },
    ..TILED
};

/// The rows of "Where is everyone", once nothing more is being read.
fn everyone(window: &mut Window) -> Vec<String> {
    window.wait_for_panels();
    let mut rows = window.texts();
    rows.retain(|text| text.starts_with("tiled.cu:") && text.contains(" threads"));
    println!("seen: {rows:?}");
    rows
}

#[test]
fn the_picture_after_a_recorded_step_equals_one_that_is_read_afresh() {
    STILL.replayed();
}

#[test]
fn registers_are_doubted_after_a_step_that_timed_out() {
    let slow_driver = r#"while IFS= read -r line; do
        case $line in
        '*stopped'*end-stepping*) sleep 5.2 ;;
        '~"API name '*) line='~"single_step_warp 2 6200483 5810937 6590029 12400966\n"' ;;
        esac
        printf '%s\n' "$line"
    done"#;
    let story = Story {
        play: |window| {
            window.wait_for_exactly("index = 0");
            window.press(Key::F10);
            window.wait_for("The driver timed out in a step");
            window.wait_for_exactly("index = 0 (possibly stale)");
            // A kernel has no caller, so nothing runs.
            window.press_with(egui::Modifiers::SHIFT, Key::F11);
            window.wait_for("That was not recorded");
            window.wait_for_exactly("index = 0 (possibly stale)");
        },
        ..STILL
    };
    story.replayed_through(slow_driver, &["-exec-finish"]);
}

mod gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn the_picture_after_a_step_equals_one_that_is_read_afresh() {
        STILL.live();
        let full = Story {
            name: "still-full",
            arguments: &["2048"],
            ..STILL
        };
        full.live();
    }
}
