//! Asking CUDA about the devices, from a child process with a time limit.
//!
//! Here the child is Warpscope itself (`ffi.rs`). Another machine has no Warpscope, and runs
//! `probe.py` or `probe.c`: PyTorch's runtime images have Python and no compiler, and NVIDIA's
//! devel images the reverse. All print the same lines.

mod ffi;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

pub use ffi::print_devices;

use super::script;
use crate::host::{Host, Spawn, own_executable};
use crate::model::{
    DeviceProps, DeviceReport, LAST_ATTRIBUTE, PropertyValue, Version, dashed_uuid,
};

/// Without persistence mode, the driver takes seconds to wake each GPU.
pub const PROBE_LIMIT: Duration = Duration::from_secs(20);

const SICK_DRIVER: &str = "See whether nvidia-smi works, and look for \"Xid\" in dmesg: the GPU may need a reset, or the driver a new install.";

/// The devices of a machine. A failure of any kind becomes the report's `problem`.
pub fn probe_devices(host: &Host, limit: Duration) -> DeviceReport {
    let own = match host.is_local() {
        true => own_executable().unwrap_or_default().into_os_string(),
        false => OsString::new(),
    };
    run(host, &probe(own), limit)
}

fn probe(own_executable: OsString) -> Spawn {
    script::spawn(include_str!("probe.sh"), [LAST_ATTRIBUTE.to_string()])
        .arg(own_executable)
        .args([include_str!("probe.py"), include_str!("probe.c")])
}

fn run(host: &Host, probe: &Spawn, limit: Duration) -> DeviceReport {
    let output = match host.output(probe, limit) {
        Ok(output) => output,
        Err(error) if error.kind() == io::ErrorKind::TimedOut => {
            let problem = format!("The CUDA driver did not answer within {limit:?}. {SICK_DRIVER}");
            return DeviceReport::failed(problem);
        }
        Err(error) => return DeviceReport::failed(format!("The probe did not start: {error}.")),
    };
    let mut report = parse(&String::from_utf8_lossy(&output.stdout));
    if !output.status.success() {
        // A shell reports its child's signal as 128 more. 255 is ssh's own failure.
        let code = output
            .status
            .code()
            .filter(|code| (129..160).contains(code));
        let signal = output.status.signal().or(code.map(|code| code - 128));
        let said = script::last_line(&output.stderr);
        report.devices.clear();
        report.problem = Some(match (signal, said) {
            (Some(signal), _) => {
                let name = signal_hook::low_level::signal_name(signal).unwrap_or("a signal");
                format!("The CUDA library crashed the probe with {name}. {SICK_DRIVER}")
            }
            (None, Some(said)) => format!("The probe failed: {said}"),
            (None, None) => format!("The probe failed with {}.", output.status),
        });
    }
    report
}

fn parse(output: &str) -> DeviceReport {
    let mut report = DeviceReport::default();
    let mut devices: Vec<(DeviceProps, BTreeMap<u16, i32>)> = Vec::new();
    let (mut no_driver, mut failure) = (None, None);
    for (key, value) in output.lines().filter_map(|line| line.split_once('=')) {
        let version = || Version::from_api(value.parse().ok()?);
        match (key, devices.last_mut()) {
            ("machine", _) => report.machine = Some(value.to_owned()),
            ("driver", _) => report.driver_version = version(),
            ("runtime", _) => report.runtime_version = version(),
            ("release", _) => report.driver_release = Some(value.to_owned()),
            ("no driver", _) => no_driver = Some(missing_driver(value)),
            ("no loader", _) => failure = Some(NO_LOADER.to_owned()),
            ("error", _) => failure = Some(explain(value)),
            ("device", _) => devices.push(Default::default()),
            ("smi", _) => {
                let devices = devices.iter_mut().map(|(device, _)| device);
                report.driver_release = read_smi(value, devices).or(report.driver_release);
            }
            (_, Some((device, attributes))) => {
                read_field(key, value, device, attributes);
            }
            (_, None) => {}
        }
    }
    if devices.is_empty() || failure.is_some() {
        report.problem = no_driver.or(failure).or_else(|| Some(explain("100")));
        return report;
    }
    for (mut device, attributes) in devices {
        device.set_attributes(&attributes);
        report.devices.push(device);
    }
    report
}

fn read_field(
    key: &str,
    value: &str,
    device: &mut DeviceProps,
    attributes: &mut BTreeMap<u16, i32>,
) -> Option<()> {
    let text = |text: &str| PropertyValue::Text(text.to_owned());
    let number = |text: &str| text.parse().ok().map(PropertyValue::Number);
    match key.split_once(' ').unwrap_or((key, "")) {
        ("attribute", id) => drop(attributes.insert(id.parse().ok()?, value.parse().ok()?)),
        ("name", _) => device.set(key, text(value)),
        ("uuid", _) => device.set(key, text(&dashed_uuid(value))),
        ("luid", _) => {
            // Where there is no LUID, some drivers succeed with zeros.
            let is_set = |(luid, _): &(&str, _)| luid.contains(|digit| digit != '0');
            let (luid, mask) = value.split_once(' ').filter(is_set)?;
            device.set(key, text(luid));
            device.set("luidDeviceNodeMask", number(mask)?);
        }
        _ => device.set(key, number(value)?),
    }
    Some(())
}

