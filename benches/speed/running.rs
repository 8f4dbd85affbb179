//! Moving a live kernel: to one thread, and by a step while something else is being read.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, Instant};

use warpscope::testing::*;

use crate::Outcome;
use crate::bare::Bare;
use crate::driver::{Driver, matrix};
use crate::report::{Goal, Report, rounds};
use crate::samples::Samples;
use crate::support::PATIENCE;

/// From a stop at the kernel's launch.
pub fn to_a_thread(samples: &Samples, report: &mut Report) -> Outcome {
    let (debugger, tiled) = (samples.debugger()?, samples.tiled()?);
    let round = |_| {
        (
            run_to(&debugger, &tiled),
            wait_for_condition(&debugger, &tiled),
        )
    };
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..rounds()).map(round).unzip();
    let work = "run to block (3,9) thread (5,7)";
    report.row(work, &ours, &theirs, Goal::TimesFaster(5.0));
    Ok(())
}

fn run_to(debugger: &Path, tiled: &Path) -> Duration {
    let mut driver = Driver::launch(debugger, tiled, 54, None, None);
    let (file, epoch) = (tiled.with_extension("cu"), driver.session().epoch());
    let pin = Pin {
        block: Dim3::new(3, 9, 0),
        thread: Dim3::new(5, 7, 0),
    };
    let start = Instant::now();
    let motion = Motion::RunTo(SourceLine { file, line: 36 }, Some(pin));
    driver.act(SessionAction::Resume(motion));
    driver.until(|session| session.epoch().is_some_and(|now| Some(now) != epoch));
    assert_eq!(driver.focus().to_string(), "block (3,9,0) thread (5,7,0)");
    start.elapsed()
}

fn wait_for_condition(debugger: &Path, tiled: &Path) -> Duration {
    const CONDITION: &str =
        "blockIdx.x == 3 && blockIdx.y == 9 && threadIdx.x == 5 && threadIdx.y == 7";
    let mut bare = Bare::launch(debugger, tiled, "tiled.cu:54");
    let start = Instant::now();
    bare.ask(&[format!("-break-insert -f -c \"{CONDITION}\" tiled.cu:36")]);
    let stop = bare.resume("-exec-continue");
    let thread = r#"blockIdx="(3,9,0)",threadIdx="(5,7,0)""#;
    assert!(stop.contains(thread), "{stop}");
    start.elapsed()
}

pub fn step_while_reading(samples: &Samples, report: &mut Report) -> Outcome {
    let (debugger, tiled) = (samples.debugger()?, samples.tiled()?);
    let log = samples.folder().join("steps.log");
    let mut driver = Driver::launch(&debugger, &tiled, 33, None, Some(log.clone()));
    let (mut in_sweep, mut in_array) = (Vec::new(), Vec::new());
    for _ in 0..rounds() {
        let (grid, _) = driver.read_grid();
        let warps: Vec<_> = (0..grid.state().warps.len()).collect();
        let (mut sweep, expressions) = (LaneValuesReader::default(), ["index".to_owned()]);
        driver.until(|session| {
            sweep.advance(session, &grid, &warps, &expressions);
            sweep.progress().unwrap().0 >= 8
        });
        in_sweep.push(step(&mut driver, &log));

        let mut reader = driver.array_reader();
        driver.until(|session| reader.read(session, &matrix()).progress.is_some());
        // A read wakes nobody until its end.
        while reader.read(driver.session(), &matrix()).progress.unwrap() < 0.4 {
            std::thread::sleep(Duration::from_millis(1));
        }
        in_array.push(step(&mut driver, &log));
    }
    for (work, times) in [
        ("a read over threads", in_sweep),
        ("a 16 MiB read", in_array),
    ] {
        let work = format!("a step during {work}");
        report.row(&work, &times, &[], Goal::AlwaysMilliseconds(50));
    }
    Ok(())
}

/// How long until the step has been sent, and cuda-gdb has answered everything before it.
fn step(driver: &mut Driver, log: &Path) -> Duration {
    let mut log = BufReader::new(File::open(log).unwrap());
    log.seek(SeekFrom::End(0)).unwrap();
    let (epoch, start) = (driver.session().epoch(), Instant::now());
    driver.act(SessionAction::Resume(Motion::Instruction));
    let (mut line, mut sent, mut answered) = (String::new(), None, 0);
    // If the last answer came before the step, the step's own ends the wait.
    while sent.is_none_or(|sent| answered + 1 < sent) {
        next_line(&mut log, &mut line);
        answered = token(&line, " < ", "^").unwrap_or(answered);
        sent = sent.or(token(&line, " > ", "-exec-"));
    }
    let waited = start.elapsed();
    driver.until(|session| session.epoch().is_some_and(|now| Some(now) != epoch));
    waited
}

/// Waits for a whole line of a file that is being written.
fn next_line(log: &mut impl BufRead, line: &mut String) {
    let start = Instant::now();
    line.clear();
    while !line.ends_with('\n') {
        if log.read_line(line).unwrap() == 0 {
            assert!(start.elapsed() < PATIENCE, "the log has stopped");
            std::thread::sleep(Duration::from_micros(200));
        }
    }
}

/// The command's number in `12.5 > 34-exec-next` or `12.9 < 34^running`.
fn token(line: &str, arrow: &str, after: &str) -> Option<u64> {
    line.split_once(arrow)?.1.split_once(after)?.0.parse().ok()
}
