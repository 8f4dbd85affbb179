//! Warpscope's speed goals, each measured beside the bare tool in the same run.
//!
//! `cargo bench -- [NAME...]` runs the benchmarks whose names contain one of the words,
//! or is exactly what follows a `=`.
//! See `docs/performance.md`.
#![allow(clippy::unwrap_used)]

mod bare;
mod commands;
mod driver;
mod dumps;
mod frame;
#[path = "../../tests/app/jobs/generated.rs"]
mod generated;
mod hangs;
mod jobs;
mod native;
mod reading;
mod recorder;
mod remote;
mod report;
mod retrace;
mod running;
mod samples;
mod screen;
#[expect(unused, reason = "the tests also look at each rank")]
#[path = "../../tests/app/jobs/shell.rs"]
mod shell;
#[expect(unused, reason = "the tests' server can do more than is needed here")]
#[path = "../../tests/app/remote/sshd.rs"]
mod sshd;
#[expect(unused, reason = "the tests' driver can do more than is needed here")]
#[path = "../../tests/app/support/mod.rs"]
mod support;
mod window;

use std::process::ExitCode;

use report::Report;
use samples::Samples;

/// An error is what the benchmark lacks to run. Any other failure panics.
type Outcome = Result<(), String>;
type Benchmark = fn(&Samples, &mut Report) -> Outcome;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("read-dump", reading::dump),
    ("read-live", reading::live),
    ("read-divergent", reading::divergent),
    ("run-to-thread", running::to_a_thread),
    ("step-while-reading", running::step_while_reading),
    ("steps", window::steps),
    ("remote", remote::steps),
    ("open-dump", window::open_a_dump),
    ("idle", window::idle),
    ("frame-pictures", frame::pictures),
    ("frame-huge-inputs", frame::huge_inputs),
    ("start", native::start_and_memory),
    ("processes", commands::processes),
    ("triage", commands::triage),
    ("dump-grid", dumps::grid),
    ("dump-triage-full-gpu", dumps::triage_full_gpu),
    ("dump-triage-ranks", dumps::triage_ranks),
    ("dump-triage-huge-memory", dumps::triage_huge_memory),
    ("job-node", jobs::node),
    ("job-picture", jobs::picture),
    ("hang-every-sm", hangs::every_sm),
    ("hang-full-gpu", hangs::full_gpu),
    ("retrace-triage", retrace::triage),
    ("retrace-search", retrace::search),
    ("retrace-history", retrace::history),
    ("record-step", recorder::step),
    ("record-guard", recorder::guard),
    ("record-launches", recorder::launches),
];

fn main() -> ExitCode {
    if std::env::args().any(|it| it == native::EMPTY_WINDOW) {
        native::empty_window();
        return ExitCode::SUCCESS;
    }
    if let [_, flag, debugger, dump] = &Vec::from_iter(std::env::args_os())[..]
        && flag == dumps::GRID_ALONE
    {
        dumps::grid_alone(debugger.as_ref(), dump.as_ref());
        return ExitCode::SUCCESS;
    }
    // Cargo adds `--bench`.
    let words: Vec<_> = std::env::args()
        .skip(1)
        .filter(|it| !it.starts_with('-'))
        .collect();
    let fits = |name: &str, word: &str| name.contains(word) || word.strip_prefix('=') == Some(name);
    let is_named = |name: &str| words.is_empty() || words.iter().any(|it| fits(name, it));
    let chosen: Vec<_> = BENCHMARKS.iter().filter(|it| is_named(it.0)).collect();
    if chosen.is_empty() {
        let names: Vec<_> = BENCHMARKS.iter().map(|it| it.0).collect();
        eprintln!(
            "No benchmark has such a name. There are: {}",
            names.join(", ")
        );
        return ExitCode::FAILURE;
    }
    if cfg!(debug_assertions) {
        println!("WARNING: this build is not optimized, so its figures mean nothing.");
    }
    warpscope::testing::set_own_executable(support::warpscope_binary());
    let (samples, mut report) = (Samples::new(), Report::default());
    // SAFETY: no other thread has been started.
    #[allow(unsafe_code)]
    unsafe {
        std::env::set_var("XDG_CACHE_HOME", samples.cache());
    }
    for (name, benchmark) in chosen {
        samples.empty_cache();
        report.run(name, |report| benchmark(&samples, report));
    }
    report.finish()
}
