//! The grid's picture and the lanes sweep, beside bare cuda-gdb on the same dump in one run.
//!
//! `cargo bench --bench grid -- DUMP`, with an unpacked dump of `tiled.cu`. See `docs/grid.md`.
#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use warpscope::testing::{self, App, Options, SessionAction, Sessions, Survey, Sweep, model};

const RUNS: usize = 9;
const EXPRESSION: &str = "index";

fn main() {
    let Some(dump) = std::env::args().skip(1).find(|it| !it.starts_with('-')) else {
        return println!("skipped: name a dump, as docs/grid.md describes");
    };
    let debugger = std::env::var_os("WARPSCOPE_DEBUGGER").map_or("cuda-gdb".into(), PathBuf::from);
    let (mut bare, mut ours) = (Bare::open(&debugger, &dump), Ours::open(&debugger, &dump));
    picture(&mut bare, &mut ours);
    sweeps(&mut bare, &mut ours);
    drop((bare, ours));
    frames(&debugger, &dump);
}

fn timed(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

/// Of each figure. They are taken in turn, so that a busy machine slows them alike.
fn medians<const N: usize>(runs: usize, mut run: impl FnMut() -> [f64; N]) -> [f64; N] {
    let mut all: Vec<_> = (0..runs).map(|_| run()).collect();
    std::array::from_fn(|figure| {
        all.sort_by(|a, b| a[figure].total_cmp(&b[figure]));
        all[runs / 2][figure]
    })
}

fn compare(work: &str, ours: f64, bare: f64) {
    println!(
        "{work}: {ours:.1} ms, bare {bare:.1} ms, ratio {:.2}",
        ours / bare
    );
}

fn picture(bare: &mut Bare, ours: &mut Ours) {
    let tables = ["kernels", "sms", "warps sm any", "threads kernel any"];
    let tables = tables.map(|table| format!("-cuda-info-{table}"));
    let mut run = || {
        ours.change();
        [
            timed(|| ours.until(|it| it.survey.is_fresh())),
            timed(|| bare.ask(&tables)),
        ]
    };
    let ([first, first_bulk], [again, bulk]) = (run(), medians(RUNS, run));
    let warps = &ours.survey.state().warps;
    println!("{} warps", warps.len());
    compare(
        "first picture, against the four bulk queries",
        first,
        first_bulk,
    );
    compare("picture, against the four bulk queries", again, bulk);
    let lanes = |warp: &model::Warp| {
        let model::Slot { sm, warp, .. } = warp.id.slot;
        format!("-cuda-info-lanes device 0 sm {sm} warp {warp}")
    };
    let lanes: Vec<_> = warps.iter().map(lanes).collect();
    compare(
        "picture, against a lanes query per warp",
        again,
        timed(|| bare.ask(&lanes)),
    );
    ours.refines = true;
    let callers = timed(|| ours.until(|it| it.survey.refining().is_none()));
    println!("every warp's caller, after the picture: {callers:.0} ms");
    ours.refines = false;
}

fn sweeps(bare: &mut Bare, ours: &mut Ours) {
    let block = ours.survey.state().blocks().next().unwrap().to_vec();
    for (name, count) in [("warp", 1), ("block", block.len())] {
        let mut commands = Vec::new();
        for model::Slot { sm, warp, .. } in block[..count].iter().map(|warp| warp.id.slot) {
            for lane in 0..32 {
                commands.push(match lane {
                    0 => format!("-cuda-focus-switch device 0 sm {sm} warp {warp} lane 0"),
                    _ => format!("-cuda-focus-switch lane {lane}"),
                });
                commands.push("-stack-select-frame 1".into());
                commands.push(format!("-data-evaluate-expression {EXPRESSION}"));
            }
        }
        let [first, all, floor] = medians(RUNS, || {
            let first = timed(|| ours.begin_sweep(count));
            let rest = timed(|| ours.until(|it| !it.sweep.is_running()));
            assert!(
                ours.sweep.row(count - 1, 31).unwrap().values[0]
                    .number()
                    .is_some()
            );
            [first, first + rest, timed(|| bare.ask(&commands))]
        });
        compare(&format!("an expression over a {name}"), all, floor);
        println!("its first rows: {first:.1} ms");
    }
    // A dump cannot step. A change of focus goes the same way, and also waits for its answer.
    let mut lane = 0;
    let [answered] = medians(RUNS, || {
        ours.begin_sweep(block.len());
        lane += 1;
        let focus = model::Focus::Gpu(block[0].id.thread(lane));
        [timed(|| {
            ours.act(SessionAction::Focus(model::FocusTarget::Thread(focus)));
            ours.until(|it| it.sessions.active().unwrap().view().unwrap().focus == focus);
        })]
    });
    println!("a request during a sweep, until it is answered: {answered:.1} ms");
}

/// With the Grid and the Lanes of a block on the screen. It includes the accessibility tree.
fn frames(debugger: &Path, dump: &str) {
    let state = tempfile::tempdir().unwrap();
    let arguments = ["--debugger".into(), debugger.into(), dump.into()];
    let frame = |ui: &mut egui::Ui, (app, time): &mut (Option<App>, f64)| {
        let app = app.get_or_insert_with(|| testing::open(ui, &arguments, state.path()).unwrap());
        *time = timed(|| {
            app.update();
            app.show(ui);
        });
    };
    let builder = Harness::builder()
        .with_size([1920.0, 1200.0])
        .allow_missing_glyphs();
    let builder = builder.with_context_setup(testing::install_theme);
    let mut harness = builder.build_ui_state(frame, (None, 0.0));
    let wait_for = |harness: &mut Harness<_>, text: &str| {
        harness.step();
        while harness.query_all_by_label_contains(text).next().is_none() {
            std::thread::sleep(Duration::from_millis(10));
            harness.step();
        }
    };
    let click = |harness: &mut Harness<_>, label: &str| {
        wait_for(harness, label);
        harness.get_by_label(label).click();
        harness.run_steps(2);
    };
    for label in ["Lanes tab", "Block", "Add a column"] {
        click(&mut harness, label);
    }
    harness.event(egui::Event::Text(EXPRESSION.into()));
    harness.key_press(egui::Key::Enter);
    wait_for(&mut harness, &format!("{EXPRESSION}: "));
    wait_for(&mut harness, " threads on line 32");
    let mut slowest: f64 = 0.0;
    for view in ["Kernels", "Hardware"] {
        click(&mut harness, view);
        for _ in 0..8 {
            let [time] = medians(RUNS, || {
                harness.step();
                let shapes = harness.output().shapes.clone();
                [harness.state().1 + timed(|| drop(harness.ctx.tessellate(shapes, 1.0)))]
            });
            slowest = slowest.max(time);
            click(&mut harness, "Zoom the grid in");
        }
    }
    println!("a frame, at the slowest zoom: {slowest:.1} ms");
}

/// The product's sessions, without a window.
struct Ours {
    sessions: Sessions,
    survey: Survey,
    sweep: Sweep,
    /// The warps to sweep, and how.
    wanted: (Vec<usize>, Vec<String>),
    sweeps: usize,
    refines: bool,
}

impl Ours {
    fn open(debugger: &Path, dump: &str) -> Self {
        let options = Options {
            debugger: Some(debugger.into()),
            ..Options::default()
        };
        let main = std::thread::current();
        let mut sessions = Sessions::new(&options, Arc::new(move || main.unpark()));
        sessions.start(model::Plan::for_file(dump.into(), Default::default()));
        while sessions.active().unwrap().view().is_none() {
            assert!(sessions.active().unwrap().is_live(), "cannot open {dump}");
            std::thread::park();
            sessions.poll();
        }
        Self {
            sessions,
            survey: Survey::default(),
            sweep: Sweep::default(),
            wanted: Default::default(),
            sweeps: 0,
            refines: false,
        }
    }

    fn act(&mut self, action: SessionAction) {
        self.sessions
            .act(self.sessions.active().unwrap().id, action);
    }

    /// Makes all that is known stale, as any console command does.
    fn change(&mut self) {
        self.act(SessionAction::Console("echo".into()));
        std::thread::sleep(Duration::from_millis(300));
        self.sessions.poll();
    }

    /// Until the first rows are there. The spaces make it a question that has not been asked.
    fn begin_sweep(&mut self, warps: usize) {
        self.sweeps += 1;
        let expression = format!("{EXPRESSION}{}", " ".repeat(self.sweeps));
        self.wanted = ((0..warps).collect(), vec![expression]);
        self.until(|it| !it.sweep.rows(0).is_empty());
    }

    fn until(&mut self, holds: impl Fn(&Self) -> bool) {
        loop {
            self.sessions.poll();
            let session = self.sessions.active().unwrap();
            self.survey.advance(session);
            if self.refines {
                self.survey.refine(session);
            }
            (self.sweep).advance(session, &self.survey, &self.wanted.0, &self.wanted.1);
            if holds(self) {
                return;
            }
            std::thread::park();
        }
    }
}

/// cuda-gdb, with answers that are read and not parsed.
struct Bare {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Bare {
    fn open(debugger: &Path, dump: &str) -> Self {
        let mut command = Command::new(debugger);
        command.args(["-q", "-nx", "--interpreter=mi3"]);
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::with_capacity(1 << 16, process.stdout.take().unwrap());
        let mut bare = Self { process, answers };
        bare.ask(&[format!("-target-select cudacore {dump}")]);
        bare
    }

    /// All at once.
    fn ask(&mut self, commands: &[String]) {
        let (input, text) = (
            self.process.stdin.as_mut().unwrap(),
            commands.join("\n") + "\n",
        );
        std::thread::scope(|scope| {
            scope.spawn(|| input.write_all(text.as_bytes()).unwrap());
            let lines = (&mut self.answers).lines().map(Result::unwrap);
            for answer in lines
                .filter(|line| line.starts_with('^'))
                .take(commands.len())
            {
                assert!(!answer.starts_with("^error"), "{answer}");
            }
        });
    }
}

impl Drop for Bare {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        self.process.wait().unwrap();
    }
}
