//! The whole app with no display, a frame at a time.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use egui::{Event, Pos2, RawInput};
use rustix::time::{ClockId, clock_gettime};
use warpscope::testing::Session;

use crate::report::rounds;
use crate::samples::recording;
use crate::support::{PATIENCE, Window};

const FRAMES: usize = 200;

pub fn open(debugger: &Path, arguments: &[&OsStr]) -> Window {
    let mut line = vec!["--debugger".as_ref(), debugger.as_os_str()];
    let log = recording();
    line.extend(
        log.iter()
            .flat_map(|it| ["--log-file".as_ref(), it.as_os_str()]),
    );
    Window::open(&[&line, arguments].concat())
}

/// Without the pauses that tests make between frames.
pub fn draw_until(window: &mut Window, text: &str) {
    let start = Instant::now();
    while !window.shows(text) {
        assert!(start.elapsed() < PATIENCE, "{text:?} is not shown");
        std::thread::sleep(Duration::from_millis(1));
        if window.harness.ctx.has_requested_repaint() {
            window.harness.step();
        }
    }
}

pub fn centre(window: &Window, label: &str) -> Pos2 {
    window.find(label).unwrap().rect().center()
}

/// A window that has been set up. It no longer builds the accessibility tree, which a real one
/// does only for a screen reader.
pub struct Screen {
    window: Window,
    /// When egui wants each next frame, as it tells eframe.
    requests: Receiver<Instant>,
    due: Option<Instant>,
    /// egui's clock, at a real time.
    clock: (f64, Instant),
}

impl Screen {
    pub fn new(window: Window) -> Self {
        let (ctx, (sender, requests)) = (&window.harness.ctx, mpsc::channel());
        ctx.disable_accesskit();
        ctx.set_request_repaint_callback(move |request| {
            if let Some(time) = Instant::now().checked_add(request.delay) {
                sender.send(time).ok();
            }
        });
        let clock = (ctx.input(|it| it.time), Instant::now());
        let mut screen = Self {
            window,
            requests,
            due: None,
            clock,
        };
        // What was asked for before the callback is asked for again.
        screen.frame(Vec::new());
        screen
    }

    pub fn session(&self) -> &Session {
        let app = self.window.harness.state().as_ref().unwrap();
        app.sessions().active().unwrap()
    }

    /// Gives this thread's CPU time, from the input to the triangles.
    pub fn frame(&mut self, events: Vec<Event>) -> Duration {
        let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
        self.requests.try_iter().for_each(drop);
        self.due = None;
        let ctx = self.window.harness.ctx.clone();
        let input = RawInput {
            screen_rect: Some(ctx.content_rect()),
            events,
            time: Some(self.clock.0 + self.clock.1.elapsed().as_secs_f64()),
            ..RawInput::default()
        };
        let (app, start) = (self.window.harness.state_mut().as_mut().unwrap(), now());
        let mut output = ctx.run_ui(input, |ui| {
            app.update();
            app.show(ui);
        });
        output.textures_delta.clear();
        std::hint::black_box(ctx.tessellate(output.shapes, output.pixels_per_point));
        now() - start
    }

    /// Draws the next frame that the app asks for, unless `end` comes first.
    fn serve(&mut self, end: Instant) -> bool {
        loop {
            let next = self.due.map_or(end, |due| due.min(end));
            match self
                .requests
                .recv_timeout(next.saturating_duration_since(Instant::now()))
            {
                Ok(time) => self.due = Some(self.due.map_or(time, |due| due.min(time))),
                Err(_) if Instant::now() >= end => return false,
                Err(_) => break,
            }
        }
        self.frame(Vec::new());
        true
    }

    /// Until the program has stopped anew, and no panel waits for the debugger.
    pub fn until_fresh(&mut self, stale_epoch: Option<u64>) {
        let end = Instant::now() + PATIENCE;
        let is_fresh =
            |it: &Session| it.epoch().is_some() && it.epoch() != stale_epoch && !it.is_reading();
        while !is_fresh(self.session()) {
            assert!(self.serve(end), "{:?}", self.session().phase());
        }
    }

    /// How many frames the app asks for in this time.
    pub fn rest(&mut self, time: Duration) -> usize {
        let end = Instant::now() + time;
        (0..).take_while(|_| self.serve(end)).count()
    }

    /// Each round's 95th percentile of the frames' CPU time. `events` gets how far along a frame
    /// is in its round, up to 1.
    pub fn slow_frames(&mut self, events: impl Fn(f32) -> Vec<Event>) -> Vec<Duration> {
        let round = |_| {
            let frame = |it| self.frame(events(it as f32 / FRAMES as f32));
            let mut times: Vec<_> = (0..FRAMES).map(frame).collect();
            times.sort();
            times[FRAMES * 95 / 100]
        };
        (0..rounds()).map(round).collect()
    }
}
