//! Offers the live sample while the demo's dump is on the screen.

use egui::Ui;

use crate::engine::Command;
use crate::ui::feature::Cx;
use crate::ui::widgets::{self, Icon, Severity};

pub fn show(ui: &mut Ui, cx: &Cx) {
    let demo = &cx.engine.demo;
    let is_shown = (cx.session()).is_some_and(|session| demo.is_recorded_crash(&session.plan));
    if is_shown && demo.can_run_live(&cx.sessions.wake) {
        let detail = "This machine has a GPU, so you can also step through a running kernel.";
        let title = "This is a recorded crash";
        widgets::banner_with(ui, Severity::Info, title, detail, |ui| live_button(ui, cx));
    }
}

pub fn live_button(ui: &mut Ui, cx: &Cx) {
    if cx.engine.demo.is_building {
        ui.label("Building the sample with nvcc…");
    } else if widgets::text_button(ui, Icon::Play, "Run the live sample").clicked() {
        cx.push(Command::LiveDemo);
    }
}
