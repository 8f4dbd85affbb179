//! The record in the window.

use serde_json::json;

use super::answers::recorded;
use super::{Folder, line};
use crate::support::{Window, fixture};
use crate::{headless, window};

/// Clicks the row that has this text.
fn click_row(window: &mut Window, text: &str) {
    window.wait_for(text);
    let row = window.texts().into_iter().find(|it| it.contains(text));
    window.click(&row.unwrap());
}

#[test]
fn the_banner_leads_to_the_timeline_and_its_rows_to_their_lines() {
    let mut window = window![recorded("graph")];
    window.wait_for(
        "Argument data: 0x7f501c800000 | float * | not mapped | in 16 MiB freed at bugs.cu:135",
    );
    window.wait_for_exactly("Launched at bugs.cu:131");
    window.click("Show the timeline");
    window.wait_for("cuGraphLaunch | main at bugs.cu:136 | graph 1 (faulted)");
    window.screenshot("recorder-timeline");
    window.fill("Search the timeline", "0x7f501c800010");
    window.wait_until("only the calls that touch it", |it| {
        !it.shows("main at bugs.cu:130")
    });
    window.wait_for("cuMemFree | main at bugs.cu:135 | 16 MiB at 0x7f501c800000");
    click_row(&mut window, "scale | main at bugs.cu:131");
    window.wait_for("argument 0 = 0x7f501c800000");
    window.wait_for("in 16 MiB freed at bugs.cu:135, later");
    window.screenshot("recorder-timeline-call");
    window.fill("Search the timeline", "nothing like it");
    window.wait_for("No call matches.");
}

#[test]
fn allocations_have_sizes_and_owners_and_open_as_arrays_of_their_size() {
    let mut window = window![recorded("freed")];
    window.click("Show the allocations");
    window.wait_for("0x7fe4e0800000 | 16 MiB | bugs.cu:104 | bugs.cu:135 | device");
    click_row(&mut window, " | 64 KiB | bugs.cu:104 | ");
    window.wait_for("main at bugs.cu:119");
    window.screenshot("recorder-allocations");
    window.click("View as Array");
    window.wait_for("global 16384");
    window.panel("Memory map");
    window.wait_for("faulting address | in 16 MiB freed at bugs.cu:135");
    window.screenshot("recorder-memory-map");
}

#[test]
fn a_kernel_that_had_left_the_gpu_is_explained_and_its_memory_is_not_made_up() {
    let mut window = window![recorded("tail-left")];
    window.wait_for("| float * | mapped | in 4,000 bytes allocated at bugs.cu:104");
    window.wait_for("232");
    window.click("Show the allocations");
    click_row(&mut window, " | 4,000 bytes | ");
    window.screenshot("recorder-tail");
    assert!(!window.shows("The focus stays"));
    window.click("View as Array");
    window.wait_for("leaves virtual and guarded memory out of dumps");
}

#[test]
fn a_kernel_has_its_launch_also_without_a_diagnosis() {
    let mut engine = headless![recorded("stale-graph")];
    let site = engine.read("the site", |it| {
        it.launch_site(it.kernels().fresh()?.first()?)
    });
    assert_eq!(site.to_string(), "at bugs.py:37");
}

#[test]
fn without_a_record_the_panels_say_how_to_get_one() {
    let mut window = window![fixture("dumps/field/freed.nvcudmp.xz")];
    window.panel("Timeline");
    window.wait_for("Run the program with `warpscope record -- PROGRAM`");
}

#[test]
fn a_launch_is_recorded_unless_its_configuration_says_no() {
    let folder = Folder::new();
    let configuration = |name: &str, record: Option<bool>| {
        let mut all = json!({
            "name": name, "type": "cuda-gdb", "request": "launch", "program": "program", "args": ["kinds"],
            "env": {"LD_LIBRARY_PATH": folder.path()},
        });
        all["record"] = json!(record);
        all
    };
    let launch =
        json!({"configurations": [configuration("on", None), configuration("off", Some(false))]});
    std::fs::create_dir(folder.path().join(".vscode")).unwrap();
    std::fs::write(
        folder.path().join(".vscode/launch.json"),
        launch.to_string(),
    )
    .unwrap();
    let stop = line("launch");
    for (name, expected) in [
        (
            "on",
            format!("cuMemAlloc | main at {} | CUDA_ERROR_OUT", line("too-much")),
        ),
        ("off", "Take \"record\": false out".to_owned()),
    ] {
        let mut window = window![folder.path(), "--config", name, "-b", stop];
        window.wait_at(&stop);
        window.panel("Timeline");
        window.wait_for(&expected);
        window.screenshot(&format!("recorder-live-{name}"));
    }
}
