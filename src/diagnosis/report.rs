//! The diagnosis of one stop, in words and as JSON.

use std::fmt;

use serde_json::{Value, json};

use super::cause::{Cause, Flaw};
use super::culprit::Culprit;
use super::finding::{Finding, MemoryAccess};
use super::hang::{Activity, Group, Hang, Verdict, groups, summary, with_waits};
use super::recorded::{self, Recorded};
use crate::model::{Access, AccessSpace, Argument, Dim3, Evidence, Frame, SourceLine};
use crate::text::{counted, file_name, printable, shorten_name, thousands};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// `None` where the GPU was only paused.
    pub finding: Option<Finding>,
    /// Every resident thread, kernel by kernel.
    pub groups: Vec<Group>,
    /// When a dump was begun, in seconds since 1970.
    pub written: Option<u64>,
    /// What they wait for, where nothing has faulted. It is worked out after the rest.
    pub hang: Option<Hang>,
    /// The one at fault, else the only one that runs.
    pub kernel: Option<u64>,
    /// That kernel's. They are read after the rest.
    pub arguments: Option<Vec<Argument>>,
    /// What a damaged dump has lost.
    pub damage: Vec<String>,
    /// What the flight recorder knows. It comes last.
    pub recorded: Option<Recorded>,
}

impl Report {
    pub fn new(evidence: &Evidence) -> Self {
        Self {
            finding: evidence
                .incident
                .as_ref()
                .map(|incident| Finding::new(incident, evidence)),
            groups: groups(evidence),
            written: None,
            hang: None,
            kernel: evidence.kernel(),
            arguments: None,
            damage: Vec::new(),
            recorded: None,
        }
    }

    pub fn add_hang(&mut self, hang: Hang) {
        self.groups = with_waits(&self.groups, &hang.sites, hang.verdict == Verdict::Stuck);
        self.hang = Some(hang);
    }

    pub fn kernels(&self) -> impl Iterator<Item = &[Group]> {
        self.groups
            .chunk_by(|a, b| a.first.kernel == b.first.kernel)
    }

    /// Each kernel's name, and where its threads are.
    pub fn positions(&self) -> Vec<(&str, String)> {
        self.kernels()
            .map(|groups| (groups[0].kernel.as_str(), summary(groups)))
            .collect()
    }

    pub fn headline(&self) -> String {
        match (&self.finding, self.positions().as_slice()) {
            (Some(finding), _) => finding.headline(),
            (None, []) => "No kernel is running on the GPU".to_owned(),
            (None, [(_, position)]) => position.clone(),
            (None, several) => format!("{} are running", counted(several.len() as u64, "kernel")),
        }
    }

    /// What reports of the same trouble have in common, whichever thread or address it struck.
    pub fn signature(&self) -> String {
        let place = |kernel: &str, line: &Option<SourceLine>| {
            let line = line
                .as_ref()
                .map_or(String::new(), |line| format!(" at {line}"));
            format!("{}{line}", shorten_name(kernel))
        };
        match &self.finding {
            Some(finding) => format!(
                "{} in {}",
                finding.what(),
                place(&finding.kernel, &finding.line)
            ),
            None if self.groups.is_empty() => self.headline(),
            None => {
                let mut kernels: Vec<_> = self
                    .kernels()
                    .map(|groups| match groups[0].activity {
                        Activity::Spinning => {
                            format!("Spinning in {}", place(&groups[0].kernel, &groups[0].line))
                        }
                        _ => format!("Running {}", place(&groups[0].kernel, &None)),
                    })
                    .collect();
                kernels.sort();
                kernels.dedup();
                kernels.join("; ")
            }
        }
    }

