//! The real binary on a virtual display, beside an empty eframe window.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::Outcome;
use crate::report::{Goal, Report, rounds};
use crate::samples::Samples;
use crate::support::{PATIENCE, warpscope_binary};

/// With this argument, the benchmark's own binary is the empty window.
pub const EMPTY_WINDOW: &str = "--empty-window";

pub fn empty_window() {
    struct Empty;
    impl eframe::App for Empty {
        fn ui(&mut self, _: &mut egui::Ui, _: &mut eframe::Frame) {}
    }
    let options = eframe::NativeOptions {
        viewport: egui::ViewportBuilder::default().with_inner_size([1440.0, 900.0]),
        ..eframe::NativeOptions::default()
    };
    eframe::run_native("Empty", options, Box::new(|_| Ok(Box::new(Empty)))).unwrap();
}

struct Started(Child);

impl Drop for Started {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
        let _ = self.0.wait();
    }
}

pub fn start_and_memory(samples: &Samples, report: &mut Report) -> Outcome {
    let find = |name| which::which(name).map_err(|_| "it needs Xvfb and xdotool");
    let (mut server, xdotool, debugger) = (
        Command::new(find("Xvfb")?),
        find("xdotool")?,
        samples.debugger()?,
    );
    server.args("-displayfd 1 -noreset -nolisten tcp -screen 0 1440x900x24".split(' '));
    let mut server = Started(server.stdout(Stdio::piped()).spawn().unwrap());
    let number = BufReader::new(server.0.stdout.take().unwrap())
        .lines()
        .next();
    let display = format!(":{}", number.unwrap().unwrap());

    // eframe shows its window once the first frame is painted.
    let show = |command: &mut Command, title: &str| {
        command
            .env("DISPLAY", &display)
            .env_remove("WAYLAND_DISPLAY");
        for folder in ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"] {
            command.env(folder, samples.folder().join("state"));
        }
        let (start, window) = (Instant::now(), Started(command.spawn().unwrap()));
        let mut search = Command::new(&xdotool);
        search
            .env("DISPLAY", &display)
            .args(["search", "--onlyvisible", "--name", title]);
        while search.output().unwrap().stdout.is_empty() {
            assert!(start.elapsed() < PATIENCE, "no window is called {title}");
        }
        (start.elapsed(), window)
    };
    let mut empty = Command::new(std::env::current_exe().unwrap());
    empty.arg(EMPTY_WINDOW);
    let mut ours = Command::new(warpscope_binary());
    let round = |_| {
        let our_time = show(&mut ours, "Warpscope").0;
        (our_time, show(&mut empty, "Empty").0)
    };
    let (our_times, their_times): (Vec<_>, Vec<_>) = (0..rounds()).map(round).unzip();
    report.row(
        "start until the first frame",
        &our_times,
        &their_times,
        Goal::AtMost(1.3),
    );

    ours.arg("--debugger").arg(debugger).arg("--demo");
    let round = |_| {
        let windows = [
            show(&mut ours, "^bugs.cu:23").1,
            show(&mut empty, "Empty").1,
        ];
        // Until both have come to rest.
        std::thread::sleep(Duration::from_secs(5));
        windows.map(mebibytes).into()
    };
    let (ours, theirs): (Vec<f64>, Vec<f64>) = (0..rounds()).map::<(f64, f64), _>(round).unzip();
    let what = "MiB resident, stopped in the demo";
    report.amount(what, &ours, &theirs, Some(60.0));
    Ok(())
}

/// The debugger is another process, and does not count.
fn mebibytes(window: Started) -> f64 {
    let process = procfs::process::Process::new(window.0.id() as i32).unwrap();
    process.status().unwrap().vmrss.unwrap() as f64 / 1024.0
}
