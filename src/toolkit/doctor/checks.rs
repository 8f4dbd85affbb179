//! From the facts about a machine to findings and their fixes. No I/O.

use super::{Facts, ToolVersion};
use crate::model::Health::{self, Broken, Limited};
use crate::model::{Check, DeviceProps, Refusal, Version};
use crate::toolkit::rights::DebugRights;
use crate::toolkit::toolkits::DISASSEMBLERS;

fn good(subject: &'static str, finding: impl Into<String>) -> Check {
    Check {
        subject,
        health: Health::Good,
        finding: finding.into(),
        fix: None,
    }
}

impl Check {
    fn but(self, health: Health, fix: impl Into<String>) -> Self {
        let fix = Some(fix.into());
        Self {
            health,
            fix,
            ..self
        }
    }
}

/// The first toolkit for an architecture, and the first that no longer has it.
fn toolkits_for(capability: Version) -> (Version, Option<Version>) {
    let (first, dropped) = match (capability.0, capability.1) {
        (..3, _) => ((3, 0), Some(9)),
        (3, ..5) => ((5, 0), Some(11)),
        (3, _) => ((5, 0), Some(12)),
        (4..7, _) | (7, ..5) => ((9, 0), Some(13)),
        (7, _) => ((10, 0), None),
        (8, 0) => ((11, 0), None),
        (8, 6) => ((11, 1), None),
        (8, 7) => ((11, 4), None),
        (8, _) | (9, _) => ((11, 8), None),
        (10, ..3) | (12, 0) => ((12, 8), None),
        (10, _) | (12, 1) => ((12, 9), None),
        _ => ((13, 0), None),
    };
    (
        Version(first.0, first.1),
        dropped.map(|major| Version(major, 0)),
    )
}

const INSTALL: &str = "Install the CUDA toolkit, or `conda install -c conda-forge cuda-gdb cuda-cuobjdump cuda-nvdisasm`.";

impl Facts {
    pub fn checks(&self) -> Vec<Check> {
        let mut checks = self.debugger_checks();
        checks.extend(self.tool_checks());
        checks.extend(self.driver_checks());
        for (index, device) in self.report.devices.iter().enumerate() {
            checks.extend(self.device_checks(index, device));
        }
        checks.extend(self.rights.iter().flat_map(rights_checks));
        checks
    }

    fn debugger_in_use(&self) -> Option<&ToolVersion> {
        let path = self.in_use.as_ref()?.as_ref().ok()?;
        self.debuggers.iter().find(|found| found.tool.path == *path)
    }

    fn other(&self, name: &str) -> impl Iterator<Item = &ToolVersion> {
        (self.others.iter()).filter(move |found| found.tool.path.ends_with(name))
    }

    /// The versions of the debugger in use and of the first compiler.
    fn toolkit_versions(&self) -> impl Iterator<Item = (&'static str, Version)> {
        let tools = [
            ("cuda-gdb", self.debugger_in_use()),
            ("nvcc", self.other("nvcc").next()),
        ];
        (tools.into_iter()).filter_map(|(name, tool)| Some((name, tool?.version.clone().ok()?)))
    }

    fn debugger_checks(&self) -> Vec<Check> {
        let in_use = self.debugger_in_use().map(|found| &found.tool);
        let mut checks =
            Vec::from_iter(self.debuggers.iter().map(|ToolVersion { tool, version }| {
                let is_used = in_use == Some(tool);
                let used = if is_used { ", in use" } else { "" };
                let place = format!("{} ({}{used})", tool.path.display(), tool.origin.name());
                match version {
                    Ok(version) if let Some(warning) = version.debugger_warning() => {
                        let health = if is_used { Broken } else { Limited };
                        good("cuda-gdb", format!("{version} at {place}. {warning}"))
                            .but(health, INSTALL)
                    }
                    Ok(version) => good("cuda-gdb", format!("{version} at {place}")),
                    Err(said) => {
                        let fix = match said.contains("shared libraries") || said.contains("ython")
                        {
                            true => {
                                "Install the library that it names, or choose another cuda-gdb."
                            }
                            false => "Install it again, or choose another cuda-gdb.",
                        };
                        let health = if is_used { Broken } else { Limited };
                        good("cuda-gdb", format!("{place} does not start: {said}")).but(health, fix)
                    }
                }
            }));
        let missing = match &self.in_use {
            Some(Ok(gdb)) if in_use.is_none() => {
                format!(
                    "None was found. {} serves, for host code only.",
                    gdb.display()
                )
            }
            Some(Err(reason)) => reason.clone(),
            _ => return checks,
        };
        checks.insert(0, good("cuda-gdb", missing).but(Broken, INSTALL));
        checks
    }

