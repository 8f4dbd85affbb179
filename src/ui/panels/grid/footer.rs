//! Under the picture: the focused block's warps, the focused warp's lanes, and the legend.

use egui::{Align2, Rect, Response, Role, Sense, Ui, WidgetInfo, vec2};

use super::paint::{absent_fill, finished_fill};
use super::sheet::Sheet;
use crate::model::{LineGroup, WARP_SIZE, has_effects, lanes_of, launched_lanes, warps_in};
use crate::text::{counted, shorten_name};
use crate::ui::feature::Cx;
use crate::ui::theme::{self, GAP, GAP_SMALL};
use crate::ui::threads::colors::{self, ColorBy, Colors};
use crate::ui::threads::controls::{self, KEY_HEIGHT, key, note};
use crate::ui::threads::quads::{Quads, cross, ring};
use crate::ui::threads::words::{
    count_states, describe_lane, describe_warps, group_name, state_keys,
};
use crate::ui::threads::{StoppedGpu, focus_on};
use crate::ui::widgets::shorten;

const STRIP_HEIGHT: f32 = 14.0;
const CAPTION_WIDTH: f32 = 48.0;
const WIDEST_CELL: f32 = 22.0;

/// They can be clicked at any zoom.
pub fn strips(ui: &mut Ui, cx: &Cx, gpu: StoppedGpu, colors: &Colors) {
    let Some((index, lane)) = gpu.focus() else {
        return;
    };
    let (state, p) = (gpu.grid.state(), colors.palette);
    let focused = &state.warps[index];
    let mut quads = Quads::new(ui.painter());

    let warp_cell = strip(ui, &format!("warp {}", focused.id.index));
    for slot in 0..warps_in(focused.id.block_size) {
        let mut block = state.block_range(focused.id.kernel, focused.id.block);
        let Some(index) = block.find(|&it| state.warps[it].id.index == slot) else {
            quads.add(warp_cell(slot), colors::exited(p));
            continue;
        };
        let mut coats = Vec::new();
        colors.coat(index, &mut coats);
        quads.bands(warp_cell(slot), &coats);
        let button = button(ui, warp_cell(slot), "warp", slot).on_hover_ui(|ui| {
            ui.label(theme::strong(format!("Warp {slot}")));
            describe_warps(ui, gpu.grid, &[index]);
        });
        if button.clicked() {
            cx.push(focus_on(state.warps[index].nearest_thread(1 << lane)));
        }
    }

    let lane_cell = strip(ui, &format!("lane {lane}"));
    for lane in lanes_of(launched_lanes(focused.id.block_size, focused.id.index)) {
        quads.add(lane_cell(lane), colors.of_lane(index, lane));
        let thread = focused.id.thread(lane);
        let button = button(ui, lane_cell(lane), "lane", lane).on_hover_ui(|ui| {
            ui.label(theme::strong(format!("Thread {}", thread.thread)));
            describe_lane(ui, state, index, lane);
        });
        if button.clicked() && focused.live() >> lane & 1 == 1 {
            cx.push(focus_on(thread));
        }
    }
    quads.paint(ui.painter());
    for lane in lanes_of(focused.faulted()) {
        cross(
            ui.painter(),
            lane_cell(lane),
            theme::text_on(colors.of_lane(index, lane)),
        );
    }
    ring(ui.painter(), p, warp_cell(focused.id.index));
    ring(ui.painter(), p, lane_cell(lane));
}

/// Makes room for a row of 32 cells, and returns where each is.
fn strip(ui: &mut Ui, caption: &str) -> impl Fn(u32) -> Rect + use<> {
    let (_, row) = ui.allocate_space(vec2(ui.available_width(), STRIP_HEIGHT + GAP_SMALL + 2.0));
    let row = Rect::from_min_size(row.min + vec2(0.0, 2.0), vec2(row.width(), STRIP_HEIGHT));
    let (font, color) = (theme::small_font(), theme::palette(ui).dim);
    (ui.painter()).text(row.left_center(), Align2::LEFT_CENTER, caption, font, color);
    let pitch = ((row.width() - CAPTION_WIDTH) / WARP_SIZE as f32)
        .floor()
        .clamp(3.0, WIDEST_CELL);
    move |index| {
        let corner = row.min + vec2(CAPTION_WIDTH + pitch * index as f32, 0.0);
        Rect::from_min_size(corner, vec2(pitch - 1.0, STRIP_HEIGHT))
    }
}

