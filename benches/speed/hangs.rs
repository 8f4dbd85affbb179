//! What explaining a hang adds to `triage`.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::Outcome;
use crate::report::{Goal, Report, rounds};
use crate::samples::{Samples, has_gpu};
use crate::support::{build_with, succeed, warpscope_binary};

pub fn every_sm(samples: &Samples, report: &mut Report) -> Outcome {
    which::which("nvdisasm").map_err(|_| "it needs nvdisasm")?;
    measure(
        samples,
        report,
        "a block on every SM",
        &samples.small_dump("field/whole-grid"),
    );
    Ok(())
}

pub fn full_gpu(samples: &Samples, report: &mut Report) -> Outcome {
    let dump = match std::env::var_os("WARPSCOPE_FULL_HANG") {
        Some(path) => path.into(),
        None => {
            catch(samples).map_err(|lack| format!("{lack}, or a dump in WARPSCOPE_FULL_HANG"))?
        }
    };
    measure(samples, report, "a full GPU of waiting warps", &dump);
    Ok(())
}

fn catch(samples: &Samples) -> Result<PathBuf, String> {
    has_gpu()?;
    let flags = ["-O3", "-lineinfo", "-std=c++17", "-arch=native"];
    let mut run = Command::new(build_with("hangs/planted.cu", samples.folder(), &flags));
    run.args(["full_gpu", "stuck"])
        .current_dir(samples.folder());
    run.env("CUDA_ENABLE_USER_TRIGGERED_COREDUMP", "1");
    let mut child = run.stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    output.read_line(&mut String::new()).unwrap();
    let path = succeed(Command::new(warpscope_binary()).args(["dump", &child.id().to_string()]));
    child.wait().unwrap();
    Ok(path.trim_end().into())
}

fn measure(samples: &Samples, report: &mut Report, name: &str, dump: &Path) {
    let mut times = [(); 2].map(|()| (Vec::new(), Vec::new()));
    for _ in 0..rounds() {
        samples.empty_cache();
        for (with, without) in &mut times {
            let (rest, whole) = triage(dump);
            with.push(whole);
            without.push(rest);
        }
    }
    for ((with, without), cache) in times.iter().zip(["empty", "warm"]) {
        let work = format!("{name}, beside triage without the hang, {cache} cache");
        report.row(&work, with, without, Goal::AtMost(1.5));
    }
}

/// The time of `triage` less that of the hang, which it logs, and the whole time.
fn triage(dump: &Path) -> (Duration, Duration) {
    let mut command = Command::new(warpscope_binary());
    command
        .args(["triage", "--json"])
        .arg(dump)
        .env("WARPSCOPE_LOG", "info");
    let start = Instant::now();
    let (output, whole) = (command.output().unwrap(), start.elapsed());
    assert!(String::from_utf8_lossy(&output.stdout).contains(r#""verdict":"stuck""#));
    let log = String::from_utf8_lossy(&output.stderr);
    let (_, rest) = log.split_once("microseconds for the hang: ").unwrap();
    let hang = Duration::from_micros(rest.lines().next().unwrap().parse().unwrap());
    (whole - hang, whole)
}
