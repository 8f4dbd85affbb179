//! A history as a list of lines or of instructions, each with what it loaded and stored.

use std::ops::Range;

use egui::{Align, Layout, RichText, Ui};

use crate::diagnosis::retrace::History;
use crate::engine::Session;
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::past::{recomputed, transfer};
use crate::ui::theme::{self, palette};
use crate::ui::widgets::{self, Row};

/// Of a line's loads and stores. By instruction, all are listed.
const MOST_VALUES: usize = 4;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Unit {
    #[default]
    Line,
    Instruction,
}

impl Unit {
    fn rows(self, history: &History) -> usize {
        match self {
            Self::Line => history.visits().len(),
            Self::Instruction => history.len(),
        }
    }

    pub fn row_of(self, history: &History, step: usize) -> usize {
        match self {
            Self::Line => history.visits().partition_point(|it| it.steps.end <= step),
            Self::Instruction => step,
        }
    }

    fn steps(self, history: &History, row: usize) -> Range<usize> {
        match self {
            Self::Line => history.visits()[row].steps.clone(),
            Self::Instruction => row..row + 1,
        }
    }

    /// A row is shown as it has run to its end, or to the fault in it.
    fn step_of(self, history: &History, row: usize) -> usize {
        let steps = self.steps(history, row);
        history
            .fault
            .filter(|it| steps.contains(it))
            .unwrap_or(steps.end - 1)
    }

    pub fn before(self, history: &History, step: usize) -> Option<usize> {
        Some(self.step_of(history, self.row_of(history, step).checked_sub(1)?))
    }

    pub fn after(self, history: &History, step: usize) -> Option<usize> {
        let row = self.row_of(history, step) + 1;
        (row < self.rows(history)).then(|| self.step_of(history, row))
    }
}

/// What a step loaded or stored, or else the registers that it wrote.
pub fn result_of(history: &History, step: usize) -> String {
    transfer(history, step).unwrap_or_else(|| {
        let step = history.step(step);
        let writes = step
            .writes
            .iter()
            .map(|(name, bits)| named_value(name, bits.map(u64::from)));
        match step.ran {
            _ if step.skips => "either way: not known".to_owned(),
            Some(false) => "not run".to_owned(),
            _ => Vec::from_iter(writes).join(", "),
        }
    })
}

/// Small numbers are counts and indices; large ones are more often addresses or floats.
pub fn named_value(name: &str, bits: Option<u64>) -> String {
    match bits {
        None => format!("{name} = ?"),
        Some(bits @ ..0x10_0000) => format!("{name} = {bits}"),
        Some(bits) => format!("{name} = {bits:#x}"),
    }
}

pub fn show(
    ui: &mut Ui,
    cx: &Cx,
    session: &Session,
    history: &History,
    unit: Unit,
    current: Option<usize>,
    reveal: Option<usize>,
) {
    let p = palette(ui);
    widgets::rows_revealing(ui, "history", unit.rows(history), reveal, |ui, row| {
        let steps = unit.steps(history, row);
        let first = history.step(steps.start);
        let line = first.instruction.source.as_ref();
        let source = || cx.sessions.sources.line(&session.info()?.host, line?);
        let code = match (unit, line) {
            (Unit::Instruction, _) => first.instruction.text.clone(),
            (_, Some(line)) => source().map_or(line.to_string(), |text| text.trim().to_owned()),
            (_, None) => "code without a line".to_owned(),
        };
        let transfers = history.transfers();
        let [from, to] =
            [steps.start, steps.end].map(|end| transfers.partition_point(|&it| it < end));
        let with_values = match unit {
            Unit::Line => &transfers[from.max(to.saturating_sub(MOST_VALUES))..to],
            Unit::Instruction => &[row],
        };
        let values = with_values
            .iter()
            .map(|&step| (step, result_of(history, step)));
        let values = Vec::from_iter(values.filter(|(_, text)| !text.is_empty()));
        let turn = first.turn.map(|turn| format!("turn {turn}"));
        let has_fault = history.fault.is_some_and(|it| steps.contains(&it));

        let is_current = current.is_some_and(|it| steps.contains(&it));
        let mut label = vec![match (unit, line) {
            (Unit::Line, Some(line)) => format!("Recomputed {line}"),
            _ => format!("Recomputed step {}: {code}", steps.start + 1),
        }];
        label.extend(turn.iter().chain(values.iter().map(|it| &it.1)).cloned());
        label.extend(has_fault.then(|| "faulted".to_owned()));
        let label = label.join(" | ");
        let number = line.map_or(String::new(), |it| it.line.to_string());
        let number = RichText::new(format!("{number:>3}")).font(theme::mono_font());
        let row_widget = Row::new(&label)
            .selected(is_current)
            .text(number.color(if has_fault { p.error } else { p.faint }));
        let shown = row_widget.show_with(ui, |ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                if let Some(turn) = &turn {
                    widgets::badge(ui, turn, p.recomputed);
                }
                for (step, text) in values.iter().rev() {
                    let is_bad = history.fault == Some(*step);
                    let words = recomputed(ui, text).size(11.0);
                    let words = if is_bad { words.color(p.error) } else { words };
                    if !value(ui, words, current == Some(*step), || {
                        cx.push(Action::ShowHistory(history.thread, Some(*step)))
                    }) {
                        break;
                    }
                }
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    let code = RichText::new(&code).font(theme::mono_font());
                    ui.label(code.color(if has_fault { p.error } else { p.text }));
                });
            });
        });
        if has_fault && !is_current {
            ui.painter()
                .rect_filled(shown.response.rect, 0, p.fault_line);
        }
        if shown.response.clicked() {
            cx.push(Action::ShowHistory(
                history.thread,
                Some(unit.step_of(history, row)),
            ));
        }
    });
}

/// Returns whether it had room. Cut short, 821 would read as 82.
fn value(ui: &mut Ui, words: RichText, is_current: bool, on_click: impl FnOnce()) -> bool {
    let galley = egui::WidgetText::from(words).into_galley(
        ui,
        Some(egui::TextWrapMode::Extend),
        0.0,
        egui::TextStyle::Body,
    );
    if galley.size().x + 16.0 > ui.available_width() {
        ui.weak("…");
        return false;
    }
    let p = palette(ui);
    let edge = if is_current {
        p.recomputed
    } else {
        egui::Color32::TRANSPARENT
    };
    let button = egui::Button::new(galley)
        .small()
        .fill(p.tint(p.recomputed))
        .stroke((1.0, edge));
    if ui
        .add(button)
        .on_hover_text("Click for where it came from")
        .clicked()
    {
        on_click();
    }
    true
}
