//! The real binary in a real window, under Xvfb.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::execution::{at, steps};
use crate::support::{cuda_gdb, is_alive, succeed, tool, wait_until, warpscope_binary};

/// Ends its process when dropped.
struct Running(Child);

impl Running {
    fn signal(&self, signal: Signal) {
        let _ = kill_process(Pid::from_child(&self.0), signal);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            self.signal(Signal::TERM);
            let _ = self.0.wait();
        }
    }
}

fn descendants(parent: u32) -> Vec<u32> {
    let all = procfs::process::all_processes()
        .unwrap()
        .filter_map(|it| it.ok()?.stat().ok());
    let children = all
        .filter(|stat| stat.ppid as u32 == parent)
        .map(|stat| stat.pid as u32);
    children
        .flat_map(|child| [vec![child], descendants(child)].concat())
        .collect()
}

#[test]
fn the_window_steps_by_keyboard_and_leaves_nothing_behind_however_it_ends() {
    let (Some(xvfb), Some(xdotool), Some(debugger)) = (tool("Xvfb"), tool("xdotool"), cuda_gdb())
    else {
        return;
    };
    let mut server = Command::new(xvfb);
    server.args([
        "-displayfd",
        "1",
        "-noreset",
        "-nolisten",
        "tcp",
        "-screen",
        "0",
        "1440x900x24",
    ]);
    let mut server = Running(server.stdout(Stdio::piped()).spawn().unwrap());
    let mut number = String::new();
    BufReader::new(server.0.stdout.take().unwrap())
        .read_line(&mut number)
        .unwrap();
    let display = format!(":{}", number.trim());
    let x = |arguments: &[&str]| {
        let mut command = Command::new(&xdotool);
        command.env("DISPLAY", &display).args(arguments);
        command
    };
    let window_at = |line: &str| {
        let mut id = Vec::new();
        wait_until(&format!("the title names {line}"), || {
            id = x(&["search", "--name", &format!("^{line} - ")])
                .output()
                .unwrap()
                .stdout;
            !id.is_empty()
        });
        String::from_utf8(id).unwrap().trim().to_owned()
    };

    for signal in [Signal::TERM, Signal::KILL] {
        let (folder, program) = steps();
        let mut app = Command::new(warpscope_binary());
        app.env("DISPLAY", &display).env_remove("WAYLAND_DISPLAY");
        app.env("XDG_STATE_HOME", folder.path())
            .env("TMPDIR", folder.path());
        app.arg("--debugger")
            .arg(&debugger)
            .args(["-b", &at("loop")])
            .arg(program);
        let mut app = Running(app.spawn().unwrap());
        let id = window_at(&at("loop"));
        succeed(&mut x(&["windowfocus", "--sync", &id]));
        succeed(&mut x(&["key", "F10"]));
        window_at(&at("after"));

        let started = descendants(app.0.id());
        assert!(started.len() >= 2, "a debugger and a program: {started:?}");
        app.signal(signal);
        assert_eq!(app.0.wait().unwrap().success(), signal == Signal::TERM);
        wait_until("all is gone", || !started.iter().any(|&pid| is_alive(pid)));
    }
}

#[test]
fn without_a_display_the_error_points_to_the_subcommands() {
    let mut app = Command::new(warpscope_binary());
    let output = app
        .env_remove("DISPLAY")
        .env_remove("WAYLAND_DISPLAY")
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("subcommands need no display"));
}
