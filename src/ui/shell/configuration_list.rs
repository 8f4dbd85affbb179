//! The toolbar's list of configurations.

use egui::{Button, ComboBox, RichText, Ui};

use crate::engine::project::ProjectAction;
use crate::ui::command::Command;
use crate::ui::feature::Cx;

const WIDTH: f32 = 190.0;

pub fn show(ui: &mut Ui, cx: &Cx) {
    let folder = cx.engine.folder();
    let Some(project) = folder.project() else {
        return;
    };
    let chosen = folder.chosen().map(|chosen| chosen.name.as_str());
    let direct = cx.engine.direct_plan().map(|plan| plan.name.as_str());
    let list = ComboBox::from_id_salt("configuration")
        .selected_text(
            direct
                .or(chosen)
                .map_or(RichText::new("No configuration").weak(), RichText::new),
        )
        .width(WIDTH)
        .height(480.0)
        .truncate();
    let entries = |ui: &mut Ui| {
        ui.set_min_width(280.0);
        for configuration in project.configurations() {
            let name = &configuration.name;
            let is_chosen = configuration.can_start() && direct.is_none() && chosen == Some(name);
            let kind = match configuration.kind {
                Some(kind) => kind.name(),
                None if configuration.can_start() => "Compound",
                None => "unsupported",
            };
            let button = Button::selectable(is_chosen, name).shortcut_text(kind);
            let why = format!("Warpscope cannot run the type {}.", configuration.debugger);
            let entry = ui.add_enabled(configuration.can_start(), button);
            if entry
                .accessible_name(name)
                .on_disabled_hover_text(why)
                .clicked()
            {
                cx.push(ProjectAction::Choose(name.clone()));
            }
        }
        if !project.configurations().is_empty() {
            ui.separator();
        }
        if ui.selectable_label(false, "Edit configurations…").clicked() {
            cx.push(Command::EditConfigurations);
        }
        let state = folder.state.get();
        if !state.answers.is_empty() && ui.selectable_label(false, "Forget answers").clicked() {
            cx.push(ProjectAction::ForgetAnswers);
        }
        if state.trusted
            && ui
                .selectable_label(false, "Stop trusting this folder")
                .clicked()
        {
            cx.push(ProjectAction::Distrust);
        }
    };
    ui.scope(|ui| {
        ui.set_max_width(WIDTH);
        list.show_ui(ui, entries)
            .response
            .accessible_name("Configuration");
    });
}
