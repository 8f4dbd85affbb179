//! The subcommands, from their start to their exit.

use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::Outcome;
use crate::bare::Bare;
use crate::report::{Goal, Report, rounds, timed};
use crate::samples::Samples;
use crate::support::{succeed, warpscope_binary};

const PROCESSES: usize = 5000;

/// They read one pipe, so they end when it closes, however this program ends.
struct IdleProcesses {
    members: Vec<Child>,
    pipe: Option<std::io::PipeWriter>,
}

impl Drop for IdleProcesses {
    fn drop(&mut self) {
        self.pipe = None;
        for member in &mut self.members {
            let _ = member.wait();
        }
    }
}

pub fn processes(_: &Samples, report: &mut Report) -> Outcome {
    let (reader, writer) = std::io::pipe().unwrap();
    let mut idle = IdleProcesses {
        members: Vec::new(),
        pipe: Some(writer),
    };
    let mut idler = Command::new("cat");
    idler.stdin(reader).stdout(Stdio::null());
    for _ in 0..PROCESSES {
        let lack = |error| format!("it needs room for {PROCESSES} processes: {error}");
        idle.members.push(idler.spawn().map_err(lack)?);
    }
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..rounds() {
        let (mut command, mut list) = (Command::new(warpscope_binary()), String::new());
        ours.push(timed(|| {
            list = succeed(command.args(["processes", "--json"]))
        }));
        assert!(serde_json::from_str::<Vec<Value>>(&list).unwrap().len() >= PROCESSES);
        if let Ok(ps) = which::which("ps") {
            theirs.push(timed(|| drop(succeed(Command::new(ps).arg("-ef")))));
        }
    }
    let work = format!("a list of {PROCESSES} processes, beside ps -ef");
    report.row(&work, &ours, &theirs, Goal::Milliseconds(300));
    Ok(())
}

pub fn triage(samples: &Samples, report: &mut Report) -> Outcome {
    let debugger = samples.debugger()?;
    for (name, frame) in [
        ("address", 0),
        ("assert", 1),
        ("hang", 0),
        ("torch-lightweight", 0),
    ] {
        compare_triage(report, &debugger, name, &samples.small_dump(name), frame);
    }
    Ok(())
}

/// Beside opening the dump, listing the stack, and disassembling the kernel in `frame` where
/// Warpscope does so too. Each round has an empty cache of disassembled code.
fn compare_triage(report: &mut Report, debugger: &Path, name: &str, dump: &Path, frame: u32) {
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    let commands = [
        "-stack-list-frames",
        &format!("-stack-select-frame {frame}"),
        "-data-disassemble -a $pc -- 0",
    ];
    let mut disassembles = false;
    for _ in 0..rounds() {
        let (mut command, mut line) = (Command::new(warpscope_binary()), String::new());
        let cache = tempfile::TempDir::with_prefix("cache").unwrap();
        command.env("XDG_CACHE_HOME", cache.path());
        command
            .args(["triage", "--json", "--debugger"])
            .args([debugger, dump]);
        ours.push(timed(|| line = succeed(&mut command)));
        let found: Value = serde_json::from_str(&line).unwrap();
        assert!(found["kernel"].is_string());
        let mut cached = ignore::Walk::new(&cache).flatten();
        disassembles = found["instruction"].is_string() || cached.any(|it| it.path().is_file());
        let commands = &commands[..if disassembles { 3 } else { 1 }];
        theirs.push(timed(|| drop(Bare::open(debugger, dump).ask(commands))));
    }
    let code = if disassembles { "" } else { ", with no SASS" };
    let work = format!("triage of the {name} dump{code}");
    report.row(&work, &ours, &theirs, Goal::AtMost(1.5));
}
