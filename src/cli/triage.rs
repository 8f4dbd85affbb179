use std::process::ExitCode;

use crate::session::Options;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: Options) -> ExitCode {
    super::fail("triage is not built yet")
}
