//! The banner of a GPU that was only stopped: who waits for what, and whether that can still come.

use egui::{RichText, Ui};

use super::diagnosis::{Click, buttons, evidence_toggle, go_to, line};
use super::links;
use crate::diagnosis::{Activity, Finding, Hang, Report, Verdict};
use crate::engine::{Command, Session};
use crate::model::GpuThread;
use crate::text::shorten_name;
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::panel::Panel;
use crate::ui::theme::{self, GAP, palette};
use crate::ui::widgets::{self, Severity};

/// Of a kernel that only computes, one snapshot tells no more than where its threads are.
pub fn has_news(hang: &Hang) -> bool {
    !hang.waits.is_empty() || hang.verdict != Verdict::Unknown || hang.motion.is_some()
}

fn severity(hang: &Hang) -> Severity {
    match hang.verdict {
        Verdict::Stuck => Severity::Error,
        Verdict::Unknown if hang.waits_for_outside => Severity::Warning,
        Verdict::Unknown | Verdict::Progressing => Severity::Info,
    }
}

/// Of a hang that is stuck, the evidence waits behind `shows_evidence`.
pub fn show(
    ui: &mut Ui,
    (session, report): (&Session, &Report),
    hang: &Hang,
    shows_evidence: &mut bool,
    cx: &Cx,
) -> Option<Click> {
    let body = |ui: &mut Ui| {
        let is_stuck = hang.verdict == Verdict::Stuck;
        let mut clicked = links::paragraph(ui, &hang.text(), true, hang, cx);
        if !is_stuck || *shows_evidence {
            clicked = clicked.or(links::paragraph(
                ui,
                &hang.evidence.join(" "),
                false,
                hang,
                cx,
            ));
        }
        if let Some(thread) = clicked {
            go_to(thread, session, cx);
        }
        if report.kernels().count() == 1 {
            ui.label(RichText::new(report.headline()).weak());
        }
        kernels(ui, session, report, false, cx);
        line(ui, |ui| {
            if let Some(root) = hang.root.filter(|_| !hang.waits.is_empty()) {
                if ui.link("Show who waits for whom").clicked() {
                    go_to(root, session, cx);
                    cx.push(Action::Show(Panel::Waits));
                }
                ui.add_space(GAP);
            }
            if is_stuck {
                evidence_toggle(ui, shows_evidence);
                ui.add_space(GAP);
            }
            offer_samples(ui, session, hang, cx);
        });
    };
    let copy = |ui: &mut Ui| buttons(ui, || report.to_string());
    widgets::banner_around(ui, severity(hang), "", body, copy)
}

fn offer_samples(ui: &mut Ui, session: &Session, hang: &Hang, cx: &Cx) {
    if session.can_resume() && hang.wants_sample() && !cx.sessions.is_sampling(session.id) {
        let link = ui.link("See what moves");
        let hint = "Lets the program run on for a moment, twice, and compares the warps' registers";
        if link.on_hover_text(hint).clicked() {
            cx.push(Command::TakeSamples(session.id));
        }
    }
}

/// Where the threads of each kernel of each stopped session are.
pub fn positions(ui: &mut Ui, all: &[(&Session, &Report)], cx: &Cx) -> Option<Click> {
    let title = match all {
        [(session, report)] if cx.sessions.all().len() > 1 => {
            format!("{}: {}", session.plan.name, report.headline())
        }
        [(_, report)] => report.headline(),
        _ => format!("{} processes are stopped with work on the GPU", all.len()),
    };
    let body = |ui: &mut Ui| {
        let list = |ui: &mut Ui| {
            for &(session, report) in all {
                kernels(ui, session, report, all.len() > 1, cx);
                match &report.hang {
                    Some(own) if has_news(own) => {
                        _ = links::paragraph(ui, &own.headline(), false, own, cx)
                    }
                    Some(own) if all.len() == 1 => offer_samples(ui, session, own, cx),
                    _ => {}
                }
            }
        };
        egui::ScrollArea::vertical()
            .id_salt("positions")
            .min_scrolled_height(120.0)
            .max_height(120.0)
            .show(ui, list);
    };
    let mut groups = all.iter().flat_map(|(_, report)| &report.groups);
    let severity = match groups.any(|group| group.activity == Activity::Spinning) {
        true => Severity::Warning,
        false => Severity::Info,
    };
    let text = || {
        all.iter()
            .map(|(session, report)| format!("{}: {report}", session.plan.name))
            .collect()
    };
    widgets::banner_around(ui, severity, &title, body, |ui| buttons(ui, text))
}

fn kernels(ui: &mut Ui, session: &Session, report: &Report, is_one_of_many: bool, cx: &Cx) {
    let positions = report.positions();
    for (groups, (kernel, position)) in report.kernels().zip(&positions) {
        line(ui, |ui| {
            if is_one_of_many {
                ui.label(theme::strong(&session.plan.name));
            }
            let name = RichText::new(shorten_name(kernel)).color(palette(ui).gpu);
            ui.label(name).on_hover_text(*kernel);
            match &report.finding {
                Some(finding) => drop(ui.label(finding.headline())),
                None if is_one_of_many || positions.len() > 1 => drop(ui.label(position)),
                None => {}
            }
            let own = |it: &GpuThread| it.kernel == groups[0].first.kernel;
            let root = report.hang.as_ref().and_then(|it| it.root).filter(own);
            let culprit = report.finding.as_ref().and_then(Finding::thread);
            let first = culprit.or(root).unwrap_or(groups[0].first);
            // Unlike a link, a button moves to the next row whole.
            let text = RichText::new(format!("Go to {first}")).color(palette(ui).accent);
            let button = egui::Button::new(text).frame(false).small();
            if ui
                .add(button.wrap_mode(egui::TextWrapMode::Extend))
                .clicked()
            {
                go_to(first, session, cx);
            }
        });
    }
}
