//! Picking, attaching and detaching, on real host processes.

use std::process::Command;

use egui::{Key, Modifiers};

use super::{
    Running, SEARCH, detach, fake_driver, screenshots, search, unique_program, wait_for_rank,
};
use crate::support::{is_alive, wait_until};
use crate::window;

#[test]
fn a_picked_process_stops_at_a_breakpoint_and_runs_on_after_the_detach() {
    let (_folder, program, name) = unique_program("rank.c");
    let mut process = Running::rank(&mut Command::new(program));
    let mut window = window!["--attach", "--break", "rank.c:7"];
    search(&mut window, &name, &process);
    window.press(Key::Enter);
    window.wait_at("rank.c:21");
    process.step();
    window.press(Key::F5);
    window.wait_at("rank.c:7");
    detach(&mut window);
    // A breakpoint left in its code would now kill it.
    process.step();
    assert_eq!(process.finish(), "2 steps\n");
}

#[test]
fn closing_the_window_detaches_from_a_running_process() {
    let (_folder, program, _) = unique_program("rank.c");
    let mut process = Running::rank(&mut Command::new(program));
    let pid = process.pid().to_string();
    let mut window = window!["--attach", pid, "--break", "rank.c:7"];
    window.wait_at("rank.c:21");
    window.press(Key::F5);
    window.wait_for_exactly("Running");
    drop(window);
    assert!(!process.is_traced());
    process.step();
    assert_eq!(process.finish(), "1 steps\n");
}

#[test]
fn a_name_is_waited_for_until_its_process_starts() {
    let (_folder, program, name) = unique_program("rank.c");
    let mut window = window!["--attach", name];
    window.wait_for(&format!("Waiting for \"{name}\""));
    screenshots(&mut window, "picker-waiting");
    let process = Running::spawn(&mut Command::new(program));
    window.wait_for("Stopped: attached");
    assert!(process.is_traced());
}

#[test]
fn a_name_that_two_processes_have_is_left_to_the_user_who_can_wait_for_a_third() {
    let (_folder, program, name) = unique_program("rank.c");
    let start = || Running::rank(&mut Command::new(&program));
    let (first, second) = (start(), start());
    let mut window = window!["--attach", name];
    for process in [&first, &second] {
        window.wait_for(&format!("Process {} {name}", process.pid()));
    }
    window.click("Wait for this name");
    window.wait_for("Waiting for");
    let third = Running::spawn(&mut Command::new(&program));
    window.wait_for("Stopped: attached");
    assert_eq!(
        [first, second, third].map(|it| it.is_traced()),
        [false, false, true]
    );
}

#[test]
fn the_list_sorts_refreshes_and_follows_the_keyboard() {
    let (_folder, program, name) = unique_program("rank.c");
    let start = |rank: &str| Running::rank(Command::new(&program).env("RANK", rank));
    let (high, low) = (start("10"), start("9"));
    let mut window = window!["--attach"];
    search(&mut window, &name, &low);
    let late = start("2");
    window.wait_for(&format!("Process {} {name}", late.pid()));
    window.click("Sort by Rank");
    window.wait_until("the order of ranks", |window| {
        let rows = window
            .texts()
            .into_iter()
            .filter(|text| text.starts_with("Process "));
        rows.eq([&late, &low, &high].map(|it| format!("Process {} {name}", it.pid())))
    });
    window.press(Key::PageUp);
    window.press(Key::ArrowDown);
    window.press_with(Modifiers::SHIFT, Key::ArrowDown);
    window.press_with(Modifiers::COMMAND, Key::Space);
    window.press(Key::Enter);
    window.wait_for("Stopped: attached");
    assert_eq!(
        [late, low, high].map(|it| it.is_traced()),
        [false, true, false]
    );
}