    /// The format of `warpscope triage --json`. Keys may be added, never changed.
    pub fn to_json(&self, input: &str) -> Value {
        let finding = self.finding.as_ref();
        let line = finding.and_then(|finding| finding.line.as_ref());
        let access = finding.and_then(|finding| finding.access);
        let only_kernel = self
            .kernels()
            .next()
            .filter(|_| self.kernels().count() == 1);
        let threads = |threads: Option<&Vec<Culprit>>| -> Vec<Value> {
            threads
                .into_iter()
                .flatten()
                .map(|culprit| {
                    json!({
                        "block": triple(culprit.thread.block),
                        "thread": triple(culprit.thread.thread),
                        "address": culprit.address.map(|address| format!("{address:#x}")),
                    })
                })
                .collect()
        };
        let chain = finding
            .iter()
            .flat_map(|finding| &finding.chain)
            .map(|call| located(json!({ "function": call.function }), call.source.as_ref()));
        let groups = self.groups.iter().map(|group| {
            let state = match group.activity {
                Activity::Spinning => "spinning",
                Activity::Looping => "looping",
                Activity::Running => "running",
                Activity::WaitingForWarp => "warp-sync",
                Activity::WaitingAtBarrier => "barrier",
            };
            let mut object = located(json!({ "kernel": group.kernel }), group.line.as_ref());
            object["threads"] = json!(group.threads);
            object["state"] = json!(state);
            object["inside"] = json!(group.inside);
            object["sampled"] = json!(group.is_sampled);
            object
        });
        let mut object = json!({
            "input": input,
            "kind": match finding.map(|finding| finding.cause) {
                None => "running",
                Some(Cause::Assert) => "assert",
                Some(Cause::Trap) => "trap",
                Some(_) => "fault",
            },
            "summary": self.headline(),
            "exception": finding.and_then(|finding| finding.exception.as_ref()),
            "kernel": finding.map(|finding| &finding.kernel).or(only_kernel.map(|groups| &groups[0].kernel)).filter(|name| !name.is_empty()),
            "file": line.map(|line| file_name(&line.file)),
            "line": line.map(|line| line.line),
            "path": line.map(|line| line.file.to_string_lossy()),
            "chain": chain.collect::<Vec<_>>(),
            "instruction": finding.and_then(|finding| finding.instruction.as_ref()),
            "access": access.map(|access| verb(access.access)),
            "bytes": access.map(|access| access.bytes),
            "assertion": finding.and_then(|finding| finding.assertion.as_ref()),
            "culprits": threads(finding.map(|finding| &finding.culprits)),
            "suspects": threads(finding.map(|finding| &finding.suspects)),
            "cause": finding.and_then(Finding::reason).map(|reason| json!({
                "kind": reason.kind.name(),
                "text": reason.text(),
                "value": reason.value,
                "loaded_from": reason.loaded_from.map(|address| format!("{address:#x}")),
                "argument": reason.argument,
            })),
            "explanation": finding.and_then(Finding::explanation),
            "would_fault": finding.and_then(|finding| {
                let reach = finding.retraced.as_ref()?.would_fault?;
                let others = reach.faulty.saturating_sub(finding.culprits.len() as u64);
                Some(json!({"other_threads": others, "exact": reach.is_complete()}))
            }),
            "warp": finding.and_then(|finding| finding.warp).map(|(first, last)| json!({
                "block": triple(first.block),
                "first_thread": triple(first.thread),
                "last_thread": triple(last),
            })),
            "evidence": finding.map_or(&[][..], |finding| &finding.reasons),
            "groups": groups.collect::<Vec<_>>(),
            "hang": self.hang.as_ref().map(Hang::to_json),
            "arguments": self.arguments.as_ref().map(|all| all.iter().map(argument).collect::<Vec<_>>()),
            "damage": self.damage,
        });
        recorded::add_to_json(&mut object, self.recorded.as_ref());
        object
    }
}

fn located(mut object: Value, line: Option<&SourceLine>) -> Value {
    object["file"] = json!(line.map(|line| file_name(&line.file)));
    object["line"] = json!(line.map(|line| line.line));
    object
}

