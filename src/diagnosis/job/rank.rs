//! What is known of one rank, as its node sends it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::diagnosis::hang::{Activity, Hang, Verdict, WaitKind};
use crate::diagnosis::report::Report;
use crate::model::{HostFrame, Numbering, RankProcess, RecordedProcess, SourceLine};
use crate::text::shorten_name;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RankReport {
    /// `pid N`, or a file's path.
    pub input: String,
    pub kind: Input,
    pub host: Option<String>,
    /// Its pid is zero where that is not known.
    pub process: RankProcess,
    pub reading: Reading,
    /// The main thread's, innermost first.
    pub stack: Vec<HostFrame>,
    /// Of further looks, where they found it elsewhere.
    pub other_stacks: Vec<Vec<HostFrame>>,
    pub is_asleep: bool,
    /// `None` without a GPU, and until that is read. An error says why it was not.
    pub gpu: Option<Result<GpuReport, String>>,
    /// How many it has launched, by its record.
    pub collectives: Option<u64>,
    /// When its dump was begun, by its name or by its content. Both are since 1970.
    pub written: Option<u64>,
    /// Of its dump's file, which a copy changes.
    pub modified: Option<Duration>,
    /// For all of its readings together, at most.
    pub stopped: Duration,
    /// What the reading lacks.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Input {
    #[default]
    Process,
    Dump,
    /// Of a process that has left no dump.
    Record {
        has_faulted: bool,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Reading {
    #[default]
    Pending,
    Done,
    Failed(String),
    /// The other ranks count on it, and it has no process.
    Missing,
    /// It stands for a whole node, whose ranks are unknown.
    NodeFailed(String),
}

/// A [`Report`], as far as it is compared and shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GpuReport {
    /// What ranks in the same kernel and wait have in common. Empty where no kernel runs.
    pub place: String,
    /// Of the fault, or of the hang.
    pub headline: String,
    /// Their whole names.
    pub kernels: Vec<String>,
    pub line: Option<SourceLine>,
    pub is_fault: bool,
    pub is_waiting: bool,
    /// What it waits for is not another rank's to give.
    pub is_stuck_alone: bool,
    /// The thread at fault, else the headline.
    pub finding: String,
    pub text: String,
    /// As text, which takes a tenth of the memory.
    pub json: String,
}

impl GpuReport {
    pub fn of(report: &Report) -> Self {
        let spinning = report
            .groups
            .iter()
            .find(|it| it.activity == Activity::Spinning);
        let hang = report.hang.as_ref().filter(|_| report.finding.is_none());
        let stuck = hang.filter(|it| it.verdict == Verdict::Stuck);
        // A flag in global memory can be another rank's to set, as in NCCL.
        let root = stuck.and_then(|it| {
            let root = it.waits.first()?;
            (it.is_proven || root.kind != WaitKind::Flag).then_some(root)
        });
        // Not every poll shows in the code alone.
        let poll = hang.and_then(|it| it.waits.first());
        let poll = poll.filter(|it| it.kind == WaitKind::Flag && spinning.is_none());
        let wait = root.or(poll);
        let root_line = wait.and_then(|it| it.callers.first().or(it.line.as_ref()));
        Self {
            place: match wait {
                Some(wait) => {
                    let mut groups = report.groups.iter();
                    let kernel = groups.find(|it| it.first.kernel == wait.kernel);
                    let kernel = kernel.map_or(String::new(), |it| shorten_name(&it.kernel));
                    let line = root_line.map_or(String::new(), |it| format!(" at {it}"));
                    match root {
                        Some(_) => format!("Stuck in {kernel} on the {}{line}", wait.kind.name()),
                        None => format!("Spinning in {kernel}{line}"),
                    }
                }
                None if report.finding.is_none() && report.groups.is_empty() => String::new(),
                None => report.signature(),
            },
            headline: hang.map_or_else(|| report.headline(), Hang::headline),
            kernels: report.kernels().map(|it| it[0].kernel.clone()).collect(),
            line: match &report.finding {
                Some(finding) => finding.line.clone(),
                None => root_line
                    .or(spinning.and_then(|it| it.line.as_ref()))
                    .cloned(),
            },
            is_fault: report.finding.is_some(),
            is_waiting: spinning.is_some() || wait.is_some() || stuck.is_some(),
            is_stuck_alone: root.is_some(),
            finding: match &report.finding {
                Some(finding) if finding.culprits.len() == 1 => finding.culprits[0].to_string(),
                Some(finding) => finding.who(),
                None => report.headline(),
            },
            text: report.to_string(),
            json: report.to_json("").to_string(),
        }
    }
}

impl RankReport {
    pub fn of_process(process: RankProcess) -> Self {
        Self {
            input: format!("pid {}", process.pid),
            process,
            ..Self::default()
        }
    }

    pub fn of_record(input: String, process: &RecordedProcess) -> Self {
        let mut report = Self {
            kind: Input::Record {
                has_faulted: process.has_faulted,
            },
            reading: Reading::Done,
            modified: Some(Duration::from_nanos(process.last_call)),
            input,
            ..Self::default()
        };
        report.add_record(process);
        report
    }

    /// Of a process that has ended.
    pub fn add_record(&mut self, process: &RecordedProcess) {
        self.host = Some(process.host.clone()).filter(|it| !it.is_empty());
        self.process.pid = process.pid;
        if let Some(rank) = process.rank {
            self.process.numberings = vec![Numbering::alone(rank)];
        }
        self.collectives = Some(process.collectives);
    }

    pub fn awaits_gpu(&self) -> bool {
        self.reading == Reading::Done && self.process.uses_gpu && self.gpu.is_none()
    }

    pub fn is_file(&self) -> bool {
        self.kind != Input::Process
    }

    /// What `triage` has made of this input.
    pub fn add(&mut self, outcome: &Result<Report, String>) {
        self.written = self
            .written
            .or(outcome.as_ref().ok().and_then(|it| it.written));
        if let (
            Input::Dump,
            Ok(Report {
                recorded: Some(recorded),
                ..
            }),
        ) = (self.kind, outcome)
        {
            match recorded.process.pid {
                // The record with its name has turned out to be another process's.
                0 if self.collectives.take().is_some() => self.process.numberings.clear(),
                0 => {}
                _ => self.add_record(&recorded.process),
            }
        }
        self.gpu = outcome.as_ref().ok().map(|it| Ok(GpuReport::of(it)));
        self.reading = outcome
            .as_ref()
            .err()
            .cloned()
            .map_or(Reading::Done, Reading::Failed);
    }

    pub fn time(&self) -> Option<Duration> {
        self.written.map(Duration::from_secs).or(self.modified)
    }

    /// The earliest first, and those without a time last.
    pub(super) fn order_in_time(&self) -> impl Ord + use<> {
        (self.time().is_none(), self.time(), self.modified)
    }

    pub fn gpu(&self) -> Option<&GpuReport> {
        self.gpu.as_ref()?.as_ref().ok()
    }

    /// What the report lacks.
    pub fn remarks(&self) -> impl Iterator<Item = &str> {
        let of_gpu = self.gpu.as_ref().and_then(|it| it.as_ref().err());
        of_gpu.into_iter().chain(&self.notes).map(String::as_str)
    }

    /// Why there is no report.
    pub fn error(&self) -> Option<&str> {
        match &self.reading {
            Reading::Done => None,
            Reading::Pending => Some("It has not been read."),
            Reading::Missing => Some("It has no process: it has ended, or was never started."),
            Reading::Failed(why) | Reading::NodeFailed(why) => Some(why),
        }
    }
}
