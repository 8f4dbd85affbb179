//! A run outside the debugger, for a dump or under compute-sanitizer, and what came of it.

use egui::{Label, RichText, Ui};

use super::parts::{dismissed, inset};
use crate::engine::Command;
use crate::engine::runs::{RunEnd, RunKind, RunResult};
use crate::text::counted;
use crate::ui::feature::Cx;
use crate::ui::theme::{self, palette};
use crate::ui::widgets::{self, Severity};

/// Of the program's output. "Copy output" gives more.
const SHOWN_LINES: usize = 3;

pub fn show(ui: &mut Ui, cx: &Cx) {
    let Some(run) = cx.engine.runs.outside.as_ref() else {
        return;
    };
    let name = &run.plan.name;
    let (severity, title, detail) = match (&run.end, run.kind) {
        (Some(Ok(end)), _) => outcome(name, end),
        (Some(Err(error)), _) => (
            Severity::Error,
            format!("{name} did not run"),
            error.clone(),
        ),
        (None, RunKind::CatchDump) => (
            Severity::Info,
            format!("Running {name} at full speed"),
            "A GPU fault writes a dump, which then opens.".to_owned(),
        ),
        (None, RunKind::Sanitize(tool)) => (
            Severity::Info,
            format!("Running {name} under {}", tool.name()),
            "It can be many times slower than usual.".to_owned(),
        ),
    };
    let output = run.output();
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
    let buttons = |ui: &mut Ui| {
        let is_running = run.end.is_none();
        if !is_running && dismissed(ui, "run") {
            cx.push(Command::DismissRun);
        }
        if is_running && ui.button("Stop the run").clicked() {
            cx.push(Command::StopRun);
        }
        if is_running && run.kind == RunKind::CatchDump {
            let button = ui.button("Dump now");
            if button.on_hover_text("For a kernel that hangs").clicked() {
                cx.push(Command::RequestDump);
            }
        }
        if !output.is_empty() && ui.button("Copy output").clicked() {
            ui.copy_text(output.clone());
        }
    };
    inset(ui, |ui| {
        widgets::banner_around(ui, severity, &title, body, buttons)
    });
}

fn outcome(name: &str, RunEnd { status, result }: &RunEnd) -> (Severity, String, String) {
    let ending = match status.map(|status| status.code().ok_or(status)) {
        Some(Ok(code)) => format!("{name} exited with status {code}."),
        Some(Err(signal)) => format!("{name} was ended by {signal}."),
        None => format!("{name} was stopped before its end."),
    };
    let RunResult::Findings(tool, problems) = result else {
        return (Severity::Info, "No dump was written".to_owned(), ending);
    };
    let (severity, verdict) = match problems.len() as u64 {
        0 if status.is_some_and(|it| it.success()) => (Severity::Success, "found nothing".into()),
        0 => (
            Severity::Warning,
            "found nothing, but the run did not succeed".into(),
        ),
        places => {
            let count = problems.iter().map(|problem| problem.repeats + 1).sum();
            let (findings, places) = (counted(count, "finding"), counted(places, "place"));
            (Severity::Error, format!("reported {findings} in {places}"))
        }
    };
    (severity, format!("{} {verdict}", tool.name()), ending)
}
