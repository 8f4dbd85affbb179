//! The focused thread's registers, by group.

use egui::Ui;

use super::sass::operands::value_menu;
use crate::engine::sass_value::{Format, SassValue};
use crate::model::{Number, Register, RegisterGroup};
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::panels::empty;
use crate::ui::past::Past;
use crate::ui::theme::{self, Palette};
use crate::ui::widgets::table::{Cell, Column, Group, Rows, Table};
use crate::ui::widgets::{self, Icon, Severity};

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Same,
    Changed,
    Stale,
    Recomputed,
}

struct Registers<'a> {
    cx: &'a Cx<'a>,
    all: Vec<(Register, Standing)>,
    /// By the step that History shows.
    written: Vec<String>,
    on_gpu: bool,
    palette: &'static Palette,
}

pub fn show(table: &mut Table, ui: &mut Ui, cx: &Cx) {
    let contents = "the focused thread's registers";
    let Some((session, view)) = empty::stopped(ui, cx, Icon::Binary, contents) else {
        return;
    };
    let mut rows = Registers {
        cx,
        all: Vec::new(),
        written: Vec::new(),
        on_gpu: view.focus.gpu().is_some(),
        palette: theme::palette(ui),
    };
    if let Some(past) = cx.past {
        return show_past(table, ui, cx, past, rows);
    }
    let fetched = session.register_groups();
    if let Some(error) = fetched.fresh_error() {
        return widgets::empty_state(ui, Icon::Binary, error);
    }
    if rows.on_gpu && view.is_caller(view.selected) {
        let detail = "The functions that this frame called may have reused them.";
        widgets::banner(ui, Severity::Warning, "Possibly stale", detail);
    }
    let mut groups = Vec::new();
    for (kind, members) in fetched.value.iter().flat_map(|groups| groups.iter()) {
        let mut group = Group {
            title: format!("{kind:?}"),
            starts_closed: *kind != RegisterGroup::General,
            ..Group::default()
        };
        if table.is_open(&group) {
            let values = session.registers(members);
            let before = values.previous.as_deref().map_or(&[][..], Vec::as_slice);
            for register in values.value.iter().flat_map(|all| all.iter()) {
                let differs = |old: &Register| old.name == register.name && old != register;
                let standing = match before.iter().any(differs) {
                    _ if values.is_stale => Standing::Stale,
                    true => Standing::Changed,
                    false => Standing::Same,
                };
                group.rows.push(rows.all.len());
                rows.all.push((register.clone(), standing));
            }
        }
        groups.push(group);
    }
    table.show(ui, cx, "registers", &mut rows, groups);
}

fn show_past(table: &mut Table, ui: &mut Ui, cx: &Cx, past: &Past, mut rows: Registers) {
    let register = |(name, bits): (String, Option<u32>)| {
        let value = bits.map(|bits| format!("{bits:#x}"));
        (Register { name, value }, Standing::Recomputed)
    };
    rows.all = Vec::from_iter(past.history.registers(past.step).into_iter().map(register));
    rows.written = Vec::from_iter(
        past.history
            .step(past.step)
            .writes
            .into_iter()
            .map(|it| it.0),
    );
    rows.on_gpu = true;
    empty::past_note(ui, cx, &format!("Recomputed, after {}", past.title()));
    let all = vec![Group::of(0..rows.all.len())];
    for (row, response) in table.show(ui, cx, "registers", &mut rows, all) {
        if response
            .on_hover_text("Go to the step that wrote it")
            .clicked()
            && let Some(step) = past.history.writer(past.step, &rows.all[row].0.name)
        {
            cx.push(Action::ShowHistory(past.history.thread, Some(step)));
        }
    }
}

impl Rows for Registers<'_> {
    fn columns(&self) -> Vec<Column> {
        let mut columns = vec![
            Column::new("Name", 64.0).up_to(84.0),
            Column::new("Value", 96.0).wide(),
            Column::new("Integer", 100.0).up_to(170.0).right(),
        ];
        // A GPU register has no type: the same bits are an int to one instruction, a float to the next.
        columns.extend(
            self.on_gpu
                .then(|| Column::new("Float", 100.0).up_to(130.0).right()),
        );
        columns
    }

    fn cell(&self, row: usize, column: usize) -> Cell {
        let (p, (Register { name, value }, standing)) = (self.palette, &self.all[row]);
        let holds_data = !self.on_gpu || name.trim_start_matches('U').starts_with('R');
        let number = value.as_deref().and_then(Number::read);
        let bits = match number {
            Some(Number::Address(bits)) if holds_data => Some(bits),
            _ => None,
        };
        let cell = match (column, value, bits) {
            (0, ..) => Cell::new(name).color(p.syntax.function),
            (1, None, _) if *standing == Standing::Recomputed => Cell::absent("not known"),
            (1, None, ..) => Cell::absent("unreadable"),
            (1, Some(text), ..) => Cell {
                number,
                ..Cell::new(text)
            }
            .color(match standing {
                Standing::Same | Standing::Recomputed => p.strong,
                Standing::Changed => p.changed,
                Standing::Stale => p.faint,
            }),
            (2, _, Some(bits)) => {
                let signed = if self.on_gpu {
                    i64::from(bits as i32)
                } else {
                    bits as i64
                };
                Cell::new(signed).sorted_as(signed).color(p.dim)
            }
            (3, _, Some(bits)) => Cell::float(bits as u32).color(p.dim),
            _ => Cell::default(),
        };
        let is_recomputed = *standing == Standing::Recomputed && column > 0 && !cell.is_absent;
        Cell {
            is_recomputed,
            ..cell.code()
        }
    }

    fn label(&self, row: usize) -> String {
        let (register, standing) = &self.all[row];
        let doubt = match standing {
            Standing::Stale => " (not current)",
            Standing::Recomputed => " (recomputed)",
            _ => "",
        };
        format!("{} = {}{doubt}", register.name, self.cell(row, 1).text)
    }

    fn is_selected(&self, row: usize) -> bool {
        self.written.contains(&self.all[row].0.name)
    }

    fn menu(&mut self, ui: &mut Ui, row: usize) {
        if ui.button("Copy Value").clicked() {
            ui.copy_text(self.cell(row, 1).text);
        }
        let named = SassValue::parse(&format!("${}", self.all[row].0.name));
        let Some(SassValue(storage, _)) = named.filter(|_| self.on_gpu) else {
            return;
        };
        value_menu(ui, self.cx, SassValue(storage, Format::Integer), None);
        if storage.starts_a_pair() {
            let pair = SassValue(storage, Format::Address);
            let address = pair.join(|wanted| {
                let (found, _) = self
                    .all
                    .iter()
                    .find(|it| it.0.name == wanted.to_string() && it.1 != Standing::Stale)?;
                u32::from_str_radix(found.value.as_ref()?.strip_prefix("0x")?, 16).ok()
            });
            ui.separator();
            value_menu(ui, self.cx, pair, address);
        }
    }
}
