//! What the flight recorder adds to a fault's banner.

use egui::Ui;

use super::links;
use crate::diagnosis::Finding;
use crate::diagnosis::recorded::Recorded;
use crate::ui::action::Action;
use crate::ui::feature::Cx;
use crate::ui::panel::Panel;
use crate::ui::theme::GAP;

pub fn show(ui: &mut Ui, recorded: &Recorded, finding: &Finding, cx: &Cx) {
    for (words, is_title) in [(&recorded.sentences, true), (&recorded.notes, false)] {
        if !words.is_empty() {
            links::paragraph(ui, &words.join(" "), is_title, finding, cx);
        }
    }
    if recorded.sentences.is_empty() {
        return;
    }
    ui.scope(|ui| {
        ui.spacing_mut().interact_size.y = 16.0;
        ui.horizontal_wrapped(|ui| {
            let panels = [
                ("Show the timeline", Panel::Timeline),
                ("Show the allocations", Panel::Allocations),
            ];
            for (text, panel) in panels {
                if ui.link(text).clicked() {
                    cx.push(Action::Show(panel));
                }
                ui.add_space(GAP);
            }
        });
    });
}
