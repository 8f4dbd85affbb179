//! A thread's steps, from a dump.

use std::sync::atomic::AtomicBool;

use warpscope::testing::retrace::{Dim3, GpuThread, History, Retracer, open_dump};

use crate::support::{fixture, tool};

fn history(name: &str, block: u32, thread: u32) -> Option<Result<History, String>> {
    tool("nvdisasm")?;
    let gpu = open_dump(&fixture(&format!("dumps/{name}.nvcudmp.xz"))).unwrap();
    let thread = GpuThread {
        kernel: gpu.state().unwrap().launches[0].kernel.id,
        block: Dim3::new(block, 0, 0),
        thread: Dim3::new(thread, 0, 0),
    };
    Some(Retracer::new(gpu).history(thread, &AtomicBool::new(false)))
}

fn transfers(history: &History) -> Vec<String> {
    let steps = history.transfers().iter();
    steps.filter_map(|&step| history.describe(step)).collect()
}

#[test]
fn the_bad_address_leads_back_to_its_load_and_across_the_warp() {
    let Some(history) = history("field/gather", 2, 101).map(Result::unwrap) else {
        return;
    };
    let fault = history.fault.unwrap();
    let address = history.origins(fault)[0].step.unwrap();
    let origins = history.origins(address);
    let index = origins.iter().find(|it| it.value == Some(1 << 30)).unwrap();
    let load = index.step.unwrap();
    assert_eq!(history.describe(load).unwrap(), "arg1[613] = 0x40000000");
    let lanes = history.across_warp(load, &index.name);
    let expected = (608..640).map(|i| if i == 613 { 1 << 30 } else { i % 61 });
    assert!(
        lanes.iter().map(|it| it.1.unwrap()).eq(expected),
        "{lanes:?}"
    );
    assert!(
        history.ending.contains("the GPU has the same values"),
        "{}",
        history.ending
    );
}

#[test]
fn a_thread_that_has_finished_has_one_with_the_turns_of_its_loop() {
    let Some(history) = history("field/atomic", 1, 5).map(Result::unwrap) else {
        return;
    };
    let loads = history.transfers().iter().step_by(2);
    let turns: Vec<_> = loads
        .map(|&step| history.step(step).turn.unwrap())
        .collect();
    assert_eq!(turns, [0, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(transfers(&history)[2], format!("arg0[389] = {}", 389 % 61));
    assert_eq!(history.fault, None);
}

#[test]
fn what_the_dump_lacks_is_unknown_and_a_thread_outside_the_grid_is_refused() {
    let Some(lightweight) = history("field/gather-lightweight", 2, 101) else {
        return;
    };
    assert_eq!(transfers(&lightweight.unwrap())[0], "arg1[613] = ?");
    let asserted = history("torch-lightweight", 0, 0).unwrap().unwrap().ending;
    assert!(asserted.contains("has failed a check"), "{asserted}");
    let refusal = history("field/gather", 4, 0).unwrap().unwrap_err();
    assert_eq!(refusal, "The grid has no block (4,0,0) thread (0,0,0).");
}

/// Warp 2 keeps tile 5's slot, so all wait for it with tile 8. Thread 0 has set the barriers up.
#[test]
fn a_stuck_thread_passes_its_earlier_waits_and_ends_in_the_turn_where_it_stands() {
    for (thread, line) in [(0, 24), (64, 28)] {
        let Some(history) = history("field/ring", 1, thread).map(Result::unwrap) else {
            return;
        };
        let last = history.visits().last().unwrap();
        let place = (last.line.as_ref().map(|it| it.line), last.turn);
        assert_eq!(place, (Some(line), Some(8)));
        assert!(
            history.ending.contains("the GPU has the same values"),
            "{}",
            history.ending
        );
    }
}
