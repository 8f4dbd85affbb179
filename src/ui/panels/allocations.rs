//! The program's allocations: their sizes, owners and ages.

use std::collections::HashMap;
use std::sync::Arc;

use egui::Ui;

use super::empty;
use super::variables::arguments::view_memory;
use crate::model::{Allocation, Record, byte_size, exact_size};
use crate::text::counted;
use crate::ui::feature::Cx;
use crate::ui::recorded;
use crate::ui::theme::{self, GAP, Palette, palette};
use crate::ui::widgets::table::{Cell, Column, Group, Rows, Table};
use crate::ui::widgets::{self, Icon};

const CONTENTS: &str = "its allocations, with their sizes, owners and ages";

#[derive(Default)]
pub struct AllocationsPanel {
    table: Table,
    search: String,
    is_by_owner: bool,
    /// The serial of its allocation.
    selected: Option<u64>,
    listing: Option<Listing>,
}

/// Made once for each record, search and grouping. Rows count through the live, then the freed.
struct Listing {
    record: Arc<Record>,
    is_by_owner: bool,
    /// Each one's title, detail and rows.
    groups: Vec<(String, String, Vec<usize>)>,
}

struct Listed<'a> {
    record: &'a Record,
    selected: Option<u64>,
    /// The serial of the one that the diagnosis is about.
    blamed: Option<u64>,
    palette: &'static Palette,
    cx: &'a Cx<'a>,
}

fn at(record: &Record, row: usize) -> &Allocation {
    (record.live.get(row)).unwrap_or_else(|| &record.freed[row - record.live.len()])
}

fn total<'a>(all: impl Iterator<Item = &'a Allocation>) -> u64 {
    all.fold(0, |sum, it| it.bytes.saturating_add(sum))
}

impl Listing {
    fn new(record: Arc<Record>, search: &str, is_by_owner: bool) -> Self {
        let address = recorded::address_in(search);
        let is_wanted = |row: &usize| {
            let it = at(&record, *row);
            let words = || {
                format!(
                    "{:#x} {} {} {}",
                    it.base,
                    it.kind.name(),
                    it.summary(),
                    it.birth()
                )
            };
            search.is_empty()
                || address.is_some_and(|at| it.holds(at))
                || recorded::is_found(search, &words())
        };
        let count = record.live.len();
        let mut live = Vec::from_iter((0..count).filter(is_wanted));
        live.sort_by_key(|row| std::cmp::Reverse(record.live[*row].bytes));
        let mut owners = HashMap::<String, Vec<usize>>::new();
        for row in live {
            let owner = || format!("Allocated {}", record.live[row].allocated.stack);
            owners
                .entry(if is_by_owner {
                    owner()
                } else {
                    "Live".to_owned()
                })
                .or_default()
                .push(row);
        }
        let bytes = |rows: &[usize]| total(rows.iter().map(|row| at(&record, *row)));
        let mut groups = Vec::from_iter(owners);
        groups.sort_by_cached_key(|it| (std::cmp::Reverse(bytes(&it.1)), it.0.clone()));
        let freed = Vec::from_iter((count..count + record.freed.len()).rev().filter(is_wanted));
        groups.extend((!freed.is_empty()).then(|| ("Freed".to_owned(), freed)));
        let groups = groups.into_iter().map(|(title, rows)| {
            let detail = format!(
                "{}, {}",
                counted(rows.len() as u64, "allocation"),
                byte_size(bytes(&rows))
            );
            (title, detail, rows)
        });
        Self {
            groups: groups.collect(),
            record,
            is_by_owner,
        }
    }
}