fn button(ui: &Ui, rect: Rect, noun: &str, number: u32) -> Response {
    let response = ui.interact(rect, ui.scope_id().with((noun, number)), Sense::CLICK);
    response
        .widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Go to {noun} {number}")));
    response
}

pub fn legend(ui: &mut Ui, colors: &Colors, sheets: &[Sheet], expression: Option<&str>) {
    let (state, p) = (colors.grid.state(), colors.palette);
    let mut counts = count_states(state, state.warps.iter());
    // The warps that have left a resident block are not in the state.
    let launched: u64 = state
        .blocks()
        .map(|block| block[0].id.block_size.volume())
        .sum();
    counts[4] = launched.saturating_sub(counts[..4].iter().sum());
    ui.spacing_mut().interact_size.y = KEY_HEIGHT;
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing = vec2(GAP + 2.0, 0.0);
        match colors.by {
            ColorBy::State => {}
            ColorBy::Line => categories(ui, colors.grid.positions().groups.iter().map(line_key)),
            ColorBy::Kernel => categories(
                ui,
                state
                    .launches
                    .iter()
                    .map(|it| shorten_name(&it.kernel.name)),
            ),
            ColorBy::Wait => waits(ui, colors),
            ColorBy::Sm => {
                controls::ramp_key(ui, format!("SM {}", colors.sms.0), colors.sms.1.to_string())
            }
            ColorBy::Value => values(ui, colors, expression),
        }
        if colors.by != ColorBy::State {
            counts[..4].fill(0);
        }
        state_keys(ui, counts);
        let finished: usize = sheets.iter().map(|sheet| sheet.finished.len()).sum();
        if finished > 0 {
            key(
                ui,
                finished_fill(p),
                &format!("{} finished", counted(finished as u64, "block")),
            );
        }
        let has_gaps =
            |it: &&Sheet| ((it.cells.len() + it.finished.len()) as u64) < it.size.volume();

        let mut absences: Vec<_> = sheets
            .iter()
            .filter(has_gaps)
            .map(|it| it.absence())
            .collect();
        absences.sort_unstable();
        absences.dedup();
        if !absences.is_empty() {
            let swatch = key(ui, absent_fill(p), &absences.join(" or "));
            (ui.painter()).rect_stroke(swatch, 2, (1.0, p.border), egui::StrokeKind::Inside);
        }
        if let Some(text) = colors.grid.refining() {
            note(ui, text);
        }
    });
}

/// Threads that faulted or wait can be a group of their own, beside another of the same place.
fn line_key(group: &LineGroup) -> String {
    match group_name(group) {
        name if group.faulted == group.threads => format!("{name}, faulted"),
        name if group.at_barrier => format!("{name}, at a barrier"),
        name => name,
    }
}

fn categories(ui: &mut Ui, names: impl Iterator<Item = String>) {
    for (index, name) in names.enumerate() {
        key(ui, theme::palette(ui).category(index), &name);
    }
}

fn waits(ui: &mut Ui, colors: &Colors) {
    const MOST_KINDS: usize = 5;
    let Some(hang) = colors.hang else {
        return note(
            ui,
            "Waits are worked out after a pause or an attach, and in a hang's dump.",
        );
    };
    for (index, kind) in hang.kinds.iter().enumerate().take(MOST_KINDS) {
        let text = format!("{}: {}", counted(kind.blocks, "block"), kind.label);
        key(
            ui,
            colors::of_wait(colors.palette, hang, index),
            &shorten(&text, 52),
        );
    }
    if hang.kinds.len() > MOST_KINDS {
        note(ui, format!("and {} more", hang.kinds.len() - MOST_KINDS));
    }
    if hang.kind_of.len() < colors.grid.state().blocks().count() {
        key(ui, colors::without_value(colors.palette), "no wait found");
    }
}

fn values(ui: &mut Ui, colors: &Colors, expression: Option<&str>) {
    if expression.is_some_and(has_effects) {
        return note(
            ui,
            "That would write to the program, so it is not evaluated.",
        );
    }
    let Some(column) = colors.values.summaries().first() else {
        return;
    };
    controls::value_keys(ui, column);
    let unread = colors.values.progress().map(|_| "not read yet");
    let missing = Vec::from_iter(
        column
            .without_number
            .iter()
            .map(String::as_str)
            .chain(unread),
    );
    if !missing.is_empty() {
        key(
            ui,
            colors::without_value(colors.palette),
            &missing.join(" or "),
        );
    }
    if column.doubtful > 0 {
        note(ui, "possibly stale");
    }
}
