//! A thread's stack, registers and memory.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use warpscope::testing::{
    AddressSpace, CoreDump, GpuSource, GpuState, GpuThread, MemoryRead, Part, Warp, lanes_of,
};

use super::code::line_like;
use super::script::{Reply, Script, renamed};

const SAMPLE_BYTES: usize = 32;

pub fn compare<'a>(script: &mut Script<'a>, dump: &'a CoreDump, state: &GpuState, wants_all: bool) {
    let names = script.ask("-data-list-register-names", |_, _| Default::default());
    let mut seen = HashSet::new();
    for (index, warp) in state.warps.iter().enumerate() {
        let is_new = |part: &&Part| seen.insert((part.site, warp.faulted() != 0));
        let new = warp
            .parts
            .iter()
            .filter(is_new)
            .fold(0, |all, part| all | part.lanes);
        let chosen = match index + 1 == state.warps.len() {
            true => warp.live(),
            false => new,
        };
        let lanes = match (wants_all, chosen) {
            (true, _) => warp.live(),
            (false, 0) => continue,
            // The ends of the warp, and of each of its branches.
            (false, _) => {
                (warp.parts.iter()).fold(0, |all, part| {
                    all | 1 << part.lanes.trailing_zeros() | 1 << part.lanes.ilog2()
                }) & chosen
            }
        };
        for lane in lanes_of(lanes) {
            let GpuThread {
                kernel,
                block,
                thread,
            } = warp.id.thread(lane);
            let focus = format!("-cuda-focus-switch kernel {kernel} block {block} thread {thread}");
            script.expect(focus, Vec::new(), |reply| Vec::from_iter(reply.error()));
            compare_stack(script, dump, warp.id.thread(lane));
            compare_registers(script, dump, warp, lane, names);
            if lane == lanes.trailing_zeros() {
                compare_lanes(script, state, warp);
                compare_memory(script, dump, warp, lane);
            }
        }
    }
}

fn compare_lanes(script: &mut Script, state: &GpuState, warp: &Warp) {
    let row = |lane| {
        let branch = if warp.active >> lane & 1 == 1 {
            "active"
        } else {
            "divergent"
        };
        let fault = renamed(warp.fault_of(lane).unwrap_or("None"));
        let pc = state.site_of(warp, lane).unwrap().pc;
        format!(
            "{lane} {branch} {pc:#018x} {} {fault}",
            warp.id.thread(lane).thread
        )
    };
    script.expect(
        "-cuda-info-lanes",
        lanes_of(warp.live()).map(row).collect(),
        |reply| {
            let names = ["lane", "state", "physical_pc", "threadIdx", "exception"];
            reply
                .rows("lane")
                .iter()
                .map(|row| names.map(|name| row[name]).join(" "))
                .collect()
        },
    );
}

fn compare_stack<'a>(script: &mut Script<'a>, dump: &'a CoreDump, thread: GpuThread) {
    script.ask("-stack-list-frames", move |reply, _| {
        let mut stack = dump.stacks(&[thread]).unwrap().concat();
        let (rows, mut ours) = (reply.rows("level"), Vec::new());
        let theirs = rows.iter().map(|row| {
            let line = row
                .get("fullname")
                .map(|file| format!("{file}:{}", row["line"]));
            (row["addr"].to_owned(), row["func"].to_owned(), line)
        });
        let theirs: Vec<_> = theirs.collect();
        while let Some(top) = stack.first() {
            // Without -G it makes one frame of a function and of all that is inlined into it.
            let inside = top.address - u64::from(!ours.is_empty());
            let count = match dump.has_variables(thread.kernel, inside) {
                true => 1,
                false => dump.lines(thread.kernel, inside).unwrap().len(),
            };
            let mut chain: Vec<_> = stack.drain(..count).collect();
            let said = theirs.get(ours.len()).and_then(|frame| frame.2.as_deref());
            let line = line_like(said, &chain, |it| {
                format!("{}:{}", it.file.display(), it.line)
            });
            let frame = chain.pop().unwrap();
            ours.push((
                format!("{:#018x}", frame.address),
                frame.function.unwrap(),
                line,
            ));
        }
        [theirs, ours].map(|frames| frames.iter().map(|frame| format!("{frame:?}")).collect())
    });
}

