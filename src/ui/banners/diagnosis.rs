//! The banner that explains a stop: a fault, or a failed call.

use egui::{RichText, Ui};

use super::parts::dismissed;
use super::{links, recorded};
use crate::diagnosis::{Culprit, Finding, Report};
use crate::engine::{Command, Kind, Session, SessionAction};
use crate::model::{Focus, FocusTarget, GpuThread};
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::theme::{self, GAP, GAP_SMALL, palette};
use crate::ui::widgets::{self, Icon, Severity};

/// The rest are in the copied report.
const MOST_LISTED: usize = 6;

pub enum Click {
    Dismiss,
    Sanitize,
}

/// With a reason, the evidence waits behind `shows_evidence`. Without, it is all there is to say.
pub fn finding(
    ui: &mut Ui,
    report: &Report,
    finding: &Finding,
    shows_evidence: &mut bool,
    session: &Session,
    cx: &Cx,
) -> Option<Click> {
    let mut wants_sanitizer = false;
    let body = |ui: &mut Ui| {
        let (sentence, headline) = (finding.sentence(), finding.headline());
        let mut clicked = links::paragraph(ui, &sentence, true, finding, cx);
        let [answer, rest] = recorded::paragraphs(report);
        if let Some(answer) = &answer {
            links::paragraph(ui, answer, true, finding, cx);
        }
        if let Some(rest) = &rest {
            links::paragraph(ui, rest, false, finding, cx);
        }
        if headline != sentence {
            clicked = clicked.or(links::paragraph(ui, &headline, false, finding, cx));
        }
        if let Some(thread) = clicked {
            go_to(thread, session, cx);
        }
        if let Some(reason) = finding.reason() {
            line(ui, |ui| {
                if let Some((thread, step)) = reason.origin {
                    if ui.link("Show how it came to this").clicked() {
                        cx.push(Action::ShowHistory(thread, Some(step)));
                    }
                    ui.add_space(GAP);
                }
                if answer.is_some() {
                    recorded::panel_links(ui, cx);
                }
                evidence_toggle(ui, shows_evidence);
            });
        } else if answer.is_some() {
            line(ui, |ui| recorded::panel_links(ui, cx));
        }
        if finding.reason().is_none() || *shows_evidence {
            evidence(ui, finding, session, cx);
        }
        // A dump or an attached process does not say how to run the program again.
        if finding.needs_sanitizer() && session.kind() == Some(Kind::Launched) {
            ui.add_space(GAP_SMALL);
            wants_sanitizer = ui.button("Run under memcheck").clicked();
        }
    };
    let copy = |ui: &mut Ui| buttons(ui, || report.to_string());
    let click = widgets::banner_around(ui, Severity::Error, "", body, copy);
    click.or(wants_sanitizer.then_some(Click::Sanitize))
}

fn evidence(ui: &mut Ui, finding: &Finding, session: &Session, cx: &Cx) {
    chain(ui, finding, cx);
    let instruction = finding.instruction.as_ref();
    if let Some(instruction) = instruction.filter(|_| !finding.cause.stops_at_once()) {
        line(ui, |ui| {
            ui.label(RichText::new(instruction).font(theme::mono_font()));
            if let Some(exception) = &finding.exception {
                ui.weak(exception);
            }
        });
    }
    let drift = drift(finding, session);
    let reasons = finding.reasons.iter().map(String::as_str);
    let words = Vec::from_iter(reasons.chain(finding.advice()).chain(drift.as_deref()));
    if let Some(thread) = links::paragraph(ui, &words.join(" "), false, finding, cx) {
        go_to(thread, session, cx);
    }
    if finding.culprits.len() > 1 {
        threads(ui, "Threads:", &finding.culprits, session, cx);
    }
    if !finding.suspects.is_empty() {
        threads(ui, "Suspects, not proven:", &finding.suspects, session, cx);
    }
}

/// The source shows the faulting line, and the variables are those of where the warp stands.
fn drift(finding: &Finding, session: &Session) -> Option<String> {
    let view = session
        .view()
        .filter(|view| view.fault.is_some() && !finding.cause.stops_at_once())?;
    let stands = view.frames.first()?.source.as_ref();
    let stands =
        stands.filter(|&stands| Some(stands.line) != view.line_of(0).map(|line| line.line))?;
    Some(format!(
        "Variables are as at {stands}, where the warp stopped: a register may have been reused by then."
    ))
}

