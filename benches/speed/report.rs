//! The table of figures, and whether each meets its goal.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use crate::Outcome;

/// How often each measurement is taken. The median is reported.
pub const ROUNDS: usize = 5;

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
            "\n{name:<52}{:>11}{:>11}{:>8}  goal",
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
        let (ours, bare) = (median(ours).unwrap(), median(bare));
        let ratio = bare.map(|bare| ours / bare);
        let (wording, is_met) = match goal {
            Goal::AtMost(times) => (format!("at most {times}x"), ratio.unwrap() <= times),
            Goal::TimesFaster(times) => (format!("{times}x faster"), ratio.unwrap() * times <= 1.0),
            Goal::Milliseconds(limit) => (format!("under {limit} ms"), ours < limit as f64),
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
        let bare = bare.map(|it| format!("{it:.1} ms")).unwrap_or_default();
        let ratio = ratio.map(|it| format!("{it:.3}")).unwrap_or_default();
        self.print(
            work,
            [format!("{ours:.1} ms"), bare, ratio],
            &wording,
            is_met,
        );
    }

    /// A figure that is no time. It may be `allowance` more than the bare one, or than zero.
    pub fn amount(&mut self, what: &str, ours: f64, bare: Option<f64>, allowance: f64) {
        let limit = bare.unwrap_or(0.0) + allowance;
        let figures =
            [Some(ours), bare, None].map(|it| it.map(|it| format!("{it:.1}")).unwrap_or_default());
        self.print(what, figures, &format!("at most {limit:.0}"), ours <= limit);
    }

    fn print(&mut self, work: &str, [ours, bare, ratio]: [String; 3], wording: &str, is_met: bool) {
        let verdict = if is_met { "" } else { "  MISSED" };
        println!("  {work:<50}{ours:>11}{bare:>11}{ratio:>8}  {wording}{verdict}");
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

/// In milliseconds.
fn median(times: &[Duration]) -> Option<f64> {
    let mut times = times.to_vec();
    times.sort();
    Some(times.get(times.len() / 2)?.as_secs_f64() * 1e3)
}

pub fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}
