//! The calls to CUDA that led up to the stop, by stream, the latest first.

use std::collections::HashSet;
use std::sync::Arc;

use egui::{RichText, Ui};

use super::empty;
use crate::model::{Call, CallKind, Outcome, Record, RecordedLaunch, Stream, describe_frame};
use crate::text::{counted, demangle, thousands};
use crate::ui::feature::Cx;
use crate::ui::recorded;
use crate::ui::theme::{self, GAP, Palette, palette};
use crate::ui::widgets::table::{Cell, Column, Group, Rows, Table};
use crate::ui::widgets::{self, Icon};

const CONTENTS: &str = "the launches, copies and allocations that led up to the stop";

#[derive(Default)]
pub struct TimelinePanel {
    table: Table,
    search: String,
    /// A call's serial.
    selected: Option<u64>,
    listing: Option<Listing>,
}

/// Made once for each record and search.
struct Listing {
    record: Arc<Record>,
    /// Each stream's or graph's title and calls, and whether it is a graph.
    groups: Vec<(String, Vec<usize>, bool)>,
    unfinished: HashSet<u64>,
    /// The launch that the diagnosis is about, and whether it has faulted.
    diagnosed: Option<(u64, bool)>,
}

struct Calls<'a> {
    listing: &'a Listing,
    selected: Option<u64>,
    palette: &'static Palette,
}

impl Listing {
    fn new(record: Arc<Record>, search: &str, diagnosed: Option<(u64, bool)>) -> Self {
        let address = recorded::address_in(search);
        let around = address
            .and_then(|it| record.holder(it))
            .map(|it| it.base..it.end());
        let is_wanted = |call: &Call| {
            let touches =
                |range: &std::ops::Range<u64>| addresses(call).iter().any(|it| range.contains(it));
            search.is_empty()
                || around.as_ref().is_some_and(touches)
                || recorded::is_found(search, &words(call))
        };
        let (mut keys, mut groups) = (Vec::new(), Vec::<(String, Vec<usize>, bool)>::new());
        for (row, call) in record
            .calls
            .iter()
            .enumerate()
            .rev()
            .filter(|it| is_wanted(it.1))
        {
            let key = call.graph.ok_or(call.stream);
            let at = keys.iter().position(|it| *it == key).unwrap_or_else(|| {
                let title = match key {
                    Ok(graph) => format!("Graph {graph}"),
                    Err(Stream::Default) => "Default stream".to_owned(),
                    Err(Stream::OfThread(thread)) => format!("Default stream of thread {thread}"),
                    Err(Stream::Created(handle)) => format!("Stream {handle:#x}"),
                };
                keys.push(key);
                groups.push((title, Vec::new(), key.is_ok()));
                keys.len() - 1
            });
            groups[at].1.push(row);
        }
        let is_diagnosed =
            |row: &usize| diagnosed.is_some_and(|it| it.0 == record.calls[*row].serial);
        groups.sort_by_cached_key(|it| (it.2, !it.1.iter().any(is_diagnosed)));
        let unfinished = record.unfinished().iter().map(|it| it.serial).collect();
        Self {
            record,
            groups,
            unfinished,
            diagnosed,
        }
    }
}

fn words(call: &Call) -> String {
    let frames = Vec::from_iter(
        call.stack
            .users()
            .iter()
            .filter_map(|it| it.source.as_ref())
            .map(ToString::to_string),
    );
    let symbol = call.launch().map_or("", |it| &it.kernel.symbol);
    format!(
        "{} {} {symbol} {} {}",
        call.title(),
        call.function,
        call.detail(),
        frames.join(" ")
    )
}

fn addresses(call: &Call) -> Vec<u64> {
    match &call.kind {
        CallKind::Launch(launch) => launch.words().map(|it| it.1).collect(),
        CallKind::Allocate { base, .. } | CallKind::Free { base, .. } => vec![*base],
        CallKind::Copy { to, from, .. } => vec![*to, *from],
        CallKind::Set { to, .. } => vec![*to],
        _ => Vec::new(),
    }
}

impl TimelinePanel {
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        let icon = Icon::ListOrdered;
        let stopped = empty::stopped(ui, cx, icon, CONTENTS);
        let Some(record) = stopped.and_then(|_| recorded::record(ui, cx, icon, CONTENTS)) else {
            self.listing = None;
            return;
        };
        let summary = format!(
            "The last {} of pid {}. Launches in all: {}",
            counted(record.calls.len() as u64, "call"),
            record.process.pid,
            thousands(record.process.launches)
        );
        if recorded::toolbar(
            ui,
            &record,
            "Search the timeline",
            &mut self.search,
            &summary,
            |_| (),
        ) {
            self.listing = None;
            self.table.start_over();
        }
        let diagnosed = recorded::diagnosed(cx)
            .and_then(|(report, it)| Some((it.serial?, report.finding.is_some())));
        self.listing
            .take_if(|it| !Arc::ptr_eq(&it.record, &record) || it.diagnosed != diagnosed);
        let listing = &*self
            .listing
            .get_or_insert_with(|| Listing::new(record.clone(), &self.search, diagnosed));
        if listing.groups.is_empty() {
            let text = if self.search.is_empty() {
                "No calls yet."
            } else {
                "No call matches."
            };
            return widgets::empty_state(ui, icon, text);
        }
        let chosen = self.selected.and_then(|serial| {
            record
                .calls
                .binary_search_by_key(&serial, |it| it.serial)
                .ok()
        });
        let pane = chosen
            .map(|row| (&record, row))
            .map(|(record, row)| move |ui: &mut Ui| details(ui, cx, record, &record.calls[row]));
        let mut ui = recorded::with_details(ui, pane);
        let groups = listing.groups.iter().map(|(title, rows, is_graph)| Group {
            title: title.clone(),
            detail: counted(rows.len() as u64, if *is_graph { "node" } else { "call" }),
            // A busy stream would bury the others.
            starts_closed: self.search.is_empty()
                && *title != listing.groups[0].0
                && rows.len() > 50,
            ..Group::of(rows.iter().copied())
        });
        let mut calls = Calls {
            listing,
            selected: self.selected,
            palette: palette(&ui),
        };
        for (row, response) in
            self.table
                .show(&mut ui, cx, "timeline", &mut calls, groups.collect())
        {
            if response.clicked() {
                self.selected = Some(record.calls[row].serial);
                recorded::open(cx, &record.calls[row].stack);
            }
        }
    }
}

