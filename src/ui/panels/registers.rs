//! The focused thread's registers, by group.

use egui::Ui;

use crate::model::{Number, Register, RegisterGroup};
use crate::ui::feature::Cx;
use crate::ui::panels::empty;
use crate::ui::theme::{self, Palette};
use crate::ui::widgets::table::{Cell, Column, Group, Rows, Table};
use crate::ui::widgets::{self, Icon, Severity};

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Same,
    Changed,
    Stale,
}

struct Registers {
    all: Vec<(Register, Standing)>,
    on_gpu: bool,
    palette: &'static Palette,
}

pub fn show(table: &mut Table, ui: &mut Ui, cx: &Cx) {
    let contents = "the focused thread's registers";
    let Some((session, view)) = empty::stopped(ui, cx, Icon::Binary, contents) else {
        return;
    };
    let mut rows = Registers {
        all: Vec::new(),
        on_gpu: view.focus.gpu().is_some(),
        palette: theme::palette(ui),
    };
    let fetched = session.register_groups();
    if let Some(error) = fetched.fresh_error() {
        return widgets::empty_state(ui, Icon::Binary, error);
    }
    if rows.on_gpu && view.selected > 0 {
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

impl Rows for Registers {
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
        let float = bits
            .map(|it| f32::from_bits(it as u32))
            .filter(|it| it.is_normal());
        let cell = match (column, value, bits, float) {
            (0, ..) => Cell::new(name).color(p.syntax.function),
            (1, None, ..) => Cell::absent("unreadable"),
            (1, Some(text), ..) => Cell {
                number,
                ..Cell::new(text)
            }
            .color(match standing {
                Standing::Same => p.strong,
                Standing::Changed => p.changed,
                Standing::Stale => p.faint,
            }),
            (2, _, Some(bits), _) => {
                let signed = if self.on_gpu {
                    i64::from(bits as i32)
                } else {
                    bits as i64
                };
                Cell::new(signed).sorted_as(signed).color(p.dim)
            }
            (3, .., Some(float)) => Cell {
                number: Some(Number::Real(float.into())),
                ..Cell::new(format!("{float:?}")).color(p.dim)
            },
            _ => Cell::default(),
        };
        cell.code()
    }

    fn label(&self, row: usize) -> String {
        let (register, standing) = &self.all[row];
        let doubt = if *standing == Standing::Stale {
            " (not current)"
        } else {
            ""
        };
        format!("{} = {}{doubt}", register.name, self.cell(row, 1).text)
    }

    fn menu(&mut self, ui: &mut Ui, row: usize) {
        if ui.button("Copy Value").clicked() {
            ui.copy_text(self.cell(row, 1).text);
        }
    }
}
