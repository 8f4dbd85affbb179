//! The focused thread's registers, by group.

use std::collections::BTreeSet;

use egui::{RichText, Ui};

use crate::model::{Register, RegisterGroup};
use crate::ui::feature::Cx;
use crate::ui::panels::empty;
use crate::ui::theme;
use crate::ui::widgets::{self, Icon, Row, Severity};

pub struct RegistersPanel {
    open: BTreeSet<RegisterGroup>,
}

impl Default for RegistersPanel {
    fn default() -> Self {
        Self {
            open: [RegisterGroup::General].into(),
        }
    }
}

enum Line {
    Group(RegisterGroup),
    Register {
        register: Register,
        is_stale: bool,
        is_changed: bool,
    },
}

impl RegistersPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        let contents = "the focused thread's registers";
        let Some((session, view)) = empty::stopped(ui, cx, Icon::Binary, contents) else {
            return;
        };
        let on_gpu = view.focus.gpu().is_some();
        let groups = session.register_groups();
        if let Some(error) = groups.fresh_error() {
            return widgets::empty_state(ui, Icon::Binary, error);
        }
        if on_gpu && view.selected > 0 {
            let detail = "The functions that this frame called may have reused them.";
            widgets::banner(ui, Severity::Warning, "Possibly stale", detail);
        }
        let mut lines = Vec::new();
        for (group, members) in groups.value.iter().flat_map(|groups| groups.iter()) {
            lines.push(Line::Group(*group));
            if !self.open.contains(group) {
                continue;
            }
            let values = session.registers(members);
            let before = values.previous.as_deref().map_or(&[][..], Vec::as_slice);
            let registers = values.value.iter().flat_map(|all| all.iter());
            lines.extend(registers.map(|register| {
                Line::Register {
                    register: register.clone(),
                    is_stale: values.is_stale,
                    is_changed: before
                        .iter()
                        .any(|old| old.name == register.name && old != register),
                }
            }));
        }
        let palette = theme::palette(ui);
        widgets::rows(ui, "registers", lines.len(), |ui, index| {
            match &lines[index] {
                Line::Group(group) => {
                    let title = format!("{group:?}");
                    let row = Row::new(&title).expanded(Some(self.open.contains(group)));
                    let shown = row.text(theme::strong(&title).color(palette.dim)).show(ui);
                    if (shown.toggled || shown.response.clicked()) && !self.open.remove(group) {
                        self.open.insert(*group);
                    }
                }
                Line::Register {
                    register,
                    is_stale,
                    is_changed,
                } => {
                    let color = match (is_stale, is_changed) {
                        (true, _) => palette.faint,
                        (false, true) => palette.changed,
                        (false, false) => palette.strong,
                    };
                    register_row(ui, register, color, on_gpu, *is_stale);
                }
            }
        });
    }
}

fn register_row(
    ui: &mut Ui,
    register: &Register,
    color: egui::Color32,
    on_gpu: bool,
    is_stale: bool,
) {
    let Register { name, value } = register;
    let text = value.as_deref().unwrap_or("unreadable");
    let label = format!(
        "{name} = {text}{}",
        if is_stale { " (not current)" } else { "" }
    );
    let mono = |text: String| RichText::new(text).font(theme::mono_font());
    let name_text = mono(format!("{name:<6}")).color(theme::palette(ui).syntax.function);
    let mut row = Row::new(&label)
        .depth(1)
        .text(name_text)
        .detail(mono(text.to_owned()).color(color));
    let bits = text
        .strip_prefix("0x")
        .and_then(|digits| u64::from_str_radix(digits, 16).ok());
    // A GPU register has no type: the same bits are an int to one instruction, a float to the next.
    let holds_data = name.trim_start_matches('U').starts_with('R');
    match bits {
        Some(bits) if on_gpu && holds_data => {
            let float = f32::from_bits(bits as u32);
            let as_float = match float.is_normal() {
                true => format!("  ·  {float:?}f"),
                false => String::new(),
            };
            row = row.trailing(format!("{}{as_float}", bits as u32 as i32));
        }
        Some(bits) if !on_gpu => row = row.trailing((bits as i64).to_string()),
        _ => {}
    }
    row.show(ui)
        .response
        .on_hover_text(text)
        .context_menu(|ui| {
            if ui.button("Copy Value").clicked() {
                ui.copy_text(text.to_owned());
            }
        });
}
