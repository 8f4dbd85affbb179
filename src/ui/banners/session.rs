//! A session's troubles.

use egui::{Label, ScrollArea, Ui};

use crate::engine::project::{MissingProgram, ProjectAction};
use crate::engine::{Command, Kind, Phase};
use crate::model::Ending;
use crate::ui::command::Command::EditConfigurations;
use crate::ui::feature::Cx;
use crate::ui::widgets::{self, Icon, Severity};

pub fn show(ui: &mut Ui, cx: &Cx) {
    let Some(session) = cx.session() else { return };
    if let Phase::Ended(Ending::Failed(cause)) = session.phase() {
        let title = format!("{} failed", session.plan.name);
        // A debugger can refuse to start with all of its help.
        let height = ui.content_rect().height() / 4.0;
        let body = |ui: &mut Ui| {
            let area = ScrollArea::vertical()
                .max_height(height)
                .min_scrolled_height(height);
            area.auto_shrink([false, true]).show(ui, |ui| {
                ui.add(Label::new(cause).wrap());
                offer_programs(ui, &session.plan.name, cx);
            });
        };
        widgets::banner_around(ui, Severity::Error, &title, body, |ui| {
            if widgets::icon_button(ui, Icon::X, "Dismiss session").clicked() {
                cx.push(Command::Dismiss(session.id));
            }
            if ui.button("Start again").clicked() {
                cx.push(Command::Start);
            }
            remedies(ui, &session.plan.name, cx);
        });
    }
    let (severity, title, detail, button) = if session.is_deadlocked() {
        let way_out = match session.kind() {
            Some(Kind::Attached) => {
                "Ending the debugger frees the process, though the driver may then crash it."
            }
            _ => "End the session and start again.",
        };
        let detail = format!(
            "A host thread stopped while CUDA was creating a context, and cuda-gdb now waits for \
             the threads that it holds. {way_out} Set host breakpoints once CUDA has started."
        );
        let title = "The debugger is deadlocked";
        (Severity::Error, title, detail, "End the debugger")
    } else if let Some(command) = session.unanswered() {
        let detail = format!(
            "It has not answered {command} for 10 seconds. It may be reading a large file, or be \
             stuck. Your breakpoints stay if you end it."
        );
        let title = "The debugger is silent";
        (Severity::Warning, title, detail, "End the session")
    } else {
        return;
    };
    if widgets::banner_with(ui, severity, title, &detail, |ui| ui.button(button)).clicked() {
        cx.push(Command::Stop);
    }
}

/// For a configuration that failed, most often because its program is not where it says.
fn remedies(ui: &mut Ui, name: &str, cx: &Cx) {
    let project = cx.engine.folder().project();
    let Some(project) = project.filter(|it| it.configurations().iter().any(|it| it.name == name))
    else {
        return;
    };
    if ui.button("Edit configuration…").clicked() {
        cx.push(EditConfigurations);
    }
    let can_build = missing(name, cx).is_some() && !project.task_labels().is_empty();
    if can_build && ui.button("Build").clicked() {
        cx.push(ProjectAction::Build);
    }
}

fn missing<'a>(name: &str, cx: &'a Cx) -> Option<&'a MissingProgram> {
    let missing = cx.engine.launcher.missing.as_ref();
    missing.filter(|it| it.configuration == name && it.found.is_some())
}

fn offer_programs(ui: &mut Ui, name: &str, cx: &Cx) {
    let Some(missing) = missing(name, cx) else {
        return;
    };
    for program in missing.found.iter().flatten() {
        let label = format!("Debug {}", missing.shorten(program).display());
        let button = widgets::primary_button(ui, &label);
        if (button.on_hover_text("Makes it this configuration's program")).clicked() {
            cx.push(ProjectAction::UseProgram(program.clone()));
        }
    }
}
