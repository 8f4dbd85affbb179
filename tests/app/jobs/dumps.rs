//! A folder of dumps, as a crashed job leaves it.

use serde_json::json;
use tempfile::TempDir;

use super::{check_headline, check_lines, triage};
use crate::support::{cuda_gdb, fixture};
use crate::window;

const HEADLINE: &str = "2 dumps failed, rank 5 on node2 first: Illegal write in scatter at faults.cu:12; \
    rank 0 on node1: Trap in multiply<32> at tiled.cu:32; 3 dumps: Spinning in handshake at faults.cu:26";

/// The rarest fault is not the first.
const DUMPS: [(u32, &str, u64); 6] = [
    (0, "tiled", 30),
    (1, "hang", 90),
    (2, "hang", 91),
    (4, "address", 9),
    (5, "address", 7),
    (6, "hang", 0),
];

fn crashed_job() -> TempDir {
    let folder = TempDir::new().unwrap();
    for (rank, name, second) in DUMPS {
        let file = format!(
            "core_{}_node{}_{}.rank{rank}.nvcudmp.xz",
            1_800_000_000 + second,
            1 + rank / 4,
            700 + rank
        );
        std::fs::copy(
            fixture(&format!("dumps/{name}.nvcudmp.xz")),
            folder.path().join(file),
        )
        .unwrap();
    }
    folder
}

#[test]
fn the_first_failure_leads_the_text() {
    let (Some(debugger), folder) = (cuda_gdb(), crashed_job()) else {
        return;
    };
    let command = || {
        triage(&[
            "--debugger",
            debugger.to_str().unwrap(),
            folder.path().to_str().unwrap(),
        ])
    };
    let text = check_headline(&mut command(), HEADLINE, 0);
    assert_eq!(text.matches(".nvcudmp.xz: ").count(), DUMPS.len());
    let mut dumps = DUMPS;
    dumps.sort_by_key(|it| it.2);
    let line = |(rank, name, second): (u32, &str, u64)| json!({"rank": rank, "host": format!("node{}", 1 + rank / 4), "time": 1_800_000_000 + second, "odd": name != "hang"});
    check_lines(&mut command(), dumps.map(line));
}

#[test]
fn a_kernel_that_is_stuck_by_itself_comes_before_those_that_wait_for_a_flag() {
    let (Some(debugger), folder) = (cuda_gdb(), TempDir::new().unwrap()) else {
        return;
    };
    for (rank, name) in ["hang", "field/ring", "hang"].into_iter().enumerate() {
        let copy = folder.path().join(format!("rank{rank}"));
        std::fs::copy(fixture(&format!("dumps/{name}.nvcudmp.xz")), copy).unwrap();
    }
    let stuck = "Stuck in ring on the mbarrier at stalls.cu:24";
    let mut command = triage(&[
        "--debugger",
        debugger.to_str().unwrap(),
        folder.path().to_str().unwrap(),
    ]);
    let text = check_headline(
        &mut command,
        &format!("2 dumps: Spinning in handshake at faults.cu:26; rank 1: {stuck}"),
        0,
    );
    assert!(text.lines().nth(2).unwrap().contains(stuck), "{text}");
}

#[test]
fn a_kernel_that_polls_a_flag_is_not_called_running() {
    let Some(_) = crate::support::tool("nvdisasm") else {
        return;
    };
    let dumps =
        ["cluster", "whole-grid"].map(|it| fixture(&format!("dumps/field/{it}.nvcudmp.xz")));
    let text = crate::support::succeed(triage(&[]).args(dumps));
    let headline = text.lines().next().unwrap();
    for place in [
        "Stuck in pair on the flag at stalls.cu:52",
        "Spinning in whole_grid at stalls.cu:41",
    ] {
        assert!(headline.contains(place), "{text}");
    }
}

#[test]
fn a_copy_keeps_the_time_that_the_driver_wrote_into_the_dump() {
    let (Some(debugger), folder) = (cuda_gdb(), TempDir::new().unwrap()) else {
        return;
    };
    let copy = folder.path().join("node7-4711.nvcudmp.xz");
    std::fs::copy(fixture("dumps/hang.nvcudmp.xz"), &copy).unwrap();
    let mut command = triage(&[
        "--debugger",
        debugger.to_str().unwrap(),
        copy.to_str().unwrap(),
    ]);
    check_lines(
        &mut command,
        [json!({"host": "node7", "pid": 4711, "time": 1_798_195_140})],
    );
}

#[test]
fn a_dumps_record_tells_whose_it_is() {
    let (Some(debugger), dump) = (cuda_gdb(), fixture("recorded/freed.nvcudmp.xz")) else {
        return;
    };
    let record = warpscope::testing::recorder::read(&fixture("recorded/freed.wsrec.xz"))
        .unwrap()
        .process;
    let mut command = triage(&[
        "--debugger",
        debugger.to_str().unwrap(),
        dump.to_str().unwrap(),
    ]);
    check_lines(
        &mut command,
        [json!({"host": record.host, "pid": record.pid, "collectives": 0})],
    );
}

#[test]
fn the_panel_filters_sorts_and_opens_from_its_map() {
    let folder = crashed_job();
    let mut window = window![folder.path()];
    window.wait_for_exactly(HEADLINE);
    window.screenshot("job-dumps");
    let ranks = |window: &crate::support::Window| {
        let rows = window
            .texts()
            .into_iter()
            .filter(|it| it.starts_with("core_") && it.contains(": "));
        String::from_iter(rows.map(|it| it.split(".rank").nth(1).unwrap()[..1].to_owned()))
    };
    window.wait_until("the order of failure", |it| ranks(it) == "540612");
    window.click("Sort by Rank");
    window.wait_until("each group by rank", |it| ranks(it) == "450126");
    window.fill("Filter by rank, host or place", "node2");
    window.wait_until("one node", |it| ranks(it) == "456");
    window.click("Map: Open rank 5 on node2");
    window.wait_for_exactly("index = 821");
}
