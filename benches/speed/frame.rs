//! What a frame costs: with all the pictures on the screen, and with huge inputs.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use egui::{Event, MouseWheelUnit, TouchPhase, pos2, vec2};

use crate::Outcome;
use crate::report::{Goal, Report};
use crate::samples::{SIDE, Samples};
use crate::screen::{Screen, centre, open};
use crate::support::{Window, succeed};

const BUDGET: Goal = Goal::Milliseconds(8);

/// The grid, the lanes of a block and a heat map.
pub fn pictures(samples: &Samples, report: &mut Report) -> Outcome {
    let mut window = open(&samples.debugger()?, &[samples.full_dump()?.as_os_str()]);
    window.wait_at("tiled.cu:32");
    move_memory_beside_lanes(&mut window);
    window.click("Show as a heat map");
    window.fill("Shape", "n, n");
    window.submit("Array expression", "a");
    window.panel("Lanes");
    window.click("Block");
    for expression in ["index", "total"] {
        window.submit("Add a column", expression);
    }
    let heat_map = format!("Heat map of {SIDE} by {SIDE}");
    window.wait_until("lanes beside a heat map", |it| {
        it.shows("Thread (0,0,0), ") && it.has(&heat_map)
    });
    window.screenshot("benchmark-pictures");

    let (heat_map, whole) = (
        centre(&window, &heat_map),
        window.harness.ctx.content_rect(),
    );
    let mut screen = Screen::new(window);
    screen.until_fresh(None);
    let across = |part| Event::PointerMoved(whole.left_bottom().lerp(whole.right_center(), part));
    let moving = screen.slow_frames(|part| vec![across(part)]);
    report.row("a frame as the pointer moves", &moving, &[], BUDGET);
    let zoom = |part| Event::Zoom(if part < 0.5 { 1.05 } else { 1.0 / 1.05 });
    let zooming = screen.slow_frames(|part| vec![Event::PointerMoved(heat_map), zoom(part)]);
    report.row("a frame as the heat map zooms", &zooming, &[], BUDGET);
    Ok(())
}

/// They share their place, so Memory is dragged in with the terminal.
fn move_memory_beside_lanes(window: &mut Window) {
    let from = centre(window, "Memory tab");
    let to = centre(window, "Problems tab") + vec2(20.0, 140.0);
    window.harness.hover_at(from);
    window.harness.drag_at(from);
    for step in 1..=8 {
        window.harness.hover_at(from.lerp(to, step as f32 / 8.0));
        window.harness.step();
    }
    window.harness.drop_at(to);
    window.harness.run_steps(4);
    window.panel("Memory");
}

/// 200,000 lines, 10,000 frames, 1,000,000 elements and 2,000 threads, beside a tenth of each.
pub fn huge_inputs(samples: &Samples, report: &mut Report) -> Outcome {
    let debugger = samples.debugger()?;
    let [small, large] = [1, 10].map(|scale| {
        let program = huge_program(samples, scale);
        let mut window = open(
            &debugger,
            &["--break".as_ref(), "bottom".as_ref(), program.as_os_str()],
        );
        // From the stop: cuda-gdb 13.2 itself takes over a minute to see 2,000 threads start.
        window.wait_for("pid ");
        while !window.shows("Stopped") && !window.has("Ended") {
            std::thread::sleep(Duration::from_millis(20));
            window.harness.step();
        }
        let start = Instant::now();
        window.wait_for("#1 descend");
        window.panel("Memory");
        window.submit("Array expression", "values");
        window.wait_for_exactly(&format!("max {}", 100_000 * scale - 1));
        let stack = centre(&window, "Stack tab") + vec2(60.0, 100.0);
        show_all_frames(&mut window, stack);
        let mut screen = Screen::new(window);
        while screen.session().view().unwrap().frames.len() < 1000 * scale {
            screen.rest(Duration::from_millis(5));
        }
        screen.until_fresh(None);
        let opening = start.elapsed();
        let [stack, source, table] = [stack, pos2(640.0, 300.0), pos2(700.0, 760.0)].map(|at| {
            screen.slow_frames(|part| vec![Event::PointerMoved(at), there_and_back(part)])
        });
        [vec![opening], stack, source, table]
    });
    let names = [
        "10,000 frames, 2,000 threads",
        "200,000 lines",
        "1,000,000 elements",
    ];
    for (name, time) in names.iter().zip(&large[1..]) {
        report.row(&format!("a frame scrolling {name}"), time, &[], BUDGET);
    }
    let slowest = |times: &[Vec<Duration>; 4]| {
        let by_total = times[1..]
            .iter()
            .max_by_key(|it| it.iter().sum::<Duration>());
        by_total.unwrap().clone()
    };
    let linear = Goal::AtMost(10.0);
    report.row(
        "the slowest of these, beside a tenth the size",
        &slowest(&large),
        &slowest(&small),
        linear,
    );
    report.row(
        "from the stop until all is shown, likewise",
        &large[0],
        &small[0],
        linear,
    );
    Ok(())
}

/// So that no round starts at the end, where nothing moves.
fn there_and_back(part: f32) -> Event {
    wheel(if part < 0.5 { -60.0 } else { 60.0 })
}

fn wheel(points: f32) -> Event {
    Event::MouseWheel {
        unit: MouseWheelUnit::Point,
        delta: vec2(0.0, points),
        phase: TouchPhase::Move,
        source: egui::MouseWheelSource::Trackpad,
        modifiers: egui::Modifiers::NONE,
    }
}

fn show_all_frames(window: &mut Window, stack: egui::Pos2) {
    window.harness.hover_at(stack);
    for _ in 0..200 {
        if window.has("Show all frames") {
            break;
        }
        window.harness.event(wheel(-60.0));
        window.harness.run_steps(2);
    }
    // Far enough for the whole row, and until the scrolling has come to rest.
    window.harness.event(wheel(-60.0));
    window.harness.run_steps(4);
    window.click("Show all frames");
}

fn huge_program(samples: &Samples, scale: usize) -> PathBuf {
    let (count, depth, threads) = (100_000 * scale, 1000 * scale, 200 * scale);
    let mut source = format!(
        "#include <pthread.h>
#include <unistd.h>
float values[{count}];
static void *idle(void *unused) {{ for (;;) pause(); return unused; }}
int bottom(void) {{ return 0; }}
int descend(int depth) {{ return depth ? descend(depth - 1) + 1 : bottom(); }}
int main(void) {{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    pthread_t thread;
    for (int i = 0; i < {threads}; ++i) if (pthread_create(&thread, &small, idle, 0)) return 1;
    for (int i = 0; i < {count}; ++i) values[i] = i;
    return descend({depth});
}}
"
    );
    for line in 0..20_000 * scale {
        writeln!(
            source,
            "extern const float table_{line}[{line} + 1]; /* \"row\" {line} */"
        )
        .unwrap();
    }
    let program = samples.folder().join(format!("huge{scale}"));
    let file = program.with_extension("c");
    std::fs::write(&file, source).unwrap();
    succeed(
        Command::new("cc")
            .args(["-g", "-pthread", "-o"])
            .args([&program, &file]),
    );
    program
}
