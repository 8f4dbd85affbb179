//! `warpscope dump`: asks running programs for their GPU core dumps.

use std::process::ExitCode;

use super::output::{fail, print};
use crate::host::Host;
use crate::text::printable;
use crate::toolkit::DumpRequest;

#[derive(clap::Args)]
pub struct Args {
    /// Processes that were started with CUDA_ENABLE_USER_TRIGGERED_COREDUMP=1
    #[arg(value_name = "PID", required = true)]
    pids: Vec<u32>,
}

pub fn run(args: Args, host: &Host) -> ExitCode {
    // One rank's end takes the others with it, so all are asked at once.
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let ask = |&pid| scope.spawn(move || DumpRequest::send(host, pid)?.wait(host));
        let threads: Vec<_> = args.pids.iter().map(ask).collect();
        let failed = |_| Err("Warpscope failed inside".to_owned());
        Vec::from_iter(
            threads
                .into_iter()
                .map(|it| it.join().unwrap_or_else(failed)),
        )
    });
    let mut status = ExitCode::SUCCESS;
    for (pid, outcome) in args.pids.iter().zip(outcomes) {
        let own = match outcome {
            Ok(Some(path)) => print(&format!("{}\n", printable(&path.to_string_lossy()))),
            Ok(None) => ExitCode::SUCCESS,
            Err(error) => fail(format_args!("cannot dump process {pid}: {error}")),
        };
        status = if own == ExitCode::SUCCESS {
            status
        } else {
            own
        };
    }
    status
}
