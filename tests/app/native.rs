//! The real binary in a real window, under Xvfb.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::execution::{at, steps};
use crate::support::{cuda_gdb, is_alive, succeed, tool, wait_until, warpscope_binary};

/// Ends its process when dropped.
pub struct Running(Child);

impl Running {
    pub fn pid(&self) -> u32 {
        self.0.id()
    }

    pub fn signal(&self, signal: Signal) {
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

pub fn descendants(parent: u32) -> Vec<u32> {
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

/// A display of its own, for the real binary.
pub struct Screen {
    _server: Running,
    display: String,
    xdotool: PathBuf,
    debugger: PathBuf,
}

impl Screen {
    pub fn start() -> Option<Self> {
        let (xvfb, xdotool, debugger) = (tool("Xvfb")?, tool("xdotool")?, cuda_gdb()?);
        let mut server = Command::new(xvfb);
        server.args("-displayfd 1 -noreset -nolisten tcp -screen 0 1440x900x24".split(' '));
        let mut server = Running(server.stdout(Stdio::piped()).spawn().unwrap());
        let mut number = String::new();
        let mut output = BufReader::new(server.0.stdout.take().unwrap());
        output.read_line(&mut number).unwrap();
        Some(Self {
            _server: server,
            display: format!(":{}", number.trim()),
            xdotool,
            debugger,
        })
    }

    /// `warpscope`, with its state and temporary files in `folder`.
    pub fn app(&self, folder: &Path) -> Command {
        let mut app = Command::new(warpscope_binary());
        app.env("XDG_STATE_HOME", folder).env("TMPDIR", folder);
        app.arg("--debugger").arg(&self.debugger);
        app
    }

    pub fn open(&self, app: &mut Command) -> Running {
        app.env("DISPLAY", &self.display)
            .env_remove("WAYLAND_DISPLAY");
        Running(app.spawn().unwrap())
    }

    fn xdotool(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.xdotool);
        command.env("DISPLAY", &self.display).args(arguments);
        command
    }

    /// Waits for the window whose title begins with a line or a session's name. Returns its id.
    pub fn window(&self, title: &str) -> String {
        let mut search = self.xdotool(&["search", "--name", &format!("^{title} - ")]);
        let mut id = Vec::new();
        wait_until(&format!("the title names {title}"), || {
            id = search.output().unwrap().stdout;
            !id.is_empty()
        });
        String::from_utf8(id).unwrap().trim().to_owned()
    }

    pub fn press(&self, window: &str, keys: &str) {
        succeed(&mut self.xdotool(&["windowfocus", "--sync", window]));
        succeed(&mut self.xdotool(&["key", keys]));
    }
}

#[test]
fn the_window_steps_by_keyboard_and_leaves_nothing_behind_however_it_ends() {
    let Some(screen) = Screen::start() else {
        return;
    };
    for signal in [Signal::TERM, Signal::KILL] {
        let (folder, program) = steps();
        let mut app = screen.app(folder.path());
        let mut app = screen.open(app.args(["-b", &at("loop")]).arg(program));
        screen.press(&screen.window(&at("loop")), "F10");
        screen.window(&at("after"));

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
