//! Whole jobs: the ranks of a node side by side, and the picture of very many.

use std::process::Command;
use std::time::Duration;

use egui::{Event, vec2};

use crate::report::{Goal, Report, rounds, timed};
use crate::samples::Samples;
use crate::screen::{Screen, centre, draw_until};
use crate::shell::Shell;
use crate::support::{Window, succeed, warpscope_binary};
use crate::{Outcome, generated};

const RANKS: usize = 8;
const FRAME_MILLISECONDS: u64 = 8;

/// Ranks that run are the costly ones: each is stopped three times.
pub fn node(_: &Samples, report: &mut Report) -> Outcome {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    for (way, state) in [("read", "asleep"), ("spin", "running")] {
        let (mut times, mut stops) = ([Vec::new(), Vec::new()], Vec::new());
        for (count, times) in [RANKS, 1].into_iter().zip(&mut times) {
            let shell = Shell::ranks(&vec![way; count]);
            for _ in 0..rounds() {
                let (mut triage, mut lines) = (Command::new(warpscope_binary()), String::new());
                triage.args(["triage", "--json", "--launcher", &shell.pid()]);
                times.push(timed(|| lines = succeed(&mut triage)));
                assert_eq!(lines.lines().count(), count);
                let stop = |line| {
                    serde_json::from_str::<serde_json::Value>(line).unwrap()["stopped_ms"].as_f64()
                };
                stops.extend(
                    lines
                        .lines()
                        .map(|it| Duration::from_secs_f64(stop(it).unwrap() / 1e3)),
                );
            }
            shell.finish();
        }
        let goal = if cores > RANKS {
            Goal::AtMost(2.0)
        } else {
            Goal::None
        };
        report.row(
            &format!("{RANKS} ranks, {state}, beside one ({cores} cores)"),
            &times[0],
            &times[1],
            goal,
        );
        report.row("a rank's time stopped", &stops, &[], Goal::None);
    }
    Ok(())
}

pub fn picture(_: &Samples, report: &mut Report) -> Outcome {
    let mut window = Window::open(&[""; 0]);
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..rounds() {
        for (size, times) in [1000, 10_000].into_iter().zip(&mut times) {
            // The last picture is freed, and the reports are made, before the clock starts.
            generated::show(&mut window, Vec::new());
            draw_until(&mut window, "Choose a Slurm job");
            let reports = generated::training(size);
            times.push(timed(|| {
                generated::show(&mut window, reports);
                draw_until(&mut window, &generated::headline(size));
            }));
        }
    }
    let work = "merging and drawing 10,000 generated ranks, beside 1,000";
    report.row(work, &times[1], &times[0], Goal::AtMost(12.0));
    drop(window);
    for (name, clicks) in [
        ("tree", &[][..]),
        ("sorted table", &["Table", "Sort by Stopped"]),
    ] {
        let mut window = Window::open(&[""; 0]);
        generated::show(&mut window, generated::training(10_000));
        draw_until(&mut window, &generated::headline(10_000));
        clicks.iter().for_each(|it| window.click(it));
        let start = centre(&window, "Map of nodes and ranks");
        let frames = Screen::new(window)
            .slow_frames(|along| vec![Event::PointerMoved(start + vec2(-300.0 * along, 0.0))]);
        let work = format!("a frame of their {name} and map, 95th percentile");
        report.row(&work, &frames, &[], Goal::Milliseconds(FRAME_MILLISECONDS));
    }
    Ok(())
}
