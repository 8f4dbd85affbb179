//! The table of values, and the table of bytes.

use egui::{Event, Ui};

use super::sheet::{Cell, Content, Sheet, column_width};
use super::shown::{Selection, Shown, alarm};
use crate::model::ArrayData;
use crate::ui::theme::palette;

const BYTES_PER_ROW: usize = 16;

pub fn values(ui: &mut Ui, sheet: &mut Sheet, shown: &Shown, selection: &mut Selection) {
    let (p, data) = (palette(ui), shown.data);
    let layout = shown.layout();
    let cell_width = widest_text(data);
    let columns = layout.columns().unwrap_or_else(|| {
        let header = column_width(ui, layout.subscript(layout.count() - 1, 1).len() + 2);
        let fitting = (ui.available_width() - header) / column_width(ui, cell_width);
        1 << (fitting as usize).clamp(1, 32).ilog2()
    });
    let cell = |[column, row]: [usize; 2]| {
        let index = Some(row * columns + column).filter(|&it| it < layout.count())?;
        let (color, is_marked) = match data.value(index) {
            None => (p.faint, false),
            Some(value) if !value.is_finite() => (alarm(p, value.is_nan()), true),
            Some(_) if shown.has_changed(index) => (p.changed, true),
            Some(0.0) => (p.dim, false),
            Some(_) => (p.text, false),
        };
        Some(Cell {
            text: data.text(index).unwrap_or_else(|| "?".into()),
            color,
            is_marked,
            is_selected: selection.index == Some(index),
            description: shown.describe(index),
        })
    };
    let column_header = |column: usize| match layout.strides() {
        [stride] => format!("+{}", column * stride),
        _ => column.to_string(),
    };
    let content = Content {
        name: "Table of values",
        size: [
            columns.min(layout.count()),
            layout.count().div_ceil(columns),
        ],
        cell_width,
        column_header: &column_header,
        row_header: &|row| layout.subscript(row * columns, layout.shape().len() - 1),
        row_footer: &|_| String::new(),
        cell: &cell,
        selected: selection.index.map(|it| [it % columns, it / columns]),
        must_reveal: selection.must_reveal,
    };
    if let Some([column, row]) = sheet.show(ui, content) {
        selection.index = Some((row * columns + column).min(layout.count() - 1));
    }
    let has_focus = ui.memory(|memory| memory.has_focus(ui.scope_id().with("Table of values")));
    if has_focus
        && ui.input(|input| input.events.contains(&Event::Copy))
        && let Some(text) = selection.index.and_then(|it| data.text(it))
    {
        ui.copy_text(text);
    }
}

/// In characters. Looking at every element would take too long, so this is an upper bound.
fn widest_text(data: &ArrayData) -> usize {
    const LOOKED_AT: usize = 1024;
    let (count, element) = (data.layout().count(), data.layout().element);
    let length = |index| data.text(index).map_or(0, |it| it.len());
    let widest = match element.is_float() {
        true if count <= LOOKED_AT => (0..count).map(length).max(),
        true if element.size() == 8 => Some("-1.2345678901234567e-308".len()),
        true => Some("-1.23456789e-38".len()),
        false => data
            .summary
            .extremes
            .into_iter()
            .flatten()
            .map(length)
            .max(),
    };
    let header = data
        .layout()
        .shape()
        .last()
        .map_or(0, |it| it.to_string().len());
    widest.unwrap_or(0).max(header).max(3)
}

pub fn hex(ui: &mut Ui, sheet: &mut Sheet, shown: &Shown, selection: &mut Selection) {
    let (p, data) = (palette(ui), &**shown.array());
    let (layout, length) = (data.layout(), data.memory.len());
    let size = layout.element.size();
    let byte_of = |data: &ArrayData, offset| Some(data.memory.get(offset..offset + 1)?[0]);
    let address = |offset: usize| format!("{:#x}", data.span.address + offset as u64);
    let selected = selection.index.map(|index| layout.byte_offset(index));
    let cell = |[column, row]: [usize; 2]| {
        let offset = Some(row * BYTES_PER_ROW + column).filter(|&it| it < length)?;
        let byte = byte_of(data, offset);
        // A reference can have another type, so its bytes say nothing.
        let before = shown
            .changes
            .filter(|_| shown.comparison.is_none())
            .and_then(|it| byte_of(&it.before, offset));
        let is_marked = byte.zip(before).is_some_and(|(now, before)| now != before);
        let text = byte.map_or_else(|| "??".into(), |byte| format!("{byte:02x}"));
        Some(Cell {
            color: match byte {
                _ if is_marked => p.changed,
                None => p.faint,
                Some(0) => p.dim,
                Some(_) => p.text,
            },
            is_marked,
            is_selected: selected.is_some_and(|start| (start..start + size).contains(&offset)),
            description: format!("{}: {text}", address(offset)),
            text,
        })
    };
    let characters = |row: usize| {
        let offsets = row * BYTES_PER_ROW..length.min((row + 1) * BYTES_PER_ROW);
        let character = |offset| match byte_of(data, offset) {
            Some(byte @ b' '..=b'~') => char::from(byte),
            Some(_) => '·',
            None => ' ',
        };
        offsets.map(character).collect()
    };
    let content = Content {
        name: "Table of bytes",
        size: [BYTES_PER_ROW, length.div_ceil(BYTES_PER_ROW)],
        cell_width: 2,
        column_header: &|column| format!("+{column:x}"),
        row_header: &|row| address(row * BYTES_PER_ROW),
        row_footer: &characters,
        cell: &cell,
        selected: selected.map(|it| [it % BYTES_PER_ROW, it / BYTES_PER_ROW]),
        must_reveal: selection.must_reveal,
    };
    if let Some([column, row]) = sheet.show(ui, content).filter(|_| layout.is_packed()) {
        let offset = row * BYTES_PER_ROW + column;
        // The right arrow moves by a byte, which can be one of the same element.
        let is_stepping = Some(offset) == selected.map(|it| it + 1) && !offset.is_multiple_of(size);
        let index =
            offset / size + usize::from(is_stepping && !ui.input(|it| it.pointer.any_click()));
        selection.index = Some(index.min(layout.count() - 1));
    }
}
