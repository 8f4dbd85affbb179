//! Devices side by side, a property a row.

use egui::{Align, Id, Label, RichText, ScrollArea, Ui};

use crate::model::{DeviceProps, PROPERTIES, Property};
use crate::ui::theme::{self, GAP, GAP_SMALL, palette};
use crate::ui::widgets::cells::{cell, text_cell};
use crate::ui::widgets::{self, Icon, Row};

const NAME_WIDTHS: (f32, f32) = (130.0, 290.0);
const VALUE_WIDTHS: (f32, f32) = (120.0, 270.0);
/// With less room than this beside the values, a meaning goes under its row.
const MEANING_WIDTH: f32 = 330.0;

pub struct Subject<'a> {
    /// Such as "Device 0", or a variable's name. No two subjects have the same.
    pub title: String,
    /// The driver and runtime that gave the values, or that they are a variable's.
    pub origin: String,
    pub values: &'a DeviceProps,
    /// A struct lacks the properties that its CUDA version has no field for.
    pub is_variable: bool,
}

#[derive(Default)]
pub struct Filter {
    pub query: String,
    pub differences_only: bool,
}

fn differs(property: &Property, subjects: &[Subject]) -> bool {
    let has_field =
        |subject: &&Subject| !subject.is_variable || subject.values.get(property.name).is_some();
    let mut values = subjects
        .iter()
        .filter(has_field)
        .map(|subject| subject.values.get(property.name));
    let first = values.next();
    values.any(|value| Some(value) != first)
}

impl Filter {
    fn passes(&self, property: &Property, subjects: &[Subject]) -> bool {
        let Property {
            group,
            name,
            meaning,
            ..
        } = property;
        let text = format!("{group} {name} {meaning}").to_lowercase();
        let is_relevant =
            |subject: &Subject| !subject.is_variable || subject.values.get(name).is_some();
        self.query
            .to_lowercase()
            .split_whitespace()
            .all(|word| text.contains(word))
            && subjects.iter().any(is_relevant)
            && (!self.differences_only || subjects.len() < 2 || differs(property, subjects))
    }
}

struct Widths {
    name: f32,
    value: f32,
    meaning_beside: bool,
}

pub fn table(ui: &mut Ui, subjects: &[Subject], filter: &Filter) {
    let count = subjects.len() as f32;
    let room = ui.available_width() - (count + 2.0) * GAP;
    let name = (room / (count + 1.0)).clamp(NAME_WIDTHS.0, NAME_WIDTHS.1);
    let value = ((room - name) / count).clamp(VALUE_WIDTHS.0, VALUE_WIDTHS.1);
    let widths = Widths {
        name,
        value,
        meaning_beside: room - name - count * value >= MEANING_WIDTH,
    };
    let width = ui
        .available_width()
        .max(name + count * (value + GAP) + 2.0 * GAP);
    let shown = Vec::from_iter(
        PROPERTIES
            .iter()
            .filter(|property| filter.passes(property, subjects)),
    );
    ScrollArea::horizontal()
        .id_salt("devices")
        .auto_shrink(false)
        .show(ui, |ui| {
            ui.set_width(width);
            ui.spacing_mut().item_spacing.y = 0.0;
            header(ui, subjects, &widths);
            if shown.is_empty() {
                let text = match filter.query.trim() {
                    "" => "These devices do not differ.",
                    _ => "No property matches the search.",
                };
                return widgets::empty_state(ui, Icon::Search, text);
            }
            // A new search starts at the top.
            let rows = ScrollArea::vertical()
                .id_salt(&filter.query)
                .auto_shrink(false);
            rows.show(ui, |ui| {
                for group in shown.chunk_by(|a, b| a.group == b.group) {
                    if group_is_open(ui, group[0].group, group.len(), !filter.query.is_empty()) {
                        group
                            .iter()
                            .for_each(|property| row(ui, property, subjects, &widths));
                    }
                }
            });
        });
}

fn header(ui: &mut Ui, subjects: &[Subject], widths: &Widths) {
    let p = palette(ui);
    ui.add_space(GAP_SMALL);
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing = egui::vec2(GAP, 0.0);
        ui.add_space(GAP + widths.name + GAP);
        for subject in subjects {
            ui.vertical(|ui| {
                ui.set_width(widths.value);
                ui.add(Label::new(theme::strong(subject.values.name())).truncate());
                ui.add(Label::new(RichText::new(&subject.title).small()).truncate());
                ui.add(Label::new(RichText::new(&subject.origin).small().color(p.dim)).truncate());
            });
        }
    });
    ui.add_space(GAP_SMALL);
    ui.add(egui::Separator::default().spacing(1.0));
}

fn group_is_open(ui: &mut Ui, title: &str, count: usize, is_searching: bool) -> bool {
    let id = Id::unique(("closed properties", title));
    let is_open = is_searching || !ui.data(|data| data.get_temp(id).unwrap_or(false));
    let row = Row::new(title)
        .expanded(Some(is_open))
        .text(theme::strong(title));
    let row = row
        .detail(RichText::new(count.to_string()).small())
        .show(ui);
    if row.toggled || row.response.clicked() {
        ui.data_mut(|data| data.insert_temp(id, is_open));
    }
    is_open
}

fn row(ui: &mut Ui, property: &Property, subjects: &[Subject], widths: &Widths) {
    let p = palette(ui);
    let values =
        Vec::from_iter(
            subjects
                .iter()
                .map(|subject| match subject.values.get(property.name) {
                    None if subject.is_variable => "not in the struct".to_owned(),
                    _ => subject.values.describe(property),
                }),
        );
    let label = format!("{} = {}", property.name, values.join(" | "));
    let color = if differs(property, subjects) {
        p.changed
    } else {
        p.strong
    };
    let meaning = RichText::new(property.meaning).color(p.dim);
    let row = Row::new(&label).show_with(ui, |ui| {
        ui.spacing_mut().item_spacing.x = GAP;
        text_cell(
            ui,
            widths.name,
            Align::Min,
            RichText::new(property.name).monospace(),
        );
        for (value, subject) in values.iter().zip(subjects) {
            let is_known = subject.values.get(property.name).is_some();
            let text = RichText::new(value).color(if is_known { color } else { p.faint });
            text_cell(ui, widths.value, Align::Min, text);
        }
        if widths.meaning_beside {
            cell(ui, f32::INFINITY, Align::Min, |ui| {
                ui.label(meaning.clone())
            });
        }
    });
    row.response.context_menu(|ui| {
        if ui.button("Copy").clicked() {
            ui.ctx().copy_text(label.clone());
        }
    });
    if !widths.meaning_beside {
        ui.horizontal_top(|ui| {
            ui.add_space(GAP);
            ui.add(Label::new(meaning.small()).wrap().selectable(false));
        });
        ui.add_space(GAP_SMALL);
    }
}
