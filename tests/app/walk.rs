//! A seeded random walk of user actions, many of them before the last has finished.
//!
//! `WARPSCOPE_WALK=ACTIONS[,SEED]` makes it longer. Descriptors are counted only then, since
//! the count means nothing while other tests run in the same process.

use std::collections::BTreeSet;

use egui::{Key, Modifiers};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use regex::Regex;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::execution::{at, steps};
use crate::support::{Window, build, is_alive, wait_until};
use crate::window;

struct Walk {
    window: Window,
    random: TestRng,
    /// Says whether what is shown as current can be true at the place in the status bar.
    is_consistent: fn(&str, &[String]) -> bool,
    places: Vec<String>,
    processes: BTreeSet<u32>,
}

pub fn length_and_seed() -> Option<(usize, u8)> {
    let setting = std::env::var("WARPSCOPE_WALK").ok()?;
    let (length, seed) = setting.split_once(',').unwrap_or((&setting, "1"));
    Some((length.parse().unwrap(), seed.parse().unwrap()))
}

fn open_descriptors() -> usize {
    std::fs::read_dir("/proc/self/fd").unwrap().count()
}

/// The value of a row of the Variables panel, unless it is marked as not current.
fn current<'a>(texts: &'a [String], name: &str) -> Option<&'a str> {
    let start = format!("{name} = ");
    let value = texts.iter().find_map(|text| text.strip_prefix(&start));
    value.filter(|value| !value.ends_with("(not current)"))
}

fn place(texts: &[String]) -> Option<&String> {
    let is_place = |text: &&String| {
        let focus = text.rsplit("  ·  ").next().unwrap();
        (focus.starts_with("host thread ") || focus.starts_with("block (")) && !text.contains('\n')
    };
    texts.iter().find(is_place)
}

impl Walk {
    fn run(window: Window, places: Vec<String>, is_consistent: fn(&str, &[String]) -> bool) {
        let (length, seed) = length_and_seed().unwrap_or((120, 1));
        let mut walk = Self {
            window,
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]),
            is_consistent,
            places,
            processes: BTreeSet::new(),
        };
        walk.settle();
        let descriptors = open_descriptors();
        for _ in 0..length {
            walk.act();
            if walk.random.random_bool(0.6) {
                walk.settle();
            }
        }
        walk.settle();
        let left = open_descriptors();
        println!(
            "{length} actions, {} processes, descriptors {descriptors} to {left}",
            walk.processes.len()
        );
        assert!(length_and_seed().is_none() || left <= descriptors + 4);
        drop(walk.window);
        wait_until("every process is gone", || {
            !walk.processes.iter().any(|&pid| is_alive(pid))
        });
    }

    fn act(&mut self) {
        let control_shift = Modifiers::CTRL | Modifiers::SHIFT;
        match self.random.random_range(0..100) {
            0..25 => self.window.press(Key::F10),
            25..37 => self.window.press(Key::F11),
            37..44 => self.window.press_with(Modifiers::SHIFT, Key::F11),
            44..48 => self.window.press_with(Modifiers::CTRL, Key::F11),
            48..60 => self.window.press(Key::F5),
            60..66 => self.window.press(Key::F6),
            66..72 => self
                .window
                .press_with(Modifiers::CTRL | Modifiers::ALT, Key::ArrowUp),
            72..78 => self.window.press_with(Modifiers::ALT, Key::ArrowRight),
            78..82 => self.window.press_with(Modifiers::ALT, Key::ArrowDown),
            82..96 => {
                let place = &self.places[self.random.random_range(0..self.places.len())];
                self.window.click(&format!("Enable {place}"));
            }
            96 | 97 => self.window.press_with(control_shift, Key::F5),
            98 => self.window.press_with(Modifiers::SHIFT, Key::F5),
            _ => self.kill_debugger(),
        }
    }

    fn kill_debugger(&mut self) {
        self.settle();
        let debugger = self.note_processes();
        kill_process(Pid::from_raw(debugger).unwrap(), Signal::KILL).unwrap();
        self.window.wait_for("The debugger crashed");
    }

    /// Returns the debugger's pid.
    fn note_processes(&mut self) -> i32 {
        let program = self.window.pid();
        let debugger = procfs::process::Process::new(program as i32)
            .unwrap()
            .stat()
            .unwrap()
            .ppid;
        self.processes.extend([program, debugger as u32]);
        debugger
    }

    /// From whatever state, the user can get to a stop where every value is current.
    fn settle(&mut self) {
        let is_consistent = self.is_consistent;
        loop {
            let mut key = None;
            self.window.wait_until("a settled state", |window| {
                let texts = window.texts();
                let place = place(&texts);
                let now = place.map_or("", String::as_str);
                assert!(
                    is_consistent(now, &texts),
                    "at {now:?}: {}",
                    texts.join(" | ")
                );
                let has = |text: &str| texts.iter().any(|it| it == text);
                let is_over = has("Start") && !has("Ready");
                key = has("Running")
                    .then_some(Key::F6)
                    .or(is_over.then_some(Key::F5));
                key.is_some()
                    || (place.is_some() && !texts.iter().any(|it| it.ends_with("(not current)")))
            });
            match key {
                Some(Key::F6) => {
                    self.window.press(Key::F6);
                    self.window
                        .wait_until("a pause", |window| !window.has("Running"));
                }
                Some(key) => self.window.press(key),
                None => break,
            }
        }
        self.note_processes();
    }
}

#[test]
fn on_a_host_program_nothing_sticks_leaks_or_shows_an_old_value_as_current() {
    let (_folder, program) = steps();
    let places = ["entry", "square", "after", "spin"].map(at);
    let [a, b, c, d] = &places;
    let window = window!["-b", a, "-b", b, "-b", c, "-b", d, program, "spin"];
    Walk::run(window, places.into(), |place, texts| {
        let line = place
            .strip_prefix("steps.c:")
            .and_then(|it| it.split(' ').next()?.parse().ok());
        let (in_square, in_main) = (
            current(texts, "x").is_some(),
            current(texts, "argc").is_some(),
        );
        (in_square <= matches!(line, Some(10..=13))) && (in_main <= matches!(line, Some(21..)))
    });
}

mod gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn in_a_kernel_nothing_sticks_leaks_or_shows_another_threads_value() {
        let folder = TempDir::new().unwrap();
        let program = build("tiled.cu", folder.path());
        let places = ["tiled.cu:29", "tiled.cu:33", "tiled.cu:36"].map(String::from);
        let [a, b, c] = &places;
        let log = crate::story::log("walk", &folder);
        let window = window!["--log-file", log, "-b", a, "-b", b, "-b", c, program];
        Walk::run(window, places.into(), |place, texts| {
            let in_loop =
                r"^tiled.cu:(?:29|3[0-6]) .* block \((\d+),(\d+),0\) thread \((\d+),(\d+),0\)";
            let Some(found) = Regex::new(in_loop).unwrap().captures(place) else {
                return place.contains("block (") || current(texts, "threadIdx").is_none();
            };
            let [bx, by, x, y] = found
                .extract()
                .1
                .map(|number| number.parse::<u32>().unwrap());
            let index = ((by * 32 + y) * 64 + bx * 32 + x).to_string();
            current(texts, "threadIdx")
                .is_none_or(|it| it == format!("{{x = {x}, y = {y}, z = 0}}"))
                && current(texts, "index").is_none_or(|it| it == index || it.ends_with("stale)"))
        });
    }
}
