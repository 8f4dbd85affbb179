//! Counts of collectives, from what the real recorder has seen of a stand-in driver.

use std::process::{Child, Stdio};

use serde_json::json;

use super::{check_headline, check_lines, host_name, text, triage};
use crate::recorder::Folder;
use crate::support::{Window, cuda_gdb, fixture, marked, signal, wait_until};

const BEHIND: &str = "after 41 collectives where the rest have launched 42";

/// Three ranks in the same place, of which rank 1 has launched one collective less.
fn start(folder: &Folder) -> Child {
    let rank = |(rank, count)| {
        format!("RANK={rank} WORLD_SIZE=3 warpscope record ./program collectives {count} <&3 & ")
    };
    let ranks = String::from_iter([42, 41, 42].into_iter().enumerate().map(rank));
    let mut shell = folder.shell(&format!("exec 3<&0; {ranks} wait"));
    let mut shell = shell
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    std::io::Read::read_exact(shell.stdout.as_mut().unwrap(), &mut [0; 3]).unwrap();
    shell
}

#[test]
fn the_rank_with_fewer_collectives_is_found_while_it_runs_and_after_it_is_killed() {
    let (Some(debugger), folder, host) = (cuda_gdb(), Folder::new(), host_name()) else {
        return;
    };
    let mut shell = start(&folder);
    let command = || triage(&["--launcher", &shell.id().to_string()]);
    let place = format!(
        "in `read` at {}",
        marked("recorded/program.c", "counted").replace("recorded/", "")
    );
    let headline = format!("2 ranks are {place}; rank 1 on {host} is {place}, {BEHIND}\n");
    wait_until("all ranks read", || {
        text(&command().output().unwrap()).starts_with(&headline)
    });
    let lines = check_lines(
        &mut command(),
        [42, 41, 42].map(|it| json!({"collectives": it, "odd": it == 41})),
    );
    lines.iter().for_each(|it| {
        signal(
            it["pid"].as_u64().unwrap() as u32,
            rustix::process::Signal::KILL,
        )
    });
    shell.wait().unwrap();

    let records = folder.path().join("gpu-dumps");
    let command = || {
        triage(&[
            records.to_str().unwrap(),
            "--debugger",
            debugger.to_str().unwrap(),
        ])
    };
    let behind = format!("rank 1 on {host}: No dump, {BEHIND}");
    check_headline(&mut command(), &format!("2 records: No dump; {behind}"), 0);

    // Only a rank that faults leaves a dump. This one is not what its name claims.
    let dump = records.join(format!("{host}-{}.nvcudmp.xz", lines[2]["pid"]));
    std::fs::copy(fixture("dumps/address.nvcudmp.xz"), &dump).unwrap();
    let fault = format!(
        "{}: Illegal write in scatter at faults.cu:12",
        dump.file_name().unwrap().display()
    );
    let headline = format!("{fault}; rank 0 on {host}: No dump; {behind}");
    check_headline(&mut command(), &headline, 0);
    check_lines(
        &mut command(),
        [json!({"input": dump, "host": host, "rank": null, "collectives": null})],
    );
    let mut window = Window::open(&[records]);
    window.wait_for_exactly(&headline);
    window.screenshot("job-records");
}
