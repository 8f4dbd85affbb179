//! What every subcommand owes its streams: no control characters, no panic, no work for nobody.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::attach::{Running, fake_driver};
use crate::support::{cuda_gdb, fixture, is_alive, script, wait_until, warpscope_binary};

/// A title, a cleared screen by ESC and by its one-character form, a forged line, and DEL.
const HOSTILE: &str = "\x1b]0;x\x07\x1b[2J\u{9b}2J\r\nforged\x7f";

fn warpscope(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(warpscope_binary());
    command.current_dir(folder).env("XDG_STATE_HOME", folder);
    command.args(arguments);
    command
}

/// Both streams, which must show the hostile name without obeying it.
#[track_caller]
fn check_tame(command: &mut Command) -> String {
    // clap would strip escape sequences itself where no terminal is.
    let output = command.env("CLICOLOR_FORCE", "1").output().unwrap();
    let [text, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    let colours = regex::Regex::new("\x1b\\[[0-9;]*m").unwrap();
    let both = format!("{text}{}", colours.replace_all(&errors, ""));
    let is_raw = |it: char| it.is_control() && it != '\n';
    assert!(both.contains("forged"), "{command:?}: {both:?}");
    assert!(
        !both.contains(is_raw) && !both.contains("\nforged"),
        "{command:?}: {both:?}"
    );
    text
}

#[test]
fn names_never_reach_the_terminal_raw() {
    let root = TempDir::new().unwrap();
    let project = root.path().join(HOSTILE);
    std::fs::create_dir_all(project.join(".vscode")).unwrap();
    let run = |arguments: &[&str]| check_tame(&mut warpscope(root.path(), arguments));
    let missing = format!("./{HOSTILE}/{HOSTILE}");
    run(&["configs", HOSTILE]);
    run(&["configs", &missing]);
    run(&["triage", HOSTILE]);
    run(&["triage", &missing]);
    run(&["triage", &format!("--{HOSTILE}")]);
    run(&["doctor", "--debugger", &missing]);
    run(&["--config", "none", &missing]);

    let launch = project.join(".vscode/launch.json");
    let one = json!({"name": HOSTILE, "type": "cuda-gdb", "request": "launch", "program": "a"});
    std::fs::write(&launch, json!({"configurations": [one]}).to_string()).unwrap();
    run(&["configs", HOSTILE]);
    let listed: Value = serde_json::from_str(&run(&["configs", "--json", HOSTILE])).unwrap();
    assert_eq!(listed[0]["name"], HOSTILE);
    std::fs::write(&launch, "{").unwrap();
    run(&["configs", HOSTILE]);

    let _named = Running::start(Command::new("sh").args(["-c", "echo ready; read line", HOSTILE]));
    run(&["processes"]);
    run(&["processes", "--json"]);
}

#[test]
fn a_dumps_own_names_never_reach_the_terminal_raw() {
    let Some(debugger) = cuda_gdb() else { return };
    let folder = TempDir::new().unwrap();
    let packed = File::open(fixture("dumps/address.nvcudmp.xz")).unwrap();
    let mut dump = Vec::new();
    std::io::copy(&mut lzma_rust2::XzReader::new(packed, true), &mut dump).unwrap();
    // The source file's name, in the line table.
    let name = regex::bytes::Regex::new(r"faults\.cu\x00").unwrap();
    let dump = name.replace_all(&dump, &b"\x07\nforged\x1b\0"[..]);
    std::fs::write(folder.path().join(HOSTILE), dump).unwrap();
    let triage = |flag| {
        let mut command = warpscope(folder.path(), &["triage", flag, HOSTILE]);
        check_tame(
            command
                .env("WARPSCOPE_LOG", "info")
                .env("PATH", path_with(&debugger)),
        )
    };
    assert!(triage("--").contains(r"at \u{7}\nforged\u{1b}:12"));
    let report: Value = serde_json::from_str(&triage("--json")).unwrap();
    assert_eq!(report["input"], HOSTILE);
}

fn path_with(program: &Path) -> String {
    let folder = program.parent().unwrap().display();
    format!("{folder}:{}", std::env::var("PATH").unwrap())
}

#[test]
fn a_full_or_closed_stream_is_no_panic() {
    let folder = TempDir::new().unwrap();
    let full = || Stdio::from(File::create("/dev/full").unwrap());
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    let demo = fixture("dumps/address.nvcudmp.xz");
    let lines: [&[&str]; 8] = [
        &["configs"],
        &["configs", "missing"],
        &["completions", "bash"],
        &["devices"],
        &["processes"],
        &["triage", "missing"],
        &["triage", demo.to_str().unwrap()],
        &["--config", "none", "missing"],
    ];
    for line in lines {
        let mut command = warpscope(folder.path(), line);
        command.env("WARPSCOPE_LOG", "info");
        let status = command.stdout(full()).stderr(full()).status().unwrap();
        assert_eq!(status.code(), Some(1), "{line:?}");
        let status = command.stdout(closed()).stderr(closed()).status().unwrap();
        assert!(matches!(status.code(), Some(0 | 1)), "{line:?}: {status}");
    }
}

/// Closes the command's output once the process in `pid_file` hangs. Both must then end.
fn check_stops(command: &mut Command, pid_file: &Path) {
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let pid = || std::fs::read_to_string(pid_file).ok()?.trim().parse().ok();
    wait_until("the work hangs", || pid().is_some());
    child.stdout.take();
    wait_until("it has stopped", || child.try_wait().unwrap().is_some());
    wait_until("its work has ended", || !is_alive(pid().unwrap()));
    assert!(child.wait().unwrap().success());
}

#[test]
fn work_stops_when_its_pipe_closes() {
    let folder = fake_driver();
    let pid_file = folder.path().join("pid");
    let mut devices = warpscope(folder.path(), &["devices", "--timeout", "3600"]);
    devices
        .env("LD_LIBRARY_PATH", folder.path())
        .env("FAKE_CUDA", "hang");
    check_stops(devices.env("FAKE_CUDA_PID_FILE", &pid_file), &pid_file);

    std::fs::remove_file(&pid_file).unwrap();
    let silent = format!(
        "echo $$ > '{}'; exec cat 3>&1 > /dev/null",
        pid_file.display()
    );
    let debugger = script(&folder.path().join("cuda-gdb"), &silent);
    let own = Running::start(Command::new("sh").args(["-c", "echo ready; read line"]));
    let mut triage = warpscope(folder.path(), &["triage", "--pid", &own.pid().to_string()]);
    check_stops(triage.arg("--debugger").arg(debugger), &pid_file);
}
