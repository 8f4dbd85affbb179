//! An incident, explained: what happened, where, and which threads did it.

use super::cause::{Cause, Flaw, meaning};
use super::culprit::{BadAccess, Culprit, Verdict, find_culprits, register_of};
use super::hang::users_call;
use super::retrace::{Question, Reason, Retraced};
use super::sass::Sass;
use crate::model::{
    Access, AccessSpace, Dim3, Evidence, Frame, GpuThread, Incident, SourceLine, WarpEvidence,
    warp_and_lane,
};
use crate::text::{counted, file_name};

pub(super) const MAY_BE_VALID: &str = "An address can be valid and still be refused: an atomic, for one, may not use a thread's local memory.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub cause: Cause,
    pub exception: Option<String>,
    pub kernel: String,
    /// The innermost line of the user's own code.
    pub line: Option<SourceLine>,
    /// From the instruction outwards, through inlined functions and calls.
    pub chain: Vec<Frame>,
    pub instruction: Option<String>,
    pub access: Option<MemoryAccess>,
    /// The condition that failed.
    pub assertion: Option<String>,
    /// Empty where the evidence does not single threads out.
    pub culprits: Vec<Culprit>,
    /// Threads that stand out without proof. Only where there are no culprits.
    pub suspects: Vec<Culprit>,
    /// The first thread and the last of the warp that the hardware reported.
    pub warp: Option<(GpuThread, Dim3)>,
    /// How many threads hit the trap, where that is all of them.
    pub everyone: Option<u64>,
    /// What the conclusions rest on, or what keeps them from being drawn.
    pub reasons: Vec<String>,
    /// What a retrace could add to it. That takes longer than all the rest.
    pub question: Option<Question>,
    /// Its answer, where that names the first culprit.
    pub retraced: Option<Retraced>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    pub access: Access,
    pub space: AccessSpace,
    pub bytes: u32,
}

impl Finding {
    pub fn new(incident: &Incident, evidence: &Evidence) -> Self {
        let cause = Cause::of(incident.exception.as_deref());
        let located = incident.error_pc.and_then(|pc| evidence.locate(pc));
        let instruction = located.map(|(code, index)| code[index].text.as_str());
        let chain = chain(incident, evidence);
        let line = users_call(&chain).and_then(|call| call.source.clone());
        let operand = instruction.and_then(|text| Sass::parse(text).memory_operand());
        let lanes = incident.warps.first().map_or(&[][..], |warp| &warp.lanes);
        let mut finding = Self {
            cause,
            exception: incident.exception.clone(),
            kernel: incident.kernel.clone(),
            assertion: reported_assertion(&incident.assert_buffer, &chain)
                .or_else(|| incident.assert_site.as_ref()?.condition.clone()),
            line,
            chain,
            instruction: instruction.map(str::to_owned),
            access: operand.map(|operand| MemoryAccess {
                access: operand.access,
                space: operand.space,
                bytes: operand.bytes,
            }),
            culprits: Vec::new(),
            suspects: Vec::new(),
            warp: lanes
                .first()
                .zip(lanes.last())
                .map(|(a, z)| (a.thread, z.thread.thread)),
            everyone: None,
            reasons: Vec::new(),
            question: None,
            retraced: None,
        };
        let verdicts = match (cause, located) {
            (Cause::HostAccess, _) => Vec::new(),
            _ if incident.warps.is_empty() => vec![Verdict::undecided(
                "The GPU did not record a warp: it had finished by the time that the fault was noticed.",
            )],
            _ if cause.stops_at_once() => vec![finding.running_lanes(incident, evidence)],
            _ if incident.error_pc.is_none() => vec![Verdict::undecided(
                "The GPU did not record the instruction. It lies somewhere before where the warp stands.",
            )],
            (Cause::BadAccess(_), _) if let Some(verdict) = overflowed_lanes(incident) => {
                finding.cause = Cause::StackOverflow;
                vec![verdict]
            }
            (Cause::BadAccess(flaw), Some((code, index))) => {
                let holds_memory = incident.holds_memory;
                let access = BadAccess {
                    code,
                    index,
                    flaw,
                    holds_memory,
                };
                incident
                    .warps
                    .iter()
                    .map(|warp| find_culprits(&access, warp))
                    .collect()
            }
            (Cause::BadAccess(_), None) => vec![Verdict::undecided(
                "The thread is found from the instruction, which could not be disassembled. That takes nvdisasm, and for cuda-gdb also cuobjdump, at least as new as the program's toolkit.",
            )],
            _ => vec![Verdict::undecided(
                "The GPU records this exception for a whole warp.",
            )],
        };
        finding.conclude(verdicts, incident);
        finding.question = finding.ask(incident, located.is_some());
        finding
    }