/// Reads nvidia-smi's `GPU-UUID, FREE MiB, USED MiB, RELEASE`, and returns the release.
fn read_smi<'a>(line: &str, devices: impl Iterator<Item = &'a mut DeviceProps>) -> Option<String> {
    let [uuid, free, used, release] = Vec::from_iter(line.split(", "))[..] else {
        return None;
    };
    let uuid = uuid.strip_prefix("GPU-")?;
    for device in devices.filter(|device| device.text("uuid") == Some(uuid)) {
        for (name, mebibytes) in [("freeMemory", free), ("usedMemory", used)] {
            if let Ok(mebibytes) = mebibytes.parse::<u32>() {
                device.set(name, PropertyValue::Number(i64::from(mebibytes) << 20));
            }
        }
    }
    Some(release.to_owned())
}

const NO_LOADER: &str = "That machine has neither python3 nor a C compiler to load the CUDA library with. Install one there, or run `warpscope devices --json` there and open the report here.";

fn missing_driver(loader_said: &str) -> String {
    format!(
        "No NVIDIA driver is installed ({loader_said}). Install it; in a container, start it with --gpus all."
    )
}

/// The runtime and the driver number these errors alike.
fn explain(status: &str) -> String {
    let advice = match status {
        "100" => {
            "CUDA sees no GPU. Check nvidia-smi, and that CUDA_VISIBLE_DEVICES does not hide it."
        }
        "34" => {
            "The libcuda that was loaded is the toolkit's stub. Take its stubs folder out of LD_LIBRARY_PATH."
        }
        "35" => "The driver is older than the CUDA runtime. Update the driver.",
        "101" => {
            "CUDA_VISIBLE_DEVICES names a device twice, or one that does not exist. Correct it."
        }
        "802" => "The system is not ready. On a machine with NVSwitch, start nvidia-fabricmanager.",
        "803" => {
            "libcuda and the kernel module are of different releases. Reboot after a driver update."
        }
        "804" => {
            "The cuda-compat package does not support this GPU. Remove it, or update the driver."
        }
        _ => return format!("CUDA did not start (error {status}). {SICK_DRIVER}"),
    };
    format!("{advice} (CUDA error {status})")
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::model::EnvChange;

    /// Probes as on another machine, where only the named programs are installed.
    fn probe_with(programs: &[&str], mode: &str) -> DeviceReport {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        crate::toolkit::build_fake_driver(&folder.join("libcuda.so.1"));
        let path = std::env::var("PATH").unwrap();
        for name in programs.iter().chain(&["uname", "sed", "mktemp", "rm"]) {
            let wrapper = folder.join(name);
            let text = format!("#!/bin/sh\nPATH='{path}' exec {name} \"$@\"");
            // Written by a child, so that no other test's fork holds the file open when it runs.
            let write = r#"printf %s "$1" >"$2" && chmod +x "$2""#;
            let write = script::spawn(write, [Path::new(&text), &wrapper]);
            script::output(&Host::local(), &write).unwrap();
        }
        let mut probe = probe(OsString::new());
        probe.environment = vec![
            EnvChange::set("PATH", folder.to_str().unwrap()),
            EnvChange::set("LD_LIBRARY_PATH", folder.to_str().unwrap()),
            EnvChange::set("FAKE_CUDA", mode),
        ];
        run(&Host::local(), &probe, Duration::from_secs(90))
    }

    #[test]
    fn python_and_c_read_the_same_devices() {
        let report = probe_with(&["cc"], "");
        assert_eq!(report, probe_with(&["python3"], ""));
        assert_eq!(report.driver_version, Some(Version(13, 0)));
        let [first, second] = &report.devices[..] else {
            panic!("{report:?}");
        };
        assert_eq!(first.name(), "Test GPU 0");
        assert_eq!(
            first.text("uuid"),
            Some("f0f1f2f3-f4f5-f6f7-f8f9-fafbfcfdfeff")
        );
        assert_eq!(first.number("totalGlobalMem"), Some(1 << 35));
        assert_eq!(first.number("multiProcessorCount"), Some(160));
        assert_eq!(
            (first.text("luid"), second.text("luid")),
            (None, Some("0102030405060708"))
        );
    }

    #[test]
    fn a_failure_on_another_machine_is_named() {
        for (programs, mode, expected) in [
            (&[][..], "", "neither python3 nor a C compiler"),
            (&["cc"], "crash", "SIGSEGV"),
            (&["cc"], "803", "Reboot"),
            (&["python3"], "100", "sees no GPU"),
        ] {
            let report = probe_with(programs, mode);
            assert!(report.devices.is_empty());
            assert!(
                report.problem.as_ref().unwrap().contains(expected),
                "{report:?}"
            );
        }
    }

    #[test]
    fn nvidia_smi_gives_the_memory_of_the_gpu_with_that_uuid() {
        let uuid = "0".repeat(32);
        let report = parse(&format!(
            "device=0\nuuid={uuid}\nsmi=GPU-{}, 3, [N/A], 580.1\nsmi=GPU-1, 9, 9, 580.1",
            dashed_uuid(&uuid)
        ));
        let memory = ["freeMemory", "usedMemory"].map(|name| report.devices[0].number(name));
        assert_eq!(memory, [Some(3 << 20), None]);
        assert_eq!(report.driver_release.unwrap(), "580.1");
    }
}
