//! Planted bugs, beside their truth and compute-sanitizer's answer.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use warpscope::testing::retrace::{Dim3, open_dump};

use super::dumping::{Folder, dump, each, each_on_gpu, limited};
use crate::support::{fixture, succeed, warpscope_binary};

/// Each program, its flag and its seed.
const BUILDS: [[&str; 3]; 6] = [
    ["planted", "-O3", "1"],
    ["planted", "-G", "3"],
    ["applications", "-O3", "1"],
    ["applications", "-G", "3"],
    ["layouts", "-O3", "1"],
    ["sources", "-O3", "1"],
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grade {
    /// The threads and the reason.
    Right,
    /// The threads, but no reason.
    ThreadOnly,
    Undecided,
    Wrong,
}

/// `NAME.nvcudmp` and `NAME.txt`: the truth, then what compute-sanitizer says of a rerun.
pub fn make_dumps() -> Folder {
    let folder = Folder::new("planted");
    if !folder.files("txt").is_empty() && which::which("nvidia-smi").is_err() {
        return folder;
    }
    let build = tempfile::tempdir().unwrap();
    let programs = each(&BUILDS, |[name, flag, seed]| {
        let program = build
            .path()
            .join(format!("{name}{flag}"))
            .display()
            .to_string();
        let mut nvcc = Command::new("nvcc");
        nvcc.args([
            flag,
            "-lineinfo",
            "-w",
            "-std=c++17",
            "-arch=native",
            "-o",
            &program,
        ]);
        succeed(nvcc.arg(fixture(&format!("programs/retrace/{name}.cu"))));
        (vec![program], *seed)
    });
    let script = fixture("programs/retrace/planted.py").display().to_string();
    let mut runs = Vec::new();
    for (words, seed) in programs
        .into_iter()
        .chain([(vec!["python3".to_owned(), script], "1")])
    {
        for name in succeed(Command::new(&words[0]).args(&words[1..])).lines() {
            runs.push([&words[..], &[name.into(), seed.into()]].concat());
        }
    }
    each_on_gpu(&runs, |words| {
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let file = folder.path.join(words[words.len() - 2..].join("-"));
        if file.with_extension("txt").exists() {
            return;
        }
        let truth = dump(&mut limited(&words), &file.with_extension("nvcudmp"));
        let mut sanitizer = limited(&[
            "compute-sanitizer",
            "--show-backtrace=no",
            "--print-limit=256",
        ]);
        let output = sanitizer.args(&words).output().unwrap();
        let answer = [output.stdout, output.stderr].concat();
        std::fs::write(
            file.with_extension("txt"),
            [truth.as_bytes(), &answer].concat(),
        )
        .unwrap();
    });
    folder
}

/// The blocks and threads that compute-sanitizer, or a failed assertion's message, names.
fn named_threads(text: &str) -> Vec<(Dim3, Dim3)> {
    let named = |line: &str| match line.split_once("by thread ") {
        Some((_, rest)) => {
            let (thread, block) = rest.split_once(" in block ")?;
            block.parse().ok().zip(thread.parse().ok())
        }
        None => {
            let (block, rest) = line.split_once("block: ")?.1.split_once(", thread: ")?;
            block.parse().ok().zip(rest.split_once(' ')?.0.parse().ok())
        }
    };
    text.lines().filter_map(named).collect()
}

/// Also whether compute-sanitizer names a guilty thread.
pub fn grade(file: &Path, text: &str, report: &Value) -> (Grade, bool) {
    let truth = text
        .lines()
        .find_map(|line| line.strip_prefix("truth "))
        .unwrap();
    let truth: Vec<_> = truth.split(' ').collect();
    let ranks: Vec<u64> = truth[2..].iter().map(|it| it.parse().unwrap()).collect();
    let state = open_dump(file).unwrap().state().unwrap();
    let named = named_threads(text);
    let is_guilty = |&(block, thread): &(Dim3, Dim3)| match ranks[..] {
        [first_block, last_block, first, last] => state.launches.iter().any(|launch| {
            (first_block..=last_block).contains(&block.rank_in(launch.kernel.grid))
                && (first..=last).contains(&thread.rank_in(launch.kernel.block))
        }),
        _ => named.contains(&(block, thread)),
    };
    let place = |it: &Value| it.to_string().parse::<Dim3>().unwrap();
    let culprits = report["culprits"].as_array().unwrap().iter();
    let culprits: Vec<_> = culprits
        .map(|it| (place(&it["block"]), place(&it["thread"])))
        .collect();
    let cause = &report["cause"];
    let is_true = cause["kind"] == truth[0] && (truth[1] == "-" || cause["value"] == truth[1]);
    let grade = match (culprits.is_empty(), cause.is_null()) {
        _ if !culprits.iter().all(is_guilty) || !(cause.is_null() || is_true) => Grade::Wrong,
        (true, _) => Grade::Undecided,
        (false, true) => Grade::ThreadOnly,
        (false, false) => Grade::Right,
    };
    (grade, named.first().is_some_and(is_guilty))
}

pub fn triage(file: &Path) -> Value {
    let output = Command::new(warpscope_binary())
        .args(["triage", "--json"])
        .arg(file)
        .output();
    serde_json::from_slice(&output.unwrap().stdout).unwrap()
}

pub fn check_on_gpu() {
    let folder = make_dumps();
    let mut files = folder.files("txt");
    let runs = files.len();
    files = files
        .iter()
        .map(|file| file.with_extension("nvcudmp"))
        .collect();
    // The driver sometimes crashes while it writes a dump.
    files.retain(|file| open_dump(file).is_ok());
    println!("{} of {runs} runs left a dump", files.len());
    let grades = each(&files, |file| {
        let text = std::fs::read_to_string(file.with_extension("txt")).unwrap();
        let report = triage(file);
        let graded = grade(file, &text, &report);
        if graded.0 != Grade::Right {
            println!(
                "{:?}: {}: {} {}",
                graded.0,
                file.display(),
                report["summary"],
                report["evidence"]
            );
        }
        graded
    });
    let count = |grade| grades.iter().filter(|it| it.0 == grade).count();
    for grade in [
        Grade::Right,
        Grade::ThreadOnly,
        Grade::Undecided,
        Grade::Wrong,
    ] {
        println!("{grade:?}: {} of {}", count(grade), grades.len());
    }
    println!(
        "compute-sanitizer names a guilty thread in {}",
        grades.iter().filter(|it| it.1).count()
    );
    assert!(grades.len() >= 100 && count(Grade::Wrong) == 0);
    assert!((count(Grade::Right) + count(Grade::ThreadOnly)) * 100 >= grades.len() * 95);
}