    fn ask(&self, incident: &Incident, has_code: bool) -> Option<Question> {
        let warp = |it: &WarpEvidence| {
            let first = it.lanes.first()?.thread;
            Some((first.block, warp_and_lane(first.thread, it.block_size).0))
        };
        let access = Question::Access {
            error_pc: incident.error_pc,
            is_misaligned: self.cause == Cause::BadAccess(Flaw::Misaligned),
            warps: incident.warps.iter().filter_map(warp).collect(),
        };
        match self.cause {
            Cause::Assert | Cause::Trap => self.thread().map(Question::Check),
            Cause::BadAccess(_) if has_code || incident.error_pc.is_none() => Some(access),
            // A wild generic address can be called an illegal instruction.
            Cause::Other if self.access.is_some() => Some(access),
            _ => None,
        }
    }

    /// Why the first culprit went wrong.
    pub fn reason(&self) -> Option<&Reason> {
        self.retraced.as_ref()?.reason.as_ref()
    }

    fn conclude(&mut self, verdicts: Vec<Verdict>, incident: &Incident) {
        let (decided, undecided): (Vec<_>, Vec<_>) = verdicts
            .into_iter()
            .partition(|verdict| !verdict.culprits.is_empty());
        self.culprits = decided
            .iter()
            .flat_map(|verdict| verdict.culprits.clone())
            .collect();
        if let (true, Some(first)) = (decided.is_empty(), undecided.first()) {
            self.suspects = first.suspects.clone();
        }
        self.reasons.extend(
            decided
                .iter()
                .chain(&undecided)
                .take(1)
                .map(|v| v.reason.clone()),
        );
        self.reasons.extend(
            self.exception
                .as_deref()
                .and_then(meaning)
                .map(str::to_owned),
        );
        let detail = incident.detail.iter();
        self.reasons
            .extend(detail.map(|words| format!("The driver says: {words}")));
        if self.cause == Cause::BadAccess(Flaw::WrongSpace) {
            self.tell_wild_from_wrong_space(incident);
        }
        let others =
            incident.other_warps + undecided.len().saturating_sub(decided.is_empty().into());
        if others > 0 {
            self.reasons.push(format!(
                "At least {} raised an exception too.",
                counted(others as u64, "more warp")
            ));
        }
        let site = incident.assert_site.as_ref();
        if let Some((file, line)) = site.and_then(|site| site.file.as_ref().zip(site.line)) {
            self.reasons.push(format!(
                "The code has no line table, but the assertion names its own place: {file}:{line}."
            ));
        } else if self.line.is_none() && !self.chain.is_empty() {
            self.reasons.push(
                "The code has no line table: build it with -lineinfo to get the line.".to_owned(),
            );
        }
    }

    /// A plain load or store may use any memory, so there only a wild address is an invalid space.
    fn tell_wild_from_wrong_space(&mut self, incident: &Incident) {
        let mut lanes = incident.warps.iter().flat_map(|warp| &warp.lanes);
        let is_plain = self.access.is_some_and(|it| it.access != Access::Atomic);
        let stands_out = !self.culprits.is_empty() || !self.suspects.is_empty();
        if (is_plain || stands_out) && !lanes.any(|lane| lane.is_in_wrong_space) {
            self.cause = Cause::BadAccess(Flaw::Illegal);
        } else {
            self.reasons.push(MAY_BE_VALID.to_owned());
        }
    }

    /// The lanes that the warp was running when it stopped on the spot.
    fn running_lanes(&mut self, incident: &Incident, evidence: &Evidence) -> Verdict {
        let guard = self
            .instruction
            .as_deref()
            .and_then(|text| Sass::parse(text).guard);
        let culprits: Vec<_> = (incident.warps.iter().flat_map(|warp| &warp.lanes))
            .filter(|lane| lane.is_active)
            .filter(|lane| {
                guard.is_none_or(|guard| {
                    register_of(lane, guard.register) == Some(guard.runs_if.into())
                })
            })
            .map(|lane| Culprit {
                thread: lane.thread,
                address: None,
            })
            .collect();
        let pc = incident.trap_function_pc();
        let group = evidence.groups.iter().find(|group| Some(group.pc) == pc);
        let mut reason =
            "The warp stopped on the spot, running only the threads named here.".to_owned();
        match group.filter(|group| group.threads > culprits.len() as u64) {
            Some(group) if evidence.groups.len() == 1 => {
                self.everyone = Some(group.threads);
                return Verdict::undecided(
                    "No thread stands out: every resident one is in __trap.",
                );
            }
            Some(group) => {
                reason += &format!(
                    " In all, {} are in __trap.",
                    counted(group.threads, "thread")
                )
            }
            None => {}
        }
        Verdict {
            culprits,
            suspects: Vec::new(),
            reason,
        }
    }

    pub fn lacks_assertion(&self) -> bool {
        self.cause == Cause::Assert && self.assertion.is_none()
    }

