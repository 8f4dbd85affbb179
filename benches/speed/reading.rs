//! The picture of the GPU, an expression across threads, and a matrix as a heat map.
//!
//! Each round starts both debuggers anew, since cuda-gdb and the session both keep what they read:
//! every figure is a first read.

use std::path::Path;
use std::time::{Duration, Instant};

use warpscope::testing::*;

use crate::Outcome;
use crate::bare::{BULK_QUERIES, Bare};
use crate::driver::{Driver, matrix};
use crate::report::{Goal, Report, rounds, timed};
use crate::samples::{SIDE, Samples};
use crate::support::marked;

/// Two expressions, so that the block's sweep cannot reuse the warp's.
const OVER_A_WARP: &str = "index";
const OVER_A_BLOCK: &str = "index + 0";

#[derive(Default)]
struct Times {
    picture: Vec<Duration>,
    /// Ours with every warp's caller and barrier; the bare one with a query for each warp.
    picture_in_detail: Vec<Duration>,
    warp: Vec<Duration>,
    block: Vec<Duration>,
    first_rows: Vec<Duration>,
    heat_map: Vec<Duration>,
}

pub fn dump(samples: &Samples, report: &mut Report) -> Outcome {
    let (debugger, dump) = (samples.debugger()?, samples.full_dump()?);
    let open = || Driver::open(&debugger, &dump);
    compare(samples, report, true, open, || Bare::open(&debugger, &dump));
    Ok(())
}

pub fn live(samples: &Samples, report: &mut Report) -> Outcome {
    let (debugger, tiled) = (samples.debugger()?, samples.tiled()?);
    let launch = || Driver::launch(&debugger, &tiled, 33, None, None);
    compare(samples, report, false, launch, || {
        Bare::launch(&debugger, &tiled, "tiled.cu:33")
    });
    Ok(())
}

/// The thread table then has a row for each thread.
pub fn divergent(samples: &Samples, report: &mut Report) -> Outcome {
    let (debugger, program) = (samples.debugger()?, samples.divergent()?);
    let place = marked("divergent.cu", "apart");
    let line = place.split_once(':').unwrap().1.parse().unwrap();
    let (mut ours, mut theirs, mut threads) = (Vec::new(), Vec::new(), 0);
    for _ in 0..rounds() {
        let (grid, picture) = Driver::launch(&debugger, &program, line, None, None).read_grid();
        let warps = &grid.state().warps;
        let split = warps.iter().filter(|it| it.divergent != 0).count();
        assert!(2 * split > warps.len(), "only {split} warps have diverged");
        threads = count_threads(&grid);
        ours.push(picture);
        let mut bare = Bare::launch(&debugger, &program, &place);
        theirs.push(timed(|| drop(bare.ask(&BULK_QUERIES))));
    }
    let work = format!("the picture of {threads} threads in divergent warps");
    report.row(&work, &ours, &theirs, Goal::AtMost(1.25));
    Ok(())
}

fn count_threads(grid: &GridReader) -> u32 {
    let warps = grid.state().warps.iter();
    warps.map(|it| it.live().count_ones()).sum()
}

/// The dump reader does most of its work in opening, so there the pictures count that on both sides.
fn compare(
    samples: &Samples,
    report: &mut Report,
    is_dump: bool,
    driver: impl Fn() -> Driver,
    bare: impl Fn() -> Bare,
) {
    let (mut ours, mut theirs) = (Times::default(), Times::default());
    let mut threads = 0;
    for _ in 0..rounds() {
        samples.empty_cache();
        let opened = |start: Instant| {
            if is_dump {
                start.elapsed()
            } else {
                Duration::ZERO
            }
        };
        let start = Instant::now();
        let (grid, frame) = measure_ours(driver(), opened(start), &mut ours);
        threads = count_threads(&grid);
        let start = Instant::now();
        let (mut bare, opening) = (bare(), opened(start));
        let bulk = timed(|| drop(bare.ask(&BULK_QUERIES)));
        theirs.picture.push(opening + bulk);
        let file = samples.folder().join("matrix");
        measure_bare(&mut bare, frame, &file, &mut theirs);
        // After the bulk queries, which name the warps and are not counted.
        let query = |warp: &Warp| {
            let Slot {
                device, sm, warp, ..
            } = warp.id.slot;
            format!("-cuda-info-lanes device {device} sm {sm} warp {warp}")
        };
        let queries: Vec<_> = grid.state().warps.iter().map(query).collect();
        let lanes = timed(|| drop(bare.ask(&queries)));
        theirs.picture_in_detail.push(opening + lanes);
    }
    let from = if is_dump { ", from opening" } else { "" };
    let work = format!("the picture of {threads} threads{from}");
    report.row(&work, &ours.picture, &theirs.picture, Goal::AtMost(1.25));
    let (work, goal) = (
        "the same, beside a lanes query per warp",
        Goal::TimesFaster(10.0),
    );
    report.row(work, &ours.picture, &theirs.picture_in_detail, goal);
    let work = "the same, until callers and barriers are in";
    report.row(work, &ours.picture_in_detail, &[], Goal::None);
    let work = "an expression over a warp";
    report.row(work, &ours.warp, &theirs.warp, Goal::AtMost(1.2));
    let work = "an expression over 1,024 threads";
    report.row(work, &ours.block, &theirs.block, Goal::AtMost(1.2));
    let work = "its first rows";
    report.row(work, &ours.first_rows, &[], Goal::Milliseconds(50));
    let work = "a 2048x2048 float matrix as a heat map";
    let goal = Goal::AtMost(if is_dump { 1.0 } else { 1.5 });
    report.row(work, &ours.heat_map, &theirs.heat_map, goal);
}