#[test]
fn an_attach_configuration_without_a_process_opens_the_picker() {
    let (folder, program, name) = unique_program("rank.c");
    let process = Running::rank(&mut Command::new(program));
    std::fs::create_dir(folder.path().join(".vscode")).unwrap();
    let launch =
        r#"{"configurations": [{"name": "Attach", "type": "cuda-gdb", "request": "attach"}]}"#;
    std::fs::write(folder.path().join(".vscode/launch.json"), launch).unwrap();
    let mut window = window![folder.path(), "--config", "Attach"];
    search(&mut window, &name, &process);
    window.press(Key::Enter);
    window.wait_at("rank.c:21");
    // The next start picks again: the process is seldom the same.
    detach(&mut window);
    window.press(Key::F5);
    search(&mut window, &name, &process);
}

#[test]
fn a_refusal_names_its_cause_and_harms_nobody() {
    let (_folder, program, _) = unique_program("rank.c");
    let process = Running::rank(&mut Command::new(&program));
    let pid = process.pid().to_string();
    let mut first = window!["--attach", pid];
    first.wait_at("rank.c:21");
    let mut second = window!["--attach", pid];
    second.wait_for("is already traced by");
    detach(&mut first);
    second.click("Start again");
    second.wait_at("rank.c:21");
    detach(&mut second);

    // Not yet waited for, so its pid cannot pass to a stranger.
    let mut process = process;
    process.child.kill().unwrap();
    wait_until("it has ended", || !is_alive(process.pid()));
    window!["--attach", pid].wait_for(&format!("Process {pid} is gone."));
}

#[test]
fn the_debugger_gets_the_processs_own_tmpdir() {
    let (folder, program, _) = unique_program("rank.c");
    let process = Running::rank(Command::new(program).env("TMPDIR", folder.path()));
    let mut window = window!["--attach", process.pid().to_string()];
    window.wait_at("rank.c:21");
    let debugger = procfs::process::Process::new(process.status().tracerpid).unwrap();
    assert_eq!(
        debugger.environ().unwrap()[std::ffi::OsStr::new("TMPDIR")],
        folder.path()
    );
}

#[test]
fn the_ranks_of_a_job_share_breakpoints_and_fail_apart() {
    let (_folder, program, name) = unique_program("rank.c");
    let driver = fake_driver();
    let mut ranks = [0, 1, 2].map(|rank| {
        let mut command = Command::new(&program);
        command.env("RANK", rank.to_string()).env("WORLD_SIZE", "3");
        command.env("LD_PRELOAD", driver.path().join("libcuda.so.1"));
        Running::rank(command.args((rank == 2).then_some("straggle")))
    });
    let mut window = window!["--attach", "--break", "rank.c:7"];
    search(&mut window, &name, &ranks[2]);
    window.click("Select all 3 ranks");
    window.fill(SEARCH, "");
    screenshots(&mut window, "picker");
    window.click("Attach to 3");
    wait_for_rank(
        &mut window,
        &ranks[2],
        &["Rank 2", "rank.c:11 in straggle", "unlike most"],
    );
    for rank in &ranks[..2] {
        let row = wait_for_rank(&mut window, rank, &["rank.c:21 in main"]);
        assert!(!row.contains("unlike most"), "{row}");
    }
    screenshots(&mut window, "ranks");

    for (button, state) in [
        ("Continue all", "Running"),
        ("Pause all", "paused"),
        ("Continue all", "Running"),
    ] {
        window.click(button);
        ranks
            .iter()
            .for_each(|rank| drop(wait_for_rank(&mut window, rank, &[state])));
    }
    let [mut first, mut second, third] = ranks;
    let debugger = rustix::process::Pid::from_raw(third.status().tracerpid).unwrap();
    rustix::process::kill_process(debugger, rustix::process::Signal::KILL).unwrap();
    wait_for_rank(&mut window, &third, &["SIGKILL"]);
    for (rank, process) in [&mut first, &mut second].into_iter().enumerate() {
        process.step();
        let row = wait_for_rank(
            &mut window,
            process,
            &["breakpoint", "rank.c:7 in step", "no kernel"],
        );
        window.click(&row);
        window.wait_for_exactly(&format!("rank = {rank}"));
    }
    window.click("Detach all");
    ranks = [first, second, third];
    for rank in ranks.into_iter().take(2) {
        wait_for_rank(&mut window, &rank, &["Detached"]);
        assert_eq!(rank.finish(), "1 steps\n");
    }
}
