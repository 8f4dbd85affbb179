//! The table of figures, and whether each meets its goal.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use crate::Outcome;

/// How often each measurement is taken.
pub fn rounds() -> usize {
    let chosen = std::env::var("WARPSCOPE_ROUNDS").ok();
    let rounds = chosen.map_or(Some(3), |it| it.parse().ok().filter(|&it| it > 0));
    rounds.expect("WARPSCOPE_ROUNDS must be a whole number above 0")
}

/// Judged by the medians, unless it says otherwise.
#[derive(Clone, Copy)]
pub enum Goal {
    /// Times the bare tool's time.
    AtMost(f64),
    /// The same, and a frame at 60 Hz on top.
    AtMostWithAFrame(f64),
    TimesFaster(f64),
    /// Milliseconds less than the bare tool.
    Saves(u32),
    Milliseconds(u64),
    /// The same of the slowest sample.
    AlwaysMilliseconds(u64),
    /// The figure is only for the record.
    None,
}

#[derive(Default)]
pub struct Report {
    /// What was skipped, missed or broken, to repeat at the end.
    remarks: Vec<String>,
    has_failed: bool,
}

impl Report {
    pub fn run(&mut self, name: &str, benchmark: impl FnOnce(&mut Self) -> Outcome) {
        println!(
            "\n{name:<58}{:>30}{:>30}{:>8}  goal",
            "Warpscope", "bare", "ratio"
        );
        let remark = match catch_unwind(AssertUnwindSafe(|| benchmark(self))) {
            Ok(Ok(())) => return,
            Ok(Err(lack)) => format!("SKIPPED {name}: {lack}"),
            Err(_) => {
                self.has_failed = true;
                format!("FAILED {name}")
            }
        };
        println!("  {remark}");
        self.remarks.push(remark);
    }

    /// `bare` is empty where there is nothing to compare with.
    pub fn row(&mut self, work: &str, ours: &[Duration], bare: &[Duration], goal: Goal) {
        let [our_times, bare_times] = [ours, bare].map(Spread::of_times);
        let our_times = our_times.unwrap();
        let (ours, bare) = (our_times.median, bare_times.map(|it| it.median));
        let ratio = bare.map(|bare| ours / bare);
        let (wording, is_met) = match goal {
            Goal::AtMost(times) => (format!("at most {times}x"), ratio.unwrap() <= times),
            Goal::TimesFaster(times) => (format!("{times}x faster"), ratio.unwrap() * times <= 1.0),
            Goal::Milliseconds(limit) => (format!("under {limit} ms"), ours < limit as f64),
            Goal::AlwaysMilliseconds(limit) => (
                format!("always under {limit} ms"),
                our_times.most < limit as f64,
            ),
            Goal::AtMostWithAFrame(times) => (
                format!("at most {times}x and a frame"),
                ours <= bare.unwrap() * times + 1e3 / 60.0,
            ),
            Goal::Saves(time) => (
                format!("{time} ms less"),
                ours + f64::from(time) <= bare.unwrap(),
            ),
            Goal::None => (String::new(), true),
        };
        let [ours, bare] = [Some(our_times), bare_times].map(|it| Spread::text(it, " ms"));
        let ratio = ratio.map(|it| format!("{it:.3}")).unwrap_or_default();
        self.print(work, [ours, bare, ratio], &wording, is_met);
    }

    /// A figure that is no time. It may be `allowance` more than the bare one, or than zero.
    pub fn amount(&mut self, what: &str, ours: &[f64], bare: &[f64], allowance: Option<f64>) {
        let (ours, bare) = (Spread::of(ours), Spread::of(bare));
        let limit = allowance.map(|more| bare.map_or(0.0, |it| it.median) + more);
        let wording = limit.map(|limit| format!("at most {limit:.0}"));
        let is_met = limit.is_none_or(|limit| ours.unwrap().median <= limit);
        let figures = [ours, bare, None].map(|it| Spread::text(it, ""));
        self.print(what, figures, &wording.unwrap_or_default(), is_met);
    }

    fn print(&mut self, work: &str, [ours, bare, ratio]: [String; 3], wording: &str, is_met: bool) {
        let verdict = if is_met { "" } else { "  MISSED" };
        println!("  {work:<56}{ours:>30}{bare:>30}{ratio:>8}  {wording}{verdict}");
        if !is_met {
            self.has_failed = true;
            self.remarks.push(format!("MISSED {work}: {wording}"));
        }
    }

    pub fn finish(self) -> ExitCode {
        println!("\n{}", self.remarks.join("\n"));
        ExitCode::from(u8::from(self.has_failed))
    }
}

#[derive(Clone, Copy)]
struct Spread {
    median: f64,
    least: f64,
    most: f64,
    count: usize,
}

impl Spread {
    fn of(samples: &[f64]) -> Option<Self> {
        let (mut sorted, count) = (samples.to_vec(), samples.len());
        sorted.sort_by(f64::total_cmp);
        Some(Self {
            least: *sorted.first()?,
            most: sorted[count - 1],
            median: sorted[(count - 1) / 2].midpoint(sorted[count / 2]),
            count,
        })
    }

    /// In milliseconds.
    fn of_times(times: &[Duration]) -> Option<Self> {
        Self::of(&Vec::from_iter(
            times.iter().map(|it| it.as_secs_f64() * 1e3),
        ))
    }

    fn text(spread: Option<Self>, unit: &str) -> String {
        let Some(Self {
            median,
            least,
            most,
            count,
        }) = spread
        else {
            return String::new();
        };
        let digits = usize::from(median < 100.0);
        match count {
            1 => format!("{median:.digits$}{unit} (one sample)"),
            _ => format!("{median:.digits$}{unit} ({least:.digits$}-{most:.digits$}, n={count})"),
        }
    }
}

pub fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}