pub fn buttons(ui: &mut Ui, report: impl FnOnce() -> String) -> Option<Click> {
    ui.spacing_mut().item_spacing.x = 0.0;
    let is_dismissed = dismissed(ui, "diagnosis");
    if widgets::icon_button(ui, Icon::Copy, "Copy report").clicked() {
        ui.copy_text(report());
    }
    ui.spacing_mut().item_spacing.x = GAP;
    is_dismissed.then_some(Click::Dismiss)
}

pub fn line(ui: &mut Ui, content: impl FnOnce(&mut Ui)) {
    ui.scope(|ui| {
        ui.spacing_mut().interact_size.y = 16.0;
        ui.horizontal_wrapped(content);
    });
}

/// Each call leads to its line, and has its whole name on hover.
fn chain(ui: &mut Ui, finding: &Finding, cx: &Cx) {
    let calls = finding.calls();
    line(ui, |ui| {
        for (index, (text, frame)) in calls.iter().take(MOST_LISTED).enumerate() {
            if index > 0 {
                widgets::icon(ui, Icon::ChevronLeft, palette(ui).dim);
            }
            let response = match frame.source {
                Some(_) => ui.link(text),
                None => ui.label(format!("in {text}")),
            };
            let whole = frame.function.as_deref().unwrap_or_default();
            if let Some(source) = frame.source.clone().filter(|_| response.clicked()) {
                cx.push(Action::OpenSource(source));
            }
            response.on_hover_text(whole);
        }
        if calls.len() > MOST_LISTED {
            ui.weak(format!("and {} more", calls.len() - MOST_LISTED));
        }
    });
}

fn threads(ui: &mut Ui, title: &str, threads: &[Culprit], session: &Session, cx: &Cx) {
    line(ui, |ui| {
        ui.label(title);
        for culprit in threads.iter().take(MOST_LISTED) {
            let text = match culprit.thread.block == threads[0].thread.block {
                true => culprit.thread.thread.to_string(),
                false => culprit.thread.to_string(),
            };
            if ui.link(text).on_hover_text(culprit.to_string()).clicked() {
                go_to(culprit.thread, session, cx);
            }
        }
        if threads.len() > MOST_LISTED {
            ui.weak(format!("and {} more", threads.len() - MOST_LISTED));
        }
    });
}

pub fn go_to(thread: GpuThread, session: &Session, cx: &Cx) {
    cx.push(Command::Activate(session.id));
    let focus = SessionAction::Focus(FocusTarget::Thread(Focus::Gpu(thread)));
    cx.push(Command::SessionOf(session.id, focus));
}

/// While the diagnosis is under way, or after it has failed.
pub fn undiagnosed(ui: &mut Ui, exception: &str, error: Option<&String>) -> Option<Click> {
    let detail = match error {
        Some(error) => format!("It could not be examined: {error}"),
        None => "Finding the thread that raised it…".to_owned(),
    };
    let close = |ui: &mut Ui| dismissed(ui, "diagnosis").then_some(Click::Dismiss);
    widgets::banner_with(ui, Severity::Error, exception, &detail, close)
}

pub fn api_error(
    ui: &mut Ui,
    message: &str,
    reason: Option<&str>,
    session: &Session,
) -> Option<Click> {
    let message = crate::diagnosis::api_error(message).unwrap_or(message);
    let place = session.view().and_then(|view| view.line());
    let title = place.map_or_else(
        || "A CUDA call failed".to_owned(),
        |line| format!("A CUDA call failed at {line}"),
    );
    let detail = reason.map_or_else(
        || message.to_owned(),
        |reason| format!("{reason}\n{message}"),
    );
    let report = || format!("{title}\n{detail}\n");
    widgets::banner_with(ui, Severity::Error, &title, &detail, |ui| {
        buttons(ui, report)
    })
}

pub fn evidence_toggle(ui: &mut Ui, shows_evidence: &mut bool) {
    let toggle = if *shows_evidence {
        "Hide the evidence"
    } else {
        "Show the evidence"
    };
    *shows_evidence ^= ui.link(toggle).clicked();
}
