//! What a lane's colour means.

use egui::Color32;

use crate::diagnosis::{Hang, Verdict};
use crate::engine::grid::{GridReader, LaneValuesReader};
use crate::model::{ColumnSummary, LaneState, LaneValue, launched_lanes};
use crate::text::named;
use crate::ui::theme::{self, Palette};

/// Values share this many colours, so that a small block can be summed up in a few.
const SHADES: f32 = 64.0;

named! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub enum ColorBy {
        #[default]
        State = "State",
        Line = "Line",
        Wait = "Wait",
        Sm = "SM",
        Kernel = "Kernel",
        Value = "Value",
    }
}

/// Some lanes of a warp, and their colour.
pub type Coat = (u32, Color32);

pub fn of_state(palette: &Palette, state: LaneState) -> Color32 {
    match state {
        LaneState::Active => palette.category(2),
        LaneState::Divergent => palette.category(1),
        LaneState::AtBarrier => palette.category(5),
        LaneState::Faulted => palette.breakpoint,
        LaneState::Exited => exited(palette),
    }
}

/// The root of a hang is red, and so no other kind of wait is orange.
pub fn of_wait(palette: &Palette, hang: &Hang, kind: usize) -> Color32 {
    const CALM: [usize; 5] = [4, 0, 2, 5, 3];
    match (kind, hang.verdict) {
        (0, Verdict::Stuck) => palette.breakpoint,
        _ => palette.category(CALM[kind % CALM.len()]),
    }
}

pub fn exited(palette: &Palette) -> Color32 {
    palette.control.lerp_to_gamma(palette.faint, 0.28)
}

/// A live lane whose value is not read yet, is missing, or is no number.
pub fn without_value(palette: &Palette) -> Color32 {
    palette.faint
}

pub fn nan(palette: &Palette) -> Color32 {
    palette.breakpoint
}

pub fn infinite(palette: &Palette) -> Color32 {
    palette.category(3)
}

/// From low (0) to high (1). The ramp's darkest end would vanish in the dark theme.
pub fn shade(share: f32) -> Color32 {
    theme::ramp(0.12 + 0.88 * (share * SHADES).round() / SHADES)
}

pub fn of_value(palette: &Palette, value: &LaneValue, column: &ColumnSummary) -> Color32 {
    match value.number() {
        None => without_value(palette),
        Some(number) if number.real().is_nan() => nan(palette),
        Some(number) if number.real().is_infinite() => infinite(palette),
        Some(number) => shade(column.fraction(number)),
    }
}

pub struct Colors<'a> {
    pub by: ColorBy,
    pub palette: &'a Palette,
    pub grid: &'a GridReader,
    /// Of one expression.
    pub values: &'a LaneValuesReader,
    /// The lowest and the highest that has a warp, where they are coloured.
    pub sms: (u32, u32),
    /// For each of [`LaneState::ALL`]. A frame asks for them thousands of times.
    states: [Color32; 5],
    exited: Color32,
    pub hang: Option<&'a Hang>,
}

impl<'a> Colors<'a> {
    pub fn new(
        by: ColorBy,
        palette: &'a Palette,
        grid: &'a GridReader,
        values: &'a LaneValuesReader,
    ) -> Self {
        let warps = grid.state().warps.iter().take_while(|_| by == ColorBy::Sm);
        let sms = warps.map(|warp| warp.id.slot.sm);
        let sms = sms.clone().min().zip(sms.max()).unwrap_or_default();
        Self {
            by,
            palette,
            grid,
            values,
            sms,
            states: LaneState::ALL.map(|it| of_state(palette, it)),
            exited: exited(palette),
            hang: None,
        }
    }

    /// Adds the colours of all the lanes that a warp was launched with.
    pub fn coat(&self, index: usize, coats: &mut Vec<Coat>) {
        let (state, palette) = (self.grid.state(), self.palette);
        let warp = &state.warps[index];
        let mut add = |lanes: u32, color| coats.extend((lanes != 0).then_some((lanes, color)));
        match self.by {
            ColorBy::State => {
                for (color, lanes) in self.states.into_iter().zip(state.states(warp)) {
                    add(lanes & warp.live(), color);
                }
            }
            ColorBy::Line => {
                for part in &warp.parts {
                    let group = self.grid.positions().group_at(warp.id.kernel, part.site);
                    add(part.lanes, palette.category(group.unwrap_or_default()));
                }
            }
            ColorBy::Wait => {
                let kind = |hang: &Hang| {
                    Some(of_wait(
                        palette,
                        hang,
                        *hang.kind_of.get(&(warp.id.kernel, warp.id.block))?,
                    ))
                };
                add(
                    warp.live(),
                    self.hang.and_then(kind).unwrap_or(without_value(palette)),
                );
            }
            ColorBy::Sm => {
                let (first, last) = self.sms;
                let share = (warp.id.slot.sm - first) as f32 / (last - first).max(1) as f32;
                add(warp.live(), shade(share));
            }
            ColorBy::Kernel => {
                let launch = state
                    .launches
                    .iter()
                    .position(|it| it.kernel.id == warp.id.kernel);
                add(warp.live(), palette.category(launch.unwrap_or_default()));
            }
            ColorBy::Value => match (self.values.rows(index), self.values.summaries()) {
                (rows @ [_, ..], [column]) => {
                    for row in rows {
                        add(1 << row.lane, of_value(palette, &row.values[0], column));
                    }
                }
                _ => add(warp.live(), without_value(palette)),
            },
        }
        let launched = launched_lanes(warp.id.block_size, warp.id.index);
        add(launched & !warp.live(), self.exited);
    }

    pub fn of_lane(&self, index: usize, lane: u32) -> Color32 {
        let mut coats = Vec::new();
        self.coat(index, &mut coats);
        let coat = coats.iter().find(|(lanes, _)| lanes >> lane & 1 == 1);
        coat.map_or(self.exited, |coat| coat.1)
    }
}
