//! `warpscope devices`: the properties of every GPU.

use std::process::ExitCode;
use std::time::Duration;

use super::output::{fail, print, print_json};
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
        (_, true) => print_json(&report.to_json()),
        (None, false) => print(&table(&report)),
        (Some(problem), false) => fail(problem),
    };
    report.problem.map_or(printed, |_| ExitCode::FAILURE)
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
