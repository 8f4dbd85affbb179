//! What explaining a hang adds to the rest of a diagnosis.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::Outcome;
use crate::report::{Goal, Report, rounds};
use crate::samples::{Samples, has_gpu};
use crate::support::{Headless, build_with, succeed, warpscope_binary};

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
            let (rest, whole) = diagnose(dump);
            with.push(whole);
            without.push(rest);
        }
    }
    for ((with, without), cache) in times.iter().zip(["empty", "warm"]) {
        let work = format!("{name}, beside its diagnosis without the hang, {cache} cache");
        report.row(&work, with, without, Goal::AtMost(1.5));
    }
}

/// The time until all else is known, which the hang waits for, and until that is too.
fn diagnose(dump: &Path) -> (Duration, Duration) {
    let (start, mut rest) = (Instant::now(), None);
    let mut engine = Headless::open(&[dump], None);
    let verdict = engine.wait("the hang", |engine| {
        let sessions = engine.sessions();
        let report = sessions
            .diagnosis(sessions.active()?.id)?
            .report
            .as_ref()?
            .as_ref()
            .unwrap();
        report.arguments.as_ref()?;
        rest.get_or_insert_with(|| start.elapsed());
        Some(report.hang.as_ref()?.verdict.name())
    });
    assert_eq!(verdict, "stuck");
    (rest.unwrap(), start.elapsed())
}
