//! Why a breakpoint was not hit.

pub mod binaries;

use std::path::Path;

use super::build::{Build, DebugInfo, DeviceImage};
use super::python::embedded_kernel;
use crate::model::{Breakpoint, Trigger};
use crate::text::file_name;
use crate::text::outline::{Side, function_at};

/// What is known about a breakpoint that no thread has hit. What is not known stays at its default.
#[derive(Clone, Copy, Debug)]
pub struct Unhit<'a> {
    pub breakpoint: &'a Breakpoint,
    /// The text of its file.
    pub source: Option<&'a str>,
    pub source_is_newer: bool,
    /// Whether it has had an address to stop at, at any time in the run.
    pub was_bound: bool,
    pub run: &'a RunFacts,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RunFacts {
    /// The program, or the library that has the breakpoint's code.
    pub program: String,
    pub build: Option<Build>,
    /// Whether that names a source file like the breakpoint's.
    pub names_file: bool,
    /// Whether it surely has no such file.
    pub lacks_file: bool,
    pub missing_debug_file: Option<String>,
    pub is_python: bool,
    pub is_plain_gdb: bool,
    pub has_gpu: Option<bool>,
    /// What the debugger said of failed CUDA calls, in order.
    pub api_errors: Vec<String>,
    pub has_ended: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    pub cause: String,
    pub fix: String,
    pub shortcut: Option<Shortcut>,
}

/// A fix that takes one click.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shortcut {
    StopOnApiErrors,
    BreakOnLaunches,
    BreakAtKernel(String),
}

const STOP_AT_LAUNCH: &str = "Stop on API errors to see that launch.";
const SEE_LAUNCHES: &str = "Break on every launch to see which kernels do run.";

impl Explanation {
    pub fn of_launch(reason: &str) -> Self {
        Self {
            cause: reason.to_owned(),
            fix: STOP_AT_LAUNCH.to_owned(),
            shortcut: Some(Shortcut::StopOnApiErrors),
        }
    }
}

fn explain(cause: impl Into<String>, fix: &str) -> Option<Explanation> {
    Some(Explanation {
        cause: cause.into(),
        fix: fix.to_owned(),
        shortcut: match fix {
            STOP_AT_LAUNCH => Some(Shortcut::StopOnApiErrors),
            SEE_LAUNCHES => Some(Shortcut::BreakOnLaunches),
            _ => None,
        },
    })
}

