//! What the panels share of the flight recorder's record.

use std::sync::Arc;

use egui::{RichText, Ui};

use super::action::Action;
use super::feature::{Cx, Feature, Slot};
use super::theme::{self, palette};
use super::widgets::table::Cell;
use super::widgets::{self, Icon};
use crate::diagnosis::Report;
use crate::diagnosis::recorded::Recorded;
use crate::engine::Kind;
use crate::engine::record::Found;
use crate::model::{
    ArrayRequest, HostStack, Kernel, MemoryPlace, Record, Recording, Variable, describe_frame,
};

pub fn place_of(cx: &Cx, address: u64) -> Option<MemoryPlace> {
    cx.session()?.record()?.place(address)
}

/// Where a pointer leads in the GPU's memory. On the host, a pointer to host memory is no news.
pub fn target_of(cx: &Cx, variable: &Variable) -> Option<MemoryPlace> {
    let text = variable.value.text().filter(|_| variable.is_pointer())?;
    let digits = text.split(' ').find_map(|word| word.strip_prefix("0x"))?;
    let is_on_gpu = cx.session()?.view()?.focus.gpu().is_some();
    let place = place_of(cx, u64::from_str_radix(digits, 16).ok()?)?;
    (is_on_gpu || place != MemoryPlace::Host).then_some(place)
}

/// What the diagnosis of the active session's stop has from the record.
pub fn diagnosed<'a>(cx: &Cx<'a>) -> Option<(&'a Report, &'a Recorded)> {
    let report = cx.sessions.diagnosis(cx.session()?.id)?.report.as_ref()?;
    let report = report.as_ref().ok()?;
    Some((report, report.recorded.as_ref()?))
}

/// The diagnosis has compared the arguments too, so its answer comes first.
pub fn launch_site(cx: &Cx, kernel: &Kernel) -> Option<HostStack> {
    let own = diagnosed(cx).filter(|it| it.0.kernel == Some(kernel.id));
    (own.and_then(|it| it.1.launched_at.clone())).or_else(|| cx.session()?.launch_site(kernel))
}

/// The room that is left, or what is wrong.
pub fn badge(ui: &mut Ui, place: &MemoryPlace) {
    let p = palette(ui);
    let (text, color) = match (place, place.room()) {
        (_, Some(room)) => (crate::model::byte_size(room), p.dim),
        (MemoryPlace::Host, _) => ("host memory".to_owned(), p.warning),
        (MemoryPlace::Near(it, _), _) if it.freed.is_some() => ("freed".to_owned(), p.warning),
        (MemoryPlace::Near(it, at), _) if *at == it.end() => ("at the end".to_owned(), p.dim),
        _ => ("out of bounds".to_owned(), p.warning),
    };
    widgets::badge(ui, &text, color);
}

/// How much of the memory from there on to open as an array.
pub fn viewed_bytes(place: &MemoryPlace) -> Option<u64> {
    /// Well within what an array may have, and soon read from a live GPU.
    const MOST: u64 = 64 << 20;
    Some(place.room()?.min(MOST))
}

/// A pointer into a recorded allocation opens up to that allocation's end.
pub fn view_array(cx: &Cx, variable: &Variable, expression: &str) -> Action {
    match target_of(cx, variable).and_then(|it| viewed_bytes(&it)) {
        Some(bytes) => Action::ViewMemory(ArrayRequest {
            expression: expression.to_owned(),
            shape: format!("{bytes}/sizeof(*({expression}))"),
            ..ArrayRequest::default()
        }),
        None => Action::ViewArray(expression.to_owned()),
    }
}

/// Adds to the tooltips and the menus of variables.
pub struct Pointers;

impl Feature for Pointers {
    fn slot(&mut self, slot: &Slot, ui: &mut Ui, cx: &Cx) {
        match slot {
            Slot::VariableDetail(variable) if let Some(place) = target_of(cx, variable) => {
                ui.label(format!("Its target is {place}."));
            }
            Slot::VariableMenu(variable) if let Some(place) = target_of(cx, variable) => {
                menu(ui, cx, &place)
            }
            _ => {}
        }
    }
}

/// Menu items that lead to the lines that made and freed the memory.
pub fn menu(ui: &mut Ui, cx: &Cx, place: &MemoryPlace) {
    let allocation = place.allocation();
    let allocated = allocation.map(|it| ("Allocation", &it.allocated));
    let freed = allocation.and_then(|it| Some(("Free", it.freed.as_ref()?)));
    for (what, site) in allocated.into_iter().chain(freed) {
        if site.stack.line().is_some() && ui.button(format!("Go to Its {what}")).clicked() {
            open(cx, &site.stack);
        }
    }
}

pub fn open(cx: &Cx, stack: &HostStack) {
    if let Some(line) = stack.line() {
        cx.push(Action::OpenSource(line.clone()));
    }
}

