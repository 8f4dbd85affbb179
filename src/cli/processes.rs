//! `warpscope processes`: what could be attached to.

use std::process::ExitCode;

use super::output::{columns, fail, print, print_json};
use crate::host::Host;
use crate::model::{ProcessInfo, byte_size};
use crate::toolkit;

#[derive(clap::Args)]
pub struct Args {
    /// Print an array of objects
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, host: &Host) -> ExitCode {
    let printed = toolkit::list_processes(host).and_then(|processes| match args.json {
        true => Ok(print_json(
            &(serde_json::to_string_pretty(&processes)? + "\n"),
        )),
        false => Ok(print(&table(&processes))),
    });
    let machine = host.label();
    printed.unwrap_or_else(|error| fail(format!("cannot list the processes of {machine}: {error}")))
}

fn table(processes: &[ProcessInfo]) -> String {
    let header = [
        "PID",
        "USER",
        "AGE",
        "CUDA",
        "GPU",
        "GPU MEMORY",
        "RANK",
        "COMMAND",
    ];
    let rows = processes.iter().map(|process| {
        [
            process.pid.to_string(),
            process.user.clone(),
            process.age(),
            if process.cuda { "yes" } else { "" }.to_owned(),
            process.gpu_list(),
            process.gpu_memory().map(byte_size).unwrap_or_default(),
            process
                .rank
                .map(|rank| rank.to_string())
                .unwrap_or_default(),
            process.command_line(),
        ]
    });
    let rows = Vec::from_iter([header.map(str::to_owned)].into_iter().chain(rows));
    columns(&rows).collect()
}