    /// The thread to look at first.
    pub fn thread(&self) -> Option<GpuThread> {
        self.culprits.first().map(|culprit| culprit.thread)
    }

    /// Whether compute-sanitizer could name the thread that the evidence does not.
    pub fn needs_sanitizer(&self) -> bool {
        matches!(self.cause, Cause::BadAccess(_) | Cause::Other) && self.culprits.is_empty()
    }
}

/// Optimized code does not check its stack: it overflows into an out-of-range local access.
fn overflowed_lanes(incident: &Incident) -> Option<Verdict> {
    let lanes = &incident.warps.first()?.lanes;
    let culprits: Vec<_> = lanes
        .iter()
        .filter(|lane| lane.stack_is_readable == Some(false))
        .map(|lane| Culprit {
            thread: lane.thread,
            address: None,
        })
        .collect();
    // A dump may have been saved without any stack.
    let has_stacks = lanes
        .iter()
        .any(|lane| lane.stack_is_readable == Some(true));
    (has_stacks && !culprits.is_empty()).then(|| Verdict {
        culprits,
        suspects: Vec::new(),
        reason: "The stack pointer, R1, is outside the thread's stack.".to_owned(),
    })
}

/// The stack holds the callers only if the warp is still in the function that raised the exception.
fn chain(incident: &Incident, evidence: &Evidence) -> Vec<Frame> {
    let mut chain = incident.error_chain.clone();
    let (Some(error_pc), Some(top)) = (incident.error_pc, incident.stack.first()) else {
        return chain;
    };
    let entry = |pc| evidence.locate(pc).map(|(code, _)| code[0].address);
    let stops_at_once = Cause::of(incident.exception.as_deref()).stops_at_once();
    if stops_at_once || entry(error_pc).is_some_and(|start| entry(top.address) == Some(start)) {
        chain.extend(
            incident
                .stack
                .iter()
                .skip_while(|call| call.address == top.address)
                .cloned(),
        );
    }
    chain
}

/// Each of the driver's records holds a format, then the file, the function and the condition.
fn reported_assertion(buffer: &[u8], chain: &[Frame]) -> Option<String> {
    let text = String::from_utf8_lossy(buffer);
    let files: Vec<_> = chain
        .iter()
        .filter_map(|call| Some(file_name(&call.source.as_ref()?.file)))
        .collect();
    let mut conditions = text
        .split("Assertion `%s` failed.\n")
        .skip(1)
        .filter_map(|record| {
            // A long record runs into the next one's binary header.
            let is_text = |string: &&str| !string.contains(char::REPLACEMENT_CHARACTER);
            let mut strings = record
                .split_inclusive('\0')
                .filter(|string| *string != "\0")
                .take_while(is_text);
            let file = strings.next()?.strip_suffix('\0')?;
            let condition = strings.nth(1)?.strip_suffix('\0')?;
            (files.is_empty() || files.iter().any(|name| file.ends_with(name))).then_some(condition)
        });
    let first = conditions.next()?;
    conditions
        .all(|other| other == first)
        .then(|| first.to_owned())
}

/// The condition, from the message that the program printed for `thread`.
pub fn printed_assertion(output: &str, thread: GpuThread) -> Option<String> {
    let brackets = |at: Dim3| format!("[{},{},{}]", at.x, at.y, at.z);
    let lead = format!(
        "block: {}, thread: {} Assertion `",
        brackets(thread.block),
        brackets(thread.thread)
    );
    let (condition, _) = output.rsplit_once(&lead)?.1.split_once("` failed.")?;
    Some(condition.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assertion_is_quoted_only_where_the_records_agree() {
        let record =
            |condition| format!("%s Assertion `%s` failed.\n\0\0a.cu\0\0void k()\0\0{condition}");
        let read = |text: String| reported_assertion(text.as_bytes(), &[]);
        assert_eq!(read(record("i < n\0").repeat(2)).as_deref(), Some("i < n"));
        assert_eq!(read(record("i < n\0") + &record("j < n\0")), None);
        assert_eq!(read(record("i <")), None, "cut off");
        assert_eq!(read(record("i < \u{fffd}6\0")), None, "overwritten");
    }

    #[test]
    fn a_printed_assertion_belongs_to_its_thread() {
        let output = "a.cu:3: k: block: [0,0,0], thread: [1,0,0] Assertion `a` failed.\n\
                      a.cu:4: k: block: [0,0,0], thread: [2,0,0] Assertion `b` failed.\n";
        let of = |x| {
            let thread = GpuThread {
                kernel: 0,
                block: Dim3::default(),
                thread: Dim3::new(x, 0, 0),
            };
            printed_assertion(output, thread)
        };
        assert_eq!(
            [of(1), of(2), of(3)],
            [Some("a".to_owned()), Some("b".to_owned()), None]
        );
    }
}
