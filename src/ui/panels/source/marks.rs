//! What the sessions have to show on the lines of one file.

use std::collections::HashMap;
use std::path::Path;

use egui::Response;

use super::tabs::Tab;
use crate::engine::{Host, Kind, Session, Sessions};
use crate::model::{Binding, Breakpoint, BreakpointId, BreakpointStatus, View};
use crate::ui::action::Action;
use crate::ui::feature::{Cx, LineNote};
use crate::ui::past::Past;
use crate::ui::widgets::{Arrow, InlineValue, LineMarks, Marker, Severity};

#[derive(Default)]
pub struct Marks<'a> {
    /// The selected frame's, if that is in this file.
    pub frame_line: Option<u32>,
    arrows: HashMap<u32, Arrow>,
    /// The status is `None` unless a program runs.
    breakpoints: HashMap<u32, (&'a Breakpoint, Option<BreakpointStatus>)>,
    problems: HashMap<u32, (Severity, String)>,
    counts: HashMap<u32, LineNote>,
    recomputed: HashMap<u32, Vec<String>>,
}

/// The breakpoints in a file, with their lines.
pub fn breakpoints_in<'a>(
    tab: &Tab,
    sessions: &'a Sessions,
) -> impl Iterator<Item = (u32, BreakpointId, &'a Breakpoint)> {
    let host = debuggers_host(sessions);
    let all = sessions.breakpoints().all().iter();
    all.filter_map(move |(id, breakpoint)| {
        let place = breakpoint.line()?;
        let is_here = tab.is_named(&place.file, &host, &sessions.sources);
        is_here.then_some((place.line, *id, breakpoint))
    })
}

impl<'a> Marks<'a> {
    pub fn gather(tab: &Tab, cx: &Cx<'a>) -> Self {
        let mut marks = Self::default();
        let host: Host = debuggers_host(cx.sessions);
        let is_here = |path: &Path| tab.is_named(path, &host, &cx.sessions.sources);

        let running = cx
            .session()
            .filter(|it| it.is_live() && it.kind() != Some(Kind::Dump));
        for (line, id, breakpoint) in breakpoints_in(tab, cx.sessions) {
            let status = running.map(|it| it.breakpoint_status(id).unwrap_or_default());
            marks.breakpoints.insert(line, (breakpoint, status));
        }
        if let Some(session) = cx.session()
            && let Some(view) = session.last_view()
        {
            let line_of = |level| Some(view.line_of(level).filter(|it| is_here(&it.file))?.line);
            marks.frame_line = line_of(view.selected);
            for level in [view.selected, 0] {
                let arrow = session
                    .view()
                    .map_or(Arrow::Stepping, |view| arrow(view, level));
                marks
                    .arrows
                    .extend(line_of(level).map(|line| (line, arrow)));
            }
        }
        for note in cx
            .line_notes()
            .into_iter()
            .filter(|note| is_here(&note.line.file))
        {
            marks.add(note);
        }
        if let Some(past) = cx.past {
            marks.add_past(past, is_here);
        }
        marks
    }

    /// The values and the counts of the stop make way: they are not true of the past.
    fn add_past(&mut self, past: &Past, is_here: impl Fn(&Path) -> bool) {
        self.frame_line = None;
        self.counts.clear();
        for (line, text) in past.transfers.iter().filter(|it| is_here(&it.0.file)) {
            self.recomputed
                .entry(line.line)
                .or_default()
                .push(text.clone());
        }
        if let Some(line) = past
            .instruction()
            .source
            .as_ref()
            .filter(|it| is_here(&it.file))
        {
            self.arrows.insert(line.line, Arrow::Past);
            let turn = past
                .history
                .step(past.step)
                .turn
                .map(|turn| format!("turn {turn}"));
            self.recomputed
                .entry(line.line)
                .or_default()
                .splice(..0, turn);
        }
    }

    /// Of several problems on a line, the first of the worst is shown.
    fn add(&mut self, note: LineNote) {
        let line = note.line.line;
        match note.severity {
            None => drop(self.counts.insert(line, note)),
            Some(severity) => {
                if self
                    .problems
                    .get(&line)
                    .is_none_or(|(known, _)| *known < severity)
                {
                    self.problems.insert(line, (severity, note.text));
                }
            }
        }
    }

    pub fn on(&self, line: u32, values: Vec<InlineValue>) -> LineMarks {
        let marker = |(breakpoint, status): &(&Breakpoint, Option<BreakpointStatus>)| {
            Marker::of(breakpoint, status.as_ref().map(|status| &status.binding))
        };
        LineMarks {
            breakpoint: self.breakpoints.get(&line).map(marker),
            arrow: self.arrows.get(&line).copied(),
            values,
            recomputed: self.recomputed.get(&line).cloned().unwrap_or_default(),
            problem: self.problems.get(&line).cloned(),
            note: self.counts.get(&line).map(|note| note.text.clone()),
            has_fault: self.counts.get(&line).is_some_and(|note| note.has_fault),
        }
    }

    pub fn note_action(&self, line: u32) -> Option<&Action> {
        self.counts.get(&line)?.on_click.as_ref()
    }

    /// Gives a line's margin its tooltip.
    pub fn explain(&self, line: u32, gutter: &Response) {
        let mut lines = Vec::new();
        if let Some((breakpoint, status)) = self.breakpoints.get(&line) {
            lines.push(standing(line, breakpoint, status.as_ref()));
            lines.extend(breakpoint.condition.iter().map(|it| format!("When {it}")));
            lines.extend(breakpoint.from_hit.map(|hit| format!("From hit {hit} on")));
            lines.extend(
                breakpoint
                    .log_message
                    .iter()
                    .map(|it| format!("Logs \"{it}\"")),
            );
        }
        lines.extend(self.problems.get(&line).map(|(_, text)| text.clone()));
        if !lines.is_empty() {
            gutter.clone().on_hover_text(lines.join("\n"));
        }
    }
}

fn arrow(view: &View, level: u32) -> Arrow {
    // A failed assert faults inside a library, and the user's line is the one to blame.
    let is_innermost_source = (0..level).all(|inner| view.line_of(inner).is_none());
    match level {
        _ if view.fault.is_some() && is_innermost_source => Arrow::Fault,
        _ if view.fault_in(level).is_some() => Arrow::Fault,
        0 => Arrow::Current,
        _ => Arrow::Caller,
    }
}

fn standing(line: u32, breakpoint: &Breakpoint, status: Option<&BreakpointStatus>) -> String {
    let status = match status {
        _ if !breakpoint.enabled => return "Disabled breakpoint".into(),
        None => return "Breakpoint".into(),
        Some(status) => status,
    };
    match &status.binding {
        Binding::Pending => {
            "Pending: its code is not loaded. A kernel's loads at its first launch.".into()
        }
        Binding::Refused(cause) => format!("Refused: {cause}"),
        Binding::Bound { line: Some(bound) } if *bound != line => {
            format!(
                "Bound to line {bound}, the next with code. Hits: {}",
                status.hits
            )
        }
        Binding::Bound { .. } => format!("Bound. Hits: {}", status.hits),
    }
}

/// The machine that the active debugger's paths are on.
pub fn debuggers_host(sessions: &Sessions) -> Host {
    let info = sessions.active().and_then(Session::info);
    info.map_or_else(Host::local, |info| info.host.clone())
}