    fn tool_checks(&self) -> Vec<Check> {
        let mut checks = Vec::new();
        let debugger = self
            .debugger_in_use()
            .and_then(|found| found.version.clone().ok());
        for (name, loss) in [
            ("nvcc", "kernels can be debugged here, but not built"),
            (DISASSEMBLERS[0], "SASS cannot be shown"),
            (DISASSEMBLERS[1], "SASS cannot be shown"),
        ] {
            if self.other(name).next().is_none() {
                let fix = format!(
                    "Install the CUDA toolkit, or `conda install -c conda-forge cuda-{name}`."
                );
                checks.push(good(name, format!("Not found: {loss}.")).but(Limited, fix));
            }
            for (index, ToolVersion { tool, version }) in self.other(name).enumerate() {
                let path = tool.path.display();
                checks.push(match (version, debugger) {
                    (Err(said), _) => good(name, format!("{path} does not start: {said}"))
                        .but(Limited, "Install it again."),
                    (Ok(own), Some(debugger)) if name == "nvcc" && index == 0 && own.0 > debugger.0 => {
                        good(name, format!("{own} at {path} is newer than cuda-gdb {debugger}, which may not read its code."))
                            .but(Limited, format!("Choose a cuda-gdb of {own} or later."))
                    }
                    (Ok(own), Some(debugger)) if name != "nvcc" && own.0 < debugger.0 => {
                        good(name, format!("{own} at {path} is older than cuda-gdb {debugger}, and cannot disassemble newer code."))
                            .but(Limited, format!("Install cuda-{name} {debugger} beside cuda-gdb."))
                    }
                    (Ok(own), _) => good(name, format!("{own} at {path}")),
                });
            }
        }
        checks
    }

    fn driver_checks(&self) -> Vec<Check> {
        let report = &self.report;
        let mut checks = Vec::new();
        if let Some(problem) = &report.problem {
            // A problem is its cause, and then its remedy.
            let (cause, fix) = problem
                .split_once(". ")
                .unwrap_or((problem, "Run nvidia-smi."));
            let finding = format!("{cause}. Core dumps and host code can still be debugged.");
            checks.push(good("GPU", finding).but(Broken, fix));
        }
        let Some(driver) = report.driver_version else {
            return checks;
        };
        let runtime = report
            .runtime_version
            .map(|version| ("the runtime", version));
        let newest = self
            .toolkit_versions()
            .chain(runtime)
            .max_by_key(|(_, version)| *version);
        let versions = report.versions();
        checks.push(match newest {
            Some((name, needed)) if needed > driver => {
                let (health, effect) = match needed.0 > driver.0 {
                    true => (Broken, "needs a newer driver"),
                    false => (
                        Limited,
                        "is newer: it runs, but its PTX and newest features do not",
                    ),
                };
                let fix =
                    format!("Update the driver to one for CUDA {needed}, or use toolkit {driver}.");
                good(
                    "driver",
                    format!("{versions}. Version {needed} of {name} {effect}."),
                )
                .but(health, fix)
            }
            _ => good("driver", versions),
        });
        checks
    }

    fn device_checks(&self, index: usize, device: &DeviceProps) -> Vec<Check> {
        let name = format!("Device {index}, {}", device.name());
        let mut checks = Vec::new();
        if let Some(capability) = device.compute_capability() {
            let (first, dropped) = toolkits_for(capability);
            let gpu = format!("{name}, compute capability {capability}");
            checks.extend(self.toolkit_versions().filter_map(|(tool, version)| {
                let (verb, fix) = match dropped {
                    Some(dropped) if version >= dropped => (
                        "no longer supports",
                        format!("Use a toolkit older than {dropped}."),
                    ),
                    _ if version < first => {
                        ("is too old for", format!("Use toolkit {first} or later."))
                    }
                    _ => return None,
                };
                Some(good("GPU", format!("{gpu}: {tool} {version} {verb} it.")).but(Broken, fix))
            }));
            if checks.is_empty() {
                checks.push(good("GPU", gpu));
            }
        }
        let elsewhere = "Debug on a GPU without a display (CUDA_VISIBLE_DEVICES), or stop the display server: `sudo systemctl isolate multi-user.target`.";
        let preempts = device.number("computePreemptionSupported") == Some(1);
        checks.extend(device.number("kernelExecTimeoutEnabled").map(|watchdog| match (watchdog, preempts) {
            (0, _) => good("watchdog", format!("{name}, has no display watchdog.")),
            (_, true) => good("watchdog", format!("{name}, has a display watchdog: long kernels are ended, and attaching may fail."))
                .but(Limited, elsewhere),
            (_, false) => good("watchdog", format!("{name}, has a display watchdog and cannot preempt: a stopped kernel would freeze the screen."))
                .but(Broken, elsewhere),
        }));
        if device.number("mpsEnabled") == Some(1) {
            let finding =
                format!("{name}, is shared through MPS, whose clients cannot be attached to.");
            checks.push(good("MPS", finding).but(Limited, "Run the program without MPS."));
        }
        checks
    }
}

