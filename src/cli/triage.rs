//! `warpscope triage`: the diagnosis with no window.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::output::{fail, is_closed, print, print_json};
use crate::diagnosis::Report;
use crate::engine::{Command, Engine, Event, Options};
use crate::model::Target;
use crate::text::printable;

#[derive(clap::Args)]
pub struct Args {
    /// GPU core dumps, plain or compressed, or folders of them; or records without dumps
    #[arg(value_name = "DUMP", required_unless_present = "pid")]
    pub dumps: Vec<PathBuf>,

    /// Attach to this process, and detach afterwards; may be repeated
    #[arg(long, conflicts_with = "dumps")]
    pid: Vec<u32>,

    /// Print an object for each input, a line each
    #[arg(long)]
    pub json: bool,
}

impl Args {
    pub fn is_for_records(&self) -> bool {
        !self.dumps.is_empty() && self.dumps.iter().all(|it| crate::recorder::is_record(it))
    }
}

pub fn run(args: Args, options: Options) -> ExitCode {
    // An interrupt must still let go of the process, and remove unpacked dumps.
    let is_interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        if let Err(error) = signal_hook::flag::register(signal, is_interrupted.clone()) {
            return fail(error);
        }
    }
    let processes = args.pid.into_iter().map(|pid| Target::Attach(Some(pid)));
    let targets = processes.chain(args.dumps.into_iter().map(Target::Dump));
    let mut engine = Engine::new(options);
    engine.send(Command::Triage(targets.collect()));
    let (mut inputs, mut early, mut printed) = (Vec::new(), HashMap::new(), 0);
    let mut status = ExitCode::SUCCESS;
    while (inputs.is_empty() || printed < inputs.len()) && !is_closed() {
        if is_interrupted.load(Ordering::Relaxed) {
            return fail("interrupted");
        }
        match engine.wait_for_event(Duration::from_millis(100)) {
            Some(Event::TriageListed(Ok(listed))) => inputs = listed,
            Some(Event::TriageListed(Err(error))) => return fail(error),
            Some(Event::Triaged(index, outcome)) => drop(early.insert(index, outcome)),
            _ => {}
        }
        while let Some(outcome) = early.remove(&printed) {
            let name = name_of(&inputs[printed]);
            match &*outcome {
                Ok(report) if report.damage.is_empty() => {}
                Ok(_) => status = fail(format_args!("{name}: it is damaged, and was read in part")),
                Err(error) => status = fail(format_args!("{name}: {error}")),
            }
            if show(&name, &outcome, args.json, printed > 0) != ExitCode::SUCCESS {
                return ExitCode::FAILURE;
            }
            printed += 1;
        }
    }
    status
}

fn name_of(input: &Target) -> String {
    match input {
        Target::Attach(Some(pid)) => format!("pid {pid}"),
        Target::Dump(dump) => dump.display().to_string(),
        other => format!("{other:?}"),
    }
}

fn show(name: &str, outcome: &Result<Report, String>, as_json: bool, follows: bool) -> ExitCode {
    let object = match (outcome, as_json) {
        (Ok(report), true) => report.to_json(name),
        (Err(error), true) => serde_json::json!({ "input": name, "kind": null, "error": error }),
        (Ok(report), false) => {
            let gap = if follows { "\n" } else { "" };
            return print(&format!("{gap}{}: {report}", printable(name)));
        }
        (Err(_), false) => return ExitCode::SUCCESS,
    };
    print_json(&format!("{object}\n"))
}
