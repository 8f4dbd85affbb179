//! `warpscope devices`: the properties of every GPU.

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use crate::host::Host;
use crate::model::{DeviceReport, PROPERTIES};
use crate::toolkit;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON, which the window can open and compare on any machine
    #[arg(long)]
    json: bool,
    /// How long to wait for the driver
    #[arg(long, value_name = "SECONDS", default_value_t = toolkit::PROBE_LIMIT.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=3600))]
    timeout: u64,
}

pub fn run(args: Args, host: &Host) -> ExitCode {
    let report = toolkit::probe_devices(host, Duration::from_secs(args.timeout));
    let printed = match (&report.problem, args.json) {
        (_, true) => print(&report.to_json()),
        (None, false) => print(&table(&report)),
        (Some(problem), false) => {
            eprintln!("warpscope: {problem}");
            ExitCode::FAILURE
        }
    };
    report.problem.map_or(printed, |_| ExitCode::FAILURE)
}

/// The hidden `probe-devices`, which [`toolkit::probe_devices`] runs as its child.
pub fn probe() -> ExitCode {
    toolkit::print_devices()
}

/// Unlike `print!`, this does not panic when the reader, such as `head`, has had enough.
pub(super) fn print(text: &str) -> ExitCode {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            eprintln!("warpscope: cannot write the output: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn table(report: &DeviceReport) -> String {
    let mut text = report.versions() + "\n";
    for (index, device) in report.devices.iter().enumerate() {
        text += &format!("\nDevice {index}: {}\n", device.name());
        for group in PROPERTIES.chunk_by(|a, b| a.group == b.group) {
            text += &format!("  {}\n", group[0].group);
            for property in group {
                text += &format!("    {:42} {}\n", property.name, device.describe(property));
            }
        }
    }
    text
}
