//! Waiting, as the user does: for a dump to be drawn, for a step, and for nothing.

use std::time::{Duration, Instant};

use egui::{Event, Key, Modifiers};

use crate::Outcome;
use crate::bare::{BULK_QUERIES, Bare};
use crate::report::{Goal, ROUNDS, Report, timed};
use crate::samples::{SIDE, Samples};
use crate::screen::{Screen, open};

/// How long the user reads before going on.
const PAUSE: Duration = Duration::from_millis(1500);

pub fn open_a_dump(samples: &Samples, report: &mut Report) -> Outcome {
    let (debugger, dump) = (samples.debugger()?, samples.full_dump()?);
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let start = Instant::now();
        let mut window = open(&debugger, &[dump.as_os_str()]);
        window.wait_for("Reading the dump");
        window.wait_for(" active");
        ours.push(start.elapsed());
        drop(window);

        let start = Instant::now();
        let mut bare = Bare::open(&debugger, &dump);
        bare.ask(&BULK_QUERIES);
        theirs.push(start.elapsed());
    }
    report.row(
        "the full-GPU dump, until the grid is drawn",
        &ours,
        &theirs,
        Goal::AtMost(1.15),
    );
    Ok(())
}

/// The same steps on both sides. They differ widely from each other, so their mean is reported.
pub fn steps(samples: &Samples, report: &mut Report) -> Outcome {
    // Two turns of the kernel's loop.
    const STEPS: u32 = 14;
    let (debugger, tiled) = (samples.debugger()?, samples.tiled()?);
    let side = SIDE.to_string();
    let mut window = open(
        &debugger,
        &[
            "--break".as_ref(),
            "tiled.cu:33".as_ref(),
            tiled.as_os_str(),
            side.as_ref(),
        ],
    );
    window.wait_at("tiled.cu:33");
    let mut screen = Screen::new(window);
    let step = |_| {
        screen.rest(PAUSE);
        let epoch = screen.session().epoch();
        timed(|| {
            screen.frame(press(Key::F10));
            screen.until_fresh(epoch);
        })
    };
    let ours: Vec<_> = (0..=STEPS).map(step).collect();
    drop(screen);

    let mut bare = Bare::launch(&debugger, &tiled, "tiled.cu:33");
    let step = |_| {
        std::thread::sleep(PAUSE);
        timed(|| drop(bare.resume("-exec-next")))
    };
    let theirs: Vec<_> = (0..=STEPS).map(step).collect();
    let mean = |times: &[Duration]| [times[1..].iter().sum::<Duration>() / STEPS];
    report.row(
        "the first step in a kernel",
        &ours[..1],
        &theirs[..1],
        Goal::Saves(300),
    );
    let work = "a later step, until every panel is fresh";
    report.row(
        work,
        &mean(&ours),
        &mean(&theirs),
        Goal::AtMostWithAFrame(1.1),
    );
    Ok(())
}

pub fn idle(samples: &Samples, report: &mut Report) -> Outcome {
    let (debugger, sleep) = (samples.debugger()?, which::which("sleep").unwrap());
    let dump = samples.small_dump("tiled");
    for (state, arguments, sign) in [
        ("stopped", &[dump.as_os_str()][..], " active"),
        ("running", &[sleep.as_os_str(), "60".as_ref()], "Running"),
    ] {
        let mut window = open(&debugger, arguments);
        window.wait_for(sign);
        let mut screen = Screen::new(window);
        // Notices and animations have a while to end.
        let frames = (0..8).map(|_| screen.rest(2 * PAUSE)).find(|&it| it == 0);
        let frames = frames.unwrap_or_else(|| screen.rest(2 * PAUSE));
        report.amount(
            &format!("frames in 3 s while {state}"),
            frames as f64,
            None,
            0.0,
        );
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
