//! What the pointer is on, and what can be said of it and done with it.

use egui::{Pos2, RichText, Ui};

use super::camera::Camera;
use super::interior::Interior;
use super::layout::SheetLayout;
use super::paint::cell_rect;
use super::sheet::Sheet;
use crate::model::{Dim3, GpuState, GpuThread, Pin, lanes_of, launched_lanes, thread_at};
use crate::text::{counted, shorten_name};
use crate::ui::action::Action;
use crate::ui::dialogs::run_to_thread::RunTo;
use crate::ui::feature::Cx;
use crate::ui::theme;
use crate::ui::threads::colors::{ColorBy, Colors};
use crate::ui::threads::words::{describe_lane, describe_warps};
use crate::ui::threads::{StoppedGpu, focus_on};

/// A resident block that is smaller than this is hit from this far, in points.
const REACH: f32 = 4.0;

/// A cell, and as much within it as can be told apart at this zoom.
#[derive(Clone, Copy)]
pub struct Spot {
    pub sheet: usize,
    pub cell: Dim3,
    pub slot: Option<u32>,
    pub lane: Option<u32>,
}

pub fn spot_at<'a>(
    camera: &Camera,
    sheets: impl Iterator<Item = (&'a Sheet, &'a SheetLayout)>,
    at: Pos2,
    pixels_per_point: f32,
) -> Option<Spot> {
    sheets.enumerate().find_map(|(number, (sheet, layout))| {
        let rect_of = |index| cell_rect(camera, layout, index);
        let mut cell = layout.cell_at(camera.point_at(at));
        if layout.cells.pitch[1] * camera.zoom() < REACH.into() {
            let near = sheet
                .cells
                .iter()
                .map(|it| (rect_of(it.index).center().distance(at), it.index));
            let nearest = near
                .filter(|it| it.0 <= REACH)
                .min_by(|a, b| a.0.total_cmp(&b.0));
            cell = nearest.map(|it| it.1).or(cell);
        }
        let cell = cell?;
        let inside = layout.interior(rect_of(cell), pixels_per_point);
        let inside = inside.filter(|_| sheet.cell(cell).is_some());
        let slot = inside.and_then(|inside| {
            let is_hit =
                |&slot: &u32| (inside.runs(slot, sheet.lanes_in(slot))).any(|run| run.contains(at));
            (0..sheet.slots).find(is_hit)
        });
        let lane = (inside.filter(Interior::shows_lanes).zip(slot)).and_then(|(inside, slot)| {
            lanes_of(sheet.lanes_in(slot)).find(|&lane| inside.square(slot, lane).contains(at))
        });
        Some(Spot {
            sheet: number,
            cell,
            slot,
            lane,
        })
    })
}

impl Spot {
    /// As indices into the state's warps.
    fn warps(self, sheet: &Sheet) -> Vec<usize> {
        let slots = (0..).zip(
            sheet
                .cell(self.cell)
                .into_iter()
                .flat_map(|cell| &cell.warps),
        );
        let own = slots.filter(|(slot, _)| self.slot.is_none_or(|it| it == *slot));
        own.filter_map(|(_, warp)| *warp).collect()
    }

    /// The live thread that it stands for.
    fn thread(self, sheet: &Sheet, state: &GpuState) -> Option<GpuThread> {
        let warps = self.warps(sheet);
        // In a block or a warp with a fault, that is what people click for.
        let faulted = warps.iter().find(|&&it| state.warps[it].faulted() != 0);
        let warp = &state.warps[*faulted.or(warps.first())?];
        let choices = match self.lane {
            Some(lane) => [warp.live() & 1 << lane; 3],
            None => [warp.faulted(), warp.active, warp.live()],
        };
        Some(warp.first_thread(choices.into_iter().find(|&lanes| lanes != 0)?))
    }

    pub fn focus(self, cx: &Cx, sheet: &Sheet, gpu: StoppedGpu) {
        if let Some(thread) = self.thread(sheet, gpu.grid.state()) {
            cx.push(focus_on(thread));
        }
    }