fn details(ui: &mut Ui, cx: &Cx, record: &Record, call: &Call) {
    let title = ui.label(theme::strong(call.title()));
    if let Some(launch) = call.launch() {
        title.on_hover_text(demangle(&launch.kernel.symbol));
    }
    ui.weak(format!(
        "{} on thread {}. {}",
        call.function,
        call.thread,
        call.detail()
    ));
    if let Some(launch) = call.launch() {
        arguments(ui, record, call, launch);
    }
    ui.add_space(GAP);
    recorded::stack(ui, cx, "Called from", &call.stack);
}

/// Their types are not recorded, so they are in hexadecimal, each pointer with its memory of then.
fn arguments(ui: &mut Ui, record: &Record, call: &Call, launch: &RecordedLaunch) {
    for (ordinal, value) in launch.values().into_iter().enumerate() {
        let number = value
            .iter()
            .rev()
            .fold(0u64, |all, it| all << 8 | u64::from(*it));
        let text = match value.len() {
            ..=8 => format!("argument {ordinal} = {number:#x}"),
            length => format!("argument {ordinal}, {length} bytes"),
        };
        ui.label(RichText::new(text).font(theme::mono_font()));
        let mut seen = HashSet::new();
        for (_, word) in launch
            .words()
            .filter(|it| it.0 == ordinal && seen.insert(it.1))
        {
            let earlier = || {
                record
                    .holder(word)
                    .filter(|it| it.allocated.serial < call.serial)
            };
            if let Some(it) = record.holder_at(word, call.serial).or_else(earlier) {
                let lead = if value.len() > 8 {
                    format!("{word:#x} ")
                } else {
                    String::new()
                };
                let is_stale = it.freed.as_ref().is_some_and(|it| it.serial < call.serial);
                let p = palette(ui);
                let when = if it.freed.is_some() && !is_stale {
                    ", later"
                } else {
                    ""
                };
                let color = if is_stale { p.warning } else { p.dim };
                ui.colored_label(color, format!("    {lead}in {}{when}", it.summary()));
            }
        }
    }
}

impl Rows for Calls<'_> {
    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Call", 150.0).up_to(340.0),
            Column::new("Line", 100.0).up_to(190.0),
            Column::new("Before", 72.0).right(),
            Column::new("Details", 180.0).wide(),
        ]
    }

    fn cell(&self, row: usize, column: usize) -> Cell {
        let (p, record) = (self.palette, &self.listing.record);
        let call = &record.calls[row];
        let has_failed = matches!(call.outcome, Outcome::Failed { .. });
        match column {
            0 => {
                let (icon, color) = match call.kind {
                    _ if has_failed => (Icon::X, p.error),
                    CallKind::Launch(_) => (Icon::Play, p.gpu),
                    CallKind::GraphLaunch(_) => (Icon::Workflow, p.gpu),
                    CallKind::Allocate { .. } => (Icon::Plus, p.success),
                    CallKind::Free { .. } => (Icon::Minus, p.warning),
                    CallKind::Copy { .. } | CallKind::Set { .. } => (Icon::ArrowRightLeft, p.dim),
                    CallKind::Wait(_) => (Icon::Hourglass, p.dim),
                    CallKind::Other(_) => (Icon::Dot, p.dim),
                };
                let is_work = matches!(call.kind, CallKind::Launch(_) | CallKind::GraphLaunch(_));
                Cell::new(call.title()).icon(icon, color).color(if is_work {
                    p.strong
                } else {
                    p.text
                })
            }
            1 => recorded::site_cell(&call.stack, p.accent),
            2 => {
                let before = record.time_since(call.time);
                Cell::new(recorded::duration(before))
                    .color(p.dim)
                    .sorted_as(before)
            }
            _ => Cell {
                badge: match self.listing.diagnosed {
                    Some((serial, true)) if serial == call.serial => Some(("faulted", p.error)),
                    Some((serial, false)) if serial == call.serial => Some(("running", p.gpu)),
                    _ => (self.listing.unfinished.contains(&call.serial))
                        .then_some(("not waited for", p.dim)),
                },
                ..Cell::new(call.detail())
                    .code()
                    .color(if has_failed { p.error } else { p.dim })
            },
        }
    }

    fn label(&self, row: usize) -> String {
        let call = &self.listing.record.calls[row];
        let badge = self
            .cell(row, 3)
            .badge
            .map_or(String::new(), |it| format!(" ({})", it.0));
        let site = call
            .stack
            .users()
            .first()
            .map(describe_frame)
            .unwrap_or_default();
        format!("{} | {site} | {}{badge}", call.title(), call.detail())
    }

    fn is_selected(&self, row: usize) -> bool {
        self.selected == Some(self.listing.record.calls[row].serial)
    }
}
