//! The picker, the inspector and the doctor on a machine that is reached over SSH.

use std::process::Command;

use super::inspector::{open_report, wait_for_property};
use super::{Running, detach, fake_library, search, unique_program};
use crate::remote::sshd::{HOST, Sshd};
use crate::support::{Window, cuda_gdb};

fn open(sshd: &Sshd, arguments: &[&str]) -> Window {
    let config = sshd.path("ssh_config");
    let login = ["--ssh", HOST, "--ssh-config", config.to_str().unwrap()];
    Window::open(&[&login, arguments].concat())
}

#[test]
fn a_process_is_picked_there() {
    let (Some(sshd), Some(debugger)) = (Sshd::start(), cuda_gdb()) else {
        return;
    };
    let (_folder, program, name) = unique_program("rank.c");
    let process = Running::rank(Command::new(program).env("RANK", "4"));
    let mut window = open(
        &sshd,
        &["--debugger", debugger.to_str().unwrap(), "--attach"],
    );
    search(&mut window, &name, &process);
    window.press(egui::Key::Enter);
    window.wait_at("rank.c:21");
    window.panel("Ranks");
    window.wait_for(&format!("Rank 4: {name} ({} on {HOST})", process.pid()));
    detach(&mut window);
    assert_eq!(process.finish(), "0 steps\n");
}

#[test]
fn its_devices_are_read_and_saved_and_its_debuggers_are_found() {
    let Some(sshd) = Sshd::start() else { return };
    let folder = tempfile::tempdir().unwrap();
    fake_library(folder.path(), "libcuda.so.1");
    let path = format!("/usr/bin:/bin LD_LIBRARY_PATH={}", folder.path().display());
    sshd.configure_server("", &path);
    let mut window = open(&sshd, &[]);
    window.panel("Devices");
    window.click("Show Device 1");
    wait_for_property(&mut window, "multiProcessorCount", "160 SMs | 161 SMs");

    let [notes, report] = ["notes.txt", "report.json"].map(|name| folder.path().join(name));
    std::fs::write(&notes, "mine").unwrap();
    for (path, answer) in [(&notes, "is not a device report"), (&report, "Saved ")] {
        window.click("Save report");
        window.submit("Report file", path.to_str().unwrap());
        window.wait_for(answer);
    }
    assert_eq!(std::fs::read_to_string(notes).unwrap(), "mine");
    open_report(&mut window, &report);
    wait_for_property(
        &mut window,
        "multiProcessorCount",
        "160 SMs | 161 SMs | 160 SMs",
    );

    window.panel("Doctor");
    window.wait_for("Device 1, Test GPU 1");
}
