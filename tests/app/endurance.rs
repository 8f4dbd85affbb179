//! Long work, floods of output, and an app that is killed while it holds somebody's process.

use std::process::Command;

use egui::{Event, Key, Modifiers};
use procfs::process::Process;
use rustix::process::Signal;

use crate::attach::{self, unique_program};
use crate::native::{Screen, descendants};
use crate::support::{build, is_alive, marked, wait_until};
use crate::window;

#[test]
fn f10_held_for_500_steps_never_falls_behind() {
    let folder = tempfile::tempdir().unwrap();
    let (program, count) = (
        build("endless.c", folder.path()),
        folder.path().join("count"),
    );
    let turns = || {
        let bytes = std::fs::read(&count).unwrap();
        bytes.try_into().map_or(0, i32::from_ne_bytes)
    };
    let mut window = window!["-b", marked("endless.c", "turn"), program, "--", count];
    window.wait_for_exactly("turn = 0");
    let f10 = |pressed| Event::Key {
        key: Key::F10,
        physical_key: None,
        pressed,
        repeat: false,
        modifiers: Modifiers::NONE,
    };
    // Two steps make a turn. egui takes a press without a release for a repeat.
    for turn in 1..=250 {
        wait_until("the next turn", || {
            window.harness.event(f10(true));
            window.harness.step();
            turns() >= turn
        });
    }
    window.harness.event(f10(false));
    // No backlog of presses plays out after the release, and the value shown is the program's.
    window.wait_until("the last step", |it| {
        it.shows("Stopped: ") && it.has(&format!("turn = {}", turns()))
    });
    assert!(turns() <= 252, "{}", turns());
    window.press_with(Modifiers::SHIFT, Key::F5);
    window.wait_for_exactly("Ended");
}

/// `WARPSCOPE_FLOOD_MIB=1024` makes it the full gigabyte.
#[test]
fn a_flood_of_output_takes_no_more_memory_and_can_be_stopped() {
    let Some(screen) = Screen::start() else {
        return;
    };
    let mebibytes = std::env::var("WARPSCOPE_FLOOD_MIB").map_or(12, |it| it.parse().unwrap());
    let folder = tempfile::tempdir().unwrap();
    let mut app = screen.app(folder.path());
    let app = screen.open(app.arg(build("endless.c", folder.path())).arg("flood"));
    let is_it = |it: &Process| it.stat().is_ok_and(|stat| stat.comm == "endless");
    let mut program = None;
    wait_until("the program runs", || {
        let all = descendants(app.pid()).into_iter();
        program = all
            .filter_map(|pid| Process::new(pid as i32).ok())
            .find(is_it);
        program.is_some()
    });
    let program = program.unwrap();
    let window = screen.window("endless");
    let peak_kib_after = |mebibytes: u64| {
        for done in 1..=mebibytes {
            wait_until("more output", || program.io().unwrap().wchar >= done << 20);
        }
        let status = Process::new(app.pid() as i32).unwrap().status();
        status.unwrap().vmhwm.unwrap()
    };
    // By the first figure the scrollback is full.
    let (early, late) = (peak_kib_after(4), peak_kib_after(mebibytes));
    println!("peak memory: {early} KiB after 4 MiB, {late} KiB after {mebibytes} MiB");
    // The kernel's count is approximate, so the later peak can be the lower one.
    assert!(late < early + (6 << 10));
    screen.press(&window, "shift+F5");
    wait_until("it has ended", || !is_alive(program.pid as u32));
    assert!(is_alive(app.pid()));
}

#[test]
fn an_attached_process_outlives_the_app_and_its_breakpoints() {
    let Some(screen) = Screen::start() else {
        return;
    };
    let (folder, program, _) = unique_program("rank.c");
    for signal in [Signal::TERM, Signal::KILL] {
        for is_running in [true, false] {
            let mut process = attach::Running::rank(&mut Command::new(&program));
            let mut app = screen.app(folder.path());
            let pid = process.pid().to_string();
            let app = screen.open(app.args(["-b", "rank.c:7", "--attach", &pid]));
            let window = screen.window("rank.c:21");
            if is_running {
                screen.press(&window, "F5");
                wait_until("it runs", || process.status().state.starts_with('S'));
            }
            let started = descendants(app.pid());
            app.signal(signal);
            wait_until("the app and its debugger are gone", || {
                !is_alive(app.pid()) && !started.iter().any(|&pid| is_alive(pid))
            });
            // A breakpoint left in its code would now kill it.
            process.step();
            assert_eq!(process.finish(), "1 steps\n", "{signal:?} {is_running}");
        }
    }
}
