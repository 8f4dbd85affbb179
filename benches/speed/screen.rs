//! The whole app with no display, a frame at a time.

use std::ffi::OsStr;
use std::path::Path;
use std::time::{Duration, Instant};

use egui::{Event, Pos2, RawInput};
use rustix::time::{ClockId, clock_gettime};
use warpscope::testing::Session;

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

pub fn centre(window: &Window, label: &str) -> Pos2 {
    window.find(label).unwrap().rect().center()
}

/// A window that has been set up. It no longer builds the accessibility tree, which a real one
/// does only for a screen reader.
pub struct Screen(Window);

impl Screen {
    pub fn new(window: Window) -> Self {
        window.harness.ctx.disable_accesskit();
        Self(window)
    }

    pub fn session(&self) -> &Session {
        let app = self.0.harness.state().as_ref().unwrap();
        app.sessions().active().unwrap()
    }

    /// Gives this thread's CPU time, from the input to the triangles.
    pub fn frame(&mut self, events: Vec<Event>) -> Duration {
        let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
        let ctx = self.0.harness.ctx.clone();
        let input = RawInput {
            screen_rect: Some(ctx.content_rect()),
            events,
            ..RawInput::default()
        };
        let (app, start) = (self.0.harness.state_mut().as_mut().unwrap(), now());
        let mut output = ctx.run_ui(input, |ui| {
            app.update();
            app.show(ui);
        });
        output.textures_delta.clear();
        std::hint::black_box(ctx.tessellate(output.shapes, output.pixels_per_point));
        now() - start
    }

    /// Draws a frame if the app has asked for one.
    fn serve(&mut self) -> bool {
        let is_asked = self.0.harness.ctx.has_requested_repaint();
        match is_asked {
            true => drop(self.frame(Vec::new())),
            false => std::thread::sleep(Duration::from_micros(200)),
        }
        is_asked
    }

    /// Until the program has stopped anew, and no panel waits for the debugger.
    pub fn until_fresh(&mut self, stale_epoch: Option<u64>) {
        let start = Instant::now();
        let is_fresh =
            |it: &Session| it.epoch().is_some() && it.epoch() != stale_epoch && !it.is_reading();
        while !is_fresh(self.session()) {
            assert!(start.elapsed() < PATIENCE, "{:?}", self.session().phase());
            self.serve();
        }
    }

    /// How many frames the app asks for in this time.
    pub fn rest(&mut self, time: Duration) -> usize {
        let (start, mut frames) = (Instant::now(), 0);
        while start.elapsed() < time {
            frames += usize::from(self.serve());
        }
        frames
    }

    /// The 95th percentile of the frames' CPU time. `events` gets how far along each is, up to 1.
    pub fn slow_frame(&mut self, events: impl Fn(f32) -> Vec<Event>) -> Duration {
        let mut times: Vec<_> = (0..FRAMES)
            .map(|it| self.frame(events(it as f32 / FRAMES as f32)))
            .collect();
        times.sort();
        times[FRAMES * 95 / 100]
    }
}
