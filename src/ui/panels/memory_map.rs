//! The GPU's mapped memory, with the kernel's pointers and the faulting address placed on it.

use std::ops::Range;

use egui::{Rect, Ui, vec2};

use super::variables::arguments::{ArgumentRow, view_memory};
use crate::model::{AccessSpace, MemoryPlace, PointerTarget, byte_size, exact_size};
use crate::ui::feature::Cx;
use crate::ui::panels::empty;
use crate::ui::theme::{GAP, Palette, palette};
use crate::ui::widgets::table::{Cell, Column, Group, Rows, Table};
use crate::ui::widgets::{self, Icon};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Range,
    Allocation,
    Argument,
    Fault,
}

struct Entry {
    address: u64,
    kind: Kind,
    name: String,
    pointer_type: String,
    /// Where there is no list of ranges, the word on whether it is mapped.
    target: PointerTarget,
    /// What the flight recorder knows of it.
    recorded: Option<MemoryPlace>,
}

struct Map<'a> {
    ranges: &'a [Range<u64>],
    /// By address.
    entries: Vec<Entry>,
    palette: &'static Palette,
}

pub fn show(table: &mut Table, ui: &mut Ui, cx: &Cx) {
    let contents = "the GPU's mapped memory, and where a kernel's pointers lead";
    let Some((session, _)) = empty::stopped(ui, cx, Icon::Map, contents) else {
        return;
    };
    let (mapped, arguments) = (session.mapped(), cx.sessions.arguments(session));
    let ranges = mapped.fresh().map_or(&[][..], Vec::as_slice);
    let record = session.record();
    let entry = |address, kind, name| Entry {
        recorded: (record
            .as_ref()
            .filter(|_| matches!(kind, Kind::Argument | Kind::Fault)))
        .and_then(|it| it.place(address)),
        address,
        kind,
        name,
        pointer_type: String::new(),
        target: PointerTarget::Unknown,
    };
    let size = |it: &Range<u64>| format!("{} mapped", byte_size(it.end - it.start));
    let mut entries = Vec::from_iter(
        ranges
            .iter()
            .map(|it| entry(it.start, Kind::Range, size(it))),
    );
    for row in ArgumentRow::all(arguments.fresh().map_or(&[], Vec::as_slice)) {
        entries.extend(row.pointer.map(|pointer| Entry {
            target: pointer.target,
            pointer_type: row.type_name.clone(),
            ..entry(pointer.address, Kind::Argument, row.full_name())
        }));
    }
    let report = cx
        .sessions
        .diagnosis(session.id)
        .and_then(|it| it.report.as_ref()?.as_ref().ok());
    let is_global = |space| matches!(space, AccessSpace::Global | AccessSpace::Generic);
    let fault = report
        .and_then(|it| it.finding.as_ref())
        .filter(|it| it.access.is_some_and(|it| is_global(it.space)));
    let address = fault.and_then(|it| it.culprits.first()?.address);
    entries.extend(address.map(|it| entry(it, Kind::Fault, "faulting address".to_owned())));
    // Those that the rows above lead to, and the first others. The Allocations panel has them all.
    const MOST_ALLOCATIONS: usize = 500;
    let named = entries
        .iter()
        .filter_map(|it| it.recorded.as_ref()?.allocation());
    let all = record
        .iter()
        .flat_map(|it| it.live.iter().take(MOST_ALLOCATIONS));
    let mut allocations = Vec::from_iter(named.chain(all).cloned());
    allocations.sort_by_key(|it| it.allocated.serial);
    allocations.dedup_by_key(|it| it.allocated.serial);
    entries.extend(allocations.into_iter().map(|it| {
        let state = if it.freed.is_some() {
            "freed"
        } else {
            "allocated"
        };
        let own = entry(
            it.base,
            Kind::Allocation,
            format!("{} {state}", exact_size(it.bytes)),
        );
        Entry {
            recorded: Some(MemoryPlace::Near(it, own.address)),
            ..own
        }
    }));
    entries.sort_by_key(|it| (it.address, it.kind));

    let lack = mapped
        .fresh_error()
        .map(|cause| format!("The mapped ranges are not known: {cause}"));
    if entries.is_empty() {
        let text = match lack {
            None if mapped.is_stale => "Reading the map…".to_owned(),
            lack => lack.unwrap_or("No memory is mapped.".to_owned()),
        };
        return widgets::empty_state(ui, Icon::Map, &text);
    }
    if let Some(lack) = lack {
        widgets::padded(ui, |ui| ui.weak(lack));
    }
    let all = vec![Group::of(0..entries.len())];
    let mut map = Map {
        ranges,
        entries,
        palette: palette(ui),
    };
    for (row, response) in table.show(ui, cx, "memory-map", &mut map, all) {
        let Entry {
            address,
            pointer_type,
            ..
        } = &map.entries[row];
        if response.on_hover_text("Show this memory").clicked() {
            let next = (map.entries[row..].iter())
                .find(|it| it.kind == Kind::Argument && it.address > *address);
            let end = map
                .around(*address)
                .map(|it| it.end.min(next.map_or(u64::MAX, |it| it.address)));
            cx.push(view_memory(
                cx,
                *address,
                pointer_type,
                end.map(|end| end - address),
            ));
        }
    }
}

