//! What the flight recorder costs a program.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use crate::Outcome;
use crate::report::{Goal, Report, rounds};
use crate::samples::{Samples, has_gpu};
use crate::support::{build_with, fixture, warpscope_binary};

/// A program that works when it is given a count, so that the variants can take turns on the GPU.
struct Worker {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Worker {
    /// `prefix` is for `env`.
    fn start(folder: &Path, prefix: &str, command: &[&Path]) -> Self {
        let words = prefix.split_whitespace().map(|word| match word {
            "warpscope" => std::path::absolute(warpscope_binary()).unwrap(),
            _ => word.into(),
        });
        let mut env = Command::new("env");
        env.args(words).args(command).current_dir(folder);
        let child = env.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, lines }
    }

    fn ask(&mut self, count: u32) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{count}").unwrap();
    }

    fn answer(&mut self) -> f64 {
        let number = |line: String| line.strip_prefix("step ")?.split(' ').next()?.parse().ok();
        self.lines.find_map(|it| number(it.unwrap())).unwrap()
    }

    fn work(&mut self, count: u32) -> f64 {
        self.ask(count);
        self.answer()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.child.wait();
    }
}

/// The time of a step under each prefix, from turns of so many steps.
fn train<const N: usize>(
    samples: &Samples,
    prefixes: [&str; N],
    warm_up: u32,
    turns: usize,
    steps: u32,
) -> Result<[Vec<Duration>; N], String> {
    has_gpu()?;
    let probe = "import importlib.util as u; assert u.find_spec('torch')";
    let probe = Command::new("python3").args(["-c", probe]).output();
    (probe.is_ok_and(|it| it.status.success()).then_some(())).ok_or("it needs PyTorch")?;
    let command = [Path::new("python3"), &fixture("programs/recorded/train.py")];
    let mut workers = prefixes.map(|it| Worker::start(samples.folder(), it, &command));
    workers.iter_mut().for_each(|it| it.ask(warm_up));
    workers.iter_mut().for_each(|it| _ = it.answer());
    let mut times = [const { Vec::new() }; N];
    for _ in 0..turns {
        for (worker, times) in workers.iter_mut().zip(&mut times) {
            times.push(Duration::from_secs_f64(worker.work(steps)));
        }
    }
    workers.iter_mut().for_each(|it| it.child.stdin = None);
    Ok(times)
}

/// One process can be a tenth faster than the next, so each variant has three.
pub fn step(samples: &Samples, report: &mut Report) -> Outcome {
    let variants = ["", "warpscope record", "CUDA_LAUNCH_BLOCKING=1"];
    let prefixes: [_; 9] = std::array::from_fn(|index| variants[index % 3]);
    let times = train(samples, prefixes, 30, 2 * rounds(), 10)?;
    let [plain, recorded, blocking] =
        [0, 1, 2].map(|it| [&times[it][..], &times[it + 3], &times[it + 6]].concat());
    report.row(
        "a training step, beside the plain one",
        &recorded,
        &plain,
        Goal::AtMost(1.1),
    );
    report.row(
        "beside CUDA_LAUNCH_BLOCKING=1",
        &recorded,
        &blocking,
        Goal::AtMost(1.0),
    );
    Ok(())
}

pub fn guard(samples: &Samples, report: &mut Report) -> Outcome {
    which::which("compute-sanitizer").map_err(|_| "it needs compute-sanitizer")?;
    let prefixes = [
        "warpscope record --guard",
        "PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer",
        "compute-sanitizer",
        "",
    ];
    let [guarded, uncached, cached, plain] = train(samples, prefixes, 3, rounds(), 2)?;
    let goal = Goal::TimesFaster(3.0);
    report.row(
        "a guarded step, beside memcheck of each tensor",
        &guarded,
        &uncached,
        goal,
    );
    report.row(
        "beside memcheck of PyTorch's blocks alone",
        &guarded,
        &cached,
        goal,
    );
    report.row("beside the plain step", &guarded, &plain, Goal::None);
    Ok(())
}

pub fn launches(samples: &Samples, report: &mut Report) -> Outcome {
    has_gpu()?;
    let program = build_with(
        "recorded/launches.cu",
        samples.folder(),
        &["-g", "-arch=native"],
    );
    let mut worker = Worker::start(
        samples.folder(),
        "warpscope record --output records-of-launches",
        &[&program],
    );
    let [early, late] = [100_000, 9_900_000].map(|count| {
        let resident = worker.work(count);
        let mut files = samples
            .folder()
            .join("records-of-launches")
            .read_dir()
            .unwrap();
        let bytes = files.next().unwrap().unwrap().metadata().unwrap().len();
        [resident, bytes as f64 / 1024.0]
    });
    let memory = "resident KiB after 10 million launches, beside 100,000";
    report.amount(memory, &late[..1], &early[..1], Some(1024.0));
    report.amount("the record's KiB", &late[1..], &early[1..], Some(0.0));
    Ok(())
}
