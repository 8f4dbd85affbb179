//! Execution on a GPU: live with `--ignored`, and from recorded conversations everywhere.

use egui::{Key, Modifiers};
use tempfile::TempDir;

use crate::story::{Story, log, see};
use crate::support::{build, marked};

pub const TILED: Story = Story {
    name: "tiled",
    source: "tiled.cu",
    breakpoints: &["tiled.cu:54", "tiled.cu:33"],
    arguments: &["64"],
    play: |window| {
        let thread = "block (1,1,0) thread (5,3,0)";
        see(window, "tiled.cu:54  ·  host thread 1");
        see(window, "Breakpoint tiled.cu:33: pending");
        see(window, "cuda-gdb 1");
        window.wait_for_exactly("n = 64");
        window.press(Key::F5);
        see(window, "tiled.cu:33  ·  block");
        see(window, "Breakpoint tiled.cu:33: bound");
        window.focus_thread("1,1,0", "5,3,0");
        window.wait_for_exactly("index = 2277");
        see(window, "index = 2277");
        window.wait_for("(next)");
        window.screenshot("tiled");
        window.press(Key::F11);
        see(window, &format!("tiled.cu:15  ·  {thread}"));
        window.wait_for_exactly("stride = 32");
        window.press_with(Modifiers::SHIFT, Key::F11);
        see(window, &format!("tiled.cu:33  ·  {thread}"));
        window.wait_for_exactly("index = 2277");
        window.press(Key::F10);
        see(window, &format!("tiled.cu:34  ·  {thread}"));
        window.menu("Breakpoints", "Remove All Breakpoints");
        window.press(Key::F5);
        see(window, "Exited with status 0");
    },
};

const CONDITION: Story = Story {
    name: "condition",
    source: "tiled.cu",
    breakpoints: &["tiled.cu:36"],
    arguments: &["64"],
    play: |window| {
        // Each is set while no program runs, which cuda-gdb 13.0 would drop in silence.
        for condition in [
            "blockIdx.x == 1 && index == 2277",
            "blockIdx.x == 1 && blockIdx.y == 1 && threadIdx.x == 5 && threadIdx.y == 3",
        ] {
            window.wait_at("tiled.cu:36");
            window.click("Stop");
            window.wait_for_exactly("Ended");
            window.edit_breakpoint("tiled.cu:36", "Condition", condition);
            window.press(Key::F5);
            see(window, "tiled.cu:36  ·  block (1,1,0) thread (5,3,0)");
            window.wait_for_exactly("index = 2277");
        }
    },
};

const PINNED: Story = Story {
    name: "pinned",
    source: "branches.cu",
    breakpoints: &["main", "branches.cu:11"],
    arguments: &[],
    play: |window| {
        // Thread 99 takes the even branch in turns 1 and 3, in a partial warp.
        window.wait_for("Stopped: breakpoint");
        window.edit_breakpoint(
            "branches.cu:11",
            "Condition",
            "blockIdx.x == 599 && threadIdx.x == 99",
        );
        for (turn, sum) in [("turn = 1", "sum = 1"), ("turn = 3", "sum = 12")] {
            window.press(Key::F5);
            see(window, "branches.cu:11  ·  block (599,0,0) thread (99,0,0)");
            window.wait_for_exactly(turn);
            window.wait_for_exactly(sum);
        }
        window.press(Key::F5);
        see(window, "Exited with status 0");
    },
};

const API_ERROR: Story = Story {
    name: "api",
    source: "faults.cu",
    breakpoints: &["main"],
    arguments: &["api"],
    play: |window| {
        window.wait_for("Stopped: breakpoint");
        window.click("CUDA API errors");
        window.press(Key::F5);
        see(window, "cudaErrorInvalid");
        see(window, "faults.cu:52  ·  host thread 1");
    },
};

const HANG: Story = Story {
    name: "hang",
    source: "faults.cu",
    breakpoints: &["main"],
    arguments: &["hang"],
    play: |window| {
        window.wait_for("Stopped: breakpoint");
        window.click("Every kernel launch");
        window.press(Key::F5);
        see(window, "Stopped: kernel launch");
        window.press(Key::F5);
        window.wait_for_exactly("Running");
        window.press(Key::F6);
        see(window, "Stopped: paused");
        window.focus_thread("3,0,0", "37,0,0");
        window.wait_for("rank = 325");
        window.click("Thread 1");
        see(window, "faults.cu:54  ·  host thread 1");
        window.wait_for("\"hang\"");
        window.click("Kernel handshake");
        window.wait_for("  ·  block (");
    },
};

#[test]
#[ignore = "needs a GPU"]
fn stops_on_the_host_then_in_the_kernel_and_steps_stay_on_their_thread() {
    see(&mut TILED.live().1, "0 wrong");
}

#[test]
#[ignore = "needs a GPU"]
fn a_condition_set_before_the_run_is_hit() {
    CONDITION.live();
}

