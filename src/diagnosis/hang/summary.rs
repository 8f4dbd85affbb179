//! The explanation of a GPU that may hang, as the window and `triage` get it.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use serde_json::{Value, json};

use super::groups::WaitSites;
use super::samples::{COMPARED, Motion, Sample, WarpKey};
use crate::model::{Dim3, GpuThread, SourceLine};
use crate::text::{counted, file_name, named, thousands};

/// Ends the evidence that a comparison replaces.
pub const ANOTHER_SAMPLE: &str = "A second sample would tell.";

named! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub enum Verdict {
        Stuck = "stuck",
        Progressing = "progressing",
        Unknown = "unknown",
    }
}

named! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum WaitKind {
        Mbarrier = "mbarrier",
        Barrier = "barrier",
        Cluster = "cluster",
        Warp = "warp",
        Flag = "flag",
    }
}

/// The threads of a block that wait for one thing on one line.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wait {
    pub kind: WaitKind,
    pub kernel: u64,
    /// The first of the blocks that wait alike, and their number.
    pub block: Dim3,
    pub blocks: u64,
    /// The innermost line of the user's, and those that it was called from.
    pub line: Option<SourceLine>,
    pub callers: Vec<SourceLine>,
    /// In each block.
    pub threads: u32,
    pub name: Option<String>,
    /// Of a named barrier.
    pub id: Option<u32>,
    pub address: Option<u64>,
    /// Arrivals, threads or lanes. Of a flag, a value that would end the loop.
    pub expected: Option<u64>,
    pub pending: Option<u32>,
    pub pending_bytes: Option<i32>,
    /// Of an mbarrier: the parity of its phase, and the one that is waited for.
    pub phase: Option<bool>,
    pub parity: Option<bool>,
    /// Of a flag.
    pub value: Option<u64>,
}

/// "block (1,0,0): 32 threads at a.cu:24, mbarrier `empty[2]` at 0x428, 32 of 64 to come"
impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "block {}", self.block)?;
        if self.blocks > 1 {
            write!(f, " and {} more", thousands(self.blocks - 1))?;
        }
        let line = self.callers.first().or(self.line.as_ref());
        let parts = [
            Some(format!(": {}", counted(self.threads.into(), "thread"))),
            line.map(|it| format!(" at {it}")),
            Some(format!(", {}", self.kind.name())),
            self.id.map(|it| format!(" {it}")),
            self.name.as_ref().map(|it| format!(" `{it}`")),
            self.address.map(|it| format!(" at {it:#x}")),
            (self.pending.zip(self.expected))
                .map(|(left, all)| format!(", {left} of {all} to come")),
            (self.pending_bytes.filter(|&it| it != 0)).map(|it| format!(", {it} bytes to come")),
            self.value.map(|it| format!(", now {it}")),
        ];
        parts.iter().flatten().try_for_each(|it| f.write_str(it))
    }
}

/// The blocks that wait alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockKind {
    pub label: String,
    pub blocks: u64,
    pub first: GpuThread,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hang {
    pub verdict: Verdict,
    /// The verdict in a sentence.
    pub heading: String,
    /// Who waits for what, in sentences, from the root on.
    pub story: Vec<String>,
    /// What the verdict rests on, or what is missing for one.
    pub evidence: Vec<String>,
    /// The root first.
    pub waits: Vec<Wait>,
    /// All wait, in the end for memory that only the host or another GPU can still write.
    pub waits_for_outside: bool,
    /// A thread of the story's first sentence.
    pub root: Option<GpuThread>,
    /// A line in each file that the text can name.
    pub lines: Vec<SourceLine>,
    /// The root's first.
    pub kinds: Vec<BlockKind>,
    /// By kernel and block. One in which nobody waits has none.
    pub kind_of: Arc<HashMap<(u64, Dim3), usize>>,
    /// What earlier samples have shown.
    pub motion: Option<Motion>,
    pub(in crate::diagnosis) sites: WaitSites,
    pub(super) sample: Arc<Sample>,
    /// The root's warps, if nobody outside their cluster can end their waits.
    pub(super) closed_warps: Vec<WarpKey>,
    /// The heading that it gets if nothing moves.
    pub(super) if_still: Option<String>,
    /// No later sample can change it.
    pub is_proven: bool,
}

