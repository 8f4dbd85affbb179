//! Where every resident thread is, and what it is doing there.

use std::collections::HashMap;

use super::lines::first_try;
use crate::diagnosis::flow::Flow;
use crate::diagnosis::sass::Sass;
use crate::model::{
    Access, Evidence, Frame, GpuThread, Instruction, SourceLine, ThreadGroup, is_library,
};
use crate::text::{counted, shorten_name, thousands};

/// In the order that they are listed: those that others may be waiting for come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    /// In a loop that polls memory and writes none.
    Spinning,
    Looping,
    Running,
    /// For the other lanes of its warp.
    WaitingForWarp,
    WaitingAtBarrier,
}

/// The threads of one kernel that do the same thing on the same line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub kernel: String,
    pub activity: Activity,
    pub line: Option<SourceLine>,
    /// The library function that they are in. `line` is then where the user's code called it.
    pub inside: Option<String>,
    /// Whether `line` was read from only some of their warps.
    pub is_sampled: bool,
    pub threads: u64,
    pub first: GpuThread,
    /// Its instructions, each with its threads' number and the first of them.
    sites: Vec<(u64, u64, GpuThread)>,
}

/// By kernel and instruction: whether all its threads wait at a barrier or all poll, and on which line.
pub type WaitSites = HashMap<(u64, u64), (Activity, SourceLine)>;

pub fn groups(evidence: &Evidence) -> Vec<Group> {
    let flows: Vec<_> = evidence
        .functions
        .iter()
        .filter_map(|code| Flow::new(code))
        .collect();
    merge(
        evidence
            .groups
            .iter()
            .map(|together| group_of(together, evidence, &flows)),
    )
}

/// With what only registers tell: a predicated barrier, one that its warp has run on from, or a
/// poll that looks like work. Unless the GPU `is_stuck`, such a loop may be work.
pub fn with_waits(groups: &[Group], waits: &WaitSites, is_stuck: bool) -> Vec<Group> {
    let parts = groups
        .iter()
        .flat_map(|group| group.sites.iter().map(move |site| (group, site)));
    merge(parts.map(|(group, &(pc, threads, first))| {
        let part = Group {
            threads,
            first,
            sites: vec![(pc, threads, first)],
            ..group.clone()
        };
        match waits.get(&(first.kernel, pc)) {
            Some((activity, line))
                if (*activity == Activity::WaitingAtBarrier && part.activity != *activity)
                    || part.line.as_ref().is_none_or(is_wrapper) =>
            {
                Group {
                    activity: *activity,
                    line: Some(line.clone()),
                    inside: None,
                    is_sampled: false,
                    ..part
                }
            }
            Some((Activity::Spinning, _)) if is_stuck && part.activity == Activity::Looping => {
                Group {
                    activity: Activity::Spinning,
                    inside: None,
                    ..part
                }
            }
            _ => part,
        }
    }))
}

/// Libraries whose waits are no more the user's own than the toolkit's are.
pub fn is_wrapper(line: &SourceLine) -> bool {
    const FOLDERS: [&str; 4] = [
        "/cutlass/arch/",
        "/cutlass/pipeline/",
        "/cute/arch/",
        "/triton/language/",
    ];
    let path = line.file.to_string_lossy();
    is_library(line) || FOLDERS.iter().any(|it| path.contains(it))
}

fn merge(parts: impl Iterator<Item = Group>) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for group in parts {
        let same = groups.iter_mut().find(|known| {
            (
                known.first.kernel,
                known.activity,
                &known.line,
                &known.inside,
            ) == (
                group.first.kernel,
                group.activity,
                &group.line,
                &group.inside,
            )
        });
        match same {
            Some(known) => {
                known.threads += group.threads;
                known.is_sampled |= group.is_sampled;
                known.sites.extend(group.sites);
            }
            None => groups.push(group),
        }
    }
    groups.sort_by_key(|group| {
        let line = group.line.as_ref().map(|line| line.line);
        (group.first.kernel, group.activity, line)
    });
    groups
}

/// The innermost call in the user's own code, else the innermost one with a line.
pub fn users_call(stack: &[Frame]) -> Option<&Frame> {
    let with_line = || stack.iter().filter(|call| call.source.is_some());
    with_line()
        .find(|call| !call.source.as_ref().is_some_and(is_library))
        .or_else(|| with_line().next())
}

