//! Lines that the user wrote for the debugger.

use super::starting::{abbreviates, guard_start, starts_program};
use super::{Control, Run, view};
use crate::model::{Motion, Place, SetupCommand};
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::messages::{ConsoleKind, Event};
use crate::source::gdb::mi;

/// An MI line as it is; any other line through the console interpreter.
pub fn user_command(line: &str) -> Result<String> {
    let line = line.trim();
    match refusal(line) {
        Some(reason) => Err(Error::refused(reason)),
        None if line.starts_with('-') => Ok(line.to_owned()),
        None => Ok(mi::console(line)),
    }
}

/// Runs a line from a launch configuration, with its output going to the console panel.
pub async fn run_user_line(gdb: &Gdb, line: &str) -> Result<()> {
    let send = async || gdb.send_aloud(user_command(line)?).await;
    guard_start(gdb, line, send).await.map(drop)
}

pub async fn run_setup_commands(gdb: &Gdb, commands: &[SetupCommand]) -> Result<()> {
    for command in commands {
        let sent = run_user_line(gdb, &command.text);
        let attempt = format!("The setup command \"{}\" failed", command.text);
        match sent.await.map_err(|error| error.during(attempt)) {
            Err(Error::Refused(cause)) if command.ignore_failures => {
                gdb.reporter.say(ConsoleKind::Warning, format!("{cause}\n"));
            }
            other => other?,
        }
    }
    Ok(())
}

fn refusal(line: &str) -> Option<&'static str> {
    let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    // These would take the commands that follow for their own lines.
    let opens_a_block = ["if", "while", "define", "document"].contains(&word)
        || abbreviates(word, "commands", 4)
        || (rest.is_empty()
            && ["python", "py", "pi", "python-interactive", "shell", "!"].contains(&word));
    if opens_a_block {
        Some("This command needs more lines. Put them in a file, and `source` it.")
    } else if abbreviates(word, "attach", 2) || word == "-target-attach" {
        Some("A typed attach crashes some versions of cuda-gdb. Use Attach to Process.")
    } else {
        None
    }
}

/// Any other command may print device memory, which must stay barred for it.
fn resumes(line: &str) -> bool {
    const ALIASES: [&str; 8] = ["c", "fg", "n", "ni", "s", "si", "u", "j"];
    const COMMANDS: [(&str, usize); 7] = [
        ("continue", 4),
        ("nexti", 4),
        ("stepi", 4),
        ("finish", 3),
        ("until", 3),
        ("advance", 3),
        ("jump", 2),
    ];
    let word = line.split_whitespace().next().unwrap_or_default();
    word.starts_with("-exec-")
        || word == "signal"
        || starts_program(line)
        || ALIASES.contains(&word)
        || COMMANDS
            .iter()
            .any(|&(name, shortest)| abbreviates(word, name, shortest))
}

impl Control {
    pub(super) async fn console(&mut self, place: Option<Place>, line: &str) -> Result<()> {
        let place = place.map(|place| self.settle(place));
        let epoch = self.gdb.stop.get();
        let send = async || {
            let command = user_command(line)?;
            if let Some(place) = place {
                self.gdb.select(place).await?;
                // It may resume the program, and then no query must follow it.
                self.gdb.stop.set(None);
            }
            // A resume writes breakpoints, which no memory must be barred for.
            if resumes(line) {
                self.gdb.set_device_ranges(Vec::new());
            }
            // Queries that were waiting may have moved the focus again.
            let _ = place.map(|place| self.gdb.select(place));
            self.gdb.last_picture.forget();
            self.gdb.send_aloud(command).await
        };
        match guard_start(&self.gdb, line, send).await {
            Ok(reply) if reply.fields.0.is_empty() => {}
            Ok(reply) => self
                .gdb
                .reporter
                .say(ConsoleKind::Debugger, format!("{}\n", reply.fields)),
            Err(Error::Gone) => return Err(Error::Gone),
            Err(error) => self
                .gdb
                .reporter
                .say(ConsoleKind::Error, format!("{error}\n")),
        }
        if place.is_none() {
            return Ok(());
        }
        if self.gdb.is_running() {
            self.begin_run(Run::new(Motion::Continue));
            return Ok(());
        }
        let looked = self.look_again().await;
        self.gdb.stop.set(epoch);
        self.gdb.reporter.send(Event::Changed);
        // After `kill` there is nothing to look at, and a notice ends the session.
        looked.or_else(|error| {
            if error == Error::Gone {
                Err(error)
            } else {
                Ok(())
            }
        })
    }

    /// The command may have moved the focus or the frame, or written to anything.
    async fn look_again(&mut self) -> Result<()> {
        let frame = self.gdb.send("-stack-info-frame");
        let located = view::current_focus(&self.gdb).await?;
        let level = frame
            .await?
            .fields
            .child("frame")
            .and_then(|it| it.parsed("level"));
        let frames = view::FIRST_FRAMES.max(level.unwrap_or(0) + 1);
        self.view_again(located, frames, level).await
    }
}

#[test]
fn only_a_command_that_resumes_lifts_the_bars_on_device_memory() {
    for line in [
        "c",
        " cont",
        "next 3",
        "si",
        "fin",
        "until 40",
        "-exec-step",
        "run",
    ] {
        assert!(resumes(line), "{line}");
    }
    for line in [
        "p *d",
        "call *d",
        "display *d",
        "info locals",
        "find d, +4, 0",
        "set $a = *d",
    ] {
        assert!(!resumes(line), "{line}");
    }
}
