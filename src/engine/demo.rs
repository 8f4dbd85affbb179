//! The samples that ship inside the binary.

use std::cell::OnceCell;
use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::Event;
use super::events::Events;
use crate::host::{Host, Job, Scratch, Spawn, Wake, background};
use crate::model::{Breakpoint, Plan, SourceLine, Target, Trigger};
use crate::toolkit;

const DUMP: &[u8] = include_bytes!("../../resources/demo/gather.nvcudmp.xz");
const DUMP_SOURCE: &str = include_str!("../../resources/demo/bugs.cu");
const LIVE_SOURCE: &str = include_str!("../../resources/demo/tiled.cu");
/// The kernel's inner product.
const LIVE_STOP_LINE: u32 = 33;
const BUILD_LIMIT: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Demo {
    preparing: Option<Job<io::Result<Sample>>>,
    /// Whether nvcc is at work on the live sample.
    pub is_building: bool,
    /// Their files last as long as the engine.
    opened: Vec<Sample>,
    can_run_live: OnceCell<Arc<OnceLock<bool>>>,
}

struct Sample {
    plan: Plan,
    breakpoint: Option<Breakpoint>,
    _folder: Scratch,
}

impl Demo {
    pub(super) fn open_dump(&mut self, wake: Wake) {
        (self.preparing, self.is_building) = (Some(background(wake, unpack_dump)), false);
    }

    pub(super) fn build_live(&mut self, wake: Wake) {
        (self.preparing, self.is_building) = (Some(background(wake, build_live)), true);
    }

    /// The first call starts to find out.
    pub fn can_run_live(&self, wake: &Wake) -> bool {
        let answer = self.can_run_live.get_or_init(|| {
            let (answer, host) = (Arc::new(OnceLock::new()), Host::local());
            let slot = answer.clone();
            background(wake.clone(), move || {
                slot.set(toolkit::has_gpu(&host) && toolkit::find_tool(&host, "nvcc").is_some())
            });
            answer
        });
        answer.get() == Some(&true)
    }

    pub fn is_recorded_crash(&self, plan: &Plan) -> bool {
        let is_it = |sample: &Sample| sample.plan.target == plan.target;
        matches!(plan.target, Target::Dump(_)) && self.opened.iter().any(is_it)
    }

    /// Gives a sample that is ready to start.
    pub(super) fn poll(&mut self, events: &mut Events) -> Option<(Plan, Option<Breakpoint>)> {
        let prepared = self.preparing.as_ref()?.take()?;
        self.is_building = false;
        let tell = |error| {
            events.push(Event::Error(format!(
                "The demo cannot be prepared: {error}"
            )))
        };
        let sample = self.opened.push_mut(prepared.map_err(tell).ok()?);
        Some((sample.plan.clone(), sample.breakpoint.clone()))
    }
}

/// A real dump of an optimized kernel that reads through a bad index. It needs no GPU.
fn unpack_dump() -> io::Result<Sample> {
    let folder = Host::local().scratch()?;
    let dump = folder.path().join("gather.nvcudmp.xz");
    std::fs::write(folder.path().join("bugs.cu"), DUMP_SOURCE)?;
    std::fs::write(&dump, DUMP)?;
    Ok(Sample {
        plan: Plan {
            name: "Demo".into(),
            ..Plan::of(Target::Dump(dump))
        },
        breakpoint: None,
        _folder: folder,
    })
}

/// A tiled matrix product, built for this machine's GPU, with a breakpoint in its kernel.
fn build_live() -> io::Result<Sample> {
    let folder = Host::local().scratch()?;
    let source = folder.path().canonicalize()?.join("tiled.cu");
    let program = source.with_extension("");
    std::fs::write(&source, LIVE_SOURCE)?;
    compile(&source, &program)?;
    let line = SourceLine {
        file: source,
        line: LIVE_STOP_LINE,
    };
    Ok(Sample {
        plan: Plan {
            name: "Live demo".into(),
            program: Some(program),
            ..Plan::default()
        },
        breakpoint: Some(Breakpoint::new(Trigger::Line(line))),
        _folder: folder,
    })
}

fn compile(source: &Path, program: &Path) -> io::Result<()> {
    let host = Host::local();
    let nvcc =
        toolkit::find_tool(&host, "nvcc").ok_or_else(|| io::Error::other("nvcc is missing"))?;
    let flags = ["-g", "-G", "-arch=native", "-o"];
    let output = host.output(
        &Spawn::new(nvcc).args(flags).args([program, source]),
        BUILD_LIMIT,
    )?;
    match output.status.success() {
        true => Ok(()),
        false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr))),
    }
}
