//! Every session in one table: where its host thread and its kernels stand.

use std::cmp::Reverse;
use std::collections::HashMap;

use egui::{Align, Color32, RichText, ScrollArea, Ui};

use crate::diagnosis::{counted, shorten_name};
use crate::engine::grid::Survey;
use crate::engine::{self, Kind, Phase, Session, SessionAction, SessionId};
use crate::model::{Ending, Kernel, LineGroup, Target};
use crate::text::thousands;
use crate::ui::command::Command;
use crate::ui::feature::Cx;
use crate::ui::theme::{self, GAP, ICON_SIZE, palette};
use crate::ui::widgets::cells::{cell, text_cell};
use crate::ui::widgets::{self, Icon, Row};

/// Each column's title, and its share of the width.
type Columns = &'static [(&'static str, f32)];
const ONE_LINE: Columns = &[
    ("Process", 0.2),
    ("State", 0.15),
    ("Host thread", 0.3),
    ("Kernels", 0.35),
];
/// A narrower panel gives each rank two lines.
const TWO_LINES: Columns = &[
    ("Process and state", 0.33),
    ("Host thread and kernels", 0.67),
];
const ONE_LINE_WIDTH: f32 = 1000.0;
/// Of the functions or the lines in one cell.
const NAMES_SHOWN: usize = 4;

/// One cell's text. `key` is what ranks are compared by, once it is known.
#[derive(Default)]
struct Standing {
    text: String,
    key: Option<String>,
}

pub fn show(surveys: &mut HashMap<SessionId, Survey>, ui: &mut Ui, cx: &Cx) {
    let sessions = cx.sessions.all();
    if sessions.is_empty() {
        let text = "Attach to several processes, such as the ranks of a job, to see where each one stands.";
        return widgets::empty_state(ui, Icon::Layers, text);
    }
    widgets::toolbar(ui, |ui| buttons(ui, cx));
    let columns = if ui.available_width() < ONE_LINE_WIDTH {
        TWO_LINES
    } else {
        ONE_LINE
    };
    let room = ui.available_width() - ICON_SIZE - (columns.len() + 2) as f32 * GAP;
    let widths = Vec::from_iter(columns.iter().map(|(_, share)| share * room));
    ui.spacing_mut().item_spacing.y = 0.0;
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = GAP;
        ui.add_space(ICON_SIZE + 2.0 * GAP);
        for ((title, _), &width) in columns.iter().zip(&widths) {
            cell(ui, width, Align::Min, |ui| {
                widgets::section_header(ui, title)
            });
        }
    });
    let hosts = Vec::from_iter(sessions.iter().map(host_standing));
    surveys.retain(|id, _| cx.sessions.get(*id).is_some());
    let kernels = sessions
        .iter()
        .map(|it| kernel_standing(it, surveys.entry(it.id).or_default()));
    let kernels = Vec::from_iter(kernels);
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        for (index, session) in sessions.iter().enumerate() {
            let places =
                [&hosts, &kernels].map(|all| (all[index].text.as_str(), stands_apart(index, all)));
            row(ui, session, places, &widths, cx);
        }
    });
}

fn buttons(ui: &mut Ui, cx: &Cx) {
    let sessions = cx.sessions.all();
    let mut button = |icon, label, applies: fn(&Session) -> bool| {
        let button = |ui: &mut Ui| widgets::text_button(ui, icon, label);
        ui.add_enabled(sessions.iter().any(applies), button)
            .clicked()
    };
    if button(Icon::Pause, "Pause all", |session| {
        *session.phase() == Phase::Running
    }) {
        cx.push(Command::PauseAll);
    }
    if button(Icon::Play, "Continue all", Session::can_resume) {
        cx.push(Command::ContinueAll);
    }
    if button(Icon::Unplug, "Detach all", is_attached) {
        for session in sessions.iter().filter(|session| is_attached(session)) {
            cx.push(engine::Command::SessionOf(session.id, SessionAction::End));
        }
    }
    if button(Icon::Plus, "Attach to more", |_| true) {
        cx.push(Command::Attach);
    }
}

