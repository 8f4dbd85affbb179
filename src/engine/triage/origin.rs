//! Where an input of `triage` comes from: its host, its rank and its time.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use regex::Regex;

use crate::diagnosis::job::{Input, RankReport, Reading};
use crate::engine::jobs::read_stack;
use crate::host::Host;
use crate::model::{Numbering, RankProcess, RecordedProcess, Target};
use crate::recorder::{read_header, records_in};
use crate::text::{file_name, pattern};
use crate::toolkit::ranks;
use crate::toolkit::stacks::Files;

/// In nanoseconds: how long one rank can start after another has come to wait for it.
const START_SPREAD: u64 = 10_000_000_000;

/// One for each target, which still waits for its diagnosis. Then one for each of the records in
/// `folders` that ran beside them and has no dump: only a rank that faults leaves one.
pub fn origins(host: &Host, targets: &[Target], folders: &[PathBuf]) -> Vec<RankReport> {
    let files = Files::default();
    let origin = |target: &Target| match target {
        Target::Dump(path) => of_dump(host, path),
        Target::Attach(Some(pid)) => of_process(host, *pid, &files),
        other => RankReport {
            input: format!("{other:?}"),
            ..RankReport::default()
        },
    };
    let mut reports = Vec::from_iter(targets.iter().map(origin));
    folders
        .iter()
        .for_each(|it| add_records(host, it, &mut reports));
    reports
}

fn add_records(host: &Host, folder: &Path, reports: &mut Vec<RankReport>) {
    let stem = |path: &str, extension| Some(path.rsplit_once(extension)?.0.to_owned());
    let dumps = reports
        .iter()
        .enumerate()
        .filter_map(|(at, it)| Some((stem(&it.input, ".nvcudmp")?, at)));
    let dumps = HashMap::<_, _>::from_iter(dumps);
    let (mut dumped, mut alone) = (Vec::new(), Vec::new());
    for path in records_in(host, folder) {
        let (Ok(process), name) = (read_header(host, &path), path.display().to_string()) else {
            continue;
        };
        match stem(&name, ".wsrec").and_then(|it| dumps.get(&it)) {
            Some(&at) => {
                reports[at].add_record(&process);
                dumped.push(process);
            }
            None => alone.push((name, process)),
        }
    }
    // The folder may also hold the records of earlier runs.
    let all = dumped
        .iter()
        .chain(alone.iter().map(|it| &it.1).filter(|_| dumped.is_empty()));
    let Some(last) = all.max_by_key(|it| it.last_call) else {
        return;
    };
    let ran_beside = |it: &RecordedProcess| {
        it.started
            .max(last.started)
            .saturating_sub(it.last_call.min(last.last_call))
            <= START_SPREAD
    };
    let peers = alone.iter().filter(|it| ran_beside(&it.1));
    reports.extend(peers.map(|(name, process)| RankReport::of_record(name.clone(), process)));
}

fn of_process(host: &Host, pid: u32, files: &Files) -> RankReport {
    let process = host
        .is_local()
        .then(|| ranks::process(pid, files))
        .flatten();
    let unknown = RankProcess {
        pid,
        ..RankProcess::default()
    };
    RankReport {
        reading: Reading::Pending,
        host: Some(if host.is_local() {
            ranks::host_name()
        } else {
            host.label()
        }),
        ..process.map_or(RankReport::of_process(unknown), |it| read_stack(it, files))
    }
}

fn of_dump(host: &Host, path: &Path) -> RankReport {
    let named = Named::read(&file_name(path));
    let modified = || {
        host.info(path)
            .ok()?
            .modified
            .duration_since(UNIX_EPOCH)
            .ok()
    };
    RankReport {
        input: path.display().to_string(),
        kind: Input::Dump,
        host: named.host,
        written: named.time,
        modified: modified(),
        process: RankProcess {
            pid: named.pid.unwrap_or(0),
            numberings: Vec::from_iter(named.rank.map(Numbering::alone)),
            ..RankProcess::default()
        },
        ..RankReport::default()
    }
}

/// What `CUDA_COREDUMP_FILE` has put into a name.
#[derive(Debug, PartialEq)]
struct Named {
    host: Option<String>,
    pid: Option<u32>,
    rank: Option<u32>,
    time: Option<u64>,
}

impl Named {
    fn read(name: &str) -> Self {
        static PATTERNS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
            [
                r"(?i)((?:\.(?:nvcudmp|xz|gz|zst|zstd))+)$",
                r"(?i)(?:^|[-_.])rank[-_.]?(\d{1,7})(?-u:\b|_)",
                r"(?:^|[-_.])([1-3]\d{9})(?-u:\b|_)",
                r"(?i)^((?:(?:cuda|gpu)[-_.]?)?(?:coredump|core|dump))[-_.]",
                r"^([A-Za-z][\w.-]*?)[-_.]+(\d{3,7})$",
            ]
            .map(pattern)
        });
        let mut rest = name.to_owned();
        let [_, rank, time, _] = [0, 1, 2, 3].map(|at| {
            let found = PATTERNS[at].captures(&rest)?.get(1)?.as_str().to_owned();
            rest = PATTERNS[at]
                .replace(&rest, "_")
                .trim_matches(['-', '_', '.'])
                .to_owned();
            Some(found)
        });
        let process = PATTERNS[4].captures(&rest);
        Self {
            host: process.as_ref().map(|it| it[1].to_owned()),
            pid: process.and_then(|it| it[2].parse().ok()),
            rank: rank.and_then(|it| it.parse().ok()),
            time: time.and_then(|it| it.parse().ok()),
        }
    }
}

#[test]
fn the_usual_recipes_are_read_and_other_names_are_not() {
    let time = Some(1_790_000_000);
    for (name, host, pid, rank, time) in [
        (
            "gpu-node-07-4711.nvcudmp.xz",
            Some("gpu-node-07"),
            Some(4711),
            None,
            None,
        ),
        (
            "core_1790000000_node3_4711.nvcudmp",
            Some("node3"),
            Some(4711),
            None,
            time,
        ),
        (
            "cuda_coredump_n1.example.org.812.1790000000",
            Some("n1.example.org"),
            Some(812),
            None,
            time,
        ),
        (
            "rank12-node3-4711.nvcudmp",
            Some("node3"),
            Some(4711),
            Some(12),
            None,
        ),
        ("core.rank_5.nvcudmp", None, None, Some(5), None),
        ("core.4711.nvcudmp", None, None, None, None),
        ("cub-scan-1.nvcudmp", None, None, None, None),
        ("crank2", None, None, None, None),
    ] {
        let host = host.map(str::to_owned);
        assert_eq!(
            Named::read(name),
            Named {
                host,
                pid,
                rank,
                time
            },
            "{name}"
        );
    }
}
