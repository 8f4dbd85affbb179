//! Attaching to real kernels, and the probe against the runtime's own answers.

use std::process::Command;

use egui::Key;
use serde_json::Value;

use super::inspector::wait_for_property;
use super::{Running, detach, search, unique_program, wait_for_rank};
use crate::support::{build, is_alive, succeed, wait_until, warpscope_binary};
use crate::window;

fn json(subcommand: &str) -> Value {
    let text = succeed(Command::new(warpscope_binary()).args([subcommand, "--json"]));
    serde_json::from_str(&text).unwrap()
}

/// `faults hang`, once its kernel has run for a while: the host thread spins only after the launch.
fn hanging(command: &mut Command) -> Running {
    let process = Running::spawn(command.arg("hang"));
    let own = procfs::process::Process::new(process.pid() as i32).unwrap();
    wait_until("it has spun for a second", || {
        own.stat().unwrap().utime > 100
    });
    process
}

#[test]
#[ignore = "needs a GPU"]
fn the_sleeping_tiled_is_picked_stopped_in_its_kernel_and_left_to_finish() {
    let (folder, program, name) = unique_program("tiled.cu");
    // With its own TMPDIR, which cuda-gdb must be given too.
    let process = Running::start(
        Command::new(program)
            .args(["64", "30"])
            .env("TMPDIR", folder.path()),
    );
    let all = json("processes");
    let listed = all
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["pid"] == process.pid())
        .unwrap();
    println!("{listed}");
    assert_eq!(
        (&listed["cuda"], listed["gpus"].as_array().unwrap().len()),
        (&Value::Bool(true), 1)
    );

    let mut window = window!["--attach", "--break", "tiled.cu:33"];
    search(&mut window, &name, &process);
    window.press(Key::Enter);
    window.wait_for("Stopped: attached");
    window.press(Key::F5);
    window.wait_at("tiled.cu:33");
    window.focus_thread("1,1,0", "5,3,0");
    window.wait_for_exactly("index = 2277");
    detach(&mut window);
    assert_eq!(process.finish(), "done: no error, 0 wrong\n");
}

#[test]
#[ignore = "needs a GPU"]
fn a_hung_kernel_shows_its_spinning_thread_and_outlives_the_detach() {
    let (_folder, program, name) = unique_program("faults.cu");
    let process = hanging(&mut Command::new(program));
    let mut window = window!["--attach", name];
    window.wait_for("Stopped: attached");
    window.focus_thread("3,0,0", "37,0,0");
    window.wait_at("faults.cu:26");
    window.panel("Ranks");
    let words = [
        "in main, calling cudaDeviceSynchronize",
        "handshake: 95 at faults.cu:27",
        "1 at faults.cu:26",
    ];
    println!("{}", wait_for_rank(&mut window, &process, &words));
    // It is marked as possibly stale if the thread was caught inside `clock64`.
    window.wait_for("rank = 325");
    detach(&mut window);
    let own = procfs::process::Process::new(process.pid() as i32).unwrap();
    let before = own.stat().unwrap().utime;
    wait_until("it spins on", || own.stat().unwrap().utime > before + 100);
    assert!(is_alive(process.pid()) && !process.is_traced());
}

#[test]
#[ignore = "needs a GPU"]
fn two_ranks_stop_at_one_kernel_breakpoint() {
    let (_folder, program, name) = unique_program("tiled.cu");
    let ranks = ["0", "1"]
        .map(|rank| Running::start(Command::new(&program).args(["64", "15"]).env("RANK", rank)));
    let mut window = window!["--attach", "--break", "tiled.cu:33"];
    search(&mut window, &name, &ranks[1]);
    window.click("Select all 2 ranks");
    window.click("Attach to 2");
    for rank in &ranks {
        wait_for_rank(&mut window, rank, &["attached", "in main, calling"]);
    }
    window.click("Continue all");
    for rank in &ranks {
        println!(
            "{}",
            wait_for_rank(
                &mut window,
                rank,
                &["breakpoint", "multiply<32>: ", "at tiled.cu:33"]
            )
        );
    }
    window.click("Detach all");
    for rank in ranks {
        wait_for_rank(&mut window, &rank, &["Detached"]);
        assert_eq!(rank.finish(), "done: no error, 0 wrong\n");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_probe_agrees_with_the_runtime_on_every_value() {
    let folder = tempfile::tempdir().unwrap();
    let reference = succeed(&mut Command::new(build("props.cu", folder.path())));
    let report = json("devices");
    let compared = super::commands::compare_with_props(&report["devices"][0], &reference);
    println!("{compared} values agree: {report}");
    let memory = |name: &str| report["devices"][0][name].as_u64().unwrap();
    assert!(memory("freeMemory") > 0 && memory("usedMemory") < memory("totalGlobalMem"));
    println!(
        "{}",
        succeed(Command::new(warpscope_binary()).arg("doctor"))
    );
}

#[test]
#[ignore = "needs a GPU"]
fn occupancy_and_the_programs_struct_agree_with_the_runtime() {
    let folder = tempfile::tempdir().unwrap();
    let program = build("residency.cu", folder.path());
    let reference = succeed(&mut Command::new(&program));
    let mut window = window![
        "--break",
        "residency.cu:38",
        "--break",
        "lean",
        "--break",
        "roomy",
        "--break",
        "hungry",
        program
    ];
    window.wait_for("properties = ");
    let row = window
        .texts()
        .into_iter()
        .find(|text| text.starts_with("properties = "));
    window.right_click(&row.unwrap());
    window.click("Open in Devices");
    let uuid = json("devices")["devices"][0]["uuid"]
        .as_str()
        .unwrap()
        .to_owned();
    wait_for_property(&mut window, "uuid", &format!("{uuid} | {uuid}"));
    window.fill("Search properties", "");
    window.click("Differences only");
    window.harness.step();
    // Every field of the real struct, against the probe's numbered attributes.
    let differing = window
        .texts()
        .into_iter()
        .filter(|text| text.contains(" | ") && !text.contains("not reported | "));
    assert_eq!(Vec::from_iter(differing), [""; 0]);

    for (line, stop) in reference.lines().zip([5, 11, 17]) {
        let (kernel, blocks) = (
            line.split(' ').next().unwrap(),
            line.rsplit('=').next().unwrap(),
        );
        window.press(Key::F5);
        window.wait_at(&format!("residency.cu:{stop}"));
        window.panel("Devices");
        window.wait_for(&format!("Kernel {kernel}: Occupancy"));
        assert!(
            window.shows(&format!("occupancy = {blocks} block")),
            "{line}: {:?}",
            window.texts()
        );
        assert!(!window.shows("Occupancy at most"));
    }
}
