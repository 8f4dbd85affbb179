//! The doctor's page: what was found on the machine, each fix, and the choice of cuda-gdb.

use std::path::PathBuf;

use egui::{Align, Label, Layout, RichText, ScrollArea, Ui};

use crate::engine::machine::{Connector, Doctor};
use crate::engine::{Command, Sessions};
use crate::model::{Check, Checkup, Health, Machine};
use crate::ui::feature::Cx;
use crate::ui::theme::{self, GAP, GAP_LARGE, GAP_SMALL, ICON_SIZE, palette};
use crate::ui::widgets::cells::{cell, text_cell};
use crate::ui::widgets::{self, Icon, IconButton, Severity};

const PAGE_WIDTH: f32 = 860.0;
const SUBJECT_WIDTH: f32 = 90.0;

pub fn show(doctor: &mut Doctor, ui: &mut Ui, cx: &Cx) {
    doctor.poll(cx.sessions);
    let machine = Connector::current(cx.sessions).machine;
    widgets::toolbar(ui, |ui| toolbar(doctor, ui, &machine));
    let checkup = match &doctor.checkup {
        Some(Ok(checkup)) => checkup,
        Some(Err(cause)) => {
            let title = format!("Cannot reach {}", machine.label());
            return widgets::padded(ui, |ui| widgets::banner(ui, Severity::Error, &title, cause));
        }
        None => {
            return widgets::empty_state(
                ui,
                Icon::Stethoscope,
                "Examining the toolkit and the driver…",
            );
        }
    };
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        egui::Frame::new().inner_margin(GAP_LARGE).show(ui, |ui| {
            ui.set_max_width(ui.available_width().min(PAGE_WIDTH));
            ui.spacing_mut().item_spacing.y = GAP;
            verdict(ui, checkup);
            widgets::card(ui, |ui| {
                ui.spacing_mut().item_spacing.y = GAP_SMALL;
                let mut checks: Vec<_> = checkup.checks.iter().collect();
                checks.sort_by_key(|check| std::cmp::Reverse(check.health));
                checks.into_iter().for_each(|check| finding(ui, check));
            });
            if machine == Machine::Local
                && let Some(chosen) = choose_debugger(ui, checkup, cx.sessions)
            {
                cx.push(Command::PreferDebugger(chosen));
            }
        });
    });
}

fn toolbar(doctor: &mut Doctor, ui: &mut Ui, machine: &Machine) {
    ui.label(RichText::new(format!("GPU debugging on {}", machine.label())).color(palette(ui).dim));
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        let again = IconButton::new(Icon::RefreshCw, "Examine again");
        if ui.add(again.enabled(!doctor.is_examining())).clicked() {
            doctor.examine_again();
        }
        if let Some(Ok(checkup)) = &doctor.checkup
            && widgets::icon_button(ui, Icon::Copy, "Copy the findings").clicked()
        {
            ui.ctx().copy_text(checkup.to_string());
        }
    });
}

fn severity(health: Health) -> Severity {
    match health {
        Health::Good => Severity::Success,
        Health::Limited => Severity::Warning,
        Health::Broken => Severity::Error,
    }
}

fn verdict(ui: &mut Ui, checkup: &Checkup) {
    let title = match checkup.worst() {
        Health::Good => "Ready to debug kernels",
        Health::Limited => "Kernels can be debugged, with the limits below",
        Health::Broken => "Running kernels cannot be debugged yet",
    };
    widgets::banner(ui, severity(checkup.worst()), title, "");
}

fn finding(ui: &mut Ui, check: &Check) {
    let p = palette(ui);
    let severity = severity(check.health);
    ui.horizontal_top(|ui| {
        ui.spacing_mut().item_spacing.x = GAP;
        cell(ui, ICON_SIZE, Align::Min, |ui| {
            widgets::icon(ui, severity.icon(), severity.color(p))
        });
        text_cell(ui, SUBJECT_WIDTH, Align::Min, theme::strong(check.subject));
        ui.vertical(|ui| {
            // Centres the first line on the cells beside it.
            ui.add_space(3.0);
            ui.add(Label::new(&check.finding).wrap());
            if let Some(fix) = &check.fix {
                let fix = RichText::new(format!("Fix: {fix}")).color(p.accent);
                ui.add(Label::new(fix).wrap().selectable(true));
            }
        });
    });
}

/// Returns a new choice.
fn choose_debugger(ui: &mut Ui, checkup: &Checkup, sessions: &Sessions) -> Option<Option<PathBuf>> {
    if checkup.debuggers.is_empty() && sessions.preferred_debugger.is_none() {
        return None;
    }
    widgets::section_header(ui, "The cuda-gdb for sessions that name none");
    let mut choice = sessions.preferred_debugger.clone();
    widgets::card(ui, |ui| {
        if sessions.forced_debugger.is_some() {
            ui.weak("In this window, --debugger wins over this choice.");
        }
        ui.radio_value(&mut choice, None, "The first one found");
        for debugger in &checkup.debuggers {
            if let Ok(version) = debugger.start {
                let label = format!("{version}  {}", debugger.path.display());
                ui.radio_value(&mut choice, Some(debugger.path.clone()), label);
            }
        }
    });
    (choice != sessions.preferred_debugger).then_some(choice)
}
