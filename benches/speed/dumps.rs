//! The dump reader, beside bare cuda-gdb and beside the release that went through cuda-gdb.
//!
//! The dumps are in the page cache on both sides.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use warpscope::testing::{GpuState, GridReader};

use crate::Outcome;
use crate::bare::{BULK_QUERIES, Bare};
use crate::driver::Driver;
use crate::report::{Goal, Report, rounds, timed};
use crate::samples::Samples;
use crate::screen::{draw_until, open};
use crate::support::{PATIENCE, fixture, warpscope_binary};

/// With this argument, a debugger and a dump, the benchmark only reads the dump's grid.
pub const GRID_ALONE: &str = "--grid-alone";

const RANKS: usize = 640;
/// The release takes a second for each, so it gets a part, and its time is multiplied.
const RANKS_OF_THE_RELEASE: usize = 16;

/// What a program and its children have used.
struct Usage {
    wall: Duration,
    cpu: Duration,
    /// The peak of the largest process.
    mebibytes: f64,
    output: String,
}

/// Through GNU time: a child of this process would count our own peak of memory as its own.
fn usage(program: &Path, arguments: &[&OsStr]) -> Result<Usage, String> {
    let mut time = Command::new(which::which("time").map_err(|_| "it needs GNU time")?);
    time.args(["--format", "%U %S %M"])
        .arg(program)
        .args(arguments);
    let start = Instant::now();
    let output = time.output().unwrap();
    let (wall, errors) = (start.elapsed(), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{time:?}: {errors}");
    let figures = errors.lines().last().unwrap().split(' ');
    let figures: Vec<f64> = figures.map(|figure| figure.parse().unwrap()).collect();
    Ok(Usage {
        wall,
        cpu: Duration::from_secs_f64(figures[0] + figures[1]),
        mebibytes: figures[2] / 1024.0,
        output: String::from_utf8(output.stdout).unwrap(),
    })
}

/// Each of the `count` dumps must be explained.
fn triage(binary: &Path, debugger: &Path, input: &Path, count: usize) -> Result<Usage, String> {
    let [triage, json, option] = ["triage", "--json", "--debugger"].map(OsStr::new);
    let used = usage(
        binary,
        &[triage, json, option, debugger.as_ref(), input.as_ref()],
    )?;
    let explained = used
        .output
        .lines()
        .filter(|line| line.contains(r#""line":"#));
    assert_eq!(explained.count(), count);
    Ok(used)
}

fn each<T>(usages: &[Usage], figure: impl Fn(&Usage) -> T) -> Vec<T> {
    usages.iter().map(figure).collect()
}

/// Every thread stands in `__trap`, which has no line of its own.
fn assert_has_callers(state: &GpuState) {
    let mut parts = state.warps.iter().flat_map(|warp| &warp.parts);
    assert!(!state.warps.is_empty() && parts.all(|part| state.sites[part.site].line.is_some()));
}

pub fn grid_alone(debugger: &Path, dump: &Path) {
    assert_has_callers(Driver::open(debugger, dump).read_grid().0.state());
}

pub fn grid(samples: &Samples, report: &mut Report) -> Outcome {
    let (debugger, dump) = (samples.debugger()?, samples.full_dump()?);
    let [mut ours, mut tables, mut callers] = [const { Vec::new() }; 3];
    let (mut our_peaks, mut peaks) = (Vec::new(), Vec::new());
    for _ in 0..rounds() {
        samples.empty_cache();
        let (start, mut grid) = (Instant::now(), GridReader::default());
        let mut window = open(&debugger, &[dump.as_os_str()]);
        draw_until(&mut window, " active");
        while !grid.is_fresh() || grid.refining().is_some() {
            assert!(start.elapsed() < PATIENCE);
            window.harness.step();
            let session = window.harness.state().as_ref().unwrap().sessions().active();
            grid.advance(session.unwrap());
            grid.refine(session.unwrap());
        }
        ours.push(start.elapsed());
        drop(window);
        assert_has_callers(grid.state());

        let stacks = grid.state().warps.iter().flat_map(|warp| {
            let (slot, lane) = (warp.id.slot, warp.live().trailing_zeros());
            let focus = format!(
                "-cuda-focus-switch sm {} warp {} lane {lane}",
                slot.sm, slot.warp
            );
            [focus, "-stack-list-frames".to_owned()]
        });
        let (stacks, start): (Vec<_>, _) = (stacks.collect(), Instant::now());
        let mut bare = Bare::open(&debugger, &dump);
        bare.ask(&BULK_QUERIES);
        tables.push(start.elapsed());
        bare.ask(&stacks);
        callers.push(start.elapsed());
        drop(bare);

        let alone = [GRID_ALONE.as_ref(), debugger.as_os_str(), dump.as_os_str()];
        our_peaks.push(usage(&std::env::current_exe().unwrap(), &alone)?.mebibytes);
        let target = format!("target cudacore {}", dump.display());
        let opening = ["-nx", "-batch", "-ex", &target, "-ex", "info cuda threads"];
        peaks.push(usage(&debugger, &opening.map(OsStr::new))?.mebibytes);
    }
    let work = "the full GPU's grid, drawn with every caller";
    report.row(work, &ours, &callers, Goal::TimesFaster(10.0));
    report.row(
        "the same, beside the tables alone",
        &ours,
        &tables,
        Goal::None,
    );
    let least = peaks.iter().copied().fold(f64::MAX, f64::min);
    report.amount("its peak in MiB, with no window", &our_peaks, &peaks, None);
    report.amount(
        "the same, against a fifth of cuda-gdb's",
        &our_peaks,
        &[],
        Some(least / 5.0),
    );
    Ok(())
}

pub fn triage_full_gpu(samples: &Samples, report: &mut Report) -> Outcome {
    let (debugger, dump) = (samples.debugger()?, samples.full_dump()?);
    let [mut cold, mut warm, mut bare] = [const { Vec::new() }; 3];
    for _ in 0..rounds() {
        samples.empty_cache();
        for times in [&mut cold, &mut warm] {
            times.push(triage(&warpscope_binary(), &debugger, &dump, 1)?.wall);
        }
        let commands = ["-stack-select-frame 1", "-data-disassemble -a $pc -- 0"];
        bare.push(timed(|| drop(Bare::open(&debugger, &dump).ask(&commands))));
    }
    report.row(
        "triage of the full GPU, empty cache",
        &cold,
        &bare,
        Goal::TimesFaster(4.0),
    );
    report.row(
        "triage of the full GPU, warm cache",
        &warm,
        &bare,
        Goal::TimesFaster(10.0),
    );
    Ok(())
}

/// A folder with `count` links to one dump.
fn job(samples: &Samples, dump: &Path, count: usize) -> tempfile::TempDir {
    let folder = tempfile::tempdir_in(samples.folder()).unwrap();
    let first = folder.path().join("rank0");
    std::fs::copy(dump, &first).unwrap();
    for rank in 1..count {
        std::fs::hard_link(&first, folder.path().join(format!("rank{rank}"))).unwrap();
    }
    folder
}

pub fn triage_ranks(samples: &Samples, report: &mut Report) -> Outcome {
    let release = std::env::var_os("WARPSCOPE_RELEASE").map(PathBuf::from);
    let release = release.ok_or("it needs the binary of version 0.1.0 in WARPSCOPE_RELEASE")?;
    let (debugger, binary) = (samples.debugger()?, warpscope_binary());
    let dumps = [
        ("plain", samples.small_dump("field/gather")),
        ("xz", fixture("dumps/field/gather.nvcudmp.xz")),
    ];
    for (packing, dump) in dumps {
        let measure = |binary: &Path, count| {
            let folder = job(samples, &dump, count);
            let round = |_| {
                samples.empty_cache();
                triage(binary, &debugger, folder.path(), count)
            };
            (0..rounds()).map(round).collect::<Result<Vec<_>, _>>()
        };
        let all = measure(&binary, RANKS)?;
        let released = measure(&release, RANKS_OF_THE_RELEASE)?;
        let released = each(&released, |it| {
            it.cpu * (RANKS / RANKS_OF_THE_RELEASE) as u32
        });
        let work = format!("CPU for {RANKS} {packing} dumps, beside the release (scaled)");
        report.row(
            &work,
            &each(&all, |it| it.cpu),
            &released,
            Goal::TimesFaster(20.0),
        );
        // nvdisasm would be the largest process, so these have a warm cache.
        let peak = |count| {
            Ok::<_, String>([
                triage(&binary, &debugger, job(samples, &dump, count).path(), count)?.mebibytes,
            ])
        };
        triage(&binary, &debugger, &dump, 1)?;
        let work = "peak in MiB with a warm cache, beside a tenth as many";
        let (all, tenth) = (peak(RANKS)?, peak(RANKS / 10)?);
        report.amount(work, &all, &tenth, Some(tenth[0] / 2.0));
    }
    Ok(())
}

/// `small` with 80 GiB more of global memory, all holes, in the smallest sections that a driver writes.
fn with_80_gibibytes(small: &Path, path: &Path) {
    const SECTION: u64 = 2 << 20;
    const COUNT: u64 = (80 << 30) / SECTION;
    const GLOBAL_MEMORY: u64 = 0x8000_0002;
    let mut bytes = std::fs::read(small).unwrap();
    let start = u64::from_le_bytes(bytes[0x28..0x30].try_into().unwrap());
    let mut table = bytes.split_off(start as usize);
    for index in 0..COUNT {
        let (address, offset) = ((1 << 44) + index * SECTION, start + index * SECTION);
        let entry = [GLOBAL_MEMORY << 32, 0, address, offset, SECTION, 0, 0, 0];
        table.extend(entry.map(u64::to_le_bytes).as_flattened());
    }
    let end = start + COUNT * SECTION;
    bytes[0x28..0x30].copy_from_slice(&end.to_le_bytes());
    bytes[0x3c..0x3e].copy_from_slice(&u16::try_from(table.len() / 64).unwrap().to_le_bytes());
    let file = File::create(path).unwrap();
    file.write_all_at(&bytes, 0).unwrap();
    file.write_all_at(&table, end).unwrap();
}

pub fn triage_huge_memory(samples: &Samples, report: &mut Report) -> Outcome {
    let (debugger, small) = (samples.debugger()?, samples.small_dump("field/gather"));
    let huge = samples.folder().join("huge.nvcudmp");
    with_80_gibibytes(&small, &huge);
    let run = |dump| triage(&warpscope_binary(), &debugger, dump, 1);
    run(&small)?;
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    // They take milliseconds, and vary much.
    for _ in 0..5 * rounds() {
        ours.push(run(&huge)?);
        theirs.push(run(&small)?);
    }
    let work = "triage with 80 GiB more memory, warm cache, beside none";
    report.row(
        work,
        &each(&ours, |it| it.wall),
        &each(&theirs, |it| it.wall),
        Goal::AtMost(1.5),
    );
    let [ours, theirs] = [ours, theirs].map(|usages| each(&usages, |it| it.mebibytes));
    report.amount("its peak in MiB", &ours, &theirs, Some(theirs[0] / 2.0));
    Ok(())
}