fn argument(argument: &Argument) -> Value {
    json!({"name": argument.name, "type": argument.type_name, "value": argument.value})
}

fn triple(at: Dim3) -> [u32; 3] {
    [at.x, at.y, at.z]
}

fn verb(access: Access) -> &'static str {
    match access {
        Access::Read => "read",
        Access::Write => "write",
        Access::Atomic => "atomic",
    }
}

impl fmt::Display for Culprit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.thread.fmt(f)?;
        self.address
            .map_or(Ok(()), |address| write!(f, " at {address:#x}"))
    }
}

impl Finding {
    /// "Illegal write", "Assertion failed".
    pub fn what(&self) -> String {
        let noun = match self.access.map(|access| access.access) {
            Some(Access::Atomic) => "atomic access",
            Some(access) => verb(access),
            None => "memory access",
        };
        let noun = match self.access.map(|access| access.space) {
            Some(AccessSpace::Shared) => format!("shared-memory {noun}"),
            Some(AccessSpace::Local) => format!("local-memory {noun}"),
            _ => noun.to_owned(),
        };
        match self.cause {
            Cause::BadAccess(Flaw::Illegal) => format!("Illegal {noun}"),
            Cause::BadAccess(Flaw::OutOfRange) => format!("Out-of-range {noun}"),
            Cause::BadAccess(Flaw::Misaligned) => format!("Misaligned {noun}"),
            Cause::BadAccess(Flaw::WrongSpace) => format!("Disallowed {noun}"),
            Cause::StackOverflow => "Stack overflow".to_owned(),
            Cause::Assert => match &self.assertion {
                Some(condition) => format!("Failed assertion `{condition}`"),
                None => "Failed assertion".to_owned(),
            },
            Cause::Trap => "Trap".to_owned(),
            Cause::HostAccess => "The host touched managed memory while a kernel ran".to_owned(),
            Cause::Other => self.exception.clone().unwrap_or_default(),
        }
    }

    /// The thread, how many there are, or else the warp.
    pub fn who(&self) -> String {
        match (self.culprits.as_slice(), self.everyone, self.warp) {
            ([only], ..) => only.thread.to_string(),
            ([first, rest @ ..], ..) => format!("{} and {} more", first.thread, rest.len()),
            ([], Some(all), _) => format!("all {} resident threads", thousands(all)),
            ([], None, Some((first, last))) => {
                format!(
                    "the warp of block {} threads {} to {last}",
                    first.block, first.thread
                )
            }
            ([], None, None) => "an unknown thread".to_owned(),
        }
    }

    pub fn headline(&self) -> String {
        if self.cause == Cause::HostAccess {
            return self.what();
        }
        let address = match (
            self.culprits.first().and_then(|first| first.address),
            self.access,
        ) {
            (
                Some(address),
                Some(MemoryAccess {
                    access: Access::Read,
                    ..
                }),
            ) => format!(" from {address:#x}"),
            (Some(address), _) => format!(" to {address:#x}"),
            (None, _) => String::new(),
        };
        let by = match self.cause {
            Cause::BadAccess(_) if !self.culprits.is_empty() => "by",
            _ => "in",
        };
        format!(
            "{}{address} {by} {}{}",
            self.what(),
            self.who(),
            self.place()
        )
    }

    /// ", at bugs.cu:23"
    pub(super) fn place(&self) -> String {
        match &self.line {
            Some(line) => format!(", at {line}"),
            None if self.kernel.is_empty() => String::new(),
            None => format!(", in {}", shorten_name(&self.kernel)),
        }
    }

    /// The chain, a call a line, with a recursion folded.
    pub fn calls(&self) -> Vec<(String, &Frame)> {
        let runs = self
            .chain
            .chunk_by(|a, b| (&a.function, &a.source) == (&b.function, &b.source));
        runs.map(|run| match run.len() {
            1 => (describe(&run[0]), &run[0]),
            times => (format!("{} ({times} times)", describe(&run[0])), &run[0]),
        })
        .collect()
    }

