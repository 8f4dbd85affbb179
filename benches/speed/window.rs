//! Waiting, as the user does: for a dump to be drawn, for a step, and for nothing.

use std::path::Path;
use std::time::{Duration, Instant};

use egui::{Event, Key, Modifiers};

use crate::Outcome;
use crate::bare::{BULK_QUERIES, Bare};
use crate::report::{Goal, Report, rounds, timed};
use crate::samples::{SIDE, Samples};
use crate::screen::{Screen, draw_until, open};

/// How long the user looks at the first stop, and at each later one.
const READING: Duration = Duration::from_millis(1300);
const GLANCE: Duration = Duration::from_millis(200);

pub fn open_a_dump(samples: &Samples, report: &mut Report) -> Outcome {
    let (debugger, dump) = (samples.debugger()?, samples.full_dump()?);
    let [mut our_grids, mut our_values, mut grids, mut values] = [const { Vec::new() }; 4];
    for _ in 0..rounds() {
        samples.empty_cache();
        let start = Instant::now();
        let mut window = open(&debugger, &[dump.as_os_str()]);
        for (text, times) in [(" active", &mut our_grids), ("index = ", &mut our_values)] {
            draw_until(&mut window, text);
            times.push(start.elapsed());
        }
        drop(window);

        let start = Instant::now();
        let mut bare = Bare::open(&debugger, &dump);
        bare.ask(&BULK_QUERIES);
        grids.push(start.elapsed());
        bare.ask(&["-stack-select-frame 1", "-stack-list-variables 2"]);
        values.push(start.elapsed());
    }
    let work = "the full-GPU dump, until the grid is drawn";
    report.row(work, &our_grids, &grids, Goal::AtMost(1.15));
    let work = "the same, until variables are shown too";
    report.row(work, &our_values, &values, Goal::None);
    Ok(())
}

/// The first step, a turn of the kernel's loop, and three moves that resume every block.
const MOVES: [(Key, &str); 11] = {
    let mut moves = [(Key::F10, "-exec-next"); 11];
    moves[8] = (Key::F5, "-exec-continue");
    moves[9] = (Key::F11, "-exec-step");
    moves[10] = moves[8];
    moves
};

/// The same moves on both sides, from a new start in each round.
pub fn steps(samples: &Samples, report: &mut Report) -> Outcome {
    let (debugger, tiled) = (samples.debugger()?, samples.tiled()?);
    let round = |_| (our_moves(&debugger, &tiled), bare_moves(&debugger, &tiled));
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..rounds()).map(round).unzip();
    let fresh = Goal::AtMostWithAFrame(1.1);
    for (work, moves, goal) in [
        ("the first step in a kernel", &[0][..], Goal::Saves(300)),
        (
            "a later step, until every panel is fresh",
            &[1, 2, 3, 4, 5, 6, 7],
            fresh,
        ),
        (
            "a step into a function, which moves all blocks",
            &[9],
            fresh,
        ),
        ("a continue to the next hit, likewise", &[8, 10], fresh),
    ] {
        // The steps of a turn differ widely from each other, so a round's sample is their mean.
        let mean = |times: &[Duration; 11]| {
            moves.iter().map(|&at| times[at]).sum::<Duration>() / moves.len() as u32
        };
        let [ours, theirs] = [&ours, &theirs].map(|it| Vec::from_iter(it.iter().map(mean)));
        report.row(work, &ours, &theirs, goal);
    }
    Ok(())
}

fn our_moves(debugger: &Path, tiled: &Path) -> [Duration; 11] {
    let side = SIDE.to_string();
    let line = ["--break", "tiled.cu:33", tiled.to_str().unwrap(), &side];
    let mut window = open(debugger, &line.map(AsRef::as_ref));
    window.wait_at("tiled.cu:33");
    let mut screen = Screen::new(window);
    screen.rest(READING);
    MOVES.map(|(key, _)| {
        screen.rest(GLANCE);
        let epoch = screen.session().epoch();
        timed(|| {
            screen.frame(press(key));
            screen.until_fresh(epoch);
        })
    })
}

fn bare_moves(debugger: &Path, tiled: &Path) -> [Duration; 11] {
    let mut bare = Bare::launch(debugger, tiled, "tiled.cu:33");
    std::thread::sleep(READING);
    MOVES.map(|(_, command)| {
        std::thread::sleep(GLANCE);
        timed(|| drop(bare.resume(command)))
    })
}

/// Every period counts, from the moment that the panels are full.
pub fn idle(samples: &Samples, report: &mut Report) -> Outcome {
    let (debugger, sleep) = (samples.debugger()?, which::which("sleep").unwrap());
    let dump = samples.small_dump("tiled");
    for (state, arguments, sign) in [
        ("stopped", &[dump.as_os_str()][..], " active"),
        ("running", &[sleep.as_os_str(), "600".as_ref()], "Running"),
    ] {
        let mut window = open(&debugger, arguments);
        window.wait_for(sign);
        window.wait_for_panels();
        let mut screen = Screen::new(window);
        let period = |_| screen.rest(Duration::from_secs(3)) as f64;
        let frames: Vec<_> = (0..=rounds()).map(period).collect();
        // Notices and animations end in the first.
        let first = format!("frames in the first 3 s while {state}");
        report.amount(&first, &frames[..1], &[], None);
        let later = format!("frames in each later 3 s while {state}");
        report.amount(&later, &frames[1..], &[], Some(0.0));
    }
    Ok(())
}

fn press(key: Key) -> Vec<Event> {
    let event = |pressed| Event::Key {
        key,
        physical_key: None,
        pressed,
        repeat: false,
        modifiers: Modifiers::NONE,
    };
    vec![event(true), event(false)]
}