/// Gives the picture, and the level of the kernel's frame.
fn measure_ours(mut driver: Driver, opening: Duration, times: &mut Times) -> (GridReader, u32) {
    let start = Instant::now();
    let (grid, picture) = driver.read_grid();
    times.picture.push(opening + picture);
    times.picture_in_detail.push(opening + start.elapsed());

    // A dump's debugger starts with the first expression. The bare one has started already, and
    // `open-dump` measures that wait.
    driver.until(|session| session.evaluate("0").fresh().is_some());
    let focus = driver.focus();
    let block: Vec<_> = grid
        .state()
        .block_range(focus.kernel, focus.block)
        .collect();
    assert_eq!(block.len(), 32);
    times
        .warp
        .push(sweep(&mut driver, &grid, &block[..1], OVER_A_WARP).1);
    let (first_rows, all) = sweep(&mut driver, &grid, &block, OVER_A_BLOCK);
    times.first_rows.push(first_rows);
    times.block.push(all);
    times.heat_map.push(heat_map(&mut driver));
    (grid, driver.session().view().unwrap().selected)
}

/// Gives the times until the first rows, and until the last.
fn sweep(
    driver: &mut Driver,
    grid: &GridReader,
    warps: &[usize],
    expression: &str,
) -> (Duration, Duration) {
    let (mut sweep, expressions) = (LaneValuesReader::default(), [expression.to_owned()]);
    let (start, mut first) = (Instant::now(), None);
    let all = driver.until(|session| {
        sweep.advance(session, grid, warps, &expressions);
        first = first.or((!sweep.rows(warps[0]).is_empty()).then(|| start.elapsed()));
        sweep.progress().is_none()
    });
    for (&warp, lane) in warps
        .iter()
        .flat_map(|warp| std::iter::repeat(warp).zip(0..32))
    {
        let GpuThread { block, thread, .. } = grid.state().warps[warp].id.thread(lane);
        let index = (block.y * 32 + thread.y) * SIDE as u32 + block.x * 32 + thread.x;
        assert_eq!(
            sweep.row(warp, lane).unwrap().values[0].text(),
            index.to_string()
        );
    }
    (first.unwrap(), all)
}

/// From the typed expression to the statistics, and a picture of 512 by 512 cells.
fn heat_map(driver: &mut Driver) -> Duration {
    let (mut reader, request) = (driver.array_reader(), matrix());
    let window = ArrayWindow {
        width: SIDE,
        rows: 0..SIDE,
        columns: 0..SIDE,
        step: [4, 4],
    };
    driver.until(|session| {
        let state = reader.read(session, &request);
        assert_eq!(state.error, None);
        state.data.is_some_and(|data| {
            assert_eq!(data.summary.range, Some([0.0, 2047.0 + 2047.0 / 1024.0]));
            reader.picture(&data, None, window.clone()).is_some()
        })
    })
}

fn measure_bare(bare: &mut Bare, frame: u32, file: &Path, times: &mut Times) {
    let mut time = |commands: &[String]| timed(|| drop(bare.ask(commands)));
    times
        .warp
        .push(time(&sweep_commands(1, frame, OVER_A_WARP)));
    times
        .block
        .push(time(&sweep_commands(32, frame, OVER_A_BLOCK)));
    time(&["-gdb-set max-value-size unlimited".into()]);
    let dump = format!("dump binary value {} *a@{}", file.display(), SIDE * SIDE);
    times
        .heat_map
        .push(time(&[format!("-interpreter-exec console \"{dump}\"")]));
    assert_eq!(file.metadata().unwrap().len() as usize, 4 * SIDE * SIDE);
    std::fs::remove_file(file).unwrap();
}

/// The fewest commands, with the fastest way to move the focus.
fn sweep_commands(warps: u32, frame: u32, expression: &str) -> Vec<String> {
    let mut commands = Vec::new();
    for (warp, lane) in (0..warps).flat_map(|warp| std::iter::repeat(warp).zip(0..32)) {
        commands.push(match lane {
            0 => format!("-cuda-focus-switch thread (0,{warp},0)"),
            _ => format!("-cuda-focus-switch lane {lane}"),
        });
        commands.extend((frame > 0).then(|| format!("-stack-select-frame {frame}")));
        commands.push(format!("-data-evaluate-expression \"{expression}\""));
    }
    commands
}
