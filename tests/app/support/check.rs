//! Tests as data: what the user asks of the engine, and what it must answer.

use std::ffi::OsStr;

use regex::Regex;
use rustix::process::Signal;
use tempfile::TempDir;
use warpscope::testing::*;

use super::{Headless, build, marked, signal};

/// Builds the fixture `source`, debugs it with `options`, and holds it to `script`. See
/// [`Headless::check`]. `@loop` stands for the line that ends with `// loop`.
#[track_caller]
pub fn check(source: &str, options: &str, script: &[(&str, &str)]) {
    let marker = Regex::new("@([a-z]+)").unwrap();
    let expand = |text: &str| {
        let line = |found: &regex::Captures| marked(source, &found[1]);
        marker.replace_all(text, line).into_owned()
    };
    let folder = TempDir::new().unwrap();
    let (program, options) = (build(source, folder.path()), expand(options));
    let mut line = vec![program.as_os_str()];
    line.extend(options.split_whitespace().map(OsStr::new));
    let Some(mut engine) = Headless::with_cuda_gdb(&line, None) else {
        return;
    };
    for (input, expected) in script {
        engine.check(&[(&expand(input), &expand(expected))]);
    }
}

impl Headless {
    /// Gives each input, and compares the answer. In an expected one, `…` stands for any text.
    ///
    /// | input | answer |
    /// |---|---|
    /// | `wait`, `continue`, `next`, `step`, `finish`, `end` | `REASON at LINE` of the stop, or how the session ended |
    /// | `local NAME`, `print EXPRESSION` | the value |
    /// | `break PLACE [if CONDITION \| from HIT \| log MESSAGE \| disabled]`, `watch EXPRESSION`, `status PLACE` | `pending`, `refused: CAUSE` or `bound, N hits` |
    /// | `console [COMMAND]`, `output` | all that the debugger, or the program, has printed |
    /// | `phase` | such as `Running` |
    /// | `resize` | none: the program gets the signal of a terminal that has a new size |
    ///
    /// The first two rows' answers are final. The others are waited for.
    #[track_caller]
    pub fn check(&mut self, script: &[(&str, &str)]) {
        for &(input, expected) in script {
            let parts: Vec<_> = expected.split('…').map(regex::escape).collect();
            let pattern = Regex::new(&format!("(?s)^{}$", parts.join(".*"))).unwrap();
            let (verb, rest) = input.split_once(' ').unwrap_or((input, ""));
            let trigger = self.give(verb, rest);
            let may_change = trigger.is_some() || ["console", "output", "phase"].contains(&verb);
            let mut last = None;
            self.engine.wait(super::PATIENCE, |engine| {
                let session = engine.sessions().active()?;
                last = match &trigger {
                    Some(trigger) => status(engine, session, trigger),
                    None => answer(session, verb, rest),
                };
                let is_over = !may_change || !session.is_live() && verb != "output";
                (last.as_ref()).and_then(|it| (is_over || pattern.is_match(it)).then_some(()))
            });
            assert!(
                last.as_ref().is_some_and(|it| pattern.is_match(it)),
                "{input}: expected {expected:?}, got {last:?}, after {:?}",
                Vec::from_iter(self.engine.history())
            );
        }
    }

    /// The session must end, and name `cause`.
    #[track_caller]
    pub fn check_fails(&mut self, cause: &str) {
        let ending = self.ending();
        let is_named = matches!(&ending, Ending::Failed(text) if text.contains(cause));
        assert!(is_named, "{ending:?} lacks {cause:?}");
    }

    /// Returns the breakpoint that the input is about.
    fn give(&mut self, verb: &str, rest: &str) -> Option<Trigger> {
        let breakpoint = match verb {
            "break" | "status" => Some(breakpoint(rest)),
            "watch" => Some(Breakpoint::new(Trigger::Watch(rest.into()))),
            _ => None,
        };
        match (verb, &breakpoint) {
            ("continue", _) => self.send(SessionAction::Resume(Motion::Continue)),
            ("next", _) => self.send(SessionAction::Resume(Motion::Over)),
            ("step", _) => self.send(SessionAction::Resume(Motion::Into)),
            ("finish", _) => self.send(SessionAction::Resume(Motion::Out)),
            ("resize", _) => signal(self.session().pid().unwrap(), Signal::WINCH),
            ("end", _) => self.send(Command::Stop),
            ("console", _) if !rest.is_empty() => self.send(SessionAction::Console(rest.into())),
            ("break" | "watch", Some(it)) => self.send(Edit::SetBreakpoint(it.clone())),
            _ => {}
        }
        breakpoint.map(|it| it.trigger)
    }
}

fn breakpoint(text: &str) -> Breakpoint {
    let (place, rule) = text.split_once(' ').unwrap_or((text, ""));
    let mut breakpoint = Breakpoint::new(match place.split_once(':') {
        Some((file, line)) => Trigger::Line(SourceLine {
            file: file.into(),
            line: line.parse().unwrap(),
        }),
        None => Trigger::Function(place.into()),
    });
    match rule.split_once(' ').unwrap_or((rule, "")) {
        ("", _) => {}
        ("if", condition) => breakpoint.condition = Some(condition.into()),
        ("from", hit) => breakpoint.from_hit = Some(hit.parse().unwrap()),
        ("log", message) => breakpoint.log_message = Some(message.into()),
        ("disabled", _) => breakpoint.enabled = false,
        _ => panic!("no breakpoint has the rule {rule}"),
    }
    breakpoint
}

fn status(engine: &Engine, session: &Session, trigger: &Trigger) -> Option<String> {
    let (id, _) = engine.sessions().breakpoints().find(trigger)?;
    let status = session.breakpoint_status(*id)?;
    Some(match &status.binding {
        Binding::Pending => "pending".into(),
        Binding::Refused(cause) => format!("refused: {cause}"),
        Binding::Bound { .. } => format!("bound, {} hits", status.hits),
    })
}

fn answer(session: &Session, verb: &str, rest: &str) -> Option<String> {
    match verb {
        "wait" | "continue" | "next" | "step" | "finish" | "end" => match session.phase() {
            Phase::Ended(ending) => Some(ending.to_string()),
            _ => {
                let line = session.view()?.line().map(ToString::to_string);
                let reason = session.reason()?;
                Some(format!("{reason} at {}", line.unwrap_or_default()))
            }
        },
        "local" => {
            let locals = session.locals();
            let found = locals.fresh()?.iter().find(|it| it.name == rest);
            Some(found.and_then(|it| it.text(false)).unwrap_or_default())
        }
        "print" => {
            let fetched = session.evaluate(rest);
            let value = fetched.fresh().map(|it| it.text(false).unwrap_or_default());
            value.or(fetched.fresh_error().map(str::to_owned))
        }
        "resize" => Some(String::new()),
        "console" => {
            let lines = session.console().lines().iter();
            Some(lines.flat_map(|line| [&line.text, "\n"]).collect())
        }
        "output" => Some(session.screen().screen().contents()),
        "phase" => Some(format!("{:?}", session.phase())),
        _ => panic!("there is no input {verb}"),
    }
}
