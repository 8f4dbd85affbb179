//! Whether a machine is ready for GPU debugging, and the fix for each thing that is not.

mod checks;

use std::path::{Path, PathBuf};
use std::thread;

use super::rights::DebugRights;
use super::toolkits::{DISASSEMBLERS, Tool, Tools};
use super::{PROBE_LIMIT, find_debugger, probe_devices, script};
use crate::host::{Host, Spawn};
use crate::model::{Checkup, DeviceReport, InstalledDebugger, Version};

/// A tool, and its version if it starts.
#[derive(Debug)]
struct ToolVersion {
    tool: Tool,
    version: Result<Version, String>,
}

#[derive(Debug, Default)]
struct Facts {
    /// Every cuda-gdb.
    debuggers: Vec<ToolVersion>,
    /// The debugger that a session would use, or why there is none.
    in_use: Option<Result<PathBuf, String>>,
    /// Every nvcc, and the disassemblers that the debugger would use.
    others: Vec<ToolVersion>,
    report: DeviceReport,
    rights: Option<DebugRights>,
}

/// `chosen` is the debugger that the user asked for, if any.
pub fn examine(host: &Host, chosen: Option<&Path>) -> Checkup {
    let facts = gather(host, chosen);
    let installed = |started: &ToolVersion| InstalledDebugger {
        path: started.tool.path.clone(),
        start: started.version.clone(),
    };
    Checkup {
        debuggers: facts.debuggers.iter().map(installed).collect(),
        checks: facts.checks(),
    }
}

fn gather(host: &Host, chosen: Option<&Path>) -> Facts {
    thread::scope(|scope| {
        let report = scope.spawn(|| probe_devices(host, PROBE_LIMIT));
        let rights = scope.spawn(|| DebugRights::read(host, None, &[]).ok());
        let names = ["cuda-gdb", "nvcc", DISASSEMBLERS[0], DISASSEMBLERS[1]];
        let tools = Tools::find(host, &names).unwrap_or_default();
        let in_use = find_debugger(host, chosen, false);
        let mut debuggers = Vec::from_iter(tools.named("cuda-gdb").cloned());
        let mut others = Vec::from_iter(tools.named("nvcc").cloned());
        if let Ok(debugger) = &in_use {
            if chosen.is_some() && !debuggers.iter().any(|tool| tool.path == debugger.program) {
                debuggers.insert(0, Tool::chosen(debugger.program.clone()));
            }
            others.extend(DISASSEMBLERS.iter().filter_map(|name| {
                let mut paths = debugger.tool_folders.iter().map(|folder| folder.join(name));
                let path = paths.find(|path| host.info(path).is_ok_and(|info| info.is_executable));
                path.map(Tool::chosen)
            }));
        }
        let start_all = |tools: Vec<Tool>, arguments: &'static [&str]| {
            let start = |tool| scope.spawn(move || start(host, tool, arguments));
            Vec::from_iter(tools.into_iter().map(start))
        };
        // `--version` would answer before the debugger has set up its Python.
        let debuggers = start_all(debuggers, &["-nx", "-batch", "-ex", "show version"]);
        let others = start_all(others, &["--version"]);
        let [debuggers, others] = [debuggers, others]
            .map(|all| Vec::from_iter(all.into_iter().filter_map(|one| one.join().ok())));
        Facts {
            debuggers,
            in_use: Some(in_use.map(|found| found.program)),
            others,
            report: report.join().unwrap_or_default(),
            rights: rights.join().ok().flatten(),
        }
    })
}

fn start(host: &Host, tool: Tool, arguments: &[&str]) -> ToolVersion {
    const MOST_QUOTED_WORDS: usize = 500;
    let output = host.output(&Spawn::new(&tool.path).args(arguments), script::LIMIT);
    let version = output
        .map_err(|error| error.to_string())
        .and_then(|output| {
            if !output.status.success() {
                let said = [output.stdout, output.stderr].join(&b'\n');
                let said = String::from_utf8_lossy(&said);
                let words = Vec::from_iter(said.split_whitespace().take(MOST_QUOTED_WORDS));
                return Err(match words.is_empty() {
                    true => output.status.to_string(),
                    false => words.join(" "),
                });
            }
            version_in(&String::from_utf8_lossy(&output.stdout))
                .ok_or_else(|| "it runs, but is not a CUDA tool".to_owned())
        });
    ToolVersion { tool, version }
}

/// From `NVIDIA (R) cuda-gdb 13.2`, or `11.8 release` in older ones, or nvcc's `release 13.0,`.
fn version_in(banner: &str) -> Option<Version> {
    let is_it = |line: &&str| line.contains("cuda-gdb") || line.contains("release");
    let mut lines = banner.lines().filter(is_it);
    lines
        .find_map(Version::find_in)
        .filter(|_| banner.contains("NVIDIA"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_read_from_each_kind_of_banner() {
        for (banner, version) in [
            (
                "NVIDIA (R) cuda-gdb 13.2\nBased on GNU gdb 16.3",
                Some(Version(13, 2)),
            ),
            (
                "NVIDIA (R) CUDA Debugger\n11.8 release\nGNU gdb (GDB) 12.1",
                Some(Version(11, 8)),
            ),
            (
                "nvcc: NVIDIA (R)\nCuda compilation tools, release 12.4, V12.4.127",
                Some(Version(12, 4)),
            ),
            ("GNU gdb (Debian 13.1-3) 13.1", None),
        ] {
            assert_eq!(version_in(banner), version, "{banner}");
        }
    }
}
