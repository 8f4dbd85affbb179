//! How many round trips a step over SSH costs, through the real window, sshd and cuda-gdb.
//!
//! A step is timed from its key to the last byte that arrives for it, with and without added
//! delay. The difference, over the delay, is the number of round trips.
#![allow(clippy::unwrap_used, dead_code, unused_imports)] // It shares the tests' helpers.

#[path = "../tests/app/remote/sshd.rs"]
mod sshd;
#[path = "../tests/app/support/mod.rs"]
mod support;

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;
use sshd::{HOST, Sshd};
use support::{Window, build, cuda_gdb};

const ROUND_TRIP: Duration = Duration::from_millis(50);
/// With nothing more for this long, every panel has had its answers.
const QUIET: Duration = Duration::from_millis(600);
const STEPS: usize = 15;

fn main() {
    let (Some(debugger), Some(sshd)) = (cuda_gdb(), Sshd::start()) else {
        return;
    };
    // No heartbeat may pass for an answer.
    sshd.configure_client("IdentityFile {}/key\nServerAliveInterval 3600");
    let project = tempfile::tempdir().unwrap();
    let (folder, config) = (project.path(), sshd.path("ssh_config"));
    let server = debugger.with_file_name("cuda-gdbserver");
    let common = json!({"request": "launch", "debuggerPath": debugger});
    let configuration = |mut keys: serde_json::Value| {
        let all = keys.as_object_mut().unwrap();
        all.extend(common.as_object().unwrap().clone());
        all.insert("program".into(), json!(folder.join("far_loop")));
        keys
    };
    let file = json!({"configurations": [
        configuration(json!({"name": "ssh", "type": "cuda-gdb"})),
        configuration(json!({
            "name": "server", "type": "cuda-gdbserver", "server": server, "sysroot": "/",
            "target": {"host": HOST},
            "autostart": {"mode": "linux-remote-upload", "sshConfigFile": config},
        })),
    ]});
    build("far_loop.c", folder);
    std::fs::create_dir(folder.join(".vscode")).unwrap();
    std::fs::write(folder.join(".vscode/launch.json"), file.to_string()).unwrap();

    println!("median of {STEPS} steps   no delay   {ROUND_TRIP:?} added   further round trips");
    let ssh = ["--ssh", HOST, "--ssh-config", config.to_str().unwrap()];
    measure(&sshd, folder, "ssh", &ssh);
    measure(&sshd, folder, "server", &[]);
}

fn measure(sshd: &Sshd, folder: &Path, name: &str, more: &[&str]) {
    sshd.add_round_trip(Duration::ZERO);
    let folder = folder.to_str().unwrap();
    let arguments = ["--break", "far_loop.c:12", "--config", name, folder];
    let mut window = Window::open(&[more, &arguments].concat());
    window.wait_at("far_loop.c:12");
    window.wait_for_exactly("total = 0");
    window.click("Remove All Breakpoints");
    step(sshd, &mut window);

    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..STEPS {
        for (delay, times) in [Duration::ZERO, ROUND_TRIP].into_iter().zip(&mut times) {
            sshd.add_round_trip(delay);
            times.push(step(sshd, &mut window));
        }
    }
    let [near, far] = times.map(|mut times| {
        times.sort();
        times[STEPS / 2]
    });
    // At best, one round trip carries the step there and the stop back.
    let round_trips = far.saturating_sub(near).div_duration_f64(ROUND_TRIP) - 1.0;
    println!(
        "{name:<18} {:>7} ms {:>9} ms {round_trips:>21.1}",
        near.as_millis(),
        far.as_millis()
    );
}

fn step(sshd: &Sshd, window: &mut Window) -> Duration {
    let start = Instant::now();
    window.press(egui::Key::F10);
    while sshd.last_heard() < start || sshd.last_heard().elapsed() < QUIET {
        assert!(start.elapsed() < support::PATIENCE, "the step never ended");
        match window.harness.ctx.has_requested_repaint() {
            true => window.harness.step(),
            false => std::thread::sleep(Duration::from_micros(200)),
        }
    }
    assert!(window.shows("Stopped") && window.shows("total = "));
    sshd.last_heard() - start
}