/// The active session's record; or `None`, with the panel saying why there are no `contents`.
pub fn record(ui: &mut Ui, cx: &Cx, icon: Icon, contents: &str) -> Option<Arc<Record>> {
    let session = cx.session()?;
    let found = session.find_record();
    let text = match (found.value.as_deref(), session.kind()) {
        (Some(Found::Record(record)), _) => return Some(record.clone()),
        (Some(Found::Refused(why)), _) => why.clone(),
        (None, _) => found.error.unwrap_or("Reading the record…".to_owned()),
        (_, Some(Kind::Launched)) if session.plan.recording == Recording::Off => {
            format!("Take \"record\": false out of the configuration to see {contents}.")
        }
        (_, Some(Kind::Launched)) if session.info().is_some_and(|it| it.host.is_local()) => {
            format!("Once the program has called CUDA, this shows {contents}.")
        }
        _ => format!(
            "There is no record. Run the program with `warpscope record -- PROGRAM` to see {contents}."
        ),
    };
    widgets::empty_state(ui, icon, &text);
    None
}

/// "bugs.cu:135", as a link.
pub fn site_cell(stack: &HostStack, link: egui::Color32) -> Cell {
    match (stack.line(), stack.users().first()) {
        (Some(line), _) => Cell::new(line).color(link),
        (None, Some(frame)) => Cell::absent(&describe_frame(frame)),
        (None, None) => Cell::default(),
    }
}

/// "1.2 ms", "3.4 s", "5 min".
pub fn duration(nanoseconds: u64) -> String {
    let units = [(3600e9, "h"), (60e9, "min"), (1e9, "s"), (1e6, "ms")];
    let (size, unit) = units
        .into_iter()
        .find(|it| nanoseconds as f64 >= it.0)
        .unwrap_or((1e3, "µs"));
    let count = nanoseconds as f64 / size;
    format!(
        "{count:.*} {unit}",
        usize::from(count < 10.0 && count > 0.0)
    )
}

/// Whether each word of a search is somewhere in the text.
pub fn is_found(search: &str, text: &str) -> bool {
    let text = text.to_lowercase();
    search
        .split_whitespace()
        .all(|word| text.contains(&word.to_lowercase()))
}

/// The address that a search is for.
pub fn address_in(search: &str) -> Option<u64> {
    u64::from_str_radix(search.trim().strip_prefix("0x")?, 16).ok()
}

/// A frame a line. Those of CUDA and of frameworks are dim, and the innermost of them left out.
pub fn stack(ui: &mut Ui, cx: &Cx, title: &str, stack: &HostStack) {
    let p = palette(ui);
    ui.label(
        RichText::new(title)
            .font(theme::strong_font(11.5))
            .color(p.dim),
    );
    for (frame, is_users) in stack.shown() {
        let text = RichText::new(describe_frame(frame));
        let response = match &frame.source {
            Some(_) => ui.link(if is_users { text } else { text.color(p.dim) }),
            None => ui.label(text.color(p.faint)),
        };
        if let Some(line) = &frame.source
            && response
                .on_hover_text(line.file.to_string_lossy())
                .clicked()
        {
            cx.push(Action::OpenSource(line.clone()));
        }
    }
}

/// The search field, with a summary and what the record lacks. Returns whether the search changed.
pub fn toolbar(
    ui: &mut Ui,
    record: &Record,
    label: &str,
    search: &mut String,
    summary: &str,
    more: impl FnOnce(&mut Ui),
) -> bool {
    ui.spacing_mut().item_spacing.y = 0.0;
    widgets::toolbar(ui, |ui| {
        let size = egui::vec2(
            (ui.available_width() / 2.0).min(280.0),
            theme::CONTROL_HEIGHT,
        );
        let field = ui.allocate_ui(size, |ui| widgets::search_field(ui, label, search));
        more(ui);
        ui.add_space(theme::GAP);
        if !record.gaps.is_empty() {
            let warning = widgets::icon(ui, Icon::TriangleAlert, palette(ui).warning);
            warning.on_hover_text(record.gaps.join("\n"));
        }
        ui.add(egui::Label::new(RichText::new(summary).weak()).truncate());
        field.inner.changed()
    })
}

/// Draws `details` beside or under the room that it returns for the table.
pub fn with_details(ui: &mut Ui, details: Option<impl FnOnce(&mut Ui)>) -> Ui {
    let whole = ui.available_rect_before_wrap();
    let (table, pane) = match details {
        None => (whole, whole),
        Some(_) if whole.aspect_ratio() > 1.8 => {
            whole.split_left_right_at_x(whole.right() - (0.42 * whole.width()).min(340.0))
        }
        Some(_) => whole.split_top_bottom_at_fraction(0.6),
    };
    let mut child = |rect, name| {
        let mut child = ui.new_child(egui::UiBuilder::new().max_rect(rect).id_salt(name));
        child.shrink_clip_rect(rect);
        child
    };
    if let Some(details) = details {
        let mut ui = child(pane, "details");
        ui.painter().rect_filled(pane, 0, palette(&ui).sunken);
        ui.spacing_mut().item_spacing.y = 2.0;
        ui.spacing_mut().interact_size.y = 16.0;
        let area = egui::ScrollArea::vertical().auto_shrink(false);
        area.show(&mut ui, |ui| widgets::padded(ui, details));
    }
    child(table, "table")
}
