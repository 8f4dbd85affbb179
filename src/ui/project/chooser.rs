//! The toolbar's list of configurations, and the offer of a first one.

use egui::{Button, ComboBox, RichText, Ui};

use super::ProjectFeature;
use super::editor::Editor;
use crate::engine::project::ProjectAction;
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::widgets::{Icon, Severity, banner_with, icon_button, padded};

impl ProjectFeature {
    pub(super) fn offer_banner(&mut self, ui: &mut Ui, cx: &Cx) {
        let is_busy = self.direct.is_some() || self.workbench.is_starting();
        let is_broken = self
            .workbench
            .project()
            .is_some_and(|it| it.errors().next().is_some());
        if self.workbench.offers().is_empty() || self.has_declined_offers || is_busy || is_broken {
            return;
        }
        let buttons = |ui: &mut Ui| {
            self.has_declined_offers = icon_button(ui, Icon::X, "Not now").clicked();
            if ui.button("Set up debugging…").clicked() {
                cx.push(Action::StartConfiguration(None));
            }
        };
        let title = "This folder has no debug configuration. Warpscope can write one that fits it.";
        padded(ui, |ui| banner_with(ui, Severity::Info, title, "", buttons));
    }

    pub(super) fn chooser(&mut self, ui: &mut Ui) {
        const WIDTH: f32 = 190.0;
        let (workbench, out) = (&self.workbench, &mut self.asked);
        let Some(project) = workbench.project() else {
            return;
        };
        let chosen = workbench.chosen().map(|chosen| chosen.name.as_str());
        let direct = self.direct.as_ref().map(|plan| plan.name.as_str());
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
                let is_chosen =
                    configuration.kind.is_some() && direct.is_none() && chosen == Some(name);
                let kind = configuration
                    .kind
                    .map_or("unsupported", |kind| kind.title());
                let button = Button::selectable(is_chosen, name).shortcut_text(kind);
                let why = format!("Warpscope cannot run the type {}.", configuration.debugger);
                let entry = ui.add_enabled(configuration.kind.is_some(), button);
                if entry
                    .accessible_name(name)
                    .on_disabled_hover_text(why)
                    .clicked()
                {
                    out.push(ProjectAction::Choose(name.clone()));
                }
            }
            if !project.configurations().is_empty() {
                ui.separator();
            }
            if ui.selectable_label(false, "Edit configurations…").clicked() {
                self.editor = Editor::open(workbench);
            }
            let state = workbench.state.get();
            if !state.answers.is_empty() && ui.selectable_label(false, "Forget answers").clicked() {
                out.push(ProjectAction::ForgetAnswers);
            }
            if state.trusted
                && ui
                    .selectable_label(false, "Stop trusting this folder")
                    .clicked()
            {
                out.push(ProjectAction::Distrust);
            }
        };
        ui.scope(|ui| {
            ui.set_max_width(WIDTH);
            list.show_ui(ui, entries)
                .response
                .accessible_name("Configuration");
        });
    }
}
