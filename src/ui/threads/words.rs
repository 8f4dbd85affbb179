//! How threads and their places are named, the same in every panel.

use std::collections::BTreeMap;

use egui::{RichText, Ui};

use super::{colors, controls};
use crate::engine::grid::GridReader;
use crate::model::{Dim3, GpuState, LaneState, LineGroup, Site, SourceLine, Warp};
use crate::text::{shorten_name, thousands};
use crate::ui::theme::palette;

/// "faults.cu:27", "tiled.cu:32 in __trap", or an address.
fn place(line: Option<&SourceLine>, inside: Option<&str>, pc: u64) -> String {
    match (line, inside.map(shorten_name)) {
        (Some(line), None) => line.to_string(),
        (Some(line), Some(function)) => format!("{line} in {function}"),
        (None, Some(function)) => function,
        (None, None) if pc == 0 => "position unknown".into(),
        (None, None) => format!("{pc:#x}"),
    }
}

/// "5,3" in a flat block or grid: without the coordinates that are always 0.
pub fn short_position(Dim3 { x, y, z }: Dim3, size: Dim3) -> String {
    match (size.y, size.z) {
        (1, 1) => x.to_string(),
        (_, 1) => format!("{x},{y}"),
        _ => format!("{x},{y},{z}"),
    }
}

fn site_name(site: &Site) -> String {
    place(site.line.as_ref(), site.inside.as_deref(), site.pc)
}

pub fn group_name(group: &LineGroup) -> String {
    let pc = group.pc.unwrap_or_default();
    place(group.line.as_ref(), group.inside.as_deref(), pc)
}

/// A lane's state and place, for a tooltip. `warp` is an index into the state's warps.
pub fn describe_lane(ui: &mut Ui, state: &GpuState, warp: usize, lane: u32) {
    let (warp, p) = (&state.warps[warp], palette(ui));
    let lane_state = state.state_of(warp, lane);
    let name = warp.fault_of(lane).unwrap_or(lane_state.name());
    ui.horizontal(|ui| {
        controls::swatch(ui, colors::of_state(p, lane_state));
        ui.label(name);
        if let Some(site) = state.site_of(warp, lane) {
            ui.monospace(site_name(site));
        }
    });
    let note = match lane_state {
        LaneState::Divergent => "It waits while its warp runs another branch.\n",
        LaneState::Faulted => "A warp's exception shows in all its active lanes.\n",
        _ => "",
    };
    let slot = warp.id.slot;
    let (device, sm, index) = (slot.device, slot.sm, warp.id.index);
    let position = format!(
        "warp {index} lane {lane} · GPU {device} SM {sm} slot {}",
        slot.warp
    );
    ui.label(RichText::new(format!("{note}{position}")).weak());
}

/// How many of these warps' threads are in each state and on each line, for a tooltip.
pub fn describe_warps(ui: &mut Ui, grid: &GridReader, warps: &[usize]) {
    const MOST_LINES: usize = 5;
    let (state, positions) = (grid.state(), grid.positions());
    let warps = warps.iter().map(|&index| &state.warps[index]);
    ui.horizontal(|ui| state_keys(ui, count_states(state, warps.clone())));
    let mut groups = BTreeMap::new();
    for (warp, part) in warps.flat_map(|warp| warp.parts.iter().map(move |part| (warp, part))) {
        if let Some(group) = positions.group_at(warp.id.kernel, part.site) {
            *groups.entry(group).or_insert(0) += part.lanes.count_ones();
        }
    }
    for (&group, count) in groups.iter().take(MOST_LINES) {
        ui.monospace(format!(
            "{count:>4} at {}",
            group_name(&positions.groups[group])
        ));
    }
    if groups.len() > MOST_LINES {
        ui.weak(format!("and {} more places", groups.len() - MOST_LINES));
    }
}

/// For each of [`LaneState::ALL`].
pub fn count_states<'a>(state: &GpuState, warps: impl Iterator<Item = &'a Warp>) -> [u64; 5] {
    let mut counts = [0; 5];
    for warp in warps {
        for (count, lanes) in counts.iter_mut().zip(state.states(warp)) {
            *count += u64::from(lanes.count_ones());
        }
    }
    counts
}

pub fn state_keys(ui: &mut Ui, counts: [u64; 5]) {
    for (state, count) in LaneState::ALL.into_iter().zip(counts).filter(|it| it.1 > 0) {
        let text = format!("{} {}", thousands(count), state.name());
        controls::key(ui, colors::of_state(palette(ui), state), &text);
    }
}