    pub fn menu(self, ui: &mut Ui, cx: &Cx, sheet: &Sheet, gpu: StoppedGpu, run_to: &mut RunTo) {
        let thread = self.thread(sheet, gpu.grid.state());
        if let Some(thread) = thread
            && ui
                .button(format!(
                    "Focus Block {} Thread {}",
                    thread.block, thread.thread
                ))
                .clicked()
        {
            cx.push(focus_on(thread));
        }
        let absent = sheet.kernel.as_ref().map(|kernel| GpuThread {
            kernel: kernel.id,
            block: self.cell,
            thread: Dim3::default(),
        });
        if let Some(thread) = thread.or(absent)
            && ui
                .button(format!(
                    "History of Block {} Thread {}",
                    thread.block, thread.thread
                ))
                .clicked()
        {
            cx.push(Action::ShowHistory(thread, None));
        }
        let is_to_come = sheet.cell(self.cell).is_none() && !sheet.finished.contains(&self.cell);
        let to_come =
            (sheet.kernel.is_some() && is_to_come).then_some((self.cell, Dim3::default()));
        let target = thread.map(|it| (it.block, it.thread)).or(to_come);
        let is_on_gpu = gpu.view.focus.gpu().is_some() && gpu.session.can_resume();
        if let (Some((block, thread)), Some(line), true) = (target, gpu.view.line(), is_on_gpu) {
            run_to.grid_items(ui, cx, line, Pin { block, thread });
        }
    }

    pub fn describe(self, ui: &mut Ui, sheet: &Sheet, colors: &Colors) {
        let (state, name) = (colors.grid.state(), sheet.name_of(self.cell));
        let warps = self.warps(sheet);
        let first = warps.first().map(|&index| (index, state.warps[index].id));
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        let mut title = |text: String| _ = ui.label(theme::strong(text));
        match (first, self.slot, self.lane, &sheet.kernel) {
            (Some((index, id)), _, Some(lane), _)
                if launched_lanes(id.block_size, id.index) >> lane & 1 == 1 =>
            {
                title(format!(
                    "Block {} thread {}",
                    id.block,
                    id.thread(lane).thread
                ));
                let row = colors
                    .values
                    .row(index, lane)
                    .filter(|_| colors.by == ColorBy::Value);
                if let Some(value) = row.and_then(|row| row.values.first()) {
                    ui.monospace(value.text());
                }
                describe_lane(ui, state, index, lane);
            }
            (Some((_, id)), Some(_), ..) => {
                title(format!("Block {} warp {}", id.block, id.index));
                describe_warps(ui, colors.grid, &warps);
                ui.weak(format!(
                    "GPU {} SM {} slot {}",
                    id.slot.device, id.slot.sm, id.slot.warp
                ));
            }
            (Some((_, id)), None, _, kernel) => {
                title(name);
                describe_warps(ui, colors.grid, &warps);
                let count = counted(warps.len() as u64, "warp");
                ui.weak(match kernel {
                    Some(_) => format!("{count} on GPU {} SM {}", id.slot.device, id.slot.sm),
                    None => count,
                });
            }
            (None, Some(slot), lane, Some(kernel)) => title(match lane {
                Some(lane) => format!(
                    "{name} thread {}: exited",
                    thread_at(slot, lane, kernel.block)
                ),
                None => format!("{name} warp {slot}: exited"),
            }),
            (None, Some(slot), _, None) => title(format!("{name} slot {slot}: free")),
            (None, None, ..) => {
                let absence = match sheet.finished.contains(&self.cell) {
                    true => "finished",
                    false => sheet.absence(),
                };
                title(format!("{name}: {absence}"));
                if absence == "not resident" {
                    ui.weak("It has finished or not started: the debugger cannot tell which.");
                }
            }
        }
        if let Some(size) = sheet.cluster {
            let Dim3 { x, y, z } = self.cell;
            ui.weak(format!(
                "cluster {}",
                Dim3::new(x / size.x, y / size.y, z / size.z)
            ));
        }
        let kernel = first.filter(|_| sheet.kernel.is_none() && self.slot.is_some());
        if let Some(kernel) = kernel.and_then(|(_, id)| state.kernel(id.kernel)) {
            ui.label(RichText::new(shorten_name(&kernel.name)).monospace().weak());
        }
    }
}