fn is_attached(session: &Session) -> bool {
    session.is_live() && matches!(session.plan.target, Target::Attach(_))
}

fn row(ui: &mut Ui, session: &Session, places: [(&str, bool); 2], widths: &[f32], cx: &Cx) {
    let p = palette(ui);
    let (icon, color, state) = state(session, ui);
    let name = &session.plan.name;
    let marked = places
        .map(|(text, is_apart)| format!("{text}{}", if is_apart { " (unlike most)" } else { "" }));
    let label = format!("{name} | {state} | {}", marked.join(" | "));
    let has_failed = matches!(session.phase(), Phase::Ended(Ending::Failed(_)));

    let name_cell = |ui: &mut Ui| {
        widgets::icon(ui, icon, color);
        text_cell(ui, widths[0], Align::Min, theme::strong(name));
    };
    let state_cell = |ui: &mut Ui, width| match has_failed {
        true => text_cell(
            ui,
            f32::INFINITY,
            Align::Min,
            RichText::new(&state).color(color),
        ),
        false => text_cell(ui, width, Align::Min, RichText::new(&state).color(p.dim)),
    };
    let place_cell = |ui: &mut Ui, width, (symbol, tint), (text, is_apart): (&str, bool)| {
        cell(ui, width, Align::Min, |ui| {
            if !text.is_empty() {
                widgets::icon(ui, symbol, tint);
            }
            if is_apart {
                widgets::badge(ui, "unlike most", p.warning);
            }
            ui.label(text);
        });
    };
    let is_active = cx.session().is_some_and(|active| active.id == session.id);
    let mut line = |label: &str, content: &dyn Fn(&mut Ui)| {
        let row = Row::new(label).selected(is_active).show_with(ui, |ui| {
            ui.spacing_mut().item_spacing.x = GAP;
            content(ui);
        });
        row.response
    };
    let (host, gpu) = ((Icon::Cpu, p.host), (Icon::Gpu, p.gpu));
    let response = match *widths {
        [left, right] => {
            let first = line(&label, &|ui| {
                name_cell(ui);
                place_cell(ui, right, host, places[0]);
            });
            first
                | line(&format!("Kernels of {name}"), &|ui| {
                    ui.add_space(ICON_SIZE + GAP);
                    state_cell(ui, left);
                    place_cell(ui, right, gpu, places[1]);
                })
        }
        _ => line(&label, &|ui| {
            name_cell(ui);
            state_cell(ui, widths[1]);
            place_cell(ui, widths[2], host, places[0]);
            place_cell(ui, widths[3], gpu, places[1]);
        }),
    };
    if response.clicked() {
        cx.push(engine::Command::Activate(session.id));
    }
    response.context_menu(|ui| {
        if is_attached(session) && ui.button("Detach").clicked() {
            cx.push(engine::Command::SessionOf(session.id, SessionAction::End));
        }
        if !session.is_live() && ui.button("Remove").clicked() {
            cx.push(engine::Command::Dismiss(session.id));
        }
        if ui.button("Copy").clicked() {
            ui.ctx().copy_text(label.clone());
        }
    });
}

fn state(session: &Session, ui: &Ui) -> (Icon, Color32, String) {
    let p = palette(ui);
    match (session.phase(), session.reason()) {
        (Phase::Ended(Ending::Failed(cause)), _) => {
            (Icon::CircleX, p.error, cause.replace('\n', " "))
        }
        (Phase::Ended(ending), _) => (Icon::Circle, p.faint, ending.to_string()),
        (Phase::Starting(step), _) => (Icon::Hourglass, p.dim, format!("{step}…")),
        (Phase::Ending, _) => (Icon::Hourglass, p.dim, "Ending…".to_owned()),
        (_, Some(reason)) if reason.is_failure() => {
            (Icon::TriangleAlert, p.error, reason.to_string())
        }
        (_, Some(reason)) => (Icon::Pause, p.current, format!("Stopped: {reason}")),
        (_, None) => (Icon::Play, p.success, "Running".to_owned()),
    }
}

