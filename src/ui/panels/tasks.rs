//! The Tasks panel: what the latest tasks printed.

use egui::{Align, Frame, Label, Layout, Margin, RichText, ScrollArea, Ui};

use crate::engine::project::{ProjectAction, Tasks};
use crate::ui::feature::Cx;
use crate::ui::theme::{self, GAP, GAP_SMALL, LINE_HEIGHT, palette};
use crate::ui::widgets::{Icon, IconButton, empty_state, icon_button, icon_label, toolbar};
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
    let margin = Margin::symmetric(GAP as i8, 0);
    Frame::new()
        .inner_margin(margin)
        .show(ui, |ui| lines(ui, tasks));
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
    let p = palette(ui);
    ui.spacing_mut().item_spacing.y = 0.0;
    ui.spacing_mut().interact_size.y = LINE_HEIGHT;
    let count = tasks.shown().map(|run| run.output().lines.len()).sum();
    let area = ScrollArea::both().id_salt("task output").auto_shrink(false);
    area.stick_to_bottom(true)
        .show_rows(ui, LINE_HEIGHT, count, |ui, visible| {
            // Copied, so that the tasks do not wait for the drawing.
            let (mut shown, mut skip) = (Vec::new(), visible.start);
            for output in tasks.shown().map(|run| run.output()) {
                let room = visible.len() - shown.len();
                shown.extend(output.lines.iter().skip(skip).take(room).cloned());
                skip = skip.saturating_sub(output.lines.len());
            }
            for (kind, line) in shown {
                let text = match kind {
                    LineKind::Command => {
                        RichText::new(format!("$ {}", line.replace('\n', " "))).color(p.accent)
                    }
                    LineKind::Printed => RichText::new(line),
                    LineKind::Failure => RichText::new(line).color(p.error),
                };
                ui.horizontal(|ui| ui.add(Label::new(text.font(theme::mono_font())).extend()));
            }
        });
}