/// `None` while there is no reason to think that it will not be hit.
pub fn why_not_hit(unhit: &Unhit) -> Option<Explanation> {
    let Unhit {
        breakpoint, run, ..
    } = *unhit;
    if !breakpoint.enabled || matches!(breakpoint.trigger, Trigger::Watch(_)) {
        return None;
    }
    let script = breakpoint
        .line()
        .zip(unhit.source)
        .filter(|_| run.is_python);
    if let Some(kernel) = script.and_then(|(at, script)| embedded_kernel(script, at.line)) {
        return Some(Explanation {
            cause: "This CUDA code is in a string, which is compiled under a generated file name."
                .to_owned(),
            fix: format!(
                "Break at the kernel {kernel}: its source opens there, and takes breakpoints."
            ),
            shortcut: Some(Shortcut::BreakAtKernel(kernel)),
        });
    }
    let file = breakpoint.line().map(|line| line.file.as_path());
    let function = breakpoint
        .line()
        .zip(unhit.source)
        .and_then(|(at, source)| function_at(source, at.line));
    let side = function.as_ref().map(|function| function.side);
    let on_gpu = match side {
        _ if run.is_python => true,
        Some(side) => side != Side::Host,
        // A function breakpoint, or a file that could not be read: what has not bound by the end.
        None => {
            run.has_ended
                && !unhit.was_bound
                && run
                    .build
                    .as_ref()
                    .is_some_and(|build| !build.images.is_empty())
        }
    };
    if let Some(found) = on_gpu
        .then(|| cannot_run(run).or_else(|| built_wrongly(unhit, file)))
        .flatten()
    {
        return Some(found);
    }
    let is_elsewhere = run.lacks_file && !on_gpu && !unhit.was_bound;
    let may_lack_lines = !on_gpu && !unhit.was_bound && !is_elsewhere;
    if may_lack_lines
        && run
            .build
            .as_ref()
            .is_some_and(|build| !build.has_host_lines)
        && file.is_some()
    {
        return explain(
            format!("{} has no debug information for host code.", run.program),
            "Build it with -g.",
        );
    }
    if let Some(name) = (run.missing_debug_file.as_ref()).filter(|_| may_lack_lines) {
        return explain(
            format!(
                "{} has its debug information in {name}, which was not found.",
                run.program
            ),
            "Put that file beside it, or set debug-file-directory in miDebuggerArgs.",
        );
    }
    if !run.has_ended {
        return None;
    }
    if let Some(error) = failed_launch(&run.api_errors).filter(|_| on_gpu && !unhit.was_bound) {
        return explain(
            format!("Its code never loaded, and a kernel launch failed: {error}"),
            STOP_AT_LAUNCH,
        );
    }
    if let Some(file) = file.filter(|_| unhit.source_is_newer && !is_elsewhere) {
        return explain(
            format!(
                "{} is newer than {}, so its lines may have moved.",
                file_name(file),
                run.program
            ),
            "Build again.",
        );
    }
    let kernel = function
        .filter(|function| function.side == Side::Kernel)
        .map(|function| function.name);
    match (unhit.was_bound, on_gpu) {
        (false, _) if run.is_python => explain(
            "No GPU code with this line or name was loaded. Lines of Python that run on the host cannot stop.",
            "Check that the kernel is called, and that its debug settings are on.",
        ),
        (false, true) => explain(
            match kernel {
                Some(kernel) => format!("Its code never loaded: {kernel} was never launched, or is not part of this build."),
                None => "Its code never loaded: no kernel that uses it was launched, or it is not part of this build.".to_owned(),
            },
            SEE_LAUNCHES,
        ),
        (false, false) if let Some(file) = file.filter(|_| run.names_file) => explain(
            format!(
                "{} was built from another {}, or this line has no code.",
                run.program,
                file_name(file)
            ),
            "If it is your file under another path, name its folder in sourceFileMap.",
        ),
        (false, false) if is_elsewhere => explain(
            "Neither the program nor a library that it loaded was built from this file.",
            "Check that the file is part of this build, and that its library is the one that loads.",
        ),
        (false, false) => explain(
            "No code that the program loaded has this line or name.",
            "Check that the file is part of this build, and is compiled with -g.",
        ),
        (true, _) if breakpoint.condition.is_some() || breakpoint.from_hit.is_some() => explain(
            "Its code was loaded, but no thread reached it with its condition met.",
            "Remove the condition to see whether the line runs at all.",
        ),
        (true, true) if let Some(error) = failed_launch(&run.api_errors) => explain(
            format!("No thread reached it, and a kernel launch failed: {error}"),
            STOP_AT_LAUNCH,
        ),
        (true, true) => explain(
            "Its code was loaded, but no thread reached it: its kernel was never launched, or no thread took this path.",
            SEE_LAUNCHES,
        ),
        (true, false) => explain(
            "Its code was loaded, but the program never ran it.",
            "Put a breakpoint on an earlier line to see which way it goes.",
        ),
    }
}