impl AllocationsPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        let icon = Icon::Boxes;
        let stopped = empty::stopped(ui, cx, icon, CONTENTS);
        let Some(record) = stopped.and_then(|_| recorded::record(ui, cx, icon, CONTENTS)) else {
            self.listing = None;
            return;
        };
        let blocks = match record.live.iter().any(|it| it.is_pytorch_block) {
            true => ". PyTorch's are its blocks, which it cuts tensors from",
            false => "",
        };
        let summary = format!("{} live{blocks}", byte_size(total(record.live.iter())));
        let by_owner = |ui: &mut Ui| {
            _ = widgets::icon_toggle(ui, Icon::Group, "Group by owner", &mut self.is_by_owner)
        };
        if recorded::toolbar(
            ui,
            &record,
            "Search allocations",
            &mut self.search,
            &summary,
            by_owner,
        ) {
            self.listing = None;
            self.table.start_over();
        }
        self.listing
            .take_if(|it| !Arc::ptr_eq(&it.record, &record) || it.is_by_owner != self.is_by_owner);
        let new = || Listing::new(record.clone(), &self.search, self.is_by_owner);
        let listing = &*self.listing.get_or_insert_with(new);
        if listing.groups.is_empty() {
            let text = if self.search.is_empty() {
                "Nothing is allocated."
            } else {
                "No allocation matches."
            };
            return widgets::empty_state(ui, icon, text);
        }
        let blamed =
            recorded::diagnosed(cx).and_then(|it| Some(it.1.allocation()?.allocated.serial));
        let mut all = record.live.iter().chain(&record.freed);
        let chosen = self
            .selected
            .and_then(|serial| all.find(|it| it.allocated.serial == serial));
        let mut ui =
            recorded::with_details(ui, chosen.map(|it| move |ui: &mut Ui| details(ui, cx, it)));
        let groups = listing.groups.iter().map(|(title, detail, rows)| Group {
            title: title.clone(),
            detail: detail.clone(),
            starts_closed: self.is_by_owner && self.search.is_empty(),
            ..Group::of(rows.iter().copied())
        });
        let (selected, palette) = (self.selected, palette(&ui));
        let mut rows = Listed {
            record: &record,
            selected,
            blamed,
            palette,
            cx,
        };
        for (row, response) in
            self.table
                .show(&mut ui, cx, "allocations", &mut rows, groups.collect())
        {
            let it = at(&record, row);
            if response.clicked() {
                self.selected = Some(it.allocated.serial);
                recorded::open(cx, &it.freed.as_ref().unwrap_or(&it.allocated).stack);
            }
        }
    }
}

fn view(ui: &mut Ui, cx: &Cx, it: &Allocation) {
    if it.freed.is_none() && ui.button("View as Array").clicked() {
        cx.push(view_memory(cx, it.base, "", None));
    }
}

fn details(ui: &mut Ui, cx: &Cx, it: &Allocation) {
    ui.label(theme::strong(format!(
        "{} of {} memory",
        counted(it.bytes, "byte"),
        it.kind.name()
    )));
    let guard = if it.is_guarded {
        ", then a guard page"
    } else {
        ""
    };
    ui.weak(format!("{:#x} to {:#x}{guard}", it.base, it.end()));
    view(ui, cx, it);
    for (title, site) in [
        ("Freed from", it.freed.as_ref()),
        ("Allocated from", Some(&it.allocated)),
    ] {
        if let Some(site) = site {
            ui.add_space(GAP);
            recorded::stack(ui, cx, title, &site.stack);
        }
    }
}

impl Rows for Listed<'_> {
    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Address", if self.blamed.is_some() { 172.0 } else { 136.0 }).up_to(180.0),
            Column::new("Size", 100.0).right().largest_first(),
            Column::new("Owner", 110.0).up_to(200.0),
            Column::new("Age", 68.0).right().largest_first(),
            Column::new("Freed at", 110.0).up_to(200.0),
            Column::new("Kind", 110.0).wide(),
        ]
    }

    fn cell(&self, row: usize, column: usize) -> Cell {
        let (p, it) = (self.palette, at(self.record, row));
        match column {
            0 => Cell {
                badge: (self.blamed == Some(it.allocated.serial)).then_some(("fault", p.error)),
                ..Cell::new(format!("{:#x}", it.base))
                    .code()
                    .sorted_as(it.base)
            },
            1 => Cell::new(exact_size(it.bytes))
                .color(p.strong)
                .sorted_as(it.bytes),
            2 => recorded::site_cell(&it.allocated.stack, p.accent),
            3 => {
                let age = self.record.time_since(it.allocated.time);
                Cell::new(recorded::duration(age))
                    .color(p.dim)
                    .sorted_as(age)
            }
            4 => (it.freed.as_ref())
                .map_or_else(Cell::default, |it| recorded::site_cell(&it.stack, p.accent)),
            _ if it.is_pytorch_block => Cell::new("PyTorch's block").color(p.dim),
            _ => Cell::new(it.kind.name()).color(p.dim),
        }
    }

    fn label(&self, row: usize) -> String {
        [0, 1, 2, 4, 5]
            .map(|column| self.cell(row, column).text)
            .join(" | ")
    }

    fn is_selected(&self, row: usize) -> bool {
        self.selected == Some(at(self.record, row).allocated.serial)
    }

    fn menu(&mut self, ui: &mut Ui, row: usize) {
        view(ui, self.cx, at(self.record, row));
    }
}
