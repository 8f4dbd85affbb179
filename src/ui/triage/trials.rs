//! "Run and catch a dump" and the sanitizer's runs: starting them, and what came of them.

use std::path::PathBuf;

use egui::{Label, RichText, Ui};

use super::{dismissed, inset};
use crate::diagnosis::{Sanitizer, counted};
use crate::engine::triage::{Purpose, Trial, TrialEnd, Yield};
use crate::engine::{Session, SessionAction};
use crate::model::{Plan, Target};
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::feature::{Cx, World};
use crate::ui::panel::Panel;
use crate::ui::theme::{self, palette};
use crate::ui::widgets::{self, Picked, Picker, PickerItem, Severity};

/// Of the program's output. "Copy output" gives more.
const SHOWN_LINES: usize = 3;

#[derive(Default)]
pub struct Trials {
    picker: Option<Picker>,
    tool: Option<Sanitizer>,
    /// The latest one, also after its end.
    trial: Option<Trial>,
    state: State,
    sanitized: Option<Plan>,
}

#[derive(Default)]
enum State {
    #[default]
    Quiet,
    Running,
    Ended(Severity, String, String),
}

impl Trials {
    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running)
    }

    pub fn sanitized_plan(&self) -> Option<&Plan> {
        self.sanitized.as_ref()
    }

    /// Runs a session's program again. The session ends: after a fault it only holds the GPU.
    pub fn sanitize(&mut self, tool: Sanitizer, session: &Session, cx: &Cx) {
        self.tool = Some(tool);
        cx.push(Action::SessionOf(session.id, SessionAction::End));
        cx.push(Action::Prepared(
            Command::Sanitize,
            Box::new(session.plan.clone()),
        ));
    }

    pub fn act(&mut self, action: &Action, world: &World) {
        let (purpose, plan) = match (action, self.tool) {
            (Action::Command(Command::CatchDump), _) => {
                return world.actions.push(Action::Prepare(Command::CatchDump));
            }
            (Action::Command(Command::Sanitize), _) => {
                let item = |tool: Sanitizer| PickerItem {
                    label: tool.name().to_owned(),
                    detail: tool.finds().to_owned(),
                    ..PickerItem::default()
                };
                return self.picker = Some(Picker::new(
                    "What to check",
                    Sanitizer::ALL.map(item).into(),
                ));
            }
            (Action::Debug(_) | Action::DebugConfiguration(_) | Action::DebugProblem(_), _)
                if !self.is_running() =>
            {
                return self.state = State::Quiet;
            }
            (Action::Prepared(Command::CatchDump, plan), _) => (Purpose::CatchDump, plan),
            (Action::Prepared(Command::Sanitize, plan), Some(tool)) => {
                (Purpose::Sanitize(tool), plan)
            }
            _ => return,
        };
        self.trial = Some(Trial::start(purpose, Plan::clone(plan), &world.sessions));
        self.state = State::Running;
    }

    pub fn picker(&mut self, ctx: &egui::Context, cx: &Cx) {
        let Some(picked) = self.picker.as_mut().and_then(|picker| picker.show(ctx)) else {
            return;
        };
        self.picker = None;
        if let Picked::Item(index) = picked {
            self.tool = Sanitizer::ALL.get(index).copied();
            cx.push(Action::Prepare(Command::Sanitize));
        }
    }

    /// Returns a folder in which several dumps were caught.
    pub fn update(&mut self, world: &mut World) -> Option<PathBuf> {
        let trial = self.trial.as_ref()?;
        let TrialEnd { status, found } = match trial.take_end()? {
            Ok(end) => end,
            Err(error) => {
                self.state = State::Ended(
                    Severity::Error,
                    format!("{} did not run", trial.plan.name),
                    error,
                );
                return None;
            }
        };
        let name = &trial.plan.name;
        let is_clean = status.is_some_and(|status| status.success());
        let ending = match status.map(|status| status.code().ok_or(status)) {
            Some(Ok(code)) => format!("{name} exited with status {code}."),
            Some(Err(signal)) => format!("{name} was ended by {signal}."),
            None => format!("{name} was stopped before its end."),
        };
        let mut several = None;
        self.state = match found {
            Yield::Findings(tool, problems) => {
                let count: u64 = problems.iter().map(|problem| problem.repeats + 1).sum();
                let (severity, title) = match problems.len() as u64 {
                    0 if is_clean => (Severity::Success, format!("{} found nothing", tool.name())),
                    0 => (
                        Severity::Warning,
                        format!("{} found nothing, but the run did not succeed", tool.name()),
                    ),
                    places => {
                        world.actions.push(Action::Show(Panel::Problems));
                        (
                            Severity::Error,
                            format!(
                                "{} reported {} in {}",
                                tool.name(),
                                counted(count, "finding"),
                                counted(places, "place")
                            ),
                        )
                    }
                };
                world
                    .actions
                    .push(Action::Findings(tool.name().to_owned(), problems));
                self.sanitized = Some(trial.plan.clone());
                State::Ended(severity, title, ending)
            }
            Yield::Dumps(folder, dumps) => match dumps.as_slice() {
                [] => State::Ended(Severity::Info, "No dump was written".to_owned(), ending),
                [dump] => {
                    let plan = Plan {
                        machine: trial.plan.machine.clone(),
                        debugger: trial.plan.debugger.clone(),
                        ..dump_plan(dump.clone())
                    };
                    world.sessions.start(plan);
                    world.actions.push(Action::Show(Panel::Stack));
                    world.actions.push(Action::Notify(
                        Severity::Info,
                        format!("The dump is kept in {}", dump.display()),
                    ));
                    State::Quiet
                }
                _ => {
                    world.actions.push(Action::Show(Panel::Dumps));
                    several = Some(folder);
                    State::Quiet
                }
            },
        };
        several
    }

    pub fn banner(&mut self, ui: &mut Ui) {
        let Some(trial) = &self.trial else { return };
        let name = &trial.plan.name;
        let (severity, title, detail) = match (&self.state, trial.purpose) {
            (State::Quiet, _) => return,
            (State::Ended(severity, title, detail), _) => {
                (*severity, title.clone(), detail.as_str())
            }
            (State::Running, Purpose::CatchDump) => (
                Severity::Info,
                format!("Running {name} at full speed"),
                "A GPU fault writes a dump, which then opens.",
            ),
            (State::Running, Purpose::Sanitize(tool)) => (
                Severity::Info,
                format!("Running {name} under {}", tool.name()),
                "It can be many times slower than usual.",
            ),
        };
        let output = trial.output();
        let body = |ui: &mut Ui| {
            ui.add(Label::new(detail).wrap());
            let lines: Vec<_> = output
                .lines()
                .filter(|line| !line.trim_matches(['=', ' ']).is_empty())
                .collect();
            for line in &lines[lines.len().saturating_sub(SHOWN_LINES)..] {
                // A progress bar redraws its line after a carriage return.
                let text = RichText::new(line.rsplit('\r').next().unwrap_or_default());
                ui.add(Label::new(text.font(theme::mono_font()).color(palette(ui).dim)).truncate());
            }
        };
        let is_running = self.is_running();
        let buttons = |ui: &mut Ui| {
            let is_read = !is_running && dismissed(ui, "run");
            if is_running && ui.button("Stop the run").clicked() {
                trial.stop();
            }
            if is_running
                && trial.purpose == Purpose::CatchDump
                && ui
                    .button("Dump now")
                    .on_hover_text("For a kernel that hangs")
                    .clicked()
            {
                trial.request_dump();
            }
            if !output.is_empty() && ui.button("Copy output").clicked() {
                ui.copy_text(output.clone());
            }
            is_read
        };
        if inset(ui, |ui| {
            widgets::banner_around(ui, severity, &title, body, buttons)
        }) {
            self.state = State::Quiet;
        }
    }
}

pub fn dump_plan(dump: PathBuf) -> Plan {
    Plan {
        name: crate::diagnosis::file_name(&dump),
        target: Target::Dump(dump),
        ..Plan::default()
    }
}
