//! Whole jobs: real Slurm, Open MPI and torchrun, with ranks that the tests have started.

mod cluster;
mod dumps;
pub mod generated;
mod gpu;
mod harm;
mod held_back;
mod launcher;
mod merging;
mod records;
mod shell;
mod slurm;
mod window;

use std::process::{Command, Output};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};

use serde_json::Value;

use crate::support::warpscope_binary;
use crate::triage::{holds, objects};

fn triage(arguments: &[&str]) -> Command {
    let mut command = Command::new(warpscope_binary());
    command.arg("triage").args(arguments);
    command
}

fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// Runs it, and returns all that it has printed.
#[track_caller]
fn check_headline(command: &mut Command, headline: &str, status: i32) -> String {
    let output = command.output().unwrap();
    let text = text(&output);
    assert_eq!(
        (text.lines().next(), output.status.code()),
        (Some(headline), Some(status)),
        "{text}"
    );
    text
}

/// Runs it with `--json`. Each line must have what is expected of it.
#[track_caller]
fn check_lines(command: &mut Command, expected: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let output = command.arg("--json").output().unwrap();
    let (lines, expected) = (objects(&output), Value::from_iter(expected));
    assert!(
        holds(&lines.clone().into(), &expected),
        "{}\nlacks\n{expected}",
        text(&output)
    );
    lines
}

/// As "read < load_batch at held_back.c:20 < …".
fn stack_of(line: &Value) -> String {
    let frame = |frame: &Value| {
        let function = frame["function"].as_str().unwrap_or("?");
        (frame["file"].as_str()).map_or(function.to_owned(), |file| {
            format!("{function} at {file}:{}", frame["line"])
        })
    };
    Vec::from_iter(line["stack"].as_array().unwrap().iter().map(frame)).join(" < ")
}

fn host_name() -> String {
    rustix::system::uname()
        .nodename()
        .to_str()
        .unwrap()
        .to_owned()
}

/// For a server that binds it later. It lies below the ports that the kernel hands out, since any
/// socket could take one of those meanwhile.
fn spare_port() -> u16 {
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| fastrand::u16(20_000..30_000).into());
    let sockets = [procfs::net::tcp(), procfs::net::tcp6()].into_iter();
    let taken = Vec::from_iter(
        sockets
            .flatten()
            .flatten()
            .map(|it| it.local_address.port()),
    );
    let mut ports = std::iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed));
    ports.find(|it| !taken.contains(it)).unwrap()
}

fn status_of(pid: u32) -> procfs::process::Status {
    procfs::process::Process::new(pid as i32)
        .unwrap()
        .status()
        .unwrap()
}

fn is_free(pid: u32) -> bool {
    let status = status_of(pid);
    status.tracerpid == 0 && !status.state.starts_with(['T', 't', 'Z'])
}
