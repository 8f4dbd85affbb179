//! A broken launch.json or tasks.json, and the offer of a first configuration.

use egui::Ui;

use crate::engine::Command;
use crate::model::SourceLine;
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::widgets::{Icon, Severity, banner_with, icon_button, padded};
use crate::workspace::FileError;

fn first_error<'a>(cx: &Cx<'a>) -> Option<&'a FileError> {
    cx.engine.folder().project()?.errors().next()
}

pub fn broken_file(ui: &mut Ui, cx: &Cx) {
    let Some(error) = first_error(cx) else { return };
    let place = SourceLine {
        file: error.file.clone(),
        line: error.line,
    };
    let title = format!("{place}:{}: {}", error.column, error.cause);
    let show = |ui: &mut Ui| ui.button("Show the line").clicked();
    if padded(ui, |ui| {
        banner_with(ui, Severity::Warning, &title, "", show)
    }) {
        cx.push(Action::OpenSource(place));
    }
}

pub fn offer(ui: &mut Ui, has_declined: &mut bool, cx: &Cx) {
    let is_busy = cx.engine.direct_plan().is_some() || cx.engine.launcher.is_starting();
    let has_offers = !cx.engine.folder().offers().is_empty();
    if !has_offers || *has_declined || is_busy || first_error(cx).is_some() {
        return;
    }
    let buttons = |ui: &mut Ui| {
        *has_declined = icon_button(ui, Icon::X, "Not now").clicked();
        if ui.button("Set up debugging…").clicked() {
            cx.push(Command::Start);
        }
    };
    let title = "This folder has no debug configuration. Warpscope can write one that fits it.";
    padded(ui, |ui| banner_with(ui, Severity::Info, title, "", buttons));
}
