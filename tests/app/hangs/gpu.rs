//! Live kernels: attaching, samples, and asking the driver for a dump.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use egui::{Key, Modifiers};
use tempfile::TempDir;

use super::field::{check, truths};
use super::{hangs, words};
use crate::attach::Running;
use crate::support::{fixture, is_alive, succeed, wait_until, warpscope_binary};
use crate::window;

/// The programs with their sources, built side by side.
static PROGRAMS: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    let sources = [
        "dumps/field/stalls.cu",
        "dumps/field/bugs.cu",
        "programs/faults.cu",
        "programs/hangs/planted.cu",
    ];
    let build = |source: PathBuf| {
        let own = folder.path().join(source.file_name().unwrap());
        std::fs::copy(&source, &own).unwrap();
        let mut nvcc = Command::new("nvcc");
        nvcc.args(["-O3", "-lineinfo", "-std=c++17", "-arch=native", "-lcublas"]);
        succeed(nvcc.arg(&own).arg("-o").arg(own.with_extension("")));
    };
    std::thread::scope(|scope| sources.map(|it| drop(scope.spawn(move || build(fixture(it))))));
    folder
});

fn command(program: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(PROGRAMS.path().join(program));
    command.args(arguments).current_dir(PROGRAMS.path());
    command
}

/// The host's thread spins while it waits for its kernel.
fn wait_for_spinning(process: &Running) {
    let own = procfs::process::Process::new(process.pid() as i32).unwrap();
    let before = own.stat().unwrap().utime;
    wait_until("it spins", || own.stat().unwrap().utime > before + 70);
    assert!(is_alive(process.pid()) && !process.is_traced());
}

fn launch(command: &mut Command) -> Running {
    let process = Running::spawn(command);
    wait_for_spinning(&process);
    process
}

/// The process must run on afterwards.
fn attach(program: &str, arguments: &[&str]) -> serde_json::Value {
    let process = launch(&mut command(program, arguments));
    let hang = hangs(&["--pid", &process.pid().to_string()])
        .unwrap()
        .remove(0);
    println!("{arguments:?}: {}", words(&hang));
    wait_for_spinning(&process);
    hang
}

fn check_stall(name: &str, program: &str) {
    let truth = truths()
        .into_iter()
        .find(|it| it.0.trim_start_matches("field/") == name);
    let (_, verdict, text, rows) = truth.unwrap();
    let verdict = if name == "slow" {
        "progressing"
    } else {
        verdict
    };
    check(&attach(program, &[name]), verdict, text, &rows);
}

macro_rules! stalls {
    ($($test:ident: $name:literal of $program:literal,)*) => {$(
        #[test]
        #[ignore = "needs a GPU"]
        fn $test() {
            check_stall($name, $program);
        }
    )*};
}

stalls! {
    attached_ring: "ring" of "stalls",
    attached_cluster: "cluster" of "stalls",
    attached_slow: "slow" of "stalls",
    attached_whole_grid: "whole-grid" of "stalls",
    attached_mbarrier: "mbarrier" of "bugs",
    attached_named_barrier: "named-barrier" of "bugs",
    attached_hang: "hang" of "faults",
}

#[test]
#[ignore = "needs a GPU"]
fn samples_show_a_healthy_pipeline_moving() {
    assert_eq!(
        attach("planted", &["ping_pong", "healthy"])["verdict"],
        "progressing"
    );
}

fn check_library(case: &str) {
    let mut python = Command::new("python3");
    let process = Running::start(
        python
            .arg(fixture("programs/hangs/planted.py"))
            .args([case, "healthy"]),
    );
    let hang = hangs(&["--pid", &process.pid().to_string()])
        .unwrap()
        .remove(0);
    println!("{case}: {}", words(&hang));
    assert_eq!(hang["verdict"], "progressing");
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn a_library_matrix_product_makes_progress() {
    check_library("matmul");
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn a_library_attention_makes_progress() {
    check_library("attention");
}

#[test]
#[ignore = "needs a GPU"]
fn the_window_samples_an_attached_process_by_itself() {
    let process = launch(&mut command("stalls", &["slow"]));
    let mut window = window!["--attach", process.pid().to_string()];
    window.wait_for("The GPU makes progress.");
    window.wait_for("the registers or the waits of warp 0 of block 0 moved on");
    window.click("Show who waits for whom");
    window.wait_for_exactly("moved");
    window.wait_for_exactly("still");
    // A pause stays where it is, until the user asks.
    window.press(Key::F5);
    window.wait_for_exactly("Running");
    window.press(Key::F6);
    window.wait_for("It is not known whether block 0 will go on.");
    window.click("See what moves");
    window.wait_for("The GPU makes progress.");
    window.press_with(Modifiers::SHIFT, Key::F5);
    window.wait_for("Detached");
    wait_for_spinning(&process);
}

#[test]
#[ignore = "needs a GPU"]
fn the_driver_answers_a_request_for_a_dump() {
    let mut command = command("stalls", &["ring"]);
    let process = launch(command.env("CUDA_ENABLE_USER_TRIGGERED_COREDUMP", "1"));
    let path = succeed(Command::new(warpscope_binary()).args(["dump", &process.pid().to_string()]));
    let (_, verdict, text, rows) = &truths()[0];
    check(
        &hangs(&[Path::new(path.trim_end())]).unwrap()[0],
        verdict,
        text,
        rows,
    );
}