fn cannot_run(run: &RunFacts) -> Option<Explanation> {
    let said = |words: &[&str]| {
        run.api_errors
            .iter()
            .any(|error| words.iter().any(|word| error.contains(word)))
    };
    if run.has_gpu == Some(false) || said(&["NO_DEVICE", "cudaErrorNoDevice"]) {
        return explain(
            "The program has no CUDA device, so no kernel can run.",
            "Debug on a machine with an NVIDIA GPU and its driver, and check CUDA_VISIBLE_DEVICES.",
        );
    }
    if run.is_plain_gdb {
        return explain(
            "This session uses plain gdb, which cannot stop in GPU code.",
            "Install cuda-gdb.",
        );
    }
    let images = run.build.as_ref().map_or(&[][..], |build| &build.images);
    let gpu: Option<u32> = run.api_errors.iter().find_map(|error| {
        error
            .strip_prefix("No device code available for GPU ISA ")?
            .parse()
            .ok()
    });
    if gpu.is_none() && !said(&["NO_BINARY_FOR_GPU", "cudaErrorNoKernelImageForDevice"]) {
        return None;
    }
    let mut built: Vec<_> = images.iter().map(|image| image.architecture).collect();
    built.sort_unstable();
    built.dedup();
    let built: Vec<_> = built.iter().map(|one| format!("sm_{one}")).collect();
    let fits_none =
        |&gpu: &u32| !images.is_empty() && !images.iter().any(|image| image.runs_on(gpu));
    explain(
        match gpu.filter(fits_none) {
            Some(gpu) => format!(
                "{} has no code for this GPU (sm_{gpu}): it was built for {}.",
                run.program,
                built.join(", ")
            ),
            None => "The driver found no code for this GPU in a kernel that the program launched."
                .to_owned(),
        },
        "Build with -arch=native, or with this GPU among the -gencode targets.",
    )
}

fn built_wrongly(unhit: &Unhit, file: Option<&Path>) -> Option<Explanation> {
    let (run, name) = (unhit.run, file_name(file?));
    let images = &run.build.as_ref()?.images;
    let is_named = |image: &&DeviceImage| {
        image
            .sources
            .split([' ', ','])
            .any(|source| file_name(Path::new(source)) == name)
    };
    let own = images
        .iter()
        .filter(is_named)
        .map(|image| image.debug_info)
        .max();
    let best = images.iter().map(|image| image.debug_info).max()?;
    let fix = "Build it with nvcc -g -G.";
    match (own, best) {
        (None, DebugInfo::None) if !unhit.was_bound => explain(
            format!(
                "The GPU code of {} was built without -G, so it has no lines to stop at.",
                run.program
            ),
            fix,
        ),
        (Some(DebugInfo::Lines), _) | (None, DebugInfo::Lines)
            if run.has_ended && failed_launch(&run.api_errors).is_none() =>
        {
            explain(
                format!(
                    "{name} was built with only -lineinfo: the optimizer may have merged or dropped this line."
                ),
                fix,
            )
        }
        (None, DebugInfo::Full) if run.has_ended && !unhit.was_bound && name.ends_with(".cu") => {
            explain(
                format!(
                    "{name} is not among the files of {} that were built with -G.",
                    run.program
                ),
                fix,
            )
        }
        _ => None,
    }
}

/// Why the first launch that failed did so.
pub fn failed_launch(api_errors: &[String]) -> Option<&str> {
    let index = api_errors
        .iter()
        .position(|error| error.contains("LaunchKernel"))?;
    Some(drivers_reason(&api_errors[..=index]).unwrap_or(&api_errors[index]))
}

/// The driver's own words on the last of `api_errors`. They come before it says what it returns,
/// and that comes before the runtime's report.
pub fn drivers_reason(api_errors: &[String]) -> Option<&str> {
    let is_report = |error: &str| error.contains(" returned ");
    let (last, earlier) = api_errors.split_last()?;
    let own = if is_report(last) { earlier } else { api_errors };
    match own {
        [.., reason, returning] if returning.starts_with("Returning") => Some(reason.as_str())
            .filter(|reason| !reason.starts_with("Returning") && !is_report(reason))
            // cuda-gdb reports this of many a library's harmless probe.
            .filter(|reason| !reason.starts_with("No CUDA context")),
        _ => None,
    }
}

/// The message in one of cuda-gdb's warnings about a failed CUDA call.
pub fn api_error(console_line: &str) -> Option<&str> {
    let (source, message) = console_line.split_once(" error detected: ")?;
    source.contains("Cuda ").then(|| message.trim())
}

#[cfg(test)]
mod tests;
