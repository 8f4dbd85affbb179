//! The command line: subcommands, and what the window is asked to open.

mod configs;
mod devices;
mod doctor;
mod processes;
mod triage;

pub fn run() -> std::process::ExitCode {
    std::process::ExitCode::SUCCESS
}