impl Map<'_> {
    fn before(&self, address: u64) -> Option<&Range<u64>> {
        self.ranges[..self.ranges.partition_point(|it| it.start <= address)].last()
    }

    fn around(&self, address: u64) -> Option<&Range<u64>> {
        self.before(address).filter(|it| it.contains(&address))
    }

    fn place(&self, entry: &Entry) -> String {
        let address = entry.address;
        match (&entry.recorded, entry.kind) {
            (Some(MemoryPlace::Near(it, _)), Kind::Allocation) => {
                return it.freed.as_ref().unwrap_or(&it.allocated).stack.to_string();
            }
            (Some(place), _) => return place.to_string(),
            (None, _) => {}
        }
        match (self.before(address), self.ranges.first()) {
            (Some(range), _) if entry.kind == Kind::Range => format!("to {:#x}", range.end),
            _ if address == 0 => "null".to_owned(),
            (Some(range), _) if address == range.start => "at the range's start".to_owned(),
            (Some(range), _) if address < range.end => {
                format!("{} into the range", byte_size(address - range.start))
            }
            (Some(range), _) => format!(
                "not mapped: {} past a range's end",
                byte_size(address - range.end)
            ),
            (None, Some(first)) => format!(
                "not mapped: {} below all ranges",
                byte_size(first.start - address)
            ),
            (None, None) => entry.target.name().to_owned(),
        }
    }

    /// The range as a bar, with a tick for each of `entries` that lies in it.
    fn bar(&self, ui: &mut Ui, range: &Range<u64>, entries: &[Entry]) {
        let (p, (_, bar)) = (
            self.palette,
            ui.allocate_space(vec2(ui.available_width().max(GAP), 8.0)),
        );
        let strength = if entries[0].kind == Kind::Range {
            1.0
        } else {
            0.35
        };
        ui.painter()
            .rect_filled(bar, 2, p.control.gamma_multiply(strength));
        let inside = entries.iter().take_while(|it| it.address < range.end);
        for entry in inside.filter(|it| it.kind != Kind::Range) {
            let share = (entry.address - range.start) as f32 / (range.end - range.start) as f32;
            let tick = Rect::from_center_size(bar.lerp_inside([share, 0.5]), vec2(2.0, 12.0));
            ui.painter().rect_filled(
                tick,
                0,
                if entry.kind == Kind::Fault {
                    p.error
                } else {
                    p.accent
                },
            );
        }
    }
}

impl Rows for Map<'_> {
    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Address", 136.0).up_to(160.0),
            Column::new("What", 140.0).up_to(220.0),
            Column::new("Where", 240.0).up_to(
                if self.entries.iter().any(|it| it.recorded.is_some()) {
                    440.0
                } else {
                    280.0
                },
            ),
            Column::new("Map", 80.0).wide(),
        ]
    }

    fn cell(&self, row: usize, column: usize) -> Cell {
        let (p, entry) = (self.palette, &self.entries[row]);
        let is_outside = self.around(entry.address).is_none()
            && (!self.ranges.is_empty()
                || matches!(entry.target, PointerTarget::Null | PointerTarget::NotMapped));
        let is_outside = (entry.recorded.as_ref()).map_or(is_outside, |it| it.room().is_none());
        match (column, entry.kind) {
            (0, _) => Cell::new(format!("{:#x}", entry.address))
                .code()
                .sorted_as(entry.address),
            (1, Kind::Range) => Cell::new(&entry.name).color(p.strong),
            (1, Kind::Allocation) => Cell::new(&entry.name).icon(Icon::Box, p.dim),
            (1, Kind::Argument) => Cell::new(&entry.name)
                .code()
                .icon(Icon::CornerDownRight, p.accent),
            (1, Kind::Fault) => Cell::new(&entry.name).color(p.error).icon(Icon::X, p.error),
            (2, _) => {
                Cell::new(self.place(entry)).color(if is_outside { p.warning } else { p.dim })
            }
            _ => Cell::default(),
        }
    }

    fn label(&self, row: usize) -> String {
        [0, 1, 2]
            .map(|column| self.cell(row, column).text)
            .join(" | ")
    }

    fn show_cell(&mut self, ui: &mut Ui, row: usize, column: usize) {
        let entry = &self.entries[row];
        match self.around(entry.address).filter(|_| column == 3) {
            Some(range) if entry.kind == Kind::Range => self.bar(ui, range, &self.entries[row..]),
            Some(range) => self.bar(ui, range, &self.entries[row..=row]),
            None => self.cell(row, column).show(ui, 1),
        }
    }
}
