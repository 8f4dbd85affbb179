//! The stop, and the tables of devices, kernels, warps and threads.

use std::collections::BTreeSet;

use regex::Regex;
use warpscope::testing::{CoreDump, Dim3, GpuSource, GpuState, SourceLine, lanes_of};

use super::code::line_like;
use super::script::{Reply, Script, renamed};

fn columns(reply: &Reply, names: &[&str]) -> Vec<String> {
    let rows = reply.rows(names[0]).into_iter();
    let mut rows: Vec<_> = rows
        .map(|row| {
            names
                .iter()
                .map(|name| row[name])
                .collect::<Vec<_>>()
                .join(" ")
        })
        .collect();
    rows.sort();
    rows
}

fn sorted(rows: impl Iterator<Item = String>) -> Vec<String> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort();
    rows
}

pub fn compare<'a>(script: &mut Script<'a>, dump: &'a CoreDump, state: &'a GpuState) {
    compare_stop(script, dump);
    let devices = state.gpus.iter().map(|it| {
        let sizes = format!("{} {} {}", it.sms, it.warps_per_sm, it.lanes_per_warp);
        format!("{} {} {} {sizes}", it.id, it.name, it.architecture)
    });
    script.expect("-cuda-info-devices", sorted(devices), |reply| {
        columns(
            reply,
            &[
                "device",
                "name",
                "sm_type",
                "num_sms",
                "num_warps",
                "num_lanes",
            ],
        )
    });
    let kernels = state.launches.iter().map(|launch| &launch.kernel);
    let kernels = kernels.map(|it| {
        format!(
            "{} {} {} {} {} {}",
            it.id, it.device, it.status, it.grid, it.block, it.name
        )
    });
    script.expect("-cuda-info-kernels", sorted(kernels), |reply| {
        let rows = columns(
            reply,
            &[
                "kernel",
                "device",
                "status",
                "gridDim",
                "blockDim",
                "invocation",
            ],
        );
        let arguments = Regex::new(r"\((\)|,?\w+=.*)$").unwrap();
        rows.iter()
            .map(|row| arguments.replace(row, "").into_owned())
            .collect()
    });
    for gpu in &state.gpus {
        let here = || {
            state
                .warps
                .iter()
                .filter(|warp| warp.id.slot.device == gpu.id)
        };
        let sms: BTreeSet<_> = here().map(|warp| warp.id.slot.sm).collect();
        let names = sorted(sms.iter().map(u32::to_string));
        script.expect(
            format!("-cuda-info-sms device {}", gpu.id),
            names,
            |reply| columns(reply, &["sm"]),
        );
        for sm in sms {
            let warps = here().filter(|warp| warp.id.slot.sm == sm).map(|it| {
                let masks = format!("{:#010x} {:#010x}", it.active, it.divergent);
                format!(
                    "{} {masks} {} {}",
                    it.id.slot.warp, it.id.kernel, it.id.block
                )
            });
            script.expect(
                format!("-cuda-info-warps device {} sm {sm}", gpu.id),
                sorted(warps),
                |reply| {
                    columns(
                        reply,
                        &[
                            "warp",
                            "active_lanes_mask",
                            "divergent_lanes_mask",
                            "kernel",
                            "blockIdx",
                        ],
                    )
                },
            );
        }
    }
    compare_threads(script, dump, state);
}

fn compare_stop(script: &mut Script, dump: &CoreDump) {
    let (reason, thread) = dump.stop();
    let thread = thread.unwrap();
    let said = match renamed(&reason.to_string()) {
        text if text == "Warp Assert" => "Assertion failed".to_owned(),
        text if text.ends_with("(SIGTRAP)") => "SIGTRAP".to_owned(),
        text if reason.is_failure() => text,
        _ => "Current focus set".to_owned(),
    };
    let parts = [
        said,
        format!("CUDA kernel {},", thread.kernel),
        format!("block {}, thread {}", thread.block, thread.thread),
    ];
    script.expect(
        r#"-interpreter-exec console "target cudacore dump""#,
        parts.to_vec(),
        move |reply| {
            let found = |part: &String| {
                if reply.0.contains(part) {
                    part.clone()
                } else {
                    reply.0.to_owned()
                }
            };
            parts.iter().map(found).collect()
        },
    );
}

/// A row is a run of threads at one instruction, in the order of the grid.
fn compare_threads<'a>(script: &mut Script<'a>, dump: &'a CoreDump, state: &'a GpuState) {
    script.ask(
        "-cuda-info-threads kernel any device any",
        move |reply, _| {
            let order = |kernel: u64, block: Dim3, it: Dim3| {
                (kernel, [block.z, block.y, block.x, it.z, it.y, it.x])
            };
            let mut threads = Vec::new();
            for warp in &state.warps {
                threads.extend(lanes_of(warp.live()).map(|lane| {
                    let thread = warp.id.thread(lane);
                    (
                        order(thread.kernel, thread.block, thread.thread),
                        state.site_of(warp, lane).unwrap(),
                    )
                }));
            }
            let (mut theirs, mut ours, mut total) = (Vec::new(), Vec::new(), 0);
            for row in reply.rows("kernel") {
                let kernel = row["kernel"].parse().unwrap();
                let [first, last] = ["from", "to"].map(|end| {
                    let part = |name| row[&*format!("{end}_{name}")].parse().unwrap();
                    order(kernel, part("blockIdx"), part("threadIdx"))
                });
                let run = &threads[threads.partition_point(|it| it.0 < first)
                    ..threads.partition_point(|it| it.0 <= last)];
                let said = (row["line"] != "0").then(|| {
                    format!(
                        "{}:{}",
                        row["filename"].rsplit('/').next().unwrap(),
                        row["line"]
                    )
                });
                theirs.push(format!(
                    "{first:?} {} {} {said:?}",
                    row["count"], row["virtual_pc"]
                ));
                total += run.len();
                for same in run.chunk_by(|a, b| a.1 == b.1) {
                    let chain = dump.lines(kernel, same[0].1.pc).unwrap();
                    assert_eq!(same[0].1.line, chain[0].source);
                    let line = line_like(said.as_deref(), &chain, SourceLine::to_string);
                    ours.push(format!(
                        "{:?} {} {:#018x} {line:?}",
                        same[0].0,
                        same.len(),
                        same[0].1.pc
                    ));
                }
            }
            theirs.push(format!("{total} in all"));
            ours.push(format!("{} in all", threads.len()));
            [theirs, ours]
        },
    );
}
