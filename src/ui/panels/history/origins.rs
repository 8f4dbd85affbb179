//! Where the values of the current step came from, each a link to the step that made it.

use std::collections::{HashSet, VecDeque};

use egui::{Button, RichText, TextWrapMode, Ui};

use super::steps::{Unit, named_value, result_of};
use crate::diagnosis::retrace::{History, Origin};
use crate::model::GpuThread;
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::past::{Past, recomputed};
use crate::ui::theme::GAP_LARGE;

/// A sum in a long loop goes back through all of it, and this is done within a frame.
const MOST_FOLLOWED: usize = 400;
const MOST_SHOWN: usize = 8;

pub struct Origins {
    subject: (GpuThread, usize, Unit),
    /// Each with the step that made it, unless it was there before the kernel ran.
    links: Vec<(String, Option<(GpuThread, usize)>)>,
    is_cut: bool,
}

impl Origins {
    pub fn is_of(&self, past: &Past, unit: Unit) -> bool {
        self.subject == (past.history.thread, past.step, unit)
    }

    /// By instruction, the operands. By line, what they were computed from: loads, arguments and
    /// coordinates.
    pub fn of(past: &Past, unit: Unit) -> Self {
        let history = &*past.history;
        let (mut found, mut followed) = (Vec::new(), HashSet::new());
        let mut waiting = VecDeque::from(history.origins(past.step));
        // Memory that no step wrote tells nothing: it is the loaded value itself, or not known.
        let own = result_of(history, past.step);
        let is_news =
            |it: &Origin| it.value.is_some() && !own.starts_with(&format!("{} =", it.name));
        waiting.retain(|it| it.step.is_some() || is_news(it));
        while found.len() < MOST_SHOWN
            && followed.len() < MOST_FOLLOWED
            && let Some(origin) = waiting.pop_front()
        {
            let own = origin
                .step
                .filter(|_| origin.thread.is_none() && unit == Unit::Line);
            match own {
                Some(step) if !followed.insert(step) => {}
                Some(step) if history.describe(step).is_none() => {
                    waiting.extend(history.origins(step))
                }
                _ if found.contains(&origin) => {}
                _ => found.push(origin),
            }
        }
        let links = join_halves(found)
            .into_iter()
            .map(|it| link_to(history, &it, unit))
            .collect();
        Self {
            subject: (history.thread, past.step, unit),
            links,
            is_cut: !waiting.is_empty(),
        }
    }

    pub fn show(&self, ui: &mut Ui, cx: &Cx, past: &Past) {
        let (history, result) = (&past.history, result_of(&past.history, past.step));
        ui.spacing_mut().interact_size.y = 17.0;
        ui.spacing_mut().item_spacing.x = GAP_LARGE;
        ui.horizontal_wrapped(|ui| {
            // Whole, on the next line if need be.
            ui.style_mut().wrap_mode = Some(TextWrapMode::Extend);
            let words = |ui: &Ui, text: &str| recomputed(ui, text).size(11.0);
            let link = |ui: &mut Ui, text: RichText| {
                ui.add(Button::new(text.underline()).frame(false).small())
            };
            ui.label(words(
                ui,
                if result.is_empty() {
                    &past.instruction().text
                } else {
                    &result
                },
            ));
            if !self.links.is_empty() {
                ui.weak("from");
            }
            for (text, step) in &self.links {
                let Some((thread, step)) = *step else {
                    ui.label(words(ui, text));
                    continue;
                };
                if link(ui, words(ui, text))
                    .accessible_name(format!("From {text}"))
                    .clicked()
                {
                    cx.push(Action::ShowHistory(thread, Some(step)));
                }
            }
            if self.is_cut {
                ui.weak("and more");
            }
            for (register, _) in history.step(past.step).writes {
                let label = format!("Compare {register} across Lanes");
                let text = RichText::new(&label)
                    .small()
                    .color(ui.visuals().hyperlink_color);
                if ui.add(Button::new(text).frame(false).small()).clicked() {
                    cx.push(Action::ComparePast(register));
                }
            }
        });
    }
}

/// The low word of a pointer, alone, would pass for its value.
fn join_halves(mut origins: Vec<Origin>) -> Vec<Origin> {
    for upper in origins.clone() {
        let whole = upper.name.strip_prefix("upper half of ");
        if let Some(lower) = origins.iter_mut().find(|it| Some(&*it.name) == whole) {
            lower.value = lower
                .value
                .zip(upper.value)
                .map(|(low, high)| high << 32 | low);
            origins.retain(|it| *it != upper);
        }
    }
    origins
}

fn link_to(history: &History, origin: &Origin, unit: Unit) -> (String, Option<(GpuThread, usize)>) {
    let value = named_value(&origin.name, origin.value);
    let text = match (origin.thread, origin.step) {
        (Some(other), _) => format!("{value}, by thread {}", other.thread),
        (None, Some(step)) if unit == Unit::Line => history.describe(step).unwrap_or(value),
        _ => value,
    };
    let thread = origin.thread.unwrap_or(history.thread);
    (text, origin.step.map(|step| (thread, step)))
}
