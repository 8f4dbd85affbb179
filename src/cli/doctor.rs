//! `warpscope doctor`: whether a machine is ready for GPU debugging.

use std::path::Path;
use std::process::ExitCode;

use super::devices::print;
use crate::cuda;
use crate::host::Host;
use crate::model::Health;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, host: &Host) -> ExitCode {
    run_with(host, None)
}

/// `debugger` is the one that sessions would be asked to use.
pub fn run_with(host: &Host, debugger: Option<&Path>) -> ExitCode {
    let checkup = cuda::examine(host, debugger);
    let printed = print(&checkup.to_string());
    match checkup.worst() {
        Health::Broken => ExitCode::FAILURE,
        Health::Good | Health::Limited => printed,
    }
}
