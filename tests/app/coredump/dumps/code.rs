//! Each instruction's line, inlined calls and text.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::LazyLock;

use regex::Regex;
use warpscope::testing::{
    CoreDump, Disassembler, Frame, GpuSource, GpuState, GpuThread, Instruction, SourceLine,
};

use super::script::Script;
use crate::coredump::{open_with, packed};
use crate::support::{succeed, tool};

/// The reader's line for a chain of inlined calls, to be compared with the one that cuda-gdb `said`.
///
/// Where several calls begin at one instruction, cuda-gdb takes any of them, and for some none.
/// nvdisasm knows the whole chain, and is the judge of that.
pub fn line_like(
    said: Option<&str>,
    chain: &[Frame],
    spell: impl Fn(&SourceLine) -> String,
) -> Option<String> {
    let lines: Vec<_> = chain
        .iter()
        .map(|frame| frame.source.as_ref().map(&spell))
        .collect();
    let said = said.map(str::to_owned);
    match lines.contains(&said) || (said.is_none() && lines.len() > 1) {
        true => said,
        false => lines[0].clone(),
    }
}

/// `Line 7 of "a.h" starts at ... inlined from _Z1fv at line 9 of a.cu.`
static LINE: LazyLock<Regex> = LazyLock::new(|| {
    let call = r#"(?: inlined from \S+ at line (\d+) of (?:\S*/)?(\S+))?"#;
    Regex::new(&format!(
        r#"Line (\d+) of \\"(?:[^"]*/)?([^"]+)\\" .*?{call}\.\\n"#
    ))
    .unwrap()
});

/// Of every function that a thread stands in or has called from, if it has lines.
pub fn compare_lines(script: &mut Script, dump: &CoreDump, state: &GpuState) {
    let parts = state
        .warps
        .iter()
        .flat_map(|warp| warp.parts.iter().map(|part| warp.first_thread(part.lanes)));
    let threads: Vec<_> = parts.collect();
    let stacks = threads.iter().zip(dump.stacks(&threads).unwrap());
    let frames = stacks.flat_map(|(thread, stack)| {
        stack
            .into_iter()
            .map(|frame| (thread.kernel, frame.address))
    });
    let mut seen = BTreeSet::new();
    for (kernel, pc) in frames.collect::<BTreeSet<_>>() {
        for step in [16, -16] {
            let mut address = pc.wrapping_add_signed(step.min(0));
            while let Ok(chain) = dump.lines(kernel, address)
                && seen.insert(address)
            {
                let has_lines = chain[0].source.is_some();
                compare_line(script, address, chain, dump.has_variables(kernel, address));
                if !has_lines {
                    break;
                }
                address = address.wrapping_add_signed(step);
            }
        }
    }
}

/// It names one inlined call, and none in a build with -G.
fn compare_line(script: &mut Script, address: u64, mut chain: Vec<Frame>, has_variables: bool) {
    if has_variables {
        chain.truncate(1);
    }
    let command = format!(r#"-interpreter-exec console "info line *{address:#x}""#);
    script.ask(command, move |reply, _| {
        let found = LINE.captures(reply.0);
        let place = |at| {
            Some(format!(
                "{}:{}",
                found.as_ref()?.get(at + 1)?.as_str(),
                &found.as_ref()?[at]
            ))
        };
        let (said, call) = (place(1), place(3));
        let own = line_like(said.as_deref(), &chain, SourceLine::to_string);
        let lines = chain
            .iter()
            .filter_map(|frame| Some(frame.source.as_ref()?.to_string()));
        let callers: Vec<_> = lines
            .skip_while(|line| Some(line) != own.as_ref())
            .skip(1)
            .collect();
        let caller = callers
            .iter()
            .find(|&it| Some(it) == call.as_ref())
            .or(callers.first())
            .cloned();
        [[said, call], [own, caller]].map(|lines| lines.into_iter().flatten().collect())
    });
}

/// Of each function on a thread's stack.
pub fn compare_sass<'a>(script: &mut Script<'a>, dump: &'a CoreDump, thread: GpuThread) {
    let stack = dump.stacks(&[thread]).unwrap().concat();
    let mut seen = BTreeSet::new();
    for frame in stack {
        let code = dump.code(thread.kernel, frame.address).unwrap();
        if !seen.insert(code[0].address) {
            continue;
        }
        script.ask(
            format!("-data-disassemble -a {:#x} -- 0", frame.address),
            move |reply, _| {
                // 12.4 spells operands in another way, and ends a kernel where its own functions begin.
                let is_old = reply.0.contains(", R");
                let words = if is_old { 1 } else { usize::MAX };
                let name_at = |address| {
                    dump.lines(thread.kernel, address)
                        .unwrap()
                        .pop()
                        .unwrap()
                        .function
                };
                let is_listed =
                    |it: &&Instruction| !is_old || name_at(it.address) == name_at(code[0].address);
                let line = |address: &str, text: &str| {
                    let text = text.replace("\\t", " ");
                    format!(
                        "{address} {:?}",
                        Vec::from_iter(text.split_whitespace().take(words))
                    )
                };
                let theirs = reply
                    .rows("address")
                    .into_iter()
                    .map(|row| line(row["address"], row["inst"]));
                let ours = code
                    .iter()
                    .filter(is_listed)
                    .map(|it| line(&format!("{:#018x}", it.address), &it.text));
                [theirs.collect(), ours.collect()]
            },
        );
    }
}

#[test]
fn whole_chains_of_inlined_calls_are_those_of_nvdisasm() {
    let Some(nvdisasm) = tool("nvdisasm") else {
        return;
    };
    let dump = open_with(&packed("field/ring"), Disassembler::default()).unwrap();
    let entry = dump.layout(0).unwrap().entry;
    let image = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&image, dump.image(0, entry).unwrap()).unwrap();
    let listing = succeed(
        Command::new(nvdisasm)
            .args(["--print-line-info-inline", "--print-code"])
            .arg(image.path()),
    );
    let pattern =
        Regex::new(r#"(?m)^\s*(?://## File "([^"]+)", line (\d+)|/\*([0-9a-f]+)\*/)"#).unwrap();
    let (mut chain, mut is_used, mut longest) = (Vec::new(), false, 0);
    for found in pattern.captures_iter(&listing) {
        let Some(address) = found.get(3) else {
            if std::mem::take(&mut is_used) {
                chain.clear();
            }
            chain.push(Some(SourceLine {
                file: found[1].into(),
                line: found[2].parse().unwrap(),
            }));
            continue;
        };
        is_used = true;
        let address = u64::from_str_radix(address.as_str(), 16).unwrap();
        if address >= entry {
            let ours: Vec<_> = dump
                .lines(0, address)
                .unwrap()
                .into_iter()
                .map(|frame| frame.source)
                .collect();
            assert_eq!(ours, chain, "{address:#x}");
            longest = longest.max(chain.len());
        }
    }
    assert!(longest > 4);
}