fn compare_registers<'a>(
    script: &mut Script<'a>,
    dump: &'a CoreDump,
    warp: &Warp,
    lane: u32,
    names: usize,
) {
    let id = warp.id;
    script.ask(
        "-data-list-register-values --skip-unavailable x",
        move |reply, replies| {
            let registers = dump.registers(id).unwrap();
            let own = &registers.lanes[&lane];
            let bits = |bits: &[bool]| bits.iter().map(|&bit| u32::from(bit)).collect();
            let groups = [
                ("R", own.general.clone()),
                ("P", bits(&own.predicates)),
                ("UR", registers.uniform.clone()),
                ("UP", bits(&registers.uniform_predicates)),
            ];
            let mut ours = BTreeMap::new();
            for (stem, values) in groups {
                ours.extend(
                    values
                        .iter()
                        .enumerate()
                        .map(|(number, value)| (format!("{stem}{number}"), format!("{value:#x}"))),
                );
            }
            let exception = dump
                .exceptions()
                .unwrap()
                .into_iter()
                .find(|it| it.warp.is_some_and(|(warp, _)| warp == id));
            ours.extend(
                exception.and_then(|it| Some(("errorpc".into(), format!("{:#x}", it.error_pc?)))),
            );
            let names: Vec<_> = replies[names]
                .0
                .rsplit('[')
                .next()
                .unwrap()
                .split(',')
                .map(|it| it.trim_matches(['"', ']']))
                .collect();
            let rows = reply.rows("number").into_iter();
            let mut theirs: BTreeMap<_, _> = rows
                .map(|row| {
                    (
                        names[row["number"].parse::<usize>().unwrap()].to_owned(),
                        row["value"].to_owned(),
                    )
                })
                .collect();
            // It gives 0 for registers that the dump does not have, and has names for the constants.
            let is_constant = |name: &str| ["", "pc", "PT", "P7", "UPT", "UP7"].contains(&name);
            theirs.retain(|name, value| {
                ours.contains_key(name) || !(is_constant(name) || value == "0x0")
            });
            // 12.4, whose list starts with R0, cannot read the predicates of so new a driver.
            if names[0] == "R0" && !theirs.contains_key("P0") {
                ours.retain(|name, _| !name.starts_with('P'));
            }
            // For this slot it can say 1, and 0 once the focus has left and come back.
            if (id.slot.sm, id.slot.warp) == (0, 0) {
                theirs.remove("UP0");
                ours.remove("UP0");
            }
            [theirs, ours].map(|all| {
                all.into_iter()
                    .map(|pair| format!("{pair:?} of {}", id.thread(lane)))
                    .collect()
            })
        },
    );
}

/// Compares `length` bytes. cuda-gdb calls the space `word`, and counts its addresses from `base`.
fn sample(
    script: &mut Script,
    dump: &CoreDump,
    (word, base): (&'static str, u64),
    read: MemoryRead,
) {
    let ours = dump.read(read.space, read.address, read.length);
    let ours = ours.map(|bytes| bytes.iter().map(u8::to_string).collect());
    let start = format!("(@{word} char *){:#x}", base + read.address);
    let command = format!(r#"-data-read-memory "{start}" u 1 1 {}"#, read.length);
    script.ask(command, move |reply, _| match reply.error() {
        // Before 13, a space cannot be named where the program has something of that name.
        Some(error) if ["shared", "local"].contains(&word) && error.contains("syntax error") => {
            Default::default()
        }
        _ => [bytes_in(reply), ours.clone().unwrap_or_default()],
    });
}

/// Both ends of a range, and what lies just past it.
fn sample_ends(
    script: &mut Script,
    dump: &CoreDump,
    word: &'static str,
    space: AddressSpace,
    range: Range<u64>,
) {
    let length = SAMPLE_BYTES;
    for address in [
        range.start,
        range.end.saturating_sub(length as u64),
        range.end,
    ] {
        sample(
            script,
            dump,
            (word, 0),
            MemoryRead {
                space,
                address,
                length,
            },
        );
    }
}

pub fn compare_global_memory(script: &mut Script, dump: &CoreDump, mapped: &[Range<u64>]) {
    for range in mapped {
        sample_ends(script, dump, "global", AddressSpace::Global, range.clone());
    }
}

fn compare_memory(script: &mut Script, dump: &CoreDump, warp: &Warp, lane: u32) {
    let thread = warp.id.thread(lane);
    let GpuThread { kernel, block, .. } = thread;
    let layout = dump.layout(kernel).unwrap();
    let stack = u64::from(dump.registers(warp.id).unwrap().lanes[&lane].general[1]);
    let shared = u64::from(layout.shared_bytes.unwrap());
    sample_ends(
        script,
        dump,
        "shared",
        AddressSpace::Shared { kernel, block },
        shared / 2..shared,
    );
    sample_ends(
        script,
        dump,
        "local",
        AddressSpace::Local(thread),
        stack..1 << 24,
    );
    for address in [
        layout.shared_window.unwrap() + shared / 2,
        layout.local_window.unwrap() + stack,
    ] {
        let (space, length) = (AddressSpace::Generic(thread), SAMPLE_BYTES);
        sample(
            script,
            dump,
            ("generic", 0),
            MemoryRead {
                space,
                address,
                length,
            },
        );
    }
    for parameter in &layout.parameters {
        let read = MemoryRead {
            space: AddressSpace::Parameters { kernel },
            address: parameter.offset.into(),
            length: parameter.size as usize,
        };
        sample(
            script,
            dump,
            ("parameter", layout.parameters_offset.unwrap().into()),
            read,
        );
    }
}

fn bytes_in(reply: &Reply) -> Vec<String> {
    let data = reply.0.rsplit_once("data=[");
    let words = data
        .into_iter()
        .flat_map(|(_, data)| data.split('"').skip(1).step_by(2));
    words.map(str::to_owned).collect()
}
