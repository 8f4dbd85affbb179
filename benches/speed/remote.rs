//! How many round trips a step over SSH costs, through the real window, sshd and cuda-gdb.
//!
//! A step is timed from its key to the last byte that arrives for it, with and without added
//! delay. The difference, over the delay, is the number of round trips.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::Outcome;
use crate::report::{Report, rounds};
use crate::samples::Samples;
use crate::sshd::{HOST, Sshd};
use crate::support::{PATIENCE, Window, build};

const ROUND_TRIP: Duration = Duration::from_millis(50);
/// With nothing more for this long, every panel has had its answers.
const QUIET: Duration = Duration::from_millis(600);
const STEPS_IN_A_ROUND: usize = 3;

pub fn steps(samples: &Samples, report: &mut Report) -> Outcome {
    let debugger = samples.debugger()?;
    let sshd = Sshd::start().ok_or("it needs ssh and sshd")?;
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

    let ssh = ["--ssh", HOST, "--ssh-config", config.to_str().unwrap()];
    for (name, more) in [("ssh", &ssh[..]), ("server", &[])] {
        let round_trips = measure(&sshd, folder, name, more);
        let what = format!("round trips after a step's stop, by {name}");
        report.amount(&what, &round_trips, &[], Some(3.0));
    }
    Ok(())
}

fn measure(sshd: &Sshd, folder: &Path, name: &str, more: &[&str]) -> Vec<f64> {
    sshd.add_round_trip(Duration::ZERO);
    let folder = folder.to_str().unwrap();
    let arguments = ["--break", "far_loop.c:12", "--config", name, folder];
    let mut window = Window::open(&[more, &arguments].concat());
    window.wait_at("far_loop.c:12");
    window.wait_for_exactly("total = 0");
    window.click("Remove All Breakpoints");
    step(sshd, &mut window);

    let pair = |_| {
        let [near, far] = [Duration::ZERO, ROUND_TRIP].map(|delay| {
            sshd.add_round_trip(delay);
            step(sshd, &mut window)
        });
        // At best, one round trip carries the step there and the stop back.
        far.saturating_sub(near).div_duration_f64(ROUND_TRIP) - 1.0
    };
    (0..STEPS_IN_A_ROUND * rounds()).map(pair).collect()
}

fn step(sshd: &Sshd, window: &mut Window) -> Duration {
    let start = Instant::now();
    window.press(egui::Key::F10);
    while sshd.last_heard() < start || sshd.last_heard().elapsed() < QUIET {
        assert!(start.elapsed() < PATIENCE, "the step never ended");
        match window.harness.ctx.has_requested_repaint() {
            true => window.harness.step(),
            false => std::thread::sleep(Duration::from_micros(200)),
        }
    }
    assert!(window.shows("Stopped") && window.shows("total = "));
    sshd.last_heard() - start
}
