//! Where is everyone: the resident threads by source line, as a list and in the margin.

use std::collections::HashMap;

use egui::{Align, Layout, Rect, RichText, Ui, vec2};

use crate::model::{LaneState, LineGroup};
use crate::text::{counted, shorten_name, thousands};
use crate::ui::action::Action;
use crate::ui::feature::{Cx, LineNote};
use crate::ui::theme::{self, GAP, INDENT, palette};
use crate::ui::threads::words::group_name;
use crate::ui::threads::{StoppedGpu, colors, controls, focus_on};
use crate::ui::widgets::{self, Row};

const BAR: egui::Vec2 = vec2(56.0, 6.0);
const COUNT_WIDTH: f32 = 56.0;

enum Entry {
    /// With its number of threads, like the next.
    Kernel(u64, u64),
    Group(usize, u64),
}

pub fn show(ui: &mut Ui, cx: &Cx, gpu: StoppedGpu) {
    let (state, positions) = (gpu.grid.state(), gpu.grid.positions());
    let mut entries = Vec::new();
    let mut start = 0;
    for groups in (positions.groups).chunk_by(|a, b| a.first.kernel == b.first.kernel) {
        let total = groups.iter().map(|group| group.threads).sum();
        entries.push(Entry::Kernel(groups[0].first.kernel, total));
        entries.extend((start..start + groups.len()).map(|it| Entry::Group(it, total)));
        start += groups.len();
    }
    if entries.is_empty() {
        return widgets::empty_state(ui, widgets::Icon::Users, "No thread is on the GPU.");
    }
    if !gpu.grid.is_fresh() {
        ui.multiply_opacity(0.5);
    }
    let focused = (gpu.view.focus.gpu()).and_then(|it| positions.group_of(state, it));
    widgets::rows(ui, "everyone", entries.len(), |ui, row| {
        match entries[row] {
            Entry::Kernel(id, threads) => {
                let name = state.kernel(id).map(|kernel| shorten_name(&kernel.name));
                let (name, threads) = (
                    name.unwrap_or_default(),
                    counted(threads, "resident thread"),
                );
                let label = format!("{name}: {threads}");
                let row = Row::new(&label).text(theme::strong(name)).detail(threads);
                row.trailing(gpu.grid.refining().unwrap_or_default())
                    .show(ui);
            }
            Entry::Group(index, total) => {
                let group = &positions.groups[index];
                if group_row(ui, group, index, total, focused == Some(index)) {
                    cx.push(focus_on(group.first));
                    if let Some(line) = &group.line {
                        cx.push(Action::OpenSource(line.clone()));
                    }
                }
            }
        }
    });
}

/// Returns whether it was clicked.
fn group_row(ui: &mut Ui, group: &LineGroup, index: usize, total: u64, has_focus: bool) -> bool {
    let p = palette(ui);
    let name = group_name(group);
    let faulted = (group.faulted > 0).then(|| format!("{} faulted", thousands(group.faulted)));
    let waiting = group
        .at_barrier
        .then(|| LaneState::AtBarrier.name().to_owned());
    let marks = [
        (faulted, p.error),
        (waiting, colors::of_state(p, LaneState::AtBarrier)),
    ];
    let marks = marks
        .iter()
        .filter_map(|(text, color)| Some((text.as_ref()?, *color)));
    let label: String = marks.clone().map(|(text, _)| format!(", {text}")).collect();
    let label = format!("{name}: {}{label}", counted(group.threads, "thread"));
    let row = Row::new(&label).selected(has_focus).show_with(ui, |ui| {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if ui.available_width() > 5.0 * BAR.x {
                let (_, bar) = ui.allocate_space(BAR);
                let share = (BAR.x * group.threads as f32 / total as f32).max(2.0);
                let filled = Rect::from_min_size(bar.min, vec2(share, BAR.y));
                ui.painter().rect_filled(bar, 2, p.control);
                ui.painter().rect_filled(filled, 2, p.category(index));
            }
            let count = ui.monospace(thousands(group.threads));
            ui.add_space((COUNT_WIDTH - count.rect.width()).max(0.0));
            marks.for_each(|(text, color)| _ = widgets::badge(ui, text, color));
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                ui.add_space(INDENT - GAP);
                controls::swatch(ui, p.category(index));
                ui.label(RichText::new(&name).monospace());
            });
        });
    });
    let hint = format!("Go to {}", group.first);
    row.response.on_hover_text(hint).clicked()
}

/// One note for each line, over all kernels.
pub fn margin_notes(gpu: StoppedGpu) -> impl Iterator<Item = LineNote> {
    let mut lines = HashMap::new();
    for group in &gpu.grid.positions().groups {
        if let Some(line) = &group.line {
            let (threads, faulted, _) = lines.entry(line).or_insert((0, 0, group.first));
            *threads += group.threads;
            *faulted += group.faulted;
        }
    }
    lines
        .into_iter()
        .map(|(line, (threads, faulted, first))| LineNote {
            line: line.clone(),
            text: counted(threads, "thread"),
            severity: None,
            has_fault: faulted > 0,
            on_click: Some(focus_on(first)),
        })
}