impl Standing {
    /// A place is shown only while it is true: never that of an earlier stop.
    fn unknown(session: &Session, error: Option<&str>) -> Self {
        let pending = session.view().map(|_| "…");
        Self {
            text: error.or(pending).unwrap_or_default().to_owned(),
            key: None,
        }
    }
}

fn host_standing(session: &Session) -> Standing {
    if session.kind() == Some(Kind::Dump) {
        return Standing::default();
    }
    let fetched = session.main_thread();
    let Some(view) = fetched.fresh() else {
        return Standing::unknown(session, fetched.fresh_error());
    };
    let name = |level: usize| {
        view.frames
            .get(level)?
            .function
            .as_deref()
            .map(shorten_name)
    };
    let own = view.selected as usize;
    let place = match (name(own), view.line()) {
        (Some(function), Some(line)) => format!("{line} in {function}"),
        // Without source, as in a Python job: the innermost functions that have a name.
        _ => {
            let named = Vec::from_iter((0..view.frames.len()).filter_map(name).take(NAMES_SHOWN));
            if named.is_empty() {
                "in code without symbols".to_owned()
            } else {
                format!("in {}", named.join(" < "))
            }
        }
    };
    let callee = own.checked_sub(1).and_then(name);
    Standing {
        text: callee.map_or(place.clone(), |callee| format!("{place}, calling {callee}")),
        // A thread that polls is in another helper at every look, so only a line is compared.
        key: view.line().map(|_| place),
    }
}

fn kernel_standing(session: &Session, survey: &mut Survey) -> Standing {
    if session.info().is_some_and(|info| !info.sees_gpu) {
        return Standing::default();
    }
    survey.advance(session);
    survey.refine(session);
    if !survey.is_fresh() {
        return Standing::unknown(session, survey.error());
    }
    let kernels = Vec::from_iter(survey.state().launches.iter().map(|launch| &launch.kernel));
    let describe = |kernel: &&Kernel| {
        let groups = survey.positions().groups.iter();
        let mut groups = Vec::from_iter(groups.filter(|group| group.first.kernel == kernel.id));
        groups.sort_by_key(|group| Reverse(group.threads));
        let mut places = Vec::from_iter(groups.iter().take(NAMES_SHOWN).map(|group| place(group)));
        match groups.len().checked_sub(NAMES_SHOWN) {
            Some(more @ 1..) => places.push(counted(more as u64, "more place")),
            _ if groups.is_empty() => places.push(kernel.status.to_lowercase()),
            _ => {}
        }
        format!("{}: {}", shorten_name(&kernel.name), places.join(", "))
    };
    Standing {
        text: match kernels.is_empty() {
            true => "no kernel".to_owned(),
            false => Vec::from_iter(kernels.iter().map(describe)).join("; "),
        },
        // Busy threads are on other lines at every look, so only the kernels' names are compared.
        key: Some(
            Vec::from_iter(kernels.iter().map(|kernel| shorten_name(&kernel.name))).join(";"),
        ),
    }
}

fn place(group: &LineGroup) -> String {
    let count = thousands(group.threads);
    let barrier = if group.at_barrier { " (barrier)" } else { "" };
    match (&group.line, &group.inside, group.pc) {
        (Some(line), _, _) => format!("{count} at {line}{barrier}"),
        (None, Some(function), _) => format!("{count} in {function}{barrier}"),
        (None, None, pc) => format!("{count} at {:#x}{barrier}", pc.unwrap_or(0)),
    }
}

/// Whether more than half of the ranks agree on a place, and this one is elsewhere.
fn stands_apart(index: usize, all: &[Standing]) -> bool {
    let keys = || all.iter().filter_map(|standing| standing.key.as_ref());
    let is_usual = |key: &String| 2 * keys().filter(|other| *other == key).count() > keys().count();
    all[index]
        .key
        .as_ref()
        .is_some_and(|own| !is_usual(own) && keys().any(is_usual))
}
