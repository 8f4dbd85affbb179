//! The Tasks panel: what the latest tasks printed.

use egui::{Align, Layout, Ui};

use crate::engine::project::{ProjectAction, Tasks};
use crate::ui::feature::Cx;
use crate::ui::theme::{GAP, GAP_SMALL, palette};
use crate::ui::widgets::{Icon, IconButton, Log, empty_state, icon_button, icon_label, toolbar};
use crate::workspace::{LineKind, Outcome, Output};

pub fn show(ui: &mut Ui, cx: &Cx) {
    let tasks = &cx.engine.launcher.tasks;
    toolbar(ui, |ui| {
        let has_project = cx.engine.folder().is_chosen();
        for (icon, label, enabled, action) in [
            (
                Icon::Hammer,
                "Run the build task",
                has_project,
                ProjectAction::Build,
            ),
            (
                Icon::ListChecks,
                "Pick a task",
                has_project,
                ProjectAction::PickTask,
            ),
            (
                Icon::CircleStop,
                "Cancel the task",
                tasks.is_running(),
                ProjectAction::Cancel,
            ),
        ] {
            if ui
                .add(IconButton::new(icon, label).enabled(enabled))
                .clicked()
            {
                cx.push(action);
            }
        }
        ui.add_space(GAP_SMALL);
        status(ui, tasks);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if tasks.latest().is_some() && icon_button(ui, Icon::Copy, "Copy the output").clicked()
            {
                let text = |output: &Output| {
                    output
                        .lines
                        .iter()
                        .map(|(_, line)| format!("{line}\n"))
                        .collect::<String>()
                };
                ui.copy_text(tasks.shown().map(|run| text(&run.output())).collect());
            }
        });
    });
    if tasks.latest().is_none() {
        let text = "The output of builds and other tasks appears here. Ctrl+Shift+B builds.";
        return empty_state(ui, Icon::Hammer, text);
    }
    lines(ui, tasks);
}

fn status(ui: &mut Ui, tasks: &Tasks) {
    let p = palette(ui);
    let Some((label, outcome)) = tasks.latest() else {
        return;
    };
    let (icon, color, state) = match outcome {
        None => (Icon::Hourglass, p.accent, "running"),
        Some(Outcome::Succeeded) if tasks.is_running() => {
            (Icon::Hourglass, p.dim, "running in the background")
        }
        Some(Outcome::Succeeded) => (Icon::CircleCheck, p.success, "done"),
        Some(Outcome::Failed(_)) => (Icon::CircleX, p.error, "failed"),
        Some(Outcome::Cancelled) => (Icon::CircleSlash, p.dim, "cancelled"),
    };
    icon_label(ui, icon, color, format!("{label}: {state}"));
    let dropped: u64 = tasks.shown().map(|run| run.output().dropped_lines).sum();
    if dropped > 0 {
        ui.add_space(GAP);
        ui.weak(format!("{dropped} earlier lines were dropped"));
    }
}

fn lines(ui: &mut Ui, tasks: &Tasks) {
    let (p, mut log) = (palette(ui), Log::new(ui));
    let look = |kind| match kind {
        LineKind::Command => ("$ ", p.accent),
        LineKind::Printed => ("", p.text),
        LineKind::Failure => ("", p.error),
    };
    for output in tasks.shown().map(|run| run.output()) {
        for (kind, line) in &output.lines {
            log.measure(look(*kind).0, line);
        }
    }
    let styled = |(kind, line): &(LineKind, String)| {
        let (prefix, color) = look(*kind);
        (
            format!("{prefix}{}", line.replace(['\n', '\t'], " ")),
            color,
        )
    };
    log.show(ui, "task output", |visible| {
        let (mut shown, mut skip) = (Vec::new(), visible.start);
        for output in tasks.shown().map(|run| run.output()) {
            let room = visible.len() - shown.len();
            shown.extend(output.lines.iter().skip(skip).take(room).map(styled));
            skip = skip.saturating_sub(output.lines.len());
        }
        shown
    });
}
