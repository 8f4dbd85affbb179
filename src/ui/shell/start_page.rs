//! The window before anything is open.

use egui::{RichText, ScrollArea, Ui, vec2};

use super::open_form::OpenForm;
use super::recents;
use crate::ui::banners::demo;
use crate::ui::command::Command;
use crate::ui::feature::Cx;
use crate::ui::theme::{self, GAP, GAP_LARGE};
use crate::ui::widgets::{self, Icon};

const WIDTH: f32 = 640.0;

pub fn show(ui: &mut Ui, form: &mut OpenForm, cx: &Cx) {
    let margin =
        vec2(ui.available_width() - WIDTH, ui.available_height() - 560.0) * vec2(0.5, 0.35);
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        ui.add_space(margin.y.max(GAP_LARGE));
        ui.horizontal(|ui| {
            ui.add_space(margin.x.max(0.0));
            ui.vertical(|ui| {
                ui.set_width(WIDTH);
                heading(ui);
                ui.add_space(GAP_LARGE);
                widgets::card(ui, |ui| form.show(ui, cx));
                ui.add_space(GAP);
                ui.horizontal_wrapped(|ui| other_ways(ui, cx));
                ui.add_space(GAP_LARGE);
                recents::show(ui, cx);
            });
        });
        widgets::focus::scroll_along(ui);
    });
}

fn heading(ui: &mut Ui) {
    let palette = theme::palette(ui);
    ui.horizontal(|ui| {
        // A warp with one lane that stands out.
        let (rect, _) = ui.allocate_exact_size(vec2(52.0, 52.0), egui::Sense::hover());
        for lane in 0..16u8 {
            let corner = rect.min + vec2(f32::from(lane % 4), f32::from(lane / 4)) * 13.0;
            let cell = egui::Rect::from_min_size(corner, vec2(10.0, 10.0));
            let color = if lane == 6 {
                palette.error
            } else {
                palette.accent
            };
            ui.painter().rect_filled(cell, 2.0, color);
        }
        ui.add_space(GAP);
        ui.vertical(|ui| {
            ui.label(
                RichText::new("Warpscope")
                    .font(theme::strong_font(24.0))
                    .color(palette.strong),
            );
            ui.colored_label(palette.dim, "A debugger for CUDA programs");
        });
    });
}

fn other_ways(ui: &mut Ui, cx: &Cx) {
    for (icon, label, command) in [
        (Icon::Bug, "Open the demo", Command::Demo),
        (Icon::Plug, "Attach to a process", Command::Attach),
        (Icon::Cpu, "Inspect the GPUs", Command::Devices),
        (Icon::Stethoscope, "Check this machine", Command::Doctor),
    ] {
        if widgets::text_button(ui, icon, label).clicked() {
            cx.push(command);
        }
    }
    if cx.engine.demo.can_run_live(&cx.sessions.wake) {
        demo::live_button(ui, cx);
    }
}