fn group_of(together: &ThreadGroup, evidence: &Evidence, flows: &[Flow]) -> Group {
    let barrier = barrier_at(together.pc, evidence);
    let waiting = match barrier {
        Some(_) => Some(Activity::WaitingAtBarrier),
        // Threads that an exception stopped wait for nothing.
        None if is_stopped_at(together.pc, evidence) => Some(Activity::Running),
        None => waits_for_warp(together.pc, evidence).then_some(Activity::WaitingForWarp),
    };
    let mut callers = together.stacks.iter().map(|stack| users_call(stack));
    let caller = callers
        .next()
        .flatten()
        .filter(|&first| callers.all(|call| call == Some(first)));
    let innermost = together.stacks.first().and_then(|stack| stack.first());
    let caller = caller.filter(|&caller| Some(caller) != innermost);
    let is_nested = together.stacks.first().is_some_and(|stack| stack.len() > 1);
    let looping = [Some(together.pc), caller.map(|caller| caller.address)]
        .into_iter()
        .find_map(|pc| loop_at(pc?, flows));
    Group {
        kernel: together.kernel.clone(),
        activity: waiting.or(looping).unwrap_or(Activity::Running),
        line: match caller {
            Some(caller) => caller.source.clone(),
            None => wait_at(together.pc, evidence)
                .map_or(&together.line, |wait| &wait.source)
                .clone(),
        },
        inside: innermost
            .filter(|_| is_nested)
            .and_then(|call| call.function.clone()),
        is_sampled: caller.is_some() && together.is_sampled,
        threads: together.threads,
        first: together.first,
        sites: vec![(together.pc, together.threads, together.first)],
    }
}

/// The instruction whose line a waiting thread is on, where that is not its own.
pub fn wait_at(pc: u64, evidence: &Evidence) -> Option<&Instruction> {
    let (code, index) = evidence.locate(pc)?;
    barrier_at(pc, evidence).or_else(|| Some(&code[first_try(code, index)?]))
}

/// The barrier that a thread at `pc` waits for.
///
/// A warp that waits at a barrier already points past it, often at the next line. Lanes that wait
/// for the rest of their warp before they can enter the barrier point at a `WARPSYNC` before it.
pub fn barrier_at(pc: u64, evidence: &Evidence) -> Option<&Instruction> {
    let (code, index) = evidence.locate(pc)?;
    let opcode = |index: usize| Sass::parse(&code[index].text).opcode;
    let is_barrier = |&index: &usize| {
        let sass = Sass::parse(&code[index].text);
        sass.opcode == "BAR" && (sass.has("SYNC") || sass.has("RED")) && sass.guard.is_none()
    };
    let ahead = || match opcode(index) {
        // The compiler moves plain arithmetic in between.
        "WARPSYNC" => (index + 1..code.len().min(index + 16))
            .take_while(|&next| {
                !matches!(opcode(next), "BRA" | "CALL" | "EXIT" | "RET" | "WARPSYNC")
            })
            .find(is_barrier)
            .filter(|&barrier| code[barrier].source == code[index].source),
        _ => Some(index).filter(is_barrier),
    };
    Some(&code[index.checked_sub(1).filter(is_barrier).or_else(ahead)?])
}

fn is_stopped_at(pc: u64, evidence: &Evidence) -> bool {
    let top = evidence
        .incident
        .as_ref()
        .and_then(|incident| incident.stack.first());
    top.is_some_and(|top| top.address == pc)
}

fn waits_for_warp(pc: u64, evidence: &Evidence) -> bool {
    let located = evidence.locate(pc);
    located.is_some_and(|(code, index)| {
        matches!(Sass::parse(&code[index].text).opcode, "WARPSYNC" | "BSYNC")
    })
}

fn loop_at(pc: u64, flows: &[Flow]) -> Option<Activity> {
    let body = flows
        .iter()
        .find_map(|flow| flow.tightest_loop(flow.index_of(pc)?))?;
    let access = |sass: &Sass| sass.memory_operand().map(|operand| operand.access);
    let polls = body.iter().any(|sass| match access(sass) {
        Some(Access::Read) => sass.has("STRONG"),
        Some(Access::Atomic) => sass.has("CAS") || sass.has("EXCH"),
        _ => sass.opcode == "NANOSLEEP" || sass.has("TRYWAIT"),
    });
    let works = body
        .iter()
        .any(|sass| sass.opcode == "BAR" || access(sass) == Some(Access::Write));
    Some(if polls && !works {
        Activity::Spinning
    } else {
        Activity::Looping
    })
}

impl Group {
    /// What they do and where. The file is left out where it is that of the group `before`.
    fn predicate(&self, before: Option<&Group>) -> String {
        let one = self.threads == 1;
        let (singular, plural, preposition) = match self.activity {
            Activity::Spinning => ("spins", "spin", "at"),
            Activity::Looping => ("is in a loop", "are in a loop", "at"),
            Activity::Running => ("is", "are", "at"),
            Activity::WaitingForWarp => ("waits for its warp", "wait for their warp", "at"),
            Activity::WaitingAtBarrier if self.line.is_some() => {
                ("waits at the barrier", "wait at the barrier", "of")
            }
            Activity::WaitingAtBarrier => ("waits at a barrier", "wait at a barrier", ""),
        };
        let known_file = before.and_then(|group| Some(&group.line.as_ref()?.file));
        let place = match &self.line {
            Some(line) if known_file == Some(&line.file) => {
                format!(" {preposition} line {}", line.line)
            }
            Some(line) => format!(" {preposition} {line}"),
            None if self.inside.is_none() => " in code without line information".to_owned(),
            None => String::new(),
        };
        // The loop is the user's, whichever helper it was calling just then.
        let is_users_loop =
            self.activity == Activity::Spinning && self.line.is_some() && !self.is_sampled;
        let inside =
            self.inside
                .as_ref()
                .filter(|_| !is_users_loop)
                .map_or(String::new(), |function| {
                    let sampled = if self.is_sampled {
                        "; caller read from a sample"
                    } else {
                        ""
                    };
                    match self.line {
                        Some(_) => format!(" (in {}{sampled})", shorten_name(function)),
                        None => format!(" in {}", shorten_name(function)),
                    }
                });
        format!("{}{place}{inside}", if one { singular } else { plural })
    }

