//! The Waits panel: the focused block's warps, what they wait for, and who is due there.

mod graph;

use egui::{Align, ComboBox, Layout, RichText, ScrollArea, Ui};

use super::empty;
use crate::diagnosis::{Hang, Verdict};
use crate::model::Dim3;
use crate::text::counted;
use crate::ui::feature::Cx;
use crate::ui::theme::{self, palette};
use crate::ui::threads::focus_on;
use crate::ui::widgets::{self, Icon};

const ICON: Icon = Icon::Hourglass;

pub fn show(ui: &mut Ui, cx: &Cx) {
    let contents = "what a block's warps wait for, and who is due there";
    let Some((session, view)) = empty::stopped(ui, cx, ICON, contents) else {
        return;
    };
    let diagnosis = cx.sessions.diagnosis(session.id);
    if diagnosis
        .and_then(|it| it.report.as_ref()?.as_ref().ok())
        .is_some_and(|it| it.finding.is_some())
    {
        return widgets::empty_state(
            ui,
            ICON,
            "A fault has stopped the GPU. This is for one that hangs.",
        );
    }
    let hang = diagnosis.and_then(|it| it.hang());
    let Some(thread) = view.focus.gpu().or(hang.and_then(|it| it.root)) else {
        return widgets::empty_state(ui, ICON, &format!("Focus a GPU thread to see {contents}."));
    };
    let fetched = session.waits(thread.kernel, thread.block, &cx.sessions.sources);
    let Some(drawing) = fetched.fresh() else {
        let text = match fetched.fresh_error() {
            Some(error) => format!("Its waits cannot be read: {error}"),
            None => format!("Reading the waits of block {}…", thread.block),
        };
        return widgets::empty_state(ui, ICON, &text);
    };
    let block = (thread.kernel, thread.block);
    let root = hang
        .filter(|it| it.verdict == Verdict::Stuck)
        .and_then(|it| it.root);
    let is_stuck = drawing.is_stuck || root.is_some_and(|it| (it.kernel, it.block) == block);
    ui.spacing_mut().item_spacing.y = 0.0;
    widgets::toolbar(ui, |ui| {
        ui.label(theme::strong(&drawing.title));
        if is_stuck {
            widgets::badge(ui, "stuck", palette(ui).error);
        }
        if let Some(hang) = hang.filter(|it| it.kinds.len() > 1) {
            kinds(ui, cx, hang, block);
        }
    });
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        widgets::padded(ui, |ui| {
            graph::show(
                ui,
                cx,
                drawing,
                is_stuck,
                hang.and_then(|it| it.motion.as_ref()),
            );
            ui.add_space(theme::GAP);
            widgets::sentence(ui, &drawing.story, |words| RichText::new(words).weak());
        });
    });
}

/// Leads to the first block of each.
fn kinds(ui: &mut Ui, cx: &Cx, hang: &Hang, block: (u64, Dim3)) {
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        let list = ComboBox::from_id_salt("ways to wait")
            .selected_text(counted(hang.kinds.len() as u64, "way") + " to wait");
        let list = list.show_ui(ui, |ui| {
            for (index, kind) in hang.kinds.iter().enumerate() {
                let text = format!("{} ({})", kind.label, counted(kind.blocks, "block"));
                if ui
                    .selectable_label(hang.kind_of.get(&block) == Some(&index), text)
                    .clicked()
                {
                    cx.push(focus_on(kind.first));
                }
            }
        });
        list.response.accessible_name("Ways to wait");
    });
}
