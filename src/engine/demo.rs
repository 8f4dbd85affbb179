//! The samples that ship inside the binary.

use std::io;
use std::path::Path;
use std::time::Duration;

use crate::host::{Host, Job, Scratch, Spawn, Wake, background};
use crate::model::{Breakpoint, Plan, SourceLine, Target, Trigger};
use crate::toolkit;

const DUMP: &[u8] = include_bytes!("../../resources/demo/address.nvcudmp.xz");
const DUMP_SOURCE: &str = include_str!("../../resources/demo/faults.cu");
const LIVE_SOURCE: &str = include_str!("../../resources/demo/tiled.cu");
/// The kernel's inner product.
const LIVE_STOP_LINE: u32 = 33;
const BUILD_LIMIT: Duration = Duration::from_secs(300);

pub struct Sample {
    pub plan: Plan,
    pub breakpoint: Option<Breakpoint>,
    /// Holds the sample's files.
    _folder: Scratch,
}

/// A real dump of a kernel that writes through a wild pointer. It needs no GPU.
pub fn unpack_dump(wake: Wake) -> Job<io::Result<Sample>> {
    background(wake, || {
        let folder = Host::local().scratch()?;
        let dump = folder.path().join("address.nvcudmp.xz");
        std::fs::write(folder.path().join("faults.cu"), DUMP_SOURCE)?;
        std::fs::write(&dump, DUMP)?;
        Ok(Sample {
            plan: Plan {
                name: "Demo".into(),
                target: Target::Dump(dump),
                ..Plan::default()
            },
            breakpoint: None,
            _folder: folder,
        })
    })
}

pub fn can_run_live(wake: Wake) -> Job<bool> {
    background(wake, || {
        let host = Host::local();
        toolkit::has_gpu(&host) && toolkit::find_tool(&host, "nvcc").is_some()
    })
}

/// A tiled matrix product, built for this machine's GPU, with a breakpoint in its kernel.
pub fn build_live(wake: Wake) -> Job<io::Result<Sample>> {
    background(wake, || {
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
