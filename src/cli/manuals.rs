use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {}

pub fn completions(_: Args, _: clap::Command) -> ExitCode {
    ExitCode::FAILURE
}

pub fn manual(_: clap::Command) -> ExitCode {
    ExitCode::FAILURE
}
