//! Devices side by side, a property a row.

use egui::{RichText, Ui};

use crate::model::{DeviceProps, PROPERTIES, Property};
use crate::ui::feature::Cx;
use crate::ui::theme::{Palette, palette};
use crate::ui::widgets::table::{Cell, Column, Group, Rows, Table};
use crate::ui::widgets::{self, Icon};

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

pub fn show(ui: &mut Ui, cx: &Cx, table: &mut Table, subjects: &[Subject], filter: &Filter) {
    let passes = |&row: &usize| filter.passes(&PROPERTIES[row], subjects);
    let shown = Vec::from_iter((0..PROPERTIES.len()).filter(passes));
    if shown.is_empty() {
        let text = match filter.query.trim() {
            "" => "These devices do not differ.",
            _ => "No property matches the search.",
        };
        return widgets::empty_state(ui, Icon::Search, text);
    }
    let groups = shown.chunk_by(|&a, &b| PROPERTIES[a].group == PROPERTIES[b].group);
    let groups = groups.map(|rows| Group {
        title: PROPERTIES[rows[0]].group.to_owned(),
        ..Group::of(rows.iter().copied())
    });
    let mut rows = Properties(subjects, palette(ui));
    table.show(ui, cx, "devices", &mut rows, groups.collect());
}

struct Properties<'a>(&'a [Subject<'a>], &'static Palette);

impl Rows for Properties<'_> {
    fn columns(&self) -> Vec<Column> {
        let mut columns = vec![Column::new("Property", 200.0).up_to(290.0)];
        columns.extend(
            self.0
                .iter()
                .map(|it| Column::new(&it.title, 170.0).up_to(270.0)),
        );
        columns.push(Column::new("Meaning", 200.0).wide());
        columns
    }

    fn cell(&self, row: usize, column: usize) -> Cell {
        let (Self(subjects, p), property) = (self, &PROPERTIES[row]);
        let Some(index) = column.checked_sub(1) else {
            return Cell::new(property.name).code();
        };
        let Some(Subject {
            values,
            is_variable,
            ..
        }) = subjects.get(index)
        else {
            return Cell::new(property.meaning).color(p.dim);
        };
        let color = if differs(property, subjects) {
            p.changed
        } else {
            p.strong
        };
        match values.get(property.name) {
            None if *is_variable => Cell::absent("not in the struct"),
            None => Cell::absent(&values.describe(property)),
            Some(_) => Cell::new(values.describe(property)).color(color),
        }
    }

    fn label(&self, row: usize) -> String {
        let values = Vec::from_iter((1..=self.0.len()).map(|it| self.cell(row, it).text));
        format!("{} = {}", PROPERTIES[row].name, values.join(" | "))
    }

    fn subtitle_height(&self) -> f32 {
        32.0
    }

    fn show_subtitle(&mut self, ui: &mut Ui, column: usize) {
        if let Some(subject) = column.checked_sub(1).and_then(|it| self.0.get(it)) {
            ui.label(RichText::new(subject.values.name()).color(self.1.strong));
            ui.label(RichText::new(&subject.origin).small().weak());
        }
    }
}
