//! The line at the bottom: the session's state, and what it runs on.

use std::path::Path;
use std::time::Duration;

use egui::{Align, Label, Layout, RichText, Ui};

use crate::engine::{Kind, Phase, Session, Sessions};
use crate::model::{Ending, Machine, Target};
use crate::text::file_name;
use crate::ui::feature::Cx;
use crate::ui::theme;
use crate::ui::widgets::{self, Icon};

pub fn phase_text(session: &Session) -> String {
    match (session.phase(), session.reason()) {
        (Phase::Starting(step), _) => format!("{step}…"),
        (Phase::Stopped, Some(reason)) if session.kind() == Some(Kind::Dump) => {
            format!("Core dump: {reason}")
        }
        (Phase::Stopped, Some(reason)) => format!("Stopped: {reason}"),
        (Phase::Running | Phase::Stopped, _) => "Running".into(),
        (Phase::Ending, _) => "Ending…".into(),
        (Phase::Ended(Ending::Failed(_)), _) => "Failed".into(),
        (Phase::Ended(ending), _) => ending.to_string(),
    }
}

pub fn window_title(sessions: &Sessions) -> String {
    let session = sessions.active();
    let folder = sessions
        .sources
        .folder()
        .and_then(|folder| folder.file_name());
    let parts = [
        session
            .and_then(|it| it.last_view()?.line())
            .map(ToString::to_string),
        session
            .map(|it| it.plan.name.clone())
            .or(folder.map(|it| it.display().to_string())),
        Some("Warpscope".to_owned()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" - ")
}

pub fn show(ui: &mut Ui, cx: &Cx) {
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        if let Some(session) = cx.session() {
            equipment(ui, session);
        }
        if let Some((label, None)) = cx.engine.launcher.tasks.latest() {
            let text = format!("Running {label}…");
            widgets::icon_label(ui, Icon::Hammer, theme::palette(ui).accent, text);
        }
        remote_badge(ui, cx);
        python_progress(ui, cx);
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
            match cx.session() {
                Some(session) => state(ui, session),
                None => drop(ui.colored_label(theme::palette(ui).dim, "Ready")),
            }
        });
    });
}

/// Says where a program runs. A session names its debugger's machine itself.
fn remote_badge(ui: &mut Ui, cx: &Cx) {
    let (text, meaning) = match cx.session().map(|session| &session.plan.target) {
        Some(Target::Server(server)) => (
            format!("server on {}", server.host),
            "The program runs there, under cuda-gdbserver.",
        ),
        None if cx.sessions.machine != Machine::Local => (
            format!("ssh {}", cx.sessions.machine.label()),
            "The debugger runs there, and programs, dumps and processes are that machine's.",
        ),
        _ => return,
    };
    widgets::badge(ui, &text, theme::palette(ui).accent).on_hover_text(meaning);
}

fn python_progress(ui: &mut Ui, cx: &Cx) {
    if let Some((time, session)) = cx.engine.python.starting_for().zip(cx.session()) {
        let (count, latest) = session.libraries();
        let (seconds, latest) = (time.as_secs(), file_name(Path::new(latest)));
        let text = format!("Python has run for {seconds} s and loaded {count} libraries  {latest}");
        ui.colored_label(theme::palette(ui).dim, text);
        ui.request_repaint_after(Duration::from_secs(1));
    }
}

fn state(ui: &mut Ui, session: &Session) {
    let palette = theme::palette(ui);
    let has_failed = session.reason().is_some_and(|reason| reason.is_failure());
    let (icon, color) = match session.phase() {
        Phase::Starting(_) | Phase::Ending => (Icon::Hourglass, palette.dim),
        Phase::Running => (Icon::Play, palette.success),
        Phase::Stopped if has_failed => (Icon::OctagonAlert, palette.error),
        Phase::Stopped => (Icon::Pause, palette.current),
        Phase::Ended(Ending::Exited(0)) => (Icon::Check, palette.success),
        Phase::Ended(Ending::Stopped | Ending::Detached) => (Icon::Square, palette.dim),
        Phase::Ended(_) => (Icon::X, palette.error),
    };
    widgets::icon(ui, icon, color);
    ui.add(Label::new(phase_text(session)).truncate());
    if let Some(view) = session.view() {
        let line = view
            .line()
            .map(|line| format!("{line}  ·  "))
            .unwrap_or_default();
        let place = RichText::new(format!("{line}{}", view.focus)).color(palette.dim);
        ui.add(Label::new(place).truncate());
    }
}

fn equipment(ui: &mut Ui, session: &Session) {
    let Some(info) = session.info() else { return };
    let palette = theme::palette(ui);
    let gpus = session.gpus().value.unwrap_or_default();
    let device = session
        .last_view()
        .and_then(|view| view.slot)
        .map_or(0, |slot| slot.device);
    let parts = [
        (!info.host.is_local()).then(|| info.host.label()),
        session
            .pid()
            .filter(|_| session.is_live())
            .map(|pid| format!("pid {pid}")),
        gpus.iter()
            .find(|gpu| gpu.id == device)
            .map(|gpu| gpu.name.clone()),
        Some(info.debugger.clone()),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    ui.colored_label(palette.dim, parts.join("  ·  "));
    if !info.sees_gpu {
        widgets::badge(ui, "Host code only: this is not cuda-gdb", palette.warning).on_hover_text(
            "Plain gdb cannot stop in kernels. Help > Check This Machine says how to get cuda-gdb.",
        );
    }
}