fn rights_checks(rights: &DebugRights) -> Vec<Check> {
    let refused =
        |subject, health, Refusal { cause, remedy }| good(subject, cause).but(health, remedy);
    let mut checks = vec![match (rights.scope_refusal(), rights.get("scope")) {
        (None, _) => good(
            "ptrace",
            "The kernel's ptrace scope lets you attach to your own processes.",
        ),
        (Some(refusal), "1") => refused("ptrace", Limited, refusal),
        (Some(refusal), _) => refused("ptrace", Broken, refusal),
    }];
    if !rights.get("tegra").is_empty() {
        checks.push(match rights.tegra_refusal() {
            Some(refusal) => refused("debug group", Broken, refusal),
            None => good("debug group", "You may debug this Jetson's GPU."),
        });
    }
    checks
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolkit::toolkits::Tool;

    /// A machine with this toolkit, driver and device.
    fn machine(toolkit: Version, driver: Version, attributes: &[(u16, i32)]) -> Facts {
        let started = |name: &str| ToolVersion {
            tool: Tool::chosen(format!("/kit/{name}").into()),
            version: Ok(toolkit),
        };
        let mut device = DeviceProps::default();
        device.set_attributes(&attributes.iter().copied().collect());
        let mut facts = Facts {
            debuggers: vec![started("cuda-gdb")],
            in_use: Some(Ok("/kit/cuda-gdb".into())),
            others: ["nvcc", "cuobjdump", "nvdisasm"].map(started).into(),
            rights: Some(DebugRights::parse("scope=0")),
            ..Facts::default()
        };
        facts.report.devices.push(device);
        facts.report.driver_version = Some(driver);
        facts.report.runtime_version = Some(toolkit);
        facts
    }

    /// Expects exactly these findings that are not good, each with its fix.
    fn check(facts: &Facts, expected: &[(Health, &str)]) {
        let mut found = facts.checks();
        found.retain(|check| check.health != Health::Good);
        assert_eq!(found.len(), expected.len(), "{found:#?}");
        for (found, (health, words)) in found.iter().zip(expected) {
            let text = format!("{} {}", found.finding, found.fix.as_ref().unwrap());
            assert!(
                found.health == *health && text.contains(words),
                "{found:#?}"
            );
        }
    }

    const HOPPER: &[(u16, i32)] = &[(75, 9), (76, 0), (17, 0)];
    const V13: Version = Version(13, 0);

    #[test]
    fn toolkit_driver_and_gpu_must_fit_together() {
        check(&machine(V13, V13, HOPPER), &[]);
        check(&machine(Version(12, 4), V13, HOPPER), &[]);
        check(
            &machine(V13, Version(12, 9), HOPPER),
            &[(Broken, "Update the driver")],
        );
        check(&machine(Version(13, 2), V13, HOPPER), &[(Limited, "PTX")]);
        check(
            &machine(Version(11, 4), V13, HOPPER),
            &[
                (Broken, "12.4"),
                (Broken, "11.8 or later"),
                (Broken, "11.8 or later"),
            ],
        );
        check(
            &machine(V13, V13, &[(75, 7), (76, 0)]),
            &[(Broken, "older than 13.0"); 2],
        );
        check(&machine(V13, V13, &[(75, 7), (76, 5)]), &[]);
    }

    #[test]
    fn a_watchdog_and_missing_rights_are_found() {
        check(
            &machine(V13, V13, &[(17, 1), (90, 1)]),
            &[(Limited, "watchdog")],
        );
        check(
            &machine(V13, V13, &[(17, 1), (90, 0)]),
            &[(Broken, "freeze")],
        );
        let mut facts = machine(V13, V13, HOPPER);
        facts.rights = Some(DebugRights::parse("scope=1\ntegra=yes\nuid=1000"));
        check(&facts, &[(Limited, "ptrace_scope=0"), (Broken, "usermod")]);
    }

    #[test]
    fn missing_and_old_tools_are_found() {
        let mut facts = machine(V13, V13, HOPPER);
        facts.others.pop();
        facts.others[1].version = Ok(Version(12, 4));
        check(
            &facts,
            &[(Limited, "older than cuda-gdb"), (Limited, "cuda-nvdisasm")],
        );
        let mut facts = machine(V13, V13, HOPPER);
        facts.debuggers.clear();
        facts.in_use = Some(Ok("/usr/bin/gdb".into()));
        check(&facts, &[(Broken, "host code only")]);
    }
}
