//! Lines that the user wrote for the debugger.

use super::calls::AtBreakpoints;
use super::starting::{abbreviates, guard_start, starts_program};
use super::vanishing::may_let_go;
use super::{Control, Run};
use crate::model::{Ending, Motion, Place, SetupCommand};
use crate::source::gdb::connection::Reply;
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::focus::Gdb;
use crate::source::gdb::messages::ConsoleKind;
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
        judge_setup_command(gdb, command, run_user_line(gdb, &command.text).await)?;
    }
    Ok(())
}

fn judge_setup_command(gdb: &Gdb, command: &SetupCommand, outcome: Result<()>) -> Result<()> {
    let attempt = format!("The setup command \"{}\" failed", command.text);
    match outcome.map_err(|error| error.during(attempt)) {
        Err(Error::Refused(cause)) if command.ignore_failures => {
            gdb.reporter.say(ConsoleKind::Warning, format!("{cause}\n"));
            Ok(())
        }
        other => other,
    }
}

/// Before the program is loaded, as in VS Code. Returns those that turn out to need it.
pub async fn run_early_commands(gdb: &Gdb, commands: &[SetupCommand]) -> Result<Vec<SetupCommand>> {
    let mut later = Vec::new();
    if !commands.is_empty() {
        drop(gdb.send("-gdb-set breakpoint pending on"));
    }
    for command in commands {
        let needs_program = |cause: &str| {
            cause.contains("No symbol table is loaded") || cause.contains("No executable file")
        };
        match run_user_line(gdb, &command.text).await {
            Err(Error::Refused(cause)) if needs_program(&cause) => later.push(command.clone()),
            outcome => judge_setup_command(gdb, command, outcome)?,
        }
    }
    Ok(later)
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

/// Whether it prints or sets an expression, and so may well call a function.
fn evaluates(line: &str) -> bool {
    let word = line
        .trim_start()
        .split([' ', '/'])
        .next()
        .unwrap_or_default();
    [
        "p", "print", "printf", "call", "output", "inspect", "set", "x",
    ]
    .contains(&word)
}

fn leaves(word: &str) -> bool {
    abbreviates(word, "detach", 3)
        || abbreviates(word, "quit", 1)
        || ["exit", "-target-detach", "-gdb-exit"].contains(&word)
}

impl Control {
    pub(super) async fn console(&mut self, place: Option<Place>, line: &str) -> Result<()> {
        let word = line.split_whitespace().next().unwrap_or_default();
        if abbreviates(word, "interrupt", 6) || word == "-exec-interrupt" {
            return self.pause().await;
        }
        if self.processes.is_attached && leaves(word) {
            self.ending = Some(Ending::Detached);
            return Ok(());
        }
        let place = place.map(|place| self.settle(place));
        let gdb = self.gdb.clone();
        match guard_start(&gdb, line, async || self.send_line(place, line).await).await {
            Ok(reply) if reply.fields.0.is_empty() => {}
            Ok(reply) => {
                (gdb.reporter).say(ConsoleKind::Debugger, format!("{}\n", reply.fields));
                // An MI command has its answer in place of a notice.
                if word == "-break-insert" {
                    (self.breakpoints).on_typed("breakpoint-created", &reply.fields);
                }
            }
            Err(Error::Gone) => return Err(Error::Gone),
            Err(error) => gdb.reporter.say(ConsoleKind::Error, format!("{error}\n")),
        }
        gdb.may_call.set(None);
        if !resumes(line) && !evaluates(line) {
            self.list_typed_breakpoints();
        }
        self.has_let_go = (leaves(word) || may_let_go(word)) && self.is_last_exit_unread();
        match place {
            None => Ok(()),
            Some(_) if gdb.is_running() => {
                self.deadlock.is_excused.set(true);
                self.begin_run(Run::new(Motion::Continue));
                Ok(())
            }
            Some(_) => self.show_changes().await,
        }
    }

    /// The line's notices came before its answer.
    fn list_typed_breakpoints(&mut self) {
        self.collect_notices();
        self.unread.retain(|notice| {
            let is_of_breakpoint = notice.class.starts_with("breakpoint-");
            if is_of_breakpoint {
                self.breakpoints.on_typed(&notice.class, &notice.fields);
            }
            !is_of_breakpoint
        });
    }

    async fn send_line(&mut self, place: Option<Place>, line: &str) -> Result<Reply> {
        let command = user_command(line)?;
        let is_attached = self.processes.is_attached;
        if is_attached && starts_program(line) {
            return Err(Error::refused(
                "That would kill the attached process, to start it anew.",
            ));
        }
        let Some(place) = place else {
            if self.foreground.get().is_some() && self.gdb.is_running() {
                return Err(Error::refused(
                    "After a typed resume the debugger reads nothing. Pause the program first.",
                ));
            }
            return self.gdb.send_aloud(command).await;
        };
        self.gdb.select(place).await?;
        let at_breakpoints = match is_attached && evaluates(line) {
            true => AtBreakpoints::Pass,
            false => AtBreakpoints::Stop,
        };
        let send = |gdb: &Gdb| {
            // A resume writes breakpoints, which no memory must be barred for.
            if resumes(line) {
                gdb.set_device_ranges(Vec::new());
            }
            gdb.allow_calls(!(is_attached && resumes(line)));
            gdb.send_aloud(command)
        };
        self.call(place, at_breakpoints, send).await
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