    /// What to try next.
    pub fn advice(&self) -> Option<&'static str> {
        match self.cause {
            Cause::StackOverflow => Some(
                "Bound the recursion, or raise the limit with cudaDeviceSetLimit(cudaLimitStackSize, bytes).",
            ),
            Cause::HostAccess => Some(
                "Call cudaDeviceSynchronize() first, or give the memory to one stream with cudaStreamAttachMemAsync().",
            ),
            _ if self.needs_sanitizer() => Some(
                "compute-sanitizer checks each access as it happens, and will name the thread.",
            ),
            _ => None,
        }
    }
}

fn describe(call: &Frame) -> String {
    let line = call
        .source
        .as_ref()
        .map_or(String::new(), |line| format!(" at {line}"));
    format!(
        "{}{line}",
        shorten_name(call.function.as_deref().unwrap_or("??"))
    )
}

/// For a log or a bug report.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LISTED: usize = 8;
        writeln!(f, "{}", printable(&self.headline()))?;
        let mut section = |title: &str, lines: Vec<String>| {
            let titles = std::iter::once(title).chain(std::iter::repeat(""));
            titles
                .zip(lines)
                .try_for_each(|(title, line)| writeln!(f, "  {title:<12} {}", printable(&line)))
        };
        let threads = |threads: &[Culprit]| {
            let mut lines: Vec<_> = threads
                .iter()
                .take(LISTED)
                .map(Culprit::to_string)
                .collect();
            lines.extend(
                (threads.len() > LISTED).then(|| format!("and {} more", threads.len() - LISTED)),
            );
            lines
        };
        let lost = self
            .damage
            .iter()
            .map(|it| format!("The dump has lost {it}."));
        section("damage", lost.collect())?;
        let recorded = self.recorded.iter().flat_map(|it| it.sentences.clone());
        let mut recorded = Vec::from_iter(recorded);
        if let Some(finding) = &self.finding {
            let detail = finding.reason().and_then(|reason| reason.detail.as_ref());
            let why = finding.explanation().map(|sentence| match detail {
                Some(detail) => format!("{}; {detail}.", sentence.trim_end_matches('.')),
                None => sentence,
            });
            section("why", why.into_iter().collect())?;
            section("recorded", std::mem::take(&mut recorded))?;
            section("exception", finding.exception.iter().cloned().collect())?;
            section(
                "where",
                finding.calls().into_iter().map(|(text, _)| text).collect(),
            )?;
            section("instruction", finding.instruction.iter().cloned().collect())?;
            section("culprits", threads(&finding.culprits))?;
            section("unproven", threads(&finding.suspects))?;
            section("evidence", finding.reasons.clone())?;
            section(
                "next",
                finding.advice().map(str::to_owned).into_iter().collect(),
            )?;
        }
        section("recorded", recorded)?;
        for (title, lines) in self.recorded.iter().flat_map(Recorded::sections) {
            section(title, lines)?;
        }
        if let Some(hang) = &self.hang {
            section(hang.verdict.name(), hang.sentences())?;
            section("evidence", hang.evidence.clone())?;
            let waits = hang.waits.iter().take(LISTED).map(ToString::to_string);
            let more = hang.waits.len().saturating_sub(LISTED);
            let more = (more > 0).then(|| format!("and {more} more"));
            section("waits", waits.chain(more).collect())?;
        }
        let arguments = self.arguments.iter().flatten().enumerate();
        section(
            "arguments",
            arguments
                .map(|(ordinal, it)| it.describe(ordinal))
                .collect(),
        )?;
        for groups in self.kernels() {
            let name = std::iter::once(shorten_name(&groups[0].kernel));
            section(
                "kernel",
                name.chain(groups.iter().map(|group| format!("  {}", group.sentence())))
                    .collect(),
            )?;
        }
        Ok(())
    }
}