    pub fn sentence(&self) -> String {
        format!(
            "{} {}",
            counted(self.threads, "thread"),
            self.predicate(None)
        )
    }
}

/// One kernel's groups in a line: "1 thread spins at faults.cu:26; 95 wait at the barrier of line 27".
pub fn summary(groups: &[Group]) -> String {
    const SHOWN: usize = 4;
    let mut parts: Vec<_> = groups.first().map(Group::sentence).into_iter().collect();
    parts.extend(groups.windows(2).take(SHOWN - 1).map(|pair| {
        format!(
            "{} {}",
            thousands(pair[1].threads),
            pair[1].predicate(Some(&pair[0]))
        )
    }));
    match groups.iter().skip(SHOWN).map(|group| group.threads).sum() {
        0 => {}
        rest => parts.push(format!("{} more elsewhere", thousands(rest))),
    }
    parts.join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Dim3;

    fn line(line: u32) -> Option<SourceLine> {
        Some(SourceLine {
            file: "/src/a.cu".into(),
            line,
        })
    }

    /// Instruction `n` is at 0x10 times `n`, on line `n` unless it is a `WARPSYNC`, which shares the next one's.
    fn evidence(code: &[&str], places: &[(u32, u64)]) -> Evidence {
        let code: Vec<_> = (0_u32..)
            .zip(code)
            .map(|(index, text)| Instruction {
                address: u64::from(index) * 0x10,
                text: (*text).to_owned(),
                offset: None,
                source: line(index + u32::from(text.starts_with("WARPSYNC"))),
            })
            .collect();
        let together = |&(index, threads): &(u32, u64)| ThreadGroup {
            kernel: "k".to_owned(),
            first: GpuThread {
                kernel: 0,
                block: Dim3::default(),
                thread: Dim3::default(),
            },
            threads,
            pc: u64::from(index) * 0x10,
            line: code[index as usize].source.clone(),
            stacks: Vec::new(),
            is_sampled: false,
        };
        Evidence {
            incident: None,
            groups: places.iter().map(together).collect(),
            functions: vec![code],
        }
    }

    #[track_caller]
    fn check(evidence: &Evidence, expected: &str) {
        assert_eq!(summary(&groups(evidence)), expected);
    }

    const POLL: &str = "LDG.E.STRONG.SYS R0,desc[UR4][R2.64]";

    #[test]
    fn threads_around_one_barrier_are_one_group() {
        let code = [
            "NOP",
            POLL,
            "@P0 BRA 0x10",
            "WARPSYNC.ALL",
            "BAR.SYNC 0x0",
            "EXIT",
        ];
        check(
            &evidence(&code, &[(5, 2048), (3, 31), (2, 1)]),
            "1 thread spins at a.cu:2; 2,079 wait at the barrier of line 4",
        );
    }

    #[test]
    fn work_is_not_called_spinning() {
        let store = "STG.E desc[UR4][R2.64],R0";
        check(
            &evidence(&[POLL, store, "@P0 BRA 0x0", "EXIT"], &[(1, 2)]),
            "2 threads are in a loop at a.cu:1",
        );
        check(
            &evidence(&["FADD R0,R0,R1", "@P0 BRA 0x0", "EXIT"], &[(1, 1)]),
            "1 thread is in a loop at a.cu:1",
        );
        check(
            &evidence(&["NOP", "BAR.ARV 0x1,0x40", "EXIT"], &[(2, 1)]),
            "1 thread is at a.cu:2",
        );
        check(
            &evidence(&["NOP", "BSYNC B0", "EXIT"], &[(1, 3)]),
            "3 threads wait for their warp at a.cu:1",
        );
    }

    #[test]
    fn a_library_function_takes_its_callers_line_only_if_all_agree() {
        let mut evidence = evidence(
            &[POLL, "CALL.ABS.NOINC 0x0", "@P0 BRA 0x0", "EXIT"],
            &[(2, 64)],
        );
        let stack = |at: u32| {
            let frame = |function: &str, address, source| Frame {
                address,
                function: Some(function.to_owned()),
                source,
                library: None,
            };
            vec![
                frame("clock64", 0x900, None),
                frame("k", u64::from(at) * 0x10, line(at)),
            ]
        };
        (evidence.groups[0].pc, evidence.groups[0].line) = (0x900, None);
        evidence.groups[0].stacks = vec![stack(2), stack(2)];
        check(&evidence, "64 threads spin at a.cu:2");
        evidence.groups[0].stacks = vec![stack(2), stack(3)];
        check(&evidence, "64 threads are in clock64");
    }
}