#[test]
#[ignore = "needs a GPU"]
fn a_pinned_breakpoint_stops_for_each_arrival_of_its_thread_and_no_other() {
    assert_eq!(marked("branches.cu", "even"), "branches.cu:11");
    see(&mut PINNED.live().1, "last 22");
}

#[test]
#[ignore = "needs a GPU"]
fn an_api_error_shows_the_users_call() {
    API_ERROR.live();
}

#[test]
#[ignore = "needs a GPU"]
fn a_launch_and_a_pause_stop_in_the_kernel() {
    HANG.live();
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_takes_edits_while_it_runs_and_a_changed_value_counts() {
    let (_folder, mut window) = HANG.live();
    window.press(Key::F5);
    window.wait_for_exactly("Running");
    window.click("New Function or Kernel Breakpoint");
    window.submit("Name", "cudaGetErrorName");
    window.wait_for("Breakpoint cudaGetErrorName: bound");
    window.wait_for_exactly("Running");
    window.press(Key::F6);
    window.focus_thread("3,0,0", "0,0,0");
    window.watch("*flag", "0");
    window.right_click("*flag = 0");
    window.click("Set Value…");
    window.submit("New value", "1");
    window.wait_for_exactly("*flag = 1");
    window.press(Key::F5);
    see(&mut window, "faults.cu:55  ·  host thread 1");
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_logs_refuses_a_bad_condition_and_ends_a_step_with_its_thread() {
    let story = Story {
        name: "log",
        breakpoints: &[
            "main",
            "multiply",
            "tiled.cu:33",
            "tiled.cu:34",
            "tiled.cu:36",
        ],
        play: |window| window.wait_for("Stopped: breakpoint"),
        ..TILED
    };
    let (_folder, mut window) = story.live();
    window.edit_breakpoint("tiled.cu:33", "Condition", "nothing == 1");
    for place in ["tiled.cu:34", "tiled.cu:36"] {
        window.edit_breakpoint(
            place,
            "Condition",
            "blockIdx.x == 1 && blockIdx.y == 1 && threadIdx.x == 5 && threadIdx.y == 3",
        );
    }
    window.edit_breakpoint("tiled.cu:34", "Log message", "index {index} start {start}");
    window.press(Key::F5);
    see(&mut window, "tiled.cu:25  ·  block");
    see(&mut window, "Breakpoint tiled.cu:33: refused");
    window.panel("Console");
    window.press(Key::F5);
    window.wait_at("tiled.cu:36");
    for start in [0, 32] {
        see(
            &mut window,
            &format!("[block (1,1,0) thread (5,3,0)] index 2277 start {start}"),
        );
    }
    window.screenshot("log");
    window.menu("Breakpoints", "Remove All Breakpoints");
    window.press(Key::F10);
    window.wait_at("tiled.cu:37");
    window.press(Key::F10);
    see(&mut window, "The step ended block");
}

#[test]
#[ignore = "needs a GPU"]
fn device_memory_seen_from_the_host_is_never_zeros() {
    let folder = TempDir::new().unwrap();
    let program = build("spaces.cu", folder.path());
    let log = log("spaces", &folder);
    let mut window = crate::window![
        "--log-file",
        log,
        "-b",
        "cudaLaunchKernel",
        "-b",
        "peek",
        program
    ];
    window.harness.set_size(egui::vec2(1440.0, 1400.0));
    window.wait_for("Stopped: breakpoint");
    window.wait_for(" main spaces.cu:");
    let main = window
        .texts()
        .into_iter()
        .find(|text| text.contains(" main spaces.cu:"));
    window.click(&main.unwrap());
    window.wait_for("Expand plain = 0x");
    let arrow = window
        .texts()
        .into_iter()
        .find(|text| text.starts_with("Expand plain = 0x"));
    window.click(&arrow.unwrap());
    window.wait_for(" = 300");
    window.watch("plain[2]", "302");
    window.watch("plain[1]@2", "{301, 302}");
    window.watch("managed[3] + plain[0]", "703");
    window.submit("Add a watch", "table[1]");
    see(&mut window, "table lives on the GPU");
    window.panel("Console");
    window.submit("Debugger command", "print plain[2]");
    see(&mut window, "Cannot access memory");
    window.press(Key::F5);
    window.wait_for("  ·  block (");
    window.wait_for("table[1] = 101");
}

#[test]
#[ignore = "needs a GPU"]
fn the_demo_offers_a_live_sample() {
    let mut window = crate::window!["--demo"];
    window.click("Run the live sample");
    see(&mut window, "tiled.cu:33  ·  block");
}

#[test]
fn recorded_steps_stay_on_their_thread() {
    TILED.replayed();
}

#[test]
fn a_recorded_pinned_breakpoint_stops_for_its_thread_only() {
    PINNED.replayed();
}

#[test]
fn a_recorded_api_error_shows_the_users_call() {
    API_ERROR.replayed();
}

#[test]
fn a_recorded_launch_and_pause_stop_in_the_kernel() {
    HANG.replayed();
}
