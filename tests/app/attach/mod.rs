//! Attaching, the device inspector and the doctor. Tests attach only to their own children.

mod commands;
mod dumps;
mod gpu;
mod inspector;
mod picker;
mod remote;

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use tempfile::TempDir;

use crate::support::{Window, build, fixture, is_alive, succeed, wait_until};

/// A child process, killed on drop.
pub struct Running {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Running {
    pub fn spawn(command: &mut Command) -> Self {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self { child, output }
    }

    /// Returns once it has printed a line.
    pub fn start(command: &mut Command) -> Self {
        let mut running = Self::spawn(command);
        assert_ne!(running.output.read_line(&mut String::new()).unwrap(), 0);
        running
    }

    /// Starts `rank.c`, and returns once it waits for input.
    pub fn rank(command: &mut Command) -> Self {
        let running = Self::start(command);
        wait_until("it waits for input", || {
            running.status().state.starts_with('S')
        });
        running
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn status(&self) -> procfs::process::Status {
        let process = procfs::process::Process::new(self.pid() as i32);
        process.unwrap().status().unwrap()
    }

    pub fn is_traced(&self) -> bool {
        self.status().tracerpid != 0
    }

    pub fn step(&mut self) {
        self.child.stdin.as_mut().unwrap().write_all(b".").unwrap();
    }

    /// Ends its input, and returns the rest of its output. It must end well, on its own.
    pub fn finish(mut self) -> String {
        self.child.stdin.take();
        wait_until("the process has ended", || !is_alive(self.pid()));
        let mut rest = String::new();
        self.output.read_to_string(&mut rest).unwrap();
        let status = self.child.wait().unwrap();
        assert!(status.success(), "{status}: {rest}");
        rest
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        // Not `wait`: that would block for as long as a debugger holds it.
        self.child.try_wait().ok();
    }
}

/// Builds a program under a name that no other process has, so a search finds only the test's.
pub fn unique_program(source: &str) -> (TempDir, PathBuf, String) {
    let folder = tempfile::Builder::new()
        .prefix("job")
        .rand_bytes(8)
        .tempdir()
        .unwrap();
    let name = folder
        .path()
        .file_name()
        .unwrap()
        .to_str()
        .unwrap()
        .to_owned();
    let program = folder.path().join(&name);
    std::fs::rename(build(source, folder.path()), &program).unwrap();
    (folder, program, name)
}

const SEARCH: &str = "Search by name, user or pid";

/// Searches the open picker for `name`, until it lists this process.
fn search(window: &mut Window, name: &str, process: &Running) {
    window.fill(SEARCH, name);
    window.wait_for_exactly(&format!("Process {} {name}", process.pid()));
}

fn detach(window: &mut Window) {
    window.press_with(egui::Modifiers::SHIFT, egui::Key::F5);
    window.wait_for("Detached");
}

/// Waits for a row of the table of ranks that has all these words.
#[track_caller]
fn wait_for_rank(window: &mut Window, process: &Running, words: &[&str]) -> String {
    let start = format!("({}) | ", process.pid());
    let is_it = |text: &String| text.contains(&start) && words.iter().all(|it| text.contains(it));
    window.wait_until(&format!("{start}{words:?}"), |it| {
        it.texts().iter().any(is_it)
    });
    window.texts().into_iter().find(is_it).unwrap()
}

/// Builds the stand-in for libcuda or libcudart, whichever `name` is.
fn fake_library(folder: &Path, name: &str) {
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC"])
        .args(name.contains("cudart").then_some("-DRUNTIME"));
    succeed(
        cc.arg(fixture("programs/fake_cuda.c"))
            .arg("-o")
            .arg(folder.join(name)),
    );
}

pub fn fake_driver() -> TempDir {
    let folder = TempDir::new().unwrap();
    fake_library(folder.path(), "libcuda.so.1");
    folder
}

/// Takes a screenshot in each theme.
fn screenshots(window: &mut Window, name: &str) {
    for (theme, suffix) in [(egui::Theme::Light, "light"), (egui::Theme::Dark, "dark")] {
        window.harness.ctx.set_theme(theme);
        window.screenshot(&format!("{name}-{suffix}"));
    }
}
