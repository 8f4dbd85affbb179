//! The settings that a Python program's frameworks need for debugging.

use egui::{Label, RichText, Ui};

use super::parts::{dismissed, inset};
use crate::engine::Command;
use crate::model::EnvChange;
use crate::ui::feature::Cx;
use crate::ui::theme::{self, palette};
use crate::ui::widgets::{self, Severity};

pub fn show(ui: &mut Ui, cx: &Cx) {
    let lacking = &cx.engine.python.lacking;
    if lacking.is_empty() {
        return;
    }
    let names: Vec<_> = lacking.iter().map(|framework| framework.name).collect();
    let title = format!(
        "Settings for debugging {} kernels are missing",
        names.join(" and ")
    );
    let body = |ui: &mut Ui| {
        for framework in lacking {
            let settings: Vec<_> = framework.settings().map(assignment).collect();
            ui.add(Label::new(RichText::new(settings.join(" ")).font(theme::mono_font())).wrap());
            let effect = format!("With these, {} {}.", framework.name, framework.effect);
            ui.add(Label::new(RichText::new(effect).color(palette(ui).dim)).wrap());
        }
    };
    let buttons = |ui: &mut Ui| {
        if dismissed(ui, "settings") {
            cx.push(Command::DismissPythonSettings);
        }
        if ui.button("Restart with them").clicked() {
            cx.push(Command::RestartWithPythonSettings);
        }
    };
    inset(ui, |ui| {
        widgets::banner_around(ui, Severity::Info, &title, body, buttons)
    });
}

fn assignment(EnvChange { name, value }: EnvChange) -> String {
    match value.unwrap_or_default() {
        value if value.contains(' ') => format!("{name}=\"{value}\""),
        value => format!("{name}={value}"),
    }
}
