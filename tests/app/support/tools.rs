//! Fixtures, and the real programs that tests run.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

/// Long enough for a loaded machine. Nothing is timed against it.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// A file under `tests/fixtures`. Tests run in the project's root, also when built elsewhere.
pub fn fixture(name: &str) -> PathBuf {
    let path = Path::new("tests/fixtures").join(name);
    path.canonicalize()
        .unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The `warpscope` binary: `WARPSCOPE_BINARY`, else the one that cargo built.
pub fn warpscope_binary() -> PathBuf {
    std::env::var_os("WARPSCOPE_BINARY")
        .map_or_else(|| env!("CARGO_BIN_EXE_warpscope").into(), PathBuf::from)
}

/// A program on `PATH`. Without it the test is skipped loudly, and in CI it fails.
pub fn tool(name: &str) -> Option<PathBuf> {
    let found = which::which(name).ok();
    if found.is_none() {
        skip(&format!("{name} is not installed"));
    }
    found
}

/// The cuda-gdb under test: `WARPSCOPE_DEBUGGER`, else the one on `PATH`.
pub fn cuda_gdb() -> Option<PathBuf> {
    match std::env::var_os("WARPSCOPE_DEBUGGER") {
        Some(path) => Some(path.into()),
        None => tool("cuda-gdb"),
    }
}

pub fn skip(reason: &str) {
    use std::io::Write;
    let test = std::thread::current().name().unwrap_or("?").to_owned();
    assert!(std::env::var_os("CI").is_none(), "{test}: {reason}");
    // Written directly, since the test runner swallows `eprintln!` of a passing test.
    let line = format!("SKIPPED {test}: {reason}\n");
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Runs a command to its end, and returns its output. A failure fails the test.
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {errors}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Copies `tests/fixtures/programs/NAME` into `folder` and builds it there for debugging.
pub fn build(name: &str, folder: &Path) -> PathBuf {
    let flags: &[&str] = match name.ends_with(".cu") {
        true => &["-g", "-G", "-arch=native"],
        false => &["-g", "-O0", "-pthread"],
    };
    build_with(name, folder, flags)
}

pub fn build_with(name: &str, folder: &Path, flags: &[&str]) -> PathBuf {
    let file_name = Path::new(name).file_name().unwrap();
    let source = folder.join(file_name);
    std::fs::copy(fixture(&format!("programs/{name}")), &source).unwrap();
    let compiler = match name.rsplit('.').next() {
        Some("cu") => "nvcc",
        Some("c") => "cc",
        _ => "c++",
    };
    let program = source.with_extension("");
    let mut command = Command::new(compiler);
    command.current_dir(folder).args(flags).arg(file_name);
    succeed(command.arg("-o").arg(&program));
    program
}

/// Builds a fixture program's source as the shared library `file`.
pub fn build_library(name: &str, file: &Path) {
    let built = build_with(name, file.parent().unwrap(), &["-shared", "-fPIC"]);
    std::fs::rename(built, file).unwrap();
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Whether a process exists and has not ended. A zombie has ended.
pub fn is_alive(pid: u32) -> bool {
    procfs::process::Process::new(pid as i32)
        .and_then(|process| process.stat())
        .is_ok_and(|stat| stat.state != 'Z')
}

/// `NAME:LINE` of the line of a fixture program that ends with `// marker`.
pub fn marked(name: &str, marker: &str) -> String {
    let source = std::fs::read_to_string(fixture(&format!("programs/{name}"))).unwrap();
    let index = source
        .lines()
        .position(|line| line.ends_with(&format!("// {marker}")));
    format!("{name}:{}", index.unwrap() + 1)
}

/// Writes an executable shell script. Another process writes it: a file that this one holds
/// open while a test thread forks could not be run ("text file busy").
pub fn script(path: &Path, body: &str) -> PathBuf {
    let write = r#"printf '#!/bin/sh\n%s\n' "$2" > "$1" && chmod +x "$1""#;
    succeed(
        Command::new("sh")
            .args(["-c", write, "sh"])
            .arg(path)
            .arg(body),
    );
    path.to_owned()
}

/// To a process that may have ended.
pub fn signal(pid: u32, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid as i32).unwrap(), signal).ok();
}
