//! The record of a conversation with the debugger: `logFile`, and the debugger's last words.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::time::Instant;

use super::messages::{ConsoleKind, Reporter};
use crate::model::Plan;

const LAST_WORDS: usize = 200;

pub struct Transcript {
    file: Option<File>,
    mirror: Option<Reporter>,
    start: Instant,
    last_words: VecDeque<String>,
    has_answered: bool,
}

impl Transcript {
    pub fn new(plan: &Plan, reporter: &Reporter) -> Self {
        let file = plan.log_file.as_ref().and_then(|path| {
            let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
            folder
                .and_then(|()| File::create(path))
                .map_err(|error| reporter.note(format!("Cannot write {}: {error}", path.display())))
                .ok()
        });
        Self {
            file,
            mirror: plan.verbose_logging.then(|| reporter.clone()),
            start: Instant::now(),
            last_words: VecDeque::new(),
            has_answered: false,
        }
    }

    /// Writes `MILLISECONDS > sent` or `MILLISECONDS < received`.
    pub fn record(&mut self, arrow: char, line: &[u8]) {
        if self.file.is_none() && self.mirror.is_none() {
            return;
        }
        let line = String::from_utf8_lossy(line.trim_ascii_end());
        if let Some(reporter) = &self.mirror {
            reporter.say(ConsoleKind::Protocol, format!("{arrow} {line}\n"));
        }
        let millis = self.start.elapsed().as_secs_f64() * 1e3;
        let entry = format!("{millis:.1} {arrow} {line}\n");
        if let Some(file) = &mut self.file
            && let Err(error) = file.write_all(entry.as_bytes())
        {
            tracing::warn!("the log file is incomplete: {error}");
            self.file = None;
        }
    }

    pub fn overhear(&mut self, text: &str) {
        // A crash is announced in pieces: "Fatal signal: ", then its name.
        let begun = self.last_words.pop_back_if(|line| line == "Fatal signal:");
        let text = format!("{} {text}", begun.unwrap_or_default());
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            if self.last_words.len() == LAST_WORDS {
                // A refusal has its cause first, and a crash last.
                self.last_words.remove(LAST_WORDS / 2);
            }
            self.last_words.push_back(line.trim().to_owned());
        }
    }

    /// An answer shows that what came before it was not fatal.
    pub fn forget_overheard(&mut self) {
        self.last_words.clear();
        self.has_answered = true;
    }

    pub fn has_answered(&self) -> bool {
        self.has_answered
    }

    /// The line that best says why the debugger ended. All of them, if it failed to start.
    pub fn last_words(&self) -> Option<String> {
        if !self.has_answered && !self.last_words.is_empty() {
            return Some(Vec::from(self.last_words.clone()).join("\n"));
        }
        // An uncaught exception says what it was, and then ends in a signal like any other.
        let said = |words| self.last_words.iter().find(|line| line.contains(words));
        let cause = ["internal-error", "what():", "Fatal signal"]
            .into_iter()
            .find_map(said);
        cause.or(self.last_words.back()).cloned()
    }
}