impl Hang {
    pub fn sentences(&self) -> Vec<String> {
        [&self.heading]
            .into_iter()
            .chain(&self.story)
            .cloned()
            .collect()
    }

    pub fn text(&self) -> String {
        self.sentences().join(" ")
    }

    /// The verdict, and the root's wait.
    pub fn headline(&self) -> String {
        self.sentences()[..self.story.len().min(1) + 1].join(" ")
    }

    /// Whether another sample of a live GPU can tell more.
    pub fn wants_sample(&self) -> bool {
        !self.is_proven && self.verdict != Verdict::Progressing
    }

    /// Whether both are of dumps that one process left at different times.
    pub fn is_comparable(&self, other: &Self) -> bool {
        self.sample.is_of_same_process(&other.sample)
    }

    /// Adds what differs from another sample of the same process.
    pub fn compare(&mut self, other: &Self) {
        let motion = self.sample.since(&other.sample, other.motion.as_ref());
        let closed = &self.closed_warps;
        let root_is_still = !closed.is_empty() && closed.iter().all(|it| motion.still.contains(it));
        // What moved before it stalled does not make it move now.
        let has_stalled_since = self.verdict == Verdict::Stuck && other.verdict != Verdict::Stuck;
        self.evidence
            .retain(|it| !it.ends_with(ANOTHER_SAMPLE) && !it.starts_with(COMPARED));
        match &motion.change {
            Some(_) if !root_is_still && (self.is_proven || has_stalled_since) => {}
            Some(change) if !root_is_still => self.progresses(change.clone()),
            _ => {
                let is_all_still = closed.is_empty() && motion.is_still();
                if let Some(heading) = self
                    .if_still
                    .take()
                    .filter(|_| root_is_still || is_all_still)
                {
                    (self.verdict, self.heading) = (Verdict::Stuck, heading);
                }
                self.evidence.push(motion.stillness());
            }
        }
        self.motion = Some(motion);
    }

    fn progresses(&mut self, evidence: String) {
        self.heading = "The GPU makes progress.".to_owned();
        (self.verdict, self.waits_for_outside) = (Verdict::Progressing, false);
        self.evidence = vec![evidence];
    }

    /// For the next sample, if that finds no kernel left.
    pub fn ended() -> Self {
        let mut ended = Self::unknown();
        ended.progresses("The kernel had ended by the next sample.".to_owned());
        ended
    }

    /// Takes the verdict of the last sample. Where that is progress, its own story is as good.
    pub fn conclude(&mut self, last: &Self) {
        match last.verdict {
            Verdict::Progressing => self.progresses(last.evidence.join(" ")),
            _ => self.clone_from(last),
        }
    }

    pub(super) fn unknown() -> Self {
        Self {
            verdict: Verdict::Unknown,
            heading: "What the threads wait for is not known.".to_owned(),
            story: Vec::new(),
            evidence: Vec::new(),
            waits: Vec::new(),
            waits_for_outside: false,
            root: None,
            lines: Vec::new(),
            kinds: Vec::new(),
            kind_of: Arc::default(),
            motion: None,
            sites: WaitSites::new(),
            sample: Arc::default(),
            closed_warps: Vec::new(),
            if_still: None,
            is_proven: false,
        }
    }

    pub fn to_json(&self) -> Value {
        let waits = self.waits.iter().map(|wait| {
            let located =
                |line: &SourceLine| json!({"file": file_name(&line.file), "line": line.line});
            json!({
                "kind": wait.kind.name(),
                "block": [wait.block.x, wait.block.y, wait.block.z],
                "blocks": wait.blocks,
                "file": wait.line.as_ref().map(|it| file_name(&it.file)),
                "line": wait.line.as_ref().map(|it| it.line),
                "callers": Vec::from_iter(wait.callers.iter().map(located)),
                "threads": wait.threads,
                "name": wait.name,
                "id": wait.id,
                "address": wait.address.map(|it| format!("{it:#x}")),
                "expected": wait.expected,
                "pending": wait.pending,
                "pending_bytes": wait.pending_bytes,
                "phase": wait.phase.map(u8::from),
                "parity": wait.parity.map(u8::from),
                "value": wait.value,
            })
        });
        json!({
            "verdict": self.verdict.name(),
            "text": self.text(),
            "evidence": self.evidence,
            "waits": Vec::from_iter(waits),
        })
    }
}
