//! The focused kernel's block against the device's limits, and its occupancy.

use egui::{Align, Rect, RichText, Sense, Ui, vec2};

use crate::engine::kernel::FocusedKernel;
use crate::model::{
    BlockNeeds, MAX_BLOCK, MAX_BLOCK_THREADS, Occupancy, SmLimits, SmResource, byte_size,
};
use crate::text::{counted, shorten_name, thousands};
use crate::ui::theme::{self, GAP, RADIUS, palette};
use crate::ui::widgets::Row;
use crate::ui::widgets::cells::{cell, text_cell};

const NAME_WIDTH: f32 = 110.0;
const METER_WIDTH: f32 = 90.0;

pub fn show(ui: &mut Ui, focused: &FocusedKernel, is_folded: &mut bool) {
    let FocusedKernel {
        kernel,
        gpu,
        needs,
        sm,
    } = focused;
    let occupancy = sm.map(|sm| (Occupancy::of(*needs, sm), sm));
    let summary = match &occupancy {
        Some((occupancy, sm)) => summary(occupancy, *sm, needs),
        None => format!("Occupancy is not known for {}", gpu.architecture),
    };
    ui.spacing_mut().item_spacing.y = 0.0;
    let name = shorten_name(&kernel.name);
    let label = format!("Kernel {name}: {summary}");
    let title = Row::new(&label)
        .expanded(Some(!*is_folded))
        .text(theme::strong(name));
    let title = title.detail(RichText::new(&summary).color(palette(ui).text));
    let title = title
        .trailing(format!("{} · {}", gpu.name, gpu.architecture))
        .show(ui);
    *is_folded ^= title.toggled || title.response.clicked();
    if !*is_folded {
        let threads = kernel.block.volume();
        let block = format!(
            "{}: {} threads of at most {}, within {MAX_BLOCK}",
            kernel.block,
            thousands(threads),
            thousands(MAX_BLOCK_THREADS)
        );
        let taken = threads as f32 / MAX_BLOCK_THREADS as f32;
        line(ui, "block size", Some(taken), &block, false);
        if let Some((occupancy, sm)) = &occupancy {
            resources(ui, occupancy, *sm, needs);
        }
        ui.add_space(GAP);
    }
    ui.add(egui::Separator::default().spacing(1.0));
}

fn summary(occupancy: &Occupancy, sm: SmLimits, needs: &BlockNeeds) -> String {
    let is_exact = needs.registers_per_thread.is_some() && needs.shared_bytes.is_some();
    let bound = if is_exact { "" } else { "at most " };
    let percent = (100 * occupancy.warps + sm.warps / 2) / sm.warps;
    let limits = Vec::from_iter(occupancy.limited_by().map(SmResource::name)).join(" and ");
    match occupancy.warps == sm.warps {
        true => format!("Occupancy {bound}100%"),
        false => format!("Occupancy {bound}{percent}%, limited by {limits}"),
    }
}

fn resources(ui: &mut Ui, occupancy: &Occupancy, sm: SmLimits, needs: &BlockNeeds) {
    let blocks = |count| counted(count, "block");
    let resident = format!(
        "{} on each SM: {} of its {} warps",
        blocks(occupancy.blocks),
        occupancy.warps,
        sm.warps
    );
    let taken = occupancy.warps as f32 / sm.warps as f32;
    line(ui, "occupancy", Some(taken), &resident, false);
    let shared = |bytes: u32| {
        format!(
            "{} a block, of {}",
            byte_size(bytes.into()),
            byte_size(sm.shared_bytes)
        )
    };
    for (resource, need) in [
        (
            SmResource::Warps,
            Some(format!("{} a block, of {}", needs.warps(), sm.warps)),
        ),
        (
            SmResource::Registers,
            needs
                .registers_per_thread
                .map(|count| format!("{count} allocated a thread")),
        ),
        (SmResource::SharedMemory, needs.shared_bytes.map(shared)),
        (SmResource::BlockSlots, Some(format!("{} an SM", sm.blocks))),
    ] {
        let allowed = occupancy.allowed.iter().find(|(it, _)| *it == resource);
        let Some((need, &(_, allowed))) = need.zip(allowed) else {
            line(
                ui,
                resource.name(),
                None,
                "the debugger does not show it",
                false,
            );
            continue;
        };
        let taken = occupancy.blocks as f32 / allowed.max(1) as f32;
        let text = format!("{need}: room for {}", blocks(allowed));
        let is_limit = allowed == occupancy.blocks && occupancy.warps < sm.warps;
        line(ui, resource.name(), Some(taken), &text, is_limit);
    }
}

fn line(ui: &mut Ui, name: &str, fraction: Option<f32>, text: &str, is_limit: bool) {
    let p = palette(ui);
    Row::new(&format!("{name} = {text}"))
        .expanded(None)
        .show_with(ui, |ui| {
            ui.spacing_mut().item_spacing.x = GAP;
            text_cell(ui, NAME_WIDTH, Align::Min, RichText::new(name).color(p.dim));
            cell(ui, METER_WIDTH, Align::Min, |ui| {
                let (track, _) =
                    ui.allocate_exact_size(vec2(METER_WIDTH - GAP, 6.0), Sense::hover());
                ui.painter().rect_filled(track, RADIUS, p.control);
                let width = track.width() * fraction.unwrap_or(0.0).min(1.0);
                let filled = Rect::from_min_size(track.min, vec2(width, track.height()));
                ui.painter().rect_filled(
                    filled,
                    RADIUS,
                    if is_limit { p.warning } else { p.accent },
                );
            });
            ui.label(RichText::new(text).color(if fraction.is_some() { p.text } else { p.faint }));
        });
}
