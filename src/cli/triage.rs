//! `warpscope triage`: the diagnosis with no window.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::devices::print;
use super::fail;
use crate::engine::Options;
use crate::engine::triage::{Batch, Examiner, Outcome, dumps_in};
use crate::host::{Cancel, Prompts, Wake};
use crate::model::Target;

#[derive(clap::Args)]
pub struct Args {
    /// GPU core dumps, plain or compressed, or folders of them
    #[arg(value_name = "DUMP", required_unless_present = "pid")]
    dumps: Vec<PathBuf>,

    /// Attach to this process, and detach afterwards; may be repeated
    #[arg(long, conflicts_with = "dumps")]
    pid: Vec<u32>,

    /// Print an object for each input, a line each
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, options: Options) -> ExitCode {
    let examiner = Examiner {
        debugger: options.debugger,
        machine: options.machine,
        prompts: Prompts::default(),
    };
    let (names, targets): (Vec<_>, Vec<_>) = match inputs(&args, &examiner) {
        Ok(inputs) => inputs.into_iter().unzip(),
        Err(error) => return fail(error),
    };
    // An interrupt must still let go of the process, and remove unpacked dumps.
    let is_interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        if let Err(error) = signal_hook::flag::register(signal, is_interrupted.clone()) {
            return fail(error);
        }
    }
    let (waker, woken) = mpsc::channel();
    let wake: Wake = Arc::new(move || _ = waker.send(()));
    let batch = Batch::start(&examiner, targets, &wake);
    let mut status = ExitCode::SUCCESS;
    for (index, name) in names.iter().enumerate() {
        let outcome = loop {
            match batch.outcomes().nth(index).flatten() {
                Some(outcome) => break outcome,
                None if is_interrupted.load(Ordering::Relaxed) => return fail("interrupted"),
                None => _ = woken.recv_timeout(Duration::from_millis(100)),
            }
        };
        if let Err(error) = outcome {
            status = fail(format_args!("{name}: {error}"));
        }
        if print(&render(name, outcome, args.json, index > 0)) != ExitCode::SUCCESS {
            return ExitCode::FAILURE;
        }
    }
    status
}

fn inputs(args: &Args, examiner: &Examiner) -> Result<Vec<(String, Target)>, String> {
    let attach = |&pid| (format!("pid {pid}"), Target::Attach(Some(pid)));
    let mut inputs: Vec<_> = args.pid.iter().map(attach).collect();
    let host = examiner.connect(&Cancel::default())?;
    for path in &args.dumps {
        let dumps = match host.info(path).is_ok_and(|info| info.is_folder) {
            true => {
                dumps_in(&host, path).map_err(|error| format!("{}: {error}", path.display()))?
            }
            false => vec![path.clone()],
        };
        if dumps.is_empty() {
            return Err(format!("{} holds no GPU core dump", path.display()));
        }
        inputs.extend(
            dumps
                .into_iter()
                .map(|dump| (dump.display().to_string(), Target::Dump(dump))),
        );
    }
    Ok(inputs)
}

fn render(name: &str, outcome: &Outcome, as_json: bool, follows: bool) -> String {
    match (outcome, as_json) {
        (Ok(report), true) => format!("{}\n", report.to_json(name)),
        (Err(error), true) => format!(
            "{}\n",
            serde_json::json!({ "input": name, "kind": null, "error": error })
        ),
        (Ok(report), false) => format!("{}{name}: {report}", if follows { "\n" } else { "" }),
        (Err(_), false) => String::new(),
    }
}
