//! Every session in one table: where its host thread and its kernels stand.

use std::cmp::Reverse;
use std::collections::HashMap;

use egui::{Color32, Id, Ui};

use crate::engine::grid::GridReader;
use crate::engine::{self, Kind, Phase, Session, SessionAction, SessionId};
use crate::model::{Ending, Kernel, LineGroup, Target};
use crate::text::{counted, shorten_name, thousands};
use crate::ui::command::Command;
use crate::ui::feature::Cx;
use crate::ui::theme::{Palette, palette};
use crate::ui::widgets::table::{Cell, Column, Group, Rows, Table};
use crate::ui::widgets::{self, Icon};

/// Of the functions or the lines in one cell.
const NAMES_SHOWN: usize = 4;

/// One cell's text. `key` is what ranks are compared by, once it is known.
#[derive(Default)]
struct Position {
    text: String,
    key: Option<String>,
}

#[derive(Default)]
pub struct RanksPanel {
    /// Where each rank's GPU threads are.
    grids: HashMap<SessionId, GridReader>,
    table: Table,
}

impl RanksPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        let sessions = cx.sessions.all();
        if sessions.is_empty() {
            let text = "Attach to several processes, such as the ranks of a job, to see where each one stands.";
            return widgets::empty_state(ui, Icon::Layers, text);
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        widgets::toolbar(ui, |ui| buttons(ui, cx));
        self.grids.retain(|id, _| cx.sessions.get(*id).is_some());
        let kernels = |it: &Session| kernel_position(it, self.grids.entry(it.id).or_default());
        let mut ranks = Ranks {
            positions: [
                sessions.iter().map(host_position).collect(),
                sessions.iter().map(kernels).collect(),
            ],
            palette: palette(ui),
            cx,
        };
        let all = vec![Group::of(0..sessions.len())];
        for (row, response) in self.table.show(ui, cx, "ranks", &mut ranks, all) {
            if response.clicked() {
                cx.push(engine::Command::Activate(sessions[row].id));
            }
        }
    }
}

struct Ranks<'a> {
    /// Of each rank's host thread, and of its kernels.
    positions: [Vec<Position>; 2],
    palette: &'static Palette,
    cx: &'a Cx<'a>,
}

impl Rows for Ranks<'_> {
    const LINES: usize = 2;

    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Process", 160.0).up_to(240.0),
            Column::new("State", 84.0).up_to(150.0),
            Column::new("Host thread", 170.0).wide(),
            Column::new("Kernels", 180.0).wide(),
        ]
    }

    fn cell(&self, row: usize, column: usize) -> Cell {
        let (p, session) = (self.palette, &self.cx.sessions.all()[row]);
        let (icon, color, state) = state(session, p);
        match column {
            0 => Cell::new(&session.plan.name)
                .color(p.strong)
                .icon(icon, color),
            1 => Cell::new(state).color(if color == p.error { color } else { p.dim }),
            _ => {
                let all = &self.positions[column - 2];
                Cell {
                    badge: stands_apart(row, all).then_some(("unlike most", p.warning)),
                    ..Cell::new(&all[row].text)
                }
            }
        }
    }

    fn label(&self, row: usize) -> String {
        let marked = [0, 1, 2, 3].map(|column| match self.cell(row, column) {
            Cell {
                text,
                badge: Some((mark, _)),
                ..
            } => format!("{text} ({mark})"),
            Cell { text, .. } => text,
        });
        marked.join(" | ")
    }

    fn is_selected(&self, row: usize) -> bool {
        self.cx
            .session()
            .is_some_and(|it| it.id == self.cx.sessions.all()[row].id)
    }

    fn id(&self, row: usize) -> Id {
        Id::unique(self.cx.sessions.all()[row].id)
    }

    fn menu(&mut self, ui: &mut Ui, row: usize) {
        let (cx, session) = (self.cx, &self.cx.sessions.all()[row]);
        if is_attached(session) && ui.button("Detach").clicked() {
            cx.push(engine::Command::SessionOf(session.id, SessionAction::End));
        }
        if !session.is_live() && ui.button("Remove").clicked() {
            cx.push(engine::Command::Dismiss(session.id));
        }
    }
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

fn state(session: &Session, p: &Palette) -> (Icon, Color32, String) {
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

impl Position {
    /// A place is shown only while it is true: never that of an earlier stop.
    fn unknown(session: &Session, error: Option<&str>) -> Self {
        let pending = session.view().map(|_| "…");
        Self {
            text: error.or(pending).unwrap_or_default().to_owned(),
            key: None,
        }
    }
}

fn host_position(session: &Session) -> Position {
    if session.kind() == Some(Kind::Dump) {
        return Position::default();
    }
    let fetched = session.main_thread();
    let Some(view) = fetched.fresh() else {
        return Position::unknown(session, fetched.fresh_error());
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
    Position {
        text: callee.map_or(place.clone(), |callee| format!("{place}, calling {callee}")),
        // A thread that polls is in another helper at every look, so only a line is compared.
        key: view.line().map(|_| place),
    }
}

fn kernel_position(session: &Session, grid: &mut GridReader) -> Position {
    if session.info().is_some_and(|info| !info.sees_gpu) {
        return Position::default();
    }
    grid.advance(session);
    grid.refine(session);
    if !grid.is_fresh() {
        return Position::unknown(session, grid.error());
    }
    let kernels = Vec::from_iter(grid.state().launches.iter().map(|launch| &launch.kernel));
    let describe = |kernel: &&Kernel| {
        let groups = grid.positions().groups.iter();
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
    Position {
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
fn stands_apart(index: usize, all: &[Position]) -> bool {
    let keys = || all.iter().filter_map(|position| position.key.as_ref());
    let is_usual = |key: &String| 2 * keys().filter(|other| *other == key).count() > keys().count();
    all[index]
        .key
        .as_ref()
        .is_some_and(|own| !is_usual(own) && keys().any(is_usual))
}
