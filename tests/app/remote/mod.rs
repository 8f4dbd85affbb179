//! Debugging on another machine: a real sshd on loopback, real cuda-gdb and cuda-gdbserver.

mod debugger;
mod gpu;
mod login;
mod lost;
mod qnx;
mod server;
pub mod sshd;

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Child;

use serde_json::{Value, json};
use tempfile::TempDir;

use self::sshd::{HOST, Sshd};
use crate::support::{Headless, Window, build, cuda_gdb, skip, wait_until};

/// In `twice`, which `main` calls once before it spins, if it does.
const LINE: &str = "far.c:9";
/// Text that a shell, ssh or gdb would act on.
const AWKWARD: &str = "a 'b' \"c\" $d `e` \\f;*é";

/// A project with the program `far`, and a machine to run it on.
struct Far {
    sshd: Sshd,
    project: TempDir,
    program: PathBuf,
    debugger: PathBuf,
}

/// `far!()` is a [`Far`], or skips the test.
macro_rules! far {
    () => {
        match $crate::remote::Far::new() {
            Some(far) => far,
            None => return,
        }
    };
}
use far;

impl Far {
    fn new() -> Option<Self> {
        let (debugger, sshd) = (cuda_gdb()?, Sshd::start()?);
        if !debugger.with_file_name("cuda-gdbserver").exists() {
            skip("there is no cuda-gdbserver beside cuda-gdb");
            return None;
        }
        let project = TempDir::new().unwrap();
        Some(Self {
            program: build("far.c", project.path()),
            sshd,
            project,
            debugger,
        })
    }

    fn server(&self) -> PathBuf {
        self.debugger.with_file_name("cuda-gdbserver")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.project.path().join(name)
    }

    fn script(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        std::fs::write(&path, format!("#!/bin/sh\n{text}\n")).unwrap();
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// `--ssh` and what goes with it.
    fn ssh_arguments(&self) -> Vec<String> {
        let config = self.sshd.path("ssh_config");
        let words = ["--ssh", HOST, "--ssh-config", text(&config)];
        words.map(str::to_owned).into()
    }

    /// `warpscope --ssh HOST ARGUMENTS`.
    fn over_ssh(&self, arguments: &[&str]) -> Window {
        let ssh = self.ssh_arguments();
        let all = ssh.iter().map(String::as_str).chain(arguments.to_vec());
        Window::with_cuda_gdb(&all.map(OsStr::new).collect::<Vec<_>>()).unwrap()
    }

    fn engine_over_ssh(&self, arguments: &[&str]) -> Headless {
        let ssh = self.ssh_arguments();
        let all = ssh.iter().map(String::as_str).chain(arguments.to_vec());
        Headless::with_cuda_gdb(&all.map(OsStr::new).collect::<Vec<_>>(), None).unwrap()
    }

    /// Starts a configuration that has these keys, with a breakpoint at [`LINE`].
    fn start(&self, kind: &str, keys: Value) -> Window {
        Window::open(&self.command_line(kind, keys))
    }

    fn start_engine(&self, kind: &str, keys: Value) -> Headless {
        Headless::open(&self.command_line(kind, keys), None)
    }

    fn command_line(&self, kind: &str, keys: Value) -> Vec<String> {
        let configurations = [self.configuration(kind, keys)];
        write_configurations(self.project.path(), &configurations, &["--break", LINE])
    }

    fn configuration(&self, kind: &str, keys: Value) -> Value {
        let mut configuration = json!({
            "name": "far", "type": kind, "request": "launch",
            "program": self.program, "debuggerPath": self.debugger,
        });
        merge(&mut configuration, keys);
        configuration
    }

    /// Starts a `cuda-gdbserver` configuration in an autostart mode.
    fn autostart(&self, mode: &str, keys: Value) -> Window {
        self.start("cuda-gdbserver", self.autostart_keys(mode, keys))
    }

    fn autostart_engine(&self, mode: &str, keys: Value) -> Headless {
        self.start_engine("cuda-gdbserver", self.autostart_keys(mode, keys))
    }

    fn autostart_keys(&self, mode: &str, keys: Value) -> Value {
        let mut all = json!({
            "server": self.server(), "sysroot": "/", "target": {"host": HOST},
            "autostart": {"mode": mode, "sshConfigFile": self.sshd.path("ssh_config")},
        });
        merge(&mut all, keys);
        all
    }

    /// Closes the window or the engine, and sees that nothing stays behind at either end.
    fn close<T>(&self, client: T) {
        drop(client);
        self.wait_until_tidy();
    }

    fn wait_until_tidy(&self) {
        wait_until("every process has ended", || {
            self.sshd.processes().is_empty()
        });
        let left = std::fs::read_dir(self.sshd.path("tmp")).unwrap().flatten();
        let mut left = left.map(|entry| entry.file_name().into_string().unwrap());
        assert_eq!(left.find(|name| name.contains("warpscope-")), None);
    }
}

/// A child that ends with the test, however that ends.
struct Owned(Child);

impl Owned {
    fn id(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// Starts the first.
fn start_configurations(folder: &Path, configurations: &[Value], arguments: &[&str]) -> Window {
    Window::open(&write_configurations(folder, configurations, arguments))
}

/// Gives the command line that starts the first.
fn write_configurations(
    folder: &Path,
    configurations: &[Value],
    arguments: &[&str],
) -> Vec<String> {
    let name = configurations[0]["name"].as_str().unwrap().to_owned();
    std::fs::create_dir_all(folder.join(".vscode")).unwrap();
    let file = json!({"configurations": configurations}).to_string();
    std::fs::write(folder.join(".vscode/launch.json"), file).unwrap();
    let words = [arguments, &["--config", &name, text(folder)]].concat();
    words.into_iter().map(str::to_owned).collect()
}

fn merge(into: &mut Value, from: Value) {
    match from {
        Value::Object(keys) if into.is_object() => {
            for (key, value) in keys {
                merge(&mut into[key], value);
            }
        }
        other => *into = other,
    }
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// The keys whose effect [`check_whole_run`] looks for.
fn program_keys(far: &Far) -> Value {
    std::fs::create_dir_all(far.path("work dir")).unwrap();
    json!({
        "args": [AWKWARD, "", "two\nlines"], "cwd": far.path("work dir"),
        "env": {"GREETING": AWKWARD, "ASK": "1"},
    })
}

/// From the breakpoint to the program's end, with its input and output.
fn check_whole_run(far: &Far, window: &mut Window) {
    window.wait_at(LINE);
    window.wait_for_exactly("number = 21");
    window.click("Step over");
    window.wait_for_exactly("doubled = 42");
    window.panel("Terminal");
    window.wait_for(&format!(
        "argument [{AWKWARD}]\nargument []\nargument [two\nlines]\nfolder [{}]\n\
         greeting [{AWKWARD}]\nterminal [1]",
        far.path("work dir").display()
    ));
    window.click("Continue");
    window.click("Program terminal");
    window.harness.event(egui::Event::Text("typed".into()));
    window.press(egui::Key::Enter);
    window.wait_for("Exited with status 7");
    window.wait_for("read [typed]\nanswer [42]");
}

fn wait_for_console(window: &mut Window, text: &str) {
    window.panel("Console");
    window.wait_for(text);
}
