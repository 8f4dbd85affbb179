//! On a real GPU: `cargo test --test app recorder::gpu -- --ignored`.

use std::process::Command;

use super::{Folder, assert_has, line, texts};
use crate::headless;
use crate::support::{fixture, succeed};

fn with_sources() -> Folder {
    let folder = Folder::empty();
    for name in ["bugs.cu", "bugs.py", "freed.py", "overrun.py"] {
        std::fs::copy(fixture("dumps/field").join(name), folder.path().join(name)).unwrap();
    }
    folder
}

fn with_bugs() -> Folder {
    let folder = with_sources();
    let flags = "-O3 -g -lineinfo -arch=native bugs.cu -lcublas -o bugs";
    succeed(
        Command::new("nvcc")
            .args(flags.split(' '))
            .current_dir(folder.path()),
    );
    folder
}

/// What `record` prints. With `WARPSCOPE_RECORDINGS`, the dump and its record are kept there.
#[track_caller]
fn check(folder: &Folder, name: &str, command: &str, parts: &[&str]) {
    let _ = std::fs::remove_dir_all(folder.path().join("gpu-dumps"));
    let output = folder
        .shell(&format!("warpscope record {command}"))
        .output()
        .unwrap();
    let (printed, errors) = texts(&output);
    println!("{command}: {}\n{printed}{errors}", output.status);
    if let Some(kept) = std::env::var_os("WARPSCOPE_RECORDINGS") {
        for extension in ["wsrec", "nvcudmp"] {
            for path in folder.files(extension) {
                std::fs::copy(path, format!("{}/{name}.{extension}", kept.display())).unwrap();
            }
        }
    }
    // The driver aborts no program. PyTorch does, where it cannot free a tensor.
    let is_guarded = command.contains("--guard python3");
    let status = i32::from(command.contains("python3"));
    assert!(is_guarded || output.status.code() == Some(status));
    assert_has(&errors, parts);
}

/// Each row is a test, so that they run side by side.
macro_rules! cases {
    ($($name:ident: $folder:ident, $command:literal => $parts:expr;)*) => {$(
        #[test]
        #[ignore = "needs a GPU"]
        fn $name() {
            check(&$folder(), &stringify!($name).replace('_', "-"), $command, &$parts);
        }
    )*};
}

cases! {
    stale_graph: with_sources, "python3 bugs.py stale-graph" =>
        ["freed at bugs.py:39", "captured into a graph at bugs.py:37", "launched at bugs.py:40"];
    guarded_graph: with_sources, "--guard python3 bugs.py stale-graph" =>
        ["freed at bugs.py:38", "captured into a graph at bugs.py:37"];
    overrun: with_sources, "--guard python3 overrun.py" =>
        ["block (3,0,0) thread (232,0,0)", "4,000 bytes allocated at overrun.py:13"];
    bad_label: with_sources, "python3 bugs.py bad-label" => ["launched at bugs.py:20"];
    triton_gather: with_sources, "python3 bugs.py triton-gather" => ["launched at bugs.py:28"];
    torch_layer_norm: with_sources, "python3 freed.py layer-norm" => ["freed at freed.py:29", "launched at freed.py:8"];
    torch_matmul: with_sources, "python3 freed.py matmul" => ["freed at freed.py:29", "launched at freed.py:9"];
    torch_softmax: with_sources, "python3 freed.py softmax" => ["freed at freed.py:29", "launched at freed.py:10"];
    torch_sum: with_sources, "python3 freed.py sum" => ["freed at freed.py:29", "launched at freed.py:11"];
    freed: with_bugs, "./bugs freed" => ["16 MiB freed at bugs.cu:135", "launched at bugs.cu:137, after that free"];
    graph: with_bugs, "./bugs graph" => ["freed at bugs.cu:135", "captured into a graph at bugs.cu:131"];
    host_pointer: with_bugs, "./bugs host-pointer" => ["is host memory", "launched at bugs.cu:139"];
    tail: with_bugs, "--guard ./bugs tail" => ["block (3,0,0) thread (232,0,0)", "just past the 4,000 bytes"];
    cublas: with_bugs, "--guard ./bugs cublas" => ["launched at bugs.cu:149", "to look"];
}

#[test]
#[ignore = "needs a GPU"]
fn training_gives_the_same_loss() {
    let (folder, script) = (Folder::empty(), fixture("programs/recorded/train.py"));
    let losses = std::thread::scope(|scope| {
        let train = |prefix| {
            let (printed, _) =
                folder.run(&format!("echo 5 | {prefix} python3 {}", script.display()));
            printed.split_whitespace().last().unwrap().to_owned()
        };
        let prefixes = [
            "",
            "warpscope record",
            "warpscope record --guard --output guarded",
        ];
        prefixes
            .map(|it| scope.spawn(move || train(it)))
            .map(|it| it.join().unwrap())
    });
    assert!(losses.iter().all(|it| *it == losses[0]), "{losses:?}");
    // Autograd's launches come from a thread without frames.
    let record = &folder.records()[0];
    let backward = format!("at {}", line("train.py/backward"));
    let others = record
        .calls
        .iter()
        .filter(|it| it.thread != record.process.pid);
    let places = Vec::from_iter(others.map(|it| it.stack.to_string()));
    assert!(
        places.len() > 500 && places.iter().all(|it| *it == backward),
        "{places:?}"
    );
    assert!(record.gaps.is_empty(), "{:?}", record.gaps);
}

#[test]
#[ignore = "needs a GPU"]
fn a_launch_under_the_debugger_is_recorded() {
    let folder = with_bugs();
    let mut engine = headless![folder.path().join("bugs"), "graph"];
    engine.stop();
    let report = engine.diagnosis().unwrap();
    assert_eq!(report["allocation"]["freed_at"][0]["line"], 135, "{report}");
    assert_eq!(report["launched_at"][0]["line"], 131, "{report}");
}
